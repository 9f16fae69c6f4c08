"""Keeping one stream's angles and quaternion signs continuous from batch to batch.

Both classes take only usable rows, and give the same answer wherever the batches are cut. Each makes its
arrays once, so that a plan repeats only a few operations in place while nothing flips or wraps.
"""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import JUMP_BACK_NS, Array
from quat_gpu_node.plan import NO_PLAN, Plan

_ONES = np.ones(4, np.float32)
_ZERO = np.zeros((), np.float32)
_HALF_TURN = np.array(math.pi, np.float32)
_JUMP_BACK = np.array(-JUMP_BACK_NS)


class SignKeeper:
    """q and −q are one rotation; this picks the one nearer the previous output."""

    def __init__(self) -> None:
        self._last: Array = np.zeros(4, np.float32)
        """As it was given."""
        self._negated = False

    def apply(self, quat: Array, plan: Plan = NO_PLAN) -> Array:
        """(N, 4) float32 in and out."""
        before = _previous_rows(quat, self._last, plan)
        signed, products, dots = np.empty_like(before), np.empty_like(before), np.empty(len(quat), np.float32)
        any_flips, flips = _marks(len(quat))
        plan.copy(signed, quat)

        def step() -> None:
            np.less(np.multiply(quat, before, products).dot(_ONES, dots), _ZERO, flips)
            if 1 in any_flips:
                flips[0] ^= self._negated
                negated = np.logical_xor.accumulate(flips)
                self._negated = bool(negated[-1])
                # Adding zero turns −0.0 back into 0.0.
                np.add(quat * (1 - 2 * negated.astype(np.float32))[:, None], _ZERO, signed)
            elif self._negated:
                np.subtract(_ZERO, quat, signed)

        plan.do(step)
        return signed


class Unwrapper:
    """Counts whole revolutions about X and Z as integers, so that no error builds up."""

    def __init__(self) -> None:
        self._last: Array = np.zeros(3, np.float32)
        self._last_time_ns: Array = np.zeros((), np.int64)
        self._revolutions: Array = np.zeros(3, np.int64)
        self._offset: Array = np.zeros(3)
        """The revolutions in radians."""

    def apply(self, rpy: Array, time_ns: Array, restarts: Array | None = None, plan: Plan = NO_PLAN) -> Array:
        """(N, 3) float32 to float64. Counting starts afresh where time jumps back, or at `restarts`."""
        before = _previous_rows(rpy, self._last, plan)
        before_ns = _previous_rows(time_ns, self._last_time_ns, plan)
        unwrapped, steps, steps_ns = np.empty(rpy.shape), np.empty_like(before), np.empty_like(before_ns)
        any_events, events = _marks(4 * len(rpy))
        wraps, afresh = events[len(rpy) :].reshape(-1, 3), events[: len(rpy)]
        if restarts is not None:
            afresh[...] = restarts

        def step() -> None:
            # The middle angle stays within ±90°, so it never wraps.
            np.greater(np.abs(np.subtract(rpy, before, steps), steps), _HALF_TURN, wraps)
            if restarts is None:
                np.less(np.subtract(time_ns, before_ns, steps_ns), _JUMP_BACK, afresh)
            np.add(
                rpy, self._offsets(rpy, before, wraps, afresh) if 1 in any_events else self._offset, unwrapped
            )

        plan.do(step)
        return unwrapped

    def _offsets(self, rpy: Array, before: Array, wraps: Array, afresh: Array) -> Array:
        """(N, 3) radians. They change only at the few rows that wrap or start afresh."""
        rows = np.flatnonzero(wraps[:, 0] | wraps[:, 2] | afresh)
        changes = np.where(rpy[rows] < before[rows], 1, -1) * wraps[rows]
        counts = np.cumsum(np.concatenate(([self._revolutions], changes)), axis=0)
        restarts = np.concatenate(([False], afresh[rows]))
        counts -= np.concatenate((np.zeros((1, 3), np.int64), counts[restarts]))[np.cumsum(restarts)]
        self._revolutions, self._offset = counts[-1], counts[-1] * math.tau
        return np.repeat(counts * math.tau, np.diff(rows, prepend=0, append=len(rpy)), axis=0)


def _previous_rows(column: Array, last: Array, plan: Plan) -> Array:
    """The row before each one. `last` holds the one before the first, and then this column's last."""
    before = np.empty(column.shape, column.dtype)
    plan.copy(before[:1], last[None])
    if len(column) > 1:
        plan.copy(before[1:], column[:-1])
    plan.copy(last[None], column[-1:])
    return before


def _marks(count: int) -> tuple[bytearray, Array]:
    """The same booleans twice. Searching the bytes is far quicker than NumPy's `any` for a few."""
    marks = bytearray(count)
    return marks, np.frombuffer(marks, bool)
