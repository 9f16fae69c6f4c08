"""An IMU's samples as spans of an eighth of a second, in windows of one second.

Integrating over a span removes vibration, and makes the rest of the work independent of the sensor's
rate. Both lie on a fixed grid of time, so it does not matter where batches are cut.
"""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.estimators.inertial import GRAVITY
from quat_gpu_node.health.measure.jumps import (
    BROKEN,
    GYRO,
    LONGEST_STEP_S,
    ORIENTED,
    QUAT,
    RUN,
    TIME,
    VECTORS,
)
from quat_gpu_node.health.measure.tally import Tally
from quat_gpu_node.health.thresholds import LIMITS

SPANS = 8
WINDOW = np.dtype(
    [
        ("start_s", "f8"),
        # A span ends early at a gap, a jump or a new start. This is the length of what is left of them all.
        ("seconds", "f8"),
        # The stored quaternions at each span's start and end, and the accelerometer's integral over it.
        ("knots", "f4", (2, SPANS, 4)),
        ("pushes", "f4", (SPANS, 3)),
        # Of the gyro, the accelerometer and time over each span, whatever the quaternion does. NaN at a gap.
        ("integrals", "f4", (SPANS, 7)),
        # The quaternion's angle over each span.
        ("turns", "f4", (SPANS,)),
        ("count", "f8"),
        # Of the gyro, then the accelerometer, as stored. NaN where they are not reported.
        ("mean", "f8", (6,)),
        ("lowest", "f8", (6,)),
        ("highest", "f8", (6,)),
        # White noise, which smooth motion does not raise. It is too low for a sensor with a low-pass filter.
        ("noise", "f8", (6,)),
        ("deviation", "f8", (6,)),
        ("clipped", "?", (6,)),
        # The RMS of the acceleration within the spans, on the worst axis. 0 unless that is strong.
        ("vibration", "f8"),
        # The mean lengths of the spans' vectors, and how far the gyro's are from their mean.
        ("gyro_rate", "f8"),
        ("force", "f8"),
        ("gyro_spread", "f8"),
        # Rad/s of the quaternion, summed over the spans. It is the same under every convention.
        ("quat_rate", "f8"),
        # The quaternion's furthest angle from the window's first. Chatter adds to the rate, but not to this.
        ("excursion", "f8"),
        # How many samples repeat both vectors, and how many change nearly all their axes.
        ("repeats", "f4"),
        ("refreshes", "f4"),
        ("oriented", "?"),
        ("frozen", "?"),
        ("steady", "?"),
        ("still", "?"),
        ("races", "?"),
        # The force swings slowly and smoothly, which can leave its mean the same in each window.
        ("bounces", "?"),
    ]
)
_SHORTEST_WINDOW_S = 0.2
_GATHER_S, _SETTLED_GATHER_S, _SETTLED_AFTER_S = 4.0, 10.0, 30.0
"""Fixed costs are paid once for so many seconds: few at first, and while the quaternion may be frozen."""
_MOST_GATHERED = 20_000
_SPIKE = np.repeat([5.0, 50.0], 3)[:, None]
"""Rad/s and m/s². One sample that is this far from both its neighbours is no motion."""
_LOWEST_RANGE = np.repeat([math.radians(10), 1.5 * GRAVITY], 3)[:, None]
_FEWEST_LEVELS = 100
"""The fewest distinct readings between zero and the end of any sensor's range."""
_RARE = 1e-4
_NOISE_PER_CURVATURE = math.sqrt(math.pi / 12)
"""The deviation of white noise, over the mean size of its second difference."""
_RANDOM_STEP = 2.2
"""The mean angle between two rotations that have nothing to do with each other."""


class Gatherer:
    """Holds judged samples until they fill some whole windows."""

    def __init__(self) -> None:
        self._held: list[Array] = []
        self._count = 0

    def add(self, columns: Array, tally: Tally) -> Array | None:
        """Take samples. Returns an array of `WINDOW` whenever enough windows are complete."""
        if not columns.shape[1]:
            return None
        self._held.append(columns)
        self._count += columns.shape[1]
        first, last = self._held[0][:, 0], columns[:, -1]
        is_settled = first[TIME] > _SETTLED_AFTER_S and last[QUAT.start] != columns[QUAT.start, 0]
        seconds = _SETTLED_GATHER_S if is_settled else _GATHER_S
        if last[TIME] - first[TIME] < seconds and last[RUN] == first[RUN] and self._count < _MOST_GATHERED:
            return None
        columns = np.concatenate(self._held, axis=1)
        # The last sample may yet prove to be a spike, so it closes no window.
        second = np.floor(columns[TIME, :-1])
        earlier = np.flatnonzero(second != second[-1:])
        end = int(earlier[-1]) + 1 if len(earlier) else 0
        return self._release(columns, end if self._count - end < _MOST_GATHERED else self._count - 1, tally)

    def finish(self, tally: Tally) -> Array | None:
        """The windows of the remaining samples, even if the last is not complete."""
        if not self._held:
            return None
        return self._release(np.concatenate(self._held, axis=1), self._count - 1, tally)

    def _release(self, columns: Array, end: int, tally: Tally) -> Array | None:
        """The sample at `end` closes these windows and opens the next."""
        curvature = _curvature(columns[VECTORS])
        if (curvature > 2 * _SPIKE).any() and _remove_spikes(columns, tally):
            curvature = _curvature(columns[VECTORS])
        self._held, self._count = [columns[:, end:].copy()], self._count - end
        windows = _windows(columns[:, : end + 1], curvature[:, :end]) if end else ()
        return windows if len(windows) else None  # type: ignore[return-value]


class KeptWindows:
    """A bounded choice of windows: live the latest, and of a recording some that are evenly spread."""

    def __init__(self, size: int, dtype: np.dtype[np.void], *, live: bool) -> None:
        self.windows: Array = np.empty(0, dtype)
        self._size, self._live = size, live
        self._seen, self._stride = 0, 1

    def add(self, windows: Array) -> None:
        chosen = windows[-self._seen % self._stride :: self._stride]
        self._seen += len(windows)
        # As plain bytes, which NumPy joins many times faster than fields.
        self.windows = np.frombuffer(self.windows.tobytes() + chosen.tobytes(), windows.dtype)
        if self._live:
            self.windows = self.windows[-self._size :]
        while len(self.windows) > self._size:
            self.windows, self._stride = self.windows[::2], 2 * self._stride


def nominal_gravity(force: Array) -> Array:
    """Gravity in the unit that a force of this length is likely to be in: g or m/s²."""
    return np.where(force < 0.4 * GRAVITY, 1.0, GRAVITY)


def lengths(vectors: Array) -> Array:
    """The lengths of the vectors along the last axis."""
    found: Array = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return found


def median(values: Array, axis: int = 0) -> Array:
    """The upper median, at a tenth of the fixed cost of NumPy's. NaN counts as the largest."""
    found: Array = np.sort(values, axis).take(values.shape[axis] // 2, axis)
    return found


def _curvature(vectors: Array) -> Array:
    """The size of the second difference that starts at each sample; 0 for the last two."""
    curvature = np.zeros_like(vectors)
    steps = vectors[:, 1:] - vectors[:, :-1]
    np.subtract(steps[:, 1:], steps[:, :-1], out=curvature[:, :-2])
    return np.abs(curvature, out=curvature)


def _remove_spikes(columns: Array, tally: Tally) -> bool:
    vectors = columns[VECTORS]
    before, sample, after = vectors[:, :-2], vectors[:, 1:-1], vectors[:, 2:]
    height = np.minimum(np.abs(sample - before), np.abs(sample - after))
    spikes = (height > _SPIKE) & (height > 20 * np.abs(after - before))
    # Noise of that size has other steps nearby.
    steps = np.pad(np.abs(np.diff(vectors)), ((0, 0), (1, 1)))
    spikes &= height > 10 * np.maximum(steps[:, :-3], steps[:, 3:])
    tally.sums["spikes"] += int(np.count_nonzero(spikes.any(axis=0)))
    sample[spikes] = (before[spikes] + after[spikes]) / 2
    return bool(spikes.any())


def _windows(columns: Array, curvature: Array) -> Array:
    time, vectors, quats = columns[TIME], columns[VECTORS], columns[QUAT]
    cells = np.floor(time[:-1] * SPANS)
    starts = _first_of_each(cells)
    ends = np.append(starts[1:], len(cells))
    second, slot = np.divmod(cells[starts], SPANS)
    first_spans = _first_of_each(second)
    firsts, window = starts[first_spans], np.searchsorted(first_spans, np.arange(len(starts)), "right") - 1
    windows, slot = np.zeros(len(firsts), WINDOW), slot.astype(np.intp)
    windows["start_s"], windows["oriented"] = time[firsts], columns[ORIENTED, firsts]

    intervals = time[1:] - time[:-1]
    areas = vectors[:, 1:] + vectors[:, :-1]
    areas *= intervals / 2
    whole = np.column_stack((np.add.reduceat(areas, starts, axis=1).T, time[ends] - time[starts]))
    integrals, span_s = whole[:, :6], whole[:, 6]
    if has_breaks := columns[BROKEN, 1:].any():
        gaps = (intervals > LONGEST_STEP_S) | (columns[RUN, 1:] != columns[RUN, :-1])
        whole[np.logical_or.reduceat(gaps, starts)] = np.nan
        counted = _before_any(columns[BROKEN, 1:], starts, ends)
        # If jumps leave too little of a window, its quaternion is of no use, but its vectors are.
        windows["oriented"] &= np.add.reduceat(intervals * counted, firsts) >= _SHORTEST_WINDOW_S
        is_oriented = windows["oriented"][window].repeat(ends - starts)
        counted = np.where(is_oriented, counted, _before_any(gaps, starts, ends))
        areas[:, ~counted] = 0
        ends = starts + np.add.reduceat(counted, starts, dtype=np.intp)
        integrals, span_s = np.add.reduceat(areas, starts, axis=1).T, time[ends] - time[starts]
    before, after = quats[:, starts].T, quats[:, ends].T
    windows["seconds"] = seconds = np.add.reduceat(span_s, first_spans)
    knots = windows["knots"]
    knots[..., 3] = 1
    knots[window, 0, slot], knots[window, 1, slot] = before, after
    windows["pushes"][window, slot], windows["integrals"][window, slot] = integrals[:, 3:], whole
    windows["mean"] = mean = np.add.reduceat(integrals, first_spans) / seconds[:, None]
    unsteady = integrals[:, :3] - mean[window, :3] * span_s[:, None]
    sizes = lengths(integrals[:, :3]), lengths(integrals[:, 3:]), lengths(unsteady), _angles(before, after)
    rates = np.add.reduceat(sizes, first_spans, axis=1) / seconds
    windows["gyro_rate"], windows["force"], windows["gyro_spread"], windows["quat_rate"] = rates

    windows["turns"][window, slot] = sizes[3]
    windows["excursion"] = np.maximum.reduceat(_angles(before[first_spans][window], after), first_spans)
    changed_axes = np.count_nonzero(vectors[:, 1:] != vectors[:, :-1], axis=0)
    windows["repeats"], windows["refreshes"] = np.add.reduceat(
        (changed_axes == 0, changed_axes > 4), firsts, axis=1, dtype=np.intp
    )

    windows["count"] = counts = np.append(firsts[1:], len(cells)) - firsts
    lowest, highest = (end.reduceat(vectors[:, :-1], firsts, axis=1) for end in (np.minimum, np.maximum))
    windows["lowest"], windows["highest"] = lowest.T, highest.T
    windows["noise"] = (np.add.reduceat(curvature, firsts, axis=1) * (_NOISE_PER_CURVATURE / counts)).T
    sums, squares = (np.add.reduceat(v[:, :-1], firsts, axis=1) for v in (vectors, vectors * vectors))
    windows["deviation"] = np.sqrt(np.abs(squares - sums * sums / counts) / np.maximum(counts - 1, 1)).T
    windows["clipped"] = _clipped(vectors, firsts, counts, lowest, highest).T
    if (variances := windows["deviation"][:, 3:] ** 2).max() > LIMITS.accel_noise[0] ** 2:
        slow = np.nan_to_num(integrals[:, 3:] / span_s[:, None] - mean[window, 3:]) ** 2 * span_s[:, None]
        fast = variances - np.add.reduceat(slow, first_spans) / seconds[:, None]
        # Fast motion leaves a part of itself within the spans too.
        is_fast, is_smooth = fast > 0.7 * variances, variances > 9 * windows["noise"][:, 3:] ** 2
        windows["vibration"] = np.sqrt(np.where(is_fast, fast, 0).max(axis=1))
        windows["bounces"] = (is_smooth & ~is_fast & (variances > LIMITS.accel_noise[0] ** 2)).any(axis=1)
    if has_breaks or (rates[3] > 4 * rates[0]).any():
        windows["races"] = _races(columns, intervals, firsts)
    kept: Array = windows[seconds >= _SHORTEST_WINDOW_S]
    return kept


def _clipped(vectors: Array, firsts: Array, counts: Array, lowest: Array, highest: Array) -> Array:
    """(6, W): whether more samples lie at an axis's extreme than rounding, or a held reading, explains."""
    peaks = np.maximum(highest, -lowest)
    clipped: Array = (peaks > _LOWEST_RANGE) & (highest - lowest > 0.2 * peaks)
    for axis in np.flatnonzero(clipped.any(axis=1)).tolist():
        below = peaks[axis].repeat(counts) - np.abs(vectors[axis, :-1])
        clipped[axis] &= (
            np.add.reduceat(at_peak := below == 0, firsts, dtype=np.intp) >= LIMITS.clipped_samples
        )
        if clipped[axis].any():
            steps = np.abs(np.diff(vectors[axis // 3 * 3 :][:3]))
            resolution = np.fmin.reduce(steps[steps > 0])
            nearby = (below > 0) & (below < 3.5 * resolution)
            repeats = (steps[axis % 3] == 0) & ~at_peak
            at, near, repeated = np.add.reduceat((at_peak, nearby, repeats), firsts, axis=1, dtype=np.intp)
            # An axis that often repeats a reading elsewhere does so at its extreme too.
            chance = (repeated / np.maximum(counts - at, 1)) ** np.maximum(at - 1, 0)
            clipped[axis] &= (at > 2 * near) & (chance < _RARE)
            clipped[axis] &= peaks[axis] > _FEWEST_LEVELS * resolution
    return clipped


def _before_any(breaks: Array, starts: Array, ends: Array) -> Array:
    """Which steps come before the first break in their span."""
    counts = np.concatenate(((0,), breaks.cumsum()))
    before: Array = counts[1:] == counts[starts].repeat(ends - starts)
    return before


def _races(columns: Array, intervals: Array, firsts: Array) -> Array:
    """True where the quaternion moves a radian for each degree of the gyro's, and not just to and fro."""
    quats, turns = columns[QUAT].T, lengths(columns[GYRO, 1:].T) * intervals
    steps = _angles(quats[:-1], quats[1:])
    of_steps = (
        steps,
        np.append(_angles(quats[:-2], quats[2:]), 0),
        np.where(steps > 4 * turns, 1, -2),
        np.minimum(np.degrees(turns), _RANDOM_STEP),
    )
    path, in_twos, votes, expected = np.add.reduceat(of_steps, firsts, axis=1)
    is_like = (votes > 0) & (path > 1) & (path > 0.3 * expected) & (path < 3 * expected)
    races: Array = is_like & (in_twos > 0.8 * path)
    return races


def _angles(first: Array, second: Array) -> Array:
    """The angles between (N, 4) unit quaternions."""
    chords = np.minimum(lengths(first - second), lengths(first + second))
    angles: Array = 4 * np.arcsin(chords / 2)
    return angles


def _first_of_each(cells: Array) -> Array:
    return np.flatnonzero(np.concatenate(((True,), cells[1:] != cells[:-1])))
