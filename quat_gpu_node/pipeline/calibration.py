"""The settings for the axes, scale and bias of an IMU's gyro, accelerometer and magnetometer."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.pipeline.corrected import NOT_REPORTED, multiply
from quat_gpu_node.settings import Settings
from quat_gpu_node.settings.values import axes_matrix


class Correction(NamedTuple):
    """true = matrix × published − bias, for one vector. The matrix is nine numbers, row by row."""

    vector: str
    matrix: tuple[float, ...]
    bias: tuple[float, ...]


def corrections_of(settings: Settings) -> tuple[Correction, ...]:
    """A `Correction` for each vector that the settings change."""
    soft_iron = np.reshape(settings.mag_matrix, (3, 3))
    every = (
        ("gyro", settings.gyro_scale * np.array(axes_matrix(settings.gyro_axes)), settings.gyro_bias),
        ("accel", settings.accel_scale * np.array(axes_matrix(settings.accel_axes)), settings.accel_bias),
        ("mag", soft_iron @ axes_matrix(settings.mag_axes), soft_iron @ settings.mag_bias),
    )
    return tuple(
        Correction(vector, tuple(matrix.ravel().tolist()), tuple(bias))
        for vector, matrix, bias in every
        if any(bias) or not np.array_equal(matrix, np.eye(3))
    )


def calibrated(corrections: tuple[Correction, ...], extras: dict[str, Array]) -> dict[str, Array]:
    """`Samples.extras` with the true vectors, and with the covariances of those."""
    extras = dict(extras)
    for correction in corrections:
        (matrix, bias, of_covariance), name = _arrays(correction), correction.vector
        if name in extras:
            extras[name] = multiply(matrix, extras[name]) - bias
        if (given := extras.get(f"{name}_covariance")) is not None:
            turned = multiply(of_covariance, given)
            extras[f"{name}_covariance"] = np.where(given[:, :1] == NOT_REPORTED, given, turned)
    return extras


@lru_cache(maxsize=256)
def _arrays(correction: Correction) -> tuple[Array, Array, Array]:
    matrix = np.reshape(correction.matrix, (3, 3))
    return matrix, np.array(correction.bias), np.kron(matrix, matrix)
