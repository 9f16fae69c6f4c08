"""An orientation stream that can be read at any time, and the bulk rotations on it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Want
from quat_gpu_node.compute.device import IDENTITY, Device, Quaternion, Recipe
from quat_gpu_node.timeline.history import Columns, History
from quat_gpu_node.timeline.period import Pace

CONJUGATE = np.array([-1, -1, -1, 1], np.float32)
_AS_IS = (Recipe(),)


@dataclass(frozen=True)
class Stream:
    """Times and quaternions, in at least two rows. A quaternion is NaN wherever the stream has none."""

    name: str
    device: Device
    origin_ns: int
    time: Array
    """(N,) rising seconds since `origin_ns`."""
    quat: Array
    """(N, 4) unit quaternions, (x, y, z, w)."""
    max_gap: float
    """Nothing is interpolated across more seconds than this."""
    resets: Array | None = None
    """(N,) counts of the estimator's resets, across which nothing is interpolated."""
    rates: Array | None = None
    """(N, 3) rad/s, if `quat` is only their integral. It then has no world frame."""

    @property
    def duration(self) -> float:
        return float(self.time[-1])

    @cached_property
    def period(self) -> float:
        middle = self.time[max(len(self.time) // 2 - 1000, 0) :][:2000]
        return Pace.of(np.diff(middle) * NS_PER_SECOND).period_ns / NS_PER_SECOND

    @cached_property
    def noise(self) -> float:
        """The usual radians between a sample and the blend of its neighbours."""
        rows = spread(len(self.time) - 2, 2000)
        first, middle, last = (self.time[rows + step] for step in range(3))
        blend = self.device.slerp(self.quat[rows], self.quat[rows + 2], (middle - first) / (last - first))
        return float(np.median(self.device.angle_between(blend, self.quat[rows + 1])))

    @cached_property
    def _history(self) -> History:
        history, time_ns = History(), _nanoseconds(self.time)
        labels = np.zeros(len(time_ns), np.int32) if self.resets is None else self.resets.astype(np.int32)
        history.extend(
            Columns(time_ns, time_ns, self.quat.astype(np.float32), np.empty((len(time_ns), 0)), labels)
        )
        return history

    def at(self, time: Array) -> Array:
        """(N, 4) orientations at (N,) times."""
        time_ns, rows = _nanoseconds(time), self._history.columns
        before, after, fraction, known = self._history.brackets(
            time_ns, time_ns, round(self.max_gap * NS_PER_SECOND)
        )
        quat = self.device.slerp(
            rows.quat.take(before, axis=0), rows.quat.take(after, axis=0), fraction * known
        )
        quat[~known | (rows.label[before] != rows.label[after])] = np.nan
        return quat

    def turn(self, time: Array, window: float) -> Array:
        """(N, 4) rotations in the body's frame, over `window` seconds around each time."""
        ends = self.at(np.concatenate([time - window / 2, time + window / 2]))
        return multiply(self.device, ends[: len(time)] * CONJUGATE, ends[len(time) :])

    def turns(self, time: Array, window: float) -> Array:
        """As `turn`, as (N, 3) rotation vectors."""
        return rotation_vectors(self.turn(time, window))

    def without_spikes(self) -> Stream:
        """The stream without the samples that are too far from both neighbours for the motion there."""
        steps = self.device.angle_between(self.quat[:-1], self.quat[1:])
        nearer, least = np.minimum(steps[:-1], steps[1:]), np.radians(3)
        rows = np.flatnonzero(nearer > least)
        around = steps.take(rows[:, None] + np.arange(-7, 9), mode="clip")
        spikes = rows[nearer[rows] > least + 4 * np.sort(around, axis=1)[:, 5]] + 1
        if not len(spikes) or self.rates is not None:
            return self
        return replace(
            self,
            time=np.delete(self.time, spikes),
            quat=np.delete(self.quat, spikes, axis=0),
            resets=None if self.resets is None else np.delete(self.resets, spikes),
        )


def _nanoseconds(seconds: Array) -> Array:
    return np.asarray(np.rint(seconds * NS_PER_SECOND), np.int64)


def spread(count: int, most: int) -> Array:
    """At most `most` row numbers, evenly over `count` rows."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def multiply(device: Device, left: Array, right: Array, between: Quaternion = IDENTITY) -> Array:
    """`left ⊗ between ⊗ right`, for (N, 4) rows."""
    recipes = _AS_IS if between == IDENTITY else (Recipe(post=between),)
    return device.process(left, recipes, Want.QUAT, post=right).quat


def matrices(device: Device, quat: Array) -> Array:
    return device.process(quat, _AS_IS, Want.MATRIX).matrix.astype(float)


def lengths(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def rotation_vectors(quat: Array) -> Array:
    """(N, 3) radians, the short way round."""
    sine = np.maximum(lengths(quat[:, :3]), 1e-12)
    scale = np.copysign(2 * np.arctan2(sine, abs(quat[:, 3])) / sine, quat[:, 3])
    return np.asarray(quat[:, :3] * scale[:, None])


def integrated(device: Device, time: Array, rates: Array) -> Array:
    """(N, 4) orientations from (N, 3) body rates in rad/s, starting at the identity."""
    steps = np.vstack([np.zeros(3), (rates[:-1] + rates[1:]) / 2 * np.diff(time)[:, None]])
    angle = lengths(steps)[:, None]
    return _running_product(device, np.hstack([steps * np.sinc(angle / (2 * np.pi)) / 2, np.cos(angle / 2)]))


def _running_product(device: Device, quat: Array) -> Array:
    """A parallel prefix scan, so that all the rows take about 2 log₂ N dispatches."""
    if len(quat) > 1:
        quat[1::2] = _running_product(device, multiply(device, quat[:-1:2], quat[1::2]))
    if len(quat) > 2:
        quat[2::2] = multiply(device, quat[1:-1:2], quat[2::2])
    return quat
