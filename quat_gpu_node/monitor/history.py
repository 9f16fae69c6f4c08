"""The latest rows of one live stream, in constant memory."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.monitor.rows import ROW

CAPACITY = 2**16
"""A minute at 1 kHz. page/trace.js keeps as many."""


class RowRing:
    """A ring buffer of rows, which are numbered from the first that was ever added."""

    def __init__(self, row_type: np.dtype[np.void] = ROW) -> None:
        self._ring = np.zeros(CAPACITY, row_type)
        self._stamps_ns = np.empty(CAPACITY, np.int64)
        self.total = 0

    @property
    def start(self) -> float:
        """The time of the oldest row that it holds."""
        return float(self._ring["time"][self.total % CAPACITY if self.total > CAPACITY else 0])

    def add(self, rows: Array, stamps_ns: Array | None = None) -> None:
        """Append rows. Their stamps are kept for `time_of_jump`."""
        self.total += len(rows)
        places = np.arange(self.total - min(len(rows), CAPACITY), self.total) % CAPACITY
        self._ring[places] = rows[-CAPACITY:]
        if stamps_ns is not None:
            self._stamps_ns[places] = stamps_ns[-CAPACITY:]

    def time_of_jump(self, stamp_ns: int) -> float | None:
        """When the latest row with this stamp came. Of several in a run, the one that turned most."""
        places = np.flatnonzero(self._stamps_ns[: self.total] == stamp_ns)
        if not len(places):
            return None
        ages = np.sort((self.total - 1 - places) % CAPACITY)
        latest_run = ages[ages - ages[0] == np.arange(len(ages))]
        places = (self.total - 1 - latest_run) % CAPACITY
        cosines = np.abs((self._ring["quat"][places] * self._ring["quat"][places - 1]).sum(axis=1))
        cosines[latest_run == min(self.total, CAPACITY) - 1] = 1  # The oldest row has none before it.
        return float(self._ring["time"][places[np.nan_to_num(cosines, nan=1).argmin()]])

    def since(self, number: int) -> Array:
        """A copy of the rows from that one on, as far as they are still held."""
        count, end = max(0, min(self.total - number, self.total, CAPACITY)), self.total % CAPACITY
        return np.concatenate((self._ring[CAPACITY + end - count :], self._ring[max(end - count, 0) : end]))
