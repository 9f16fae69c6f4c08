"""Single fixed rotations, in float64, as (x, y, z, w). transforms3d puts w first."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce

import numpy as np
from transforms3d import euler, quaternions

from quat_gpu_node.columns import Array
from quat_gpu_node.compute.device import Quaternion

ENU_FROM_NED: Quaternion = (math.sqrt(0.5), math.sqrt(0.5), 0.0, 0.0)
FLU_FROM_FRD: Quaternion = (1.0, 0.0, 0.0, 0.0)


def from_rpy_deg(angles: Iterable[float]) -> Quaternion:
    return _unit_xyzw(euler.euler2quat(*map(math.radians, angles), "sxyz"))


def to_rpy_deg(rotation: Quaternion) -> list[float]:
    return [math.degrees(angle) for angle in euler.quat2euler(_wxyz(rotation), "sxyz")]


def product(*rotations: Quaternion) -> Quaternion:
    return _unit_xyzw(reduce(quaternions.qmult, map(_wxyz, rotations)))


def inverse(rotation: Quaternion) -> Quaternion:
    x, y, z, w = rotation
    return (-x, -y, -z, w)


def is_identity(rotation: Quaternion) -> bool:
    return math.hypot(*rotation[:3]) < 1e-12


def to_matrix(rotation: Quaternion) -> Array:
    """(3, 3). A swap of axes comes out exact, so that it moves no bit of a position."""
    matrix: Array = quaternions.quat2mat(_wxyz(rotation))
    return np.where(np.abs(matrix - np.rint(matrix)) < 1e-15, np.rint(matrix), matrix)


def _wxyz(rotation: Quaternion) -> Quaternion:
    x, y, z, w = rotation
    return (w, x, y, z)


def _unit_xyzw(wxyz: Iterable[float]) -> Quaternion:
    w, x, y, z = map(float, wxyz)
    norm = math.hypot(w, x, y, z)
    return (x / norm, y / norm, z / norm, w / norm)
