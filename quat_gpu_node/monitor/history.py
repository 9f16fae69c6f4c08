"""The latest rows of one live stream, in constant memory."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.monitor.rows import ROW

CAPACITY = 2**16
"""A minute at 1 kHz. page/trace.js keeps as many."""
_RATE_SECONDS = 2.0
_RATE_ROWS = (10, 4096)


class History:
    """A ring. Rows are numbered from the first that was ever added."""

    def __init__(self) -> None:
        self._ring = np.empty(CAPACITY, ROW)
        self.total = 0

    def add(self, rows: Array) -> None:
        self.total += len(rows)
        rows = rows[-CAPACITY:]
        start = (self.total - len(rows)) % CAPACITY
        head, tail = rows[: CAPACITY - start], rows[CAPACITY - start :]
        self._ring[start : start + len(head)], self._ring[: len(tail)] = head, tail

    def since(self, number: int) -> Array:
        """A copy of the rows from that one on, as far as they are still held."""
        return self._last(self._ring, self.total - number)

    def rate(self) -> float | None:
        """Samples a second, of late."""
        fewest, most = _RATE_ROWS
        times = self._last(self._ring["time"], most)
        times = times[-max(len(times) - int(times.searchsorted(times[-1] - _RATE_SECONDS)), fewest) :]
        span = float(times[-1] - times[0])
        return (len(times) - 1) / span if span else None

    def _last(self, ring: Array, count: int) -> Array:
        count, end = max(0, min(count, self.total, CAPACITY)), self.total % CAPACITY
        return np.concatenate((ring[CAPACITY + end - count :], ring[max(end - count, 0) : end]))
