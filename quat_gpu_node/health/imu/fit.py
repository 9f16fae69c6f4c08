"""The gyro and the accelerometer fitted to the quaternion: signed axes, scale and bias.

All is in the sensor's own axes. A mount rotates the orientation and the vectors together, and a zero or
`relative_to` only moves the reference, so none of them can change the evidence. Once the quaternion's
interpretation is chosen the two fits are independent, so a fault of one sensor hides none of the other.
"""

from __future__ import annotations

import math
from itertools import permutations, product

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health.imu.interpretations import Interpretation, forces_in_world, read_as, turn_rates
from quat_gpu_node.health.imu.windows import lengths, median
from quat_gpu_node.health.thresholds import LIMITS

Axes = tuple[int, ...]
"""The true axis that a sensor's x, y and z each hold, counted from 1, with its sign."""
ALL_AXES: tuple[Axes, ...] = tuple(
    tuple(axis * sign for axis, sign in zip(order, signs, strict=True))
    for order in permutations((1, 2, 3))
    for signs in product((1, -1), repeat=3)
)
RIGHT_AXES = ALL_AXES[0]
HARMFUL_BIAS = math.radians(LIMITS.gyro_bias_deg_s[0])
_FEWEST_WINDOWS_FOR_BIAS = 14
_SIGNED = np.array([[abs(axis) - 1 + 3 * (axis < 0) for axis in axes] for axes in ALL_AXES])
MATRICES = np.concatenate((np.eye(3), -np.eye(3))).astype(np.float32)[_SIGNED]
_XYZ = np.arange(3)
_CLEAR_RATE = math.radians(4)
_LARGE_MISS = math.radians(30)
_MISS_FLOOR, _MISS_FLOOR_SHARE = math.radians(0.1), 0.02
_TILT_FLOOR = math.radians(1)
_LONG_MANOEUVRE_WINDOWS = 8


class GyroFit:
    """Means in rad/s, by R interpretations, 2 scales (about 1, and any other), and `ALL_AXES`.

    `windows` are those in which something turned. `rest_bias` is the gyro's reading at rest, if known.
    """

    def __init__(
        self, device: Device, windows: Array, readings: tuple[Interpretation, ...], rest_bias: Array | None
    ) -> None:
        rates = turn_rates(device, read_as(device, windows, readings), windows).astype(np.float32)
        stored = windows["mean"][:, :3].astype(np.float32)
        gyro = stored if rest_bias is None else stored - rest_bias.astype(np.float32)
        sizes = lengths(rates)
        self.windows = len(windows)
        self.turn = sizes.mean(axis=1)
        """(R,) the miss of a gyro of zero."""
        self.has_turned = bool(self.turn[0] * len(windows) > LIMITS.least_turn)
        self.turned_about = np.abs(rates[0]).sum(axis=0) > LIMITS.least_turn
        # However wild a reading is, one window counts for no more than a plain miss.
        most = 2 * sizes + np.float32(_LARGE_MISS)
        self.own_miss = float(np.minimum(lengths(rates[0] - stored), most[0]).mean())
        """The gyro's miss under the settings, with nothing fitted."""

        scale = _scales(rates, gyro, sizes)
        is_usual = np.abs(np.log(scale)) < math.log(LIMITS.gyro_scale)
        self.scale = np.stack((np.where(is_usual, scale, 1), scale), axis=1).astype(np.float32)
        self.may_scale = ~is_usual
        # (R, 2, the gyro's axis, the signed true axis, W)
        signed = np.concatenate((rates, -rates), axis=2).swapaxes(1, 2)[:, None, None]
        errors = gyro.T[:, None] / self.scale[..., None, None, None] - signed
        limit = LIMITS.largest_bias if rest_bias is None else LIMITS.largest_bias / 10
        self._biases = np.minimum(np.maximum(median(errors, axis=4), -limit), limit)
        errors = np.minimum(np.abs(errors - self._biases[..., None]), most[:, None, None, None])
        self.axis_miss = errors.mean(axis=4)[:, :, _XYZ, _SIGNED]
        self.miss = lengths(self.axis_miss)
        # Each axis is measured by its own error, so one that turns little still counts.
        self.misfit = np.log(self.axis_miss + _MISS_FLOOR + _MISS_FLOOR_SHARE * self.turn[0]).sum(axis=3)

    def bias(self, reading: int, scaled: int, axes: int) -> Array | None:
        """(3,) rad/s beyond the bias at rest. None if the motion leaves it too uncertain to judge."""
        bias: Array = self._biases[reading, scaled, _XYZ, _SIGNED[axes]]
        error = 4 * self.axis_miss[reading, scaled, axes] / math.sqrt(self.windows)
        is_known = error.max() < HARMFUL_BIAS / 3 or (np.abs(bias) - error).max() > HARMFUL_BIAS
        return bias if is_known and self.windows >= _FEWEST_WINDOWS_FOR_BIAS else None


def is_in_degrees(scale: float) -> bool:
    return abs(math.log(math.radians(scale))) < math.log(LIMITS.gyro_scale)


def _scales(rates: Array, gyro: Array, sizes: Array) -> Array:
    """(R,) median ratios of lengths, which no choice of axes changes. Differences cancel the bias too."""
    other = np.arange(len(gyro)) - len(gyro) // 2
    changes = lengths(rates - rates[:, other])
    if np.count_nonzero(clear := changes[0] > _CLEAR_RATE) >= max(2 * LIMITS.fewest_windows, len(gyro) // 10):
        ratios = lengths(gyro - gyro[other])[clear] / changes[:, clear]
    elif (clear := sizes[0] > _CLEAR_RATE).any():
        ratios = lengths(gyro)[clear] / sizes[:, clear]
    else:
        return np.ones(len(rates))
    scales: Array = np.fmin(np.fmax(median(ratios, axis=1), 1e-6), 1e6)
    return scales


class GravityFit:
    """Mean angles between the force and the vertical, by R interpretations, Z up or down, and axes.

    `up` is the vertical in the sensor's world that the settings imply. `gravity` is in the sensor's units.
    """

    def __init__(
        self, device: Device, windows: Array, readings: tuple[Interpretation, ...], up: Array, gravity: float
    ) -> None:
        axes = MATRICES if len(readings) > 1 else MATRICES[:1]
        forces = forces_in_world(device, read_as(device, windows, readings), windows, axes)
        x, y, self._z = forces.transpose(2, 0, 1, 3)
        tilt = np.arctan2(np.sqrt(x * x + y * y), self._z).mean(axis=1)
        self.tilt = np.stack((tilt, np.pi - tilt), axis=1)
        own = forces[0, :, :, 0]
        self.stated_tilt = float(np.arccos(np.fmin(np.fmax(own @ up / lengths(own), -1), 1)).mean())
        self.windows = len(windows)
        banking = float(np.arccos(np.minimum(gravity / windows["force"], 1)).mean())
        # One manoeuvre can fill the first few windows.
        self.leeway = banking * (1 + _LONG_MANOEUVRE_WINDOWS / len(windows))
        """The tilt that a force greater than gravity explains, as in a long banked turn."""
        is_turn = abs(self.vertical_force(0, 0) / gravity - 1) < LIMITS.gravity_share[0] / 2
        self.tilt_of_turns = banking if is_turn and banking > LIMITS.plain_tilt else 0.0
        """The same in steep turns, where the force's vertical part under the settings is just gravity."""

    @property
    def misfit(self) -> Array:
        misfit: Array = np.log(self.tilt + _TILT_FLOOR)
        return misfit

    def vertical_force(self, reading: int, axes: int) -> float:
        """The mean vertical force. Over time it equals gravity, however the sensor moves."""
        forces = self._z[reading, :, axes]
        most = 4 * median(np.abs(forces))
        return abs(float(forces.clip(-most, most).mean()))
