from dataclasses import astuple

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation
from support import messages
from support.messages import (
    IMU,
    ODOMETRY,
    PATH,
    POSE_STAMPED,
    PX4_ATTITUDE,
    PX4_ODOMETRY,
    header,
    imu,
    serialize,
)
from support.piping import Rig, turn
from support.rotations import ENU_FROM_NED, FRD, quat_of

NAMES = {"output_frame": "base_link", "output_world_frame": "world"}


def numbers(vector):
    return np.array([value for value in astuple(vector) if isinstance(value, float)])


def assert_same_turn(quaternion, rotation):
    assert (Rotation.from_quat(numbers(quaternion)) * rotation.inv()).magnitude() < 2e-6


def covariance(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T


def seen_in(rotation, matrix):
    """A covariance in the axes that `rotation` leads from."""
    axes = block_diag(*[rotation.as_matrix()] * (len(matrix) // 3))
    return (axes.T @ matrix @ axes).ravel()


@pytest.mark.parametrize("from_tf", [False, True])
@pytest.mark.parametrize("ned", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_robot_comes_out_the_same_from_any_sensor(seed, ned, from_tf):
    rng = np.random.default_rng(seed)
    robot, mount = Rotation.random(2, random_state=seed)
    gyro, accel, velocity, position = rng.normal(size=(4, 3))
    small, large = [covariance(rng, 3) for _ in range(3)], [covariance(rng, 6) for _ in range(2)]
    body = mount * FRD if ned else mount
    world = ENU_FROM_NED if ned else Rotation.identity()
    reading = tuple((world.inv() * robot * body).as_quat())
    where = (
        {"target_frame": "base_link"} if from_tf else {"mount_rpy_deg": mount.as_euler("xyz", degrees=True)}
    )
    rig = Rig(
        {"/imu": IMU, "/odom": ODOMETRY},
        convention="ned_frd" if ned else "enu_flu",
        zero="attitude",
        **where,
        **NAMES,
    )
    rig.send_static(("base_link", "sensor", tuple(body.as_quat())))

    def in_body(vector):
        return tuple(body.inv().apply(vector))

    names = ("orientation_covariance", "angular_velocity_covariance", "linear_acceleration_covariance")
    covariances = dict(zip(names, map(seen_in, (world, body, body), small), strict=True))
    sent = imu(reading, 7, "sensor", gyro=in_body(gyro), accel=in_body(accel), **covariances)
    (out,) = rig.published("/imu", "corrected", [sent])
    assert (out.header.frame_id, out.header.stamp.nanosec) == ("base_link", 7)
    assert_same_turn(out.orientation, robot)
    np.testing.assert_allclose(
        [numbers(out.angular_velocity), numbers(out.linear_acceleration)], [gyro, accel], atol=2e-6
    )
    np.testing.assert_allclose([getattr(out, name) for name in names], np.reshape(small, (3, 9)), atol=1e-12)

    pose = ((tuple(world.inv().apply(position)), reading), seen_in(world, large[0]))
    twist = ((in_body(velocity), in_body(gyro)), seen_in(body, large[1]))
    (out,) = rig.published(
        "/odom", "corrected", [serialize(ODOMETRY, (header(7, "odom"), "sensor", pose, twist))]
    )
    assert (out.header.frame_id, out.child_frame_id) == ("world", "base_link")
    assert_same_turn(out.pose.pose.orientation, robot)
    np.testing.assert_allclose(numbers(out.pose.pose.position), position, atol=1e-12)
    np.testing.assert_allclose(
        [numbers(out.twist.twist.linear), numbers(out.twist.twist.angular)], [velocity, gyro], atol=2e-6
    )
    np.testing.assert_allclose(
        [out.pose.covariance, out.twist.covariance], np.reshape(large, (2, 36)), atol=1e-12
    )


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"mount_rpy_deg": [10, 20, 30]}, (412_345.678, 5_412_345.678, 12.3)),
        ({"convention": "ned_frd", **NAMES}, (5_412_345.678, 412_345.678, -12.3)),
    ],
)
def test_a_northing_keeps_its_last_bit(settings, expected):
    sent = messages.pose_stamped(position=(412_345.678, 5_412_345.678, 12.3))
    (out,) = Rig({"/pose": POSE_STAMPED}, **settings).published("/pose", "corrected", [sent])
    assert tuple(numbers(out.pose.position)) == expected


def test_an_imu_without_orientation_still_goes_out_for_its_gyro():
    not_reported = [-1.0] + [0.0] * 8
    sent = [
        imu(marker=-1.0, gyro=(1, 0, 0), linear_acceleration_covariance=not_reported),
        imu((np.nan,) * 4, gyro=(1, 0, 0)),
    ]
    outs = Rig({"/imu": IMU}, mount_rpy_deg=[0, 0, 90], **NAMES).published("/imu", "corrected", sent)
    for out in outs:
        assert (out.orientation_covariance.tolist(), numbers(out.orientation).tolist()) == (
            not_reported,
            [0] * 4,
        )
        np.testing.assert_allclose(numbers(out.angular_velocity), [0, 1, 0], atol=1e-6)
    assert [out.linear_acceleration_covariance[0] for out in outs] == [-1, 0]


@pytest.mark.parametrize(
    ("type_name", "settings", "unnamed"),
    [
        (IMU, {}, []),
        (IMU, {"mount_rpy_deg": [0, 0, 1]}, ["output_frame"]),
        (IMU, {"world_rpy_deg": [0, 0, 1]}, []),
        (POSE_STAMPED, {"world_rpy_deg": [0, 0, 1]}, ["output_world_frame"]),
        (ODOMETRY, {"convention": "ned_frd"}, ["output_frame", "output_world_frame"]),
        (PX4_ATTITUDE, {}, ["output_frame"]),
    ],
)
def test_rotated_data_never_carries_the_old_frame_s_name(type_name, settings, unnamed):
    rig = Rig({"/in": type_name}, **settings)
    said = rig.status("/in").message
    assert [name for name in ("output_frame", "output_world_frame") if name in said] == unnamed
    assert len(rig.published("/in", "corrected", [serialize(type_name)])) == (0 if unnamed else 1)


@pytest.mark.parametrize("frame", ["", "map", "odom_", "abcdefgh"])
def test_lists_of_poses_are_put_together_again(frame):
    rig = Rig({"/plan": PATH, "/poses": "geometry_msgs/msg/PoseArray"}, mount_rpy_deg=[0, 0, 90])
    poses = [((place, 0, 0), tuple(quat_of(0, 0, 90 + place))) for place in range(3)]
    plan = serialize(
        PATH, (header(9, frame), [(header(place, frame), pose) for place, pose in enumerate(poses)])
    )
    plans = rig.published("/plan", "corrected", [plan, plan])
    (array,) = rig.published(
        "/poses", "corrected", [serialize("geometry_msgs/msg/PoseArray", (header(9, frame), poses))]
    )
    assert [(out.header.stamp.nanosec, out.header.frame_id) for out in (*plans, array)] == [(9, frame)] * 3
    assert [item.header.stamp.nanosec for item in plans[1].poses] == [0, 1, 2]
    for got in ([item.pose for item in plans[1].poses], array.poses):
        assert [pose.position.x for pose in got] == [0, 1, 2]
        assert_same_turn(got[2].orientation, turn(0, 0, 2))


@pytest.mark.parametrize(
    "name",
    [
        "Quaternion",
        "QuaternionStamped",
        "Pose",
        "PoseWithCovariance",
        "PoseWithCovarianceStamped",
        "Transform",
        "TransformStamped",
    ],
)
def test_a_message_that_nothing_turns_comes_out_as_it_went_in(name):
    type_name, store = f"geometry_msgs/msg/{name}", messages.typestore()
    pose = ((1.5, 2.5, 3.5), (0, 0, 1, 0))
    with_covariance = (pose, np.arange(36.0))
    values = {
        "Quaternion": pose[1],
        "QuaternionStamped": (header(5, "a"), pose[1]),
        "PoseWithCovariance": with_covariance,
        "PoseWithCovarianceStamped": (header(5, "a"), with_covariance),
        "TransformStamped": (header(5, "a"), "child", pose),
    }.get(name, pose)
    sent = serialize(type_name, values)
    (out,) = Rig({"/in": type_name}).published("/in", "corrected", [sent])
    assert bytes(store.serialize_cdr(out, type_name)) == sent


def test_px4_comes_out_as_imu_and_odometry():
    rig = Rig({"/attitude": PX4_ATTITUDE, "/odometry": PX4_ODOMETRY}, **NAMES)
    (out,) = rig.published("/attitude", "corrected", [messages.px4_attitude(stamp_us=3, timestamp=99)])
    assert_same_turn(out.orientation, turn(0, 0, 90))
    assert (
        out.header.stamp.nanosec,
        out.angular_velocity_covariance[0],
        out.linear_acceleration_covariance[0],
    ) == (3000, -1, -1)

    facing_east = tuple(np.roll(quat_of(0, 0, 90), 1))
    shared = {
        "angular_velocity": (0, 0, 0.5),
        "position_variance": (1, 2, 3),
        "orientation_variance": (4, 5, 6),
        "velocity_variance": (7, 8, 9),
    }
    sent = [
        messages.px4_odometry(
            facing_east, position=(10, 20, -30), velocity_frame=1, velocity=(1, 2, 3), **shared
        ),
        messages.px4_odometry(
            facing_east, position=(np.nan, np.nan, -30), velocity_frame=3, velocity=(1, 2, 3), **shared
        ),
    ]
    in_world, in_body = rig.published("/odometry", "corrected", sent)
    assert_same_turn(in_world.pose.pose.orientation, turn(0, 0, 0))
    assert [numbers(out.pose.pose.position).tolist() for out in (in_world, in_body)] == [
        [20, 10, 30],
        [0, 0, 30],
    ]
    np.testing.assert_allclose(numbers(in_world.twist.twist.linear), [2, 1, -3], atol=1e-5)
    np.testing.assert_allclose(numbers(in_body.twist.twist.linear), [1, -2, -3], atol=1e-5)
    np.testing.assert_allclose(numbers(in_world.twist.twist.angular), [0, 0, -0.5], atol=1e-6)
    np.testing.assert_allclose(in_world.pose.covariance[::7], [2, 1, 3, 4, 5, 6], atol=1e-5)
    np.testing.assert_allclose(in_world.twist.covariance[::7], [8, 7, 9, 1e6, 1e6, 1e6], atol=1e-5)
    assert in_body.pose.covariance[::7][:3].tolist() == [1e6, 1e6, 3]


@pytest.mark.parametrize("moving", [False, True])
def test_a_mount_leaves_the_yaw_as_the_unknown_angle(moving):
    where = {"target_frame": "base_link"} if moving else {"mount_rpy_deg": [90, 0, 0], **NAMES}
    rig, variances = Rig({"/imu": IMU}, **where), np.diag([1e-4, 1e-4, 1e6]).ravel()
    rig.send_moving(7, ("base_link", "imu", quat_of(90, 0, 0)))
    (out,) = rig.published("/imu", "corrected", [imu(stamp_ns=7, orientation_covariance=variances)])
    assert out.orientation_covariance.tolist() == variances.tolist()


def test_a_variance_that_px4_does_not_know_is_large():
    unknown = dict.fromkeys(("position_variance", "orientation_variance", "velocity_variance"), (np.nan,) * 3)
    sent = messages.px4_odometry(velocity_frame=1, **unknown)
    (out,) = Rig({"/odometry": PX4_ODOMETRY}, **NAMES).published("/odometry", "corrected", [sent])
    np.testing.assert_allclose([out.pose.covariance[::7], out.twist.covariance[::7]], 1e6, rtol=1e-5)
