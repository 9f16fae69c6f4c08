"""A sensor's noise at rest: the overlapping Allan deviation, and the terms of IEEE 952 that it shows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array

_CHUNK = 1 << 15
"""Samples at a time, which stay in the processor's cache."""
_FEWEST_CLUSTERS = 5
_SHORTEST_FITTED_S = 0.15
"""Below this, a sensor's own low-pass filter lowers the curve."""
_FLICKER = math.sqrt(2 * math.log(2) / math.pi)
_WIDENING = 1.75
"""Of the bounds, because neighbouring points of the curve share their errors. Simulations gave it."""
_WORTH_A_TERM = 6.0
"""The fall in chi squared for which the flat term is fitted too."""


class Term(NamedTuple):
    """A value, and the half width of its 95% interval."""

    value: float
    bound: float


class Noise(NamedTuple):
    """The noise of one axis, whose unit is u. A term is None if the rest was too short to show it."""

    density: Term
    """u/√Hz."""
    bias_instability: Term | None
    """u: the lowest point of the curve, divided by 0.664."""
    random_walk: Term | None
    """u·√Hz."""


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

    def root(place: int) -> Term:
        value = math.sqrt(terms[place])
        return Term(value, value - math.sqrt(max(terms[place] - bounds[place], 0)))

    lowest = int((variances * (1 + errors)).argmin())
    floor = math.sqrt(variances[lowest]) / _FLICKER
    has_floor = variances[lowest] > 1.5 * terms[0] / taus[lowest] and lowest < len(taus) - 1
    return Noise(
        root(0),
        Term(floor, floor * float(errors[lowest])) if has_floor else None,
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
