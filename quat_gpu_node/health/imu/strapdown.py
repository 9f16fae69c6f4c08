"""The gyro against the accelerometer, for an IMU whose quaternion cannot serve as the reference.

The gyro is integrated over segments of a few seconds, and the force is averaged in the fixed frame that
results. Accelerations average out there, so with the right axes and scale, the mean force is the same vector
early and late in a segment, and is as long as gravity. A turn about the vertical shows nothing.
"""

from __future__ import annotations

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.health.imu.fit import ALL_AXES, MATRICES, RIGHT_AXES, Axes
from quat_gpu_node.health.imu.windows import SPANS, KeptWindows, lengths, median
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.health.thresholds import LIMITS

_SECONDS = 6
"""The length of a segment. Each overlaps half of the next."""
_SEGMENT = np.dtype([("integrals", "f4", (_SECONDS * SPANS, 8))])
_FEWEST_SEGMENTS = 4
_LEAST_TURN, _LEAST_TILT = math.radians(20), math.radians(15)
_PHASE = (np.arange(_SECONDS * SPANS, dtype=np.float32) + 0.5) / (_SECONDS * SPANS)
_WEIGHTS = np.sin(np.pi * np.clip([1.5 * _PHASE, 1.5 * _PHASE - 0.5], 0, 1)) ** 2
"""The weights that give a segment's early and late mean force."""
_DEGREES = math.degrees(1)
_OTHER_SCALES = (1 / _DEGREES, *(2 ** (step / 4) for step in range(-12, 13) if abs(step) > 1))
_CANDIDATES = (
    *((axes, scale) for scale in (1.0, _DEGREES) for axes in ALL_AXES),
    *((RIGHT_AXES, scale) for scale in (*_OTHER_SCALES, math.inf)),
)
"""The gyro's axes and scale. The first is right, and the last ignores the gyro."""
_AXES, _SCALES = (np.array(column) for column in zip(*_CANDIDATES, strict=True))
_CORRECTIONS = np.array([MATRICES[ALL_AXES.index(axes)].T / scale for axes, scale in _CANDIDATES], np.float32)
_WRONG_AXES = np.count_nonzero(_AXES != RIGHT_AXES, axis=1)
_IS_USUAL_SCALE = np.isin(_SCALES, (1, _DEGREES))
_CLEARLY_WORSE, _SLACK = 1.4, math.radians(1.5)
_GENTLE_FORCE = 1.3
_ABOUT_THE_VERTICAL = 0.9
_LARGEST_MISS = math.radians(30)


class Segments:
    """The latest, or of a recording an even choice, of the segments in which the sensor moved."""

    def __init__(self, lookback: Lookback) -> None:
        self._history = KeptWindows(lookback.segments, _SEGMENT, live=lookback.is_live)
        self._seconds, self._integrals = np.empty(0), np.empty((0, SPANS, 8), np.float32)
        self._still: Array = np.empty(0, bool)

    @property
    def integrals(self) -> Array:
        """(N, spans, 8): the `integrals` and the `turns` of `WINDOW`."""
        return self._history.windows["integrals"]

    def add(self, windows: Array) -> None:
        seconds = np.concatenate((self._seconds, np.floor(windows["start_s"])))
        new = np.concatenate((windows["integrals"], windows["turns"][..., None]), axis=2)
        integrals = np.concatenate((self._integrals, new))
        still = np.concatenate((self._still, windows["still"]))
        self._seconds, self._integrals = seconds[1 - _SECONDS :], integrals[1 - _SECONDS :]
        self._still = still[1 - _SECONDS :]
        firsts, lasts = seconds[: 1 - _SECONDS], seconds[_SECONDS - 1 :]
        starts = np.flatnonzero((firsts % (_SECONDS // 2) == 0) & (lasts == firsts + _SECONDS - 1))
        rows = starts[:, None] + np.arange(_SECONDS)
        found = integrals[rows]
        forces = found[..., 3:6].sum(axis=2)
        ups = forces / lengths(forces)[..., None]
        # At rest, a gyro's bias would pass for a turn.
        moved = lengths(found[..., :3]).sum(axis=(1, 2), where=~still[rows, None]) > _LEAST_TURN
        moved |= lengths(ups[:, 0] - ups[:, -1]) > _LEAST_TILT
        is_whole = (found[..., 6].sum(axis=(1, 2)) > 0.9 * _SECONDS) & np.isfinite(
            found + ups[:, :, None, :1]
        ).all(axis=(1, 2, 3))
        if len(found := found[moved & is_whole]):
            self._history.add(np.frombuffer(found.tobytes(), _SEGMENT))


class Strapdown(NamedTuple):
    """What the accelerometer shows of the gyro."""

    error_deg: float = math.nan
    """The error against gravity, with the gyro as it is published."""
    axes: Axes = RIGHT_AXES
    scale: float | None = None
    """The gyro's scale; None unless the motion has shown it."""
    open_axes: str = "xyz"
    """The gyro's axes that could also be otherwise."""
    is_unexplained: bool = False
    gravity: float | None = None

    @property
    def is_alarm(self) -> bool:
        return self.axes != RIGHT_AXES or self.scale not in (None, 1) or self.is_unexplained


def fit_strapdown(integrals: Array, rest_bias: Array | None, unit: float) -> Strapdown:
    """Fit the gyro's axes and scale to the accelerometer. `unit` is gravity in the accelerometer's units."""
    if len(integrals) < _FEWEST_SEGMENTS:
        return Strapdown()
    early, late = means = _mean_forces(integrals, rest_bias)
    sizes = lengths(means)
    gravity = median(sizes.mean(axis=0), axis=1)[:, None]
    misses = np.sqrt(lengths(early - late) ** 2 + ((sizes - gravity) ** 2).sum(axis=0)) / gravity
    # Accelerations do not average out in a sustained turn, which shows as a force that stays above gravity.
    sustained = lengths(integrals[..., 3:6].sum(axis=1)) / integrals[..., 6].sum(axis=1) / unit
    excused = np.maximum(
        misses - 2 * np.sqrt(np.maximum((sustained / LIMITS.sustained_force) ** 2 - 1, 0)), 0
    )
    miss = misses.mean(axis=1)

    force = lengths(integrals[..., 3:6]).sum() / integrals[..., 6].sum()
    # A force greater than gravity explains some of it, as in a long banked turn.
    is_impossible = excused.mean(axis=1) > _LARGEST_MISS + np.arccos(min(gravity.max() / force, 1))
    # A multicopter's force stays along its Z, so any scale that mutes the gyro seems to help.
    helps = _is_worse(misses[-1], misses)
    follows_gravity = helps & (miss[-1] > _LEAST_TILT)
    # And in violent motion, the spans are too coarse to measure a scale.
    is_eligible = follows_gravity & (force < _GENTLE_FORCE * gravity[:, 0])
    # On level ground, a faster spin averages the force of the turns away, whatever the true scale is.
    turns, up = integrals[..., :3], integrals[..., 3:6].sum(axis=(0, 1))
    if np.abs(turns @ up).sum() > _ABOUT_THE_VERTICAL * lengths(turns).sum() * lengths(up):
        is_eligible &= _SCALES > 1
    is_eligible |= (_SCALES == 1) | ((_SCALES == _DEGREES) & is_impossible[0])
    is_better = _is_worse(misses[0], misses) & _is_worse(excused[0], excused) & is_eligible
    best = int(np.where(is_better, miss, np.inf).argmin())
    rivals = ~_is_worse(misses, misses[best])
    if best:
        # Of those that fit alike, the one with the fewest mistakes is named.
        mistakes = _WRONG_AXES + (_SCALES != 1) + 2 * ~_IS_USUAL_SCALE
        best = int(np.where(rivals & is_better, mistakes + miss, np.inf).argmin())
    axes, scale = _CANDIDATES[best]
    is_open = (_AXES[rivals & (scale == _SCALES)] != axes).any(axis=0)
    return Strapdown(
        math.degrees(miss[0]),
        axes,
        scale if scale != 1 or follows_gravity[best] else None,
        "".join(compress("xyz", is_open)),
        bool(is_impossible[best]),
        float(gravity[best, 0])
        if helps[best] and median(sustained) * unit < _GENTLE_FORCE * gravity[best, 0]
        else None,
    )


def _mean_forces(integrals: Array, rest_bias: Array | None) -> Array:
    """(early and late, candidates, segments, 3), in the sensor's frame at the end of each segment."""
    turns, pushes, seconds = integrals[..., :3], integrals[..., 3:6], integrals[..., 6]
    if rest_bias is not None:
        turns = turns - (rest_bias * seconds[..., None]).astype(np.float32)
    weights = _WEIGHTS[:, None] / np.einsum("ms,ns->mn", _WEIGHTS, seconds)[..., None]
    pushes = np.einsum("mns,nsi->simn", weights, pushes)[:, :, :, None]
    # From the middle of one span to the middle of the next, the sensor turns by half of each.
    steps = np.einsum("cij,nsj->sicn", _CORRECTIONS, (turns[:, 1:] + turns[:, :-1]) / 2)[:, :, None]
    angles = np.maximum(np.sqrt((steps * steps).sum(axis=1, keepdims=True)), 1e-9)
    sums = pushes[0]
    for axis, cosine, sine, push in zip(
        steps / angles, np.cos(angles), np.sin(angles), pushes[1:], strict=True
    ):
        along = axis * (axis * sums).sum(axis=0)
        across = sums[[1, 2, 0]] * axis[[2, 0, 1]] - sums[[2, 0, 1]] * axis[[1, 2, 0]]
        sums = along + cosine * (sums - along) + sine * across + push
    means: Array = np.moveaxis(sums, 0, -1)
    return means


def _is_worse(misses: Array, others: Array) -> Array:
    """Whether the first are clearly larger, and not by the chance of a segment or two."""
    excess = misses - _CLEARLY_WORSE * others - _SLACK
    worse: Array = excess.mean(axis=-1) > excess.std(axis=-1, ddof=1) / math.sqrt(excess.shape[-1])
    return worse


def accelerometer_twin(gyro_axes: Axes) -> Axes | None:
    """The accelerometer's axes that give the same data. None for a mirror, which a gyro cannot see."""
    if np.linalg.det(matrix := MATRICES[ALL_AXES.index(gyro_axes)]) < 0:
        return None
    twins: list[Axes] = [
        ALL_AXES[(each == MATRICES).all(axis=(1, 2)).argmax()] for each in (matrix.T, -matrix.T)
    ]
    return min(twins, key=lambda axes: sum(axis < 0 for axis in axes))
