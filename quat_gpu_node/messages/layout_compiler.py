"""A definition, boiled down to the few steps that cross a serialized message."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import Definition, Field, enclosing, join
from quat_gpu_node.messages.selection import NUMBERS, Selection

CDR_HEADER_BYTES = 4
PHASES = 8
"""Padding depends only on an offset's remainder by this, its phase."""
_CHARACTER_BYTES = {"string": 1, "wstring": 4}


@dataclass(frozen=True, slots=True)
class Values:
    """A string or a sequence of numbers."""

    size: int
    alignment: int
    name_slot: int | None = None
    """The slot that it fills, if it is a frame's name."""
    is_quaternion: bool = False
    is_wide_string: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether they are not wanted, and their length alone says where they end."""
        is_wanted = self.name_slot is not None or self.is_quaternion
        return not (is_wanted or self.is_wide_string or self.alignment > 4)


@dataclass(frozen=True, slots=True)
class Items:
    """An array of messages or strings. The whole message is one, of length 1."""

    steps: tuple[LayoutStep, ...]
    length: int | None
    """The fixed number of items; None if the message has a length prefix."""
    alignment: int
    """The largest alignment of any field inside."""
    slots: tuple[int, ...]
    """The slots that its steps fill, at any depth."""
    shared_slots: tuple[int, ...]
    """The slots that are filled once for all the rows of a deeper array."""


@dataclass(frozen=True, slots=True)
class LayoutStep:
    """A run of fields of fixed size, and the field of varying size that ends it."""

    advance: tuple[int, ...]
    """The run's bytes, the tail's length prefix included, by starting phase."""
    marks: tuple[tuple[int, tuple[int, ...]], ...]
    """Each wanted column's slot, and its distance into the run by starting phase."""
    tail: Values | Items | None
    skipped_size: int
    """The size of each of the tail's values if they need only be stepped over, as most do. Else 0."""


class _Fixed(NamedTuple):
    size: int
    alignment: int
    path: str | None = None


def compile_steps(definition: Definition, selection: Selection, ros1: bool) -> Items:
    """The steps that walk a message. Slots number the columns, then the frame ids, then the child's."""
    return _Compiler(definition.name, selection, ros1).items(Field("", definition, 1), "")


def padding(offset: int, alignment: int) -> int:
    """The bytes from an offset in a CDR message to the next aligned one."""
    return (CDR_HEADER_BYTES - offset) % alignment


class _Compiler:
    def __init__(self, type_name: str, selection: Selection, ros1: bool) -> None:
        self._type_name = type_name
        self._ros1 = ros1
        self._columns = selection.columns
        names = selection.frame_ids + selection.child_frame_ids
        self._name_slots = {path: slot for slot, path in enumerate(names, len(self._columns))}
        self._paths = [column.path for column in self._columns] + names

    def items(self, field: Field, path: str) -> Items:
        steps: list[LayoutStep] = []
        run: list[_Fixed] = []
        alignment = 1
        for piece in self._pieces(Field(field.name, field.type), path):
            alignment = max(alignment, piece.alignment)
            if isinstance(piece, _Fixed):
                run.append(piece)
            else:
                steps.append(self._step(run, piece))
                run = []
        if run:
            steps.append(self._step(run, None))
        slots = tuple(slot for slot, wanted in enumerate(self._paths) if path in enclosing(wanted))
        deeper = {slot for step in steps if isinstance(step.tail, Items) for slot in step.tail.slots}
        shared = tuple(slot for slot in slots if slot not in deeper) if deeper else ()
        return Items(tuple(steps), field.length, alignment, slots, shared)

    def _pieces(self, field: Field, path: str) -> Iterator[_Fixed | Values | Items]:
        """The field as it is laid out, with nested messages flattened."""
        prefix = _Fixed(4, self._alignment(4))
        if field.sequence:
            yield prefix
        if field.length == 0:
            if path in enclosing(self._paths[0]):
                raise InputError(f"field {path!r} of {self._type_name} is an array of no items")
            return
        if field.type_name in NUMBERS:
            size = NUMBERS[field.type_name].itemsize
            if field.sequence:
                yield Values(size, self._alignment(size), is_quaternion=path == self._paths[0])
            else:
                yield _Fixed(size * (field.length or 1), self._alignment(size), path)
        elif field.repeated:
            items = self.items(field, path)
            if items.steps or field.sequence:
                yield items
        elif isinstance(field.type, Definition):
            if not field.type.fields and not self._ros1:
                yield _Fixed(1, 1)  # IDL allows no empty struct, so ROS 2 puts a byte in it.
            for member in field.type.fields:
                yield from self._pieces(member, join(path, member.name))
        elif field.type in _CHARACTER_BYTES:
            yield prefix
            yield Values(
                _CHARACTER_BYTES[field.type],
                1,
                self._name_slots.get(path),
                is_wide_string=field.type == "wstring",
            )
        else:
            raise InputError(f"field {path!r} of {self._type_name} has the unsupported type {field.type}")

    def _alignment(self, size: int) -> int:
        return 1 if self._ros1 else size

    def _step(self, run: list[_Fixed], tail: Values | Items | None) -> LayoutStep:
        distances = (0,) * PHASES
        marks = []
        for size, alignment, path in run:
            starts = [d + padding(phase + d, alignment) for phase, d in enumerate(distances)]
            for slot, column in enumerate(self._columns):
                if column.path == path:
                    marks.append((slot, tuple(start + column.skip for start in starts)))
            distances = tuple(start + size for start in starts)
        skipped_size = tail.size if isinstance(tail, Values) and tail.is_plain else 0
        return LayoutStep(distances, tuple(marks), tail, skipped_size)
