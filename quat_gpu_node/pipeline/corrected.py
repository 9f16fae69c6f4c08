"""Whole messages re-expressed in the output frames, for the `corrected` output.

Columns are known by their names in `Samples.extras`. They are rotated in float64, so that a position or a
variance keeps its digits. A mount from TF also moves positions and twists to the target frame's origin.
"""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from quat_gpu_node.batch import UNUSABLE, Array, Batch, Kind, Samples, Want, rows_by_code
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import IDENTITY, Device, Recipe
from quat_gpu_node.compute.links import INVERTED, LinkRole
from quat_gpu_node.pipeline.frame_rotations import FrameRotations
from quat_gpu_node.pipeline.px4 import UNKNOWN_VARIANCE, imu_columns, odometry_columns, without_nan
from quat_gpu_node.tf.wait_queue import LINKS, POSITIONS

# As in imu_transformer, an orientation's covariance is about the world's axes, so a mount leaves it alone.
_IN_THE_WORLD = ("position", "pose_covariance", "orientation_covariance")
_IN_THE_BODY = (
    *("angular_velocity", "linear_velocity", "twist_covariance"),
    *("gyro", "accel", "gyro_covariance", "accel_covariance"),
)
_WITH_THE_BODY = (*_IN_THE_BODY, "mag")
NOT_REPORTED = -1.0
_AS_THEY_ARE = (Recipe(),)
_PAIR_LINKS, _MOUNT_LINKS = LINKS[LinkRole.INPUT], LINKS[LinkRole.MOUNT]
_EYE, _UNKNOWN_POSE = np.eye(3), (np.eye(6) * UNKNOWN_VARIANCE).ravel()
_CROSS = np.cross(_EYE[:, None], _EYE).transpose(0, 2, 1).reshape(3, 9)


def corrected_columns(frames: FrameRotations, device: Device, batch: Batch) -> dict[str, Array]:
    """Every field of `corrected` except the quaternion. The batch must not have been zeroed."""
    samples, kind = batch.samples, frames.source.kind
    columns, arms = in_output_frames(frames, device, samples, given_columns(kind, device, samples))
    if arms is not None:
        columns |= at_target_origin(arms, batch, columns)
    if kind is Kind.PX4_ODOMETRY:
        without_nan(columns := _writable(columns))
    if len(batch.lock_marks) < len(batch):
        missing = batch.result.flags & UNUSABLE != 0
        for name in columns.keys() & {"orientation_covariance", "pose_covariance"}:
            columns[name] = _without_orientation(missing, columns[name])
    return columns


def given_columns(kind: Kind, device: Device, samples: Samples) -> dict[str, Array]:
    """The rest of each message as ROS has it, still in the input's frames."""
    if kind is Kind.PX4_ATTITUDE:
        return imu_columns(len(samples))
    if kind is Kind.PX4_ODOMETRY:
        return odometry_columns(device, samples)
    if _PAIR_LINKS in samples.extras:
        return {"position": _composed(device, samples.extras, LinkRole.INPUT)[1]}
    return {name: samples.extras[name] for name in _IN_THE_WORLD + _IN_THE_BODY if name in samples.extras}


def in_output_frames(
    frames: FrameRotations, device: Device, samples: Samples, columns: dict[str, Array]
) -> tuple[dict[str, Array], Array | None]:
    """These columns of the rows, rotated without any zero, and the lever arms if a position needs them."""
    recipes, recipe_index = frames.recipes(samples, zeroed=False)
    if recipe_index is None:
        columns = columns | _rotated(recipes[0], columns)
    else:
        columns = _writable(columns)
        for place, rows in rows_by_code(recipe_index):
            for name, values in _rotated(recipes[place], {n: c[rows] for n, c in columns.items()}).items():
                columns[name][rows] = values
    if _MOUNT_LINKS not in samples.extras:
        return columns, frames.fixed_lever_arms(samples) if "position" in columns else None
    inverses, offsets = _composed(device, samples.extras, LinkRole.MOUNT)
    mounts = inverses.transpose(0, 2, 1)
    columns |= {name: _rotated_by_row(mounts, columns[name]) for name in columns.keys() & _WITH_THE_BODY}
    has_arms = "position" in columns and offsets.any()
    return columns, -(mounts @ offsets[:, :, None])[:, :, 0] if has_arms else None


def _composed(device: Device, extras: dict[str, Array], role: LinkRole) -> tuple[Array, Array]:
    """The (N, 3, 3) rotations and (N, 3) translations of each row's links of one role."""
    links = extras[LINKS[role]]
    # Only `corrected` and `Want.POSE` have the translations looked up.
    positions = extras[POSITIONS[role]] if POSITIONS[role] in extras else np.zeros((*links.shape[:2], 3))
    singly = links.reshape(-1, 1, links.shape[2])
    quat = device.process(
        np.full((len(singly), 4), IDENTITY, np.float32), _AS_THEY_ARE, Want.QUAT, links=singly
    ).quat
    matrices = _matrices(quat).reshape(*links.shape[:2], 3, 3)
    offsets = positions[..., None]
    offsets = np.where(links[:, :, INVERTED, None, None], -(matrices @ offsets), offsets)
    matrix, offset = matrices[:, 0], offsets[:, 0]
    for place in range(1, links.shape[1]):
        matrix, offset = matrix @ matrices[:, place], offset + matrix @ offsets[:, place]
    return matrix, offset[:, :, 0]


def _matrices(quat: Array) -> Array:
    """(N, 4) unit quaternions to (N, 3, 3), in float64, so that a position keeps its digits."""
    quat = quat.astype(np.float64)
    cross = _cross_matrices(quat[:, :3])
    scale = 2 / np.square(quat).sum(axis=1)
    return np.asarray(_EYE + scale[:, None, None] * (quat[:, 3, None, None] * cross + cross @ cross))


def _cross_matrices(vectors: Array) -> Array:
    """(N, 3) to the (N, 3, 3) matrices that take the cross product with each from the left."""
    return np.asarray(vectors.dot(_CROSS)).reshape(-1, 3, 3)


def _writable(columns: dict[str, Array]) -> dict[str, Array]:
    return {
        name: np.array(column, np.promote_types(column.dtype, np.int64)) for name, column in columns.items()
    }


def _rotated(recipe: Recipe, columns: dict[str, Array]) -> dict[str, Array]:
    """The columns that the recipe's two rotations change."""
    spans, matrix, markers = rotation_of(recipe, tuple(columns))
    product = rotated_together(matrix, markers, [columns[name] for name in spans]) if spans else matrix
    return {name: product[:, span] for name, span in spans.items()}


def rotated_together(matrix: Array, markers: list[slice], columns: list[Array]) -> Array:
    """The columns side by side, rotated in one product. The first two arguments are from `rotation_of`."""
    given = np.concatenate(columns, axis=1)
    # For one row, Python looks for a NaN or a marker more quickly than NumPy does.
    if len(given) == 1 and math.isfinite(sum(row := given.tolist()[0])) and NOT_REPORTED not in row:
        return np.asarray(given.dot(matrix.T))
    product = multiply(matrix, given)
    for span in markers if 1 in (given == NOT_REPORTED).tobytes() else ():
        np.copyto(product[:, span], given[:, span], where=given[:, span.start, None] == NOT_REPORTED)
    return product


@lru_cache(maxsize=256)
def rotation_of(recipe: Recipe, names: tuple[str, ...]) -> tuple[dict[str, slice], Array, list[slice]]:
    """Where each changed column lies in a row of them all, the matrix for that row, and its covariances."""
    blocks = {}
    for rotation, turned in ((recipe.pre, _IN_THE_WORLD), (rotations.inverse(recipe.post), _WITH_THE_BODY)):
        for name in () if rotations.is_identity(rotation) else filter(turned.__contains__, names):
            block = np.kron(
                np.eye(2 if name.startswith(("pose_", "twist_")) else 1), rotations.to_matrix(rotation)
            )
            # This takes a flattened covariance C to R·C·Rᵀ.
            blocks[name] = np.kron(block, block) if name.endswith("covariance") else block
    edges = list(accumulate(map(len, blocks.values()), initial=0))
    spans = {name: slice(*ends) for name, ends in zip(blocks, pairwise(edges), strict=True)}
    matrix = np.zeros((edges[-1], edges[-1]))
    for name, span in spans.items():
        matrix[span, span] = blocks[name]
    return spans, matrix, [span for name, span in spans.items() if name.endswith("covariance")]


def _rotated_by_row(rotation: Array, column: Array) -> Array:
    """Vectors or flattened covariances, each by its own (3, 3) matrix."""
    if column.shape[1] == 3:
        return _product(rotation, column[:, :, None])[:, :, 0]
    return _propagate(rotation if column.shape[1] == 9 else np.kron(np.eye(2), rotation), column)


def at_target_origin(arms: Array, batch: Batch, columns: dict[str, Array]) -> dict[str, Array]:
    """The columns that change as the point moves from the sensor, which is at `arms` in the rigid body."""
    lost = batch.result.flags & UNUSABLE != 0
    in_the_world = (_matrices(batch.result.quat) @ arms[:, :, None])[:, :, 0]
    in_the_world[lost] = 0
    moved = {"position": columns["position"] - in_the_world}
    if "pose_covariance" in columns:
        moved["pose_covariance"] = _propagate(_lever_jacobians(in_the_world), columns["pose_covariance"])
        # Without an orientation, the position is still the sensor's.
        moved["pose_covariance"][lost] = _UNKNOWN_POSE
    if "linear_velocity" in columns:
        turning = _product(_cross_matrices(arms), columns["angular_velocity"][:, :, None])[:, :, 0]
        moved["linear_velocity"] = columns["linear_velocity"] + turning
    if "twist_covariance" in columns:
        moved["twist_covariance"] = _propagate(_lever_jacobians(arms), columns["twist_covariance"])
    return moved


def _lever_jacobians(arms: Array) -> Array:
    """(N, 6, 6): a small turn or an angular velocity a at the sensor adds arm × a at the origin."""
    jacobians = np.eye(6)[None].repeat(len(arms), axis=0)
    jacobians[:, :3, 3:] = _cross_matrices(arms)
    return jacobians


def _propagate(jacobians: Array, covariance: Array) -> Array:
    """J·C·Jᵀ for each flattened covariance C."""
    left = _product(jacobians, covariance.reshape(-1, *jacobians.shape[1:]))
    both = _product(jacobians, left.transpose(0, 2, 1)).transpose(0, 2, 1).reshape(covariance.shape)
    return np.where(covariance[:, :1] == NOT_REPORTED, covariance, both)


def _product(weights: Array, values: Array) -> Array:
    """Stacks of matrices, multiplied. As in `multiply`, a weight of zero ignores a NaN or infinity."""
    if 0 not in np.isfinite(values).tobytes():
        return np.asarray(weights @ values)
    with np.errstate(invalid="ignore"):
        terms = np.where(weights[..., None] == 0, 0, weights[..., None] * values[:, None])
        return np.asarray(terms.sum(axis=2))


def multiply(matrix: Array, rows: Array) -> Array:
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
    """Tell a filter not to use the zero quaternion that goes out in place of an invalid one.

    With `target_frame`, the position then stays that of the sensor, and is marked as unknown too.
    """
    covariance = covariance.astype(np.float64)
    if covariance.shape[1] == 9:
        covariance[missing] = [NOT_REPORTED] + [0.0] * 8
    else:
        square = covariance.reshape(-1, 6, 6)
        square[missing, 3:, :] = square[missing, :, 3:] = 0
        square[missing, 3:, 3:] = np.eye(3) * UNKNOWN_VARIANCE
    return covariance
