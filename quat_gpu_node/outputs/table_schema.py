"""The numeric columns that tables and the `batch` topic share."""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import LOCKED, Array, Batch

QUATERNION_NAMES = ("qx", "qy", "qz", "qw")
MATRIX_NAMES = tuple(f"r{row}{column}" for row in range(3) for column in range(3))
_DEGREES_PER_RADIAN = np.array([180 / math.pi])


def to_degrees(angles: Array) -> Array:
    """float64. Multiplying in float32 could round an angle past 180."""
    degrees: Array = angles * _DEGREES_PER_RADIAN
    return degrees


def result_columns(
    batch: Batch, *, degrees: bool = False, matrix: bool = False, angle: bool = False, tilt: bool = False
) -> dict[str, Array]:
    """The columns from `qx` on. `angle` adds the total angle of `relative_to`, NaN for other topics."""
    result = batch.result

    def in_unit(radians: Array) -> Array:
        return to_degrees(radians).astype(radians.dtype, copy=False) if degrees else radians

    unit = "_deg" if degrees else ""
    columns = dict(zip(QUATERNION_NAMES, result.quat.T, strict=True))
    columns.update(zip((name + unit for name in batch.convention.labels), in_unit(result.rpy).T, strict=True))
    if angle:
        total = batch.samples.extras.get("angle")
        columns["angle" + unit] = np.full(len(batch), np.nan, np.float32) if total is None else in_unit(total)
    columns["gimbal_lock"] = result.flags & LOCKED != 0
    columns["flags"] = result.flags
    if tilt:
        columns["tilt" + unit] = in_unit(batch.samples.extras["tilt"])
    if matrix:
        columns.update(zip(MATRIX_NAMES, result.matrix.reshape(-1, 9).T, strict=True))
    return columns
