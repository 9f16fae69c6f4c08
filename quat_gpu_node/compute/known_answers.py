"""The check that a device passes before it is used."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.columns import Flag, Want
from quat_gpu_node.compute.device import Device, Recipe
from quat_gpu_node.errors import DeviceError

# A general rotation, one in gimbal lock, and two invalid ones.
_QUATS = [(1.0, -2.0, 3.0, 15.0), (0.5, 0.5, -0.5, 0.5), (0.0, 0.0, 0.0, 0.0), (np.nan, 0.0, 0.0, 1.0)]
_RPY = [
    (np.arctan2(18, 229), np.arcsin(-66 / 239), np.arctan2(86, 213)),
    (np.pi / 2, np.pi / 2, 0.0),
    (np.nan,) * 3,
    (np.nan,) * 3,
]
_FLAGS = [Flag.NOT_UNIT, Flag.GIMBAL_LOCK | Flag.NEAR_LOCK, Flag.INVALID, Flag.INVALID]


def check(device: Device) -> None:
    """Raise `DeviceError` unless the device's angles and flags are right."""
    result = device.process(np.array(_QUATS), (Recipe(),), Want.RPY)
    if (
        not np.allclose(result.rpy, _RPY, rtol=0, atol=2e-6, equal_nan=True)
        or result.flags.tolist() != _FLAGS
    ):
        raise DeviceError(f"{device.name} gives wrong answers to known rotations")
