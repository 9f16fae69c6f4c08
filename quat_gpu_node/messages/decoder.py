"""Serialized messages of one type to columns, without building a message object."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate
from operator import itemgetter
from types import MappingProxyType

import numpy as np

from quat_gpu_node.columns import NS_PER_SECOND, Array, Frames, Rows, Samples, Serialized
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import Definition
from quat_gpu_node.messages.meaning import describe
from quat_gpu_node.messages.selection import Selection
from quat_gpu_node.messages.shapes import Shapes
from quat_gpu_node.messages.walker import Shape, windows

_FEW_ROWS = 32
"""Up to here, plain Python beats the fixed cost of NumPy's calls."""
_SMALL_BYTES = 8192
"""A larger message may be too long to remember, and should not be walked twice."""
_INT64 = np.dtype(np.int64)
_NOT_REPORTED = -1.0


class Decoder:
    """Reads the quaternions of one message type, with their stamps and frames. Threads may share it.

    `extras` names further columns by dotted path: a number, an item such as `covariance[0]` or a
    time (int64 ns) gives (N,); a fixed array or a struct of like numbers gives (N, k).
    """

    def __init__(
        self,
        definition: Definition,
        *,
        field: str = "",
        encoding: str = "cdr",
        extras: Mapping[str, str] = MappingProxyType({}),
    ) -> None:
        self.source = describe(definition, field)
        if encoding not in ("cdr", "ros1"):
            raise InputError(f"{definition.name} is encoded as {encoding!r}; only cdr and ros1 can be read")
        self._selection = selection = Selection(definition, self.source, extras, encoding == "ros1")
        self._shapes = Shapes(definition, selection, encoding == "ros1")
        self._record = np.dtype([(str(slot), column.dtype) for slot, column in enumerate(selection.columns)])
        self._read_scalars = _scalar_reader(selection, self._record.itemsize).iter_unpack

    @property
    def last_fault(self) -> str:
        """Why the first malformed message was skipped; empty while none has been."""
        return self._shapes.last_fault

    def decode(self, block: Serialized) -> Samples:
        """The rows of many messages. A malformed one is counted, and gives no row."""
        found, codes = self._shapes.of_block(block)
        shapes = [shape for shape in found if shape]
        malformed = int(np.count_nonzero(codes == found.index(None))) if None in found else 0
        message, shape_row, index = self._rows(found, codes)
        starts = block.starts[message].astype(np.int64, copy=False)
        big_endian = [bool(shape and shape.big_endian) for shape in found]
        swap = np.array(big_endian)[codes][message] if any(big_endian) else None
        columns = []
        for slot, (_, dtype, _) in enumerate(self._selection.columns):
            offsets = np.frombuffer(b"".join([shape.offsets[slot] for shape in shapes]), np.int64)
            column = np.frombuffer(windows(block.data, dtype.itemsize)[starts + offsets[shape_row]], dtype)
            if swap is not None:
                column[swap] = column[swap].byteswap()
            columns.append(column)

        selection = self._selection
        log_time_ns = block.log_time_ns[message]
        times = [number for slot in selection.stamps for number in _as_int64(columns[slot])]
        unset = None if selection.marker is None else columns[selection.marker] == _NOT_REPORTED
        frames, frame_codes = _merge_frames(shapes)
        return Samples(
            columns[0],
            selection.stamp_ns(times) if times else log_time_ns,
            log_time_ns,
            frames,
            np.array(frame_codes)[shape_row] if frame_codes else None,
            index,
            unset if unset is not None and unset.any() else None,
            {name: _extra(columns[slot]) for name, slot in selection.extras.items()},
            malformed,
        )

    def decode_each(self, messages: list[bytes], log_time_ns: list[int]) -> Samples:
        """The same as `decode`, for messages as they arrive; far quicker when there are few."""
        if len(messages) > _FEW_ROWS:
            return self.decode(_joined(messages, log_time_ns))
        shapes: list[Shape] = []
        pieces: list[bytes] = []
        logged: list[int] = []
        for message, log_time in zip(messages, log_time_ns, strict=True):
            shape = self._shapes.of(message) if len(message) <= _SMALL_BYTES else None
            if shape is None or shape.big_endian or len(logged) + shape.rows > _FEW_ROWS:
                return self.decode(_joined(messages, log_time_ns))
            shapes.append(shape)
            pieces += (shape.picker or self._make_picker(shape))(message)
            logged += [log_time] * shape.rows

        selection = self._selection
        packed = b"".join(pieces)
        records = np.frombuffer(packed, self._record)
        stamps, unset = [], []
        for numbers in self._read_scalars(packed):
            if selection.marker is not None:
                unset.append(numbers[-1] == _NOT_REPORTED)
                numbers = numbers[:-1]
            if numbers:
                stamps.append(selection.stamp_ns(numbers))
        frames, frame_codes = _merge_frames(shapes)
        stamp_ns = np.frombuffer(array("q", stamps or logged), _INT64)
        samples = Samples(records["0"], stamp_ns, np.frombuffer(array("q", logged), _INT64), frames)
        if frame_codes:
            samples.frame_code = np.array(frame_codes)
        if self.source.many:
            samples.index = np.array([row for shape in shapes for row in range(shape.rows)], np.int64)
        if True in unset:
            samples.no_orientation = np.array(unset)
        for name, slot in selection.extras.items():
            samples.extras[name] = _extra(records[str(slot)])
        return samples

    def _make_picker(self, shape: Shape) -> Callable[[bytes], tuple[bytes, ...]]:
        widths = [column.dtype.itemsize for column in self._selection.columns]
        rows = zip(*shape.offsets, strict=True)
        cuts = [slice(at, at + width) for row in rows for at, width in zip(row, widths, strict=True)]
        # With fewer than two cuts, itemgetter would not give a tuple.
        shape.picker = itemgetter(*cuts, *[slice(0)] * (2 - len(cuts)))
        return shape.picker

    def _rows(self, found: list[Shape | None], codes: Array) -> tuple[Rows, Rows, Array | None]:
        """Each row's message, its place among the rows of all the shapes, and its place in its message."""
        rows = np.array([shape.rows if shape else 0 for shape in found], np.int64)
        if not self.source.many and rows.all():
            return slice(None), slice(None) if len(found) == 1 else codes, None
        counts = rows[codes]
        message = np.repeat(np.arange(len(codes)), counts)
        index = np.arange(len(message)) - np.repeat(counts.cumsum() - counts, counts)
        shape_row = np.repeat((rows.cumsum() - rows)[codes], counts) + index
        return message, shape_row, index if self.source.many else None


def _scalar_reader(selection: Selection, record_bytes: int) -> struct.Struct:
    """What reads the stamps' numbers and the marker, which follow the quaternion in a record."""
    quaternion, *others = (column.dtype for column in selection.columns)
    scalars = others[: len(others) - len(selection.extras)]
    numbers = [dtype[name] if name else dtype for dtype in scalars for name in dtype.names or [""]]
    codes = "".join("q" if number.kind != "f" and number.itemsize == 8 else number.char for number in numbers)
    read = f"<{quaternion.itemsize}x{codes}"
    return struct.Struct(f"{read}{record_bytes - struct.calcsize(read)}x")


def _merge_frames(shapes: Sequence[Shape]) -> tuple[tuple[Frames, ...], list[int] | None]:
    """The distinct frames and, if there are several, the code of each row of each shape."""
    if len(shapes) == 1 and shapes[0].rows:
        return shapes[0].frames, shapes[0].frame_codes if len(shapes[0].frames) > 1 else None
    known: dict[Frames, int] = {}
    tables = [[known.setdefault(frames, len(known)) for frames in shape.frames] for shape in shapes]
    if len(known) < 2:
        return tuple(known) or (Frames(),), None
    return tuple(known), [
        table[code] for shape, table in zip(shapes, tables, strict=True) for code in shape.frame_codes
    ]


def _as_int64(column: Array) -> Iterable[Array]:
    return [(column[name] if name else column).astype(np.int64) for name in column.dtype.names or [""]]


def _extra(column: Array) -> Array:
    if not column.dtype.names:
        return column
    sec, nanosec = _as_int64(column)
    time_ns: Array = sec * NS_PER_SECOND + nanosec
    return time_ns


def _joined(messages: list[bytes], log_time_ns: list[int]) -> Serialized:
    edges = np.array([0, *accumulate(map(len, messages))], np.int64)
    data = np.frombuffer(b"".join(messages), np.uint8)
    return Serialized(data, edges[:-1], np.diff(edges), np.array(log_time_ns, np.int64))
