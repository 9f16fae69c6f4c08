"""The settings that undo a fault of one of an IMU's vectors, on top of those that are in force."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.health.imu.fit import ALL_AXES, MATRICES, RIGHT_AXES, Axes
from quat_gpu_node.settings import Settings
from quat_gpu_node.settings.values import axes_matrix

_NO_OFFSET = np.zeros(3)


def undoing(
    settings: Settings, vector: str, axes: Axes = RIGHT_AXES, gain: float = 1.0, offset: Array = _NO_OFFSET
) -> dict[str, object]:
    """For a `gyro` or an `accel` that now reads gain × (the truth on these axes + offset)."""
    back, scale = _matrix(axes).T, getattr(settings, f"{vector}_scale")
    found = {
        f"{vector}_axes": _spelt(back @ axes_matrix(getattr(settings, f"{vector}_axes"))),
        f"{vector}_scale": float(f"{scale / gain:.6g}"),
        f"{vector}_bias": rounded(back @ (np.divide(getattr(settings, f"{vector}_bias"), gain) + offset)),
    }
    return _changed(settings, found)


def undoing_in_the_field(settings: Settings, matrix: Array, bias: Array) -> dict[str, object]:
    """For a field whose truth is matrix × (what it now reads − bias)."""
    present = np.reshape(settings.mag_matrix, (3, 3))
    bias = settings.mag_bias + np.linalg.lstsq(present, bias, rcond=None)[0]
    return _changed(settings, {"mag_bias": rounded(bias), "mag_matrix": rounded(matrix @ present)})


def turning_the_field(settings: Settings, axes: Axes) -> dict[str, object]:
    """For a field that now holds the truth on these axes."""
    back = _matrix(axes).T
    found = {
        "mag_axes": _spelt(back @ axes_matrix(settings.mag_axes)),
        "mag_bias": rounded(back @ settings.mag_bias),
        "mag_matrix": rounded(back @ np.reshape(settings.mag_matrix, (3, 3)) @ back.T),
    }
    return _changed(settings, found)


def rounded(values: Array) -> list[float]:
    """To four digits of the largest."""
    digits = 3 - int(np.floor(np.log10(np.abs(values).max() or 1)))
    return [round(value, digits) + 0.0 for value in np.ravel(values).tolist()]


def _changed(settings: Settings, found: Mapping[str, object]) -> dict[str, object]:
    return {
        name: value
        for name, value in found.items()
        if (tuple(value) if isinstance(value, list) else value) != getattr(settings, name)
    }


def _matrix(axes: Axes) -> Array:
    return np.asarray(MATRICES[ALL_AXES.index(axes)], np.float64)


def _spelt(matrix: Array) -> str:
    return ",".join("-" * bool(row.sum() < 0) + "xyz"[np.abs(row).argmax()] for row in matrix)
