"""What the pipeline really gives for an IMU, kept while a recording is checked."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, UNUSABLE, Array, Batch
from quat_gpu_node.imu.drive import GROSS_TILT, Drive
from quat_gpu_node.imu.motion import angle_between, heading_of, interpolated, usual_direction, wrapped
from quat_gpu_node.timeline.runs import in_order, longest_run

_STEP_NS = NS_PER_SECOND // 4


class Readings:
    """All readings of the gyro and the accelerometer, and four of the output's orientations a second."""

    def __init__(self) -> None:
        self._inertial: list[tuple[Array, Array]] = []
        self._output: list[tuple[Array, Array]] = []

    def add(self, batch: Batch) -> None:
        """Take a batch with its matrices."""
        time_ns, extras = batch.samples.time_ns, batch.samples.extras
        if "gyro" in extras and "accel" in extras:
            self._inertial.append((time_ns, np.hstack((extras["gyro"], extras["accel"])).astype(np.float32)))
        rows = np.flatnonzero(np.diff(time_ns // _STEP_NS, prepend=-1))
        rows = rows[batch.result.flags[rows] & UNUSABLE == 0]
        self._output.append((time_ns[rows], batch.result.matrix[rows]))

    def inertial(self, start_s: float, end_s: float) -> Iterator[Array]:
        """The (N,) readings between two stamps, for each of the six axes."""
        rows = [
            (start_s <= time_ns / NS_PER_SECOND) & (time_ns / NS_PER_SECOND <= end_s)
            for time_ns, _ in self._inertial
        ]
        for axis in range(6):
            yield np.concatenate(
                [values[own, axis] for own, (_, values) in zip(rows, self._inertial, strict=True)]
            )

    def errors(self, drive: Drive, is_of_body: bool) -> tuple[float, float]:
        """The output's usual tilt, and its usual angle from the GPS course. NaN where that is not known.

        An output in the sensor's frame is turned by the stated mount, as whoever uses it would.
        """
        if not (drive.stated.is_the_output and any(len(time_ns) for time_ns, _ in self._output)):
            return math.nan, math.nan
        time_ns, matrices = (np.concatenate(each) for each in zip(*self._output, strict=True))
        rows = in_order(time_ns, longest_run(time_ns))
        attitude = matrices[rows] if is_of_body else matrices[rows] @ drive.stated.matrix.T
        tilt = angle_between(usual_direction(attitude[:, 2]), np.eye(3)[2])
        # Under a gross tilt, a yaw is right or wrong by chance.
        if tilt > GROSS_TILT or not (course := drive.course):
            return tilt, math.nan
        yaw = interpolated(time_ns[rows] / NS_PER_SECOND, heading_of(attitude, np.eye(3)[0]), course.times)
        misses = np.exp(1j * (course.headings + course.differences - yaw))
        return tilt, abs(float(wrapped(np.angle(np.nansum(misses)))))
