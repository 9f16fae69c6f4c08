"""Which topics the running node reads, and how."""

import pytest

pytest.importorskip("rclpy")

import time

from geometry_msgs.msg import PoseStamped, Vector3Stamped
from rclpy.duration import Duration
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Imu
from std_msgs.msg import String
from support.ros import BEST_EFFORT, ERROR, LATCHED, PATIENCE, WARN, gathered, until
from support.ros_messages import imu, quaternion, rows, stamp_ns, xyz

from quat_gpu_node.ros.node.input_topic import DEPTH
from quat_gpu_node.ros.raw_subscription import RawSubscription


def test_follows_reliable_and_best_effort_publishers_without_loss_or_repeats(robot):
    robot.start()
    reliable, rpy = robot.feed(Imu, "/imu", "rpy")
    assert robot.status("/imu", lambda status: "reliability" in status.values)["reliability"] == "reliable"
    sent = []

    def publish_until(reliability):
        reports = robot.statuses["quat_gpu_node: /imu"]
        while any(status.values.get("reliability") != reliability for status in reports[-3:]):
            sent.append(len(sent) + 1)
            reliable.publish(imu((0, 0, 0), sent[-1]))
            time.sleep(0.05)

    best_effort = robot.advertise(Imu, "/imu", BEST_EFFORT)
    publish_until("best_effort")
    sent.append(10**9)
    best_effort.publish(imu((0, 0, 0), sent[-1]))
    until(lambda: stamp_ns(rpy[-1]) == 10**9, "the best-effort message")
    robot.node.destroy_publisher(best_effort)
    publish_until("reliable")
    assert [stamp_ns(message) for message in gathered(rpy, len(sent))] == sent
    assert robot.statuses["quat_gpu_node: /imu"][-1]["lost_is_lower_bound"]


def test_hears_a_best_effort_publisher_and_a_latched_message_from_before(robot):
    latched = robot.advertise(PoseStamped, "/amcl_pose", LATCHED)
    latched.publish(PoseStamped())
    robot.start()
    publisher, rpy = robot.feed(Imu, "/imu", "rpy_deg", qos=BEST_EFFORT)
    publisher.publish(imu((1, 2, 3)))
    assert xyz(gathered(rpy, 1)[0].vector) == pytest.approx([1, 2, 3], abs=0.01)
    assert robot.status("/amcl_pose", lambda status: status["samples"])["samples"] == 1


def test_the_queue_keeps_the_latest_messages_up_to_its_depth(robot):
    inlet = RawSubscription(robot.node, "/imu", Imu, DEPTH, reliable=True, latched=False)
    publisher = robot.advertise(Imu, "/imu")
    until(publisher.get_subscription_count)
    message = serialize_message(imu((0, 0, 0)))
    for _ in range(DEPTH + 50):
        publisher.publish(message)
    assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE))
    numbers = [info.get("publication_sequence_number") for _, info in inlet.take() + inlet.take()]
    assert len(numbers) == DEPTH
    assert numbers[0] in (51, None)


def test_never_reads_its_own_outputs_or_another_instance_s(robot):
    robot.start()
    robot.start("-r", "__node:=second", "-r", "/second/imu/corrected:=/imu_in_base")
    robot.start("-r", "__node:=third", topics=["/imu_in_base"])
    publisher = robot.advertise(Imu, "/imu")
    until(lambda: publisher.get_subscription_count() == 2)
    refusal = robot.finding("/imu_in_base", "unreadable", "third")
    assert refusal.level == ERROR
    time.sleep(3)
    assert robot.node.count_subscribers("/imu_in_base") == 0
    listed = {name for name, reports in robot.statuses.items() if reports and not name.endswith("device")}
    assert listed == {"quat_gpu_node: /imu", "second: /imu", "third: /imu_in_base"}


def test_refuses_an_output_remapped_onto_its_input(robot):
    robot.start("-r", "/quat_gpu_node/imu/corrected:=/imu")
    publisher = robot.advertise(Imu, "/imu")
    assert robot.finding("/imu", "unreadable").level == ERROR
    assert publisher.get_subscription_count() == 0


def test_discovery_stays_in_the_namespace(robot):
    robot.start("-r", "__ns:=/robot1")
    others = [robot.advertise(Imu, topic) for topic in ("/robot2/imu", "/robot10/imu", "/robot1/fmu/in/imu")]
    rpy = robot.listen(Vector3Stamped, "/robot1/quat_gpu_node/imu/rpy")
    publisher = robot.advertise(Imu, "/robot1/imu")
    robot.heard(publisher)
    publisher.publish(imu((0, 0, 0), 3))
    assert stamp_ns(gathered(rpy, 1)[0]) == 3
    assert robot.status("/robot1/imu", node="/robot1/quat_gpu_node").hardware_id
    assert [other.get_subscription_count() for other in others] == [0, 0, 0]


def test_a_malformed_message_is_counted_and_skipped(robot):
    robot.start()
    publisher, rpy = robot.feed(Imu, "/imu", "rpy")
    publisher.publish(imu((0, 0, 0), 1))
    publisher.publish(serialize_message(imu((0, 0, 0), 2))[:40])
    publisher.publish(imu((0, 0, 0), 3))
    assert [stamp_ns(message) for message in gathered(rpy, 2)] == [1, 3]
    status = robot.status("/imu", lambda status: status["malformed"] == 1)
    assert (status.level, "malformed" in status.findings) == (WARN, True)


def test_a_topic_may_change_its_type(robot):
    robot.start(topics=["/attitude"])
    for message_class in (String, Imu):
        publisher = robot.advertise(message_class, "/attitude")
        if message_class is String:
            assert robot.finding("/attitude", "unreadable").level == ERROR
        else:
            robot.heard(publisher)
        robot.node.destroy_publisher(publisher)
        robot.next_report()
    publisher, rpy = robot.feed(PoseStamped, "/attitude", "rpy_deg")
    pose = PoseStamped()
    pose.pose.orientation = quaternion((1, 2, 3))
    publisher.publish(pose)
    assert xyz(gathered(rpy, 1)[0].vector) == pytest.approx([1, 2, 3], abs=0.01)


def test_batch_window_gathers_samples_and_ctrl_c_flushes_them(robot):
    node = robot.start(batch_window=1.0, fork=False)
    publisher, rpy, clouds = robot.feed(Imu, "/imu", "rpy", "batch")
    messages = [serialize_message(imu((0, 0, 0), stamp)) for stamp in range(50)]
    for message in messages:
        time.sleep(0.01)
        publisher.publish(message)
    assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE))
    assert node.stop() == 0
    assert len(gathered(rpy, 50)) == 50
    until(lambda: len(rows(clouds)) == 50)
    assert max(cloud.width for cloud in clouds) >= 5
    robot.status("/imu", lambda status: status["samples"] == 50)
