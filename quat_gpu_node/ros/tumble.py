"""The motion of the simulated IMU. It needs no ROS."""

from __future__ import annotations

from math import cos, pi, sin
from typing import NamedTuple

from quat_gpu_node.compute.rotations import from_rpy

GRAVITY = 9.80665
LOOP_SECONDS = 12.0
"""The body loops once in this time, so it is in gimbal lock at 3 s and every 6 s after."""

_LOOP_RATE = 2 * pi / LOOP_SECONDS
_ROCKING_RATE = 2 * pi / 5.0
_ROCKING_ANGLE = 0.5
_YAW_RATE = 0.2


class Reading(NamedTuple):
    """What an ideal IMU reports while it turns about its own origin (REP 145)."""

    orientation: tuple[float, float, float, float]
    """(x, y, z, w) of the sensor's frame in an ENU world."""
    angular_velocity: tuple[float, float, float]
    """rad/s, in the sensor's frame."""
    linear_acceleration: tuple[float, float, float]
    """m/s², in the sensor's frame: +g along the axis that points up."""


def reading_at(seconds: float) -> Reading:
    """A body that starts level and loops nose over tail, while it rocks and turns."""
    roll = _ROCKING_ANGLE * sin(_ROCKING_RATE * seconds)
    roll_rate = _ROCKING_ANGLE * _ROCKING_RATE * cos(_ROCKING_RATE * seconds)
    # The loop slows to rest at each pole, so that even a slow sampler lands inside the lock zone.
    phase = _LOOP_RATE * seconds
    pitch = phase + sin(2 * phase) / 2
    pitch_rate = _LOOP_RATE * (1 + cos(2 * phase))

    up_x, up_y, up_z = -sin(pitch), cos(pitch) * sin(roll), cos(pitch) * cos(roll)
    return Reading(
        orientation=from_rpy((roll, pitch, _YAW_RATE * seconds)),
        angular_velocity=(
            _YAW_RATE * up_x + roll_rate,
            _YAW_RATE * up_y + pitch_rate * cos(roll),
            _YAW_RATE * up_z - pitch_rate * sin(roll),
        ),
        linear_acceleration=(GRAVITY * up_x, GRAVITY * up_y, GRAVITY * up_z),
    )
