"""What `--columns` says."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from quat_gpu_node.angles import SEQUENCES
from quat_gpu_node.column_names import SI_FACTORS, UNIT_CHOICES, VECTOR_COLUMNS, stated_unit, unit_key
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.head import Head, number

_ANGLES = ("roll", "pitch", "yaw")
_ROLES = {*"xyzw", *_ANGLES, *chain.from_iterable(VECTOR_COLUMNS.values())}


@dataclass
class ColumnChoice:
    """What `--columns` says. Columns count from 0, and whatever the user did not say is empty."""

    orientation: tuple[int, ...] = ()
    """Four columns of a quaternion, nine of a matrix, or those of roll, pitch and yaw."""
    has_axes: bool = False
    """The user said which of a quaternion's columns is which, and `orientation` is x, y, z, w."""
    times: dict[int, int | None] = field(default_factory=dict)
    """The columns to add up, each with its unit in nanoseconds if that was given."""
    rate_hz: float = 0.0
    vectors: dict[str, tuple[int, ...]] = field(default_factory=dict)
    units: dict[str, float] = field(default_factory=dict)
    """For a vector or `angle`, the factor to SI units."""
    euler: str = ""


def parse_choice(columns: str | Sequence[str | int] | None, head: Head) -> ColumnChoice:
    """Read items such as `a`, `w=a`, `time_ms=a` and `gyro_unit=deg/s`. A column is a name or a number."""
    items = columns.split(",") if isinstance(columns, str) else [str(item) for item in columns or ()]
    choice, roles, listed = ColumnChoice(), [], []
    for item in filter(None, map(str.strip, items)):
        key, _, value = (part.strip() for part in item.partition("="))
        key = key.lower() if value else ""
        if re.fullmatch("time(_[mun]?s)?", key):
            choice.times[_column(value, head)] = stated_unit(key)
        elif key in _ROLES:
            roles.append((key, _column(value, head)))
        elif not _take_value(choice, key, value):
            listed.append(_column(item, head))

    def whole(*keys: str) -> tuple[int, ...]:
        return tuple(dict(roles)[key] for key in keys) if dict(roles).keys() >= set(keys) else ()

    choice.orientation = whole(*"xyzw") or whole(*_ANGLES) or tuple(listed)
    choice.has_axes = bool(whole(*"xyzw"))
    choice.vectors = {name: own for name, keys in VECTOR_COLUMNS.items() if (own := whole(*keys))}
    used = {*choice.orientation, *(column for own in choice.vectors.values() for column in own)}
    if len(used - choice.times.keys()) != len(roles) + len(listed) or len(listed) not in (0, 4, 9):
        raise InputError(
            "--columns takes four different columns, as A,B,C,D or w=A,x=B,y=C,z=D, or the nine of a matrix, "
            "or roll=A,pitch=B,yaw=C, and may add a time, as time_s=E, and whole vectors, as "
            f"gyro_x=F,gyro_y=G,gyro_z=H; not {','.join(items)!r}"
        )
    return choice


def _take_value(choice: ColumnChoice, key: str, value: str) -> bool:
    """Store a unit, an Euler sequence or a rate. False if the key is none of those."""
    if key.endswith("_unit") and (quantity := key.removesuffix("_unit")) in UNIT_CHOICES:
        factor = SI_FACTORS[quantity].get(unit_key(value), number(value))
        is_good, expected = 0 < abs(factor) < math.inf, f"one of {UNIT_CHOICES[quantity]}, or a factor"
        choice.units[quantity] = factor
    elif key == "euler":
        is_good = value in SEQUENCES and not SEQUENCES[value].is_repeated
        choice.euler, expected = value, "a sequence of three different axes, such as ZYX"
    elif key == "rate_hz":
        choice.rate_hz, expected = number(value), "the number of rows per second"
        is_good = 1e-3 <= choice.rate_hz <= 1e6
    else:
        return False
    if not is_good:
        raise InputError(f"--columns takes as {key} {expected}; not {value!r}")
    return True


def _column(name: str, head: Head) -> int:
    if name.isdecimal() and 1 <= int(name) <= head.width:
        return int(name) - 1
    exact = [column for column, other in enumerate(head.names) if other == name]
    found = exact or [column for column, other in enumerate(head.names) if other.lower() == name.lower()]
    if len(found) != 1:
        problem = "several columns are called" if found else "there is no column"
        raise InputError(f"{problem} {name!r}; {head.describe()}")
    return found[0]
