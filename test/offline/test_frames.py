"""Mounts, conventions, TF, zeroing and comparisons, through the command line and `qg.read` alike."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp
from support import messages
from support.bags import START_NS, Message, write_mcap
from support.messages import IMU, MSG_TEXTS, ODOMETRY, POSE_STAMPED, PX4_ATTITUDE, TF, imu
from support.offline import by_python, deserialized, xyzw
from support.recordings import shared_recording
from support.rotations import quat_of

MS = 10**6


def reading(angles, ms=0, topic="/imu", frame_id="imu", **more):
    return Message(
        topic, IMU, START_NS + ms * MS, imu(tuple(quat_of(*angles)), START_NS + ms * MS, frame_id, **more)
    )


def static(angles, ms=0):
    return Message(
        "/tf_static", TF, START_NS + ms * MS, messages.tf([("base_link", "imu", tuple(quat_of(*angles)))])
    )


@pytest.fixture
def bag(tmp_path):
    def write(*recorded, name="drive.mcap"):
        write_mcap(tmp_path / name, recorded, ((PX4_ATTITUDE, MSG_TEXTS[PX4_ATTITUDE]),))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("angles", "settings", "expected"),
    [
        ((10, 20, 30), {"convention": "ned_frd"}, (10, -20, 60)),
        ((15, 0, 90), {"mount_rpy_deg": (0, 0, 90)}, (0, 15, 0)),
        ((180, 0, 40), {"mount_rpy_deg": (180, 0, 0)}, (0, 0, 40)),
        ((10, -20, 60), {"convention": "ned_frd", "target_frame": "base_link"}, (10, 20, 30)),
        ((10, 20, 30), {"zero": "heading"}, (10, 20, 0)),
        ((10, 20, 30), {"zero": "attitude"}, (0, 0, 0)),
    ],
)
def test_known_answers(convert, bag, angles, settings, expected):
    result = convert(bag(reading(angles, frame_id="/imu"), static((180, 0, 0), 5)), degrees=True, **settings)
    assert (result.status, result.said) == (0, "")
    np.testing.assert_allclose(result.degrees, [expected], atol=0.01)


def test_the_recipe_for_a_y_up_world(bag):
    turns = Rotation.from_euler("y", [[0], [90], [170]], degrees=True).as_quat()
    path = bag(*(Message("/imu", IMU, START_NS, imu(tuple(quat))) for quat in turns))
    result = by_python(path, mount_rpy_deg=(90, 0, 0), world_rpy_deg=(90, 0, 0), degrees=True)
    np.testing.assert_allclose(result.degrees, [(0, 0, 0), (0, 0, 90), (0, 0, 170)], atol=1e-3)


def test_the_recipe_for_a_camera_keeps_kitti_s_car_on_its_wheels():
    optical = dict.fromkeys(("mount_rpy_deg", "world_rpy_deg"), (-90, 0, -90))
    angles = np.abs(by_python(shared_recording("kitti_00.txt"), degrees=True, **optical).degrees)
    assert (angles[:, :2].max() < 10, angles[:, 2].max() > 170) == (True, True)


def test_px4_needs_no_settings(convert, bag):
    result = convert(
        bag(Message("/fmu/out/vehicle_attitude", PX4_ATTITUDE, START_NS, messages.px4_attitude())),
        degrees=True,
    )
    np.testing.assert_allclose(result.degrees, [(0, 0, 90)], atol=0.01)


def test_transforms_and_turns_carry_across_files_and_from_before_the_start(convert, bag):
    first = bag(static((0, 0, 90)), reading((0, 0, 269.5), 2000), name="first.mcap")
    second = bag(reading((0, 0, 270.5), 3000), name="second.mcap")
    result = convert(first, second, degrees=True, unwrap=True, target_frame="base_link", start=1)
    np.testing.assert_allclose(result.degrees[:, 2], [179.5, 180.5], atol=0.01)
    assert result.columns["frame_id"] == ["base_link"] * 2


def test_rows_without_a_transform_never_go_out(convert, bag):
    path = bag(static((0, 0, 90)), reading((0, 0, 90)), reading((0, 0, 0), topic="/stray", frame_id="mast"))
    named = convert(path, topics=["/imu", "/stray"], target_frame="base_link")
    assert (named.status, "/stray: no transform from 'mast' to 'base_link'" in named.said) == (2, True)
    found = convert(path, target_frame="base_link")
    assert (found.columns["topic"], "/stray: 1 sample without a result" in found.said) == (
        ["/imu"],
        True,
    )
    assert convert(path, target_frame="nowhere").status == 2
    assert "both specify the mount" in convert(path, target_frame="base_link", mount_rpy_deg=(0, 0, 1)).said


def test_one_topic_against_another(convert, bag):
    others = [reading((0, 0, yaw), ms, "/odom") for yaw, ms in ((160, 10), (180, 30))]
    path = bag(reading((0, 0, -170), 0), reading((0, 0, -170), 20), *others)
    result = convert(path, relative_to="odom", degrees=True)
    np.testing.assert_allclose(result.stack("yaw_deg", "angle_deg"), [(20, 20)], atol=0.01)
    assert "/imu: 1 sample without a result" in result.said
    assert "has no topic /gone" in convert(path, topics=["/imu"], relative_to="/gone").said
    assert "relative_to itself" in convert(path, topics=["/imu"], relative_to="/imu").said


def test_against_the_same_topic_in_another_file(convert, command, bag):
    estimate = bag(reading((0, 0, 13), 0), reading((0, 0, 6), 10))
    truth = bag(reading((0, 0, 10), 0), reading((0, 0, 10), 10), name="truth.mcap")
    result = convert(estimate, topics=["/imu"], relative_to="/imu", relative_input=str(truth), degrees=True)
    np.testing.assert_allclose(result.degrees[:, 2], [3, -4], atol=0.01)
    assert "RMS 3.5355°, worst 4.0000°, over 2 samples" in command(estimate, "--relative-input", truth).said


@pytest.mark.parametrize("apart", [False, True])
def test_zero_aligns_streams_that_begin_at_different_times(convert, bag, apart):
    truth = [reading((0, 0, ms), ms, "/odom") for ms in (0, 20, 40)]
    estimate = [reading((0, 0, 100), 30), reading((0, 0, 112), 40)]
    options = {"relative_input": str(bag(*truth, name="truth.mcap"))} if apart else {}
    path = bag(*([] if apart else truth), *estimate)
    result = convert(path, topics=["/imu"], relative_to="/odom", zero="heading", degrees=True, **options)
    np.testing.assert_allclose(result.degrees[:, 2], [0, 2], atol=0.01)


def test_the_husky_s_imu_against_its_odometry(convert):
    path, odometry = shared_recording("husky.bag"), "/husky_velocity_controller/odom"
    own, other = (convert(path, topics=[topic]) for topic in ("/imu/data", odometry))
    result = convert(path, topics=["/imu/data"], relative_to=odometry)
    matched = np.isin(own.columns["stamp_ns"], result.columns["stamp_ns"])
    assert matched.sum() > 11_800
    origin = other.columns["stamp_ns"][0]
    between = Slerp(np.subtract(other.columns["stamp_ns"], origin), Rotation.from_quat(other.quats))
    expected = between(np.subtract(result.columns["stamp_ns"], origin)).inv() * Rotation.from_quat(
        own.quats[matched]
    )
    assert (expected.inv() * Rotation.from_quat(result.quats)).magnitude().max() < 2e-6


def test_corrected_messages_in_a_bag(command, bag, tmp_path):
    pose = messages.pose_stamped(tuple(quat_of(15, 0, 90)), position=(0, 5_412_345.678, 0))
    path = bag(
        reading((15, 0, 90), gyro=(1, 0, 0)),
        Message("/pose", POSE_STAMPED, START_NS, pose),
        Message("/odom", ODOMETRY, START_NS, messages.odometry()),
    )
    options = (
        path,
        "--topic=/imu",
        "--topic=/pose",
        "--mount-rpy-deg=0,0,90",
        "--outputs=corrected",
        "-o",
        tmp_path / "out.mcap",
    )
    refused = command(*options)
    assert (refused.status, "corrected needs --output-frame" in refused.said) == (2, True)

    assert command(*options, "--output-frame=base_link").status == 0
    written = {topic: message for topic, [(_, message)] in deserialized(tmp_path / "out.mcap").items()}
    out_imu, out_pose = (
        written.pop("/quat_gpu_node/imu/corrected"),
        written.pop("/quat_gpu_node/pose/corrected"),
    )
    assert (written, out_imu.header.frame_id, out_pose.pose.position.y) == ({}, "base_link", 5_412_345.678)
    assert out_imu.angular_velocity.y == pytest.approx(1)
    for orientation in (out_imu.orientation, out_pose.pose.orientation):
        assert abs(np.dot(xyzw(orientation), quat_of(0, 15, 0))) == pytest.approx(1, abs=1e-6)


def test_a_topic_under_per_topic_is_read_as_the_node_reads_it(bag):
    path = bag(reading((0, 0, 0)), static((0, 0, 90)))
    result = by_python(path, per_topic={"/tf_static": {"invert": True}}, degrees=True)
    assert dict(zip(result.columns["topic"], result.degrees[:, 2].round(), strict=True)) == {
        "/imu": 0,
        "/tf_static": -90,
    }
