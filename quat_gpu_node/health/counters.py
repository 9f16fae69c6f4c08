"""The counts and facts from which findings are made."""

from __future__ import annotations

import math
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from quat_gpu_node.batch import Array, Flag
from quat_gpu_node.timeline.axis import Placement, start_text

HELD_REPORTS = 5
Count = Literal[
    "samples", "invalid", "no_orientation", "not_unit",
    "near_lock_samples", "near_lock_episodes", "gimbal_lock_samples", "gimbal_lock_episodes",
    "tilt_samples", "tilt_episodes",
    "jumps", "resets", "gaps", "restarts", "zero_stamps", "repeated_stamps", "backward_stamps",
    "intervals", "interval_seconds", "interval_squares",
    "frozen_windows", "frozen_seconds", "frozen_deg", "spikes", "gyro_clipped", "accel_clipped",
    "gyro_nan", "gyro_zero", "gyro_stuck", "accel_nan", "accel_zero", "accel_stuck",
    "gyro_x", "gyro_y", "gyro_z", "accel_x", "accel_y", "accel_z",
    "bad_orientation_covariance", "bad_gyro_covariance", "bad_accel_covariance",
    "repeated_samples", "returns", "angles_as_quaternion",
    "lost", "malformed", "unmatched", "unmounted", "at_tf_edge",
]  # fmt: skip
_COUNTED_FLAGS: dict[Count, int] = {
    "invalid": Flag.INVALID.value,
    "no_orientation": Flag.NO_ORIENTATION.value,
    "not_unit": Flag.NOT_UNIT.value,
}


@dataclass
class Agreement:
    """The total angle between a stream and the one that it is `relative_to`, in radians."""

    matched: int = 0
    sum_of_squares: float = 0.0
    worst: float = 0.0

    @property
    def rms(self) -> float:
        return math.sqrt(self.sum_of_squares / self.matched) if self.matched else math.nan

    def add(self, angles: Array) -> None:
        self.matched += len(angles)
        self.sum_of_squares += float(np.square(angles).sum())
        self.worst = float(angles.max(initial=self.worst))


class TfFault(NamedTuple):
    """Transforms of one link that were refused, or that contradict each other."""

    kind: Literal["own_parent", "not_unit", "repeated_stamp", "second_publisher"]
    parent: str
    child: str
    transforms: int
    seconds: float = 0.0
    """For `second_publisher`, how far apart the stamps of the two are."""


@dataclass
class TopicCounters:
    """Totals of a topic's messages and samples that gave no result."""

    lost: int = 0
    """Samples that were still waiting when their topic or comparison ended."""
    overflowed: int = 0
    """Samples that left a full queue for TF."""
    malformed: int = 0
    why_malformed: str = ""
    unmatched: int = 0
    """Samples for whose stamps the `relative_to` stream has no orientation."""
    waiting: int = 0
    """Samples that wait for a transform that is missing or overdue."""
    unmounted: int = 0
    """Samples whose transform never came."""
    why_unmounted: str = ""
    at_tf_edge: int = 0
    """Samples just before a moving link's first transform, or just after its last."""
    silent_link: str = ""
    """Why a pair of frames gives no samples now."""
    tf_faults: list[TfFault] = field(default_factory=list)
    """What is wrong with the links that its pair or its mount uses. Live, in the last ten seconds."""
    agreement: Agreement = field(default_factory=Agreement)


class FrameState(NamedTuple):
    """What the pipeline knows of a topic's output frames."""

    is_zeroed: bool
    unnamed: tuple[str, ...]
    """The settings that must name a rotated frame before `corrected` can go out."""
    corrected_was_asked: bool


MOST_JUMPS = 100


class Connection(NamedTuple):
    """A subscription's state."""

    publishers: int
    type_names: tuple[str, ...] = ()
    """Those that the topic is published as."""
    problem: str = ""
    """Why it is not read."""
    reliable: bool | None = None
    """How it is subscribed; None if it is not."""
    hears_all: bool = True
    silent_seconds: float = 0.0
    lost: int = 0
    lost_is_lower_bound: bool = True
    node_name: str = ""
    """Of the node that subscribes, if its settings are parameters."""
    clock_is_paused: bool | None = False
    """None if `/clock` has a publisher, but the node does not follow it."""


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
        self.jumps: list[Worst] = []
        """The first `MOST_JUMPS`."""

    def __getitem__(self, name: Count) -> float:
        return self.sums.get(name, 0)

    def events(self, name: Count, sizes: Array, times_s: Array) -> None:
        """Count events, of which there may be none."""
        if len(sizes):
            row = sizes.argmax()
            self.sums[name] += len(sizes)
            self.keep_worst(name, Worst(float(sizes[row]), float(times_s[row])))
            if name == "jumps":
                room = MOST_JUMPS - len(self.jumps)
                self.jumps += map(Worst, sizes[:room].tolist(), times_s[:room].tolist())

    def placed(self, placement: Placement | None) -> Tally:
        """With its times on a recording's axis."""
        if placement is None:
            return self

        def move(event: Worst) -> Worst:
            return event._replace(at_s=float(placement.of_seconds(event.at_s)))

        moved = Tally()
        moved.sums, moved.jumps = self.sums, list(map(move, self.jumps))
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
        self.jumps += other.jumps[: MOST_JUMPS - len(self.jumps)]
        for name, amount in other.sums.items():
            self.sums[name] += amount
        for name, worst in other.worst.items():
            self.keep_worst(name, worst)

    def keep_worst(self, name: Count, worst: Worst) -> None:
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
