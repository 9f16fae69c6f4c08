"""When only one of the two moves: an orientation frozen against the gyro, or drifting at rest."""

from __future__ import annotations

import math
import statistics
from collections import deque

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.health.counters import Tally
from quat_gpu_node.health.imu.windows import Windows, lengths
from quat_gpu_node.health.jumps import FASTEST_GYRO

_TURNING = math.radians(5)
"""Rad/s. More than a raw gyro's bias."""
_RESTING = math.radians(1)
_SAME_QUATERNION = 1e-6
_SAME_FORCE = 0.05
"""m/s² from one window to the next."""
_WINDOWS_A_THIRD = 8


def frozen_windows(windows: Windows, tally: Tally) -> Array:
    """True where the stored numbers stay the same while the gyro turns."""
    rates = windows.gyro_path / windows.seconds
    frozen: Array = (rates > _TURNING) & (rates < FASTEST_GYRO)
    if frozen.any():
        changes = lengths(windows.knots[1:] - windows.knots[:-1]) * windows.intact
        frozen &= np.add.reduceat(changes, windows.firsts) < _SAME_QUATERNION
    if frozen.any():
        turned = np.degrees(windows.gyro_path[frozen])
        tally.events("frozen_windows", turned, windows.start_s[frozen])
        tally.sums["frozen_seconds"] += float(windows.seconds[frozen].sum())
        tally.sums["frozen_deg"] += float(turned.sum())
    return frozen


class Drift:
    """Each 24 s of unbroken rest gives an estimate: the median of its thirds, so that a nudge is ignored."""

    def __init__(self, most_estimates: int) -> None:
        self._estimates: deque[float] = deque(maxlen=most_estimates)
        self._rates: list[float] = []
        self._force = [math.nan] * 3

    @property
    def deg_per_min(self) -> float | None:
        return statistics.median(self._estimates) if self._estimates else None

    def add(self, windows: Windows, turned: Array) -> None:
        """`turned` is (W, 3): the orientation's own turn in each window, in the sensor's frame."""
        resting = (windows.gyro_path < _RESTING * windows.seconds) & (windows.force > 0)
        if not resting.any():
            self._rates.clear()
            return
        forces = windows.total(windows.pushes) / windows.seconds[:, None]
        rates = np.einsum("ij,ij->i", turned, forces) / (windows.force * windows.seconds)
        for rests, force, rate in zip(resting.tolist(), forces.tolist(), rates.tolist(), strict=True):
            if rests and math.dist(force, self._force) < _SAME_FORCE:
                self._rates.append(rate)
            else:
                self._rates.clear()
            self._force = force
            if len(self._rates) == 3 * _WINDOWS_A_THIRD:
                thirds = np.reshape(self._rates, (3, -1)).mean(axis=1)
                self._estimates.append(abs(math.degrees(sorted(thirds)[1])) * 60)
                self._rates.clear()
