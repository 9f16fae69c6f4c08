"""Each IMU against the robot's other streams, and the links of a TF tree against each other.

Motions are compared only in a recording, and turns once they reach 30° in total. A stream with an error of
its own does not judge the others. `mount` needs `/tf_static`, and odometry with a `child_frame_id`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Want
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import Quaternion, Recipe
from quat_gpu_node.health.catalog import explained, finding
from quat_gpu_node.health.measure.excerpt import Excerpt
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.health.stream import StreamHealth
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.health.topic import StreamReport, TopicReport
from quat_gpu_node.imu.audit import Audit
from quat_gpu_node.imu.estimate import lengths, median
from quat_gpu_node.imu.model import Witness
from quat_gpu_node.timeline.axis import start_text

Mounts = Callable[[str, str], "Quaternion | None"]
"""The orientation of the second frame in the first, by `/tf_static`."""
_SECONDS_FOR_A_SIGN, _SECONDS_FOR_A_SCALE = 3, 8
_LONGEST_STEP_S = 1.0
_OF_A_FALSE_QUATERNION = {"no_orientation", "frozen", "degrees_as_radians", "not_a_quaternion"}


class _StreamMotion(NamedTuple):
    """A stream under its `order`, `invert` and `convention`."""

    name: str
    stream: StreamHealth
    excerpt: Excerpt
    turns: dict[int, float]
    """Radians to the left, by the second of log time."""
    up: Array
    """(3,) the usual vertical in the body's frame, as published."""
    is_doubted: bool


class _Corroboration(NamedTuple):
    """What the other streams showed of an IMU."""

    findings: list[Finding]
    witness: str = ""
    """The stream that shows which way the body turned, if they all say the same."""
    heading_is_right: bool = True


class _Pair:
    """The turns of two streams, in the seconds in which either of them turned."""

    def __init__(self, one: dict[int, float], other: dict[int, float]) -> None:
        rows = [(second, one[second], other[second]) for second in sorted(one.keys() & other.keys())]
        turns = np.reshape([row for row in rows if max(abs(row[1]), abs(row[2])) > LIMITS.moving], (-1, 3))
        self.correlation = self._correlation(turns)
        """The correlation of the two streams' turns. NaN if one of them has hardly turned."""
        self.opposed_from: int | None = None
        """The second from which they turned opposite ways, if only a part of the recording shows that."""
        self.factor = 1.0
        """How far the second turns for each turn of the first, where that shows."""
        length = LIMITS.compared_seconds
        for start in range(0, len(turns) - length, length // 2):
            if self._correlation(turns[start : start + length]) < -LIMITS.same_body_in_a_part:
                if not self.correlation < -LIMITS.same_body_in_a_part:
                    self.correlation, self.opposed_from = -1.0, int(turns[start, 0])
                break
        both = turns[turns[:, 1] * turns[:, 2] > 0]
        if len(both) >= _SECONDS_FOR_A_SCALE:
            # A delay between the streams spreads the ratios, and a wheel that slips changes only some.
            low, middle, high = np.sort(both[:, 2] / both[:, 1])[np.array((1, 2, 3)) * len(both) // 4]
            self.factor = float(middle) if low > 1 or high < 1 else 1.0

    def _correlation(self, turns: Array) -> float:
        first, second = np.abs(turns[:, 1:]).sum(axis=0)
        if len(turns) < _SECONDS_FOR_A_SIGN or min(first, second) < LIMITS.least_turn:
            return math.nan
        # The roots keep a jump from outweighing the rest.
        products = turns[:, 1] * turns[:, 2]
        return float(np.copysign(np.sqrt(np.abs(products)), products).sum() / math.sqrt(first * second))


def compare_motions(reports: list[TopicReport], mounts: Mounts) -> dict[StreamHealth, _Corroboration]:
    """What the other streams of a recording show of each IMU."""
    streams = [each for report in reports for each in report.streams.values() if each.health.excerpt]
    if len(streams) < 2 or not any(each.health.audit for each in streams):
        return {}
    motions = [motion for each in streams for motion in _motion(*each)]
    robots, outcomes = _robots(motions), {}
    for imu in (motion for motion in motions if motion.stream.audit):
        own = robots[imu.name]
        others = [
            other
            for other in motions
            if other is not imu
            and not other.is_doubted
            and (own.startswith(robots[other.name]) or robots[other.name].startswith(own))
        ]
        outcomes[imu.stream] = _of_imu(imu, others, mounts)
    return outcomes


def with_peers(
    reports: list[TopicReport], outcomes: Mapping[StreamHealth, _Corroboration]
) -> list[TopicReport]:
    """The reports, with what the other streams show. `outcomes` are from `compare_motions`."""
    streams = [each for report in reports for each in report.streams.values()]
    judged = []
    for report in reports:
        for pair, (status, stream) in report.streams.items():
            if stream.audit:
                found = [_unless_completed(each, stream, streams) for each in status.findings]
                found, values = _corroborated(found, stream.audit, outcomes.get(stream))
                if found != status.findings:
                    report = report.with_findings(pair, found, **values)
        judged.append(report)
    return judged


def _corroborated(
    found: list[Finding], audit: Audit, outcome: _Corroboration | None
) -> tuple[list[Finding], dict[str, object]]:
    values: dict[str, object] = {}
    if not outcome:
        return found, values
    if outcome.witness and audit.model and audit.model.causes:
        before, now, values = audit.heed(Witness(outcome.witness, turns_alike=outcome.heading_is_right))
        found = [*(each for each in found if each not in before), *now]
    if audit.model and audit.model.is_sound:
        found += outcome.findings
    return found, values


def _unless_completed(found: Finding, imu: StreamHealth, streams: list[StreamReport]) -> Finding:
    """A part of an IMU is not missing if another topic has it."""
    if found.code not in ("no_orientation", "gyro_dead", "accel_dead"):
        return found
    for _, other in streams:
        if other.audit and imu.audit and other is not imu:
            # A filter's output has the frame of its raw input.
            is_filtered = imu.is_placeholder and other.has_orientation and other.frames == imu.frames
            is_split = {imu.audit.absent_part, other.audit.absent_part} == {"gyro", "accel"}
            if (
                is_filtered
                if found.code == "no_orientation"
                else is_split and found.code.startswith(imu.audit.absent_part)
            ):
                return explained(found, f"{other.subject.topic} has it")
    return found


def _of_imu(imu: _StreamMotion, others: list[_StreamMotion], mounts: Mounts) -> _Corroboration:
    pairs = [(_Pair(imu.turns, other.turns), other) for other in others]
    agreeing = [(pair, other) for pair, other in pairs if pair.correlation > LIMITS.same_body]
    opposed = [(pair, other) for pair, other in pairs if pair.correlation < -LIMITS.same_body]
    found = [*_of_turn_scale(imu, agreeing)]
    # An IMU that is outvoted gets this finding itself. Odometry gets none, so there a tie is told here.
    if len(opposed) + any(not other.stream.audit for _, other in opposed) > len(agreeing):
        names = ", ".join(other.name for _, other in opposed)
        if (second := opposed[0][0].opposed_from) and (placement := imu.stream.placement):
            at_s = float(placement.of_samples(np.zeros(1, np.int64), np.array([second * NS_PER_SECOND]))[0])
            found.append(
                finding("turns_against", others=names, when=f", first at {start_text(at_s)}", at_s=at_s)
            )
        else:
            found.append(finding("turns_against", others=names, when=""))
    # Odometry that turns otherwise is another body's, or tells nothing of this one.
    for pair, other in pairs if not imu.stream.subject.is_ned else ():
        if not (other.stream.audit or abs(pair.correlation) < LIMITS.same_body):
            found += _of_mount(imu, other, mounts)
            break
    if bool(agreeing) == bool(opposed):
        return _Corroboration(found)
    return _Corroboration(found, (agreeing or opposed)[0][1].name, bool(agreeing))


def _of_mount(imu: _StreamMotion, odometry: _StreamMotion, mounts: Mounts) -> Iterator[Finding]:
    base, sensor = odometry.excerpt.frames.child_frame_id, imu.excerpt.frames.frame_id
    if not (base and sensor) or (mount := mounts(base, sensor)) is None:
        return
    x, y, z = up = rotations.to_matrix(mount) @ imu.up
    with np.errstate(all="ignore"):
        cosine = up @ odometry.up / (lengths(up) * lengths(odometry.up))
    off = math.degrees(np.arccos(np.clip(cosine, -1, 1)))
    if off > LIMITS.wrong_mount_deg:
        roll, pitch = math.degrees(math.atan2(y, z)), math.degrees(math.atan2(-x, math.hypot(y, z)))
        yield finding(
            "mount",
            roll_deg=roll,
            pitch_deg=round(pitch, 1) + 0.0,
            off_deg=off,
            sensor=sensor,
            base=base,
            other=odometry.name,
        )


def _motion(status: Status, stream: StreamHealth) -> list[_StreamMotion]:
    """A stream's turns and its usual vertical. Empty if it has too few samples."""
    excerpt = stream.excerpt
    assert excerpt
    seconds, quats, vectors = excerpt.columns()
    if len(seconds) < 2:
        return []
    subject, steps_s = stream.subject, np.diff(seconds)
    with np.errstate(all="ignore"):
        if vectors.shape[1] == 6 and any(each.code in _OF_A_FALSE_QUATERNION for each in status.findings):
            ups = vectors[:, 3:] / lengths(vectors[:, 3:])[:, None]
            turns = (vectors[1:, :3] * ups[1:]).sum(axis=1) * steps_s
        else:
            recipe = Recipe(wxyz=subject.order == "wxyz", invert=subject.settings.invert)
            matrices = subject.device.process(quats, (recipe,), Want.MATRIX).matrix
            step = np.einsum("nij,nkj->nik", matrices[1:, :2], matrices[:-1, :2])
            turns = np.arctan2(step[:, 1, 0] - step[:, 0, 1], step[:, 0, 0] + step[:, 1, 1])
            sign = -1 if subject.is_ned else 1
            turns, ups = sign * turns, sign * matrices[:, 2]
        turns = np.where(np.isfinite(turns) & (steps_s < _LONGEST_STEP_S), turns, 0)
        whole = np.unique(np.floor(seconds))[1:]
        in_each = np.diff(np.interp(whole, seconds, np.concatenate(((0,), turns.cumsum()))))
    by_second = dict(zip(map(int, whole), in_each.tolist(), strict=False))
    is_doubted = status.level == Level.ERROR
    return [_StreamMotion(status.name, stream, excerpt, by_second, median(ups), is_doubted)]


def _robots(motions: list[_StreamMotion]) -> dict[str, str]:
    """By stream, the innermost namespace that has both an IMU and odometry, such as `/rover2/`.

    Two robots that share a network may well turn opposite ways, and run on different clocks.
    """
    namespaces = {}
    for motion in motions:
        is_of_tf = motion.name != motion.stream.subject.topic
        path = "/" + (motion.excerpt.frames.frame_id if is_of_tf else motion.name).lstrip("/")
        namespaces[motion.name] = {path[: end + 1] for end, letter in enumerate(path) if letter == "/"}
    of_imus, of_odometry = (
        {
            each
            for motion in motions
            if bool(motion.stream.audit) == is_imu
            for each in namespaces[motion.name]
        }
        for is_imu in (True, False)
    )
    return {name: max(own & of_imus & of_odometry, key=len, default="/") for name, own in namespaces.items()}


def _of_turn_scale(imu: _StreamMotion, agreeing: list[tuple[_Pair, _StreamMotion]]) -> Iterator[Finding]:
    alike = [abs(math.log(pair.factor)) < math.log(LIMITS.turn_scale) for pair, _ in agreeing]
    witness = next(
        (
            other.name
            for (_, other), is_so in zip(agreeing, alike, strict=True)
            if is_so and other.stream.audit
        ),
        "",
    )
    # Of two IMUs that agree, the first tells it for both.
    for (pair, other), is_so in () if "" < witness < imu.name else zip(agreeing, alike, strict=True):
        if not (is_so or other.stream.audit):
            yield finding(
                "turn_scale",
                "odometry" * bool(witness),
                factor=pair.factor,
                other=other.name,
                witness=witness,
            )
            return
