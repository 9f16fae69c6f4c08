"""The comparison of each IMU with the other streams."""

from dataclasses import replace

import numpy as np
import pytest
from quat_gpu_node.health.measure.travel import Travel
from support import motion
from support.health import IMU, START_NS, TOPIC, Discard, alarms, findings, samples_of

from quat_gpu_node.batch import Frames, Kind, Source
from quat_gpu_node.compute import open_device
from quat_gpu_node.health.assessment import Recording, assess
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.settings import from_keywords

ODOMETRY = Source("nav_msgs/msg/Odometry", Kind.ODOMETRY, "pose.pose.orientation")
UPRIGHT, UPSIDE_DOWN = (0.0, 0.0, 0.0, 1.0), (1.0, 0.0, 0.0, 0.0)


def driving(sign=1):
    return motion.ideal(lambda t: (0, 0, sign * 60 * np.sin(0.5 * t)), 70, 10)


def odometry(body):
    return samples_of(body, vectors=False, frames=(Frames("odom", "base_link"),))


def assessed(streams, mount=None, lookback=Lookback.WHOLE):
    """The statuses, by topic."""
    pipeline = Pipeline(from_keywords({}), open_device("auto"), lookback)
    for topic, samples in streams.items():
        pipeline.add(topic, IMU if samples.extras else ODOMETRY, Discard())
        for start in range(0, len(samples), 10_000):
            pipeline.process(topic, samples.take(slice(start, start + 10_000)))
    recording = None if lookback.is_live else Recording(lambda *_: mount, Travel())
    if recording:
        pipeline.count_from(dict.fromkeys(streams, START_NS))
    reports = assess([pipeline.report(topic, named=False) for topic in streams], recording).topics
    return {report.status.name: report.status for report in reports}


@pytest.mark.parametrize(
    ("sign", "mount", "expected"),
    [(1, UPRIGHT, set()), (-1, None, {"turns_against"}), (1, UPSIDE_DOWN, {"mount"})],
)
def test_only_a_recording_compares_motions(sign, mount, expected):
    streams = {TOPIC: samples_of(driving(sign)), "/odom": odometry(driving())}
    assert alarms(assessed(streams, mount)[TOPIC]) == expected
    assert not alarms(assessed(streams, mount, Lookback.RECENT)[TOPIC])


@pytest.mark.parametrize("lookback", [Lookback.WHOLE, Lookback.RECENT], ids=["recording", "node"])
def test_a_part_that_another_topic_has_is_not_missing(lookback):
    whole = motion.tumbling(20, 20)
    gyro, accel = (samples_of(replace(whole, **{part: 0 * whole.gyro})) for part in ("accel", "gyro"))
    assert "accel_dead" in alarms(assessed({"/gyro": gyro}, None, lookback)["/gyro"])
    assert "accel_dead" not in alarms(assessed({"/gyro": gyro, "/accel": accel}, None, lookback)["/gyro"])


def test_odometry_decides_the_cause():
    streams = {TOPIC: samples_of(motion.plant(driving(), "ned_frd")), "/odom": odometry(driving())}
    status = assessed(streams)[TOPIC]
    assert status.values["convention"] == "wrong"
    assert [each.settings for each in findings(status)["convention"].advice] == [{"convention": "ned_frd"}]


def test_two_robots_are_not_compared():
    streams = {}
    for robot, sign in ("/a", 1), ("/b", -1):
        streams |= {f"{robot}/imu/data": samples_of(driving(sign)), f"{robot}/odom": odometry(driving(sign))}
    streams["/b/camera/imu"] = streams["/a/imu/data"]
    statuses = assessed(streams)
    assert {topic for topic, status in statuses.items() if status.level} == {"/b/camera/imu"}


def test_the_value_follows_the_finding_when_odometry_leaves_the_cause_open():
    streams = {
        TOPIC: samples_of(motion.plant(driving(), "negated_accelerometer")),
        "/odom": odometry(driving()),
    }
    status = assessed(streams)[TOPIC]
    finding = findings(status)["convention"]
    assert "/odom turns the same way" in finding.message
    assert (status.values["convention"] == "wrong") == ("gyro_error_deg_after" in finding.numbers)


@pytest.mark.parametrize("hours", [1.5, 6])
def test_a_recording_is_compared_to_its_end(hours):
    seconds = hours * 3600
    body = motion.ideal(lambda t: (0, 0, 60 * np.sin(np.pi * t / 10)), seconds, 4)
    imu = motion.ideal(
        lambda t: (0, 0, 60 * np.sin(np.pi * t / 10) * np.where(t < seconds - 400, 1, -1)), seconds, 4
    )
    status = assessed({TOPIC: samples_of(imu), "/odom": odometry(body)})[TOPIC]
    assert findings(status)["turns_against"].numbers["at_s"] == pytest.approx(seconds - 300, abs=200)
