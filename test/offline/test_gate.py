"""`check --params-file robot.yaml` on later drives of a robot that was calibrated once."""

import json

import numpy as np
import pytest
from support.bags import write_mcap
from support.drive_bags import START_NS, drive_messages, write_drive
from support.driving import Drive

from quat_gpu_node.cli import main

ROBOT = {"mount": (0, 0, 90), "heading_error": 30, "rate": 25}
TONIGHT = Drive(1, **ROBOT)


@pytest.fixture(scope="module")
def robot_yaml(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibration")
    path = folder / "robot.yaml"
    assert main(["calibrate", str(write_drive(folder, Drive(0, **ROBOT))), "-o", str(path)]) == 0
    return path


@pytest.fixture
def gate(robot_yaml, tmp_path, capfd):
    def run(messages, *options):
        """The exit status, and the level of each warning and error by its code."""
        bag = write_mcap(tmp_path / "tonight.mcap", messages)
        capfd.readouterr()
        status = main(["check", str(bag), "--params-file", str(robot_yaml), "--json", *options])
        result = json.loads(capfd.readouterr().out)
        found = [each for part in (result, *result["topics"]) for each in part["findings"]]
        return status, {each["code"]: each["level"] for each in found if each["level"] != "OK"}

    return run


def test_a_sound_drive_passes(gate):
    assert gate(drive_messages(TONIGHT), "--strict") == (0, {})


@pytest.mark.parametrize(
    "topics", [[], ["--topic", "/imu/data"], ["--topic", "/imu/data", "--topic", "/odom"]]
)
def test_an_imu_that_stops_halfway_fails(gate, topics):
    halfway_ns = START_NS + 150 * 10**9
    kept = [m for m in drive_messages(TONIGHT) if m.topic != "/imu/data" or m.log_time_ns < halfway_ns]
    assert gate(kept, *topics) == (1, {"no_data": "ERROR"})
    assert gate(kept, *topics, "--end", "150", "--strict") == (0, {})


@pytest.mark.parametrize("samples", [0, 1, 2])
def test_an_imu_that_is_absent_or_dies_at_once_fails(gate, samples):
    messages = [*drive_messages(TONIGHT)]
    of_imu = [m for m in messages if m.topic == "/imu/data"]
    kept = [*of_imu[:samples], *(m for m in messages if m.topic != "/imu/data")]
    assert gate(kept) == (1, {"no_data": "ERROR"})
    assert gate(kept, "--topic", "/odom") == (0, {})


def test_an_imu_that_has_lost_its_orientation_fails(gate):
    quat, gyro, accel = TONIGHT.imu
    imu = quat * np.nan, gyro, accel
    assert gate(drive_messages(TONIGHT, imu=imu)) == (1, {"no_orientation": "ERROR"})


@pytest.mark.parametrize(("late_s", "expected"), [(15, (0, {})), (150, (1, {"no_data": "ERROR"}))])
def test_an_imu_may_start_a_little_late(gate, late_s, expected):
    first_ns = START_NS + late_s * 10**9
    kept = [m for m in drive_messages(TONIGHT) if m.topic != "/imu/data" or m.log_time_ns > first_ns]
    assert gate(kept, "--topic", "/imu/data") == expected
    assert gate(kept, "--start", "150") == (0, {})


@pytest.mark.parametrize(
    "change", [{"mount": (20, 0, 90)}, {"mount": (180, 0, 90)}, {"heading_error": 120}], ids=str
)
def test_a_knock_or_a_wrong_heading_fails(gate, change):
    status, found = gate(drive_messages(Drive(1, **ROBOT | change)))
    assert (status, "ERROR" in found.values()) == (1, True)


def test_a_knock_near_the_end_fails(gate):
    is_late = TONIGHT.time[:, None] > TONIGHT.seconds - 40
    knocked = Drive(1, **ROBOT | {"mount": (60, 0, 90)})
    imu = [np.where(is_late, after, before) for before, after in zip(TONIGHT.imu, knocked.imu, strict=True)]
    assert gate(drive_messages(TONIGHT, imu=imu))[1]["mount"] == "ERROR"


def test_an_imu_that_stops_early_is_not_blamed_for_later_turns(gate):
    stop_ns = START_NS + 10 * 10**9
    kept = [m for m in drive_messages(TONIGHT) if m.topic != "/imu/data" or m.log_time_ns < stop_ns]
    assert gate(kept) == (1, {"no_data": "ERROR"})


def test_a_small_departure_fails_only_the_strict_gate(gate):
    messages = drive_messages(Drive(1, **ROBOT | {"heading_error": 50}))
    assert (gate(messages)[0], gate(messages, "--strict")[0]) == (0, 1)
