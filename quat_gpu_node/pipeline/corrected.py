"""Whole messages re-expressed in the output frames, for the `corrected` output.

Columns are known by their names in `Samples.extras`. They are rotated in float64, so that a position or a
variance keeps its digits. A mount from TF also moves positions and twists to the target frame's origin.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, UNUSABLE, Array, Batch, Kind, rows_by_code
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import Quaternion, Recipe
from quat_gpu_node.pipeline.px4 import UNKNOWN_VARIANCE, imu_columns, odometry_columns, without_nan
from quat_gpu_node.pipeline.tf_chain import cross_matrices, matrices
from quat_gpu_node.pipeline.tf_queue import ROTATION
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
    if ROTATION in columns:
        mounts = matrices(columns[ROTATION])
        columns |= {name: _rotated_by_row(mounts, columns[name]) for name in columns.keys() & _IN_THE_BODY}
    if "position" in columns and (arms := state.rotations.lever_arms(samples)) is not None:
        columns |= _at_target_origin(arms, batch, columns, plan)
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


def _rotated_by_row(rotation: Array, column: Array) -> Array:
    """Vectors or flattened covariances, each by its own (3, 3) matrix."""
    if column.shape[1] == 3:
        return _product(rotation, column[:, :, None])[:, :, 0]
    return _propagate(rotation if column.shape[1] == 9 else np.kron(np.eye(2), rotation), column)


def _at_target_origin(arms: Array, batch: Batch, columns: dict[str, Array], plan: Plan) -> dict[str, Array]:
    """The columns that change as the point moves from the sensor, which is at `arms` in the rigid body."""
    lost = np.flatnonzero(batch.result.flags & UNUSABLE)

    def arms_in_the_world() -> Array:
        in_the_world = (matrices(batch.result.quat) @ arms[:, :, None])[:, :, 0]
        in_the_world[lost] = 0
        return in_the_world

    def pose_covariance(in_the_world: Array, covariance: Array) -> Array:
        moved = _propagate(_lever_jacobians(in_the_world), covariance)
        if len(lost):  # Without an orientation, the position is still the sensor's.
            moved[lost] = (np.eye(6) * UNKNOWN_VARIANCE).ravel()
        return moved

    in_the_world = plan.compute(arms_in_the_world)
    moved = {"position": plan.compute(np.subtract, columns["position"], in_the_world)}
    if "pose_covariance" in columns:
        moved["pose_covariance"] = plan.compute(pose_covariance, in_the_world, columns["pose_covariance"])
    if "linear_velocity" in columns:
        cross, linear, angular = cross_matrices(arms), columns["linear_velocity"], columns["angular_velocity"]
        moved["linear_velocity"] = plan.compute(
            lambda: linear + _product(cross, angular[:, :, None])[:, :, 0]
        )
        propagate = partial(_propagate, _lever_jacobians(arms))
        moved["twist_covariance"] = plan.compute_on_change(propagate, columns["twist_covariance"])
    return moved


def _lever_jacobians(arms: Array) -> Array:
    """(N, 6, 6): a small turn or an angular velocity a at the sensor adds arm × a at the origin."""
    jacobians = np.eye(6)[None].repeat(len(arms), axis=0)
    jacobians[:, :3, 3:] = cross_matrices(arms)
    return jacobians


def _propagate(jacobians: Array, covariance: Array) -> Array:
    """J·C·Jᵀ for each flattened covariance C."""
    left = _product(jacobians, covariance.reshape(-1, *jacobians.shape[1:]))
    both = _product(jacobians, left.transpose(0, 2, 1)).transpose(0, 2, 1).reshape(covariance.shape)
    return np.where(covariance[:, :1] == _NOT_REPORTED, covariance, both)


def _product(weights: Array, values: Array) -> Array:
    """Stacks of matrices, multiplied. As in `_multiply`, a weight of zero ignores a NaN or infinity."""
    if 0 not in np.isfinite(values).tobytes():
        return np.asarray(weights @ values)
    with np.errstate(invalid="ignore"):
        terms = np.where(weights[..., None] == 0, 0, weights[..., None] * values[:, None])
        return np.asarray(terms.sum(axis=2))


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
