"""What `calibrate` finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from quat_gpu_node.batch import Array
from quat_gpu_node.health.status import Finding, Level
from quat_gpu_node.monitor.result import Chart, Series, Value


@dataclass(frozen=True)
class Measurement:
    value: Any
    """A number or a list of numbers. A choice, such as an order, is a text or a bool."""
    unit: str = ""
    uncertainty: Any = None
    """The half width of the 95% interval: one number, or one for each. None for a choice."""
    remark: str = ""

    @property
    def text(self) -> str:
        """The value with its unit and uncertainty."""
        if isinstance(self.value, str | bool):
            return self.value if isinstance(self.value, str) else str(self.value).lower()
        return Value("", self.value, self.unit, self.uncertainty).text


@dataclass
class ImuCalibration:
    topic: str
    rate_hz: float = 0.0
    settings: dict[str, Any] = field(default_factory=dict)
    """Keywords for `read`, and parameters for the node: what was given, and what was measured."""
    measurements: dict[str, Measurement] = field(default_factory=dict)
    """Those that are written have the name of their setting."""
    left_out: dict[str, str] = field(default_factory=dict)
    """What the recording does not show, each with the reason and what would show it."""
    remaining: list[Finding] = field(default_factory=list)
    """What `check` still finds under `settings`."""
    allan: dict[str, Any] = field(default_factory=dict)
    """`tau_s`, and for each of those the three Allan deviations of `gyro` and of `accel`, in SI units."""
    charts: list[Chart] = field(default_factory=list, repr=False)

    def note(
        self, name: str, value: Any, unit: str = "", uncertainty: ArrayLike | None = None, remark: str = ""
    ) -> None:
        """Add a measurement, without a setting."""
        self.measurements[name] = Measurement(_plain(value, 6), unit, _plain(uncertainty, 2), remark)
        self.left_out.pop(name, None)

    def set(
        self, name: str, value: Any, unit: str = "", uncertainty: ArrayLike | None = None, remark: str = ""
    ) -> None:
        """Add a measurement, and the setting of its name."""
        self.note(name, value, unit, uncertainty, remark)
        self.settings[name] = self.measurements[name].value


def before_and_after(x: ArrayLike, before: Array, after: Array) -> list[Series]:
    """A series for each axis of two (N, 3) arrays."""
    return [
        Series(f"{axis} {when}", x, values, "dashed" if vectors is before else "line")
        for when, vectors in (("before", before), ("after", after))
        for axis, values in zip("xyz", vectors.T, strict=True)
    ]


@dataclass(frozen=True)
class Calibration:
    imus: list[ImuCalibration]
    shared: dict[str, Any]
    """The node's settings that were given, and cannot be set for one topic."""

    @property
    def settings(self) -> dict[str, Any]:
        """Keywords for `read` and `check`, with every IMU's settings."""
        per_topic = {imu.topic: imu.settings for imu in self.imus}
        return {**self.shared, "topics": list(per_topic), "per_topic": per_topic}

    @property
    def level(self) -> Level:
        """The worst level of the findings that remain under the new settings."""
        return max((each.level for imu in self.imus for each in imu.remaining), default=Level.OK)


def _plain(value: Any, digits: int) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    numbers = [float(f"{each:.{digits}g}") + 0.0 for each in np.ravel(value)]
    return numbers if np.ndim(value) else numbers[0]
