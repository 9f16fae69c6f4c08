"""When messages were received, on the clock that the node follows.

With Cyclone DDS, the receive time is the moment when the node takes the message from its queue.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.node import Node

_received, _sent = itemgetter("received_timestamp"), itemgetter("source_timestamp")
Infos = Sequence[dict[str, Any]]
"""What the middleware knows of each message."""


class LastRead(NamedTuple):
    """A moment at which a subscription's queue was emptied."""

    system_ns: int
    clock_ns: int
    delay_ns: int
    """From a message's send time, on its publisher's clock, to its arrival."""


class ReceiveClock:
    """Simulated time under `use_sim_time`, once `/clock` has been published; else the system's."""

    def __init__(self, node: Node) -> None:
        self._node, self._clock = node, node.get_clock()
        self._refreshed_ns = 0
        self.refresh()

    def refresh(self) -> None:
        """Follow a change of `use_sim_time`, and see whether time has moved since the last call."""
        self._simulated: bool = self._clock.ros_time_is_active
        before_ns, self._refreshed_ns = self._refreshed_ns, self.now_ns()
        is_unseen = not self._simulated and self._node.count_publishers("/clock")
        self.is_paused = None if is_unseen else self._refreshed_ns == before_ns

    def now_ns(self) -> int:
        return (self._simulated and int(self._clock.now().nanoseconds)) or time.time_ns()

    def times_ns(self, infos: Infos) -> Sequence[int]:
        """Of messages that were taken as soon as they came."""
        if self._simulated and (now_ns := self._clock.now().nanoseconds):
            return [now_ns] * len(infos)
        if _received(infos[0]):
            return [*map(_received, infos)]
        # Some middlewares leave that at zero.
        return range(now_ns := time.time_ns(), now_ns + len(infos))

    def reading(self, infos: Infos, before: LastRead | None) -> LastRead:
        """Now, when these messages have been taken. Without a reading `before`, they had just come."""
        system_ns = time.time_ns()
        delay_ns = system_ns - _sent(infos[-1])
        return LastRead(system_ns, self.now_ns(), min(delay_ns, before.delay_ns) if before else delay_ns)


def times_between_ns(infos: Infos, start: LastRead, end: LastRead) -> list[int]:
    """When messages came that queued from one reading to the next."""
    span_ns, clock_span_ns = end.system_ns - start.system_ns, end.clock_ns - start.clock_ns
    if span_ns <= 0 or clock_span_ns < 0:
        return [end.clock_ns] * len(infos)
    rate, times_ns, since_ns = clock_span_ns / span_ns, [], 0
    for info in infos:
        arrival_ns = _received(info) or _sent(info) + end.delay_ns
        since_ns = min(max(arrival_ns - start.system_ns, since_ns + 1), span_ns)
        times_ns.append(start.clock_ns + int(since_ns * rate))
    return times_ns
