"""Fewer rows that draw the same picture. What is kept are real samples, never averages."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.monitor.rows import BREAKS, ROW, WRAPS

_SMALLEST_SPIKE = np.radians(2)


class Thinner:
    """Gathers one stream's rows. Of each `step` in a row, it keeps only those that `_notable` names."""

    def __init__(self, row_type: np.dtype[np.void] = ROW) -> None:
        self.step, self.total, self.kept = 1, 0, 0
        self._rows, self._numbers = [np.zeros(0, row_type)], [np.zeros(0, np.int64)]

    @property
    def kept_bytes(self) -> int:
        return self.kept * self._rows[0].itemsize

    def add(self, rows: Array) -> None:
        numbers = np.arange(self.total, self.total + len(rows))
        self.total += len(rows)
        self._keep(rows, numbers)

    def coarsen(self) -> None:
        """Keep about half as many, of the rows so far and of those to come."""
        rows, numbers = self.rows(), np.concatenate(self._numbers)
        self.step, self.kept, self._rows, self._numbers = max(2 * self.step, 8), 0, [], []
        self._keep(rows, numbers)

    def rows(self) -> Array:
        return np.concatenate(self._rows)

    def _keep(self, rows: Array, numbers: Array) -> None:
        if self.step > 1:
            chosen = _notable(rows, numbers, self.step)
            # A break among the rows left out passes to the next that is kept.
            breaks = np.bitwise_or.reduceat(rows["marks"], np.append(0, chosen[:-1] + 1)) & BREAKS
            rows, numbers = rows[chosen], numbers[chosen]
            rows["marks"] |= breaks
        self._rows.append(rows)
        self._numbers.append(numbers)
        self.kept += len(rows)


def _plotted(rows: Array) -> list[tuple[Array, int]]:
    """Each column that is drawn, with the mark of its wraps if it is an angle."""
    if rows.dtype != ROW:
        return [(column, 0) for column in rows["values"].T]
    return [*zip(rows["rpy"].T, WRAPS, strict=True), (rows["tilt"], 0), (rows["interval"], 0)]


def _notable(rows: Array, numbers: Array, step: int) -> Array:
    """The places of the two ends, and of each group's extremes and first and last changes of marks."""
    groups, marks = numbers // step, np.ascontiguousarray(rows["marks"])
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    sizes = np.diff(starts, append=len(rows))
    chosen = np.zeros(len(rows), bool)
    chosen[[0, -1]] = True

    def firsts(places: Array) -> Array:
        first: Array = places[np.diff(groups[places], prepend=-1) != 0]
        return first

    def extreme(pick: np.ufunc, values: Array) -> Array:
        return firsts(np.flatnonzero(values == pick.reduceat(values, starts).repeat(sizes)))

    for column, wrap in _plotted(rows):
        values = np.ascontiguousarray(column)
        if np.isnan(values).all():
            continue
        extremes = np.concatenate((extreme(np.fmin, values), extreme(np.fmax, values)))
        chosen[extremes] = True
        # Without its neighbours, a spike would be drawn as a ramp.
        ranges = np.fmax.reduceat(values, starts) - np.fmin.reduceat(values, starts)
        steep = np.maximum(0.75 * ranges[starts.searchsorted(extremes, "right") - 1], _SMALLEST_SPIKE)
        for side in (-1, 1):
            beside = np.clip(extremes + side, 0, len(rows) - 1)
            leaps = np.abs(values[beside] - values[extremes])
            chosen[beside[(leaps > steep) & (leaps < (np.pi if wrap else np.inf))]] = True
        # Where an angle wraps, its extremes are its range's ends. Those of the opposite direction are real.
        if (wraps := np.bitwise_or.reduceat(marks, starts) & wrap != 0).any():
            middle = np.where(np.fmax.reduceat(values, starts) > np.pi, np.pi, 0).repeat(sizes)
            opposite = np.where(wraps.repeat(sizes), (values - middle) % (2 * np.pi), np.nan)
            chosen[extreme(np.fmin, opposite)] = chosen[extreme(np.fmax, opposite)] = True

    changes = np.flatnonzero(((marks[1:] ^ marks[:-1]) & ~np.uint16(BREAKS)) | (marks[1:] & BREAKS)) + 1
    if len(changes):
        # Of several gaps in one group, the longest matters most.
        waits = np.full(len(rows), np.nan)
        waits[changes] = rows["time"][changes] - rows["time"][changes - 1]
        edges = np.concatenate((firsts(changes), firsts(changes[::-1]), extreme(np.fmax, waits)))
        chosen[edges] = chosen[edges - 1] = True
    return np.flatnonzero(chosen)
