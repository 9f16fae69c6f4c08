"""Companion topics and `publish_tf` in the running node."""

import pytest

pytest.importorskip("rclpy")

from importlib.util import find_spec

import numpy as np
from geometry_msgs.msg import PoseStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, MagneticField
from support import messages
from support.borrowed_types import TF_CARRIER
from support.ros import LATCHED, gathered, until
from support.ros_messages import xyzw
from support.rotations import quat_of
from support.split_imu import ACCEL, GYRO, MAG, OPTICAL, OPTICAL_RPY_DEG, mounted, sent
from support.split_imu import robot as moving_robot

BORROWING = "support.borrowed_types"


@pytest.mark.skipif(not find_spec("vqf"), reason="vqf is not installed")
def test_split_topics_give_the_robot_s_attitude_and_their_absence_stalls_nothing(robot):
    frames = {"mount_rpy_deg": [*OPTICAL_RPY_DEG], "output_frame": "base_link"}
    robot.start(topics=[GYRO], fuse=True, accel_topic=ACCEL, mag_topic=MAG, **frames)
    publishers = {ACCEL: robot.advertise(Imu, ACCEL), MAG: robot.advertise(MagneticField, MAG)}
    publishers[GYRO], corrected = robot.feed(Imu, GYRO, "corrected")
    robot.heard(*publishers.values())
    truth = moving_robot(1.0, 100, yaw_deg=70)
    arrivals = sent(mounted(truth, OPTICAL), slice(None), slice(0, 50), slice(0, 30, 5))
    # The companions first, as the order of different topics is not kept.
    for _, topic, data in (each for each in arrivals if each[1] != GYRO):
        publishers[topic].publish(data)
    robot.next_report()
    for _, _, data in (each for each in arrivals if each[1] == GYRO):
        publishers[GYRO].publish(data)
    is_valid = [each.orientation_covariance[0] != -1 for each in gathered(corrected, 100)]
    assert is_valid == [True] * 60 + [False] * 40, "the last acceleration holds for 0.1 s"
    got = Rotation.from_quat([xyzw(each.orientation) for each in corrected[:60]])
    assert np.degrees((got * Rotation.from_quat(truth.quat[:60]).inv()).magnitude()).max() < 2
    assert corrected[-1].linear_acceleration_covariance[0] == -1


def transforms_of(sent, parent):
    store = messages.typestore()
    every = (each for data in list(sent) for each in store.deserialize_cdr(data, messages.TF).transforms)
    return {each.child_frame_id: each for each in every if each.header.frame_id == parent}


def test_publish_tf_keeps_the_tree_a_tree(robot):
    own = {topic: {"publish_tf": True} for topic in ("/free", "/child", "/root", "/shared", "/pose")}
    own["/root"]["output_world_frame"], own["/pose"]["output_frame"] = "leaf", "marker"
    robot.start(module=BORROWING, topics=[*own], per_topic=own)
    static, moving = robot.advertise(TF_CARRIER, "/tf_static", LATCHED), robot.advertise(TF_CARRIER, "/tf")
    static.publish(messages.tf([("base", "child", messages.IDENTITY), ("root", "leaf", messages.IDENTITY)]))
    heard, quat = robot.listen(TF_CARRIER, "/tf", raw=True), tuple(quat_of(10, 20, 30))
    publishers = {topic: robot.advertise(PoseStamped if topic == "/pose" else Imu, topic) for topic in own}

    def has_broadcast():
        moving.publish(messages.tf([("map", "shared", messages.IDENTITY)]))
        for topic, publisher in publishers.items():
            pose = messages.pose_stamped(quat, 7, "odom", position=(1, 2, 3))
            publisher.publish(pose if topic == "/pose" else messages.imu(quat, 5 * 10**9 + 7, topic[1:]))
        refusals = [
            robot.statuses[f"quat_gpu_node: {topic}"][-1:] for topic in ("/child", "/root", "/shared")
        ]
        is_refused = all(last and "finding.tf_refused" in last[0].values for last in refusals)
        return is_refused and len(transforms_of(heard, "odom")) >= 2

    until(has_broadcast)
    ours = transforms_of(heard, "odom")
    assert ours.keys() == {"free", "marker"} and not transforms_of(heard, "leaf")
    stamp, rotation = ours["free"].header.stamp, ours["free"].transform.rotation
    assert (stamp.sec, stamp.nanosec, ours["marker"].transform.translation.z) == (5, 7, 3)
    np.testing.assert_allclose(xyzw(rotation), quat, atol=1e-6)
    assert "finding.tf_refused" not in robot.status("/free").values
