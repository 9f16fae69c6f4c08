"""ArduPilot's logs, against pymavlink's own readers and writers."""

import json
import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp
from support.fleet import rows_by_recording
from support.offline import by_python
from support.recordings import public_recording, shared_recording

import quat_gpu_node as qg
from quat_gpu_node.cli import main
from quat_gpu_node.messages import motion_extras
from quat_gpu_node.readers import formats
from quat_gpu_node.readers.source import ReadOptions
from quat_gpu_node.settings import Settings

mavutil = pytest.importorskip("pymavlink.mavutil")
v1, v2 = (pytest.importorskip(f"pymavlink.dialects.v{version}.common") for version in (10, 20))
NED, ENU = (10, 5, 30), (10, -5, 60)
RECEIVED_US = 1_700_000_000_000_000


def by_pymavlink(path, name, *fields):
    log, rows = mavutil.mavlink_connection(str(path)), []
    while message := log.recv_match(type=name):
        rows += [[getattr(message, field) for field in fields]] * (getattr(message, "I", 0) == 0)
    log.close()
    return np.array(rows, float)


def vectors_of(path, topic):
    options = ReadOptions(
        Settings(fuse=True), quat_from_angles=lambda a, _: Rotation.from_euler("xyz", a).as_quat()
    )
    with formats.open_reader(path, options) as reader:
        (block,) = reader.read({topic: reader.describe(topic, "")}, extras=motion_extras)
    return block.samples[topic]


@pytest.mark.parametrize(
    ("file", "topic", "fields", "time_ns"),
    [
        ("ardusub.bin", "ATT", "TimeUS Roll Pitch Yaw", 10**3),
        ("ardusub.bin", "ATT_desired", "TimeUS DesRoll DesPitch DesYaw", 10**3),
        ("ardusub.tlog", "ATTITUDE", "time_boot_ms roll pitch yaw", 10**6),
    ],
)
def test_a_real_attitude_equals_pymavlink_s(file, topic, fields, time_ns):
    path = shared_recording(file)
    theirs = by_pymavlink(path, topic.partition("_")[0], *fields.split())
    read = by_python(path, output_convention="ned_frd", topics=[topic] * ("_" in topic))
    assert (read.status, read.columns["stamp_ns"]) == (0, (theirs[:, 0] * time_ns).tolist())
    expected = Rotation.from_euler("xyz", theirs[:, 1:], degrees=file.endswith("bin"))
    assert (Rotation.from_quat(read.quats) * expected.inv()).magnitude().max() < 4e-6


def test_a_real_imu_equals_pymavlink_s():
    path = shared_recording("ardusub.bin")
    imu = by_pymavlink(path, "IMU", "TimeUS", "GyrX", "GyrY", "GyrZ", "AccX", "AccY", "AccZ")
    attitude = by_pymavlink(path, "ATT", "TimeUS", "Roll", "Pitch", "Yaw")
    mag = by_pymavlink(path, "MAG", "TimeUS", "MagZ")
    ours = vectors_of(path, "/IMU")
    np.testing.assert_array_equal(np.hstack([ours.extras["gyro"], ours.extras["accel"]]), imu[:, 1:])
    np.testing.assert_allclose(ours.extras["mag"][:, 2], np.interp(imu[:, 0], *mag.T, np.nan, np.nan) * 1e-7)
    known = ~ours.no_orientation
    expected = Slerp(attitude[:, 0], Rotation.from_euler("xyz", attitude[:, 1:], degrees=True))(imu[known, 0])
    error = Rotation.from_quat(np.roll(ours.quat[known], -1, axis=1)) * expected.inv()
    assert known.sum() == 590 and error.magnitude().max() < 1e-6

    path = shared_recording("ardusub.tlog")
    imu, ours = by_pymavlink(path, "RAW_IMU", "ygyro", "zacc", "zmag"), vectors_of(path, "/RAW_IMU").extras
    ours = np.column_stack([ours["gyro"][:, 1], ours["accel"][:, 2], ours["mag"][:, 2]])
    np.testing.assert_allclose(ours, imu * [1e-3, 9.80665e-3, 1e-7])


@pytest.mark.parametrize("file", ["ardusub.bin", "ardusub.tlog"])
def test_a_real_log_is_sound_and_its_fused_tilt_is_the_vehicle_s(file):
    path = shared_recording(file)
    assert main(["check", str(path), "--strict"]) == 0
    fused, own = (by_python(path, degrees=True, fuse=fuse).degrees[:, :2] for fuse in (True, False))
    np.testing.assert_allclose(np.median(fused, axis=0), np.median(own, axis=0), atol=2)


def fmt(number, name, letters, codes, names):
    size = 3 + struct.calcsize("<" + codes)
    return struct.pack(
        "<3sBB4s16s64s", b"\xa3\x95\x80", number, size, *map(str.encode, (name, letters, names))
    )


def dataflash(rows=20):
    """Its definitions, and then an attitude and two IMUs for each row."""
    records = [
        fmt(1, "ATT", "QffffffN", "Qffffff16s", "TimeUS,DesRoll,Roll,DesPitch,Pitch,DesYaw,Yaw,Text")
        + fmt(2, "IMU", "QBffffff", "QBffffff", "TimeUS,I,GyrX,GyrY,GyrZ,AccX,AccY,AccZ")
    ]
    for time in range(10**6, 10**6 + rows * 10**4, 10**4):
        # The text looks like the start of a message.
        records.append(struct.pack("<3sQ6f16s", b"\xa3\x95\1", time, 0, 10, 0, 5, 40, 30, b"\xa3\x95\2"))
        records += (struct.pack("<3sQB6f", b"\xa3\x95\2", time, i, i, 0, 0, 0, 0, -9.8) for i in (0, 1))
    return records


def telemetry(rows=20, dialect=v2, system=1, is_signed=False, first_ms=1000):
    link = dialect.MAVLink(None, system, 1)
    link.signing.secret_key, link.signing.link_id, link.signing.sign_outgoing = bytes(32), 0, is_signed
    records = []
    for row, time in enumerate(range(first_ms, first_ms + rows * 10, 10)):
        attitude = link.attitude_encode(time, *np.radians(NED), 0.5, 0, 0)
        imu = link.raw_imu_encode(time * 1000, 0, 0, -1000, row, 0, 0, 0, 0, 0)
        others = link.system_time_encode(0, time), link.scaled_imu2_encode(time, *[0] * 6, 1, 2, 3)
        received = struct.pack(">Q", RECEIVED_US + row * 10**4)
        records += (received + message.pack(link) for message in (attitude, imu, *others))
    return records


@pytest.fixture
def saved(tmp_path):
    def save(records, name="flight.bin"):
        (tmp_path / name).write_bytes(b"".join(records))
        return tmp_path / name

    return save


def test_the_topics_of_a_dataflash_log(saved, convert, capfd):
    path = saved(dataflash())
    read = convert(path, degrees=True)
    assert (read.status, read.said, set(read.columns["topic"])) == (0, "", {"/ATT"})
    np.testing.assert_allclose(read.degrees, [ENU] * 20, atol=1e-4)
    tracking = convert(path, topics=["/ATT"], relative_to="/ATT_desired")
    wanted, actual = Rotation.from_euler("xyz", [(0, 0, 40), NED], degrees=True)
    np.testing.assert_allclose(tracking.columns["angle"], (wanted.inv() * actual).magnitude(), atol=1e-5)
    assert vectors_of(path, "/IMU_1").extras["gyro"].tolist() == [[1, 0, 0]] * 20
    main(["check", str(path), "--json"])
    checked = {topic["topic"] for topic in json.loads(capfd.readouterr().out)["topics"]}
    assert checked == {"/ATT", "/ATT_desired", "/IMU", "/IMU_1"}


@pytest.mark.parametrize("form", [{}, {"dialect": v1}, {"is_signed": True}], ids=["v2", "v1", "signed"])
def test_each_form_of_mavlink_and_a_second_vehicle(saved, form):
    read = by_python(saved([*telemetry(system=2, **form), *telemetry(5, **form)]), degrees=True)
    topics = read.columns["topic"]
    assert (read.status, topics.count("/ATTITUDE"), topics.count("/ATTITUDE_2_1")) == (0, 5, 20)
    assert (min(read.columns["stamp_ns"]), min(read.columns["log_time_ns"])) == (10**9, RECEIVED_US * 1000)
    np.testing.assert_allclose(read.degrees, [ENU] * 25, atol=1e-4)


def test_an_imu_gets_the_attitude_of_its_own_boot(saved):
    link, records = v2.MAVLink(None, 1, 1), []
    for row in range(600):
        time, yaw = 1000 + row % 300 * 10, row // 300
        pair = link.attitude_encode(time, 0, 0, yaw, 0, 0, 0), link.raw_imu_encode(time * 1000, *[1] * 9)
        records += (struct.pack(">Q", RECEIVED_US + row * 10**4) + message.pack(link) for message in pair)
    read = by_python(saved(records), topics=["RAW_IMU"], output_convention="ned_frd")
    np.testing.assert_allclose(read.columns["yaw"], np.arange(600) // 300, atol=1e-5)


def test_an_imu_gets_an_attitude_whose_rate_changes(saved):
    link, records = v2.MAVLink(None, 1, 1), []
    for time in (1000 + np.cumsum([40] * 200 + [240] * 100)).tolist():
        pair = link.attitude_encode(time, 0, 0, 0, 0, 0, 0), link.raw_imu_encode(time * 1000 + 9, *[1] * 9)
        records += (struct.pack(">Q", RECEIVED_US + time * 1000) + message.pack(link) for message in pair)
    assert len(by_python(saved(records), topics=["RAW_IMU"]).columns["yaw"]) == 299


@pytest.mark.parametrize("log", [dataflash, telemetry])
def test_damage_loses_only_the_messages_near_it(saved, convert, log):
    records = log()
    # Only a log on board is written in pages.
    assert convert(saved([*records, bytes(200)])).status == (0 if log is dataflash else 3)
    cut = convert(saved([*records[:-1], records[-1][:-3]]))
    assert (cut.status, len(cut.columns["yaw"])) == (3, 20) and "cut short" in cut.said
    for hole in ([records[16][:-9], bytes(300)], [records[16][:-9]]):
        read = convert(saved([*records[:16], *hole, *records[17:]]), degrees=True)
        assert read.status == 3
        np.testing.assert_allclose(read.degrees, [ENU] * 19, atol=1e-4)


@pytest.mark.parametrize("blank", [b"\0", b"\xff"])
@pytest.mark.parametrize("log", [dataflash, telemetry])
def test_padding_does_not_complete_a_cut_message(saved, log, blank):
    records = log(4)
    for last in range(len(records) - 4, len(records)):
        for kept in range(1, len(records[last]) - 1):
            read = by_python(saved([*records[:last], records[last][:kept], blank * 400]), degrees=True)
            assert read.status == 3, (last, kept)
            np.testing.assert_allclose(read.degrees - ENU, 0, atol=1e-4)


def event(number, name, letters, codes, names, *values):
    """A message with its definition."""
    return fmt(number, name, letters, codes, names) + struct.pack(
        f"<2sB{codes}", b"\xa3\x95", number, *values
    )


def flown(desired, actual, times=range(10**6, 6 * 10**6, 10**4), force=(0, 0, -9.8)):
    """A vehicle that keeps still."""
    noise = np.random.default_rng(0).normal(0, 0.003, (len(times), 6)) + np.r_[0, 0, 0, force]
    angles = np.column_stack([desired, actual]).ravel()
    records = dataflash(0)
    for time, readings in zip(times, noise, strict=True):
        records.append(struct.pack("<3sQ6f16s", b"\xa3\x95\1", time, *angles, b""))
        records.append(struct.pack("<3sQB6f", b"\xa3\x95\2", time, 0, *readings))
    return records


@pytest.mark.parametrize(
    ("firmware", "desired", "error"),
    [
        (b"ArduPlane V4.5.0", (10, 5, 0), 0),
        (b"ArduPlane V4.5.0", (13, 5, 0), 3),
        (b"ArduPlane V4.5.0", (10, 5, 109), 2),
        (b"ArduRover V4.5.0", (0, 0, 0), 0),
        (b"", (10, 5, 0), 0),
        (b"ArduCopter V4.5.0", (0, 5, 111), 10),
    ],
)
def test_a_placeholder_is_no_desired_angle(saved, firmware, desired, error):
    banner = event(3, "MSG", "QZ", "Q64s", "TimeUS,Message", 1, firmware)
    path = saved([banner, *flown(desired, (10, 5, 111))])
    read = by_python(path, topics=["/ATT"], relative_to="/ATT_desired")
    np.testing.assert_allclose(np.degrees(read.columns["angle"]), error, atol=1e-3)


@pytest.mark.filterwarnings("ignore:in its VTOL modes")
@pytest.mark.parametrize(
    ("name", "value", "is_sound"),
    [(b"Q_TAILSIT_ENABLE", 1, True), (b"Q_FRAME_CLASS", 10, True), (b"Q_FRAME_CLASS", 1, False)],
)
def test_a_tailsitter_s_view_is_not_its_imu_s_attitude(saved, name, value, is_sound):
    parameter = event(3, "PARM", "QNf", "Q16sf", "TimeUS,Name,Value", 1, name, value)
    path = saved([parameter, *flown((0, 0, 30), (0, 0, 30), force=(9.8, 0, 0))])
    assert (main(["check", str(path), "--strict"]) == 0) == is_sound
    assert set(by_python(path).columns["topic"]) == {"/ATT"}

    link = v2.MAVLink(None, 1, 1)
    frame = struct.pack(">Q", RECEIVED_US) + link.param_value_encode(name, value, 9, 1, 0).pack(link)
    assert np.isnan(vectors_of(saved([frame, *telemetry()]), "/RAW_IMU").quat).all() == is_sound


def codes(path):
    result = qg.check(path)
    found = [*result["findings"], *(each for topic in result["topics"] for each in topic["findings"])]
    return {each["code"] for each in found}


@pytest.mark.parametrize(
    ("events", "is_gap"), [((10, 11, 10), False), ((10, 11), False), ((11, 10), True), ((), True)]
)
def test_a_pause_while_disarmed_is_no_gap(saved, events, is_gap):
    times = [*range(10**6, 4 * 10**6, 10**4), *range(60 * 10**6, 63 * 10**6, 10**4)]
    at = (10**6, 4 * 10**6, 60 * 10**6)
    marks = (event(3, "EV", "QB", "QB", "TimeUS,Id", *each) for each in zip(at, events, strict=False))
    assert ("gaps" in codes(saved([*marks, *flown(NED, NED, times)]))) == is_gap


@pytest.mark.filterwarnings("ignore::quat_gpu_node.offline.DamageWarning")
@pytest.mark.parametrize(
    "source",
    [
        ("BeastAyyG/ardupilot-log-diagnosis", "sample.bin", "476c0c98eb"),
        ("DaniGitman79/uav-sysid", "logs/00000001.BIN", "556d4db468"),
        ("Gehtschon/autonomous-soaring", "logs/00000001.BIN", "524f8baaed"),
    ],
)
def test_a_real_pause_while_disarmed_is_no_gap(source):
    assert "gaps" not in codes(public_recording(*source))


def test_stamps_that_count_from_boot_are_not_late(saved):
    assert "latency" not in codes(saved(telemetry(600)))


@pytest.mark.parametrize("gauss", [0.43, 430_000])
def test_the_field_of_highres_imu_is_the_earth_s_in_old_and_new_firmware(saved, gauss):
    link = v2.MAVLink(None, 1, 1)
    messages = (link.highres_imu_encode(t, 0, 0, -9.8, 0, 0, 0, gauss, *[0] * 7) for t in (10**6, 2 * 10**6))
    path = saved(struct.pack(">Q", RECEIVED_US) + message.pack(link) for message in messages)
    np.testing.assert_allclose(vectors_of(path, "/HIGHRES_IMU").extras["mag"], [[43e-6, 0, 0]] * 2, rtol=1e-6)


def test_no_flipped_bit_in_a_telemetry_frame_changes_a_result_in_silence(saved):
    records = telemetry(6)
    # Not the receive time, which has no checksum, nor the id, which makes it a message that is not read.
    for at in {*range(8, len(records[4]))} - {15, 16, 17}:
        changed = bytearray(records[4])
        changed[at] ^= 1 << at % 8
        read = by_python(saved([*records[:4], changed, *records[5:]]), degrees=True)
        assert read.status == 3, at
        np.testing.assert_allclose(read.degrees, [ENU] * 5, atol=1e-4)


@pytest.mark.parametrize("log", [dataflash, telemetry])
def test_any_cut_or_garbled_log_gives_a_result_or_a_clear_error(saved, log):
    data, random = b"".join(log(3)), np.random.default_rng(0)
    for end in range(3, len(data), 13):
        garbled = np.frombuffer(data, np.uint8).copy()
        garbled[random.integers(10, len(data), 4)] = random.integers(0, 256, 4)
        for content in (data[:end], garbled.tobytes()):
            assert main(["check", str(saved([content]))]) in (0, 1, 2, 3)


def test_without_pymavlink_the_error_names_the_extra(saved, convert, monkeypatch):
    monkeypatch.setattr(formats, "find_spec", lambda _: None)
    read = convert(saved(dataflash()))
    assert read.status == 2 and "[ardupilot]" in read.said


def test_a_fleet_takes_them_but_no_other_bin_file(saved, tmp_path):
    saved(dataflash(), "1.BIN"), saved(telemetry(5), "2.tlog"), saved([bytes(64)], "points.bin")
    assert main(["convert", str(tmp_path), "-j1", "-o", str(tmp_path / "angles")]) == 0
    assert rows_by_recording(tmp_path / "angles") == {"1.BIN": 20, "2.tlog": 5}
