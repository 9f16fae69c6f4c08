"""All samples of one stream, kept as a recording is checked."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, UNUSABLE, Array, Batch

_VECTORS = ("gyro", "accel", "mag")


class Readings:
    """One stream's samples, on the sensor's true axes and under the settings so far. NaN is unknown."""

    def __init__(self) -> None:
        self._parts: defaultdict[str, list[Array]] = defaultdict(list)

    def add(self, batch: Batch) -> None:
        """Take a batch with its quaternions."""
        samples = batch.samples
        self._parts["time"].append(samples.time_ns)
        is_usable = batch.result.flags & UNUSABLE == 0
        self._parts["quat"].append(np.where(is_usable, batch.result.quat.T, np.float32("nan")))
        for name in _VECTORS:
            if name in samples.extras:
                self._parts[name].append(samples.extras[name].T.astype(np.float32, order="C"))

    def __len__(self) -> int:
        return len(self.time_ns)

    @cached_property
    def time_ns(self) -> Array:
        return np.concatenate(self._parts.pop("time", []) or [np.empty(0, np.int64)])

    @cached_property
    def quat(self) -> Array:
        """(4, N) in the output's frames."""
        return self._joined("quat")

    @cached_property
    def inertial(self) -> Array:
        """(6, N) the gyro and the accelerometer. Empty if the stream has none."""
        parts = zip(self._parts.pop("gyro", ()), self._parts.pop("accel", ()), strict=False)
        self._parts["inertial"] = [np.vstack(both) for both in parts]
        return self._joined("inertial")

    @cached_property
    def mag(self) -> Array:
        """(3, N), or empty."""
        return self._joined("mag")

    @cached_property
    def rate_hz(self) -> float:
        """The sample rate, leaving out gaps. It is 0 if the stamps do not advance."""
        steps = np.diff(self.time_ns[:: 1 + (len(self) > 200) * 15]) / (1 + (len(self) > 200) * 15)
        steps = steps[np.abs(steps - np.median(steps)) <= np.median(steps) / 2] if len(steps) else steps
        return NS_PER_SECOND / float(steps.mean()) if len(steps) and steps.mean() > 0 else 0.0

    def _joined(self, name: str) -> Array:
        return np.concatenate(self._parts.pop(name, []) or [np.empty((0, 0))], axis=1)
