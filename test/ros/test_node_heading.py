"""The node judges the heading by a GPS and by odometry that are not among its topics."""

import time

import pytest

pytest.importorskip("rclpy")

import yaml
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, NavSatFix
from support.drive_bags import drive_messages
from support.driving import Drive
from support.ros import WARN

from quat_gpu_node.calibration.files import parameter_file
from quat_gpu_node.calibration.result import Calibration, ImuCalibration

SPEEDUP = 4


def test_a_wrong_heading_and_a_wrong_mount(robot):
    robot.start(topics=["/imu/data"], mount_rpy_deg=[0.0, 0.0, 180.0], stale_seconds=1000.0)
    (imu,) = robot.feed(Imu, "/imu/data")
    publishers = {"/imu/data": imu, "/odom": robot.advertise(Odometry, "/odom")}
    publishers["/fix"] = robot.advertise(NavSatFix, "/fix")
    drive = Drive(2, seconds=200, rate=20, mount=(0, 0, 90), heading_error=60, top_speed=3)
    messages = drive_messages(drive)
    start, first_ns = time.monotonic(), messages[0].log_time_ns

    reports = robot.statuses["quat_gpu_node: /imu/data"]

    def has_both(status):
        return {"finding.heading_offset", "finding.mount_yaw"} <= status.values.keys()

    for message in messages:
        time.sleep(max(start + (message.log_time_ns - first_ns) / 1e9 / SPEEDUP - time.monotonic(), 0))
        publishers[message.topic].publish(message.value)
        if reports and has_both(reports[-1]):
            break
    status = robot.status("/imu/data", has_both)
    assert (status.level, status["heading"]) == (WARN, "wrong")
    yaws = (
        float(status.values[f"finding.{code}"].split()[-1].strip("]'`"))
        for code in ("heading_offset", "mount_yaw")
    )
    assert list(yaws) == pytest.approx([60, 90], abs=8)


@pytest.mark.parametrize("topics", [["/imu/data"], ["/imu/data", "/rear/imu"]])
def test_the_node_takes_a_calibration_s_file_as_it_is(robot, topics):
    imus = [ImuCalibration(topic) for topic in topics]
    for imu in imus:
        imu.set("gyro_bias", [1e-5, 0, -2], "rad/s", 1e-6)
        imu.set("gyro_axes", "y,x,-z", remark="a remark: with # marks")
        imu.set("time_offset", 1, "s", 0.01)
        imu.set("invert", True)
    (path := robot.folder / "robot.yaml").write_text(parameter_file(Calibration(imus, {}), "a\nb"), "utf-8")
    robot.start("--params-file", str(path))
    for topic in topics:
        robot.feed(Imu, topic)
        settings = robot.status(topic, lambda status: "settings" in status.values).values["settings"]
        assert yaml.safe_load(f"{{{settings}}}") == imus[0].settings
