"""Which odometry `quat-gpu calibrate --ekf` gives to the filter."""

import numpy as np
import pytest
import yaml
from support.bags import write_mcap
from support.drive_bags import drive_messages, odometry_series, write_drive
from support.driving import Drive

from quat_gpu_node.cli import main


@pytest.fixture(scope="module")
def drive():
    return Drive(1, seconds=170, rate=20)


def calibrate(path):
    out = path.with_name("ekf.yaml")
    return main(["calibrate", str(path), "-o", str(path.with_name("robot.yaml")), "--ekf", str(out)]), out


def test_the_filter_does_not_read_its_own_output(tmp_path, drive):
    found = drive_messages(drive, odometry=False)
    found += odometry_series(drive, "/odometry/filtered") + odometry_series(drive, "/wheel/odom")
    found.sort(key=lambda message: message.log_time_ns)
    status, out = calibrate(write_mcap(tmp_path / "drive.mcap", found))
    parameters = yaml.safe_load(out.read_text())["/**/ekf_filter_node"]["ros__parameters"]
    assert (status, parameters["odom0"]) == (0, "/wheel/odom")


@pytest.mark.parametrize(
    "odometry",
    [{"late_s": -20}, {"velocity": np.negative}, {"velocity": lambda linear: 2 * linear}],
    ids=["another clock", "negated speed", "twice the speed"],
)
def test_odometry_that_the_recording_contradicts_gives_no_filter(tmp_path, drive, odometry):
    status, out = calibrate(write_drive(tmp_path, drive, odometry=odometry))
    assert (status, out.exists(), (tmp_path / "robot.yaml").exists()) == (2, False, True)


def test_odometry_without_stamps_gives_no_filter(tmp_path, drive):
    found = [
        each._replace(value=each.value[:4] + bytes(8) + each.value[12:]) if each.topic == "/odom" else each
        for each in drive_messages(drive)
    ]
    status, out = calibrate(write_mcap(tmp_path / "drive.mcap", found))
    assert (status, out.exists()) == (2, False)


def test_a_filter_without_its_parameter_file_gets_a_note(tmp_path, drive, capfd):
    assert main(["calibrate", str(write_drive(tmp_path, drive)), "--ekf", str(tmp_path / "ekf.yaml")]) == 0
    assert "-o robot.yaml" in capfd.readouterr().err


def test_a_gyro_that_two_witnesses_contradict_gives_no_filter(tmp_path):
    drive = Drive(1, seconds=170, rate=20)
    quat, gyro, force = drive.imu
    status, out = calibrate(write_drive(tmp_path, drive, imu=(quat, gyro * (1, 1, 1.12), force)))
    assert (status, out.exists()) == (2, False)
