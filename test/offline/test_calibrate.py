"""`quat-gpu calibrate` and `qg.calibrate`."""

import json

import numpy as np
import pytest
import yaml
from scipy.io import loadmat
from scipy.spatial.transform import Rotation, Slerp
from support import messages
from support.bags import Message, write_mcap
from support.drive_bags import drive_messages, imu_series, in_ned, odometry_series, write_drive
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


def calibrated(path, **options):
    (imu,) = qg.calibrate(path, **options).imus
    return imu


def corrections(imu):
    """Apart from the gyro's true bias, and the covariances."""
    return {name for name in imu.changed if name != "gyro_bias" and not name.endswith("_stddev")}


def short(seed=1, **options):
    return Drive(seed, **{"seconds": 170, "rate": 20, **options})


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
    path = write_drive(tmp_path, drive, imu=imu, imu_late_s=0.06)
    assert run(path, "-o", out, "--json") == 0
    (found,) = json.loads(capfd.readouterr().out)["imus"]
    settings = found["settings"]
    assert written(out) == {"per_topic": {"/imu/data": settings}}
    assert (settings["order"], settings["output_frame"]) == ("wxyz", "base_link")
    assert degrees_between(settings["mount_rpy_deg"], MOUNT) < 2
    assert settings["world_rpy_deg"] == pytest.approx([0, 0, 114], abs=2)
    assert settings["time_offset"] == pytest.approx(-0.06, abs=0.01)
    assert settings["gyro_bias"] == pytest.approx(drive.gyro_bias, abs=5e-4)
    shaking = np.sqrt(np.mean((1 + 6 * np.abs(drive.speed[drive.speed != 0]) / drive.top_speed) ** 2))
    assert settings["accel_stddev"] == pytest.approx([0.03 * shaking] * 3, rel=0.15)
    assert not [each for each in found["remaining"] if each["level"] != "OK"]
    assert np.median(errors_deg(qg.read(path, params_file=out, topics=["/imu/data"]), drive)) < 1.5

    # Measuring again under the file changes nothing, and applies nothing twice.
    assert run(path, "--params-file", out, "-o", tmp_path / "again.yaml") == 0
    assert written(tmp_path / "again.yaml") == written(out)


def test_the_charts_show_each_fit_before_and_after(tmp_path):
    drive = Drive(4, seconds=240, mount=MOUNT, heading_error=114)
    (imu,) = qg.calibrate(write_drive(tmp_path, drive, imu_late_s=0.2)).imus
    gyro, forward, sideways, turns, course = (
        {each.label: each.points[:, 1] for each in chart.series}
        for title in ("The gyro", "The mount: f", "The mount: s", "The time offset", "The GPS course")
        for chart in imu.charts
        if chart.title.startswith(title)
    )
    bias_deg_s = np.degrees(drive.gyro_bias)
    assert [gyro[f"{axis} before"].mean() for axis in "xyz"] == pytest.approx(bias_deg_s, abs=0.03)
    assert [gyro[f"{axis} after"].mean() for axis in "xyz"] == pytest.approx([0] * 3, abs=0.02)
    for odometry, before, after in (chart.values() for chart in (forward, sideways, turns)):
        assert np.nanmean(np.abs(after - odometry)) < 0.7 * np.nanmean(np.abs(before - odometry))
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
    assert imu.measurements["world_rpy_deg"].value[2] == pytest.approx(0, abs=4)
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
    assert "mount_rpy_deg" in imu.measurements
    assert not {"world_rpy_deg", "orientation_stddev"} & imu.settings.keys()


def test_units_are_corrected_before_the_rest_is_measured(tmp_path):
    gyro_gain = np.degrees(1)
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
    assert "gyro_scale" not in found.settings


def test_vibration_is_no_error_of_the_gyro_s_scale(tmp_path):
    time, (_, gyro, force) = resting(0, 240, 10)
    attitude = Rotation.from_rotvec(0.4 * np.sin(np.outer(time, [0.5, 0.7, 0.9])))
    steps = (attitude[:-2].inv() * attitude[2:]).as_rotvec() * 5
    gyro = np.pad(steps, ((1, 1), (0, 0)), "edge") + np.random.default_rng(0).normal(0, 0.08, gyro.shape)
    imu = attitude.as_quat(), gyro, attitude.inv().apply(force)
    (found,) = qg.calibrate(write_mcap(tmp_path / "shaken.mcap", imu_series(time, imu))).imus
    assert "gyro_bias" in found.settings | found.left_out
    assert "gyro_scale" not in found.settings


@pytest.mark.parametrize("name", ["ardusub.bin", "px4_small.ulg"])
def test_a_flight_log_gets_no_scale_and_no_covariance(name):
    for imu in qg.calibrate(shared_recording(name)).imus:
        assert imu.changed.keys() <= {"gyro_bias"}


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
    (imu,) = qg.calibrate(path, columns="gyro_unit=rad/s").imus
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
    assert written(out) == {"device": "auto"}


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
    names = "/front/imu🙂", "/rear\n/imu: #"
    both = [each for seed, name in enumerate(names) for each in imu_series(*resting(seed, 12, 20), name)]
    path = write_mcap(tmp_path / "two.mcap", sorted(both, key=lambda message: message.log_time_ns))
    assert run(path, "-o", tmp_path / "robot.yaml") == 0
    assert written(tmp_path / "robot.yaml")["per_topic"].keys() == set(names)
    assert set(qg.read(path, params_file=tmp_path / "robot.yaml")["topic"].to_pylist()) == set(names)


def test_refusals_leave_every_file_as_it_was(tmp_path):
    path, out = write_mcap(tmp_path / "rest.mcap", imu_series(*resting(0, 12, 20))), tmp_path / "robot.yaml"
    poses = write_mcap(tmp_path / "poses.mcap", [Message("/odom", messages.ODOMETRY, 1, messages.odometry())])
    out.write_text("mine")
    assert run(path, "-o", out) == 2
    assert run(path, "-o", tmp_path / "robot.json") == 2
    assert run(path, "--kalibr", out, "--force") == 2
    assert run(path, "--ekf", out, "--force") == 2
    assert run(path, "--end", 1, "-o", out, "--force") == 2
    assert run(poses, "-o", out, "--force") == 2
    assert (out.read_text(), len(list(tmp_path.iterdir()))) == ("mine", 3)
    assert run(path, "-o", out, "--force") == 0
    assert "gyro_bias" in written(out)["per_topic"]["/imu/data"]


def test_the_husky():
    (imu,) = qg.calibrate(shared_recording("husky.bag")).imus
    assert degrees_between(imu.settings["mount_rpy_deg"], (90, 0, -90)) < 5
    assert imu.settings["world_rpy_deg"][2] == pytest.approx(114, abs=3)
    assert imu.measurements["navsat_yaw_offset"].value == pytest.approx(np.radians(114), abs=0.05)
    assert [each.code for each in imu.remaining if each.level] == ["heading_bent"]
    assert imu.settings["time_offset"] == pytest.approx(-0.1, abs=0.02)
    assert min(imu.settings["gyro_stddev"]) >= 0.02


def test_half_of_the_husky_gets_a_mount_that_its_own_check_accepts():
    imu = calibrated(shared_recording("husky.bag"), end=197)
    whole = calibrated(shared_recording("husky.bag")).settings["mount_rpy_deg"]
    assert (
        degrees_between(imu.settings["mount_rpy_deg"], whole)
        < 1.2 * imu.measurements["mount_rpy_deg"].uncertainty[2]
    )
    assert "mount" not in [each.code for each in imu.remaining]


@pytest.mark.parametrize("rate", [5, 20])
def test_a_sound_imu_gets_no_correction(tmp_path, rate):
    drive = Drive(3, seconds=170, rate=20)
    rows = slice(None, None, 20 // rate)
    others = [each for each in drive_messages(drive, tf_mount=(0, 0, 0)) if each.topic != "/imu/data"]
    both = others + imu_series(drive.time[rows], [column[rows] for column in drive.imu])
    assert not corrections(calibrated(write_mcap(tmp_path / "sound.mcap", sorted(both, key=lambda m: m[2]))))


@pytest.mark.parametrize("rate", [25, 100])
def test_a_car_s_intervals_hold_its_mount(tmp_path, rate):
    holds = []
    for seed in range(6):
        drive = Drive(seed, seconds=120, rate=rate, top_speed=8, mount=(0, 0, 30))
        measured = calibrated(write_drive(tmp_path, drive, gps=False)).measurements["mount_rpy_deg"]
        holds += list(np.abs(np.subtract(measured.value, drive.mount)) <= measured.uncertainty)
    assert np.mean(holds) > 0.85


def test_a_delay_does_not_bend_the_mount(tmp_path):
    path = write_drive(tmp_path, short(mount=(0, 0, 30), top_speed=3), imu_late_s=0.08)
    found = qg.calibrate(path)
    assert calibrated(path, **found.settings).changed == {}
    mount = found.imus[0].measurements["mount_rpy_deg"]
    assert mount.value[2] == pytest.approx(30, abs=mount.uncertainty[2])
    prompt = calibrated(write_drive(tmp_path, short(mount=(0, 0, 30), top_speed=3)))
    assert mount.value == pytest.approx(prompt.settings["mount_rpy_deg"], abs=0.2)


@pytest.mark.parametrize(("heading_error", "is_written"), [(0, True), (114, False)])
def test_it_takes_the_heading_too_to_overrule_tf(tmp_path, heading_error, is_written):
    drive = short(mount=(0, 0, 20), heading_error=heading_error)
    imu = calibrated(write_drive(tmp_path, drive, tf_mount=(0, 0, 0)))
    assert corrections(imu) == ({"mount_rpy_deg", "output_frame"} if is_written else set())
    assert imu.measurements["urdf_error"].value == pytest.approx(20, abs=3)


def test_frd_vectors_with_fuse_give_the_course(tmp_path):
    pytest.importorskip("vqf")
    drive = short(5)
    quat, gyro, force = in_ned(drive.imu)
    path = write_drive(tmp_path, drive, imu=(0 * quat, gyro, force), field=drive.field() * (1, -1, -1))
    given = {"topics": ["/imu/data"], "convention": "ned_frd", "fuse": True, "mag_topic": "/imu/mag"}
    found = qg.calibrate(path, **given)
    assert found.imus[0].heading == "consistent"
    assert np.median(errors_deg(qg.read(path, **found.settings), drive)) < 4


@pytest.mark.parametrize(
    ("motion", "accel_matrix", "recorded"),
    [
        ({}, np.diag([-1, -1, 1]), {}),
        ({}, np.eye(3)[[1, 0, 2]], {}),
        ({}, np.eye(3), {"odometry": {"velocity": np.negative}}),
        ({"reversing": 0.9}, np.eye(3), {"odometry": False}),
        ({"leans": True, "top_speed": 5}, np.eye(3), {"odometry": False}),
        ({}, np.eye(3), {"odometry": {"velocity": Rotation.from_euler("z", 10, degrees=True).apply}}),
    ],
    ids=["x and y negated", "x and y swapped", "speed negated", "reversing", "multicopter", "crab"],
)
def test_one_wrong_witness_does_not_overrule_tf(tmp_path, motion, accel_matrix, recorded):
    drive = short(**motion)
    imu = (*drive.imu[:2], drive.imu[2] @ accel_matrix)
    found = calibrated(write_drive(tmp_path, drive, imu=imu, tf_mount=(0, 0, 0), **recorded))
    assert corrections(found) <= {"accel_axes"}


@pytest.mark.parametrize("kind", ["boat", "two_wheeler"])
def test_a_trim_or_a_lean_is_no_mount(tmp_path, kind):
    drive = short(top_speed=4, one_way=True)
    angles = np.column_stack(
        (-np.arctan(drive.speed * drive.turn_rate / GRAVITY), -0.1 * (drive.speed / 4) ** 2)
    )
    drive.sensor = drive.sensor * Rotation.from_euler("xy", angles * ([0, 1] if kind == "boat" else [1, 0]))
    imu = calibrated(write_drive(tmp_path, drive))
    assert degrees_between(imu.settings.get("mount_rpy_deg", (0, 0, 0)), (0, 0, 0)) < 1.5


@pytest.mark.parametrize("namespace", ["", "/robot2"])
def test_a_robot_that_follows_gives_no_time_offset(tmp_path, namespace):
    drive = short()
    follower = odometry_series(drive, f"{namespace}/odom", late_s=3)
    both = drive_messages(drive, odometry=False) + [
        m._replace(log_time_ns=m[2] + 3 * 10**9) for m in follower
    ]
    assert not corrections(calibrated(write_mcap(tmp_path / "two.mcap", sorted(both, key=lambda m: m[2]))))


@pytest.mark.parametrize("late_s", [-20, -1_699_999_000, -0.1, 0.1])
def test_odometry_on_another_clock_is_named_and_moves_no_imu(tmp_path, late_s):
    imu = calibrated(write_drive(tmp_path, short(), odometry={"late_s": late_s}))
    assert not corrections(imu)
    assert "/odom" in imu.left_out["time_offset"]
    assert imu.measurements["odometry_time_offset"].value == pytest.approx(-late_s, abs=0.01)


@pytest.mark.parametrize("offset", [259_200.44, 1_699_999_123.456])
def test_a_large_time_offset_keeps_its_digits(tmp_path, offset):
    assert run(write_drive(tmp_path, short(), imu_late_s=-offset), "-o", tmp_path / "robot.yaml") == 0
    found = written(tmp_path / "robot.yaml")["per_topic"]["/imu/data"]["time_offset"]
    assert found == pytest.approx(offset, abs=0.005)


def test_a_late_gyro_beside_a_prompt_orientation_moves_neither(tmp_path):
    drive = Drive(1, seconds=120, rate=100)
    quat, gyro, force = drive.imu
    imu = calibrated(write_drive(tmp_path, drive, imu=(quat, np.roll(gyro, 7, axis=0), force)))
    offsets = [imu.measurements[f"{part}_time_offset"].value for part in ("gyro", "orientation")]
    assert offsets == pytest.approx([-0.07, 0], abs=0.015)
    assert "time_offset" not in imu.changed


def test_a_prompt_gyro_beside_an_early_orientation_moves_neither(tmp_path):
    drive = Drive(1, seconds=120, rate=100)
    quat, gyro, force = drive.imu
    early = np.concatenate((quat[7:], quat[[-1] * 7]))
    imu = calibrated(write_drive(tmp_path, drive, imu=(early, gyro, force)))
    assert imu.measurements["orientation_time_offset"].value == pytest.approx(0.07, abs=0.015)
    assert "time_offset" not in imu.changed


@pytest.mark.parametrize(("name", "options"), [("ardusub.tlog", {}), ("husky.bag", {"start": 250})])
def test_a_second_run_changes_nothing(name, options):
    path = shared_recording(name)
    assert calibrated(path, **qg.calibrate(path, **options).settings, **options).changed == {}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("value", [np.inf, np.nan, 1e200])
def test_a_few_absurd_readings_do_not_stop_it(tmp_path, value):
    def spoilt(vectors):
        return np.where(np.arange(len(vectors))[:, None] % 201 == 0, value, vectors)

    drive = short(mount=MOUNT)
    quat, gyro, force = drive.imu
    imu = calibrated(write_drive(tmp_path, drive, odometry={"velocity": spoilt}))
    assert degrees_between(imu.changed["mount_rpy_deg"], MOUNT) < 3
    imu = calibrated(write_drive(tmp_path, drive, imu=(quat, gyro, spoilt(force))))
    assert "accel_dead" in {each.code for each in imu.remaining}


def test_odometry_that_copies_the_imu_s_yaw_keeps_no_time(tmp_path):
    drive = short()
    yaw = np.unwrap(Rotation.from_quat(drive.imu[0]).as_euler("xyz")[:, 2])
    imu = calibrated(write_drive(tmp_path, drive, odometry={"yaw": yaw, "late_s": -0.05}))
    assert "time_offset" in imu.left_out
    assert not {"time_offset", "odometry_time_offset"} & imu.measurements.keys()


def test_a_steady_curve_is_no_rest(tmp_path):
    drive = short(seconds=60, steady=(25, 0.004))
    gyro, force = resting(0, 60, 20)[1][1:]
    imu = 0 * drive.imu[0], gyro - gyro.mean(axis=0) + [0, 0, 0.004], force + np.array([0, 0.1, 0])
    found = calibrated(write_drive(tmp_path, drive, imu=imu, odometry=False))
    assert "gyro_bias" in found.left_out.keys() - found.settings.keys()


@pytest.mark.parametrize(("rate", "jitter_deg"), [(20, 0.5), (3.5, 0)])
def test_a_parked_robot_rests(tmp_path, rate, jitter_deg):
    time, (_, gyro, force) = resting(0, 40, rate)
    quat = Rotation.from_rotvec(
        np.random.default_rng(0).normal(0, jitter_deg + 0.01, gyro.shape), degrees=True
    )
    imu = calibrated(write_mcap(tmp_path / "rest.mcap", imu_series(time, (quat.as_quat(), gyro, force))))
    assert imu.settings["gyro_bias"] == pytest.approx([0.004, -0.002, 0.001], abs=3e-4)


def test_good_gps_stands_in_for_broken_odometry(tmp_path):
    drive = short(mount=(0, 0, 60), heading_error=40, top_speed=6)
    imu = calibrated(write_drive(tmp_path, drive, odometry={"velocity": np.zeros_like}))
    assert [imu.settings[f"{name}_rpy_deg"][2] for name in ("mount", "world")] == pytest.approx(
        [60, 40], abs=3
    )


def test_a_slope_is_no_iron(tmp_path):
    drive = short(slope_deg=5)
    imu = calibrated(write_drive(tmp_path, drive, field=drive.field()))
    assert (imu.measurements["iron"].value, "mag_bias" in imu.settings) == ("none", False)


def test_a_value_whose_interval_holds_no_change_is_not_written(tmp_path):
    time, (quat, gyro, force) = resting(0, 12, 20, densities=(2e-3, 2e-3))
    imu = calibrated(
        write_mcap(tmp_path / "rest.mcap", imu_series(time, (quat, gyro - gyro.mean(0) - 3e-4, force)))
    )
    assert "gyro_bias" in imu.measurements.keys() - imu.settings.keys()
    imu = calibrated(write_drive(tmp_path, short(mount=(0, 0, -1), seconds=70, top_speed=0.6)))
    assert "mount_rpy_deg" in imu.measurements.keys() - imu.settings.keys()


def test_an_offset_that_check_advises_is_written(tmp_path):
    time = np.arange(0, 60, 0.05)
    attitude = Rotation.from_rotvec(np.sin(np.outer(time, [0.5, 0.7, 0.9])))
    gyro = np.pad((attitude[:-2].inv() * attitude[2:]).as_rotvec() * 10, ((1, 1), (0, 0)), "edge")
    imu = attitude.as_quat(), gyro, attitude.inv().apply([0, 0, GRAVITY]) + np.array([0, 2, 0])
    found = calibrated(write_mcap(tmp_path / "offset.mcap", imu_series(time, imu)))
    assert found.settings["accel_bias"] == pytest.approx([0, 2, 0], abs=0.1)
    assert "gyro_bias" not in found.settings


@pytest.mark.parametrize("yaw_variance", [1e-4, 1e6], ids=["absolute", "relative"])
def test_a_mount_that_takes_an_absolute_yaw_from_the_course_is_dropped(tmp_path, yaw_variance):
    """Iron rules out `world_rpy_deg`, and the heading's error happens to offset most of the mount."""
    drive = short(mount=(0, 0, 60), heading_error=45)
    imu = calibrated(write_drive(tmp_path, drive, field=drive.field(HARD), yaw_variance=yaw_variance))
    assert ("mount_rpy_deg" in imu.settings) == (yaw_variance > 1)
    assert "world_rpy_deg" not in imu.settings


def test_a_delay_of_a_raw_imu_s_gyro_alone_is_no_time_offset(tmp_path):
    quat, gyro, force = short().imu
    imu = calibrated(write_drive(tmp_path, short(), imu=(0 * quat, np.roll(gyro, 6, axis=0), force)))
    assert imu.measurements["gyro_time_offset"].value == pytest.approx(-0.3, abs=0.02)
    assert "time_offset" not in imu.settings


def test_odometry_that_only_reverses_gives_no_mount(tmp_path):
    imu = calibrated(write_drive(tmp_path, short(mount=MOUNT), odometry={"velocity": np.negative}))
    assert (corrections(imu), imu.next_drive) == (set(), [])


def test_held_readings_are_no_time_offset(tmp_path):
    quat, *vectors = short().imu
    imu = calibrated(
        write_drive(
            tmp_path, short(), imu=(0 * quat, *(each[::6].repeat(6, 0)[: len(quat)] for each in vectors))
        )
    )
    assert "time_offset" in imu.left_out.keys() - imu.settings.keys()


def test_a_mount_on_its_end_is_written_without_roll(tmp_path):
    imu = calibrated(write_drive(tmp_path, short(mount=(0, 90, 90))))
    assert imu.settings["mount_rpy_deg"] == pytest.approx([0, 90, 90], abs=2)


def test_another_target_frame_is_kept(tmp_path):
    drive = short(mount=(0, 0, 30))
    links = [("base_link", "imu", (0, 0, 0, 1)), ("base_link", "lidar", (0, 0, 1, 0))]
    tf = Message("/tf_static", messages.TF, drive_messages(drive)[0].log_time_ns, messages.tf(links))
    path = write_mcap(tmp_path / "lidar.mcap", [tf, *drive_messages(drive)])
    imu = calibrated(path, topics=["/imu/data"], target_frame="lidar", output_frame="lidar")
    assert (imu.settings["target_frame"], "mount_rpy_deg" in imu.settings) == ("lidar", False)
    assert imu.measurements["urdf_error"].value == pytest.approx(30, abs=2)


def test_the_file_keeps_all_that_it_was_given_and_leaves_other_topics_alone(tmp_path):
    path, given, out = write_drive(tmp_path, short(mount=MOUNT)), tmp_path / "old.yaml", tmp_path / "new.yaml"
    ours = {"topics": ["/imu/data", "/odom"], "tf_pairs": ["map:base_link"], "batch_window": 0.02}
    others = {"/driver": {"ros__parameters": {"port": "010", "gains": [1e-5, np.inf]}}}
    per_topic = {"/imu/data": {"publish_tf": True}, "/odom": {"unwrap": True}}
    given.write_text(yaml.safe_dump({"/**": {"ros__parameters": {**ours, "per_topic": per_topic}}, **others}))
    assert run(path, "--params-file", given, "-o", out, "-o", tmp_path / "page.html") == 0
    new = written(out)
    assert (new | ours, yaml.safe_load(out.read_text())["/driver"]) == (new, others["/driver"])
    assert (new["per_topic"]["/imu/data"]["publish_tf"], new["per_topic"]["/odom"]) == (
        True,
        {"unwrap": True},
    )
    odometry = qg.read(path, params_file=out, topics=["/odom"], tf_pairs=[])
    assert np.abs(odometry["roll"]).max() < 1e-6
    assert "mount_rpy_deg" in (tmp_path / "page.html").read_text()


def test_a_relative_topic_gives_a_file_for_any_namespace(tmp_path):
    drive, out = short(mount=MOUNT, heading_error=114), tmp_path / "robot.yaml"
    assert run(write_drive(tmp_path, drive), "--topic", "imu/data", "-o", out) == 0
    assert "magnetic" in out.read_text()
    path = write_drive(tmp_path, drive, namespace="/robot1")
    table = qg.read(path, params_file=out, params_node="/robot1/quat_gpu_node", topics=["imu/data"])
    assert np.median(errors_deg(table, drive)) < 2


@pytest.mark.parametrize(
    ("heading_error", "tf_mount", "fuses_yaw"),
    [(40, None, True), (lambda heading: 15 * np.sin(heading), (0, 0, 0), False)],
    ids=["true", "bent"],
)
def test_the_filter_fuses_only_what_is_sound(tmp_path, heading_error, tf_mount, fuses_yaw):
    path = write_drive(tmp_path, short(heading_error=heading_error, top_speed=4), tf_mount=tf_mount)
    assert run(path, "-o", tmp_path / "robot.yaml", "--ekf", tmp_path / "ekf.yaml") == 0
    nodes = yaml.safe_load((tmp_path / "ekf.yaml").read_text())
    ekf = nodes["/**/ekf_filter_node"]["ros__parameters"]
    assert (ekf["odom0"], ekf["imu0"]) == ("/odom", "/quat_gpu_node/imu/data/corrected")
    assert np.flatnonzero(ekf["odom0_config"]).tolist() == [6, 7]
    assert np.flatnonzero(ekf["imu0_config"]).tolist() == ([5, 11] if fuses_yaw else [11])
    assert nodes["/**/navsat_transform_node"]["ros__parameters"]["yaw_offset"] == 0
    frames = qg.read(path, params_file=tmp_path / "robot.yaml", topics=["/imu/data"])["frame_id"]
    assert frames[0].as_py() == ekf["base_link_frame"] == "base_link"
