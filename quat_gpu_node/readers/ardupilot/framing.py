"""Finding the records of a file in which each starts with a mark and states its own length."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.readers.bags.damage import is_torn

_BLOCK_BYTES = 1 << 22


def packed_dtype(names: Iterable[str], codes: Iterable[str]) -> np.dtype[Any]:
    """A little-endian record whose fields have these types of `struct`."""
    kinds = (f"S{code[:-1]}" if code.endswith("s") else f"<{code}" for code in codes)
    return np.dtype(list(zip(names, kinds, strict=True)))


def find_marks(data: Array, size: int, is_mark: Callable[[Array], Array]) -> Array:
    """The offsets at which `is_mark` holds. It is given (N, size) bytes: those from each of N offsets."""
    windows = np.lib.stride_tricks.sliding_window_view(data, size) if len(data) >= size else ()
    blocks = range(0, len(windows), _BLOCK_BYTES)
    found = (at + np.flatnonzero(is_mark(np.asarray(windows[at : at + _BLOCK_BYTES]))) for at in blocks)
    return np.concatenate([np.empty(0, np.int64), *found])


def chain(starts: Array, lengths: Array, data: Array) -> tuple[Array, Array, Array]:
    """The starts and ends of the whole records among candidates, and the offsets at which bytes are lost.

    Some candidates are merely bytes inside another record.
    """
    is_whole = starts + lengths <= len(data)
    starts, ends = starts[is_whole], (starts + lengths)[is_whole]
    is_record, resume = np.ones(len(starts), bool), 0
    # Few candidates overlap the next, so only those are visited.
    overlapping = np.flatnonzero(ends[:-1] > starts[1:])
    nexts = starts.searchsorted(ends[overlapping])
    for row, following in zip(overlapping.tolist(), nexts.tolist(), strict=True):
        if row < resume:
            continue
        # Bytes are missing from one that ends nowhere near the start of another.
        if following == len(starts) or ends[row] == starts[following]:
            is_record[row + 1 : following], resume = False, following
        else:
            is_record[row] = False
    starts, ends = starts[is_record], ends[is_record]
    if len(ends) and is_torn(data[ends[-1] - 1 : ends[-1] + 1].tobytes()):
        starts, ends = starts[:-1], ends[:-1]
    expected = np.append(0, ends)
    return starts, ends, expected[np.append(starts, len(data)) != expected]
