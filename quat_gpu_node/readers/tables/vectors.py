"""Which columns hold an IMU's gyro, accelerometer and magnetometer, and in what units."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array
from quat_gpu_node.column_names import (
    SI_FACTORS,
    UNIT_CHOICES,
    VECTOR_UNITS,
    Group,
    named_vectors,
    numbered_vectors,
    stated_factor,
    unit_key,
    words,
    written_unit,
)
from quat_gpu_node.readers.tables.choice import ColumnChoice
from quat_gpu_node.readers.tables.head import Head
from quat_gpu_node.readers.tables.layouts import KnownTable


class _VectorName(NamedTuple):
    """What a vector may be called. `pattern` is searched in its X column's words, followed by its name."""

    vector: str
    pattern: str
    unit: str = ""
    """The unit that the program which uses this name writes."""
    sign: int = 1


_NAMES = (  # For each vector, the first that the table has is taken.
    _VectorName("gyro", "angular_velocity", "rad/s"),  # ROS
    _VectorName("gyro", r"gyr|angular ?(vel|rate)|ang ?vel|^w rs s"),
    _VectorName("gyro", r"^(imu ?\d* )?(w|g|as|omega) ?x\b|rotation rate"),
    _VectorName("accel", "^accelerometer accelerationx g", sign=-1),  # iOS reads -1 g where others read +1 g.
    _VectorName("accel", r"^(?!.*lin(ear)? ?acc).*\bx?acc(?!ur)|^a rs s"),
    _VectorName("accel", "^g fx", "g"),  # Physics Toolbox
    _VectorName("accel", "linear_acceleration", "m/s2"),  # ROS
    _VectorName("accel", r"^(imu ?\d* )?a ?x\b"),
    _VectorName("accel", r"lin(ear)? ?acc"),  # On a phone, this is without gravity.
    _VectorName("mag", "magnetic_field", "T"),  # ROS
    _VectorName("mag", r"\bx?mag|compass"),
    _VectorName("mag", r"^(imu ?\d* )?[mbh] ?x\b"),
)
_NOT_A_READING = re.compile(
    r"\b(bias|offset|ofs|std|sigma|var|cov|err|delta|integral|clip|free|user|grav|angular acc|angle|"
    r"world|global|earth|setpoint|desired|target|cmd)"
)
_ABBREVIATION = re.compile(r"[a-z]\b")
_PLAUSIBLE: dict[str, dict[str, tuple[float, float]]] = {
    "gyro": {"rad/s": (0, 35)},
    "accel": {"g": (0.8, 1.25), "m/s2": (0, 50)},
    "mag": {"T": (5e-6, 5e-4), "G": (0.05, 0.75), "a.u.": (0.75, 5), "uT": (5, 150), "mG": (150, 5e3)},
}
"""If no unit is stated, take the first whose range holds the size of the first rows' values."""
_TILTING_NS = NS_PER_SECOND // 2
"""The span over which a gyro is compared with gravity."""


class Vector(NamedTuple):
    """Three columns, for X, Y and Z."""

    columns: tuple[int, ...]
    factor: float = 0.0
    """The factor to SI units. 0 if the vector cannot be read, and `note` then says why."""
    note: str = ""
    lacks_unit: bool = False


def find_vectors(head: Head, layout: KnownTable, choice: ColumnChoice, field: str) -> dict[str, Vector]:
    """Find the table's accel, gyro and mag. `field` chooses among sensors. A magnetometer alone is no IMU."""
    names = (head.names or layout.columns.split())[: head.width]
    groups = named_vectors(names) + numbered_vectors(names)
    groups = [group for group in groups if not re.fullmatch(layout.no_reading, names[group.columns[0]])]
    if any(re.match(r"v(el\w*)?\b", group.stem) for group in groups):
        # Beside a velocity, ax and wx are those of a trajectory.
        groups = [group for group in groups if not _ABBREVIATION.match(group.stem)]
    found: dict[str, Vector] = {}
    for vector in ("accel", "gyro", "mag"):
        name, own = _named(vector, groups, names, field)
        if vector in choice.vectors:
            name, own = _VectorName(vector, ""), [choice.vectors[vector]]
        if own[1:]:
            example = ",".join(f"{vector}_{a}={head.label(c)}" for a, c in zip("xyz", own[0], strict=True))
            note = f"{len(own)} sets of columns could be the {vector}; choose one, as in --columns {example}"
            found[vector] = Vector(own[0], note=note)
        elif own and head.marked_missing(names, own[0]) < 1:
            header = names[own[0][0]] if names else ""
            unit = written_unit(header)
            known = SI_FACTORS[vector].get(unit_key(unit or layout.units.get(vector, name.unit)))
            if factor := choice.units.get(vector) or stated_factor(vector, header) or known:
                found[vector] = Vector(own[0], factor * name.sign)
            elif unit:
                note = f"the unit {unit!r} of the {vector} is not known; {_advice(vector)}, or a factor"
                found[vector] = Vector(own[0], note=note)
            else:
                is_si = "accel" not in found or found["accel"].factor == 1
                found[vector] = _assumed(vector, own[0], head, is_si)
    return {name: found[name] for name in VECTOR_UNITS if name in found} if found.keys() - {"mag"} else {}


def _named(
    vector: str, groups: list[Group], names: Sequence[str], field: str
) -> tuple[_VectorName, list[tuple[int, ...]]]:
    """The best name that the table has for a vector, and each set of columns of that name."""
    said = {group.columns: " ".join([*words(x := names[group.columns[0]]), x]) for group in groups}
    for name in (name for name in _NAMES if name.vector == vector):
        own = [
            c for c, text in said.items() if re.search(name.pattern, text) and not _NOT_A_READING.search(text)
        ]
        if own:
            return name, [c for c in own if set(words(field)) <= set(said[c].split())] or own
    return _VectorName(vector, ""), []


def _assumed(vector: str, columns: tuple[int, ...], head: Head, is_si: bool) -> Vector:
    """A vector whose unit nothing states. `is_si` tells whether the accelerometer is in m/s².

    An acceleration near 1 is in g. A magnetometer has the unit in which it is about as strong as the Earth's
    field; an arbitrary unit, as from Xsens, is 50 µT. A gyro is in rad/s if the accelerometer is in m/s² and
    it stays below 35, but that is good enough only for `check`, which judges the scale itself.
    """
    sizes = np.linalg.norm(head.numbers(columns).reshape(-1, 3).clip(-1e9, 1e9), axis=1)
    sizes = sizes[sizes > 0]
    # A gyro at rest looks the same in every unit, so only its peak and the accelerometer are evidence.
    size = float(sizes.max() if vector == "gyro" else np.median(sizes)) if sizes.size else 0.0
    units = [unit for unit, (least, most) in _PLAUSIBLE[vector].items() if least <= size < most]
    unit = units[0] if units and (is_si or vector != "gyro") else ""
    return taken_as(vector, columns, head, unit)._replace(lacks_unit=True)


def taken_as(vector: str, columns: tuple[int, ...], head: Head, unit: str) -> Vector:
    """A vector whose values suggest this unit. Without one, it cannot be read."""
    found = f"is taken to be {unit}" if unit else "is not known"
    note = f"the unit of the {vector} in {head.label(*columns)} {found}; {_advice(vector)}"
    return Vector(columns, SI_FACTORS[vector].get(unit_key(unit), 0.0), note)


def _advice(vector: str) -> str:
    return "give --columns " + " or ".join(f"{vector}_unit={unit}" for unit in UNIT_CHOICES[vector].split())


def gyro_unit_by_gravity(time_ns: Array, gyro: Array, accel: Array) -> str:
    """The unit in which (N, 3) rates explain most of how the (N, 3) forces turn. Empty if there is none."""
    with np.errstate(all="ignore"):
        up = accel / np.linalg.norm(accel, axis=1, keepdims=True)
        steps = np.cross(up, gyro) * np.diff(time_ns, prepend=time_ns[:1])[:, None] / NS_PER_SECOND
        turned = np.nancumsum(steps, axis=0)
        later = np.searchsorted(time_ns, time_ns + _TILTING_NS).clip(max=len(time_ns) - 1)
        seen, predicted = up[later] - up, turned[later] - turned
        for unit in UNIT_CHOICES["gyro"].split():
            error = seen - predicted * SI_FACTORS["gyro"][unit_key(unit)]
            if np.nansum(error**2) < np.nansum(seen**2) / 2:
                return unit
    return ""
