"""The robot's axes in the sensor's, from driving: up is where gravity and the turns are, forward the speed.

Over a few seconds, the gyro turns the force into a fixed frame, where its integral is the change of velocity.
That must be the speed along the forward axis. Slopes and bumps cancel, and no orientation is needed.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.estimate import Estimate, Unknown
from quat_gpu_node.imu.motion import Motion, angle_between, level_axes, unit
from quat_gpu_node.imu.regression import Fit, fit_linear
from quat_gpu_node.imu.table import GRAVITY
from quat_gpu_node.imu.witnesses import Speed

DRIVE_MORE = "drive for a few minutes, with starts, stops and turns"
_SEGMENT_S, _FEWEST_SEGMENTS, _MOST_SEGMENTS = 3.0, 6, 200
_SEGMENT_PER_AVERAGE = 5
"""A speed that is averaged needs longer segments."""
_LEAST_CHANGE = 0.15
"""M/s. A segment in which the velocity changes less shows nothing."""
_USUAL = np.repeat([math.inf, 1.0, 0.3, 0.01, 0.3, 1.0, 0.2, 0.003], [3, 6, 1, 1, 1, 3, 3, 3])
"""The sizes of the forward axis, the other two, two kinds of sideslip, the speed's lag, the sensor's place,
and the accelerometer's and the gyro's bias."""
_FORWARD, _LAG, _OF_THE_IMU, _GYRO_BIAS = slice(3), 11, slice(12, None), slice(18, 21)
_OUTLIER = 2.5
_GAINS = 0.5, 1.5
"""Of the speed that the IMU feels, to the speed given."""
_LEANING = 0.6
_LARGEST_BOUND = math.radians(15)
_USUAL_SLOPE = _USUAL_TRIM = math.radians(3)
_TRIM_SPEED = 2.5
"""M/s. A slower vehicle trims less."""
_USUAL_ACCEL_BIAS, _USUAL_SKEW = math.radians(1.2), math.radians(0.5)
"""95% bounds that no motion lowers: the accelerometer's bias, and skewed sensor axes."""


class Mount(NamedTuple):
    """Bounds are half widths of 95% intervals, in radians."""

    matrix: Array
    """(3, 3) from the sensor's axes to the body's. Its rows are forward, left and up."""
    tilt_bound: float
    yaw_bound: float
    turn_axis: Estimate
    """(3,) up by the gyro alone."""
    lag_s: float
    """By how much the speed follows the accelerometer."""

    def error_of(self, other: Array) -> tuple[float, float]:
        """By how much another (3, 3) mount tilts the robot, and turns its front to the left."""
        (a, b, _), (c, d, _), _ = self.matrix @ other.T
        return angle_between(self.matrix[2], other[2]), math.atan2(c - b, a + d)


def fit_mount(motion: Motion, speed: Speed) -> Mount | Unknown:
    rows = _segments(motion, speed)
    if len(rows) < _FEWEST_SEGMENTS:
        return Unknown(f"its speed and direction hardly changed: {DRIVE_MORE}")
    forward, bias, lag, kept = np.zeros(3), np.zeros(3), 0.0, rows
    for _ in range(3):
        fit = _fit_velocity(motion, speed, kept, forward, bias, lag)
        # Wheels slip or a fix jumps, for a whole segment.
        misses = np.abs(fit.residuals).reshape(len(kept), -1).mean(axis=1)
        kept = kept[misses < _OUTLIER * max(np.median(misses), fit.noise)]
        forward, bias = fit.value[_FORWARD], bias + fit.value[_GYRO_BIAS]
        lag = float(np.clip(lag + fit.value[_LAG], -1, 1))
    if not _GAINS[0] < np.linalg.norm(np.cross(motion.up, forward)) < _GAINS[1]:
        return Unknown(f"the accelerometer does not feel the changes of speed in {speed.topic}")

    gravity, turn_axis = _fit_up(motion, speed.at(motion.time + lag), forward)
    if angle_between(gravity.value, turn_axis.value) > 2 * (gravity.bound + turn_axis.bound):
        return Unknown("it does not turn about the direction of gravity: drive on level ground")
    weights = np.array([gravity.bound, turn_axis.bound]) ** -2
    up = unit(weights @ [gravity.value, turn_axis.value])
    left = unit(np.cross(up, forward))
    yaw_bound = math.hypot(float(fit.bound(lambda value: unit(value[_FORWARD]) @ left)), _USUAL_SKEW)
    if not yaw_bound < _LARGEST_BOUND:
        return Unknown(f"the parts of the drive disagree on which way is forward: {DRIVE_MORE}")
    return Mount(np.array([np.cross(left, up), left, up]), weights.sum() ** -0.5, yaw_bound, turn_axis, lag)


def leans(motion: Motion, speed: Speed) -> bool:
    """Whether the body tilts to change its speed, as a multicopter does, whichever way it points."""
    pushes = np.diff(speed.at(motion.time), prepend=np.nan) / motion.step_s
    level = level_axes(motion.up).T @ (1, 1j)
    tilts, felt = GRAVITY * motion.attitude[:, 2] @ level, motion.force @ level
    known = np.isfinite(pushes + tilts + felt)
    pushes = pushes[known] - pushes[known].sum() / max(known.sum(), 1)
    given, by_tilt, by_force = (abs(np.vdot(pushes, each)) for each in (pushes, tilts[known], felt[known]))
    # A filter that follows the force also tilts, but then the sensor has felt that force.
    return bool(by_tilt > _LEANING * given and by_force < _LEANING * by_tilt)


def _segments(motion: Motion, speed: Speed) -> Array:
    """(S, K) consecutive rows, where all is known and the velocity changes. They overlap by half."""
    steps = motion.step_s
    if not np.isfinite(steps).any():
        return np.empty((0, 0), int)
    seconds = _SEGMENT_S + _SEGMENT_PER_AVERAGE * speed.averaged_s
    length = max(round(seconds / float(np.nanmean(steps))), int(seconds))
    rows = np.arange(1, len(steps) - length + 1, length // 2)[:, None] + np.arange(length)
    velocities = (speed.at(motion.time) * np.exp(1j * motion.turned))[rows]
    changes = np.abs(velocities - velocities.mean(axis=1, keepdims=True)).max(axis=1, initial=0)
    is_known = np.isfinite(steps + motion.turn_rate + motion.force.sum(axis=1))
    rows = rows[(changes > _LEAST_CHANGE) & is_known[rows].all(axis=1)]
    return np.asarray(rows[:: 1 + len(rows) // _MOST_SEGMENTS])


def _fit_velocity(motion: Motion, speed: Speed, rows: Array, forward: Array, bias: Array, lag: float) -> Fit:
    """One Gauss-Newton step from this forward axis, gyro bias and lag. The last two come out as changes."""
    time, steps = motion.time[rows], motion.step_s[rows][..., None]
    rates, force = motion.gyro[rows] - bias, motion.force[rows]
    halves = _rotations(rates * steps / 2)
    middles, ends, attitude = np.empty_like(halves), np.empty_like(halves), np.eye(3)
    for step in range(rows.shape[1]):
        middles[:, step] = attitude @ halves[:, step]
        ends[:, step] = attitude = middles[:, step] @ halves[:, step]

    def integral(values: Array) -> Array:
        return np.asarray((values * steps[..., None]).cumsum(axis=1))

    def velocity(later_s: float, axis: int = 0) -> Array:
        values = np.interp(time + lag + later_s, speed.time, speed.velocity[:, axis])
        return np.asarray(np.nan_to_num(values)[..., None, None])

    pushes, turned = middles @ force[..., None], integral(middles)
    rates_at_ends = (rates + np.concatenate((rates[:, 1:], rates[:, -1:]), axis=1)) / 2
    sideslip = ends @ np.cross(motion.up, forward)[:, None] * (rates_at_ends @ motion.up)[..., None, None]
    table = np.concatenate(
        (
            *(ends * velocity(0, axis) for axis in range(3)),
            sideslip * velocity(0),
            sideslip * velocity(0) ** 2,
            ends @ forward[:, None] * (velocity(0.25) - velocity(-0.25)) / 0.5,
            ends @ _cross_matrices(rates_at_ends),
            turned,
            -integral(_cross_matrices(pushes[..., 0]) @ (turned - middles * steps[..., None] / 2)),
            integral(pushes),
        ),
        axis=3,
    )
    if reach := round(speed.averaged_s / float(steps.mean()) / 2):
        # The IMU's side is averaged over as long as the speed was.
        means = sliding_window_view(table[..., _OF_THE_IMU], 2 * reach + 1, axis=1)
        means = (means.sum(axis=4) - (means[..., 0] + means[..., -1]) / 2) / (2 * reach)
        table, time = table[:, reach:-reach], time[:, reach:-reach]
        table[..., _OF_THE_IMU] = means
    # Neighbouring rows say the same.
    table, time = table[:, ::2], time[:, ::2]
    # Each segment has its own first velocity and its own direction of gravity: a line in time.
    time = (time - time.mean(axis=1, keepdims=True))[..., None, None]
    table = table - table.mean(axis=1, keepdims=True)
    table -= time * (time * table).sum(axis=1, keepdims=True) / np.square(time).sum(axis=1, keepdims=True)
    table = table.reshape(-1, table.shape[3])
    return fit_linear(table[:, :-1], table[:, -1], _USUAL, least_noise=0.02)


def _fit_up(motion: Motion, speeds: Array, forward: Array) -> tuple[Estimate, Estimate]:
    """The body's vertical while it stands, by gravity and by the axis of the turns. Bounds are in radians."""
    changes = np.diff(speeds, prepend=np.nan)
    speeds, speeding = speeds - changes / 2, changes / motion.step_s
    gravity = motion.force - forward * speeding[:, None] - np.cross(motion.gyro, forward) * speeds[:, None]
    rows = np.flatnonzero(np.isfinite(gravity).all(axis=1))
    rows = rows[:: 1 + len(rows) // 4000]
    speeds, rates, turned = speeds[rows], motion.turn_rate[rows], motion.turned[rows]

    # A boat trims with its speed, and a two-wheeler or a multicopter leans into its acceleration.
    pace, ones = speeds / np.abs(speeds).max(), np.ones(len(rows))
    shapes = np.column_stack((ones, pace, pace**2, speeding[rows] / GRAVITY, speeds * rates / GRAVITY))
    usual = np.array([1.0, *[_USUAL_TRIM * min(np.abs(speeds).max() / _TRIM_SPEED, 1) ** 2] * 2, 1.0, 1.0])
    level = level_axes(motion.up)

    def fit(vectors: Array, design: Array, expected: Array, least_bound: float) -> Estimate:
        fits = [fit_linear(design, vectors @ axis, expected, least_noise=0.02) for axis in level]
        bound = max(float(each.bound(lambda value: value[0])) for each in fits)
        return Estimate(
            unit(motion.up + [each.value[0] for each in fits] @ level), math.hypot(bound, least_bound)
        )

    # A slope stays in the world while the robot turns, whereas the mount turns with it.
    by_gravity = fit(
        gravity[rows] / np.median(gravity[rows] @ motion.up),
        np.column_stack((shapes, np.cos(turned), np.sin(turned))),
        np.append(usual, [_USUAL_SLOPE] * 2),
        _USUAL_ACCEL_BIAS,
    )
    design = np.column_stack((shapes * rates[:, None], ones))
    return by_gravity, fit(motion.gyro[rows], design, np.append(usual, 0.1), _USUAL_SKEW)


def _cross_matrices(vectors: Array) -> Array:
    """(..., 3, 3) matrices that take the cross product with (..., 3) vectors, from the left."""
    return np.asarray(np.cross(np.eye(3), vectors[..., None, :]))


def _rotations(vectors: Array) -> Array:
    """(..., 3, 3) matrices of (..., 3) rotation vectors, by Rodrigues' formula."""
    angles, cross = np.linalg.norm(vectors, axis=-1)[..., None, None], _cross_matrices(vectors)
    return np.asarray(
        np.eye(3) + np.sinc(angles / np.pi) * cross + np.sinc(angles / math.tau) ** 2 / 2 * cross @ cross
    )
