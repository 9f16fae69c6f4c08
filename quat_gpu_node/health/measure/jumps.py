"""From one stored quaternion to the next: the steps that are jumps or noise, and values that are held.

The angle of a step is the same under every order, inverse, convention and mount, so the stored numbers
are judged as they are. A sample is a column of one float64 array, so that keeping a few costs one call.
"""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from quat_gpu_node.batch import Array, Samples
from quat_gpu_node.health.measure.tally import Tally
from quat_gpu_node.health.thresholds import LIMITS

TIME, RUN = 0, 1
QUAT, GYRO = slice(2, 6), slice(6, 9)
FASTEST_GYRO = math.radians(4000)
"""The widest range of any gyro, in rad/s."""
LONGEST_STEP_S = 0.3
_SLACK_S = 0.15
"""Covers a filter's delay, stamps taken in bursts, and an orientation that is updated less often."""
_ORDINARY_RATE = math.radians(120)
"""Rad/s. Without a gyro, any body is taken to be able to start turning this fast."""
_SAME, _MOVED = 1 - 1e-15, math.cos(math.radians(0.5) / 2)
"""Cosines of half a step. The last digit of a quaternion at rest moves it by less."""
_LONGEST_HOLD_S = 1.5
_SIDE = 2
"""How many steps on each side show how fast a body without a gyro turns."""


def usable_columns(samples: Samples, seconds: Array, runs: Array | int, refused: Array | None) -> Array:
    """The samples with an orientation: (9, N) for an IMU, else (6, N). An unreported gyro is NaN."""
    extras = samples.extras
    columns = np.empty((GYRO.stop if "gyro" in extras else QUAT.stop, len(samples)))
    columns[TIME], columns[RUN] = seconds, runs
    quat = columns[QUAT]
    quat[:] = samples.quat.T
    quat /= (lengths := np.sqrt(np.einsum("ij,ij->j", quat, quat)))
    if "gyro" in extras:
        columns[GYRO] = extras["gyro"].T
        if (covariance := extras.get("gyro_covariance")) is not None and covariance[:, 0].min() < 0:
            columns[GYRO, covariance[:, 0] == -1] = np.nan
    usable = (lengths > 1e-150) & (lengths < np.inf)
    for left_out in (samples.no_orientation, refused):
        if left_out is not None:
            usable &= ~left_out
    if usable.all():
        return columns
    return columns[:, usable]


def holds_a_vector(quat: Array) -> bool:
    """Whether the last number stays at 0 or 1, while the others change its length or make it far too long."""
    if quat[0, 3] != quat[-1, 3] or quat[0, 3] not in (0, 1) or (quat[:, 3] != quat[0, 3]).any():
        return False
    squares = np.einsum("ij,ij->i", quat, quat)
    is_off = np.count_nonzero(np.abs(squares - 1) > 1e-4) > len(quat) / 4 and np.abs(squares - 1).max() > 0.02
    return bool(is_off and squares.min() > 0 and (np.ptp(squares) > 1e-4 or squares.min() > 4.5))


class Jumps:
    """Finds jumps of the orientation. A step is judged once the next two are known, or at `finish`."""

    def __init__(self, jump_deg: float) -> None:
        self._jump = math.radians(jump_deg)
        self._tail: Array | None = None
        self._changed_s = -math.inf
        self._holds_s: deque[float] = deque(maxlen=LIMITS.held_steps)
        """For how long the quaternion had stayed the same before each of the latest steps that moved it."""

    def add(self, columns: Array, tally: Tally) -> None:
        before = columns[:, :1].repeat(_SIDE + 1, axis=1) if self._tail is None else self._tail
        columns = np.concatenate((before, columns), axis=1)
        self._tail = columns[:, -2 * _SIDE - 1 :].copy()
        if columns.shape[1] == self._tail.shape[1]:
            return
        cosines = np.abs(np.einsum("ij,ij->j", columns[QUAT, 1:], columns[QUAT, :-1]))
        lowest = cosines.min()
        if lowest < _MOVED:
            self._note_holds(columns[TIME, _SIDE:-_SIDE], cosines[_SIDE:-_SIDE], tally)
        if lowest < math.cos(LIMITS.return_step / 2):
            _count_returns(columns[QUAT], cosines, tally)
        if lowest < math.cos(self._jump / 2):
            intervals, new_run = np.diff(columns[: RUN + 1])
            is_broken = np.logical_or(new_run, intervals > LONGEST_STEP_S)
            angles = np.where(is_broken, 0, 2 * np.arccos(np.minimum(cosines, 1)))
            jumps = self._jumps(columns, angles, intervals)
            tally.events("jumps", np.degrees(angles[jumps]), columns[TIME, jumps + 1])

    def finish(self, tally: Tally) -> None:
        """Judge the last steps as if the body then stood still."""
        if self._tail is None:
            return
        self.add(self._tail[:, -1:].repeat(_SIDE, axis=1), tally)
        self._tail = self._tail[:, -_SIDE - 1 :]

    def _note_holds(self, times: Array, cosines: Array, tally: Tally) -> None:
        """Take the cosines of N steps between N + 1 times."""
        tally.sums["moving_steps"] += int(np.count_nonzero(cosines < _MOVED))
        if cosines.max() < _SAME and not self._holds_s:
            self._changed_s = float(times[-1])
        elif len(changes := np.flatnonzero(cosines < _SAME)):
            before = np.concatenate(((self._changed_s,), times[changes[:-1] + 1]))
            holds, self._changed_s = times[changes + 1] - before, float(times[changes[-1] + 1])
            moved = cosines[changes] < _MOVED
            is_held = moved & (before < times[changes]) & (holds < _LONGEST_HOLD_S)
            tally.sums["held_steps"] += int(np.count_nonzero(is_held))
            tally.sums["held_seconds"] += float(holds[is_held].sum())
            tally.sums["held_squares"] += float(np.square(holds[is_held]).sum())
            self._holds_s += (holds * is_held)[moved][-LIMITS.held_steps :].tolist()
            if not any(self._holds_s):
                self._holds_s.clear()

    def _jumps(self, columns: Array, angles: Array, intervals: Array) -> Array:
        large = np.flatnonzero(angles[_SIDE:-_SIDE] > self._jump) + _SIDE
        hold_s = min(self._holds_s) if len(self._holds_s) == LIMITS.held_steps else 0.0
        seconds = np.maximum(1.5 * intervals[large], max(_SLACK_S, 1.5 * hold_s))
        # The second largest, as a glitch of one sample is two large steps.
        nearby = np.sort([angles[large + shift] for shift in range(-_SIDE, _SIDE + 1) if shift], axis=0)[-2]
        explained = np.maximum(2 * nearby, _ORDINARY_RATE * seconds)
        if len(columns) > QUAT.stop:
            rates = np.maximum(*(np.linalg.norm(columns[GYRO, large + end], axis=0) for end in (0, 1)))
            explained = np.where((rates > 0) & (rates < FASTEST_GYRO), rates * seconds, explained)
        jumps: Array = large[angles[large] > explained + self._jump]
        return jumps


def _count_returns(quats: Array, cosines: Array, tally: Tally) -> None:
    """Count the large steps that the next one undoes, as in noise, and those that it continues."""
    across = np.abs(np.einsum("ij,ij->j", quats[:, _SIDE : -_SIDE - 1], quats[:, _SIDE + 2 : 1 - _SIDE]))
    # The dot product of two steps, by the law of cosines, with 8 (1 - cos(a / 2)) for an angle's square.
    products = 4 * (cosines[_SIDE:-_SIDE] + cosines[_SIDE + 1 : 1 - _SIDE] - across - 1)
    returns = products[products < -(LIMITS.return_step**2)]
    tally.sums["returns"] += len(returns)
    tally.sums["return_squares"] -= float(returns.sum())
    tally.sums["onward_steps"] += int(np.count_nonzero(products > LIMITS.return_step**2))
