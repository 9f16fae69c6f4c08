"""Whole messages re-expressed in the output frames, for the `corrected` output.

Columns are known by their names in `Samples.extras`. The lever arm is not modelled: only axes turn.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np

from quat_gpu_node.columns import ALL_ROWS, UNUSABLE, Array, Batch, Kind, Result, Samples, Want
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import Device, Quaternion, Recipe
from quat_gpu_node.pipeline.composition import compose
from quat_gpu_node.pipeline.px4 import UNKNOWN_VARIANCE, imu_columns, odometry_columns, without_nan
from quat_gpu_node.pipeline.track import Track

_BODY_VECTORS = ("angular_velocity", "linear_acceleration", "linear_velocity")
_BODY_COVARIANCES = (
    *("orientation_covariance", "angular_velocity_covariance", "linear_acceleration_covariance"),
    "twist_covariance",
)
_NOT_REPORTED = -1.0


def correct(device: Device, track: Track, samples: Samples) -> list[Batch]:
    """The rows as whole messages; nothing while a rotated frame lacks a name. No zero applies."""
    track.corrected_was_asked = True
    if track.framing.unnamed_frames():
        return []
    plan = track.framing.plan(samples, {})
    (result,) = compose(device, [plan], Want.QUAT)
    columns = dict(samples.extras)
    if track.source.kind is Kind.PX4_ATTITUDE:
        columns = imu_columns(len(samples))
    elif track.source.kind is Kind.PX4_ODOMETRY:
        columns = odometry_columns(device, samples)

    turned = {
        name: np.array(column, np.promote_types(column.dtype, np.int64)) for name, column in columns.items()
    }
    for place, recipe in enumerate(plan.recipes):
        rows = ALL_ROWS if plan.recipe_index is None else plan.recipe_index == place
        for name, values in _turn(device, recipe, {n: c[rows] for n, c in turned.items()}).items():
            turned[name][rows] = values
    if track.source.kind is Kind.PX4_ODOMETRY:
        without_nan(turned)

    batch = Batch(track.topic, track.framing.renamed(replace(samples, extras=turned)), result, corrected=True)
    quat, usable = np.zeros((len(samples), 4), np.float32), batch.usable_rows()
    if batch.lock_marks:
        quat[usable] = track.corrected_signs.apply(result.quat[usable])
    if usable is not ALL_ROWS:
        _mark_missing_orientations(turned, result)
    result.quat = quat
    return [batch]


def _turn(device: Device, recipe: Recipe, columns: dict[str, Array]) -> dict[str, Array]:
    """The columns that the recipe's two rotations change."""
    turned: dict[str, Array] = {}
    world, body = recipe.pre, rotations.inverse(recipe.post)
    if not rotations.is_identity(world):
        if "position" in columns:
            turned["position"] = _multiply(_matrix(world), columns["position"])
        if "pose_covariance" in columns:
            turned["pose_covariance"] = _turn_covariance(world, columns["pose_covariance"])
    if not rotations.is_identity(body):
        if names := [name for name in _BODY_VECTORS if name in columns]:
            vectors = np.concatenate([columns[name] for name in names])
            known = np.isfinite(vectors)
            rotated = device.rotate(np.array([body]), np.where(known, vectors, 0))
            if not known.all():
                rotated = np.where(~known @ (_matrix(body) != 0).T, np.nan, rotated)
            turned.update(zip(names, np.split(rotated, len(names)), strict=True))
        turned.update({n: _turn_covariance(body, columns[n]) for n in _BODY_COVARIANCES if n in columns})
    return turned


_matrix = lru_cache(maxsize=64)(rotations.to_matrix)


@lru_cache(maxsize=64)
def _covariance_map(rotation: Quaternion, size: int) -> Array:
    """The matrix that takes a flattened 3×3 or 6×6 covariance C to R·C·Rᵀ."""
    blocks = np.kron(np.eye(1 if size == 9 else 2), _matrix(rotation))
    return np.kron(blocks, blocks)


def _turn_covariance(rotation: Quaternion, covariance: Array) -> Array:
    turned = _multiply(_covariance_map(rotation, covariance.shape[1]), covariance)
    return np.where(covariance[:, :1] == _NOT_REPORTED, covariance, turned)


def _multiply(matrix: Array, rows: Array) -> Array:
    """`matrix` times each row, in float64. A NaN or infinity spoils only the entries that depend on it."""
    known = np.isfinite(rows)
    product: Array = np.where(known, rows, 0) @ matrix.T
    for column in np.flatnonzero(~known.all(axis=0)):
        weights = matrix[:, column]
        with np.errstate(invalid="ignore"):
            spoilt = np.where(known[:, column], 0, rows[:, column])
            product[:, weights != 0] += np.outer(spoilt, weights[weights != 0])
    return product


def _mark_missing_orientations(columns: dict[str, Array], result: Result) -> None:
    """Tell a filter not to use the zero quaternion that goes out in place of an invalid one."""
    missing = result.flags & UNUSABLE != 0
    if "orientation_covariance" in columns:
        columns["orientation_covariance"][missing] = [_NOT_REPORTED] + [0.0] * 8
    if "pose_covariance" in columns:
        covariance = columns["pose_covariance"].reshape(-1, 6, 6)
        covariance[missing, 3:, :] = covariance[missing, :, 3:] = 0
        covariance[missing, 3:, 3:] = np.eye(3) * UNKNOWN_VARIANCE
