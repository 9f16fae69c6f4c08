"""A serialized message's layout: where its rows are. Finding it also checks that it fits its definition."""

from __future__ import annotations

import struct
from array import array
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from quat_gpu_node.batch import Array, Frames
from quat_gpu_node.messages.layout_compiler import CDR_HEADER_BYTES, PHASES, Items, Values, padding
from quat_gpu_node.messages.selection import Selection

MAX_MESSAGE_BYTES = 2**30
MAX_ITEMS = 10_000_000
"""The most items in one sequence of messages or strings."""
MAX_NAME_BYTES = 4096

_MAX_PADDING = 3
_PX4_ZENOH_TRAILING = range(19, 36)
"""PX4 sends its whole buffer over Zenoh: the message, its padding in memory, and a safety margin."""
_MAX_SPANS = 1024
_WORTH_GUESSING = 8
_READ_LENGTH = {False: struct.Struct("<I").unpack_from, True: struct.Struct(">I").unpack_from}
_TOO_SHORT = "it is shorter than its definition needs"


class MalformedError(Exception):
    """A message does not fit its definition."""


@dataclass(eq=False, slots=True)
class Layout:
    """Where the wanted values are, in any message of the same size and with the same bytes in `spans`."""

    spans: list[tuple[int, int]] | None
    """Where the encapsulation, lengths and frame names are; None if they are not kept."""
    big_endian: bool
    rows: int
    offsets: list[array[int]]
    """Each value's byte offset in the message, by column and then by row."""
    frames: tuple[Frames, ...]
    frame_codes: list[int]
    """Each row's index into `frames`."""


class Walk:
    """One pass over one message, to find its layout."""

    def __init__(self, message: bytes | memoryview, selection: Selection, ros1: bool) -> None:
        self._message = message
        self._selection = selection
        self._ros1 = ros1
        self._big_endian = not ros1 and message[:2] == b"\0\0"
        self._read_length = _READ_LENGTH[self._big_endian]
        self._spans = [] if ros1 else [(0, 2)]
        self._times_spans_dropped = 0
        # More would mean another version of the type, whose rows would be wrong.
        self._most_trailing = _MAX_PADDING
        self._offsets = [array("q") for _ in selection.columns]
        self._names: list[list[bytes]] = [[] for _ in selection.frame_ids + selection.child_frame_ids]
        self._slots: list[Any] = [*self._offsets, *self._names]

    def layout(self, whole: Items) -> Layout:
        """Find the message's layout. Raises `MalformedError` if it does not fit its definition."""
        size = len(self._message)
        if size > MAX_MESSAGE_BYTES:
            raise MalformedError(f"it is larger than the limit of {MAX_MESSAGE_BYTES:,} bytes")
        if not self._ros1 and size >= 2 and self._message[:2] not in (b"\0\0", b"\0\1"):
            raise MalformedError(f"its encapsulation is 0x{self._message[:2].hex()}, which is not plain CDR")
        end = self._cross_item(whole, 0 if self._ros1 else CDR_HEADER_BYTES)
        from_zenoh = self._selection.is_px4 and size - end in _PX4_ZENOH_TRAILING
        if size - end > self._most_trailing and not from_zenoh:
            raise MalformedError(f"it has {size - end:,} bytes more than its definition allows")
        spans = None if self._times_spans_dropped else self._spans
        return Layout(spans, self._big_endian, len(self._offsets[0]), self._offsets, *self._frames())

    def _cross_item(self, items: Items, at: int) -> int:
        message, slots, spans, size = self._message, self._slots, self._spans, len(self._message)
        first_row, read_length = len(slots[0]), self._read_length
        for step in items.steps:
            start, at = at, at + step.advance[at % PHASES]
            if at > size:
                raise MalformedError(_TOO_SHORT)
            if step.marks:
                for slot, distances in step.marks:
                    slots[slot].append(start + distances[start % PHASES])
            if step.skipped_size:
                spans.append((at - 4, at))
                at += read_length(message, at - 4)[0] * step.skipped_size
            elif isinstance(tail := step.tail, Items):
                count = tail.length
                if count is None:
                    (count,) = read_length(message, at - 4)
                    spans.append((at - 4, at))
                if count:
                    at = self._cross_array(tail, at, count)
            elif tail:
                at = self._cross_values(tail, at)
        if at > size:
            raise MalformedError(_TOO_SHORT)
        for slot in items.shared_slots:
            slots[slot][first_row:] *= len(slots[0]) - first_row
        return at

    def _cross_values(self, values: Values, at: int) -> int:
        count: int = self._read_length(self._message, at - 4)[0]
        start = at + padding(at, values.alignment) if count and values.alignment > 4 else at
        end = start + count * values.size
        if end > len(self._message):
            raise MalformedError(_TOO_SHORT)
        if values.name_slot is not None:
            self._slots[values.name_slot].append(bytes(self._message[start:end]))
        elif values.is_quaternion:
            if count != 4:
                raise MalformedError(f"its quaternion has {count:,} numbers, not 4")
            self._slots[0].append(start)
        if values.is_wide_string or (values.alignment > 4 and not count):
            # ROS overestimates these, and records the unused room.
            self._most_trailing = len(self._message)
        self._spans.append((at - 4, at if values.name_slot is None else end))
        return end

    def _cross_array(self, items: Items, at: int, left: int) -> int:
        if left > MAX_ITEMS:
            raise MalformedError(f"it has an array of {left:,} items, over the limit of {MAX_ITEMS:,}")
        # Guesses that fail are tried ever more rarely.
        failures, next_guess = 0, left
        while left:
            start, first_row, first_span = at, len(self._offsets[0]), len(self._spans)
            times_dropped = self._times_spans_dropped
            at = self._cross_item(items, at)
            left -= 1
            stride = at - start
            can_guess = stride % items.alignment == 0 and times_dropped == self._times_spans_dropped
            spans = self._spans[first_span:] if can_guess and 0 < left <= next_guess else None
            if spans is not None and (left >= _WORTH_GUESSING or not spans):
                room = (len(self._message) - at) // stride if stride else left
                repeats = _count_repeats(self._message, spans, stride, min(left, room))
                self._repeat(items, first_row, spans, stride, repeats)
                at += repeats * stride
                left -= repeats
                failures = 0 if repeats >= _WORTH_GUESSING else failures + 1
                next_guess = left - 2**failures
            if len(self._spans) > _MAX_SPANS:
                del self._spans[first_span:]
                self._times_spans_dropped += 1
        return at

    def _repeat(
        self, items: Items, first_row: int, spans: list[tuple[int, int]], stride: int, count: int
    ) -> None:
        """Note `count` more items like the last."""
        if len(self._spans) + len(spans) * count > _MAX_SPANS:
            self._times_spans_dropped += 1
        elif spans:
            shifts = range(stride, stride * count + 1, stride)
            self._spans += [(start + shift, end + shift) for shift in shifts for start, end in spans]
        for slot in items.slots if count else ():
            column = self._slots[slot]
            if isinstance(column, list):
                column += column[first_row:] * count
            elif last := column[first_row:]:
                moves = np.arange(stride, stride * count + 1, stride, dtype=np.int64)
                column.frombytes((moves[:, None] + np.frombuffer(last, np.int64)).tobytes())

    def _frames(self) -> tuple[tuple[Frames, ...], list[int]]:
        rows, has_child = len(self._offsets[0]), bool(self._selection.child_frame_ids)
        if rows and all(names.count(names[0]) == rows for names in self._names):
            return (_decode_frames(has_child, *[names[0] for names in self._names]),), [0] * rows
        known: dict[Frames, int] = {}
        each = (_decode_frames(has_child, *raw) for raw in zip(*self._names, strict=True))
        codes = [known.setdefault(frames, len(known)) for frames in each]
        return tuple(known), codes


@lru_cache(maxsize=1024)
def _decode_frames(has_child: bool, *raw: bytes) -> Frames:
    """A row's frames, from its frame ids (nearest first) followed by its child frame id."""
    if any(len(name) > MAX_NAME_BYTES for name in raw):
        raise MalformedError(f"a frame's name is longer than the limit of {MAX_NAME_BYTES:,} bytes")
    names = [name.rstrip(b"\0").decode(errors="replace") for name in raw]
    child = names.pop() if has_child else ""
    return Frames(next(filter(None, names), ""), child)


def windows(data: bytes | memoryview | Array, width: int) -> Array:
    """A view whose element i is the `width` bytes from offset i."""
    return np.ndarray((max(len(data) - width + 1, 0),), f"S{width}", data, strides=(1,))


def _count_repeats(message: bytes | memoryview, spans: list[tuple[int, int]], stride: int, most: int) -> int:
    """How many items in a row, up to `most`, have the same bytes in `spans` as the one before them."""
    if not spans:
        return most
    if any(message[start:end] != message[start + stride : end + stride] for start, end in spans):
        return 0
    columns = [windows(message, end - start)[start::stride] for start, end in spans]
    count = 0
    while count < most:
        # Looking ahead in proportion to what has held so far keeps wrong guesses cheap.
        stop = min(most, 8 * count + 512)
        same = np.logical_and.reduce([column[count + 1 : stop + 1] == column[:1] for column in columns])
        if not same.all():
            return count + int(same.argmin())
        count = stop
    return count
