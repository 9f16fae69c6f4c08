"""When an IMU is at rest, and when only one part moves: an orientation that is frozen, or that drifts."""

from __future__ import annotations

import math
import statistics
from collections import deque

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.compute.device import Device
from quat_gpu_node.estimators.inertial import GRAVITY
from quat_gpu_node.health.imu.interpretations import Interpretation, read_as, turn_rates
from quat_gpu_node.health.imu.windows import lengths, nominal_gravity
from quat_gpu_node.health.measure.jumps import FASTEST_GYRO
from quat_gpu_node.health.measure.tally import Tally
from quat_gpu_node.health.thresholds import LIMITS

_SAME_QUATERNION = 2e-6
_SAME_FORCE = 0.05 / GRAVITY
"""The largest change of the force between two steady windows, as a share of the force."""
_SAME_RATE = math.radians(0.2)
_VIBRATION = math.radians(0.3), 0.1 / GRAVITY
"""Noise in rad/s, and as a share of the force."""
_SLIGHT_VIBRATION = 0.2, 0.03
"""As shares of the two readings. Beside a large reading of the gyro, that much is a cheap sensor's own."""
_WINDOWS_A_THIRD = 8


def mark_frozen(windows: Array, tally: Tally) -> None:
    """Set `frozen` where the stored numbers stay the same while the gyro turns."""
    frozen = (windows["quat_rate"] < _SAME_QUATERNION) & windows["oriented"]
    if frozen.any():
        rates = windows["gyro_rate"]
        frozen &= (rates > LIMITS.turning) & (rates < FASTEST_GYRO) & ~_may_be_bias(windows)
        windows["frozen"], seconds = frozen, windows["seconds"][frozen]
        turned = np.degrees(rates[frozen] * seconds)
        tally.events("frozen_windows", turned, windows["start_s"][frozen])
        tally.sums["frozen_seconds"] += float(seconds.sum())
        tally.sums["frozen_deg"] += float(turned.sum())


class Stillness:
    """Sets `steady` where both sensors have read the same for three windows, and `still` at rest.

    Driving is steady, but vibrates in both sensors, whereas a fault makes only one noisy.
    """

    def __init__(self) -> None:
        self._last = np.full((2, 2, 3), np.nan)

    def mark(self, windows: Array) -> None:
        means = np.concatenate((self._last, np.nan_to_num(windows["mean"]).reshape(-1, 2, 3)))
        self._last = means[-2:]
        changes = np.maximum(lengths(means[2:] - means[1:-1]), lengths(means[2:] - means[:-2]))
        noises = np.nan_to_num(windows["noise"]).reshape(-1, 2, 3).max(axis=2)
        gyro, force, sizes = means[2:, 0], means[2:, 1], lengths(means[2:])
        units = np.column_stack((np.ones(len(windows)), sizes[:, 1]))
        chance = noises * np.maximum(0.5, 4 / np.sqrt(windows["count"]))[:, None]
        windows["steady"] = (changes <= units * (_SAME_RATE, _SAME_FORCE) + chance).all(axis=1)
        vibrates = (noises > units * _VIBRATION).all(axis=1) & (noises > sizes * _SLIGHT_VIBRATION).any(
            axis=1
        )
        # In a banked turn, the force is more than gravity, and its part along the axis is gravity.
        gravity, along = nominal_gravity(sizes[:, 1]), np.abs((gyro * force).sum(axis=1)) / sizes[:, 0]
        banks = (sizes[:, 1] > LIMITS.sustained_force * gravity) & (np.abs(along / gravity - 1) < 0.05)
        banks &= sizes[:, 0] > LIMITS.resting
        rates = windows["quat_rate"]
        rests = np.where(rates < _SAME_QUATERNION, _may_be_bias(windows) & ~banks, rates < LIMITS.resting)
        windows["still"] = rests & windows["steady"] & ~(vibrates | windows["bounces"])


def at_rest(windows: Array) -> Array:
    """Whether the sensor does not turn: by the quaternion or, where that says nothing, by its stillness."""
    rates = windows["quat_rate"]
    rests: Array = np.where(rates < _SAME_QUATERNION, windows["still"], rates < LIMITS.resting)
    return rests


def _may_be_bias(windows: Array) -> Array:
    steady = windows["gyro_spread"] < LIMITS.resting + windows["noise"][:, :3].max(axis=1) / 2
    may_be: Array = steady & (windows["gyro_rate"] < LIMITS.largest_bias)
    return may_be


class Drift:
    """Each 24 s of unbroken rest gives an estimate: the median of its thirds, so that a nudge is ignored."""

    def __init__(self, device: Device, own: Interpretation, most_estimates: int) -> None:
        self._device, self._own = device, own
        self._estimates: deque[float] = deque(maxlen=most_estimates)
        self._rates: list[float] = []
        self._force = [math.nan] * 3

    @property
    def deg_per_min(self) -> float | None:
        return statistics.median(self._estimates) if self._estimates else None

    def add(self, windows: Array) -> None:
        gyro = windows["gyro_rate"]
        resting = (gyro > 0) & (gyro < LIMITS.resting) & windows["oriented"]
        if not resting.any():
            self._rates.clear()
            return
        forces = windows["mean"][:, 3:]
        sizes = lengths(forces)
        (turning,) = turn_rates(self._device, read_as(self._device, windows, (self._own,)), windows)
        rates = np.einsum("ij,ij->i", turning, forces) / sizes
        for rests, force, size, rate in zip(
            *(c.tolist() for c in (resting, forces, sizes, rates)), strict=True
        ):
            if rests and math.dist(force, self._force) < _SAME_FORCE * size:
                self._rates.append(rate)
            else:
                self._rates.clear()
            self._force = force
            if len(self._rates) == 3 * _WINDOWS_A_THIRD:
                thirds = np.reshape(self._rates, (3, -1)).mean(axis=1)
                self._estimates.append(abs(math.degrees(sorted(thirds)[1])) * 60)
                self._rates.clear()
