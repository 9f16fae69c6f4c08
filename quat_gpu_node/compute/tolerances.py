"""The numbers behind the flag and lock rules, shared by the shaders and the SciPy device."""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.compute.device import Recipe

UNIT_TOLERANCE = 0.01
"""A norm further than this from 1 is `NOT_UNIT`."""
SKEW_TOLERANCE = 2e-3
"""The largest cosine between two columns of a valid matrix. Three decimals stay within it."""
POLE_ROUNDING: dict[type, float] = {np.float32: 4e-7, np.float64: 2e-15}
"""Radians from a pole within which each type cannot tell the outer angles apart."""
MAX_OUTER_ANGLE: dict[type, float] = {
    np.float32: float(np.nextafter(np.float32(math.pi), np.float32(0))),
    np.float64: math.pi,
}
"""The nearest float32 to π, and to π/2, lies beyond it. The middle angle's limit is half of this."""


def lock_angles(recipe: Recipe) -> tuple[float, float]:
    """Radians from midway between the poles, past which a row is in gimbal lock and near it."""
    return math.asin(recipe.lock_threshold), math.radians(recipe.near_lock_deg)


def unit(vectors: Array, axis: int = -1) -> tuple[Array, Array]:
    """Float64 unit vectors and the lengths that they had, at any magnitude. Invalid ones become zero."""
    with np.errstate(all="ignore"):
        wide = vectors.astype(np.result_type(vectors, np.float64), copy=False)
        largest = np.abs(wide).max(axis, keepdims=True)
        scaled = wide / largest
        length = np.sqrt((scaled * scaled).sum(axis, keepdims=True))
        units = np.where(length > 0, scaled / length, 0.0).astype(np.float64, copy=False)
        return units, (length * largest).squeeze(axis)
