"""`max_tilt_deg`: the flag, its hysteresis, and the errors."""

from dataclasses import replace

import numpy as np
import pytest
from support import health, motion, piping
from support.health import POSE, START_NS, TOPIC, Discard, Rig, checked, findings
from support.messages import IMU, TF, block, definition, imu, tf
from support.rotations import quat_of

from quat_gpu_node.batch import Flag, Samples
from quat_gpu_node.compute import open_device
from quat_gpu_node.health.counters import Connection
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.health.status import Level
from quat_gpu_node.messages import Decoder
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.settings import from_keywords


def rolled(degrees):
    return (0, 0, 0, 0) if degrees is None else tuple(quat_of(degrees, 0, 40))


def poses(*rolls):
    stamp_ns = START_NS + np.arange(len(rolls)) * 10**7
    return Samples(np.array([rolled(roll) for roll in rolls], float), stamp_ns, stamp_ns)


def tilted(batches):
    return [int(bool(flags & Flag.TILTED.value)) for batch in batches for flags in batch.result.flags]


@pytest.mark.parametrize("size", [1, 2, 3, 10])
def test_the_flag_holds_until_the_tilt_is_well_below_the_limit(size):
    sent = [imu(rolled(roll)) for roll in (24, 24.9, 25.1, 24, None, 23.1, 22.9, 24.9, -170, 0)]
    rig = piping.Rig({"/imu": IMU}, max_tilt_deg=25.0)
    batches = [batch for at in range(0, 10, size) for batch in rig.send("/imu", sent[at : at + size])]
    assert tilted(batches) == [0, 0, 1, 1, 0, 1, 0, 0, 1, 0]


def test_each_frame_pair_has_its_own_state():
    sent = [tf([("map", "a", rolled(a)), ("map", "b", rolled(b))]) for a, b in ((30, 24), (24, 24))]
    assert tilted(piping.Rig({"/tf": TF}, max_tilt_deg=25.0).send("/tf", sent)) == [1, 0, 1, 0]


@pytest.mark.parametrize(("topic", "level"), [("/tf", Level.ERROR), ("/tf_static", Level.OK)])
def test_a_discovered_frame_is_judged_only_if_it_moves(topic, level):
    pipeline = Pipeline(from_keywords({"max_tilt_deg": 25.0}), open_device("auto"), Lookback.WHOLE)
    decoder = Decoder(definition(TF))
    pipeline.add(topic, decoder.source, Discard())
    pipeline.process(topic, decoder.decode(block([tf([("odom", "base", rolled(40))])])))
    assert pipeline.report(topic, named=False).status.level == level


def test_noise_at_the_limit_is_one_episode_and_an_error():
    status = checked(poses(*[24.5, 25.5] * 50, 27), POSE, max_tilt_deg=25.0)
    finding = findings(status)["tilt"]
    assert (finding.level, finding.numbers["episodes"]) == (Level.ERROR, 1)
    assert finding.numbers["largest_deg"] == pytest.approx(27, abs=1e-3)
    assert checked(poses(*[24.5] * 50), POSE, max_tilt_deg=25.0).level == Level.OK


def test_live_the_error_lasts_while_the_body_is_tilted_and_then_ends():
    rig = Rig(POSE, live=True, max_tilt_deg=25.0, jump_deg=180.0)
    statuses = rig.reports(poses(*[0] * 100, *[30] * 800, *[0] * 700))
    assert [status.values["tilted"] for status in statuses] == [False] + [True] * 8 + [False] * 7
    assert ["tilt" in findings(status) for status in statuses] == [False] + [True] * 12 + [False] * 3


def with_a_gap(seconds):
    samples = poses(*[0] * 100)
    stamp_ns = samples.stamp_ns + (np.arange(100) > 50) * int(seconds * 1e9)
    return replace(samples, stamp_ns=stamp_ns, log_time_ns=stamp_ns)


@pytest.mark.parametrize("samples", [poses(0, None, 0), poses(None, None), with_a_gap(3)])
def test_a_recording_with_a_blind_spot_is_an_error_only_under_a_limit(samples):
    assert checked(samples, POSE).level < Level.ERROR
    assert findings(checked(samples, POSE, max_tilt_deg=25.0))["tilt_unknown"].level == Level.ERROR


def test_a_short_gap_is_no_blind_spot():
    assert checked(with_a_gap(0.5), POSE, max_tilt_deg=25.0).level == Level.WARN


@pytest.mark.parametrize("count", [0, 1, 100])
@pytest.mark.parametrize("connection", [Connection(0), Connection(1, silent_seconds=3.0)])
def test_a_silent_stream_is_an_error_only_under_a_limit(count, connection):
    for limit in (0.0, 25.0):
        rig = Rig(POSE, live=True, max_tilt_deg=limit)
        if count:
            rig.feed(poses(*[0] * count))
        status = rig.pipeline.report(TOPIC, named=False, connection=connection).status
        assert (status.level == Level.ERROR) == bool(limit)


@pytest.mark.parametrize("topic", ["/goalkeeper/imu", "/goal_pose", "/imu/data"])
@pytest.mark.parametrize(("source", "level"), [(health.IMU, Level.ERROR), (POSE, Level.OK)])
def test_the_type_and_not_the_name_says_whether_a_silent_topic_is_missed(topic, source, level):
    pipeline = Pipeline(from_keywords({"max_tilt_deg": 25.0}), open_device("auto"), Lookback.RECENT)
    pipeline.add(topic, source, Discard())
    assert (
        pipeline.report(topic, named=False, connection=Connection(1, silent_seconds=3.0)).status.level
        == level
    )


def test_live_a_low_rate_and_a_silence_are_errors_under_min_rate_hz_and_can_be_ignored():
    assert Rig(POSE, live=True, min_rate_hz=100.0).feed(poses(*[0] * 100)).status().level == Level.OK
    assert (
        findings(Rig(POSE, live=True, min_rate_hz=101.0).feed(poses(*[0] * 100)).status())["low_rate"].level
        == Level.ERROR
    )
    for ignore, level in ([], Level.ERROR), (["no_data"], Level.OK):
        rig = Rig(POSE, live=True, min_rate_hz=50.0, ignore=ignore).feed(poses(*[0] * 100))
        status = rig.pipeline.report(TOPIC, named=False, connection=Connection(1, silent_seconds=3.0)).status
        assert findings(status)["no_data"].level == status.level == level


@pytest.mark.parametrize(("age_seconds", "level"), [(1.0, Level.WARN), (31.0, Level.ERROR)])
def test_a_driver_that_has_not_started_yet_is_an_error_only_after_a_while(age_seconds, level):
    rig, absent = Rig(POSE, live=True, max_tilt_deg=25.0), Connection(0, age_seconds=age_seconds)
    status = rig.pipeline.report(TOPIC, named=True, connection=absent).status
    assert (findings(status).keys(), status.level) == ({"no_publisher", "tilt_unknown"}, level)
    rig.feed(poses(0))
    assert rig.pipeline.report(TOPIC, named=True, connection=absent).status.level == Level.ERROR


@pytest.mark.parametrize(
    ("behind_seconds", "expected"),
    [(0.1, {"latency", "no_data", "tilt_unknown"}), (1.5, {"behind"}), (7.0, {"behind", "tilt_unknown"})],
)
def test_the_node_s_own_delay_is_not_blamed_on_the_publisher(behind_seconds, expected):
    samples = health.samples_of(motion.tumbling(1))
    samples.log_time_ns += 1_500_000_000
    connection = Connection(1, silent_seconds=3.0, behind_seconds=behind_seconds)
    rig = Rig(live=True, max_tilt_deg=170.0).feed(samples)
    assert health.alarms(rig.pipeline.report(TOPIC, named=True, connection=connection).status) == expected
