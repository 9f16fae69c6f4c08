"""How near a stream comes to gimbal lock between its samples.

A *step* is the shortest rotation from one sample to the next. None leads across a gap, a restart or a sample
without an orientation, and a table without times has none. The cosine of the distance to lock is one entry
of the rotation matrix. That is a quadratic form of the quaternion, so along a step it is a sinusoid, whose
extremes are known exactly.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from quat_gpu_node.angles import EulerSequence
from quat_gpu_node.batch import NS_PER_SECOND, Array, Samples, Source
from quat_gpu_node.plan import NO_PLAN, Plan
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.period import WINDOW, Dropouts
from quat_gpu_node.timeline.runs import is_jump_back

_ROUNDING = 1e-6
"""Of a sum of four float32 products."""
_WINDOW_BYTES = 8 * WINDOW
_MOST_BYTES = 3 * _WINDOW_BYTES


def distance_to_lock(sequence: EulerSequence, quat: Array) -> Array:
    """(N,) radians, of (N, 4) quaternions."""
    quat = _unit(quat.astype(np.float64))
    return np.asarray(np.arccos(np.minimum(np.abs(_dot(quat @ _entry_form(sequence), quat)), 1)))


def closest_approach(sequence: EulerSequence, start: Array, end: Array) -> Array:
    """(N,) radians: the least distance to lock on the shortest rotations between (N, 4) quaternions."""
    form = _entry_form(sequence)
    start = _unit(start.astype(np.float64))
    along = _dot(start, end)
    across = end - along[:, None] * start
    step = 2 * np.arctan2(np.linalg.norm(across, axis=1), np.abs(along))
    across = _unit(across * np.copysign(1, along)[:, None])
    # After a rotation by t, the entry is mean + cosine · cos t + sine · sin t.
    at_start, sine = _dot(start @ form, start), _dot(start @ form, across)
    mean = (at_start + _dot(across @ form, across)) / 2
    cosine = at_start - mean
    peak = np.arctan2(sine, cosine)
    turns = np.clip([0 * step, step, peak, peak + np.pi], 0, step)
    reach = np.abs(mean + cosine * np.cos(turns) + sine * np.sin(turns)).max(axis=0)
    return np.asarray(np.arccos(np.minimum(reach, 1)))


class Steps:
    """Joins one stream's samples, wherever its batches are cut. No step leads to or from a NaN.

    A path's poses follow one another within each message, whatever their stamps are.
    """

    def __init__(self) -> None:
        self._last: Array = np.full((1, 4), np.nan, np.float32)
        self._stamps, self._log_times = bytearray(), bytearray()
        """Of enough samples to tell a gap from the stream's pace."""

    def closest(
        self, source: Source, settings: Settings, samples: Samples, quat: Array, rows: Array
    ) -> Array:
        """`closest_approach` of the steps that lead to these rows. NaN where none does."""
        before = np.where(rows[:, None] > 0, quat[rows - 1], self._last)
        found = closest_approach(settings.angle_convention.sequence, before, quat[rows])
        return np.where(self._follows(source, settings, samples)[rows], found, np.nan)

    def through_lock(
        self, source: Source, settings: Settings, samples: Samples, quat: Array, plan: Plan
    ) -> list[int]:
        """The rows whose step passes within `lock_threshold`. The plan then holds for the same rows."""
        before = self._last if len(quat) == 1 else plan.compute(np.concatenate, (self._last, quat[:-1]))
        may_pass = np.empty(len(quat), bool)
        formula = _may_pass(settings.angle_convention.sequence, settings.lock_threshold)
        plan.each_row(formula, may_pass, before, quat)
        plan.expect(may_pass.data.tobytes)
        if not len(rows := np.flatnonzero(may_pass)):
            return []

        def find() -> list[int]:
            passes = np.cos(self.closest(source, settings, samples, quat, rows)) > settings.lock_threshold
            return [*rows[passes].tolist()]

        plan.expect(find)
        return find()

    def remember(self, samples: Samples, quat: Array, plan: Plan = NO_PLAN) -> None:
        """Go on from the last of these rows."""
        stamps, log_times, stamp_ns, log_time_ns = (
            self._stamps,
            self._log_times,
            samples.stamp_ns,
            samples.log_time_ns,
        )

        def keep_times() -> None:
            stamps.extend(stamp_ns.tobytes())
            log_times.extend(log_time_ns.tobytes())
            if len(stamps) > _MOST_BYTES:
                # Whole windows, so that the pace is measured at the same samples as in the diagnostics.
                old = (len(stamps) // _WINDOW_BYTES - 2) * _WINDOW_BYTES
                del stamps[:old], log_times[:old]

        plan.copy(self._last, quat[-1:])
        plan.do(keep_times)

    def _follows(self, source: Source, settings: Settings, samples: Samples) -> Array:
        """True for each row that follows the one before it with no gap or restart."""
        if source.is_path and samples.index is not None:
            return samples.index > 0
        stamp_ns, log_time_ns = (np.frombuffer(bytes(t), np.int64) for t in (self._stamps, self._log_times))
        time_ns = np.concatenate((np.where(stamp_ns, stamp_ns, log_time_ns), samples.time_ns))
        intervals_ns = np.diff(time_ns)
        longest_ns = max(settings.stale_seconds, settings.dropout_seconds) * NS_PER_SECOND
        follows = ~is_jump_back(intervals_ns) & (intervals_ns <= longest_ns)
        if len(follows):
            follows[Dropouts(settings.dropout_seconds).find(intervals_ns)] = False
        # Rows without times may be in any order.
        follows &= (time_ns[:-1] != 0) | (time_ns[1:] != 0)
        return np.concatenate(([False], follows))[-len(samples) :]


@lru_cache(maxsize=256)
def _may_pass(sequence: EulerSequence, threshold: float) -> Callable[..., tuple[Any]]:
    """A quick test, which every step passes that comes within the threshold between two ends that do not.

    On the chord from p to q, `|pᵀFp| − threshold · pᵀp` is a quadratic. If it is negative at both ends, it
    can be positive between them only if its mixed term is.
    """
    form = _entry_form(sequence)
    i, j, k, m = np.abs(form).argmax(axis=1).tolist()
    a, b, c, d = form.sum(axis=1).tolist()

    def may_pass(x: Any, y: Any, z: Any, w: Any, *q: Any) -> tuple[Any]:
        mixed = a * x * q[i] + b * y * q[j] + c * z * q[k] + d * w * q[m]
        return (abs(mixed) + _ROUNDING > threshold * abs(x * q[0] + y * q[1] + z * q[2] + w * q[3]),)

    return may_pass


@lru_cache(maxsize=24)
def _entry_form(sequence: EulerSequence) -> Array:
    """The (4, 4) F for which `qᵀFq` is the entry that is ±1 in lock. Each of its rows has one ±1."""
    row, column = sequence.world_axis, sequence.body_axis
    if sequence.is_repeated:
        return np.diag([1.0 if axis in (row, 3) else -1.0 for axis in range(4)])
    form = np.zeros((4, 4))
    form[row, column] = 1
    form[sequence.middle_axis, 3] = -sequence.handedness
    return form + form.T


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", a, b))


def _unit(rows: Array) -> Array:
    """A row of zeros stays so."""
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(float).tiny))
