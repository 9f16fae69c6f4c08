"""When an IMU rests, and the scale and bias of its gyro and its accelerometer."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.estimators.motion import Motion
from quat_gpu_node.imu.regression import fit_linear

GRAVITY = 9.80665
_CALM = 2.0
"""The noise of a second at rest, in that of the calmest seconds."""
_STEADY = np.repeat([math.radians(0.1), 0.03], 3)
"""The change of the means from one second to the next, beside what the noise explains."""
_HELD = 1e-6
_SAME_BIAS = math.radians(1)
_FASTEST = math.radians(90)
_FEWEST_ROWS = 20
_OUTLIER = 3
_LEAST_SPREAD = 0.25
"""Of the force's direction, along each axis."""


class Seconds(NamedTuple):
    """An IMU's readings in blocks of about a second."""

    size: int
    """The samples in a block."""
    means: Array
    deviations: Array
    """(B, 6) each, of the gyro and then of the accelerometer."""

    @staticmethod
    def of(columns: Array, rate_hz: float) -> Seconds:
        """From (6, N) readings."""
        size = max(round(rate_hz), 4)
        blocks = [row[: len(row) // size * size].reshape(-1, size) for row in columns]
        means = np.column_stack([each.mean(axis=1, dtype=float) for each in blocks])
        return Seconds(size, means, np.column_stack([each.std(axis=1, ddof=1) for each in blocks]))

    def at_rest(self) -> Array:
        """(B,) True where both sensors are as calm as they ever get. Ask first whether it rested at all."""
        noises = np.nan_to_num(self.deviations, nan=np.inf).reshape(-1, 2, 3).max(axis=2)
        # Readings without any noise are held by the driver, whatever the sensor does.
        noises[(noises < _HELD * np.abs(self.means).max(axis=1, keepdims=True)).all(axis=1)] = np.inf
        least = np.sort(noises, axis=0)[min(len(noises) // 10, 2 + len(noises) // 100)]
        is_calm = (noises <= least * (_CALM + 6 / math.sqrt(self.size))).all(axis=1) & np.isfinite(
            least.sum()
        )
        chance = 8 * least.repeat(3) / math.sqrt(self.size)
        is_steady = (np.abs(np.diff(self.means, axis=0)) <= _STEADY + chance).all(axis=1)
        rests = is_calm & np.append(is_steady, True) & np.append(True, is_steady)
        if rests.any():
            # A turntable is calm too. The slowest readings are those of the true rest.
            rates = self.means[:, :3]
            slowest = rates[rests][np.linalg.norm(rates[rests], axis=1).argmin()]
            rests &= (np.abs(rates - slowest) < _SAME_BIAS + chance[:3]).all(axis=1)
        return np.asarray(rests)


class ScaleAndBias(NamedTuple):
    """true = scale × reading - bias. Bounds are half widths of 95% intervals."""

    scale: float
    scale_bound: float
    bias: Array
    bias_bound: Array


def fit_gyro(motion: Motion) -> ScaleAndBias | None:
    """Fit the gyro to the turns of the orientation. None if there are too few steps with both."""
    steps = np.einsum("nji,njk->nik", np.roll(motion.attitude, 1, axis=0), motion.attitude)
    sines = (steps - steps.swapaxes(1, 2))[:, (2, 0, 1), (1, 2, 0)] / 2
    angles = np.arctan2(np.linalg.norm(sines, axis=1), (np.einsum("nii->n", steps) - 1) / 2)
    rates = sines / (np.sinc(angles / np.pi) * motion.step_s)[:, None]
    speeding = np.gradient(motion.gyro, motion.time, axis=0)
    rows = (angles < _FASTEST * motion.step_s) & np.isfinite(speeding + motion.gyro).all(axis=1)
    if np.count_nonzero(rows) < _FEWEST_ROWS:
        return None
    gyro, biases = motion.gyro[rows], np.tile(-np.eye(3), (int(rows.sum()), 1))
    design = np.column_stack((gyro.ravel(), biases, speeding[rows].ravel()))
    expected = np.array([0.3, math.inf, math.inf, math.inf, 0.3])
    fit = fit_linear(design, (rates[rows] - gyro).ravel(), expected, least_noise=math.radians(1))
    bounds = fit.bound(lambda value: value)
    # Vibration that the orientation does not share shrinks the fitted scale, however long it is measured.
    scale, misses = 1 + float(fit.value[0]), np.minimum(np.abs(fit.residuals), _OUTLIER * fit.noise)
    shrinkage = np.square(misses).mean() / max(abs(scale) * gyro.var(axis=0).mean(), _HELD**2)
    return ScaleAndBias(scale, math.hypot(bounds[0], shrinkage), fit.value[1:4], bounds[1:4])


def fit_accelerometer(forces: Array) -> ScaleAndBias | None:
    """From the (N, 3) mean forces of calm seconds, which lie on a sphere. None without several attitudes."""
    directions = forces / np.linalg.norm(forces, axis=1, keepdims=True)
    if len(forces) < _FEWEST_ROWS / 2 or not np.linalg.eigvalsh(np.cov(directions.T))[0] > _LEAST_SPREAD**2:
        return None
    # The rests take turns in the blocks of the jackknife, since each attitude is needed.
    forces = forces[np.argsort(np.arange(len(forces)) % 12, kind="stable")]
    fit = fit_linear(np.column_stack((2 * forces, np.ones(len(forces)))), np.square(forces).sum(axis=1))

    def corrections(value: Array) -> Array:
        return np.asarray(
            np.append(1, value[:3]) * GRAVITY / math.sqrt(abs(value[3] + value[:3] @ value[:3]))
        )

    # What is left comes from axes that differ in scale, and does not average out.
    found, miss = corrections(fit.value), fit.noise / GRAVITY
    bounds = np.hypot(fit.bound(corrections), miss * np.array([1 / GRAVITY, 1, 1, 1]))
    return ScaleAndBias(float(found[0]), float(bounds[0]), found[1:], bounds[1:])
