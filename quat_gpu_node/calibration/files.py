"""A calibration as a parameter file, as Kalibr's IMU file, and as the result of a page."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import yaml

from quat_gpu_node.calibration.result import Calibration, ImuCalibration
from quat_gpu_node.errors import InputError
from quat_gpu_node.monitor.result import ResultPanel, Table, Value
from quat_gpu_node.settings import from_keywords
from quat_gpu_node.settings.parameter_file import matches
from quat_gpu_node.text import duration, printable

_INTERVALS = "Each ± is a 95% interval, from how far the parts of the recording disagree."
_KALIBR = {"accelerometer": "accel", "gyroscope": "gyro"}
_LONG_REST_S = 3600


def parameter_file(calibration: Calibration, source: str) -> str:
    """The parameter file that was given, with each IMU's changes under `per_topic`."""
    sections: dict[str, dict[str, Any]] = {}
    for pattern, parameters in calibration.sections:
        sections.setdefault(pattern, {}).update(parameters)
    ours = [pattern for pattern in sections if matches(pattern, calibration.node)] or ["/**"]
    given = {name: value for pattern in ours for name, value in sections.setdefault(pattern, {}).items()}
    last = sections[ours[-1]]
    last |= {name: value for name, value in calibration.shared.items() if value != given.get(name)}
    if given.get("topics") or given.get("tf_pairs"):
        topics = from_keywords({"topics": given.get("topics") or []}).topics
        last["topics"] = list(dict.fromkeys((*topics, *(imu.key or imu.topic for imu in calibration.imus))))

    lines = comment(f"Measured by quat-gpu calibrate from {source}. {_INTERVALS}")
    for pattern, parameters in sections.items():
        # ROS refuses a section that has no parameter.
        own = [*_section(parameters, calibration.imus if parameters is last else [])]
        lines += [f"{_as_key(pattern)}:", "  ros__parameters:", *(own or ["    device: auto"])]
    for imu in calibration.imus:
        lines += _remarks(imu)
    return "\n".join(lines) + "\n"


def _section(parameters: dict[str, Any], imus: list[ImuCalibration]) -> Iterator[str]:
    per_topic: dict[str, dict[str, Any]] = {}
    for name, value in parameters.items():
        if name.startswith("per_topic."):
            topic, _, setting = name.removeprefix("per_topic.").rpartition(".")
            per_topic.setdefault(topic, {})[setting] = value
        elif value is not None:
            yield f"    {_as_key(name)}: {as_yaml(value)}"
    remarks = {}
    for imu in (imu for imu in imus if imu.options or imu.changed):
        key = imu.key or imu.topic
        own = per_topic[key] = per_topic.get(key, {}) | imu.options | imu.changed
        # Beside a relative name, the IMU's other topics follow the namespace too.
        for name in imu.changed.keys() & {"accel_topic", "mag_topic"}:
            own[name] = own[name].removeprefix(imu.topic.removesuffix(key))
        for name in imu.changed.keys() & imu.measurements:
            measured = imu.measurements[name]
            figures = "" if measured.uncertainty is None else f"{measured.text}: "
            remarks[key, name] = figures + measured.remark
    if per_topic:
        yield "    per_topic:"
    for key, settings in per_topic.items():
        yield f"      {_as_key(key)}:"
        for name, value in settings.items():
            yield from comment(remarks.get((key, name), ""), 8)
            yield f"        {name}: {as_yaml(value)}"


def _remarks(imu: ImuCalibration) -> Iterator[str]:
    others = {name: each for name, each in imu.measurements.items() if name not in imu.changed}
    groups = {
        "check still finds": [f"{each.level.label}: {each.message}" for each in imu.remaining],
        "also measured": [f"{name}: {each.text}" for name, each in others.items()],
        "left out": [f"{name}: {why}" for name, why in imu.left_out.items()],
    }
    for title, sentences in groups.items():
        if sentences:
            yield from ("", *comment(f"{imu.topic}: {title}"))
        for sentence in sentences:
            yield from comment(sentence, 0, "- ")


def comment(text: str, indent: int = 0, bullet: str = "") -> list[str]:
    first, later = (f"{' ' * indent}# {mark}" for mark in (bullet, " " * len(bullet)))
    return textwrap.wrap(
        printable(text.replace("\n", "; ")), 110, initial_indent=first, subsequent_indent=later
    )


def as_yaml(value: Any) -> str:
    """A value as YAML that both ROS and PyYAML read as the same type."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_yaml, value))}]"
    style = '"' if isinstance(value, str) else None
    return str(yaml.safe_dump([value], default_style=style, width=math.inf, allow_unicode=True)[2:].strip())


def _as_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_/][\w/*.]*", name, re.ASCII) else as_yaml(name)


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
            lines.append(f"{sensor}_{term}: {as_yaml(value)}  # {remark}")
    lines += [f"rostopic: {as_yaml(imu.topic)}", f"update_rate: {round(imu.rate_hz, 1)}"]
    return "\n".join(lines) + "\n"


def page_result(calibration: Calibration, source: str) -> ResultPanel:
    tables = []
    for imu in calibration.imus:
        groups: dict[str, list[Value]] = {"changed": [], "also measured": []}
        for name, each in imu.measurements.items():
            groups["changed" if name in imu.changed else "also measured"].append(
                Value(name, each.text, remark=each.remark)
            )
        groups["left out"] = [Value(name, why) for name, why in imu.left_out.items()]
        tables += [Table(f"{imu.topic}: {title}", values) for title, values in groups.items() if values]
    tables.append(Table("The parameter file", [Value("", parameter_file(calibration, source))]))
    charts = [
        chart if len(calibration.imus) == 1 else replace(chart, title=f"{imu.topic}: {chart.title}")
        for imu in calibration.imus
        for chart in imu.charts
    ]
    return ResultPanel("Calibration, with 95% intervals (±)", tables, charts)
