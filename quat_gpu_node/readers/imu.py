"""An IMU that is not a ROS message, with the extras that an `Imu` message would give."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from quat_gpu_node.batch import Array

_FIELDS = {"gyro": "angular_velocity", "accel": "linear_acceleration"}
_UNKNOWN, _NOT_REPORTED = np.zeros(9), np.array([-1.0] + [0.0] * 8)


def imu_extras(vectors: Mapping[str, Array], count: int, wanted: Mapping[str, str]) -> dict[str, Array]:
    """The `wanted` extras, which are names and their paths in an `Imu`. `mag` comes with the acceleration.

    `vectors` has any of `gyro`, `accel` and `mag`, each (count, 3) in SI units. As in a message, a gyro or
    an acceleration that is absent or NaN is zero, with a covariance that starts with -1.
    """
    unknown = np.broadcast_to(_UNKNOWN, (count, 9))
    by_path: dict[str, Array] = {"orientation_covariance": unknown}
    for name, path in _FIELDS.items() if wanted else ():
        values = vectors[name] if name in vectors else np.full((count, 3), np.nan)
        covariance = unknown
        if (is_nan := np.isnan(values)).any():
            lacking = is_nan.any(axis=1, keepdims=True)
            values, covariance = np.where(lacking, 0.0, values), np.where(lacking, _NOT_REPORTED, _UNKNOWN)
        by_path |= {path: values, f"{path}_covariance": covariance, f"{path}_covariance[0]": covariance[:, 0]}
    paths = {name: path.rpartition(".")[2] for name, path in wanted.items()}
    extras = {name: by_path[path] for name, path in paths.items() if path in by_path}
    if "mag" in vectors and _FIELDS["accel"] in paths.values():
        extras["mag"] = vectors["mag"]
    return extras
