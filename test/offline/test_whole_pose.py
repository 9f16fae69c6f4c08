"""The setting `vectors`: positions and twists in tables, against rosbags and SciPy."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation
from support import messages
from support.bags import IMU, START_NS, STEP_NS, Message, write_mcap
from support.offline import by_python, deserialized
from support.recordings import shared_recording

from quat_gpu_node.cli import main

POSITION = ["x", "y", "z"]
VELOCITY, GYRO = ([f"{name}_{axis}" for axis in "xyz"] for name in ("velocity", "gyro"))
ALL = [*POSITION, *VELOCITY, *GYRO]
ROWS = 6
TIMES = [START_NS + row * STEP_NS for row in range(ROWS)]
RANDOM = np.random.default_rng(0)
# As far from the origin as UTM is, where float32 has steps of half a metre.
PLACES = RANDOM.normal(size=(ROWS, 3)) + np.array([5e5, 5e6, 100])
LINEAR, ANGULAR = RANDOM.normal(size=(2, ROWS, 3))
TURNS = Rotation.from_rotvec(RANDOM.normal(size=(ROWS, 3)))
ANGLES, ARM = (20, -30, 70), np.array([0.5, -0.2, 0.3])
TURN, SAME = Rotation.from_euler("xyz", ANGLES, degrees=True), Rotation.identity()
ENU_NED = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
FLU_FRD = Rotation.from_euler("x", 180, degrees=True)


def xyz(vector):
    return vector.x, vector.y, vector.z


def odometry(quats=None, child="sensor"):
    quats = TURNS.as_quat() if quats is None else quats
    recorded = []
    for time, quat, place, linear, angular in zip(TIMES, quats, PLACES, LINEAR, ANGULAR, strict=True):
        twist = {"twist": (tuple(linear), tuple(angular))}
        data = messages.odometry(tuple(quat), time, "odom", child, position=tuple(place), twist=twist)
        recorded.append(Message("/odom", messages.ODOMETRY, time, data))
    return recorded


def written(tmp_path, recorded):
    in_order = sorted(recorded, key=lambda message: message.log_time_ns)
    write_mcap(tmp_path / "in.mcap", in_order, messages.MSG_TEXTS.items())
    return tmp_path / "in.mcap"


@pytest.mark.parametrize(
    ("name", "topic"), [("husky.bag", "/husky_velocity_controller/odom"), ("nav2_turtlebot.mcap", "/odom")]
)
def test_real_odometry_equals_rosbags(convert, name, topic):
    path = shared_recording(name)
    own = [message for _, message in deserialized(path)[topic]]
    read = convert(path, vectors=True, topics=[topic])
    np.testing.assert_array_equal(read.stack(*POSITION), [xyz(m.pose.pose.position) for m in own])
    twists = [xyz(m.twist.twist.linear) + xyz(m.twist.twist.angular) for m in own]
    np.testing.assert_allclose(read.stack(*VELOCITY, *GYRO), twists, rtol=2e-7, atol=1e-30)


def test_real_transforms_and_poses_equal_rosbags():
    path = shared_recording("nav2_turtlebot.mcap")
    own = deserialized(path)
    for topic, expected in {
        "/tf": [xyz(each.transform.translation) for _, m in own["/tf"] for each in m.transforms],
        "/amcl_pose": [xyz(m.pose.pose.position) for _, m in own["/amcl_pose"]],
    }.items():
        read = by_python(path, vectors=True, topics=[topic])
        np.testing.assert_array_equal(read.stack(*POSITION), expected)
        assert np.isnan(read.stack(*VELOCITY, *GYRO)).all()


@pytest.mark.parametrize(
    ("settings", "world", "body"),
    [
        ({"zero": "attitude"}, SAME, SAME),
        ({"mount_rpy_deg": ANGLES}, SAME, TURN),
        ({"world_rpy_deg": ANGLES}, TURN, SAME),
        ({"convention": "ned_frd"}, ENU_NED, FLU_FRD),
        ({"output_convention": "ned_frd", "world_rpy_deg": ANGLES}, ENU_NED * TURN, FLU_FRD),
        ({"convention": "ned_frd", "output_convention": "ned_frd"}, SAME, SAME),
    ],
)
def test_they_are_in_the_output_frames(tmp_path, settings, world, body):
    read = by_python(written(tmp_path, odometry()), vectors=True, **settings)
    np.testing.assert_allclose(read.stack(*POSITION), world.apply(PLACES), rtol=0, atol=1e-6)
    np.testing.assert_allclose(read.stack(*VELOCITY), body.apply(LINEAR), atol=1e-6)
    np.testing.assert_allclose(read.stack(*GYRO), body.apply(ANGULAR), atol=1e-6)


@pytest.mark.parametrize("more", [{}, {"zero": "attitude"}, {"relative_to": "/imu", "zero": "heading"}])
@pytest.mark.parametrize("topic", ["/tf_static", "/tf"])
def test_a_mount_from_tf_moves_them_to_the_target(tmp_path, topic, more):
    recorded = odometry()
    for time in TIMES:
        mount = messages.tf([("base", "sensor", TURN.as_quat(), ARM)], time)
        recorded.append(Message(topic, messages.TF, time, mount))
        recorded.append(Message("/imu", IMU, time, messages.imu((0, 0, 0.6, 0.8), time, "base")))
    read = by_python(written(tmp_path, recorded), vectors=True, topics=["/odom"], target_frame="base", **more)
    angular = TURN.apply(ANGULAR)
    expected = PLACES - (TURNS * TURN.inv()).apply(ARM), TURN.apply(LINEAR) - np.cross(angular, ARM), angular
    np.testing.assert_allclose(read.stack(*ALL), np.hstack(expected), rtol=0, atol=1e-5)


def test_the_target_has_no_position_without_an_orientation(tmp_path):
    quats = TURNS.as_quat()
    quats[2] = 0
    mount = messages.tf([("base", "sensor", TURN.as_quat(), ARM)], START_NS)
    path = written(tmp_path, [Message("/tf_static", messages.TF, START_NS, mount), *odometry(quats)])
    assert np.isfinite(by_python(path, vectors=True).columns["x"]).all()
    read = by_python(path, vectors=True, target_frame="base")
    assert np.flatnonzero(np.isnan(read.columns["x"])).tolist() == [2]


def test_a_pair_of_frames_has_the_position_of_its_chain(tmp_path):
    mount = messages.tf([("base", "sensor", TURN.as_quat(), ARM)], START_NS)
    recorded = [Message("/tf_static", messages.TF, START_NS, mount)]
    for time, quat, place in zip(TIMES, TURNS.as_quat(), PLACES, strict=True):
        recorded.append(Message("/tf", messages.TF, time, messages.tf([("odom", "base", quat, place)], time)))
    read = by_python(written(tmp_path, recorded), vectors=True, tf_pairs=["odom:sensor"])
    np.testing.assert_allclose(read.stack(*POSITION), PLACES + TURNS.apply(ARM), rtol=0, atol=1e-5)


def test_px4_odometry_is_enu_and_what_it_does_not_know_is_nan(tmp_path):
    more = {"position": (1, 2, np.nan), "velocity": (4, 5, 6), "velocity_frame": 1}
    data = messages.px4_odometry(np.roll(TURN.as_quat(), 1), 1, angular_velocity=(0.1, 0.2, 0.3), **more)
    read = by_python(
        written(tmp_path, [Message("/px4", messages.PX4_ODOMETRY, START_NS, data)]), vectors=True
    )
    expected = [2, 1, np.nan, *(FLU_FRD * TURN.inv()).apply([4, 5, 6]), 0.1, -0.2, -0.3]
    np.testing.assert_allclose(read.stack(*ALL), [expected], atol=1e-5)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("axes", ["enu_flu", "ned_frd"])
@pytest.mark.parametrize("child", ["sensor", ""])
def test_our_tables_read_back_with_them(tmp_path, suffix, axes, child):
    imus = [
        Message("/imu", IMU, time, messages.imu((0, 0, 0.6, 0.8), time, gyro=(1, 2, 3))) for time in TIMES
    ]
    path, out = written(tmp_path, odometry(child=child) + imus), tmp_path / f"out.{suffix}"
    assert main(["convert", str(path), "--vectors", "--output-convention", axes, "-o", str(out)]) == 0
    read = by_python(out, vectors=True, topics=["/odom"], mount_rpy_deg=ANGLES)
    expected = np.hstack([PLACES, TURN.apply(LINEAR), TURN.apply(ANGULAR)])
    np.testing.assert_allclose(read.stack(*ALL), expected, rtol=0, atol=1e-6)
    assert by_python(out, topics=["/odom"], fuse=True).status == 2
    read = by_python(out, vectors=True, topics=["/imu"])
    np.testing.assert_allclose(read.stack(*ALL), [[np.nan] * 6 + [1, 2, 3]] * ROWS)


def test_a_real_trajectory_keeps_its_positions():
    path = shared_recording("tum_fr1_xyz.txt")
    np.testing.assert_array_equal(by_python(path, vectors=True).stack(*POSITION), np.loadtxt(path)[:, 1:4])


def test_parquet_states_their_units(tmp_path):
    out = tmp_path / "out.parquet"
    assert main(["convert", str(written(tmp_path, odometry())), "--vectors", "-o", str(out)]) == 0
    units = json.loads(pq.read_metadata(out).metadata[b"quat_gpu_node"])["units"]
    assert [units[name] for name in ALL] == ["m"] * 3 + ["m/s"] * 3 + ["rad/s"] * 3
