"""The usual mistakes, alone and together: how each is put, and the settings that mend it."""

from __future__ import annotations

import shlex
from functools import cache
from itertools import product
from typing import NamedTuple

from quat_gpu_node.health.imu.interpretations import Interpretation, interpretations_beside
from quat_gpu_node.health.status import Advice

_WORDS = {
    "wxyz": "the quaternion is stored as w, x, y, z",
    "xyzw": "the quaternion is stored as x, y, z, w",
    "yzwx": "the driver gave x, y, z, w to something that takes w first",
    "inverse": "the quaternion is the inverse rotation",
    "not_inverse": "the quaternion is not the inverse rotation",
    "xyz_angles": "the driver composed its angles in the order XYZ instead of ZYX",
    "roll_yaw_swapped": "the driver swapped roll and yaw when it built the quaternion",
    "roll_pitch_swapped": "the driver swapped roll and pitch when it built the quaternion",
    "ned_frd": "the sensor is NED/FRD",
    "enu_flu": "the sensor is ENU/FLU",
    "ned_orientation": "the orientation is NED/FRD, with FLU vectors",
    "frd_vectors": "the orientation is ENU/FLU, but the gyro and accelerometer are FRD",
    "negated_accelerometer": "the accelerometer is negated",
    "gyro_in_degrees": "the gyro is in degrees a second",
}
_AXES = {
    (False, False): "enu_flu",
    (False, True): "ned_frd",
    (True, True): "ned_orientation",
    (True, False): "frd_vectors",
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
_RARITY = {"yzwx": 2, "frd_vectors": 2, "xyz_angles": 1.5, "roll_yaw_swapped": 1.5, "roll_pitch_swapped": 1.5}
"""How many ordinary mistakes each counts as, where several explanations fit."""
_OF_THE_VECTORS = ("gyro_in_degrees", "negated_accelerometer")
"""These leave the orientation right."""


class Explanation(NamedTuple):
    """What an IMU's numbers may mean."""

    interpretation: Interpretation
    other_axes: bool = False
    """The vectors are FLU and the orientation's body is FRD, or the reverse."""
    z_down: bool = False
    gyro_in_degrees: bool = False

    def mistakes(self, own: Explanation) -> tuple[str, ...]:
        """How it differs from what the settings say."""
        differences = {
            self.interpretation.order: self.interpretation.order != own.interpretation.order,
            "inverse" if self.interpretation.invert else "not_inverse": self.interpretation.invert
            != own.interpretation.invert,
            self.interpretation.wrong_angles: bool(self.interpretation.wrong_angles),
            _AXES[self.other_axes, self.z_down]: self.other_axes or self.z_down != own.z_down,
            "gyro_in_degrees": self.gyro_in_degrees,
        }
        return tuple(name for name, differs in differences.items() if differs)

    def unlikeliness(self, own: Explanation) -> float:
        return sum(_RARITY.get(name, 1) for name in self.mistakes(own))


@cache
def explanations_beside(own: Explanation) -> tuple[Explanation, ...]:
    """All of them, in the order of an array whose axes are this type's fields."""
    switches = list(product((False, True), repeat=3))
    return tuple(
        Explanation(interpretation, *rest)
        for interpretation in interpretations_beside(own.interpretation)
        for rest in switches
    )


def advise(topic: str, own: Explanation, explanation: Explanation) -> tuple[Advice, ...]:
    """A world with Z down and a negated accelerometer give the same numbers, so those two come as a pair."""
    mistakes = explanation.mistakes(own)
    negated = tuple("negated_accelerometer" if name in ("ned_frd", "enu_flu") else name for name in mistakes)
    return tuple(_advice(topic, own, names) for names in dict.fromkeys((mistakes, negated)))


def _advice(topic: str, own: Explanation, mistakes: tuple[str, ...]) -> Advice:
    cause = " and ".join(_WORDS[name] for name in mistakes)
    of_the_orientation = set(mistakes).difference(_OF_THE_VECTORS)
    if not of_the_orientation or not of_the_orientation <= _SETTINGS.keys():
        return Advice(mistakes, cause)
    in_force = own.mistakes(Explanation(Interpretation("xyzw", invert=False)))
    settings = dict(_SETTINGS[name] for name in (*in_force, *mistakes) if name in _SETTINGS)
    options = [
        (f"--{name}" if value else f"--no-{name}") if isinstance(value, bool) else f"--{name} {value}"
        for name, value in settings.items()
    ]
    pairs = ", ".join(f"{name}: {str(value).lower()}" for name, value in settings.items())
    return Advice(
        mistakes,
        cause,
        settings,
        " ".join(["--topic", shlex.quote(topic), *options]),
        f"per_topic: {{{topic}: {{{pairs}}}}}",
    )


def remedy(advice: Advice) -> str:
    """The cause, and what to do about it."""
    if not advice.settings:
        return f"{advice.cause}, which only the driver can mend"
    rest = "" if all(name in _SETTINGS for name in advice.mistakes) else ", and mend the rest in the driver"
    return f"{advice.cause}: use {advice.option}, or the parameter {advice.parameter}{rest}"
