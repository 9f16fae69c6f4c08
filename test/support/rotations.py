"""Rotations to test with, and float64 measures of error."""

import numpy as np
from scipy.spatial.transform import Rotation

BOUND = 2e-6
ENU_FROM_NED = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
FRD = Rotation.from_euler("xyz", (180, 0, 0), degrees=True)
_AXES = [a + b + c for a in "xyz" for b in "xyz" for c in "xyz" if a != b != c]
EULER_NAMES = [*_AXES, *map(str.upper, _AXES)]


def random_quats(count, seed=0):
    quats = np.random.default_rng(seed).normal(size=(count, 4))
    return quats / np.linalg.norm(quats, axis=1, keepdims=True)


def quat_of(*degrees):
    return Rotation.from_euler("xyz", degrees, degrees=True).as_quat()


def polar_quats(count, seed=0):
    """A sweep into both poles, from 0.1 rad away to exactly there."""
    rng = np.random.default_rng(seed)
    rpy = rng.uniform(-np.pi, np.pi, (count, 3))
    distance = np.geomspace(1e-9, 0.1, count)
    distance[: count // 20] = 0
    rpy[:, 1] = (np.pi / 2 - distance) * rng.choice([-1, 1], count)
    return Rotation.from_euler("xyz", rpy).as_quat()


def rebuilt_error(rpy, truth):
    """The largest angle between the rotations that `rpy` describes and the true ones."""
    return (Rotation.from_euler("xyz", rpy.astype(float)).inv() * truth).magnitude().max()


def middle_angle(truth):
    matrix = truth.as_matrix()
    return np.arctan2(-matrix[:, 2, 0], np.hypot(matrix[:, 0, 0], matrix[:, 1, 0]))


def from_columns(name, angles):
    """The rotations of our (N, 3) radians, which are about X, Y and Z unless an axis is repeated."""
    in_order = [0, 1, 2] if name[0] == name[2] else ["xyz".index(axis) for axis in name.lower()]
    return Rotation.from_euler(name, np.asarray(angles, float)[:, in_order])
