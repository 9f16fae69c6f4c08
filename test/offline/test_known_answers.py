"""Known answers, through the command line and `qg.read` alike."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import messages
from support.bags import FORMS, IMU, START_NS, Message, imu_messages, storage_file, write_bag, write_mcap
from support.rotations import quat_of, random_quats

from quat_gpu_node import Flag, check

FIRST = (0.038135, 0.189308, 0.239298, 0.951549)
FIRST_MATRIX = [
    [0.813798, -0.440970, 0.378522],
    [0.469846, 0.882564, 0.018028],
    [-0.342020, 0.163176, 0.925417],
]
LOCK = Flag.GIMBAL_LOCK | Flag.NEAR_LOCK
CUSTOM = (("acme_msgs/msg/Head", "std_msgs/Header header\ngeometry_msgs/Quaternion gaze"),)


def recorded(payloads, topic="/imu/data", type_name=IMU):
    return [Message(topic, type_name, START_NS + row, payload) for row, payload in enumerate(payloads)]


def assert_same_rotations(found, expected):
    np.testing.assert_allclose(np.abs(np.sum(found * expected, axis=1)), 1, atol=1e-6)


def test_angles_and_flags(convert, tmp_path):
    nan = (np.nan,) * 3
    quats, angles, flags = zip(
        (FIRST, (10, 20, 30), 0),
        (np.negative(FIRST), (10, 20, 30), 0),
        ((-0.153046, 0.153046, 0.690346, 0.690346), (0, 25, 90), 0),
        ((0.153046, 0.690346, -0.153046, 0.690346), (25, 90, 0), LOCK),
        ((0, 0, 0, 0), nan, Flag.INVALID),
        ((0.326506, -0.627211, 0.326506, 0.627211), (55, -90, 0), LOCK),
        ((0, np.nan, 0, 1), nan, Flag.INVALID),
        (quat_of(20, 89.9, 50), (20, 89.9, 50), LOCK),
        ((1000, -2000, 3000, 15000), (4.4944, -16.0306, 21.9867), Flag.NOT_UNIT),
        strict=True,
    )
    result = convert(write_bag(tmp_path, "mcap", imu_messages(quats)), degrees=True, matrix=True)
    assert (result.status, result.said) == (0, "")
    np.testing.assert_allclose(result.degrees, angles, atol=0.01)
    assert result.columns["flags"] == list(flags)
    assert result.columns["gimbal_lock"] == [each == LOCK for each in flags]
    matrix = result.stack(*(f"r{row}{column}" for row in range(3) for column in range(3)))
    np.testing.assert_allclose(matrix[0].reshape(3, 3), FIRST_MATRIX, atol=2e-6)


def test_snap_at_lock(convert, tmp_path):
    bag = write_bag(tmp_path, "mcap", imu_messages([quat_of(20, 89.9, 50)]))
    np.testing.assert_allclose(
        convert(bag, degrees=True, snap_at_lock=True).degrees, [(-30, 89.9, 0)], atol=0.1
    )


def test_a_matrix_with_scaled_columns(convert, tmp_path):
    pose = np.column_stack([np.multiply(FIRST_MATRIX, (2, 0.5, 7)), (1, 2, 3)])
    plain = np.column_stack([FIRST_MATRIX, (1, 2, 3)])
    np.savetxt(tmp_path / "kitti.txt", [plain.ravel()] * 20 + [pose.ravel()])
    np.testing.assert_allclose(
        convert(tmp_path / "kitti.txt", degrees=True).degrees[-1], (10, 20, 30), atol=0.01
    )


@pytest.mark.parametrize(
    ("reading", "settings", "robot"),
    [
        ((10, 20, 30), {"convention": "ned_frd"}, (10, -20, 60)),
        ((15, 0, 90), {"mount_rpy_deg": (0, 0, 90)}, (0, 15, 0)),
        ((180, 0, 40), {"mount_rpy_deg": (-180, 0, 0)}, (0, 0, 40)),
    ],
)
def test_frames(convert, tmp_path, reading, settings, robot):
    bag = write_bag(tmp_path, "mcap", imu_messages([quat_of(*reading)]))
    np.testing.assert_allclose(convert(bag, degrees=True, **settings).degrees, [robot], atol=0.01)


def test_px4_needs_no_settings_and_its_commands_are_skipped(convert, tmp_path):
    kind = messages.PX4_ATTITUDE
    both = [
        m for way in ("in", "out") for m in recorded([messages.px4_attitude()], f"/fmu/{way}/attitude", kind)
    ]
    result = convert(
        write_mcap(tmp_path / "px4.mcap", both, [(kind, messages.MSG_TEXTS[kind])]), degrees=True
    )
    assert result.columns["topic"] == ["/fmu/out/attitude"]
    np.testing.assert_allclose(result.degrees, [(0, 0, 90)], atol=0.01)


def test_no_orientation_is_not_level_and_is_said(convert, tmp_path):
    result = convert(write_bag(tmp_path, "mcap", recorded([messages.imu(marker=-1.0)] * 2)), degrees=True)
    assert result.columns["flags"] == [Flag.NO_ORIENTATION] * 2
    assert np.isnan(result.degrees).all()
    assert "/imu/data: no valid orientation in 2 samples (it is marked as missing" in result.said


def test_both_times_are_given_when_stamps_are_zero(convert, tmp_path):
    result = convert(write_bag(tmp_path, "mcap", recorded([messages.imu(stamp_ns=0)])))
    assert (result.columns["stamp_ns"], result.columns["log_time_ns"]) == ([0], [START_NS])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_bag_gives_the_same_rows(convert, tmp_path, form):
    written = imu_messages(36)
    result = convert(write_bag(tmp_path, form, written))
    assert (result.status, result.said) == (0, "")
    assert result.columns["stamp_ns"] == [message.log_time_ns for message in written]
    assert_same_rotations(result.quats, random_quats(36))


def test_a_killed_recorder_loses_only_the_cut_message(convert, tmp_path):
    payloads = [messages.imu(quat, row) for row, quat in enumerate(random_quats(100))]
    bag = write_bag(tmp_path, "mcap", recorded(payloads), chunk_size=4000)
    whole = bag.read_bytes()
    bag.write_bytes(whole[: whole.index(payloads[93]) + 50])
    result = convert(bag)
    assert (result.status, result.columns["stamp_ns"]) == (3, list(range(93)))
    assert "bag.mcap" in result.said


def test_a_folder_without_metadata(convert, tmp_path):
    folder = write_bag(tmp_path, "sqlite3", imu_messages(5))
    intact = convert(folder)
    (folder / "metadata.yaml").unlink()
    assert convert(folder) == convert(storage_file(folder)) == intact
    assert len(intact.quats) == 5


def test_a_humble_bag_names_its_custom_type(convert, tmp_path):
    store = messages.new_typestore(texts=dict(CUSTOM))
    head = messages.serialize(CUSTOM[0][0], {"gaze": FIRST}, store=store)
    bag = write_bag(
        tmp_path, "sqlite3_humble", imu_messages(2) + recorded([head], "/head", CUSTOM[0][0]), CUSTOM
    )
    without = convert(bag)
    assert (without.status, without.columns["topic"]) == (0, ["/imu/data"] * 2)
    assert "acme_msgs/msg/Head" in without.said
    assert "--msg-path" in without.said
    assert convert(bag, topics=["/head"]).status == 2

    (tmp_path / "Head.msg").write_text(CUSTOM[0][1])
    supplied = convert(bag, topics=["/head"], msg_path=tmp_path / "Head.msg", degrees=True)
    np.testing.assert_allclose(supplied.degrees, [(10, 20, 30)], atol=0.01)


def test_state_is_carried_across_split_files_and_inputs(convert, tmp_path):
    yaws = np.arange(24) * 100.0
    folder = write_bag(tmp_path, "mcap_split", imu_messages([quat_of(0, 0, yaw) for yaw in yaws]))
    for inputs in [folder], [folder / f"bag_{number}.mcap" for number in range(12)]:
        result = convert(*inputs, degrees=True, unwrap=True)
        np.testing.assert_allclose(result.columns["yaw_deg"], yaws, atol=0.01)
    assert "order given" in convert(folder / "bag_10.mcap", folder / "bag_2.mcap").said


def test_changing_frame_lengths_byte_order_and_padding(convert, tmp_path):
    quats, frames = random_quats(20), ["f" * length for length in range(20)]
    payloads = [
        messages.imu(quat, 1, frame, encoding=("cdr", "cdr_be")[row % 2]) + bytes(row % 3)
        for row, (quat, frame) in enumerate(zip(quats, frames, strict=True))
    ]
    result = convert(write_bag(tmp_path, "mcap", recorded(payloads)))
    assert (result.status, result.columns["frame_id"]) == (0, frames)
    assert_same_rotations(result.quats, quats)


def test_a_malformed_message_is_stated_and_blocks_no_other(convert, tmp_path):
    result = convert(
        write_bag(tmp_path, "mcap", recorded([messages.imu(), messages.imu()[:30], messages.imu()]))
    )
    assert (result.status, result.columns["log_time_ns"]) == (3, [START_NS, START_NS + 2])
    assert "/imu/data: 1 malformed" in result.said


def test_a_looping_pitch_is_flagged_at_each_pass_through_the_lock(convert, tmp_path):
    seconds = np.arange(5001) / 50
    quats = Rotation.from_rotvec(np.radians(91 * seconds)[:, None] * (0, 1, 0)).as_quat()
    stamps_ns = START_NS + np.rint(seconds * 1e9).astype(int)
    written = [
        Message("/imu/data", IMU, stamp_ns, messages.imu(tuple(quat), stamp_ns))
        for quat, stamp_ns in zip(quats, stamps_ns.tolist(), strict=True)
    ]
    bag = write_bag(tmp_path, "mcap", written)
    columns = convert(bag).columns
    poles_s = (90 + 180 * np.arange(51)) / 91
    np.testing.assert_allclose(seconds[columns["gimbal_lock"]], poles_s, atol=0.02)
    is_in_lock = np.abs(np.sin(np.radians(91 * seconds))) > 0.99999
    assert [bool(flags & Flag.GIMBAL_LOCK) for flags in columns["flags"]] == is_in_lock.tolist()
    assert check(bag)["topics"][0]["values"]["gimbal_lock_episodes"] == 51
