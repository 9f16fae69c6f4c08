"""Writing many CDR messages at once."""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Rows, Samples
from quat_gpu_node.plan import NO_PLAN, Plan

LITTLE_ENDIAN_CDR = b"\0\1\0\0"
STAMP = np.dtype("<u8")
"""The eight bytes of a `builtin_interfaces/Time`."""
_STAMP_PARTS = np.dtype(("<u4", 2))


class Template:
    """A message whose strings and lengths are fixed, with slots for columns. Add the fields in order.

    With an `offset` it is only a piece of a message, which starts that far past the encapsulation header.
    """

    def __init__(self, offset: int | None = None) -> None:
        self._bytes = bytearray(LITTLE_ENDIAN_CDR if offset is None else b"")
        self._origin = len(self._bytes) - (offset or 0)
        self._slots: dict[str, tuple[np.dtype[np.generic], int]] = {}
        self._dtypes: tuple[np.dtype[np.void], np.dtype[np.void]] | None = None

    def constant(self, code: str, *values: float) -> Template:
        """Fixed numbers of one `struct` type."""
        self._align(struct.calcsize("<" + code))
        self._bytes += struct.pack(f"<{len(values)}{code}", *values)
        return self

    def text(self, value: str) -> Template:
        encoded = value.encode() + b"\0"
        self.constant("I", len(encoded))
        self._bytes += encoded
        return self

    def slot(self, name: str, code: str = "d", shape: tuple[int, ...] = ()) -> Template:
        """Room for one row of a column."""
        self._align(struct.calcsize("<" + code))
        return self._add_slot(name, np.dtype(("<" + code, shape)))

    def header(self, frame_id: str) -> Template:
        """A `std_msgs/Header`, whose stamp `fill` takes."""
        self._align(4)
        return self._add_slot("stamp", STAMP).text(frame_id)

    def fill(
        self, count: int, stamp_ns: Array | None, columns: Mapping[str, Array], plan: Plan = NO_PLAN
    ) -> Array:
        """`count` messages, as an array whose `tolist()` gives their bytes."""
        buffer, size = self._bytes * count, len(self._bytes)
        if self._dtypes is None:
            formats, offsets = zip(*self._slots.values(), strict=True)
            layout = {"names": list(self._slots), "formats": formats, "offsets": offsets}
            self._dtypes = np.dtype({**layout, "itemsize": size}), np.dtype((np.void, size))  # type: ignore[call-overload]
        records = np.frombuffer(buffer, self._dtypes[0])
        if stamp_ns is not None:
            write_stamps(records["stamp"], stamp_ns, plan)
        for name, column in columns.items():
            plan.copy(records[name], column)
        return np.frombuffer(buffer, self._dtypes[1])

    def __bytes__(self) -> bytes:
        return bytes(self._bytes)

    def _add_slot(self, name: str, dtype: np.dtype[np.generic]) -> Template:
        self._slots[name] = dtype, len(self._bytes)
        self._bytes += bytes(dtype.itemsize)
        return self

    def _align(self, size: int) -> None:
        self._bytes += bytes(-(len(self._bytes) - self._origin) % size)


def write_stamps(target: Array, time_ns: Array, plan: Plan) -> None:
    """Fill (N,) `STAMP`s from int64 nanoseconds."""
    if plan.header_stamps and plan.header_stamps[0] is time_ns:
        plan.copy(target, plan.header_stamps[1])
    else:
        plan.each_row(_sec_and_nanosec, target.getfield(_STAMP_PARTS), time_ns)


def _sec_and_nanosec(time_ns: Any) -> tuple[Any, Any]:
    sec, nanosec = divmod(time_ns, NS_PER_SECOND)
    return sec & 0xFFFFFFFF, nanosec


def encode_by_frames(samples: Samples, encode: Callable[[Frames, Rows], Array]) -> Array:
    """One message a row, in order, where `encode` does the rows that share their frame names."""
    groups = samples.rows_by_frames()
    if len(groups) == 1:
        return encode(*groups[0])
    messages = np.empty(len(samples), object)
    for frames, rows in groups:
        messages[rows] = encode(frames, rows).astype(object)
    return messages
