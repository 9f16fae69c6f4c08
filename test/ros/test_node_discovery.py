"""What the node hears of publishers that come late, go away, or outrun it."""

import pytest

pytest.importorskip("rclpy")

import signal
import time

from geometry_msgs.msg import PoseStamped, Vector3, Vector3Stamped
from rclpy.qos import QoSProfile
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Imu
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from support.ros import BEST_EFFORT, LATCHED, RELIABLE, WARN, gathered, until
from support.ros_messages import angles, imu, stamp_ns

from quat_gpu_node.ros.node.input_topic import DEPTH

FAULTY = "support.faulty_node"
TENTH = 10**8


@pytest.mark.parametrize("qos", [RELIABLE, BEST_EFFORT], ids=["reliable", "best effort"])
def test_a_named_topic_is_subscribed_before_its_publisher_wherever_its_type_is_known(robot, qos):
    robot.listen(PoseStamped, "/heard_by_others")
    topics = ["/stated", "/heard_by_others", "/front/imu/data", "/unknown"]
    robot.start(topics=topics, per_topic={"/stated": {"message_type": "sensor_msgs/Imu"}})
    types = [robot.status(topic, lambda status: "type" in status.values)["type"] for topic in topics[:3]]
    assert [name.rpartition("/")[2] for name in types] == ["Imu", "PoseStamped", "Imu"]
    assert "no_publisher" in robot.status("/unknown").findings
    assert robot.node.count_subscribers("/unknown") == 0

    rpy = robot.listen(Vector3Stamped, "/quat_gpu_node/stated/rpy")
    robot.next_report()
    publisher = robot.advertise(Imu, "/stated", qos)
    if qos is BEST_EFFORT:
        robot.heard(publisher)  # Nothing that it sends before both sides have matched is sent again.
    sent = [serialize_message(imu((0, 0, 0), stamp)) for stamp in range(50 if qos is BEST_EFFORT else 500)]
    for message in sent:
        publisher.publish(message)
    assert [stamp_ns(message) for message in gathered(rpy, len(sent))] == list(range(len(sent)))


def test_a_wrong_stated_type_gives_way_to_the_publisher_s(robot):
    robot.start(topics=["/pose"], message_type="sensor_msgs/msg/Imu")
    robot.status("/pose", lambda status: "type" in status.values)
    publisher = robot.advertise(PoseStamped, "/pose", LATCHED)
    publisher.publish(PoseStamped())
    assert robot.status("/pose", lambda status: status["samples"])["type"].endswith("PoseStamped")


def test_a_latched_message_arrives_once_on_a_topic_that_was_subscribed_first(robot):
    robot.start(topics=["/imu/data"])
    robot.status("/imu/data", lambda status: "type" in status.values)
    publisher = robot.advertise(Imu, "/imu/data", LATCHED)
    publisher.publish(imu((0, 0, 0)))
    robot.status("/imu/data", lambda status: status["samples"])
    robot.next_report()
    assert robot.statuses["quat_gpu_node: /imu/data"][-1]["samples"] == 1


def test_what_a_new_publisher_sent_before_it_was_found_is_no_exact_zero(robot):
    robot.start()
    robot.status("device")
    publisher = robot.advertise(Imu, "/imu")
    publisher.publish(imu((0, 0, 0)))
    robot.heard(publisher)
    publisher.publish(imu((0, 0, 0)))
    status = robot.status("/imu", lambda status: status["samples"])
    assert status["samples"] == 2 or status["lost_is_lower_bound"]


def test_a_queue_that_overflows_while_the_node_is_paused_raises_lost(robot):
    node, sent = robot.start(), DEPTH + 400
    (publisher,) = robot.feed(Imu, "/imu", qos=QoSProfile(depth=sent))
    message = serialize_message(imu((0, 0, 0)))
    publisher.publish(message)
    robot.status("/imu", lambda status: status["samples"])
    node.popen.send_signal(signal.SIGSTOP)
    try:
        for _ in range(sent):
            publisher.publish(message)
    finally:
        node.popen.send_signal(signal.SIGCONT)
    # A reliable publisher may send it all again slowly enough for nothing to be lost.
    status = robot.status("/imu", lambda status: status["lost"] or status["samples"] == sent + 1)
    assert ("finding.lost" in status.values) == bool(status["lost"])


def test_a_refused_topic_is_not_tried_again_and_again(robot):
    node = robot.start(topics=["/array"], field="data")
    robot.advertise(Float64MultiArray, "/array")
    robot.finding("/array", "unreadable")
    robot.next_report()
    assert node.output.count("set order") == 1


def test_a_steady_stream_keeps_its_zero_its_revolutions_and_its_alarm_while_away(robot):
    robot.start(module=FAULTY, env={"FAULT": "forgetful"}, unwrap=True)
    publisher, rpy = robot.feed(Imu, "/imu", "rpy_deg")
    (passing,) = robot.feed(PoseStamped, "/passing")
    publisher.publish(imu((0, 0, 30), TENTH))
    gathered(rpy, 1)
    assert robot.call(Trigger, "/quat_gpu_node/zero_heading").success
    for step in range(1, 21):
        publisher.publish(imu((0, 0, 30 + 20 * step), (step + 1) * TENTH))
    gathered(rpy, 21)
    for each in (publisher, passing):
        robot.node.destroy_publisher(each)
    until(lambda: robot.node.count_subscribers("/passing") == 0, "the passing topic to be forgotten")
    asked_at = time.monotonic()
    robot.next_report()
    away = robot.statuses["quat_gpu_node: /imu"][-1]
    assert (away.level, "no_publisher" in away.findings, away.at > asked_at) == (WARN, True, True)

    (publisher,) = robot.feed(Imu, "/imu")
    publisher.publish(imu((0, 0, 30 + 410), 100 * TENTH))
    assert angles(gathered(rpy, 22))[-1, 2] == pytest.approx(410, abs=0.01)


def test_only_so_many_absent_topics_are_kept(robot):
    robot.start(module=FAULTY, env={"FAULT": "forgetful"})
    publishers = [robot.advertise(Imu, f"/imu{number}") for number in range(5)]
    robot.heard(*publishers)
    for step in range(1, 21):
        for publisher in publishers:
            publisher.publish(imu((0, 0, 0), step * TENTH))
    for number, publisher in enumerate(publishers):
        robot.status(f"/imu{number}", lambda status: status["samples"] == 20)
        robot.node.destroy_publisher(publisher)
    until(lambda: sum(robot.node.count_subscribers(f"/imu{number}") for number in range(5)) == 3)


def test_no_shader_compiles_once_it_is_reading(robot):
    per_topic = {"/imu": {"mount_rpy_deg": [0, 0, 90], "output_frame": "base", "relative_to": "/pose"}}
    node = robot.start(module=FAULTY, env={"FAULT": "compiles_aloud"}, per_topic=per_topic)
    (pose,) = robot.feed(PoseStamped, "/pose")
    publisher, corrected = robot.feed(Imu, "/imu", "corrected")
    matrices = robot.listen(Float64MultiArray, "/quat_gpu_node/imu/matrix")
    robot.next_report()
    for step in range(1, 61):
        vectors = {"angular_velocity": Vector3(y=0.17), "linear_acceleration": Vector3(z=9.8)}
        message = imu((0, step, 0), step * TENTH, **vectors)
        publisher.publish(message)
        reference = PoseStamped(header=message.header)
        reference.pose.orientation = message.orientation
        pose.publish(reference)
    gathered(matrices, 60), gathered(corrected, 60)
    assert robot.call(Trigger, "/quat_gpu_node/zero_attitude").success
    robot.status("/imu", lambda status: "gravity_error_deg" in status.values)
    before, _, after = node.output.partition("Computing on")
    assert ("compiling" in before, "compiling" in after) == (True, False)
