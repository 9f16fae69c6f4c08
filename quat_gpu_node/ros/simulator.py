"""A simulated IMU that tumbles through gimbal lock, on `imu/data`."""

from __future__ import annotations

import sys
from typing import TypeVar

from geometry_msgs.msg import Quaternion, Vector3
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Imu

from quat_gpu_node.errors import SettingsError
from quat_gpu_node.ros.session import ros_node
from quat_gpu_node.ros.stopping import stop_signals
from quat_gpu_node.ros.tumble import reading_at
from quat_gpu_node.settings.values import Number, Text, Value

T = TypeVar("T")
NAME = "simulated_imu"


class SimulatedImu:
    def __init__(self, node: Node) -> None:
        self._node = node
        rate = self._declare("rate", 100.0, Number(0.1, 10_000.0), "Messages a second.")
        self._frame_id = self._declare("frame_id", "imu_link", Text(), "The name of the sensor's frame.")
        self._start = node.get_clock().now()
        self._publisher = node.create_publisher(Imu, "imu/data", 100)
        node.create_timer(1 / rate, self._publish)

    def _declare(self, name: str, default: T, kind: Value, description: str) -> T:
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
