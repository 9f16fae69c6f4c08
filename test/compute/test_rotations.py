"""The single float64 rotations against SciPy."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.rotations import random_quats

from quat_gpu_node.compute import rotations


def test_angles_products_and_matrices():
    for a, b in zip(random_quats(50, 1), random_quats(50, 2), strict=True):
        expected = Rotation.from_quat(a) * Rotation.from_quat(b).inv()
        quat = rotations.product(tuple(a), rotations.inverse(tuple(b)))
        angles = expected.as_euler("xyz", degrees=True)
        assert np.abs(rotations.to_matrix(quat) - expected.as_matrix()).max() < 1e-14
        assert np.abs(rotations.to_rpy_deg(quat) - angles).max() < 1e-10
        assert (Rotation.from_quat(rotations.from_rpy_deg(angles)).inv() * expected).magnitude() < 1e-14


@pytest.mark.parametrize("pitch", [90, -90, 90 - 1e-9, 90 - 1e-6])
def test_angles_in_gimbal_lock_give_the_same_rotation(pitch):
    rotation = Rotation.from_euler("xyz", [25, pitch, -70], degrees=True)
    rebuilt = Rotation.from_euler("xyz", rotations.to_rpy_deg(tuple(rotation.as_quat())), degrees=True)
    assert (rebuilt.inv() * rotation).magnitude() < 1e-11


def test_a_swap_of_axes_is_exact():
    assert rotations.to_matrix(rotations.ENU_FROM_NED).tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, -1]]
