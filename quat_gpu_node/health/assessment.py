"""The topics' own reports, put together: the one entry point of the node and of `check`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from quat_gpu_node.finding import Finding, explained
from quat_gpu_node.health.drive import with_drive
from quat_gpu_node.health.recording import judge_recording
from quat_gpu_node.health.stream import StreamHealth
from quat_gpu_node.health.topic import StreamReport, TopicReport
from quat_gpu_node.imu.drive import Drive, Mounts, relative_because
from quat_gpu_node.imu.travel import Travel


class Recording(NamedTuple):
    """What a recording holds besides the topics that are checked."""

    mounts: Mounts
    travel: Travel
    dropouts: Sequence[tuple[float, float]] = ()
    """Those that its logger noted, as their starts on the recording's axis and their lengths."""
    start_s: float = 0.0
    """Where the part that was read begins."""


class Assessment(NamedTuple):
    topics: list[TopicReport]
    findings: list[Finding]
    """Of the recording as a whole."""
    drives: dict[str, Drive]
    """By IMU, where its readings can be trusted."""


def assess(topics: list[TopicReport], recording: Recording | None = None) -> Assessment:
    """Without a `recording`, as in the node, no stream's motion is compared with another's."""
    streams = [each for report in topics for each in report.streams.values()]
    judged, drives = [], {}
    for report in topics:
        if (whole := report.streams.get(None)) and (audit := whole.health.audit):
            is_relative = relative_because(report.subject.settings, audit.fields.yaw_variance)
            found = whole.status.findings
            values: dict[str, object] = {"heading": "relative" if is_relative else "unchecked"}
            if recording:
                found, more, drive = with_drive(whole.health, found, recording.travel, recording.mounts)
                values |= more
                if drive:
                    drives[report.subject.topic] = drive
            found = [_unless_completed(each, whole.health, streams) for each in found]
            report = report.with_findings(None, found, **values)
        judged.append(report)
    of_all = judge_recording(judged, recording.dropouts, recording.start_s) if recording else []
    return Assessment(judged, of_all, drives)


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
