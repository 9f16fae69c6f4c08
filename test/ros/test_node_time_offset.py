"""`time_offset` in the running node."""

import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import Imu
from support.ros import gathered
from support.ros_messages import header


def test_the_outputs_carry_the_shifted_stamps(robot):
    robot.start(topics=["/imu"], time_offset=-0.25)
    publisher, *outputs = robot.feed(Imu, "/imu", "rpy_deg", "corrected")
    for second in range(5, 9):
        message = Imu(header=header(second * 10**9, "imu"))
        message.orientation.x, message.orientation.w = 0.6, 0.8
        publisher.publish(message)
        for output in outputs:
            stamp = gathered(output, second - 4)[-1].header.stamp
            assert (stamp.sec, stamp.nanosec) == (second - 1, 750_000_000)
