"""Whether a magnetic field can give a heading: its strength, its iron, and how it turns with the gyro."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.estimate import (
    FEWEST_BLOCKS,
    Observation,
    is_clearly_worse,
    lengths,
    median,
    spread_evenly,
)
from quat_gpu_node.imu.iron import Iron, fit_iron
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.remedies import (
    ALL_AXES,
    MATRICES,
    Cause,
    axes_in_words,
    turning_the_field,
    undoing_in_the_field,
)
from quat_gpu_node.imu.steps import Steps
from quat_gpu_node.imu.table import Table
from quat_gpu_node.settings import Settings

_SLOW_STEP, _FAST = 3, math.radians(45)
"""The spans between two readings that are compared, unless the sensor turns faster than this."""
_LARGEST_STEP = 0.7
"""Radians. A larger turn between two readings is not small enough to be linear."""
_LARGEST_MISS = 0.6
"""As a share of how much the field changes."""
_UNITS = {"microtesla": 1e6, "gauss": 1e4, "milligauss": 1e7, "nanotesla": 1e9}
_USUAL_TESLA = 45e-6


class Magnetometer(NamedTuple):
    strength: float
    """As it is read."""
    unit: Cause | None
    """The unit other than tesla that makes the strength the Earth's."""
    turns_otherwise: bool
    causes: tuple[Cause, ...]
    """Of that: the axes under which it turns as the gyro does."""
    iron: Iron | None
    disturbance: Observation | None
    """Its size is the largest change of the field, as a share of its strength."""


def fit_magnetometer(
    table: Table, gyro: Array | None, shows_dip: Array, settings: Settings
) -> Steps[Magnetometer | None]:
    """`gyro` has (N, 3) rates that can be trusted, and in the blocks `shows_dip` the force is gravity.

    None without readings.
    """
    is_heard = np.isfinite(table.field).all(axis=1)
    if np.count_nonzero(is_heard) < FEWEST_BLOCKS:
        return None
    field, up = table.field[is_heard], np.nan_to_num(table.accel).mean(axis=0)
    strength = float(median(lengths(field)))
    turns_otherwise, causes = (False, ()) if gyro is None else _against_the_gyro(table, gyro, settings)
    yield
    iron = fit_iron(field, up if up.any() else None)
    yield
    disturbance = _disturbance(table.blocks, shows_dip, strength)
    return Magnetometer(strength, _unit(strength, settings), turns_otherwise, causes, iron, disturbance)


def _unit(strength: float, settings: Settings) -> Cause | None:
    for name, per_tesla in _UNITS.items():
        if 0.4 < strength / per_tesla / _USUAL_TESLA < 2.5:
            changes = undoing_in_the_field(settings, np.eye(3) / per_tesla, np.zeros(3))
            return Cause(("mag_unit",), f"the magnetometer is in {name}", changes)
    return None


def _against_the_gyro(table: Table, gyro: Array, settings: Settings) -> tuple[bool, tuple[Cause, ...]]:
    """A steady field turns against the gyro: Δm = (m − iron) × turn. Its negative does too."""
    step = 1 if lengths(gyro).mean() > _FAST else _SLOW_STEP
    integrals = np.vstack((np.zeros(3), np.cumsum(np.nan_to_num(gyro) * table.seconds[:, None], axis=0)))[:-1]
    # A held reading belongs to the moment when it was measured.
    integrals = (integrals - gyro * table.field_age[:, None])[::step]
    field, forces, turns = table.field[::step], table.accel[::step], np.diff(integrals, axis=0)
    seconds = np.diff(table.time[::step])
    is_whole = seconds < 1.5 * step * median(table.seconds)
    is_clear = (lengths(turns) > 2 * LIMITS.moving * seconds) & (lengths(turns) < _LARGEST_STEP)
    rows = np.flatnonzero(is_whole & is_clear & np.isfinite(field[1:] + field[:-1]).all(axis=1))
    if lengths(turns[rows]).sum() < math.pi:
        return False, ()
    rows = spread_evenly(rows, 300)
    turns, change = turns[rows], lengths(field[rows + 1] - field[rows]).mean()
    if not change:
        return True, ()
    before, after = (np.einsum("ni,aij->anj", field[at], MATRICES) for at in (rows, rows + 1))
    errors = (after - before + np.cross(turns, (before + after) / 2)).reshape(len(MATRICES), -1)
    design = np.cross(turns[:, None], np.eye(3)).transpose(0, 2, 1).reshape(-1, 3)
    irons = np.einsum("in,an->ai", np.linalg.pinv(design, rcond=0.02), errors)
    misses = lengths((errors - np.einsum("ni,ai->an", design, irons)).reshape(len(MATRICES), -1, 3))
    best = misses[misses.mean(axis=1).argmin()]
    falls = is_clearly_worse(misses, best, 0.05 * change)
    if not falls[0] or misses[0].mean() < _LARGEST_MISS * change:
        return False, ()
    rivals = np.flatnonzero(~falls)
    if len(rivals) > 2 or best.mean() > _LARGEST_MISS * change:
        return True, ()
    # North of the magnetic equator, the field points down.
    ups = np.einsum("ani,ni->a", after[rivals] - irons[rivals, None], forces[rows])
    ordered = [ALL_AXES[place] for place in rivals[ups.argsort()]]
    causes = (
        Cause(
            ("mag_axes",),
            f"{side} of the equator, its {axes_in_words(axes)}",
            turning_the_field(settings, axes),
        )
        for side, axes in zip(("north", "south"), ordered, strict=False)
    )
    return True, tuple(causes)


def _disturbance(blocks: Table, shows_dip: Array, strength: float) -> Observation | None:
    """By vqf's own limits, of the strength and of the dip. The dip shows only at rest."""
    strengths = lengths(blocks.field)
    changes = np.abs(strengths / strength - 1)
    is_off = changes > LIMITS.field_share[0]
    dips = np.arcsin(np.einsum("ij,ij->i", blocks.field, blocks.accel) / strengths / lengths(blocks.accel))
    if (is_calm := shows_dip & np.isfinite(dips)).any():
        turns = np.where(is_calm, np.abs(dips - median(dips[is_calm])), 0)
        is_off, changes = is_off | (turns > LIMITS.field_dip), np.hypot(changes, turns)
    if np.count_nonzero(is_off) <= FEWEST_BLOCKS:
        return None
    return Observation.of(blocks.time[is_off], float(changes[is_off].max()))
