"""Which columns hold the orientation, and in what order. `--columns` is read here too."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quat_gpu_node.column_names import (
    Group,
    named_matrices,
    named_quaternions,
    numbered_quaternions,
    stated_unit,
    words,
)
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.head import Head
from quat_gpu_node.readers.tables.layouts import Layout

_WIDEST_SEARCH = 200
_OTHER_QUANTITY = re.compile("time|acc|gyr|mag|grav|position|vel|roll|pitch|yaw")
_CHANGE_OR_SPREAD = re.compile(r"\b(dq|delta|inc|offset|std(dev)?|sigma|var|(co)?variance|cov)\b")


class Choice(NamedTuple):
    """The columns that the user chose, counted from 0."""

    orientation: tuple[int, ...]
    has_axes: bool
    """The user said which is which, and `orientation` is x, y, z, w."""
    times: dict[int, int | None]
    """The columns to add up, each with its unit in nanoseconds if that was given."""


Orientation = tuple[tuple[int, ...], str]
"""Four columns and their order, or the nine of a matrix, row by row."""


def parse_choice(columns: str | Sequence[str | int] | None, head: Head) -> Choice:
    """Read `a,b,c,d` or `w=a,x=b,y=c,z=d`, and `time_ms=e`, where each is a name or a number from 1."""
    items = columns.split(",") if isinstance(columns, str) else [str(item) for item in columns or ()]
    times, roles, chosen = {}, [], []
    for item in filter(None, map(str.strip, items)):
        role, _, name = (part.strip() for part in item.partition("="))
        if name and re.fullmatch("time(_[mun]?s)?", role.lower()):
            times[_column(name, head)] = stated_unit(role)
        else:
            roles.append(role.lower() if name and role.lower() in tuple("xyzw") else "")
            chosen.append(_column(name if roles[-1] else item, head))
    has_axes = sorted(roles) == sorted("xyzw")
    if len(set(chosen) - set(times)) != len(chosen) or len(chosen) not in (0, 4, 9) or has_axes != any(roles):
        raise InputError(
            "--columns takes four different columns, as A,B,C,D or w=A,x=B,y=C,z=D, or the nine of a matrix, "
            f"and may add a time, as time_s=E; not {','.join(items)!r}"
        )
    chosen = [chosen[roles.index(axis)] for axis in "xyzw"] if has_axes else chosen
    return Choice(tuple(chosen), has_axes, times)


def find_orientation(head: Head, layout: Layout, choice: Choice, order: str, field: str) -> Orientation:
    """Go by the user's words, else the header's, else the layout, else the numbers.

    `order` and `field` are the settings of those names. Numbers never decide between xyzw and wxyz.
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
    columns = choice.orientation or _only(
        head,
        _in_field(quaternions, field)
        or _in_field(numbered, field)
        or _in_field(matrices, field)
        or [Group(layout.orientation)] * bool(layout.columns)
        or _search(head, {column for group in named + numbered for column in group.columns}),
    )
    if len(columns) == 9:
        if order == "wxyz":
            raise InputError(
                "it contains rotation matrices, so --order wxyz does not apply: remove that option"
            )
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


def _column(name: str, head: Head) -> int:
    if name.isdecimal() and 1 <= int(name) <= head.width:
        return int(name) - 1
    exact = [column for column, other in enumerate(head.names) if other == name]
    found = exact or [column for column, other in enumerate(head.names) if other.lower() == name.lower()]
    if len(found) != 1:
        problem = "several columns are called" if found else "there is no column"
        raise InputError(f"{problem} {name!r}; {head.describe()}")
    return found[0]


def _with_known_axes(xyzw: tuple[int, ...], listed: Sequence[int], order: str, head: Head) -> Orientation:
    """An `order` that repeats what the names say is applied once; one that differs is refused."""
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
    """Those of that name. A step between two samples, or an uncertainty, is taken only by its name."""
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
            "If it has one, give its columns' names or numbers as --columns x=A,y=B,z=C,w=D"
        )
    if len(groups) > 1:
        options = " or ".join(
            f"--columns {head.label(*(sorted(columns) if len(columns) == 4 else columns))}"
            + f" ({stem})" * bool(stem)
            for columns, stem in groups
        )
        raise InputError(f"{len(groups)} sets of columns could be the orientation; choose with {options}")
    return groups[0].columns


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
    runs = sorted((run for run in runs if head.is_rotation(run)), key=head.rotation_error)
    return found + list(map(Group, runs))
