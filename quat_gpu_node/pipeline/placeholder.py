"""A raw IMU that leaves its quaternion at the identity, without marking it, must not read as level.

- A sample is false if the mean force of the last 64 is further from the vertical than noise and 3° of
  offset explain, and its Z is not 9.81 m/s² (±0.06). So a level simulator stays level while it is pushed.
- It is also false if the force is in g, and the gyro is not exactly zero.
- All later samples are false after 1,000 such samples, a steady mean rate over 1°/s, or 25 samples over
  10°/s.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import Array, Samples
from quat_gpu_node.imu.table import GRAVITY
from quat_gpu_node.settings import Settings

_RECENT = 64
"""The vectors are averaged over this many samples."""
_SLOW_TURN, _FAST_TURN = math.radians(1), math.radians(10)
"""Rad/s, on average and in one sample. The first is more than the bias that a simulator adds."""
_STEADY_SAMPLES = 30
"""A mean rate counts once it stands out from the noise as much as this many equal samples do."""
_ENOUGH_SAMPLES = 1000
_WEIGHT_OF_A_FAST_TURN = _ENOUGH_SAMPLES // 25
_LEAST_GRAVITY = 0.5
"""It may be in g."""
_SAME_GRAVITY = 0.06
"""m/s². A tilt of 8° takes 0.1 from the force along Z, and a push takes nothing."""
_LARGEST_OFFSET = 0.05
"""As a share of the force. The identity claims to be exactly level, so no filter's tolerance applies."""


class Placeholder:
    """Judges by its gyro and accelerometer an IMU that has sent only the exact identity so far.

    It is not while the recent force is tilted or in g, and never again once that has lasted or the gyro has
    turned. The first other quaternion ends all this, so a working IMU pays nothing.
    """

    def __init__(self) -> None:
        self.is_possible = True
        self._recent: Array = np.zeros((_RECENT, 11))
        """Of each sample: the force, the rate, the rate's squares, the horizontal force's square, and 1."""
        self._against = 0

    def mark(self, samples: Samples, settings: Settings) -> Samples:
        """The rows, with `no_orientation` set where the identity is false."""
        unset = samples.no_orientation
        if unset is not None and unset.all():
            return samples
        is_other = np.logical_or.accumulate((abs(samples.quat[:, :3]) > 0).any(axis=1))
        self.is_possible = not is_other[-1]
        if "accel" not in samples.extras or is_other[0]:
            return samples
        is_false = self._judge(samples, settings) & ~is_other & (samples.quat[:, 3] == 1)
        if not is_false.any():
            return samples
        return replace(samples, no_orientation=is_false if unset is None else is_false | unset)

    def _judge(self, samples: Samples, settings: Settings) -> Array:
        """True for the rows whose identity the vectors contradict."""
        if self._against >= _ENOUGH_SAMPLES:
            return np.ones(len(samples), bool)
        gyro, accel = samples.extras["gyro"], samples.extras["accel"]
        with np.errstate(all="ignore"):
            new = np.concatenate(
                (accel, gyro, gyro, np.hypot(accel[:, :1], accel[:, 1:2]), np.ones((len(gyro), 1))), axis=1
            )
            new = np.where(np.abs(new) < 1e4, new, 0)
            new[:, 6:10] **= 2
            rows = np.concatenate((self._recent, new))
            totals = rows.cumsum(axis=0)
            sums = totals[_RECENT:] - totals[:-_RECENT]
            forces, turns, squares = sums[:, :3] / sums[:, 10:], sums[:, 3:6], sums[:, 6:9]
            sizes = np.sqrt((forces * forces).sum(axis=1))
            up = -forces[:, 2] if settings.convention == "ned_frd" else forces[:, 2]
            sideways = np.hypot(forces[:, 0], forces[:, 1])
            chance = 3 * np.sqrt(np.abs(sums[:, 9] / sums[:, 10] - sideways**2) / sums[:, 10])
            # A simulator that is pushed still has all of gravity along Z, or none if it leaves gravity out.
            is_level = (
                (sideways <= _LARGEST_OFFSET * up + chance * (up > 0))
                | (np.abs(up - GRAVITY) < _SAME_GRAVITY)
                | (sizes < _LEAST_GRAVITY)
            )
            is_level |= (up == 0) & ~squares.any(axis=1)
            # A simulator gives m/s². A force in g, beside a gyro with noise, is from a real sensor.
            is_false = ~is_level | ((np.abs(up - 1) < 0.2) & squares.any(axis=1))
            slow = np.maximum(_STEADY_SAMPLES * squares, (_SLOW_TURN * _RECENT) ** 2)
            weights = np.where((np.abs(gyro) > _FAST_TURN).any(axis=1), _WEIGHT_OF_A_FAST_TURN, is_false)
            weights[(turns * turns > slow).any(axis=1)] = _ENOUGH_SAMPLES
        against = self._against + weights.cumsum()
        self._recent, self._against = rows[-_RECENT:].copy(), int(against[-1])
        found: Array = is_false | (against >= _ENOUGH_SAMPLES)
        return found
