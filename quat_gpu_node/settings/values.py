"""The kinds of value that a setting can take."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Protocol

from quat_gpu_node.angles import SEQUENCES
from quat_gpu_node.frame_pairs import pair_name

NO_TEXT = "none"
"""Stands for empty text, on which Humble's `ros2 param` crashes."""


class ValueType(Protocol):
    """The type of a setting: which values it allows, and how they are stored."""

    @property
    def expected(self) -> str:
        """What is allowed, in words that follow "must be"."""

    def parse(self, value: object) -> object | None:
        """The value in its stored form, or None if it is not allowed."""


class Switch:
    expected = "true or false"

    def parse(self, value: object) -> bool | None:
        return value if isinstance(value, bool) else None


class Text:
    expected = "text"

    def parse(self, value: object) -> str | None:
        if not isinstance(value, str):
            return None
        return "" if value.strip() == NO_TEXT else value.strip()


class Names:
    expected = "a list of names"

    def parse(self, value: object) -> tuple[str, ...] | None:
        items = [value] if isinstance(value, str) else list(value) if isinstance(value, Iterable) else [None]
        if not all(isinstance(item, str) for item in items):
            return None
        # ROS cannot type an empty list, so [""] stands for one.
        return tuple(dict.fromkeys(name for item in items if (name := str(item).strip())))


class FramePairs(Names):
    expected = "a list of pairs of two frames, such as map:base_link"

    def parse(self, value: object) -> tuple[str, ...] | None:
        names = super().parse(value)
        pairs = [pair_name(name) or "" for name in names or ()]
        return None if names is None or "" in pairs else tuple(dict.fromkeys(pairs))


class TopicOrPair(Text):
    def parse(self, value: object) -> str | None:
        return (text := super().parse(value)) and (pair_name(text) or text)


@dataclass(frozen=True)
class Choice:
    options: tuple[str, ...]

    @property
    def expected(self) -> str:
        return f"{', '.join(self.options[:-1])} or {self.options[-1]}"

    def parse(self, value: object) -> str | None:
        return value if isinstance(value, str) and value in self.options else None


class SequenceName:
    expected = "three axes such as ZYX or ZXZ (intrinsic) or xyz (extrinsic), or a name such as sxyz"

    def parse(self, value: object) -> str | None:
        return SEQUENCES[value].name if isinstance(value, str) and value in SEQUENCES else None


class DeviceChoice:
    expected = "auto, gpu, software, cpu or an EGL device index"

    def parse(self, value: object) -> str | None:
        if isinstance(value, bool) or not isinstance(value, str | Integral):
            return None
        text = str(value)
        return text if text in ("auto", "gpu", "software", "cpu") or text.isdecimal() else None


@dataclass(frozen=True)
class Number:
    low: float
    high: float

    @property
    def expected(self) -> str:
        return f"a number from {self.low:g} to {self.high:g}"

    def parse(self, value: object) -> float | None:
        number = _finite(value)
        return number if number is not None and self.low <= number <= self.high else None


@dataclass(frozen=True)
class Numbers:
    expected: str
    count: int = 3
    low: float = -math.inf

    def parse(self, value: object) -> tuple[float, ...] | None:
        given = [*map(_finite, value)] if isinstance(value, Iterable) else []
        numbers = tuple(number for number in given if number is not None and number >= self.low)
        return numbers if len(numbers) == len(given) == self.count else None


class Axes:
    expected = "x, y and z in any order, each with or without a minus sign, such as y,x,-z"

    def parse(self, value: object) -> str | None:
        axes = re.sub(r"[\s+]", "", value.lower()).split(",") if isinstance(value, str) else []
        return ",".join(axes) if sorted(axis.removeprefix("-") for axis in axes) == ["x", "y", "z"] else None


def axes_matrix(axes: str) -> list[list[int]]:
    """The matrix that takes a published vector to the true one, from a value such as `y,x,-z`."""
    return [[(axis == name) - (axis == "-" + name) for name in "xyz"] for axis in axes.split(",")]


def _finite(value: object) -> float | None:
    return (
        float(value)
        if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        else None
    )
