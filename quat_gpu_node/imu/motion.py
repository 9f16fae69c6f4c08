"""An IMU's spans in ROS's conventions, as the fits of a drive take them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array
from quat_gpu_node.compute import rotations
from quat_gpu_node.imu.estimate import Estimate, lengths
from quat_gpu_node.imu.signals import ABSURD
from quat_gpu_node.timeline.runs import in_order, longest_run

if TYPE_CHECKING:
    from quat_gpu_node.imu.model import Model

FLU_FROM_FRD = rotations.to_matrix(rotations.FLU_FROM_FRD)
LONGEST_STEP_S = 2.5
"""Nothing is interpolated across more than this."""


@dataclass(frozen=True)
class Motion:
    """N spans on one clock, in ENU and FLU. NaN is unknown."""

    time: Array
    """The rising stamps of the spans' ends, in seconds."""
    step_s: Array
    """Their lengths. NaN for the first, and after a gap."""
    attitude: Array
    """(N, 3, 3) from the sensor's axes to the output's world, at the spans' middles."""
    gyro: Array
    force: Array
    """(N, 3) means."""
    latency_s: float = 0.0
    """The usual log time less the stamp."""
    gyro_bias: Array | float = 0.0
    """What has been taken out of `gyro`."""

    @staticmethod
    def of(model: Model) -> Motion:
        settings, is_ned = model.setup.settings, model.setup.is_ned
        ends_ns = ((model.table.stamp + model.table.seconds) * NS_PER_SECOND).astype(np.int64)
        rows = in_order(ends_ns, longest_run(ends_ns))
        table, time = model.table[rows], ends_ns[rows] / NS_PER_SECOND
        follows = np.diff(time, prepend=np.nan) < 1.5 * table.seconds

        north_deg = 90.0 * is_ned - settings.declination_deg if settings.fuse and settings.mag_topic else 0.0
        world = rotations.product(
            rotations.from_rpy_deg(settings.world_rpy_deg),
            rotations.from_rpy_deg((0.0, 0.0, north_deg)),
            *[rotations.ENU_FROM_NED] * is_ned,
        )
        axes = FLU_FROM_FRD if is_ned else np.eye(3)
        signs = np.diag(axes)
        bias = model.gyro_bias.value * signs if isinstance(model.gyro_bias, Estimate) else 0.0
        is_oriented = model.setup.has_orientation or settings.fuse
        gyro, force = (np.where(np.abs(each) < ABSURD, each, np.nan) for each in (table.gyro, table.accel))
        return Motion(
            time,
            np.where(follows, table.seconds, np.nan),
            rotations.to_matrix(world) @ model.attitude[rows] * (signs if is_oriented else np.nan),
            gyro * signs - bias,
            force * signs,
            float(np.median(table.log_time - table.stamp)),
            bias,
        )

    @property
    def middle(self) -> Array:
        return np.asarray(self.time - np.nan_to_num(self.step_s) / 2)

    @cached_property
    def up(self) -> Array:
        """(3,) the usual vertical in the sensor's axes, by the accelerometer."""
        return usual_direction(self.force)

    @cached_property
    def turn_rate(self) -> Array:
        """(N,) rad/s about `up`."""
        return np.asarray(np.einsum("ni,i->n", self.gyro, self.up))

    @cached_property
    def turned(self) -> Array:
        """(N,) the radians that the gyro has turned to the left, at `time`."""
        return np.asarray(np.nan_to_num(self.turn_rate * self.step_s).cumsum())

    @cached_property
    def yaw(self) -> Array:
        """(N,) the orientation's heading at `middle`, of any axis that is usually level."""
        return heading_of(self.attitude, level_axes(usual_direction(self.attitude[:, 2]))[0])


def heading_of(attitude: Array, forward: Array) -> Array:
    """(N,) radians from east of this axis of (N, 3, 3) attitudes, unwrapped."""
    east, north, _ = np.einsum("nij,j->in", attitude, forward)
    heading = np.arctan2(north, east)
    heading[np.isfinite(heading)] = np.unwrap(heading[np.isfinite(heading)])
    return np.asarray(heading)


def usual_direction(vectors: Array) -> Array:
    """The (3,) direction of the median of (N, 3) vectors. NaN if none is known."""
    known = vectors[lengths(vectors) > 0]
    return unit(np.median(known, axis=0)) if len(known) else np.full(3, np.nan)


def level_axes(up: Array) -> Array:
    """(2, 3) axes at right angles to `up`, the second to the left of the first."""
    first = unit(np.cross(np.eye(3)[np.argmin(np.abs(up))], up))
    return np.array([first, np.cross(up, first)])


def interpolated(time: Array, values: Array, at: Array) -> Array:
    """The (N,) values at other times. NaN outside the samples or in a gap."""
    if len(time) < 2:
        return np.full(at.shape, np.nan)
    after = np.searchsorted(time, at).clip(1, len(time) - 1)
    start, seconds = time[after - 1], time[after] - time[after - 1]
    share = (at - start) / seconds
    found = values[after - 1] + share * (values[after] - values[after - 1])
    return np.where((seconds < LONGEST_STEP_S) & (share >= 0) & (share <= 1), found, np.nan)


def unit(vector: Array) -> Array:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-300))


def angle_between(one: Array, other: Array) -> float:
    """Radians between two (3,) directions."""
    return float(np.arctan2(np.linalg.norm(np.cross(one, other)), one @ other))


def wrapped(radians: Array | float) -> Array:
    """Within ±π."""
    return np.asarray((radians + np.pi) % (2 * np.pi) - np.pi)


def harmonics(heading: Array) -> Array:
    """(N, 4): the shapes of a heading error from hard iron, and from soft iron."""
    return np.column_stack([wave(turns * heading) for turns in (1, 2) for wave in (np.sin, np.cos)])
