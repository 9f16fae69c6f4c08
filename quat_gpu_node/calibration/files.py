"""A calibration as a parameter file, as Kalibr's IMU file, and as the result of a page."""

from __future__ import annotations

import json
import math
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import yaml

from quat_gpu_node.calibration.result import Calibration, ImuCalibration
from quat_gpu_node.errors import InputError
from quat_gpu_node.monitor.result import ResultPanel, Table, Value
from quat_gpu_node.text import duration, printable

_KALIBR = {"accelerometer": "accel", "gyroscope": "gyro"}
_LONG_REST_S = 3600


def parameter_file(calibration: Calibration, source: str) -> str:
    """The text of a ROS parameter file. `source` names the recording."""
    imus = calibration.imus
    lines = [*_comment(f"Measured by quat-gpu calibrate from {source}. Each ± is a 95% interval.", 0)]
    lines += ["/**:", "  ros__parameters:"]
    shared = {**calibration.shared, "topics": [imu.topic for imu in imus]}
    lines += (f"    {name}: {_as_yaml(value)}" for name, value in shared.items())
    if len(imus) == 1:
        lines += _of_imu(imus[0], 4)
    else:
        # ROS refuses a section that has no parameter.
        lines += ["    per_topic:"] * any(imu.settings for imu in imus)
        for imu in imus:
            lines += [f"      {'# ' * (not imu.settings)}{_as_yaml(imu.topic)}:", *_of_imu(imu, 8)]
    return "\n".join(lines) + "\n"


def _of_imu(imu: ImuCalibration, indent: int) -> Iterator[str]:
    for name, value in imu.settings.items():
        if measured := imu.measurements.get(name):
            figures = "" if measured.uncertainty is None else measured.text
            yield from ("", *_comment(": ".join(filter(None, (figures, measured.remark))), indent))
        yield f"{' ' * indent}{name}: {_as_yaml(value)}"
    others = {name: each for name, each in imu.measurements.items() if name not in imu.settings}
    for title, sentences in (
        (
            "Also measured:",
            [
                f"{name}: {each.text}" + f" ({each.remark})" * bool(each.remark)
                for name, each in others.items()
            ],
        ),
        ("Left out:", [f"{name}: {why}" for name, why in imu.left_out.items()]),
        ("check still finds:", [f"{each.level.label}: {each.message}" for each in imu.remaining]),
    ):
        yield from ("", *_comment(title, indent)) if sentences else ()
        for sentence in sentences:
            yield from _comment(sentence, indent, "- ")


def _comment(text: str, indent: int, bullet: str = "") -> list[str]:
    first, later = (f"{' ' * indent}# {mark}" for mark in (bullet, " " * len(bullet)))
    return textwrap.wrap(printable(text), 110, initial_indent=first, subsequent_indent=later)


def _as_yaml(value: Any) -> str:
    """A value as YAML that both ROS and PyYAML read as the same type."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_yaml, value))}]"
    return json.dumps(value) if isinstance(value, str) else str(yaml.safe_dump([value])[2:].strip())


def kalibr_file(calibration: Calibration) -> str:
    """Raises `InputError` unless there is one IMU, and its rest shows all four terms."""
    imu, *others = calibration.imus
    if others:
        raise InputError("Kalibr's file is for one IMU: choose it with --topic")
    lines = ["# Measured by quat-gpu calibrate at rest. Kalibr advises larger values for cheap sensors."]
    for sensor, part in _KALIBR.items():
        for term in ("noise_density", "random_walk"):
            if measured := imu.measurements.get(f"{part}_{term}"):
                value, remark = measured.value, measured.text
            elif term == "random_walk" and imu.allan.get("seconds", 0) > _LONG_REST_S:
                value = max(imu.allan[part][-1]) * math.sqrt(3 / imu.allan["tau_s"][-1])
                value, remark = float(f"{value:.3g}"), "at most this: the rest showed none"
            else:
                rest = f"a rest of {duration(imu.allan['seconds'])}" if imu.allan else "this recording"
                raise InputError(
                    f"Kalibr needs the {sensor}'s {term.replace('_', ' ')}, which {rest} does not show: "
                    "record two hours or more at rest"
                )
            lines.append(f"{sensor}_{term}: {_as_yaml(value)}  # {remark}")
    lines += [f"rostopic: {_as_yaml(imu.topic)}", f"update_rate: {round(imu.rate_hz, 1)}"]
    return "\n".join(lines) + "\n"


def page_result(calibration: Calibration) -> ResultPanel:
    tables = []
    for imu in calibration.imus:
        groups: dict[str, list[Value]] = {"settings": [], "also measured": []}
        for name, each in imu.measurements.items():
            groups["settings" if name in imu.settings else "also measured"].append(
                Value(name, each.text, remark=each.remark)
            )
        groups["left out"] = [Value(name, why) for name, why in imu.left_out.items()]
        tables += [Table(f"{imu.topic}: {title}", values) for title, values in groups.items() if values]
    charts = [
        chart if len(calibration.imus) == 1 else replace(chart, title=f"{imu.topic}: {chart.title}")
        for imu in calibration.imus
        for chart in imu.charts
    ]
    return ResultPanel("Calibration", tables, charts)
