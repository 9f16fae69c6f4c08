"""Which columns hold the orientation, and in what order.

A quaternion is preferred to a matrix, and both to angles. Bare `W,X,Y,Z` count only if their first rows
have unit length.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from quat_gpu_node.column_names import (
    SI_FACTORS,
    Group,
    named_angles,
    named_matrices,
    named_quaternions,
    named_vectors,
    numbered_quaternions,
    states_degrees,
    unit_key,
    words,
    written_unit,
)
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.choice import ColumnChoice
from quat_gpu_node.readers.tables.head import Head
from quat_gpu_node.readers.tables.layouts import KnownTable

_WIDEST_SEARCH = 200
"""Of columns without telling names, only the first so many are searched for an orientation."""
_LARGEST_RADIANS = 7
_NOT_AN_ANGLE = re.compile(r"rate|speed|vel|acc|gyr|dot|dps|err|\b(s|sec)\b")
_OTHER_QUANTITY = re.compile("time|acc|gyr|mag|grav|cov|position|vel|roll|pitch|yaw")
_CHANGE_OR_SPREAD = re.compile(r"\b(dq|delta|inc|offset|std(dev)?|sigma|var|(co)?variance|cov)\b")


Orientation = tuple[tuple[int, ...], str]
"""Four columns and their order, the nine of a matrix row by row, roll, pitch and yaw, or none."""


def find_orientation(
    head: Head, layout: KnownTable, choice: ColumnChoice, vectors: set[int], order: str, field: str
) -> Orientation:
    """Find the orientation's columns: by `--columns`, else the header, else the layout, else the values.

    `vectors` are the columns of an IMU, which need not have an orientation. `order` and `field` are the
    settings of those names. Numbers never decide between xyzw and wxyz.
    """
    if choice.has_axes:
        return _with_known_axes(choice.orientation, sorted(choice.orientation), order, head)
    named, numbered = named_quaternions(head.names), numbered_quaternions(head.names)
    if known := [group for group in numbered if re.fullmatch(layout.quaternion, group.stem)][:1]:
        named += [Group(tuple(c[layout.order.index(axis)] for axis in "xyzw"), stem) for c, stem in known]
        numbered = []
    matrices = [group for group in named_matrices(head.names) if head.is_rotation(group.columns, True)]
    quaternions = [group for group in named if group.says_orientation or head.is_rotation(group.columns)]
    quaternions += [group for group in numbered if head.is_rotation(group.columns)]
    angles = _angles(head, layout)
    groups = [Group(choice.orientation)] * bool(choice.orientation) or (
        (angles if layout.angles and order == "auto" else [])
        or _in_field(quaternions, field)
        or _in_field(numbered, field)
        or _in_field(matrices, field)
        or [Group(layout.orientation)] * bool(layout.columns)
        or _search(head, vectors.union(*(group.columns for group in named + numbered + angles)))
        or _in_field(angles, field)
    )
    columns = () if vectors and not groups else _only(head, groups)
    if len(columns) != 4:
        if order == "wxyz":
            content = {9: "rotation matrices", 3: "angles", 0: "no orientation"}[len(columns)]
            raise InputError(f"it contains {content}, so --order wxyz does not apply: remove that option")
        return columns, "xyzw"
    for group in named:
        if set(group.columns) == set(columns):
            return _with_known_axes(group.columns, choice.orientation or sorted(columns), order, head)
    if order != "auto":
        return columns, order
    if columns == layout.orientation and not (layout.ambiguous or head.names):
        return columns, layout.order
    hint = {layout.order: f" (as {layout.name} has it)"} if columns == layout.orientation else {}
    raise InputError(
        f"the file does not say which of the columns {head.label(*columns)} is w; "
        "add --order xyzw if it is the last"
        f"{hint.get('xyzw', '')}, or --order wxyz if it is the first{hint.get('wxyz', '')}"
        + ". An export from PX4 or ArduPilot has w first, and also needs --convention ned_frd"
        * bool(numbered)
    )


def angle_convention(
    head: Head, layout: KnownTable, choice: ColumnChoice, columns: Sequence[int]
) -> tuple[float, str, str]:
    """For roll, pitch and yaw: the factor to radians, the Euler sequence, and a note on what was assumed."""
    name = head.names[columns[0]] if head.names else ""
    in_degrees, stated = states_degrees(name), written_unit(name)
    unit = layout.units.get("angle", "") if in_degrees is None else "deg" if in_degrees else "rad"
    factor, assumed = choice.units.get("angle") or SI_FACTORS["angle"].get(unit_key(stated or unit)), {}
    if not factor:
        # Small angles in degrees look like radians, so the numbers can show only degrees.
        if stated or not (abs(head.numbers(columns)) > _LARGEST_RADIANS).any():
            raise InputError(
                f"the unit {stated and f'{stated!r} '}of the angles in {head.label(*columns)} is not known; "
                "give --columns angle_unit=deg or angle_unit=rad"
            )
        factor, assumed = SI_FACTORS["angle"]["deg"], {"degrees": "angle_unit=rad"}
    if not (choice.euler or layout.euler):
        assumed["ZYX angles, R = Rz(yaw) Ry(pitch) Rx(roll)"] = "euler=SEQUENCE"
    note = f"{head.label(*columns)} are taken as {' and as '.join(assumed)}; if not, give --columns "
    return factor, choice.euler or layout.euler or "ZYX", note + ",".join(assumed.values()) if assumed else ""


def _angles(head: Head, layout: KnownTable) -> list[Group]:
    """Each set of columns that holds roll, pitch and yaw."""
    groups = named_angles(head.names, ("roll", "pitch", "yaw"))
    if not layout.angles:
        return [group for group in groups if not _NOT_AN_ANGLE.search(group.stem)]
    groups += named_vectors(head.names)
    return [g for g in groups if re.fullmatch(layout.angles, head.names[g.columns[0]], re.IGNORECASE)][:1]


def _with_known_axes(xyzw: tuple[int, ...], listed: Sequence[int], order: str, head: Head) -> Orientation:
    """The orientation of columns whose names give their axes. An `order` that contradicts them is refused."""
    if order == "auto":
        return xyzw, "xyzw"
    stored = "".join("xyzw"[xyzw.index(column)] for column in listed)
    if order != stored:
        raise InputError(
            f"--order {order} contradicts the columns {head.label(*listed)}, which are {stored}; "
            "remove that option, or name the column of each axis with --columns x=A,y=B,z=C,w=D"
        )
    return tuple(listed), order


def _in_field(groups: list[Group], field: str) -> list[Group]:
    """The groups of columns that `field` names. Without it, all but the differences and uncertainties."""
    wanted = " ".join(words(field))
    groups = [group for group in groups if wanted or not _CHANGE_OR_SPREAD.search(group.stem)]
    exact = [group for group in groups if wanted and group.stem == wanted]
    chosen = exact or [group for group in groups if not wanted or f" {wanted} " in f" {group.stem} "]
    if groups and not chosen:
        stems = ", ".join(repr(group.stem) for group in groups)
        raise InputError(f"no quaternion is called {field!r}; there is {stems}")
    return chosen


def _only(head: Head, groups: list[Group]) -> tuple[int, ...]:
    if not groups:
        raise InputError(
            f"no quaternion was found, by its names or as four numbers of unit length; {head.describe()}. "
            "If it has one, give its columns' names or numbers as --columns x=A,y=B,z=C,w=D. "
            "For angles give roll=A,pitch=B,yaw=C, and for a raw IMU gyro_x=A to accel_z=F"
        )
    if len(groups) > 1:
        options = " or ".join(
            f"--columns {_as_typed(head, columns)}" + f" ({stem})" * bool(stem) for columns, stem in groups
        )
        raise InputError(f"{len(groups)} sets of columns could be the orientation; choose with {options}")
    return groups[0].columns


def _as_typed(head: Head, columns: tuple[int, ...]) -> str:
    if len(columns) == 3:
        return "roll={},pitch={},yaw={}".format(*map(head.label, columns))
    return head.label(*(sorted(columns) if len(columns) == 4 else columns))


def _search(head: Head, passed_over: set[int]) -> list[Group]:
    """Neighbouring columns whose values are rotations. A matrix may be stored either way round."""
    names, found = (head.names or [""] * head.width)[:_WIDEST_SEARCH], []
    free = [not (at in passed_over or _OTHER_QUANTITY.search(name.lower())) for at, name in enumerate(names)]
    for stride in (3, 4):
        for start in range(len(free) - 2 * stride - 2):
            cells = start + np.arange(3 * stride).reshape(3, stride)[:, :3]
            if head.is_rotation(cells.ravel().tolist()):
                found.append(Group(tuple(cells.ravel().tolist()), "a matrix, row by row"))
                found.append(Group(tuple(cells.T.ravel().tolist()), "a matrix, column by column"))
                # Its row and a zero have unit length too, and so has the last row of a 4x4 matrix.
                free = [is_free and not 0 <= at - start < stride**2 for at, is_free in enumerate(free)]
    runs = [tuple(range(at, at + 4)) for at in range(len(free) - 3) if all(free[at : at + 4])]
    errors = {run: head.rotation_error(run) for run in runs if head.is_rotation(run)}
    # A small neighbour can stand in for a small component, but then the length is far less exact.
    for run in sorted(errors, key=errors.__getitem__):
        if not any(set(run) & set(other) and errors[other] < errors[run] / 100 for other in errors):
            found.append(Group(run))
    return found
