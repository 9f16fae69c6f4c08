"""Whether alignment would remove a comparison's error, judged cheaply from a few of its rows."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.alignment.stream import CONJUGATE, multiply, spread
from quat_gpu_node.batch import UNUSABLE, Array, Batch
from quat_gpu_node.compute.device import Device

_LARGE_ERROR = np.radians(2)
_MOST_ROWS = 2048


class ComparisonSample:
    """Some rows of a stream that is `relative_to` another, to judge whether `align` would help."""

    def __init__(self) -> None:
        self._rows: Array = np.empty((0, 3, 4), np.float32)
        """An orientation, one shortly after it, and the first one's difference from the reference."""

    def add(self, batch: Batch) -> None:
        if len(batch) < 2 or batch.corrected or not len(batch.result.quat):
            return
        rows, quat, flags = spread(len(batch) - 1, 256), batch.samples.quat, batch.result.flags
        rows = rows[(flags[rows] | flags[rows + 1]) & UNUSABLE == 0]
        new = np.stack([quat[rows], quat[rows + 1], batch.result.quat[rows]], axis=1)
        self._rows = np.concatenate([self._rows[:: 1 + len(self._rows) // _MOST_ROWS], new])

    def favours_alignment(self, device: Device) -> bool:
        own, following, difference = self._rows.transpose(1, 0, 2)
        error = 2 * np.arccos(abs(difference[:, 3]).clip(max=1))
        if len(error) < 12 or np.sqrt(np.mean(error**2)) < _LARGE_ERROR:
            return False
        # Fixed rotations keep the angle between any two samples.
        other, apart = multiply(device, own, difference * CONJUGATE), len(own) // 8
        turned, other_turned = (device.angle_between(quat[:-apart], quat[apart:]) for quat in (own, other))
        if np.median(abs(turned - other_turned)) < min(np.median(error) / 4, np.median(turned) / 4 + 0.02):
            return True
        # A delay gives an error that grows with the speed.
        speed = device.angle_between(own, following)
        return bool(speed.std() > 0 and error.std() > 0 and np.corrcoef(speed, error)[0, 1] > 0.6)
