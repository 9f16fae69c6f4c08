"""The orientation filters inside the simulated IMUs. Both give (x, y, z, w), from the sensor to ENU."""

import math

import numpy as np
from scipy.spatial.transform import Rotation
from vqf import VQF

from bench.score.simulation.motion import G


def vqf(gyro, accel, field, step):
    """Laidig and Seel's filter. Without a `field`, the heading is relative."""
    vectors = [np.ascontiguousarray(each) for each in (gyro, accel, field) if each is not None]
    estimate = VQF(step).updateBatch(*vectors)
    return np.roll(estimate["quat6D" if field is None else "quat9D"], -1, axis=1)


def mahony(gyro, accel, field, step, gain=0.25, bias_gain=0.005):
    """Mahony's complementary filter. It trusts gravity less while the force is not of its size."""
    first = slice(round(0.5 / step))
    up = accel[first].mean(axis=0)
    north = np.cross(up, [1, 0.01, 0]) if field is None else field[first].mean(axis=0)
    east = np.cross(north, up)
    axes = np.array([east, np.cross(up, east), up])
    x, y, z, w = Rotation.from_matrix(axes / np.linalg.norm(axes, axis=1, keepdims=True)).as_quat().tolist()

    size = np.linalg.norm(accel, axis=1, keepdims=True)
    ups = accel / G * np.exp(-(((size - G) / 1.5) ** 2))
    fields = np.zeros_like(accel) if field is None else field
    # The mean of two samples is the rate over the step between them.
    rates = (gyro + np.vstack((gyro[:1], gyro[:-1]))) / 2
    quats, bx, by, bz = [], 0.0, 0.0, 0.0
    for gx, gy, gz, ax, ay, az, mx, my, mz in np.hstack((rates, ups, fields)).tolist():
        ux, uy, uz = 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)
        to_east = (1 - 2 * (y * y + z * z)) * mx + 2 * (x * y - w * z) * my + 2 * (x * z + w * y) * mz
        to_north = 2 * (x * y + w * z) * mx + (1 - 2 * (x * x + z * z)) * my + 2 * (y * z - w * x) * mz
        turn = 0.0 if field is None else math.atan2(to_east, to_north)
        ex, ey, ez = (
            ay * uz - az * uy + turn * ux,
            az * ux - ax * uz + turn * uy,
            ax * uy - ay * ux + turn * uz,
        )
        bx, by, bz = bx - bias_gain * step * ex, by - bias_gain * step * ey, bz - bias_gain * step * ez
        p, q, r = gx - bx + gain * ex, gy - by + gain * ey, gz - bz + gain * ez
        x, y, z, w = (
            x + step / 2 * (w * p + y * r - z * q),
            y + step / 2 * (w * q + z * p - x * r),
            z + step / 2 * (w * r + x * q - y * p),
            w - step / 2 * (x * p + y * q + z * r),
        )
        norm = math.hypot(x, y, z, w)
        x, y, z, w = x / norm, y / norm, z / norm, w / norm
        quats.append((x, y, z, w))
    return np.array(quats)
