"""How the IMU sits on the robot, in the world and in time: the mount, the heading and the time offset."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array
from quat_gpu_node.calibration.readings import Readings
from quat_gpu_node.calibration.result import ImuCalibration, before_and_after
from quat_gpu_node.compute.rotations import matrix_to_rpy_deg
from quat_gpu_node.errors import InputError
from quat_gpu_node.estimators.motion import wrapped
from quat_gpu_node.health.heading import Heading, relative_because
from quat_gpu_node.health.role import Subject
from quat_gpu_node.health.stream import StreamHealth
from quat_gpu_node.monitor.result import Chart, Series
from quat_gpu_node.timeline.runs import in_order, longest_run

if TYPE_CHECKING:
    from quat_gpu_node.alignment.stream import Stream

_TURN_S = 0.4
_DRIVE = "drive with starts, stops and turns for a few minutes, and record odometry or GPS"
_ZERO_AT_START = math.radians(1)


def measure_mount(found: ImuCalibration, heading: Heading | None, subject: Subject) -> None:
    if not (heading and (mount := heading.mount)):
        found.left_out["mount_rpy_deg"] = f"no driving shows which way is forward: {_DRIVE}"
        return
    remark = f"from gravity and from driving, by {heading.speed_topic}; the bounds are about the robot's axes"
    remark += "" if heading.has_odometry else ". It is taken to have driven forwards most of the time"
    bounds = np.degrees([mount.tilt_bound, mount.tilt_bound, mount.yaw_bound])
    found.set("mount_rpy_deg", np.round(matrix_to_rpy_deg(mount.matrix), 2), "°", bounds, remark)
    found.settings.pop("target_frame", None)
    found.settings.setdefault("output_frame", heading.base_frame)
    # A URDF describes the sensor's own axes, before any turn from FRD to FLU.
    urdf = np.radians(matrix_to_rpy_deg(mount.matrix * ([1, -1, -1] if subject.is_ned else 1)))
    found.note("urdf_rpy", urdf.round(4), "rad", remark="the same mount, for the IMU's joint in a URDF")
    time, force = heading.motion.time, heading.motion.force
    series = before_and_after(time - time[0], force, force @ mount.matrix.T)
    found.charts.append(Chart("The mount: the accelerometer's axes", "time (s)", "m/s²", series))
    if heading.stated_mount is not None:
        name = "given_mount_error" if any(subject.settings.mount_rpy_deg) else "urdf_error"
        angle = math.degrees(mount.angle_to(heading.stated_mount))
        found.note(name, angle, "°", bounds.max(), "how far that mount is from the measured one")


def measure_world(found: ImuCalibration, heading: Heading | None, imu: StreamHealth) -> None:
    """Measure the world's yaw from the GPS course. Call `measure_mount` first."""
    if why := _why_no_world(heading, imu):
        found.left_out["world_rpy_deg"] = why
        return
    assert heading
    course, mount, settings = heading.course, heading.mount, imu.subject.settings
    assert course
    assert heading.forward is not None
    offset, bound = course.offset, math.hypot(course.offset_bound, mount.yaw_bound if mount else 0)
    if mount:
        x, y, _ = mount.matrix @ heading.forward
        offset += math.atan2(y, x)
    roll, pitch, yaw = settings.world_rpy_deg
    offset = float(wrapped(np.array(offset + math.radians(yaw))))
    remark = f"from the course in {heading.fix_topic}, so that yaw counts from true east"
    found.set(
        "world_rpy_deg",
        [roll, pitch, round(math.degrees(offset), 2)],
        "°",
        [0, 0, math.degrees(bound)],
        remark,
    )
    if imu.audit and imu.audit.is_as_published and not settings.fuse:
        remark = f"navsat_transform's yaw_offset for {found.topic}, with magnetic_declination_radians at 0"
        found.note("navsat_yaw_offset", offset, "rad", bound, remark)
    series = [
        Series(when, np.degrees(course.headings), np.degrees(differences), "dots")
        for when, differences in (
            ("before", course.differences),
            ("after", wrapped(course.differences - course.offset)),
        )
    ]
    found.charts.append(Chart("The GPS course less the yaw", "yaw (°)", "difference (°)", series))


def _why_no_world(heading: Heading | None, imu: StreamHealth) -> str:
    if cause := relative_because(imu):
        return f"the heading is relative, because {cause}"
    if not (heading and heading.course):
        return "no GPS course checks the heading: drive straight in several directions, and record NavSatFix"
    if not heading.mount and heading.stated_mount is None:
        return f"a turned mount and a wrong heading both fit: {_DRIVE}"
    if heading.drifts:
        return "the heading drifts from the GPS course, so no constant corrects it"
    ups = heading.motion.attitude[np.isfinite(heading.motion.attitude[:, 0, 0])]
    if abs(math.atan2(ups[0, 1, 0], ups[0, 0, 0])) < _ZERO_AT_START < abs(heading.course.offset) / 5:
        return (
            "its yaw starts at 0, as a relative one does: switch it on facing another way, and record again"
        )
    return ""


def measure_time_offset(
    found: ImuCalibration, readings: Readings, imu: StreamHealth, odometry: dict[str, Readings]
) -> None:
    """Measure the offset to the first odometry whose turns match. `readings` include the given offset."""
    why = "there is no odometry to compare its turns with" if not odometry else "it did not turn"
    settings = imu.subject.settings
    has_turned = bool(odometry) and np.nanstd(readings.inertial[:3, :: 1 + len(readings) // 5000]) > 0.01
    for topic, reference in odometry.items() if has_turned else ():
        try:
            offset, bound, chart = _time_offset(readings, imu, topic, reference)
        except InputError as error:
            why = str(error)
            continue
        add = found.set if abs(offset) > bound else found.note
        remark = f"to {topic}" + ("" if abs(offset) > bound else ". Not written, as it may be 0")
        add("time_offset", round(settings.time_offset + offset, 5), "s", bound, remark)
        found.charts.append(chart)
        return
    found.left_out["time_offset"] = why


def _time_offset(
    readings: Readings, imu: StreamHealth, topic: str, reference: Readings
) -> tuple[float, float, Chart]:
    """Seconds to add to the IMU's stamps, their bound and their chart. Raises `InputError` if unknown."""
    # SciPy's optimiser takes long to import.
    from quat_gpu_node.alignment.refine import SHIFT
    from quat_gpu_node.alignment.search import LEAST_SAMPLES
    from quat_gpu_node.alignment.solve import same_clock_shift, solve
    from quat_gpu_node.alignment.stream import Stream, integrated

    subject = imu.subject

    def stream(name: str, of: Readings, *, by_gyro: bool) -> Stream:
        rows = in_order(of.time_ns, longest_run(of.time_ns))
        values = (of.inertial[:3] if by_gyro else of.quat).T[rows]
        known = np.isfinite(values.sum(axis=1))
        time_ns, values = of.time_ns[rows[known]], np.ascontiguousarray(values[known])
        if len(values) < 2 * LEAST_SAMPLES:
            raise InputError(f"{name} has too few samples")
        time = (time_ns - time_ns[0]) / NS_PER_SECOND
        quat, rates = (integrated(subject.device, time, values), values) if by_gyro else (values, None)
        return Stream(
            name, subject.device, int(time_ns[0]), time, quat, subject.settings.max_gap, rates=rates
        )

    # The gyro is what a filter combines with odometry, and no magnetometer bends it.
    own, other = stream(subject.topic, readings, by_gyro=True), stream(topic, reference, by_gyro=False)
    solution = solve(own, other)
    if "time_offset" in solution.unobservable:
        raise InputError("its turns are too even: turn left and right, with stops between")
    before, after = same_clock_shift(own, other), solution.estimate.shift
    return after - before, float(solution.estimate.bounds[SHIFT][0]), _turn_chart(own, other, before, after)


def _turn_chart(own: Stream, other: Stream, before: float, after: float) -> Chart:
    """Both rates of turn under two shifts, around the moment at which the odometry's changes most."""

    def rates(stream: Stream, time: Array) -> Array:
        return np.asarray(np.degrees(np.linalg.norm(stream.turns(time, _TURN_S), axis=1)) / _TURN_S)

    coarse = np.arange(0, other.duration, max(1, other.duration / 1000))
    changes = np.abs(rates(other, coarse + 1) - rates(other, coarse))
    is_known = np.isfinite(changes + rates(own, coarse - after))
    time = coarse[np.where(is_known, changes, 0).argmax()] + np.linspace(-2.5, 3.5, 300)
    series = [
        Series(other.name, time, rates(other, time)),
        Series("gyro before", time, rates(own, time - before), "dashed"),
        Series("gyro after", time, rates(own, time - after)),
    ]
    return Chart("The time offset: the rate of turn", "time (s)", "°/s", series)
