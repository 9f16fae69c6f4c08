"""An IMU's samples as one table of spans of about an eighth of a second.

Integrating over a span removes vibration, and makes all further work independent of the sensor's rate. The
spans lie on a fixed grid of time, so it does not matter where batches are cut. None crosses a gap.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Rows, Samples
from quat_gpu_node.imu.estimate import lengths

GRAVITY = 9.80665
SPANS_PER_SECOND = 8
GYRO, ACCEL = slice(0, 3), slice(3, 6)
"""Of the columns that hold both sensors."""
_LONGEST_STEP_S = 0.65
_LARGEST_FIELD = 1e12
"""In any unit."""
_WHITE_PER_CURVATURE = math.sqrt(math.pi / 12)
"""The deviation of white noise, over the mean size of its second difference."""
_TIME, _RUN, _STAMP, _LOG_TIME, _FIELD_AGE = range(5)
_FIELD, _QUAT, _VECTORS = slice(5, 8), slice(8, 12), slice(12, 18)
"""The rows of an array that has a column for each sample."""


@dataclass(frozen=True)
class Table:
    """N spans in the order of time, on the sensor's own axes. What was not reported is NaN."""

    time: Array
    """Of the span's start: seconds since the stream's first sample. It rises, also where stamps go back."""
    stamp: Array
    log_time: Array
    """Of the span's start, in seconds."""
    seconds: Array
    sent: Array
    count: Array
    """How many samples came, and how many of them were no mere repeat of the one before."""
    readings: Array
    """How many samples changed the gyro or the accelerometer."""
    quat: Array
    quat_end: Array
    """(N, 4) of unit length, in the stored order, at the span's start and end."""
    mean: Array
    """(N, 6) of the gyro and then the accelerometer, as are the next four."""
    variance: Array
    white: Array
    """The deviation of white noise, which smooth motion does not raise."""
    lowest: Array
    highest: Array
    field: Array
    """(N, 3) the latest magnetic field at the span's start."""
    field_age: Array

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Rows) -> Table:
        return Table(*(getattr(self, name)[rows] for name in _COLUMNS))

    @staticmethod
    def join(parts: list[Table]) -> Table:
        return Table(*(np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS))

    @property
    def gyro(self) -> Array:
        return self.mean[:, GYRO]

    @property
    def accel(self) -> Array:
        return self.mean[:, ACCEL]

    @cached_property
    def turn(self) -> Array:
        """Rad/s of the quaternion, from start to end. It is the same under every convention."""
        chords = np.minimum(lengths(self.quat - self.quat_end), lengths(self.quat + self.quat_end))
        return np.asarray(4 * np.arcsin(chords / 2) / self.seconds)

    @cached_property
    def block(self) -> Array:
        """Each span's row in `blocks`."""
        return np.searchsorted(self._firsts, np.arange(len(self)), "right") - 1

    @cached_property
    def blocks(self) -> Table:
        """The same table with one row for each second. Evidence is weighed block by block."""
        firsts, mean = self._firsts, self.block_means(self.mean)
        lasts = np.append(firsts[1:], len(self)) - 1
        return replace(
            self[firsts],
            seconds=np.add.reduceat(self.seconds, firsts),
            sent=np.add.reduceat(self.sent, firsts),
            count=np.add.reduceat(self.count, firsts),
            readings=np.add.reduceat(self.readings, firsts),
            quat_end=self.quat_end[lasts],
            mean=mean,
            variance=self.block_means(self.variance + np.square(self.mean - mean[self.block])),
            white=self.block_means(self.white),
            lowest=np.minimum.reduceat(self.lowest, firsts),
            highest=np.maximum.reduceat(self.highest, firsts),
        )

    def chance(self, sensor: slice) -> Array:
        """How far white noise may have moved each row's mean."""
        return np.asarray(2 * self.white[:, sensor].max(axis=1) / np.sqrt(self.count))

    def corrected(self, sensor: slice, matrix: Array, offset: Array) -> Table:
        """With matrix @ reading + offset for one sensor. The matrix only scales and reorders axes."""
        columns = {
            name: getattr(self, name).copy() for name in ("mean", "variance", "white", "lowest", "highest")
        }
        order, gains = np.abs(matrix).argmax(axis=1), matrix.sum(axis=1)
        mean, variance, white, lowest, highest = (
            each[:, sensor][:, order] * gains for each in columns.values()
        )
        ends = np.minimum(lowest, highest) + offset, np.maximum(lowest, highest) + offset
        for column, new in zip(
            columns.values(), (mean + offset, variance * gains, np.abs(white), *ends), strict=True
        ):
            column[:, sensor] = new
        return replace(self, **columns)

    def block_means(self, values: Array) -> Array:
        """(..., N, k) values of the spans as the (..., B, k) means of the blocks."""
        return np.add.reduceat(values * self._shares, self._firsts, axis=-2)

    @cached_property
    def _firsts(self) -> Array:
        return np.flatnonzero(np.diff(np.floor(self.time), prepend=-np.inf))

    @cached_property
    def _shares(self) -> Array:
        shares: Array = self.seconds / np.add.reduceat(self.seconds, self._firsts)[self.block]
        return shares[:, None]


_COLUMNS = [each.name for each in fields(Table)]


class Tabulator:
    """Holds samples until `take` makes spans of them."""

    def __init__(self) -> None:
        self.held = 0
        self._parts: list[Array] = []
        self._changed_s = -math.inf
        """When a sample last differed from the one before it."""

    def add(self, samples: Samples, seconds: Array, runs: Array | int) -> None:
        """`seconds` never fall, and `runs` change where the stamps start afresh."""
        extras, columns = samples.extras, np.empty((_VECTORS.stop, len(samples)))
        columns[_TIME], columns[_RUN] = seconds, runs
        columns[_STAMP], columns[_LOG_TIME] = samples.time_ns, samples.log_time_ns
        columns[_FIELD_AGE] = extras.get("mag_age", 0)
        columns[_FIELD] = extras["mag"].T if "mag" in extras else np.nan
        columns[_QUAT] = samples.quat.T
        if samples.no_orientation is not None:
            columns[_QUAT, samples.no_orientation] = 0
        for name, rows in (("gyro", GYRO), ("accel", ACCEL)):
            vector = columns[_VECTORS][rows]
            vector[:] = extras[name].T if name in extras else np.nan
            if (covariance := extras.get(f"{name}_covariance")) is not None:
                vector[:, covariance[:, 0] == -1] = np.nan
        self._parts.append(columns)
        self.held += len(samples)

    def take(self) -> Table | None:
        """The spans that are complete. The first sample of the next one closes them."""
        if not self.held:
            return None
        columns = self._parts[0] if len(self._parts) == 1 else np.concatenate(self._parts, axis=1)
        numbers = np.flatnonzero(self._is_distinct(columns))
        time = columns[_TIME, numbers]
        is_gap = (np.diff(time) > _LONGEST_STEP_S) | (np.diff(columns[_RUN, numbers]) != 0)
        is_edge = np.append(True, (np.diff(np.floor(time * SPANS_PER_SECOND)) != 0) | is_gap)
        is_edge[:-1] |= is_gap
        edges = np.flatnonzero(is_edge)
        # Samples whose time stands still would pile up for ever.
        first_held = max(numbers[edges[-1]], columns.shape[1] - 10_000)
        self._parts, self.held = [columns[:, first_held:].copy()], 0
        if len(edges) < 2:
            return None
        if len(numbers) < columns.shape[1]:
            columns = columns[:, numbers]
        table = _spans(columns[:, : edges[-1] + 1], edges, np.diff(numbers[edges]))
        is_whole = ~is_gap[edges[:-1]] & (table.seconds > 0)
        if is_whole.all():
            return table
        return table[is_whole] if is_whole.any() else None

    def _is_distinct(self, columns: Array) -> Array:
        """A repeat that comes too late to be a held reading counts: the sensor is stuck, or simulated."""
        values, time = columns[_QUAT.start :], columns[_TIME]
        changes = np.append(False, (values[:, 1:] != values[:, :-1]).any(axis=0))
        changed_s = np.maximum.accumulate(np.where(changes, time, min(self._changed_s, time[0])))
        is_distinct: Array = changes | (time - changed_s > _LONGEST_STEP_S)
        is_distinct[:-1] |= is_distinct[1:] & ~changes[1:]
        is_distinct[0], self._changed_s = True, float(changed_s[-1])
        return is_distinct


def _spans(columns: Array, edges: Array, sent: Array) -> Table:
    """A span runs from the sample at one edge to that at the next."""
    starts, count, at_edges = edges[:-1], np.diff(edges), columns[:, edges]
    vectors, seconds = columns[_VECTORS], np.diff(at_edges[_TIME])
    own, steps = vectors[:, :-1], vectors[:, 1:] - vectors[:, :-1]
    curvature = np.zeros_like(steps)
    np.subtract(steps[:, 1:], steps[:, :-1], out=curvature[:, :-1])
    curvature[:, -1] = curvature[:, max(len(steps[0]) - 2, 0)]
    areas = vectors[:, 1:] + own
    areas *= np.diff(columns[_TIME]) / 2

    def sums(values: Array) -> Array:
        return np.add.reduceat(values, starts, axis=1)

    mean = sums(areas) / seconds
    variance = np.abs(sums(own * own) - 2 * mean * sums(own) + count * mean * mean) / count
    quats = at_edges[_QUAT].T / lengths(at_edges[_QUAT].T)[:, None]
    field = at_edges[_FIELD, :-1].T
    return Table(
        time=at_edges[_TIME, :-1].copy(),
        stamp=at_edges[_STAMP, :-1] / NS_PER_SECOND,
        log_time=at_edges[_LOG_TIME, :-1] / NS_PER_SECOND,
        seconds=seconds,
        sent=sent,
        count=count,
        readings=np.add.reduceat(steps.any(axis=0), starts, dtype=np.intp),
        quat=quats[:-1],
        quat_end=quats[1:],
        mean=mean.T,
        variance=variance.T,
        white=(sums(np.abs(curvature, out=curvature)) * (_WHITE_PER_CURVATURE / count)).T,
        lowest=np.minimum.reduceat(own, starts, axis=1).T,
        highest=np.maximum.reduceat(own, starts, axis=1).T,
        field=np.where(np.abs(field) < _LARGEST_FIELD, field, np.nan),
        field_age=at_edges[_FIELD_AGE, :-1].copy(),
    )
