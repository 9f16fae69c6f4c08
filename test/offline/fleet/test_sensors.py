"""Trends and outliers, from the values that `check` gives."""

import numpy as np
import pytest
from support.recordings import shared_recording

import quat_gpu_node as qg
from quat_gpu_node.offline.fleet.jobs import Outcome
from quat_gpu_node.offline.fleet.sensors import patterns

BIAS = "gyro_bias_deg_s"


def outcome(name, start_ns, topic="/imu/data", **values):
    sensor = {"topic": topic, "type": "Imu", "frame_pairs": [], "values": values}
    return Outcome(name, result={"start_ns": start_ns, "topics": [sensor]})


def found(outcomes):
    return [(each.code, each.sensor.recording, each.value) for each in patterns(outcomes)]


@pytest.mark.parametrize(
    "name",
    [
        "robot{robot}/drive_{run}.mcap",
        "robot{robot}/{word}.bag",
        "bags/husky{robot}_2024-05-{day}-10-{day}-00.bag",
        "2024/05/{day}/robot{robot}.mcap",
        "site/r{robot}/rosbag2_2024_05_{day}-16_53_28",
        "run{run}_robot{robot}.db3.zstd",
        "r{robot}_{run}.mcap",
    ],
)
def test_a_trend_is_followed_in_time_however_the_runs_are_named(name):
    """Of two robots, so that neither stands apart; the names sort the other way from the times."""

    def named(robot, run):
        return name.format(robot=robot, run=9 - run, day=20 - run, word="zyxwvuts"[run])

    rising = [outcome(named(1, run), 10 * run + 1, **{BIAS: 0.2 + 0.3 * run}) for run in range(8)]
    falling = [outcome(named(2, run), 10 * run + 2, **{BIAS: 2.3 - 0.3 * run}) for run in range(8)]
    assert found(sorted(rising + falling, key=lambda each: each.recording)) == [
        ("worsens", named(1, 7), BIAS)
    ]


def test_a_sensor_stands_apart_only_from_its_like_and_only_by_a_difference_that_matters():
    usual = {BIAS: 0.1, "rate_hz": 200.0, "gravity_error_deg": 0.5, "samples": 100}
    odd = [{BIAS: 0.4}, {"rate_hz": 100.0}, {BIAS: 1.5}, {"gravity_error_deg": 0.0}, {"samples": 10**6}, {}]
    fleet = [outcome(f"{n}/a.mcap", 1, f"/robot{n}/imu", **usual | own) for n, own in enumerate(odd)]
    fleet += [outcome(f"{n}/b.mcap", 1, "/camera/imu", samples=100, **{BIAS: 2.0}) for n in range(3)]
    assert found(fleet) == [("stands_apart", "2/a.mcap", BIAS), ("low_rate", "1/a.mcap", "rate_hz")]


def test_short_cuts_of_one_sound_recording_are_no_outliers():
    path = shared_recording("husky.bag")
    cuts = [
        Outcome(f"{start}/a.bag", result=qg.check(path, start=start, end=start + 20))
        for start in range(0, 380, 20)
    ]
    assert not found(cuts)


def test_noise_makes_no_pattern_and_does_not_hide_one():
    rng = np.random.default_rng(0)

    def fleet(rise):
        return [
            outcome(f"r{robot}/{run}.mcap", run + 1, **{BIAS: rng.normal(1, 0.25) + rise * run * (not robot)})
            for robot in range(20)
            for run in range(12)
        ]

    assert not found(fleet(0))
    assert {recording[:3] for _, recording, _ in found(fleet(0.2))} == {"r0/"}
    assert ("worsens", "r0/11.mcap", BIAS) in found(fleet(0.2))


def test_a_sensor_that_is_nearer_the_truth_than_its_like_is_no_outlier():
    gravities = [10.2, 10.21, 10.19, 10.2, 10.2, 9.81, 8.9]
    fleet = [outcome(f"{n}/a.mcap", 1, gravity_m_s2=gravity) for n, gravity in enumerate(gravities)]
    assert found(fleet) == [("stands_apart", "6/a.mcap", "gravity_m_s2")]
