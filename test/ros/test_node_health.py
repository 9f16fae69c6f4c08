"""The health engine in the running node."""

import re
import shlex
from dataclasses import replace

import pytest

pytest.importorskip("rclpy")

import numpy as np
import yaml
from geometry_msgs.msg import PoseStamped, Vector3
from sensor_msgs.msg import Imu
from support import motion
from support.ros import ERROR, OK, ROOT, WARN
from support.ros_messages import imu

TUMBLING = motion.tumbling(24, 20)


def publish(publisher, sensor):
    """At once, with the stamps of the simulation."""
    for second, quat, *vectors in zip(*(column.tolist() for column in vars(sensor).values()), strict=True):
        gyro, accel = (Vector3(x=x, y=y, z=z) for x, y, z in vectors)
        stamp_ns = round((1000 + second) * 1e9)
        publisher.publish(imu(quat, stamp_ns, angular_velocity=gyro, linear_acceleration=accel))


def test_names_a_wrong_order_and_the_advised_parameter_clears_it(robot):
    robot.start(topics=["/imu"], stale_seconds=1000.0, mount_rpy_deg=[0.0, 0.0, 90.0])
    (publisher,) = robot.feed(Imu, "/imu")
    swapped = motion.plant(TUMBLING, "wxyz")
    publish(publisher, swapped[:240])
    status = robot.status("/imu", lambda status: status.values.get("convention") == "wrong")
    assert status.level == ERROR
    assert "ros2 param set /quat_gpu_node per_topic./imu.order wxyz" in status.values["finding.convention"]

    assert robot.set("per_topic./imu.order", "wxyz").successful
    robot.next_report()
    publish(publisher, swapped[240:])
    status = robot.status("/imu", lambda status: status["samples"] == 480)
    assert (status.level, status["convention"], status["rate_hz"]) == (OK, "consistent", 20), status
    assert status["rep_145"] == "fit"


def test_the_aggregator_configuration_matches_every_status(robot):
    config = yaml.safe_load((ROOT / "config/diagnostic_aggregator.yaml").read_text())
    (pattern,) = config["/**"]["ros__parameters"]["orientation"]["contains"]
    robot.start("-r", "__ns:=/rover", topics=["imu"], device="cpu")
    robot.next_report()
    assert len(robot.statuses) == 2
    assert all(pattern in name for name in robot.statuses)


def test_frozen_looping_and_silent_streams(robot):
    robot.start(per_topic={"/named": {"unwrap": True}})
    robot.advertise(PoseStamped, "/named")
    robot.advertise(PoseStamped, "/goal_pose")
    frozen, looping = robot.advertise(Imu, "/frozen"), robot.advertise(Imu, "/looping")
    robot.heard(frozen, looping)
    publish(frozen, replace(TUMBLING, quat=np.tile([0.0, 0, 0, 1], (480, 1)))[:60])
    assert robot.status("/frozen", lambda status: "finding.no_orientation" in status.values).level == ERROR

    for _ in range(3):
        publish(looping, TUMBLING[:50])
    status = robot.status("/looping", lambda status: status["samples"] == 150)
    assert (status.level, status["restarts"], status["jumps"], status["rate_hz"]) == (OK, 2, 0, 20)
    assert (
        robot.status("/looping", lambda status: status["samples"] and "no_data" in status.findings).level
        == WARN
    )
    assert [robot.finding(topic, "no_data").level for topic in ("/goal_pose", "/named")] == [OK, WARN]


def test_the_advised_commands_clear_a_gimbal_lock(robot):
    robot.start(topics=["/imu"], stale_seconds=1000.0)
    (publisher,) = robot.feed(Imu, "/imu")
    on_end = motion.ideal(lambda t: (0, 89, 40 * t), 24, 20)
    for part in on_end[:20], on_end[20:240]:
        publish(publisher, part)
        robot.next_report()
    status = robot.status("/imu", lambda status: "mount_rpy_deg" in status.message)
    *_, node, name, value = shlex.split(re.findall("`(.*?)`", status.values["finding.near_lock"])[-1])
    assert robot.set(name, yaml.safe_load(value), node).successful
    publish(publisher, on_end[240:])
    assert robot.status("/imu", lambda status: status["samples"] == 480).level == OK
