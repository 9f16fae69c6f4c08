"""What happened to a stream, found in all its rows: locks, tilts, gaps and runs without an orientation."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from quat_gpu_node.angles import SEQUENCES
from quat_gpu_node.batch import UNUSABLE, Array, Flag
from quat_gpu_node.lock_path import closest_approach
from quat_gpu_node.monitor.rows import AFTER_INVALID, DROPOUT, GAP, ROW
from quat_gpu_node.monitor.scene import Angles, Event

MOST_EVENTS = 100
"""Of each kind. Past that, the worst half and the latest of the others are kept."""
_LOCKS = ("gimbal_lock", "near_lock")
_SPAN = np.dtype([("start", "f8"), ("end", "f8"), ("at", "f8"), ("size", "f8"), ("peak", "f8")])
"""`at` and `size` are those of the worst sample. The `peak` may lie between two samples."""
_FLAGS = {"gimbal_lock": Flag.GIMBAL_LOCK.value, "near_lock": Flag.NEAR_LOCK.value, "tilt": Flag.TILTED.value}
_THROUGH_LOCK, _AT_A_POLE = int(Flag.THROUGH_LOCK), int(Flag.GIMBAL_LOCK | Flag.NEAR_LOCK)
_ANY_MARK = sum(_FLAGS.values()) | _THROUGH_LOCK | UNUSABLE | DROPOUT


class Events:
    """One stream's events. Each kind is named by the code of the finding that counts it."""

    def __init__(self, *, has_steps: bool = True) -> None:
        self._has_steps = has_steps
        self._spans = {kind: np.zeros(0, _SPAN) for kind in (*_FLAGS, "invalid", "gaps")}
        self._open: set[str] = set()
        """The kinds whose latest event includes the latest row."""
        self._last = np.zeros(1, ROW)

    def add(self, rows: Array, angles: Angles) -> None:
        """Take the next `ROW`s. As in the findings, a gap or an invalid row ends no lock or tilt."""
        times, marks = rows["time"], rows["marks"]
        if self._open or (marks & _ANY_MARK).any():
            is_invalid = marks & UNUSABLE != 0
            self._add_runs("invalid", times, is_invalid, np.zeros(len(rows)))
            if len(valid := rows[~is_invalid] if is_invalid.any() else rows):
                self._add_runs("tilt", valid["time"], valid["marks"] & _FLAGS["tilt"] != 0, valid["tilt"])
                self._add_locks(rows, ~is_invalid, angles)
            if len(after := np.flatnonzero(marks & DROPOUT)):
                starts = np.append(self._last["time"], times)[after]
                self._keep("gaps", _spans(starts, times[after], starts, *np.zeros((2, len(after)))))
        self._last = rows[-1:].copy()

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
            for start, end, at, _, peak in self._spans[kind].tolist()
        ]

    def _add_locks(self, rows: Array, is_valid: Array, angles: Angles) -> None:
        marks, before = rows["marks"], np.concatenate((self._last, rows[:-1]))
        sizes = np.abs(rows["rpy"][:, angles.middle] - angles.midway)
        is_passing = marks & _THROUGH_LOCK != 0
        is_joined = (marks & (GAP | AFTER_INVALID | UNUSABLE) == 0) & before["quat"].any(axis=1)
        is_joined &= self._has_steps
        steps = np.flatnonzero(is_passing | is_joined & ((marks | before["marks"]) & _AT_A_POLE != 0))
        on_the_way = sizes.copy()
        closest = closest_approach(SEQUENCES[angles.sequence], before["quat"][steps], rows["quat"][steps])
        on_the_way[steps] = np.pi / 2 - closest
        times, marks, sizes, is_passing, on_the_way = (
            column[is_valid] for column in (rows["time"], marks, sizes, is_passing, on_the_way)
        )
        for kind in _LOCKS:
            is_inside = marks & _FLAGS[kind] != 0
            # The closest approach may lie on the way out.
            if kind in self._open:
                self._spans[kind]["peak"][-1] = max(self._spans[kind]["peak"][-1], on_the_way[0])
            peaks = np.maximum(on_the_way, np.where(is_inside, np.append(on_the_way[1:], 0), 0))
            self._add_runs(kind, times, is_inside, sizes, is_passing, peaks)

    def _add_runs(
        self,
        kind: str,
        times: Array,
        is_inside: Array,
        sizes: Array,
        is_passing: Array | bool = False,
        peaks: Array | None = None,
    ) -> None:
        """A row that `is_passing` ends its event. `peaks` are the sizes between the rows, if those differ."""
        places = np.flatnonzero(is_inside | is_passing)
        was_inside = np.concatenate(([kind in self._open], is_inside[:-1]))
        self._open = self._open | {kind} if is_inside[-1] else self._open - {kind}
        if not len(places):
            return
        times, sizes, peaks = times[places], sizes[places], (sizes if peaks is None else peaks)[places]
        firsts = np.flatnonzero(~was_inside[places] | (places == 0))
        lengths = np.diff(firsts, append=len(places))
        at_largest = np.flatnonzero(sizes == np.maximum.reduceat(sizes, firsts).repeat(lengths))
        worst = at_largest[at_largest.searchsorted(firsts)]
        ends, peaks = times[firsts + lengths - 1], np.maximum.reduceat(peaks, firsts)
        spans = _spans(times[firsts], ends, times[worst], sizes[worst], peaks)
        if was_inside[0] and places[0] == 0:
            before, self._spans[kind] = self._spans[kind][-1], self._spans[kind][:-1]
            worse = max(before, spans[0], key=lambda span: span["size"])
            spans[0] = before["start"], ends[0], worse["at"], worse["size"], max(before["peak"], peaks[0])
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
