"""Mounts, conventions, TF, zeroing and comparisons in the running node."""

import pytest

pytest.importorskip("rclpy")

from importlib.util import find_spec

import numpy as np
import yaml
from geometry_msgs.msg import PoseStamped, Vector3, Vector3Stamped
from sensor_msgs.msg import Imu
from std_srvs.srv import Trigger
from support import messages
from support.borrowed_types import PX4_CARRIER, TF_CARRIER
from support.ros import ERROR, LATCHED, OK, WARN, gathered
from support.ros_messages import angles, imu, quaternion, rows, stamp_ns, xyz, xyzw
from support.rotations import quat_of

BORROWING = "support.borrowed_types"
SECOND = 10**9


def test_known_answers_by_settings(robot):
    cases = {
        "/ned": ({"convention": "ned_frd"}, [(10, 20, 30)], [(10, -20, 60)]),
        "/sideways": ({"mount_rpy_deg": [0, 0, 90]}, [(15, 0, 90)], [(0, 15, 0)]),
        "/upside_down": ({"mount_rpy_deg": [180, 0, 0]}, [(180, 0, 40)], [(0, 0, 40)]),
        "/unwrapped": ({"unwrap": True}, [(0, 0, 179.5), (0, 0, -179.5)], [(0, 0, 179.5), (0, 0, 180.5)]),
        "/late": ({"time_offset": -0.25}, [(10, 20, 30)], [(10, 20, 30)]),
    }
    robot.start(per_topic={topic: settings for topic, (settings, _, _) in cases.items()})
    outputs = {topic: robot.listen(Vector3Stamped, f"/quat_gpu_node{topic}/rpy_deg") for topic in cases}
    shifted = robot.listen(Imu, "/quat_gpu_node/late/corrected")
    publishers = {topic: robot.advertise(Imu, topic) for topic in cases}
    robot.heard(*publishers.values())
    for topic, (_, readings, expected) in cases.items():
        for count, reading in enumerate(readings, 1):
            publishers[topic].publish(imu(reading, SECOND))
            gathered(outputs[topic], count)
        np.testing.assert_allclose(angles(outputs[topic]), expected, atol=0.01)
    assert stamp_ns(outputs["/late"][0]) == stamp_ns(gathered(shifted, 1)[0]) == 750_000_000


def test_samples_wait_for_their_transform_and_never_go_out_uncorrected(robot):
    robot.start(module=BORROWING, topics=["/imu"], target_frame="base_link", convention="ned_frd")
    publisher, rpy, corrected = robot.feed(Imu, "/imu", "rpy_deg", "corrected")
    publisher.publish(imu((10, -20, 60), 1, "/imu", angular_velocity=Vector3(x=1.0, y=2.0, z=3.0)))
    status = robot.finding("/imu", "no_transform")
    assert status.level != OK and ("'/imu' to 'base_link'" in status.message, rpy, corrected) == (
        True,
        [],
        [],
    )

    static = robot.advertise(TF_CARRIER, "/tf_static", LATCHED)
    static.publish(messages.tf([("base_link", "imu", tuple(quat_of(180, 0, 0)))]))
    assert xyz(gathered(rpy, 1)[0].vector) == pytest.approx([10, 20, 30], abs=0.01)
    (out,) = gathered(corrected, 1)
    assert (out.header.frame_id, rpy[0].header.frame_id) == ("base_link", "base_link")
    assert xyz(out.angular_velocity) == pytest.approx([1, -2, -3], abs=1e-5)
    assert abs(np.dot(xyzw(out.orientation), quat_of(10, 20, 30))) == pytest.approx(1, abs=1e-6)


@pytest.mark.skipif(bool(find_spec("tf2_msgs")), reason="tf2_msgs is installed")
def test_target_frame_says_that_it_needs_tf2_msgs(robot):
    node = robot.start(target_frame="base_link")
    assert node.wait() == 2
    assert "tf2_msgs" in node.output


def test_px4_needs_no_settings(robot):
    robot.start(module=BORROWING)
    publisher, rpy = robot.feed(PX4_CARRIER, "/fmu/out/vehicle_attitude", "rpy_deg")
    publisher.publish(messages.px4_attitude(stamp_us=2_000_003))
    (out,) = gathered(rpy, 1)
    assert xyz(out.vector) == pytest.approx([0, 0, 90], abs=0.01)
    assert (out.header.stamp.sec, out.header.stamp.nanosec) == (2, 3000)


def test_each_frame_pair_of_tf_has_its_own_outputs(robot):
    node = robot.start(module=BORROWING, topics=["/tf"])
    outputs = [
        robot.listen(Vector3Stamped, f"/quat_gpu_node/tf/{pair}/rpy_deg")
        for pair in ("odom/base", "base/arm")
    ]
    (publisher,) = robot.feed(TF_CARRIER, "/tf")
    sent = messages.tf(
        [
            ("odom", "base", tuple(quat_of(0, 0, 10))),
            ("base", "arm", tuple(quat_of(0, 20, 0))),
            ("base", "too_long" * 40, tuple(quat_of(0, 0, 0))),
        ]
    )
    publisher.publish(sent)
    robot.status("/tf", lambda status: status["samples"] == 3)
    robot.next_report()
    publisher.publish(sent)
    for output, expected in zip(outputs, ([0, 0, 10], [0, 20, 0]), strict=True):
        assert xyz(gathered(output, 1)[0].vector) == pytest.approx(expected, abs=0.01)
    assert node.output.count("is not published") == 1


def test_corrected_keeps_positions_and_asks_for_a_frame_name(robot):
    robot.start(topics=["/pose", "/imu"], mount_rpy_deg=[0, 0, 90])
    poses, corrected_poses = robot.feed(PoseStamped, "/pose", "corrected")
    pose = PoseStamped()
    pose.pose.position.y, pose.pose.orientation = 5_412_345.678, quaternion((15, 0, 90))
    poses.publish(pose)
    assert xyz(gathered(corrected_poses, 1)[0].pose.position) == [0, 5_412_345.678, 0]

    imus, corrected_imus = robot.feed(Imu, "/imu", "corrected")
    imus.publish(imu((0, 0, 0), 1))
    robot.status("/imu", lambda status: status.level == WARN and "unnamed_frame" in status.findings)
    assert robot.set("output_frame", "base_link").successful
    imus.publish(imu((0, 0, 0), 2))
    assert [(m.header.stamp.nanosec, m.header.frame_id) for m in gathered(corrected_imus, 1)] == [
        (2, "base_link")
    ]


def test_zeroing_services(robot):
    robot.start()
    publisher, rpy, corrected = robot.feed(Imu, "/imu", "rpy_deg", "corrected")

    def angles_now():
        count = len(rpy)
        publisher.publish(imu((10, 20, 30)))
        return xyz(gathered(rpy, count + 1)[-1].vector)

    assert not robot.call(Trigger, "/quat_gpu_node/zero_heading").success
    angles_now()
    for service, expected in (
        ("zero_heading", [10, 20, 0]),
        ("clear_zero", [10, 20, 30]),
        ("zero_attitude", [0, 0, 0]),
    ):
        reply = robot.call(Trigger, f"/quat_gpu_node/{service}")
        assert reply.success
        assert angles_now() == pytest.approx(expected, abs=0.01)
    assert all(message.orientation == corrected[0].orientation for message in gathered(corrected, 4))

    lasting = yaml.safe_load(reply.message[reply.message.index("per_topic") :])["per_topic"]["/imu"]
    assert robot.set("per_topic./imu.world_rpy_deg", lasting["world_rpy_deg"]).successful
    assert angles_now() == pytest.approx([0, 0, 0], abs=0.01)


def test_one_stream_against_another(robot):
    robot.start(topics=["/imu"], relative_to="/truth", max_gap=5)
    truth = robot.advertise(Imu, "/truth")
    publisher, rpy, clouds = robot.feed(Imu, "/imu", "rpy_deg", "batch")
    robot.heard(truth)
    publisher.publish(imu((0, 0, -170), SECOND // 2))
    publisher.publish(imu((0, 0, -170), 2 * SECOND))
    truth.publish(imu((0, 0, 160), SECOND))
    truth.publish(imu((0, 0, 180), 3 * SECOND))
    assert xyz(gathered(rpy, 1)[0].vector) == pytest.approx([0, 0, 20], abs=0.01)
    assert np.degrees(rows(gathered(clouds, 1))["angle"]) == pytest.approx([20], abs=0.01)
    status = robot.status("/imu", lambda status: status["samples"])
    assert (status["unmatched"], status["relative_worst_deg"]) == (1, pytest.approx(20, abs=0.01))
    assert robot.call(Trigger, "/quat_gpu_node/zero_heading").success
    robot.status("/imu", lambda status: status["zeroed"] and "relative_worst_deg" not in status.values)


def test_a_pair_of_frames_and_a_mount_that_moves(robot):
    robot.start(module=BORROWING, topics=["/imu"], tf_pairs=["map:base"], target_frame="base")
    pair = robot.listen(Vector3Stamped, "/quat_gpu_node/tf/map/base/rpy_deg")
    publisher, rpy = robot.feed(Imu, "/imu", "rpy_deg")
    (moving,) = robot.feed(TF_CARRIER, "/tf")
    moving.publish(messages.tf([("odom", "base", quat_of(0, 0, 15))], SECOND))
    robot.status("map:base", lambda status: status.level == ERROR and "odom → base" in status.message)
    publisher.publish(imu((0, 10, 50), 2 * SECOND, "imu"))
    for stamp, yaw in ((SECOND, 0), (3 * SECOND, 40)):
        links = [("map", "odom", 30), ("odom", "base", 15), ("base", "imu", yaw)]
        moving.publish(messages.tf([(*frames, quat_of(0, 0, angle)) for *frames, angle in links], stamp))
    np.testing.assert_allclose(angles(gathered(pair, 2)), [(0, 0, 45)] * 2, atol=0.01)
    gathered(rpy, 1)
    assert robot.call(Trigger, "/quat_gpu_node/zero_level").success
    publisher.publish(imu((0, 10, 50), 2 * SECOND + 1, "imu"))
    tilted, levelled = angles(gathered(rpy, 2))
    assert (tilted[1] > 9, levelled) == (True, pytest.approx([0, 0, tilted[2]], abs=0.01))
