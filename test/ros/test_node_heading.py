"""The node leaves the heading to `check`, and takes the settings of `calibrate`."""

import pytest

pytest.importorskip("rclpy")

import yaml
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, NavSatFix
from support.ros_messages import imu

from quat_gpu_node.calibration.files import parameter_file
from quat_gpu_node.calibration.result import Calibration, ImuCalibration
from quat_gpu_node.imu.settings import Measured


def test_an_imu_is_judged_alone(robot):
    node = robot.start(topics=["/imu/data"])
    others = robot.advertise(Odometry, "/odom"), robot.advertise(NavSatFix, "/fix")
    (publisher,) = robot.feed(Imu, "/imu/data")
    publisher.publish(imu((0, 0, 0), 10**9))
    assert robot.status("/imu/data", lambda status: status["samples"])["heading"] == "unchecked"
    robot.next_report()
    assert [each.get_subscription_count() for each in others] == [0, 0]
    assert node.output.count("quat-gpu check") == 1


@pytest.mark.parametrize("topics", [["/imu/data"], ["/imu/data", "/rear/imu"]])
def test_the_node_takes_a_calibration_s_file_as_it_is(robot, topics):
    imus = [ImuCalibration(topic) for topic in topics]
    for each in imus:
        each.changed = {
            "gyro_bias": [1e-5, 0.0, -2.0],
            "gyro_axes": "y,x,-z",
            "time_offset": 1.0,
            "invert": True,
        }
        each.add(Measured("gyro_bias", each.changed["gyro_bias"], "rad/s", 1e-6, "a remark: with # marks"))
    (path := robot.folder / "robot.yaml").write_text(parameter_file(Calibration(imus, {}), "a\nb"), "utf-8")
    robot.start("--params-file", str(path))
    for topic in topics:
        robot.feed(Imu, topic)
        settings = robot.status(topic, lambda status: "settings" in status.values).values["settings"]
        assert yaml.safe_load(f"{{{settings}}}") == imus[0].changed
