from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp
from support.messages import IMU, PX4_ATTITUDE, TF, imu, px4_attitude, tf
from support.piping import MS, Rig, degrees, stamps
from support.rotations import quat_of

from quat_gpu_node.batch import Flag

LATER = 10**18


def rig_of(other=IMU, **settings):
    return Rig({"/imu": IMU, "/other": other}, relative_to="/other", **settings)


def send(rig, topic, *yaws_at_ms, late_ms=0):
    sent = [imu(tuple(quat_of(0, 0, yaw)), ms * MS) for yaw, ms in yaws_at_ms]
    batches = rig.send(topic, sent, [(ms + late_ms) * MS for _, ms in yaws_at_ms])
    return [batch for batch in batches if batch.topic == "/imu"]


def test_takes_the_short_way_round():
    rig = rig_of()
    assert send(rig, "/imu", (-170, 5)) == []
    (batch,) = send(rig, "/other", (170, 5))
    np.testing.assert_allclose(degrees([batch]), [(0, 0, 20)], atol=1e-4)
    assert np.degrees(batch.samples.extras["angle"]) == pytest.approx(20, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_equals_scipy_s_slerp_however_the_streams_interleave(seed):
    rng = np.random.default_rng(seed)
    times = {"/imu": np.arange(1, 300) * 7 * MS, "/other": np.cumsum(rng.integers(1, 60, 60)) * MS + 50 * MS}
    turns = {topic: Rotation.random(len(times[topic]), random_state=seed + len(topic)) for topic in times}
    sent = {t: [imu(tuple(q), ns) for q, ns in zip(turns[t].as_quat(), times[t], strict=True)] for t in times}
    rig, batches = rig_of(), []
    edges = np.sort(rng.integers(0, 2200 * MS, 25))
    for start, end in zip([0, *edges], [*edges, LATER], strict=True):
        for topic in rng.permutation(list(times)):
            rows = np.flatnonzero((times[topic] >= start) & (times[topic] < end))
            batches += rig.send(str(topic), [sent[topic][row] for row in rows], times[topic][rows])
    batches = [batch for batch in batches + rig.expire(LATER) if batch.topic == "/imu"]

    inside = (times["/imu"] >= times["/other"][0]) & (times["/imu"] <= times["/other"][-1])
    expected = Slerp(times["/other"], turns["/other"])(times["/imu"][inside]).inv() * turns["/imu"][inside]
    assert (
        np.concatenate([batch.samples.stamp_ns for batch in batches]).tolist()
        == times["/imu"][inside].tolist()
    )
    np.testing.assert_allclose(
        np.concatenate([b.result.matrix for b in batches]), expected.as_matrix(), atol=2e-6
    )
    values, angles = rig.status("/imu").values, np.degrees(expected.magnitude())
    assert values["unmatched"] == np.count_nonzero(~inside)
    assert values["relative_rms_deg"] == pytest.approx(np.sqrt(np.mean(angles**2)), abs=5e-4)
    assert values["relative_worst_deg"] == pytest.approx(angles.max(), abs=5e-4)


def test_never_blends_across_a_gap_and_passes_invalid_samples_on():
    rig = rig_of(max_gap=0.1)
    send(rig, "/other", (0, 100), (10, 200), (50, 400))
    batches = send(rig, "/imu", (5, 150), (0, 300), (50, 400)) + rig.send(
        "/imu", [imu(marker=-1.0, stamp_ns=400 * MS)], [400 * MS]
    )
    np.testing.assert_allclose(degrees(batches)[:, 2], [0, 0, np.nan], atol=1e-4)
    assert batches[-1].result.flags.tolist() == [Flag.NO_ORIENTATION]
    assert rig.status("/imu").values["unmatched"] == 1


def test_never_blends_across_an_estimator_reset():
    rig = rig_of(PX4_ATTITUDE)
    resets = [
        px4_attitude(stamp_us=ms * 1000, reset_counter=count)
        for ms, count in ((10, 255), (20, 255), (30, 0), (40, 0))
    ]
    rig.send("/other", resets, np.array([10, 20, 30, 40]) * MS)
    assert stamps(send(rig, "/imu", (90, 15), (90, 25), (90, 35))) == [15, 35]


def test_a_restarted_stream_is_not_compared_with_the_previous_run():
    rig = rig_of()
    send(rig, "/other", (10, 100), (10, 400), (10, 800))
    send(rig, "/imu", (10, 700))
    assert send(rig, "/imu", (50, 200), late_ms=1000) == []
    batches = send(rig, "/other", (45, 100), (45, 400), late_ms=1000)
    np.testing.assert_allclose(degrees(batches)[:, 2], [5], atol=1e-4)


def test_samples_do_not_wait_for_ever():
    rig = rig_of()
    send(rig, "/imu", (0, 1), (0, 2000))
    rig.pipeline.expire(3000 * MS)
    assert rig.status("/imu").values["unmatched"] == 1


def test_zeroing_aligns_the_streams_before_they_are_compared():
    rig = rig_of(zero="heading")
    send(rig, "/other", (100, 10), (110, 20))
    np.testing.assert_allclose(degrees(send(rig, "/imu", (-30, 10), (-19, 20)))[:, 2], [0, 1], atol=1e-4)


@pytest.mark.parametrize("late", ["/imu", "/other"])
@pytest.mark.parametrize("what", ["heading", "attitude"])
def test_both_are_zeroed_at_their_first_match(what, late):
    ms = np.arange(10, 200, 10)
    body = Rotation.from_euler("xyz", np.outer(ms, (0.1, -0.2, 0.5)), degrees=True)
    world = Rotation.from_euler("xyz", (0, 0, 70) if what == "heading" else (20, 30, 70), degrees=True)
    quats = {"/imu": (world * body).as_quat(), "/other": body.as_quat()}
    quats["/imu"][5] = 0
    rig, batches = rig_of(zero=what), []
    for row, stamp in enumerate(ms * MS):
        for topic in (topic for topic in quats if row >= 5 or topic != late):
            batches += rig.send(topic, [imu(tuple(quats[topic][row]), stamp)], [stamp])
    angles = np.concatenate([batch.samples.extras["angle"] for batch in batches if batch.topic == "/imu"])
    np.testing.assert_allclose(angles, [np.nan] + [0] * 13, atol=2e-6)


def test_each_frame_pair_is_zeroed_at_its_own_first_match():
    rig = Rig({"/tf": TF, "/other": IMU}, relative_to="/other", zero="heading")
    send(rig, "/other", (0, 10), (40, 50))
    yaws = (("a", 100, 20), ("b", -50, 30), ("a", 121, 40), ("b", -28, 50))
    sent = [tf([("map", child, tuple(quat_of(0, 0, yaw)))], ms * MS) for child, yaw, ms in yaws]
    batches = rig.send("/tf", sent, [ms * MS for *_, ms in yaws])
    np.testing.assert_allclose(degrees(batches)[:, 2], [0, 0, 1, 2], atol=1e-4)


def test_a_zero_on_one_stream_alone_aligns_nothing():
    rig = rig_of(per_topic={"/imu": {"zero": "heading"}})
    send(rig, "/other", (100, 10), (110, 20))
    np.testing.assert_allclose(degrees(send(rig, "/imu", (-30, 20)))[:, 2], [-110], atol=1e-4)


def test_the_streams_are_aligned_afresh_when_one_is_turned():
    rig = rig_of(zero="heading")
    send(rig, "/other", (0, 10), (10, 20))
    send(rig, "/imu", (50, 20))
    rig.pipeline.change(replace(rig.pipeline.settings, per_topic={"/imu": {"mount_rpy_deg": (0, 0, 90)}}))
    send(rig, "/other", (30, 30), (40, 40))
    np.testing.assert_allclose(degrees(send(rig, "/imu", (70, 30), (81, 40)))[:, 2], [0, 1], atol=1e-4)


def test_a_new_max_gap_keeps_the_held_rows():
    rig = rig_of(max_gap=0.1)
    send(rig, "/other", (0, 100))
    send(rig, "/imu", (30, 200))
    rig.pipeline.change(replace(rig.pipeline.settings, max_gap=1.0))
    np.testing.assert_allclose(degrees(send(rig, "/other", (20, 300)))[:, 2], [20], atol=1e-4)


def test_rows_held_for_a_comparison_that_ends_are_counted():
    rig = rig_of()
    send(rig, "/imu", (0, 1), (0, 2))
    rig.pipeline.remove("/imu")
    assert rig.status("/imu").values["lost"] == 2
    rig = rig_of()
    send(rig, "/imu", (0, 1), (0, 2))
    rig.pipeline.change(replace(rig.pipeline.settings, relative_to=""))
    assert rig.status("/imu").values["lost"] == 2


def test_nothing_is_blended_or_summed_across_a_turn_of_the_other_stream():
    rig = rig_of()
    send(rig, "/other", (0, 100))
    send(rig, "/imu", (90, 100), (90, 150))
    rig.pipeline.change(replace(rig.pipeline.settings, per_topic={"/other": {"world_rpy_deg": (0, 0, 90)}}))
    send(rig, "/imu", (90, 180), (91, 250))
    np.testing.assert_allclose(degrees(send(rig, "/other", (0, 200), (0, 300)))[:, 2], [1], atol=1e-4)
    values = rig.status("/imu").values
    assert (values["unmatched"], values["relative_worst_deg"]) == (2, pytest.approx(1, abs=1e-4))


def test_all_between_resets_is_matched_whenever_it_was_logged():
    rig = rig_of(PX4_ATTITUDE)
    stamps_ms = range(10, 130, 10)
    resets = [px4_attitude(stamp_us=ms * 1000, reset_counter=row // 2) for row, ms in enumerate(stamps_ms)]
    rig.send("/other", resets, np.array(stamps_ms) * MS)
    batches = send(rig, "/imu", *((90, ms + 5) for ms in stamps_ms[:-1]), late_ms=1000)
    assert stamps(batches) == [15, 35, 55, 75, 95, 115]


def test_shared_settings_do_not_turn_the_other_stream_of_one_topic():
    rig = Rig(
        {"/imu": IMU, "/other": IMU},
        topics=["/imu"],
        world_rpy_deg=[0, 0, 90],
        per_topic={"/imu": {"relative_to": "/other"}},
    )
    send(rig, "/other", (0, 5))
    np.testing.assert_allclose(degrees(send(rig, "/imu", (0, 5)))[:, 2], [90], atol=1e-4)


@pytest.mark.parametrize("late", ["/imu", "/other"])
def test_all_is_matched_if_one_stream_is_read_long_after_the_other(late):
    rig, rows, batches = rig_of(), [(0, ms) for ms in range(10, 20_000, 10)], []
    for topic in sorted(["/imu", "/other"], key=late.__eq__):
        batches += send(rig, topic, *rows)
        rig.pipeline.expire(60_000 * MS, read_until_ns=0)
    assert (sum(map(len, batches)), rig.status("/imu").values["unmatched"]) == (len(rows), 0)
