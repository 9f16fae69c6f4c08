"""What the names of columns say."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

UNITS = {
    spelling: digits
    for digits, spellings in {
        9: "s sec secs second seconds",
        6: "ms msec millis millisecond milliseconds",
        3: "us µs μs usec micros microsecond microseconds",
        0: "ns nsec nsecs nanos nanosec nanosecond nanoseconds",
    }.items()
    for spelling in spellings.split()
}
"""A unit of time is 10 ** digits nanoseconds."""

_AXES = ("xyzw", "xyzs", "xyz0", "ijkw", "ijkr")
_NUMBERINGS = ("0123", "1234")
_SAYS_QUATERNION = re.compile(r"quat|orient|rotation|attitude|(^| )(q|ori|rot|att)( |$)")
_LONGEST_NAME = 200


class Group(NamedTuple):
    """Four columns whose names differ in one letter."""

    columns: tuple[int, ...]
    stem: str
    """The words that the names share."""

    @property
    def says_quaternion(self) -> bool:
        """Otherwise the columns might be a position and something else."""
        return bool(_SAYS_QUATERNION.search(self.stem))


def words(name: str) -> list[str]:
    """`field.header.stamp` or `TimeUS [x]` as lower-case words. An undecodable character is a letter."""
    return re.findall(r"(?:[^\W_]|\ufffd)+", re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", name).lower())


def named_quaternions(names: Sequence[str]) -> list[Group]:
    """Each set of columns that is named for the four axes, as x, y, z, w."""
    found: dict[tuple[int, ...], Group] = {}
    for axes in _AXES:
        # Beside x, y, z and w, a column that ends in s or 0 is something else.
        taken = {group.columns[0] for group in found.values()}
        found |= {group.columns: group for group in _groups(names, axes) if group.columns[0] not in taken}
    return list(found.values())


def numbered_quaternions(names: Sequence[str]) -> list[Group]:
    """Each set of columns like q0 to q3, whose names do not tell where w is."""
    return [group for digits in _NUMBERINGS for group in _groups(names, digits) if group.says_quaternion]


def _groups(names: Sequence[str], letters: str) -> list[Group]:
    members: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    for column, name in enumerate(names):
        name = re.sub(r"real|scalar", "w", " ".join(words(name[:_LONGEST_NAME])))
        for match in re.finditer(f"[{letters}]", name):
            members[name[: match.start()].strip(), name[match.end() :].strip()].append((column, match[0]))
    groups = []
    for around, columns in members.items():
        # Names may repeat, as in x, y, z, x, y, z, w.
        for start in range(len(columns) - 3):
            column_of = {letter: column for column, letter in columns[start : start + 4]}
            if len(column_of) == 4:
                groups.append(Group(tuple(column_of[letter] for letter in letters), " ".join(around).strip()))
    return groups
