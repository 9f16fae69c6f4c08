"""Robust linear least squares, with uncertainties that allow for errors which last."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.estimate import student_95

_BLOCKS = 12
_ROUNDS = 5
_CAUCHY = 3.0
"""A residual of this many standard deviations has half the weight."""
_SIGMA_PER_MEDIAN = 1.4826
_LEAST_NOISE = 1e-9


class Fit(NamedTuple):
    """The result of `fit_linear`, for N rows and P parameters."""

    value: Array
    """(P,)"""
    deviations: Array
    """(K, P) independent changes of `value`. Their root sum of squares is its 95% bound."""
    residuals: Array
    """(N,)"""
    noise: float
    """The standard deviation of the residuals, without outliers."""

    def bound(self, of: Callable[[Array], Array | float]) -> Array:
        """The half width of the 95% interval of any function of the parameters."""
        changes = np.array([of(self.value + step) for step in self.deviations]) - of(self.value)
        bound: Array = np.sqrt(np.square(changes).sum(axis=0))
        return bound


def fit_linear(design: Array, values: Array, expected: Array | None = None, least_noise: float = 0.0) -> Fit:
    """Solve (N, P) `design` @ parameters = (N,) `values`. The rows must be in the order of time.

    `expected` is each parameter's usual size, or inf. It holds those that the rows do not determine near 0,
    and that doubt enters the bounds. The rest of the bounds is a jackknife over blocks of rows.
    """
    stiffness = np.zeros(design.shape[1]) if expected is None else 1 / np.square(expected)
    weights, noise = np.ones(len(values)), max(float(values.std()), least_noise, _LEAST_NOISE)
    for _ in range(_ROUNDS):
        weighted = design * (weights / noise**2)[:, None]
        # Not a matrix product, for which BLAS would start threads that then spin.
        normal = np.einsum("ni,nj->ij", weighted, design) + np.diag(stiffness)
        value = _inverse(normal) @ np.einsum("ni,n->i", weighted, values)
        residuals = values - np.einsum("ni,i->n", design, value)
        noise = max(_SIGMA_PER_MEDIAN * float(np.median(np.abs(residuals))), least_noise, _LEAST_NOISE)
        weights = 1 / (1 + np.square(residuals / (_CAUCHY * noise)))

    blocks = np.array_split(np.arange(len(values)), min(_BLOCKS, len(values)))
    own = np.array([np.einsum("ni,nj->ij", weighted[rows], design[rows]) for rows in blocks])
    pulls = np.array([residuals[rows] @ weighted[rows] for rows in blocks])
    without = np.einsum("kij,kj->ki", _inverse(normal - own), pulls)
    count = len(blocks)
    # The weights follow the residuals, which the jackknife does not see.
    scale = student_95(count - 1) * math.sqrt((count - 1) / count) / weights.mean()
    of_expected = 2 * (_inverse(normal) * np.sqrt(stiffness)).T[stiffness > 0]
    return Fit(
        value, np.concatenate(((without - without.mean(axis=0)) * scale, of_expected)), residuals, noise
    )


def mean_with_bound(values: Array) -> tuple[Array, Array]:
    """The mean of (N, k) values in the order of time, and its 95% bound from the means of blocks."""
    means = np.array([block.mean(axis=0) for block in np.array_split(values, min(_BLOCKS, len(values)))])
    return values.mean(axis=0), student_95(len(means) - 1) * means.std(axis=0, ddof=1) / math.sqrt(len(means))


def _inverse(normal: Array) -> Array:
    """A parameter that nothing determines gets a huge variance, where `inv` alone would raise."""
    diagonal = np.einsum("...ii->...i", normal)
    inverse: Array = np.linalg.inv(normal + np.eye(normal.shape[-1]) * (1e-11 * diagonal + 1e-20)[..., None])
    return inverse
