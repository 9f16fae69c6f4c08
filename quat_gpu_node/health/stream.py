"""The health of one stream: a topic, or one frame pair of `/tf`."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from quat_gpu_node.batch import Kind, Samples, Source
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health import findings, lock, tilt
from quat_gpu_node.health.counters import MOST_JUMPS, Count, Ledger, Worst
from quat_gpu_node.health.episodes import Episode, FlagLog, MatrixRange
from quat_gpu_node.health.excerpt import Excerpt
from quat_gpu_node.health.imu.check import ImuCheck
from quat_gpu_node.health.jumps import ORIENTED, Jumps, holds_angles, usable_columns
from quat_gpu_node.health.status import Level, Status
from quat_gpu_node.health.timing import Timing
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.axis import Arrivals, Placement

MOST_EPISODES = 10_000
"""Of each kind that are listed for a recording's stream."""
COUNTS: tuple[Count, ...] = (
    "samples", "invalid", "no_orientation", "not_unit", "near_lock_samples", "near_lock_episodes",
    "gimbal_lock_samples", "gimbal_lock_episodes", "jumps", "resets", "gaps", "restarts",
    "zero_stamps", "repeated_stamps", "backward_stamps",
)  # fmt: skip
_OF_A_PLACEHOLDER = ("no_orientation", "invalid", "convention", "disagreement")
_PROMPT = (Kind.IMU, Kind.ODOMETRY)
"""A localiser's result may rightly be stamped far back, or ahead."""
_FRAMES_THAT_JUMP = ("map", "earth")
_LOCALISED = "geometry_msgs/msg/PoseWithCovarianceStamped"
"""In such a frame, it is from the like of AMCL, which publishes only while the robot moves."""


class Period(Enum):
    """How far back findings look."""

    RECENT = auto()
    """The last few reports, as on `/diagnostics`."""
    WHOLE = auto()
    """Everything, for one report at the end of a recording."""


@dataclass(frozen=True)
class Subject:
    """A topic, and all that its health depends on besides its data."""

    topic: str
    source: Source
    settings: Settings
    """The topic's own."""
    device: Device
    live: bool

    @cached_property
    def summary(self) -> str:
        return self.settings.summary()

    def tilt_limit_deg(self, named: bool) -> float:
        """0 for none. A mount or a marker that was merely discovered is not a body that can tip over."""
        return self.settings.max_tilt_deg if named or self.follows_a_body else 0.0

    def without_orientation(self, node_name: str) -> str:
        """What to do about an IMU that never gives one."""
        if self.settings.fuse:
            return ": fuse needs a gyro and an accelerometer in each message, and stamps that advance"
        return f": {findings.fuse_advice(self.topic, node_name)}" if self.source.kind is Kind.IMU else ""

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
    """`flags` takes the results, and `watch` the same rows as they were decoded."""

    def __init__(self, subject: Subject) -> None:
        self.flags = FlagLog(1 if subject.live else MOST_EPISODES)
        self.ledger = Ledger(live=subject.live)
        self.last_log_time_ns = 0
        self.arrivals = None if subject.live else Arrivals()
        self.placement: Placement | None = None
        """Puts the findings' times on the recording's axis. Without it, they count from the first sample."""
        is_imu = subject.source.kind is Kind.IMU and subject.follows_a_body
        self._only_identity = is_imu and not subject.settings.fuse
        """An IMU whose quaternion has never been other than the identity, and never marked as missing."""
        self._kept_a_pace = False
        self._start(subject)

    def start_afresh(self, subject: Subject) -> None:
        """Keep only the totals, and the alarm of a stream that is silent now."""
        self._kept_a_pace = self.keeps_a_pace
        self._start(subject)

    def _start(self, subject: Subject) -> None:
        self.subject = subject
        self._idle_status: Status | None = None
        self.timing = Timing(subject.settings.dropout_seconds, live=subject.live)
        self._jumps = Jumps(subject.settings.jump_deg)
        self._latest_jumps: deque[str] = deque(maxlen=MOST_JUMPS)
        self.imu = self._new_imu_check()
        self.excerpt: Excerpt | None = None
        """Only of an IMU or of odometry."""
        self._may_jump, self._is_raw = False, True
        self._watched = self._unfinished = False
        self.flags.entries = MatrixRange()
        self.ledger.forget_recent()

    @property
    def jumps(self) -> list[Worst]:
        return self.ledger.total.placed(self.placement).jumps

    @property
    def episodes(self) -> list[Episode]:
        return [episode for kind in self.flags.episodes.values() for episode in kind.latest]

    @property
    def keeps_a_pace(self) -> bool:
        """Whether a silence is a fault."""
        return self._kept_a_pace or (self.timing.dropouts.steady and not self.may_pause)

    @property
    def may_pause(self) -> bool:
        """A localiser publishes only while the robot moves."""
        return self._may_jump and self.subject.source.type_name == _LOCALISED

    @property
    def is_placeholder(self) -> bool:
        """Whether its identity is no orientation: on a raw topic (REP 145), or since its vectors say so."""
        if not self._only_identity or self.subject.settings.fuse:
            return False
        is_raw = self.subject.topic.endswith("raw")
        return self.flags.lacks_orientation or bool(is_raw and findings.usable(self.ledger.total))

    def watch(self, samples: Samples) -> None:
        if self._only_identity:
            self._only_identity = samples.no_orientation is None and not samples.quat[:, :3].any()
        self.last_log_time_ns = int(samples.log_time_ns[-1])
        if not (self.last_log_time_ns or samples.stamp_ns[-1] or samples.log_time_ns.any()):
            return  # A table without times.
        frame_id, kind = samples.frames_of(-1).frame_id, self.subject.source.kind
        if kind in (Kind.IMU, Kind.ODOMETRY) or (kind is Kind.TRANSFORM and frame_id.endswith("odom")):
            self.excerpt = self.excerpt or Excerpt(live=self.subject.live)
            self.excerpt.add(samples)
        tally = self.ledger.open
        restarts = tally["restarts"]
        self._may_jump = frame_id.endswith(_FRAMES_THAT_JUMP)
        self._watched = self._unfinished = True
        self._kept_a_pace = False
        with np.errstate(all="ignore"):
            seconds, runs = self.timing.add(samples, tally)
            if self.arrivals:
                self.arrivals.add(seconds, samples)
            columns = usable_columns(samples, seconds, runs, is_raw=self._is_raw)
            if holds_angles(samples.quat):
                tally.sums["angles_as_quaternion"] += len(samples)
            if self.subject.live and tally["restarts"] > restarts:
                self.imu = self._new_imu_check()
            if columns.shape[1]:
                judged = self._jumps.add(columns, tally)
                self._stamp_jumps()
                if self.imu and "gyro" in samples.extras:
                    self._is_raw = self._is_raw and not columns[ORIENTED, -1]
                    self.imu.fields.add(samples, tally)
                    self.imu.add(judged)

    def finish(self) -> None:
        """Judge the last samples without waiting for more."""
        if self._unfinished:
            self._unfinished, tally = False, self.ledger.open
            with np.errstate(all="ignore"):
                if (judged := self._jumps.finish(tally)) is not None and self.imu and len(judged) > ORIENTED:
                    self.imu.add(judged)
                    self.imu.finish()
            self._stamp_jumps()

    def _stamp_jumps(self) -> None:
        """Live, list the new jumps by their stamps, while `timing` still knows those."""
        if self.subject.live and (jumps := self.ledger.open.jumps):
            stamps = self.timing.stamps_ns([jump.at_s for jump in jumps])
            self._latest_jumps += (f"{ns}:{jump.size:.1f}" for ns, jump in zip(stamps, jumps, strict=True))
            jumps.clear()

    def status(self, name: str, *, named: bool, zeroed: bool, node_name: str) -> Status:
        """Live, call it once for each report. Of a recording, once at the end."""
        if not (self.subject.live and self._watched):
            self.finish()
        self._watched = False
        # A robot may have many silent topics, whose status stays the same.
        is_idle = self.ledger.is_quiet
        status = (is_idle and self._idle_status) or self._status(name, named, zeroed, node_name)
        says_how_long_ago = any("at_s" in finding.numbers for finding in status.findings)
        self._idle_status = status if is_idle and not says_how_long_ago else None
        return status

    def _status(self, name: str, named: bool, zeroed: bool, node_name: str) -> Status:
        subject = self.subject
        recent, total = self.ledger.close().placed(self.placement), self.ledger.total

        # A wheel passes through gimbal lock twice a turn, and markers often leave their quaternion at zero.
        wanted = named or subject.source.by_default
        bad_quaternion = Level.WARN if wanted or subject.source.stream_per_frame_pair else Level.OK
        has_gyro, remedy = subject.source.kind is Kind.IMU, subject.without_orientation(node_name)
        found = [
            *findings.of_samples(recent, total, named=named, level=bad_quaternion, remedy=remedy),
            *tilt.of_tilt(self.flags.tilt, recent, subject.tilt_limit_deg(named), self.placement),
            *lock.of_lock(
                self.flags.episodes.values(),
                recent,
                self.flags.entries,
                subject.topic,
                subject.settings,
                Level.WARN if wanted else Level.OK,
                placement=self.placement,
                node_name=node_name,
                may_mount=not (
                    subject.source.many
                    or zeroed
                    or subject.settings.target_frame
                    or subject.settings.relative_to
                ),
            ),
            *findings.of_stamps(
                recent, steady=self.timing.dropouts.steady, live=subject.live, is_sensor=has_gyro
            ),
            *findings.of_mixed_up(recent),
            *findings.of_pace(recent, steady=self.keeps_a_pace, may_pause=self.may_pause),
            *findings.of_jumps(recent, has_gyro=has_gyro, may_jump=self._may_jump and not has_gyro),
        ]
        values: dict[str, object] = {name: total[name] for name in COUNTS}
        values |= {"gimbal_lock": self.flags.episodes["gimbal_lock"].open, **findings.pace(recent)}
        if subject.settings.max_tilt_deg:
            values |= {"tilted": self.flags.tilt.open, "tilt_episodes": total["tilt_episodes"]}
        for kind, episodes in self.flags.episodes.items():
            if subject.live and episodes.latest:
                last = episodes.latest[-1]
                values[f"{kind}_start_ns"] = last.start_ns
                values |= {f"{kind}_seconds": last.seconds, f"{kind}_closest_deg": last.closest_deg}
        if not recent["jumps"]:
            self._latest_jumps.clear()
        elif subject.live:
            values["latest_jumps"] = " ".join(self._latest_jumps)
        if (latency := self.timing.latency_s) is not None:
            values["stamp_latency_s"] = latency
            found += findings.of_latency(
                latency if subject.source.kind in _PROMPT and not total["restarts"] else None
            )
        if self.imu and total["samples"] and subject.follows_a_body:
            is_false = self.is_placeholder or findings.holds_angles(recent)
            found += self.imu.findings(recent, node_name, self.placement, is_false_quaternion=is_false)
            values |= self.imu.values()
            if self.is_placeholder and (total["no_orientation"] or not named):
                is_fault = named or not subject.topic.endswith("raw")
                hidden = _OF_A_PLACEHOLDER + ("frozen",) * (not is_fault)
                found = [item for item in found if item.code not in hidden]
                found.append(findings.of_placeholder(total, Level.ERROR if is_fault else Level.OK, remedy))
                values["convention"] = "unchecked"
            if subject.settings.fuse:
                # An estimate jumps only while it settles.
                found = [item for item in found if item.code != "jumps"]
            values["rep_145"] = findings.fitness(
                found, values["convention"], as_published=self.imu.is_as_published
            )
        return Status(name, findings.without_effects(found), values)

    def _new_imu_check(self) -> ImuCheck | None:
        subject = self.subject
        if subject.source.kind is not Kind.IMU:
            return None
        return ImuCheck(subject.topic, subject.source, subject.settings, subject.device, live=subject.live)
