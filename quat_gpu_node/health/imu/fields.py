"""What an `Imu` message states beside its readings: covariances and a frame, by REP 145."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from quat_gpu_node.batch import Samples
from quat_gpu_node.health.counters import Count, Tally
from quat_gpu_node.health.imu.sensors import COVARIANCES
from quat_gpu_node.health.status import Finding, Level
from quat_gpu_node.text import counted

_FIELDS = {"orientation": "orientation_covariance", **COVARIANCES}
_BAD: dict[str, Count] = {
    "orientation": "bad_orientation_covariance",
    "gyro": "bad_gyro_covariance",
    "accel": "bad_accel_covariance",
}


class Fields:
    def __init__(self) -> None:
        self._variances = dict.fromkeys(_FIELDS, (math.nan,) * 3)
        """Of the latest message."""
        self._frame_id: str | None = None

    @property
    def unreported(self) -> set[str]:
        return {part for part, variances in self._variances.items() if variances[0] == -1}

    @property
    def deviations(self) -> dict[str, float]:
        """The largest that each covariance states; 0 if it states none."""
        return {
            part: math.sqrt(max(variances)) if all(0 <= each < math.inf for each in variances) else 0.0
            for part, variances in self._variances.items()
        }

    def add(self, samples: Samples, tally: Tally) -> None:
        for part, count in _BAD.items():
            if (covariances := samples.extras.get(f"{part}_covariance")) is None:
                return
            variances = covariances[:, ::4]
            self._variances[part] = tuple(variances[-1].tolist())
            if not (is_good := (variances >= 0) & (variances < math.inf)).all():
                is_bad = ~is_good.all(axis=1) & (variances[:, 0] != -1)
                tally.sums[count] += int(np.count_nonzero(is_bad))
        self._frame_id = samples.frames_of(-1).frame_id

    def findings(self, recent: Tally) -> Iterator[Finding]:
        if bad := [part for part, count in _BAD.items() if recent[count]]:
            samples = max(recent[_BAD[part]] for part in bad)
            fields = " and ".join(_FIELDS[part] for part in bad)
            message = (
                f"a variance is NaN, infinite or negative in {fields} of "
                f"{counted(samples, 'sample')}, which can ruin a filter's state: fix that in the driver"
            )
            yield Finding(Level.ERROR, "covariance", message, {"samples": samples})
        elif unknown := [_FIELDS[part] for part, variances in self._variances.items() if not any(variances)]:
            which = "the covariances" if len(unknown) == len(_FIELDS) else " and ".join(unknown)
            yield Finding(Level.OK, "covariance", f'only zeros in {which}, which means "unknown"')
        if self._frame_id == "":
            message = "frame_id is empty, so TF cannot place the sensor: set it in the driver"
            yield Finding(Level.WARN, "frame_id", message)
