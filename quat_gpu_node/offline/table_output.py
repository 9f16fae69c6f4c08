"""Batches as the rows of one table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from quat_gpu_node.angles import AngleConvention
from quat_gpu_node.batch import Array, Batch, Result, Samples, Want
from quat_gpu_node.column_names import POSE_COLUMNS, VECTOR_COLUMNS
from quat_gpu_node.errors import SettingsError
from quat_gpu_node.frame_pairs import MOVING_TRANSFORMS, frames_of_pair
from quat_gpu_node.offline.companions import with_found_companions
from quat_gpu_node.offline.provenance import provenance
from quat_gpu_node.offline.run import Computed, OfflineRun
from quat_gpu_node.outputs.table_schema import result_columns
from quat_gpu_node.pipeline.companion import companion_topics
from quat_gpu_node.pipeline.vectors import vectors_extras
from quat_gpu_node.readers.serialized import time_order
from quat_gpu_node.writers import arrow


@contextmanager
def table_rows(run: OfflineRun, matrix: bool) -> Iterator[Iterator[pa.RecordBatch]]:
    """One or more record batches of one schema, whose text columns are dictionaries."""
    convention = _shared_convention(run)
    further = (Want.MATRIX if matrix else 0) | (Want.TILT if run.settings.tilt else 0)
    further |= Want.VECTORS | Want.POSE if run.settings.vectors else 0
    extras = vectors_extras if run.settings.vectors else None
    if run.settings.vectors:
        run.remarks.notes += _unused_companions(run)
    with run.batches(Want.QUAT | Want.RPY | further, extras=extras) as blocks:
        yield _record_batches(run, blocks, convention, matrix)


def _unused_companions(run: OfflineRun) -> Iterator[str]:
    """A note on each topic that `check` would take for an IMU's vector. Only its frame ties it to the IMU."""
    found, _ = with_found_companions(run.readers, run.catalog, run.settings, run.sources)
    for topic in run.sources:
        given = companion_topics(topic, run.settings.for_topic(topic))
        for vector, name in companion_topics(topic, found.for_topic(topic)).items():
            if vector not in given:
                yield f"{topic} has no {vector} of its own; to add it, set {vector}_topic to {name}"


def _vector_columns(samples: Samples) -> dict[str, Array]:
    """NaN where a topic has no such vector. A position is float64, as it may be far from the origin."""
    columns: dict[str, Array] = {}
    for vector, names in (VECTOR_COLUMNS | POSE_COLUMNS).items():
        # A gyro and an angular twist share their columns.
        if names[0] in columns and vector not in samples.extras:
            continue
        values = np.full((3, len(samples)), np.nan, np.float64 if vector == "position" else np.float32)
        if vector in samples.extras:
            with np.errstate(over="ignore", invalid="ignore"):
                values[:] = samples.extras[vector].T
        columns.update(zip(names, values, strict=True))
    return columns


def _shared_convention(run: OfflineRun) -> AngleConvention:
    """An angle convention that has the labels of every topic."""
    owns = {topic: run.settings.for_topic(topic).angle_convention for topic in run.sources}
    topics = {convention.labels: topic for topic, convention in owns.items()}
    if len(topics) > 1:
        both = " and ".join(f"{topic} ({owns[topic].sequence.name})" for topic in topics.values())
        raise SettingsError(
            f"the euler settings of {both} need different columns, so convert them one at a time"
        )
    return next(iter(owns.values()), run.settings.angle_convention)


def _record_batches(
    run: OfflineRun, blocks: Iterator[Computed], convention: AngleConvention, matrix: bool
) -> Iterator[pa.RecordBatch]:
    settings = run.settings
    owns = [settings.for_topic(topic) for topic in run.sources]
    compares = any(own.relative_to for own in owns)

    def results(batch: Batch) -> dict[str, Array]:
        own = result_columns(
            batch, degrees=settings.degrees, matrix=matrix, angle=compares, tilt=settings.tilt
        )
        return own | _vector_columns(batch.samples) if settings.vectors else own

    def columns_of(batches: Sequence[Batch]) -> dict[str, pa.Array]:
        columns = _columns(batches, results)
        if convention.is_ned:
            # CSV has no metadata, and nothing else in it would tell these rows from ENU's.
            columns["output_convention"] = arrow.names(
                np.zeros(sum(map(len, batches)), np.int32), [convention.axes]
            )
        return columns

    blank = columns_of([_blank_batch(convention, any(own.unwrap for own in owns))])
    fields = [pa.field(name, column.type, nullable=False) for name, column in blank.items()]
    schema = pa.schema(fields, provenance(run, list(blank)))
    for _, computed in blocks:
        if batches := [batch for batch in computed if len(batch)]:
            yield pa.RecordBatch.from_arrays(list(columns_of(batches).values()), schema=schema)
    # So that even a table without rows has its columns.
    yield pa.RecordBatch.from_arrays(list(blank.values()), schema=schema)


def _columns(batches: Sequence[Batch], results: Callable[[Batch], dict[str, Array]]) -> dict[str, pa.Array]:
    """The rows of several topics, merged by log time."""
    order = time_order([batch.samples.log_time_ns for batch in batches]) if len(batches) > 1 else None

    def merged(parts: Sequence[Array]) -> pa.Array:
        return arrow.numbers(parts[0] if order is None else np.concatenate(parts)[order])

    labels: list[tuple[str, ...]] = []
    codes, numbers = [], []
    for batch in batches:
        samples = batch.samples
        codes.append(_or_zeros(samples.frame_code, len(batch)) + len(labels))
        topic = MOVING_TRANSFORMS if frames_of_pair(batch.topic) else batch.topic
        labels += [(topic, *frames) for frames in samples.frames]
        numbers.append(
            {
                "index": _or_zeros(samples.index, len(batch)),
                "stamp_ns": samples.stamp_ns,
                "log_time_ns": samples.log_time_ns,
                **results(batch),
            }
        )
    row_codes = codes[0] if order is None else np.concatenate(codes)[order]
    texts = zip(("topic", "frame_id", "child_frame_id"), zip(*labels, strict=True), strict=True)
    return {
        **{name: arrow.names(row_codes, values) for name, values in texts},
        **{name: merged([part[name] for part in numbers]) for name in numbers[0]},
    }


def _or_zeros(column: Array | None, rows: int) -> Array:
    return np.zeros(rows, np.int32) if column is None else column.astype(np.int32, copy=False)


def _blank_batch(convention: AngleConvention, unwraps: bool) -> Batch:
    """No rows, but the types of the whole table: if any topic's angles are float64, all are."""
    quat, matrix = np.empty((0, 4), np.float32), np.empty((0, 3, 3), np.float32)
    rpy = np.empty((0, 3), np.float64 if unwraps else np.float32)
    times = np.empty(0, np.int64)
    samples = Samples(quat, times, times, extras={"tilt": np.empty(0, np.float32)})
    return Batch("", samples, Result(quat, matrix, rpy, np.empty(0, np.uint8)), convention=convention)
