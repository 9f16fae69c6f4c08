"""The device of last resort: SciPy does the maths, and only the flag and lock rules are repeated."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy
from scipy.spatial.transform import Rotation

from quat_gpu_node.angles import SEQUENCES, EulerSequence
from quat_gpu_node.batch import NOT_WANTED, Array, Flag, Result, Want
from quat_gpu_node.compute import tolerances
from quat_gpu_node.compute.device import IDENTITY, Device, Recipe

_CONJUGATE = np.array([-1.0, -1.0, -1.0, 1.0])
_OFF_EVERY_POLE = (1.0, 2.0, 3.0, 5.0)


class ScipyDevice(Device):
    """A `Device` that needs no OpenGL."""

    def __init__(self) -> None:
        self.name = f"SciPy {scipy.__version__}"
        self.kind = "cpu"
        self.notes: list[str] = []

    def process(
        self,
        quat: Array,
        recipes: tuple[Recipe, ...],
        want: int,
        recipe_index: Array | None = None,
        pre: Array | None = None,
        post: Array | None = None,
    ) -> Result:
        if not len(quat):
            return self.process(np.array([IDENTITY]), recipes, want).take(slice(0))
        chosen = np.zeros(1, int) if recipe_index is None else recipe_index

        def column(name: str) -> Array:
            return np.array([getattr(recipe, name) for recipe in recipes])[chosen]

        q, norm = tolerances.unit(quat)
        q = np.where(column("wxyz")[:, None], np.roll(q, -1, axis=1), q)
        q = np.where(column("invert")[:, None], q * _CONJUGATE, q)
        rotation, valid = _rotations(q)
        for factor, on_left in ((column("pre"), True), (column("post"), False), (pre, True), (post, False)):
            if factor is not None and (factor != IDENTITY).any():
                other, other_valid = _rotations(factor)
                rotation, valid = other * rotation if on_left else rotation * other, valid & other_valid

        lock_angle, near_lock_angle = np.array([tolerances.lock_angles(recipe) for recipe in recipes])[
            chosen
        ].T
        matrix = rotation.as_matrix()

        def by_sequence(function: Callable[..., Array], *columns: Array) -> Array:
            first, *others = dict.fromkeys(recipe.euler for recipe in recipes)
            values = function(SEQUENCES[first], *columns)
            for euler in others:
                if (rows := np.broadcast_to(column("euler") == euler, len(quat))).any():
                    values[rows] = function(SEQUENCES[euler], *(each[rows] for each in columns))
            return values

        middle, quat = by_sequence(_from_midway, matrix), rotation.as_quat()
        locked = np.abs(middle) > lock_angle
        flags = (
            locked * int(Flag.GIMBAL_LOCK)
            + (np.abs(middle) > near_lock_angle) * int(Flag.NEAR_LOCK)
            + (np.abs(norm - 1) > tolerances.UNIT_TOLERANCE) * int(Flag.NOT_UNIT)
        )
        snap = (np.abs(middle) > np.pi / 2 - tolerances.POLE_ROUNDING) | (locked & column("snap_at_lock"))
        angles = by_sequence(_angles, quat, matrix, middle, snap) if want & Want.RPY else NOT_WANTED
        return Result(
            _finished(quat, valid) if want & Want.QUAT else NOT_WANTED,
            _finished(matrix, valid) if want & Want.MATRIX else NOT_WANTED,
            _finished(angles, valid) if want & Want.RPY else NOT_WANTED,
            np.where(valid, flags, int(Flag.INVALID)).astype(np.uint8),
        )

    def process_matrices(self, matrix: Array, recipe: Recipe, want: int) -> Result:
        columns, _ = tolerances.unit(matrix, axis=1)
        skew = np.abs(columns.transpose(0, 2, 1) @ columns - np.eye(3)).max(axis=(1, 2))
        valid = (skew <= tolerances.SKEW_TOLERANCE) & (np.linalg.det(columns) > 0)
        quat = np.zeros((len(matrix), 4))
        if valid.any():
            quat[valid] = Rotation.from_matrix(columns[valid]).as_quat()
        quat[quat[:, 3] < 0] *= -1
        return self.process(np.roll(quat, 1, axis=1) if recipe.wxyz else quat, (recipe,), want)

    def rotate(self, quat: Array, vectors: Array) -> Array:
        if not len(vectors):
            return np.empty((0, 3), np.float32)
        rotation, valid = _rotations(np.broadcast_to(quat, (len(vectors), 4)))
        with np.errstate(all="ignore"):
            turned = rotation.apply(vectors.astype(np.float64))
        return _finished(turned, valid & _fits_float32(vectors).all(axis=1))

    def nlerp(self, a: Array, b: Array, t: Array) -> Array:
        (start, _), (end, _) = tolerances.unit(a), tolerances.unit(b)
        end[(start * end).sum(axis=1) < 0] *= -1
        with np.errstate(all="ignore"):
            blend, _ = tolerances.unit(start + t.astype(np.float32)[:, None] * (end - start))
        return _finished(blend, np.asarray(start.any(axis=1) & end.any(axis=1) & blend.any(axis=1)))

    def slerp(self, a: Array, b: Array, t: Array) -> Array:
        if not len(t):
            return np.empty((0, 4), np.float32)
        (start, start_valid), (end, end_valid) = _rotations(a), _rotations(b)
        finite = _fits_float32(t)
        turn = (start.inv() * end).as_rotvec() * np.where(finite, t, 0).astype(np.float64)[:, None]
        return _finished((start * Rotation.from_rotvec(turn)).as_quat(), start_valid & end_valid & finite)


def _rotations(quat: Array) -> tuple[Rotation, Array]:
    """SciPy refuses invalid rows, so the identity stands in for them."""
    units, _ = tolerances.unit(quat)
    valid = np.asarray(units.any(axis=1))
    units[~valid] = IDENTITY
    return Rotation.from_quat(units), valid


def _from_midway(sequence: EulerSequence, matrix: Array) -> Array:
    """The middle angle, counted from midway between its poles."""
    axis, along = matrix[:, :, sequence.body_axis], sequence.world_axis
    sign = -1 if sequence.is_repeated else -sequence.handedness
    return np.asarray(np.arctan2(sign * axis[:, along], np.hypot(axis[:, along - 1], axis[:, along - 2])))


def _angles(sequence: EulerSequence, quat: Array, matrix: Array, from_midway: Array, snap: Array) -> Array:
    # SciPy warns of rows at a pole, so it never sees one.
    rotation = Rotation.from_quat(np.where(snap[:, None], _OFF_EVERY_POLE, quat))
    angles: Array = rotation.as_euler(sequence.intrinsic_name)
    row = matrix[snap, sequence.middle_axis]
    angles[snap, 0] = 0
    angles[snap, 2] = np.arctan2(
        -sequence.handedness * row[:, sequence.third_axis], row[:, sequence.middle_axis]
    )
    limit = tolerances.MAX_MIDDLE_ANGLE
    angles[:, 1] = from_midway + np.pi / 2 if sequence.is_repeated else from_midway.clip(-limit, limit)
    angles = angles.clip(-tolerances.MAX_OUTER_ANGLE, tolerances.MAX_OUTER_ANGLE)
    return angles[:, np.argsort(sequence.columns)]


def _fits_float32(values: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.isfinite(values.astype(np.float32)))


def _finished(values: Array, valid: Array) -> Array:
    with np.errstate(all="ignore"):
        result = values.astype(np.float32, order="C")
    result += 0.0  # Turns -0.0 into 0.0.
    result[~valid] = np.nan
    return result
