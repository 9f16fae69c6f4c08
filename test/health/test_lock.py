"""The lock finding's advice: each piece of it is followed, and must clear the lock."""

import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp
from support.health import POSE, START_NS, Rig, checked, findings
from support.rotations import random_quats

from quat_gpu_node.batch import Samples

SWEEP = np.linspace(0, 1, 721)


def turning(axes, *degrees):
    return Rotation.from_euler(axes, np.column_stack(np.broadcast_arrays(*degrees)), degrees=True)


def fixed(*degrees):
    return Rotation.from_euler("xyz", degrees, degrees=True)


def poses(rotations):
    stamp_ns = START_NS + np.arange(len(rotations)) * 10**7
    return Samples(rotations.as_quat(), stamp_ns, stamp_ns)


def lock(status):
    return findings(status).get("gimbal_lock") or findings(status).get("near_lock")


def advised(rotations, **settings):
    """Each piece of advice by its name, after checking that it works."""
    advice = lock(checked(poses(rotations), POSE, **settings)).advice
    for each in advice:
        assert not lock(checked(poses(rotations), POSE, **settings | each.settings)), each
    return {each.mistakes[0]: each.settings for each in advice}


DRIVING = turning("ZYX", 360 * SWEEP, 2 * np.sin(40 * SWEEP), 3 * np.cos(30 * SWEEP))
Y_UP = fixed(90, 0, 0).inv() * DRIVING * fixed(90, 0, 0)
TAILSITTER = turning("ZXY", 300 * SWEEP, 20 * np.sin(9 * SWEEP), -100 * np.sin(3 * SWEEP))


@pytest.mark.parametrize("output_convention", ["enu_flu", "ned_frd"])
def test_a_tailsitter_is_told_a_sequence_and_no_mount(output_convention):
    assert advised(TAILSITTER, output_convention=output_convention) == {"euler": {"euler": "ZXY"}}


def test_the_margin_is_the_true_one():
    assert "stays 70° from lock" in lock(checked(poses(TAILSITTER), POSE)).advice[0].cause


@pytest.mark.parametrize("output_convention", ["enu_flu", "ned_frd"])
def test_a_y_up_world_is_told_both_rotations(output_convention):
    advice = advised(Y_UP, output_convention=output_convention)
    assert advice["y_up"] == {"mount_rpy_deg": [90, 0, 0], "world_rpy_deg": [90, 0, 0]}
    assert advice.keys() == {"euler", "y_up", "y_down"}


@pytest.mark.parametrize("output_convention", ["enu_flu", "ned_frd"])
@pytest.mark.parametrize("pitch", [90, -90])
def test_a_sensor_on_end_is_told_its_mount(pitch, output_convention):
    advice = advised(DRIVING * fixed(0, pitch, 0), output_convention=output_convention)
    assert advice.keys() == {"euler", "on_end"} and advice["on_end"] == {"mount_rpy_deg": [0, pitch, 0]}


def test_advice_builds_on_the_settings_in_force():
    advice = advised(DRIVING * fixed(0, 90, 0) * fixed(0, 0, 30), mount_rpy_deg=[0, 0, 30])
    assert (
        fixed(*advice["on_end"]["mount_rpy_deg"]).inv() * fixed(0, 90, 0) * fixed(0, 0, 30)
    ).magnitude() < 1e-4
    assert advised(DRIVING * fixed(0, 90, 0), zero="heading").keys() == {"euler"}


def test_what_came_long_before_the_lock_counts_too():
    knife_edge = turning("X", 90 * np.sin(np.pi * SWEEP))
    rotations = Rotation.concatenate([knife_edge, turning("Y", 90 * SWEEP)])
    assert advised(rotations)["euler"] != {"euler": "ZXY"}


def test_a_tumbling_body_gets_no_setting():
    assert advised(Rotation.from_quat(random_quats(3000))) == {}


def test_a_level_body_is_on_the_pole_of_a_repeated_sequence():
    finding = lock(checked(poses(DRIVING), POSE, euler="ZXZ"))
    assert "euler2 reached 0° or 180°, where euler1 and euler3 share" in finding.message
    path = Slerp(range(len(DRIVING)), DRIVING)(np.linspace(0, len(DRIVING) - 1, 200 * len(DRIVING)))
    closest_deg = np.degrees(np.arccos(path.as_matrix()[:, 2, 2].max()))
    assert finding.numbers["closest_deg"] == pytest.approx(closest_deg, abs=1e-3)
    assert advised(DRIVING, euler="ZXZ").keys() == {"euler"}


def test_live_advice_is_the_same_once_the_body_has_turned():
    statuses = Rig(POSE, live=True).reports(poses(Y_UP))
    assert lock(statuses[-1]).advice == lock(checked(poses(Y_UP), POSE)).advice


def test_live_it_says_how_long_ago():
    assert re.search(
        r"\(1 episode, (just now|\d+ s ago), ",
        lock(Rig(POSE, live=True).feed(poses(turning("Y", 90 * SWEEP))).status()).message,
    )


def test_no_step_leads_across_a_zero():
    rig, samples = Rig(POSE, live=True), poses(turning("Y", np.full(200, 95)))
    rig.feed(samples.take(np.arange(100)))
    rig.pipeline.zero("attitude")
    values = rig.feed(samples.take(np.arange(100, 200))).status().values
    assert values["near_lock_closest_deg"] == pytest.approx(5, abs=0.01)
