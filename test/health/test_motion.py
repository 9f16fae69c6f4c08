"""Jumps, freezing and drift."""

from dataclasses import replace

import numpy as np
import pytest
from support import motion
from support.health import POSE, Rig, alarms, checked, findings, remarks, samples_of

from quat_gpu_node.batch import Frames, Kind, Source
from quat_gpu_node.health.status import Level

TURNING = motion.ideal(lambda t: (0, 0, 20 * t))


def stepping(offset_deg):
    """The orientation is off by this function of time, which the gyro does not see."""
    return replace(TURNING, quat=motion.ideal(lambda t: (0, 0, 20 * t + offset_deg(t))).quat)


def pose(imu, frame="odom"):
    return checked(samples_of(imu, vectors=False, frames=(Frames(frame),)), POSE)


def test_a_jump_that_the_gyro_does_not_explain():
    imu = stepping(lambda t: 40 * (t >= 7))
    status = checked(imu)
    assert alarms(status) == {"jumps"}
    assert findings(status)["jumps"].numbers == pytest.approx({"count": 1, "largest": 40.2, "at_s": 7})
    assert not alarms(checked(imu, jump_deg=45))


@pytest.mark.parametrize("at", [0.01, 7, 19.99])
def test_a_pose_may_jump_only_in_the_map_frame(at):
    imu = stepping(lambda t: 60 * (t >= at))
    assert findings(pose(imu))["jumps"].level == Level.WARN
    assert findings(pose(imu, "robot1/map"))["jumps"].level == Level.OK


def test_a_glitch_of_one_sample_is_two_jumps():
    imu = stepping(lambda t: 60 * (t == 7))
    assert (checked(imu).values["jumps"], pose(imu).values["jumps"]) == (2, 2)


@pytest.mark.parametrize(("noise_deg", "codes"), [(0.3, set()), (1.2, {"orientation_noise"})])
def test_white_noise_is_noise_and_no_second_publisher(noise_deg, codes):
    noise = np.random.default_rng(0).normal(0, noise_deg, (3, 2000))
    assert alarms(pose(motion.ideal(lambda t: (noise[0], noise[1], 20 * t + noise[2])))) == codes


def test_flips_are_jumps_and_two_values_that_alternate_are_an_error():
    assert alarms(pose(stepping(lambda t: 180 * (np.arange(len(t)) % 60 == 30)))) == {"jumps"}
    found = findings(pose(stepping(lambda t: 60 * (np.arange(len(t)) % 2))))["orientation_noise"]
    assert (found.level, found.numbers["size_deg"]) == (Level.ERROR, pytest.approx(60, abs=2))


def test_fast_waving_is_no_noise():
    assert not alarms(pose(motion.ideal(lambda t: (0, 0, 30 * np.sin(2 * np.pi * t)), 60, 10)))


def test_sign_flips_fast_spins_and_dropouts_are_no_jumps():
    flipping = replace(TURNING, quat=TURNING.quat * np.resize([1, -1, -1], (2000, 1)))
    spinning = motion.ideal(lambda t: (0, 0, 1500 * np.clip(t - 3, 0, 4)), 10, 30)
    dropout = TURNING[np.r_[:500, 900:2000]]
    for imu in flipping, spinning, dropout:
        assert (checked(imu).values["jumps"], pose(imu).values["jumps"]) == (0, 0)


def test_a_px4_reset_is_counted_and_is_no_jump():
    source = Source("px4_msgs/msg/VehicleAttitude", Kind.PX4_ATTITUDE, "q")
    samples = samples_of(stepping(lambda t: 60 * (t >= 7) + 60 * (t >= 12)), vectors=False)
    samples.extras["reset_counter"] = np.where(TURNING.seconds >= 7, 0, 255).astype(np.uint8)
    status = checked(samples, source)
    assert (status.values["resets"], status.values["jumps"]) == (1, 1)
    assert findings(status)["jumps"].numbers["at_s"] == 12


def test_two_sensors_on_a_topic_are_not_jumping():
    imu = stepping(lambda t: 90 * (np.arange(len(t)) % 2))
    samples = samples_of(imu, frames=(Frames("a"), Frames("b")), frame_code=np.arange(2000) % 2)
    assert remarks(checked(samples)) == {"frame_id"}


def test_identity_while_the_gyro_turns_is_no_orientation():
    imu = replace(motion.tumbling(), quat=np.tile([0.0, 0, 0, 1], (2000, 1)))
    assert (checked(imu).level, remarks(checked(imu))) == (Level.ERROR, {"no_orientation"})
    assert alarms(Rig(live=True).reports(imu)[6]) == {"no_orientation"}


def test_frozen_does_not_flicker_in_slow_playback():
    imu, rig = replace(TURNING, quat=np.tile([0.0, 0, 0, 1], (2000, 1))), Rig(live=True)
    levels = [rig.feed(imu[start : start + 20]).status().level for start in range(0, 2000, 20)]
    assert set(levels[25:]) == {Level.ERROR}


def test_a_freeze_is_measured_and_live_it_clears():
    imu = replace(TURNING, quat=motion.ideal(lambda t: (0, 0, 20 * np.where((t > 2) & (t <= 5), 2, t))).quat)
    numbers = findings(checked(imu))["frozen"].numbers
    assert (numbers["seconds"], numbers["turn_deg"]) == pytest.approx((3, 60))
    reports = Rig(live=True).reports(imu)
    assert "frozen" in alarms(reports[5]) and not remarks(reports[-1])


def test_a_still_sensor_with_a_biased_gyro_and_a_placeholder_pose_are_not_frozen():
    still = motion.ideal(lambda t: (0, 0, 0))
    assert remarks(checked(replace(still, gyro=still.gyro + np.radians(4)))) == {
        "gyro_bias",
        "no_orientation",
    }
    assert not remarks(pose(still))


@pytest.mark.parametrize(("roll", "deg_per_min"), [(0, 1), (0, -8), (90, 8)])
def test_heading_drift_at_rest(roll, deg_per_min):
    imu = motion.ideal(lambda t: (roll, 0, deg_per_min * t / 60), 60)
    noise = np.random.default_rng(0).normal(size=(2, 6000, 3))
    status = checked(replace(imu, gyro=imu.gyro + 0.005 * noise[0], accel=imu.accel + 0.03 * noise[1]))
    assert status.values["drift_deg_per_min"] == pytest.approx(abs(deg_per_min), abs=0.05)
    assert alarms(status) == ({"drift"} if abs(deg_per_min) > 3 else set())


def test_a_slow_turn_or_a_nudge_is_not_drift():
    assert "drift_deg_per_min" not in checked(motion.ideal(lambda t: (0, 0, 2 * t), 60)).values
    nudged = motion.ideal(lambda t: (0, 0, 0.8 * np.clip(t - 10, 0, 3)), 30)
    assert checked(replace(nudged, gyro=nudged.gyro + 1e-4)).values["drift_deg_per_min"] < 0.01
