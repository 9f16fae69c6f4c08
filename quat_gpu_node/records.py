"""Samples packed as bytes, a record for each row. A few rows are far cheaper to keep and to plan for so."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby
from operator import attrgetter
from struct import Struct
from typing import Any

import numpy as np

from quat_gpu_node.batch import Array, Frames, Samples

Fields = tuple[tuple[str, "np.dtype[Any]", tuple[int, ...]], ...]
"""The name, the type and the shape of each value in a record."""
_OWN_COLUMNS = ("stamp_ns", "log_time_ns", "frame_code", "index", "no_orientation", "quat")
_own = attrgetter(*_OWN_COLUMNS)
FEW_ROWS = 256
"""Up to this many rows are quicker to handle as records than as columns."""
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
        columns = {name: table[name] for name, _, _ in self.fields}
        take = columns.pop
        return Samples(
            take("quat"),
            take("stamp_ns"),
            take("log_time_ns"),
            self.frames,
            take("frame_code", None),
            take("index", None),
            take("no_orientation", None),
            columns,
        )

    def unpack(self, data: bytes) -> Samples:
        """As `view`. Packing these rows again costs nothing."""
        samples = self.view(data)
        samples.packed = self, data
        return samples


def pack(samples: Samples) -> tuple[RecordType, bytes]:
    """The type and the bytes of the rows, which must not be changed afterwards."""
    if samples.packed is None:
        record_type, columns = _taken_apart(samples)
        if len(samples) == 1:
            samples.packed = record_type, b"".join([column.tobytes() for column in columns.values()])
        else:
            samples.packed = record_type, packer(samples)[1]()
    return samples.packed


def packer(samples: Samples) -> tuple[RecordType, Callable[[], bytes]]:
    """The type of the rows, and the quickest way to pack what their arrays hold at each call."""
    record_type, columns = _taken_apart(samples)
    if len(samples) == 1 and all(column.flags.c_contiguous for column in columns.values()):
        return record_type, partial(b"".join, [column.data.cast("B") for column in columns.values()])
    table = np.empty(len(samples), record_type.dtype)
    pairs = [(table[name], column) for name, column in columns.items()]

    def pack_table() -> bytes:
        for target, column in pairs:
            target[...] = column
        return table.tobytes()

    return record_type, pack_table


def _taken_apart(samples: Samples) -> tuple[RecordType, dict[str, Array]]:
    columns = {
        name: column for name, column in zip(_OWN_COLUMNS, _own(samples), strict=True) if column is not None
    }
    columns |= samples.extras
    fields = tuple([(name, column.dtype, column.shape[1:]) for name, column in columns.items()])
    return RecordType.of(samples.frames, fields), columns


class SampleLog:
    """Gathers batches, for work that is cheaper in bulk. Small ones are kept end to end as records."""

    def __init__(self) -> None:
        self._parts: list[Samples] = []
        self._type: RecordType | None = None
        self._records = bytearray()
        self.size = 0
        """How many bytes its rows take."""

    def add(self, samples: Samples) -> None:
        if len(samples) <= FEW_ROWS:
            record_type, data = pack(samples)
            if record_type is not self._type:
                self._start(record_type)
            self._records += data
            self.size += len(data)
        else:
            self._start(None)
            self._parts.append(samples)
            self.size += len(samples) * _taken_apart(samples)[0].dtype.itemsize

    def adder(self, samples: Samples) -> Callable[[], None]:
        """What adds the rows that these arrays hold at each call."""
        record_type, pack_rows = packer(samples)
        size = len(samples) * record_type.dtype.itemsize

        def add() -> None:
            if record_type is not self._type:
                self._start(record_type)
            self._records += pack_rows()
            self.size += size

        return add

    def take(self) -> Iterator[Samples]:
        """Empty the log. Batches that follow each other and have the same extras are joined."""
        self._start(None)
        parts, self._parts, self.size = self._parts, [], 0
        alike = groupby(
            parts, lambda part: [(name, values.shape[1:]) for name, values in part.extras.items()]
        )
        return (Samples.join(list(group)) for _, group in alike)

    def _start(self, record_type: RecordType | None) -> None:
        if self._type and self._records:
            self._parts.append(self._type.view(self._records))
        self._type, self._records = record_type, bytearray()
