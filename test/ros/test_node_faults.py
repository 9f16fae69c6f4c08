"""The running node, when things round it go wrong."""

import pytest

pytest.importorskip("rclpy")

import signal
import struct
import threading
from contextlib import contextmanager

import numpy as np
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from nav_msgs.msg import Path
from rclpy.serialization import serialize_message
from rclpy.utilities import get_rmw_implementation_identifier
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, PointCloud2
from support.faulty_node import FATAL_QUATERNION
from support.ros import ERROR, OK, WARN, gathered, until
from support.ros_messages import angles, header, imu, stamp_ns, xyz

from quat_gpu_node.ros.node.input_topic import DEPTH
from quat_gpu_node.ros.raw_subscription import RawSubscription

FAULTY = "support.faulty_node"
LEVEL = serialize_message(imu((0, 0, 0)))
SECOND = 10**9


def level_at(nanoseconds):
    """Far quicker than building a message, which matters under QEMU."""
    return LEVEL[:8] + struct.pack("<I", nanoseconds) + LEVEL[12:]


@contextmanager
def flooding(publisher):
    stop = threading.Event()

    def flood():
        while not stop.wait(0.002):
            publisher.publish(LEVEL)

    thread = threading.Thread(target=flood)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_a_flood_is_counted_and_neither_grows_memory_nor_stops_the_reports(robot):
    node = robot.start(module=FAULTY, env={"FAULT": "slow"})
    publisher, rpy = robot.feed(Imu, "/imu", "rpy")
    reports, sent = robot.statuses["quat_gpu_node: /imu"], 0

    def send(count):
        nonlocal sent
        for _ in range(count):
            sent += 1
            publisher.publish(level_at(sent))

    send(1)
    gathered(rpy, 1)
    send(DEPTH + 1000)
    full = node.megabytes
    send(DEPTH)
    robot.status("/imu", lambda status: status["lost"] and status.level == WARN)
    robot.next_report()
    assert node.megabytes < full + 20
    assert node.stop() == 0

    last = until(lambda: reports[-1]["samples"] == len(rpy) and reports[-1], "the last report")
    assert stamp_ns(rpy[-1]) <= last["samples"] + last["lost"] or last["lost_is_lower_bound"]
    assert last["samples"] + last["lost"] <= sent
    # A batch that took the whole queue would put thousands of samples between two reports.
    assert np.diff([report["samples"] for report in reports]).max() < 100


def test_sigterm_under_load_exits_0(robot):
    node = robot.start(module=FAULTY, env={"FAULT": "slow"}, fork=False)
    (publisher,) = robot.feed(Imu, "/imu")
    publisher.publish(LEVEL)
    robot.status("/imu", lambda status: status["samples"])
    with flooding(publisher):
        robot.next_report()
        assert node.stop(signal.SIGTERM) == 0


def test_a_frozen_subscriber_holds_up_no_other(robot):
    node, frozen = robot.start(), robot.start(module="support.subscriber")
    rpy = robot.listen(Vector3Stamped, "/quat_gpu_node/imu/rpy", raw=True)
    (publisher,) = robot.feed(Imu, "/imu")
    until(lambda: robot.node.count_subscribers("/quat_gpu_node/imu/rpy") == 2)
    robot.next_report()
    frozen.popen.send_signal(signal.SIGSTOP)
    try:
        for count in range(1, 16):
            for _ in range(100):
                publisher.publish(LEVEL)
            gathered(rpy, count * 100)
        assert node.stop() == 0
    finally:
        frozen.popen.send_signal(signal.SIGCONT)
    assert len(rpy) == 1500


def test_publishers_come_and_go_hundreds_of_times(robot):
    node = robot.start()
    steady, rpy = robot.feed(Imu, "/imu", "rpy")
    sizes = []
    for count in range(300):
        publisher = robot.advertise(Imu, "/imu" if count % 2 else "/other", 1)
        steady.publish(level_at(count))
        robot.node.destroy_publisher(publisher)
        sizes.append(node.megabytes)
    assert [stamp_ns(message) for message in gathered(rpy, 300)] == list(range(300))
    assert robot.status("/imu", lambda status: status["samples"] == 300)["lost"] == 0
    assert node.megabytes < sizes[100] + 10


def test_two_publishers_on_a_topic_give_no_false_losses(robot):
    robot.start()
    first, rpy = robot.feed(Imu, "/imu", "rpy")
    for _ in range(50):
        first.publish(LEVEL)
    (second,) = robot.feed(Imu, "/imu")
    for _ in range(25):
        first.publish(LEVEL)
        second.publish(LEVEL)
    status = robot.status("/imu", lambda status: status["samples"] == 100)
    assert (status["lost"], status["lost_is_lower_bound"], status["publishers"]) == (0, True, 2)
    assert len(gathered(rpy, 100)) == 100


def test_a_path_of_100_000_poses_beside_a_fast_imu(robot):
    robot.start(topics=["/imu", "/plan"])
    clouds = RawSubscription(
        robot.node, "/quat_gpu_node/plan/batch", PointCloud2, 10, reliable=True, latched=False
    )
    (plan,) = robot.feed(Path, "/plan")
    publisher, rpy = robot.feed(Imu, "/imu", "rpy")
    one, two = (serialize_message(Path(poses=[PoseStamped()] * count)) for count in (1, 2))
    long_plan = one[:20] + struct.pack("<I", 100_000) + one[24:] + two[len(one) :] * 99_999
    for stamp in range(400):
        publisher.publish(level_at(stamp))
        if stamp == 200:
            plan.publish(long_plan)
    assert [stamp_ns(message) for message in gathered(rpy, 400)] == list(range(400))
    assert len(until(clouds.take, "the path's batch")[0][0]) > 100_000 * 48
    assert robot.status("/plan", lambda status: status["samples"])["samples"] == 100_000


def test_the_clock_may_jump_either_way(robot):
    robot.start(use_sim_time=True, unwrap=True)
    clock = robot.advertise(Clock, "/clock")
    publisher, rpy = robot.feed(Imu, "/imu", "rpy_deg")
    robot.heard(clock)
    for seconds, yaw in ((100, 170), (100_000, -170), (50, -160)):
        clock.publish(Clock(clock=header(seconds * SECOND).stamp))
        robot.next_report()
        publisher.publish(imu((0, 0, yaw), seconds * SECOND))
        robot.next_report()
    np.testing.assert_allclose(angles(gathered(rpy, 3))[:, 2], [170, 190, -160], atol=0.01)


def test_without_a_gl_library_it_computes_on_scipy(robot):
    robot.start(module=FAULTY, env={"FAULT": "no_gl"})
    publisher, rpy = robot.feed(Imu, "/imu", "rpy_deg")
    publisher.publish(imu((10, 20, 30)))
    assert xyz(gathered(rpy, 1)[0].vector) == pytest.approx([10, 20, 30], abs=0.01)
    status = robot.status("device", lambda status: status["inputs"])
    assert (status["kind"], status.level, "EGL" in status.message) == ("cpu", OK, True)


def test_a_device_that_fails_hands_over_and_the_batch_is_redone(robot):
    robot.start(module=FAULTY, env={"FAULT": "device_dies"})
    publisher, rpy = robot.feed(Imu, "/imu", "rpy")
    for value in ((0, 0, 0), FATAL_QUATERNION, (0, 0, 0)):
        publisher.publish(imu(value))
    np.testing.assert_allclose(angles(gathered(rpy, 3))[:, 1], [0, 2 * np.arcsin(0.6), 0], atol=2e-6)
    status = robot.status("device", lambda status: status["kind"] == "cpu")
    assert (status.level, "device_note" in status.findings) == (WARN, True)


@pytest.mark.skipif(
    "fastrtps" not in get_rmw_implementation_identifier(), reason="it takes Fast DDS to refuse"
)
def test_what_ros_cannot_create_stops_only_that_input(robot):
    # Within one process Fast DDS allows a topic one type, and the node already uses these two.
    robot.start("-r", "/quat_gpu_node/a/matrix:=/diagnostics", use_sim_time=True)
    refused = robot.advertise(Imu, "/a")
    robot.advertise(Imu, "/clock")
    status = robot.status("/a", lambda status: status.level == ERROR)
    assert "/quat_gpu_node/a/matrix" in status.findings["unreadable"]
    robot.finding("/clock", "unreadable")
    publisher, rpy = robot.feed(Imu, "/b", "rpy_deg")
    publisher.publish(LEVEL)
    assert (len(gathered(rpy, 1)), refused.get_subscription_count()) == (1, 0)
