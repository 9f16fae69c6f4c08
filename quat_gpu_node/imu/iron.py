"""A magnetometer's hard and soft iron: the ellipsoid of its readings, or their ellipse on level ground."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.regression import fit_linear

_MOST_SAMPLES = 2000
_FEWEST_PLACES = 20
_PLACES_ACROSS = 40
_DEPTH_PER_MISS, _DEPTHS = 10, (0.08, 0.2)
"""The least spread of the field's direction along each axis: it must dwarf the miss. A sphere has 0.58."""
_LARGEST_MISS = 0.12
"""As a share of the field. Noise around one point fits with 0.4."""
_LARGEST_BOUND = 0.1
_USUAL_SOFT_IRON = 0.3


class Iron(NamedTuple):
    """true = matrix @ (published - bias), in the units of the readings."""

    bias: Array
    """(3,)"""
    matrix: Array
    """(3, 3), symmetric, with a determinant of 1."""
    bias_bound: Array
    """(3,) half widths of the 95% intervals."""
    matrix_bound: float
    """The largest of its elements'."""
    is_planar: bool
    """Only the level part was measured. Along the vertical the bias is 0, and the matrix changes nothing."""
    strength: float
    """Of the corrected field, or of its level part."""
    miss_before: float
    miss_after: float
    """The RMS change of the whole field's strength, as a share of it."""
    heading_error: float
    """The largest angle between a reading and its correction, in radians."""

    @property
    def is_needed(self) -> bool:
        """Whether the correction makes the field's strength clearly steadier."""
        return self.miss_before > 2 * self.miss_after

    def corrected(self, field: Array) -> Array:
        """(N, 3) readings without the iron."""
        corrected: Array = np.einsum("ij,nj->ni", self.matrix, field - self.bias)
        return corrected


def fit_iron(field: Array, up: Array | None = None) -> Iron | None:
    """From (N, 3) readings in the order of time. None unless they go round enough to show the iron.

    `up` is the usual vertical in the sensor's axes. Without it, the plane of the readings is taken as level.
    """
    field = _spread_out(field[np.isfinite(field).all(axis=1) & field.any(axis=1)].astype(float))
    if len(field) < _FEWEST_PLACES:
        return None
    up = np.linalg.eigh(np.cov(field.T))[1][:, 0] if up is None else up
    level = np.linalg.svd(up[None])[2][1:]
    return _fit(field, np.eye(3)) or _fit(field, level)


def _spread_out(field: Array) -> Array:
    """One reading for each visit to a place, so that a long rest counts for no more than a moment."""
    if len(field) < _FEWEST_PLACES:
        return field
    field = field[:: 1 + len(field) // (50 * _MOST_SAMPLES)]
    low, high = np.percentile(field, (0.2, 99.8), axis=0)
    if not (extent := (high - low).max()):
        return np.empty((0, 3))
    field = field[(np.abs(field - (low + high) / 2) < extent).all(axis=1)]
    places = np.floor((field - low) / extent * _PLACES_ACROSS).astype(np.int64) @ (1, 2**10, 2**20)
    if len(np.unique(places)) < _FEWEST_PLACES:
        return np.empty((0, 3))
    periods = np.arange(len(field)) * 20 // len(field)
    rows = np.sort(np.unique(places + (periods << 32), return_index=True)[1])
    chosen: Array = field[rows[:: 1 + len(rows) // _MOST_SAMPLES]]
    return chosen


def _fit(field: Array, axes: Array) -> Iron | None:
    """Within the space of these (2, 3) or (3, 3) orthonormal axes."""
    size, points = len(axes), np.einsum("ij,nj->ni", axes, field)
    middle = points.mean(axis=0)
    unit = math.sqrt(np.square(points - middle).sum(axis=1).mean())
    if not unit:
        return None
    x = (points - middle) / unit
    # x·(1 + shape)·x = 2·b·x + c. With a shape of trace 0 that is linear, and has no trivial solution.
    shapes = _traceless_shapes(size)
    design = np.column_stack((2 * x, np.ones(len(x)), -np.einsum("ni,sij,nj->ns", x, shapes, x)))
    expected = np.array([math.inf] * (size + 1) + [_USUAL_SOFT_IRON] * len(shapes))
    fit = fit_linear(design, np.square(x).sum(axis=1), expected)

    def quadric(value: Array) -> Array:
        return np.asarray(np.eye(size) + np.einsum("s,sij->ij", value[size + 1 :], shapes))

    def bias(value: Array) -> Array:
        return np.asarray((middle + unit * np.linalg.solve(quadric(value), value[:size])) @ axes)

    def matrix(value: Array) -> Array:
        gains, directions = np.linalg.eigh(quadric(value))
        gains = np.sqrt(np.maximum(gains, 1e-9))
        within = directions * (gains / gains.prod() ** (1 / size) - 1) @ directions.T
        return np.asarray(np.eye(3) + axes.T @ within @ axes)

    corrected = np.einsum("ij,nj->ni", axes @ matrix(fit.value), field - bias(fit.value))
    before, after = np.linalg.norm(points, axis=1), np.linalg.norm(corrected, axis=1)
    strength, directions = float(np.median(after)), corrected / after[:, None]
    bias_bound, matrix_bound = fit.bound(bias), float(fit.bound(matrix).max())
    miss = float(after.std() / strength)
    is_round = np.linalg.eigvalsh(np.cov(directions.T))[0] > np.clip(_DEPTH_PER_MISS * miss, *_DEPTHS) ** 2
    if not (
        is_round and miss < _LARGEST_MISS and max(bias_bound.max() / strength, matrix_bound) < _LARGEST_BOUND
    ):
        return None
    # A slope or a lean moves the level part of a sound field too, but leaves its whole strength alone.
    published, true = (
        np.linalg.norm(field, axis=1),
        np.linalg.norm((field - bias(fit.value)) @ matrix(fit.value), axis=1),
    )
    cosines = np.einsum("ni,ni->n", points, directions) / np.maximum(before, 1e-300)
    return Iron(
        bias(fit.value),
        matrix(fit.value),
        bias_bound,
        matrix_bound,
        size == 2,
        strength,
        float(published.std() / true.mean()),
        float(true.std() / true.mean()),
        math.acos(min(max(cosines.min(), -1), 1)),
    )


def _traceless_shapes(size: int) -> Array:
    """A basis of the symmetric (size, size) matrices whose trace is 0."""
    axes = np.eye(size)
    stretches = [np.diag(axes[i] - axes[-1]) for i in range(size - 1)]
    shears = [np.outer(axes[i], axes[j]) + np.outer(axes[j], axes[i]) for i in range(size) for j in range(i)]
    return np.array(stretches + shears)
