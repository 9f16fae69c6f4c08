"""Tables as arguments: DataFrames, Arrow tables, structured arrays and mappings, read by column name.

Quaternions and matrices have the names that a text table may have. Angles are `roll`, `pitch` and `yaw`, or
`euler1` to `euler3`, and a unit in the name, as in `yaw_deg`, overrides `degrees`. Vectors have names that
differ only in x, y and z, or are the table's only three columns.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from quat_gpu_node import column_names
from quat_gpu_node.angles import SEQUENCES, AngleConvention
from quat_gpu_node.arrays.options import Options
from quat_gpu_node.column_names import Group
from quat_gpu_node.errors import InputError

_MOST_NAMES_SHOWN = 20


class NamedColumns(NamedTuple):
    names: list[str]
    column: Callable[[int], Any]
    """The values of the column with this number."""


def as_table(value: Any) -> NamedColumns | None:
    """The named columns of a table or of one row; None if it has none. Default pandas labels are no names."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return NamedColumns(list(value._fields), value.__getitem__)
    if hasattr(value, "iloc"):
        labels = value.axes[-1]
        if labels.dtype.kind != "O":
            return None
        return NamedColumns(
            list(map(str, labels)), lambda at: value.iloc[at if value.ndim == 1 else (slice(None), at)]
        )
    if hasattr(value, "column_names"):
        return NamedColumns(list(value.column_names), value.column)
    fields = getattr(getattr(value, "dtype", None), "names", None)
    keys = list(value if isinstance(value, Mapping) else fields or getattr(value, "columns", ()))
    return NamedColumns(list(map(str, keys)), lambda at: value[keys[at]]) if keys else None


def from_rows(argument: str, rows: Sequence[Any]) -> NamedColumns | None:
    """The columns of a list of dicts or named tuples; None for other rows."""
    if (first := as_table(rows[0])) is None:
        return None
    named = [each for each in map(as_table, rows) if each and each.names == first.names]
    if len(named) != len(rows):
        raise InputError(f"the rows of {argument} differ in their names")
    return NamedColumns(first.names, lambda at: [row.column(at) for row in named])


def quaternion_columns(argument: str, names: list[str], options: Options) -> Sequence[int]:
    """The table's quaternion columns, as x, y, z, w. `order` decides if the names do not say which is w."""
    named = column_names.named_quaternions(names)
    clear = [group for group in named if group.says_orientation]
    groups = clear or column_names.numbered_quaternions(names) or named or _whole(names, 4)
    columns = _only(argument, names, groups, "a quaternion, such as qx, qy, qz, qw")
    if groups[0] in named:
        return columns
    columns = sorted(columns)
    if options.order == "auto":
        raise InputError(
            f"the names do not say which of the columns {_listed(names, columns)} of {argument} is w; "
            'add order="xyzw" if it is the last, or order="wxyz" if it is the first'
        )
    return [columns[options.order.index(axis)] for axis in "xyzw"]


def matrix_columns(argument: str, names: list[str], _: Options) -> Sequence[int]:
    """The table's nine matrix columns, row by row."""
    return _only(argument, names, column_names.named_matrices(names), "a matrix, such as r00 to r22")


def vector_columns(argument: str, names: list[str], _: Options) -> Sequence[int]:
    groups = column_names.named_vectors(names) or _whole(names, 3)
    return _only(argument, names, groups, "a vector, such as x, y, z")


def angle_columns(argument: str, names: list[str], options: Options) -> Sequence[int]:
    wanted = AngleConvention(SEQUENCES[options.recipe.euler]).labels
    groups = column_names.named_angles(names, wanted)
    # Beside roll, pitch and yaw there may be roll_rate, pitch_rate and yaw_rate.
    plain = [group for group in groups if not group.stem]
    return _only(argument, names, plain or groups, f"the angles {', '.join(wanted)}")


def _whole(names: list[str], width: int) -> list[Group]:
    return [Group(tuple(range(width)))] if len(names) == width else []


def _only(argument: str, names: list[str], groups: list[Group], wanted: str) -> Sequence[int]:
    if not groups:
        raise InputError(
            f"{argument} has no columns for {wanted}; it has {_listed(names, range(len(names)))}"
        )
    if len(groups) > 1:
        choices = " or ".join(_listed(names, group.columns) for group in groups)
        raise InputError(f"{argument} has several sets of columns that fit; pass only {choices}")
    return groups[0].columns


def _listed(names: list[str], columns: Sequence[int]) -> str:
    more = f" and {len(columns) - _MOST_NAMES_SHOWN} more" * (len(columns) > _MOST_NAMES_SHOWN)
    return f"{[names[column] for column in columns[:_MOST_NAMES_SHOWN]]}{more}"
