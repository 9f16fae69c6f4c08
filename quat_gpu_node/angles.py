"""What three angles mean. The shaders, the flags, the labels and the page all take that from here."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

ANGLE_NAMES = {"ros": ("roll", "pitch", "yaw"), "graphics": ("pitch", "yaw", "roll")}
"""By `naming`: the labels of the angles about X, Y and Z."""
NUMBERED_NAMES = ("euler1", "euler2", "euler3")
"""The labels where an axis is repeated."""
ALL_NAMES = (*ANGLE_NAMES["ros"], *NUMBERED_NAMES)


@dataclass(frozen=True)
class EulerSequence:
    """`R = R_world_axis · R_middle_axis · R_body_axis`, where the axes 0, 1 and 2 are X, Y and Z.

    Gimbal lock is where the body's `body_axis` is parallel to the world's `world_axis`.
    """

    name: str
    """As in SciPy: upper case is intrinsic, and lower case extrinsic."""
    world_axis: int
    middle_axis: int
    body_axis: int

    @property
    def is_repeated(self) -> bool:
        """As in ZXZ. The middle angle then has its poles at 0 and 180°, and not at ±90°."""
        return self.world_axis == self.body_axis

    @property
    def axes(self) -> tuple[int, int, int]:
        return self.world_axis, self.middle_axis, self.body_axis

    @property
    def intrinsic_name(self) -> str:
        return "".join("XYZ"[axis] for axis in self.axes)

    @property
    def columns(self) -> tuple[int, int, int]:
        """Where the angles about `axes` are in a row: by axis or, if one is repeated, in the name's order."""
        if not self.is_repeated:
            return self.axes
        return (0, 1, 2) if self.name.isupper() else (2, 1, 0)

    @property
    def third_axis(self) -> int:
        """The one that is neither the middle axis nor the body's."""
        return 3 - self.middle_axis - self.body_axis

    @property
    def handedness(self) -> int:
        """1 if the body's, the middle and the third axis are right-handed, as X, Y and Z are; else -1."""
        return 1 if (self.body_axis + 1) % 3 == self.middle_axis else -1


def _sequences() -> dict[str, EulerSequence]:
    found = {}
    for first, second, third in product(range(3), repeat=3):
        if first != second != third:
            name = "xyz"[first] + "xyz"[second] + "xyz"[third]
            found[name.upper()] = found["r" + name] = EulerSequence(name.upper(), first, second, third)
            found[name] = found["s" + name] = EulerSequence(name, third, second, first)
    return found


SEQUENCES = _sequences()
"""The 24 conventions, by SciPy's names and by transforms3d's."""
ZYX = SEQUENCES["ZYX"]


@dataclass(frozen=True)
class AngleConvention:
    """The settings `euler`, `naming` and `output_convention`, and what follows from them."""

    sequence: EulerSequence = ZYX
    naming: str = "ros"
    axes: str = "enu_flu"

    @property
    def is_ned(self) -> bool:
        return self.axes == "ned_frd"

    @property
    def labels(self) -> tuple[str, str, str]:
        """Of the three columns."""
        return NUMBERED_NAMES if self.sequence.is_repeated else ANGLE_NAMES[self.naming]

    @property
    def formula(self) -> str:
        """Such as `R = Rz(yaw) Ry(pitch) Rx(roll)`."""
        factors = zip(self.sequence.axes, self.sequence.columns, strict=True)
        return "R = " + " ".join(f"R{'xyz'[axis]}({self.labels[column]})" for axis, column in factors)

    @property
    def middle_column(self) -> int:
        return self.sequence.columns[1]

    @property
    def has_heading(self) -> bool:
        """Whether the last column is the direction of travel: an angle about the world's Z."""
        return self.sequence.world_axis == 2 and not self.sequence.is_repeated

    @property
    def midway(self) -> float:
        """The middle angle that is farthest from both poles, in radians."""
        return math.pi / 2 if self.sequence.is_repeated else 0.0

    def as_settings(self) -> dict[str, str]:
        """What a reader of `/diagnostics` needs besides the labels, which `batch` has."""
        return {"euler": self.sequence.name, "output_convention": self.axes}

    @staticmethod
    def from_settings(values: Mapping[str, object]) -> AngleConvention:
        sequence = SEQUENCES.get(str(values.get("euler")), ZYX)
        return AngleConvention(sequence, axes=str(values.get("output_convention", AngleConvention.axes)))


DEFAULT_CONVENTION = AngleConvention()
