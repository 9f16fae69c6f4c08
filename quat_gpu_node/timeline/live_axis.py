"""The time axis of live streams: the seconds of their stamps, going on where those jump.

Unlike a recording's axis, it must place each sample as it comes. Streams that share a clock stay in step,
and the axis pauses when that clock does.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array
from quat_gpu_node.timeline.runs import intervals, is_jump_back

_OLDEST_STAMP_NS = 60 * NS_PER_SECOND
"""A latched or slow message may be this far behind its clock."""
_LEAP_NS = 10 * NS_PER_SECOND
"""A stamp that is further than this ahead of its clock belongs to another clock."""
_SAME_CLOCK_NS = 2 * NS_PER_SECOND
_MOST_RUNS = 64
_MOST_JUMPS = 32
"""The most jumps of a clock that are followed in one batch. Receive times bridge any others."""


@dataclass
class _Run:
    """A clock from one of its jumps to the next. It may pause, or run at any speed."""

    number: int
    offset_ns: int
    """A stamp plus this is its place on the axis."""
    latest: tuple[int, int]
    """The highest stamp so far, and its log time."""

    def distance_ns(self, stamp_ns: int, log_ns: int) -> float:
        """How far a stamp is from what the clock should read then; infinite if it cannot be this clock's."""
        ahead_ns, unseen_ns = stamp_ns - self.latest[0], log_ns - self.latest[1]
        # While no message came, it may have stood still.
        fits = -_OLDEST_STAMP_NS <= ahead_ns <= max(unseen_ns, 0) + _LEAP_NS
        return abs(ahead_ns - unseen_ns) if fits else np.inf


class LiveAxis:
    """The time axis that live streams share. Its places are nanoseconds from the log time `origin_ns`."""

    def __init__(self, origin_ns: int) -> None:
        self.origin_ns = origin_ns
        self._runs: deque[_Run] = deque(maxlen=_MOST_RUNS)

    def find(self, stamp_ns: int, log_ns: int, own: _Run | None = None, after_ns: int = 0) -> _Run | None:
        """The run that fits best. From its `own`, a stream goes on to a newer one or to a later place."""
        runs = [
            r for r in self._runs if not own or r.number > own.number or stamp_ns + r.offset_ns > after_ns
        ]
        best = min(runs, key=lambda run: run.distance_ns(stamp_ns, log_ns), default=None)
        return best if best and best.distance_ns(stamp_ns, log_ns) < np.inf else None

    def start(self, stamp_ns: int, log_ns: int, place_ns: int) -> _Run:
        number = self._runs[-1].number + 1 if self._runs else 0
        self._runs.append(_Run(number, place_ns - stamp_ns, (stamp_ns, log_ns)))
        return self._runs[-1]


class Track:
    """One stream on the axis. Stamps space its rows. Receive times place a clock and bridge its jumps."""

    def __init__(self, axis: LiveAxis, stamp_ns: int, log_ns: int) -> None:
        """Start a track at the stamp and log time of the stream's first row."""
        place_ns = (stamp_ns if abs(stamp_ns - log_ns) < _SAME_CLOCK_NS else log_ns) - axis.origin_ns
        self._axis, self._run = axis, axis.find(stamp_ns, log_ns) or axis.start(stamp_ns, log_ns, place_ns)
        self._stamp_ns, self._stamped_at_ns, self._step_ns = stamp_ns, log_ns, 0
        self._place_ns = self.shown_ns = stamp_ns + self._run.offset_ns

    def add(self, stamp_ns: Array, log_ns: Array) -> tuple[Array, Array, Array]:
        """For (N,) rows: their places, which never go back; their stamps' intervals; and where those jump."""
        steps = intervals(stamp_ns, self._stamp_ns)
        waits = self._since_new_stamp(log_ns, steps != 0)
        jumps = is_jump_back(steps) | (steps > waits + _LEAP_NS)
        places = self._place_ns + np.cumsum(np.where(jumps, waits, steps))
        # During a silence, the clock may have jumped unseen.
        unsure = jumps | ((steps > 0) & (waits > steps + NS_PER_SECOND))
        for row in np.flatnonzero(unsure)[-_MOST_JUMPS:]:
            run, stamp, log = self._run, int(stamp_ns[row]), int(log_ns[row])
            before_ns = int(places[row - 1]) if row else self._place_ns
            if row:
                run.latest = max(run.latest, (before_ns - run.offset_ns, int(log_ns[row - 1])))
            if (found := self._axis.find(stamp, log, run, before_ns)) or jumps[row]:
                # Other streams may have seen more of the run that has ended, or be about to.
                seen_ns = run.latest[0] + run.offset_ns + max(log - run.latest[1], 0)
                step_ns = min(max(int(steps[row - 1]) if row else self._step_ns, 0), NS_PER_SECOND)
                self._run = found or self._axis.start(stamp, log, max(seen_ns, before_ns + step_ns))
                places[row:] += stamp + self._run.offset_ns - places[row]
        self._stamp_ns, self._place_ns, self._step_ns = int(stamp_ns[-1]), int(places[-1]), int(steps[-1])
        self._run.latest = max(self._run.latest, (self._stamp_ns, self._stamped_at_ns))
        # A driver that repeats one stamp would otherwise stand still.
        shown = np.maximum.accumulate(np.maximum(places + waits * (steps == 0), self.shown_ns))
        self.shown_ns = int(shown[-1])
        return shown, steps, jumps

    def _since_new_stamp(self, log_ns: Array, is_new: Array) -> Array:
        """How long after the previous row's stamp was first seen each row was received."""
        seen_ns = np.append(self._stamped_at_ns, log_ns)
        seen_ns = seen_ns[np.maximum.accumulate(np.arange(len(seen_ns)) * np.append(False, is_new))]
        self._stamped_at_ns = int(seen_ns[-1])
        waits: Array = np.maximum(log_ns - seen_ns[:-1], 0)
        return waits
