"""What a whole drive shows of an IMU: its clock, its mount and its heading.

The turns tie each witness to the IMU's clock. On that clock, the changes of speed give the mount. Along that
mount's forward axis, the GPS course gives the heading. So no error of one passes for another.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import Quaternion
from quat_gpu_node.imu.bend import fit_bend
from quat_gpu_node.imu.course import Course, fit_course, fit_turn_bias
from quat_gpu_node.imu.estimate import Estimate, Quantity, Unknown, lengths, median
from quat_gpu_node.imu.model import Model
from quat_gpu_node.imu.motion import FLU_FROM_FRD, Motion, angle_between, unit, usual_direction, wrapped
from quat_gpu_node.imu.mount import DRIVE_MORE, Mount, fit_mount, leans
from quat_gpu_node.imu.table import GRAVITY
from quat_gpu_node.imu.witnesses import Gps, Speed, Wheels
from quat_gpu_node.settings import Settings

Mounts = Callable[[str, str], "Quaternion | None"]
"""The orientation of the second frame in the first, by `/tf_static`."""
WRONG_ANGLE, GROSS_TILT, GROSS_YAW = map(math.radians, (5, 15, 45))
TURN_SCALE = 1.3
_ZERO_AT_START = math.radians(1)
_BRIEF_S, _STEEPEST_RAMP = 20, math.radians(35)
"""A tilt that lasts only so long may be a ramp, unless it is steeper."""
_MOSTLY = 0.8
"""A robot that drives this share of its distance one way is taken to drive forwards."""
_NO_WITNESS = Unknown("no odometry or GPS moves with it: record Odometry or NavSatFix while it drives")


@dataclass(frozen=True)
class Stated:
    """The mount that is in force."""

    base_frame: str
    matrix: Array
    """(3, 3) as in `Mount`. The identity if nothing states one."""
    source: str
    """`mount_rpy_deg`, `TF`, or empty."""
    is_the_output: bool
    """False if the settings ask for the orientation of another frame than the base or the sensor."""


@dataclass(frozen=True)
class Drive:
    motion: Motion
    stated: Stated
    wheels: list[Wheels] = field(default_factory=list)
    """All odometry, witness or not, the best first."""
    receivers: list[Gps] = field(default_factory=list)
    speed: Speed | None = None
    """Of the witness that gave the mount."""
    mount: Mount | Unknown = _NO_WITNESS
    course: Course | None = None
    """Along the measured forward axis, or else the stated one."""
    bend: Quantity = _NO_WITNESS
    """The heading's error by direction, against the gyro."""
    tilts: tuple[float, ...] = ()
    """How far the stated mount puts gravity from the robot's vertical: in each third of the recording, and
    in any shorter part that is steeper than a ramp."""
    has_negated_force: bool = False
    """With the accelerometer negated, and only so, TF and odometry both agree with the IMU."""
    has_iron: bool = False
    """Its magnetic field is so distorted that a heading from it is wrong by direction."""

    @property
    def gyro_bias(self) -> Estimate | None:
        """About `motion.up`, by the GPS course, which checks the whole drive and not only its rests."""
        if not (
            self.speed
            and self.receivers
            and (left := fit_turn_bias(self.motion, self.receivers[0], self.speed))
        ):
            return None
        return Estimate(left.value + float(np.sum(self.motion.gyro_bias * self.motion.up)), left.bound)

    @property
    def timekeeper(self) -> Wheels | None:
        """The odometry whose turns can show a time offset."""
        return next((w for w in self.wheels if w.is_witness and w.by_gyro and not w.is_derived), None)

    @property
    def mount_error(self) -> tuple[Estimate, Estimate] | None:
        """The tilt and the yaw of the stated mount against the measured one."""
        if not isinstance(self.mount, Mount):
            return None
        tilt, yaw = self.mount.error_of(self.stated.matrix)
        return Estimate(tilt, self.mount.tilt_bound), Estimate(yaw, self.mount.yaw_bound)

    @property
    def is_gross(self) -> bool:
        """Whether the stated mount is grossly wrong."""
        error = self.mount_error
        return bool(error and (error[0].exceeds(GROSS_TILT) or error[1].exceeds(GROSS_YAW)))

    @property
    def is_half_turned(self) -> bool:
        """Whether the stated mount would be about right if the witness's speed had the other sign."""
        error = self.mount_error
        return bool(error and error[0].value < GROSS_TILT and abs(error[1].value) > math.pi - GROSS_YAW)

    @property
    def has_moved(self) -> bool:
        """Whether the sensor's tilt on the robot changed."""
        return bool(self.tilts and np.ptp(self.tilts) > 2 * WRONG_ANGLE)

    @property
    def is_heading_right_as_stated(self) -> bool:
        """Whether the course, which needs no accelerometer, fits the stated mount and not the measured."""
        if not (self.course and self.mount_error) or self.mount_error[0].value > GROSS_TILT:
            return False
        yaw = self.mount_error[1].value
        return bool(abs(wrapped(self.course.offset.value - yaw)) < min(abs(yaw) / 2, WRONG_ANGLE))

    @property
    def drifts(self) -> bool:
        return bool(self.course and self.course.drift.exceeds(2 * WRONG_ANGLE))

    @property
    def heading_error(self) -> Estimate | None:
        """What the yaw lacks. A stated mount that the drive allows is taken to be exact."""
        if not self.course:
            return None
        offset, error = self.course.offset, self.mount_error
        if not error:
            return offset
        tilt, yaw = error
        is_kept = not yaw.exceeds(WRONG_ANGLE if self.mount_doubt else 0)
        if tilt.value < GROSS_TILT and is_kept:
            return Estimate(float(wrapped(offset.value - yaw.value)), offset.bound)
        return Estimate(offset.value, math.hypot(offset.bound, yaw.bound))

    @property
    def mount_doubt(self) -> str:
        """Which other single fault would explain that the measured mount is not the stated one."""
        assert isinstance(self.mount, Mount)
        assert self.speed
        assert self.mount_error
        tilt, yaw = self.mount_error
        name, is_of_tf = self.speed.topic, self.stated.source == "TF"
        if self.has_moved:
            return "its tilt changed during the recording: fasten it, and drive on level ground"
        is_gps, is_one_way = bool(self.speed.averaged_s), self.speed.forward_share > _MOSTLY
        if is_gps and (self.is_half_turned or (self.is_gross and not is_one_way)):
            return f"{name} cannot tell the front from the back: record odometry"
        only_reverses = self.is_gross and self.speed.forward_share < 1 - _MOSTLY
        if only_reverses or (self.is_half_turned and (self.stated.source or not is_one_way)):
            return f"it points backwards, or the speed in {name} has the wrong sign: check that sign"
        axis = self.mount.turn_axis
        is_level = angle_between(axis.value, self.stated.matrix[2]) < 2 * axis.bound
        if tilt.exceeds(0) and is_level and (is_of_tf or not yaw.exceeds(WRONG_ANGLE)):
            return "only the accelerometer shows a tilt, and it may have an offset: make two full turns"
        if tilt.value > GROSS_TILT or not yaw.exceeds(0):
            return ""
        # Only the IMU's own heading does not depend on the accelerometer.
        off = self.course.offset.value if self.course and not self.drifts else math.nan
        if is_of_tf and not abs(off) < min(abs(yaw.value) / 2, GROSS_TILT):
            return (
                "that rests on the accelerometer and one speed: to overrule TF, record a true heading and GPS"
            )
        if self.is_heading_right_as_stated:
            return "the heading fits the GPS course as it is, so the accelerometer's axes may be wrong"
        return ""

    @property
    def world_doubt(self) -> str:
        """Why no `world_rpy_deg` is known to mend the heading."""
        if not self.course:
            return (
                "no GPS course checks the heading: drive straight in several directions, and record NavSatFix"
            )
        if self.drifts:
            return "the heading drifts from the GPS course, so no constant corrects it"
        error, drift = self.heading_error, self.course.drift
        bends = [
            each.value
            for each in (self.bend, self.course.bend)
            if isinstance(each, Estimate) and each.exceeds(0)
        ]
        varies = max(bends, default=0) + (abs(drift.value) / 2 if drift.exceeds(0) else 0)
        if error and error.exceeds(0) and abs(error.value) < varies:
            return (
                "the heading's error varies by more than its mean, so a constant would make it worse at times"
            )
        if self.has_iron:
            return "iron distorts the magnetic field, which may explain it: calibrate the magnetometer first"
        if not self.mount_error:
            return f"a turned mount and a wrong heading both fit: {DRIVE_MORE}"
        tilt, yaw = self.mount_error
        if self.mount_doubt and (self.has_moved or tilt.exceeds(WRONG_ANGLE) or yaw.exceeds(WRONG_ANGLE)):
            return "the mount is in doubt: settle that first"
        return ""

    @property
    def needs_world(self) -> bool:
        """At twice its bound, a correction does no harm anywhere in its interval."""
        error = self.heading_error
        return bool(error and error.exceeds(error.bound))

    def world_after(self, settings: Settings) -> list[float]:
        """The `world_rpy_deg` under which the yaw is the course."""
        assert self.heading_error
        roll, pitch, yaw = settings.world_rpy_deg
        return [roll, pitch, round(math.degrees(wrapped(math.radians(yaw) + self.heading_error.value)), 2)]


def is_readable(model: Model) -> bool:
    """Whether the gyro and the accelerometer mean what they should, so that a drive can be fitted."""
    works = model.has_gyro & model.has_accel
    if not (model.is_sound and works.mean() > _MOSTLY):
        return False
    return bool(abs(median(lengths(model.table.accel[works[model.table.block]])) / GRAVITY - 1) < 1 / 3)


def has_iron(model: Model) -> bool:
    field, settings = model.magnetometer, model.setup.settings
    if not field:
        return False
    # The settings take the iron out of the field, but not out of the IMU's own heading.
    removed = 0 if settings.fuse else lengths(np.reshape(settings.mag_matrix, (3, 3)) @ settings.mag_bias)
    return bool(removed > field.strength / 10 or (field.iron and field.iron.heading_error > GROSS_TILT))


def relative_because(settings: Settings, yaw_variance: float, model: Model | None = None) -> str:
    """Why a heading is not meant to count from east. Empty if it is."""
    if settings.fuse and not settings.mag_topic:
        return "fuse has no magnetometer"
    if settings.zero in ("heading", "attitude"):
        return f"zero is {settings.zero}"
    if yaw_variance > 1 and not settings.fuse:
        return "its covariance says so"
    if model and not (settings.fuse or any(settings.world_rpy_deg)):
        east, north, _ = model.attitude[0, :, 0]
        return "its yaw starts at 0" if abs(math.atan2(north, east)) < _ZERO_AT_START else ""
    return ""


def fit_drive(
    motion: Motion, wheels: list[Wheels], receivers: list[Gps], stated_in: Callable[[str], Stated]
) -> Drive:
    """`stated_in` gives the mount in a base frame, or in the usual one."""
    wheels = sorted(
        wheels, key=lambda w: (not w.is_witness, "base" not in w.odometry.base_frame, w.is_derived)
    )
    whole = [each for each in wheels if not (each.fault or each.is_unrelated)]
    stated = stated_in(whole[0].odometry.base_frame if whole else "")
    whole = [each for each in whole if each.odometry.base_frame == whole[0].odometry.base_frame]
    drive = Drive(motion, stated, wheels, receivers, bend=fit_bend(motion))
    if whole and not whole[0].is_witness:
        # One of the two is wrong, so only TF can say more.
        return replace(drive, has_negated_force=_has_negated_force(motion, whole[0].speed, stated))

    # The frame of a camera's odometry need not be upright.
    speeds = [each.speed for each in whole if each.is_witness and np.median(each.odometry.up[:, 2]) > 0.9]
    # A multicopter need not fly where it points. A slow robot on bumps seems to lean too, but it has wheels.
    speeds += [gps.speed for gps in receivers if gps.speed and (whole or not leans(motion, gps.speed))]
    if whole or receivers:
        drive = replace(drive, tilts=_tilts(motion, stated, whole[0] if whole else None))
    if not speeds:
        return replace(drive, mount=_why_no_speed(wheels, receivers))
    speed, mount = _best_mount(motion, speeds)
    drive = replace(drive, speed=speed, mount=mount)

    forward = mount.matrix[0] if isinstance(mount, Mount) else stated.matrix[0]
    if abs(forward @ motion.up) > math.sin(GROSS_YAW):
        return drive
    forward = unit(forward - motion.up * (forward @ motion.up))
    courses = (fit_course(motion, forward, gps, speed, drive.bend) for gps in receivers)
    return replace(drive, course=next(filter(None, courses), None))


def stated_mount(settings: Settings, is_ned: bool, frame_id: str, mounts: Mounts, base_frame: str) -> Stated:
    sensor = settings.source_frame or frame_id
    robot = sensor.lstrip("/").rpartition("/")[0]
    base = base_frame or (f"{robot}/base_link" if robot else "base_link")
    output = settings.target_frame or (settings.output_frame if any(settings.mount_rpy_deg) else "")
    is_the_output = output.lstrip("/") in ("", base.lstrip("/")) or not (base_frame or mounts(base, output))
    if not base_frame and is_the_output:
        base = output or base
    if any(settings.mount_rpy_deg) and (is_the_output or not mounts(base, output)):
        matrix = rotations.to_matrix(rotations.from_rpy_deg(settings.mount_rpy_deg))
        return Stated(base, matrix, "mount_rpy_deg", True)
    if not (sensor and (mount := mounts(base, sensor))):
        return Stated(base, np.eye(3), "", is_the_output)
    matrix = rotations.to_matrix(mount)
    # TF describes the raw axes. Without `target_frame`, an upright link may describe the turned ones.
    if is_ned and (settings.target_frame or matrix[2, 2] < 0):
        matrix = matrix @ FLU_FROM_FRD
    return Stated(base, matrix, "TF", is_the_output)


def _best_mount(motion: Motion, speeds: list[Speed]) -> tuple[Speed, Mount | Unknown]:
    fits = []
    for speed in speeds:
        fits.append((speed, mount := fit_mount(motion, speed)))
        if isinstance(mount, Mount) and mount.yaw_bound < WRONG_ANGLE:
            break
    return min(fits, key=lambda fit: fit[1].yaw_bound if isinstance(fit[1], Mount) else math.inf)


def _why_no_speed(wheels: list[Wheels], receivers: list[Gps]) -> Unknown:
    if any(gps.speed for gps in receivers):
        return Unknown("it leans as a multicopter does, which need not fly where it points: record Odometry")
    for each in wheels:
        if each.fault:
            return Unknown(f"the twist in {each.odometry.topic} is {each.fault}: mend that, or record GPS")
    if names := [each.odometry.topic for each in wheels] + [gps.track.topic for gps in receivers]:
        return Unknown(f"the motion in {', '.join(names)} is not this IMU's, or there is too little of it")
    return _NO_WITNESS


def _tilts(motion: Motion, stated: Stated, wheels: Wheels | None) -> tuple[float, ...]:
    def of_parts(count: int) -> list[float]:
        parts = np.array_split(np.arange(len(motion.time)), count)
        return [_tilt(motion, rows, stated, wheels) for rows in parts]

    thirds, brief = of_parts(3), of_parts(max(int(np.nansum(motion.step_s) / _BRIEF_S), 1))
    return (*thirds, *(tilt for tilt in brief if tilt > min(thirds) + _STEEPEST_RAMP))


def _tilt(motion: Motion, rows: Array, stated: Stated, wheels: Wheels | None) -> float:
    # In a bend, the force is not gravity alone.
    rates = np.nan_to_num(np.abs(motion.turn_rate[rows]))
    straight = rows[rates <= np.percentile(rates, 30)]
    up, ups = stated.matrix @ usual_direction(motion.force[straight]), [np.array([0.0, 0.0, 1.0])]
    if wheels:  # It may know the slope.
        first, last = np.searchsorted(wheels.speed.time, motion.time[rows[[0, -1]]])
        ups.append(usual_direction(wheels.odometry.up[first:last]))
    return min(angle_between(up, each) for each in ups)


def _has_negated_force(motion: Motion, speed: Speed, stated: Stated) -> bool:
    mount = fit_mount(replace(motion, force=-motion.force), speed) if stated.source else None
    return isinstance(mount, Mount) and max(map(abs, mount.error_of(stated.matrix))) < GROSS_TILT
