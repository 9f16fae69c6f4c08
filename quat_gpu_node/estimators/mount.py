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
from quat_gpu_node.estimators.motion import Motion, Speed, unit
from quat_gpu_node.imu.regression import Fit, fit_linear

_SEGMENT_S, _FEWEST_SEGMENTS, _MOST_SEGMENTS = 4.0, 8, 200
_SEGMENT_PER_AVERAGE = 6
"""A speed that is averaged needs longer segments."""
_LEAST_CHANGE = 0.15
"""M/s. A segment in which the velocity changes less shows nothing."""
_FORWARD, _GYRO_BIAS, _LAG = slice(3), slice(9, 12), 12
_USUAL = np.array([math.inf] * 3 + [1.0] * 3 + [0.2] * 3 + [0.03] * 3 + [0.3])
"""The forward axis; the sensor's place; the accelerometer's and the gyro's bias; the speed's lag."""
_OUTLIER = 2.0
_GAINS = 0.5, 1.5
"""Of the speed that the IMU feels, to the speed given."""
_GRAVITY, _LEANING = 9.81, 0.6
_LARGEST_BOUND = math.radians(15)
_USUAL_SLOPE, _USUAL_ACCEL_BIAS, _USUAL_SKEW = math.radians(2), math.radians(1.2), math.radians(0.5)
"""The last two are 95% bounds that no motion lowers: the accelerometer's bias, and skewed sensor axes."""
_GPS_BOUND = math.radians(1.5)
"""Likewise for the speed of a GPS, which cuts corners."""


class Mount(NamedTuple):
    """The result of `fit_mount`. Bounds are half widths of 95% intervals, in radians."""

    matrix: Array
    """(3, 3) from the sensor's axes to the body's. Its rows are forward, left and up."""
    tilt_bound: float
    yaw_bound: float

    def angle_to(self, other: Array) -> float:
        """Radians to another (3, 3) mount."""
        return math.acos(min(max((np.sum(self.matrix * other) - 1) / 2, -1), 1))


def fit_mount(motion: Motion, speed: Speed) -> Mount | None:
    """Fit the mount. None unless the IMU shows the changes of speed and the turns along one axis."""
    rows = _segments(motion, speed)
    if len(rows) < _FEWEST_SEGMENTS:
        return None
    means = np.nan_to_num(motion.gyro[rows]).mean(axis=(0, 1))
    up = unit(motion.force[rows].mean(axis=(0, 1)))
    forward, bias, lag = np.zeros(3), means - up * (means @ up), 0.0
    kept = rows
    for _ in range(3):
        fit = _fit_velocity(motion, speed, kept, forward, bias, lag)
        # Wheels slip, a fix jumps or the robot reverses, for a whole segment.
        misses = np.abs(fit.residuals).reshape(len(kept), -1).mean(axis=1)
        kept = kept[misses < _OUTLIER * max(np.median(misses), fit.noise)]
        forward, bias = fit.value[_FORWARD], bias + fit.value[_GYRO_BIAS]
        lag = float(np.clip(lag + fit.value[_LAG], -1, 1))
    if not _GAINS[0] < np.linalg.norm(np.cross(up, forward)) < _GAINS[1]:
        return None

    driving = _driving_force(motion, speed.at(motion.time + lag), forward)
    up, tilt_bound = _fit_up(motion, up, driving)
    left = unit(np.cross(up, forward))
    least = _USUAL_SKEW if speed.is_signed else _GPS_BOUND
    yaw_bound = math.hypot(float(fit.bound(lambda value: unit(value[_FORWARD]) @ left)), least)
    tilt_bound = math.hypot(tilt_bound, 0 if speed.is_signed else _GPS_BOUND / 2)
    if not yaw_bound < _LARGEST_BOUND:
        return None
    return Mount(np.array([np.cross(left, up), left, up]), tilt_bound, yaw_bound)


def leans(motion: Motion, speed: Speed) -> bool:
    """Whether the body tilts into its accelerations, as a multicopter does, whichever way it points."""
    up, steps, speeds = motion.up, motion.step_s, speed.at(motion.time)
    if not np.isfinite(up).all():
        return False
    pushes = np.diff(speeds, prepend=np.nan) / steps + 1j * speeds * (motion.gyro @ up)
    level = _level_axes(up).T @ (1, 1j)
    tilts, felt = _GRAVITY * motion.attitude[:, 2] @ level, motion.force @ level
    known = np.isfinite(pushes + tilts + felt)
    pushes = pushes[known] - pushes[known].sum() / max(known.sum(), 1)
    given, by_tilt, by_force = (abs(np.vdot(pushes, each)) for each in (pushes, tilts[known], felt[known]))
    # A filter that follows the force also tilts, but then the sensor has felt that force.
    return bool(by_tilt > _LEANING * given and by_force < _LEANING * by_tilt)


def _level_axes(up: Array) -> Array:
    """(2, 3), the second to the left of the first."""
    first = np.linalg.svd(up[None])[2][1]
    return np.array([first, np.cross(up, first)])


def _segments(motion: Motion, speed: Speed) -> Array:
    """(S, K) consecutive rows, where all is known and the velocity changes. They overlap by half."""
    steps = motion.step_s
    if not np.isfinite(steps).any():
        return np.empty((0, 0), int)
    seconds = _SEGMENT_S + _SEGMENT_PER_AVERAGE * speed.averaged_s
    length = max(round(seconds / float(np.nanmedian(steps))), int(seconds))
    rows = np.arange(1, len(steps) - length + 1, length // 2)[:, None] + np.arange(length)
    speeds, turns = speed.at(motion.time)[rows], (motion.gyro @ motion.up * steps)[rows].cumsum(axis=1)
    velocities = speeds * np.exp(1j * turns)
    changes = np.abs(velocities - velocities.mean(axis=1, keepdims=True)).max(axis=1, initial=0)
    rows = rows[(changes > _LEAST_CHANGE) & np.isfinite(motion.force[rows]).all(axis=(1, 2))]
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

    def travel(at: Array) -> Array:
        return np.asarray(ends * np.interp(at, speed.time, speed.forward)[..., None, None])

    pushes = middles @ force[..., None]
    turned = integral(middles)
    rates_at_ends = (rates + np.concatenate((rates[:, 1:], rates[:, -1:]), axis=1)) / 2
    table = np.concatenate(
        (
            travel(time + lag),
            ends @ _cross_matrices(rates_at_ends),
            turned,
            -integral(_cross_matrices(pushes[..., 0]) @ (turned - middles * steps[..., None] / 2)),
            (travel(time + lag + 0.25) - travel(time + lag - 0.25)) @ forward[:, None] / 0.5,
            integral(pushes),
        ),
        axis=3,
    )
    if reach := round(speed.averaged_s / float(np.median(steps)) / 2):
        # The IMU's side is averaged over as long as the speed was.
        means = sliding_window_view(table, 2 * reach + 1, axis=1)
        means = (means.sum(axis=4) - (means[..., 0] + means[..., -1]) / 2) / (2 * reach)
        table, time = table[:, reach:-reach], time[:, reach:-reach]
        table[..., 3:_LAG], table[..., -1] = means[..., 3:_LAG], means[..., -1]
    # Each segment has its own first velocity and its own direction of gravity: a line in time.
    time = (time - time.mean(axis=1, keepdims=True))[..., None, None]
    table -= table.mean(axis=1, keepdims=True)
    table -= time * (time * table).sum(axis=1, keepdims=True) / np.square(time).sum(axis=1, keepdims=True)
    table = table.reshape(-1, table.shape[3])
    return fit_linear(table[:, :-1], table[:, -1], _USUAL, least_noise=0.02)


def _driving_force(motion: Motion, speeds: Array, forward: Array) -> Array:
    """(N, 3) the forward and the centripetal acceleration over each step."""
    changes = np.diff(speeds, prepend=np.nan)
    centripetal = np.cross(motion.gyro, forward) * (speeds - changes / 2)[:, None]
    return np.asarray(forward * (changes / motion.step_s)[:, None] + centripetal)


def _fit_up(motion: Motion, near: Array, driving: Array) -> tuple[Array, float]:
    """The vertical and its bound, by gravity and by the axis of the turns, each weighted by its own bound."""
    level = _level_axes(near)
    gravity, rates = motion.force - driving, motion.gyro @ near
    turned = np.nan_to_num(rates * motion.step_s).cumsum()
    known = np.isfinite(gravity).all(axis=1)
    gravity, rates, turned, gyro = gravity[known], rates[known], turned[known], motion.gyro[known]

    # A slope stays in the world while the robot turns, whereas the mount turns with it.
    ones, zeros, cos, sin = np.ones_like(turned), np.zeros_like(turned), np.cos(turned), np.sin(turned)
    design = np.array([[ones, zeros, cos, sin], [zeros, ones, -sin, cos]]).transpose(2, 0, 1)
    tilts = np.einsum("ij,nj->ni", level, gravity) / np.median(gravity @ near)
    usual = np.array([math.inf, math.inf, _USUAL_SLOPE, _USUAL_SLOPE])
    by_gravity = fit_linear(design.reshape(-1, 4), tilts.ravel(), usual, least_noise=0.05)

    design = np.array([[rates, zeros, ones, zeros], [zeros, rates, zeros, ones]]).transpose(2, 0, 1)
    tips = np.einsum("ij,nj->ni", level, gyro)
    by_turns = fit_linear(
        design.reshape(-1, 4), tips.ravel(), np.array([0.3, 0.3, 0.1, 0.1]), least_noise=0.05
    )

    fits = {_USUAL_ACCEL_BIAS: by_gravity, _USUAL_SKEW: by_turns}
    weights = [1 / (fit.bound(lambda value: value[:2]).max() ** 2 + least**2) for least, fit in fits.items()]
    tilt = np.average([fit.value[:2] for fit in fits.values()], axis=0, weights=weights)
    return unit(near + tilt @ level), sum(weights) ** -0.5


def _cross_matrices(vectors: Array) -> Array:
    """(..., 3, 3) matrices that take the cross product with (..., 3) vectors, from the left."""
    return np.asarray(np.cross(np.eye(3), vectors[..., None, :]))


def _rotations(vectors: Array) -> Array:
    """(..., 3, 3) matrices of (..., 3) rotation vectors, by Rodrigues' formula."""
    angles, cross = np.linalg.norm(vectors, axis=-1)[..., None, None], _cross_matrices(vectors)
    return np.asarray(
        np.eye(3) + np.sinc(angles / np.pi) * cross + np.sinc(angles / math.tau) ** 2 / 2 * cross @ cross
    )
