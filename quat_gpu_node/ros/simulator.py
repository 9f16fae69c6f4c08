"""A simulated IMU that tumbles through gimbal lock, on `imu/data`."""

from __future__ import annotations

import sys
from math import cos, pi, sin
from typing import NamedTuple, TypeVar

from geometry_msgs.msg import Quaternion, Vector3
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Imu

from quat_gpu_node.compute.rotations import from_rpy
from quat_gpu_node.errors import SettingsError
from quat_gpu_node.ros.session import ros_node
from quat_gpu_node.ros.stopping import stop_signals
from quat_gpu_node.settings.values import Number, Text, ValueType

T = TypeVar("T")
NAME = "simulated_imu"
GRAVITY = 9.80665
LOOP_SECONDS = 12.0
"""The body loops once in this time, so it is in gimbal lock at 3 s and every 6 s after."""

_LOOP_RATE = 2 * pi / LOOP_SECONDS
_ROCKING_RATE = 2 * pi / 5.0
_ROCKING_ANGLE = 0.5
_YAW_RATE = 0.2


class ImuReading(NamedTuple):
    """What an ideal IMU reports while it turns about its own origin (REP 145)."""

    orientation: tuple[float, float, float, float]
    """(x, y, z, w) of the sensor's frame in an ENU world."""
    angular_velocity: tuple[float, float, float]
    """rad/s, in the sensor's frame."""
    linear_acceleration: tuple[float, float, float]
    """m/s², in the sensor's frame: +g along the axis that points up."""


def reading_at(seconds: float) -> ImuReading:
    """A body that starts level and loops nose over tail, while it rocks and turns."""
    roll = _ROCKING_ANGLE * sin(_ROCKING_RATE * seconds)
    roll_rate = _ROCKING_ANGLE * _ROCKING_RATE * cos(_ROCKING_RATE * seconds)
    # The loop slows to rest at each pole, so that even a slow sampler lands inside the lock zone.
    phase = _LOOP_RATE * seconds
    pitch = phase + sin(2 * phase) / 2
    pitch_rate = _LOOP_RATE * (1 + cos(2 * phase))

    up_x, up_y, up_z = -sin(pitch), cos(pitch) * sin(roll), cos(pitch) * cos(roll)
    return ImuReading(
        orientation=from_rpy((roll, pitch, _YAW_RATE * seconds)),
        angular_velocity=(
            _YAW_RATE * up_x + roll_rate,
            _YAW_RATE * up_y + pitch_rate * cos(roll),
            _YAW_RATE * up_z - pitch_rate * sin(roll),
        ),
        linear_acceleration=(GRAVITY * up_x, GRAVITY * up_y, GRAVITY * up_z),
    )


class SimulatedImu:
    def __init__(self, node: Node) -> None:
        self._node = node
        rate = self._declare("rate", 100.0, Number(0.1, 10_000.0), "Messages a second.")
        self._frame_id = self._declare("frame_id", "imu_link", Text(), "The name of the sensor's frame.")
        self._start = node.get_clock().now()
        self._publisher = node.create_publisher(Imu, "imu/data", 100)
        node.create_timer(1 / rate, self._publish)

    def _declare(self, name: str, default: T, kind: ValueType, description: str) -> T:
        # Dynamic typing lets `rate:=200` stand for 200.0.
        descriptor = ParameterDescriptor(description=description, dynamic_typing=True, read_only=True)
        value: T = self._node.declare_parameter(name, default, descriptor).value
        if kind.parse(value) is None:
            raise SettingsError(f"{name} must be {kind.expected}, not {value!r}")
        return value

    def _publish(self) -> None:
        now = self._node.get_clock().now()
        reading = reading_at((now - self._start).nanoseconds / 1e9)
        message = Imu(
            orientation=Quaternion(**dict(zip("xyzw", reading.orientation, strict=True))),
            angular_velocity=Vector3(**dict(zip("xyz", reading.angular_velocity, strict=True))),
            linear_acceleration=Vector3(**dict(zip("xyz", reading.linear_acceleration, strict=True))),
        )
        message.header.stamp = now.to_msg()
        message.header.frame_id = self._frame_id
        self._publisher.publish(message)


def main() -> int:
    """Publish until SIGINT or SIGTERM."""
    try:
        with stop_signals() as stop, ros_node(NAME, sys.argv) as node:
            SimulatedImu(node)
            executor = SingleThreadedExecutor()
            executor.add_node(node)
            while not stop.is_set():
                executor.spin_once(timeout_sec=0.1)
    except SettingsError as error:
        print(f"{NAME}: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
