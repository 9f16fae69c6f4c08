"""An IMU's samples as spans of an eighth of a second, in windows of one second.

Integrating over a span removes vibration, and makes the rest of the work independent of the sensor's
rate. Both lie on a fixed grid of time, so it does not matter where batches are cut.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.health.jumps import BROKEN, QUAT, RUN, TIME, VECTORS

GRAVITY = 9.80665
_SPANS_A_SECOND = 8
_SHORTEST_WINDOW_S = 0.5
_PLAUSIBLE_GRAVITY = (0.7 * GRAVITY, 1.5 * GRAVITY)
_GATHER_S = 4.0
"""NumPy's fixed costs are paid once for this many seconds."""
_MOST_GATHERED = 20_000


@dataclass(frozen=True)
class Windows:
    """S spans in W windows. A span with a gap, a jump or a new start in it counts for nothing."""

    knots: Array
    """(S + 1, 4) stored quaternions at the spans' ends."""
    intact: Array
    """(S,)"""
    turns: Array
    """(S, 3) integrals of the gyro, as stored; NaN where it is not reported."""
    pushes: Array
    """(S, 3) integrals of the accelerometer."""
    firsts: Array
    """(W,) each window's first span."""
    start_s: Array
    seconds: Array
    """(W,) of intact spans."""
    gyro_path: Array
    """(W,) how far the gyro turned in all; NaN where it is no evidence."""
    force: Array
    """(W,) the accelerometer's mean length; NaN where it is no evidence."""

    def total(self, of_spans: Array) -> Array:
        """(..., S, k) to (..., W, k)."""
        sums: Array = np.add.reduceat(of_spans, self.firsts, axis=-2)
        return sums


class Gatherer:
    """Holds judged samples until they fill some whole windows."""

    def __init__(self) -> None:
        self._held: list[Array] = []
        self._count = 0

    def add(self, columns: Array) -> Windows | None:
        if not columns.shape[1]:
            return None
        self._held.append(columns)
        self._count += columns.shape[1]
        first, last = self._held[0][:, 0], columns[:, -1]
        if last[TIME] - first[TIME] < _GATHER_S and last[RUN] == first[RUN] and self._count < _MOST_GATHERED:
            return None
        columns = np.concatenate(self._held, axis=1)
        earlier = np.flatnonzero(np.floor(columns[TIME]) != np.floor(last[TIME]))
        end = int(earlier[-1]) + 1 if len(earlier) else 0
        return self._release(columns, end if self._count - end < _MOST_GATHERED else self._count - 1)

    def finish(self) -> Windows | None:
        """The rest, though its last window is not whole."""
        return self._release(np.concatenate(self._held, axis=1), self._count - 1) if self._held else None

    def _release(self, columns: Array, end: int) -> Windows | None:
        """The sample at `end` closes these windows and opens the next."""
        self._held, self._count = [columns[:, end:].copy()], self._count - end
        return _windows(columns[:, : end + 1]) if end else None


def lengths(vectors: Array) -> Array:
    """Along the last axis."""
    found: Array = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return found


def _windows(columns: Array) -> Windows:
    time, vectors = columns[TIME], columns[VECTORS]
    starts = _first_of_each(np.floor(time[:-1] * _SPANS_A_SECOND))
    ends = np.append(starts, len(time) - 1)
    intact = np.add.reduceat(columns[BROKEN, 1:], starts) == 0
    areas = (vectors[:, 1:] + vectors[:, :-1]) * (time[1:] - time[:-1])
    integrals = np.where(intact, np.add.reduceat(areas, starts, axis=1) / 2, 0).T
    turns, pushes = integrals[:, :3], integrals[:, 3:]

    times = time[ends]
    firsts = _first_of_each(np.floor(times[:-1]))
    of_spans = (times[1:] - times[:-1]) * intact, lengths(turns), lengths(pushes)
    seconds, gyro_path, push = np.add.reduceat(of_spans, firsts, axis=1)
    long_enough, force = seconds >= _SHORTEST_WINDOW_S, push / seconds
    low, high = _PLAUSIBLE_GRAVITY
    return Windows(
        columns[QUAT, ends].T,
        intact,
        turns,
        pushes,
        firsts,
        times[firsts],
        seconds,
        np.where(long_enough & (gyro_path > 0) & (gyro_path < 1e4), gyro_path, np.nan),
        np.where(long_enough & (force > low) & (force < high), force, np.nan),
    )


def _first_of_each(cells: Array) -> Array:
    return np.flatnonzero(np.concatenate(((True,), cells[1:] != cells[:-1])))
