"""A sensor's noise: its deviation in use, its overlapping Allan deviation, and the terms of IEEE 952."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.estimate import FEWEST_BLOCKS, Estimate
from quat_gpu_node.imu.model import Model
from quat_gpu_node.imu.regression import mean_with_bound

_CHUNK = 1 << 15
"""Samples at a time, which stay in the processor's cache."""
_FEWEST_CLUSTERS, _LONGEST_KNOCK_S = 5, 4
_SHORTEST_FITTED_S = 0.15
"""Below this, a sensor's own low-pass filter lowers the curve."""
_FLICKER = math.sqrt(2 * math.log(2) / math.pi)
_WIDENING = 1.75
"""Of the bounds, because neighbouring points of the curve share their errors. Simulations gave it."""
_WORTH_A_TERM = 6.0
"""The fall in chi squared for which the flat term is fitted too."""


class Noise(NamedTuple):
    """The noise of one axis, whose unit is u. A term is None if the rest was too short to show it."""

    density: Estimate
    """u/√Hz."""
    bias_instability: Estimate | None
    """u: the lowest point of the curve, divided by 0.664."""
    random_walk: Estimate | None
    """u·√Hz."""


def deviation(model: Model, axes: slice) -> tuple[Estimate, bool]:
    """Of each axis while the sensor moves, or else at rest; and whether it is of the rest."""
    table, works = model.table, model.has_gyro & model.has_accel
    is_of_rest = np.count_nonzero(works & ~model.at_rest) < max(FEWEST_BLOCKS, len(works) / 10)
    # A slow sensor has too few samples in a span for a variance, and vibration need not be white.
    within = np.where(table.count[:, None] > FEWEST_BLOCKS, table.variance[:, axes], 0)
    variances = np.maximum(table.block_means(within), np.square(table.blocks.white[:, axes]))
    mean, bound = mean_with_bound(variances[works & (model.at_rest == is_of_rest)])
    return Estimate(np.sqrt(mean), np.sqrt(mean + bound) - np.sqrt(mean)), bool(is_of_rest)


def longest_rest(model: Model) -> tuple[float, float]:
    """Its first and last stamp, in seconds. A short knock does not end it."""
    blocks, rows = model.table.blocks, np.flatnonzero(model.at_rest)
    if not len(rows):
        return 0.0, 0.0
    rows = max(np.split(rows, np.flatnonzero(np.diff(rows) > _LONGEST_KNOCK_S) + 1), key=len)
    return float(blocks.stamp[rows[0]]), float(blocks.stamp[rows[-1]] + blocks.seconds[rows[-1]])


def cluster_sizes(count: int) -> Array:
    """The powers of two at which the Allan deviation of so many samples is taken."""
    return np.asarray(2 ** np.arange(max(count // _FEWEST_CLUSTERS, 1).bit_length()))


def allan_deviation(values: Array) -> Array:
    """Of (N,) evenly spaced rates or forces, at each of `cluster_sizes(N)`."""
    sums = np.zeros(len(values) + 1)
    np.cumsum(values - values.mean(dtype=float), dtype=float, out=sums[1:])
    variances, scratch = [], np.empty(_CHUNK)
    for size in cluster_sizes(len(values)).tolist():
        total, count = 0.0, len(sums) - 2 * size
        for start in range(0, count, _CHUNK):
            end = min(start + _CHUNK, count)
            middle, changes = sums[start + size : end + size], scratch[: end - start]
            np.add(sums[start:end], sums[start + 2 * size : end + 2 * size], out=changes)
            changes -= middle
            changes -= middle
            total += np.einsum("i,i", changes, changes)
        variances.append(total / (2 * count * size**2))
    return np.sqrt(variances)


def fit_noise(taus: Array, deviations: Array, seconds: float) -> Noise | None:
    """Fit variance = N²/τ + (0.664 B)² + K²τ/3 to the curve of so long a rest. None if it has no noise."""
    fitted = taus >= _SHORTEST_FITTED_S
    taus, variances = taus[fitted], np.square(deviations[fitted])
    if len(taus) < 4 or not variances.min() > 0:
        return None
    shapes = np.column_stack((1 / taus, taus / 3, np.ones(len(taus))))
    errors = np.sqrt(2 / (seconds / taus - 1))
    sloped, curved = (_fit_terms(shapes[:, :count], variances, errors) for count in (2, 3))
    is_flat = curved[0].min() > 0 and curved[2] < sloped[2] - _WORTH_A_TERM
    terms, bounds, _ = curved if is_flat else sloped
    if not terms[0] > 0:
        return None

    def root(place: int) -> Estimate:
        value = math.sqrt(terms[place])
        return Estimate(value, value - math.sqrt(max(terms[place] - bounds[place], 0)))

    lowest = int((variances * (1 + errors)).argmin())
    floor = math.sqrt(variances[lowest]) / _FLICKER
    has_floor = variances[lowest] > 1.5 * terms[0] / taus[lowest] and lowest < len(taus) - 1
    return Noise(
        root(0),
        Estimate(floor, floor * float(errors[lowest])) if has_floor else None,
        root(1) if terms[1] > bounds[1] else None,
    )


def _fit_terms(shapes: Array, variances: Array, errors: Array) -> tuple[Array, Array, float]:
    """The terms, their bounds and chi squared. Each point's error is a share of the model's value there."""
    model = variances
    for _ in range(8):
        design, scaled = shapes / (model * errors)[:, None], variances / (model * errors)
        sizes = np.linalg.norm(design, axis=0)
        solver = np.linalg.pinv(design / sizes) / sizes[:, None]
        terms = solver @ scaled
        model = shapes @ np.maximum(terms, 0)
    misfit = float(np.square((model - variances) / (model * errors)).sum())
    scatter = math.sqrt(max(misfit / (len(variances) - len(terms)), 1))
    return terms, 1.96 * _WIDENING * scatter * np.linalg.norm(solver, axis=1), misfit
