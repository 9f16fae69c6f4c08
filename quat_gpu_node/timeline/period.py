"""A stream's period and its gaps, from the intervals between its stamps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array

STEADY_PERIOD_NS = NS_PER_SECOND // 4
"""A slower topic, such as goals or a localiser's corrections, is published only when it has news."""
_PAUSES_IN_A_GAP, _PERIODS_IN_A_DROPOUT = 3, 5
_FEWEST_BURSTS = 2
_RECENT = 64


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
            kept = intervals_ns[intervals_ns <= _PAUSES_IN_A_GAP * pause_ns]
            starts = np.flatnonzero((kept[:-1] > mean_ns) & (kept[1:] <= mean_ns / 2))
            if len(starts) >= _FEWEST_BURSTS or median_ns <= 0:
                whole_bursts = kept[starts[0] : starts[-1]] if len(starts) > 1 else kept
                return Pace(max(float(whole_bursts.mean()), 0.0), pause_ns, in_bursts=True)
        return Pace(median_ns, pause_ns)

    @property
    def gap_ns(self) -> float:
        """A longer interval is a gap."""
        return _PAUSES_IN_A_GAP * self.pause_ns

    @property
    def is_steady(self) -> bool:
        """Whether samples come often enough for a silence to be a fault."""
        return self.period_ns <= STEADY_PERIOD_NS
