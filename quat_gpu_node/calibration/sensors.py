"""Each sensor's own settings: scale, bias, noise, and a magnetometer's iron.

The noise terms are the RMS of the three axes, from the overlapping Allan deviation of the longest rest, at
octaves. `orientation_stddev` is written only if the driver states less than was measured.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.calibration.readings import Readings
from quat_gpu_node.calibration.result import ImuCalibration, before_and_after
from quat_gpu_node.estimators.inertial import Seconds, fit_accelerometer, fit_gyro
from quat_gpu_node.estimators.iron import fit_iron
from quat_gpu_node.estimators.noise import allan_deviation, cluster_sizes, fit_noise
from quat_gpu_node.health.heading import Heading, relative_because
from quat_gpu_node.health.imu.audit import Measured
from quat_gpu_node.health.stream import StreamHealth
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.imu.regression import mean_with_bound
from quat_gpu_node.monitor.result import Chart, Series
from quat_gpu_node.pipeline.fusion import HEADING_VARIANCE, TILT_VARIANCE
from quat_gpu_node.text import duration

_FEWEST_RESTING_S, _ALLAN_S, _LONGEST_KNOCK_S = 4, 60, 4
_LEAST_SCALE = 0.02
"""A sound gyro that is logged slowly can seem 1% off."""
_NOISIEST_REST = 4
_LEAST_IRON = math.radians(0.2)
_STRONGEST_T = 1e-3
_CALM_RATE = math.radians(10)
_UNITS = {"gyro": ("rad/s", "rad/s²", slice(3)), "accel": ("m/s²", "m/s³", slice(3, 6))}
_KEEP_STILL = "keep the robot still for 10 s"
_LONG_REST = "record two hours or more at rest, at a steady temperature"
_FRD = np.array([1.0, -1.0, -1.0])


def measure_inertial(
    found: ImuCalibration,
    readings: Readings,
    imu: StreamHealth,
    heading: Heading | None,
    on_progress: Callable[[float], None],
) -> None:
    """Measure the gyro and the accelerometer, whose axes and units must be right by now."""
    assert imu.audit
    assert imu.audit.measured
    measured, seconds = imu.audit.measured, Seconds.of(readings.inertial, readings.rate_hz)
    sensors = measured.sensors
    # The audit knows whether it rested at all, and how calm that was.
    rests = seconds.at_rest()
    rests &= seconds.deviations[:, :3].max(axis=1) < _NOISIEST_REST * (sensors.noise["gyro"].at_rest or 0)
    if sensors.rest_bias is None or np.count_nonzero(rests) < _FEWEST_RESTING_S:
        rests[:] = False
    gains = {
        "gyro": _measure_gyro(found, seconds.means[rests, :3], imu, measured, heading),
        "accel": _measure_accelerometer(found, seconds, imu),
    }
    if not rests.any():
        found.left_out["gyro_stddev and accel_stddev"] = f"there is no rest: {_KEEP_STILL}"
        return
    variances, bounds = mean_with_bound(np.square(seconds.deviations[rests], dtype=float))
    for part, (unit, _, axes) in _UNITS.items():
        if (deviations := np.sqrt(variances[axes])).all():
            bound = gains[part] * bounds[axes] / deviations / 2
            found.set(f"{part}_stddev", gains[part] * deviations, unit, bound, "at rest; driving adds to it")
        else:
            found.left_out[f"{part}_stddev"] = "an axis has no noise at rest: it is rounded, or simulated"
    _measure_orientation_noise(found, readings, seconds.size, rests, imu, heading)
    _measure_allan(found, readings, seconds.size, rests, gains, on_progress)


def _measure_gyro(
    found: ImuCalibration, at_rest: Array, imu: StreamHealth, measured: Measured, heading: Heading | None
) -> float:
    """Gives the factor by which it changed the scale."""
    settings, gain = imu.subject.settings, 1.0
    # The verdict has a scale once the two have turned alike.
    fit = (
        fit_gyro(heading.motion)
        if heading and measured.has_reference and measured.verdict.gyro_scale
        else None
    )
    if fit and heading:
        scale, bound = fit.scale, fit.scale_bound
        if len(measured.verdict.unturned_axes) > 1:
            # About the vertical alone, only full turns tell the scale from a bent heading.
            bend = heading.bend if heading.is_steady else None
            scale, bound = (1 / bend.gyro_scale, bend.gyro_scale_bound) if bend else (1, math.inf)
        if abs(scale - 1) > max(2 * bound, _LEAST_SCALE):
            gain = scale
            value = settings.gyro_scale * scale
            found.set("gyro_scale", value, "", settings.gyro_scale * bound, "against the orientation's turns")

    if len(at_rest):
        bias, bounds = mean_with_bound(at_rest)
        may_be_turn = measured.sensors.bias_may_be_turn and not measured.has_reference
        if may_be_turn and math.degrees(np.abs(bias).max()) > LIMITS.gyro_bias_deg_s[0]:
            found.left_out["gyro_bias"] = (
                "a bias and a steady turn both fit: record it at rest on its side too"
            )
            return gain
        source = "at rest"
        series = before_and_after(range(len(at_rest)), at_rest, gain * (at_rest - bias))
        found.charts.append(Chart("The gyro at rest", "seconds of rest", "rad/s", series))
    elif fit and fit.bias_bound.max() < math.radians(LIMITS.gyro_bias_deg_s[0]) / 5:
        bias, bounds = fit.bias * (_FRD if imu.subject.is_ned else 1) / fit.scale, fit.bias_bound
        source = "against the orientation"
    else:
        found.left_out["gyro_bias"] = f"there is no rest: {_KEEP_STILL}"
        return gain
    remark = f"{source}; it changes with the temperature, and from one start to the next"
    found.set("gyro_bias", gain * (bias + settings.gyro_bias), "rad/s", gain * bounds, remark)
    return gain


def _measure_accelerometer(found: ImuCalibration, seconds: Seconds, imu: StreamHealth) -> float:
    """Gives the factor by which it changed the scale."""
    is_calm = np.linalg.norm(seconds.means[:, :3], axis=1) < _CALM_RATE
    is_calm &= (seconds.deviations[:, 3:].max(axis=1) < 0.5) & seconds.means[:, 3:].any(axis=1)
    forces = seconds.means[is_calm, 3:]
    if not (fit := fit_accelerometer(forces)):
        found.left_out["accel_bias"] = (
            "it looks like a tilt: rest the sensor on each of its six sides for 5 s"
        )
        return 1.0
    settings, remark = imu.subject.settings, "from gravity in several attitudes"
    found.set(
        "accel_scale", settings.accel_scale * fit.scale, "", settings.accel_scale * fit.scale_bound, remark
    )
    found.set(
        "accel_bias", fit.scale * np.array(settings.accel_bias) + fit.bias, "m/s²", fit.bias_bound, remark
    )
    series = [
        Series(when, range(len(each)), np.linalg.norm(each, axis=1), "dots")
        for when, each in (("before", forces), ("after", fit.scale * forces - fit.bias))
    ]
    found.charts.append(Chart("The strength of gravity", "calm seconds", "m/s²", series))
    return fit.scale


def _measure_orientation_noise(
    found: ImuCalibration,
    readings: Readings,
    size: int,
    rests: Array,
    imu: StreamHealth,
    heading: Heading | None,
) -> None:
    """A filter's output is much smoother than it is right, so the errors that motion showed are added."""
    assert imu.audit
    blocks = np.flatnonzero(rests)[:: 1 + np.count_nonzero(rests) // 200]
    quats = readings.quat[:, blocks[:, None] * size + np.arange(size)].astype(float)
    if imu.subject.settings.fuse or relative_because(imu) or not np.isfinite(quats).all():
        return
    first = quats[..., :1]
    turns = quats[:3] * first[3] - first[:3] * quats[3] + np.cross(first[:3], quats[:3], axis=0)
    turns *= 2 * np.sign((quats * first).sum(axis=0))
    variances, bounds = mean_with_bound(turns.var(axis=2, ddof=1).T)
    if not variances.all():
        return
    deviations = np.sqrt(variances)
    bounds, swing, bound = bounds / deviations / 2, 0.0, 0.0
    if heading and (course := heading.course):
        swing, bound = (course.highest - course.lowest) / 2, course.range_bound / 2
    elif heading and heading.bend and heading.bend.size > heading.bend.size_bound:
        swing, bound = heading.bend.size, heading.bend.size_bound
    deviations[2], bounds[2] = (
        math.hypot(deviations[2], swing / 2**0.5),
        math.hypot(bounds[2], bound / 2**0.5),
    )
    is_understated = imu.audit.fields.deviations["orientation"] < deviations.max()
    remark = "the scatter at rest, and the heading's error by direction"
    found.note("orientation_scatter", deviations, "rad", bounds, remark)
    if is_understated:
        least = np.sqrt([TILT_VARIANCE, TILT_VARIANCE, HEADING_VARIANCE])
        remark = "orientation_scatter, but at least what fuse states, since a steady error has no scatter"
        found.set("orientation_stddev", np.maximum(deviations, least), "rad", remark=remark)


def _measure_allan(
    found: ImuCalibration,
    readings: Readings,
    size: int,
    rests: Array,
    gains: dict[str, float],
    on_progress: Callable[[float], None],
) -> None:
    blocks = np.flatnonzero(rests)
    longest = max(np.split(blocks, np.flatnonzero(np.diff(blocks) > _LONGEST_KNOCK_S) + 1), key=len)
    end = len(readings) if longest[-1] == len(rests) - 1 else (longest[-1] + 1) * size
    columns = readings.inertial[:, longest[0] * size : end]
    seconds = columns.shape[1] / readings.rate_hz
    too_short = f"the longest rest lasts {duration(seconds)}: {_LONG_REST}"
    if seconds < _ALLAN_S or not np.isfinite(columns.sum(axis=1)).all():
        found.left_out["the Allan deviation"] = too_short
        return
    taus, curves = cluster_sizes(columns.shape[1]) / readings.rate_hz, np.empty((6, 0))
    for axis, values in enumerate(columns):
        curves = np.resize(curves, (6, len(taus)))
        curves[axis] = allan_deviation(values)
        on_progress((axis + 1) / 6)
    found.allan = {"seconds": seconds, "tau_s": taus.tolist()}
    for part, (unit, change_unit, axes) in _UNITS.items():
        own = gains[part] * curves[axes]
        found.allan[part] = own.T.tolist()
        series = [Series(name, taus, curve) for name, curve in zip("xyz", own, strict=True)]
        found.charts.append(Chart(f"Allan deviation: {part}", "τ (s)", unit, series, "log"))
        # The mean variance of three axes is as certain as that of a rest three times as long.
        noise = fit_noise(taus, np.sqrt(np.square(own).mean(axis=0)), 3 * seconds)
        units = {
            "noise_density": f"{unit}/√Hz",
            "bias_instability": unit,
            "random_walk": f"{change_unit}/√Hz",
        }
        for (name, term_unit), term in zip(units.items(), noise or (None,) * 3, strict=True):
            if term:
                found.note(f"{part}_{name}", term.value, term_unit, term.bound)
            else:
                found.left_out[f"{part}_{name}"] = (
                    f"{duration(seconds)} of rest do not show it: record longer"
                )


def measure_iron(found: ImuCalibration, readings: Readings, imu: StreamHealth) -> bool:
    """True if the recording shows the magnetometer's iron."""
    settings, field = imu.subject.settings, readings.mag.T
    if not np.isfinite(field).any():
        return False
    # A circle about any other axis than the vertical leaves a part of the level iron unknown.
    up = np.nansum(readings.inertial[3:], axis=1, dtype=float)
    if not (iron := fit_iron(field, up if up.any() else None)):
        found.left_out["mag_bias and mag_matrix"] = (
            "the field's readings form no circle: make two full turns, away from steel and magnets"
        )
        return False
    before = np.reshape(settings.mag_matrix, (3, 3))
    remark = f"the field's strength varied by {iron.miss_before:.1%}, and now by {iron.miss_after:.1%}"
    if iron.is_planar:
        found.left_out["the vertical iron"] = "it turned about one axis only: turn it about all three"
    found.settings["mag_topic"] = settings.mag_topic or found.topic
    may_be_none = (np.abs(iron.bias) <= iron.bias_bound).all()
    may_be_none &= np.abs(iron.matrix - np.eye(3)).max() <= iron.matrix_bound
    if (may_be_none or iron.heading_error < _LEAST_IRON) and not any(settings.mag_bias):
        found.note("iron", "none", remark=remark)
        return True
    bias = settings.mag_bias + np.linalg.solve(before, iron.bias)
    unit = "T" if iron.strength < _STRONGEST_T else "in the driver's unit"
    found.set("mag_bias", bias, unit, iron.bias_bound, f"hard iron: {remark}")
    remark = "soft iron" + ", in two dimensions" * iron.is_planar
    remark += (
        "; only fuse uses it, and not the IMU's own orientation" * imu.has_orientation * (not settings.fuse)
    )
    found.set("mag_matrix", (iron.matrix @ before).ravel(), "", iron.matrix_bound, remark)

    field = field[np.isfinite(field).all(axis=1)][:: 1 + len(field) // 2000] * np.float64(1e6)
    first, second = np.sort(field.std(axis=0).argsort()[1:])
    clouds = {"published": field, "corrected": iron.corrected(field / 1e6) * 1e6}
    series = [Series(label, each[:, first], each[:, second], "dots") for label, each in clouds.items()]
    found.charts.append(
        Chart("Magnetic field", f"{'xyz'[first]} (µT)", f"{'xyz'[second]} (µT)", series, "equal")
    )
    return True
