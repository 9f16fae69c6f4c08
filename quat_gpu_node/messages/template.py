"""Writing many CDR messages at once."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from quat_gpu_node.columns import NS_PER_SECOND, Array, Frames, Rows, Samples

_LITTLE_ENDIAN_CDR = b"\0\1\0\0"
_STAMP = struct.Struct("<II")


class _Slot(NamedTuple):
    dtype: np.dtype[np.generic]
    offset: int
    packer: struct.Struct


class Template:
    """A message whose strings and lengths are fixed, with slots for columns. Add the fields in order.

    With an `offset` it is only a piece of a message, which starts that far past the encapsulation header.
    """

    def __init__(self, offset: int | None = None) -> None:
        self._bytes = bytearray(_LITTLE_ENDIAN_CDR if offset is None else b"")
        self._origin = len(self._bytes) - (offset or 0)
        self._slots: dict[str, _Slot] = {}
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
        dtype = np.dtype(("<" + code, shape))
        self._align(dtype.base.itemsize)
        self._slots[name] = _Slot(dtype, len(self._bytes), struct.Struct(f"<{math.prod(shape)}{code}"))
        self._bytes += bytes(dtype.itemsize)
        return self

    def header(self, frame_id: str) -> Template:
        """A `std_msgs/Header`, whose stamp `fill` takes."""
        return self.slot("sec", "i").slot("nanosec", "I").text(frame_id)

    def fill(self, count: int, stamp_ns: Array | None, columns: Mapping[str, Array]) -> Array:
        """`count` messages, as an array whose `tolist()` gives their bytes."""
        if self._dtypes is None:
            formats, offsets, _ = zip(*self._slots.values(), strict=True)
            layout = {"names": list(self._slots), "formats": formats, "offsets": offsets}
            size = len(self._bytes)
            self._dtypes = np.dtype({**layout, "itemsize": size}), np.dtype((np.void, size))  # type: ignore[call-overload]
        buffer = self._bytes * count
        if count == 1:
            # The node's usual batch, for which NumPy's casts cost several times this.
            if stamp_ns is not None:
                sec, nanosec = divmod(stamp_ns.item(), NS_PER_SECOND)
                _STAMP.pack_into(buffer, self._slots["sec"].offset, sec % 2**32, nanosec)
            for name, column in columns.items():
                _, offset, packer = self._slots[name]
                packer.pack_into(buffer, offset, *column.ravel().tolist())
        else:
            records = np.frombuffer(buffer, self._dtypes[0])
            if stamp_ns is not None:
                records["sec"], records["nanosec"] = np.divmod(stamp_ns, NS_PER_SECOND)
            for name, column in columns.items():
                records[name] = column
        return np.frombuffer(buffer, self._dtypes[1])

    def _align(self, size: int) -> None:
        self._bytes += bytes(-(len(self._bytes) - self._origin) % size)


def encode_by_frames(samples: Samples, encode: Callable[[Frames, Rows], Array]) -> Array:
    """One message a row, in order, where `encode` does the rows that share their frame names."""
    groups = samples.rows_by_frames()
    if len(groups) == 1:
        return encode(*groups[0])
    messages = np.empty(len(samples), object)
    for frames, rows in groups:
        messages[rows] = encode(frames, rows).astype(object)
    return messages
