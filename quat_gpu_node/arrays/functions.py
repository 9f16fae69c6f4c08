"""The array functions.

Quaternions are (x, y, z, w) unless `order` says otherwise, and are normalised before use. An argument is an
array, a table with named columns, or a SciPy `Rotation`. Its leading axes, written `...`, broadcast as in
NumPy. Results are new arrays, of float32 unless `dtype` says otherwise; an invalid row gives NaN.

A quaternion is invalid if it is zero, NaN, infinite or masked; a vector, an angle or a `t`, if it is not
finite in the result's type; and a matrix, if the cosine between two columns is above 0.002.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from quat_gpu_node.arrays.arguments import (
    ANGLES,
    MATRIX,
    NUMBER,
    QUAT,
    VECTOR,
    Shape,
    broadcast,
    is_one_row_repeated,
    rows,
)
from quat_gpu_node.arrays.options import Keywords, Options, check
from quat_gpu_node.batch import Array, Result, Want
from quat_gpu_node.compute import Recipe, averaging
from quat_gpu_node.errors import InputError

if TYPE_CHECKING:
    from typing_extensions import Unpack

Values: TypeAlias = Any
"""An array or nested list, a table, or a SciPy `Rotation`."""

_QUAT_ALONE, _MATRIX_ALONE, _RPY_ALONE = (want | Want.NO_FLAGS for want in (Want.QUAT, Want.MATRIX, Want.RPY))


def process(
    quats: Values, pre: Values | None = None, post: Values | None = None, **keywords: Unpack[Keywords]
) -> Result:
    """`pre ⊗ quats ⊗ post` as quaternions (..., 4), matrices (..., 3, 3), angles (..., 3) and flags."""
    options = check(keywords)
    factors = {name: (value, QUAT) for name, value in (("pre", pre), ("post", post)) if value is not None}
    (quat, *others), shape = broadcast(options, quats=(quats, QUAT), **factors)
    result = _composed(quat, dict(zip(factors, others, strict=True)), Want.ALL, options)
    return Result(
        _quats(result.quat, shape, options),
        _shaped(result.matrix, shape),
        _angles(result.rpy, shape, options),
        _shaped(result.flags, shape),
    )


def compose(a: Values, b: Values, **keywords: Unpack[Keywords]) -> Array:
    """The Hamilton product `a ⊗ b`, (..., 4): the rotation `b`, then `a`."""
    options = check(keywords)
    (left, right), shape = broadcast(options, a=(a, QUAT), b=(b, QUAT))
    quat, factors = (right, {"pre": left}) if is_one_row_repeated(left) else (left, {"post": right})
    return _quats(_composed(quat, factors, _QUAT_ALONE, options).quat, shape, options)


def inverse(q: Values, **keywords: Unpack[Keywords]) -> Array:
    """The rotations that undo these, (..., 4): the unit quaternions with x, y and z negated."""
    options = check(keywords)
    quat, shape = rows("q", q, QUAT, options)
    recipes = _changed(options.recipe, invert=True)
    return _quats(options.open_device().process(quat, recipes, _QUAT_ALONE).quat, shape, options)


def matrix_from_quat(q: Values, **keywords: Unpack[Keywords]) -> Array:
    """Rotation matrices, (..., 3, 3), row-major and acting on column vectors."""
    options = check(keywords)
    quat, shape = rows("q", q, QUAT, options)
    return _shaped(options.open_device().process(quat, (options.recipe,), _MATRIX_ALONE).matrix, shape)


def rpy_from_quat(q: Values, **keywords: Unpack[Keywords]) -> Array:
    """Roll, pitch and yaw, (..., 3): the angles about X, Y and Z, in radians unless `degrees` is set.

    By default `R = Rz(yaw) Ry(pitch) Rx(roll)`, with pitch in [−π/2, π/2] and the others in [−π, π]. `euler`
    names another sequence. Where that repeats an axis, the angles are in the sequence's order.
    """
    options = check(keywords)
    quat, shape = rows("q", q, QUAT, options)
    return _angles(options.open_device().process(quat, (options.recipe,), _RPY_ALONE).rpy, shape, options)


def rpy_from_matrix(m: Values, **keywords: Unpack[Keywords]) -> Array:
    """As `rpy_from_quat`, from (..., 3, 3) matrices whose columns are normalised first.

    One with skew, a reflection or a zero column is invalid.
    """
    options = check(keywords)
    matrix, shape = rows("m", m, MATRIX, options)
    return _angles(
        options.open_device().process_matrices(matrix, options.recipe, _RPY_ALONE).rpy, shape, options
    )


def quat_from_rpy(rpy: Values, **keywords: Unpack[Keywords]) -> Array:
    """Quaternions, (..., 4), from (..., 3) angles of any size, in the order that `rpy_from_quat` gives."""
    options = check(keywords)
    angles, shape = rows("rpy", rpy, ANGLES, options)
    with np.errstate(all="ignore"):
        revolutions = np.divide(angles, 360 if options.degrees else 2 * math.pi, dtype=np.float64)
        if not -1 <= revolutions.min(initial=0) <= revolutions.max(initial=0) <= 1:
            # Float32 would lose the fraction of an unwrapped angle. The period is two revolutions.
            revolutions -= 2 * np.rint(revolutions / 2)
    return _quats(options.open_device().quat_from_angles(revolutions, options.recipe.euler), shape, options)


def quat_from_matrix(m: Values, **keywords: Unpack[Keywords]) -> Array:
    """Quaternions, (..., 4), with w ≥ 0, from matrices as `rpy_from_matrix` takes them."""
    options = check(keywords)
    matrix, shape = rows("m", m, MATRIX, options)
    return _quats(
        options.open_device().process_matrices(matrix, options.recipe, _QUAT_ALONE).quat, shape, options
    )


def rotate(q: Values, vectors: Values, **keywords: Unpack[Keywords]) -> Array:
    """Vectors, (..., 3), rotated by quaternions: from the body frame into the world frame.

    Without `dtype`, the result is float64 unless float32 can hold every value of the vectors' type.
    """
    options = check(keywords)
    (quat, points), shape = broadcast(options, q=(q, QUAT), vectors=(vectors, VECTOR))
    device = options.open_device(np.float64 if points.itemsize > 4 else np.float32)
    return _shaped(device.rotate(quat[:1] if is_one_row_repeated(quat) else quat, points), shape)


def nlerp(a: Values, b: Values, t: Values, **keywords: Unpack[Keywords]) -> Array:
    """The normalised blend, (..., 4), from `a` at `t` = 0 to `b` at 1, along the short arc."""
    options = check(keywords)
    arrays, shape = broadcast(options, a=(a, QUAT), b=(b, QUAT), t=(t, NUMBER))
    return _quats(options.open_device().nlerp(*arrays), shape, options)


def slerp(a: Values, b: Values, t: Values, **keywords: Unpack[Keywords]) -> Array:
    """As `nlerp`, at a constant angular speed."""
    options = check(keywords)
    arrays, shape = broadcast(options, a=(a, QUAT), b=(b, QUAT), t=(t, NUMBER))
    return _quats(options.open_device().slerp(*arrays), shape, options)


def angle_between(a: Values, b: Values, **keywords: Unpack[Keywords]) -> Array:
    """The angle, (...), of the rotation that takes `a` to `b`: from 0 to π, or to 180 with `degrees`."""
    options = check(keywords)
    arrays, shape = broadcast(options, a=(a, QUAT), b=(b, QUAT))
    return _angles(options.open_device().angle_between(*arrays), shape, options)


def mean(
    q: Values, weights: Values | None = None, axis: int | Shape | None = None, **keywords: Unpack[Keywords]
) -> Array:
    """The mean rotation, with w ≥ 0: the one whose matrix is nearest to all others in least squares.

    `axis` counts among the leading axes; None takes them all and gives (4,). A row of weight 0 is left out.
    The mean is NaN if another row is invalid, if no row is left, or if several rotations are equally near.
    """
    options = check(keywords)
    weighting = {} if weights is None else {"weights": (weights, NUMBER)}
    arrays, shape = broadcast(options, q=(q, QUAT), **weighting)
    if weighting and (arrays[1] < 0).any():
        raise InputError("weights must not be negative")
    try:
        averaged = np.arange(len(shape))[slice(None) if axis is None else np.ravel(axis).tolist()].tolist()
    except IndexError:
        raise InputError(f"axis {axis!r} is not an axis of the leading shape {shape}") from None
    kept = [each for each in range(len(shape)) if each not in averaged]
    kept_shape = tuple(shape[each] for each in kept)
    groups = math.prod(kept_shape), math.prod(shape[each] for each in set(averaged))

    def grouped(array: Array) -> Array:
        moved = np.moveaxis(array.reshape(shape + array.shape[1:]), kept, range(len(kept)))
        return moved.reshape(groups + array.shape[1:])

    with np.errstate(under="ignore"):
        means: Array = averaging.mean(*map(grouped, arrays)).astype(options.dtype or np.float32)
    return _quats(means, kept_shape, options)


def _composed(quat: Array, factors: dict[str, Array], want: int, options: Options) -> Result:
    """Multiply by `pre` and `post`. One that all rows share travels once, in the recipe."""
    shared = [name for name in factors if is_one_row_repeated(factors[name])]
    recipes = _changed(options.recipe, **{name: tuple(factors.pop(name)[0].tolist()) for name in shared})
    return options.open_device().process(quat, recipes, want, None, factors.get("pre"), factors.get("post"))


@lru_cache
def _changed(recipe: Recipe, **changes: Any) -> tuple[Recipe, ...]:
    return (replace(recipe, **changes),)


def _quats(quats: Array, shape: Shape, options: Options) -> Array:
    return _shaped(np.roll(quats, 1, axis=1) if options.order == "wxyz" else quats, shape)


def _angles(radians: Array, shape: Shape, options: Options) -> Array:
    if options.degrees:
        with np.errstate(under="ignore"):
            radians *= 180 / math.pi
    return _shaped(radians, shape)


def _shaped(result: Array, shape: Shape) -> Array:
    return result if len(shape) == 1 else result.reshape(shape + result.shape[1:]) if shape else result[0]
