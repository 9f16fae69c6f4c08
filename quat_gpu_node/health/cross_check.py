"""Each IMU of a recording against its other streams: odometry, TF and further IMUs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array, Kind, Want
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import Quaternion, Recipe
from quat_gpu_node.health import findings
from quat_gpu_node.health.imu.convention import of_verdict
from quat_gpu_node.health.imu.windows import lengths, median
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.health.stream import StreamHealth
from quat_gpu_node.health.topic import TopicReport

Mounts = Callable[[str, str], "Quaternion | None"]
"""The orientation of the second frame in the first, by `/tf_static`."""
_TURNING, _LEAST_TURN = math.radians(3), math.radians(30)
_SAME_BODY = 0.7
"""The least correlation of two streams' turns, of either sign."""
_WRONG_MOUNT_DEG = 45.0
_LONGEST_STEP_S = 1.0
_OF_A_FALSE_QUATERNION = {"no_orientation", "frozen", "degrees_as_radians", "not_a_quaternion"}


class _Motion(NamedTuple):
    """A stream under its `order`, `invert` and `convention`."""

    name: str
    stream: StreamHealth
    seconds: Array
    """(N,) log times."""
    heading: Array
    """(N,) radians turned to the left so far."""
    up: Array
    """(3,) the usual vertical in the body's frame, as published."""
    is_doubted: bool


def cross_checked(reports: list[TopicReport], mounts: Mounts) -> list[TopicReport]:
    """The reports, with what the other streams show of each IMU."""
    if not any(report.subject.source.kind is Kind.IMU for report in reports):
        return reports
    with np.errstate(all="ignore"):
        motions = [motion for report in reports for motion in _motions(report)]
        imus = {motion.name: motion for motion in motions if motion.stream.imu}
        return [
            _with_findings(report, _of_imu(report.status, imu, motions, mounts))
            if (imu := imus.get(report.status.name))
            else report
            for report in reports
        ]


def _motions(report: TopicReport) -> Iterator[_Motion]:
    subject = report.subject
    order = subject.source.order if subject.settings.order == "auto" else subject.settings.order
    recipe = Recipe(wxyz=order == "wxyz", invert=subject.settings.invert)
    for pair, each in report.streams.items():
        status, stream = each.status, each.health
        is_odometry = pair.frame_id.endswith("odom") if pair else subject.source.kind is Kind.ODOMETRY
        if not (stream.track and (is_odometry or stream.imu)):
            continue
        seconds, quats, vectors = stream.track.columns()
        if len(seconds) < 2:
            continue
        steps_s = np.diff(seconds)
        if stream.imu and any(item.code in _OF_A_FALSE_QUATERNION for item in status.findings):
            ups = vectors[:, 3:] / lengths(vectors[:, 3:])[:, None]
            turns = (vectors[1:, :3] * ups[1:]).sum(axis=1) * steps_s
        else:
            matrices = subject.device.process(quats, (recipe,), Want.MATRIX).matrix
            step = np.einsum("nij,nkj->nik", matrices[1:, :2], matrices[:-1, :2])
            turns = np.arctan2(step[:, 1, 0] - step[:, 0, 1], step[:, 0, 0] + step[:, 1, 1])
            sign = -1 if subject.settings.convention == "ned_frd" else 1
            turns, ups = sign * turns, sign * matrices[:, 2]
        turns = np.where(np.isfinite(turns) & (steps_s < _LONGEST_STEP_S), turns, 0)
        heading, is_doubted = np.concatenate(((0,), turns.cumsum())), status.level == Level.ERROR
        yield _Motion(status.name, stream, seconds, heading, median(ups), is_doubted)


def _of_imu(status: Status, imu: _Motion, motions: list[_Motion], mounts: Mounts) -> list[Finding]:
    """All its findings."""
    check, found = imu.stream.imu, list(status.findings)
    assert check
    others = [motion for motion in motions if motion is not imu and not motion.is_doubted]
    correlations = [(_correlation(imu, other), other) for other in others]
    agreeing = [other for value, other in correlations if value > _SAME_BODY]
    opposed = [other for value, other in correlations if value < -_SAME_BODY]
    found += _of_clock(imu, others)

    if check.verdict.suspects and bool(agreeing) != bool(opposed):
        left = check.suspects_if(heading_is_right=bool(agreeing))
        if left and "convention" in (item.code for item in found):
            says = f"{(agreeing or opposed)[0].name} turns the {'same' if agreeing else 'other'} way"
            verdict = replace(check.verdict, suspects=left, witness=says)
            found = [item for item in found if item.code not in ("convention", "disagreement", "vector_axes")]
            found[:0] = of_verdict(verdict, check.own, imu.name, "")
    if check.verdict.is_alarm:
        return found
    # An IMU that is outvoted gets this finding itself. Odometry gets none, so there a tie is told here.
    if len(opposed) + any(not other.stream.imu for other in opposed) > len(agreeing):
        message = (
            f"it turns the other way from {' and '.join(other.name for other in opposed)}. Turn the robot "
            "to the left, seen from above: the stream whose yaw then falls is the wrong one"
        )
        found.append(Finding(Level.ERROR, "turns_against", message))
    # Odometry that turns otherwise is another body's, or tells nothing of this one.
    related = [other for value, other in correlations if not abs(value) < _SAME_BODY and not other.stream.imu]
    if related and check.is_as_published:
        found += _of_mount(imu, related[0], mounts)
    return found


def _correlation(one: _Motion, other: _Motion) -> float:
    """Of the turns in each second. NaN if one of them hardly turns."""
    start, end = max(one.seconds[0], other.seconds[0]), min(one.seconds[-1], other.seconds[-1])
    times = np.unique(np.floor(one.seconds[(one.seconds > start + 1) & (one.seconds < end)]))
    turns = np.array([np.diff(np.interp(times, each.seconds, each.heading)) for each in (one, other)])
    turns = turns[:, np.abs(turns).max(axis=0) > _TURNING]
    if turns.shape[1] < 3 or np.abs(turns).sum(axis=1).min() < _LEAST_TURN:
        return math.nan
    # The roots keep a jump from outweighing the rest.
    first, second = np.sign(turns) * np.sqrt(np.abs(turns))
    return float((first * second).sum() / (lengths(first) * lengths(second)))


def _of_mount(imu: _Motion, odometry: _Motion, mounts: Mounts) -> Iterator[Finding]:
    assert imu.stream.track and odometry.stream.track
    base, sensor = odometry.stream.track.frames.child_frame_id, imu.stream.track.frames.frame_id
    if not (base and sensor) or (mount := mounts(base, sensor)) is None:
        return
    x, y, z = up = rotations.to_matrix(mount) @ imu.up
    off = math.degrees(np.arccos(np.clip(up @ odometry.up / (lengths(up) * lengths(odometry.up)), -1, 1)))
    if off > _WRONG_MOUNT_DEG:
        roll, pitch = math.degrees(math.atan2(y, z)), math.degrees(math.atan2(-x, math.hypot(y, z)))
        message = (
            f"with its frame {sensor} as TF places it, {base} moves at a roll of {roll:.0f}° and a pitch of "
            f"{round(pitch)}°, which is {off:.0f}° from {odometry.name}: "
            "fix the mount in the URDF, or frame_id"
        )
        yield Finding(Level.ERROR, "mount", message, {"roll_deg": roll, "pitch_deg": pitch, "off_deg": off})


def _latency(motion: _Motion) -> float | None:
    """Some tools log each message at its stamp."""
    total = motion.stream.ledger.total
    is_known = total["zero_stamps"] + total["repeated_stamps"] < total["samples"] / 2
    return (motion.stream.timing.latency_s or 0.0) if is_known else None


def _of_clock(imu: _Motion, others: list[_Motion]) -> Iterator[Finding]:
    own = _latency(imu)
    apart = [
        (latency - own, other.name)
        for other in others
        if own is not None and (latency := _latency(other)) is not None
    ]
    if apart and min(abs(seconds) for seconds, _ in apart) >= findings.OTHER_CLOCK_S:
        seconds, name = apart[0]
        message = (
            f"its stamps are {abs(seconds):,.0f} s {'ahead of' if seconds > 0 else 'behind'} those of "
            f"{name}, so no filter can combine them: look at use_sim_time, and at the driver's clock"
        )
        yield Finding(Level.ERROR, "other_clock", message, {"seconds": seconds})


def _with_findings(report: TopicReport, found: list[Finding]) -> TopicReport:
    if found == report.status.findings:
        return report
    stream = report.streams[None]
    values = dict(report.status.values)
    if any(item.level == Level.ERROR for item in found):
        values["rep_145"] = "unfit"
    if any(item.code == "convention" and "gyro_error_deg_after" in item.numbers for item in found):
        values["convention"] = "wrong"
    status = Status(report.status.name, found, values)
    return replace(report, status=status, streams={None: stream._replace(status=status)}, details=[status])
