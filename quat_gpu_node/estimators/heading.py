"""The heading against the gyro: one that a magnetometer bends in turns, or moves while the robot is still."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.estimators.motion import Motion, harmonics, wrapped
from quat_gpu_node.imu.regression import fit_linear

_MOST_TILT, _FASTEST_TIP, _FASTEST_TURN = map(math.radians, (30, 30, 180))
"""From the usual attitude, and per second."""
_PIECE, _PIECE_S, _FEWEST_PIECES = math.radians(15), 4.0, 12
"""A piece ends after this turn or this time."""
_USUAL = np.array([0.3, 0.1, 0.3, 0.5, 0.5, 0.15, 0.15])
"""The gyro's error of scale and its bias, the heading's lag, and the `harmonics`."""
_STILL, _MOVING, _SETTLING_S = math.radians(1), math.radians(1.5), 1.0


class Turns(NamedTuple):
    """Radians turned about the vertical, over each step in which the sensor is near its usual attitude."""

    time: Array
    seconds: Array
    by_heading: Array
    by_gyro: Array
    heading: Array
    """At the end of the step."""

    @staticmethod
    def of(motion: Motion) -> Turns:
        up, now, before = motion.up, motion.attitude, np.roll(motion.attitude, 1, axis=0)
        heading = motion.heading(np.cross(np.eye(3)[np.argmin(np.nan_to_num(np.abs(up)))], up))
        step = np.einsum("nij,nkj->nik", now[:, :2], before[:, :2])
        by_heading = np.arctan2(step[:, 1, 0] - step[:, 0, 1], step[:, 0, 0] + step[:, 1, 1])
        rates, seconds = np.einsum("ni,ni->n", motion.gyro, now[:, 2] + before[:, 2]) / 2, motion.step_s
        is_calm = np.linalg.norm(now[:, 2] - before[:, 2], axis=1) < _FASTEST_TIP * seconds
        is_calm &= (now[:, 2] @ up > math.cos(_MOST_TILT)) & (np.abs(rates) < _FASTEST_TURN)
        return Turns(
            *(each[is_calm] for each in (motion.time, seconds, by_heading, rates * seconds, heading))
        )


class Bend(NamedTuple):
    """The heading's error by direction, in radians. Bounds are half widths of 95% intervals."""

    size: float
    """Half of its range over the directions that were seen."""
    size_bound: float
    gyro_scale: float
    """The gyro's turn for a true turn of 1."""
    gyro_scale_bound: float
    ratio: float
    """The gyro's turn for a turn of 1 of the heading, in these turns, whichever of the two is wrong."""
    ratio_bound: float
    headings: Array
    errors: Array
    """(P,) each, of the pieces."""


def fit_bend(turns: Turns) -> Bend | None:
    """Fit the heading's error by direction. None unless heading and gyro made a full turn alike."""
    progress = (np.abs(turns.by_gyro) / _PIECE + turns.seconds / _PIECE_S).cumsum()
    starts = np.unique(np.floor(progress), return_index=True)[1]
    if len(starts) < _FEWEST_PIECES:
        return None
    seconds, by_heading, by_gyro = (np.add.reduceat(each, starts) for each in turns[1:4])
    # Elsewhere the heading's own noise would pass for a turn.
    has_turned = np.abs(by_gyro) > _PIECE / 2
    if np.count_nonzero(has_turned) < _FEWEST_PIECES / 2:
        return None
    waves = harmonics(turns.heading)
    changes = np.add.reduceat(waves - harmonics(turns.heading - turns.by_heading), starts)
    speeding = np.add.reduceat(np.gradient(turns.by_gyro / turns.seconds), starts)
    design = np.column_stack((by_gyro, seconds, speeding, changes * has_turned[:, None]))
    fit = fit_linear(design, by_heading - by_gyro, _USUAL, least_noise=math.radians(0.5))
    if np.median(np.abs(fit.residuals[has_turned])) > _PIECE / 4 or not -0.5 < fit.value[0] < 1:
        return None
    curve = waves[starts] @ fit.value[3:]
    between = (waves[starts][curve.argmax()] - waves[starts][curve.argmin()]) / 2
    # Without the bias and the lag, which are no turn.
    per_turn = (
        np.sign(by_gyro) * has_turned @ design / np.abs(by_gyro[has_turned]).sum() * (1, 0, 0, 1, 1, 1, 1)
    )
    return Bend(
        float(between @ fit.value[3:]),
        float(fit.bound(lambda value: between @ value[3:])),
        1 / (1 + float(fit.value[0])),
        float(fit.bound(lambda value: 1 / (1 + value[0]))),
        1 / (1 + float(per_turn @ fit.value)),
        float(fit.bound(lambda value: 1 / (1 + per_turn @ value))),
        wrapped(turns.heading[starts]),
        curve,
    )


def find_pulls(turns: Turns) -> tuple[Array, Array]:
    """Each time that the heading turned on while the gyro was still: when it began, and its angle.

    A filter that settles when it starts is not counted, nor a jump within one step.
    """
    if len(turns.time) < 2 * _FEWEST_PIECES:
        return np.empty(0), np.empty(0)
    window = np.ones(max(round(_SETTLING_S / float(np.median(turns.seconds))), 1))
    seconds, by_heading, by_gyro = (np.convolve(each, window)[: len(each)] for each in turns[1:4])
    rates = by_gyro / seconds
    slow = rates[np.abs(rates) < 3 * _STILL]
    is_turning = np.abs(rates - (np.median(slow) if len(slow) else 0)) > _STILL
    is_pulled = ~is_turning & (np.abs(by_heading) > _MOVING * seconds) & (is_turning.cumsum() > 0)
    starts, ends = np.flatnonzero(np.diff(is_pulled, prepend=False, append=False)).reshape(-1, 2).T
    totals = np.append(0, turns.by_heading.cumsum())
    lasts = ends - starts > len(window) + 1
    return turns.time[starts[lasts]], (totals[ends] - totals[starts])[lasts]
