"""The heading against the course over ground, from stretches of the GPS track that are nearly straight."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.estimate import Estimate, Quantity
from quat_gpu_node.imu.motion import Motion, harmonics, heading_of, interpolated, wrapped
from quat_gpu_node.imu.regression import fit_linear
from quat_gpu_node.imu.witnesses import SLOWEST, Gps, Speed

_SHORT, _LONG = (3.0, 0.96), (4.5, 0.6)
"""A stretch's length in metres, and its least chord as a share of that: a turn of about 55°, or of 180°."""
_JITTERS, _LONGEST_S = 10, 20.0
_FEWEST_STRETCHES, _PARTS, _GROSS_STEP = 8, 8, math.radians(55)
_LARGEST_SCATTER, _OUTLIER, _MOST_OUTLIERS = math.radians(20), math.radians(35), 0.2
_ONE_DIRECTION = 0.9
"""The length of the mean of the headings' unit vectors: within about ±45°."""
_USUAL_BEND, _USUAL_CURRENT = math.radians(8), math.radians(20)
"""Errors by direction, which pass for an offset where few directions were driven."""
_USUAL_SCALE, _USUAL_SIDESLIP = 0.005, math.radians(2)
_LEAST_BOUND = math.radians(0.8)
"""For what no fit shows, such as wheels that are out of line."""


class Course(NamedTuple):
    """The course less the heading, in radians."""

    topic: str
    offset: Estimate
    """The mean over all directions."""
    bend: Estimate
    """Half of its range over the directions that were driven."""
    drift: Estimate
    """From the first stretch to the last."""
    times: Array
    headings: Array
    differences: Array
    """(S,) each, of the stretches."""


def fit_course(motion: Motion, forward: Array, gps: Gps, speed: Speed, bend: Quantity) -> Course | None:
    """`forward` is the sensor's axis along which `speed` counts, and `bend` is what the gyro showed.

    None unless the robot went where it pointed.
    """
    heading = heading_of(motion.attitude, forward)
    # A slow robot turns before it has outrun a fix that wanders, so it needs longer stretches.
    fits = (_fit(motion, heading, gps, speed, bend, *stretch) for stretch in (_SHORT, _LONG))
    return next(filter(None, fits), None)


def fit_turn_bias(motion: Motion, gps: Gps, speed: Speed) -> Estimate | None:
    """The gyro's remaining bias about the vertical, in rad/s, from how its heading drifts from the course."""
    heading = motion.turned - motion.turn_rate * motion.step_s / 2
    if not (course := _fit(motion, heading, gps, speed, Estimate(0.0, _LEAST_BOUND), *_SHORT)):
        return None
    seconds = float(np.ptp(course.times))
    # Its noise and its scale move the heading too, and no part of the drive shows that by itself.
    bound = math.hypot(2 * course.drift.bound, _USUAL_SCALE * np.ptp(motion.turned))
    return Estimate(-course.drift.value / seconds, bound / seconds)


def _fit(
    motion: Motion, heading: Array, gps: Gps, speed: Speed, bend: Quantity, metres: float, straight: float
) -> Course | None:
    track, has_odometry = gps.track, not speed.averaged_s
    ahead, aside = (speed.at(motion.middle, axis) * motion.step_s for axis in range(2))
    steps = ahead * np.exp(1j * heading)
    ends = _ends_of_stretches(gps, metres)

    def over_each(totals: Array) -> Array:
        return np.diff(interpolated(motion.time, totals, track.time[ends]))

    pointed, turns = over_each(np.nan_to_num(steps).cumsum()), over_each(heading)
    length = over_each(np.nan_to_num(np.abs(ahead) + np.abs(aside) / 2).cumsum())
    moved, seconds = np.diff(track.position[ends]), np.diff(track.time[ends])
    is_usable = (over_each(np.isnan(steps).cumsum()) == 0) & (np.abs(moved) > SLOWEST * seconds)
    is_usable &= np.abs(pointed) > np.maximum(straight * length, np.abs(moved) / 2)
    is_usable &= (np.abs(moved) > np.maximum(metres, np.abs(pointed)) / 2) & np.isfinite(turns)
    if np.count_nonzero(is_usable) < _FEWEST_STRETCHES:
        return None
    pointed, moved, seconds, turns = (each[is_usable] for each in (pointed, moved, seconds, turns))
    middles = track.time[ends][1:][is_usable] - seconds / 2
    headings, differences = np.interp(middles, motion.middle, heading), np.angle(moved / pointed)
    # In one direction only, a current looks just like a wrong heading.
    if not has_odometry and abs(np.exp(1j * headings).mean()) > _ONE_DIRECTION:
        return None
    if step := _step(differences):
        unbent = Estimate(0.0, math.pi)
        return Course(track.topic, step[0], unbent, step[1], middles, wrapped(headings), differences)
    usual = np.angle(np.exp(1j * differences).mean())
    differences = usual + wrapped(differences - usual)

    waves = harmonics(headings)
    elapsed = (middles - middles.mean()) / (middles[-1] - middles[0])
    # In a turn, an antenna ahead of the axle moves sideways, and a late fix lags the heading.
    travelled = (pointed * np.exp(-1j * headings)).real
    design = np.column_stack((np.ones(len(waves)), waves, elapsed, turns / travelled, turns / seconds))
    size = bend.value + bend.bound if isinstance(bend, Estimate) else _USUAL_BEND
    hard, soft = size if has_odometry else _USUAL_CURRENT, min(size, _USUAL_BEND / 2)
    expected = np.array([math.inf, hard, hard, soft, soft, 1.0, 1.0, 0.3])
    fit = fit_linear(design, differences, expected, least_noise=_LEAST_BOUND)
    drift = Estimate(float(fit.value[5]), float(fit.bound(lambda value: value[5])))
    if not drift.exceeds(0):
        # On the way out and back, a drift that is not there would hide an error by direction.
        expected[5] = _LEAST_BOUND
        fit = fit_linear(design, differences, expected, least_noise=_LEAST_BOUND)
    if fit.noise > _LARGEST_SCATTER or (np.abs(fit.residuals) > _OUTLIER).mean() > _MOST_OUTLIERS:
        return None
    curve, offset = waves @ fit.value[1:5], float(wrapped(fit.value[0]))
    between = (waves[curve.argmax()] - waves[curve.argmin()]) / 2
    least_bound = _LEAST_BOUND if has_odometry else _USUAL_SIDESLIP
    return Course(
        track.topic,
        Estimate(offset, math.hypot(float(fit.bound(lambda value: value[0])), least_bound)),
        Estimate(float(between @ fit.value[1:5]), float(fit.bound(lambda value: between @ value[1:5]))),
        drift,
        middles,
        wrapped(headings),
        differences + offset - fit.value[0],
    )


def _step(differences: Array) -> tuple[Estimate, Estimate] | None:
    """The larger offset and the change, if two parts are each steady but grossly apart.

    Half a turn is left out, since that is also a speed that changes its sign.
    """
    parts = np.array_split(np.exp(1j * differences), min(_PARTS, len(differences) // _FEWEST_STRETCHES))
    offsets = np.array([np.angle(part.mean()) for part in parts if abs(part.mean()) > _ONE_DIRECTION])
    change = max(wrapped(offsets - offsets[:1]), key=abs, default=0.0)
    if not _GROSS_STEP < abs(change) < math.pi - _LARGEST_SCATTER:
        return None
    return Estimate(float(max(offsets, key=abs)), _USUAL_BEND), Estimate(float(change), _USUAL_BEND)


def _ends_of_stretches(gps: Gps, metres: float) -> Array:
    """Rows of the track at even times, far enough apart at the usual speed for the jitter not to matter."""
    speeds = gps.ground_speed.velocity[:, 0]
    speeds = speeds[speeds > SLOWEST]
    jitter = np.median(np.abs(np.diff(gps.track.position, 2))) / 3
    seconds = max(metres, _JITTERS * jitter) / np.median(speeds) if len(speeds) else _LONGEST_S
    return np.unique(np.floor(gps.track.time / np.clip(seconds, 1, _LONGEST_S)), return_index=True)[1]
