"""Faults of the gyro, the accelerometer and the message, alone and together."""

from dataclasses import replace

import numpy as np
import pytest
from support import faults, motion
from support.health import POSE, TOPIC, Rig, alarms, checked, findings, samples_of

from quat_gpu_node.batch import Frames
from quat_gpu_node.health.counters import Connection
from quat_gpu_node.health.status import Level

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")


def noisy(imu):
    noise = np.random.default_rng(1).normal(size=(2, len(imu.seconds), 3))
    return replace(imu, gyro=imu.gyro + 0.002 * noise[0], accel=imu.accel + 0.03 * noise[1])


def after_a_rest(t):
    u = np.maximum(t - 5, 0)
    return 50 * np.sin(1.1 * u), 40 * np.sin(0.7 * u), 35 * u


SOUND = noisy(motion.ideal(after_a_rest, 25, 50))
DRIVING = noisy(motion.ideal(lambda t: (0, 0, 60 * np.sin(0.4 * t)), 30, 50))


def test_a_sound_imu_has_no_finding_and_gives_the_numbers_that_an_integrator_needs():
    status = checked(replace(SOUND, gyro=SOUND.gyro + np.radians([0.2, -0.7, 0]), accel=SOUND.accel * 1.03))
    expected = {"gravity_m_s2": 10.1, "gyro_bias_deg_s": 0.7, "gyro_scale": 1, "stamp_latency_s": 0.001}
    assert {name: status.values[name] for name in expected} == pytest.approx(expected, rel=0.04)
    noise = {"gyro_noise_deg_s": np.degrees(0.002), "accel_noise_m_s2": 0.03, "accel_stated_noise_m_s2": 0.1}
    assert {name: status.values[name] for name in noise} == pytest.approx(noise, rel=0.2)
    assert (status.findings, status.values["rep_145"]) == ([], "fit")


def test_a_tilted_robot_does_not_make_its_imu_unfit():
    status = checked(SOUND, max_tilt_deg=20)
    assert "tilt" in findings(status) and status.values["rep_145"] == "fit"


@pytest.mark.parametrize("fault", faults.FAULTS)
def test_each_fault_is_named_in_a_recording_and_live(fault):
    imu = faults.plant(SOUND, fault)
    for status in checked(imu), Rig(live=True).reports(imu)[-1]:
        assert faults.FAULTS[fault][2] in faults.named(status)
        own = ("order", "invert") if fault in ("wxyz", "inverse") else (f"{faults.FAULTS[fault][0]}_",)
        assert all(name.startswith(own) for name in faults.outright_settings(status))


@pytest.mark.parametrize("title", ["Husky", "quadcopter"])
def test_each_fault_is_named_in_real_data(title):
    imu = faults.real_imu(title)
    for fault, (_, _, name) in faults.FAULTS.items():
        status = checked(faults.plant(imu, fault))
        assert name in faults.named(status), fault
        if settings := faults.outright_settings(status):
            assert checked(faults.plant(imu, fault), **settings).level < Level.ERROR, fault


@pytest.mark.parametrize("of_quat", ["wxyz", "ned_frd", "inverse"])
@pytest.mark.parametrize("other", ["accel in g", "gyro half scale", "gyro bias 5", "gyro zero", "accel NaN"])
def test_one_fault_hides_no_other(of_quat, other):
    if (of_quat, other) == ("ned_frd", "accel NaN"):
        of_quat = "inverse"  # Only the sensor that is dead could show that.
    named = faults.named(checked(faults.plant(SOUND, of_quat, other)))
    assert {faults.FAULTS[of_quat][2], faults.FAULTS[other][2]} <= named


@pytest.mark.parametrize(
    "pair",
    [
        ("degrees as radians", "gyro NaN"),
        ("degrees as radians", "gyro in degrees"),
        ("degrees as radians", "gyro x negated"),
        ("angles in x, y, z", "gyro half scale"),
        ("accel stuck", "gyro zero"),
        ("shuffled", "accel zero"),
        ("shuffled", "gyro x negated"),
        ("gravity removed", "gyro x negated"),
    ],
    ids=" + ".join,
)
def test_two_gross_faults_are_an_error_and_get_no_wrong_setting(pair):
    status = checked(faults.plant(motion.simulate("hand-held", 0)[0], *pair))
    assert status.level == Level.ERROR and alarms(status) & {"convention", "disagreement", "gyro_dead"}
    assert faults.outright_settings(status).keys() <= {"gyro_scale"}


def test_ned_is_found_despite_whole_second_stamps():
    samples = samples_of(motion.plant(SOUND, "ned_frd"))
    coarse = replace(samples, stamp_ns=samples.stamp_ns // 10**9 * 10**9)
    for status in checked(coarse), Rig(live=True).reports(coarse)[-1]:
        assert {"ned_frd", "repeated_stamps"} <= faults.named(status) and status.values[
            "convention"
        ] == "wrong"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("gyro z negated", "the gyro's z is negated"),
        ("gyro y, z negated", "the gyro's y and z are negated"),
        ("gyro x, y swapped", "the gyro's x and y are swapped"),
        ("gyro bias 5", "reads -5.0, 0.0, 0.0°/s"),
        ("gyro half scale", "0.5 times"),
        ("accel in g", "is in g"),
    ],
)
def test_the_axes_and_the_figures_are_spelt_out(fault, words):
    assert words in checked(faults.plant(SOUND, fault)).message


def test_on_a_floor_a_negated_gyro_gets_no_setting_that_would_mirror_the_heading():
    status = checked(faults.plant(DRIVING, "gyro z negated"))
    assert status.level == Level.ERROR and "gyro_axes" in faults.named(status)
    assert not faults.outright_settings(status)


def test_live_a_dead_gyro_stays_dead_while_the_robot_rests_until_it_reads_again():
    imu = noisy(motion.ideal(lambda t: (0, 0, 20 * np.minimum(t, 10)), 110, 10))
    imu.gyro[:700] = 0
    is_dead = ["gyro_dead" in alarms(status) for status in Rig(live=True).reports(imu)]
    assert all(is_dead[5:70]) and not is_dead[-1]


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("sensor", ["gyro", "accel"])
def test_one_dead_axis_is_named(sensor, axis):
    imu = replace(SOUND, **{sensor: getattr(SOUND, sensor) * (np.arange(3) != axis)})
    for status in checked(imu), Rig(live=True).reports(imu)[-1]:
        assert alarms(status) == {f"{sensor}_dead"} and f"its {'xyz'[axis]} axis" in status.message


def test_a_simulator_without_noise_may_have_a_constant_axis():
    imu = motion.ideal(lambda t: (0, 30 * np.sin(t), 60 * np.sin(0.7 * t)), 40, 50)
    assert not alarms(checked(replace(imu, accel=imu.accel * [1, 0, 1])))


@pytest.mark.parametrize("live", [False, True])
def test_an_imu_that_the_settings_correct_is_fit(live):
    imu = replace(SOUND, quat=np.roll(SOUND.quat, 1, axis=1), gyro=np.degrees(SOUND.gyro))
    for settings, expected in ({}, "unfit"), ({"order": "wxyz", "gyro_scale": np.pi / 180}, "fit"):
        rig = Rig(live=live, **settings)
        status = rig.reports(imu)[-1] if live else rig.feed(imu).status()
        assert status.values["rep_145"] == expected


def test_one_nan_makes_the_messages_unfit():
    gyro = SOUND.gyro.copy()
    gyro[500] = np.nan
    status = checked(replace(SOUND, gyro=gyro))
    assert (alarms(status), status.level, status.values["rep_145"]) == ({"gyro_dead"}, Level.WARN, "unfit")


def test_a_gyro_that_gives_only_noise_is_an_error_in_slow_turns_too():
    imu = noisy(motion.ideal(lambda t: (0, 0, 30 * np.sin(0.4 * t)), 30, 50))
    assert checked(noisy(replace(imu, gyro=0 * imu.gyro))).level == Level.ERROR


def test_the_noise_at_rest_is_the_standard_deviation_behind_a_low_pass_filter_too():
    rest = noisy(motion.ideal(lambda t: (0, 0, 0 * t), 20, 200))
    gyro, accel = (sum(np.roll(v, step, 0) for step in range(4)) / 4 for v in (rest.gyro, rest.accel))
    values = checked(replace(rest, gyro=gyro, accel=accel)).values
    expected = np.degrees(gyro.std(axis=0).max()), accel.std(axis=0).max()
    assert (values["gyro_noise_deg_s"], values["accel_noise_m_s2"]) == pytest.approx(expected, rel=0.1)


def test_live_a_quadcopter_without_gravity_is_never_told_to_calibrate():
    imu = faults.plant(faults.real_imu("quadcopter"), "gravity removed")
    for status in Rig(live=True).reports(imu)[8:]:
        assert "accel_scale" in alarms(status) and not any(
            each.advice for each in status.findings if each.level
        )


@pytest.mark.parametrize("fault", ["gyro zero", "gyro stuck", "gyro bias 5"])
def test_fuse_hides_no_fault_of_the_gyro(fault):
    pytest.importorskip("vqf")
    imu = faults.plant(replace(SOUND, quat=0 * SOUND.quat), fault)
    for status in checked(imu, fuse=True), Rig(live=True, fuse=True).reports(imu)[-1]:
        assert faults.FAULTS[fault][2] in alarms(status)


def test_with_fuse_an_accelerometer_in_g_is_a_note_but_unfit():
    pytest.importorskip("vqf")
    status = checked(faults.plant(replace(SOUND, quat=0 * SOUND.quat), "accel in g"), fuse=True)
    assert (status.level, status.values["rep_145"]) == (Level.OK, "unfit")
    assert "corrected keeps that unit" in findings(status)["accel_scale"].message


@pytest.mark.parametrize(
    ("fault", "code"), [("gyro z negated", "disagreement"), ("accel times 1.3", "accel_scale")]
)
def test_a_fault_in_a_quarter_of_a_recording_is_dated_and_gets_no_setting(fault, code):
    imu = noisy(motion.ideal(after_a_rest, 100, 20))
    broken, rows = faults.plant(imu, fault), slice(1000, 1500)
    imu.gyro[rows], imu.accel[rows] = broken.gyro[rows], broken.accel[rows]
    status = checked(imu)
    found = findings(status)[code]
    assert (found.numbers["at_s"], found.numbers["end_s"]) == pytest.approx((50, 75), abs=2)
    assert (found.level, found.advice, status.values["rep_145"]) == (Level.ERROR, (), "unfit")


def test_a_few_spikes_are_no_disagreement():
    gyro = SOUND.gyro.copy()
    gyro[25::300, 1] = 6000
    status = checked(replace(SOUND, gyro=gyro))
    assert status.values["convention"] == "consistent" and "disagreement" not in alarms(status)


def test_a_raw_imu_has_its_sensors_judged():
    raw = replace(faults.plant(SOUND, "accel in g", "gyro bias 2"), quat=0 * SOUND.quat)
    assert alarms(checked(raw)) == {"accel_scale", "gyro_bias"}
    assert "unchecked" not in findings(checked(raw))


RAW = replace(SOUND, quat=0 * SOUND.quat)
RAW_FORMS = {"zeros": (0, {}), "identity": (1, {}), "fused": (0, {"fuse": True})}


@pytest.mark.parametrize("form", RAW_FORMS)
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("gyro in degrees", "in degrees per second"),
        ("gyro half scale", "0.5 times"),
        ("gyro z negated", "the gyro's z is negated."),
        ("gyro x, y swapped", "the gyro's x and y are swapped."),
        ("gyro y, z negated", "y and z are negated, or else the accelerometer's x is negated"),
    ],
)
def test_the_gyro_of_a_raw_imu_is_checked_against_gravity(form, fault, words):
    w, settings = RAW_FORMS[form]
    if settings:
        pytest.importorskip("vqf")
    imu = replace(faults.plant(SOUND, fault), quat=RAW.quat + np.array([0, 0, 0, w]))
    for status in checked(imu, **settings), Rig(live=True, **settings).reports(imu)[-1]:
        found = findings(status)["convention"]
        assert found.level == Level.ERROR and words in found.message
        assert not alarms(status) & {"disagreement", "gyro_bias", "noise"}


def test_a_long_rest_with_a_gyro_bias_does_not_displace_the_motion_that_shows_the_axes():
    imu = noisy(motion.ideal(lambda t: after_a_rest(np.minimum(t, 25)), 70, 50))
    imu = faults.plant(imu, "gyro x, y swapped")
    imu = replace(imu, quat=0 * imu.quat, gyro=imu.gyro + np.radians([4, 0, 0]))
    assert "convention" in alarms(Rig(live=True).reports(imu)[-1])


def test_on_a_floor_a_raw_gyro_is_unchecked_unless_it_is_in_degrees():
    raw = replace(DRIVING, quat=0 * DRIVING.quat)
    status = checked(faults.plant(raw, "gyro z negated"))
    assert not alarms(status) and status.state == "unchecked"
    slow = replace(raw, gyro=np.degrees(raw.gyro) / 2)
    assert "in degrees per second" in findings(checked(slow))["convention"].message


@pytest.mark.parametrize("title", [*faults.REAL, *motion.KINDS])
def test_a_sound_raw_imu_raises_no_alarm(title):
    imu = faults.real_imu(title) if title in faults.REAL else motion.simulate(title, 3)[0]
    raw = replace(imu, quat=0 * imu.quat)
    for status in checked(raw), *Rig(live=True).reports(raw):
        assert alarms(status) <= {"gaps"}


@pytest.mark.parametrize("fault", ["gyro zero", "gyro stuck"])
def test_a_raw_imu_on_a_vehicle_shows_its_dead_gyro(fault):
    imu = motion.simulate("ground", 1)[0]
    assert "gyro_dead" in alarms(checked(faults.plant(replace(imu, quat=0 * imu.quat), fault)))


def test_steady_driving_is_not_rest():
    imu = motion.ideal(lambda t: (0, 0, 3 * t), 30, 50)
    noise = np.random.default_rng(2).normal(size=(2, len(imu.seconds), 3))
    status = checked(motion.Imu(imu.seconds, 0 * imu.quat, imu.gyro + 0.06 * noise[0], imu.accel + noise[1]))
    assert not alarms(status) and "gyro_bias_deg_s" not in status.values
    resting = checked(replace(RAW[:250], gyro=0.06 * noise[0, :250]))
    assert findings(resting)["noise"].numbers["noise"] == pytest.approx(3.5, rel=0.1)


def test_what_was_not_checked_is_listed_with_the_motion_that_settles_it():
    message = findings(checked(DRIVING))["unchecked"].message
    assert "Rotate it by 30° about x and y" in message and checked(DRIVING).state == "ok"


@pytest.mark.parametrize(
    ("value", "level"), [(np.nan, Level.ERROR), (np.inf, Level.ERROR), (-0.5, Level.ERROR), (0, Level.OK)]
)
@pytest.mark.parametrize("part", ["orientation", "gyro", "accel"])
def test_covariances(part, value, level):
    samples = samples_of(SOUND)
    samples.extras[f"{part}_covariance"][:] = value
    status = checked(samples)
    assert (findings(status)["covariance"].level, status.values["rep_145"]) == (
        level,
        "unfit" if level else "fit",
    )


def test_an_empty_frame_and_old_stamps():
    samples = samples_of(SOUND, frames=(Frames(),))
    status = checked(replace(samples, stamp_ns=samples.stamp_ns - 8 * 10**8))
    assert alarms(status) == {"frame_id", "latency"}
    assert findings(status)["latency"].numbers["seconds"] == pytest.approx(0.801)


def test_a_running_node_is_advised_by_a_command():
    rig = Rig(live=True).feed(motion.plant(SOUND, "inverse", "wxyz"))
    message = rig.pipeline.report(
        TOPIC, named=True, connection=Connection(1, node_name="/rover/angles")
    ).status.message
    command = f"ros2 param set /rover/angles per_topic.{TOPIC}"
    assert f"`{command}.order wxyz && {command}.invert true`" in message and "--" not in message


def test_one_publisher_may_repeat_itself_and_two_are_not_blamed_on_the_link():
    samples = samples_of(DRIVING, vectors=False)
    assert not alarms(checked(samples.take(np.arange(len(samples)).repeat(2)), POSE))
    slow = samples.take(np.arange(0, len(samples), 10).repeat(2))
    slow.stamp_ns[1::2] += np.random.default_rng(0).integers(1, 10**6, len(slow) // 2)
    slow.quat[1::2] = 0, 0, 1, 0
    assert alarms(checked(slow, POSE)) == {"orientation_noise"}


def test_live_the_first_turns_are_judged_soon_however_long_the_rest_was():
    imu = noisy(motion.ideal(lambda t: (0, 0, 30 * np.clip(t - 40, 0, 6)), 58, 20))
    conventions = [status.values["convention"] for status in Rig(live=True).reports(imu)]
    assert (conventions[39], conventions[-1]) == ("unchecked", "consistent")
