"""What comes out of the running node."""

import pytest

pytest.importorskip("rclpy")

import numpy as np
import transforms3d
from geometry_msgs import msg as geometry
from nav_msgs.msg import Odometry, Path
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Imu
from std_msgs.msg import Bool
from support.recordings import shared_recording
from support.ros import BEST_EFFORT, LATCHED, gathered, until
from support.ros_messages import angles, header, imu, quaternion, rows, stamp_ns, xyz, xyzw

from quat_gpu_node.ros.raw_subscription import RawSubscription

GENERAL = (0.038135, 0.189308, 0.239298, 0.951549)
GENERAL_MATRIX = [0.813798, -0.440970, 0.378522, 0.469846, 0.882564, 0.018028, -0.342020, 0.163176, 0.925417]
NO_ORIENTATION = [-1.0] + [0.0] * 8


def test_known_answers_on_every_output(robot):
    robot.start()
    outputs = ("rpy", "rpy_deg", "quaternion", "matrix", "gimbal_lock", "batch")
    publisher, rpy, rpy_deg, quats, matrices, locks, clouds = robot.feed(Imu, "/imu/data", *outputs)
    cases = [
        (GENERAL, (10, 20, 30), 0),
        (np.negative(GENERAL), (10, 20, 30), 0),
        ((-0.153046, 0.153046, 0.690346, 0.690346), (0, 25, 90), 0),
        ((0.153046, 0.690346, -0.153046, 0.690346), (25, 90, 0), 3),
        ((0, 0, 0, 0), None, 8),
        ((0.326506, -0.627211, 0.326506, 0.627211), (55, -90, 0), 3),
        ((20, 89.9, 50), (20, 89.9, 50), 3),
        ((0, np.nan, 0, 1), None, 8),
        ((1000, -2000, 3000, 15000), (4.4944, -16.0306, 21.9867), 4),
    ]
    for place, (value, _, _) in enumerate(cases):
        publisher.publish(imu(value, 10**18 + place))
    publisher.publish(imu((0, 0, 0, 1), 10**18 + 9, orientation_covariance=NO_ORIENTATION))

    valid = {10**18 + place: expected for place, (_, expected, _) in enumerate(cases) if expected}
    until(lambda: len(rows(clouds)) == 10)
    np.testing.assert_allclose(angles(gathered(rpy_deg, 7)), list(valid.values()), atol=0.01)
    np.testing.assert_allclose(np.degrees(angles(gathered(rpy, 7))), list(valid.values()), atol=0.01)
    assert [stamp_ns(message) for message in rpy] == list(valid)
    assert {message.header.frame_id for message in rpy} == {"imu"}
    assert [xyzw(m.quaternion) for m in gathered(quats, 7)[:2]] == [pytest.approx(GENERAL, abs=2e-6)] * 2
    assert list(gathered(matrices, 7)[0].data) == pytest.approx(GENERAL_MATRIX, abs=2e-6)
    assert [(d.label, d.size, d.stride) for d in matrices[0].layout.dim] == [("row", 3, 9), ("column", 3, 3)]
    assert [message.data for message in gathered(locks, 3)] == [False, True, False]
    table = rows(clouds)
    assert table["flags"].tolist() == [flags for _, _, flags in cases] + [16]
    assert table["stamp_nanosec"].tolist() == list(range(10))
    assert np.isnan(table["yaw"][[4, 7, 9]]).all()

    late = robot.listen(Bool, "/quat_gpu_node/imu/data/gimbal_lock", LATCHED)
    assert [message.data for message in gathered(late, 1)] == [False]


def test_every_standard_type(robot):
    turned = quaternion((10, 20, 30))
    pose, head = geometry.Pose(orientation=turned), header(5 * 10**9, "map")
    with_covariance = geometry.PoseWithCovariance(pose=pose)
    messages = {
        "/pose": pose,
        "/quaternion": turned,
        "/pose_stamped": geometry.PoseStamped(header=head, pose=pose),
        "/covariance": geometry.PoseWithCovarianceStamped(header=head, pose=with_covariance),
        "/odom": Odometry(header=head, child_frame_id="base_link", pose=with_covariance),
        "/stamped": geometry.QuaternionStamped(header=head, quaternion=turned),
        "/transform": geometry.TransformStamped(header=head, transform=geometry.Transform(rotation=turned)),
    }
    robot.start()
    robot.advertise(Path, "/plan")
    outputs = {
        t: robot.listen(geometry.Vector3Stamped, f"/quat_gpu_node{t}/rpy_deg", BEST_EFFORT) for t in messages
    }
    publishers = {topic: robot.advertise(type(message), topic) for topic, message in messages.items()}
    robot.heard(*publishers.values())
    before_ns = robot.node.get_clock().now().nanoseconds
    for topic, message in messages.items():
        publishers[topic].publish(message)

    for topic, message in messages.items():
        (output,) = gathered(outputs[topic], 1)
        assert xyz(output.vector) == pytest.approx([10, 20, 30], abs=0.01), topic
        if hasattr(message, "header"):
            assert output.header == head
        else:
            assert before_ns <= stamp_ns(output) <= robot.node.get_clock().now().nanoseconds
    assert "quat_gpu_node: /plan" not in robot.statuses


def test_paths_and_pose_arrays_go_to_batch_when_named(robot):
    robot.start(topics=["/plan", "/particles"], naming="graphics")
    plan, plan_clouds = robot.feed(Path, "/plan", "batch")
    particles, particle_clouds = robot.feed(geometry.PoseArray, "/particles", "batch")
    poses = [geometry.Pose(orientation=quaternion((5, 0, yaw))) for yaw in range(100)]
    plan.publish(Path(header=header(7, "map"), poses=[geometry.PoseStamped(pose=pose) for pose in poses]))
    particles.publish(geometry.PoseArray(header=header(7, "map"), poses=poses))

    for clouds in (plan_clouds, particle_clouds):
        table = rows(gathered(clouds, 1))
        assert table["index"].tolist() == list(range(100))
        np.testing.assert_allclose(np.degrees(table["roll"]), range(100), atol=0.01)
        np.testing.assert_allclose(np.degrees(table["pitch"]), 5, atol=0.01)
        assert clouds[0].header == header(7, "map")
    assert robot.node.count_publishers("/quat_gpu_node/plan/rpy") == 0


def test_the_husky_comes_out_complete_in_order_and_right(robot):
    topics = {"/imu/data": Imu, "/husky_velocity_controller/odom": Odometry}
    store, recorded = get_typestore(Stores.ROS2_JAZZY), []
    with AnyReader([shared_recording("husky.bag")]) as bag:
        for connection, _, raw in bag.messages([c for c in bag.connections if c.topic in topics]):
            recorded.append((connection.topic, bytes(store.ros1_to_cdr(raw, connection.msgtype))))
    robot.start()
    # An executor would take longer over these than the node does.
    profile = {"depth": 4000, "reliable": True, "latched": False}
    inlets = {
        t: RawSubscription(robot.node, f"/quat_gpu_node{t}/rpy", geometry.Vector3Stamped, **profile)
        for t in topics
    }
    outputs = {topic: [] for topic in topics}

    def answers():
        for topic, inlet in inlets.items():
            outputs[topic] += [message for message, _ in inlet.take()]
        return sum(map(len, outputs.values()))

    publishers = {topic: robot.advertise(message_class, topic) for topic, message_class in topics.items()}
    robot.heard(*publishers.values())
    for sent, (topic, message) in enumerate(recorded):
        if sent % 200 == 0:
            until(lambda sent=sent: answers() >= sent - 400, "the node to keep up")
        publishers[topic].publish(message)
    until(lambda: answers() == len(recorded), "every answer")

    for (topic, message_class), count in zip(topics.items(), (11_865, 3_952), strict=True):
        type_name = "sensor_msgs/msg/Imu" if message_class is Imu else "nav_msgs/msg/Odometry"
        inputs = [store.deserialize_cdr(raw, type_name) for name, raw in recorded if name == topic]
        results = [store.deserialize_cdr(raw, "geometry_msgs/msg/Vector3Stamped") for raw in outputs[topic]]
        assert [stamp_ns(message) for message in results] == [stamp_ns(message) for message in inputs]
        quats = [m.orientation if message_class is Imu else m.pose.pose.orientation for m in inputs]
        expected = [transforms3d.euler.quat2euler((q.w, q.x, q.y, q.z)) for q in quats]
        assert np.abs(np.angle(np.exp(1j * (angles(results) - expected)))).max() < 2e-6
        assert robot.status(topic, lambda status, count=count: status["samples"] == count)["lost"] == 0


def test_a_pilot_s_angles_and_a_limit_on_tilt(robot):
    robot.start(output_convention="ned_frd", euler="ZXY", max_tilt_deg=25.0, stale_seconds=1.0)
    publisher, rpy_deg, tilts, clouds = robot.feed(Imu, "/imu/data", "rpy_deg", "tilt_deg", "batch")
    for place, nose_up in enumerate((5, 100, 24, 5)):
        publisher.publish(imu((0, -nose_up, 90 - 250), 10**18 + place))
    right = [(0, nose_up, -110) for nose_up in (5, 100, 24, 5)]
    np.testing.assert_allclose(angles(gathered(rpy_deg, 4)), right, atol=1e-3)
    assert [message.data for message in gathered(tilts, 4)] == pytest.approx([5, 100, 24, 5], abs=1e-3)
    until(lambda: len(rows(clouds)) == 4)
    assert rows(clouds)["flags"].tolist() == [0, 32, 32, 0]
    robot.status("/imu/data", lambda status: "100.0°" in status.findings.get("tilt", ""))
    robot.status("/imu/data", lambda status: status["samples"] and "tilt_unknown" in status.findings)


def test_a_flip_between_two_samples_is_a_gimbal_lock(robot):
    robot.start()
    publisher, locks, near, clouds = robot.feed(Imu, "/imu/data", "gimbal_lock", "near_lock", "batch")
    for place, pitch in enumerate((0, 70, 85, 95, 110, 70, 60)):
        publisher.publish(imu((0, pitch, 0), 10**18 + place * 20_000_000))
        until(lambda count=place + 1: len(rows(clouds)) == count)
    assert rows(clouds)["flags"].tolist() == [0, 0, 2, 66, 0, 64, 0]
    for heard in (locks, near):
        assert [message.data for message in gathered(heard, 5)] == [False, True, False, True, False]
    status = robot.status("/imu/data", lambda status: status["gimbal_lock_episodes"] == 2)
    assert float(status.values["gimbal_lock_closest_deg"]) < 1e-3
