"""The mean of rotations. It is one sum, which NumPy finishes before the rows could reach a shader."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.compute import tolerances

_CHUNK_ROWS = 1 << 12
_SAFE_SQUARES = 1e-200, 1e200
_SMALLEST_GAP = 1e-9


def mean(quats: Array, weights: Array | None = None) -> Array:
    """(G, 4) float64 with w ≥ 0, from G groups of N quaternions (G, N, 4) and any weights (G, N).

    It is the rotation whose matrix is nearest to the others in least squares (Markley et al., 2007). It is
    NaN for a group with an invalid row of nonzero weight, and where several rotations are equally near.
    """
    sums = np.zeros((len(quats), 4, 4))
    with np.errstate(all="ignore"):
        if weights is not None:
            weights = weights / weights.max(axis=1, keepdims=True, initial=0)
        for start in range(0, quats.shape[1] if len(quats) else 0, _CHUNK_ROWS):
            chunk = np.s_[:, start : start + _CHUNK_ROWS]
            sums += _outer_products(quats[chunk], 1.0 if weights is None else weights[chunk])
        sums[~np.isfinite(sums).all(axis=(1, 2))] = 0
        values, vectors = np.linalg.eigh(sums)
        is_unique = values[:, 3] - values[:, 2] > _SMALLEST_GAP * values[:, 3]
    means = vectors[:, :, 3]
    return np.where(is_unique[:, None], np.where(means[:, 3:] < 0, -means, means) + 0.0, np.nan)


def _outer_products(quats: Array, weights: Array | float) -> Array:
    """(G, 4, 4): the weighted sum of each normalised quaternion times its transpose."""
    # NumPy is quick only along a long last axis.
    columns = np.ascontiguousarray(quats.transpose(0, 2, 1), np.float64)
    squares = np.einsum("gin,gin->gn", columns, columns)
    if not _SAFE_SQUARES[0] < squares.min() <= squares.max() < _SAFE_SQUARES[1]:
        columns, _ = tolerances.unit(quats.transpose(0, 2, 1), axis=1)
        squares = np.where(columns.any(axis=1) | (weights == 0), 1.0, np.nan)
    return np.asarray((columns * (weights / squares)[:, None]) @ columns.transpose(0, 2, 1))
