"""The orientations of a stream that others are `relative_to`, to be read at any stamp."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import JUMP_BACK_NS, Array, Batch
from quat_gpu_node.compute.device import Device


class _History(NamedTuple):
    time_ns: Array
    log_time_ns: Array
    quat: Array
    run: Array
    """Counts up where time jumped back."""
    piece: Array
    """Counts up there, and where the estimator was reset. Nothing is blended across that."""


class ReferenceStream:
    """Stamps rise within a run. Where runs overlap, the one logged nearest to the asker is used."""

    def __init__(self) -> None:
        self.zero = "none"
        """What its stream takes as zero."""
        self.is_complete = False
        """No further row will come, so none is waited for."""
        self.clear()

    def clear(self) -> None:
        none = np.empty(0, np.int64)
        self._parts = [_History(none, none, np.empty((0, 4), np.float32), none, none)]
        self._run = self._piece = 0
        self._last: tuple[int, int] | None = None
        """The latest row's time and reset counter."""
        self._newest_ns = 0

    def extend(self, batch: Batch, zero: str) -> None:
        """Add the usable rows of a batch that has quaternions, and was zeroed on `zero`."""
        batch, self.zero = batch.take(batch.usable_rows()), zero
        if not len(batch):
            return
        samples, time_ns = batch.samples, batch.samples.time_ns
        resets = samples.extras.get("reset_counter", np.zeros(len(batch), np.uint8))
        last_time, last_reset = self._last or (0, 0)
        breaks = np.diff(time_ns, prepend=last_time) < -JUMP_BACK_NS
        breaks[0] |= self._last is None
        piece = self._piece + np.cumsum(breaks | (np.diff(resets, prepend=last_reset) != 0))
        keep = np.ones(len(batch), bool)
        edges = np.flatnonzero(breaks).tolist()
        for start, end in zip([0, *edges], [*edges, len(batch)], strict=True):
            if start < end:
                newest = time_ns[start] - 1 if breaks[start] else self._newest_ns
                newest_yet = np.maximum.accumulate(np.concatenate(([newest], time_ns[start:end])))
                keep[start:end] = time_ns[start:end] > newest_yet[:-1]
                self._newest_ns = int(newest_yet[-1])
        run = self._run + np.cumsum(breaks)
        self._run, self._piece = int(run[-1]), int(piece[-1])
        self._last = int(time_ns[-1]), int(resets[-1])
        self._parts.append(
            _History(
                time_ns[keep], samples.log_time_ns[keep], batch.result.quat[keep], run[keep], piece[keep]
            )
        )

    def forget(self, before_ns: int, most_rows: int) -> None:
        """Keep only the latest rows, and none that was logged before then."""
        history = self._history()
        recent = np.flatnonzero(history.log_time_ns >= before_ns)[-most_rows:]
        self._parts = [_History(*(column[recent] for column in history))]

    def read(
        self, device: Device, time_ns: Array, log_time_ns: Array, max_gap_ns: int
    ) -> tuple[Array, Array]:
        """(N, 4) orientations, NaN where there is none; and whether each stamp lies within a run."""
        history = self._history()
        quat = np.full((len(time_ns), 4), np.nan, np.float32)
        if not len(history.run):
            return quat, np.zeros(len(time_ns), bool)
        after = self._first_row_not_before(history, time_ns, log_time_ns)
        covered = after >= 0
        before = np.where(history.time_ns[after] == time_ns, after, after - 1).clip(0)
        gap_ns = history.time_ns[after] - history.time_ns[before]
        rows = np.flatnonzero(
            covered & (gap_ns <= max_gap_ns) & (history.piece[before] == history.piece[after])
        )
        if len(rows):
            before, after = before[rows], after[rows]
            fraction = (time_ns[rows] - history.time_ns[before]) / np.maximum(gap_ns[rows], 1)
            quat[rows] = device.slerp(history.quat[before], history.quat[after], fraction)
        return quat, covered

    def _history(self) -> _History:
        if len(self._parts) > 1:
            self._parts = [_History(*map(np.concatenate, zip(*self._parts, strict=True)))]
        return self._parts[0]

    @staticmethod
    def _first_row_not_before(history: _History, time_ns: Array, log_time_ns: Array) -> Array:
        """For each stamp, that row of the run which covers it; −1 if none does."""
        nearest_run = history.run[np.searchsorted(history.log_time_ns[:-1], log_time_ns)]
        found = np.full(len(time_ns), -1)
        distance_ns = np.full(len(time_ns), np.iinfo(np.int64).max)
        order = np.argsort(nearest_run, kind="stable")
        runs, firsts = np.unique(nearest_run[order], return_index=True)
        for run, askers in zip(runs.tolist(), np.split(order, firsts[1:]), strict=True):
            # Streams arrive a little apart, so a stamp near a break may belong to the run beside.
            for start, end in _spans(history.run, run - 1, run + 1):
                times = history.time_ns[start:end]
                inside = askers[(time_ns[askers] >= times[0]) & (time_ns[askers] <= times[-1])]
                rows = start + np.searchsorted(times, time_ns[inside])
                apart_ns = np.abs(history.log_time_ns[rows] - log_time_ns[inside])
                nearer = apart_ns < distance_ns[inside]
                found[inside[nearer]], distance_ns[inside[nearer]] = rows[nearer], apart_ns[nearer]
        return found


def _spans(run: Array, first: int, last: int) -> list[tuple[int, int]]:
    edges = np.searchsorted(run, range(first, last + 2)).tolist()
    return [(start, end) for start, end in pairwise(edges) if start < end]
