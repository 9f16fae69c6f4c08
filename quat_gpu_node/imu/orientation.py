"""The orientation against the gyro and against gravity, block by block.

All is on the sensor's own axes. A mount rotates the orientation and the vectors together, and a zero or
`relative_to` only moves the reference, so none of them can change the evidence.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.estimate import (
    Estimate,
    Quantity,
    Unknown,
    is_clearly_worse,
    lengths,
    median,
    typical,
)
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.table import GYRO, Table

_LONGEST_DELAY = 12
"""In spans."""
_SMOOTHING = np.hanning(9) / np.hanning(9).sum()
"""It takes out a gait, which would fit at each multiple of its period."""
_DELAY_PART = 32
_LARGEST_MISFIT = 0.15
SAME_MISS = math.radians(0.3)
_FILTER_GAIN = 0.3
"""Per second."""
_TIMING_S = 0.03
"""By so much the orientation and the gyro of a sound sensor may differ in time, from moment to moment."""


class Reading(NamedTuple):
    """What a driver means by its four numbers."""

    order: str
    invert: bool


@dataclass(frozen=True)
class Motion:
    """The motion that a table's quaternions show under one reading."""

    table: Table
    reading: Reading

    @cached_property
    def attitude(self) -> Array:
        """(N, 3, 3) in the middle of each span."""
        start, end = self._ends
        middle = start + end
        x, y, z, w = (middle / lengths(middle)[:, None]).T
        halves = (
            (0.5 - y * y - z * z, x * y - w * z, x * z + w * y),
            (x * y + w * z, 0.5 - x * x - z * z, y * z - w * x),
            (x * z - w * y, y * z + w * x, 0.5 - x * x - y * y),
        )
        return np.asarray(2 * np.array(halves).transpose(2, 0, 1))

    @cached_property
    def rates(self) -> Array:
        """(B, 3): what a gyro would read."""
        return self.table.block_means(self.span_rates)

    @cached_property
    def span_rates(self) -> Array:
        (ax, ay, az, aw), (bx, by, bz, bw) = (each.T for each in self._ends)
        x = aw * bx - ax * bw - ay * bz + az * by
        y = aw * by + ax * bz - ay * bw - az * bx
        z = aw * bz - ax * by + ay * bx - az * bw
        axes = np.column_stack((x, y, z))
        return np.asarray(axes * (self.table.turn / np.maximum(lengths(axes), 1e-12))[:, None])

    @cached_property
    def world_z(self) -> Array:
        """(B, 3) on the sensor's axes."""
        return self.table.block_means(self.attitude[:, 2])

    @cached_property
    def force(self) -> Array:
        """(B, 3) in the world."""
        return self.table.block_means(np.einsum("nij,nj->ni", self.attitude, self.table.accel))

    def forces(self, matrices: Array) -> Array:
        """(A, B, 3): the same, if the accelerometer reads the truth times each of (A, 3, 3) matrices."""
        products = self.attitude[:, :, None, :] * self.table.accel[:, None, :, None]
        moments = self.table.block_means(products.reshape(-1, 27)).reshape(-1, 3, 9)
        return np.asarray(np.einsum("bik,ak->abi", moments, matrices.reshape(-1, 9)))

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """(N, 4) each, as x, y, z, w, and on the same side of the sphere."""
        places = [self.reading.order.index(part) for part in "xyzw"]
        signs = (1, 1, 1, -1 if self.reading.invert else 1)
        start, end = self.table.quat[:, places] * signs, self.table.quat_end[:, places] * signs
        return start, end * np.copysign(1, np.einsum("ij,ij->i", start, end))[:, None]


@dataclass(frozen=True)
class Turns:
    """The gyro in the blocks in which it or the orientation turns. All in rad/s."""

    rows: Array
    gyro: Array
    """(T, 3) without its bias at rest, and moved to the orientation's time."""
    slack: Array
    """(T,) the miss that its noise and its timing explain."""
    pull: Array
    """(T,) the rate at which an acceleration may turn a filter's orientation."""
    jitter: Array
    """(T,) the miss that the orientation's own noise explains."""
    has_bias: bool
    """There was no rest, so the bias must be fitted."""

    def errors(self, rates: Array, scale: float = 1.0) -> Array:
        """(..., 3, T) the size of each axis's error against (..., T, 3) rates, which are on its axes."""
        errors = self.gyro / scale - rates
        if self.has_bias:
            errors -= median(errors, axis=-2).clip(-LIMITS.largest_bias, LIMITS.largest_bias)[..., None, :]
        return np.asarray(np.abs(errors).swapaxes(-1, -2))

    def misses(self, rates: Array, scale: float = 1.0) -> Array:
        """(..., T) the same over all axes."""
        return lengths(self.errors(rates, scale).swapaxes(-1, -2))

    def follows_other_axes(self, rates: Array) -> bool:
        """Whether an axis fits some other far better. That shows for one which turns little, too."""
        others = np.array([sign * np.roll(rates, shift, axis=1) for shift in range(3) for sign in (1, -1)])
        errors = self.errors(others)
        return bool(is_clearly_worse(errors[0] - self.pull, 2 * errors[1:], SAME_MISS).any())

    def shares(self, rates: Array, scale: float = 1.0) -> Array:
        """The misses beyond the slack, as shares of the smaller of the two turns."""
        turns = np.maximum(np.minimum(lengths(rates), lengths(self.gyro) / scale), LIMITS.moving)
        slack = self.slack / scale + self.pull + self.jitter + LIMITS.resting / 2
        return np.asarray(np.sqrt(np.maximum(self.misses(rates, scale) ** 2 - slack**2, 0)) / turns)

    def take(self, rows: Array) -> Turns:
        columns = self.rows, self.gyro, self.slack, self.pull, self.jitter
        rows, gyro, slack, pull, jitter = (each[rows] for each in columns)
        return Turns(rows, gyro, slack, pull, jitter, self.has_bias)


def gyro_at(table: Table, delay: Quantity) -> Array:
    """(B, 3): the gyro as it would read if it were as late as the orientation."""
    if not isinstance(delay, Estimate):
        return table.blocks.gyro
    middles = table.time + table.seconds / 2
    columns = [np.interp(middles - delay.value, middles, axis) for axis in np.nan_to_num(table.gyro).T]
    return table.block_means(np.column_stack(columns))


def find_turns(
    motion: Motion, usable: Array, bias: Quantity, delay: Quantity, refresh_s: float, gravity: float
) -> Turns | None:
    """None unless they add up to enough to compare."""
    blocks, rates = motion.table.blocks, lengths(motion.rates)
    gyro = gyro_at(motion.table, delay) - (bias.value if isinstance(bias, Estimate) else 0)
    sizes = np.maximum(rates, lengths(gyro))
    rows = np.flatnonzero(
        usable & ~_has_a_jump(motion.table) & (sizes > LIMITS.moving) & (blocks.seconds > 0.5)
    )
    if len(rows) < LIMITS.least_turn_s or sizes[rows].sum() < LIMITS.least_turn:
        return None
    changes = np.sqrt(blocks.variance[:, GYRO].sum(axis=1))
    slack = blocks.chance(GYRO) + 2 * changes * (_TIMING_S + refresh_s / 2) + sizes * refresh_s
    pull = _FILTER_GAIN * np.nan_to_num(_bank_angles(blocks.accel, 1.005 * gravity)).clip(0, LIMITS.tilted)
    # The noise of an orientation shows from span to span, and moves both ends of a block.
    steps = lengths(np.diff(motion.span_rates, axis=0, append=motion.span_rates[-1:])) * motion.table.seconds
    jitter = np.nan_to_num(motion.table.block_means(steps[:, None])[:, 0]).clip(0, 2 * LIMITS.moving)
    return Turns(rows, gyro[rows], slack[rows], pull[rows], jitter[rows], has_bias=isinstance(bias, Unknown))


def _has_a_jump(table: Table) -> Array:
    """(B,) True where one span holds nearly all of a block's turn. That is a finding of the stream."""
    angles = np.nan_to_num(table.turn) * table.seconds
    totals = np.bincount(table.block, angles)[table.block]
    return np.bincount(table.block, (angles > LIMITS.frozen) & (angles > 0.8 * totals)) > 0


def angles_from(up: Array, forces: Array) -> Array:
    return np.asarray(np.arccos(np.clip(forces @ up / np.maximum(lengths(forces), 1e-12), -1, 1)))


def _bank_angles(forces: Array, gravity: float) -> Array:
    """From the vertical, if a level acceleration is what makes each force larger than gravity."""
    return np.asarray(np.arccos(np.minimum(gravity / lengths(forces), 1)))


def tilts_from(up: Array, forces: Array, gravity: float, leeway: Array) -> Array:
    """The angles of (..., B, 3) forces from `up`, less what a level acceleration explains, as in a turn."""
    angles = angles_from(up, forces)
    banks = _bank_angles(forces, 1.01 * gravity)
    return np.asarray(np.maximum(angles - banks - leeway, 0))


def measure_delay(motion: Motion, usable: Array, refresh_s: float) -> Quantity:
    """By how much the orientation follows the gyro. Only speeds are compared, so no axis or scale matters."""
    table = motion.table
    unknown, width = Unknown("turn it to and fro for 15 s"), _DELAY_PART + 2 * _LONGEST_DELAY
    if len(table) < width:
        return unknown
    rates = np.where(usable[table.block, None], np.hstack((table.gyro, motion.span_rates)), np.nan)
    smooth = np.array([np.convolve(axis, _SMOOTHING, "same") for axis in rates.T])
    speeds = np.sqrt(np.square(smooth).reshape(2, 3, -1).sum(axis=1))
    gyro, turn = sliding_window_view(speeds, width, axis=1)[:, :: _DELAY_PART // 2]
    gyro = gyro[:, _LONGEST_DELAY:-_LONGEST_DELAY]
    parts = np.flatnonzero((turn.std(axis=1) > LIMITS.resting) & (gyro.std(axis=1) > 0))[:200]
    gyro, shifted = _standard(gyro[parts]), _standard(sliding_window_view(turn[parts], _DELAY_PART, axis=1))
    misfits = 1 - np.einsum("pn,psn->ps", gyro, shifted)
    # Periodic motion fits at several lags: take the nearest.
    lags = np.arange(-_LONGEST_DELAY, _LONGEST_DELAY + 1)
    best = np.nan_to_num(misfits + 0.005 * np.abs(lags), nan=2)[:, 1:-1].argmin(axis=1) + 1
    # The lowest point of a parabola through the best lag and its neighbours.
    before, middle, after = (misfits[np.arange(len(best)), best + step] for step in (-1, 0, 1))
    steps = ((before - after) / (before - 2 * middle + after) / 2).clip(-1, 1)
    fits = middle - (before - after) * steps / 4 < _LARGEST_MISFIT
    if np.count_nonzero(fits) < len(fits) / 3:
        return unknown
    found = typical((lags[best] + steps)[fits] * float(median(table.seconds)), unknown.needs)
    return replace(found, bound=found.bound + refresh_s / 2) if isinstance(found, Estimate) else found


def _standard(values: Array) -> Array:
    centred = values - values.mean(axis=-1, keepdims=True)
    return np.asarray(centred / lengths(centred)[..., None])


def measure_scale(turns: Turns, rates: Array) -> Quantity:
    """The gyro over (T, 3) rates that it agrees with."""
    sizes = lengths(rates)
    along = np.einsum("ij,ij->i", turns.gyro, rates) / sizes
    if turns.has_bias:
        # Differences cancel the bias.
        changes, gyro = (each - np.roll(each, len(each) // 3, axis=0) for each in (rates, turns.gyro))
        sizes = lengths(changes)
        along = np.einsum("ij,ij->i", gyro, changes) / sizes
    is_clear = sizes > 2 * LIMITS.moving
    found = typical(along[is_clear] / sizes[is_clear], "turn it both ways, at 10°/s or more")
    if isinstance(found, Unknown):
        return found
    # Motion that only one of the two samples shrinks the scale, however long it is measured.
    shrinkage = median(np.square(turns.misses(rates)[is_clear] / sizes[is_clear]))
    return replace(found, bound=math.hypot(found.bound, shrinkage))


def measure_drift(motion: Motion, at_rest: Array) -> Quantity:
    """Rad/s about the vertical. Means of three blocks show a heading that moves in coarse steps too."""
    needs, count = f"keep it still for {LIMITS.drift_s} s", np.count_nonzero(at_rest) // 3
    if 3 * count < LIMITS.drift_s:
        return Unknown(needs)
    heading, gyro = (
        np.einsum("ij,ij->i", each, motion.world_z)[at_rest][: 3 * count].reshape(-1, 3).mean(axis=1)
        for each in (motion.rates, motion.table.blocks.gyro)
    )
    found = typical(heading, needs)
    assert isinstance(found, Estimate)
    # A body that floats turns slowly and unevenly, and the gyro sees that.
    return replace(found, bound=found.bound + 2 * gyro.std())
