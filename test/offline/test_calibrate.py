"""`quat-gpu calibrate` and `qg.calibrate`."""

import json

import numpy as np
import pytest
import yaml
from scipy.io import loadmat
from scipy.spatial.transform import Rotation, Slerp
from support import messages
from support.bags import Message, write_mcap
from support.drive_bags import imu_series, write_drive
from support.driving import GRAVITY, Drive, resting
from support.recordings import shared_recording

import quat_gpu_node as qg
from quat_gpu_node.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::quat_gpu_node.offline.read.RecordingWarning")
MOUNT, HARD = (90, 10, -60), np.array([15e-6, -8e-6, 0])


def run(*arguments):
    return main(["calibrate", *map(str, arguments)])


def written(path):
    return yaml.safe_load(path.read_text())["/**"]["ros__parameters"]


def write_table(path, time, *vectors):
    names = [f"{part}_{axis}" for part in ("gyro", "accel", "mag") for axis in "xyz"]
    np.savetxt(
        path, np.column_stack((time, *vectors)), "%.9g", ",", header=",".join(["time", *names]), comments=""
    )
    return path


def degrees_between(angles, others):
    first, second = (Rotation.from_euler("xyz", each, degrees=True) for each in (angles, others))
    return np.degrees((first * second.inv()).magnitude())


def errors_deg(table, drive):
    quat = Rotation.from_quat(np.column_stack([table[name] for name in ("qx", "qy", "qz", "qw")]))
    return np.degrees((quat * drive.body.inv()).magnitude())


def test_one_drive_gives_a_file_under_which_the_angles_are_the_robot_s(tmp_path, capfd):
    drive, out = Drive(4, seconds=240, mount=MOUNT, heading_error=114), tmp_path / "robot.yaml"
    quat, gyro, force = drive.imu
    imu = np.roll(quat, 1, axis=1), gyro, force
    path = write_drive(tmp_path, drive, imu=imu, tf_mount=(90, 10, -40), imu_late_s=0.06)
    assert run(path, "-o", out, "--json") == 0
    (found,) = json.loads(capfd.readouterr().out)["imus"]
    settings, measured = written(out), found["measurements"]
    assert settings == {"topics": ["/imu/data"], **found["settings"]}
    assert (settings["order"], settings["output_frame"]) == ("wxyz", "base_link")
    assert degrees_between(settings["mount_rpy_deg"], MOUNT) < 2
    assert settings["world_rpy_deg"] == pytest.approx([0, 0, 114], abs=2)
    assert settings["time_offset"] == pytest.approx(-0.06, abs=0.01)
    assert settings["gyro_bias"] == pytest.approx(drive.gyro_bias, abs=5e-4)
    assert settings["gyro_stddev"] == pytest.approx([0.002] * 3, rel=0.15)
    assert settings["accel_stddev"] == pytest.approx([0.03] * 3, rel=0.15)
    assert measured["urdf_error"]["value"] == pytest.approx(20, abs=2)
    assert not [each for each in found["remaining"] if each["level"] != "OK"]
    assert np.median(errors_deg(qg.read(path, params_file=out), drive)) < 1.5

    # Measuring again under the file changes nothing, and applies nothing twice.
    again = qg.calibrate(path, params_file=out).imus[0].settings
    assert again.keys() == found["settings"].keys()
    for name, within in {
        "world_rpy_deg": 1,
        "mount_rpy_deg": 0.5,
        "time_offset": 0.005,
        "gyro_bias": 1e-4,
    }.items():
        assert again[name] == pytest.approx(settings[name], abs=within)


def test_the_charts_show_each_fit_before_and_after(tmp_path):
    drive = Drive(4, seconds=240, mount=MOUNT, heading_error=114)
    (imu,) = qg.calibrate(write_drive(tmp_path, drive, imu_late_s=0.2)).imus
    gyro, mount, turns, course = (
        {each.label: each.points[:, 1] for each in chart.series}
        for title in ("The gyro", "The mount", "The time offset", "The GPS course")
        for chart in imu.charts
        if chart.title.startswith(title)
    )
    assert [gyro[f"{axis} before"].mean() for axis in "xyz"] == pytest.approx(drive.gyro_bias, abs=5e-4)
    assert [gyro[f"{axis} after"].mean() for axis in "xyz"] == pytest.approx([0] * 3, abs=1e-4)
    assert [np.nanmedian(mount[f"{axis} after"]) for axis in "xyz"] == pytest.approx([0, 0, GRAVITY], abs=0.5)
    odometry, before, after = turns.values()
    assert np.nanstd(after - odometry) < np.nanstd(before - odometry) / 2
    assert [np.median(course[when]) for when in ("before", "after")] == pytest.approx([114, 0], abs=3)


def test_a_raw_imu_with_a_magnetometer_gets_its_iron_and_a_true_heading(tmp_path):
    pytest.importorskip("vqf")
    drive = Drive(5, seconds=240, mount=(0, 0, 30))
    field = drive.field(HARD, np.diag([1.1, 1 / 1.1, 1]))
    path = write_drive(tmp_path, drive, imu=(0 * drive.imu[0], *drive.imu[1:]), field=field)
    found = qg.calibrate(path)
    (imu,) = found.imus
    assert (imu.settings["fuse"], imu.settings["mag_topic"]) == (True, "/imu/mag")
    assert imu.settings["mag_bias"] == pytest.approx(HARD, abs=1.5e-6)
    assert imu.settings["mag_matrix"][0] == pytest.approx(1 / 1.1, abs=0.03)
    assert "the vertical iron" in imu.left_out
    assert imu.settings["world_rpy_deg"][2] == pytest.approx(0, abs=4)
    assert np.median(errors_deg(qg.read(path, **found.settings), drive)) < 4


def test_what_the_motion_cannot_show_is_left_out(tmp_path):
    drive = Drive(1, seconds=120, rate=20, heading_error=40)
    (imu,) = qg.calibrate(write_drive(tmp_path, drive, odometry=False, gps=False)).imus
    assert {
        "mount_rpy_deg",
        "world_rpy_deg",
        "time_offset",
        "accel_bias",
    } <= imu.left_out.keys() - imu.settings
    (imu,) = qg.calibrate(write_drive(tmp_path, drive, yaw_variance=1e6)).imus
    assert "mount_rpy_deg" in imu.settings
    assert not {"world_rpy_deg", "orientation_stddev"} & imu.settings.keys()


@pytest.mark.parametrize("gyro_gain", [np.degrees(1), 2])
def test_units_and_scales_are_corrected_before_the_rest_is_measured(tmp_path, gyro_gain):
    drive = Drive(2, seconds=200, rate=20, mount=(0, 0, 90))
    quat, gyro, force = drive.imu
    (imu,) = qg.calibrate(write_drive(tmp_path, drive, imu=(quat, gyro * gyro_gain, force / GRAVITY))).imus
    assert imu.settings["gyro_scale"] == pytest.approx(1 / gyro_gain, rel=0.015)
    assert imu.settings["accel_scale"] == pytest.approx(GRAVITY)
    assert imu.settings["gyro_bias"] == pytest.approx(drive.gyro_bias, abs=5e-4)
    assert degrees_between(imu.settings["mount_rpy_deg"], drive.mount) < 3


def test_a_scale_that_a_bent_heading_also_explains_is_not_written(tmp_path):
    time, (_, gyro, force) = resting(0, 18, 20)
    rates = np.radians(np.repeat([0, 17.5, 0], [80, 200, 80]))
    quat = Rotation.from_rotvec(np.outer(rates.cumsum() / 20 * 130 / 175, [0, 0, 1])).as_quat()
    imu = quat, gyro + np.outer(rates, [0, 0, 1]), force
    (found,) = qg.calibrate(write_mcap(tmp_path / "half.mcap", imu_series(time, imu))).imus
    assert "gyro_scale" in {each.code for each in found.remaining} - found.settings.keys()


def test_vibration_is_no_error_of_the_gyro_s_scale(tmp_path):
    time, (_, gyro, force) = resting(0, 240, 10)
    attitude = Rotation.from_rotvec(0.4 * np.sin(np.outer(time, [0.5, 0.7, 0.9])))
    steps = (attitude[:-2].inv() * attitude[2:]).as_rotvec() * 5
    gyro = np.pad(steps, ((1, 1), (0, 0)), "edge") + np.random.default_rng(0).normal(0, 0.08, gyro.shape)
    imu = attitude.as_quat(), gyro, attitude.inv().apply(force)
    (found,) = qg.calibrate(write_mcap(tmp_path / "shaken.mcap", imu_series(time, imu))).imus
    assert "gyro_bias" in found.settings | found.left_out
    assert "gyro_scale" not in found.settings


def test_a_smooth_orientation_is_not_stated_to_be_exact():
    (imu,) = qg.calibrate(shared_recording("ardusub.bin")).imus
    assert max(imu.measurements["orientation_scatter"].value) < 1e-3
    assert np.degrees(imu.settings["orientation_stddev"]) == pytest.approx([1, 1, 5], rel=1e-4)


def test_a_circle_about_a_level_axis_gives_no_iron(tmp_path):
    time, (_, gyro, force) = resting(0, 40, 20)
    back = Rotation.from_rotvec(np.outer(time, [-0.35, 0, 0]))
    field = back.apply([0, 20e-6, -40e-6]) + HARD + np.random.default_rng(0).normal(0, 2e-7, gyro.shape)
    vectors = gyro + np.array([0.35, 0, 0]), back.apply(force), field
    (imu,) = qg.calibrate(write_table(tmp_path / "rolled.csv", time, *vectors)).imus
    assert "mag_bias and mag_matrix" in imu.left_out
    assert "mag_bias" not in imu.settings


def test_iron_within_its_uncertainty_is_not_written(tmp_path):
    trial = loadmat(shared_recording("broad_07_undisturbed_fast_rotation_B.mat"))
    vectors = np.hstack([trial[f"imu_{part}"] for part in ("gyr", "acc", "mag")])
    path = write_table(tmp_path / "broad.csv", np.arange(len(vectors)) / 285.714, vectors)
    (imu,) = qg.calibrate(path).imus
    assert imu.measurements["iron"].value == "none"
    assert {"mag_topic", "mag_bias", "mag_matrix"} & imu.settings.keys() == {"mag_topic"}


def test_readings_that_the_driver_holds_are_no_rest(tmp_path):
    time, (quat, gyro, force) = resting(0, 30, 20)
    held = np.tile(quat[0], (600, 1)), np.tile([0.0, -0.08, 0.02], (600, 1)), np.tile(force[0], (600, 1))
    held[1][300:], held[2][300:] = 40 * (gyro[300:] - gyro.mean(axis=0)), force[300:]
    (imu,) = qg.calibrate(write_mcap(tmp_path / "held.mcap", imu_series(time, held))).imus
    assert not {"gyro_bias", "gyro_stddev"} & imu.settings.keys()


def test_of_two_explanations_neither_is_written(tmp_path):
    drive, out = Drive(1, seconds=120, rate=20), tmp_path / "robot.yaml"
    quat, gyro, force = drive.imu
    path = write_drive(tmp_path, drive, imu=(quat, gyro, -force), odometry=False, gps=False)
    assert run(path, "-o", out) == 1
    assert written(out) == {"topics": ["/imu/data"]}


def test_rests_on_six_sides_give_the_accelerometer_s_scale_and_bias(tmp_path):
    sides = Rotation.from_rotvec(
        np.pi / 2 * np.array([[0, 0, 0], [1, 0, 0], [2, 0, 0], [3, 0, 0], [0, 1, 0], [0, -1, 0]])
    )

    time = np.arange(0, 57, 0.02)
    attitude = Slerp((np.arange(6)[:, None] * 10 + [0, 7]).ravel(), sides[np.arange(6).repeat(2)])(time)
    gyro = np.pad((attitude[:-1].inv() * attitude[1:]).as_rotvec() * 50, ((0, 1), (0, 0)))
    noise, bias = (
        np.random.default_rng(0).normal(0, [[[0.002]], [[0.02]]], (2, len(time), 3)),
        [0.3, -0.2, 0.4],
    )
    imu = (
        attitude.as_quat(),
        1.05 * gyro + noise[0],
        (attitude.inv().apply([0, 0, GRAVITY]) + bias) / 1.03 + noise[1],
    )
    (found,) = qg.calibrate(write_mcap(tmp_path / "sides.mcap", imu_series(time, imu))).imus
    assert found.settings["accel_bias"] == pytest.approx(bias, abs=0.02)
    assert found.settings["accel_scale"] == pytest.approx(1.03, abs=0.002)
    assert found.settings["gyro_scale"] == pytest.approx(1 / 1.05, abs=0.01)


def test_a_long_rest_gives_kalibr_s_file_and_a_page(tmp_path):
    path = write_mcap(tmp_path / "rest.mcap", imu_series(*resting(0, 1800, 20, walks=(3e-5, 3e-4))))
    assert run(path, "--kalibr", tmp_path / "imu.yaml", "-o", tmp_path / "page.html") == 0
    assert yaml.safe_load((tmp_path / "imu.yaml").read_text()) == {
        "accelerometer_noise_density": pytest.approx(2e-3, rel=0.05),
        "accelerometer_random_walk": pytest.approx(3e-4, rel=0.3),
        "gyroscope_noise_density": pytest.approx(2e-4, rel=0.05),
        "gyroscope_random_walk": pytest.approx(3e-5, rel=0.3),
        "rostopic": "/imu/data",
        "update_rate": 20.0,
    }
    assert "Allan deviation: gyro" in (tmp_path / "page.html").read_text()


def test_a_fault_late_in_a_long_rest_still_remains(tmp_path):
    found = imu_series(*resting(0, 1500, 10))
    (imu,) = qg.calibrate(write_mcap(tmp_path / "rest.mcap", found[:12000] + found[12020:])).imus
    assert [each.code for each in imu.remaining if each.level] == ["gaps"]


def test_an_imu_on_two_topics_is_one(tmp_path):
    pytest.importorskip("vqf")
    time, (quat, gyro, force) = resting(0, 20, 50)
    both = imu_series(time, (0 * quat, gyro, 0 * force), "/gyro") + imu_series(
        time, (0 * quat, 0 * gyro, force), "/accel"
    )
    path = write_mcap(tmp_path / "split.mcap", sorted(both, key=lambda message: message.log_time_ns))
    (imu,) = qg.calibrate(path).imus
    assert (imu.topic, imu.settings["accel_topic"], imu.settings["fuse"]) == ("/gyro", "/accel", True)


def test_two_imus_get_a_section_each_and_a_name_stays_text(tmp_path):
    names = "/front/imu", "/rear\n/imu: #"
    both = [each for seed, name in enumerate(names) for each in imu_series(*resting(seed, 12, 20), name)]
    path = write_mcap(tmp_path / "two.mcap", sorted(both, key=lambda message: message.log_time_ns))
    assert run(path, "-o", tmp_path / "robot.yaml") == 0
    assert written(tmp_path / "robot.yaml")["per_topic"].keys() == set(names)


def test_refusals_leave_every_file_as_it_was(tmp_path):
    path, out = write_mcap(tmp_path / "rest.mcap", imu_series(*resting(0, 12, 20))), tmp_path / "robot.yaml"
    poses = write_mcap(tmp_path / "poses.mcap", [Message("/odom", messages.ODOMETRY, 1, messages.odometry())])
    out.write_text("mine")
    assert run(path, "-o", out) == 2
    assert run(path, "-o", tmp_path / "robot.json") == 2
    assert run(path, "--kalibr", out, "--force") == 2
    assert run(path, "--end", 1, "-o", out, "--force") == 2
    assert run(poses, "-o", out, "--force") == 2
    assert (out.read_text(), len(list(tmp_path.iterdir()))) == ("mine", 3)
    assert run(path, "-o", out, "--force") == 0
    assert "gyro_bias" in written(out)


def test_the_husky():
    (imu,) = qg.calibrate(shared_recording("husky.bag")).imus
    assert degrees_between(imu.settings["mount_rpy_deg"], (90, 0, -90)) < 5
    assert imu.settings["world_rpy_deg"][2] == pytest.approx(114, abs=3)
    assert imu.measurements["navsat_yaw_offset"].value == pytest.approx(np.radians(114), abs=0.05)
    assert [each.code for each in imu.remaining if each.level] == ["heading_offset"]
