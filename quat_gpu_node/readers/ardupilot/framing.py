"""Finding the records of a file in which each starts with a mark and states its own length."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.readers.flight_log import ends_in_padding
from quat_gpu_node.text import counted

_BLOCK_BYTES = 1 << 22


class RecordOffsets(NamedTuple):
    """Where each intact record of a log starts and ends, in file order."""

    starts: Array
    ends: Array

    def losses(self, data: Array) -> list[str]:
        """Damage messages for bytes between the records, and for a cut record at the end."""
        gaps = self.starts - np.append(0, self.ends[:-1])
        end, losses = self.ends[-1] if len(gaps) else 0, []
        if len(places := np.flatnonzero(gaps)):
            first = self.starts[places[0]] - gaps[places[0]]
            where = f"{counted(len(places), 'place')}, first at byte {first:,}"
            losses.append(f"the log is corrupt in {where}, so messages are lost")
        # Flash memory is written in whole pages, and the rest of the last is blank.
        if not np.isin(data[end:], (0, 255)).all():
            losses.append("the log is cut short inside a message, and the rest is lost")
        return losses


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


def chain(starts: Array, lengths: Array, data: Array) -> RecordOffsets:
    """The whole records among candidates, some of which are merely bytes inside another record."""
    is_whole = starts + lengths <= len(data)
    starts, ends = starts[is_whole], (starts + lengths)[is_whole]
    is_record, resume = np.ones(len(starts), bool), 0
    # Few candidates overlap the next, so only those are visited.
    overlapping = np.flatnonzero(ends[:-1] > starts[1:])
    for row, following in zip(
        overlapping.tolist(), starts.searchsorted(ends[overlapping]).tolist(), strict=True
    ):
        if row < resume:
            continue
        # Bytes are missing from one that ends nowhere near the start of another.
        if following == len(starts) or ends[row] == starts[following]:
            is_record[row + 1 : following], resume = False, following
        else:
            is_record[row] = False
    starts, ends = starts[is_record], ends[is_record]
    if len(ends) and ends_in_padding(data, int(ends[-1])):
        return RecordOffsets(starts[:-1], ends[:-1])
    return RecordOffsets(starts, ends)
