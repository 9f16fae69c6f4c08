"""What an IMU's findings rest on: its vectors, and its orientation beside what those vectors show.

Rates and elevations are means over `_WINDOW_SECONDS`. Live, the vectors begin when the stream is chosen,
and the magnetometer needs `mag_topic`.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.column_names import VECTOR_UNITS
from quat_gpu_node.imu.motion import wrapped
from quat_gpu_node.monitor.rows import GAP, rows_of

ROW_TYPES = {
    name: np.dtype([("time", "<f8"), ("values", "<f4", width), ("marks", "<u2")])
    for name, width in (("vectors", 9), ("comparisons", 12), ("course", 2))
}
"""page/trace.js reads these. The values are in SI units, and NaN where they are unknown.

- `vectors`: x, y and z of the gyro, the accelerometer and the magnetometer.
- `comparisons`: for x, y and z, the rate by the gyro and by the orientation. Then each axis's angle above the
  horizon, by the accelerometer and by the orientation.
- `course`: the yaw, and the direction of travel.
"""
_WINDOW_SECONDS = 0.1
"""Comparisons are means over this time, as a single step of the orientation is mostly noise."""
_MOST_WAITING = 10_000
_GYRO, _ACCEL = slice(0, 3), slice(3, 6)


class Evidence:
    """Takes one stream's rows, in order."""

    def __init__(self) -> None:
        self._vectors, self._quats = np.zeros(0, ROW_TYPES["vectors"]), np.zeros((0, 4), np.float32)
        """The rows of the window that is still open."""

    def rows(self, rows: Array, extras: Mapping[str, Array], *, ned: bool) -> dict[str, Array]:
        """The next rows of each kind that has any, from (N,) `ROW`s and their (N, 3) vectors by name."""
        missing = np.full((len(rows), 3), np.nan, np.float32)
        with np.errstate(all="ignore"):
            values = np.hstack([extras.get(name, missing).astype(np.float32) for name in VECTOR_UNITS])
            values[np.isinf(values)] = np.nan
            vectors = rows_of(ROW_TYPES["vectors"], rows["time"], values, rows["marks"] & GAP)
            found = {"vectors": vectors, "comparisons": self._compared(vectors, rows["quat"], ned)}
        return {name: new for name, new in found.items() if len(new)}

    def _compared(self, vectors: Array, quats: Array, ned: bool) -> Array:
        vectors, quats = np.concatenate((self._vectors, vectors)), np.concatenate((self._quats, quats))
        times = vectors["time"]
        edges = np.flatnonzero(np.diff(times // _WINDOW_SECONDS, prepend=-np.inf))
        waiting = slice(max(edges[-1], len(times) - _MOST_WAITING), None)
        self._vectors, self._quats = vectors[waiting].copy(), quats[waiting].copy()

        # A window reaches from its first row to the next window's, so its ends count half.
        values, first, last = vectors["values"], edges[:-1], edges[1:]
        sums = np.add.reduceat(values, edges)[:-1] + (values[last] - values[first]) / 2
        means = sums / (last - first)[:, None]
        rates = _rotation_vectors(quats[first], quats[last]) / (times[last] - times[first])[:, None]
        up = (_world_z(quats[first]) + _world_z(quats[last])) * (-1 if ned else 1)
        compared = np.hstack((means[:, _GYRO], rates, _elevations(means[:, _ACCEL]), _elevations(up)))
        compared[np.diff(np.cumsum(vectors["marks"] != 0)[edges]) > 0] = np.nan
        middles = (times[first] + times[last]) / 2
        return rows_of(ROW_TYPES["comparisons"], middles, compared, 0)


def course_rows(seconds: Array, yaw: Array, course: Array) -> Array:
    """From (N,) times, and angles in any range."""
    angles = wrapped(np.column_stack((yaw, course)))
    return rows_of(ROW_TYPES["course"], seconds, angles, 0)


def _rotation_vectors(start: Array, end: Array) -> Array:
    """(N, 3): the shortest rotation from each (x, y, z, w) quaternion to another, in the body's frame."""
    start, end = start.astype(np.float64), end.astype(np.float64)
    vector = start[:, 3:] * end[:, :3] - end[:, 3:] * start[:, :3] - np.cross(start[:, :3], end[:, :3])
    cosine = (start * end).sum(axis=1, keepdims=True)
    half_angle = np.arctan2(np.linalg.norm(vector, axis=1, keepdims=True), np.abs(cosine))
    return np.asarray(np.copysign(2, cosine) * vector / np.sinc(half_angle / np.pi))


def _world_z(quats: Array) -> Array:
    """(N, 3): the world's Z axis in the body's frame."""
    x, y, z, w = quats.T
    return np.column_stack((2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)))


def _elevations(up: Array) -> Array:
    """(N, 3): the angle of each of the body's axes above the horizon."""
    return np.asarray(np.arcsin(np.clip(up / np.linalg.norm(up, axis=1, keepdims=True), -1, 1)))
