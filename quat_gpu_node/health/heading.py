"""Each IMU's heading against its gyro and the GPS course, and its mount against how the robot drives.

The course and the mount are not judged if the odometry moves sideways, or if the body leans into its
accelerations. Without odometry, the robot must drive in more than one direction. A current changes a boat's
course by direction, so that is a finding only if the gyro confirms it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Want
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import Recipe
from quat_gpu_node.estimators.course import Course, fit_course
from quat_gpu_node.estimators.heading import Bend, Turns, find_pulls, fit_bend
from quat_gpu_node.estimators.motion import Motion, unit
from quat_gpu_node.estimators.mount import Mount, fit_mount, leans
from quat_gpu_node.health.catalog import finding
from quat_gpu_node.health.cross_check import Mounts
from quat_gpu_node.health.measure.excerpt import Excerpt
from quat_gpu_node.health.measure.travel import Travel
from quat_gpu_node.health.role import Subject
from quat_gpu_node.health.status import Advice, Finding, Level
from quat_gpu_node.health.stream import StreamHealth
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.health.topic import TopicReport

_SPOILING = {
    "convention",
    "disagreement",
    "degrees_as_radians",
    "not_a_quaternion",
    "frozen",
    "gyro_dead",
    "axes_mismatch",
}
_SPOILING |= {"turns_against", "orientation_noise", "delay"}
"""Beside one of these findings, neither the heading nor the gyro means what it should."""
_FLU_FROM_FRD = rotations.to_matrix(rotations.FLU_FROM_FRD)
_LEVEL = 0.7
"""The least level part of an axis that has a heading."""


@dataclass(frozen=True)
class Heading:
    """What the motion has shown of one IMU, in FLU and under its settings for the world."""

    motion: Motion
    mount: Mount | None = None
    speed_topic: str = ""
    has_odometry: bool = False
    """The speed has a sign, so reversing shows."""
    base_frame: str = "base_link"
    stated_mount: Array | None = None
    """(3, 3) as in `Mount`, by the settings or else by TF."""
    course: Course | None = None
    fix_topic: str = ""
    course_log_ns: Array | None = None
    """The log time of each of the course's stretches."""
    forward: Array | None = None
    """(3,) the axis whose heading is compared with the course."""
    forward_bound: float = 0.0
    bend: Bend | None = None
    pulls: tuple[float, ...] = ()
    """The angles by which the heading moved without the gyro."""

    @cached_property
    def up(self) -> Array:
        return self.motion.up

    @property
    def is_steady(self) -> bool:
        """Whether it moves only with the gyro."""
        return not any(abs(angle) > LIMITS.pulled_heading for angle in self.pulls)

    @property
    def drifts(self) -> bool:
        """From the course."""
        course = self.course
        return bool(course and abs(course.drift) - course.drift_bound > 2 * LIMITS.wrong_heading)

    @property
    def mount_error(self) -> float:
        """By how much the stated X axis, or else the sensor's, lies to the left of the measured one."""
        stated = np.eye(3) if self.stated_mount is None else self.stated_mount
        x, y, _ = self.mount.matrix @ stated[0] if self.mount else np.zeros(3)
        return math.atan2(y, x) if math.hypot(x, y) > _LEVEL else 0.0


def with_heading(report: TopicReport, heading: Heading | None) -> TopicReport:
    """An IMU's report with its findings on the heading, and the value `heading`."""
    if not (imu := _imu_of(report)):
        return report
    cause, found = relative_because(imu), []
    if heading:
        found = [*_of_gyro(heading), *_of_mount(heading, imu.subject)]
        found += _of_course(heading, imu.subject, cause)
    if any(each.level and each.code.startswith("heading") for each in found):
        state = "wrong"
    elif cause:
        state = "relative"
    else:
        state = "consistent" if heading and _agrees(heading) else "unchecked"
    own = report.streams[None].status.findings
    values = {"heading": state}
    if heading and "rep_145" in report.status.values and _is_not_from_east(heading, found):
        values["rep_145"] = "unfit"
    return report.with_findings(None, [*own, *found], **values)


def _is_not_from_east(heading: Heading, found: list[Finding]) -> bool:
    """A heading that is only bent is inexact, but it still counts from east, as REP 145 asks."""
    offsets_deg = [
        each.numbers["offset_deg"] for each in found if each.level and each.code == "heading_offset"
    ]
    return any(heading.drifts or abs(math.radians(each)) > LIMITS.wrong_heading for each in offsets_deg)


def measure_heading(report: TopicReport, travel: Travel, mounts: Mounts) -> Heading | None:
    """What a recording shows of a topic's heading, if it is an IMU's."""
    imu = _imu_of(report)
    if not (imu and (excerpt := imu.excerpt)):
        return None
    if any(each.level and each.code in _SPOILING for each in report.status.findings):
        return None
    table, subject = excerpt.longest_run(), imu.subject
    if table.shape[1] < 12 or len(table) < 2:
        return None
    motion = _motion(table, subject, has_orientation=imu.has_orientation)
    known = Heading(motion)
    if not subject.settings.fuse or subject.settings.mag_topic:
        with np.errstate(all="ignore"):
            turns = Turns.of(motion)
            known = replace(known, bend=fit_bend(turns), pulls=tuple(find_pulls(turns)[1]))

    odometries = [*travel.odometry(subject.topic, table[:, :2])]
    tracks = [*travel.fixes(subject.topic, table[:, :2])]
    speeds = [(each.topic, each.base_frame, each.speed) for each in odometries if each.speed]
    goes_sideways = bool(odometries and not speeds)
    speeds += [(topic, "", fixes.speed()) for topic, fixes in tracks]
    # A slow robot on bumps tilts more than it accelerates, but then it has wheels.
    if goes_sideways or (tracks and not odometries and leans(motion, speeds[0][2])):
        speeds, tracks = [], []
    for topic, base, speed in speeds:
        if known.mount and known.mount.yaw_bound < LIMITS.wrong_heading / 2:
            break
        with np.errstate(all="ignore"):
            mount = fit_mount(motion, speed)
        if mount and (not known.mount or mount.yaw_bound < known.mount.yaw_bound):
            known = replace(known, mount=mount, speed_topic=topic, has_odometry=speed.is_signed)
            known = replace(known, base_frame=base or known.base_frame)
    known = replace(known, stated_mount=_stated_mount(subject, known.base_frame, excerpt, mounts))

    forward, bound = _forward(known)
    wheels = sorted((topic != known.speed_topic, topic, s) for topic, _, s in speeds if s.is_signed)
    for topic, fixes in tracks if forward is not None else ():
        assert forward is not None
        with np.errstate(all="ignore"):
            course = fit_course(motion, forward, fixes, wheels[0][2] if wheels else None, known.bend)
        if course:
            log_ns = (np.interp(course.times, table[:, 1], table[:, 0]) * NS_PER_SECOND).astype(np.int64)
            known = replace(known, course=course, fix_topic=topic, course_log_ns=log_ns)
            known = replace(known, forward=forward, forward_bound=bound)
            break
    return known


def _stated_mount(subject: Subject, base_frame: str, excerpt: Excerpt, mounts: Mounts) -> Array | None:
    settings = subject.settings
    if any(settings.mount_rpy_deg):
        return rotations.to_matrix(rotations.from_rpy_deg(settings.mount_rpy_deg))
    base, sensor = settings.target_frame or base_frame, settings.source_frame or excerpt.frames.frame_id
    mount = mounts(base, sensor) if sensor and (settings.target_frame or not subject.is_ned) else None
    # TF describes the sensor's raw axes.
    return None if mount is None else rotations.to_matrix(mount) @ _axes(subject)


def relative_because(imu: StreamHealth) -> str:
    """Why its heading is not meant to count from east. Empty if it is."""
    settings = imu.subject.settings
    if settings.fuse and not settings.mag_topic:
        return "fuse has no magnetometer"
    if settings.zero in ("heading", "attitude"):
        return f"zero is {settings.zero}"
    return "its covariance says so" if imu.audit and imu.audit.fields.yaw_variance > 1 else ""


def _imu_of(report: TopicReport) -> StreamHealth | None:
    stream = report.streams.get(None)
    return stream.health if stream and stream.health.audit else None


def _axes(subject: Subject) -> Array:
    return _FLU_FROM_FRD if subject.is_ned else np.eye(3)


def _motion(table: Array, subject: Subject, *, has_orientation: bool) -> Motion:
    settings, axes = subject.settings, _axes(subject)
    attitude = np.full((len(table), 3, 3), np.nan)
    if has_orientation:
        recipe = Recipe(wxyz=subject.order == "wxyz", invert=settings.invert)
        matrices = subject.device.process(table[:, 2:6], (recipe,), Want.MATRIX).matrix
        world = [rotations.from_rpy_deg(settings.world_rpy_deg), *[rotations.ENU_FROM_NED] * subject.is_ned]
        attitude = rotations.to_matrix(rotations.product(*world)) @ matrices.reshape(-1, 3, 3) @ axes
    signs = np.diag(axes)
    return Motion(table[:, 1], attitude, table[:, 6:9] * signs, table[:, 9:12] * signs)


def _forward(heading: Heading) -> tuple[Array | None, float]:
    """The robot's X in the sensor's axes, and its bound. A stated mount is trusted if driving allows it."""
    mount, stated = heading.mount, heading.stated_mount
    if mount and (stated is None or abs(heading.mount_error) > mount.yaw_bound or _is_tipped(heading)):
        return mount.matrix[0], mount.yaw_bound
    forward = np.eye(3)[0] if stated is None else stated[0]
    level = forward - heading.up * (forward @ heading.up)
    return unit(level) if np.linalg.norm(level) > _LEVEL else None, 0.0


def _is_tipped(heading: Heading) -> bool:
    up = np.eye(3)[2] if heading.stated_mount is None else heading.stated_mount[2]
    return bool(up @ heading.up < math.cos(math.radians(LIMITS.wrong_mount_deg)))


def _is_bent(bend: Bend) -> bool:
    return bend.size - bend.size_bound > LIMITS.bent_heading


def _agrees(heading: Heading) -> bool:
    course = heading.course
    return bool(course and abs(course.offset) + course.offset_bound < 3 * LIMITS.wrong_heading)


def _of_gyro(heading: Heading) -> Iterator[Finding]:
    if pulls := [abs(angle) for angle in heading.pulls if abs(angle) > LIMITS.pulled_heading]:
        yield finding("heading_moves", count=len(pulls), largest_deg=math.degrees(max(pulls)))
    elif heading.bend and _is_bent(heading.bend):
        yield finding("heading_bent", size_deg=math.degrees(heading.bend.size))


def _of_mount(heading: Heading, subject: Subject) -> Iterator[Finding]:
    mount, off, is_tipped = heading.mount, heading.mount_error, _is_tipped(heading)
    is_stated = heading.stated_mount is not None
    if not mount:
        return
    # To a GPS, a robot that only reverses looks like one whose IMU points backwards.
    doubt = min(abs(off), math.pi if heading.has_odometry else math.pi - abs(off))
    if doubt - mount.yaw_bound < LIMITS.wrong_heading and not is_tipped:
        return
    angles = [round(angle, 1) + 0.0 for angle in rotations.matrix_to_rpy_deg(mount.matrix)]
    settings: dict[str, object] = {"mount_rpy_deg": angles}
    advice = Advice.to_set(subject.topic, ("mount",), "the sensor is mounted otherwise", settings)
    is_of_tf = is_stated and not any(subject.settings.mount_rpy_deg)
    yield finding(
        "mount_yaw",
        "tf" if is_of_tf else "" if is_stated else "unset",
        advice=[] if is_of_tf else [advice],
        roll_deg=angles[0],
        pitch_deg=angles[1],
        yaw_deg=angles[2],
        off_deg=math.degrees(
            mount.angle_to(np.eye(3) if heading.stated_mount is None else heading.stated_mount)
        ),
        other=heading.speed_topic,
        remedy=advice.how(subject.topic, ""),
    )


def _of_course(heading: Heading, subject: Subject, relative: str) -> Iterator[Finding]:
    if not (course := heading.course):
        return
    facts: dict[str, Any] = {
        name + "_deg": math.degrees(getattr(course, name)) for name in ("offset", "lowest", "highest")
    }
    bound = math.hypot(course.offset_bound, heading.forward_bound)
    doubt = min(abs(course.offset), math.pi if course.has_odometry else math.pi - abs(course.offset))
    is_off = doubt - bound > LIMITS.wrong_heading
    # A current also turns the course by direction, but then the gyro agrees with the heading.
    may_vary = course.has_odometry or (heading.bend and _is_bent(heading.bend))
    varies = may_vary and course.highest - course.lowest - course.range_bound > 2 * LIMITS.wrong_heading
    drifts = heading.drifts
    if not (is_off or varies or drifts):
        return
    world = [*subject.settings.world_rpy_deg]
    world[2] = round((world[2] + facts["offset_deg"] + 180) % 360 - 180, 1)
    advice = Advice.to_set(subject.topic, ("heading",), "yaw counts from elsewhere", {"world_rpy_deg": world})
    is_mount_open = not heading.mount and heading.stated_mount is None
    cases = {"relative": relative, "drifts": drifts, "varies": varies, "or_mount": is_mount_open, "": True}
    case = next(name for name, holds in cases.items() if holds)
    yield finding(
        "heading_offset",
        case,
        level=Level.OK if relative else None,
        advice=[] if case else [advice],
        **facts,
        bound_deg=math.degrees(bound),
        drift_deg=math.degrees(course.drift),
        other=heading.fix_topic,
        cause=relative,
        remedy=advice.how(subject.topic, ""),
    )
