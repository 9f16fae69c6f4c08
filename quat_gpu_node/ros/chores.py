"""When the node reviews the graph and reports, so that no sample waits for all of that."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

from quat_gpu_node.columns import NS_PER_SECOND

ROUND_NS = NS_PER_SECOND // 4
_REPORT_NS = NS_PER_SECOND
_SLACK_NS = NS_PER_SECOND // 10
_TURN_NS = NS_PER_SECOND // 2000


class Chores:
    """A round is a generator that yields wherever it may pause. It is told whether to report.

    It advances by one short turn after each batch, when the next sample is furthest off. Once it is late it
    gets as much time as the batches do, so that a flood cannot starve it.
    """

    def __init__(
        self, start_round: Callable[[bool], Iterator[None]], now_ns: Callable[[], int] = time.monotonic_ns
    ) -> None:
        self._start_round, self._now_ns = start_round, now_ns
        self._round: Iterator[None] | None = None
        self.due_ns = now_ns() - _SLACK_NS
        """From then on, until the round is over, `take_turn` has work."""
        self._paused_ns = self.late_ns
        self._report_ns = self.due_ns + _REPORT_NS

    @property
    def late_ns(self) -> int:
        """From then on it should not wait for a batch."""
        return self.due_ns + _SLACK_NS

    def take_turn(self) -> None:
        now_ns = self._now_ns()
        if self._round is None:
            self._round = self._start_round(now_ns >= self._report_ns)
            self._report_ns = _next_beat(self._report_ns, _REPORT_NS, now_ns)
        until_ns = now_ns + max(_TURN_NS, now_ns - max(self.late_ns, self._paused_ns))
        for _ in self._round:
            self._paused_ns = self._now_ns()
            if self._paused_ns >= until_ns:
                return
        self._round = None
        self.due_ns = _next_beat(self.due_ns, ROUND_NS, now_ns)


def _next_beat(beat_ns: int, period_ns: int, now_ns: int) -> int:
    """The first beat after now, skipping any that were missed."""
    return beat_ns + period_ns * (1 + (now_ns - beat_ns) // period_ns)
