"""A stream's period and its gaps, from the intervals between its stamps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array

_STEADY_PERIOD_NS = NS_PER_SECOND // 4
"""A slower topic, such as goals or a localiser's corrections, is published only when it has news."""
_PAUSES_IN_A_GAP, _PERIODS_IN_A_DROPOUT = 3, 5
_LONGEST_PAUSE_NS = NS_PER_SECOND
"""The longest pause between two bursts that is not a gap."""
_FASTEST_PERIOD_NS = NS_PER_SECOND // 500
WINDOW, _STEP = 256, 8
"""A dropout is judged by the pace of this many intervals before it, measured after each `_STEP`."""


class Pace(NamedTuple):
    """How a stream's samples are spaced in time. All is 0 while its stamps do not advance."""

    period_ns: float = 0.0
    """The time from one sample to the next. Lost messages and gaps do not lengthen it."""
    pause_ns: float = 0.0
    """The longest interval that is usual, such as that between two bursts."""
    in_bursts: bool = False
    """Several samples have almost one stamp: that of their arrival, or of a coarse clock."""

    @staticmethod
    def of(intervals_ns: Array) -> Pace:
        """Measure (N,) consecutive intervals, of which there may be none."""
        if not len(intervals_ns) or (ordered := np.sort(intervals_ns))[-1] <= 0:
            return Pace()
        # The two longest may be gaps.
        usual = ordered[:-2] if len(ordered) > 4 and ordered[-3] > 0 else ordered
        mean_ns, pause_ns = float(usual.sum()) / len(usual), float(usual[-1])
        median_ns = float(ordered[(len(ordered) - 1) // 2])
        # Lost messages make intervals longer, but never shorter.
        if usual[len(usual) // 10] <= mean_ns / 3:
            starts = np.flatnonzero((intervals_ns[:-1] > mean_ns) & (intervals_ns[1:] <= mean_ns / 2))
            if len(starts) > 1:
                pause_ns = float(np.sort(intervals_ns[starts])[(len(starts) - 1) // 2])
                intervals_ns = intervals_ns[starts[0] : starts[-1]]
            if (len(starts) > 1 or median_ns <= 0) and pause_ns <= _LONGEST_PAUSE_NS:
                kept = intervals_ns[intervals_ns <= _PAUSES_IN_A_GAP * pause_ns]
                return Pace(max(float(kept.sum()) / max(len(kept), 1), 0.0), pause_ns, in_bursts=True)
        return Pace(max(median_ns, 0.0), pause_ns)

    @property
    def gap_ns(self) -> float:
        """The longest interval that is not a gap."""
        return _PAUSES_IN_A_GAP * self.pause_ns


class Dropouts:
    """Finds the gaps that are faults, for the findings and the plots, wherever batches are cut."""

    def __init__(self, dropout_seconds: float) -> None:
        self.dropout_seconds = dropout_seconds
        self._intervals_ns: Array = np.zeros(0, np.int64)
        self._pace: Pace | None = None

    @property
    def pace(self) -> Pace:
        """The pace of the latest intervals."""
        self._pace = self._pace or Pace.of(self._intervals_ns[-WINDOW:])
        return self._pace

    @property
    def steady(self) -> bool:
        """Whether the latest samples came often enough for a silence to be a fault."""
        return len(self._intervals_ns) >= _STEP and self.pace.period_ns <= _STEADY_PERIOD_NS

    def find(self, intervals_ns: Array) -> Array:
        """The places of the dropouts among a stream's next intervals, of which there is at least one."""
        known, history = len(self._intervals_ns), np.concatenate((self._intervals_ns, intervals_ns))
        self._intervals_ns, self._pace = history[-WINDOW - len(history) % _STEP :].copy(), None
        long = np.flatnonzero(intervals_ns > self.dropout_seconds * NS_PER_SECOND)
        if not len(long):
            return long
        long = long[intervals_ns[long] > _PERIODS_IN_A_DROPOUT * float(history.min())]
        ends = ((known + long) // _STEP * _STEP).tolist()
        limits_ns = {end: _longest_wait_ns(history[max(end - WINDOW, 0) : end]) for end in set(ends)}
        return np.asarray(long[intervals_ns[long] > [limits_ns[end] for end in ends]])


def _longest_wait_ns(intervals_ns: Array) -> float:
    """The longest interval that is no dropout, if it comes after these."""
    pace = Pace.of(intervals_ns)
    if not 0 < pace.period_ns <= _STEADY_PERIOD_NS:
        return np.inf
    if pace.in_bursts:
        return max(_PERIODS_IN_A_DROPOUT * pace.period_ns, pace.gap_ns)
    # A stream's first few intervals may all lie within one burst.
    may_be_a_burst = len(intervals_ns) < WINDOW and pace.period_ns < _FASTEST_PERIOD_NS
    return _LONGEST_PAUSE_NS if may_be_a_burst else _PERIODS_IN_A_DROPOUT * pace.period_ns
