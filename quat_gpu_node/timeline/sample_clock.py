"""The time that each sample of a sensor stands for, whatever its stamps do.

Over any longer stretch the stamps are right, so no time is lost or counted twice. But samples that arrive
together were taken one period apart. No answer rests on a later row, so it does not matter where batches
are cut.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array
from quat_gpu_node.timeline.period import Pace
from quat_gpu_node.timeline.runs import JUMP_BACK_NS, intervals, is_jump_back

LONGEST_STEP_NS = NS_PER_SECOND
"""A longer interval is a gap at any pace."""
_WINDOW, _MEASURE_EVERY = 512, 2048
"""The pace is that of the last `_WINDOW` intervals. It is measured after 1, 2, 4... and then this often."""
_BLOCK, _BLOCK_TOLERANCE = 64, 0.1
"""It is also measured after a block of intervals that took an unexpected time."""
_LONGEST_STALL_NS = 5 * NS_PER_SECOND
"""After a longer gap, quick samples are more likely a driver's new rate than its backlog."""


class StepKind(Enum):
    """What is special about a row. Such a row is a stretch by itself."""

    NONE = auto()
    START = auto()
    """The row is the first of a run."""
    GAP = auto()
    """The row follows a gap."""
    BACKLOG = auto()
    """It shows that the last gap or start was false: each row since then stood for one period."""


class SampleClock:
    """Estimates the time step of each of one sensor's samples from their stamps."""

    _count: int
    """The number of intervals in this run."""
    _since_gap: int

    def __init__(self) -> None:
        self._history = np.zeros(_MEASURE_EVERY, np.int64)
        """The latest intervals, as a ring."""
        self._last_ns: int | None = None
        self._jump: tuple[int, dict[str, Any]] | None = None
        """If the last stamp jumped: by how much, and the state before it."""
        self._start()

    @property
    def has_stopped(self) -> bool:
        """Whether the stamps do not advance, or only in steps too long to follow."""
        return not self.pace.period_ns and self._count >= _BLOCK

    @property
    def may_be_backlog(self) -> bool:
        """Whether the rows since the last gap have all come at once, or the last stamp may be a stray one."""
        return bool(self._since_gap or self._jump)

    def ordinary_step(self, time_ns: int) -> int | None:
        """The next stamp's step, if nothing is special about it. Else None, and it must go to `stretches`."""
        if self._last_ns is None or self.may_be_backlog or self._lag_ns or self.pace.in_bursts:
            return None
        interval_ns = time_ns - self._last_ns
        if not 0.6 * self.pace.period_ns < interval_ns < min(1.4 * self.pace.period_ns, self._gap_ns):
            return None
        self._history[self._count % _MEASURE_EVERY] = interval_ns
        self._count, self._last_ns = self._count + 1, time_ns
        self._measure_if_due()
        return interval_ns

    def stretches(self, time_ns: Array) -> Iterator[tuple[StepKind, Array]]:
        """The next (N,) stamps as consecutive stretches, each with its rows' steps in nanoseconds.

        `pace` holds for a stretch until the next is taken.
        """
        last_ns = int(time_ns[0]) + 2 * JUMP_BACK_NS if self._last_ns is None else self._last_ns
        rest, self._last_ns = intervals(time_ns, last_ns), int(time_ns[-1])
        while len(rest):
            first_ns, count = int(rest[0]), 1
            returned_ns, place = self._undo_stray_stamp(first_ns), self._count % _MEASURE_EVERY
            if returned_ns is not None:
                self._history[place] = self.pace.period_ns
                yield StepKind.BACKLOG, np.array([returned_ns - self.pace.period_ns])
            elif first_ns < -JUMP_BACK_NS:
                self._start()
                yield StepKind.START, rest[:1]
                rest = rest[1:]
                continue
            elif first_ns > self._gap_ns or self._since_gap:
                event, step_ns = self._near_gap(first_ns)
                # A long backlog must not pass for a new rate.
                self._history[place] = step_ns if self._since_gap > _BLOCK // 2 else first_ns
                yield event, np.array([step_ns])
            else:
                count = self._count_ordinary(rest) if len(rest) > 1 else 1
                self._history[place : place + count] = rest[:count]
                yield (
                    StepKind.NONE,
                    self._in_bursts(rest[:count]) if self.pace.in_bursts else self._even(rest[:count]),
                )
            self._count, rest = self._count + count, rest[count:]
            self._measure_if_due()

    def _undo_stray_stamp(self, interval_ns: int) -> int | None:
        """If this stamp returns from a jump, forget that. Gives the time since the stamp before the jump."""
        jump, self._jump = self._jump, None
        if jump and 0 <= jump[0] + interval_ns <= 2 * jump[1]["_gap_ns"] and abs(interval_ns) > JUMP_BACK_NS:
            vars(self).update(jump[1], _last_ns=self._last_ns)
            return jump[0] + interval_ns
        is_jump = interval_ns < -JUMP_BACK_NS or interval_ns > max(self._gap_ns, JUMP_BACK_NS)
        if is_jump and self.pace.period_ns and not self._since_gap:
            self._jump = interval_ns, vars(self).copy()
        return None

    def _start(self) -> None:
        self.pace, self._gap_ns, self._block_ns = Pace(), float(LONGEST_STEP_NS), 0.0
        self._count, self._due = 0, 1
        self._lag_ns = 0.0
        """How long before its stamp the latest sample was taken."""
        self._since_gap, self._since_gap_ns = 0, 0.0
        """How many rows have come at once since a gap, and the sum of their steps."""

    def _even(self, intervals_ns: Array) -> Array:
        if self._lag_ns:
            intervals_ns = intervals_ns.astype(float)
            intervals_ns[0], self._lag_ns = intervals_ns[0] + self._lag_ns, 0.0
        return intervals_ns

    def _in_bursts(self, intervals_ns: Array) -> Array:
        """One period each, as far as that keeps the end of each burst within a period of its stamp."""
        period, lag, steps = self.pace.period_ns, self._lag_ns, []
        for interval in intervals_ns.tolist():
            step = lag if lag > period < 2 * interval else period
            lag += interval - step
            if lag < -period:
                step, lag = step + lag + period, -period
            steps.append(step)
        self._lag_ns = lag
        return np.array(steps)

    def _near_gap(self, interval_ns: int) -> tuple[StepKind, float]:
        """A gap is taken for a loss, until more samples than usual have followed it at once."""
        period, event = self.pace.period_ns, StepKind.NONE
        burst_ns = self.pace.pause_ns - period if self.pace.in_bursts else 0.0
        self._lag_ns += interval_ns
        if self._since_gap and interval_ns <= period / 2:
            if self._since_gap_ns and (self._since_gap - 1.5) * period > burst_ns:
                self._lag_ns += self._since_gap_ns - self._since_gap * period
                event, self._since_gap_ns = StepKind.BACKLOG, 0.0
            step_ns = min(period, self._lag_ns)
            has_caught_up = not self._since_gap_ns and step_ns < period
            self._since_gap = 0 if has_caught_up else self._since_gap + 1
            self._since_gap_ns += step_ns if self._since_gap_ns else 0.0
        else:
            step_ns = self._since_gap_ns = self._lag_ns - burst_ns
            self._since_gap = int(period > 0 and self._gap_ns < interval_ns <= _LONGEST_STALL_NS)
            event = StepKind.GAP if max(step_ns, interval_ns) > self._gap_ns else event
        self._lag_ns -= step_ns
        return event, step_ns

    def _count_ordinary(self, intervals_ns: Array) -> int:
        """The number of intervals before the next run, gap or measurement of the pace."""
        intervals_ns = intervals_ns[: self._due - self._count]
        is_special = is_jump_back(intervals_ns) | (intervals_ns > self._gap_ns)
        count = (is_special.tobytes() + b"\1").index(1)
        place, done = self._count % _MEASURE_EVERY, self._count % _BLOCK
        if done + count <= _BLOCK:
            return count
        known = np.concatenate((self._history[place - done : place], intervals_ns[:count]))
        is_unexpected = self._is_unexpected(known[: len(known) // _BLOCK * _BLOCK].reshape(-1, _BLOCK))
        return int(is_unexpected.argmax() + 1) * _BLOCK - done if is_unexpected.any() else count

    def _is_unexpected(self, blocks_ns: Array) -> Array:
        off_ns = np.abs(blocks_ns.sum(axis=-1) - self._block_ns)
        return np.asarray(off_ns > _BLOCK_TOLERANCE * self._block_ns + self.pace.pause_ns)

    def _measure_if_due(self) -> None:
        if self._count == self._due:
            self._due += min(self._count, _MEASURE_EVERY)
        elif self._count % _BLOCK or not self._is_unexpected(self._latest(_BLOCK)):
            return
        window = self._latest(min(self._count, _WINDOW))
        pace = Pace.of(window)
        self.pace = pace if 0 < pace.period_ns <= LONGEST_STEP_NS else Pace()
        self._gap_ns = min(self.pace.gap_ns or np.inf, LONGEST_STEP_NS)
        self._block_ns = _BLOCK * float(window.sum()) / len(window)

    def _latest(self, count: int) -> Array:
        end = (self._count - 1) % _MEASURE_EVERY + 1
        return self._history[end - count : end] if end >= count else np.roll(self._history, -end)[-count:]
