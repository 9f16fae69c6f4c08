from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import motion
from support.faults import outright_settings
from support.health import TOPIC, Rig, alarms, checked, findings, outcome, remarks, samples_of
from support.motion import plant

from quat_gpu_node.health.status import Level

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")
TUMBLING = motion.tumbling()
LEVEL = motion.ideal(lambda t: (0, 0, 30 * t))
WITHOUT_A_SETTING = {"yzwx", "xyz_angles", "roll_yaw_swapped", "roll_pitch_swapped"}


def suspects(status):
    return {advice.mistakes for advice in findings(status)["convention"].advice}


@pytest.mark.parametrize(("kind", "seed"), list(product(motion.KINDS, range(3))))
def test_simulated_sensors_raise_no_alarm_and_their_mistakes_are_named(kind, seed):
    sensor, flawless = motion.simulate(kind, seed)
    for status in (checked(sensor), *Rig(live=True).reports(sensor)):
        assert alarms(status) <= {"gimbal_lock", "near_lock"}
    for mistake in motion.MISTAKES:
        status = checked(plant(sensor, mistake))
        if motion.can_be_told(flawless, mistake):
            assert status.level == Level.ERROR
            assert mistake in WITHOUT_A_SETTING or (mistake,) in suspects(status)
        assert outcome(status, mistake) != "wrong" or not outright_settings(status)


@pytest.mark.parametrize("mistake", [name for name in motion.MISTAKES if name not in WITHOUT_A_SETTING])
def test_each_mistake_is_an_error_that_its_settings_take_away(mistake):
    imu = plant(TUMBLING, mistake)
    found = findings(checked(imu))["convention"]
    rivals = {"frd_vectors": {"orientation"}, **dict.fromkeys(motion.TWINS, motion.TWINS)}.get(mistake, set())
    assert {each.mistakes for each in found.advice} == {(name,) for name in {mistake, *rivals}}
    assert found.level == Level.ERROR
    values = checked(imu, **found.advice[0].settings).values
    assert values["convention"] == "consistent"
    assert max(values["gravity_error_deg"], values["gyro_error_deg"]) < 0.5


@pytest.mark.parametrize("mistake", sorted(WITHOUT_A_SETTING))
def test_a_mistake_that_no_setting_undoes_is_an_error_without_an_outright_setting(mistake):
    status = checked(plant(TUMBLING, mistake))
    assert status.level == Level.ERROR and not outright_settings(status)


def test_the_disagreement_with_gravity_is_the_true_angle():
    tipped = Rotation.from_euler("x", 30, degrees=True) * Rotation.from_quat(TUMBLING.quat)
    status = checked(replace(TUMBLING, quat=tipped.as_quat()))
    assert status.values["gravity_error_deg"] == pytest.approx(30, abs=0.1)
    assert (status.values["convention"], alarms(status)) == ("unexplained", {"disagreement"})
    assert status.level == Level.ERROR and not findings(status)["disagreement"].advice
    assert not alarms(checked(replace(TUMBLING, quat=tipped.as_quat()), world_rpy_deg=(-30, 0, 0)))
    assert not alarms(checked(replace(TUMBLING, quat=tipped.as_quat()), gravity_tolerance_deg=35))


@pytest.mark.parametrize("truth", list(product(["", "ned_frd"], ["", "inverse"], ["", "wxyz"])))
def test_the_advice_is_complete_whatever_is_set_already(truth):
    imu = plant(TUMBLING, *filter(None, truth))
    right = ("ned_frd" if truth[0] else "enu_flu", bool(truth[1]), truth[2] or "xyzw")
    for in_force in product(["enu_flu", "ned_frd"], [False, True], ["xyzw", "wxyz"]):
        settings = dict(zip(("convention", "invert", "order"), in_force, strict=True))
        status = checked(imu, mount_rpy_deg=(10, 0, 90), **settings)
        assert ("convention" in alarms(status)) == (in_force != right)
        if in_force != right:
            advised = findings(status)["convention"].advice[0].settings
            assert tuple((settings | advised).values()) == right
            assert checked(imu, **advised).values["convention"] == "consistent"


def test_the_option_and_the_parameter_are_spelt_out():
    finding = findings(checked(plant(TUMBLING, "wxyz"), invert=True))["convention"]
    assert f"--topic {TOPIC} --order wxyz --no-invert" in finding.message
    assert finding.advice[0].parameter == f"per_topic: {{{TOPIC}: {{order: wxyz, invert: false}}}}"


@pytest.mark.parametrize(
    "settings",
    [
        {"mount_rpy_deg": (180, 20, 90)},
        {"world_rpy_deg": (40, 50, 60)},
        {"zero": "attitude"},
        {"unwrap": True, "snap_at_lock": True},
    ],
)
def test_turning_the_result_neither_makes_nor_hides_a_finding(settings):
    assert checked(TUMBLING, **settings).values["convention"] == "consistent"
    assert suspects(checked(plant(TUMBLING, "inverse"), **settings)) == {("inverse",)}


def test_ned_may_be_mended_by_the_two_rotations_instead():
    status = checked(plant(TUMBLING, "ned_frd"), world_rpy_deg=(180, 0, 90), mount_rpy_deg=(180, 0, 0))
    assert not remarks(status)


def test_a_ned_orientation_beside_flu_vectors_needs_their_axes_too():
    imu, axes = plant(TUMBLING, "ned_orientation"), {"gyro_axes": "x,-y,-z", "accel_axes": "x,-y,-z"}
    (advice,) = findings(checked(imu, convention="ned_frd"))["convention"].advice
    assert advice.settings == {"convention": "ned_frd", **axes}
    assert not remarks(checked(imu, **advice.settings))


def test_a_robot_that_never_tilts_leaves_the_cause_open():
    status = checked(plant(LEVEL, "inverse"))
    assert (status.level, status.values["convention"]) == (Level.ERROR, "undecided")
    assert suspects(status) == {("inverse",), ("ned_orientation",), ("gyro_axes",), ("orientation",)}
    assert "tilt it" in status.message and "--" not in status.message
    assert checked(LEVEL).values["convention"] == "consistent"


@pytest.mark.parametrize("gyro", [0.0, 0.002])
def test_nothing_is_advised_at_rest(gyro):
    still = motion.ideal(lambda t: (10, 20, 30))
    still = replace(still, gyro=np.full_like(still.gyro, gyro))
    assert (checked(still).values["convention"], remarks(checked(still))) == ("unchecked", set())
    assert checked(still).state == "unchecked" and checked(still).message.startswith("unchecked")
    status = checked(plant(still, "wxyz"))
    assert status.values["convention"] == "undecided" and ("wxyz",) in suspects(status)
    assert not outright_settings(status)
    assert "tilt it" in status.message


@pytest.mark.parametrize("vector", ["gyro", "accel"])
@pytest.mark.parametrize("fault", ["zero", "marked", "nan", "huge"])
def test_unusable_vectors_are_no_evidence(vector, fault):
    def spoilt(imu):
        samples = samples_of(imu)
        if fault == "marked":
            samples.extras[f"{vector}_marker"] = np.full(len(samples), -1.0)
            samples.extras[f"{vector}_covariance"][:, 0] = -1
        samples.extras[vector] = (
            samples.extras[vector] * {"zero": 0, "marked": -1, "nan": np.nan, "huge": 1e200}[fault]
        )
        return samples

    status = checked(spoilt(TUMBLING))
    assert status.values["convention"] == "unchecked" and "no usable readings" in status.message
    assert remarks(status) == (set() if fault == "marked" else {f"{vector}_dead"})
    assert checked(spoilt(plant(TUMBLING, "wxyz"))).values["convention"] == "undecided"


def test_an_accelerometer_without_gravity_is_no_evidence_even_when_shaken():
    shaken = np.outer((TUMBLING.seconds > 5) & (TUMBLING.seconds < 10), [9.0, 0, 0])
    noise = np.random.default_rng(0).normal(0, 0.02, shaken.shape)
    assert remarks(checked(replace(TUMBLING, accel=shaken + noise))) == {"accel_scale"}


def test_live_the_finding_holds_at_rest_and_clears_with_the_setting():
    imu = plant(motion.ideal(lambda t: (50 * np.sin(u := np.minimum(t, 12)), 3 * u, 35 * u), 140, 25), "wxyz")
    imu = replace(imu, gyro=imu.gyro + 0.001)
    rig = Rig(live=True)
    states = [status.values["convention"] for status in rig.reports(imu[: 130 * 25])]
    assert set(states[6:]) == {"wrong"}
    rig.change(order="wxyz")
    assert not any(remarks(status) for status in rig.reports(imu[130 * 25 :]))


def test_live_it_follows_a_mended_driver():
    imu, rig = motion.tumbling(200, 25), Rig(live=True)
    assert rig.reports(plant(imu[: 60 * 25], "inverse"))[-1].level == Level.ERROR
    assert rig.reports(imu[60 * 25 :])[-1].values["convention"] == "consistent"
