"""The truth of a simulated drive has what was planted in it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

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
    assert (float(row.size.split()[0]), row.gross) == (pytest.approx(size, rel=0.03), is_gross)


def test_a_run_has_every_kind_and_fault_and_half_of_the_faults_are_open():
    plans = [scenario(number) for number in range(200)]
    faults = [plan.fault for plan in plans if plan.fault]
    assert set(faults) == set(FAULTS) and np.mean([fault.is_open for fault in faults]) > 0.5
    assert {plan.robot.kind for plan in plans if plan.role == "sound"} == set(VEHICLES)
    assert {4, 400} < {plan.robot.rate_hz for plan in plans}
