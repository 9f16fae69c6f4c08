"""PX4's world frames, and its attitude and odometry as the columns of an Imu and an Odometry.

Each message states its world. One that is FRD with an arbitrary heading is converted to FLU, and any other
is taken as NED.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from quat_gpu_node.batch import Array, Samples, Want
from quat_gpu_node.compute.device import Device, Recipe
from quat_gpu_node.outputs.corrected import OLD_PX4_VECTORS

UNKNOWN_VARIANCE = 1e6
"""Stands for "not known" in messages that have no marker for it. Filters then give the value no weight."""
_VELOCITY_FRAME_BODY = 3
_BODY_FROM_WORLD = (Recipe(wxyz=True, invert=True),)
WORLD_FRAME_EXTRAS = ("pose_frame", "local_frame", "gimbal_flags")
_POSE_FRAME_FRD = 2
_LOCAL_FRAMES_FRD = (1, 3)
_YAW_LOCK, _YAW_IN_VEHICLE_FRAME, _YAW_IN_EARTH_FRAME = 16, 32, 64


def world_is_frd(extras: Mapping[str, Array]) -> Array | None:
    """True for the rows whose world has Z down but no north. None where the type always means NED."""
    is_frd: Array | None = None
    if "pose_frame" in extras:
        is_frd = extras["pose_frame"] == _POSE_FRAME_FRD
    elif "local_frame" in extras:  # Up to PX4 1.13.
        is_frd = np.isin(extras["local_frame"], _LOCAL_FRAMES_FRD)
    elif "gimbal_flags" in extras:
        # In MAVLink, a gimbal that names neither frame counts from north only while its yaw is locked.
        flags = extras["gimbal_flags"]
        is_frd = (flags & _YAW_IN_VEHICLE_FRAME != 0) | (flags & (_YAW_IN_EARTH_FRAME | _YAW_LOCK) == 0)
    return is_frd


def imu_columns(count: int) -> dict[str, Array]:
    """The Imu columns of a PX4 attitude, which has no rates, no acceleration and no covariance."""
    not_reported = np.tile([-1.0] + [0.0] * 8, (count, 1))
    return {
        "orientation_covariance": np.zeros((count, 9)),
        "gyro": np.zeros((count, 3)),
        "gyro_covariance": not_reported,
        "accel": np.zeros((count, 3)),
        "accel_covariance": not_reported,
    }


def odometry_columns(device: Device, samples: Samples) -> dict[str, Array]:
    """ROS has velocity in the body frame and orientation variance in the world's; PX4, the reverse."""
    px4 = samples.extras
    body_from_world = device.process(samples.quat, _BODY_FROM_WORLD, Want.QUAT | Want.MATRIX)
    matrix = np.nan_to_num(body_from_world.matrix.astype(np.float64))
    if "local_frame" in px4:  # Up to PX4 1.13, whose covariances are in the world's axes.
        position, velocity, rates = (
            np.column_stack([px4[name] for name in names]) for names in OLD_PX4_VECTORS
        )
        pose, twist = _from_triangle(px4["pose_covariance"]), _from_triangle(px4["velocity_covariance"])
        pose_frame = px4["local_frame"]
    else:
        position, velocity, rates, pose_frame = (
            px4[name] for name in ("position", "velocity", "angular_velocity", "pose_frame")
        )
        # It states no variance for the rates.
        pose = _diagonal(np.hstack((px4["position_variance"], px4["orientation_variance"])))
        twist = _diagonal(np.hstack((px4["velocity_variance"], np.full((len(samples), 3), np.nan))))
        pose[:, 3:, 3:] = matrix.transpose(0, 2, 1) @ pose[:, 3:, 3:] @ matrix

    in_body = (px4["velocity_frame"] == _VELOCITY_FRAME_BODY)[:, None]
    # The attitude leads only from the pose's own world frame; another one's heading is not known.
    convertible = (px4["velocity_frame"] == pose_frame)[:, None]
    converted = np.where(convertible, device.rotate(body_from_world.quat, velocity), np.nan)
    into_body = np.tile(np.eye(6), (len(samples), 1, 1))
    into_body[:, :3, :3] = np.where(in_body[:, None], np.eye(3), matrix)
    return {
        "position": position,
        "pose_covariance": pose.reshape(-1, 36),
        "linear_velocity": np.where(in_body, velocity, converted),
        "angular_velocity": rates,
        "twist_covariance": (into_body @ twist @ into_body.transpose(0, 2, 1)).reshape(-1, 36),
    }


def without_nan(columns: dict[str, Array]) -> None:
    """PX4 marks what it does not know with NaN, which would poison a filter. Give it no weight instead."""
    for name, covariance_name, first_axis in (
        ("position", "pose_covariance", 0),
        ("linear_velocity", "twist_covariance", 0),
        ("angular_velocity", "twist_covariance", 3),
    ):
        rows, axes = np.nonzero(~np.isfinite(columns[name]))
        columns[name][rows, axes] = 0
        covariance, axes = columns[covariance_name].reshape(-1, 6, 6), axes + first_axis
        covariance[rows, axes, :] = covariance[rows, :, axes] = 0
        covariance[rows, axes, axes] = UNKNOWN_VARIANCE


def _diagonal(variances: Array) -> Array:
    """(N, 6) to (N, 6, 6). An unknown variance is large, since a filter would take 0 for perfect."""
    return np.asarray(np.where(np.isfinite(variances), variances, UNKNOWN_VARIANCE)[:, :, None] * np.eye(6))


def _from_triangle(upper: Array) -> Array:
    """(N, 21) to (N, 6, 6). A NaN in the first cell of the linear or the angular part marks it as unknown."""
    full, (rows, columns) = np.empty((len(upper), 6, 6)), np.triu_indices(6)
    full[:, rows, columns] = full[:, columns, rows] = upper
    variances = np.diagonal(full, axis1=1, axis2=2)
    is_known = np.isfinite(variances) & np.isfinite(variances[:, ::3]).repeat(3, axis=1)
    is_kept = is_known[:, :, None] & is_known[:, None] & np.isfinite(full)
    return np.asarray(np.where(is_kept, full, _diagonal(np.where(is_known, 0, np.nan))))
