"""The time at which messages are taken to have been received."""

from __future__ import annotations

import time

from rclpy.node import Node

from quat_gpu_node.ros.inlet import Taken


class ReceiveClock:
    """Simulated time under `use_sim_time`, once `/clock` has spoken; else the system's."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._simulated = False
        self.refresh()

    def refresh(self) -> None:
        """Follow a change of `use_sim_time`."""
        self._simulated = self._clock.ros_time_is_active

    def now_ns(self) -> int:
        return self._simulated_ns() or time.time_ns()

    def times_ns(self, taken: list[Taken]) -> list[int]:
        if self._simulated and (now_ns := self._simulated_ns()):
            return [now_ns] * len(taken)
        # Some middlewares leave this at zero.
        return [info["received_timestamp"] or time.time_ns() for _, info in taken]

    def _simulated_ns(self) -> int:
        return int(self._clock.now().nanoseconds) if self._simulated else 0
