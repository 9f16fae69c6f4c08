"""The one time axis of a recording: seconds of log time from its first message, as `--start` counts them.

A sample is placed at the log time when its clock showed its stamp. So streams that share a clock stay in
step, however late their messages came, and also when that clock pauses, runs slow or loops.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quat_gpu_node.batch import NS_PER_SECOND, Array, Samples
from quat_gpu_node.timeline.runs import intervals, is_jump_back

_KNOT = np.dtype([("seconds", "f8"), ("stamp_ns", "i8"), ("log_ns", "i8")])
_FIRST_STEP_NS = NS_PER_SECOND // 4
_MOST_KNOTS, _MOST_CLOCKS = 20_000, 32
_EARLY_NS = NS_PER_SECOND // 20
"""How far a stamp may be ahead of its clock. `--start` would miss a sample that is placed later than that."""
USUALLY_LATE_NS, _LATEST_NS = 2 * NS_PER_SECOND, 10 * NS_PER_SECOND
"""How far the stamps may lag their clock: usually for a stream, and at most for one sample."""
_DELAYED_KNOTS = 7
"""A delay that lasts for fewer knots than this is the transport's. A longer one is a pause of the clock."""


class Clock:
    """Maps a clock's stamps to log times, from (N,) known stamps and their log times.

    With only one of those, it runs evenly for all time.
    """

    def __init__(self, stamp_ns: Array, log_ns: Array) -> None:
        steps = intervals(stamp_ns, stamp_ns[0])
        restarts = is_jump_back(steps)
        # Stamps of all runs on one rising scale, as interpolation needs.
        rising = np.where(restarts, 1, steps).cumsum()
        firsts = np.append(0, np.flatnonzero(restarts))
        self._first_stamp_ns, self._first_log_ns = stamp_ns[firsts], log_ns[firsts]
        self._low, self._high = rising[firsts], rising[np.append(firsts[1:], 0) - 1]
        self._rising, self._since_ns = np.maximum.accumulate(rising), log_ns - log_ns[0]

    def log_times(self, stamp_ns: Array, near_ns: Array) -> Array:
        """The log times at which the clock read these stamps. Of several, the one nearest to `near_ns`."""
        if len(self._rising) == 1:
            return np.asarray(stamp_ns + (self._first_log_ns - self._first_stamp_ns))
        current = self._first_log_ns.searchsorted(near_ns, "right") - 1
        runs = np.clip(current + np.array([[0], [-1], [1]]), 0, len(self._low) - 1)
        rising = stamp_ns - self._first_stamp_ns[runs] + self._low[runs]
        known = np.clip(rising, self._low[runs], self._high[runs])
        found = np.interp(known, self._rising, self._since_ns).astype(np.int64) + self._first_log_ns[0]
        # Outside what is known, its speed is taken to be normal, but not for long.
        found = np.where(np.abs(rising - known) < _FIRST_STEP_NS, found + rising - known, 0)
        nearest: Array = np.take_along_axis(found, np.abs(found - near_ns).argmin(axis=0)[None], 0)[0]
        return nearest


LOG_CLOCK = Clock(np.zeros(1, np.int64), np.zeros(1, np.int64))


class Arrivals:
    """Ties a stream's own seconds to its stamps and log times, by a bounded number of its samples (knots)."""

    def __init__(self) -> None:
        self.samples = 0
        self._parts = [np.zeros(0, _KNOT)]
        self._kept, self._step_ns = 0, _FIRST_STEP_NS
        self._last_stamp_ns = self._last_log_ns = self._bridged_ns = 0

    @property
    def knots(self) -> Array:
        """The knots' seconds, stamps and log times. A stamp that is missing or repeated is 0."""
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def add(self, seconds: Array, samples: Samples) -> None:
        """`seconds` is any measure of time that follows the stamps, and goes on where they jump back."""
        self.samples += len(samples)
        stamp_ns, log_ns = samples.stamp_ns, samples.log_time_ns
        if not log_ns.all():  # A log time of 0 may mean "not known".
            latest = np.maximum.accumulate(np.arange(1, len(log_ns) + 1) * (log_ns != 0))
            log_ns = np.append(self._last_log_ns, log_ns)[latest]
        is_usable = (stamp_ns != 0) & (intervals(stamp_ns, self._last_stamp_ns) != 0)
        waits = intervals(log_ns, self._last_log_ns)
        self._last_stamp_ns, self._last_log_ns = int(stamp_ns[-1]), int(log_ns[-1])
        # Where log times go back, as between inputs that are out of order, the axis goes on.
        if self._bridged_ns or is_jump_back(waits.min()):
            bridged = self._bridged_ns - np.where(is_jump_back(waits), waits, 0).cumsum()
            stamp_ns, log_ns, self._bridged_ns = stamp_ns + bridged, log_ns + bridged, int(bridged[-1])
        self._keep(seconds, stamp_ns * is_usable, log_ns)
        while self._kept > _MOST_KNOTS:
            knots = self.knots
            self._parts, self._kept, self._step_ns = [], 0, 2 * self._step_ns
            self._keep(knots["seconds"], knots["stamp_ns"], knots["log_ns"])

    def fits(self, clock: Clock) -> bool:
        """Whether the stream's stamps are of this clock. A stream without stamps fits every clock."""
        stamp_ns, log_ns = self._stamped()
        delays = log_ns - clock.log_times(stamp_ns, log_ns)
        return int(np.count_nonzero((delays < -_EARLY_NS) | (delays > USUALLY_LATE_NS))) <= len(delays) / 10

    def own_clock(self) -> Clock:
        """The clock of its stamps, as its least delayed samples show it."""
        stamp_ns, log_ns = self._stamped()
        offsets = np.pad(log_ns - stamp_ns, _DELAYED_KNOTS - 1, mode="edge")
        # A morphological opening: it removes short peaks, and keeps steps and slopes.
        offsets = sliding_window_view(offsets, _DELAYED_KNOTS).min(axis=1)
        offsets = sliding_window_view(offsets, _DELAYED_KNOTS).max(axis=1)
        if np.ptp(offsets) < _EARLY_NS:
            return Clock(stamp_ns[:1], stamp_ns[:1] + offsets.min())
        return Clock(stamp_ns, np.maximum.accumulate(stamp_ns + offsets))

    def _stamped(self) -> tuple[Array, Array]:
        knots = self.knots[self.knots["stamp_ns"] != 0]
        return knots["stamp_ns"], knots["log_ns"]

    def _keep(self, seconds: Array, stamp_ns: Array, log_ns: Array) -> None:
        """The samples on both sides of each step of log time, and of each jump of the stamps."""
        steps = log_ns // self._step_ns
        edges = (steps[1:] != steps[:-1]) | (np.abs(np.diff(log_ns - stamp_ns)) > self._step_ns // 4)
        rows = np.flatnonzero(np.append(True, edges) | np.append(edges, True))
        knots = np.empty(len(rows), _KNOT)
        knots["seconds"], knots["stamp_ns"], knots["log_ns"] = seconds[rows], stamp_ns[rows], log_ns[rows]
        self._parts.append(knots)
        self._kept += len(rows)


class Placement:
    """Where one stream's samples lie on the axis, in seconds from the log time `zero_ns`."""

    def __init__(self, arrivals: Arrivals, clock: Clock, zero_ns: int) -> None:
        self.clock, self._zero_ns = clock, zero_ns
        knots = arrivals.knots
        self._own = np.maximum.accumulate(knots["seconds"])
        self._placed = np.maximum.accumulate(self.of_samples(knots["stamp_ns"], knots["log_ns"]))

    def of_samples(self, stamp_ns: Array, log_ns: Array) -> Array:
        """Place samples by their stamps, or by the log time where a stamp cannot be of the stream's clock."""
        log_ns = np.maximum(log_ns, self._zero_ns)
        found_ns = self.clock.log_times(stamp_ns, log_ns)
        is_near = (stamp_ns != 0) & (found_ns <= log_ns + _EARLY_NS) & (found_ns >= log_ns - _LATEST_NS)
        seconds: Array = (np.where(is_near, found_ns, log_ns) - self._zero_ns) / NS_PER_SECOND
        return seconds

    def of_seconds(self, seconds: Array | float) -> Array:
        """Place times that are given in the stream's own seconds, as they were to `Arrivals.add`."""
        return np.asarray(np.interp(seconds, self._own, self._placed))


def selection_times(stamp_ns: Array, log_ns: Array, origin_ns: int) -> Array:
    """The times by which `--start` and `--end` take (N,) samples of a recording that starts at `origin_ns`.

    That is the log time, except for a late sample of the log's own clock, which the axis has at its stamp.

    Late means 0.05 to 2 s. The copies made by `--keep` always go by the log time.
    """
    delays = log_ns - stamp_ns
    is_late = (stamp_ns != 0) & (delays > _EARLY_NS) & (delays <= USUALLY_LATE_NS)
    return np.where(is_late, np.maximum(stamp_ns, origin_ns), log_ns)


def start_text(seconds: float) -> str:
    """A time as text for `--start`. It is rounded down, so that the option includes the event."""
    return f"{math.floor(seconds * 10 + 1e-4) / 10:.1f} s"


def clocks_of(is_pair: Mapping[Arrivals, bool]) -> dict[Arrivals, Clock]:
    """Each stream's clock. Frame pairs set a clock only if no topic does, as they are often dated ahead."""
    clocks = [LOG_CLOCK]
    found: dict[Arrivals, Clock] = {}
    for pairs in (False, True):
        streams, known = [stream for stream in is_pair if is_pair[stream] == pairs], len(clocks)
        for stream in sorted(streams, key=lambda stream: -stream.samples):
            if len(clocks) < _MOST_CLOCKS and not any(map(stream.fits, clocks)):
                # It is on another clock than the streams before it, or shows their clock with less delay.
                clocks.insert(known, stream.own_clock())
        found |= {stream: next(filter(stream.fits, clocks), LOG_CLOCK) for stream in streams}
    return found
