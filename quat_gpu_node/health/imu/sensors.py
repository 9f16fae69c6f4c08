"""The gyro and the accelerometer, each alone: whether it works, its scale, bias, noise and range."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.health.counters import Count, Tally
from quat_gpu_node.health.imu.convention import Verdict
from quat_gpu_node.health.imu.fit import FEWEST_WINDOWS, HARMFUL_BIAS, SCALE_TOLERANCE, is_in_degrees
from quat_gpu_node.health.imu.rest import at_rest
from quat_gpu_node.health.imu.strapdown import Strapdown
from quat_gpu_node.health.imu.windows import GRAVITY, lengths, median
from quat_gpu_node.health.status import Finding, Level
from quat_gpu_node.text import counted

NAMES = {"gyro": "gyro", "accel": "accelerometer"}
COVARIANCES = {"gyro": "angular_velocity_covariance", "accel": "linear_acceleration_covariance"}
_STUCK_AXES: tuple[Count, ...] = ("gyro_x", "gyro_y", "gyro_z", "accel_x", "accel_y", "accel_z")
_DEAD: dict[str, dict[Count, str]] = {
    "gyro": {
        "gyro_nan": "NaN or impossibly large",
        "gyro_zero": "all zero",
        "gyro_stuck": "stuck at one value",
        **{count: f"stuck in its {count[-1]} axis" for count in _STUCK_AXES[:3]},
    },
    "accel": {
        "accel_nan": "NaN or impossibly large",
        "accel_zero": "all zero",
        "accel_stuck": "stuck at one value",
        **{count: f"stuck in its {count[-1]} axis" for count in _STUCK_AXES[3:]},
    },
}
_NAN: dict[str, Count] = {"gyro": "gyro_nan", "accel": "accel_nan"}
_WIDE_RANGE = np.repeat([math.radians(2), 0.03], 3)
"""Rad/s, and as a share of the force. It is many steps of any sensor."""
_NOISE_IN_RANGE = 0.06
_FEWEST_WINDOWS_OF_AN_AXIS = 10
_CLIPPED: dict[str, Count] = {"gyro": "gyro_clipped", "accel": "accel_clipped"}
_ABSURD = 1e6
_MOVING = math.radians(3)
_SOME_NOISE = math.radians(0.02)
_SOME_VIBRATION = 0.005
"""As a share of the force."""
_BIAS_DEG_S = math.degrees(HARMFUL_BIAS), 4.0
_GRAVITY_OFF = 0.1, 0.2
"""The limits of a warning and of an error. Without a rest, gravity is not known well enough to warn."""
_OFF_GRAVITY_DEG = 30.0
_NOISE = {"gyro": (3.0, 8.0), "accel": (2.0, 5.0)}
"""In °/s and m/s²: the limits at rest, and in motion, which adds vibration."""
_UNITS = {"gyro": ("gyro_noise_deg_s", "°/s"), "accel": ("accel_noise_m_s2", " m/s²")}
_FEWEST_CLIPPED = 3
_FEWEST_WINDOWS_IN_MOTION = 10
"""A few seconds of fast motion look like noise."""
_SPINNING, _TOO_FAST = math.radians(360), math.radians(1000)
"""Rad/s over a whole second. The first is doubted only where the accelerometer feels no centripetal force."""


class Outages:
    """Counts the windows in which a sensor gave nothing, or was at the end of its range."""

    def __init__(self, *, is_fused: bool) -> None:
        self._is_fused = is_fused
        self._last = [math.nan] * 10
        self._range, self._noisy_windows = np.zeros(6), 0
        self._proofs: dict[Count, int] = {}
        """How many windows have shown each kind of outage since the readings last changed."""

    def add(self, windows: Array, tally: Tally) -> None:
        lowest, highest = windows["lowest"], windows["highest"]
        peaks = np.maximum(highest, -lowest)
        if not ((highest > lowest).all() and peaks.max() < _ABSURD):
            self._count_dead(windows, peaks.reshape(-1, 2, 3).max(axis=2), tally)
        else:
            self._proofs.clear()
        ranges = np.fmax(np.fmax.accumulate(np.where(peaks < _ABSURD, peaks, 0)), self._range)
        self._range = ranges[-1]
        if windows["clipped"].any():
            is_clipped = (windows["clipped"] >= _FEWEST_CLIPPED) & (peaks > 0.98 * ranges)
            for count, part in zip(_CLIPPED.values(), (slice(3), slice(3, 6)), strict=True):
                rows = is_clipped[:, part].any(axis=1)
                tally.events(count, (peaks * is_clipped)[rows, part].max(axis=1), windows["start_s"][rows])

    def _count_dead(self, windows: Array, peaks: Array, tally: Tally) -> None:
        """A simulator's readings may rightly be constant, so the others must show that they should not be."""
        is_nan, is_constant = ~(peaks < _ABSURD).T, _is_constant(windows).T
        gyro, force, rate = windows["mean"][:, :3], windows["mean"][:, 3:], windows["quat_rate"]
        up = force / lengths(force)[:, None]
        now = np.column_stack((windows["lowest"], up, rate))
        change = now - np.vstack((self._last, now[:-1]))
        self._last = now[-1].tolist()
        gyro_stays, accel_stays = is_constant & (change[:, :6].reshape(-1, 2, 3) == 0).all(axis=2).T
        tips = (rate == 0) & (lengths(change[:, 6:9]) > 3 * _MOVING)
        # On a vehicle that vibrates and changes speed, no real gyro gives one exact value.
        vibrates = windows["noise"][:, 3:].min(axis=1) > _SOME_VIBRATION * lengths(force)
        is_raw = ~windows["oriented"] | self._is_fused
        tips |= is_raw & (rate == 0) & vibrates & (lengths(change[:, 6:9]) > _MOVING / 3)
        gyro_is_zero = peaks[:, 0] == 0
        is_shaken = (windows["noise"][:, :3].min(axis=1) > _SOME_NOISE) & (
            windows["gyro_spread"] > _MOVING / 3
        )
        is_tipped = (lengths(np.cross(gyro, up)) > 2 * _MOVING) & (windows["gyro_spread"] > _MOVING / 3)
        if (turns := accel_stays & (rate > _MOVING)).any():
            is_tipped[turns] |= _changes_its_axis(windows[turns])
        dead: dict[Count, Array] = {
            "gyro_nan": is_nan[0],
            "gyro_zero": gyro_is_zero & ((rate > _MOVING) | tips),
            "gyro_stuck": gyro_stays & ~gyro_is_zero & ((np.abs(change[:, 9]) > _MOVING / 2) | tips),
            "accel_nan": is_nan[1],
            "accel_zero": peaks[:, 1] == 0,
            "accel_stuck": accel_stays & (peaks[:, 1] > 0) & (is_shaken | is_tipped),
        }
        axis_stays, is_shown = self._stuck_axes(windows, change[:, :6] == 0)
        dead |= zip(_STUCK_AXES, np.zeros_like(axis_stays), strict=True)
        proofs = dead | dict(zip(_STUCK_AXES, is_shown, strict=True))
        # A sensor that was shown to be dead stays so, even while the robot rests.
        lasting: dict[Count, Array] = {
            "gyro_zero": gyro_is_zero,
            "gyro_stuck": gyro_stays & ~gyro_is_zero,
            "accel_stuck": accel_stays,
            **dict(zip(_STUCK_AXES, axis_stays, strict=True)),
        }
        for count, stays in lasting.items():
            fewest = _FEWEST_WINDOWS_OF_AN_AXIS if count in _STUCK_AXES else FEWEST_WINDOWS
            for row, is_same in enumerate(stays.tolist()):
                self._proofs[count] = (self._proofs.get(count, 0) + int(proofs[count][row])) * is_same
                dead[count][row] |= self._proofs[count] >= fewest
        for count, rows in dead.items():
            tally.events(count, -windows["start_s"][rows], windows["start_s"][rows])

    def _stuck_axes(self, windows: Array, is_as_before: Array) -> tuple[Array, Array]:
        """(6, W) each: whether an axis alone keeps one exact value, and whether the other two move too."""
        ranges = windows["highest"] - windows["lowest"]
        # Without noise, as in a simulator, one axis may rightly be constant.
        is_noisy = (windows["noise"] > _NOISE_IN_RANGE * ranges).sum(axis=1) >= 4
        noisy_windows = self._noisy_windows + is_noisy.cumsum()
        self._noisy_windows = int(noisy_windows[-1])
        is_wide = ranges > _WIDE_RANGE * np.where(np.arange(6) < 3, 1, windows["force"][:, None])
        flat, wide = (axes.reshape(-1, 2, 3).sum(axis=2).repeat(3, axis=1) for axes in (ranges == 0, is_wide))
        stays = ((ranges == 0) & is_as_before & (flat == 1)).T
        return stays, stays & (wide.T == 2) & (noisy_windows >= FEWEST_WINDOWS)


def _changes_its_axis(windows: Array) -> Array:
    """Quaternions that turn about one axis, such as the vertical, lie in a plane in any order."""
    quats = windows["knots"][:, 0] * (windows["integrals"][..., 6:] > 0)
    changes: Array = np.linalg.svd(quats, compute_uv=False)[:, 2] > 1e-3
    return changes


def _is_constant(windows: Array) -> Array:
    """(W, 2): of the gyro, and of the accelerometer."""
    same: Array = (windows["lowest"] == windows["highest"]).reshape(-1, 2, 3).all(axis=2)
    return same


def dead_sensors(tally: Tally) -> dict[str, Count]:
    """The commonest kind of outage of each sensor that had some."""
    worst = {sensor: max(kinds, key=tally.__getitem__) for sensor, kinds in _DEAD.items()}
    return {sensor: count for sensor, count in worst.items() if tally[count] >= FEWEST_WINDOWS}


def of_outages(tally: Tally, lasting: Tally, topic: str, unreported: set[str]) -> Iterator[Finding]:
    """`lasting` counts each of the tally's events since it began."""
    # One NaN is enough to ruin a filter's state.
    dead, with_nan = dead_sensors(tally), {sensor: count for sensor, count in _NAN.items() if tally[count]}
    for sensor, count in (with_nan | dead).items():
        if sensor not in unreported:
            numbers = {"seconds": lasting[count], "at_s": lasting.worst[count].at_s}
            message = (
                f"the {NAMES[sensor]} was {_DEAD[sensor][count]} in {counted(lasting[count], 'second')}, "
                f"first {lasting.worst[count].when}: check the sensor"
            )
            if sensor in dead and count not in _STUCK_AXES:
                message += f". If there is none, set {COVARIANCES[sensor]}[0] to -1 in the driver"
            level = Level.ERROR if sensor in dead else Level.WARN
            # A topic that is named after one sensor, as a RealSense's are, leaves the other at zero.
            is_absent = count.endswith("zero") and sensor not in topic and any(s in topic for s in NAMES)
            yield Finding(Level.OK if is_absent else level, f"{sensor}_dead", message, numbers)
    for sensor, count in _CLIPPED.items():
        if tally[count]:
            size, at_s, _ = worst = tally.worst[count]
            size = math.degrees(size) if sensor == "gyro" else size
            message = (
                f"the {NAMES[sensor]} saturated at {size:.1f}{_UNITS[sensor][1]} in "
                f"{counted(tally[count], 'second')}, for example {worst.when}: choose a wider range"
            )
            numbers = {"seconds": tally[count], "limit": size, "at_s": at_s}
            yield Finding(Level.WARN, f"{sensor}_saturated", message, numbers)
    if spikes := tally["spikes"]:
        message = (
            f"{counted(spikes, 'spike')} of one sample in the gyro or accelerometer (the audit ignores these)"
        )
        yield Finding(Level.OK, "spikes", message, {"count": spikes})


class Sensors:
    """What some windows show of each sensor, before anything is fitted. `dead` ones show nothing."""

    def __init__(self, windows: Array, dead: set[str], *, is_fused: bool) -> None:
        self._windows, self._is_fused, rests = windows, is_fused, at_rest(windows)
        self.has_gyro = works(windows, "gyro", dead)
        self.has_accel = works(windows, "accel", dead)
        self.rest_bias = _typical(windows["mean"][:, :3], rests & self.has_gyro)
        at_rest_force = _typical(lengths(windows["mean"][:, 3:]), rests & self.has_accel)
        force = _typical(windows["force"], self.has_accel)
        self._rest_gravity = None if at_rest_force is None else float(at_rest_force)
        self._force = self._rest_gravity or (None if force is None else float(force))
        self.lacks_gravity = self._is_unsteady = False
        if self._force is not None:
            # Gravity is steady in any unit. What is left without it is small, or comes and goes.
            forces, means = windows["force"][self.has_accel], windows["mean"][self.has_accel, 3:]
            self._is_unsteady = bool(
                median(np.abs(forces / self._force - 1)) > 0.15 or median(lengths(means) / forces) < 0.7
            )
            is_weak = self._force < 0.6 * GRAVITY and self._is_unsteady and self._rest_gravity is None
            self.lacks_gravity = self._force < 0.7 or is_weak

    @property
    def gravity(self) -> float:
        """In the accelerometer's own units."""
        is_plausible = self._force is None or 0.8 < self._force / GRAVITY < 2
        return self._rest_gravity or (GRAVITY if is_plausible else self._force or GRAVITY)

    def has_lost_gravity(self, verdict: Verdict, *, had: bool) -> bool:
        """Whether a weak force points anywhere, or `had` done so: a few windows may fit by chance."""
        is_astray = verdict.unexplained and verdict.after.get("gravity_error_deg", 0) > _OFF_GRAVITY_DEG
        may_be_in_g = abs(self.gravity - 1) < _GRAVITY_OFF[1] and not self._is_unsteady
        return bool((is_astray or had) and self.gravity < 0.6 * GRAVITY and not may_be_in_g)

    def judge(
        self, verdict: Verdict, strapdown: Strapdown, stated: dict[str, float]
    ) -> tuple[list[Finding], dict[str, float]]:
        """The findings and the values. `stated` are the deviations that the covariances give, in SI units."""
        values: dict[str, float] = {}
        scale = verdict.gyro_scale or strapdown.scale
        of_scale = list(self._of_scale(verdict, scale, values))
        found = [*self._of_gravity(verdict, strapdown, values), *of_scale]
        per_unit = {"gyro": math.degrees(1 / (scale or 1)), "accel": GRAVITY / self.gravity}
        if self.lacks_gravity:
            per_unit["accel"] = 1.0
        if scale or not of_scale:
            of_gyro = (
                *self._of_bias(verdict, scale, values),
                *self._of_noise(
                    "gyro", self.has_gyro, per_unit["gyro"], math.degrees(stated["gyro"]), values
                ),
            )
            doubt = "" if scale else ". First make sure that it is in rad/s, as a gyro in °/s looks like this"
            found += (replace(item, message=item.message + doubt * bool(item.level)) for item in of_gyro)
        found += self._of_noise("accel", self.has_accel, per_unit["accel"], stated["accel"], values)
        return found, values

    def _of_gravity(
        self, verdict: Verdict, strapdown: Strapdown, values: dict[str, float]
    ) -> Iterator[Finding]:
        gravity = self._rest_gravity or verdict.vertical_force or strapdown.gravity
        # Violent motion makes the force large, but never small or steady.
        if not gravity and (self.gravity < GRAVITY or (self.gravity > GRAVITY and not self._is_unsteady)):
            gravity = self._force
        if gravity is None:
            return
        values["gravity_m_s2"] = gravity
        share, reads = gravity / GRAVITY, f"the accelerometer reads {gravity:.2f} for gravity, not 9.81 m/s²"
        if self.lacks_gravity:
            message = f"{reads}, so gravity was removed: keep it in the driver, as REP 145 requires"
            yield Finding(Level.ERROR, "gravity_removed", message, dict(values))
        elif (level := _level(abs(share - 1), _GRAVITY_OFF)) > (self._rest_gravity is None):
            if abs(gravity - 1) >= _GRAVITY_OFF[1]:
                message = f"{reads} ({share:.2f} times as much): check its range and calibration"
            elif self._is_fused:
                level = Level.OK
                message = (
                    f"{reads}, so it is in g. The estimate is right, but corrected keeps that unit: "
                    "multiply the acceleration by 9.81 before a filter such as robot_localization uses it"
                )
            else:
                message = f"{reads}, so it is in g: multiply it by 9.81 in the driver"
            yield Finding(level, "accel_scale", message, {**values, "scale": share})

    def _of_scale(self, verdict: Verdict, scale: float | None, values: dict[str, float]) -> Iterator[Finding]:
        if scale is None:
            windows, rates = self._windows, self._windows["gyro_rate"]
            forces = np.array((windows["force"], lengths(windows["mean"][:, 3:])))
            is_calm = (np.abs(forces / self.gravity - 1) < 0.03).all(axis=0)
            is_doubted = self.has_gyro & (rates > np.where(is_calm, _SPINNING, _TOO_FAST))
            if np.count_nonzero(is_doubted) >= FEWEST_WINDOWS:
                message = (
                    f"the gyro reads {math.degrees(median(rates[is_doubted])):,.0f}°/s for seconds at a "
                    "time, so it is probably in degrees per second: publish rad/s"
                )
                yield Finding(Level.ERROR, "gyro_scale", message)
            return
        is_wrong = abs(math.log(scale)) >= math.log(SCALE_TOLERANCE)
        # Gravity shows the scale only roughly.
        if is_wrong or verdict.gyro_scale:
            values["gyro_scale"] = scale
        if is_wrong and not any(suspect.gyro_in_degrees for suspect in verdict.suspects):
            fix = "check its range and units"
            fix = "it is in degrees per second, so publish rad/s" if is_in_degrees(scale) else fix
            reference = "the orientation" if verdict.gyro_scale else "gravity"
            message = f"the gyro reads {scale:.2g} times the turn that {reference} shows: {fix}"
            yield Finding(Level.ERROR, "gyro_scale", message, {"scale": scale})

    def _of_bias(self, verdict: Verdict, scale: float | None, values: dict[str, float]) -> Iterator[Finding]:
        bias = verdict.gyro_bias if self.rest_bias is None else self.rest_bias / (scale or 1)
        if bias is not None and (scale or not verdict.is_alarm or lengths(bias) < _MOVING * 3):
            axis = int(np.abs(bias).argmax())
            values["gyro_bias_deg_s"] = size = abs(math.degrees(bias[axis]))
            if level := _level(size, _BIAS_DEG_S):
                signed = math.degrees(bias[axis])
                message = f"the gyro has a bias of {signed:.1f}°/s about {'xyz'[axis]}: calibrate it at rest"
                yield Finding(level, "gyro_bias", message, {"deg_s": size})

    def _of_noise(
        self, sensor: str, usable: Array, per_unit: float, stated: float, values: dict[str, float]
    ) -> Iterator[Finding]:
        still = usable & self._windows["still"]
        (name, unit), rests = _UNITS[sensor], np.count_nonzero(still) >= FEWEST_WINDOWS
        noises = self._windows["deviation"][still] if rests else self._windows["noise"][usable]
        noises = np.sort(noises.reshape(-1, 2, 3).max(axis=2), 0)
        if stated > 0:
            values[name.replace("noise", "stated_noise")] = stated
        if len(noises) < (FEWEST_WINDOWS if rests else _FEWEST_WINDOWS_IN_MOTION):
            return
        # The calmest windows come nearest to the sensor's own noise.
        noise = float(noises[len(noises) // 10, int(sensor == "accel")]) * per_unit
        values[name] = noise
        has = f"the {NAMES[sensor]} has {noise:.2g}{unit} of noise {'at rest' if rests else 'in motion'}"
        if noise > _NOISE[sensor][not rests]:
            message = f"{has}: check its power supply, its low-pass filter and vibration"
            yield Finding(Level.WARN, f"{sensor}_noise", message, {"noise": noise})
        elif rests and noise > 3 * stated > 0:
            message = (
                f"{has}, but {COVARIANCES[sensor]} states {stated:.2g}{unit}: a filter trusts it too much"
            )
            yield Finding(Level.OK, f"{sensor}_noise", message, {"noise": noise, "stated": stated})


def works(windows: Array, sensor: str, dead: set[str]) -> Array:
    """Which windows hold evidence from the sensor."""
    size = windows["gyro_rate" if sensor == "gyro" else "force"]
    usable: Array = (size > 0) & (size < _ABSURD)
    if sensor in dead:
        axes = slice(3) if sensor == "gyro" else slice(3, 6)
        usable &= (windows["lowest"] != windows["highest"])[:, axes].all(axis=1)
    return usable


def _typical(values: Array, rows: Array) -> Array | None:
    return median(values[rows]) if np.count_nonzero(rows) >= FEWEST_WINDOWS else None


def _level(size: float, limits: tuple[float, float]) -> Level:
    return Level(sum(size > limit for limit in limits))
