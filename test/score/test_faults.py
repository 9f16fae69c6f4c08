"""The truth of a simulated drive has what was planted in it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bench.score.outputs import field_error
from bench.score.simulation.faults import FAULTS
from bench.score.simulation.motion import VEHICLES
from bench.score.simulation.scenarios import Scenario, scenario, truth_of_drive
from bench.score.simulation.sensors import Robot
from bench.score.truth import ASPECT_OF, CAUSES, truth_of

MOUNT = Rotation.from_euler("xyz", [90, 0, -90], degrees=True)
ROBOT = Robot(
    "legged", 5, 25, MOUNT, MOUNT, "magnetic", has_odometry=True, has_gps=True, has_magnetometer=True
)


def seen(fault):
    drive, sound = Scenario(0, "", ROBOT, fault, 0, 0).drive(1, 80)
    return {row.what: row for row in truth_of(truth_of_drive("", drive, sound, fault), "").seen if row.action}


def test_a_sound_robot_needs_no_action():
    assert not seen(None)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_each_fault_can_be_seen(fault):
    rows = seen(fault)
    assert rows and rows.keys() <= ASPECT_OF.keys()
    assert {row.cause for row in rows.values()} == {fault.cause} <= CAUSES


@pytest.mark.parametrize(
    ("name", "what", "size", "is_gross"),
    [
        ("accel negated", "gravity_differs", 180, True),
        ("accel in g", "accel_magnitude", 1 - 1 / 9.81, True),
        ("gyro in degrees", "rotation_differs", np.degrees(1) - 1, True),
        ("odometry's speed negated", "odometry_wrong", 2, False),
        ("field in microtesla", "field_magnitude", 6, False),
    ],
)
def test_an_observation_has_its_known_size(name, what, size, is_gross):
    row = seen(next(fault for fault in FAULTS if fault.name == name))[what]
    assert (row.amount, row.gross) == (pytest.approx(size, rel=0.03), is_gross)


def test_a_run_has_every_kind_and_fault_and_half_of_the_faults_are_open():
    plans = [scenario(number) for number in range(200)]
    faults = [plan.fault for plan in plans if plan.fault]
    assert set(faults) == set(FAULTS) and np.mean([fault.is_open for fault in faults]) > 0.5
    assert {plan.robot.kind for plan in plans if plan.role == "sound"} == set(VEHICLES)
    assert {4, 400} < {plan.robot.rate_hz for plan in plans}


def test_a_delay_is_measured_also_in_a_car_s_slow_turns():
    plan = scenario(81)
    assert (plan.fault.name, plan.robot.kind) == ("orientation by any delay", "ackermann")
    drive, sound = plan.drive(1, 150)
    late, timely = (each.streams["imu"]["quat"] for each in (drive, sound))
    planted = (3000 - np.flatnonzero((timely == late[3000]).all(axis=1))[0]) / plan.robot.rate_hz
    rows = truth_of(truth_of_drive("", drive, sound, plan.fault), "").seen
    (row,) = (row for row in rows if row.what == "rotation_delayed")
    assert row.amount == pytest.approx(planted, abs=0.04)


def test_a_fault_that_begins_late_has_its_time():
    fault = next(fault for fault in FAULTS if fault.name == "gyro dead")
    drive, sound = Scenario(0, "", ROBOT, fault, 0.5, 0).drive(1, 80)
    rows = truth_of(truth_of_drive("", drive, sound, fault, 40), "").seen
    assert next(row.when for row in rows if row.what == "gyro_dead") == pytest.approx([40, 80], abs=0.1)


def test_the_field_is_right_only_under_the_settings_that_undo_its_fault():
    drive, _ = Scenario(0, "", ROBOT, None, 0, 0).drive(2, 60)
    mag, bias, iron = (
        drive.streams["mag"],
        [1e-5, 0, -2e-5],
        np.array([[1, 0.3, 0], [0, 1.4, 0], [0.2, 0, 1]]),
    )
    settings = {"mag_axes": "y,-z,x", "mag_bias": bias, "mag_matrix": np.linalg.inv(iron).ravel()}
    assert field_error(drive, {}) < 1 and field_error(drive, {"mag_bias": bias}) > 5
    x, y, z = (mag["field"] @ iron.T + bias).T
    mag["field"] = np.column_stack((z, x, -y))
    assert field_error(drive, settings) < 1 and field_error(drive, {}) > 5
