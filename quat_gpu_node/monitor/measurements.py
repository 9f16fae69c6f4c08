"""What the checks have measured of a stream, with labels and units."""

from __future__ import annotations

from collections.abc import Mapping

from quat_gpu_node.health.thresholds import LIMITS

_MEASUREMENTS = {
    "convention": ("Convention", ""),
    "rep_145": ("REP 145", ""),
    "gravity_m_s2": ("Gravity", "{:.2f} m/s²"),
    "gravity_error_deg": ("Orientation vs. gravity", "{:.1f}°"),
    "gyro_error_deg": ("Orientation vs. gyro", "{:.1f}°/s"),
    "gyro_scale": ("Gyro scale", "{:.2f}"),
    "gyro_bias_deg_s": ("Gyro bias", "{:.2f}°/s"),
    "gyro_noise_deg_s": ("Gyro noise", "{:.3f}°/s"),
    "gyro_stated_noise_deg_s": ("Gyro noise in the covariance", "{:.3f}°/s"),
    "accel_noise_m_s2": ("Accelerometer noise", "{:.3f} m/s²"),
    "accel_stated_noise_m_s2": ("Accelerometer noise in the covariance", "{:.3f} m/s²"),
    "drift_deg_per_min": ("Heading drift", "{:.1f}°/min"),
    "stamp_latency_s": ("Stamp latency", "{:.3f} s"),
    "relative_rms_deg": ("RMS angle to the reference", "{:.3f}°"),
    "relative_worst_deg": ("Largest angle to the reference", "{:.3f}°"),
}
"""By the name of the value on `/diagnostics`."""


def measurements(values: Mapping[str, object]) -> list[tuple[str, str]]:
    """Labels and texts. A value may be a number, or the text that `/diagnostics` has for it."""
    found = []
    for name, (label, form) in _MEASUREMENTS.items():
        if not (text := str(values.get(name, ""))):
            continue
        if name == "stamp_latency_s" and abs(float(text)) >= LIMITS.other_clock_s:
            text = "unknown (another clock)"
        elif form:
            text = form.format(float(text))
        found.append((label, "not checked" if text == "unchecked" else text))
    return found
