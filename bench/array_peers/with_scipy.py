"""The array jobs with SciPy."""

from inspect import signature

from scipy.spatial.transform import Rotation

NAME = "SciPy"
_UNCHECKED = {"assume_valid": True} if "assume_valid" in signature(Rotation.from_matrix).parameters else {}


def rpy_from_quat(q):
    return Rotation.from_quat(q).as_euler("xyz")


def matrix_from_quat(q):
    return Rotation.from_quat(q).as_matrix()


def rpy_from_matrix(m):
    return Rotation.from_matrix(m, **_UNCHECKED).as_euler("xyz")


def compose(a, b):
    return (Rotation.from_quat(a) * Rotation.from_quat(b)).as_quat()


def process(q, pre, post):
    rotation = Rotation.from_quat(pre) * Rotation.from_quat(q) * Rotation.from_quat(post)
    return rotation.as_quat(), rotation.as_matrix(), rotation.as_euler("xyz")


def rotate(q, vectors):
    return Rotation.from_quat(q).apply(vectors)


def slerp(a, b, t):
    start = Rotation.from_quat(a)
    turn = (start.inv() * Rotation.from_quat(b)).as_rotvec()
    return (start * Rotation.from_rotvec(t[:, None] * turn)).as_quat()


def quat_from_rpy(rpy):
    return Rotation.from_euler("xyz", rpy).as_quat()


def quat_from_matrix(m):
    return Rotation.from_matrix(m, **_UNCHECKED).as_quat()


def inverse(q):
    return Rotation.from_quat(q).inv().as_quat()


def angle_between(a, b):
    return (Rotation.from_quat(a).inv() * Rotation.from_quat(b)).magnitude()


def mean(q):
    return Rotation.from_quat(q).mean().as_quat()
