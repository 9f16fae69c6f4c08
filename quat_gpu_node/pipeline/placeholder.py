"""A raw IMU that leaves its quaternion at the identity, without marking it, must not read as level."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import Array, Samples
from quat_gpu_node.plan import Plan
from quat_gpu_node.settings import Settings

_TURNING = math.radians(10)
"""Rad/s. More than a gyro's bias."""
_ENOUGH_SAMPLES = 1000
"""Of tilt. So many, because a level body that starts by speeding up looks tilted too."""
_WEIGHT_OF_A_TURN = _ENOUGH_SAMPLES // 25
_LEAST_GRAVITY = 0.5
"""It may be in g."""


class Placeholder:
    """While an IMU has given nothing but the exact identity, its own vectors decide whether that is true.

    It is not while the mean force so far is tilted, and never again once that has lasted or the gyro has
    turned. The first other quaternion ends all this, so a working IMU pays nothing.
    """

    def __init__(self) -> None:
        self.is_possible = True
        self._force: Array = np.zeros(3)
        self._samples = self._against = 0

    def mark(self, samples: Samples, settings: Settings, plan: Plan) -> Samples:
        """The rows, with `no_orientation` set where the identity is false."""
        unset = samples.no_orientation
        if unset is not None and unset.all():
            return samples
        if "accel" not in samples.extras:
            self.is_possible = not np.nan_to_num(samples.quat[:, :3]).any()
            return samples
        is_other = np.logical_or.accumulate(np.nan_to_num(samples.quat[:, :3]).any(axis=1))
        is_false = self._judge(samples, settings)[0] & ~is_other & (samples.quat[:, 3] == 1)
        if is_other[-1] or is_false.any() != is_false.all() or unset is not None:
            plan.discard()
        plan.expect(samples.quat.tobytes)
        if self._against < _ENOUGH_SAMPLES:
            plan.expect(lambda: self._decisions(samples, settings))
            plan.do(self._take, samples, settings)
        self.is_possible = not is_other[-1]
        if not is_false.any():
            return samples
        return replace(samples, no_orientation=is_false if unset is None else is_false | unset)

    def _decisions(self, samples: Samples, settings: Settings) -> tuple[bytes, bool]:
        """With whether they are final, so that a cheaper plan is made then."""
        return self._judge(samples, settings)[0].tobytes(), self._against < _ENOUGH_SAMPLES

    def _take(self, samples: Samples, settings: Settings) -> None:
        _, self._force, self._against = self._judge(samples, settings)
        self._samples += len(samples)

    def _judge(self, samples: Samples, settings: Settings) -> tuple[Array, Array, int]:
        """Which rows are false; and after them the sum of the forces, and the evidence against."""
        gyro, accel = samples.extras["gyro"], samples.extras["accel"]
        with np.errstate(all="ignore"):
            sums = self._force + np.where(np.abs(accel) < 1e6, accel, 0).cumsum(axis=0)
            counts = np.arange(self._samples + 1, self._samples + len(samples) + 1)
            sizes = np.sqrt((sums * sums).sum(axis=1))
            up = -sums[:, 2] if settings.convention == "ned_frd" else sums[:, 2]
            limit = math.cos(math.radians(settings.gravity_tolerance_deg))
            is_tilted = (sizes > _LEAST_GRAVITY * counts) & (up < limit * sizes)
            is_turning = (np.abs(gyro) > _TURNING).any(axis=1)
        against = self._against + np.where(is_turning, _WEIGHT_OF_A_TURN, is_tilted).cumsum()
        return is_tilted | (against >= _ENOUGH_SAMPLES), sums[-1], int(against[-1])
