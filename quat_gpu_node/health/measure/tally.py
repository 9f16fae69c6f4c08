"""Counts of a stream's events, in total and over the last few reports."""

from __future__ import annotations

import math
import time
from collections import defaultdict, deque
from typing import Literal, NamedTuple

import numpy as np

from quat_gpu_node.batch import Array, Flag
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.timeline.axis import Placement, start_text

MOST_JUMPS = 100
Count = Literal[
    "samples", "invalid", "no_orientation", "not_unit",
    "near_lock_samples", "near_lock_episodes", "gimbal_lock_samples", "gimbal_lock_episodes",
    "tilt_samples", "tilt_episodes",
    "jumps", "resets", "gaps", "restarts", "zero_stamps", "repeated_stamps", "backward_stamps",
    "intervals", "interval_seconds", "interval_squares", "gap_seconds",
    "frame_changes", "moving_steps", "held_steps", "held_seconds", "held_squares",
    "duplicates", "returns", "return_squares", "onward_steps", "not_a_quaternion", "refused",
    "lost", "malformed", "unmatched", "unmounted", "at_tf_edge",
]  # fmt: skip
_COUNTED_FLAGS: dict[Count, int] = {
    "invalid": Flag.INVALID.value,
    "no_orientation": Flag.NO_ORIENTATION.value,
    "not_unit": Flag.NOT_UNIT.value,
}
_MOST_LISTED: dict[Count, int] = {"jumps": MOST_JUMPS, "gaps": 1000}


class Worst(NamedTuple):
    size: float
    at_s: float = 0.0
    """Seconds since the stream's first sample, until `Tally.placed` moves that."""
    seen_at: float = 0.0
    """Live, when it happened, on the monotonic clock."""

    @property
    def when(self) -> str:
        if not self.seen_at:
            return f"at {start_text(self.at_s)}"
        return f"{ago} s ago" if (ago := round(time.monotonic() - self.seen_at)) else "just now"


class Tally:
    """Named sums, and the worst of each kind of event. The tallies of two stretches add up."""

    def __init__(self) -> None:
        self.sums: defaultdict[Count, float] = defaultdict(int)
        self.worst: dict[Count, Worst] = {}
        self.listed: dict[Count, list[Worst]] = {}
        """The first events of some kinds."""

    def __getitem__(self, name: Count) -> float:
        return self.sums.get(name, 0)

    @property
    def usable(self) -> float:
        """The samples that have an orientation."""
        return self["samples"] - self["invalid"] - self["no_orientation"]

    @property
    def pace(self) -> dict[str, float]:
        """The rate and the spread of the intervals, gaps aside; empty while they are unknown."""
        count, seconds, squares = self["intervals"], self["interval_seconds"], self["interval_squares"]
        if seconds <= 0:
            return {}
        period = seconds / count
        return {"rate_hz": 1 / period, "jitter_ms": 1000 * math.sqrt(max(squares / count - period**2, 0))}

    @property
    def seconds(self) -> float:
        """From the first stamp to the last."""
        return self["interval_seconds"] + self["gap_seconds"]

    def is_rare(self, samples: float) -> bool:
        return samples < LIMITS.rare_share * self["samples"]

    def largest(self, name: Count) -> float:
        return self.worst[name].size if name in self.worst else 0.0

    def events(self, name: Count, sizes: Array, times_s: Array) -> None:
        """Count events, of which there may be none."""
        if len(sizes):
            row = sizes.argmax()
            self.sums[name] += len(sizes)
            self.keep_worst(name, Worst(float(sizes[row]), float(times_s[row])))
            if most := _MOST_LISTED.get(name):
                self._list(name, [*map(Worst, sizes[:most].tolist(), times_s[:most].tolist())])

    def _list(self, name: Count, events: list[Worst]) -> None:
        known = self.listed.setdefault(name, [])
        known += events[: _MOST_LISTED[name] - len(known)]

    def placed(self, placement: Placement | None) -> Tally:
        """This tally, with its times moved to a recording's axis."""
        if placement is None:
            return self

        def move(event: Worst) -> Worst:
            return event._replace(at_s=float(placement.of_seconds(event.at_s)))

        moved = Tally()
        moved.sums = self.sums
        moved.listed = {name: [*map(move, events)] for name, events in self.listed.items()}
        moved.worst = {name: move(worst) for name, worst in self.worst.items()}
        return moved

    def mark_seen(self, latest_s: float | None = None) -> None:
        """Live, date the events: the stream is now at `latest_s`. Without it, they have just ended."""
        for name, worst in self.worst.items():
            length_s = worst.size if name == "gaps" else 0.0
            ago_s = length_s if latest_s is None else max(latest_s - worst.at_s, 0.0)
            self.worst[name] = worst._replace(seen_at=time.monotonic() - ago_s)

    def count_flags(self, flags: bytes | bytearray) -> None:
        """Count samples from their `Flag` bits, a byte each."""
        self.sums["samples"] += len(flags)
        if flags.count(0) < len(flags):
            column = np.frombuffer(flags, np.uint8)
            for name, flag in _COUNTED_FLAGS.items():
                self.sums[name] += int(np.count_nonzero(column & flag))

    def add(self, other: Tally) -> None:
        for name, events in other.listed.items():
            self._list(name, events)
        for name, amount in other.sums.items():
            if amount:
                self.sums[name] += amount
        for name, worst in other.worst.items():
            self.keep_worst(name, worst)

    def keep_worst(self, name: Count, worst: Worst) -> None:
        if name not in self.worst or worst.size > self.worst[name].size:
            self.worst[name] = worst


class Ledger:
    """A stream's tallies. An event stays recent for so many `reports`, or for ever."""

    def __init__(self, reports: int | None) -> None:
        self.open, self.total = Tally(), Tally()
        self._recent: deque[Tally] | None = deque(maxlen=reports) if reports else None

    def close(self) -> Tally:
        """End the open tally, and give what is recent."""
        closed, self.open = self.open, Tally()
        if self._recent is not None:
            closed.listed.clear()  # Nobody asks the node for its first events.
        self.total.add(closed)
        if self._recent is None:
            return self.total
        closed.mark_seen()
        self._recent.append(closed)
        recent = Tally()
        for tally in self._recent:
            recent.add(tally)
        return recent

    @property
    def is_quiet(self) -> bool:
        """Whether closing it again would give nothing recent."""
        return not any(any(tally.sums.values()) for tally in (self.open, *(self._recent or ())))

    def forget_recent(self) -> None:
        """Leave all that has happened so far in the total alone."""
        self.close()
        if self._recent:
            self._recent.clear()
