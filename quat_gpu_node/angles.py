"""What three angles mean. The shaders, the flags, the labels and the page all take that from here."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

ANGLE_NAMES = {"ros": ("roll", "pitch", "yaw"), "graphics": ("pitch", "yaw", "roll")}
"""By `naming`: the labels of the angles about X, Y and Z."""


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
