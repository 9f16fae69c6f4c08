"""A Parquet table that `convert` wrote, as an input again.

It may have been filtered. Other Parquet files, and those with rows of several recordings, are refused. If
it has the columns of `vectors`, its IMUs can be checked and fused, and its poses keep their positions.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from quat_gpu_node.batch import Array, Flag, Kind, Samples, Source
from quat_gpu_node.column_names import POSE_COLUMNS, VECTOR_COLUMNS
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.imu import imu_extras
from quat_gpu_node.readers.labels import Labels, by_topic
from quat_gpu_node.readers.source import (
    ALL_TIME,
    FORMAT_VERSION,
    Block,
    Extras,
    Reader,
    ReadOptions,
    RecordedTopic,
    Span,
)

_NAMES = ("topic", "frame_id", "child_frame_id")
_QUATERNION = ("qx", "qy", "qz", "qw")
_INTEGERS = {"stamp_ns": np.int64, "log_time_ns": np.int64, "index": np.int32, "flags": np.uint8}
_NUMBERS = (*_QUATERNION, *_INTEGERS)
_BLOCK_ROWS = 1 << 17
_READ_ERRORS = (pa.ArrowException, OSError, ValueError)


class ParquetReader(Reader):
    """Reads a table that `convert` wrote. Only its quaternions are used; the angles are computed again."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path)
        try:
            with path.open("rb") as stream:
                self._metadata = pq.read_metadata(stream)
            columns = self._metadata.schema.names
            about = json.loads((self._metadata.metadata or {}).get(b"quat_gpu_node", "{}"))
            is_newer = about.get("format_version", 0) > FORMAT_VERSION
            # pandas keeps the column, which only such a table has, but not the metadata.
            by_column = "ned_frd" if "output_convention" in columns else "enu_flu"
            self._convention = about.get("settings", {}).get("output_convention", by_column)
        except (*_READ_ERRORS, AttributeError, TypeError) as error:
            raise InputError(f"cannot read {path} as Parquet, so it may be cut short: {error}") from error
        if is_newer:
            raise InputError(f"{path} was written by a later release of quat-gpu")
        if missing := [name for name in (*_NAMES, *_NUMBERS) if name not in columns]:
            raise InputError(
                f"{path} has no column {missing[0]}: only Parquet files that quat-gpu wrote can be read, "
                "so save this one as CSV"
            )
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        known = (VECTOR_COLUMNS | POSE_COLUMNS).items()
        self._vectors = {name: own for name, own in known if set(own) <= set(columns)}
        self._wants_pose = options.settings.vectors
        self._imus: set[str] = set()
        self._indexed: set[str] = set()
        """The topics that have several rows for one message."""
        self._find_topics(["recording"] if "recording" in columns else [])

    def describe(self, topic: str, field: str) -> Source:
        if field:
            raise InputError(f"{self.path} has one quaternion in each row, so leave field empty")
        children = self._children[topic] - {""}
        is_tf = bool(children) and (len(children) > 1 or topic.endswith(("/tf", "/tf_static")))
        kind = Kind.TRANSFORM if children else Kind.IMU if topic in self._imus else Kind.OTHER
        many = is_tf or topic in self._indexed
        return Source("table", kind, "", many=many, convention=self._convention, is_message=False)

    def read(
        self,
        sources: Mapping[str, Source],
        span: Span = ALL_TIME,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        wanted = {topic: extras(sources[topic]) for topic in self._imus & sources.keys() if extras}
        vectors = self._vectors if self._wants_pose or any(wanted.values()) else {}
        for batch in self._batches([*_NAMES, *_NUMBERS, *set(chain(*vectors.values()))]):
            numbers = {name: self._numbers(batch, name) for name in _INTEGERS}
            quat = self._stacked(batch, _QUATERNION).astype(np.float32, copy=False)
            unset = numbers["flags"] & np.uint8(Flag.NO_ORIENTATION) != 0
            samples = Samples(quat, numbers["stamp_ns"], numbers["log_time_ns"], index=numbers["index"])
            samples.no_orientation = unset if unset.any() else None
            samples.extras = {
                name: self._stacked(batch, own).astype(np.float64) for name, own in vectors.items()
            }
            block = Block(self, {})
            for topic, own in by_topic(samples, *(_labels(batch[name]) for name in _NAMES)).items():
                if topic in wanted:
                    own.extras = imu_extras(own.extras, len(own), wanted[topic])
                else:
                    own.extras = {name: own.extras[name] for name in POSE_COLUMNS if name in vectors}
                if topic in sources:
                    block.samples[topic] = span.clip(own if sources[topic].many else replace(own, index=None))
            yield block

    def _find_topics(self, recording: Sequence[str]) -> None:
        counts: Counter[str] = Counter()
        extremes: list[int] = []
        recordings: set[str] = set()
        readings = [own[0] for name, own in self._vectors.items() if name in ("gyro", "accel", "position")]
        for batch in self._batches([*_NAMES, *recording, *readings, "index", "log_time_ns"]):
            times = self._numbers(batch, "log_time_ns")
            extremes += (int(times.min()), int(times.max()))
            samples = Samples(np.empty((len(times), 0)), times, times, index=self._numbers(batch, "index"))
            samples.extras = {name: self._numbers(batch, name) for name in readings}
            for topic, own in by_topic(samples, *(_labels(batch[name]) for name in _NAMES)).items():
                counts[topic] += len(own)
                self._children[topic].update(pair.child_frame_id for pair in own.frames)
                known = {name for name, values in own.extras.items() if np.isfinite(values).any()}
                if known and "x" not in known:
                    self._imus.add(topic)
                if np.any(own.index):
                    self._indexed.add(topic)
            recordings.update(*(batch[name].unique().to_pylist() for name in recording))
        if len(recordings) > 1:
            raise InputError(
                f"{self.path} contains rows of several recordings: give one file of the data set"
            )
        self.topics = {topic: RecordedTopic(topic, "table", count) for topic, count in counts.items()}
        self.start_ns = min(extremes) if any(extremes) else None

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        """Batches that have rows. The names are dictionaries."""
        groups = self._metadata.num_row_groups
        with self.path.open("rb") as stream:
            file = pq.ParquetFile(
                stream, metadata=self._metadata, read_dictionary=_NAMES, page_checksum_verification=True
            )
            for group in range(groups):
                self.progress = (group + 1) / groups
                missing = self._metadata.row_group(group).num_rows
                with suppress(*_READ_ERRORS):
                    for batch in filter(len, file.iter_batches(_BLOCK_ROWS, [group], columns)):
                        missing -= len(batch)
                        yield batch
                if missing:
                    self.report(f"row group {group + 1} of {groups} is damaged, and its rows are left out")

    def _numbers(self, batch: pa.RecordBatch, name: str) -> Array:
        # pandas saves NaN as null, which becomes NaN again here.
        column: Array = batch[name].to_numpy(zero_copy_only=False)
        if column.dtype.kind not in ("iu" if name in _INTEGERS else "fiu"):
            raise InputError(
                f"{self.path}: the column {name} does not hold a number of its type in every row"
            )
        return column.astype(_INTEGERS.get(name, column.dtype), copy=False)

    def _stacked(self, batch: pa.RecordBatch, names: Sequence[str]) -> Array:
        return np.column_stack([self._numbers(batch, name) for name in names])


def _labels(column: pa.Array) -> Labels:
    """A text column as codes and values. A null becomes the empty name."""
    if column.null_count or not pa.types.is_dictionary(column.type):
        column = column.cast(pa.string()).fill_null("").dictionary_encode()
    return column.indices.to_numpy().astype(np.int64), list(map(str, column.dictionary.to_pylist()))
