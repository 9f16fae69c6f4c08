"""When the node reports, so that no sample waits for all of that work."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

from quat_gpu_node.batch import NS_PER_SECOND

_PERIOD_NS = NS_PER_SECOND
_SLACK_NS = NS_PER_SECOND // 10
_TURN_NS = NS_PER_SECOND // 20_000


class Scheduler:
    """Runs a job once a second. The job is a generator that yields wherever it may pause.

    It advances by one short turn whenever no sample waits. Once it is late it gets as much time as the
    batches do, so that a flood cannot starve it.
    """

    def __init__(
        self, job: Callable[[], Iterator[None]], now_ns: Callable[[], int] = time.monotonic_ns
    ) -> None:
        self._job, self._now_ns = job, now_ns
        self._running: Iterator[None] | None = None
        self.due_ns = now_ns() + _PERIOD_NS - _SLACK_NS
        """When the job is due. From then until it is done, `take_turn` has work."""
        self._paused_ns = 0

    @property
    def late_ns(self) -> int:
        """The time from which the job should no longer give way to every sample."""
        return self.due_ns + _SLACK_NS

    def take_turn(self) -> None:
        now_ns = self._now_ns()
        self._running = self._running or self._job()
        until_ns = now_ns + max(_TURN_NS, now_ns - max(self.late_ns, self._paused_ns))
        for _ in self._running:
            self._paused_ns = self._now_ns()
            if self._paused_ns >= until_ns:
                return
        self._running = None
        # Seconds that were missed are skipped.
        self.due_ns += _PERIOD_NS * (1 + (now_ns - self.due_ns) // _PERIOD_NS)
