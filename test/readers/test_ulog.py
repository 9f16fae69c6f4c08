import json
import struct

import numpy as np
import pytest
from pyulog import ULog
from scipy.spatial.transform import Rotation, Slerp
from support.fleet import rows_by_recording
from support.offline import by_python, deserialized, xyzw
from support.recordings import shared_recording
from support.ulog import ATTITUDE, SETPOINT, START_US, SYNC, attitude, record, setpoint, ulog, wxyz

import quat_gpu_node as qg
from quat_gpu_node.cli import main
from quat_gpu_node.readers import flight_log as reader

TIMES = [START_US + 10_000 * row for row in range(20)]
NED, ENU = (10, 5, 30), (10, -5, 60)
FORMATS = {"vehicle_attitude": ATTITUDE}
MESSAGES = [("vehicle_attitude", 0, attitude(time, NED)) for time in TIMES]


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "flight.ulg").write_bytes(data)
        return tmp_path / "flight.ulg"

    return save


def by_pyulog(path, name, field):
    data = ULog(str(path)).get_dataset(name).data
    ned = Rotation.from_quat(np.column_stack([data[f"{field}[{i}]"] for i in (1, 2, 3, 0)]))
    return data["timestamp"].astype(np.int64), Rotation.from_quat([1, 1, 0, 0]) * ned * Rotation.from_quat(
        [1, 0, 0, 0]
    )


@pytest.mark.parametrize(("name", "field"), [("vehicle_attitude", "q"), ("vehicle_attitude_setpoint", "q_d")])
def test_a_real_log_equals_pyulog_with_scipy(name, field):
    path = shared_recording("px4_small.ulg")
    times, rotations = by_pyulog(path, name, field)
    read = by_python(path, topics=[name], degrees=True)
    assert (read.status, read.columns["stamp_ns"]) == (0, (times * 1000).tolist())
    np.testing.assert_allclose(read.degrees, rotations.as_euler("xyz", degrees=True), atol=1e-4)


def test_a_real_log_s_tracking_error_equals_scipy_s():
    path = shared_recording("px4_small.ulg")
    times, actual = by_pyulog(path, "vehicle_attitude", "q")
    wanted_times, wanted = by_pyulog(path, "vehicle_attitude_setpoint", "q_d")
    inside = times <= wanted_times[-1]
    read = by_python(path, topics=["/vehicle_attitude"], relative_to="/vehicle_attitude_setpoint")
    expected = (Slerp(wanted_times, wanted)(times[inside]).inv() * actual[inside]).magnitude()
    np.testing.assert_allclose(read.columns["angle"], expected, atol=1e-5)


def test_measurements_and_their_instances_are_read_in_ned_and_merged_by_time(saved, monkeypatch):
    monkeypatch.setattr(reader, "_BLOCK_ROWS", 7)
    streams = [("vehicle_attitude", 0), ("vehicle_attitude_groundtruth", 0), ("estimator_attitude", 1)]
    formats = {name: ATTITUDE for name, _ in streams} | {"vehicle_attitude_setpoint": SETPOINT}
    messages = [(*stream, attitude(time + n, NED)) for time in TIMES for n, stream in enumerate(streams)]
    path = saved(ulog(formats, [*messages, ("vehicle_attitude_setpoint", 0, setpoint(START_US, NED))]))
    read = by_python(path, degrees=True)
    names = ["/vehicle_attitude", "/vehicle_attitude_groundtruth", "/estimator_attitude_1"]
    assert (read.status, read.said, read.columns["topic"]) == (0, "", names * 20)
    assert (read.columns["log_time_ns"][0], read.columns["stamp_ns"][0]) == (5_000_000_000, 4_999_900_000)
    np.testing.assert_allclose(read.degrees, [ENU] * 60, atol=1e-4)
    assert len(by_python(path, topics=names[:1], start=0.05, end=0.07).columns["yaw"]) == 3


def test_odometry_in_a_frame_with_its_own_heading_is_not_turned_to_east(saved):
    formats = {
        "vehicle_visual_odometry": "uint64_t timestamp;float[4] q;uint8_t pose_frame;uint8_t reset_counter;"
    }
    messages = [
        ("vehicle_visual_odometry", 0, struct.pack("<Q4fBB", START_US, *wxyz(NED), f, 0)) for f in (1, 2)
    ]
    read = by_python(saved(ulog(formats, messages)), degrees=True)
    np.testing.assert_allclose(read.degrees, [ENU, (10, -5, -30)], atol=1e-4)


def test_a_setpoint_that_is_marked_invalid_gives_no_angles(saved):
    messages = [("vehicle_attitude_setpoint", 0, setpoint(START_US, NED, valid)) for valid in (True, False)]
    path = saved(ulog({"vehicle_attitude_setpoint": SETPOINT}, messages))
    read = by_python(path, topics=["vehicle_attitude_setpoint"], degrees=True)
    np.testing.assert_allclose(read.degrees, [ENU, [np.nan] * 3], atol=1e-4)


@pytest.mark.parametrize("sync", [[], [SYNC]])
@pytest.mark.parametrize("cut", [1, 35, 36, 37])
def test_a_cut_log_gives_its_whole_messages(convert, saved, sync, cut):
    read = convert(saved(ulog(FORMATS, [*MESSAGES[:5], *sync, *MESSAGES[5:]])[:-cut]))
    assert (read.status, len(read.columns["yaw"])) == (3, 19) and "cut short" in read.said


@pytest.mark.parametrize(
    ("garbage", "rows"),
    [(bytes(50) + SYNC, 19), (record("D", b"\x63\0" + bytes(33)), 20), (record("O", b"\1"), 20)],
    ids=["zeros", "an unknown id", "what stops pyulog"],
)
def test_corruption_is_damage_and_stays_off_standard_output(command, saved, garbage, rows):
    read = command(saved(ulog(FORMATS, [*MESSAGES[:5], garbage, *MESSAGES[5:]])))
    assert (read.status, len(read.columns["yaw"])) == (3, rows) and "corrupt" in read.said


@pytest.mark.parametrize("blank", [b"\0", b"\xff"])
def test_padding_does_not_complete_a_cut_message(saved, blank):
    for cut in range(1, 38):
        read = by_python(saved(ulog(FORMATS, MESSAGES)[:-cut] + blank * 500), degrees=True)
        assert read.status == 3 and 18 <= len(read.degrees) <= 19, cut
        np.testing.assert_allclose(read.degrees - ENU, 0, atol=1e-4)


def test_what_is_appended_after_a_crash_is_read(saved):
    data = bytearray(ulog(FORMATS, MESSAGES)[:-9])
    struct.pack_into("<B7xQ", data, 27, 1, len(data))
    read = by_python(saved(data + record("D", bytes(2) + attitude(TIMES[-1], NED))))
    assert (read.status, read.columns["log_time_ns"]) == (0, [time * 1000 for time in TIMES])


def test_final_padding_may_be_logged(saved):
    padded = [(name, instance, data + bytes(7)) for name, instance, data in MESSAGES]
    read = by_python(saved(ulog(FORMATS, padded)), degrees=True)
    assert read.status == 0
    np.testing.assert_allclose(read.degrees, [ENU] * 20, atol=1e-4)


@pytest.mark.filterwarnings("ignore:PX4")
def test_a_gap_at_a_dropout_is_the_loggers(saved):
    rows = [
        ("vehicle_attitude", 0, attitude(START_US + 10_000 * row, NED))
        for row in (*range(50), *range(90, 150))
    ]
    result = qg.check(saved(ulog(FORMATS, [*rows[:50], record("O", struct.pack("<H", 400)), *rows[50:]])))
    (found,) = result["findings"]
    assert (found["code"], found["numbers"]["largest"]) == ("gaps", pytest.approx(0.4))
    assert "logger" in found["message"]
    assert [event["seconds"] for event in result["topics"][0]["events"]] == [pytest.approx(0.41)]


def test_a_dropout_is_a_note(saved):
    read = by_python(saved(ulog(FORMATS, [*MESSAGES, record("O", struct.pack("<H", 250))])))
    assert read.status == 0 and "skipped 250 ms" in read.said


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"ULog\x01\x12", "as a ULog"),
        (b"ULogEnc\x01" + bytes(99), "is encrypted"),
        (ulog({"a": "uint64_t timestamp;a b;"}, [("a", 0, bytes(8))]), "contains itself"),
        (ulog({"a": "b[60000] x;", "b": "float[60000] y;"}, [("a", 0, b"")]), "corrupt"),
        (ulog({"a": "uint64_t timestamp;"}, [("a", 0, bytes(8))]), "no orientation"),
    ],
    ids=["header", "encrypted", "recursive", "huge", "no quaternion"],
)
def test_an_unusable_log_is_refused_by_its_cause(saved, data, cause):
    read = by_python(saved(data))
    assert read.status == 2 and cause in read.said


def test_it_is_an_input_of_the_other_commands_and_of_fleets(saved, tmp_path, capfd):
    path = str(saved(ulog(FORMATS, MESSAGES)))
    assert main(["check", path, "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["topics"][0]["values"]["samples"] == 20
    assert main(["convert", str(tmp_path), "-j1", "-o", str(tmp_path / "angles")]) == 0
    assert rows_by_recording(tmp_path / "angles") == {"flight.ulg": 20}
    bag = tmp_path / "out.mcap"
    assert main(["convert", path, "--outputs=corrected", "--output-frame=base_link", "-o", str(bag)]) == 0
    (imus,) = deserialized(bag).values()
    angles = Rotation.from_quat([xyzw(imu.orientation) for _, imu in imus]).as_euler("xyz", degrees=True)
    np.testing.assert_allclose(angles, [ENU] * 20, atol=1e-4)


def flight(force_z, attitude_rows=range(10, 1000, 10), yaw=lambda row: 0, resets=lambda row: 0):
    """A level vehicle whose IMU has 1,000 samples at 100 Hz. `force_z` gives each one's acceleration."""
    imu = "uint64_t timestamp;float[3] gyro_rad;float[3] accelerometer_m_s2;uint8_t accelerometer_clipping;"
    noise, messages = np.random.default_rng(0).normal(0, 0.01, (1000, 6)), []
    for row in range(1000):
        time, force = START_US + 10_000 * row, force_z(row)
        values = noise[row] * (abs(force) < 150) + [0, 0, 0, 0, 0, force]
        messages.append(("sensor_combined", 0, struct.pack("<Q6fB", time, *values, int(abs(force) > 150))))
        if row in attitude_rows:
            data = struct.pack("<QQ4fB", time, time, *wxyz((0, 0, yaw(row))), resets(row))
            messages.append(("vehicle_attitude", 0, data))
    return ulog({**FORMATS, "sensor_combined": imu}, messages)


def test_the_imu_has_the_attitude_but_not_across_a_reset_or_a_gap(saved):
    rows = [*range(10, 500, 10), *range(800, 1000, 10)]
    path = saved(flight(lambda _: -9.8, rows, lambda row: row / 10 + 50 * (row > 200), lambda row: row > 200))
    assert set(by_python(path).columns["topic"]) == {"/vehicle_attitude"}
    read = by_python(path, topics=["sensor_combined"], output_convention="ned_frd", degrees=True)
    row = np.r_[10:491, 800:991]
    expected = np.select([row <= 200, row < 210], [row / 10, 20], row / 10 + 50)
    np.testing.assert_allclose(read.degrees[:, 2], expected, atol=1e-3)
    fused = by_python(path, fuse=True, degrees=True)
    assert set(fused.columns["topic"]) == {"/sensor_combined"}
    np.testing.assert_allclose(fused.degrees[:, :2], np.zeros((1000, 2)), atol=0.5)


@pytest.mark.parametrize(("amplitude", "status"), [(0, 0), (200, 1)])
def test_check_shows_vibration_that_clips(saved, capfd, amplitude, status):
    path = saved(flight(lambda row: np.clip(-9.8 + amplitude * np.sin(row * 2.3), -156.9, 156.9)))
    assert main(["check", str(path), "--strict"]) == status
    assert capfd.readouterr().out.count("[saturated]") == status
