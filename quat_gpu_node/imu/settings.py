"""The settings that an IMU's model and its drive call for.

A value is needed only if its interval excludes the one in force, and no other single fault explains it.
`offline/calibrate.py` then tries it on the recording.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.compute.rotations import from_rpy, matrix_to_rpy_deg, to_matrix
from quat_gpu_node.imu.drive import GROSS_TILT, Drive, relative_because
from quat_gpu_node.imu.estimate import Estimate, lengths
from quat_gpu_node.imu.fields import Fields
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.model import Model
from quat_gpu_node.imu.motion import FLU_FROM_FRD
from quat_gpu_node.imu.mount import Mount
from quat_gpu_node.imu.noise import deviation
from quat_gpu_node.imu.remedies import undoing, undoing_in_the_field
from quat_gpu_node.imu.signals import SENSORS, holding
from quat_gpu_node.settings import Settings

UNITS = {"gyro": "rad/s", "accel": "m/s²"}
_LEAST_BIAS, _LEAST_OFFSET, _LEAST_SCALE, _LEAST_IRON = math.radians(0.005), 0.03, 0.01, math.radians(1)
"""Smaller errors change from one start to the next."""
_LEAST_ORIENTATION_STDDEV = np.radians([1.0, 1.0, 5.0])
"""A filter is much smoother than it is right."""
_WIDEST_TIME_BOUND_S, _LATE_S, _OTHER_CLOCK_S = 0.05, 0.08, 1.0


class Measured(NamedTuple):
    name: str
    value: Any
    """The whole value of the setting of that name, if there is one."""
    unit: str = ""
    bound: Any = None
    remark: str = ""
    changes: Mapping[str, object] = {}
    """The settings to write. Empty if none is needed."""


class LeftOut(NamedTuple):
    name: str
    why: str


class Evidence(NamedTuple):
    """All that one reading of the recording shows of an IMU."""

    topic: str
    model: Model
    drive: Drive
    fields: Fields
    is_message: bool
    """False for a table or a flight log, which have no covariances."""

    @property
    def settings(self) -> Settings:
        return self.model.setup.settings

    @property
    def relative_because(self) -> str:
        return relative_because(self.settings, self.fields.yaw_variance, self.model)

    @property
    def has_orientation(self) -> bool:
        """Whether it has one of its own."""
        return self.model.setup.has_orientation and bool(np.isfinite(self.model.attitude).any())


def propose(evidence: Evidence) -> Iterator[Measured | LeftOut]:
    """For an IMU whose axes and units are right."""
    yield from _gyro_bias(evidence.model, evidence.drive)
    yield from _scales(evidence.model)
    yield from _iron(evidence)
    yield from _time_offset(evidence)
    yield from _mount(evidence.drive, evidence.model)
    yield from _world(evidence)
    yield from _deviations(evidence)


def _setting(
    name: str, value: Any, unit: str, bound: Any, remark: str, is_needed: bool, **others: object
) -> Measured:
    return Measured(name, value, unit, bound, remark, {name: value, **others} if is_needed else {})


def _gyro_bias(model: Model, drive: Drive) -> Iterator[Measured | LeftOut]:
    # An estimator's attitude has errors that pass for a bias, so only a rest shows it.
    bias, moves = model.gyro_bias, model.witness.moves
    stands = moves is not None and (moves[model.at_rest] == 0).any()
    if not (model.at_rest.any() and isinstance(bias, Estimate)):
        yield LeftOut("gyro_bias", "there is no rest: keep the robot still for 10 s")
    elif bias.exceeds(LIMITS.gyro_bias[0]) or (_turns_along(model, bias) and not stands):
        # `check` advises a large bias wherever it can tell it from a turn.
        yield LeftOut("gyro_bias", "a bias and a steady turn both fit: record it at rest with odometry")
    else:
        if by_course := drive.gyro_bias:
            bias = _combined(
                bias, by_course, drive.motion.up * (np.diag(FLU_FROM_FRD) if model.setup.is_ned else 1)
            )
        is_shown = np.abs(bias.value) > np.maximum(bias.bound, _LEAST_BIAS)
        whole = model.setup.settings.gyro_bias + bias.value * (is_shown if is_shown.any() else 1)
        remark = "the gyro's reading at rest. It changes with the temperature, and from one start to the next"
        yield _setting("gyro_bias", whole, "rad/s", bias.bound, remark, bool(is_shown.any()))


def _turns_along(model: Model, bias: Estimate) -> bool:
    """Whether the heading at rest turns by about as much as the gyro reads."""
    least = max(math.radians(model.setup.settings.drift_deg_per_min) / 60, lengths(bias.value) / 2)
    return isinstance(model.drift, Estimate) and abs(model.drift.value) > least


def _combined(vector: Estimate, along: Estimate, axis: Array) -> Estimate:
    """A (3,) estimate, with a second measurement of its part along one axis."""
    variances = np.square(vector.bound)
    gains = variances * axis / (variances @ axis**2 + along.bound**2)
    value = vector.value + gains * (along.value - vector.value @ axis)
    return Estimate(value, np.sqrt(variances * (1 - gains * axis)))


def _scales(model: Model) -> Iterator[Measured | LeftOut]:
    """On level ground an offset looks like a tilt, and the gyro's scale like a bent heading."""
    settings, scale, offset, gyro = (
        model.setup.settings,
        model.accel_scale,
        model.accel_offset,
        model.gyro_scale,
    )
    if not (isinstance(scale, Estimate) and isinstance(offset, Estimate) and _has_rested_on_all_axes(model)):
        yield LeftOut("accel_bias", "it needs 5 s of rest on each of the sensor's six sides")
        return
    gain = scale.value if scale.exceeds(_LEAST_SCALE, 1) else 1.0
    remark = "from gravity in several attitudes"
    whole = settings.accel_scale / scale.value
    yield _setting("accel_scale", whole, "", whole * scale.bound, remark, gain != 1)
    whole = np.divide(settings.accel_bias, gain) + offset.value * scale.value / gain
    yield _setting("accel_bias", whole, "m/s²", offset.bound, remark, offset.exceeds(_LEAST_OFFSET))
    if isinstance(gyro, Estimate):
        whole, remark = settings.gyro_scale / gyro.value, "against the orientation's turns"
        changes = undoing(settings, "gyro", gain=gyro.value) if gyro.exceeds(2 * _LEAST_SCALE, 1) else {}
        yield Measured("gyro_scale", whole, "", whole * gyro.bound, remark, changes)


def _has_rested_on_all_axes(model: Model) -> bool:
    forces = model.table.blocks.accel[model.at_rest]
    return bool(len(forces) and np.ptp(forces / lengths(forces)[:, None], axis=0).min() > 1)


def _iron(evidence: Evidence) -> Iterator[Measured | LeftOut]:
    magnetometer, settings, name = evidence.model.magnetometer, evidence.settings, "mag_bias and mag_matrix"
    if not magnetometer:
        yield LeftOut(name, "no magnetic field was read: record it as a MagneticField topic of its own")
        return
    if magnetometer.turns_otherwise:
        yield LeftOut(name, "the field does not turn as the gyro does: set mag_axes")
        return
    if not (iron := magnetometer.iron):
        yield LeftOut(name, "the field's readings form no circle: make two full turns, away from steel")
        return
    if iron.is_planar:
        yield LeftOut("the vertical iron", "it turned about one axis only: turn it about all three")
    # A slope moves the circle as iron does, but only iron changes the field's strength.
    field = evidence.model.table.field[np.isfinite(evidence.model.table.field).all(axis=1)]
    before, after = (lengths(each).std() / lengths(each).mean() for each in (field, iron.corrected(field)))
    remark = f"the field's strength varies by {before:.1%}, and without the iron by {after:.1%}"
    is_shown = (np.abs(iron.bias) > iron.bias_bound).any() or np.abs(
        iron.matrix - np.eye(3)
    ).max() > iron.matrix_bound
    if not (is_shown and iron.heading_error > _LEAST_IRON and after < 0.8 * before):
        if not any(settings.mag_bias):
            yield Measured("iron", "none", remark=remark)
        return
    whole = undoing_in_the_field(settings, iron.matrix, iron.bias)
    changes = {"mag_topic": settings.mag_topic or evidence.topic, **whole}
    if evidence.has_orientation:
        remark += ". Only fuse uses it, and not the IMU's own orientation"
    unit = "T" if iron.strength < LIMITS.field_tesla[1] else "in the driver's unit"
    yield Measured(
        "mag_bias", whole.get("mag_bias", settings.mag_bias), unit, iron.bias_bound, remark, changes
    )
    matrix = whole.get("mag_matrix", settings.mag_matrix)
    yield Measured("mag_matrix", matrix, "", iron.matrix_bound, "soft iron, row by row")


def _time_offset(evidence: Evidence) -> Iterator[Measured | LeftOut]:
    drive, settings = evidence.drive, evidence.settings
    wheels = drive.timekeeper
    if not (wheels and wheels.by_gyro):
        yield LeftOut("time_offset", "no odometry of its own turns with it: record the wheels' Odometry")
        return
    if holding(evidence.model.table.blocks):
        yield LeftOut("time_offset", "its readings are held, which makes them seem late: mend that first")
        return
    name, offset = wheels.odometry.topic, wheels.by_gyro.offset
    if offset.bound > _WIDEST_TIME_BOUND_S:
        yield LeftOut("time_offset", f"the parts of the drive disagree on the delay to {name}")
        return
    # One stamp serves the gyro and the orientation, so it moves only as far as both need.
    if (
        evidence.has_orientation
        and wheels.by_orientation
        and (other := wheels.by_orientation.offset).exceeds(offset.bound, offset.value)
    ):
        yield Measured("gyro_time_offset", settings.time_offset + offset.value, "s", offset.bound)
        yield Measured("orientation_time_offset", settings.time_offset + other.value, "s", other.bound)
        is_same_way = offset.value * other.value > 0
        offset = min(offset, other, key=lambda each: abs(each.value))
        if not is_same_way:
            offset = Estimate(0.0, offset.bound)
    elif not evidence.has_orientation:
        late_s = abs(offset.value - drive.motion.latency_s + wheels.odometry.latency_s)
        lag_s = (
            drive.mount.lag_s if isinstance(drive.mount, Mount) and drive.speed is wheels.speed else math.inf
        )
        if late_s > _LATE_S and abs(lag_s) > late_s / 2:
            yield Measured("gyro_time_offset", settings.time_offset + offset.value, "s", offset.bound)
            yield LeftOut("time_offset", "the accelerometer does not confirm the gyro's delay")
            return
    whole = settings.time_offset + offset.value
    if offset.exceeds(0) and (
        why := _clock_doubt(offset.value, drive.motion.latency_s, wheels.odometry.latency_s)
    ):
        yield Measured("odometry_time_offset", -offset.value, "s", offset.bound, f"of {name}, to this IMU")
        yield LeftOut("time_offset", f"{why}: check the stamps of {name}")
        return
    yield _setting(
        "time_offset", whole, "s", offset.bound, f"its turns against those in {name}", offset.exceeds(0)
    )


def _clock_doubt(offset_s: float, own_latency_s: float, other_latency_s: float) -> str:
    """The log times say which of two clocks is off: nothing is logged before it happens."""
    shared = min(own_latency_s, other_latency_s, key=abs)
    if abs(shared) > _OTHER_CLOCK_S < abs(own_latency_s - other_latency_s):
        return "the IMU, the odometry and the log times are on three clocks"
    happened = min(own_latency_s, offset_s + other_latency_s) - shared
    if abs(happened - offset_s) > abs(happened):
        return "the log times agree with the IMU, so the odometry is off"
    return ""


def _mount(drive: Drive, model: Model) -> Iterator[Measured | LeftOut]:
    mount, stated = drive.mount, drive.stated
    if not isinstance(mount, Mount):
        yield LeftOut("mount_rpy_deg", mount.needs)
        return
    assert drive.mount_error
    assert drive.speed
    tilt, yaw = drive.mount_error
    is_needed, matrix = tilt.exceeds(0) or yaw.exceeds(0), mount.matrix
    if is_needed and tilt.value < GROSS_TILT:
        # Only the part that is shown to be wrong changes.
        if not tilt.exceeds(0):
            matrix = to_matrix(from_rpy((0, 0, yaw.value))) @ stated.matrix
        elif not yaw.exceeds(0):
            matrix = to_matrix(from_rpy((0, 0, -yaw.value))) @ mount.matrix
    angles = _angles_deg(matrix, mount.tilt_bound)
    bounds = np.degrees([mount.tilt_bound, mount.tilt_bound, mount.yaw_bound])
    remark = f"from gravity and from driving, by {drive.speed.topic}. The bounds are about the robot's axes"
    doubt = (
        drive.mount_doubt if stated.is_the_output else f"the output is not of {stated.base_frame}: correct TF"
    )
    if is_needed and doubt:
        yield Measured("mount_by_driving", angles, "°", bounds, remark)
        yield LeftOut("mount_rpy_deg", doubt)
    else:
        frames = {"output_frame": model.setup.settings.output_frame or stated.base_frame}
        if model.setup.settings.target_frame:
            frames["target_frame"] = ""
        yield _setting("mount_rpy_deg", angles, "°", bounds, remark, is_needed, **frames)
        # A URDF describes the sensor's own axes, before any turn from FRD to FLU.
        urdf = _angles_deg(matrix @ FLU_FROM_FRD if model.setup.is_ned else matrix, mount.tilt_bound)
        yield Measured("urdf_rpy", np.radians(urdf).round(4), "rad", remark="the same, for a URDF's joint")
    if stated.source == "TF":
        angle = min(math.degrees(math.hypot(tilt.value, yaw.value)), 180)
        yield Measured(
            "urdf_error", angle, "°", bounds.max(), "how far the mount in TF is from the measured one"
        )


def _angles_deg(matrix: Array, tilt_bound: float) -> Sequence[float]:
    """A sensor on its end has no roll of its own, so noise would share the turn out between roll and yaw."""
    angles = matrix_to_rpy_deg(matrix)
    if math.pi / 2 - abs(math.radians(angles[1])) < tilt_bound:
        angles = [0.0, math.copysign(90, angles[1]), math.degrees(math.atan2(-matrix[0, 1], matrix[1, 1]))]
    return [round(angle, 2) + 0.0 for angle in angles]


def _world(evidence: Evidence) -> Iterator[Measured | LeftOut]:
    drive, settings = evidence.drive, evidence.settings
    if relative := evidence.relative_because:
        yield LeftOut("world_rpy_deg", f"the heading is relative, because {relative}")
        return
    if drive.world_doubt:
        yield LeftOut("world_rpy_deg", drive.world_doubt)
        return
    assert drive.course
    assert drive.heading_error
    error, whole = drive.heading_error, drive.world_after(settings)
    remark = f"so that yaw is the course in {drive.course.topic}"
    if not settings.fuse:
        remark += (
            ". It lasts only if the heading is magnetic. To make sure, switch the IMU on facing another way, "
            "and run check with this file on a second drive"
        )
    yield _setting("world_rpy_deg", whole, "°", [0, 0, math.degrees(error.bound)], remark, drive.needs_world)
    if error.exceeds(0) and not drive.needs_world:
        yield LeftOut("world_rpy_deg", "it is within twice its bound: drive further, in more directions")
    if not (settings.fuse or evidence.model.setup.is_ned or settings.invert or settings.order == "wxyz"):
        remark = f"navsat_transform's yaw_offset for {evidence.topic}, with magnetic_declination_radians at 0"
        yield Measured("navsat_yaw_offset", math.radians(whole[2]), "rad", error.bound, remark)


def _deviations(evidence: Evidence) -> Iterator[Measured]:
    """They only ever raise what the driver, or a setting, states."""
    model, settings = evidence.model, evidence.settings
    stated = {
        part: np.array(given) if any(given := getattr(settings, f"{part}_stddev")) else np.full(3, of_driver)
        for part, of_driver in evidence.fields.deviations.items()
    }
    for part, axes in SENSORS.items():
        noise, is_of_rest = deviation(model, axes)
        is_needed = evidence.is_message and bool((noise.value - noise.bound > stated[part]).any())
        value = np.maximum(noise.value, stated[part]) if is_needed else noise.value
        remark = "at rest. Driving adds to it" if is_of_rest else "while it moves"
        if (value > noise.value).any():
            remark += ". An axis for which more was stated keeps that"
        if value.all():
            yield _setting(f"{part}_stddev", value, UNITS[part], noise.bound, remark, is_needed)

    if evidence.has_orientation and evidence.is_message:
        course = evidence.drive.course
        bend = course.bend if course else evidence.drive.bend
        swing = bend.value / math.sqrt(2) if isinstance(bend, Estimate) and bend.exceeds(0) else 0.0
        value = np.maximum(np.maximum(_LEAST_ORIENTATION_STDDEV, (0, 0, swing)), stated["orientation"])
        if evidence.fields.yaw_variance <= 1 and stated["orientation"][2] <= 0.8 * swing:
            remark = "the heading's error by direction, and at least what a filter usually has"
            yield _setting("orientation_stddev", value, "rad", None, remark, True)
