"""What subscribers that come and go can rely on."""

import pytest

pytest.importorskip("rclpy")

import signal
import time
from itertools import groupby

import numpy as np
from geometry_msgs.msg import Quaternion, Vector3Stamped
from rclpy.serialization import serialize_message
from rclpy.time import Time
from rclpy.utilities import get_rmw_implementation_identifier
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from support import messages
from support.borrowed_types import TF_CARRIER
from support.ros import LATCHED, PATIENCE, gathered, until
from support.ros_messages import angles, imu, stamp_ns
from support.rotations import quat_of

SECOND = 10**9


def test_tilted_is_true_past_the_limit_and_while_the_tilt_is_unknown(robot):
    robot.start(topics=["/imu/data"], max_tilt_deg=30.0, stale_seconds=3.0)
    tilted = robot.listen(Bool, "/quat_gpu_node/imu/data/tilted", LATCHED)
    (publisher,) = robot.feed(Imu, "/imu/data")

    def changes():
        return [state for state, _ in groupby(message.data for message in list(tilted))]

    gathered(tilted, 1)
    for count, reading in enumerate([(5, 0, 0), (40, 0, 0), (0, 5, 0), [0.0] * 4, (0, 0, 90), None], 2):
        if reading:
            publisher.publish(imu(reading))
        until(lambda count=count: len(changes()) >= count, "a change")
    assert changes() == [True, False] * 3 + [True]

    # The sensor has stopped, so its last heading is not the present one.
    robot.node.destroy_publisher(publisher)
    robot.next_report()
    assert not robot.call(Trigger, "/quat_gpu_node/zero_heading").success


def test_a_topic_that_nobody_listens_to_loses_nothing_and_is_served_at_once_to_a_newcomer(robot):
    robot.start()
    (publisher,), sent = robot.feed(Quaternion, "/headerless"), 0

    def send_until(condition):
        nonlocal sent
        started = time.monotonic()
        while not condition(time.monotonic() - started):
            publisher.publish(Quaternion(w=1.0))
            sent += 1
            time.sleep(0.02)

    send_until(lambda seconds: seconds > 3)
    rpy = robot.listen(Vector3Stamped, "/quat_gpu_node/headerless/rpy")
    send_until(lambda seconds: len(rpy) >= 20 or seconds > PATIENCE)
    status = robot.status("/headerless", lambda status: status["samples"] == sent)
    assert (status["lost"], status["backward_stamps"], len(rpy) >= 20) == (0, 0, True)


@pytest.mark.skipif(
    "fastrtps" in get_rmw_implementation_identifier(),
    reason="Fast DDS drops what is sent to a stopped process, and sends it again up to 3 s later",
)
def test_all_is_matched_after_the_node_was_short_of_cpu(robot):
    node = robot.start(topics=["/imu"], relative_to="/other")
    (own, rpy), (other,) = robot.feed(Imu, "/imu", "rpy_deg"), robot.feed(Imu, "/other")
    # Few and ready-made, since a sample waits for its match only so long while the node runs.
    waiting = [serialize_message(imu((0, 0, 30), number * SECOND // 2)) for number in range(1, 7)]
    for message in waiting:
        own.publish(message)
    time.sleep(0.1)
    node.popen.send_signal(signal.SIGSTOP)
    for number in range(1, 301):
        other.publish(imu((0, 0, 10), number * SECOND // 100))
    time.sleep(3)
    node.popen.send_signal(signal.SIGCONT)
    np.testing.assert_allclose(angles(gathered(rpy, 6))[:, 2], 20, atol=1e-3)


def test_a_static_pair_that_starts_before_the_clock_has_one_sample_a_second(robot):
    robot.start(module="support.borrowed_types", tf_pairs=["base:camera"], use_sim_time=True)
    static = robot.advertise(TF_CARRIER, "/tf_static", LATCHED)
    static.publish(messages.tf([("base", "camera", tuple(quat_of(0, 0, 10)))]))
    gathered(rpy := robot.listen(Vector3Stamped, "/quat_gpu_node/tf/base/camera/rpy_deg"), 1)
    clock = robot.advertise(Clock, "/clock")

    def simulated():
        clock.publish(Clock(clock=Time(seconds=7).to_msg()))
        return [stamp_ns(message) == 7 * SECOND for message in rpy]

    until(lambda: sum(simulated()) >= 3, "three samples on simulated time")
    assert simulated() == sorted(simulated())
