"""What happened to a stream in some stretch of time."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import NamedTuple

from quat_gpu_node.columns import Array

HELD_REPORTS = 5


class Worst(NamedTuple):
    size: float
    at_s: float = 0.0
    """Seconds since the stream's first sample."""


class Tally:
    """Named sums, and the worst of each kind of event. The tallies of two stretches add up."""

    def __init__(self) -> None:
        self.sums: defaultdict[str, float] = defaultdict(int)
        self.worst: dict[str, Worst] = {}

    def __getitem__(self, name: str) -> float:
        return self.sums.get(name, 0)

    def events(self, name: str, sizes: Array, times_s: Array) -> None:
        """Count events, of which there may be none."""
        if len(sizes):
            row = sizes.argmax()
            self.sums[name] += len(sizes)
            self.keep_worst(name, Worst(float(sizes[row]), float(times_s[row])))

    def add(self, other: Tally) -> None:
        for name, amount in other.sums.items():
            self.sums[name] += amount
        for name, worst in other.worst.items():
            self.keep_worst(name, worst)

    def keep_worst(self, name: str, worst: Worst) -> None:
        if name not in self.worst or worst.size > self.worst[name].size:
            self.worst[name] = worst


class Ledger:
    """A stream's tallies. Live, an event stays recent for a few reports, so that nothing flickers."""

    def __init__(self, *, live: bool) -> None:
        self.open, self.total = Tally(), Tally()
        self._recent: deque[Tally] | None = deque(maxlen=HELD_REPORTS) if live else None

    def close(self) -> Tally:
        """End the open tally, and give what is recent."""
        closed, self.open = self.open, Tally()
        self.total.add(closed)
        if self._recent is None:
            return self.total
        self._recent.append(closed)
        recent = Tally()
        for tally in self._recent:
            recent.add(tally)
        return recent

    def forget_recent(self) -> None:
        """Leave all that has happened so far in the total alone."""
        self.close()
        if self._recent:
            self._recent.clear()
