"""A stream's samples as they are drawn: on a time axis that never runs back, marked where a line breaks."""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, UNUSABLE, Array, Batch, Flag, Frames
from quat_gpu_node.monitor.scene import Angles
from quat_gpu_node.monitor.time_axis import Clock, TimeAxis
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.period import Dropouts
from quat_gpu_node.timeline.runs import JUMP_BACK_NS

ROW = np.dtype([("time", "<f8"), ("quat", "<f4", 4), ("rpy", "<f4", 3), ("marks", "<u2")])
"""Seconds, (x, y, z, w), radians, and the `Flag` bits with those below. page/trace.js reads this."""
GAP, WRAPS = 256, (512, 1024, 2048)
"""No line leads to this row: for any angle, or for one of the three."""
DROPOUT = 4096
"""The `GAP` before this row is one that the finding `gaps` counts."""
BREAKS = GAP + sum(WRAPS) + DROPOUT
DROPOUT_SECONDS = Settings().dropout_seconds

_LOCKED, _AT_A_POLE = int(Flag.GIMBAL_LOCK), int(Flag.GIMBAL_LOCK | Flag.NEAR_LOCK)
_STEP_IN_LOCK = math.radians(5)
"""On the pole itself the turn is shared out anew between the outer angles, by any amount."""
_ROUNDING = 2e-6
"""Radians. Due north must not read 360°."""
_MOST_CLOCK_CHANGES = 32
"""In one batch. Receive times alone bridge any others."""
_LEAP_NS = 10 * NS_PER_SECOND
_STEPS_REMEMBERED = 200
_USUAL_STEPS_IN_A_GAP = 4


def stream_name(topic: str, pair: Frames | None, angles: Angles) -> str:
    name = topic if pair is None else f"{topic} {pair.label}"
    return name + " (difference)" * angles.is_difference


class Plotter:
    """Turns one stream's batches, which must come in order, into `ROW`s.

    Stamps space the rows. Receive times place a clock that is new to the axis, and bridge its jumps.
    """

    clock: Clock
    """That of the latest row."""

    def __init__(self, axis: TimeAxis, dropout_seconds: float = DROPOUT_SECONDS) -> None:
        self._axis = axis
        self.gap_finder = Dropouts(dropout_seconds)
        self._last = np.zeros(0, ROW)
        self._stamp_ns = self._stamped_at_ns = self._place_ns = self._shown_ns = 0
        self._steps_ns: Array = np.zeros(0, np.int64)
        self.gap_ns = _LEAP_NS
        """A longer wait than this is unusual for the stream."""

    def rows(self, batch: Batch) -> Array:
        rows = np.empty(len(batch), ROW)
        rpy, flags = batch.result.rpy, batch.result.flags
        dropouts = self._dropouts(batch.samples.time_ns)
        rows["time"], gaps = self._times(batch.samples.time_ns, batch.samples.log_time_ns)
        rows["quat"], rows["rpy"] = batch.result.quat, rpy
        if Angles.of(batch).compass:
            rpy = rows["rpy"]
            rpy[rpy[:, 2] < -_ROUNDING, 2] += math.tau

        first = not len(self._last)
        flags_before = np.concatenate((flags[:1] if first else self._last["marks"], flags[:-1]))
        marks = flags | (gaps | (flags_before & UNUSABLE != 0)) * np.uint16(GAP)
        marks[dropouts] |= GAP | DROPOUT
        # Over a pole the outer angles flip by half a turn, which is no more a motion than a wrap is.
        both = flags & flags_before
        longest = np.where(both & _LOCKED, _STEP_IN_LOCK, np.where(both & _AT_A_POLE, math.pi / 2, math.pi))
        for axis, wrap in enumerate(WRAPS):
            steps = np.abs(np.diff(rpy[:, axis], prepend=(rpy if first else self._last["rpy"])[0, axis]))
            marks |= (steps > longest) * np.uint16(wrap)
        rows["marks"] = marks
        self._last = rows[-1:].copy()
        return rows

    def _dropouts(self, stamp_ns: Array) -> Array:
        steps = np.diff(stamp_ns, prepend=self._stamp_ns)
        rows = np.flatnonzero(steps >= -JUMP_BACK_NS)[0 if len(self._last) else 1 :]
        return rows[self.gap_finder.find(steps[rows])] if len(rows) else rows

    def _times(self, stamp_ns: Array, log_time_ns: Array) -> tuple[Array, Array]:
        """Each row's seconds, and whether a gap comes before it."""
        if not len(self._last):
            self._stamp_ns, self._stamped_at_ns = int(stamp_ns[0]), int(log_time_ns[0])
            self.clock = self._axis.first_clock(self._stamp_ns, self._stamped_at_ns)
            self._shown_ns = self._place_ns = self._stamp_ns + self.clock.offset_ns
        steps = np.diff(stamp_ns, prepend=self._stamp_ns)
        waits = self._since_new_stamp(log_time_ns, steps != 0)
        jumps = (steps < -JUMP_BACK_NS) | (steps > waits + _LEAP_NS)
        places = self._place_ns + np.cumsum(np.where(jumps, waits, steps))
        # During a silence, the clock may have jumped unseen.
        unsure = jumps | ((steps > 0) & (waits > steps + NS_PER_SECOND))
        for row in np.flatnonzero(unsure)[-_MOST_CLOCK_CHANGES:]:
            if row:
                self.clock.note(int(places[row - 1]) - self.clock.offset_ns, int(log_time_ns[row - 1]))
            times = int(stamp_ns[row]), int(log_time_ns[row])
            found = self._axis.find(*times, int(places[row - 1]) if row else self._place_ns)
            if found or jumps[row]:
                self.clock = found or self._axis.start(*times, int(places[row]))
                places[row:] += times[0] + self.clock.offset_ns - places[row]
        self.clock.note(int(stamp_ns[-1]), self._stamped_at_ns)
        # A driver that repeats one stamp would otherwise stand still.
        shown = np.maximum.accumulate(np.append(self._shown_ns, places + waits * (steps == 0)))
        self._stamp_ns, self._place_ns, self._shown_ns = int(stamp_ns[-1]), int(places[-1]), int(shown[-1])

        steps = np.diff(shown)
        self._steps_ns = np.concatenate((self._steps_ns[-_STEPS_REMEMBERED:], steps[steps > 0]))
        if count := len(self._steps_ns):
            # Not the median, since some drivers send in bursts.
            rank = (count - 1) * 9 // 10
            self.gap_ns = _USUAL_STEPS_IN_A_GAP * int(np.partition(self._steps_ns, rank)[rank])
        return shown[1:] / NS_PER_SECOND, jumps | (steps > self.gap_ns)

    def _since_new_stamp(self, log_time_ns: Array, is_new: Array) -> Array:
        """How long after the previous row's stamp was first seen each row was received."""
        seen_ns = np.append(self._stamped_at_ns, log_time_ns)
        seen_ns = seen_ns[np.maximum.accumulate(np.arange(len(seen_ns)) * np.append(False, is_new))]
        self._stamped_at_ns = int(seen_ns[-1])
        waits: Array = np.maximum(log_time_ns - seen_ns[:-1], 0)
        return waits
