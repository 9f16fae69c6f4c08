"""A few samples a second of a recording's stream, to compare with the other streams."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Samples

_STEP_NS = NS_PER_SECOND // 4
_MOST_ROWS = 20_000
"""The first 80 minutes show what the rest would."""


class Track:
    def __init__(self) -> None:
        self.frames = Frames()
        self._parts: list[Array] = []
        self._rows = 0
        self._last_step = -1

    def add(self, samples: Samples) -> None:
        if self._rows < _MOST_ROWS:
            steps = samples.log_time_ns // _STEP_NS
            rows = np.flatnonzero(np.diff(steps, prepend=self._last_step))
            self._last_step, self.frames = int(steps[-1]), samples.frames_of(-1)
            vectors = [samples.extras[name][rows] for name in ("gyro", "accel") if name in samples.extras]
            seconds = samples.log_time_ns[rows] / NS_PER_SECOND
            self._parts.append(np.column_stack((seconds, samples.quat[rows], *vectors)))
            self._rows += len(rows)

    def columns(self) -> tuple[Array, Array, Array]:
        """The rising log times in seconds, (N, 4) stored quaternions, and an IMU's (N, 6) gyro and force."""
        table = np.concatenate(self._parts) if self._parts else np.empty((0, 5))
        table = table[table[:, 0] >= np.maximum.accumulate(table[:, 0])]
        return table[:, 0], table[:, 1:5], table[:, 5:]
