"""What happened to a stream, found in all its rows: locks, tilts, gaps and runs without an orientation."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from quat_gpu_node.batch import UNUSABLE, Array, Flag
from quat_gpu_node.monitor.rows import DROPOUT
from quat_gpu_node.monitor.scene import Angles, Event

MOST_EVENTS = 100
"""Of each kind. Past that, the worst half and the latest of the others are kept."""
_LOCKS = ("gimbal_lock", "near_lock")
_SPAN = np.dtype([("start", "f8"), ("end", "f8"), ("at", "f8"), ("peak", "f8")])
_FLAGS = {"gimbal_lock": Flag.GIMBAL_LOCK.value, "near_lock": Flag.NEAR_LOCK.value, "tilt": Flag.TILTED.value}
_ANY_MARK = sum(_FLAGS.values()) | UNUSABLE | DROPOUT


class Events:
    """One stream's events. Each kind is named by the code of the finding that counts it."""

    def __init__(self) -> None:
        self._spans = {kind: np.zeros(0, _SPAN) for kind in (*_FLAGS, "invalid", "gaps")}
        self._open: set[str] = set()
        """The kinds whose latest event includes the latest row."""
        self._last_time = 0.0

    def add(self, rows: Array, angles: Angles) -> None:
        """Take the next `ROW`s. As in the findings, a gap or an invalid row ends no lock or tilt."""
        times, marks = rows["time"], rows["marks"]
        if self._open or (marks & _ANY_MARK).any():
            is_invalid = marks & UNUSABLE != 0
            self._add_runs("invalid", times, is_invalid, np.zeros(len(rows)))
            if len(valid := rows[~is_invalid] if is_invalid.any() else rows):
                from_midway = np.abs(valid["rpy"][:, angles.middle] - angles.midway)
                for kind, flag in _FLAGS.items():
                    sizes = valid["tilt"] if kind == "tilt" else from_midway
                    self._add_runs(kind, valid["time"], valid["marks"] & flag != 0, sizes)
            if len(after := np.flatnonzero(marks & DROPOUT)):
                starts = np.append(self._last_time, times)[after]
                self._keep("gaps", _spans(starts, times[after], starts, np.zeros(len(after))))
        self._last_time = float(times[-1])

    def forget(self, before: float) -> None:
        """Drop those that ended before this time, and are over."""
        for kind, spans in self._spans.items():
            if len(spans) and spans["end"][0] < before:
                is_kept = spans["end"] >= before
                is_kept[-1] |= kind in self._open
                self._spans[kind] = spans[is_kept]

    def listed(self, without: Iterable[str] = ()) -> list[Event]:
        """The events of all kinds but these."""
        return [
            Event(
                kind, start, end, at, np.pi / 2 - peak if kind in _LOCKS else peak if kind == "tilt" else None
            )
            for kind in sorted(self._spans.keys() - without)
            for start, end, at, peak in self._spans[kind].tolist()
        ]

    def _add_runs(self, kind: str, times: Array, is_marked: Array, sizes: Array) -> None:
        places, goes_on = np.flatnonzero(is_marked), kind in self._open and is_marked[0]
        self._open = self._open | {kind} if is_marked[-1] else self._open - {kind}
        if not len(places):
            return
        times, sizes = times[places], sizes[places]
        firsts = np.flatnonzero(np.diff(places, prepend=-2) > 1)
        lengths = np.diff(firsts, append=len(places))
        at_peaks = np.flatnonzero(sizes == np.maximum.reduceat(sizes, firsts).repeat(lengths))
        peaks = at_peaks[at_peaks.searchsorted(firsts)]
        spans = _spans(times[firsts], times[firsts + lengths - 1], times[peaks], sizes[peaks])
        if goes_on:
            before, self._spans[kind] = self._spans[kind][-1], self._spans[kind][:-1]
            higher = max(before, spans[0], key=lambda span: span["peak"])
            spans[0] = before["start"], spans["end"][0], higher["at"], higher["peak"]
        self._keep(kind, spans)

    def _keep(self, kind: str, new: Array) -> None:
        spans = np.concatenate((self._spans[kind], new))
        if len(spans) > MOST_EVENTS:
            badness = spans["peak"] if kind in _FLAGS else spans["end"] - spans["start"]
            ranks = np.arange(len(spans))
            ranks[np.argsort(-badness, kind="stable")[: MOST_EVENTS // 2]] += len(spans)
            spans = spans[np.sort(np.argsort(ranks)[-MOST_EVENTS:])]
        self._spans[kind] = spans


def unwarned(codes: Collection[str]) -> list[str]:
    """The kinds that are no events in a stream with these warnings and errors, such as a wheel's locks."""
    return [
        kind for kinds in (_LOCKS, ("tilt",)) if not any(map(codes.__contains__, kinds)) for kind in kinds
    ]


def _spans(*columns: Array) -> Array:
    spans: Array = np.column_stack(columns).view(_SPAN)[:, 0]
    return spans
