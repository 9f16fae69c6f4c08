"""Each IMU of a recording against its odometry and GPS: the findings of `imu/drive.py`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from quat_gpu_node.compute.rotations import matrix_to_rpy_deg
from quat_gpu_node.finding import Advice, Finding, Level, finding
from quat_gpu_node.health.stream import StreamHealth
from quat_gpu_node.imu.drive import (
    GROSS_TILT,
    GROSS_YAW,
    TURN_SCALE,
    WRONG_ANGLE,
    Drive,
    Mounts,
    fit_drive,
    has_iron,
    is_readable,
    relative_because,
    stated_mount,
)
from quat_gpu_node.imu.estimate import FEWEST_BLOCKS, Estimate
from quat_gpu_node.imu.motion import Motion, interpolated
from quat_gpu_node.imu.mount import Mount
from quat_gpu_node.imu.remedies import NEGATED, undoing
from quat_gpu_node.imu.travel import Travel
from quat_gpu_node.imu.witnesses import Wheels, examine_gps, examine_odometry, testimony
from quat_gpu_node.settings import Settings

_FAR_MORE = 5


@np.errstate(all="ignore")
def with_drive(
    imu: StreamHealth, found: list[Finding], travel: Travel, mounts: Mounts
) -> tuple[list[Finding], dict[str, object], Drive | None]:
    """An IMU's findings and further values, under what its witnesses say; and its drive."""
    audit, subject, settings = imu.audit, imu.subject, imu.subject.settings
    values: dict[str, object] = {}
    if not (audit and audit.model and len((motion := Motion.of(audit.model)).time) > FEWEST_BLOCKS):
        return found, values, None
    odometries, tracks = travel.beside(subject.topic)
    wheels = [examine_odometry(motion, each) for each in odometries]
    receivers = [examine_gps(motion, each) for each in tracks]
    if wheels or receivers:
        old, new, values = audit.heed(testimony(audit.model.table.blocks, wheels, receivers))
        found = [each for each in found if each.code not in {replaced.code for replaced in old}]
        found, values, motion = [*found, *new, *_of_odometry(wheels)], dict(values), Motion.of(audit.model)
    if not is_readable(audit.model):
        return found, values, None

    drive = fit_drive(
        motion,
        wheels,
        receivers,
        partial(stated_mount, settings, subject.is_ned, imu.frames.frame_id, mounts),
    )
    drive = replace(drive, has_iron=has_iron(audit.model))
    relative = relative_because(settings, audit.fields.yaw_variance, audit.model)
    of_mount = [*_of_mount(drive, subject.topic)]
    of_heading = [*_of_bend(drive), *_of_course(drive, subject.topic, settings, relative)]
    if any(each.advice for each in of_mount) and any(each.level for each in of_heading):
        # Either setting alone may take the yaw further from the truth. `calibrate` gives both.
        of_mount, of_heading = (
            [replace(each, advice=()) for each in some] for some in (of_mount, of_heading)
        )
    error = drive.heading_error
    if any(each.level for each in of_heading):
        values["heading"] = "wrong"
    elif error and abs(error.value) + error.bound < GROSS_TILT and not of_heading:
        values["heading"] = "consistent"
    elif relative and of_heading:
        values["heading"] = "relative"
    if of_mount:  # It says more than that the sensor is not upright.
        found = [each for each in found if each.code != "not_upright"]
    return [*found, *_of_turns(drive, subject.topic, settings), *of_mount, *of_heading], values, drive


def _of_odometry(wheels: list[Wheels]) -> Iterator[Finding]:
    for odometry, fault in ((each.odometry, each.fault) for each in wheels if each.fault):
        yield finding(
            "odometry_broken",
            "still" if fault == "still" else "",
            other=odometry.topic,
            rate=odometry.fastest_turn,
        )


def _of_turns(drive: Drive, topic: str, settings: Settings) -> Iterator[Finding]:
    # A steady reading may be a bias, so it does not count as a turn.
    rates, steps = np.nan_to_num(drive.motion.turn_rate), np.nan_to_num(drive.motion.step_s)
    own = np.ptp(np.cumsum((rates - np.median(rates)) * steps))
    for wheels in drive.wheels:
        turns, other = wheels.by_gyro, wheels.odometry.topic
        # Only while the IMU gave data.
        ends = drive.motion.time - np.array([steps, np.zeros(len(steps))])
        before, after = interpolated(wheels.speed.time, wheels.odometry.yaw, ends)
        theirs = np.ptp(np.nancumsum(after - before))
        if not (turns or wheels.fault) and theirs > max(math.pi, _FAR_MORE * own):
            own_deg, other_deg = math.degrees(own), math.degrees(theirs)
            yield finding("odometry_differs", "still", other=other, own_deg=own_deg, other_deg=other_deg)
        if wheels.fault or not turns:
            continue
        if drive.has_negated_force:
            changes = undoing(settings, "accel", axes=NEGATED)
            advice = Advice.to_set(topic, ("negated_accelerometer",), "the accelerometer is negated", changes)
            yield finding(
                "odometry_differs", "force", advice=[advice], other=other, remedy=advice.how(topic, "")
            )
            return
        if turns.is_opposed:
            yield finding("odometry_differs", other=other)
        elif turns.gain.exceeds(0, np.clip(turns.gain.value, 1 / TURN_SCALE, TURN_SCALE)):
            yield finding("odometry_differs", "scale", other=other, factor=turns.gain.value)
    if drive.speed and not drive.speed.averaged_s and drive.is_half_turned and drive.stated.source:
        yield finding("odometry_differs", "speed", other=drive.speed.topic, source=drive.stated.source)


def _of_mount(drive: Drive, topic: str) -> Iterator[Finding]:
    mount, source = drive.mount, drive.stated.source
    if isinstance(mount, Mount) and not drive.has_moved:
        assert drive.mount_error
        assert drive.speed
        tilt, yaw = drive.mount_error
        if drive.is_half_turned and drive.mount_doubt:
            return
        if not (tilt.exceeds(WRONG_ANGLE) or yaw.exceeds(WRONG_ANGLE)):
            return
        angles = [round(angle, 1) + 0.0 for angle in matrix_to_rpy_deg(mount.matrix)]
        advice = Advice.to_set(
            topic, ("mount",), "the sensor is mounted otherwise", {"mount_rpy_deg": angles}
        )
        yield finding(
            "mount",
            "" if source else "unset",
            level=Level.ERROR if source and drive.is_gross else None,
            advice=[] if drive.mount_doubt or not drive.stated.is_the_output else [advice],
            roll_deg=angles[0],
            pitch_deg=angles[1],
            yaw_deg=angles[2],
            off_deg=math.degrees(min(math.hypot(tilt.value, yaw.value), math.pi)),
            other=drive.speed.topic,
            source=source,
            remedy=drive.mount_doubt or "run quat-gpu calibrate",
        )
    elif source and drive.tilts and max(drive.tilts) > GROSS_TILT + WRONG_ANGLE / 2:
        yield finding("mount", "tilt", off_deg=math.degrees(max(drive.tilts)), source=source)


def _of_bend(drive: Drive) -> Iterator[Finding]:
    bend, course = drive.bend, drive.course
    if drive.drifts:
        return
    if isinstance(bend, Estimate) and bend.exceeds(WRONG_ANGLE):
        yield finding("heading_bent", size_deg=math.degrees(bend.value), other="the gyro")
    # A current also turns the course by direction, but not where wheels give the speed.
    elif course and drive.speed and not drive.speed.averaged_s and course.bend.exceeds(WRONG_ANGLE):
        other = f"the GPS course in {course.topic}"
        yield finding("heading_bent", size_deg=math.degrees(course.bend.value), other=other)


def _of_course(drive: Drive, topic: str, settings: Settings, relative: str) -> Iterator[Finding]:
    course, error = drive.course, drive.heading_error
    if not (course and error and (error.exceeds(WRONG_ANGLE) or drive.drifts)):
        return
    is_measured = isinstance(drive.mount, Mount)
    if is_measured and drive.is_heading_right_as_stated:
        return
    # To a GPS alone, a robot that only reverses looks like one whose heading is half a turn off.
    if not is_measured and drive.speed and drive.speed.averaged_s and abs(error.value) > math.pi - GROSS_YAW:
        return
    world: dict[str, object] = {"world_rpy_deg": drive.world_after(settings)}
    advice = Advice.to_set(topic, ("heading",), "yaw counts from elsewhere", world)
    if relative:
        case, level = "relative", Level.OK
    else:
        case, level = (
            "drifts" if drive.drifts else "",
            Level.ERROR
            if error.exceeds(GROSS_YAW - drive.drifts * abs(course.drift.value) / 2)
            else Level.WARN,
        )
    yield finding(
        "heading_offset",
        case,
        level=level,
        advice=[advice] if drive.needs_world and not (case or drive.world_doubt) else [],
        offset_deg=math.degrees(error.value),
        bound_deg=math.degrees(error.bound),
        drift_deg=math.degrees(course.drift.value),
        other=course.topic,
        cause=relative,
        remedy=drive.world_doubt or "run quat-gpu calibrate",
    )
