"""Where the robot went, by its GPS receivers and its odometry, whichever topics are being checked."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array, Samples
from quat_gpu_node.estimators.motion import FIX_EXTRAS, Fixes, Speed, moves_sideways
from quat_gpu_node.health.measure.excerpt import Excerpt

TRAVEL_EXTRAS = {
    "sensor_msgs/msg/NavSatFix": FIX_EXTRAS,
    "nav_msgs/msg/Odometry": {"velocity": "twist.twist.linear"},
}
"""The types that `Travel` takes, and the extras that they need, with `NO_QUATERNION`."""
_SAME_CLOCK_S = 1.0


class Odometry(NamedTuple):
    topic: str
    base_frame: str
    speed: Speed | None
    """None if it moves sideways."""


class Travel:
    def __init__(self) -> None:
        self._fixes: dict[str, Excerpt] = {}
        self._odometry: dict[str, Excerpt] = {}

    def add(self, topic: str, samples: Samples) -> None:
        """Take rows of one of the `TRAVEL_EXTRAS`."""
        is_odometry = "velocity" in samples.extras
        excerpts = self._odometry if is_odometry else self._fixes
        if len(samples):
            if topic not in excerpts:
                names = (("velocity",), ()) if is_odometry else ((), tuple(FIX_EXTRAS))
                excerpts[topic] = Excerpt(*names)
            excerpts[topic].add(samples)

    def fixes(self, imu_topic: str, imu_times: Array) -> Iterator[tuple[str, Fixes]]:
        """The tracks nearest to an IMU's namespace, on its clock. `imu_times` is (N, 2), as its excerpt's."""
        for topic, time, values in _beside(self._fixes, imu_topic, imu_times):
            if fixes := Fixes.of(time, dict(zip(FIX_EXTRAS, values.T, strict=True))):
                yield topic, fixes

    def odometry(self, imu_topic: str, imu_times: Array) -> Iterator[Odometry]:
        """Likewise, the odometry that moves."""
        for topic, time, velocity in _beside(self._odometry, imu_topic, imu_times):
            if speed := Speed.of_odometry((time[1:] + time[:-1]) / 2, velocity[1:]):
                base = self._odometry[topic].frames.child_frame_id
                yield Odometry(topic, base, None if moves_sideways(velocity) else speed)


def _beside(excerpts: dict[str, Excerpt], imu_topic: str, times: Array) -> Iterator[tuple[str, Array, Array]]:
    own = imu_topic.strip("/").split("/")
    shared = {topic: topic.strip("/").split("/")[0] == own[0] for topic in excerpts}
    for topic in sorted(excerpts):
        table = excerpts[topic].longest_run()
        table = table[(table[:, 0] > times[0, 0] - 1) & (table[:, 0] < times[-1, 0] + 1)]
        if len(table) > 1 and shared[topic] == any(shared.values()):
            # A receiver may stamp with the satellites' time. Its promptest messages then tie the clocks.
            apart = np.percentile(np.interp(table[:, 0], *times.T) - table[:, 1], 10)
            yield topic, table[:, 1] + apart * (abs(apart) > _SAME_CLOCK_S), table[:, 2:]
