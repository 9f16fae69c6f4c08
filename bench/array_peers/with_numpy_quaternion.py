"""The array jobs with numpy-quaternion. It has no ZYX angles, so NumPy takes them from its matrices."""

import numpy as np
from quaternion import as_float_array, as_quat_array, as_rotation_matrix, as_vector_part, from_vector_part

NAME = "numpy-quaternion"
WXYZ = True


def _angles(m):
    roll, yaw = np.arctan2(m[:, 2, 1], m[:, 2, 2]), np.arctan2(m[:, 1, 0], m[:, 0, 0])
    return np.column_stack([roll, np.arcsin(-m[:, 2, 0].clip(-1, 1)), yaw])


def rpy_from_quat(q):
    return _angles(matrix_from_quat(q))


def matrix_from_quat(q):
    return as_rotation_matrix(as_quat_array(q))


def compose(a, b):
    return as_float_array(as_quat_array(a) * as_quat_array(b))


def process(q, pre, post):
    product = as_quat_array(pre) * as_quat_array(q) * as_quat_array(post)
    matrices = as_rotation_matrix(product)
    return as_float_array(product), matrices, _angles(matrices)


def rotate(q, vectors):
    turn = as_quat_array(q)
    return as_vector_part(turn * from_vector_part(vectors) * turn.conjugate())


def slerp(a, b, t):
    return as_float_array(np.slerp_vectorized(as_quat_array(a), as_quat_array(b), t))


def inverse(q):
    return as_float_array(as_quat_array(q).conjugate())


def angle_between(a, b):
    between = as_float_array(as_quat_array(a).conjugate() * as_quat_array(b))
    return 2 * np.arctan2(np.linalg.norm(between[:, 1:], axis=1), np.abs(between[:, 0]))
