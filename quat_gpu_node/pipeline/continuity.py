"""What a stream carries from batch to batch: its last sample, its sign, its revolutions and its tilt alarm.

Each class takes only usable rows, and gives the same answer wherever the batches are cut. Each makes its
arrays once, so that a plan repeats only a little arithmetic while nothing flips or wraps.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.lock_path import Steps
from quat_gpu_node.plan import NO_PLAN, Plan
from quat_gpu_node.timeline.runs import JUMP_BACK_NS

_HYSTERESIS_DEG, _HYSTERESIS_SHARE = 2.0, 0.1
_OVER, _UNDER = 1, 2


class SignKeeper:
    """q and −q are one rotation; this picks the one nearer the previous output."""

    def __init__(self) -> None:
        self._last: Array = np.zeros(4, np.float32)
        """As it was given."""
        self._negated = False

    def apply(self, quat: Array, plan: Plan = NO_PLAN) -> Array:
        """(N, 4) float32 in and out."""
        before = _previous_rows(quat, self._last, plan)
        signed, (any_flips, flips) = np.empty_like(before), _marks(len(quat))
        plan.each_row(_is_opposite, flips, quat, before)
        plan.copy(signed, quat)

        def step() -> None:
            if 1 in any_flips:
                flips[0] ^= self._negated
                negated = np.logical_xor.accumulate(flips)
                self._negated = bool(negated[-1])
                # Adding zero turns −0.0 back into 0.0.
                np.add(quat * (1 - 2 * negated.astype(np.float32))[:, None], np.float32(0), signed)
            elif self._negated:
                np.subtract(np.float32(0), quat, signed)

        plan.do(step)
        return signed


class Unwrapper:
    """Counts whole revolutions about X and Z as integers, so that no error builds up.

    The count continues across files and invalid samples. It restarts for each `Path` message, and where
    time jumps back.
    """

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
        offsets, unwrapped, (any_events, events) = np.empty(rpy.shape), np.empty(rpy.shape), _marks(len(rpy))
        plan.each_row(_wraps_or_jumps_back, events, rpy, before, time_ns, before_ns)
        plan.copy(offsets, self._offset[None])

        def step() -> None:
            if 1 in any_events or restarts is not None:
                afresh = time_ns - before_ns < -JUMP_BACK_NS if restarts is None else restarts
                offsets[...] = self._offsets(rpy, before, np.flatnonzero(events | afresh), afresh)

        plan.do(step)
        plan.each_row(_plus, unwrapped, rpy, offsets)
        return unwrapped

    def _offsets(self, rpy: Array, before: Array, rows: Array, afresh: Array) -> Array:
        """(N, 3) radians. They change only at the few `rows` that wrap or start afresh."""
        steps = rpy[rows] - before[rows]
        changes = (steps < -math.pi).astype(np.int64) - (steps > math.pi)
        counts = np.cumsum(np.concatenate(([self._revolutions], changes)), axis=0)
        restarts = np.concatenate(([False], afresh[rows]))
        counts -= np.concatenate((np.zeros((1, 3), np.int64), counts[restarts]))[np.cumsum(restarts)]
        self._revolutions, self._offset[...] = counts[-1], counts[-1] * math.tau
        return np.repeat(counts * math.tau, np.diff(rows, prepend=0, append=len(rpy)), axis=0)


def release_deg(limit_deg: float) -> float:
    """The tilt at which the flag clears again."""
    return limit_deg - min(_HYSTERESIS_DEG, _HYSTERESIS_SHARE * limit_deg)


class TiltAlarm:
    """The flag for a tilt past `max_tilt_deg`. A plan may expect nothing after it."""

    def __init__(self) -> None:
        self._is_raised = False

    def apply(self, tilt: Array, limit_deg: float, release_deg: float, plan: Plan) -> Array:
        """(N,) booleans: True from a row past the limit until one is back at the release angle."""
        # As float32, so that a column and a single number compare alike.
        limit, release = (float(np.float32(math.radians(angle))) for angle in (limit_deg, release_deg))

        def zone(angle: Any) -> tuple[Any]:
            return ((angle > limit) * _OVER + (angle <= release) * _UNDER,)

        zones = np.empty(len(tilt), np.uint8)
        plan.each_row(zone, zones, tilt)
        plan.expect(lambda: (zones.tobytes(), self._is_raised))
        last_decided = np.maximum.accumulate(np.where(zones, np.arange(len(zones)), -1))
        raised: Array = np.where(last_decided < 0, self._is_raised, zones[last_decided] == _OVER)
        if raised[-1] != self._is_raised:
            plan.do(setattr, self, "_is_raised", bool(raised[-1]))
        return raised


@dataclass
class Continuity:
    """All that one stream carries."""

    steps: Steps = field(default_factory=Steps)
    signs: SignKeeper = field(default_factory=SignKeeper)
    revolutions: Unwrapper = field(default_factory=Unwrapper)
    tilt_alarm: TiltAlarm = field(default_factory=TiltAlarm)


def _is_opposite(x: Any, y: Any, z: Any, w: Any, x0: Any, y0: Any, z0: Any, w0: Any) -> tuple[Any]:
    return (x * x0 + y * y0 + z * z0 + w * w0 < 0,)


def _wraps_or_jumps_back(a: Any, b: Any, c: Any, a0: Any, b0: Any, c0: Any, t: Any, t0: Any) -> tuple[Any]:
    # Only the middle angle never wraps, but which one that is does not matter here.
    wraps = (abs(a - a0) > math.pi) | (abs(b - b0) > math.pi) | (abs(c - c0) > math.pi)
    return (wraps | (t - t0 < -JUMP_BACK_NS),)


def _plus(a: Any, b: Any, c: Any, a0: Any, b0: Any, c0: Any) -> tuple[Any, Any, Any]:
    return a + a0, b + b0, c + c0


def _previous_rows(column: Array, last: Array, plan: Plan) -> Array:
    """The row before each one. `last` holds the one before the first, and then this column's last."""
    before = np.empty(column.shape, column.dtype)
    plan.copy(before[:1], last[None])
    if len(column) > 1:
        plan.copy(before[1:], column[:-1])
    plan.copy(last[None], column[-1:])
    return before


def _marks(count: int) -> tuple[bytearray, Array]:
    """Booleans as an array and as bytes, in one buffer. Searching a few bytes is quicker than `any`."""
    marks = bytearray(count)
    return marks, np.frombuffer(marks, bool)
