"""The size of the accelerometer's force: gravity as it reads it, and its scale and offset."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.estimate import (
    FEWEST_BLOCKS,
    Estimate,
    Observation,
    Quantity,
    Unknown,
    excess,
    lengths,
    median,
    spread_evenly,
    typical,
)
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.regression import fit_linear
from quat_gpu_node.imu.steps import Steps
from quat_gpu_node.imu.table import ACCEL, GRAVITY, Table

_STRONGEST_TURN = 4.0
"""In g. No vehicle keeps up a larger force."""
_FASTEST = 100.0
"""Of a vehicle, in m/s."""
_CALM_RATE = math.radians(90)
_LEAST_SPREAD = 0.1
"""Of the vertical's direction, along each axis."""
_SIX_SIDES = Unknown("rest it for 5 s on each of its six sides")


class Weight(NamedTuple):
    gravity: Quantity
    """In the accelerometer's units."""
    wrong: Observation | None
    """Where no motion explains that the force differs from gravity. Its size is the force."""
    is_steady: bool
    """One factor takes that away."""

    @property
    def unit(self) -> float:
        """The best guess at gravity in the accelerometer's units."""
        return float(self.gravity.value) if isinstance(self.gravity, Estimate) else GRAVITY

    @property
    def shows_gravity(self) -> bool:
        """Gravity is steady in any unit. What is left without it is small, or comes and goes."""
        return self.unit > 0.5 and (self.is_steady or self.unit > 0.6 * GRAVITY)


def weigh(table: Table, works: Array, at_rest: Array, vertical: Array) -> Weight:
    """`vertical` is each block's force along the orientation's vertical, or NaN.

    Over time, motion never makes the force smaller than gravity, and keeps it larger only in a turn.
    """
    blocks, needs = table.blocks, "keep it still for 3 s"
    if np.count_nonzero(works) < FEWEST_BLOCKS:
        return Weight(Unknown(needs), None, is_steady=False)
    sizes = lengths(table.accel)[:, None]
    most, squares = table.block_means(np.hstack((sizes, sizes**2)))[works].T
    time, mean = blocks.time[works], lengths(blocks.accel[works])
    centripetal = np.where(at_rest[works], 0, _FASTEST * lengths(blocks.gyro[works]))
    least = np.fmax(
        np.sqrt(mean**2 - centripetal**2), np.fmax(np.abs(vertical[works]), mean / _STRONGEST_TURN)
    )
    # Noise moves a block's mean, and so does a force that swings, as in hopping.
    slack = blocks.chance(ACCEL)[works] + np.minimum(np.sqrt(np.abs(squares - most**2)) / 2, GRAVITY / 3)

    def misses(gravity: float) -> Array:
        return np.asarray((np.maximum(least - gravity, gravity - most) - slack) / gravity)

    wrong = excess(time, misses(GRAVITY), LIMITS.gravity_share[0])
    gravity = typical(mean[at_rest[works]], needs)
    if isinstance(gravity, Unknown):
        # Not the vertical force itself, which a tilted orientation makes too small.
        is_known = least > 0.98 * mean
        gravity = typical(most if wrong and is_known.sum() < FEWEST_BLOCKS else mean[is_known], needs)
    if not (wrong and isinstance(gravity, Estimate)):
        return Weight(gravity, None, is_steady=True)
    whole = np.sqrt(mean**2 + blocks.variance[works, ACCEL].sum(axis=1))
    is_steady = (
        not excess(time, misses(gravity.value), LIMITS.gravity_share[0]) and median(mean / whole) > 0.75
    )
    size = median(np.where(least > GRAVITY, least, most)[misses(GRAVITY) > LIMITS.gravity_share[0]])
    return Weight(gravity, wrong._replace(size=float(size)), bool(is_steady))


def measure_offset(
    blocks: Table, works: Array, at_rest: Array, ups: Array | None
) -> Steps[tuple[Quantity, Quantity]]:
    """The scale and offset in reading = scale × (truth + offset), from the vertical force alone.

    Level accelerations then do not matter. Rests on several sides are best. Otherwise it takes calm blocks,
    and the (B, 3) `ups` of the orientation if there are any.
    """
    directions = blocks.accel / lengths(blocks.accel)[:, None]
    rows = np.flatnonzero(works & at_rest)
    if _is_spread(directions[rows]):
        ups = None
    else:
        rows = np.flatnonzero(
            works
            & (lengths(blocks.gyro) < _CALM_RATE)
            & np.isfinite(directions if ups is None else ups).all(axis=1)
        )
        # Accelerations spread the force too, but only attitudes tell an offset from the scale.
        if not (_is_spread(directions[rows]) and (ups is None or _is_spread(ups[rows]))):
            return _SIX_SIDES, _SIX_SIDES
    # The attitudes take turns in the parts that give the bounds, since each of them is needed.
    rows = spread_evenly(rows, 600)
    rows = rows[np.argsort(np.arange(len(rows)) % 12, kind="stable")]
    forces, offset = blocks.accel[rows], np.zeros(3)
    for _ in range(3 if ups is None else 1):
        yield
        vertical = forces - offset if ups is None else ups[rows]
        vertical = vertical / lengths(vertical)[:, None]
        # Over a block that turns, the mean force is shorter than gravity.
        shortening = 1 - np.square(np.cross(blocks.gyro[rows], vertical)).sum(axis=1) / 24
        fit = fit_linear(
            np.column_stack((GRAVITY * shortening, vertical)), np.einsum("ij,ij->i", forces, vertical)
        )
        scale, offset = float(fit.value[0]), fit.value[1:]
    if fit.noise > LIMITS.accel_bias[0] / 4:
        return _SIX_SIDES, _SIX_SIDES
    # What is left comes from axes that differ in scale, and does not average out.
    bounds = np.hypot(fit.bound(lambda value: value), fit.noise * np.array([1 / GRAVITY, 1, 1, 1]))
    return Estimate(scale, float(bounds[0])), Estimate(offset / scale, bounds[1:] / abs(scale))


def _is_spread(directions: Array) -> bool:
    return len(directions) >= 10 and bool(np.linalg.eigvalsh(np.cov(directions.T))[0] > _LEAST_SPREAD**2)
