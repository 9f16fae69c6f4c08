"""A stream's samples as they are drawn: on a time axis that never runs back, marked where a line breaks."""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, UNUSABLE, Array, Batch, Flag, Frames
from quat_gpu_node.monitor.scene import Angles
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.live_axis import LiveAxis, Track
from quat_gpu_node.timeline.period import WINDOW, Dropouts, Pace
from quat_gpu_node.timeline.runs import intervals, is_jump_back

ROW = np.dtype(
    [
        ("time", "<f8"),
        ("quat", "<f4", 4),
        ("rpy", "<f4", 3),
        ("tilt", "<f4"),
        ("interval", "<f4"),
        ("marks", "<u2"),
    ]
)
"""page/trace.js reads this. The quaternion is (x, y, z, w), and angles are in radians.

`interval` is the seconds since the previous stamp. `marks` has the `Flag` bits, and those below.
"""
GAP, WRAPS = 256, (512, 1024, 2048)
"""No line leads to this row: for any value, or for one of the three angles."""
DROPOUT = 4096
"""The `GAP` before this row is one that the finding `gaps` counts."""
AFTER_INVALID = 8192
"""The row before has no orientation."""
BREAKS = GAP + sum(WRAPS) + DROPOUT + AFTER_INVALID
DROPOUT_SECONDS = Settings().dropout_seconds

_LOCKED, _AT_A_POLE = int(Flag.GIMBAL_LOCK), int(Flag.GIMBAL_LOCK | Flag.NEAR_LOCK)
_STEP_IN_LOCK = math.radians(5)
"""On the pole itself the turn is shared out anew between the outer angles, by any amount."""
_ROUNDING = 2e-6
"""Radians. Due north must not read 360°."""


def stream_name(topic: str, pair: Frames | None, angles: Angles) -> str:
    name = topic if pair is None else f"{topic} {pair.label}"
    return name + " (difference)" * angles.is_difference


def rows_of(row_type: np.dtype[np.void], *columns: Array | int) -> Array:
    """Rows with these columns, in the order of the type's fields."""
    rows = np.empty(np.size(columns[0]), row_type)
    for name, column in zip(row_type.names or (), columns, strict=True):
        rows[name] = column
    return rows


class Plotter:
    """Turns one stream's batches, which must come in order, into `ROW`s."""

    def __init__(self, axis: LiveAxis, dropout_seconds: float = DROPOUT_SECONDS) -> None:
        self._axis = axis
        self._track: Track | None = None
        self.dropouts = Dropouts(dropout_seconds)
        self._last = np.zeros(0, ROW)

    def rows(self, batch: Batch) -> Array:
        rows = np.empty(len(batch), ROW)
        rpy, flags = batch.result.rpy, batch.result.flags
        rows["time"], rows["interval"], gaps, dropouts = self._times(
            batch.samples.time_ns, batch.samples.log_time_ns
        )
        x, y, z, w = np.square(batch.result.quat.T)
        rows["tilt"] = 2 * np.arctan2(np.sqrt(x + y), np.sqrt(z + w))
        rows["quat"], rows["rpy"] = batch.result.quat, rpy
        if Angles.of(batch).compass:
            rpy = rows["rpy"]
            rpy[rpy[:, 2] < -_ROUNDING, 2] += math.tau

        first = not len(self._last)
        if first:
            rows["interval"][0] = np.nan
        flags_before = np.concatenate((flags[:1] if first else self._last["marks"], flags[:-1]))
        marks = flags | gaps * np.uint16(GAP) | (flags_before & UNUSABLE != 0) * np.uint16(AFTER_INVALID)
        marks[dropouts] |= GAP | DROPOUT
        # Over a pole the outer angles flip by half a turn, which is no more a motion than a wrap is.
        both = flags & flags_before
        longest = np.where(both & _LOCKED, _STEP_IN_LOCK, np.where(both & _AT_A_POLE, math.pi / 2, math.pi))
        longest[flags & Flag.THROUGH_LOCK.value != 0] = math.pi / 2
        for axis, wrap in enumerate(WRAPS):
            steps = np.abs(np.diff(rpy[:, axis], prepend=(rpy if first else self._last["rpy"])[0, axis]))
            marks |= (steps > longest) * np.uint16(wrap)
        rows["marks"] = marks
        self._last = rows[-1:].copy()
        return rows

    def _times(self, stamp_ns: Array, log_ns: Array) -> tuple[Array, Array, Array, Array]:
        """Each row's seconds, its interval, whether a gap comes before it, and the places of the dropouts."""
        self._track = self._track or Track(self._axis, int(stamp_ns[0]), int(log_ns[0]))
        before_ns = self._track.shown_ns
        places_ns, steps_ns, jumps = self._track.add(stamp_ns, log_ns)
        rows = np.flatnonzero(~is_jump_back(steps_ns))[0 if len(self._last) else 1 :]
        dropouts = rows[self.dropouts.find(steps_ns[rows])] if len(rows) else rows
        waits_ns = intervals(places_ns, before_ns)
        gaps = waits_ns > (self.dropouts.pace.gap_ns or np.inf)
        # That is the pace at the batch's end. A long batch may have been slower before.
        for start in np.unique(np.flatnonzero(gaps[:-WINDOW]) // WINDOW * WINDOW).tolist():
            part = slice(start, start + WINDOW)
            gaps[part] = waits_ns[part] > Pace.of(waits_ns[part]).gap_ns
        return places_ns / NS_PER_SECOND, steps_ns / NS_PER_SECOND, gaps | jumps, dropouts
