"""The `columns` option."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.layout import Layout
from quat_gpu_node.readers.tables.names import UNITS

Columns = str | Sequence[str | int] | None
_TIME_ROLES = {"time": None, **{f"time_{unit}": UNITS[unit] for unit in ("s", "ms", "us", "ns")}}
_LISTED_NAMES = 24


@dataclass
class Request:
    """The columns that the user chose, counted from 0."""

    quat: tuple[int, ...] = ()
    has_axes: bool = False
    """The user said which is which, and `quat` is x, y, z, w."""
    time: int | None = None
    time_digits: int | None = None


def parse_request(columns: Columns, layout: Layout) -> Request:
    """Read `a,b,c,d` or `w=a,x=b,y=c,z=d`, and `time_ms=e`, where each is a name or a number from 1."""
    items = columns.split(",") if isinstance(columns, str) else [str(item) for item in columns or ()]
    request, listed, axes = Request(), [], []
    for item in filter(None, map(str.strip, items)):
        role, _, name = (part.strip() for part in item.partition("="))
        role = role.lower()
        if name and role in _TIME_ROLES and request.time is None:
            request.time, request.time_digits = _find(name, layout), _TIME_ROLES[role]
        elif name and role in tuple("xyzw"):
            axes.append((role, _find(name, layout)))
        else:
            listed.append(_find(item, layout))
    request.has_axes = sorted(role for role, _ in axes) == sorted("xyzw")
    request.quat = tuple(dict(axes)[axis] for axis in "xyzw") if request.has_axes else tuple(listed)
    given = len(axes) + len(listed)
    if given and not (given == len(set(request.quat) - {request.time}) == 4):
        raise InputError(
            "--columns takes four different columns, as A,B,C,D or w=A,x=B,y=C,z=D, and may add a time, "
            f"as time_s=E; not {','.join(items)!r}"
        )
    return request


def describe_columns(layout: Layout) -> str:
    """The columns, for a message."""
    if not layout.names:
        return f"it has {layout.width} columns and no header"
    listed = ", ".join(f"{place} {name[:60]!r}" for place, name in enumerate(layout.names[:_LISTED_NAMES], 1))
    more = layout.width - _LISTED_NAMES
    return f"its columns are {listed}" + (f" and {more} more" if more > 0 else "")


def _find(name: str, layout: Layout) -> int:
    if name.isdecimal() and 1 <= int(name) <= layout.width:
        return int(name) - 1
    exact = [column for column, other in enumerate(layout.names) if other == name]
    found = exact or [column for column, other in enumerate(layout.names) if other.lower() == name.lower()]
    if len(found) != 1:
        problem = "several columns are called" if found else "there is no column"
        raise InputError(f"{problem} {name!r}; {describe_columns(layout)}")
    return found[0]
