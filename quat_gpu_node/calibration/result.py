"""What `calibrate` finds."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from quat_gpu_node.finding import Finding, Level
from quat_gpu_node.imu.drive import Drive
from quat_gpu_node.imu.settings import Measured
from quat_gpu_node.monitor.result import Chart, Value
from quat_gpu_node.settings import NODE_NAME
from quat_gpu_node.settings.parameter_file import Section

_TO_RECORD = {
    "gyro_bias": "10 s at rest",
    "mount_rpy_deg": "five minutes of starts, stops and turns, with odometry",
    "world_rpy_deg": "straight stretches in several directions, with GPS",
    "time_offset": "turns to both sides, with odometry",
}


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
        """The value with its unit and uncertainty. A matrix has a line for each row."""
        if isinstance(self.value, str | bool):
            return self.value if isinstance(self.value, str) else str(self.value).lower()
        if self.unit == "T":
            return Value("", np.multiply(self.value, 1e6), "µT", np.multiply(self.uncertainty, 1e6)).text
        value = np.reshape(self.value, (3, 3)) if np.size(self.value) == 9 else self.value
        return Value("", value, self.unit, self.uncertainty).text


@dataclass
class ImuCalibration:
    topic: str
    rate_hz: float = 0.0
    settings: dict[str, Any] = field(default_factory=dict)
    """Keywords for `read`, and parameters for the node: what was given, and what was changed."""
    changed: dict[str, Any] = field(default_factory=dict)
    """The settings that the recording called for."""
    measurements: dict[str, Measurement] = field(default_factory=dict)
    """Those of a setting have its name, whether or not it was changed."""
    left_out: dict[str, str] = field(default_factory=dict)
    """What the recording does not show, each with the reason and what would show it."""
    found: list[Finding] = field(default_factory=list)
    remaining: list[Finding] = field(default_factory=list)
    """What `check` found under the given settings, and what it still finds under `settings`."""
    allan: dict[str, Any] = field(default_factory=dict)
    """`tau_s`, and for each of those the three Allan deviations of `gyro` and of `accel`, in SI units."""
    charts: list[Chart] = field(default_factory=list, repr=False)
    drive: Drive | None = field(default=None, repr=False)
    heading: str = "unchecked"
    """As `check` gives it under `settings`."""
    key: str = field(default="", repr=False)
    """The topic as the user spelt it, which may be relative to the node's namespace."""
    options: dict[str, Any] = field(default_factory=dict, repr=False)
    """The settings that were given beside the parameter file."""

    def add(self, measured: Measured) -> None:
        bound = plain(measured.bound, 2)
        self.measurements[measured.name] = Measurement(
            plain(measured.value), measured.unit, bound, measured.remark
        )

    @property
    def next_drive(self) -> list[str]:
        """What one more recording needs, to show what this one did not."""
        drive = self.drive
        is_measured = {
            "mount_rpy_deg": drive and drive.mount_error,
            "world_rpy_deg": self.heading == "relative" or (drive and drive.course),
            "time_offset": drive and drive.timekeeper,
        }
        return [
            what for name, what in _TO_RECORD.items() if name in self.left_out and not is_measured.get(name)
        ]


@dataclass(frozen=True)
class Calibration:
    imus: list[ImuCalibration]
    shared: dict[str, Any] = field(default_factory=dict)
    """The node's settings that were given, and cannot be set for one topic."""
    sections: list[Section] = field(default_factory=list)
    """Of the parameter file that was given."""
    node: str = f"/{NODE_NAME}"

    @property
    def settings(self) -> dict[str, Any]:
        """Keywords for `read` and `check`, with every IMU's settings."""
        per_topic = {imu.topic: imu.settings for imu in self.imus}
        return {**self.shared, "topics": list(per_topic), "per_topic": per_topic}

    @property
    def level(self) -> Level:
        """The worst level of the findings that remain under the new settings."""
        return max((each.level for imu in self.imus for each in imu.remaining), default=Level.OK)


def plain(value: Any, digits: int = 6) -> Any:
    """Numbers as Python's own, to so many digits. A large one keeps four decimals, as a time offset must."""
    if value is None or isinstance(value, str | bool):
        return value
    numbers = [
        round(each, 4) if digits > 2 and 100 < abs(each) < math.inf else float(f"{each:.{digits}g}") + 0.0
        for each in np.ravel(value).astype(float).tolist()
    ]
    return numbers if np.ndim(value) else numbers[0]
