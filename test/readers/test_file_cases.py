"""Files that once were misread in silence, or refused."""

import struct

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from support.bags import imu, storage_file, typestore
from support.offline import by_python
from support.recordings import shared_recording
from support.ulog import ATTITUDE, START_US, attitude, record, ulog, wxyz

import quat_gpu_node as qg
from quat_gpu_node.cli import main


def table(tmp_path, header, rows):
    (tmp_path / "log.csv").write_text("\n".join([header, *rows, ""]))
    return tmp_path / "log.csv"


def test_kitti_names_the_settings_that_give_the_car_s_angles(convert):
    path = shared_recording("kitti_00.txt")
    assert "--mount-rpy-deg -90 0 -90 --world-rpy-deg -90 0 -90" in convert(path).said
    car = by_python(path, mount_rpy_deg=[-90, 0, -90], world_rpy_deg=[-90, 0, -90], degrees=True)
    assert "--mount-rpy-deg" not in car.said and abs(car.degrees[:, :2]).max() < 10
    # The car points where it goes.
    step = np.diff(np.loadtxt(path)[:, [11, 3]] * [1, -1], axis=0)
    error = (np.degrees(np.arctan2(step[:, 1], step[:, 0])) - car.degrees[1:, 2] + 180) % 360 - 180
    assert np.median(abs(error)) < 2


@pytest.mark.parametrize(
    ("name", "step", "is_noted"), [("time", 0.2, True), ("time", 0.01, False), ("time_s", 0.2, False)]
)
def test_seconds_that_may_be_milliseconds_are_noted(convert, tmp_path, name, step, is_noted):
    read = convert(table(tmp_path, f"{name},qx,qy,qz,qw", (f"{row * step:.2f},0,0,0,1" for row in range(9))))
    assert (read.status, f"time_ms={name}" in read.said) == (0, is_noted)


@pytest.mark.parametrize(("blanks", "is_found"), [((), False), ((50, 51), True)])
def test_a_time_may_start_at_zero_but_not_be_missing(tmp_path, blanks, is_found):
    times = ("" if row in blanks else max(row - 1, 0) * 10 for row in range(400))
    result = qg.check(table(tmp_path, "time_ms,qx,qy,qz,qw", (f"{time},0,0,0,1" for time in times)))
    assert ("zero_stamps" in [each["code"] for each in result["topics"][0]["findings"]]) == is_found


@pytest.mark.parametrize("first_row", [3, 900])
@pytest.mark.parametrize("column", ["note", "qy"])
def test_zero_bytes_in_the_middle_are_damage(convert, tmp_path, first_row, column):
    path = table(
        tmp_path, "time_ms,note,qx,qy,qz,qw", (f"{row:04},some text,0,0,0.6,0.8" for row in range(2000))
    )
    data = bytearray(path.read_bytes())
    start = data.index(b"%04d," % first_row) + (8 if column == "note" else 17)
    data[start : start + 27 * 150] = bytes(27 * 150)
    path.write_bytes(data)
    read = convert(path)
    kept = [row * 10**6 for row in range(2000) if not 0 <= row - first_row <= 150]
    assert (read.status, read.columns["stamp_ns"]) == (3, kept)


@pytest.mark.parametrize("cell", ['"1,23{}.5"', "1{} ms", "1\u202f23{}"])
@pytest.mark.parametrize("plain_rows", [0, 3])
def test_a_formatted_time_is_an_error_that_names_it(convert, tmp_path, cell, plain_rows):
    times = [f"0.0{row}" for row in range(plain_rows)] + [cell.format(row) for row in range(5)]
    read = convert(table(tmp_path, "time,qx,qy,qz,qw", (f"{time},0,0,0,1" for time in times)))
    assert read.status == 2 and repr(cell.format(0).strip('"')) in read.said


def test_the_time_may_be_any_column(convert, tmp_path):
    header = (
        "/battery/volts,/imu/orientation/w,/imu/orientation/x,/imu/orientation/y,/imu/orientation/z,__time"
    )
    read = convert(table(tmp_path, header, [",1,0,0,0,1.0", "12,,,,,1.1", ",1,0,0,0,1.2"]))
    assert (read.columns["stamp_ns"], read.columns["flags"]) == ([10**9, 12 * 10**8], [0, 0])


@pytest.mark.parametrize("victim", ["vehicle_attitude", "battery", "text"])
def test_no_flipped_bit_in_a_ulog_s_size_loses_rows_in_silence(tmp_path, victim):
    # Every message takes 64 bytes, so most wrong sizes lead to the start of a later one.
    formats = {
        "vehicle_attitude": ATTITUDE.replace("[7] _padding0", "[26] more"),
        "battery": "uint8_t[59] a;",
    }
    rows = [
        ("vehicle_attitude", 0, attitude(START_US + 10**4 * row, (1, 2, 3)) + bytes(26)) for row in range(40)
    ]
    before = [("battery", 0, bytes(59)), *rows[:5]]
    hit = {"vehicle_attitude": rows[5], "battery": before[0], "text": record("L", b"6" * 61)}[victim]
    at, after = len(ulog(formats, before)), rows[6:]
    for bit in range(16):
        data = bytearray(ulog(formats, [*before, hit, *after]))
        data[at + bit // 8] ^= 1 << bit % 8
        (tmp_path / "flight.ulg").write_bytes(data)
        read = by_python(tmp_path / "flight.ulg")
        assert read.status == 3 and len(read.columns["yaw"]) >= 38, bit


def humble_bag(folder, type_name, payload):
    with Writer(folder, version=8) as writer:
        topic = writer.add_connection("/fmu/out/vehicle_attitude", type_name, msgdef=" ", rihs01="RIHS01_00")
        writer.write(topic, 10**9, b"\0\1\0\0" + payload)
    return folder


def test_px4_s_attitude_needs_no_definition(convert, tmp_path):
    payload = struct.pack("<QQ8fB", 9, 7, *wxyz((10, 5, 30)), 0, 0, 0, 0, 0)
    read = convert(humble_bag(tmp_path / "known", "px4_msgs/msg/VehicleAttitude", payload), degrees=True)
    assert (read.status, read.columns["stamp_ns"]) == (0, [7000])
    np.testing.assert_allclose(read.degrees, [(10, -5, 60)], atol=1e-4)


def test_another_type_without_a_definition_is_an_error_that_names_the_option(capfd, tmp_path):
    bag = humble_bag(tmp_path / "bag", "px4_msgs/msg/VehicleOdometry", bytes(112))
    for command in ("convert", "check"):
        assert main([command, str(bag)]) == 2
        assert "--msg-path" in capfd.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize("storage", [StoragePlugin.SQLITE3, StoragePlugin.MCAP])
@pytest.mark.parametrize("is_bare", [False, True])
def test_keep_copies_custom_data_and_type_hashes(tmp_path, storage, is_bare):
    store = typestore()
    with Writer(tmp_path / "in", version=9, storage_plugin=storage) as writer:
        writer.set_custom_data("robot", "007")
        topic = writer.add_connection("/imu/data", "sensor_msgs/msg/Imu", typestore=store)
        writer.write(topic, 1, store.serialize_cdr(imu(store, (0, 0, 0, 1), 1), topic.msgtype))
    source = storage_file(tmp_path / "in") if is_bare else tmp_path / "in"
    assert main(["convert", str(source), "--keep", "-o", f"{tmp_path}/out/"]) == 0
    expected = store.hash_rihs01("sensor_msgs/msg/Imu")
    with Reader(tmp_path / "out") as out:
        assert {c.topic: c.digest for c in out.connections}["/imu/data"] == expected
    information = yaml.safe_load((tmp_path / "out/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert information["custom_data"] == {"robot": "007"}
    with storage_file(tmp_path / "out").open("rb") as file:
        channels = {c.topic: c.metadata for c in make_reader(file).get_summary().channels.values()}
    assert channels["/imu/data"]["topic_type_hash"] == expected
