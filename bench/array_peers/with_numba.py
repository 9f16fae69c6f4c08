"""The array jobs as fused, parallel Numba kernels. Like ours, they normalise and give float32."""

import math

import numpy as np
from numba import njit, prange

NAME = "Numba"
_SERIAL_ROWS = 1000
_inline = njit(fastmath=True, error_model="numpy", forceinline=True)


def _kernel(function):
    """Parallel where that pays."""
    serial, parallel = (njit(function, fastmath=True, error_model="numpy", parallel=p) for p in (False, True))
    return lambda *arrays: (parallel if len(arrays[0]) > _SERIAL_ROWS else serial)(*arrays)


@_inline
def _unit(x, y, z, w):
    scale = 1 / math.sqrt(x * x + y * y + z * z + w * w)
    return x * scale, y * scale, z * scale, w * scale


@_inline
def _load(q, i):
    return _unit(q[i, 0], q[i, 1], q[i, 2], q[i, 3])


@_inline
def _product(a, b):
    return (
        a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
        a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
        a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


@_inline
def _matrix(q):
    x, y, z, w = q
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )


@_inline
def _angles(r00, r10, r20, r21, r22):
    return math.atan2(r21, r22), math.asin(min(max(-r20, -1.0), 1.0)), math.atan2(r10, r00)


@_inline
def _store_angles(out, i, m):
    out[i, 0], out[i, 1], out[i, 2] = _angles(m[0][0], m[1][0], m[2][0], m[2][1], m[2][2])


@_inline
def _store_matrix(out, i, m):
    out[i, 0, 0], out[i, 0, 1], out[i, 0, 2] = m[0]
    out[i, 1, 0], out[i, 1, 1], out[i, 1, 2] = m[1]
    out[i, 2, 0], out[i, 2, 1], out[i, 2, 2] = m[2]


@_inline
def _store_quat(out, i, q):
    out[i, 0], out[i, 1], out[i, 2], out[i, 3] = q


@_inline
def _dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@_inline
def _mix(a, u, b, v):
    return _unit(u * a[0] + v * b[0], u * a[1] + v * b[1], u * a[2] + v * b[2], u * a[3] + v * b[3])


@_kernel
def rpy_from_quat(q):
    out = np.empty((len(q), 3), np.float32)
    for i in prange(len(q)):
        _store_angles(out, i, _matrix(_load(q, i)))
    return out


@_kernel
def matrix_from_quat(q):
    out = np.empty((len(q), 3, 3), np.float32)
    for i in prange(len(q)):
        _store_matrix(out, i, _matrix(_load(q, i)))
    return out


@_kernel
def rpy_from_matrix(m):
    out = np.empty((len(m), 3), np.float32)
    for i in prange(len(m)):
        x = _unit(m[i, 0, 0], m[i, 1, 0], m[i, 2, 0], 0.0)
        y = _unit(m[i, 0, 1], m[i, 1, 1], m[i, 2, 1], 0.0)
        z = _unit(m[i, 0, 2], m[i, 1, 2], m[i, 2, 2], 0.0)
        out[i, 0], out[i, 1], out[i, 2] = _angles(x[0], x[1], x[2], y[2], z[2])
    return out


@_kernel
def compose(a, b):
    out = np.empty((len(a), 4), np.float32)
    for i in prange(len(a)):
        _store_quat(out, i, _product(_load(a, i), _load(b, i)))
    return out


@_kernel
def process(q, pre, post):
    quats, rpy = np.empty((len(q), 4), np.float32), np.empty((len(q), 3), np.float32)
    matrices = np.empty((len(q), 3, 3), np.float32)
    for i in prange(len(q)):
        left, right = (pre[0], pre[1], pre[2], pre[3]), (post[0], post[1], post[2], post[3])
        product = _product(_product(left, _load(q, i)), right)
        m = _matrix(product)
        _store_quat(quats, i, product)
        _store_matrix(matrices, i, m)
        _store_angles(rpy, i, m)
    return quats, matrices, rpy


@_kernel
def rotate(q, vectors):
    out = np.empty((len(q), 3), np.float32)
    for i in prange(len(q)):
        first, second, third = _matrix(_load(q, i))
        x, y, z = vectors[i, 0], vectors[i, 1], vectors[i, 2]
        out[i, 0] = first[0] * x + first[1] * y + first[2] * z
        out[i, 1] = second[0] * x + second[1] * y + second[2] * z
        out[i, 2] = third[0] * x + third[1] * y + third[2] * z
    return out


@_kernel
def nlerp(a, b, t):
    out = np.empty((len(a), 4), np.float32)
    for i in prange(len(a)):
        start, end = _load(a, i), _load(b, i)
        _store_quat(out, i, _mix(start, 1 - t[i], end, math.copysign(t[i], _dot(start, end))))
    return out


@_kernel
def slerp(a, b, t):
    out = np.empty((len(a), 4), np.float32)
    for i in prange(len(a)):
        start, end = _load(a, i), _load(b, i)
        cosine = _dot(start, end)
        arc = max(math.acos(min(abs(cosine), 1.0)), 1e-9)
        towards_end = math.copysign(math.sin(t[i] * arc), cosine)
        _store_quat(out, i, _mix(start, math.sin((1 - t[i]) * arc), end, towards_end))
    return out
