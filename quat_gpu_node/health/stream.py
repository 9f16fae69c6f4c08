"""The health of one stream: a topic, or one frame pair of `/tf`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from quat_gpu_node.columns import Kind, Samples, Source
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health import rules
from quat_gpu_node.health.counters import Counters
from quat_gpu_node.health.episodes import Episode
from quat_gpu_node.health.imu import ImuCheck
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.health.steps import Steps, usable_columns
from quat_gpu_node.health.tally import Ledger, Tally
from quat_gpu_node.health.timing import Timing
from quat_gpu_node.settings import Settings

MOST_EPISODES = 10_000
"""Of each kind that are listed for a recording's stream."""
COUNTS = (
    *("samples", "invalid", "no_orientation", "not_unit", "near_lock_samples", "near_lock_episodes"),
    *("gimbal_lock_samples", "gimbal_lock_episodes", "jumps", "resets", "gaps", "restarts"),
    *("zero_stamps", "repeated_stamps", "backward_stamps"),
)
_FRAMES_THAT_JUMP = ("map", "earth")
_LOCALISED = "geometry_msgs/msg/PoseWithCovarianceStamped"
"""In such a frame, it is from the like of AMCL, which speaks only while the robot moves."""


@dataclass(frozen=True)
class Subject:
    """A topic, and all that its health depends on besides its data."""

    topic: str
    source: Source
    settings: Settings
    """The topic's own."""
    device: Device
    angle_names: tuple[str, str, str]
    live: bool

    @property
    def is_static(self) -> bool:
        return self.topic.endswith("tf_static")

    @property
    def follows_a_body(self) -> bool:
        """Whether one sample follows another in time; not so in a path, a marker or a static transform."""
        if self.source.many:
            return self.source.stream_per_frame_pair and not self.is_static
        return self.source.by_default or bool(self.settings.field)


class StreamHealth:
    """`counters` takes the results, and `watch` the same rows as they were decoded."""

    def __init__(self, subject: Subject) -> None:
        self.counters = Counters(1 if subject.live else MOST_EPISODES)
        self.ledger = Ledger(live=subject.live)
        self.last_log_time_ns = 0
        is_imu = subject.source.kind is Kind.IMU and subject.follows_a_body
        self.is_placeholder = is_imu and subject.topic.endswith("raw")
        """A raw IMU topic (REP 145) whose quaternion has never been other than the identity."""
        self.start_afresh(subject)

    def start_afresh(self, subject: Subject) -> None:
        """Keep only the totals."""
        self._subject = subject
        self.timing = Timing(subject.settings.dropout_seconds, live=subject.live)
        self._steps = Steps(subject.settings.jump_deg)
        self._imu = self._new_imu_check()
        self._may_jump = False
        self._watched = self._unfinished = False
        self.counters.settle(self.ledger.open)
        self.ledger.forget_recent()

    @property
    def episodes(self) -> list[Episode]:
        return [episode for kind in self.counters.episodes.values() for episode in kind.latest]

    @property
    def keeps_a_pace(self) -> bool:
        """Whether a silence is a fault."""
        return self.timing.steady and not self.may_pause

    @property
    def may_pause(self) -> bool:
        """A localiser publishes only while the robot moves."""
        return self._may_jump and self._subject.source.type_name == _LOCALISED

    def watch(self, samples: Samples) -> None:
        self.is_placeholder = self.is_placeholder and not samples.quat[:, :3].any()
        self.last_log_time_ns = int(samples.log_time_ns[-1])
        if not (self.last_log_time_ns or samples.stamp_ns[-1] or samples.log_time_ns.any()):
            return  # A table without times.
        tally = self.ledger.open
        restarts = tally["restarts"]
        self._may_jump = samples.frames_of(-1).frame_id.endswith(_FRAMES_THAT_JUMP)
        self._watched = self._unfinished = True
        with np.errstate(all="ignore"):
            columns = usable_columns(samples, *self.timing.add(samples, tally))
            if self._subject.live and tally["restarts"] > restarts:
                self._imu = self._new_imu_check()
            if columns.shape[1]:
                judged = self._steps.add(columns, tally)
                if self._imu:
                    self._imu.add(judged, tally)

    def finish(self) -> None:
        """Judge the last samples without waiting for more."""
        if self._unfinished:
            self._unfinished, tally = False, self.ledger.open
            with np.errstate(all="ignore"):
                if (judged := self._steps.finish(tally)) is not None and self._imu:
                    self._imu.add(judged, tally)
                    self._imu.finish(tally)

    def status(self, name: str, *, named: bool) -> Status:
        """Live, call it once for each report. Of a recording, once at the end."""
        subject = self._subject
        if not (subject.live and self._watched):
            self.finish()
        self._watched = False
        self.counters.settle(self.ledger.open)
        recent, total = self.ledger.close(), self.ledger.total

        # A wheel passes through gimbal lock twice a turn, and markers often leave their quaternion at zero.
        wanted = named or subject.source.by_default
        bad_quaternion = Level.WARN if wanted or subject.source.stream_per_frame_pair else Level.OK
        has_gyro = subject.source.kind is Kind.IMU
        findings = [
            *rules.of_samples(recent, total, named=named, level=bad_quaternion),
            *self._of_lock(recent, Level.WARN if wanted else Level.OK),
            *rules.of_stamps(recent, steady=self.timing.steady, live=subject.live),
            *rules.of_pace(recent, steady=self.keeps_a_pace, may_pause=self.may_pause),
            *rules.of_steps(recent, has_gyro=has_gyro, may_jump=self._may_jump and not has_gyro),
        ]
        values: dict[str, object] = {name: total[name] for name in COUNTS}
        values |= {"gimbal_lock": self.counters.episodes["gimbal_lock"].open, **rules.pace(recent)}
        for kind, episodes in self.counters.episodes.items():
            if subject.live and episodes.latest:
                last = episodes.latest[-1]
                values[f"{kind}_start_ns"] = last.start_ns
                values |= {f"{kind}_seconds": last.seconds, f"{kind}_closest_deg": last.closest_deg}
        if self.is_placeholder and not named and rules.usable(total):
            findings.append(rules.of_placeholder(total))
        elif self._imu and rules.usable(total):
            findings += self._imu.findings(recent)
            values |= self._imu.values()
        return Status(name, findings, values)

    def _new_imu_check(self) -> ImuCheck | None:
        subject = self._subject
        if subject.source.kind is not Kind.IMU:
            return None
        return ImuCheck(subject.topic, subject.source, subject.settings, subject.device, live=subject.live)

    def _of_lock(self, recent: Tally, level: Level) -> Iterator[Finding]:
        first, middle, last = self._subject.angle_names
        limit = self._subject.settings.near_lock_deg
        sentences = {
            "gimbal_lock": f"gimbal lock: {middle} reached ±90°, where {first} and {last} merge",
            "near_lock": f"near gimbal lock: {middle} passed {limit:g}°, where {first} and {last} are noisy",
        }
        for kind, episodes in self.counters.episodes.items():
            if episodes.open or recent[f"{kind}_samples"]:
                closest = (
                    -recent.worst[kind].size if kind in recent.worst else episodes.latest[-1].closest_deg
                )
                count = max(recent[f"{kind}_episodes"], 1)
                noun = "recent episode" if self._subject.live else "episode"
                detail = f"{rules.counted(count, noun)}, to within {closest:.2f}°"
                numbers = {"episodes": count, "samples": recent[f"{kind}_samples"], "closest_deg": closest}
                advice = "use the quaternion there"
                if not self._subject.source.many:
                    advice += " or, if the sensor stands on end, set mount_rpy_deg"
                yield Finding(level, kind, f"{sentences[kind]} ({detail}): {advice}", numbers)
                return
