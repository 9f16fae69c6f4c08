"""Which fields a decoder reads, and how each becomes a column."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Kind, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import Definition, Field, all_fields, enclosing, join
from quat_gpu_node.messages.meaning import NO_QUATERNION, is_px4, motion_extras, px4_extras, sibling

NUMBERS = {
    name: np.dtype(name).newbyteorder("<")
    for name in "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split()  # noqa: SIM905
}
_TIME = "builtin_interfaces/msg/Time"
_DURATION = "builtin_interfaces/msg/Duration"
_PATH = re.compile(r"(.*?)(?:\[(\d{1,9})\])?", re.DOTALL)
_MICROSECONDS_MASK = 2**53 - 1  # Keeps even a garbled time within int64 nanoseconds.


class Column(NamedTuple):
    """Adjacent bytes of a message that make one value of a row."""

    path: str
    """The dotted path of the number, or array of numbers, at which the bytes start."""
    dtype: np.dtype[Any]
    """Little-endian."""
    skip: int = 0
    """Bytes from the start of that array."""


class Selection:
    """The columns and frame names that make a row."""

    def __init__(self, definition: Definition, source: Source, extras: Mapping[str, str], ros1: bool) -> None:
        self._fields = fields = all_fields(definition)
        self._source = source
        self._ros1 = ros1
        parents = enclosing(source.field)
        headers = [path for parent in parents for path in self._headers(parent)[:1]]
        self.frame_ids = [join(header, "frame_id") for header in headers]
        """The paths of the enclosing frame ids, nearest first. The first that is not empty counts."""
        self.child_frame_ids = self._plain([join(parent, "child_frame_id") for parent in parents], "string")[
            :1
        ]

        self.columns: list[Column] = []
        """The quaternion, the stamps, the marker, then the extras."""
        self.has_quaternion = source.field != NO_QUATERNION
        if self.has_quaternion:
            self._add(self._quaternion())
        self.is_px4 = bool(parents) and is_px4(fields[parents[0]])
        if self.is_px4:
            stamps = self._plain(
                [sibling(source, "timestamp_sample"), sibling(source, "timestamp")], "uint64"
            )
        else:
            stamps = [join(header, "stamp") for header in headers]
        self.stamps = [self._add(self._column(path)) for path in stamps]
        """The columns of the enclosing stamps, nearest first. The first that is not zero counts."""
        self.marker = None
        if source.kind is Kind.IMU:
            self.marker = self._add(self._column(sibling(source, "orientation_covariance[0]")))
        wanted = {**px4_extras(fields, source.field), **extras}
        self.extras = {name: self._add(self._column(path)) for name, path in wanted.items()}
        self.always = len(self.columns)
        """How many columns are always read. The rest are read only to test an identity for a placeholder."""
        motion = motion_extras(source)
        for name in ("gyro", "accel"):
            if name in motion and name not in wanted:
                self.extras[name] = self._add(self._column(motion[name]))

    def stamp_ns(self, *numbers: Any) -> tuple[Any]:
        """A `Formula` for the stamp, from the numbers of all `stamps` in order."""
        stamp = None
        for at in range(0, len(numbers), 1 if self.is_px4 else 2):
            if self.is_px4:
                outer = (numbers[at] & _MICROSECONDS_MASK) * 1000
            else:
                outer = numbers[at] * NS_PER_SECOND + numbers[at + 1]
            stamp = outer if stamp is None else stamp + (stamp == 0) * outer
        return (stamp,)

    def _add(self, column: Column) -> int:
        self.columns.append(column)
        return len(self.columns) - 1

    def _plain(self, paths: list[str], type_name: str) -> list[str]:
        """Those of the paths that lead to a single value of this type."""
        found = ((path, self._fields[path]) for path in paths if path in self._fields)
        return [path for path, field in found if field.type_name == type_name and not field.repeated]

    def _headers(self, parent: str) -> list[str]:
        members = sorted(_members(self._fields[parent]), key=lambda member: member.name != "header")
        paths = [join(parent, m.name) for m in members if m.type_name.endswith("/Header") and not m.repeated]
        return [
            path
            for path in paths
            if self._plain([join(path, "frame_id")], "string")
            and self._plain([join(path, "stamp")], _TIME)
            and self._time_dtype(self._fields[join(path, "stamp")])
        ]

    def _quaternion(self) -> Column:
        path = self._source.field
        if members := _members(self._fields[path]):
            path = join(path, members[0].name)
        return Column(path, np.dtype((NUMBERS[self._fields[path].type_name], (4,))))

    def _column(self, wanted: str) -> Column:
        parts = _PATH.fullmatch(wanted)
        assert parts
        path, item = parts.groups()
        field = self._fields.get(path)
        if field is None:
            raise InputError(f"{self._source.type_name} has no field {wanted!r}")
        column = self._array_item(path, field, int(item)) if item else self._whole(path, field)
        if column is None:
            raise InputError(
                f"field {wanted!r} of {self._source.type_name} is not a fixed set of numbers of one type"
            )
        shared = {self._source.field, *enclosing(self._source.field)}
        if any(self._fields[parent].repeated for parent in set(enclosing(column.path)) - shared):
            raise InputError(
                f"field {wanted!r} of {self._source.type_name} is not in the same array as the quaternion"
            )
        return column

    def _array_item(self, path: str, field: Field, item: int) -> Column | None:
        number = NUMBERS.get(field.type_name)
        if number is None or item >= (field.length or 0):
            return None
        return Column(path, number, item * number.itemsize)

    def _whole(self, path: str, field: Field) -> Column | None:
        if field.type_name in NUMBERS and not field.sequence and field.length != 0:
            return Column(path, np.dtype((NUMBERS[field.type_name], (field.length,) if field.length else ())))
        members = _members(field)
        if time := self._time_dtype(field):
            return Column(join(path, members[0].name), time)
        types = {"" if member.repeated else member.type_name for member in members}
        if len(types) == 1 and types <= NUMBERS.keys():
            return Column(join(path, members[0].name), np.dtype((NUMBERS[types.pop()], (len(members),))))
        return None

    def _time_dtype(self, field: Field) -> np.dtype[Any] | None:
        words = [
            member.type_name in ("int32", "uint32") and not member.repeated for member in _members(field)
        ]
        if field.type_name not in (_TIME, _DURATION) or words != [True, True]:
            return None
        # ROS 1 differs in sign: its times go on past 2038, and its durations have signed nanoseconds.
        sec = "<u4" if self._ros1 and field.type_name == _TIME else "<i4"
        nanosec = "<i4" if self._ros1 and field.type_name == _DURATION else "<u4"
        return np.dtype([("sec", sec), ("nanosec", nanosec)])


def _members(field: Field) -> tuple[Field, ...]:
    return field.type.fields if isinstance(field.type, Definition) else ()
