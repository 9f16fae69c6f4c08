"""What the running node says on /diagnostics."""

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import Pose, PoseWithCovarianceStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu
from support.ros import BEST_EFFORT, ERROR, OK, WARN, gathered
from support.ros_messages import header, imu, stamp_ns


def test_lock_and_near_lock_warn_but_a_discovered_raw_imu_does_not(robot):
    robot.start(device="cpu", near_lock_deg=60)
    assert robot.finding("device", "no_publisher")["kind"] == "cpu"
    publisher, steep, raw = (robot.advertise(Imu, topic) for topic in ("/imu", "/steep", "/imu/data_raw"))
    robot.heard(publisher, steep, raw)
    steep.publish(imu((0, 65, 0)))
    raw.publish(imu((0, 0, 0, 1), orientation_covariance=[-1.0] + [0.0] * 8))
    for pitch in (0, 90, 0):
        publisher.publish(imu((0, pitch, 0)))
    status = robot.status("/imu", lambda status: status["gimbal_lock_samples"])
    assert (status.level, "gimbal_lock" in status.findings) == (WARN, True)
    assert float(status.values["gimbal_lock_closest_deg"]) < 1e-3

    for pitch in (90, -90, 10, 90, 0):
        publisher.publish(imu((0, pitch, 0)))
    status = robot.status("/imu", lambda status: status["samples"] == 8)
    assert (status["gimbal_lock_samples"], status["gimbal_lock_episodes"], status["gimbal_lock"]) == (
        4,
        3,
        False,
    )
    status = robot.status("/steep", lambda status: status["samples"])
    assert (status.level, "near_lock" in status.findings, status["gimbal_lock_samples"]) == (WARN, True, 0)
    status = robot.status("/imu/data_raw", lambda status: status["samples"])
    assert (status.level, "no_orientation" in status.findings) == (OK, True)


def test_explains_the_silence_of_named_topics(robot):
    robot.start(
        topics=["/absent", "/quiet", "/raw", "/deaf"], per_topic={"/deaf": {"reliability": "reliable"}}
    )
    robot.advertise(Imu, "/quiet")
    robot.advertise(Imu, "/deaf", BEST_EFFORT)
    (raw,) = robot.feed(Imu, "/raw")
    raw.publish(imu((0, 0, 0, 0)))
    for topic, code, level in (
        ("/absent", "no_publisher", WARN),
        ("/quiet", "no_data", WARN),
        ("/raw", "no_orientation", ERROR),
        ("/deaf", "unreadable", ERROR),
    ):
        assert robot.finding(topic, code).level == level


def test_sim_time_flows_without_a_clock_and_follows_one(robot):
    robot.start(use_sim_time=True)
    publisher, rpy = robot.feed(Pose, "/pose", "rpy")
    publisher.publish(Pose())
    gathered(rpy, 1)
    robot.status("/pose", lambda status: status["samples"] == 1)

    clock = robot.advertise(Clock, "/clock")
    robot.heard(clock)
    clock.publish(Clock(clock=header(42 * 10**9).stamp))
    robot.next_report()
    publisher.publish(Pose())
    assert stamp_ns(gathered(rpy, 2)[1]) == 42 * 10**9


@pytest.mark.parametrize("use_sim_time", [True, False])
def test_a_paused_clock_is_named_as_the_cause_of_silence(robot, use_sim_time):
    robot.start(use_sim_time=use_sim_time, stale_seconds=0.5)
    clock = robot.advertise(Clock, "/clock")
    (sensor,) = robot.feed(Imu, "/imu")
    robot.heard(clock)
    for step in range(1, 31):
        clock.publish(Clock(clock=header(step * 10**8).stamp))
        sensor.publish(imu((0, 0, 0), step * 10**8))
    robot.status("/imu", lambda status: status["samples"] and "/clock" in status.findings.get("no_data", ""))


def test_a_steady_topic_is_missed_but_a_resting_localiser_is_not(robot):
    robot.start()
    (sensor,) = robot.feed(Imu, "/imu")
    (localiser,) = robot.feed(PoseWithCovarianceStamped, "/amcl_pose")
    for step in range(1, 31):
        sensor.publish(imu((0, 0, 0), step * 10**8))
        localiser.publish(PoseWithCovarianceStamped(header=header(step * 10**8, "map")))
    assert (
        robot.status("/imu", lambda status: status["samples"] and "no_data" in status.findings).level == WARN
    )
    robot.next_report()
    assert robot.statuses["quat_gpu_node: /amcl_pose"][-1].level == OK
