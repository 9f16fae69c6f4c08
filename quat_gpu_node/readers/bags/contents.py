"""A file's table of contents."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

_NUMBERS = 4


class Entry(NamedTuple):
    """What a file's table of contents says of a chunk."""

    offset: int
    """Of its record."""
    end: int
    """Of the message index after it."""
    start_ns: int
    end_ns: int
    channels: frozenset[int]
    """Empty if unknown."""


class Contents:
    """Entries in file order. They are kept as bare numbers, as a file may have millions of chunks."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.channel_sets: dict[frozenset[int], frozenset[int]] = {}
        """The distinct ones."""
        self._channels: list[frozenset[int]] = []
        self._numbers = array("Q")
        for offset, end, start_ns, end_ns, channels in entries:
            self._numbers.extend((offset, end, start_ns, end_ns))
            self._channels.append(self.channel_sets.setdefault(channels, channels))
        self._order = np.argsort(np.frombuffer(self._numbers, np.uint64)[::_NUMBERS], kind="stable")

    def __len__(self) -> int:
        return len(self._channels)

    def __iter__(self) -> Iterator[Entry]:
        for row in self._order.data:
            offset, end, start_ns, end_ns = self._numbers[row * _NUMBERS : (row + 1) * _NUMBERS]
            yield Entry(offset, end, start_ns, end_ns, self._channels[row])


Entries: TypeAlias = Contents | list[Entry]
