"""The heading against the course over ground, from stretches of the GPS track that are nearly straight."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.estimators.heading import Bend
from quat_gpu_node.estimators.motion import Fixes, Motion, Speed, harmonics, interpolated, wrapped
from quat_gpu_node.imu.regression import fit_linear

_SHORTEST_M, _JITTERS, _LONGEST_S, _SLOWEST = 3.0, 10, 20.0, 0.25
"""A stretch is this long in metres, and in the jitter of a fix. The last is in m/s."""
_STRAIGHT = 0.96
"""The chord of a stretch as a share of its length: a turn of about 55°."""
_FEWEST_STRETCHES = 8
_MOST_REVERSING = 0.4
_LARGEST_SCATTER, _OUTLIER, _MOST_OUTLIERS = math.radians(20), math.radians(35), 0.2
_ONE_DIRECTION = 0.9
"""The length of the mean of the headings' unit vectors: within about ±45°."""
_USUAL_BEND, _USUAL_CURRENT = math.radians(8), math.radians(20)
"""Errors by direction, which pass for an offset where few directions were driven."""
_LEAST_BOUND = math.radians(0.5)
"""For what no fit shows, such as wheels that are out of line."""


class Course(NamedTuple):
    """The course less the heading, in radians. Bounds are half widths of 95% intervals."""

    offset: float
    """The mean over all directions."""
    offset_bound: float
    lowest: float
    highest: float
    """Over the directions that were driven."""
    range_bound: float
    drift: float
    """From the first stretch to the last."""
    drift_bound: float
    has_odometry: bool
    times: Array
    headings: Array
    differences: Array
    """(S,) each, of the stretches."""


def fit_course(
    motion: Motion, forward: Array, fixes: Fixes, odometry: Speed | None, bend: Bend | None = None
) -> Course | None:
    """`forward` is the robot's X in the sensor's axes. None unless the robot went where it pointed.

    Without odometry, it is taken to drive forwards most of the time. `bend` is what the gyro showed.
    """
    heading = motion.heading(forward)
    speeds = (odometry or fixes.speed()).at(motion.time)
    steps = speeds * motion.step_s * np.exp(1j * (heading - np.diff(heading, prepend=np.nan) / 2))
    ends = _ends_of_stretches(fixes)

    def over_each(values: Array) -> Array:
        return np.diff(interpolated(motion.time, values, fixes.time[ends]))

    known = np.nan_to_num(steps)
    pointed = over_each(known.real.cumsum()) + 1j * over_each(known.imag.cumsum())
    moved, seconds, turns = np.diff(fixes.position[ends]), np.diff(fixes.time[ends]), over_each(heading)
    is_usable = (over_each(np.isnan(steps).cumsum()) == 0) & (np.abs(moved) > _SLOWEST * seconds)
    is_usable &= np.abs(pointed) > np.maximum(
        _STRAIGHT * over_each(np.abs(known).cumsum()), np.abs(moved) / 2
    )
    is_usable &= np.abs(moved) > np.maximum(_SHORTEST_M, np.abs(pointed)) / 2
    if np.count_nonzero(is_usable) < _FEWEST_STRETCHES:
        return None
    pointed, moved, seconds, turns = (each[is_usable] for each in (pointed, moved, seconds, turns))
    middles = fixes.time[ends][1:][is_usable] - seconds / 2
    headings, differences = np.interp(middles, motion.time, heading), np.angle(moved / pointed)

    if odometry is None:
        # In one direction only, a current or a flight sideways looks just like a wrong heading.
        if abs(np.exp(1j * headings).mean()) > _ONE_DIRECTION:
            return None
        reverses = np.cos(differences - np.angle(np.exp(2j * differences).mean()) / 2) < 0
        if _MOST_REVERSING < reverses.mean() < 1 - _MOST_REVERSING:
            return None
        differences += np.pi * (reverses != (reverses.mean() > 0.5))
    usual = np.angle(np.exp(1j * differences).mean())
    differences = usual + wrapped(differences - usual)

    waves = harmonics(headings)
    elapsed = (middles - middles.mean()) / (middles[-1] - middles[0])
    # In a turn, an antenna ahead of the axle moves sideways, and a late fix lags the heading.
    design = np.column_stack((np.ones(len(waves)), waves, elapsed, turns / np.abs(moved), turns / seconds))
    size = bend.size + bend.size_bound if bend else _USUAL_BEND
    hard, soft = size if odometry else _USUAL_CURRENT, min(size, _USUAL_BEND / 2)
    expected = np.array([math.inf, hard, hard, soft, soft, 1.0, 1.0, 0.3])
    fit = fit_linear(design, differences, expected, least_noise=_LEAST_BOUND)
    drift, drift_bound = float(fit.value[5]), float(fit.bound(lambda value: value[5]))
    if abs(drift) < drift_bound:
        # On the way out and back, a drift that is not there would hide an error by direction.
        expected[5] = _LEAST_BOUND
        fit = fit_linear(design, differences, expected, least_noise=_LEAST_BOUND)
    if fit.noise > _LARGEST_SCATTER or (np.abs(fit.residuals) > _OUTLIER).mean() > _MOST_OUTLIERS:
        return None
    curve, bounds = fit.value[0] + waves @ fit.value[1:5], fit.bound(lambda value: value)
    between = waves[curve.argmax()] - waves[curve.argmin()]
    turn = float(wrapped(fit.value[0]) - fit.value[0])
    return Course(
        float(fit.value[0]) + turn,
        math.hypot(bounds[0], _LEAST_BOUND),
        float(curve.min()) + turn,
        float(curve.max()) + turn,
        float(fit.bound(lambda value: between @ value[1:5])),
        drift,
        drift_bound,
        odometry is not None,
        middles,
        wrapped(headings),
        differences + turn,
    )


def _ends_of_stretches(fixes: Fixes) -> Array:
    """Rows of `fixes` at even times, far enough apart at the usual speed for the jitter not to matter."""
    speeds = fixes.speed().forward
    speeds = speeds[speeds > _SLOWEST]
    jitter = np.median(np.abs(np.diff(fixes.position, 2))) / 3
    seconds = max(_SHORTEST_M, _JITTERS * jitter) / np.median(speeds) if len(speeds) else _LONGEST_S
    return np.unique(np.floor(fixes.time / np.clip(seconds, 1, _LONGEST_S)), return_index=True)[1]
