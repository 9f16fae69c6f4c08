"""Whole messages re-expressed in the output frames, for the `corrected` output.

Columns are known by their names in `Samples.extras`. They are rotated in float64, so that a position or a
variance keeps its digits. The lever arm is not modelled: only axes rotate.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, UNUSABLE, Array, Batch, Kind, rows_by_code
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import Quaternion, Recipe
from quat_gpu_node.pipeline.px4 import UNKNOWN_VARIANCE, imu_columns, odometry_columns, without_nan
from quat_gpu_node.pipeline.topic_state import TopicState
from quat_gpu_node.plan import NO_PLAN, Plan

_IN_THE_WORLD = ("position", "pose_covariance")
_IN_THE_BODY = (
    *("angular_velocity", "linear_acceleration", "linear_velocity", "twist_covariance"),
    *("orientation_covariance", "angular_velocity_covariance", "linear_acceleration_covariance"),
)
_NOT_REPORTED = -1.0


def correct(state: TopicState, batch: Batch, plan: Plan) -> Batch | None:
    """A batch that no zero was applied to, as whole messages. None while a rotated frame lacks a name."""
    state.corrected_was_asked = True
    if state.rotations.unnamed_frames():
        return None
    samples, kind = batch.samples, state.source.kind
    columns = dict(samples.extras)
    if kind is Kind.PX4_ATTITUDE:
        columns = imu_columns(len(samples))
    elif kind is Kind.PX4_ODOMETRY:
        columns = odometry_columns(state.device, samples)

    recipes, recipe_index = state.rotations.recipes(samples, {})
    if recipe_index is None:
        columns |= _rotated(recipes[0], columns, plan)
    else:
        plan.discard()
        columns = _writable(columns)
        for place, rows in rows_by_code(recipe_index):
            own = {name: column[rows] for name, column in columns.items()}
            for name, values in _rotated(recipes[place], own, NO_PLAN).items():
                columns[name][rows] = values
    if kind is Kind.PX4_ODOMETRY:
        without_nan(columns := _writable(columns))

    usable = batch.usable_rows()
    if usable is ALL_ROWS:
        quat = state.corrected_signs.apply(batch.result.quat, plan)
    else:
        quat = np.zeros((len(samples), 4), np.float32)
        if batch.lock_marks:
            quat[usable] = state.corrected_signs.apply(batch.result.quat[usable])
        missing = batch.result.flags & UNUSABLE != 0
        for name in columns.keys() & {"orientation_covariance", "pose_covariance"}:
            columns[name] = plan.compute_on_change(partial(_without_orientation, missing), columns[name])
    samples = state.rotations.renamed(replace(samples, extras=columns))
    return Batch(state.topic, samples, replace(batch.result, quat=quat), corrected=True)


def _writable(columns: dict[str, Array]) -> dict[str, Array]:
    return {
        name: np.array(column, np.promote_types(column.dtype, np.int64)) for name, column in columns.items()
    }


def _rotated(recipe: Recipe, columns: dict[str, Array], plan: Plan) -> dict[str, Array]:
    """The columns that the recipe's two rotations change."""
    rotated = {}
    for rotation, names in ((recipe.pre, _IN_THE_WORLD), (rotations.inverse(recipe.post), _IN_THE_BODY)):
        for name in () if rotations.is_identity(rotation) else columns.keys() & names:
            matrix = _matrix(rotation, columns[name].shape[1])
            if name.endswith("covariance"):
                rotated[name] = plan.compute_on_change(partial(_rotate_covariance, matrix), columns[name])
            else:
                rotated[name] = plan.compute(_multiply, matrix, columns[name])
    return rotated


@lru_cache(maxsize=64)
def _matrix(rotation: Quaternion, size: int) -> Array:
    """R for a vector of 3. For a flattened 3×3 or 6×6 covariance C, the matrix that takes it to R·C·Rᵀ."""
    matrix = rotations.to_matrix(rotation)
    if size == 3:
        return matrix
    blocks = np.kron(np.eye(1 if size == 9 else 2), matrix)
    return np.kron(blocks, blocks)


def _rotate_covariance(matrix: Array, covariance: Array) -> Array:
    return np.where(covariance[:, :1] == _NOT_REPORTED, covariance, _multiply(matrix, covariance))


def _multiply(matrix: Array, rows: Array) -> Array:
    """`matrix` times each row, in float64. A NaN or infinity spoils only the entries that depend on it."""
    known = np.isfinite(rows)
    if 0 not in known.tobytes():
        return np.asarray(rows.dot(matrix.T))
    product: Array = np.where(known, rows, 0) @ matrix.T
    for column in np.flatnonzero(~known.all(axis=0)):
        weights = matrix[:, column]
        with np.errstate(invalid="ignore"):
            spoilt = np.where(known[:, column], 0, rows[:, column])
            product[:, weights != 0] += np.outer(spoilt, weights[weights != 0])
    return product


def _without_orientation(missing: Array, covariance: Array) -> Array:
    """Tell a filter not to use the zero quaternion that goes out in place of an invalid one."""
    covariance = covariance.astype(np.float64)
    if covariance.shape[1] == 9:
        covariance[missing] = [_NOT_REPORTED] + [0.0] * 8
    else:
        square = covariance.reshape(-1, 6, 6)
        square[missing, 3:, :] = square[missing, :, 3:] = 0
        square[missing, 3:, 3:] = np.eye(3) * UNKNOWN_VARIANCE
    return covariance
