"""The health of one stream: a topic, or one frame pair of `/tf`."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Kind, Samples
from quat_gpu_node.finding import Finding
from quat_gpu_node.health import findings
from quat_gpu_node.health.catalog import finding, makes_unfit
from quat_gpu_node.health.lock import of_lock
from quat_gpu_node.health.measure.episodes import FlagLog
from quat_gpu_node.health.measure.jumps import Jumps, holds_a_vector, usable_columns
from quat_gpu_node.health.measure.tally import MOST_JUMPS, Count, Ledger, Tally
from quat_gpu_node.health.measure.timing import Timing
from quat_gpu_node.health.role import Role, Subject, may_jump
from quat_gpu_node.health.status import Status
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.imu.agreement import Setup
from quat_gpu_node.imu.audit import Audit
from quat_gpu_node.imu.findings import Context
from quat_gpu_node.timeline.axis import Arrivals, Placement

COUNTS: tuple[Count, ...] = (
    "samples", "invalid", "no_orientation", "not_unit", "near_lock_samples", "near_lock_episodes",
    "gimbal_lock_samples", "gimbal_lock_episodes", "jumps", "resets", "gaps", "restarts",
    "zero_stamps", "repeated_stamps", "backward_stamps",
)  # fmt: skip


class StreamHealth:
    """One stream's health. `flags` takes the results, and `watch` the same rows as they were decoded."""

    def __init__(self, subject: Subject, pair: Frames | None) -> None:
        self.flags = FlagLog(subject.lookback.episodes)
        self.ledger = Ledger(subject.lookback.reports)
        self.frames = pair or Frames()
        """The frames of the latest sample."""
        self.last_log_time_ns = 0
        self.arrivals = None if subject.lookback.is_live else Arrivals()
        self.placement: Placement | None = None
        """Puts the findings' times on the recording's axis. Without it, they count from the first sample."""
        self._only_identity = subject.role is Role.IMU and not subject.settings.fuse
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
        self.timing = Timing(subject)
        # The steps of an estimate that is made here are no fault of the sensor.
        self._jumps = Jumps(180.0 if subject.settings.fuse else subject.settings.jump_deg)
        self._latest_jumps: deque[str] = deque(maxlen=MOST_JUMPS)
        self._start_audit()
        self._watched = self._unfinished = False
        self.flags.start_afresh()
        self.ledger.forget_recent()

    def _start_audit(self) -> None:
        subject, settings = self.subject, self.subject.settings
        setup = Setup(settings, subject.order, subject.is_ned, has_orientation=not settings.fuse)
        self.audit = Audit(setup, subject.lookback.reports) if subject.role is Role.IMU else None

    @property
    def role(self) -> Role:
        return self.subject.role_in(self.frames.frame_id)

    @property
    def is_imu_or_odometry(self) -> bool:
        kind = self.subject.source.kind
        is_odom_link = kind is Kind.TRANSFORM and self.frames.frame_id.endswith("odom")
        return is_odom_link or kind in (Kind.IMU, Kind.ODOMETRY)

    @property
    def has_orientation(self) -> bool:
        return bool(self.ledger.total.usable) and not self.is_placeholder

    @property
    def keeps_a_pace(self) -> bool:
        """Whether a silence is a fault."""
        return self._kept_a_pace or (self.timing.dropouts.steady and self.role is not Role.LOCALISER)

    @property
    def is_regular(self) -> bool:
        """Whether it comes by a clock, however slowly, unlike a goal."""
        total = self.ledger.total
        return total["intervals"] >= 3 and total.pace.get("jitter_ms", np.inf) < 500 / total.pace.get(
            "rate_hz", 1
        )

    @property
    def is_placeholder(self) -> bool:
        """Whether it gives only the identity, and its vectors show that to be false."""
        return self._only_identity and not self.subject.settings.fuse and self.flags.lacks_orientation

    def watch(self, samples: Samples) -> Iterator[None]:
        """It yields between its measurements, so that the node can serve a sample meanwhile."""
        subject, tally = self.subject, self.ledger.open
        if self._only_identity:
            self._only_identity = samples.no_orientation is None and not samples.quat[:, :3].any()
        last_log_time_ns, self.last_log_time_ns = self.last_log_time_ns, int(samples.log_time_ns[-1])
        if not (self.last_log_time_ns or samples.stamp_ns[-1] or samples.log_time_ns.any()):
            return  # A table without times.
        self.frames = samples.frames_of(-1)
        self._watched = self._unfinished = True
        self._kept_a_pace = False
        with np.errstate(all="ignore"):
            if holds_a_vector(samples.quat):
                tally.sums["not_a_quaternion"] += len(samples)
            restarts = tally["restarts"]
            seconds, runs = self.timing.add(samples, tally)
            if self.arrivals:
                self.arrivals.add(seconds, samples)
            yield
            columns = usable_columns(samples, seconds, runs, self._refused(samples))
            resumed_s = self._resumed_at(samples, seconds, last_log_time_ns)
            if self.audit and subject.lookback.is_live and (resumed_s or tally["restarts"] > restarts):
                self._start_audit()
            if columns.shape[1]:
                self._jumps.add(columns, tally)
                self._stamp_jumps()
            if self.audit and "gyro" in samples.extras:
                yield from self.audit.add(samples, seconds, runs, resumed_s)

    def _refused(self, samples: Samples) -> Array | None:
        """True for the transforms of a link that tf2 does not take."""
        if self.subject.role is not Role.LINK:
            return None
        squares = np.einsum("ij,ij->i", samples.quat, samples.quat)
        refused: Array = (np.abs(squares - 1) >= LIMITS.tf_squared_length) & (squares > 0)
        self.ledger.open.sums["refused"] += int(np.count_nonzero(refused))
        return refused

    def _resumed_at(self, samples: Samples, seconds: Array, last_log_time_ns: int) -> float:
        """In the node, the seconds at which an IMU came back from a silence; else 0."""
        tally = self.ledger.open
        if not (self.audit and self.subject.lookback.is_live and (tally["gaps"] or tally["restarts"])):
            return 0.0
        waits_ns = np.diff(samples.log_time_ns, prepend=last_log_time_ns or samples.log_time_ns[0])
        rows = np.flatnonzero(waits_ns > LIMITS.restart_s * NS_PER_SECOND)
        return float(seconds[rows[-1]]) if len(rows) else 0.0

    def finish(self) -> None:
        """Judge the last samples without waiting for more."""
        if self._unfinished:
            self._unfinished, tally = False, self.ledger.open
            with np.errstate(all="ignore"):
                self._jumps.finish(tally)
            if self.audit:
                self.audit.finish()
            self._stamp_jumps()

    def _stamp_jumps(self) -> None:
        """In the node, list the new jumps by their stamps, while `timing` still knows those."""
        if self.subject.lookback.is_live and (jumps := self.ledger.open.listed.pop("jumps", None)):
            stamps = self.timing.stamps_ns([jump.at_s for jump in jumps])
            self._latest_jumps += (f"{ns}:{jump.size:.1f}" for ns, jump in zip(stamps, jumps, strict=True))

    def status(self, name: str, *, named: bool, zeroed: bool, node_name: str, behind_s: float) -> Status:
        """The stream's status. Call it once for each report of the node, or at the end of a recording."""
        if not (self.subject.lookback.is_live and self._watched):
            self.finish()
        self._watched = False
        # A robot may have many silent topics, whose status stays the same.
        is_idle = self.ledger.is_quiet and not behind_s
        status = (is_idle and self._idle_status) or self._status(name, named, zeroed, node_name, behind_s)
        says_how_long_ago = any("at_s" in each.numbers for each in status.findings)
        self._idle_status = status if is_idle and not says_how_long_ago else None
        return status

    def _status(self, name: str, named: bool, zeroed: bool, node_name: str, behind_s: float) -> Status:
        recent = self.ledger.close().placed(self.placement)
        subject, values = self.subject, self._values(recent)
        of_audit, measured = self._of_audit(recent, zeroed, node_name)
        # Without its accelerometer, `fuse` gives no orientation: that is one fault.
        is_starved = subject.settings.fuse and any(each.code == "accel_silent" for each in of_audit)
        found = [*self._findings(recent, named, zeroed, node_name)]
        found = [each for each in found if not (is_starved and each.code in ("invalid", "no_orientation"))]
        found += (*self._of_timing(recent, named, behind_s), *of_audit)
        if measured and subject.source.is_message:
            is_unfit, is_checked = any(map(makes_unfit, found)), measured["convention"] == "consistent"
            measured = measured | {"rep_145": "unfit" if is_unfit else "fit" if is_checked else "unchecked"}
        return Status(name, found, values | measured)

    def _of_audit(
        self, recent: Tally, zeroed: bool, node_name: str
    ) -> tuple[list[Finding], dict[str, object]]:
        if not (self.audit and self.ledger.total["samples"]):
            return [], {}
        subject = self.subject
        context = Context(
            subject.topic,
            node_name,
            self.placement,
            subject.lookback.is_live,
            subject.source.is_message,
            takes_a_mount=subject.takes_a_mount and not zeroed,
        )
        is_false = self.is_placeholder or findings.is_no_quaternion(recent)
        return self.audit.report(context, recent["frame_changes"], is_false_quaternion=is_false)

    def _findings(self, recent: Tally, named: bool, zeroed: bool, node_name: str) -> Iterator[Finding]:
        """Findings on the orientation."""
        subject, total = self.subject, self.ledger.total
        if self._is_own_parent:
            if count := recent["samples"]:
                yield finding("own_parent", frame=self.frames.frame_id, samples=count)
            return
        if subject.settings.fuse:
            yield findings.of_fusion(subject.settings)
        yield from findings.of_tilt(self.flags.tilt, recent, subject.tilt_limit_deg(named), self.placement)
        if self.is_placeholder:
            remedy = findings.without_orientation(subject, node_name)
            yield finding("no_orientation", "identity", samples=total["samples"], remedy=remedy)
        elif total["samples"] and not total.usable:
            yield findings.of_no_orientation(
                total, findings.without_orientation(subject, node_name), named=named
            )
        elif findings.is_no_quaternion(recent):
            yield finding("no_orientation", "vector", samples=recent["not_a_quaternion"])
        else:
            # A wheel passes through gimbal lock twice a turn, and markers often have a quaternion of zero.
            is_aside = not (named or subject.source.by_default)
            is_shape = is_aside and not subject.source.stream_per_frame_pair
            yield from findings.of_quaternions(recent, subject, named=named, is_harmless=is_shape)
            yield from of_lock(
                subject, self.flags, recent, self.placement, node_name, is_harmless=is_aside, zeroed=zeroed
            )
            yield from findings.of_steps(recent, self.role, may_jump=may_jump(self.frames.frame_id))
            # A wheel that spins fast also seems to step back.
            if self.is_vital(named):
                yield from findings.of_noise(recent, self.timing.dropouts.pace.period_ns / NS_PER_SECOND)

    def is_vital(self, named: bool) -> bool:
        """Whether a robot depends on it, unlike on a wheel's or a landmark's link of `/tf`."""
        return named or self.subject.source.by_default or self.is_imu_or_odometry

    def _of_timing(self, recent: Tally, named: bool, behind_s: float) -> Iterator[Finding]:
        """A gap or a latency says nothing of the source, if the node's own delay mostly explains it."""
        subject = self.subject
        if self._is_own_parent:
            return
        yield from findings.of_stamps(recent, subject, steady=self.timing.dropouts.steady)
        yield from findings.of_rate(recent, subject.settings.min_rate_hz)
        late_s = self._late_seconds
        is_own_gap, is_own_latency = (0 < each < 2 * behind_s for each in (recent.largest("gaps"), late_s))
        if is_own_gap or is_own_latency or behind_s > subject.settings.stale_seconds:
            yield finding("behind", seconds=behind_s)
        if recent["gaps"] and not is_own_gap:
            yield findings.of_gaps(recent, subject, self.role, named=named, is_aside=not self.is_vital(named))
        if not is_own_latency:
            yield from findings.of_latency(late_s, subject)

    @property
    def _is_own_parent(self) -> bool:
        parent, child = (name.lstrip("/") for name in self.frames)
        return self.subject.source.stream_per_frame_pair and parent == child != ""

    @property
    def has_one_clock(self) -> bool:
        """Whether its stamps advance on one clock, which should be that of the log times."""
        total = self.ledger.total
        is_stamped = total["zero_stamps"] + total["repeated_stamps"] < total["samples"] / 2
        return is_stamped and not (total["restarts"] or self.subject.source.has_own_clock)

    @property
    def _late_seconds(self) -> float:
        """The latency if it is a fault, else 0. A localiser's pose may rightly be late."""
        seconds = self.timing.latency_s or 0.0
        is_late = self.subject.is_sensor and self.has_one_clock and abs(seconds) > LIMITS.late_s
        return seconds if is_late else 0.0

    def _values(self, recent: Tally) -> dict[str, object]:
        total, is_live = self.ledger.total, self.subject.lookback.is_live
        values: dict[str, object] = {name: total.sums[name] for name in COUNTS}
        values |= {"gimbal_lock": self.flags.episodes["gimbal_lock"].open, **recent.pace}
        if self.subject.settings.max_tilt_deg:
            values |= {"tilted": self.flags.tilt.open, "tilt_episodes": total["tilt_episodes"]}
        for kind, episodes in self.flags.episodes.items():
            if is_live and episodes.latest:
                last = episodes.latest[-1]
                values[f"{kind}_start_ns"] = last.start_ns
                values |= {f"{kind}_seconds": last.seconds, f"{kind}_closest_deg": last.closest_deg}
        if not recent["jumps"]:
            self._latest_jumps.clear()
        elif is_live:
            values["latest_jumps"] = " ".join(self._latest_jumps)
        if (latency := self.timing.latency_s) is not None:
            values["stamp_latency_s"] = latency
        return values
