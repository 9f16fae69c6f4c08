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
from quat_gpu_node.compute.links import FRACTION, INVERTED, ROLE, LinkRole

_CONJUGATE = np.array([-1.0, -1.0, -1.0, 1.0])


class ScipyDevice(Device):
    """A `Device` that needs no OpenGL."""

    def __init__(self, dtype: type = np.float32) -> None:
        self._dtype, self._max_angle = dtype, tolerances.MAX_OUTER_ANGLE[dtype]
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
        links: Array | None = None,
    ) -> Result:
        if not len(quat):
            return self.process(np.array([IDENTITY]), recipes, want).take(slice(0))
        chosen = np.zeros(1, int) if recipe_index is None else recipe_index

        def column(name: str) -> Array:
            return np.array([getattr(recipe, name) for recipe in recipes])[chosen]

        mount = None
        if links is not None:
            is_replaced = (links[:, :, ROLE] == LinkRole.INPUT).any(axis=1)
            given, mount, pre = (self._product(links, role) for role in LinkRole)
            quat = np.where(is_replaced[:, None], given, quat)
        q, norm = tolerances.unit(quat)
        q = np.where(column("wxyz")[:, None], np.roll(q, -1, axis=1), q)
        q = np.where(column("invert")[:, None], q * _CONJUGATE, q)
        rotation, valid = _rotations(q)
        factors = (mount, False), (column("pre"), True), (column("post"), False), (pre, True), (post, False)
        for factor, on_left in factors:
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

        middle = by_sequence(_from_midway, matrix)
        locked = np.abs(middle) > lock_angle
        flags = (
            locked * int(Flag.GIMBAL_LOCK)
            + (np.abs(middle) > near_lock_angle) * int(Flag.NEAR_LOCK)
            + (np.abs(norm - 1) > tolerances.UNIT_TOLERANCE) * int(Flag.NOT_UNIT)
        )
        angles = NOT_WANTED
        if want & Want.RPY:
            at_pole = np.abs(middle) > np.pi / 2 - tolerances.POLE_ROUNDING[self._dtype]
            snap, limit = at_pole | (locked & column("snap_at_lock")), self._max_angle
            angles = by_sequence(_angles, matrix, middle.clip(-limit / 2, limit / 2), snap).clip(
                -limit, limit
            )
        return Result(
            self._finished(rotation.as_quat(), valid) if want & Want.QUAT else NOT_WANTED,
            self._finished(matrix, valid) if want & Want.MATRIX else NOT_WANTED,
            self._finished(angles, valid) if want & Want.RPY else NOT_WANTED,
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
            return np.empty((0, 3), self._dtype)
        rotation, valid = _rotations(np.broadcast_to(quat, (len(vectors), 4)))
        with np.errstate(all="ignore"):
            turned = rotation.apply(vectors.astype(np.float64))
        return self._finished(turned, valid & self._fits(vectors).all(axis=1))

    def nlerp(self, a: Array, b: Array, t: Array) -> Array:
        (start, _), (end, _) = tolerances.unit(a), tolerances.unit(b)
        end[(start * end).sum(axis=1) < 0] *= -1
        with np.errstate(all="ignore"):
            blend, _ = tolerances.unit(start + t.astype(self._dtype)[:, None] * (end - start))
        return self._finished(blend, np.asarray(start.any(axis=1) & end.any(axis=1) & blend.any(axis=1)))

    def slerp(self, a: Array, b: Array, t: Array) -> Array:
        if not len(t):
            return np.empty((0, 4), self._dtype)
        (start, start_valid), (end, end_valid) = _rotations(a), _rotations(b)
        finite = self._fits(t)
        turn = (start.inv() * end).as_rotvec() * np.where(finite, t, 0).astype(np.float64)[:, None]
        return self._finished(
            (start * Rotation.from_rotvec(turn)).as_quat(), start_valid & end_valid & finite
        )

    def angle_between(self, a: Array, b: Array) -> Array:
        if not len(a):
            return np.empty(0, self._dtype)
        (start, start_valid), (end, end_valid) = _rotations(a), _rotations(b)
        return self._finished(
            (start.inv() * end).magnitude().clip(0, self._max_angle), start_valid & end_valid
        )

    def quat_from_angles(self, revolutions: Array, euler: str) -> Array:
        if not len(revolutions):
            return np.empty((0, 4), self._dtype)
        sequence, valid = SEQUENCES[euler], np.asarray(self._fits(revolutions).all(axis=1))
        radians = np.where(valid[:, None], revolutions[:, sequence.columns], 0) * (2 * np.pi)
        return self._finished(Rotation.from_euler(sequence.intrinsic_name, radians).as_quat(), valid)

    def _product(self, links: Array, role: LinkRole) -> Array:
        """(N, 4): each row's links of one role, interpolated and multiplied."""
        product = Rotation.identity(len(links))
        for link in links.transpose(1, 0, 2):
            quat = self.slerp(link[:, :4], link[:, 4:8], link[:, FRACTION])
            quat = np.where(link[:, INVERTED, None], quat * _CONJUGATE, quat)
            product *= Rotation.from_quat(np.where(link[:, ROLE, None] == role, quat, IDENTITY))
        return np.asarray(product.as_quat())

    def _fits(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(np.isfinite(values.astype(self._dtype)))

    def _finished(self, values: Array, valid: Array) -> Array:
        with np.errstate(all="ignore"):
            result: Array = values.astype(self._dtype, order="C")
        result += 0.0  # Turns -0.0 into 0.0.
        result[~valid] = np.nan
        return result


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


def _angles(sequence: EulerSequence, matrix: Array, from_midway: Array, snap: Array) -> Array:
    """SciPy's own are not exact near a pole. Here the last angle is found with the first taken out."""
    world, middle, body = np.eye(3)[list(sequence.axes)]
    start = np.cross(middle, body) if sequence.is_repeated else body
    axis = matrix[:, :, sequence.body_axis]
    first = np.where(snap, 0, np.arctan2(axis @ np.cross(world, start), axis @ start))
    turned = np.outer(np.cos(first), middle) + np.outer(np.sin(first), np.cross(world, middle))
    row = np.einsum("ni,nij->nj", turned, matrix)
    last = np.arctan2(-sequence.handedness * row[:, sequence.third_axis], row[:, sequence.middle_axis])
    angles = np.column_stack([first, from_midway + np.pi / 2 * sequence.is_repeated, last])
    return angles[:, np.argsort(sequence.columns)]
