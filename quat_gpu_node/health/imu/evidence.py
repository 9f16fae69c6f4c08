"""How far each interpretation of an IMU's quaternion is from gravity and from the gyro.

All is in the sensor's own axes. A mount turns the orientation and the vectors together, and a zero or
`relative_to` only moves the reference, so none of them can change the evidence.
"""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import Array, Want
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health.imu.interpretations import (
    AS_THEY_ARE,
    CONJUGATE,
    Interpretation,
    interpretations_beside,
    read_every_way,
)
from quat_gpu_node.health.imu.windows import GRAVITY, Windows, lengths
from quat_gpu_node.health.jumps import FASTEST_GYRO

_VECTOR_AXES = np.array([[1, 1, 1], [1, -1, -1]], np.float32)[:, None]
"""The same as the orientation's, or FLU against FRD."""
_GYRO_UNITS = np.array([1, math.pi / 180], np.float32)[:, None]
_ORIENTATION_MOVED = math.radians(5)
_GYRO_MOVED = math.radians(15)


class Evidence:
    """Sums over windows, in radians, by R interpretations, 2 vector axes, then 2 ups or 2 gyro units.

    `up` is the vertical in the sensor's world frame that `world_rpy_deg` implies. Each new window weighs
    the older ones down by `fading`, so at rest what the gyro showed is not forgotten.
    """

    def __init__(self, device: Device, own: Interpretation, up: Array, fading: float) -> None:
        self._device, self._own, self._fading = device, own, fading
        self._ups = np.array([[0, 0, 1], [0, 0, -1], up], np.float32).T
        count = len(interpretations_beside(own))
        self._seconds = self._seconds_with_gravity = 0.0
        self.gravity_windows = 0.0
        self.tilt = np.zeros((count, 2, 3))
        """From the mean force to +Z, to -Z and to `up`."""
        self.leeway = 0.0
        """The tilt that a force greater than gravity explains, as in a long banked turn."""
        self.has_gyro = False
        self.gyro_windows = np.zeros(2)
        """Those in which something turned."""
        self.miss = np.zeros((count, 2, 2))
        self.turn = np.zeros((count, 2))
        """The miss of a gyro of zero."""

    @property
    def has_gravity(self) -> bool:
        """An accelerometer with gravity taken out may still read about 1 g now and then."""
        return self._seconds_with_gravity > self._seconds / 3

    def add(self, windows: Windows, frozen: Array) -> Array:
        """Gives (W, 3): how far the orientation turned in each window, in the sensor's frame."""
        quats = read_every_way(self._device, windows.knots, self._own)
        shape = (len(quats), len(windows.intact), -1)
        before, after = quats[:, :-1].reshape(-1, 4), quats[:, 1:].reshape(-1, 4)
        steps = self._device.process(after, AS_THEY_ARE, Want.QUAT, pre=before * CONJUGATE).quat
        axes, cosines = steps[:, :3], steps[:, 3]
        signs, sines = np.copysign(np.float32(1), cosines), np.maximum(lengths(axes), 1e-12)
        rotations = axes * (2 * signs * np.arctan2(sines, np.abs(cosines)) / sines)[:, None]
        turned = windows.total(rotations.reshape(shape) * windows.intact[:, None])
        self._add_gyro(windows, turned, ~frozen & (windows.gyro_path > 0))

        halfway = (before + after * signs[:, None]).reshape(shape).repeat(2, axis=0).reshape(-1, 4)
        pushes = np.tile(windows.pushes.astype(np.float32) * _VECTOR_AXES, (len(quats), 1, 1))
        in_world = self._device.rotate(halfway, pushes.reshape(-1, 3)).reshape(len(quats), 2, -1, 3)
        self._add_gravity(windows, windows.total(in_world), ~frozen & (windows.force > 0))
        own: Array = turned[0]
        return own

    def _add_gyro(self, windows: Windows, turned: Array, usable: Array) -> None:
        gyro, turned = windows.total(windows.turns)[usable].astype(np.float32), turned[:, usable]
        self.has_gyro |= len(gyro) > 0
        sizes, gyro_sizes = lengths(turned), lengths(gyro) * _GYRO_UNITS
        moved = (sizes[0] > _ORIENTATION_MOVED) | ((gyro_sizes > _GYRO_MOVED) & (gyro_sizes < FASTEST_GYRO))
        if moved.any():
            weights, kept = self._weights(moved)
            gyros = (gyro * _VECTOR_AXES)[:, None] * _GYRO_UNITS[:, None]
            self.miss = self.miss * kept + (lengths(turned[:, None, None] - gyros) * weights).sum(axis=-1)
            self.turn = self.turn * kept + np.einsum("rw,uw->ru", sizes, weights)
            self.gyro_windows = self.gyro_windows * kept + weights.sum(axis=-1)

    def _add_gravity(self, windows: Windows, in_world: Array, usable: Array) -> None:
        self._seconds += float(windows.seconds.sum())
        self._seconds_with_gravity += float(windows.seconds[windows.force > 0].sum())
        if usable.any():
            in_world = in_world[:, :, usable]
            weights, kept = self._weights(usable[usable])
            cosines = np.einsum("rawi,iu->rauw", in_world, self._ups) / lengths(in_world)[:, :, None]
            self.tilt = self.tilt * kept + (np.arccos(np.fmin(np.fmax(cosines, -1), 1)) * weights).sum(
                axis=-1
            )
            leeway = np.arccos(np.minimum(GRAVITY / windows.force[usable], 1))
            self.leeway = float(self.leeway * kept + (leeway * weights).sum())
            self.gravity_windows = float(self.gravity_windows * kept + weights.sum())

    def _weights(self, counted: Array) -> tuple[Array, Array]:
        """The weight of each window along the last axis, and that of all before them."""
        counts = counted.cumsum(axis=-1)
        return counted * self._fading ** (counts[..., -1:] - counts), self._fading ** counts[..., -1]
