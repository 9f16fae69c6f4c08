"""An observation is stated, its level follows the harm, and a cause is named only after a test."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.spatial.transform import Rotation
from support import faults, motion
from support.health import IMU, TOPIC, Rig, alarms, checked, findings, samples_of
from support.recordings import shared_recording

from quat_gpu_node.batch import Frames
from quat_gpu_node.finding import Level

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")


def noisy(imu):
    noise = np.random.default_rng(1).normal(size=(2, len(imu.seconds), 3))
    return replace(imu, gyro=imu.gyro + 0.002 * noise[0], accel=imu.accel + 0.03 * noise[1])


def rolled(imu, degrees, from_s=0):
    """With its quaternion rolled on the body."""
    rolls = np.outer(imu.seconds >= from_s, [np.radians(degrees), 0, 0])
    return replace(imu, quat=(Rotation.from_quat(imu.quat) * Rotation.from_rotvec(rolls)).as_quat())


RESTING = noisy(motion.ideal(lambda t: (0, 0, 30 + 0 * t), 40, 50))
DRIVING = noisy(motion.ideal(lambda t: (0, 0, 20 + 60 * np.sin(0.4 * np.maximum(t - 5, 0))), 80, 50))
TUMBLING = noisy(motion.tumbling(80, 50))


@pytest.mark.parametrize("degrees", [120, 159])
@pytest.mark.parametrize("imu", [RESTING, DRIVING], ids=["resting", "driving"])
def test_an_orientation_far_from_gravity_is_an_error_and_no_offset(imu, degrees):
    status = checked(rolled(imu, degrees))
    (found,) = (each for each in status.findings if each.level)
    assert (found.level, found.numbers["gravity_error_deg"]) == (Level.ERROR, pytest.approx(degrees, abs=1))
    assert "accel_bias" not in faults.named(status) and not faults.outright_settings(status)


@pytest.mark.parametrize(("degrees", "from_s"), [(60, 0), (180, 40)])
@pytest.mark.parametrize("imu", [TUMBLING, DRIVING], ids=["tumbling", "driving"])
def test_a_rolled_quaternion_is_dated_and_not_blamed_on_the_gyro(imu, degrees, from_s):
    found = findings(checked(rolled(imu, degrees, from_s)))["disagreement"]
    assert (found.level, found.advice) == (Level.ERROR, ())
    assert found.numbers["at_s"] == pytest.approx(from_s, abs=1.5)


def test_exchanged_x_and_z_get_no_outright_setting():
    status = checked(replace(DRIVING, quat=DRIVING.quat[:, [2, 1, 0, 3]]))
    assert status.level == Level.ERROR and not faults.outright_settings(status)
    assert "orientation" in faults.named(status)


def test_exchanged_sensors_give_both_observations_and_no_cause():
    status = checked(replace(DRIVING, gyro=DRIVING.accel, accel=DRIVING.gyro))
    assert alarms(status) >= {"accel_scale", "disagreement"}
    assert not any(each.advice for each in status.findings if each.level)


def test_a_heading_that_settles_at_rest_is_a_drift_without_a_cause():
    settling = motion.ideal(lambda t: (0, 0, 20 * np.exp(-t / 40)), 40, 50)
    found = findings(checked(replace(RESTING, quat=settling.quat)))["drift"]
    assert (found.numbers["deg_per_min"], found.advice) == (pytest.approx(18, abs=3), ())


def test_rows_that_are_written_25_times_are_held_and_not_delayed():
    imu = noisy(motion.ideal(lambda t: (10 * np.sin(5 * np.pi * t), 0, 30 + 30 * t), 40, 100))
    status = checked(replace(imu[np.arange(4000) // 25 * 25], seconds=imu.seconds))
    assert alarms(status) <= {"held", "held_readings"}
    assert findings(status)["held_readings"].numbers["refresh_hz"] == pytest.approx(4, rel=0.05)


def test_three_samples_without_a_frame_are_no_warning():
    samples = samples_of(DRIVING, frames=(Frames("imu"), Frames()))
    codes = np.isin(np.arange(len(samples)), [100, 900, 2000]).astype(np.int32)
    assert not alarms(checked(replace(samples, frame_code=codes)))


@pytest.mark.parametrize(("rate", "jitter_deg"), [(3.5, 0), (50, 0.8)])
def test_a_slow_imu_and_one_that_jitters_can_rest(rate, jitter_deg):
    imu = noisy(motion.ideal(lambda t: (0, 0, 30 + 0 * t), 40, rate))
    jitter = np.random.default_rng(0).normal(0, np.radians(jitter_deg), (len(imu.seconds), 3))
    quat = (Rotation.from_quat(imu.quat) * Rotation.from_rotvec(jitter)).as_quat()
    model = Rig().feed(replace(imu, quat=quat)).report().streams[None].health.audit.model
    assert model.at_rest.mean() > 0.8


def with_field(change):
    """As a table has it, with the field beside the gyro."""
    field = Rotation.from_quat(TUMBLING.quat).inv().apply([0, 2e-5, -4.5e-5])
    samples = samples_of(TUMBLING)
    samples.extras["mag"] = change(field + np.random.default_rng(0).normal(0, 1e-7, field.shape))
    return checked(samples, replace(IMU, is_message=False), mag_topic=TOPIC)


@pytest.mark.parametrize(
    ("change", "mistakes"),
    [
        (lambda field: field[:, [1, 0, 2]], {"mag_axes"}),
        (lambda field: 0 * field + field[0], set()),
        (lambda field: field * 1e6, {"mag_unit"}),
        (lambda field: field * (1 + 0.5 * (abs(TUMBLING.seconds - 40) < 5))[:, None], set()),
    ],
    ids=["swapped", "frozen", "microtesla", "disturbed"],
)
def test_a_magnetometer_is_checked(change, mistakes):
    status = with_field(change)
    assert alarms(status) == {"mag_field"} and faults.named(status) == {"mag_field", *mistakes}


def test_a_sound_magnetometer_has_no_finding():
    assert not with_field(lambda field: field).findings


def test_noise_on_the_quaternion_is_no_disagreement():
    jitter = np.random.default_rng(0).normal(0, np.radians(1.2), DRIVING.gyro.shape)
    slow = noisy(motion.ideal(lambda t: (0, 0, 20 + 15 * np.sin(0.4 * t)), 80, 50))
    quat = (Rotation.from_quat(slow.quat) * Rotation.from_rotvec(jitter)).as_quat()
    assert alarms(checked(replace(slow, quat=quat))) == {"orientation_noise"}


def test_a_bias_that_begins_late_is_dated_and_gets_no_setting():
    imu = noisy(motion.ideal(lambda t: (0, 0, 20 + 25 * np.sin(0.4 * np.clip(t - 5, 0, 70))), 100, 50))
    status = checked(replace(imu, gyro=imu.gyro + np.outer(imu.seconds > 40, [0, 0, 0.1])))
    assert findings(status)["disagreement"].numbers["at_s"] == pytest.approx(40, abs=3)
    assert not any(each.advice for each in status.findings if each.level)


@pytest.mark.parametrize("step", [57, 71, 95])
@pytest.mark.parametrize("is_raw", [False, True])
def test_quick_motion_that_is_sampled_slowly_gets_no_setting(step, is_raw):
    imu = faults.real_imu("BROAD 07")[::step]
    status = checked(replace(imu, quat=0 * imu.quat) if is_raw else imu)
    assert not {"convention", "accel_scale"} & alarms(status)


def test_quick_motion_in_few_attitudes_shows_no_offset():
    vqf = pytest.importorskip("vqf")
    trial, rate = loadmat(shared_recording(faults.REAL["BROAD 07"][0])), 285.714
    gyro, accel, field = (np.ascontiguousarray(trial[f"imu_{part}"], float) for part in ("gyr", "acc", "mag"))
    quat = np.roll(vqf.offlineVQF(gyro, accel, field, 1 / rate)["quat9D"], -1, axis=1)
    imu = motion.Imu(np.arange(len(quat)) / rate, quat, gyro, accel)
    assert "accel_scale" not in alarms(checked(imu[::57]))


def test_a_bias_that_begins_halfway_is_not_advised():
    late_rest = noisy(motion.ideal(lambda t: (0, 0, 60 * np.sin(0.2 * np.minimum(t, 60))), 80, 50))
    biased = late_rest.gyro + np.outer(late_rest.seconds > 40, [0, 0, 0.1])
    status = checked(replace(late_rest, gyro=biased))
    assert "less its reading at rest" in findings(status)["disagreement"].message
    assert not faults.outright_settings(status)
