"""Sound motion that looks like a fault, and faults that look like another one or hide in a part."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import faults, motion
from support.health import POSE, Rig, alarms, checked, findings, samples_of
from support.motion import GRAVITY

from quat_gpu_node.batch import Frames, Samples
from quat_gpu_node.health.status import Level

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")


def noisy(imu, gyro=0.002, accel=0.03, seed=1):
    noise = np.random.default_rng(seed).normal(size=(2, len(imu.seconds), 3))
    return replace(imu, gyro=imu.gyro + gyro * noise[0], accel=imu.accel + accel * noise[1])


def raw(imu):
    return replace(imu, quat=0 * imu.quat)


def level(seconds, rate=50, yaw=lambda t: 30 + 0 * t):
    return motion.ideal(lambda t: (0, 0, yaw(t)), seconds, rate)


def pushed(imu, in_world):
    return replace(imu, accel=imu.accel + Rotation.from_quat(imu.quat).inv().apply(in_world))


def circling(sideways, speed, *, banks, from_s=0.0, seconds=60):
    """A vehicle whose centripetal acceleration rises to this many g within 2 s."""
    time = np.arange(-1, seconds + 1, 0.005)
    inward = sideways * GRAVITY * np.interp(time, [from_s - 2, from_s], [0, 1])
    yaw, bank = np.degrees(inward.cumsum() * 0.005 / speed), -np.degrees(np.arctan(inward / GRAVITY)) * banks
    imu = motion.ideal(lambda t: (np.interp(t, time, bank), 0, np.interp(t, time, yaw)), seconds, 50)
    heading, size = np.radians(np.interp(imu.seconds, time, yaw)), np.interp(imu.seconds, time, inward)
    return noisy(pushed(imu, size[:, None] * np.column_stack((-np.sin(heading), np.cos(heading), 0 * size))))


def hopping(hz):
    imu = level(40, 100)
    lift = np.pi * np.maximum(np.sin(2 * np.pi * hz * imu.seconds), 0) - 1
    return noisy(pushed(imu, np.outer(lift, [0, 0, GRAVITY])))


def both_ways(samples, *arguments, **settings):
    """The status of the recording, and the node's last."""
    return checked(samples, *arguments, **settings), Rig(*arguments, live=True, **settings).reports(samples)[
        -1
    ]


SUSTAINED = {
    "a plane enters a turn": lambda: circling(1, 25, banks=True, from_s=20),
    "a fast plane enters a turn": lambda: circling(1, 70, banks=True, from_s=10),
    "a plane banks gently": lambda: circling(0.45, 20, banks=True, from_s=10),
    "a car on a circle": lambda: circling(0.8, 15.3, banks=False),
    "a car enters a circle": lambda: circling(0.8, 15.3, banks=False, from_s=15),
    "a drone at 2.07 g": lambda: circling(1.81, 20, banks=True),
    "a drone at 3 g": lambda: circling(2.83, 30, banks=True, from_s=3),
    "hopping at 1.5 Hz": lambda: hopping(1.5),
    "hopping at 2 Hz": lambda: hopping(2),
    "hopping at 3.1 Hz": lambda: hopping(3.1),
    "hopping at 0.7 Hz": lambda: hopping(0.7),
}


@pytest.mark.parametrize("form", [raw, lambda imu: imu], ids=["raw", "oriented"])
@pytest.mark.parametrize("name", SUSTAINED)
def test_sustained_acceleration_is_no_fault(name, form):
    imu = form(SUSTAINED[name]())
    assert not set().union(*map(alarms, [checked(imu), *Rig(live=True).reports(imu)]))


def test_a_steady_reading_about_the_vertical_is_a_bias_only_if_something_shows_that():
    turntable = noisy(level(20, yaw=lambda t: 5 * t))
    for status in both_ways(raw(turntable)):
        found = findings(status)["gyro_bias"]
        assert (found.level, found.numbers["deg_s"]) == (Level.WARN, pytest.approx(5, abs=0.1))
        assert "a bias or a turn" in found.fault and "alibrate" not in found.message
    assert not alarms(checked(turntable))
    assert not alarms(checked(raw(noisy(level(40, yaw=lambda t: 5 * np.maximum(t - 8, 0))))))
    assert checked(replace(turntable, quat=level(20).quat)).level == Level.ERROR


@pytest.mark.parametrize("seed", range(5))
def test_a_little_noise_does_not_hide_a_bias(seed):
    imu = noisy(raw(level(7, 15)), 0.01, 0.1, seed)
    found = findings(checked(replace(imu, gyro=imu.gyro + np.radians([4, 5, 2]))))["gyro_bias"]
    assert (found.level, found.numbers["deg_s"]) == (Level.ERROR, pytest.approx(5, abs=0.3))


@pytest.mark.parametrize(("rest_s", "hz"), [(10, 17.3), (10, 71), (600, 37)])
def test_a_rest_does_not_hide_vibration_that_clips(rest_s, hz):
    imu = noisy(level(rest_s + 30, 200))
    imu.accel[:, 2] += 3.5 * GRAVITY * np.sin(2 * np.pi * hz * imu.seconds) * (imu.seconds >= rest_s)
    imu = replace(imu, accel=imu.accel.clip(-4 * GRAVITY, 4 * GRAVITY))
    for status in checked(imu), checked(raw(imu)), Rig(live=True).reports(imu[-40 * 200 :])[-1]:
        assert alarms(status) == {"noise", "saturated"}
        assert findings(status)["saturated"].numbers["limit"] == pytest.approx(4 * GRAVITY)


def test_a_long_rest_does_not_hide_a_fault_of_the_motion():
    imu = noisy(motion.ideal(lambda t: (50 * np.sin(u := np.maximum(t - 900, 0)), 0, 30 * u), 940, 10))
    imu.accel[9000:] *= [1, -1, 1]
    assert checked(imu).level == Level.ERROR


@pytest.mark.parametrize("noise", [0, 0.002, 0.01])
def test_a_rounded_peak_is_no_saturation(noise):
    imu = noisy(level(60, 100, lambda t: np.degrees(0.58 / 3) * np.sin(3 * t)), noise)
    assert not alarms(checked(replace(imu, gyro=imu.gyro.round(2))))


def test_noise_without_gravity_is_not_in_g():
    imu = raw(noisy(level(30, 100)))
    for status in both_ways(replace(imu, accel=np.random.default_rng(0).uniform(-10, 10, (3000, 3)))):
        assert alarms(status) == {"noise", "accel_scale"} and not findings(status)["accel_scale"].advice
        assert status.values["accel_noise_m_s2"] == pytest.approx(5.8, rel=0.1)


TUMBLING = noisy(motion.tumbling(40, 50))


@pytest.mark.parametrize("offset", [(2, 0, 0), (0, 0, 2), (0, -1.2, 1.6)])
def test_an_offset_of_the_accelerometer_is_named(offset):
    imu = replace(TUMBLING, accel=TUMBLING.accel + offset)
    rolling = noisy(motion.ideal(lambda t: (40 * t, 50 * np.sin(0.3 * t), 0), 40, 50))
    for status in *both_ways(imu), checked(raw(replace(rolling, accel=rolling.accel + offset))):
        assert alarms(status) == {"accel_scale"} and "accel_bias" in faults.named(status)
    assert findings(status)["accel_scale"].advice[0].settings["accel_bias"] == pytest.approx(offset, abs=0.1)


def test_on_a_floor_an_offset_is_named_together_with_a_tilted_orientation():
    imu = noisy(level(40, yaw=lambda t: 60 * np.sin(0.4 * np.maximum(t - 5, 0))))
    status = checked(replace(imu, accel=imu.accel + np.array([2, 0, 0])))
    found = findings(status)["convention"]
    assert alarms(status) == {"convention"}
    assert [each.mistakes for each in found.advice] == [("accel_bias",), ("orientation",)]
    assert found.numbers["gravity_error_deg"] == pytest.approx(11.5, abs=0.3)
    assert found.advice[0].settings["accel_bias"] == pytest.approx([2, 0, 0], abs=0.02)


@pytest.mark.parametrize("lag_s", [0.3, 0.5, 1.0, -0.5])
@pytest.mark.parametrize("body", ["tumbling", "hand-held", "ground"])
def test_a_delay_between_the_orientation_and_the_gyro_is_named(body, lag_s):
    imu = TUMBLING if body == "tumbling" else motion.simulate(body, 1)[0]
    rows = np.searchsorted(imu.seconds, imu.seconds - lag_s).clip(0, len(imu.seconds) - 1)
    status = checked(replace(imu, quat=imu.quat[rows])[(imu.seconds > 1) & (rows < rows[-1])])
    assert alarms(status) - faults.OF_THE_MOTION == {"delay"}
    assert findings(status)["delay"].numbers["seconds"] == pytest.approx(abs(lag_s), abs=0.06)


@pytest.mark.parametrize("name", ["{}", "imu_{}"])
def test_a_counter_in_frame_id_hides_no_fault(name):
    samples = samples_of(replace(TUMBLING, gyro=2 * TUMBLING.gyro)[np.r_[:900, 940:2000]])
    frames = tuple(Frames(name.format(row)) for row in range(len(samples)))
    samples = replace(samples, frames=frames, frame_code=np.arange(len(samples)))
    assert alarms(checked(samples)) == {"frame_id", "convention"}
    assert checked(samples).values["gaps"] == 1
    assert alarms(Rig(live=True).reports(samples)[20]) == {"frame_id", "convention", "gaps"}


def poses(seconds, log_seconds=None):
    samples = samples_of(replace(level(len(seconds), 1), seconds=np.array(seconds)), vectors=False)
    if log_seconds is None:
        return samples
    return replace(samples, log_time_ns=samples.log_time_ns[0] + np.round(log_seconds * 1e9).astype(np.int64))


def test_a_run_of_gaps_does_not_hide_the_largest():
    status = checked(poses(np.cumsum([1 / 14] * 100 + [0.6] * 12 + [12] + [1 / 14] * 100)), POSE)
    assert findings(status)["gaps"].numbers["largest"] == pytest.approx(12)


def test_stamps_an_hour_from_the_log_times_are_a_note():
    samples = samples_of(TUMBLING)
    found = findings(checked(replace(samples, stamp_ns=samples.stamp_ns - 3600 * 10**9)))["latency"]
    assert (found.level, found.needs_action, round(found.numbers["seconds"])) == (Level.OK, True, 3600)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_vector_is_not_a_quaternion(noise):
    field = np.array([5, -10, -45, 0]) + np.random.default_rng(0).normal(0, noise, (2000, 4)) * [1, 1, 1, 0]
    for status in both_ways(replace(TUMBLING, quat=field)):
        assert alarms(status) == {"no_orientation"}


@pytest.mark.parametrize("vectors", [True, False])
def test_a_held_value_is_no_jump(vectors):
    imu = motion.ideal(lambda t: (30 * np.sin(t), 0, 120 * np.sin(1.5 * t)))
    samples = samples_of(replace(imu, quat=imu.quat[np.arange(2000) // 20 * 20]), vectors=vectors)
    for status in both_ways(samples, *[POSE] * (not vectors)):
        assert alarms(status) == {"held"}
        assert findings(status)["held"].numbers == pytest.approx({"refresh_hz": 5, "rate_hz": 100}, rel=0.05)


def test_whole_degrees_are_no_held_value():
    compass = level(60, 100, lambda t: np.round(20 * np.sin(0.5 * t)))
    assert not alarms(checked(samples_of(compass, vectors=False), POSE))


def test_wxyz_with_a_ned_orientation_is_named_beside_its_twin_and_its_settings_work():
    imu = motion.plant(TUMBLING, "ned_orientation", "wxyz")
    both, other = findings(checked(imu))["convention"].advice
    assert (both.mistakes, other.mistakes) == (("wxyz", "ned_orientation"), ("orientation",))
    assert not alarms(checked(imu, **both.settings))


@pytest.mark.parametrize("fuse", [False, True])
@pytest.mark.parametrize("pause_s", [1.5, 6])
def test_a_driver_that_is_fixed_and_restarted_is_audited_afresh(fuse, pause_s):
    if fuse:
        pytest.importorskip("vqf")
    imu = noisy(motion.tumbling(90, 50))
    broken, fixed = faults.plant(imu, "gyro x, y swapped")[:2000], imu[2000 + int(50 * pause_s) :]
    reports = Rig(live=True, fuse=fuse).reports(Samples.join([samples_of(broken), samples_of(fixed)]))
    assert reports[39].level == Level.ERROR
    assert set().union(*map(alarms, reports[41 + int(pause_s) :])) == {"gaps"}


@pytest.mark.parametrize(
    ("mount", "convention"),
    [
        ((90, 0, 0), ""),
        ((-90, 0, 0), "ned_frd"),
        ((180, 0, 0), ""),
        ((180, 0, 0), "ned_frd"),
        ((0, 90, 0), "ned_frd"),
    ],
)
def test_a_sensor_that_is_not_upright_is_told_so(mount, convention):
    imu = noisy(motion.ideal(lambda t: (*mount[:2], 60 * np.sin(0.4 * t)), 20, 20))
    imu, settings = (motion.plant(imu, convention), {"convention": convention}) if convention else (imu, {})
    for status in both_ways(imu, **settings):
        found = findings(status)["not_upright"]
        assert (found.level, found.advice) == (Level.OK, ())
    assert "not_upright" not in findings(checked(imu, mount_rpy_deg=mount, **settings))


@pytest.mark.parametrize("fault", faults.FAULTS)
def test_a_message_fits_in_three_lines_and_has_a_next_step(fault):
    for found in checked(faults.plant(TUMBLING[:1000], fault)).findings:
        assert len(found.message) <= 350 and (found.step or not found.level), found.message


def test_a_dead_band_at_rest_beside_an_orientation_that_chatters_is_no_dead_gyro():
    imu = noisy(level(20))
    chatter = Rotation.from_rotvec(np.random.default_rng(0).normal(0, np.radians(0.3), (1000, 3)) * [1, 1, 0])
    imu = replace(imu, gyro=0 * imu.gyro, quat=(Rotation.from_quat(imu.quat) * chatter).as_quat())
    assert not set().union(*map(alarms, both_ways(imu)))


@pytest.mark.parametrize("form", [raw, lambda imu: imu], ids=["raw", "oriented"])
def test_an_imu_that_repeats_its_last_message_is_dead_and_has_no_bias(form):
    imu = noisy(level(40, yaw=lambda t: 5 * t * (t > 5) + 25 * (t <= 5)))
    stuck = form(replace(imu[np.minimum(np.arange(2000), 500)], seconds=imu.seconds))
    for status in both_ways(stuck):
        assert alarms(status) >= {"gyro_dead", "accel_dead"} and not any(a.advice for a in status.findings)
    assert findings(checked(stuck))["gyro_dead"].numbers["at_s"] == pytest.approx(11, abs=1)


def test_live_an_imu_that_hangs_at_rest_stays_dead():
    imu = noisy(level(120))
    stuck = replace(imu[np.minimum(np.arange(6000), 500)], seconds=imu.seconds)
    assert all("gyro_dead" in alarms(status) for status in Rig(live=True).reports(stuck)[20:])


def test_a_simulator_that_comes_to_a_perfect_rest_is_not_stuck():
    imu = level(30)
    shaken = noisy(imu)
    imu.gyro[:500], imu.accel[:500] = shaken.gyro[:500], shaken.accel[:500]
    assert not alarms(checked(imu))


def test_readings_that_are_held_are_named_but_coarse_ones_are_not():
    imu = raw(noisy(level(20)))
    held = replace(imu[np.arange(1000) // 10 * 10], seconds=imu.seconds)
    for status in both_ways(held):
        assert alarms(status) == {"held_readings"}
        assert findings(status)["held_readings"].numbers["refresh_hz"] == pytest.approx(5, rel=0.1)
    assert not alarms(checked(replace(imu, gyro=imu.gyro.round(2), accel=imu.accel.round(1))))


def test_an_axis_that_often_repeats_a_reading_is_not_saturated_at_its_peak():
    imu = noisy(level(30, 100, lambda t: 17 * t), 0.03)
    imu.gyro[:, 2] = imu.gyro[np.arange(3000) // 4 * 4, 2]
    assert not alarms(checked(imu))


def test_readings_in_counts_are_no_vibration():
    imu = raw(noisy(level(20), accel=0.3))
    assert alarms(checked(replace(imu, accel=160 * imu.accel))) == {"accel_scale"}


def test_turns_on_level_ground_show_no_scale_of_a_raw_gyro():
    assert not set().union(*map(alarms, Rig(live=True).reports(raw(motion.simulate("ground", 220)[0]))))


def test_swapped_axes_of_the_accelerometer_get_a_setting_only_if_tilts_show_their_signs():
    driving, tumbling = (
        checked(faults.plant(imu, "accel y, z swapped"))
        for imu in (motion.simulate("ground", 51)[0], TUMBLING)
    )
    assert (alarms(driving), faults.outright_settings(driving)) == ({"convention"}, {})
    assert faults.outright_settings(tumbling) == {"accel_axes": "x,z,y"}
