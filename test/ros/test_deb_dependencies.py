import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import Imu
from support.apt_only import KEYS
from support.ros import gathered
from support.ros_messages import imu, xyz


def test_no_key_is_one_that_bloom_cannot_release():
    assert [key for key in KEYS if key.endswith("-pip")] == []


def test_the_node_needs_no_more_than_package_xml_names(robot):
    robot.start(module="support.apt_only", fork=False, topics=["/imu"])
    publisher, rpy = robot.feed(Imu, "/imu", "rpy_deg")
    publisher.publish(imu((10, 20, 30)))
    assert xyz(gathered(rpy, 1)[0].vector) == pytest.approx([10, 20, 30], abs=0.01)
    assert "moderngl" in robot.status("device").message
