"""The gyro against the accelerometer, for an IMU whose orientation cannot serve as the reference.

The gyro is integrated over segments of a few seconds, and the force is averaged in the fixed frame that
results. Accelerations average out there, so with the right axes and scale, the mean force is the same vector
early and late in a segment. A turn about the vertical shows nothing.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.causes import DEGREES, has_tilted, of_the_scale, worded
from quat_gpu_node.imu.estimate import (
    FEWEST_BLOCKS,
    Observation,
    is_clearly_worse,
    lengths,
    median,
    spread_evenly,
)
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.remedies import ALL_AXES, MATRICES, RIGHT_AXES, Axes, Cause, matrix_of, undoing
from quat_gpu_node.imu.steps import Steps
from quat_gpu_node.imu.table import Table
from quat_gpu_node.settings import Settings

_SEGMENT_S, _MOST_SEGMENTS = 6, 30
_SAME_MISS = math.radians(1.5)
_CANDIDATES = [(axes, scale) for scale in (1.0, DEGREES) for axes in ALL_AXES]
_CANDIDATES += [
    (RIGHT_AXES, scale) for scale in (1 / DEGREES, *(2 ** (n / 6) for n in range(-12, 13) if abs(n) > 1))
]
_CORRECTIONS = np.array([matrix_of(axes).T / scale for axes, scale in _CANDIDATES])
_AS_IT_IS_AND_IGNORED = np.array([np.eye(3), np.zeros((3, 3))])
_TURNTABLE = Cause(("turntable",), "it is on the axis of a turntable", {})
_OTHERWISE = Cause(("misaligned",), "the two sensors are misaligned in another way", {})


class RawFit(NamedTuple):
    miss: Observation | None = None
    """The angle between gravity and where the gyro puts it, if that shows a fault."""
    causes: tuple[Cause, ...] = ()
    is_shown: bool = False
    """The sensor has tilted, and the gyro has followed that."""
    spin: Observation | None = None
    """A rate that the force does not bear out."""


class _Segments(NamedTuple):
    """S segments of K spans."""

    times: Array
    turns: Array
    """(S, K, 3) the gyro's integrals."""
    forces: Array
    seconds: Array

    def misses(self, corrections: Array, gravity: float) -> Steps[Array]:
        """(C, S) radians, for each of (C, 3, 3) corrections of the gyro."""
        phase = (np.arange(self.seconds.shape[1]) + 0.5) / self.seconds.shape[1]
        weights = np.sin(np.pi * np.clip([1.5 * phase, 1.5 * phase - 0.5], 0, 1))[:, None] ** 2 * self.seconds
        weights /= weights.sum(axis=2, keepdims=True) * gravity
        pushes = np.einsum("msk,ski->kims", weights, self.forces).astype(np.float32)[:, :, :, None]
        # From the middle of one span to the middle of the next, the sensor turns by half of each.
        halves = (self.turns[:, 1:] + self.turns[:, :-1]) / 2
        steps = np.einsum("cij,skj->kics", corrections, halves).astype(np.float32)[:, :, None]
        angles = np.maximum(np.sqrt(np.square(steps).sum(axis=1, keepdims=True)), 1e-9)
        sums = pushes[0]
        for axis, cosine, sine, push in zip(
            steps / angles, np.cos(angles), np.sin(angles), pushes[1:], strict=True
        ):
            yield
            along = axis * (axis * sums).sum(axis=0)
            across = sums[[1, 2, 0]] * axis[[2, 0, 1]] - sums[[2, 0, 1]] * axis[[1, 2, 0]]
            sums = along + cosine * (sums - along) + sine * across + push
        early, late = means = np.moveaxis(sums, 0, -1)
        # A gyro that is far too fast smears the force out, which makes the means short and alike.
        shortfall = np.maximum(1 - lengths(means), 0)
        return np.asarray(np.sqrt(lengths(early - late) ** 2 + np.square(shortfall).sum(axis=0)))


def fit_raw(
    table: Table, usable: Array, at_rest: Array, bias: Array, gravity: float, settings: Settings
) -> Steps[RawFit]:
    """`usable` and `at_rest` are of the blocks, and `gravity` is in the accelerometer's units."""
    segments = _moving_segments(table, usable, at_rest, bias)
    fit = yield from _against_gravity(segments, gravity, settings)
    rates, forces = lengths(table.blocks.gyro), lengths(table.blocks.accel)
    spins = usable & (rates > LIMITS.spinning) & (np.abs(forces / gravity - 1) < LIMITS.gravity_share[0] / 3)
    if fit.miss or fit.is_shown or np.count_nonzero(spins) < FEWEST_BLOCKS:
        return fit
    causes = *_causes([(RIGHT_AXES, DEGREES)], settings, is_tilted=False), _TURNTABLE
    return RawFit(causes=causes, spin=Observation.of(table.blocks.time[spins], float(median(rates[spins]))))


def _against_gravity(segments: _Segments, gravity: float, settings: Settings) -> Steps[RawFit]:
    if len(segments.times) <= FEWEST_BLOCKS:
        return RawFit()
    # Accelerations do not average out in a long turn, which shows as a force that stays above gravity.
    force = lengths(segments.forces).mean(axis=1) / gravity
    excuse = 2 * np.sqrt(np.maximum(np.square(force / 1.02) - 1, 0))
    own, without_gyro = yield from segments.misses(_AS_IT_IS_AND_IGNORED, gravity)
    unexcused = np.maximum(own - excuse, 0)
    if unexcused.mean() < LIMITS.raw_miss / 4:
        return RawFit(is_shown=_follows_gravity(own, without_gyro))

    misses = yield from segments.misses(_CORRECTIONS, gravity)
    passes = is_clearly_worse(unexcused, misses, _SAME_MISS) & (
        median(misses - excuse, axis=1) < LIMITS.raw_miss / 2
    )
    is_gross = median(unexcused) > LIMITS.raw_miss
    spins = lengths(segments.turns).sum() > LIMITS.spinning / 3 * segments.seconds.sum()
    spins_upright = spins and without_gyro.mean() <= LIMITS.tilted
    for place, (_, scale) in enumerate(_CANDIDATES):
        # A multicopter's force stays along its Z, so any scale that mutes the gyro seems to help.
        if scale != 1 and passes[place] and not (scale == DEGREES and is_gross and spins_upright):
            passes[place] = _follows_gravity(misses[place], without_gyro)
    if not (passes.any() or is_gross):
        return RawFit(is_shown=_follows_gravity(own, without_gyro))
    best = misses[np.where(passes, misses.mean(axis=1), np.inf).argmin()]
    standing = np.flatnonzero(passes & ~is_clearly_worse(misses, best, _SAME_MISS))
    rivals = sorted(
        standing, key=lambda each: (_count_mistakes(*_CANDIDATES[each]), misses[each].mean() // _SAME_MISS)
    )
    seen = Observation.of(segments.times, float(own.mean()))
    seen = seen._replace(end_s=seen.end_s + _SEGMENT_S - 1)
    is_tilted = has_tilted(segments.forces.mean(axis=1)) or _follows_gravity(best, without_gyro)
    return RawFit(seen, _causes([_CANDIDATES[each] for each in rivals], settings, is_tilted))


def _moving_segments(table: Table, usable: Array, at_rest: Array, bias: Array) -> _Segments:
    """Each overlaps half of the next."""
    size = max(round(_SEGMENT_S / float(median(table.seconds))), 2)
    rows = np.arange(0, len(table) - size + 1, size // 2)[:, None] + np.arange(size)
    turns, seconds = (table.gyro - bias) * table.seconds[:, None], table.seconds[rows]
    is_whole = table.time[rows[:, -1]] - table.time[rows[:, 0]] < seconds.sum(axis=1)
    ups = table.accel / lengths(table.accel)[:, None]
    moves = np.where(at_rest[table.block], 0, lengths(turns))[rows].sum(axis=1) > LIMITS.tilted
    moves |= (
        lengths(ups[rows[:, : size // 3]].mean(axis=1) - ups[rows[:, -size // 3 :]].mean(axis=1))
        > LIMITS.tilted
    )
    rows = spread_evenly(rows[is_whole & moves & usable[table.block][rows].all(axis=1)], _MOST_SEGMENTS)
    return _Segments(table.time[rows[:, 0]], turns[rows], table.accel[rows], table.seconds[rows])


def _follows_gravity(misses: Array, without_gyro: Array) -> bool:
    return bool(without_gyro.mean() > LIMITS.tilted and is_clearly_worse(without_gyro, misses, _SAME_MISS))


def _count_mistakes(axes: Axes, scale: float) -> int:
    return (axes != RIGHT_AXES) + (scale != 1)


def _causes(rivals: list[tuple[Axes, float]], settings: Settings, is_tilted: bool) -> tuple[Cause, ...]:
    if not rivals:
        return ()
    axes, scale = rivals[0]
    if axes == RIGHT_AXES:
        return (worded(of_the_scale(scale), undoing(settings, "gyro", gain=scale), axes, axes, scale),)
    causes = []
    for axes in [axes for axes, its_scale in rivals if its_scale == scale][:2]:
        mistakes = ["gyro_axes", *of_the_scale(scale)]
        causes.append(worded(mistakes, undoing(settings, "gyro", axes, scale), axes, RIGHT_AXES, scale))
        if twin := _accelerometer_twin(axes):
            changes = undoing(settings, "gyro", gain=scale) | undoing(settings, "accel", twin)
            causes.append(worded(["accelerometer_axes", *mistakes[1:]], changes, RIGHT_AXES, twin, scale))
    return tuple(causes) if is_tilted else (*causes[:3], _OTHERWISE)


def _accelerometer_twin(gyro_axes: Axes) -> Axes | None:
    """The accelerometer's axes that give the same data. None for a mirror, which a gyro cannot see."""
    if np.linalg.det(matrix := matrix_of(gyro_axes)) < 0:
        return None
    return ALL_AXES[int((np.abs((MATRICES * matrix.T).sum(axis=(1, 2))) == 3).argmax())]
