"""The node's alarm and its findings, when it stops, is held up, or starts before the robot."""

import pytest

pytest.importorskip("rclpy")

import signal
import threading
import time
from contextlib import contextmanager

from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu
from std_msgs.msg import Bool
from support.faulty_node import FATAL_QUATERNION, SLOW_RATE
from support.ros import ERROR, LATCHED, WARN, gathered, until
from support.ros_messages import header, imu

from quat_gpu_node.ros.session import running_thread

FAULTY = "support.faulty_node"
TILTED = "/quat_gpu_node/imu/tilted"


@contextmanager
def every(seconds, work):
    stop = threading.Event()

    def repeat():
        while not stop.wait(seconds):
            work()

    with running_thread("robot", repeat, stop.set):
        yield


def level_imu(publisher):
    return every(0.1, lambda: publisher.publish(imu((0, 0, 0), time.time_ns())))


def is_level(tilted):
    return tilted and not tilted[-1].data


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM, "exception"])
def test_tilted_repeats_and_is_true_after_the_node_stops(robot, end):
    options = {"module": FAULTY, "env": {"FAULT": "crashes"}, "fork": False}
    node = robot.start(**options, topics=["/imu"], max_tilt_deg=25.0, stale_seconds=1000.0)
    tilted, (publisher,) = robot.listen(Bool, TILTED, LATCHED), robot.feed(Imu, "/imu")
    publisher.publish(imu((0, 0, 0)))
    until(lambda: is_level(tilted), "a level robot")
    first = len(tilted)
    robot.next_report()
    robot.next_report()
    repeats = [message.data for message in tilted[first:]]
    assert len(repeats) >= 3 and not any(repeats)
    if end == "exception":
        publisher.publish(imu(FATAL_QUATERNION))
        assert node.wait() == 1
    else:
        assert node.stop(end) == 0
    until(lambda: tilted[-1].data, "the alarm")


def test_a_node_that_was_frozen_says_so_and_blames_no_publisher(robot):
    node = robot.start(topics=["/imu"], max_tilt_deg=25.0, stale_seconds=4.0)
    tilted, (publisher,) = robot.listen(Bool, TILTED, LATCHED), robot.feed(Imu, "/imu")
    reports = robot.statuses["quat_gpu_node: /imu"]
    with level_imu(publisher):
        robot.status("/imu", lambda status: status["samples"] > 30)
        node.popen.send_signal(signal.SIGSTOP)
        time.sleep(7)
        first_report, first_state = len(reports), len(tilted)
        node.popen.send_signal(signal.SIGCONT)
        assert robot.status("/imu", lambda status: status["behind_s"] > 6.9).findings.keys() >= {"behind"}
        until(lambda: "behind" not in reports[-1].findings and is_level(tilted), "the recovery")
        blamed = {code for status in reports[first_report:] for code in status.findings}
    assert not blamed & {"no_data", "latency", "gaps"}
    assert any(message.data for message in tilted[first_state:])


def test_an_overloaded_node_says_so_and_does_not_vouch_for_an_old_tilt(robot):
    robot.start(module=FAULTY, env={"FAULT": "slow"}, topics=["/imu"], max_tilt_deg=25.0)
    tilted, (publisher,) = robot.listen(Bool, TILTED, LATCHED), robot.feed(Imu, "/imu")
    start_ns = time.time_ns()
    for row in range(10 * SLOW_RATE):
        publisher.publish(imu((0, 0, 0), start_ns + row))
    status = robot.status("/imu", lambda status: status["behind_s"] > 4)
    assert "behind" in status.findings and not status.findings.keys() & {"latency", "no_data"}
    assert all(message.data for message in gathered(tilted, len(tilted) + 2)[-2:])


def test_a_driver_may_start_after_the_node_but_not_for_ever(robot):
    robot.start(module=FAULTY, env={"FAULT": "impatient"}, topics=["/imu/data"], max_tilt_deg=25.0)
    assert robot.finding("/imu/data", "no_publisher").level == WARN
    assert "no_publisher" in robot.status("/imu/data", lambda status: status.level == ERROR).findings


@pytest.mark.parametrize("use_sim_time", [True, False])
def test_silence_counts_in_the_seconds_of_a_slow_simulation(robot, use_sim_time):
    robot.start(topics=["/imu"], use_sim_time=use_sim_time, stale_seconds=0.5, max_tilt_deg=25.0)
    clock, (sensor,) = robot.advertise(Clock, "/clock"), robot.feed(Imu, "/imu")
    tilted, reports = robot.listen(Bool, TILTED, LATCHED), robot.statuses["quat_gpu_node: /imu"]
    now_ns, sensor_runs = 10**9, True

    def tick():
        """At up to a fifth of real time, with the sensor at 5 Hz."""
        nonlocal now_ns
        now_ns += 20_000_000
        clock.publish(Clock(clock=header(now_ns).stamp))
        if sensor_runs and not now_ns % 200_000_000:
            sensor.publish(imu((0, 0, 0), now_ns))

    with every(0.1, tick):
        robot.status("/imu", lambda status: status["samples"] >= 5)
        first_report, first_state = len(reports), len(tilted)
        robot.status("/imu", lambda status: status["samples"] >= 10)
        assert not any("no_data" in status.findings for status in reports[first_report:])
        assert any(message.data for message in tilted[first_state:]) != use_sim_time
        sensor_runs = False
        assert "/clock" not in until(lambda: reports[-1].findings.get("no_data"), "the silence")


def test_a_negative_clock_does_not_stop_a_node_that_does_not_follow_it(robot):
    node, clock = robot.start(topics=["/imu"]), robot.advertise(Clock, "/clock")
    robot.heard(clock)
    clock.publish(Clock(clock=Time(sec=-1)))
    robot.next_report()
    assert node.stop() == 0
