"""The sensors of a fleet's checked recordings, and what shows only when they are set side by side."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.health.catalog import finding
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.offline.fleet.jobs import Json, Outcome

_FEWEST = 5
"""The fewest runs that show a trend, and the fewest similar sensors from which one can stand apart."""
_DEVIATIONS_APART = 9.0
"""Median absolute deviations: six standard deviations of a normal spread."""
_LARGEST_MINORITY = 0.4
_TREND_T = 5.0
"""Student's t of the rank correlation. Five runs must rise without exception, and ten may have a few."""
_RUN = re.compile(
    r"(19|20)\d\d([-_./]?\d\d){2}([-_T ]?\d\d([-_:.]?\d\d){1,2})?"
    r"|(?<![a-z])(run|drive|day|log|bag|trial|test|flight|session|mission)[-_ ]?\d+",
    re.IGNORECASE,
)
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


class _Unit(NamedTuple):
    symbol: str
    least: float
    """The smallest difference that matters."""
    least_share: float = 0.5
    """The smallest difference that matters, as a share of the usual value."""
    ideal: float = 0.0
    """The best value; further from it is worse."""


_COMPARED = {
    "gyro_bias_deg_s": _Unit("°/s", 0.5),
    "gyro_scale": _Unit("", 0.05, 0.0, ideal=1.0),
    "gravity_m_s2": _Unit(" m/s²", 0.3, 0.0, ideal=9.81),
    "drift_deg_per_min": _Unit("°/min", 2.0),
}
"""The values that belong to a sensor. Noise, errors and timing depend on the route and the load too."""


class Sensor(NamedTuple):
    """A topic, or one frame pair of it, in one recording."""

    recording: str
    start_ns: int | None
    topic: str
    frame_id: str
    child_frame_id: str
    type: str
    status: Json
    """Its `level`, `values` and `findings`, as `check --json` gives them."""

    @property
    def label(self) -> str:
        is_pair = self.frame_id or self.child_frame_id
        return f"{self.topic} {self.frame_id} → {self.child_frame_id}" if is_pair else self.topic


class Pattern(NamedTuple):
    """A sensor that is missing or slow; a value that `worsens` by the last run, or `stands_apart`."""

    sensor: Sensor
    code: str
    value: str
    message: str
    size: float
    """The difference, in multiples of the least that matters."""

    def as_json(self) -> Json:
        return {"sensor": self.sensor.label, "code": self.code, "value": self.value, "message": self.message}


def sensors_of(outcome: Outcome) -> Iterator[Sensor]:
    where = outcome.recording, outcome.result.get("start_ns")
    for topic in outcome.result.get("topics", []):
        yield Sensor(*where, topic["topic"], "", "", topic["type"], topic)
        # A robot has dozens of static transforms, and none of them is a sensor.
        for pair in () if topic["topic"].endswith("tf_static") else topic["frame_pairs"]:
            yield Sensor(
                *where, topic["topic"], pair["frame_id"], pair["child_frame_id"], topic["type"], pair
            )


def patterns(outcomes: Sequence[Outcome]) -> list[Pattern]:
    """Find the patterns. The largest come first."""
    sensors = [sensor for outcome in outcomes for sensor in sensors_of(outcome)]
    sensors.sort(key=lambda sensor: sensor.start_ns or 0)
    robots = _robots([outcome.recording for outcome in outcomes])
    found = [
        *_missing_or_slow(sensors, outcomes),
        *_search(sensors, lambda sensor: (robots[sensor.recording], sensor.label), _worsening),
        *_search(sensors, _kind, _apart),
    ]
    return sorted(found, key=lambda pattern: -pattern.size)


def _kind(sensor: Sensor) -> tuple[str, str]:
    """What similar sensors share, such as those of /rover1 and /rover2."""
    return sensor.type, re.sub(r"\d", "", sensor.label)


def _missing_or_slow(sensors: Iterable[Sensor], outcomes: Sequence[Outcome]) -> Iterator[Pattern]:
    """The recordings that lack a steady stream which most others have, or have it at a much lower rate."""
    checked = [outcome for outcome in outcomes if not outcome.error]
    kinds = defaultdict(list)
    for sensor in sensors:
        if sensor.status["values"].get("samples"):
            kinds[_kind(sensor)].append(sensor)
    for alike in kinds.values():
        rates = [sensor.status["values"].get("rate_hz", 0.0) for sensor in alike]
        usual, counts = float(np.median(rates)), Counter(sensor.recording for sensor in alike)
        if usual < LIMITS.fleet_steady_hz or len(counts) < LIMITS.fleet_others:
            continue
        # A robot may have several, such as /imu0 and /imu1.
        labels, expected = (
            Counter(sensor.label for sensor in alike),
            sorted(counts.values())[len(counts) // 2],
        )
        # A recording that has such a sensor under a name which these lack is of another model of robot.
        replaced = {
            sensor.recording
            for others in kinds.values()
            if others[0].type == alike[0].type and not any(counts[sensor.recording] for sensor in others)
            for sensor in others
        }
        without = [
            each for each in checked if counts[each.recording] < expected and each.recording not in replaced
        ]
        for outcome in without if len(without) <= LIMITS.fleet_share_without * len(checked) else ():
            own = {sensor.label for sensor in alike if sensor.recording == outcome.recording}
            absent = max(
                (each for each in alike if each.label not in own), key=lambda each: labels[each.label]
            )
            absent = absent._replace(recording=outcome.recording, start_ns=outcome.result.get("start_ns"))
            found = finding(
                "missing_sensor",
                others=sum(count >= expected for count in counts.values()),
                recordings=len(checked),
            )
            yield Pattern(absent, found.code, "samples", found.message, math.inf)
        for sensor, rate in zip(alike, rates, strict=True):
            if 0 < rate < LIMITS.fleet_slow_share * usual and len(alike) > LIMITS.fleet_others:
                found = finding("low_rate", "fleet", rate_hz=rate, usual_hz=usual)
                yield Pattern(sensor, found.code, "rate_hz", found.message, usual / rate)


def _robots(recordings: Sequence[str]) -> dict[str, Hashable]:
    """A key for each recording's robot: the most specific part of its name that enough others share."""
    choices = {}
    for name in recordings:
        path = PurePosixPath(_RUN.sub("#", name))
        stem = path.name.partition(".")[0]
        choices[name] = (path.parent, stem), (path.parent, _LAST_NUMBER.sub("#", stem)), path.parent
    shared = Counter(choice for own in choices.values() for choice in set(own))
    return {
        name: next((choice for choice in own if shared[choice] >= _FEWEST), name)
        for name, own in choices.items()
    }


def _search(
    sensors: Iterable[Sensor],
    key: Callable[[Sensor], Hashable],
    judge: Callable[[list[Sensor], str, _Unit], Iterator[Pattern]],
) -> Iterator[Pattern]:
    """Judge each value of each group of sensors with the same key."""
    groups = defaultdict(list)
    for sensor in sensors:
        for name in _COMPARED:
            if name in sensor.status["values"]:
                groups[key(sensor), name].append(sensor)
    for (_, name), members in groups.items():
        if len(members) >= _FEWEST:
            yield from judge(members, name, _COMPARED[name])


def _worsening(runs: list[Sensor], name: str, unit: _Unit) -> Iterator[Pattern]:
    values, few = _values(runs, name), max(len(runs) // 5, 1)
    size = _size(float(np.median(values[-few:])), float(np.median(values[:few])), unit)
    if size < 1:
        return
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    correlation = np.corrcoef(np.arange(len(runs)), ranks)[0, 1] * np.sign(values[-1] - values[0])
    if correlation > _TREND_T / math.sqrt(_TREND_T**2 + len(runs) - 2):
        change = f"{'rose' if values[-1] > values[0] else 'fell'} from {values[0]:.3g} to {values[-1]:.3g}"
        message = f"{name} {change}{unit.symbol} over {len(runs):,} runs, since {runs[0].recording}"
        yield Pattern(runs[-1], "worsens", name, message, size)


def _apart(alike: list[Sensor], name: str, unit: _Unit) -> Iterator[Pattern]:
    values = _values(alike, name)
    usual = float(np.median(values))
    distances = np.abs(values - usual)
    far = np.flatnonzero(distances > _DEVIATIONS_APART * np.median(distances))
    sizes = {place: size for place in far.tolist() if (size := _size(values[place], usual, unit)) >= 1}
    for place, size in sizes.items() if len(sizes) <= _LARGEST_MINORITY * len(alike) else ():
        others = f"{usual:.3g}{unit.symbol} for similar sensors in the fleet"
        message = f"{name} is {values[place]:.3g}{unit.symbol}, compared with {others}"
        yield Pattern(alike[place], "stands_apart", name, message, size)


def _values(sensors: list[Sensor], name: str) -> Array:
    return np.abs([sensor.status["values"][name] for sensor in sensors])


def _size(value: float, usual: float, unit: _Unit) -> float:
    difference = abs(value - unit.ideal) - abs(usual - unit.ideal)
    return float(difference / max(unit.least, unit.least_share * usual))
