"""Samples packed as bytes, a record for each row. A few rows are far cheaper to keep and pass on that way."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby
from operator import attrgetter, itemgetter
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import Array, Frames, Samples

Fields = tuple[tuple[str, "np.dtype[Any]", tuple[int, ...]], ...]
"""The name, the type and the shape of each value in a record."""
_OWN_COLUMNS = ("stamp_ns", "log_time_ns", "frame_code", "index", "no_orientation", "quat")
_own = attrgetter(*_OWN_COLUMNS)
read_times = Struct("<qq").unpack_from
"""The stamp and the log time, with which every record starts."""


@dataclass(frozen=True, eq=False)
class RecordType:
    """The columns and the frame names of some records. Equal types are one object: get them from `of`."""

    frames: tuple[Frames, ...]
    fields: Fields
    dtype: np.dtype[np.void]

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(frames: tuple[Frames, ...], fields: Fields) -> RecordType:
        return RecordType(frames, fields, np.dtype(list(fields)))

    def view(self, data: bytes | bytearray) -> Samples:
        """The rows, as views of the bytes."""
        table = np.frombuffer(data, self.dtype)
        extras = {name: table[name] for name, _, _ in self.fields}
        stamp_ns, log_time_ns, codes, index, unset, quat = [extras.pop(name, None) for name in _OWN_COLUMNS]
        return Samples(quat, stamp_ns, log_time_ns, self.frames, codes, index, unset, extras)  # type: ignore[arg-type]


class Records(NamedTuple):
    """One or more rows. Nothing can change them, so they may be kept."""

    type: RecordType
    data: bytes

    @property
    def frames(self) -> tuple[Frames, ...]:
        return self.type.frames


def as_samples(rows: Samples | Records) -> Samples:
    return rows.type.view(rows.data) if isinstance(rows, Records) else rows


def as_records(rows: Samples | Records) -> Records:
    if isinstance(rows, Records):
        return rows
    if len(rows) > 1:
        record_type, pack = packer(rows)
        return Records(record_type, pack())
    return Records(_taken_apart(rows)[0], bytes_of_row(rows))


def bytes_of_row(row: Samples) -> bytes:
    """The record of one row."""
    return b"".join([column.tobytes() for column in (*_own(row), *row.extras.values()) if column is not None])


def packer(samples: Samples) -> tuple[RecordType, Callable[[], bytes]]:
    """The type of the rows, and the quickest way to pack what their arrays hold at each call."""
    record_type, columns = _taken_apart(samples)
    if len(samples) == 1 and all(column.flags.c_contiguous for column in columns.values()):
        return record_type, partial(b"".join, [column.data.cast("B") for column in columns.values()])
    table = np.empty(len(samples), record_type.dtype)
    pairs = [(table[name], column) for name, column in columns.items()]

    def pack() -> bytes:
        for target, column in pairs:
            target[...] = column
        return table.tobytes()

    return record_type, pack


def _taken_apart(samples: Samples) -> tuple[RecordType, dict[str, Array]]:
    columns = {
        name: column for name, column in zip(_OWN_COLUMNS, _own(samples), strict=True) if column is not None
    }
    columns |= samples.extras
    fields = tuple([(name, column.dtype, column.shape[1:]) for name, column in columns.items()])
    return RecordType.of(samples.frames, fields), columns


class SampleLog:
    """Gathers small batches, for work that is cheaper in bulk."""

    def __init__(self) -> None:
        self._parts: list[tuple[RecordType | None, Any]] = []
        self.add_records: Callable[[tuple[RecordType, bytes]], None] = self._parts.append

    def __len__(self) -> int:
        """The number of batches."""
        return len(self._parts)

    def add(self, samples: Samples) -> None:
        self._parts.append((None, samples))

    def take(self) -> Iterator[Samples]:
        """Empty the log. Batches that follow each other and have the same extras are joined."""
        parts: list[Samples] = []
        for record_type, group in groupby(self._parts, itemgetter(0)):
            items = [item for _, item in group]
            parts += [record_type.view(b"".join(items))] if record_type else items
        self._parts.clear()
        alike = groupby(
            parts, lambda part: [(name, values.shape[1:]) for name, values in part.extras.items()]
        )
        return (Samples.join(list(group)) for _, group in alike)
