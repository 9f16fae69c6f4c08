"""When messages were received, on the clock that the node follows.

With Cyclone DDS, the receive time is the moment when the node takes the message from its queue.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock

from quat_gpu_node.batch import NS_PER_SECOND
from quat_gpu_node.errors import InputError
from quat_gpu_node.ros.raw_subscription import RawSubscription

_CLOCK, _READINGS = "/clock", 6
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
        self._unfollowed: RawSubscription | None = None
        """To `/clock`, if it has a publisher although `use_sim_time` is off."""
        self._readings: deque[tuple[int, int]] = deque(maxlen=_READINGS)
        """The steady clock and the simulated one, at the latest reports."""
        self.refresh()

    def refresh(self) -> None:
        """Follow a change of `use_sim_time`, and measure the speed of `/clock`. Call it once a second."""
        self._simulated: bool = self._clock.ros_time_is_active
        if (simulated_ns := self._read_simulated_ns()) is None:
            self._readings.clear()
        else:
            self._readings.append((time.monotonic_ns(), simulated_ns))
        steps = [(end[0] - start[0], end[1] - start[1]) for start, end in pairwise(self._readings)]
        # A slow simulation may tick less than once a second.
        self.is_paused = len(steps) > 1 and steps[-1][1] == steps[-2][1] == 0
        self.speed = 1.0
        """Of a simulation that runs slowly. Silence counts in its seconds."""
        if not self.is_paused and (passed_ns := sum(max(step, 0) for _, step in steps)):
            self.speed = min(passed_ns / sum(steady_ns for steady_ns, _ in steps), 1.0)

    def steady_ns(self, duration_ns: float) -> float:
        """How long that lasts. A `/clock` that the node does not follow must not delay an alarm."""
        return duration_ns / self.speed if self._simulated else duration_ns

    def close(self) -> None:
        if self._unfollowed:
            self._unfollowed.close()
            self._unfollowed = None

    def _read_simulated_ns(self) -> int | None:
        if self._simulated:
            self.close()
            return int(self._clock.now().nanoseconds) or None
        if not self._node.count_publishers(_CLOCK):
            self.close()
            return None
        if not self._unfollowed:
            # Something else may be published under that name.
            with suppress(InputError):
                self._unfollowed = RawSubscription(
                    self._node, _CLOCK, Clock, 1, reliable=False, latched=False
                )
            return None
        for message, _ in self._unfollowed.take():
            # rclpy's `Time` refuses a negative time.
            clock = deserialize_message(message, Clock).clock
            return int(clock.sec * NS_PER_SECOND + clock.nanosec)
        return self._readings[-1][1] if self._readings else 0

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
