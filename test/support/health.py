"""Running the pipeline and the health engine over columns, as the node and `check` do."""

from dataclasses import replace

import numpy as np
from support import motion

from quat_gpu_node.columns import Kind, Samples, Source, Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.health.stream import Subject
from quat_gpu_node.health.topic import TopicHealth, merged
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.settings import from_keywords

TOPIC = "/imu/data"
START_NS = 1_700_000_000 * 10**9
IMU = Source("sensor_msgs/msg/Imu", Kind.IMU, "orientation")
POSE = Source("geometry_msgs/msg/PoseStamped", Kind.POSE, "pose.orientation")


def samples_of(imu, *, vectors=True, **changes):
    """A simulated IMU as the decoder would give it."""
    stamp_ns, reported = START_NS + np.round(imu.seconds * 1e9).astype(np.int64), np.zeros(len(imu.seconds))
    extras = {"gyro": imu.gyro, "accel": imu.accel, "gyro_marker": reported, "accel_marker": reported}
    return replace(Samples(imu.quat, stamp_ns, stamp_ns + 10**6, extras=extras if vectors else {}), **changes)


class Rig:
    def __init__(self, source=IMU, *, live=False, named=False, **settings):
        self._source, self._live, self._named = source, live, named
        self.pipeline = Pipeline(
            from_keywords({"topics": [TOPIC], **settings}), open_device("auto", resident=live)
        )
        self.pipeline.add(TOPIC, source)
        self.health = TopicHealth(self._subject())

    def change(self, **settings):
        self.pipeline.change(from_keywords({"topics": [TOPIC], **settings}))
        self.health.change(self._subject())

    def feed(self, samples):
        samples = samples_of(samples) if isinstance(samples, motion.Imu) else samples
        for batch in self.pipeline.process({TOPIC: samples}, Want.RPY):
            for pair, stream in batch.streams(self._source):
                self.health.count(pair, stream)
        self.health.watch(samples)
        return self

    def status(self):
        return merged(TOPIC, self.health.statuses(named=self._named))

    def reports(self, samples):
        """The status after each second of log time."""
        samples = samples_of(samples) if isinstance(samples, motion.Imu) else samples
        second = (samples.log_time_ns - samples.log_time_ns[0]) // 10**9
        return [self.feed(samples.take(second == each)).status() for each in range(second.max() + 1)]

    def _subject(self):
        settings, device = self.pipeline.tracks[TOPIC].settings, self.pipeline.device
        return Subject(TOPIC, self._source, settings, device, ("roll", "pitch", "yaw"), self._live)


def checked(samples, source=IMU, **settings):
    return Rig(source, **settings).feed(samples).status()


def findings(status):
    return {finding.code: finding for finding in status.findings}


def alarms(status):
    return {finding.code for finding in status.findings if finding.level}


def outcome(status, mistake):
    """What became of a planted mistake: it was `named`, left `open`, `missed`, or given a `wrong` name."""
    advice = findings(status)["convention"].advice if "convention" in findings(status) else ()
    if status.values["convention"] == "wrong":
        return "named" if (mistake,) in [item.mistakes for item in advice] else "wrong"
    return "open" if status.values["convention"] in ("undecided", "unexplained") else "missed"
