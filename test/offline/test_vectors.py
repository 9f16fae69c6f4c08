"""The setting `vectors`: an IMU's readings in tables, in the output frame."""

import json
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
from pyulog import ULog
from scipy.spatial.transform import Rotation
from support import messages
from support.bags import IMU, START_NS, STEP_NS, Message, imu, write_mcap
from support.offline import by_python, deserialized
from support.recordings import shared_recording

from quat_gpu_node.batch import Want
from quat_gpu_node.cli import main
from quat_gpu_node.compute import open_device
from quat_gpu_node.messages import describe
from quat_gpu_node.pipeline import Delivery, Pipeline
from quat_gpu_node.settings import from_keywords

GYRO, ACCEL, MAG = ([f"{name}_{axis}" for axis in "xyz"] for name in ("gyro", "accel", "mag"))
READINGS = np.array([[0.1, -0.2, 0.3], [1.0, -2.0, 9.5], [2e-5, -1e-5, -4e-5]])
UNITS = {"gyro": "rad/s", "accel": "m/s2", "mag": "T"}
FRD = np.array([1, -1, -1])
MOUNT = (20, -30, 70)


def xyz(vector):
    return vector.x, vector.y, vector.z


@pytest.fixture
def table(tmp_path):
    header = ",".join(["time_s,qx,qy,qz,qw", *(f"{n}_{a} ({u})" for n, u in UNITS.items() for a in "xyz")])
    values = ",".join(map(str, READINGS.ravel()))
    (tmp_path / "imu.csv").write_text(
        header + "".join(f"\n{row},0,0,0.6,0.8,{values}" for row in (1, 2, 3)) + "\n"
    )
    return tmp_path / "imu.csv"


def test_a_real_bag_equals_rosbags_and_corrected(convert, tmp_path):
    path, options = shared_recording("husky.bag"), {"topics": ["/imu/data"], "end": 5.0}
    own = [message for _, message in deserialized(path)["/imu/data"]]
    read = convert(path, vectors=True, **options)
    expected = [xyz(m.angular_velocity) + xyz(m.linear_acceleration) for m in own[: len(read.quats)]]
    np.testing.assert_allclose(read.stack(*GYRO, *ACCEL), expected, rtol=2e-7)
    assert len(expected) > 100 and np.isnan(read.stack(*MAG)).all()

    read = convert(path, vectors=True, mount_rpy_deg=[90, 0, -90], zero="heading", **options)
    arguments = [
        "--topic=/imu/data",
        "--end=5",
        "--mount-rpy-deg",
        "90",
        "0",
        "-90",
        "--output-frame=base_link",
    ]
    assert (
        main(["convert", str(path), *arguments, "--outputs=corrected", "-o", str(tmp_path / "out.mcap")]) == 0
    )
    (corrected,) = deserialized(tmp_path / "out.mcap").values()
    expected = [xyz(m.angular_velocity) + xyz(m.linear_acceleration) for _, m in corrected]
    np.testing.assert_allclose(read.stack(*GYRO, *ACCEL), expected, atol=2e-6)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"world_rpy_deg": MOUNT, "zero": "heading", "invert": True}, READINGS),
        ({"mount_rpy_deg": MOUNT}, Rotation.from_euler("xyz", MOUNT, degrees=True).apply(READINGS)),
        ({"convention": "ned_frd"}, READINGS * FRD),
        ({"output_convention": "ned_frd"}, READINGS * FRD),
        ({"convention": "ned_frd", "output_convention": "ned_frd"}, READINGS),
    ],
)
def test_they_are_in_the_output_body_frame(table, settings, expected):
    read = by_python(table, vectors=True, **settings)
    np.testing.assert_allclose(read.stack(*GYRO, *ACCEL, *MAG), [expected.ravel()] * 3, rtol=1e-6)


def test_what_is_not_reported_is_nan(convert, tmp_path):
    def without_gyro(store):
        message = imu(store, (0, 0, 0.6, 0.8), START_NS)
        message.angular_velocity_covariance = np.array([-1.0] + [0] * 8)
        message.linear_acceleration.x, message.linear_acceleration.y, message.linear_acceleration.z = (
            READINGS[1]
        )
        return message

    def quaternion(store):
        return store.types["geometry_msgs/msg/Quaternion"](0, 0, 0, 1)

    recorded = [
        Message("/imu", IMU, START_NS, without_gyro),
        Message("/q", "geometry_msgs/msg/Quaternion", START_NS + STEP_NS, quaternion),
    ]
    write_mcap(tmp_path / "in.mcap", recorded)
    read = convert(tmp_path / "in.mcap", vectors=True)
    np.testing.assert_allclose(read.stack(*GYRO, *ACCEL), [[np.nan] * 3 + [*READINGS[1]], [np.nan] * 6])


@pytest.mark.parametrize("topic", ["/vehicle_attitude", "/sensor_combined"])
def test_a_real_ulog_equals_pyulog(topic):
    path = shared_recording("px4_small.ulg")
    log, read = ULog(str(path)), by_python(path, vectors=True, topics=[topic])
    for names, message, field, factor in (
        (GYRO, "sensor_combined", "gyro_rad", 1),
        (ACCEL, "sensor_combined", "accelerometer_m_s2", 1),
        (MAG, "vehicle_magnetometer", "magnetometer_ga", 1e-4),
    ):
        data, times = log.get_dataset(message).data, np.array(read.columns["stamp_ns"]) / 1000
        expected = [
            np.interp(times, data["timestamp"], data[f"{field}[{i}]"], np.nan, np.nan) for i in range(3)
        ]
        # The first row lies in a gap of the magnetometer.
        np.testing.assert_allclose(
            read.stack(*names)[1:], np.transpose(expected)[1:] * factor * FRD, 1e-6, 1e-12
        )


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("axes", ["enu_flu", "ned_frd"])
def test_our_tables_read_back_as_an_imu(tmp_path, capfd, suffix, axes):
    path, out = shared_recording("xsens.txt"), tmp_path / f"out.{suffix}"
    assert main(["convert", str(path), "--vectors", "--output-convention", axes, "-o", str(out)]) == 0
    first, again = (by_python(each, vectors=True, fuse=True) for each in (path, out))
    assert "--columns" not in again.said
    np.testing.assert_allclose(again.stack(*GYRO, *ACCEL, *MAG), first.stack(*GYRO, *ACCEL, *MAG), rtol=1e-6)
    up = [Rotation.from_quat(each.quats).inv().apply([0, 0, 1]) for each in (first, again)]
    np.testing.assert_allclose(*up, atol=1e-4)
    assert main(["check", str(out), "--strict", "--json", "--ignore", "mag_field"]) == 0
    assert json.loads(capfd.readouterr().out)["topics"][0]["values"]["convention"] == "consistent"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_only_the_imu_of_several_topics_reads_back_as_one(tmp_path, table, suffix):
    (tmp_path / "pose.csv").write_text("time_s,qx,qy,qz,qw\n1,0,0,0,1\n")
    out = tmp_path / f"out.{suffix}"
    assert main(["convert", str(table), str(tmp_path / "pose.csv"), "--vectors", "-o", str(out)]) == 0
    assert [by_python(out, topics=[topic], fuse=True).status for topic in ("/imu", "/pose")] == [0, 2]


def test_parquet_states_the_units_and_a_bag_refuses_the_setting(tmp_path, table):
    assert main(["convert", str(table), "--vectors", "-o", str(tmp_path / "out.parquet")]) == 0
    units = json.loads(pq.read_metadata(tmp_path / "out.parquet").metadata[b"quat_gpu_node"])["units"]
    assert {name: units[f"{name}_z"] for name in UNITS} == UNITS
    assert main(["convert", str(table), "--vectors", "-o", str(tmp_path / "out.mcap")]) == 2


def test_corrected_of_a_table_is_an_imu(tmp_path, table):
    arguments = ["--outputs=corrected", "--convention=ned_frd", "--output-frame=base_link"]
    assert main(["convert", str(table), *arguments, "-o", str(tmp_path / "out.mcap")]) == 0
    (corrected,) = deserialized(tmp_path / "out.mcap").values()
    readings = [(xyz(m.angular_velocity), xyz(m.linear_acceleration)) for _, m in corrected]
    np.testing.assert_allclose(readings, [READINGS[:2] * FRD] * 3)


@pytest.mark.parametrize("compared", [{}, {"relative_to": "/other"}])
@pytest.mark.parametrize(("topic", "rate"), [("/tf_static", 0), ("/tf", 10)])
def test_a_mount_from_tf_turns_them(tmp_path, topic, rate, compared):
    recorded, yaws = [], 40 + rate * np.arange(5)
    for row, yaw in enumerate(yaws):
        time, mount = START_NS + row * STEP_NS, Rotation.from_euler("z", yaw, degrees=True).as_quat()
        reading = messages.imu((0, 0, 0.6, 0.8), time, gyro=tuple(READINGS[0]), accel=tuple(READINGS[1]))
        recorded.append(Message(topic, messages.TF, time, messages.tf([("base", "imu", mount)], time)))
        recorded += (Message(name, IMU, time, reading) for name in ("/imu", "/other"))
    write_mcap(tmp_path / "in.mcap", recorded)
    read = by_python(tmp_path / "in.mcap", topics=["/imu"], target_frame="base", vectors=True, **compared)
    expected = [Rotation.from_euler("z", yaw, degrees=True).apply(READINGS[:2]).ravel() for yaw in yaws]
    np.testing.assert_allclose(read.stack(*GYRO, *ACCEL), expected, atol=1e-5)


def test_live_messages_get_them_too_when_a_plan_is_repeated():
    definition, batches = messages.definition(IMU), []
    pipeline = Pipeline(from_keywords({"topics": ["/imu"], "mount_rpy_deg": MOUNT}), open_device("auto"))
    consumer = SimpleNamespace(delivery=Delivery(Want.VECTORS, on_batch=batches.append))
    pipeline.add("/imu", describe(definition), consumer, definition)
    gyros = np.random.default_rng(0).normal(size=(6, 3))
    for time, gyro in enumerate(gyros, START_NS):
        pipeline.receive("/imu", [messages.imu((0, 0, 0.6, 0.8), time, gyro=tuple(gyro))], [time])
    expected = Rotation.from_euler("xyz", MOUNT, degrees=True).apply(gyros)
    np.testing.assert_allclose([batch.samples.extras["gyro"][0] for batch in batches], expected)


def test_a_magnetometer_on_a_topic_of_its_own_is_pointed_out():
    path = shared_recording("ardrone_imu.bag")
    read = by_python(path, vectors=True)
    assert "/ardrone/mag" in read.said and np.isnan(read.stack(*MAG)).all()
    read = by_python(path, vectors=True, mag_topic="/ardrone/mag")
    own = [xyz(message.magnetic_field) for _, message in deserialized(path)["/ardrone/mag"]]
    assert "mag_topic" not in read.said
    np.testing.assert_allclose(np.nanmean(read.stack(*MAG), axis=0), np.mean(own, axis=0), rtol=0.01)


@pytest.mark.parametrize("outputs", ["corrected", "quaternion,rpy"])
def test_a_bag_of_our_own_outputs_alone_is_read(convert, tmp_path, table, outputs):
    assert main(["convert", str(table), "--outputs", outputs, "-o", str(tmp_path / "out.mcap")]) == 0
    np.testing.assert_allclose(convert(tmp_path / "out.mcap").quats, [[0, 0, 0.6, 0.8]] * 3, atol=1e-6)
