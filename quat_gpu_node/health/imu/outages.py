"""The seconds in which a gyro or an accelerometer gave nothing, clipped or vibrated."""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.health.imu.windows import lengths
from quat_gpu_node.health.measure.tally import Count, Tally
from quat_gpu_node.health.thresholds import LIMITS

_STUCK_AXES: tuple[Count, ...] = ("gyro_x", "gyro_y", "gyro_z", "accel_x", "accel_y", "accel_z")
DEAD: dict[str, dict[Count, str]] = {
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
CLIPPED: dict[str, Count] = {"gyro": "gyro_clipped", "accel": "accel_clipped"}
_WIDE_RANGE = np.repeat([math.radians(2), 0.03], 3)
"""Rad/s, and as a share of the force. It is many steps of any sensor."""
_NOISE_IN_RANGE = 0.06
_SOME_NOISE = math.radians(0.02)
_SOME_VIBRATION = 0.005
"""The least noise that counts as vibration, as a share of the force."""


class Outages:
    def __init__(self, *, is_fused: bool, has_accel_topic: bool) -> None:
        self._is_fused, self._has_accel_topic = is_fused, has_accel_topic
        self._last = [math.nan] * 10
        self._range, self._noisy_windows = np.zeros(6), 0
        self._proofs: dict[Count, int] = {}
        """How many windows have shown each kind of outage since the readings last changed."""

    def add(self, windows: Array, tally: Tally) -> None:
        lowest, highest = windows["lowest"], windows["highest"]
        peaks = np.maximum(highest, -lowest)
        # Without noise, as in a simulator, a reading may rightly be constant.
        is_noisy = (windows["noise"] > _NOISE_IN_RANGE * (highest - lowest)).sum(axis=1) >= 4
        noisy_windows = self._noisy_windows + is_noisy.cumsum()
        self._noisy_windows = int(noisy_windows[-1])
        if not ((highest > lowest).all() and peaks.max() < LIMITS.absurd):
            was_noisy = noisy_windows >= LIMITS.fewest_windows
            self._count_dead(windows, peaks.reshape(-1, 2, 3).max(axis=2), was_noisy, tally)
        else:
            self._proofs.clear()
        ranges = np.fmax(np.fmax.accumulate(np.where(peaks < LIMITS.absurd, peaks, 0)), self._range)
        self._range = ranges[-1]
        if (shaken := windows["vibration"] > LIMITS.vibration).any():
            tally.events("vibration", windows["vibration"][shaken], windows["start_s"][shaken])
        if windows["clipped"].any():
            is_clipped = windows["clipped"] & (peaks > 0.98 * ranges)
            for count, part in zip(CLIPPED.values(), (slice(3), slice(3, 6)), strict=True):
                rows = is_clipped[:, part].any(axis=1)
                tally.events(count, (peaks * is_clipped)[rows, part].max(axis=1), windows["start_s"][rows])

    def _count_dead(self, windows: Array, peaks: Array, was_noisy: Array, tally: Tally) -> None:
        """Count the windows with a dead sensor. A constant reading counts only if others show motion."""
        is_nan, is_constant = ~(peaks < LIMITS.absurd).T, _is_constant(windows).T
        gyro, force, rate = windows["mean"][:, :3], windows["mean"][:, 3:], windows["quat_rate"]
        up = force / lengths(force)[:, None]
        now = np.column_stack((windows["lowest"], up, rate))
        change = now - np.vstack((self._last, now[:-1]))
        self._last = now[-1].tolist()
        gyro_stays, accel_stays = is_constant & (change[:, :6].reshape(-1, 2, 3) == 0).all(axis=2).T
        tips = (rate == 0) & (lengths(change[:, 6:9]) > 3 * LIMITS.moving)
        # On a vehicle that vibrates and changes speed, no real gyro gives one exact value.
        vibrates = windows["noise"][:, 3:].min(axis=1) > _SOME_VIBRATION * lengths(force)
        is_raw = ~windows["oriented"] | self._is_fused
        tips |= is_raw & (rate == 0) & vibrates & (lengths(change[:, 6:9]) > LIMITS.moving / 3)
        gyro_is_zero = peaks[:, 0] == 0
        is_shaken = (windows["noise"][:, :3].min(axis=1) > _SOME_NOISE) & (
            windows["gyro_spread"] > LIMITS.moving / 3
        )
        is_tipped = (lengths(np.cross(gyro, up)) > 2 * LIMITS.moving) & (
            windows["gyro_spread"] > LIMITS.moving / 3
        )
        if (turns := accel_stays & (rate > LIMITS.moving)).any():
            is_tipped[turns] |= _changes_its_axis(windows[turns])
        # Many gyros have a dead band, and read exactly zero at rest.
        has_turned = windows["excursion"] > LIMITS.moving * windows["seconds"]
        # A simulator may also come to a perfect rest, but then its gyro reads zero.
        has_stopped = gyro_stays & accel_stays & (rate == 0) & was_noisy & (peaks[:, 0] > _SOME_NOISE)
        dead: dict[Count, Array] = {
            "gyro_nan": is_nan[0],
            "gyro_zero": gyro_is_zero & (has_turned | tips | (peaks[:, 1] == 0)),
            "gyro_stuck": gyro_stays
            & ~gyro_is_zero
            & ((np.abs(change[:, 9]) > LIMITS.moving / 2) | tips | has_stopped),
            "accel_nan": is_nan[1],
            "accel_zero": peaks[:, 1] == 0,
            "accel_stuck": accel_stays & (peaks[:, 1] > 0) & (is_shaken | is_tipped | has_stopped),
        }
        if self._has_accel_topic:
            # These are no readings, but the topic's silence, which is a finding of its own.
            del dead["accel_nan"], dead["accel_zero"]
        axis_stays, is_shown = _stuck_axes(windows, change[:, :6] == 0)
        is_shown &= was_noisy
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
            fewest = LIMITS.stuck_axis_windows if count in _STUCK_AXES else LIMITS.fewest_windows
            for row, is_same in enumerate(stays.tolist()):
                self._proofs[count] = (self._proofs.get(count, 0) + int(proofs[count][row])) * is_same
                dead[count][row] |= self._proofs[count] >= fewest
        for count, rows in dead.items():
            tally.events(count, -windows["start_s"][rows], windows["start_s"][rows])


def _stuck_axes(windows: Array, is_as_before: Array) -> tuple[Array, Array]:
    """(6, W) each: whether an axis alone keeps one exact value, and whether the other two move too."""
    ranges = windows["highest"] - windows["lowest"]
    is_wide = ranges > _WIDE_RANGE * np.where(np.arange(6) < 3, 1, windows["force"][:, None])
    flat, wide = (axes.reshape(-1, 2, 3).sum(axis=2).repeat(3, axis=1) for axes in (ranges == 0, is_wide))
    stays = ((ranges == 0) & is_as_before & (flat == 1)).T
    return stays, stays & (wide.T == 2)


def _changes_its_axis(windows: Array) -> Array:
    """Whether the rotation's axis changes. Quaternions about one axis lie in a plane, in any order."""
    quats = windows["knots"][:, 0] * (windows["integrals"][..., 6:] > 0)
    changes: Array = np.linalg.svd(quats, compute_uv=False)[:, 2] > 1e-3
    return changes


def _is_constant(windows: Array) -> Array:
    """(W, 2): whether the gyro, and the accelerometer, read one value throughout each window."""
    same: Array = (windows["lowest"] == windows["highest"]).reshape(-1, 2, 3).all(axis=2)
    return same


def dead_sensors(tally: Tally) -> dict[str, Count]:
    """The commonest kind of outage of each sensor that had some."""
    worst = {sensor: max(kinds, key=tally.__getitem__) for sensor, kinds in DEAD.items()}
    return {sensor: count for sensor, count in worst.items() if tally[count] >= LIMITS.fewest_windows}


def works(windows: Array, sensor: str, dead: set[str]) -> Array:
    """Which windows hold evidence from the sensor."""
    size = windows["gyro_rate" if sensor == "gyro" else "force"]
    usable: Array = (size > 0) & (size < LIMITS.absurd)
    if sensor in dead:
        axes = slice(3) if sensor == "gyro" else slice(3, 6)
        usable &= (windows["lowest"] != windows["highest"])[:, axes].all(axis=1)
    return usable
