"""The array jobs with transforms3d, which takes one rotation a call."""

from transforms3d.euler import euler2quat, mat2euler, quat2euler
from transforms3d.quaternions import mat2quat, qinverse, qmult, quat2mat

NAME = "transforms3d"
WXYZ = True
MAX_ROWS = 10_000


def rpy_from_quat(q):
    return [quat2euler(row) for row in q.tolist()]


def matrix_from_quat(q):
    return [quat2mat(row) for row in q.tolist()]


def rpy_from_matrix(m):
    return [mat2euler(row) for row in m]


def compose(a, b):
    return list(map(qmult, a.tolist(), b.tolist()))


def process(q, pre, post):
    pre, post = pre.tolist(), post.tolist()
    quats = [qmult(qmult(pre, row), post) for row in q.tolist()]
    matrices = [quat2mat(row) for row in quats]
    return quats, matrices, rpy_from_matrix(matrices)


def rotate(q, vectors):
    return [quat2mat(row) @ vector for row, vector in zip(q.tolist(), vectors, strict=True)]


def quat_from_rpy(rpy):
    return [euler2quat(*row) for row in rpy.tolist()]


def quat_from_matrix(m):
    return [mat2quat(row) for row in m]


def inverse(q):
    return [qinverse(row) for row in q]
