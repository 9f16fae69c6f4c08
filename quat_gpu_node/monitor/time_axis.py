"""The time axis of the live streams. Those that share a clock share its place on the axis.

A report then moves its rows to the recording's axis, which is in health/recording_time.py.
"""

from __future__ import annotations

from collections import deque

from quat_gpu_node.batch import NS_PER_SECOND
from quat_gpu_node.timeline.runs import OTHER_RECORDING_NS

_OLDEST_STAMP_NS = 60 * NS_PER_SECOND
"""A latched or slow message may be this far behind its clock."""
_NEWEST_STAMP_NS = 10 * NS_PER_SECOND
_SAME_CLOCK_NS = 2 * NS_PER_SECOND
_MOST_CLOCKS = 64


class Clock:
    """A source of stamps, from one of its jumps to the next. It may pause, or run at any speed."""

    def __init__(self, stamp_ns: int, log_time_ns: int, place_ns: int) -> None:
        self.offset_ns = place_ns - stamp_ns
        self._first = self._last = stamp_ns, log_time_ns

    def note(self, stamp_ns: int, log_time_ns: int) -> None:
        self._last = max(self._last, (stamp_ns, log_time_ns))

    def distance(self, stamp_ns: int, log_time_ns: int) -> int | None:
        """How far a stamp is from what this clock should read then; None if it cannot be this clock's."""
        (first, began), (last, ended) = self._first, self._last
        within = min(max(log_time_ns, began), ended)
        known = first + (last - first) * (within - began) // (ended - began) if ended > began else last
        unseen = log_time_ns - within
        # While no message came, it may have stood still.
        low, high = sorted((known, known + unseen))
        fits = low - _OLDEST_STAMP_NS <= stamp_ns <= high + _NEWEST_STAMP_NS
        return abs(stamp_ns - known - unseen) if fits and abs(unseen) < OTHER_RECORDING_NS else None


class TimeAxis:
    """Its places are nanoseconds from the log time `origin_ns`."""

    def __init__(self, origin_ns: int) -> None:
        self.origin_ns = origin_ns
        self._clocks: deque[Clock] = deque(maxlen=_MOST_CLOCKS)

    def first_clock(self, stamp_ns: int, log_time_ns: int) -> Clock:
        """The clock of a stream's first sample."""
        place_ns = (
            stamp_ns if abs(stamp_ns - log_time_ns) < _SAME_CLOCK_NS else log_time_ns
        ) - self.origin_ns
        return self.find(stamp_ns, log_time_ns) or self.start(stamp_ns, log_time_ns, place_ns)

    def find(self, stamp_ns: int, log_time_ns: int, after_ns: int | None = None) -> Clock | None:
        """The known clock that fits best, of those that put the stamp after a place."""
        distances = {
            clock: distance
            for clock in self._clocks
            if (after_ns is None or stamp_ns + clock.offset_ns > after_ns)
            and (distance := clock.distance(stamp_ns, log_time_ns)) is not None
        }
        return min(distances, key=distances.__getitem__, default=None)

    def start(self, stamp_ns: int, log_time_ns: int, place_ns: int) -> Clock:
        self._clocks.append(Clock(stamp_ns, log_time_ns, place_ns))
        return self._clocks[-1]
