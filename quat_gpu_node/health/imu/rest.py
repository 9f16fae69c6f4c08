"""When only one of the two moves: an orientation frozen against the gyro, or drifting at rest."""

from __future__ import annotations

import math
import statistics
from collections import deque

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health.counters import Tally
from quat_gpu_node.health.imu.interpretations import Interpretation, read_as, turn_rates
from quat_gpu_node.health.imu.windows import GRAVITY, lengths
from quat_gpu_node.health.jumps import FASTEST_GYRO

LARGEST_BIAS = math.radians(10)
"""Rad/s. A steady reading of the gyro below this may be its bias."""
_TURNING = math.radians(5)
_RESTING = math.radians(1)
_SAME_QUATERNION = 2e-6
_SAME_FORCE = 0.05 / GRAVITY
"""As a share of the force, from one window to the next."""
_WINDOWS_A_THIRD = 8


def mark_frozen(windows: Array, tally: Tally) -> None:
    """Set `frozen` where the stored numbers stay the same while the gyro turns."""
    frozen = (windows["quat_rate"] < _SAME_QUATERNION) & windows["oriented"]
    if frozen.any():
        rates = windows["gyro_rate"]
        frozen &= (rates > _TURNING) & (rates < FASTEST_GYRO) & ~_may_be_bias(windows)
        windows["frozen"], seconds = frozen, windows["seconds"][frozen]
        turned = np.degrees(rates[frozen] * seconds)
        tally.events("frozen_windows", turned, windows["start_s"][frozen])
        tally.sums["frozen_seconds"] += float(seconds.sum())
        tally.sums["frozen_deg"] += float(turned.sum())


def at_rest(windows: Array) -> Array:
    """By the quaternion or, where that says nothing, by a steady gyro."""
    rates = windows["quat_rate"]
    still: Array = np.where(rates < _SAME_QUATERNION, _may_be_bias(windows), rates < _RESTING)
    return still


def _may_be_bias(windows: Array) -> Array:
    steady = windows["gyro_spread"] < _RESTING + windows["noise"][:, :3].max(axis=1) / 2
    may_be: Array = steady & (windows["gyro_rate"] < LARGEST_BIAS)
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
        resting = (gyro > 0) & (gyro < _RESTING) & windows["oriented"]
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
