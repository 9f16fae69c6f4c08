"""The running node's comparison of each IMU with the other streams."""

import numpy as np
import pytest
from support import motion
from support.health import IMU, START_NS, TOPIC, Discard, alarms, findings, samples_of

from quat_gpu_node.batch import Frames, Kind, Source
from quat_gpu_node.compute import open_device
from quat_gpu_node.health.cross_check import CrossCheck
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.health.recording import judge_recording
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.settings import from_keywords

ODOMETRY = Source("nav_msgs/msg/Odometry", Kind.ODOMETRY, "pose.pose.orientation")
UPRIGHT, UPSIDE_DOWN = (0.0, 0.0, 0.0, 1.0), (1.0, 0.0, 0.0, 0.0)


def driving(sign=1, rests_from=1000, roll=lambda t: 0):
    return motion.ideal(lambda t: (roll(t), 0, sign * 60 * np.sin(0.5 * np.minimum(t, rests_from))), 70, 10)


def odometry(body):
    return samples_of(body, vectors=False, frames=(Frames("odom", "base_link"),))


class Node:
    def __init__(self, mount=None):
        self.mount, self.seconds = mount, 0
        self.pipeline = Pipeline(from_keywords({}), open_device("auto", resident=True), Lookback.RECENT)
        self.cross_check = CrossCheck(lambda *_: self.mount, live=True)

    def run(self, streams, seconds):
        """Gives each second's statuses, by topic."""
        for topic, samples in streams.items() if not self.seconds else ():
            self.pipeline.add(topic, IMU if samples.extras else ODOMETRY, Discard())
        statuses = []
        for second in range(self.seconds, self.seconds + seconds):
            for topic, samples in streams.items():
                self.pipeline.process(topic, samples.take(slice(10 * second, 10 * second + 10)))
            reports = [self.pipeline.report(topic, named=False) for topic in streams]
            list(self.cross_check.compare(reports))
            statuses.append({r.status.name: self.cross_check.with_findings(r, "/n").status for r in reports})
        self.seconds += seconds
        return statuses

    def alarms(self, imu, body, seconds):
        imu = samples_of(imu) if isinstance(imu, motion.Imu) else imu
        return [alarms(each[TOPIC]) for each in self.run({TOPIC: imu, "/odom": odometry(body)}, seconds)]


def test_turning_against_odometry_outlasts_a_rest_and_ends_with_a_new_setting():
    node, imu, body = Node(), driving(-1, rests_from=20), driving(rests_from=20)
    assert node.alarms(imu, body, 60)[20:] == [{"turns_against"}] * 40
    node.pipeline.change(from_keywords({"per_topic": {"/odom": {"convention": "ned_frd"}}}))
    assert not any(node.alarms(imu, body, 10))


def test_a_driver_that_is_fixed_clears_it():
    node = Node()
    assert node.alarms(driving(-1), driving(), 40)[-1] == {"turns_against"}
    assert not any(node.alarms(driving(), driving(), 30)[12:])


def test_a_wrong_mount_is_found_at_rest_and_cleared_by_a_new_transform():
    node, resting = Node(UPSIDE_DOWN), driving(rests_from=0)
    assert node.alarms(resting, resting, 7)[-1] == {"mount"} and node.cross_check.wants_mounts
    node.mount = UPRIGHT
    assert not node.alarms(resting, resting, 5)[-1]


def test_a_sound_robot_that_tips_over_is_not_blamed_on_its_mount():
    tipping = driving(rests_from=20, roll=lambda t: np.clip(20 * (t - 20), 0, 70))
    assert not any(Node(UPRIGHT).alarms(tipping, driving(rests_from=20), 50))


@pytest.mark.parametrize(("rows", "expected"), [(slice(None), {"other_clock"}), (slice(90, 130), set())])
def test_another_clock_must_last(rows, expected):
    imu = samples_of(driving())
    imu.stamp_ns[rows] -= 1000 * 10**9
    found = Node().alarms(imu, driving(), 25)
    assert set().union(*found) - {"gaps"} == found[-1] == expected


def test_odometry_decides_the_cause_and_the_advice_is_a_command():
    streams = {TOPIC: samples_of(motion.plant(driving(), "ned_frd")), "/odom": odometry(driving())}
    status = Node().run(streams, 20)[-1][TOPIC]
    assert status.values["convention"] == "wrong"
    assert "/odom turns the other way" in findings(status)["convention"].message
    assert f"ros2 param set /n per_topic.{TOPIC}.convention ned_frd" in status.message


def test_two_robots_are_not_compared():
    streams = {}
    for robot, sign in ("/a", 1), ("/b", -1):
        streams |= {f"{robot}/imu/data": samples_of(driving(sign)), f"{robot}/odom": odometry(driving(sign))}
    streams["/b/camera/imu"] = streams["/a/imu/data"]
    statuses = Node().run(streams, 25)[-1]
    assert {topic for topic, status in statuses.items() if status.level} == {"/b/camera/imu"}


def test_the_value_follows_the_finding_when_odometry_leaves_the_cause_open():
    streams = {
        TOPIC: samples_of(motion.plant(driving(), "negated_accelerometer")),
        "/odom": odometry(driving()),
    }
    status = Node().run(streams, 20)[-1][TOPIC]
    finding = findings(status)["convention"]
    assert "/odom turns the same way" in finding.message
    assert (status.values["convention"] == "wrong") == ("gyro_error_deg_after" in finding.numbers)


@pytest.mark.parametrize("hours", [1.5, 6])
def test_a_recording_is_compared_to_its_end(hours):
    seconds, pipeline = hours * 3600, Pipeline(from_keywords({}), open_device("auto"), Lookback.WHOLE)
    body = motion.ideal(lambda t: (0, 0, 60 * np.sin(np.pi * t / 10)), seconds, 4)
    imu = motion.ideal(
        lambda t: (0, 0, 60 * np.sin(np.pi * t / 10) * np.where(t < seconds - 400, 1, -1)), seconds, 4
    )
    for topic, source, samples in (TOPIC, IMU, samples_of(imu)), ("/odom", ODOMETRY, odometry(body)):
        pipeline.add(topic, source, Discard())
        for start in range(0, len(samples), 10_000):
            pipeline.process(topic, samples.take(slice(start, start + 10_000)))
    pipeline.count_from({TOPIC: START_NS, "/odom": START_NS})
    reports, _ = judge_recording(
        [pipeline.report(topic, named=False) for topic in (TOPIC, "/odom")], lambda *_: None
    )
    assert findings(reports[0].status)["turns_against"].numbers["at_s"] == pytest.approx(
        seconds - 300, abs=200
    )
