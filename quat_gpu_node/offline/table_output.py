"""Batches as the rows of one table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa

from quat_gpu_node.batch import Array, Batch, Result, Samples, Want
from quat_gpu_node.frame_pairs import MOVING_TRANSFORMS, frames_of_pair
from quat_gpu_node.offline.provenance import provenance
from quat_gpu_node.offline.run import Computed, OfflineRun
from quat_gpu_node.outputs.table_schema import result_columns
from quat_gpu_node.readers.serialized import time_order
from quat_gpu_node.writers import arrow


@contextmanager
def table_rows(run: OfflineRun, matrix: bool) -> Iterator[Iterator[pa.RecordBatch]]:
    """One or more record batches of one schema, whose text columns are dictionaries."""
    with run.batches(Want.QUAT | Want.RPY | (Want.MATRIX if matrix else 0)) as blocks:
        yield _record_batches(run, blocks, matrix)


def _record_batches(run: OfflineRun, blocks: Iterator[Computed], matrix: bool) -> Iterator[pa.RecordBatch]:
    settings = run.settings
    owns = [settings.for_topic(topic) for topic in run.sources]
    compares = any(own.relative_to for own in owns)

    def columns_of(batches: Sequence[Batch]) -> dict[str, pa.Array]:
        return _columns(
            batches,
            partial(
                result_columns,
                naming=settings.naming,
                degrees=settings.degrees,
                matrix=matrix,
                angle=compares,
            ),
        )

    blank = columns_of([_blank_batch(any(own.unwrap for own in owns))])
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


def _blank_batch(unwraps: bool) -> Batch:
    """No rows, but the types of the whole table: if any topic's angles are float64, all are."""
    quat, matrix = np.empty((0, 4), np.float32), np.empty((0, 3, 3), np.float32)
    rpy = np.empty((0, 3), np.float64 if unwraps else np.float32)
    times = np.empty(0, np.int64)
    return Batch("", Samples(quat, times, times), Result(quat, matrix, rpy, np.empty(0, np.uint8)))
