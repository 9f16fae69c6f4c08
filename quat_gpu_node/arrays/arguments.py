"""What users pass, as the rows of floats that a device takes."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node import column_names
from quat_gpu_node.arrays import tables
from quat_gpu_node.arrays.options import Options
from quat_gpu_node.batch import Array
from quat_gpu_node.errors import InputError

Shape = tuple[int, ...]
_SEQUENCE = (list, tuple)
_PLAIN_ITEMS = (float, int, np.float64, *_SEQUENCE)


class Quantity(NamedTuple):
    """A kind of argument, such as quaternions or matrices."""

    shape: Shape
    """The shape of one value. The axes before these are the argument's leading shape."""
    find_columns: Callable[[str, list[str], Options], Sequence[int]] | None = None
    rotation_method: str = ""
    """The method of a SciPy `Rotation` that gives this quantity."""


QUAT = Quantity((4,), tables.quaternion_columns, "as_quat")
MATRIX = Quantity((3, 3), tables.matrix_columns, "as_matrix")
VECTOR = Quantity((3,), tables.vector_columns)
ANGLES = Quantity((3,), tables.angle_columns)
NUMBER = Quantity(())


def rows(name: str, value: object, quantity: Quantity, options: Options) -> tuple[Array, Shape]:
    """One argument as rows, and its leading shape. Quaternions become (x, y, z, w)."""
    named = None
    if type(value) is np.ndarray and value.dtype.kind == "f":
        array = value
    elif _is_plain_list(value) or (named := _by_name(name, value, quantity, options)) is None:
        array = _floats(name, value)
    else:
        array = named
    found, shape = array.shape, quantity.shape
    leading = found[: len(found) - len(shape)]
    if found != leading + shape:
        if found != (0,):
            raise _wrong_shape(name, found, shape)
        array, leading = array.reshape(0, *shape), (0,)
    if options.order == "wxyz" and quantity is QUAT and named is None:
        array = np.roll(array, -1, axis=-1)
    return array if len(leading) == 1 else array.reshape(-1, *shape) if leading else array[None], leading


def broadcast(options: Options, **arguments: tuple[object, Quantity]) -> tuple[list[Array], Shape]:
    """Each argument as the same number of rows, by NumPy's rules, and their common leading shape."""
    given, common = [], None
    for name, (value, quantity) in arguments.items():
        array, leading = rows(name, value, quantity, options)
        try:
            common = leading if common in (None, leading) else np.broadcast_shapes(common, leading)
        except ValueError:
            raise InputError(
                f"{name} has the leading shape {leading}, which cannot broadcast with the {common} before it"
            ) from None
        given.append((array, leading))
    assert common is not None
    return [array if own == common else _repeated(array, own, common) for array, own in given], common


def is_one_row_repeated(array: Array) -> bool:
    return len(array) > 1 and array.strides[0] == 0


def _repeated(array: Array, own: Shape, common: Shape) -> Array:
    """Broadcast rows to the common leading shape. A single value is repeated without copying."""
    shape = array.shape[1:]
    return np.broadcast_to(array.reshape(own + shape), common + shape).reshape(math.prod(common), *shape)


def _is_plain_list(value: Any) -> bool:
    return type(value) in _SEQUENCE and (not value or type(value[0]) in _PLAIN_ITEMS)


def _by_name(name: str, value: Any, quantity: Quantity, options: Options) -> Array | None:
    """The values of a `Rotation` or a table, which say their own order. None for anything else."""
    # Whoever has a Rotation has imported SciPy already.
    rotation: Any = getattr(sys.modules.get("scipy.spatial.transform"), "Rotation", ())
    if type(value) in _SEQUENCE and all(isinstance(each, rotation) for each in value):
        value = rotation.concatenate(value)
    if isinstance(value, rotation):
        if not quantity.rotation_method:
            raise InputError(f"{name} must hold real numbers, not a Rotation")
        return np.asarray(getattr(value, quantity.rotation_method)())
    table = tables.from_rows(name, value) if type(value) in _SEQUENCE else tables.as_table(value)
    if table is None or not quantity.find_columns:
        return None
    columns = []
    for at in quantity.find_columns(name, table.names, options):
        column = _floats(f"the column {table.names[at]!r} of {name}", table.column(at))
        degrees = column_names.states_degrees(table.names[at]) if quantity is ANGLES else None
        if degrees not in (None, options.degrees):
            column = (np.radians if degrees else np.degrees)(column, dtype=np.float64)
        columns.append(column)
    if len({column.shape for column in columns}) > 1:
        raise InputError(f"the columns of {name} differ in shape: {[column.shape for column in columns]}")
    return np.stack(columns, axis=-1).reshape(columns[0].shape + quantity.shape)


def _floats(name: str, value: Any) -> Array:
    try:
        if isinstance(value, _SEQUENCE):
            return np.array(value, np.float64)
        array = np.asarray(value)
        if array.dtype.kind == "O" and hasattr(value, "iloc"):  # pandas marks a missing cell with an object.
            array = value.astype("Float64").to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be an array of real numbers, with rows of one length") from None
    if array.dtype.kind not in "fiub":
        found = array.dtype if array.ndim else type(value).__name__
        raise InputError(f"{name} must hold real numbers, not {found}")
    if array.dtype.kind != "f":
        array = array.astype(np.result_type(array.dtype, np.float32))
    # asarray drops a mask, and would pass off what lies under it as data.
    mask = getattr(value, "_mask", None)
    return np.where(mask, np.nan, array) if isinstance(mask, np.ndarray | np.bool_) else array


def _wrong_shape(name: str, found: Shape, shape: Shape) -> InputError:
    hint = "; transpose it" if len(found) == 2 and found[:1] == shape else ""
    if shape == (3, 3) and found[-2:] in ((3, 4), (4, 4)):
        hint = f"; the rotation of a homogeneous matrix is {name}[..., :3, :3]"
    return InputError(f"{name} must have shape (..., {', '.join(map(str, shape))}), not {found}{hint}")
