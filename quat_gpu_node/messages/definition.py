"""A message type's fields, whether they come from an installed class or from a bag."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from quat_gpu_node.errors import InputError

MAX_NESTING = 32
MAX_FIELDS = 50_000
"""The most fields of a type, with all nested types expanded. A short definition can have billions."""


class LimitError(InputError):
    """A definition is too large or too deeply nested to be read."""


@dataclass(frozen=True, slots=True)
class Field:
    """One field of a message."""

    name: str
    type: str | Definition
    """A nested message, `string`, `wstring`, or a NumPy type name such as `float64` or `bool`."""
    length: int | None = None
    """The length of a fixed-size array; None for any other field."""
    sequence: bool = False
    """True for an array that carries its length, bounded or not."""

    @property
    def repeated(self) -> bool:
        """Whether it is an array of either kind."""
        return self.sequence or self.length is not None

    @property
    def type_name(self) -> str:
        """The name of its type, nested or not."""
        return self.type if isinstance(self.type, str) else self.type.name


@dataclass(frozen=True, slots=True)
class Definition:
    """A message type, with its nested types resolved. ROS 1's `time` is `builtin_interfaces/msg/Time`."""

    name: str
    """In ROS 2's form, `sensor_msgs/msg/Imu`."""
    fields: tuple[Field, ...]


def resolve(
    type_name: str, read_fields: Callable[[str, Callable[[str], Definition]], Iterable[Field]]
) -> Definition:
    """Build a definition from `read_fields(name, nested)`, which calls `nested` for each type it uses."""
    known: dict[str, Definition] = {}

    def build(name: str, depth: int) -> Definition:
        _check_nesting(type_name, depth)
        if name not in known:
            known[name] = Definition(name, tuple(read_fields(name, lambda inner: build(inner, depth + 1))))
        return known[name]

    return build(type_name, 0)


def all_fields(definition: Definition) -> dict[str, Field]:
    """Every field at every depth by its dotted path, in order. The message itself is under ""."""

    def below(path: str, field: Field, depth: int) -> Iterator[tuple[str, Field]]:
        yield path, field
        if isinstance(field.type, Definition):
            _check_nesting(definition.name, depth)
            for inner in field.type.fields:
                yield from below(join(path, inner.name), inner, depth + 1)

    fields: dict[str, Field] = {}
    for path, field in below("", Field("", definition), 0):
        if path in fields:
            raise InputError(f"{definition.name} has two fields named {path!r}")
        if len(fields) > MAX_FIELDS:
            raise LimitError(f"{definition.name} has more than the limit of {MAX_FIELDS:,} fields")
        fields[path] = field
    return fields


def join(path: str, name: str) -> str:
    """The path of a field of the message at `path`."""
    return f"{path}.{name}" if path else name


def enclosing(path: str) -> list[str]:
    """The paths of the messages round a field, nearest first, ending with ""."""
    names = path.split(".") if path else []
    return [".".join(names[:count]) for count in reversed(range(len(names)))]


def _check_nesting(type_name: str, depth: int) -> None:
    if depth > MAX_NESTING:
        raise LimitError(
            f"{type_name} contains itself, or is nested deeper than the limit of {MAX_NESTING} levels"
        )
