"""What the names of columns say."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

UNITS = {
    spelling: nanoseconds
    for nanoseconds, spellings in {
        3600 * 10**9: "hour hours",
        60 * 10**9: "min minute minutes",
        10**9: "s sec secs second seconds",
        10**6: "ms msec millis millisecond milliseconds",
        10**3: "us µs μs usec micros microsecond microseconds",
        1: "ns nsec nsecs nanos nanosec nanosecond nanoseconds",
    }.items()
    for spelling in spellings.split()
}
"""Each unit of time in nanoseconds."""
VECTOR_UNITS = {"gyro": "rad/s", "accel": "m/s2", "mag": "T"}
"""An IMU's vectors, by their names in `Samples.extras` and in our tables."""
VECTOR_COLUMNS = {vector: tuple(f"{vector}_{axis}" for axis in "xyz") for vector in VECTOR_UNITS}
POSE_COLUMNS = {
    "position": ("x", "y", "z"),
    "linear_velocity": ("velocity_x", "velocity_y", "velocity_z"),
    "angular_velocity": VECTOR_COLUMNS["gyro"],
}
"""A pose's further columns in our tables, by their names in `Samples.extras`."""
SI_FACTORS = {
    quantity: {spelling: factor for factor, spellings in units.items() for spelling in spellings.split()}
    for quantity, units in {
        "angle": {1.0: "rad rads radian radians", math.pi / 180: "deg degs degree degrees ?"},
        "gyro": {
            1.0: "rad rads rads1 radps radians radianss",
            math.pi / 180: "deg degs degs1 degps dps ?s degrees degreess",
        },
        "accel": {1.0: "ms2 mss mps2 ms?", 9.80665: "g", 9.80665e-3: "mg"},
        # An arbitrary unit is about the Earth's field.
        "mag": {
            1.0: "t tesla",
            1e-6: "ut ?t ʯt",
            1e-9: "nt",
            1e-4: "g ga gauss",
            1e-7: "mg mgauss",
            5e-5: "au",
        },
    }.items()
}
"""For each quantity, the factor to SI units of each `unit_key`."""
UNIT_CHOICES = {"angle": "rad deg", "gyro": "rad/s deg/s", "accel": "m/s2 g mg", "mag": "T uT nT G mG"}
"""The units that messages offer."""

_AXES = ("xyzw", "xyzs", "xyz0", "ijkw", "ijkr")
_SAYS_ORIENTATION = re.compile(r"quat|orient|rotation|attitude|(^| )(q|ori|rot|att)( |$)")
_SAID_OF_ANGLES = {*SI_FACTORS["angle"], "x", "y", "z", "phi", "theta", "psi"}
_OTHER_UNIT = re.compile(r"rpm|rps|ft|fps2?|cm|mm|(m|milli|c|centi)(rad|deg|dps)")
"""Words that are units even without brackets, but have no factor here."""
_LONGEST_NAME = 200


class Group(NamedTuple):
    """Columns whose names differ in one letter or index."""

    columns: tuple[int, ...]
    stem: str = ""
    """The words that the names share."""

    @property
    def says_orientation(self) -> bool:
        """Otherwise the columns might be a position and something else."""
        return bool(_SAYS_ORIENTATION.search(self.stem))


def words(name: str) -> list[str]:
    """`field.header.stamp` or `TimeUS [x]` as lower-case words. An undecodable character is a letter."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", name[:_LONGEST_NAME])
    return re.findall(r"(?:[^\W_]|\ufffd)+", spaced.lower())


def stated_unit(name: str) -> int | None:
    """The unit of time that a name states, in nanoseconds."""
    return next((UNITS[word] for word in reversed(words(name)) if word in UNITS), None)


def unit_key(unit: str) -> str:
    """A unit without its case and punctuation: `°/s` is `degs`. An undecodable character is `?`."""
    return "".join(_unit_words(unit))


def bracketed_unit(name: str) -> str:
    """What stands in brackets at the end of a name, unless that is an axis or an index."""
    found = re.search(r"[(\[]([^()\[\]]*)[)\]]\W*$", name)
    return found[1] if found and unit_key(found[1]) not in ("", "x", "y", "z", "0") else ""


def written_unit(name: str) -> str:
    """A reading's unit in brackets, or one that is not known, as in `roll_mrad` or `acc (ft/s²) x`."""
    # Before the reading's own name, `ft` may be that of a force-torque sensor.
    said = _unit_words(re.sub(r"(?i)^.*?(acc|gyr|angular|mag|roll)", "", name))
    return bracketed_unit(name) or next(filter(_OTHER_UNIT.fullmatch, said), "")


def stated_factor(quantity: str, name: str) -> float | None:
    """The factor to SI units, if a name such as `gyro_x_dps` or `Acc X (m/s²)` ends in a known unit."""
    if unit := written_unit(name):
        return SI_FACTORS[quantity].get(unit_key(unit))
    said = [word for word in _unit_words(name)[1:] if word not in ("x", "y", "z", "0")]
    endings = ("".join(said[start:]) for start in range(len(said)))
    return next((SI_FACTORS[quantity][ending] for ending in endings if ending in SI_FACTORS[quantity]), None)


def _unit_words(text: str) -> list[str]:
    plain = re.sub("[°º˚]", " deg ", text).translate(str.maketrans("²µμ", "2uu"))
    said = (word.replace("\ufffd", "?") for word in words(plain) if word != "per")
    return [re.sub(r"^sec(ond)?(?=\d?$)", "s", word) for word in said]


def named_quaternions(names: Sequence[str]) -> list[Group]:
    """Each set of columns that is named for the four axes, as x, y, z, w."""
    found: list[Group] = []
    for axes in _AXES:
        # Beside x, y, z and w, a column that ends in s or 0 is something else.
        taken = {group.columns[0] for group in found}
        found += [group for group in _groups(names, f"[{axes}]", axes) if group.columns[0] not in taken]
    return list({group.columns: group for group in found}.values())


def numbered_quaternions(names: Sequence[str]) -> list[Group]:
    """Each set of exactly four columns like q0 to q3, whose names do not tell where w is."""
    groups = _groups(names, r"\d(?!\d)", "0123") + _groups(names, r"\d(?!\d)", "1234")
    return [group for group in groups if group.says_orientation]


def named_matrices(names: Sequence[str]) -> list[Group]:
    """Each set of nine columns that is named by row and column, like r11 or Mat[2][1], row by row."""
    indices = ([row + column for row in digits for column in digits] for digits in ("012", "123"))
    groups = (group for keys in indices for group in _groups(names, r"\d ?\d(?! ?\d)", keys))
    return [group for group in groups if not re.search("cov|inertia", group.stem)]


def named_vectors(names: Sequence[str]) -> list[Group]:
    """Each set of columns that is named for x, y and z, and is not part of a quaternion."""
    taken = {group.columns[:3] for group in named_quaternions(names)}
    return [group for group in _groups(names, "[xyz]", "xyz") if group.columns not in taken]


def numbered_vectors(names: Sequence[str]) -> list[Group]:
    """Each set of exactly three columns like gyro[0] to gyro[2]."""
    return _groups(names, r"\d(?!\d)", "012")


def named_angles(names: Sequence[str], angles: Sequence[str]) -> list[Group]:
    """Each set of columns that is named for these angles, in their order. Units and symbols do not count."""
    bare = [" ".join(word for word in _unit_words(name) if word not in _SAID_OF_ANGLES) for name in names]
    return _groups(bare, "|".join(angles), angles)


def states_degrees(name: str) -> bool | None:
    """Whether the name of an angle says degrees or radians. None if it says neither."""
    factors = [SI_FACTORS["angle"][word] for word in _unit_words(name) if word in SI_FACTORS["angle"]]
    return min(factors) < 1 if factors else None


def _groups(names: Sequence[str], pattern: str, keys: Sequence[str]) -> list[Group]:
    """The columns whose names are equal but for a match of `pattern`, which takes each of `keys`."""
    members: dict[tuple[str, str], list[tuple[str, int]]] = defaultdict(list)
    for column, name in enumerate(names):
        name = re.sub(r"real|scalar", "w", " ".join(words(name)))
        for match in re.finditer(pattern, name):
            around = name[: match.start()].strip(), name[match.end() :].strip()
            members[around].append((match[0].replace(" ", ""), column))
    groups = []
    for around, found in members.items():
        for start in range(len(found) if dict(found).keys() == set(keys) else 0):
            column_of = dict(found[start : start + len(keys)])
            # Where names repeat, as in x, y, z, x, y, z, w, a set stands side by side.
            is_whole = len(found) == len(keys) or max(column_of.values()) < found[start][1] + len(keys)
            if is_whole and len(column_of) == len(keys):
                groups.append(Group(tuple(column_of[key] for key in keys), " ".join(around).strip()))
    return groups
