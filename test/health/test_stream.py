"""Counts, episodes and stamps; and what holds of the engine as a whole."""

import gc
import json
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from support import motion
from support.health import IMU, POSE, START_NS, TOPIC, Rig, alarms, checked, findings, remarks, samples_of

from quat_gpu_node.batch import Frames, Kind, Samples, Source
from quat_gpu_node.health import topic
from quat_gpu_node.health.status import Level

TURNING = motion.ideal(lambda t: (0, 0, 20 * t))
TF = Source("tf2_msgs/msg/TFMessage", Kind.TRANSFORM, "rotation", many=True, by_default=False)


def pitching(pitches, rate=100):
    imu = motion.ideal(lambda t: (0, np.array(pitches, float), 0), len(pitches) / rate, rate)
    return samples_of(imu, vectors=False)


def in_pieces(samples, cuts, source=POSE):
    rig = Rig(source)
    for start, end in pairwise([0, *cuts, len(samples)]):
        rig.feed(samples.take(slice(start, end)))
    return rig


@pytest.mark.parametrize("cuts", [[], range(1, 11), [3, 5], [4]])
def test_episodes_have_their_start_length_and_closest_approach(cuts):
    samples = pitching([70, 85, 89.9, 0, 89.8, 84, 60, -90, 0, 81, 82])
    samples.quat[3] = 0
    rig = in_pieces(samples, cuts)
    report = rig.report()
    values = report.status.values
    episodes = report.streams[None].episodes
    found = [(e.kind, e.start_ns - START_NS, e.seconds, e.samples, e.closest_deg) for e in episodes]
    assert found == [
        pytest.approx(episode, abs=1e-4)
        for episode in [
            ("gimbal_lock", 20_000_000, 0.02, 2, 0.1),
            ("gimbal_lock", 70_000_000, 0, 1, 0),
            ("near_lock", 10_000_000, 0.04, 4, 0.1),
            ("near_lock", 70_000_000, 0, 1, 0),
            ("near_lock", 90_000_000, 0.01, 2, 8),
        ]
    ]
    names = ("samples", "invalid", "gimbal_lock_samples", "gimbal_lock_episodes", "near_lock_episodes")
    assert [values[name] for name in names] == [11, 1, 3, 2, 3]


def test_one_locked_sample_warns_at_the_next_report_and_the_status_does_not_flicker():
    pitches = np.full(2000, 70.0)
    pitches[[150, 450, 451, 453, 850]] = 90
    reports = Rig(POSE, live=True).reports(pitching(pitches))
    assert ["gimbal_lock" in alarms(status) for status in reports] == [False] + [True] * 12 + [False] * 7
    assert [reports[second].values["gimbal_lock_episodes"] for second in (0, 1, 4, 19)] == [0, 1, 3, 4]
    assert reports[1].values["gimbal_lock_start_ns"] == START_NS + 1_500_000_000


def test_new_settings_start_the_findings_afresh_and_keep_the_totals():
    rig = Rig(POSE, live=True).feed(pitching([70, 90, 70]))
    rig.change(mount_rpy_deg=(0, 70, 0))
    status = rig.status()
    assert (status.findings, status.values["gimbal_lock_episodes"]) == ([], 1)


def test_bad_quaternions_are_counted_by_kind():
    samples = samples_of(TURNING, quat=TURNING.quat.copy(), no_orientation=np.arange(2000) == 9)
    samples.quat[[3, 4]], samples.quat[5], samples.quat[6:9] = 0, np.nan, samples.quat[6:9] * 1000
    status = checked(samples)
    assert [status.values[name] for name in ("invalid", "no_orientation", "not_unit")] == [3, 1, 3]
    assert alarms(status) == {"invalid", "not_unit"}


@pytest.mark.parametrize(("named", "level"), [(False, Level.OK), (True, Level.ERROR)])
def test_a_raw_imu_is_an_error_only_if_it_was_named(named, level):
    raw = samples_of(TURNING, quat=np.tile([0.0, 0, 0, 1], (2000, 1)), no_orientation=np.ones(2000, bool))
    status = checked(raw, named=named)
    assert (status.level, sorted(remarks(status))) == (level, ["no_orientation"])


def test_rate_jitter_and_gaps():
    imu = replace(TURNING, seconds=TURNING.seconds + np.resize([0, 0.001], 2000))[
        np.r_[:500, 550:900, 920:2000]
    ]
    status = checked(imu)
    assert (status.values["rate_hz"], status.values["jitter_ms"]) == pytest.approx((100, 1), abs=0.02)
    assert findings(status)["gaps"].numbers == pytest.approx({"count": 2, "largest": 0.509, "at_s": 4.991})
    assert checked(imu, dropout_seconds=0.3).values["gaps"] == 1


@pytest.mark.parametrize(("size", "period"), [(3, 0.12), (10, 0.5)])
def test_pauses_between_bursts_are_no_gaps_but_a_dropout_among_them_is(size, period):
    rows = np.arange(2000)
    bursts = replace(TURNING, seconds=rows // size * period + rows % size * 1e-4)
    status = checked(samples_of(bursts, vectors=False), POSE)
    assert not remarks(status)
    assert status.values["rate_hz"] == pytest.approx(size / period, rel=0.01)
    assert alarms(checked(samples_of(bursts[np.r_[:900, 960:2000]], vectors=False), POSE)) == {"gaps"}


def test_goals_are_not_judged_by_their_pace_or_their_steps():
    goals = motion.ideal(lambda t: (0, 0, 10_000 * t), 0.4)
    goals = replace(goals, seconds=np.cumsum(np.resize([0.5, 0.6, 200, 1], 40)))
    assert not remarks(checked(samples_of(goals, vectors=False), POSE))
    assert not alarms(checked(samples_of(goals, vectors=False, stamp_ns=np.zeros(40, np.int64)), POSE))


def test_repeated_and_backward_stamps():
    samples = samples_of(TURNING)
    samples.stamp_ns[100], samples.stamp_ns[200] = samples.stamp_ns[99], samples.stamp_ns[197]
    status = checked(samples)
    assert (status.values["repeated_stamps"], status.values["backward_stamps"]) == (1, 1)
    assert (status.level, remarks(status)) == (Level.OK, {"repeated_stamps", "backward_stamps"})
    samples.stamp_ns[300::10], samples.stamp_ns[305::10] = (
        samples.stamp_ns[299:-1:10],
        samples.stamp_ns[302::10],
    )
    assert alarms(checked(replace(samples, extras={}), POSE)) == {"repeated_stamps", "backward_stamps"}


def test_a_few_duplicate_rows_and_one_short_gap_are_notes():
    rows = np.sort(np.r_[:10, 40:2000, 50:2000:100])
    status = checked(samples_of(TURNING).take(rows))
    assert (status.level, remarks(status)) == (Level.OK, {"repeated_stamps", "gaps"})
    assert status.values["rate_hz"] == pytest.approx(100)


def test_rows_that_are_each_written_25_times_give_the_sensor_s_rate():
    slow = samples_of(motion.ideal(lambda t: (0, 0, 20 * np.sin(5 * np.pi * t)), 40, 4), vectors=False)
    status = checked(
        replace(slow.take(np.arange(4000) // 25), log_time_ns=START_NS + np.arange(4000) * 10**7), POSE
    )
    assert (alarms(status), status.values["rate_hz"]) == ({"held"}, pytest.approx(4))
    assert findings(status)["held"].numbers == pytest.approx({"refresh_hz": 4, "rate_hz": 100}, rel=0.01)


@pytest.mark.parametrize(("seconds", "level"), [(0.5, Level.OK), (1.5, Level.WARN), (11, Level.ERROR)])
def test_the_level_of_a_gap_follows_its_length(seconds, level):
    imu = motion.ideal(lambda t: (0, 0, 20 * t), 60, 20)
    assert findings(checked(imu[(imu.seconds < 20) | (imu.seconds > 20 + seconds)]))["gaps"].level == level


def test_a_slow_imu_has_outages_too():
    imu = motion.ideal(lambda t: (0, 0, 20 * t), 100, 3)
    assert not alarms(checked(imu[(imu.seconds < 20) | (imu.seconds > 23)]))
    assert findings(checked(imu[(imu.seconds < 20) | (imu.seconds > 31)]))["gaps"].level == Level.ERROR


def test_short_gaps_add_up_to_an_outage():
    imu = motion.ideal(lambda t: (0, 0, 20 * t), 60, 20)
    assert findings(checked(imu[imu.seconds % 8 < 4]))["gaps"].level == Level.ERROR


def test_a_driver_that_sends_its_last_message_again_and_again_has_stopped():
    samples = samples_of(motion.tumbling(30))
    resent = replace(samples.take(np.minimum(np.arange(3000), 1500)), log_time_ns=samples.log_time_ns)
    for status in checked(resent), Rig(live=True).reports(resent)[-1]:
        found = findings(status)["no_data"]
        assert (found.level, found.numbers["seconds"]) == (Level.ERROR, pytest.approx(14.99))


def test_an_orientation_that_turns_invalid_halfway_is_an_error():
    imu = replace(TURNING, quat=np.where(TURNING.seconds[:, None] < 10, TURNING.quat, np.nan))
    assert findings(checked(imu))["invalid"].level == Level.ERROR


def test_zero_stamps_give_way_to_the_log_time():
    status = checked(samples_of(motion.tumbling(), stamp_ns=np.zeros(2000, np.int64)))
    assert (status.values["rate_hz"], status.values["convention"]) == (pytest.approx(100), "consistent")
    assert alarms(status) == {"zero_stamps"}


def test_a_simulation_may_start_at_zero():
    samples = samples_of(TURNING)
    assert not remarks(checked(replace(samples, stamp_ns=samples.stamp_ns - START_NS)))


def test_a_looping_bag_starts_afresh_without_a_false_jump():
    once = samples_of(motion.tumbling(7.5))
    looped = Samples.join([replace(once, log_time_ns=once.log_time_ns + n * 7_500_000_000) for n in range(3)])
    reports = Rig(live=True).reports(looped)
    assert not any(map(alarms, reports))
    assert [status.values["rate_hz"] for status in reports] == pytest.approx([100] * 23)
    assert reports[-1].values["restarts"] == 2
    assert alarms(checked(looped)) == {"backward_stamps"}


@pytest.mark.parametrize("batch", [1, 7, 400])
def test_live_jumps_are_listed_by_their_stamps_even_across_a_restart(batch):
    imu = motion.ideal(lambda t: (0, 0, 60 * (t > 0.495) + 90 * (t > 0.795)), 2)
    once, rig = samples_of(imu, vectors=False), Rig(POSE, live=True)
    looped = Samples.join([replace(once, log_time_ns=once.log_time_ns + n * 2 * 10**9) for n in range(2)])
    for start in range(0, 400, batch):
        rig.feed(looped.take(slice(start, start + batch)))
    both = f"{START_NS + 500_000_000}:60.0 {START_NS + 800_000_000}:90.0"
    assert [rig.status().values.get("latest_jumps") for _ in range(6)] == [f"{both} {both}"] * 5 + [None]


def test_an_imus_outage_counts_from_the_recordings_start_and_live_says_how_long_it_lasts():
    imu = motion.tumbling(13)
    imu.accel[500:] = np.nan
    pipeline = Rig().feed(imu).pipeline
    pipeline.count_from({TOPIC: START_NS - 100 * 10**9})
    report = pipeline.report(TOPIC, named=False)
    assert findings(report.status)["accel_dead"].numbers["at_s"] == pytest.approx(105, abs=1)
    assert findings(Rig(live=True).reports(imu)[-1])["accel_dead"].numbers["seconds"] == 8


def transforms(*bodies):
    """Each body's samples as a frame pair of its own, interleaved."""
    parts = [replace(body, frames=(Frames("base", f"body{n}"),)) for n, body in enumerate(bodies)]
    joined = Samples.join(parts)
    return joined.take(np.argsort(joined.stamp_ns, kind="stable"))


def test_each_frame_pair_is_a_stream_and_a_wheel_may_pass_through_lock():
    wheel = pitching(np.arange(2000) * 9 % 360)
    lossy = samples_of(TURNING[np.r_[:500, 600:2000]], vectors=False)
    status = checked(transforms(wheel, lossy, lossy), TF)
    assert [status.values[name] for name in ("samples", "gimbal_lock_episodes", "gaps")] == [5800, 100, 2]
    assert (status.level, remarks(status)) == (Level.OK, {"gaps", "gimbal_lock"})
    assert findings(status)["gaps"].message.startswith("base → body1: ")
    assert "gimbal_lock" in alarms(checked(transforms(wheel), TF, named=True))


def test_frame_pairs_past_the_limit_are_still_counted(monkeypatch):
    monkeypatch.setattr(topic, "MOST_STREAMS", 2)
    rig = Rig(TF).feed(transforms(*(pitching([pitch] * 30) for pitch in (0, 10, 20, -60, 70))))
    report = rig.report()
    assert (len(report.streams), report.status.values["samples"], report.status.findings) == (3, 150, [])


def test_a_path_is_only_counted():
    source = replace(POSE, many=True, by_default=False)
    path = replace(pitching([0, 70, -70] * 20), stamp_ns=np.full(60, START_NS), index=np.arange(60))
    status = checked(path, source)
    assert (status.values["samples"], status.findings, "rate_hz" in status.values) == (60, [], False)


@pytest.mark.parametrize("seed", range(4))
def test_it_does_not_matter_where_batches_are_cut(seed):
    rng, imu = np.random.default_rng(seed), motion.simulate("hand-held", seed)[0]
    imu = motion.plant(imu[np.r_[:100, 160 : len(imu.seconds)]], "wxyz")
    imu.quat[300], imu.quat[320] = (0, 0.6, 0, 0.8), 0
    cuts = sorted({1, 2, 3, 100, 300, 301, *rng.integers(1, len(imu.seconds), 60).tolist()})
    whole, cut = checked(imu), in_pieces(samples_of(imu), cuts, IMU).status()
    assert whole.values["gaps"] and whole.values["jumps"]
    assert cut.values.pop("convention") == whole.values.pop("convention") == "wrong"
    for name in ("gimbal_lock", "rep_145"):
        assert cut.values.pop(name) == whole.values.pop(name)
    # The white noise of the last sample before a cut is that of the one before it.
    for name in ("gyro_noise_deg_s", "accel_noise_m_s2"):
        assert cut.values.pop(name) == pytest.approx(whole.values.pop(name), rel=0.01)
    assert cut.values == pytest.approx(whole.values, rel=1e-4)
    assert cut.message == whole.message


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_garbage_gives_finite_numbers_and_no_warning(seed):
    rng, samples = np.random.default_rng(seed), samples_of(motion.tumbling(12))
    for column in (samples.quat, samples.extras["gyro"], samples.extras["accel"]):
        rows = rng.integers(0, 1200, rng.choice([1, 5, 500]))
        column[rows, rng.integers(3)] = rng.choice([np.nan, np.inf, 1e308, -1e30, 1e-320, 0], len(rows))
    samples.stamp_ns[rng.integers(0, 1200, 4)] = rng.choice([0, -(2**61), 2**61, START_NS], 4)
    for status in (checked(samples), *Rig(live=True).reports(samples)):
        json.dumps([status.values, [finding.numbers for finding in status.findings]], allow_nan=False)


@pytest.mark.parametrize("stamps_advance", [True, False])
def test_live_memory_is_constant(stamps_advance):
    imu, rig, peaks = motion.ideal(lambda t: (0, 180 * t, 0), 2, 1000), Rig(live=True), []
    tracemalloc.start()
    for number in range(140):
        rig.feed(replace(imu, seconds=(imu.seconds + 2 * number) * stamps_advance)).status()
        if 95 <= number < 100 or number >= 135:
            gc.collect()  # This also empties Python's lists of freed tuples, which fill slowly.
            peaks.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(peaks[5:]) < max(peaks[:5]) + 20_000
