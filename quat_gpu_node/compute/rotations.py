"""Single fixed rotations, in float64, as (x, y, z, w). Angles are roll, pitch and yaw, as in REP 103."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce

import numpy as np

from quat_gpu_node.angles import ZYX, EulerSequence
from quat_gpu_node.batch import Array
from quat_gpu_node.compute.device import Quaternion

ENU_FROM_NED: Quaternion = (math.sqrt(0.5), math.sqrt(0.5), 0.0, 0.0)
FLU_FROM_FRD: Quaternion = (1.0, 0.0, 0.0, 0.0)


def from_euler(angles: Iterable[float], sequence: EulerSequence) -> Quaternion:
    """From radians, in the order of the sequence's columns."""
    halves, factors = [angle / 2 for angle in angles], []
    for axis, column in zip(sequence.axes, sequence.columns, strict=True):
        x, y, z = (math.sin(halves[column]) if each == axis else 0.0 for each in range(3))
        factors.append((x, y, z, math.cos(halves[column])))
    return product(*factors)


def from_rpy(angles: Iterable[float]) -> Quaternion:
    """From radians."""
    return from_euler(angles, ZYX)


def from_rpy_deg(angles: Iterable[float]) -> Quaternion:
    return from_rpy(map(math.radians, angles))


def to_rpy_deg(rotation: Quaternion) -> list[float]:
    """In gimbal lock, yaw is 0."""
    return matrix_to_rpy_deg(to_matrix(rotation))


def matrix_to_rpy_deg(m: Array) -> list[float]:
    """As `to_rpy_deg`, from a (3, 3) matrix."""
    level = math.hypot(m[0, 0], m[1, 0])
    yaw = math.atan2(m[1, 0], m[0, 0]) if level > 1e-12 else 0.0
    # Roll is found after yaw is taken out, so that the two fit together near gimbal lock too.
    sy, cy = math.sin(yaw), math.cos(yaw)
    roll = math.atan2(sy * m[0, 2] - cy * m[1, 2], cy * m[1, 1] - sy * m[0, 1])
    return [math.degrees(angle) + 0.0 for angle in (roll, math.atan2(-m[2, 0], level), yaw)]


def product(*rotations: Quaternion) -> Quaternion:
    """Of unit length. The last rotation is applied first."""
    x, y, z, w = map(float, reduce(_hamilton, rotations))
    norm = math.hypot(x, y, z, w)
    return (x / norm, y / norm, z / norm, w / norm)


def inverse(rotation: Quaternion) -> Quaternion:
    x, y, z, w = rotation
    return (-x, -y, -z, w)


def is_identity(rotation: Quaternion) -> bool:
    return math.hypot(*rotation[:3]) < 1e-12


def to_matrix(rotation: Quaternion) -> Array:
    """(3, 3). A swap of axes comes out exact, so that it moves no bit of a position."""
    x, y, z, w = product(rotation)
    cross = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    matrix: Array = np.eye(3) + 2 * (w * cross + cross @ cross)
    return np.where(np.abs(matrix - np.rint(matrix)) < 1e-15, np.rint(matrix), matrix)


def _hamilton(a: Quaternion, b: Quaternion) -> Quaternion:
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )
