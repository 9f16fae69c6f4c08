"""What the checks have measured of a stream, with labels, units and limits."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from quat_gpu_node.health.thresholds import LIMITS as STREAMS
from quat_gpu_node.imu.limits import LIMITS


class ShownValue(NamedTuple):
    label: str
    text: str
    limit: str
    """Where a finding begins. Empty if no finding judges this value."""


def _in_motion(limits: Sequence[float], unit: str) -> str:
    return f"limit {limits[0]:g}{unit} at rest, {limits[1]:g}{unit} in motion"


_GRAVITY, _UNDERSTATED = 9.81, f"at least 1/{LIMITS.understated_noise:g} of the noise"
_MEASUREMENTS = {
    "convention": ("Convention", "", ""),
    "rep_145": ("REP 145", "", ""),
    "heading": ("Heading", "", ""),
    "gravity_m_s2": ("Gravity", "{:.2f} m/s²", f"limit {_GRAVITY} m/s² ± {LIMITS.gravity_share[0]:.0%}"),
    "gravity_error_deg": (
        "Orientation vs. gravity",
        "{:.1f}°",
        "limit {gravity_tolerance_deg:g}°, more in motion",
    ),
    "gyro_error_deg": (
        "Orientation vs. gyro",
        "{:.1f}°/s",
        f"limit {LIMITS.gyro_miss[0]:.0%} of the rate",
    ),
    "gyro_scale": ("Gyro scale", "{:.2f}", f"limit 1 ± {LIMITS.gyro_miss[0]:.0%}"),
    "gyro_bias_deg_s": ("Gyro bias", "{:.2f}°/s", f"limit {math.degrees(LIMITS.gyro_bias[0]):g}°/s"),
    "gyro_noise_deg_s": (
        "Gyro noise",
        "{:.3f}°/s",
        _in_motion([*map(math.degrees, LIMITS.gyro_noise)], "°/s"),
    ),
    "gyro_stated_noise_deg_s": ("Gyro noise in the covariance", "{:.3f}°/s", _UNDERSTATED),
    "accel_noise_m_s2": ("Accelerometer noise", "{:.3f} m/s²", _in_motion(LIMITS.accel_noise, " m/s²")),
    "accel_stated_noise_m_s2": ("Accelerometer noise in the covariance", "{:.3f} m/s²", _UNDERSTATED),
    "drift_deg_per_min": ("Heading drift", "{:.1f}°/min", "limit {drift_deg_per_min:g}°/min"),
    "stamp_latency_s": ("Stamp latency", "{:.3f} s", f"limit {STREAMS.late_s:g} s"),
    "relative_rms_deg": (
        "RMS angle to the reference",
        "{:.3f}°",
        f"limit {STREAMS.relative_rms_deg[0]:g}° in a recording",
    ),
    "relative_worst_deg": ("Largest angle to the reference", "{:.3f}°", ""),
}
"""By the name of the value on `/diagnostics`. A limit may name a setting."""


def measurements(values: Mapping[str, object], limits: Mapping[str, float]) -> list[ShownValue]:
    """A value may be a number, or the text that `/diagnostics` has for it. `limits` are settings by name."""
    found = []
    for name, (label, form, limit) in _MEASUREMENTS.items():
        if not (text := str(values.get(name, ""))):
            continue
        if name == "stamp_latency_s" and abs(float(text)) >= STREAMS.other_clock_s:
            text, limit = "unknown (another clock)", ""
        elif form:
            text = form.format(float(text))
        found.append(
            ShownValue(label, "not checked" if text == "unchecked" else text, limit.format(**limits))
        )
    return found
