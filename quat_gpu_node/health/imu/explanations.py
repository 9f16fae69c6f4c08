"""The usual mistakes, alone and together: how each is put, how rare it is, and the settings that fix it."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.health.imu.fit import ALL_AXES, RIGHT_AXES, Axes
from quat_gpu_node.health.imu.interpretations import USUAL_ORDERS, Interpretation
from quat_gpu_node.health.imu.remedies import undoing
from quat_gpu_node.health.status import Advice
from quat_gpu_node.settings import Settings
from quat_gpu_node.text import in_a_list

FRD, NEGATED = (1, -2, -3), (-1, -2, -3)
_WORDS = {
    "wxyz": "the quaternion is stored as w, x, y, z",
    "xyzw": "the quaternion is stored as x, y, z, w",
    "yzwx": "the driver gave x, y, z, w to a function that takes w first",
    "shuffled": "the quaternion is stored as {order}",
    "inverse": "the quaternion is the inverse rotation",
    "not_inverse": "the quaternion is not the inverse rotation",
    "xyz_angles": "the driver composed its angles in the order XYZ instead of ZYX",
    "roll_yaw_swapped": "the driver swapped roll and yaw",
    "roll_pitch_swapped": "the driver swapped roll and pitch",
    "yaw_clockwise": "the quaternion's yaw runs clockwise, like a compass",
    "pitch_negated": "the quaternion's pitch is negated",
    "roll_negated": "the quaternion's roll is negated",
    "ned_frd": "the sensor is NED/FRD",
    "enu_flu": "the sensor is ENU/FLU",
    "ned_orientation": "only the orientation is NED/FRD",
    "frd_vectors": "the orientation is ENU/FLU, but the gyro and accelerometer are FRD",
    "sensor_axes": "in both the gyro and the accelerometer, {gyro}",
    "gyro_axes": "the gyro's {gyro}",
    "accelerometer_axes": "the accelerometer's {accel}",
    "negated_accelerometer": "the accelerometer is negated",
    "gyro_in_degrees": "the gyro is in degrees per second",
}
_SETTINGS = {
    "wxyz": ("order", "wxyz"),
    "xyzw": ("order", "xyzw"),
    "inverse": ("invert", True),
    "not_inverse": ("invert", False),
    "ned_frd": ("convention", "ned_frd"),
    "ned_orientation": ("convention", "ned_frd"),
    "enu_flu": ("convention", "enu_flu"),
}
_RARITY = {
    **dict.fromkeys(("xyz_angles", "roll_yaw_swapped", "roll_pitch_swapped", "yaw_clockwise"), 1.5),
    **dict.fromkeys(("pitch_negated", "roll_negated", "frd_vectors"), 1.5),
    "yzwx": 1.9,
    "sensor_axes": 1.7,
    "shuffled": 2.6,
}
"""How many ordinary mistakes each counts as, where several explanations fit."""
_OF_THE_ACCELEROMETER = frozenset(("negated_accelerometer", "accelerometer_axes"))


class Explanation(NamedTuple):
    """What an IMU's numbers may mean."""

    interpretation: Interpretation
    z_down: bool = False
    gyro_axes: Axes = RIGHT_AXES
    accel_axes: Axes = RIGHT_AXES
    gyro_in_degrees: bool = False

    def mistakes(self, own: Explanation) -> tuple[str, ...]:
        """The ways in which this explanation differs from the settings."""
        return (
            *_of_the_quaternion(self.interpretation, own.interpretation),
            *_of_the_axes(self.z_down, self.gyro_axes, self.accel_axes, own.z_down),
            *["gyro_in_degrees"] * self.gyro_in_degrees,
        )

    def reverses_yaw(self, own: Explanation) -> bool | None:
        """Whether yaw then runs the wrong way under the settings. None if that depends on the attitude."""
        is_clockwise = self.interpretation == own.interpretation._replace(wrong_angles="yaw_clockwise")
        if is_clockwise or self.interpretation == own.interpretation:
            return is_clockwise != (self.z_down != own.z_down)
        is_inverse = self.interpretation == own.interpretation._replace(invert=not own.interpretation.invert)
        # It is a rival of those only on level ground.
        return True if is_inverse and self.z_down == own.z_down else None

    def as_wrong_order(self) -> Explanation | None:
        """Swapped roll and yaw look like an NED orientation with w first, apart from the heading."""
        swapped = Explanation(Interpretation("xyzw", invert=False, wrong_angles="roll_yaw_swapped"))
        if self._replace(gyro_in_degrees=False) != swapped:
            return None
        return Explanation(Interpretation("wxyz", invert=False), True, FRD, FRD, self.gyro_in_degrees)

    def is_twin_of(self, other: Explanation, own: Explanation) -> bool:
        """A world with Z down and a negated accelerometer give the same numbers in any motion."""
        differences = set(self.mistakes(own)) ^ set(other.mistakes(own))
        return self.z_down != other.z_down and differences <= _OF_THE_ACCELEROMETER | {"ned_frd", "enu_flu"}


def _of_the_quaternion(found: Interpretation, own: Interpretation) -> list[str]:
    differences = {
        found.order if found.order in USUAL_ORDERS else "shuffled": found.order != own.order,
        "inverse" if found.invert else "not_inverse": found.invert != own.invert,
        found.wrong_angles: bool(found.wrong_angles),
    }
    return [name for name, differs in differences.items() if differs]


def _of_the_axes(z_down: bool, gyro: Axes, accel: Axes, own_z_down: bool) -> list[str]:
    if gyro == accel == FRD:
        return ["ned_orientation" if z_down else "frd_vectors"]
    world = ["ned_frd" if z_down else "enu_flu"] * (z_down != own_z_down)
    if gyro == accel:
        return world + ["sensor_axes"] * (gyro != RIGHT_AXES)
    of_accel = "negated_accelerometer" if accel == NEGATED else "accelerometer_axes"
    return world + ["gyro_axes"] * (gyro != RIGHT_AXES) + [of_accel] * (accel != RIGHT_AXES)


@cache
def rarities(own: Explanation, readings: tuple[Interpretation, ...]) -> tuple[Array, Array]:
    """Of each interpretation, (R,); and of each world, gyro's axes and accelerometer's axes, (2, 48, 48)."""

    def total(names: list[str]) -> float:
        return sum(_RARITY.get(name, 1.0) for name in names)

    of_axes = np.array(
        [
            [
                [total(_of_the_axes(z_down, gyro, accel, own.z_down)) for accel in ALL_AXES]
                for gyro in ALL_AXES
            ]
            for z_down in (False, True)
        ]
    )
    # Of axes that fit alike, the fewest are blamed.
    changed = np.count_nonzero(np.array(ALL_AXES) != RIGHT_AXES, axis=1) + (
        np.abs(ALL_AXES) != RIGHT_AXES
    ).any(1)
    more = 0.1 * np.maximum(changed - 1, 0)
    frd, negated = ALL_AXES.index(FRD), ALL_AXES.index(NEGATED)
    further = more[:, None] + np.where(np.arange(len(more)) == negated, 0, more + 0.05 * (changed > 0))
    further[frd, frd] = 0
    of_readings = [total(_of_the_quaternion(each, own.interpretation)) for each in readings]
    return np.array(of_readings, np.float32), (of_axes + further).astype(np.float32)


def advise(topic: str, in_force: Settings, own: Explanation, explanation: Explanation) -> Advice:
    """The advice for an explanation. It has settings only if those undo all of it."""
    mistakes = explanation.mistakes(own)
    details = {"gyro": axes_in_words(explanation.gyro_axes), "accel": axes_in_words(explanation.accel_axes)}
    details["order"] = ", ".join(explanation.interpretation.order)
    cause = " and ".join(_WORDS[name].format(**details) for name in mistakes)
    if not _SETTINGS.keys() >= {*_of_the_quaternion(explanation.interpretation, own.interpretation)}:
        return Advice(mistakes, cause)
    earlier = own.mistakes(Explanation(Interpretation("xyzw", invert=False)))
    settings: dict[str, object] = dict(_SETTINGS[name] for name in (*earlier, *mistakes) if name in _SETTINGS)
    if explanation.z_down != own.z_down:
        settings["convention"] = "ned_frd" if explanation.z_down else "enu_flu"
    gain = math.degrees(1) if explanation.gyro_in_degrees else 1.0
    settings |= undoing(in_force, "gyro", explanation.gyro_axes, gain)
    return Advice.to_set(
        topic, mistakes, cause, settings | undoing(in_force, "accel", explanation.accel_axes)
    )


def remedy(advice: Advice, topic: str, node_name: str) -> str:
    """What to do about it. `node_name` is that of the running node whose parameters apply, if any."""
    return advice.how(topic, node_name) if advice.settings else "fix that in the driver"


def axes_in_words(axes: Axes) -> str:
    wrong = [place for place in range(3) if axes[place] != place + 1]
    names = in_a_list(["xyz"[place] for place in wrong])
    if tuple(map(abs, axes)) == RIGHT_AXES:
        return f"{names} {'is' if len(wrong) == 1 else 'are'} negated"
    if len(wrong) == 2 and min(axes) > 0:
        return f"{names} are swapped"
    return "x, y, z hold " + ", ".join("-" * (axis < 0) + "xyz"[abs(axis) - 1] for axis in axes)
