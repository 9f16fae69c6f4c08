"""Serialized messages of one type to columns, without building a message object."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import lru_cache
from struct import Struct
from types import MappingProxyType
from typing import Any

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, NS_PER_SECOND, Array, Frames, Rows, Samples, Serialized
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import Definition
from quat_gpu_node.messages.layout import Layout, windows
from quat_gpu_node.messages.layout_cache import LayoutCache
from quat_gpu_node.messages.meaning import describe
from quat_gpu_node.messages.selection import Selection
from quat_gpu_node.plan import NO_PLAN, Plan, reader

_NOT_REPORTED = -1.0
RowReader = tuple[Frames, Callable[[bytes], tuple[Any, ...]]]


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
        self._layouts = LayoutCache(definition, selection, encoding == "ros1")

    def for_another_topic(self) -> Decoder:
        """A copy with its own layouts and faults, which is far quicker than building a new decoder."""
        other = copy(self)
        other._layouts = copy(self._layouts)
        other._layouts.clear()
        return other

    @property
    def last_fault(self) -> str:
        """Why the first malformed message was skipped; empty while none has been."""
        return self._layouts.last_fault

    def decode(self, block: Serialized, plan: Plan = NO_PLAN) -> Samples:
        """The rows of many messages. A malformed one is counted, and gives no row.

        With a `plan`, the block's bytes must be its `input`.
        """
        found, codes = self._layouts.of_block(block)
        layouts = [layout for layout in found if layout]
        malformed = int(np.count_nonzero(codes == found.index(None))) if None in found else 0
        if plan.reusable:
            _expect_layouts(plan, block, [found[code] for code in codes.tolist()])
        message, layout_row, index = self._rows(found, codes)
        starts = block.starts[message].astype(np.int64, copy=False)
        big_endian = [bool(layout and layout.big_endian) for layout in found]
        swap = np.array(big_endian)[codes][message] if any(big_endian) else None
        columns: list[Array] = []
        for slot, (_, dtype, _) in enumerate(self._selection.columns):
            if slot == self._selection.always and not (plan is NO_PLAN and _may_be_placeholder(columns[0])):
                break
            offsets = np.frombuffer(b"".join([layout.offsets[slot] for layout in layouts]), np.int64)
            column = _column(block.data, starts + offsets[layout_row], dtype, plan)
            if swap is not None:
                column[swap] = column[swap].byteswap()
            columns.append(column)

        selection = self._selection
        stamp_ns = log_time_ns = block.log_time_ns
        if message is not ALL_ROWS:
            stamp_ns = log_time_ns = plan.compute(log_time_ns.take, message)
        if stamps := [columns[slot] for slot in selection.stamps]:
            stamp_ns = np.empty(len(log_time_ns), np.int64)
            parts = [stamp[name] if name else stamp for stamp in stamps for name in stamp.dtype.names or [""]]
            has_one_header = len(stamps) == 1 and not selection.is_px4
            plan.each_row(_header_stamp_ns if has_one_header else selection.stamp_ns, stamp_ns, *parts)
            if plan.reusable and has_one_header:
                plan.header_stamps = stamp_ns, stamps[0].view("<u8")
        frames, frame_codes = _merge_frames(layouts)
        return Samples(
            columns[0] if selection.has_quaternion else np.empty((len(stamp_ns), 0)),
            stamp_ns,
            log_time_ns,
            frames,
            np.array(frame_codes)[layout_row] if frame_codes else None,
            index,
            None if selection.marker is None else _not_reported(columns[selection.marker], plan),
            {
                name: _extra(columns[slot], plan)
                for name, slot in selection.extras.items()
                if slot < len(columns)
            },
            malformed,
        )

    def row_readers(self, message: bytes) -> Sequence[RowReader]:
        """For one message: each row's frames, and what unpacks its numbers in the order that they are stored.

        Empty if it is malformed. For a row or two, that is several times quicker than `decode`.
        """
        layout = self._layouts.of(message)
        return _row_readers(self._selection, layout) if layout else ()

    def _rows(self, found: list[Layout | None], codes: Array) -> tuple[Rows, Rows, Array | None]:
        """Each row's message, its place among the rows of all the layouts, and its place in its message."""
        rows = np.array([layout.rows if layout else 0 for layout in found], np.int64)
        if not self.source.many and rows.all():
            return ALL_ROWS, ALL_ROWS if len(found) == 1 else codes, None
        counts = rows[codes]
        message = np.repeat(np.arange(len(codes)), counts)
        index = np.arange(len(message)) - np.repeat(counts.cumsum() - counts, counts)
        layout_row = np.repeat((rows.cumsum() - rows)[codes], counts) + index
        return message, layout_row, index if self.source.many else None


def block_of(data: bytes | bytearray, sizes: Iterable[int], log_time_ns: Sequence[int] | Array) -> Serialized:
    """Messages of these sizes that lie end to end."""
    lengths = np.fromiter(sizes, np.int64)
    starts = lengths.cumsum() - lengths
    return Serialized(np.frombuffer(data, np.uint8), starts, lengths, np.array(log_time_ns, np.int64))


def joined(messages: Sequence[bytes | memoryview], log_time_ns: Sequence[int] | Array) -> Serialized:
    """Separate messages as one block."""
    return block_of(b"".join(messages), map(len, messages), log_time_ns)


@lru_cache(maxsize=256)
def _row_readers(selection: Selection, layout: Layout) -> list[RowReader]:
    offsets = np.array([np.frombuffer(column, np.int64) for column in layout.offsets]).T.tolist()
    readers: list[RowReader] = []
    for code, starts in zip(layout.frame_codes, offsets, strict=True):
        form, end = ">" if layout.big_endian else "<", 0
        for start, dtype in sorted(zip(starts, (column.dtype for column in selection.columns), strict=True)):
            codes = "".join(dtype[name].char for name in dtype.names or ()) or dtype.base.char * math.prod(
                dtype.shape
            )
            form, end = f"{form}{start - end}x{codes}", start + dtype.itemsize
        readers.append((layout.frames[code], Struct(form).unpack_from))
    return readers


def _expect_layouts(plan: Plan, block: Serialized, layouts: list[Layout | None]) -> None:
    """Make the plan hold only for messages with these length prefixes and frame names."""
    spans = []
    for at, layout in zip(block.starts.tolist(), layouts, strict=True):
        if not layout or layout.spans is None or layout.big_endian:
            plan.discard()
            return
        spans += [(at + start, at + end) for start, end in layout.spans]
    plan.expect_bytes(spans)


def _column(data: Array, offsets: Array, dtype: np.dtype[np.generic], plan: Plan) -> Array:
    """The values at these byte offsets. For a plan, a view where that is possible, which costs no step."""
    if plan.reusable and len(offsets):
        places = offsets.tolist()
        stride = places[1] - places[0] if len(places) > 1 else dtype.itemsize
        if stride > 0 and places == list(range(places[0], places[-1] + 1, stride)):
            strides = (stride, dtype.base.itemsize)[: 1 + dtype.ndim]
            return np.ndarray((len(places), *dtype.shape), dtype.base, data, places[0], strides)
    return np.frombuffer(plan.compute(windows(data, dtype.itemsize).__getitem__, offsets), dtype)


def _may_be_placeholder(quat: Array) -> bool:
    return bool(len(quat)) and [0, 0, 0, 1] in (quat[0].tolist(), quat[-1].tolist())


def _not_reported(markers: Array, plan: Plan) -> Array | None:
    """True where an IMU says that it has no orientation; None if no row does."""
    unset: Array = markers == _NOT_REPORTED
    count = np.count_nonzero(unset)
    if 0 < count < len(unset):
        plan.discard()
    if plan.reusable:
        read = reader(markers)
        plan.expect(lambda: read().count(_NOT_REPORTED))
    return unset if count else None


def _merge_frames(layouts: Sequence[Layout]) -> tuple[tuple[Frames, ...], list[int] | None]:
    """The distinct frames and, if there are several, the code of each row of each layout."""
    if len(layouts) == 1 and layouts[0].rows:
        return layouts[0].frames, layouts[0].frame_codes if len(layouts[0].frames) > 1 else None
    known: dict[Frames, int] = {}
    tables = [[known.setdefault(frames, len(known)) for frames in layout.frames] for layout in layouts]
    if len(known) < 2:
        return tuple(known) or (Frames(),), None
    return tuple(known), [
        table[code] for layout, table in zip(layouts, tables, strict=True) for code in layout.frame_codes
    ]


def _extra(column: Array, plan: Plan) -> Array:
    return plan.compute(_time_ns, column) if column.dtype.names else column


def _header_stamp_ns(sec: Any, nanosec: Any) -> tuple[Any]:
    return (sec * NS_PER_SECOND + nanosec,)


def _time_ns(times: Array) -> Array:
    time_ns: Array = times["sec"].astype(np.int64) * NS_PER_SECOND + times["nanosec"]
    return time_ns
