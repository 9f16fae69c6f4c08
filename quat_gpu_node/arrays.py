"""The array functions.

Quaternions are (x, y, z, w) and are normalised before use. Each argument is one value or N of them, and
one goes with any N. Results are new float32 arrays, without the leading N where no argument has it; an
invalid row gives NaN.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from quat_gpu_node import settings
from quat_gpu_node.batch import Array, Result, Want
from quat_gpu_node.compute import Device, Recipe, open_device
from quat_gpu_node.errors import InputError, SettingsError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

_QUAT, _MATRIX, _VECTOR, _NUMBER = (4,), (3, 3), (3,), ()
_DEFAULT_RECIPES = (Recipe(),)


class Options(TypedDict, total=False):
    """The settings that the array functions take as keywords."""

    device: str | int
    snap_at_lock: bool
    lock_threshold: float
    near_lock_deg: float


def process(
    quats: ArrayLike, pre: ArrayLike | None = None, post: ArrayLike | None = None, **options: Unpack[Options]
) -> Result:
    """`pre ⊗ quats ⊗ post` as a quaternion (N, 4), a matrix (N, 3, 3), angles (N, 3) and flags (N,)."""
    factors = {name: (value, _QUAT) for name, value in (("pre", pre), ("post", post)) if value is not None}
    (quat, *rows), single = _rows(quats=(quats, _QUAT), **factors)
    result = _composed(quat, dict(zip(factors, rows, strict=True)), Want.ALL, options)
    return Result(result.quat[0], result.matrix[0], result.rpy[0], result.flags[0]) if single else result


def compose(a: ArrayLike, b: ArrayLike, **options: Unpack[Options]) -> Array:
    """The Hamilton product `a ⊗ b`, (N, 4): the rotation `b`, then `a`."""
    (left, right), single = _rows(a=(a, _QUAT), b=(b, _QUAT))
    quat, factors = (right, {"pre": left}) if _repeats(left) else (left, {"post": right})
    return _shaped(_composed(quat, factors, Want.QUAT, options).quat, single)


def matrix_from_quat(q: ArrayLike, **options: Unpack[Options]) -> Array:
    """Rotation matrices, (N, 3, 3), row-major and acting on column vectors."""
    device, recipes = _configure(options)
    (quat,), single = _rows(q=(q, _QUAT))
    return _shaped(device.process(quat, recipes, Want.MATRIX).matrix, single)


def rpy_from_quat(q: ArrayLike, **options: Unpack[Options]) -> Array:
    """Roll, pitch and yaw in radians, (N, 3), where `R = Rz(yaw) Ry(pitch) Rx(roll)`.

    Roll and yaw are in [−π, π], and pitch is in [−π/2, π/2].
    """
    device, recipes = _configure(options)
    (quat,), single = _rows(q=(q, _QUAT))
    return _shaped(device.process(quat, recipes, Want.RPY).rpy, single)


def rpy_from_matrix(m: ArrayLike, **options: Unpack[Options]) -> Array:
    """As `rpy_from_quat`, from (N, 3, 3) matrices whose columns are normalised first.

    One with skew, a reflection or a zero column is invalid.
    """
    device, recipes = _configure(options)
    (matrix,), single = _rows(m=(m, _MATRIX))
    return _shaped(device.process_matrices(matrix, recipes[0], Want.RPY).rpy, single)


def rotate(q: ArrayLike, vectors: ArrayLike, **options: Unpack[Options]) -> Array:
    """Vectors, (N, 3), turned by quaternions: from the body frame into the world frame."""
    device, _ = _configure(options)
    (quat, points), single = _rows(q=(q, _QUAT), vectors=(vectors, _VECTOR))
    return _shaped(device.rotate(quat[:1] if _repeats(quat) else quat, points), single)


def nlerp(a: ArrayLike, b: ArrayLike, t: ArrayLike, **options: Unpack[Options]) -> Array:
    """The normalised blend, (N, 4), from `a` at `t` = 0 to `b` at 1, along the short arc."""
    device, _ = _configure(options)
    arrays, single = _rows(a=(a, _QUAT), b=(b, _QUAT), t=(t, _NUMBER))
    return _shaped(device.nlerp(*arrays), single)


def slerp(a: ArrayLike, b: ArrayLike, t: ArrayLike, **options: Unpack[Options]) -> Array:
    """As `nlerp`, at a constant angular speed."""
    device, _ = _configure(options)
    arrays, single = _rows(a=(a, _QUAT), b=(b, _QUAT), t=(t, _NUMBER))
    return _shaped(device.slerp(*arrays), single)


def _composed(quat: Array, factors: dict[str, Array], want: int, options: Options) -> Result:
    """Multiply by `pre` and `post`. One that all rows share travels once, in the recipe."""
    device, recipes = _configure(options)
    fixed = {name: tuple(factors.pop(name)[0].tolist()) for name in list(factors) if _repeats(factors[name])}
    if fixed:
        recipes = _with_factors(recipes[0], **fixed)
    return device.process(quat, recipes, want, None, factors.get("pre"), factors.get("post"))


@lru_cache
def _with_factors(recipe: Recipe, **factors: Any) -> tuple[Recipe, ...]:
    return (replace(recipe, **factors),)


def _repeats(rows: Array) -> bool:
    return len(rows) > 1 and rows.strides[0] == 0


def _configure(options: Options) -> tuple[Device, tuple[Recipe, ...]]:
    if not options:
        return open_device("auto"), _DEFAULT_RECIPES
    hashable = all(isinstance(value, str | int | float) for value in options.values())
    choice, recipes = (_checked if hashable else _checked.__wrapped__)(**options)
    return open_device(choice), recipes


@lru_cache(typed=True)
def _checked(**options: object) -> tuple[str, tuple[Recipe, ...]]:
    checked = settings.from_keywords(options)
    for name in options:
        if name not in Options.__annotations__:
            raise SettingsError(f"the array functions take {', '.join(Options.__annotations__)}, not {name}")
    recipe = Recipe(
        snap_at_lock=checked.snap_at_lock,
        lock_threshold=checked.lock_threshold,
        near_lock_deg=checked.near_lock_deg,
    )
    return checked.device, (recipe,)


def _rows(**arguments: tuple[object, tuple[int, ...]]) -> tuple[list[Array], bool]:
    """Each argument as the same number of rows of its shape, and whether all were single values."""
    arrays, count, single = [], 1, True
    for name, (value, shape) in arguments.items():
        array = _floats(name, value)
        if array.shape == shape:
            array = array[None]
        elif array.shape[1:] == shape or array.shape == (0,):
            array, single = array.reshape(len(array), *shape), False
        else:
            many = str(("N", *shape)).replace("'", "")
            hint = "; transpose it" if array.ndim == 2 and array.shape[:1] == shape else ""
            raise InputError(f"{name} must have shape {shape} or {many}, not {array.shape}{hint}")
        if len(array) != 1:
            if count not in (1, len(array)):
                raise InputError(f"{name} has {len(array)} rows, which do not go with the {count} before it")
            count = len(array)
        arrays.append(array)
    if count != 1:
        arrays = [a if len(a) == count else np.broadcast_to(a, (count, *a.shape[1:])) for a in arrays]
    return arrays, single


def _floats(name: str, value: object) -> Array:
    try:
        array = np.asarray(value, np.float64 if isinstance(value, list | tuple) else None)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be an array of real numbers, with rows of one length") from None
    if array.dtype.kind not in "fiu":
        found = array.dtype if array.ndim else type(value).__name__
        raise InputError(f"{name} must hold real numbers, not {found}")
    if array.dtype.kind != "f":
        array = array.astype(np.float64)
    # asarray drops a mask, and would pass off what lies under it as data.
    mask = getattr(value, "_mask", None)
    return array if mask is None else np.where(mask, np.nan, array)


def _shaped(rows: Array, single: bool) -> Array:
    return rows[0] if single else rows
