"""A message type's fields, whether they come from an installed class or from a bag."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Field:
    """One field of a message."""

    name: str
    type: str | Definition
    """A nested message, `string`, `wstring`, or a NumPy type name such as `float64` or `bool`."""
    length: int | None = None
    """Set for an array of fixed length."""
    sequence: bool = False
    """True for an array that carries its length, bounded or not."""


@dataclass(frozen=True, slots=True)
class Definition:
    """A message type, with its nested types resolved. ROS 1's `time` is `builtin_interfaces/msg/Time`."""

    name: str
    """In ROS 2's form, `sensor_msgs/msg/Imu`."""
    fields: tuple[Field, ...]
