"""Each IMU against the robot's other streams: odometry, TF and further IMUs."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array, Want
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import Quaternion, Recipe
from quat_gpu_node.health import findings
from quat_gpu_node.health.excerpt import Excerpt
from quat_gpu_node.health.imu.convention import of_verdict
from quat_gpu_node.health.imu.windows import lengths, median
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.health.stream import StreamHealth
from quat_gpu_node.health.topic import TopicReport

Mounts = Callable[[str, str], "Quaternion | None"]
"""The orientation of the second frame in the first, by `/tf_static`."""
_TURNING, _LEAST_TURN = math.radians(3), math.radians(30)
_FEWEST_SECONDS, _FEWEST_SECONDS_LIVE, _KEPT_SECONDS_LIVE = 3, 8, 30
"""Of turning. Live, a robot's first few seconds must not decide, and a fix must show soon."""
_REPORTS_A_COMPARISON = 5
_SAME_BODY = 0.7
"""The least correlation of two streams' turns, of either sign."""
_WRONG_MOUNT_DEG = 45.0
_LONGEST_STEP_S = 1.0
_OF_A_FALSE_QUATERNION = {"no_orientation", "frozen", "degrees_as_radians", "not_a_quaternion"}


class _Motion(NamedTuple):
    """A stream under its `order`, `invert` and `convention`."""

    name: str
    stream: StreamHealth
    excerpt: Excerpt
    turns: dict[int, float]
    """Radians to the left, by the second of log time."""
    end_s: float
    up: Array
    """(3,) the usual vertical in the body's frame, as published."""
    is_doubted: bool


class _Outcome(NamedTuple):
    """What the other streams showed of an IMU."""

    findings: list[Finding]
    witness: str = ""
    """The stream that shows which way the body turned, if they all say the same."""
    heading_is_right: bool = True


class _Pair:
    """The seconds in which either of two streams turned. Live they outlast a rest, however long."""

    def __init__(self, *, live: bool) -> None:
        self.correlation = math.nan
        """NaN while one of them has hardly turned."""
        self.right_mount: tuple[str, Quaternion] | None = None
        """The IMU's frame and mount with which their tilts have agreed."""
        self._turns: deque[tuple[float, float]] = deque(maxlen=_KEPT_SECONDS_LIVE if live else None)
        self._fewest = _FEWEST_SECONDS_LIVE if live else _FEWEST_SECONDS
        self._seen: set[int] = set()

    def add(self, one: dict[int, float], other: dict[int, float]) -> None:
        shared = one.keys() & other.keys()
        turns = [(one[second], other[second]) for second in sorted(shared - self._seen)]
        self._seen = shared
        if turning := [both for both in turns if max(map(abs, both)) > _TURNING]:
            self._turns += turning
            first, second = (math.fsum(map(abs, each)) for each in zip(*self._turns, strict=True))
            is_enough = len(self._turns) >= self._fewest and min(first, second) >= _LEAST_TURN
            # The roots keep a jump from outweighing the rest.
            together = sum(math.copysign(math.sqrt(abs(a * b)), a * b) for a, b in self._turns)
            self.correlation = together / math.sqrt(first * second) if is_enough else math.nan


class CrossCheck:
    """Give it all the topics' reports: first to `compare`, then to `with_findings`. Live, once a second.

    A stream is known by its `Excerpt`, so all that was learnt of it ends when its settings change.
    """

    def __init__(self, mounts: Mounts, *, live: bool) -> None:
        self._mounts, self._live = mounts, live
        self.wants_mounts = False
        """Whether it has had an IMU and odometry, and so a use for `/tf_static`."""
        self._steps: dict[Excerpt, int] = {}
        self._reports = 0
        self._pairs: dict[frozenset[Excerpt], _Pair] = {}
        self._suspected: dict[Excerpt, set[str]] = {}
        self._outcomes: dict[Excerpt, _Outcome] = {}

    def compare(self, reports: list[TopicReport]) -> Iterator[None]:
        """Yields wherever it may pause."""
        streams = [
            (each.status, each.health, excerpt)
            for report in reports
            for each in report.streams.values()
            if (excerpt := each.health.excerpt)
        ]
        steps = {excerpt: excerpt.last_step for _, _, excerpt in streams}
        self._reports += 1
        if steps.keys() == self._steps.keys() and (
            self._reports < _REPORTS_A_COMPARISON or steps == self._steps
        ):
            return
        self._steps, self._reports, motions = steps, 0, []
        for each in streams if len(streams) > 1 and any(stream.imu for _, stream, _ in streams) else ():
            motions += _motion(*each)
            yield
        self._pairs = {both: pair for both, pair in self._pairs.items() if both <= steps.keys()}
        robots, outcomes, suspected = _robots(motions), {}, {}
        for imu in (motion for motion in motions if motion.stream.imu):
            own = robots[imu.name]
            others = [
                other
                for other in motions
                if other is not imu
                and not other.is_doubted
                and (own.startswith(robots[other.name]) or robots[other.name].startswith(own))
            ]
            outcome = self._of_imu(imu, others)
            suspected[imu.excerpt] = {finding.code for finding in outcome.findings}
            # Live it takes two comparisons, since one may fall where a played bag loops or a driver starts.
            confirmed = (self._suspected if self._live else suspected).get(imu.excerpt, ())
            outcomes[imu.excerpt] = outcome._replace(
                findings=[finding for finding in outcome.findings if finding.code in confirmed]
            )
            yield
        self._outcomes, self._suspected = outcomes, suspected

    def with_findings(self, report: TopicReport, node_name: str = "") -> TopicReport:
        """The report, with what the other streams show if it is an IMU's."""
        stream = report.streams.get(None)
        excerpt, check = (stream.health.excerpt, stream.health.imu) if stream else (None, None)
        if not (stream and check and excerpt and (outcome := self._outcomes.get(excerpt))):
            return report
        name, found, values = report.status.name, list(report.status.findings), dict(report.status.values)
        if outcome.witness and any(item.code == "convention" for item in found):
            says = f"{outcome.witness} turns the {'same' if outcome.heading_is_right else 'other'} way"
            if left := check.suspects_if(heading_is_right=outcome.heading_is_right):
                verdict = replace(check.verdict, suspects=left, witness=says)
                replaced = ("convention", "disagreement", "vector_axes")
                found = [item for item in found if item.code not in replaced]
                found[:0] = of_verdict(verdict, check.own, name, node_name)
                values["convention"] = verdict.state(check.own)
        # An IMU that disagrees with itself is bound to disagree with the others.
        found += (
            item for item in outcome.findings if item.code == "other_clock" or not check.verdict.is_alarm
        )
        if found == report.status.findings:
            return report
        if any(item.level == Level.ERROR for item in found):
            values["rep_145"] = "unfit"
        status = Status(name, found, values)
        return replace(
            report, status=status, streams={None: stream._replace(status=status)}, details=[status]
        )

    def _of_imu(self, imu: _Motion, others: list[_Motion]) -> _Outcome:
        pairs = [(self._updated_pair(imu, other), other) for other in others]
        agreeing = [other for pair, other in pairs if pair.correlation > _SAME_BODY]
        opposed = [other for pair, other in pairs if pair.correlation < -_SAME_BODY]
        # Live, a stream's latency is of use only while it is as recent as the IMU's.
        is_current = (
            other.stream.timing.dropouts.steady and abs(other.end_s - imu.end_s) < 2 for other in others
        )
        found = _of_clock(
            imu, [o for o, is_so in zip(others, is_current, strict=True) if is_so or not self._live]
        )
        # An IMU that is outvoted gets this finding itself. Odometry gets none, so there a tie is told here.
        if len(opposed) + any(not other.stream.imu for other in opposed) > len(agreeing):
            message = (
                f"it turns the other way from {', '.join(other.name for other in opposed)}. "
                "Turn the robot to the left, seen from above: the stream whose yaw decreases is wrong"
            )
            found.append(Finding(Level.ERROR, "turns_against", message))
        # Odometry that turns otherwise is another body's, or tells nothing of this one.
        for pair, other in pairs if imu.stream.imu and imu.stream.imu.is_as_published else ():
            if not (other.stream.imu or abs(pair.correlation) < _SAME_BODY):
                found += self._of_mount(imu, other, pair)
                break
        if bool(agreeing) == bool(opposed):
            return _Outcome(found)
        return _Outcome(found, (agreeing or opposed)[0].name, bool(agreeing))

    def _updated_pair(self, one: _Motion, other: _Motion) -> _Pair:
        both = frozenset((one.excerpt, other.excerpt))
        if both not in self._pairs:
            self._pairs[both] = _Pair(live=self._live)
        first, second = sorted((one, other), key=lambda motion: motion.name)
        self._pairs[both].add(first.turns, second.turns)
        return self._pairs[both]

    def _of_mount(self, imu: _Motion, odometry: _Motion, pair: _Pair) -> Iterator[Finding]:
        self.wants_mounts = True
        base, sensor = odometry.excerpt.frames.child_frame_id, imu.excerpt.frames.frame_id
        if not (base and sensor) or (mount := self._mounts(base, sensor)) is None:
            return
        x, y, z = up = rotations.to_matrix(mount) @ imu.up
        with np.errstate(all="ignore"):
            cosine = up @ odometry.up / (lengths(up) * lengths(odometry.up))
        off = math.degrees(np.arccos(np.clip(cosine, -1, 1)))
        # A robot that tips over later, or is carried, has the same mount as before.
        if off <= _WRONG_MOUNT_DEG and pair.correlation > _SAME_BODY:
            pair.right_mount = sensor, mount
        if off > _WRONG_MOUNT_DEG and pair.right_mount != (sensor, mount):
            roll, pitch = math.degrees(math.atan2(y, z)), math.degrees(math.atan2(-x, math.hypot(y, z)))
            message = (
                f"if its frame {sensor} is mounted as TF says, then {base} has a roll of {roll:.0f}° and a "
                f"pitch of {round(pitch)}°. That is {off:.0f}° from the tilt in {odometry.name}: "
                "fix the mount in the URDF, or the IMU's frame_id"
            )
            yield Finding(
                Level.ERROR, "mount", message, {"roll_deg": roll, "pitch_deg": pitch, "off_deg": off}
            )


def cross_checked(reports: list[TopicReport], mounts: Mounts) -> list[TopicReport]:
    """A recording's reports, with what the other streams show of each IMU."""
    cross_check = CrossCheck(mounts, live=False)
    for _ in cross_check.compare(reports):
        pass
    return [*map(cross_check.with_findings, reports)]


def _motion(status: Status, stream: StreamHealth, excerpt: Excerpt) -> list[_Motion]:
    """Empty if it has too few samples."""
    seconds, quats, vectors = excerpt.columns()
    if len(seconds) < 2:
        return []
    subject, steps_s = stream.subject, np.diff(seconds)
    with np.errstate(all="ignore"):
        if stream.imu and any(item.code in _OF_A_FALSE_QUATERNION for item in status.findings):
            ups = vectors[:, 3:] / lengths(vectors[:, 3:])[:, None]
            turns = (vectors[1:, :3] * ups[1:]).sum(axis=1) * steps_s
        else:
            order = subject.source.order if subject.settings.order == "auto" else subject.settings.order
            recipe = Recipe(wxyz=order == "wxyz", invert=subject.settings.invert)
            matrices = subject.device.process(quats, (recipe,), Want.MATRIX).matrix
            step = np.einsum("nij,nkj->nik", matrices[1:, :2], matrices[:-1, :2])
            turns = np.arctan2(step[:, 1, 0] - step[:, 0, 1], step[:, 0, 0] + step[:, 1, 1])
            sign = -1 if subject.settings.convention == "ned_frd" else 1
            turns, ups = sign * turns, sign * matrices[:, 2]
        turns = np.where(np.isfinite(turns) & (steps_s < _LONGEST_STEP_S), turns, 0)
        whole = np.unique(np.floor(seconds))[1:]
        in_each = np.diff(np.interp(whole, seconds, np.concatenate(((0,), turns.cumsum()))))
    by_second = dict(zip(map(int, whole), in_each.tolist(), strict=False))
    is_doubted = status.level == Level.ERROR
    return [_Motion(status.name, stream, excerpt, by_second, float(seconds[-1]), median(ups), is_doubted)]


def _robots(motions: list[_Motion]) -> dict[str, str]:
    """By stream, the innermost namespace that has both an IMU and odometry, such as `/rover2/`.

    Two robots that share a network may well turn opposite ways, and run on different clocks.
    """
    namespaces = {}
    for motion in motions:
        is_of_tf = motion.name != motion.stream.subject.topic
        path = "/" + (motion.excerpt.frames.frame_id if is_of_tf else motion.name).lstrip("/")
        namespaces[motion.name] = {path[: end + 1] for end, letter in enumerate(path) if letter == "/"}
    of_imus, of_odometry = (
        {each for motion in motions if bool(motion.stream.imu) == is_imu for each in namespaces[motion.name]}
        for is_imu in (True, False)
    )
    return {name: max(own & of_imus & of_odometry, key=len, default="/") for name, own in namespaces.items()}


def _latency(motion: _Motion) -> float | None:
    """Some tools log each message at its stamp."""
    total = motion.stream.ledger.total
    is_known = total["zero_stamps"] + total["repeated_stamps"] < total["samples"] / 2
    return (motion.stream.timing.latency_s or 0.0) if is_known else None


def _of_clock(imu: _Motion, others: list[_Motion]) -> list[Finding]:
    own = _latency(imu)
    apart = [
        (latency - own, other.name)
        for other in others
        if own is not None and (latency := _latency(other)) is not None
    ]
    if not apart or min(abs(seconds) for seconds, _ in apart) < findings.OTHER_CLOCK_S:
        return []
    seconds, name = apart[0]
    message = (
        f"its stamps are {abs(seconds):,.0f} s {'ahead of' if seconds > 0 else 'behind'} those of "
        f"{name}, so no filter can combine them: check use_sim_time and the driver's clock"
    )
    return [Finding(Level.ERROR, "other_clock", message, {"seconds": seconds})]
