"""The heading against the gyro: an error by direction, as iron near a magnetometer gives."""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.imu.estimate import Estimate, Quantity, Unknown, lengths
from quat_gpu_node.imu.motion import Motion, harmonics
from quat_gpu_node.imu.regression import fit_linear

_MOST_TILT, _FASTEST_TIP, _FASTEST_TURN = map(math.radians, (30, 30, 180))
"""From the usual attitude, and per second."""
_PIECE, _PIECE_S, _FEWEST_PIECES = math.radians(15), 4.0, 12
"""A piece ends after this turn or this time."""
_USUAL = np.array([0.3, 0.1, 0.3, 0.5, 0.5, 0.15, 0.15])
"""The gyro's error of scale and its bias, the heading's lag, and the `harmonics`."""
_LONGEST_SPAN_S = 0.21
"""A gyro that is logged more slowly misses turns."""
_UNKNOWN = Unknown("make two full turns")


def fit_bend(motion: Motion) -> Quantity:
    """Half of the range of the heading's error, in radians, over the directions that were seen."""
    attitude, ups, seconds = motion.attitude, motion.attitude[1:, 2], np.diff(motion.middle)
    step = np.einsum("nij,nkj->nik", attitude[1:, :2], attitude[:-1, :2])
    by_heading = np.arctan2(step[:, 1, 0] - step[:, 0, 1], step[:, 0, 0] + step[:, 1, 1])
    halves = np.einsum("ni,ni->n", motion.gyro, attitude[:, 2]) * motion.step_s / 2
    by_gyro = halves[1:] + halves[:-1]
    is_calm = lengths(np.diff(attitude[:, 2], axis=0)) < _FASTEST_TIP * seconds
    is_calm &= (ups @ motion.up > math.cos(_MOST_TILT)) & (np.abs(by_gyro) < _FASTEST_TURN * seconds)
    seconds, by_heading, by_gyro, yaw = (
        each[is_calm] for each in (seconds, by_heading, by_gyro, motion.yaw[1:])
    )

    progress = (np.abs(by_gyro) / _PIECE + seconds / _PIECE_S).cumsum()
    starts = np.unique(np.floor(progress), return_index=True)[1]
    if len(starts) < _FEWEST_PIECES or np.median(seconds) > _LONGEST_SPAN_S:
        return _UNKNOWN
    waves = harmonics(yaw)
    steps = by_heading, by_gyro, seconds, np.gradient(by_gyro / seconds), waves - harmonics(yaw - by_heading)
    pieces = np.add.reduceat(np.column_stack(steps), starts)
    # Elsewhere the heading's own noise would pass for a turn.
    has_turned = np.abs(pieces[:, 1]) > _PIECE / 2
    if np.count_nonzero(has_turned) < _FEWEST_PIECES / 2:
        return _UNKNOWN
    pieces[~has_turned, -4:] = 0
    fit = fit_linear(pieces[:, 1:], pieces[:, 0] - pieces[:, 1], _USUAL, least_noise=math.radians(0.5))
    if np.median(np.abs(fit.residuals[has_turned])) > _PIECE / 4 or not -0.5 < fit.value[0] < 1:
        return _UNKNOWN
    curve = waves @ fit.value[3:]
    between = (waves[curve.argmax()] - waves[curve.argmin()]) / 2
    return Estimate(float(between @ fit.value[3:]), float(fit.bound(lambda value: between @ value[3:])))
