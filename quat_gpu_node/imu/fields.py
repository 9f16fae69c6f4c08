"""What an `Imu` message states beside its readings: covariances and a frame, by REP 145."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np

from quat_gpu_node.batch import Samples

FIELDS = {
    "orientation": "orientation_covariance",
    "gyro": "angular_velocity_covariance",
    "accel": "linear_acceleration_covariance",
}


class Fields:
    def __init__(self) -> None:
        self._variances = dict.fromkeys(FIELDS, (math.nan,) * 3)
        """Of the latest message."""
        self._good: dict[str, bytes] = {}
        self.bad: Counter[str] = Counter()
        """How many samples had a variance that is NaN, infinite or negative."""
        self.frame_id: str | None = None

    @property
    def unreported(self) -> set[str]:
        return {part for part, variances in self._variances.items() if variances[0] == -1}

    @property
    def unknown(self) -> list[str]:
        """The fields that hold only zeros."""
        return [FIELDS[part] for part, variances in self._variances.items() if not any(variances)]

    @property
    def yaw_variance(self) -> float:
        return self._variances["orientation"][2]

    @property
    def deviations(self) -> dict[str, float]:
        """The largest that each covariance states; 0 if it states none."""
        return {
            part: math.sqrt(max(variances)) if all(0 <= each < math.inf for each in variances) else 0.0
            for part, variances in self._variances.items()
        }

    def add(self, samples: Samples) -> None:
        for part in FIELDS:
            if (covariances := samples.extras.get(f"{part}_covariance")) is None:
                if part != "orientation" and part not in samples.extras:
                    self._variances[part] = (-1,) * 3
                continue
            variances = covariances[:, ::4]
            # Most drivers state the same in every message, and bytes are the quickest to compare.
            if variances.tobytes() == self._good.get(part, b"") * len(variances):
                continue
            self._variances[part] = tuple(variances[-1].tolist())
            is_bad = ~((variances >= 0) & (variances < math.inf)).all(axis=1) & (variances[:, 0] != -1)
            self.bad[part] += int(np.count_nonzero(is_bad))
            self._good[part] = b"" if is_bad[-1] else variances[-1].tobytes()
        self.frame_id = samples.frames_of(-1).frame_id
