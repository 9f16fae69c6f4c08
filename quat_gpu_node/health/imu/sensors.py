"""The gyro and the accelerometer, each alone: bias, gravity and noise."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.estimators.inertial import GRAVITY
from quat_gpu_node.health.imu.convention import Verdict
from quat_gpu_node.health.imu.outages import works
from quat_gpu_node.health.imu.rest import at_rest
from quat_gpu_node.health.imu.windows import lengths, median
from quat_gpu_node.health.thresholds import LIMITS

_OFF_GRAVITY_DEG = 30.0
_WEAK, _STRONGEST = 0.6 * GRAVITY, 8 * GRAVITY
"""The range of a plausible force. No vehicle stays outside it for long."""
_FEWEST_STRAIGHT_WINDOWS = 8


class NoiseLevels(NamedTuple):
    """Standard deviations of the noisiest axis, as stored. None where there are too few windows."""

    at_rest: float | None
    in_motion: float | None


class Sensors:
    """What some windows show of each sensor, before anything is fitted. `dead` ones show nothing."""

    def __init__(self, windows: Array, dead: set[str]) -> None:
        self._windows, rests = windows, at_rest(windows)
        self.has_gyro, self.has_accel = works(windows, "gyro", dead), works(windows, "accel", dead)
        self.lacks_gravity = self.is_unsteady = False
        self.noise = {
            "gyro": self._noise(0, self.has_gyro),
            "accel": self._noise(1, self.has_accel & (windows["vibration"] <= LIMITS.vibration)),
        }
        self.rest_bias, self.bias_may_be_turn = self._bias(rests & self.has_gyro)
        means = lengths(windows["mean"][:, 3:])
        at_rest_force = _typical(means, rests & windows["steady"] & self.has_accel)
        self.rest_gravity = None if at_rest_force is None else float(at_rest_force)
        self.gravity = self.rest_gravity
        """In the accelerometer's units. None if motion may explain a force that differs from gravity."""
        if np.count_nonzero(self.has_accel) >= LIMITS.fewest_windows:
            self._weigh(means[self.has_accel])

    def _weigh(self, means: Array) -> None:
        forces, noises, counts, rates = (
            self._windows[name][self.has_accel] for name in ("force", "noise", "count", "gyro_rate")
        )
        force = self.rest_gravity or float(np.minimum(forces, 3 * median(forces)).mean())
        # Gravity is steady in any unit. What is left without it is small, or comes and goes.
        self.is_unsteady = bool(median(np.abs(forces / force - 1)) > 0.15 or median(means / forces) < 0.7)
        chance = 3 * noises[:, 3:].max(axis=1) / np.sqrt(counts)
        is_noise = median(means) < min(median(chance), _WEAK)
        is_weak = force < _WEAK and self.is_unsteady and self.rest_gravity is None
        self.lacks_gravity = bool(force < 0.7 or is_weak or is_noise)
        # Motion never makes the mean force smaller, and keeps it larger only while the body turns.
        straight = (rates < LIMITS.moving) & self.has_gyro[self.has_accel]
        if self.gravity is None and not 0.8 * GRAVITY < force < _STRONGEST:
            self.gravity = force
        elif self.gravity is None and np.count_nonzero(straight) >= _FEWEST_STRAIGHT_WINDOWS:
            self.gravity = None if self.is_unsteady else float(median(means[straight]))

    @property
    def unit(self) -> float:
        """The best guess at gravity in the accelerometer's units."""
        return self.gravity or GRAVITY

    def has_lost_gravity(self, verdict: Verdict, *, had: bool) -> bool:
        """Whether a weak force points anywhere, or `had` done so: a few windows may fit by chance."""
        is_astray = verdict.unexplained and verdict.after.get("gravity_error_deg", 0) > _OFF_GRAVITY_DEG
        may_be_in_g = abs(self.unit - 1) < LIMITS.gravity_share[1] and not self.is_unsteady
        return bool((is_astray or had) and self.unit < _WEAK and not may_be_in_g)

    def impossible_rate(self) -> float | None:
        """The gyro's usual reading where it is too fast for any body, or for the force that is felt."""
        rates, forces = (
            self._windows["gyro_rate"],
            (self._windows["force"], lengths(self._windows["mean"][:, 3:])),
        )
        is_calm = (np.abs(np.array(forces) / self.unit - 1) < 0.03).all(axis=0)
        rate = _typical(rates, self.has_gyro & (rates > np.where(is_calm, LIMITS.spinning, LIMITS.too_fast)))
        return None if rate is None else float(rate)

    def holding(self) -> tuple[float, float] | None:
        """The rates of new readings and of samples, if most samples only repeat both vectors."""
        windows = self._windows[self._windows["refreshes"] > 0]
        repeats, refreshes, count, seconds = (
            float(windows[name].sum()) for name in ("repeats", "refreshes", "count", "seconds")
        )
        # Coarse digits repeat too, but then the axes change one by one.
        is_held = repeats > count / 2 and refreshes > max(0.8 * (count - repeats), LIMITS.held_steps)
        return ((count - repeats) / seconds, count / seconds) if is_held else None

    def has_a_level_axis(self) -> bool:
        """Whether the force hardly ever has a large part along one of the axes."""
        forces = self._windows["mean"][self.has_accel, 3:]
        leans = np.abs(forces) > math.sin(math.radians(LIMITS.upright_deg / 2)) * lengths(forces)[:, None]
        return bool(leans.sum(axis=0).min() < max(LIMITS.fewest_windows, len(forces) / 5))

    def upward_axis(self) -> int:
        """The axis along which the force nearly always points, counted from 1, with its sign; else 0."""
        forces = self._windows["mean"][self.has_accel, 3:]
        if len(forces) < LIMITS.fewest_windows or self.lacks_gravity:
            return 0
        ups = forces / lengths(forces)[:, None]
        axis = int(np.abs(usual := median(ups)).argmax())
        is_near = ups[:, axis] * np.sign(usual[axis]) > math.cos(math.radians(LIMITS.upright_deg / 2))
        return int(math.copysign(axis + 1, usual[axis])) if is_near.mean() > 0.8 else 0

    def _bias(self, rests: Array) -> tuple[Array | None, bool]:
        """The gyro's reading at rest, and whether a turn about the vertical would read the same."""
        gyro, force = self._windows["mean"][:, :3], self._windows["mean"][:, 3:]
        if (bias := _typical(gyro, rests)) is None:
            return None, False
        up = median(force[rests])
        if abs(up @ bias) < 0.95 * min(float(lengths(up)), GRAVITY) * lengths(bias):
            return bias, False
        # A bias does not go away, so a smaller steady reading shows that this one was a turn.
        smaller = _typical(
            gyro, self._windows["steady"] & self.has_gyro & (lengths(gyro) < lengths(bias) / 3)
        )
        return (bias if smaller is None else smaller), True

    def _noise(self, sensor: int, usable: Array) -> NoiseLevels:
        still = usable & self._windows["still"]
        deviation, white = (
            self._windows[name].reshape(-1, 2, 3)[:, sensor].max(axis=1) for name in ("deviation", "noise")
        )
        at_rest = _calmest(deviation[still], LIMITS.fewest_windows)
        if at_rest is None:
            return NoiseLevels(None, _calmest(white[usable], LIMITS.noisy_windows))
        # A sensor that is quiet at rest is doubted only where smooth motion does not explain its readings.
        return NoiseLevels(
            at_rest, _calmest(white[usable & ~still & (white > deviation / 2)], LIMITS.noisy_windows)
        )


def _calmest(noises: Array, fewest: int) -> float | None:
    """The noise of the calmest windows, which comes nearest to the sensor's own."""
    return float(np.sort(noises)[len(noises) // 10]) if len(noises) >= fewest else None


def _typical(values: Array, rows: Array) -> Array | None:
    return median(values[rows]) if np.count_nonzero(rows) >= LIMITS.fewest_windows else None
