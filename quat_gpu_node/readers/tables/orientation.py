"""Which columns hold the orientation, and in what order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quat_gpu_node.columns import Array
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.layout import Layout
from quat_gpu_node.readers.tables.names import Group, named_quaternions, numbered_quaternions, words
from quat_gpu_node.readers.tables.request import Request, describe_columns

KITTI_ROTATION = (0, 1, 2, 4, 5, 6, 8, 9, 10)
_TUM_QUATERNION = (4, 5, 6, 7)
_TOLERANCE = 0.02
_WIDEST_SEARCH = 200


class Orientation(NamedTuple):
    """Four columns in `order`, or the nine of a matrix by rows."""

    columns: tuple[int, ...]
    order: str


def find_orientation(layout: Layout, request: Request, order: str, field: str, file_name: str) -> Orientation:
    """Go by the user's words, else the header's, else the numbers. Only words can tell xyzw from wxyz."""
    if request.has_axes:
        return _with_known_axes(request.quat, order, layout)
    groups = named_quaternions(layout.names)
    if request.quat:
        for group in groups:
            if set(group.columns) == set(request.quat):
                return _with_known_axes(group.columns, order, layout, request.quat)
        return _with_unknown_axes(request.quat, order, layout)
    if named := [group for group in groups if group.says_quaternion or _is_unit(layout, group.columns)]:
        return _with_known_axes(_only(_in_field(named, field), layout), order, layout)
    if numbered := numbered_quaternions(layout.names):
        return _with_unknown_axes(_only(_in_field(numbered, field), layout), order, layout)
    if _is_kitti(layout):
        if order == "wxyz":
            raise InputError("it holds KITTI's matrices, to which --order wxyz does not apply")
        return Orientation(KITTI_ROTATION, "xyzw")
    if has_tum_shape(layout):
        # Programs write this very shape with w first, too.
        if order == "auto" and "tum" in words(file_name):
            order = "xyzw"
        return _with_unknown_axes(_TUM_QUATERNION, order, layout)
    if runs := _unit_runs(layout):
        return _with_unknown_axes(_only(runs, layout), order, layout)
    raise InputError(
        f"no quaternion was found; {describe_columns(layout)}. "
        "If it has one, give its columns' names or numbers as --columns x=A,y=B,z=C,w=D"
    )


def has_tum_shape(layout: Layout) -> bool:
    """Whether each row is a rising time, three numbers and a unit quaternion, with spaces between."""
    if layout.width != 8 or layout.separator not in " \t":
        return False
    return _is_unit(layout, _TUM_QUATERNION) and _mostly(
        np.diff(layout.numbers([0])[:, 0], prepend=-np.inf) > 0
    )


def _with_known_axes(
    xyzw: tuple[int, ...], order: str, layout: Layout, listed: Sequence[int] = ()
) -> Orientation:
    """An `order` that repeats what the names say is applied once; one that differs is refused."""
    if order == "auto":
        return Orientation(xyzw, "xyzw")
    stored = "".join("xyzw"[xyzw.index(column)] for column in listed or sorted(xyzw))
    if order != stored:
        raise InputError(
            f"--order {order} contradicts the columns {_labels(listed or sorted(xyzw), layout)}, which are "
            f"{stored}; leave it out, or give each axis its column as --columns x=A,y=B,z=C,w=D"
        )
    return Orientation(tuple(xyzw["xyzw".index(axis)] for axis in order), order)


def _with_unknown_axes(columns: tuple[int, ...], order: str, layout: Layout) -> Orientation:
    if order == "auto":
        tum = " (as in a TUM trajectory)" if has_tum_shape(layout) else ""
        raise InputError(
            f"nothing says which of the columns {_labels(columns, layout)} is w; "
            f"add --order xyzw if it is the last{tum}, or --order wxyz if it is the first"
        )
    return Orientation(columns, order)


def _in_field(groups: list[Group], field: str) -> list[tuple[int, ...]]:
    wanted = " ".join(words(field))
    exact = [group.columns for group in groups if wanted and group.stem == wanted]
    chosen = exact or [group.columns for group in groups if not wanted or f" {wanted} " in f" {group.stem} "]
    if not chosen:
        raise InputError(
            f"no quaternion is called {field!r}; there is {', '.join(repr(g.stem) for g in groups)}"
        )
    return chosen


def _only(choices: list[tuple[int, ...]], layout: Layout) -> tuple[int, ...]:
    if len(choices) > 1:
        options = " or ".join(f"--columns {_labels(sorted(columns), layout)}" for columns in choices)
        raise InputError(f"{len(choices)} sets of columns could be the quaternion; choose with {options}")
    return choices[0]


def _labels(columns: Sequence[int], layout: Layout) -> str:
    return ",".join(map(layout.label, columns))


def _unit_runs(layout: Layout) -> list[tuple[int, ...]]:
    runs = (tuple(range(start, start + 4)) for start in range(min(layout.width, _WIDEST_SEARCH) - 3))
    return [run for run in runs if _is_unit(layout, run)]


def _is_unit(layout: Layout, columns: Sequence[int]) -> bool:
    norm = np.hypot.reduce(layout.numbers(columns), axis=1)
    return _mostly(abs(norm[norm > 0] - 1) < _TOLERANCE)


def _is_kitti(layout: Layout) -> bool:
    if layout.width != 12:
        return False
    matrices = layout.numbers(KITTI_ROTATION).reshape(-1, 3, 3)
    matrices = matrices[np.isfinite(matrices).all(axis=(1, 2))].clip(-2, 2)
    return _mostly(abs(matrices @ matrices.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2)) < _TOLERANCE)


def _mostly(holds: Array) -> bool:
    return bool(holds.size and holds.mean() >= 0.75)
