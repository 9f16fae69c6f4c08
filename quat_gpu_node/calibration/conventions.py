"""The order, convention, axes and units of an IMU, from the advice of the audit."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from quat_gpu_node.calibration.result import ImuCalibration
from quat_gpu_node.estimators.inertial import GRAVITY
from quat_gpu_node.health.heading import Heading
from quat_gpu_node.health.status import Finding
from quat_gpu_node.health.stream import StreamHealth

_UNITS = {"gyro_scale": math.radians(1), "accel_scale": GRAVITY}
_ROUGHLY = 0.1
"""The bound of a scale that the audit has measured, as a share of it."""
_LARGEST_OFFSET = 0.35
"""Of an accelerometer, as a share of gravity. Up to that, an offset looks like a scale."""


def follow_advice(
    found: ImuCalibration, findings: Iterable[Finding], imu: StreamHealth, heading: Heading | None
) -> bool:
    """Take the settings of each finding that has only one explanation. True if any changed."""
    changes: dict[str, tuple[Any, str]] = {}
    for each in findings:
        if len(each.advice) == 1 and _is_decided(each, imu, heading):
            (advice,) = each.advice
            news = {
                name: value for name, value in advice.settings.items() if found.settings.get(name) != value
            }
            changes = {name: (value, advice.cause) for name, value in news.items()} | changes
    for name, (value, cause) in changes.items():
        is_rough = name in _UNITS and not _is_a_unit(name, value)
        found.set(name, value, "", _ROUGHLY * value if is_rough else None, cause)
    return bool(changes)


def _is_decided(finding: Finding, imu: StreamHealth, heading: Heading | None) -> bool:
    settings = finding.advice[0].settings
    if finding.code not in _UNITS:
        return finding.code in ("convention", "axes_mismatch") or "mag_axes" in settings
    if _is_a_unit(finding.code, settings.get(finding.code)):
        return True
    if finding.code == "accel_scale":
        return abs(finding.numbers["scale"] - 1) > _LARGEST_OFFSET
    # About the vertical alone, only full turns tell the gyro's scale from a bent heading.
    assert imu.audit
    bend = heading.bend if heading and heading.is_steady else None
    is_shown = bend and abs(bend.gyro_scale - 1) > max(3 * bend.gyro_scale_bound, _ROUGHLY)
    return bool(is_shown) or len(imu.audit.verdict.unturned_axes) < 2


def _is_a_unit(name: str, value: object) -> bool:
    return isinstance(value, float) and math.isclose(value, _UNITS[name], rel_tol=1e-3)
