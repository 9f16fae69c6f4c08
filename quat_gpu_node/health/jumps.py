"""From one stored quaternion to the next: the steps that are jumps.

The angle of a step is the same under every order, inverse, convention and mount, so the stored numbers
are judged as they are. A sample is a column of one float64 array, so that keeping a few costs one call.
"""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import Array, Samples
from quat_gpu_node.health.counters import Tally

TIME, RUN, BROKEN = 0, 1, 2
"""`BROKEN` is 1 where the step to this sample tells nothing of the motion."""
QUAT, GYRO, ACCEL, VECTORS = slice(3, 7), slice(7, 10), slice(10, 13), slice(7, 13)
ORIENTED = 13
"""0 where an IMU has no orientation, and the identity stands in for it."""
FASTEST_GYRO = math.radians(4000)
"""Rad/s. No gyro's range is wider."""
_IDENTITY = np.eye(4)[:, 3:]
_RETURN = math.cos(math.radians(2) / 2)
"""A step of 2° that the next one undoes may be another publisher's sample."""
LONGEST_STEP_S = 0.3
_SLACK_S = 0.15
"""Covers a filter's delay, stamps taken in bursts, and an orientation that is updated less often."""
_ORDINARY_RATE = math.radians(120)
"""Rad/s. Without a gyro, any body is taken to be able to start turning this fast."""
_SIDE = 2
"""How many steps on each side show how fast a body without a gyro turns."""


def usable_columns(samples: Samples, seconds: Array, runs: Array | int, *, is_raw: bool) -> Array:
    """The samples with an orientation: (14, N) for an IMU, else (7, N). An unreported vector is NaN.

    If an IMU `is_raw` so far, the samples before its first orientation are kept too, for their vectors.
    """
    extras = samples.extras
    columns = np.empty((ORIENTED + 1 if "gyro" in extras else QUAT.stop, len(samples)))
    columns[TIME], columns[RUN], columns[BROKEN] = seconds, runs, 0
    quat = columns[QUAT]
    quat[:] = samples.quat.T
    quat /= np.sqrt(np.einsum("ij,ij->j", quat, quat))
    if "gyro" in extras:
        columns[ORIENTED] = 1
        for name, rows in (("gyro", GYRO), ("accel", ACCEL)):
            columns[rows] = extras[name].T
            if (markers := extras[f"{name}_covariance"][:, 0]).min() < 0:
                columns[rows, markers == -1] = np.nan
    usable = np.abs(np.einsum("ij,ij->j", quat, quat) - 1) < 0.5
    if samples.no_orientation is not None:
        usable &= ~samples.no_orientation
    if usable.all():
        return columns
    if is_raw and "gyro" in extras:
        raw = slice(int(usable.argmax()) if usable.any() else None)
        columns[QUAT, raw], columns[ORIENTED, raw], usable[raw] = _IDENTITY, 0, True
        columns[RUN, raw] -= 0.5
    return columns[:, usable]


def holds_angles(quat: Array) -> bool:
    """Whether the last number stays at 0 or 1 while the others change its length, as angles would."""
    if quat[0, 3] != quat[-1, 3] or quat[0, 3] not in (0, 1) or (quat[:, 3] != quat[0, 3]).any():
        return False
    squares = np.einsum("ij,ij->i", quat, quat)
    return bool(np.ptp(squares) > 1e-4 and squares.min() > 0 and np.abs(squares - 1).max() > 0.02)


class Jumps:
    """A step is judged once the next two are known, or at `finish`."""

    def __init__(self, jump_deg: float) -> None:
        self._jump = math.radians(jump_deg)
        self._tail: Array | None = None

    def add(self, columns: Array, tally: Tally) -> Array:
        """Gives the samples that are now judged, with `BROKEN` set."""
        before = columns[:, :1].repeat(_SIDE + 1, axis=1) if self._tail is None else self._tail
        columns = np.concatenate((before, columns), axis=1)
        judged = columns[:, _SIDE + 1 : -_SIDE]
        self._tail = columns[:, judged.shape[1] :].copy()
        if not judged.shape[1]:
            return judged
        intervals, new_run = columns[: RUN + 1, 1:] - columns[: RUN + 1, :-1]
        broken = np.logical_or(new_run, intervals > LONGEST_STEP_S)
        cosines = np.abs(np.einsum("ij,ij->j", columns[QUAT, 1:], columns[QUAT, :-1]))
        lowest = cosines.min()
        if lowest < _RETURN and len(columns) == QUAT.stop:
            tally.sums["returns"] += _returns(columns[QUAT], cosines)
        if lowest < math.cos(self._jump / 2):
            angles = np.where(broken, 0, 2 * np.arccos(np.minimum(cosines, 1)))
            jumps = self._jumps(columns, angles, intervals)
            tally.events("jumps", np.degrees(angles[jumps]), columns[TIME, jumps + 1])
            broken[jumps] = True
        judged[BROKEN] = broken[_SIDE:-_SIDE]
        return judged

    def finish(self, tally: Tally) -> Array | None:
        """Judge the last steps as if the body then stood still."""
        if self._tail is None:
            return None
        judged = self.add(self._tail[:, -1:].repeat(_SIDE, axis=1), tally)
        self._tail = self._tail[:, -_SIDE - 1 :]
        return judged

    def _jumps(self, columns: Array, angles: Array, intervals: Array) -> Array:
        large = np.flatnonzero(angles[_SIDE:-_SIDE] > self._jump) + _SIDE
        seconds = np.maximum(1.5 * intervals[large], _SLACK_S)
        # The second largest, as a glitch of one sample is two large steps.
        nearby = np.sort([angles[large + shift] for shift in range(-_SIDE, _SIDE + 1) if shift], axis=0)[-2]
        explained = np.maximum(2 * nearby, _ORDINARY_RATE * seconds)
        if len(columns) > QUAT.stop:
            rates = np.maximum(*(np.linalg.norm(columns[GYRO, large + end], axis=0) for end in (0, 1)))
            explained = np.where((rates > 0) & (rates < FASTEST_GYRO), rates * seconds, explained)
        jumps: Array = large[angles[large] > explained + self._jump]
        return jumps


def _returns(quats: Array, cosines: Array) -> int:
    """How many of the judged samples lie far from both their neighbours, which lie close together."""
    nearer = np.maximum(cosines[_SIDE:-_SIDE], cosines[_SIDE + 1 : 1 - _SIDE])
    across = np.abs(np.einsum("ij,ij->j", quats[:, _SIDE : -_SIDE - 1], quats[:, _SIDE + 2 : 1 - _SIDE]))
    return int(np.count_nonzero((nearer < _RETURN) & (1 - across < (1 - nearer) / 16)))
