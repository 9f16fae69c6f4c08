"""Running the pipeline and the health engine over columns, as the node and `check` do."""

from dataclasses import replace

import numpy as np
from support import motion

from quat_gpu_node.batch import Frames, Kind, Samples, Source
from quat_gpu_node.compute import open_device
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.pipeline import Delivery, Pipeline
from quat_gpu_node.settings import from_keywords

TOPIC = "/imu/data"
START_NS = 1_700_000_000 * 10**9
IMU = Source("sensor_msgs/msg/Imu", Kind.IMU, "orientation")
POSE = Source("geometry_msgs/msg/PoseStamped", Kind.POSE, "pose.orientation")


def samples_of(imu, *, vectors=True, **changes):
    """A simulated IMU as the decoder would give it."""
    stamp_ns, reported = START_NS + np.round(imu.seconds * 1e9).astype(np.int64), np.zeros(len(imu.seconds))
    extras = {"gyro": imu.gyro, "accel": imu.accel, "gyro_marker": reported, "accel_marker": reported}
    for part in ("orientation", "gyro", "accel"):
        extras[f"{part}_covariance"] = np.tile(np.eye(3).ravel() / 100, (len(reported), 1))
    samples = Samples(
        imu.quat, stamp_ns, stamp_ns + 10**6, (Frames("imu"),), extras=extras if vectors else {}
    )
    return replace(samples, **changes)


class Discard:
    delivery = Delivery()


class Rig:
    def __init__(self, source=IMU, *, live=False, named=False, **settings):
        self._named, period = named, Lookback.RECENT if live else Lookback.WHOLE
        settings = from_keywords({"topics": [TOPIC], **settings})
        self.pipeline = Pipeline(settings, open_device("auto", resident=live), period)
        self.pipeline.add(TOPIC, source, Discard())

    def change(self, **settings):
        self.pipeline.change(from_keywords({"topics": [TOPIC], **settings}))

    def feed(self, samples):
        self.pipeline.process(TOPIC, samples_of(samples) if isinstance(samples, motion.Imu) else samples)
        return self

    def report(self):
        return self.pipeline.report(TOPIC, named=self._named)

    def status(self):
        return self.report().status

    def reports(self, samples):
        """The status after each second of log time."""
        samples = samples_of(samples) if isinstance(samples, motion.Imu) else samples
        second = (samples.log_time_ns - samples.log_time_ns[0]) // 10**9
        return [self.feed(samples.take(second == each)).status() for each in range(second.max() + 1)]


def checked(samples, source=IMU, **settings):
    return Rig(source, **settings).feed(samples).status()


def findings(status):
    return {finding.code: finding for finding in status.findings}


def remarks(status):
    """The codes of all findings but the list of what was not checked."""
    return set(findings(status)) - {"unchecked"}


def alarms(status):
    return {finding.code for finding in status.findings if finding.level}


def outcome(status, mistake):
    """What became of a planted mistake: it was `named`, left `open`, `missed`, or given a `wrong` name."""
    advice = findings(status)["convention"].advice if "convention" in findings(status) else ()
    if status.values["convention"] == "wrong":
        return "named" if (mistake,) in [item.mistakes for item in advice] else "wrong"
    return "open" if status.values["convention"] in ("undecided", "unexplained") else "missed"
