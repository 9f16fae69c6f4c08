"""All that a view shows. The page gets it as JSON, under these names."""

from __future__ import annotations

import base64
import json
import re
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from quat_gpu_node.angles import AngleConvention
from quat_gpu_node.batch import Array, Batch
from quat_gpu_node.finding import Finding, Level
from quat_gpu_node.health.catalog import RULES
from quat_gpu_node.monitor.measurements import ShownValue
from quat_gpu_node.monitor.result import ResultPanel

_QUOTED = re.compile("`([^`]+)`")


@dataclass
class Event:
    """A span on the plots' time axis. Its kind is the code of the finding that counts it."""

    kind: str
    start: float
    end: float
    at: float
    """Its worst moment."""
    size: float | None
    """In radians: the closest approach to the pole, the largest tilt, or the jump."""


@dataclass
class Rows:
    """Some of the rows of one kind of evidence."""

    rows: Array
    samples: int
    """How many there have been, so also where to ask from next."""


@dataclass(frozen=True)
class Angles:
    """An `AngleConvention`, as far as a view needs it."""

    labels: tuple[str, ...]
    senses: tuple[str, ...]
    """For each angle, its axis and which way is positive."""
    sequence: str
    """Its intrinsic name."""
    middle: int
    """The middle angle's column."""
    midway: float
    """The middle angle that is farthest from the poles, in radians."""
    ned: bool
    has_heading: bool
    """The last angle is about the world's vertical."""
    compass: bool
    """That angle is clockwise from north, and is shown from 0 to 360°."""
    is_difference: bool
    """They are relative to another stream."""

    @staticmethod
    def of(batch: Batch) -> Angles:
        # Revolutions and differences are no compass headings.
        return _angles(
            batch.convention, batch.result.rpy.dtype != np.float32, "angle" in batch.samples.extras
        )


@cache
def _angles(convention: AngleConvention, is_unwrapped: bool, is_difference: bool) -> Angles:
    sequence, ned = convention.sequence, convention.is_ned
    compass = ned and convention.has_heading and not (is_unwrapped or is_difference)
    motions = ("right side down", "nose up" if ned else "nose down", "turns right" if ned else "turns left")
    senses = tuple(f"about {axis} · + {motion}" for axis, motion in zip("xyz", motions, strict=True))
    if sequence.is_repeated:
        senses = tuple(f"about {axis.lower()}" for axis in sequence.name)
    labels = (*convention.labels[:2], "heading") if compass else convention.labels
    name, middle = sequence.intrinsic_name, convention.middle_column
    return Angles(
        labels, senses, name, middle, convention.midway, ned, convention.has_heading, compass, is_difference
    )


@dataclass
class StreamView:
    id: int
    name: str
    frame: str
    angles: Angles
    has_orientation: bool
    rows: Array
    """`ROW`s. Live, only those that were asked for."""
    samples: int
    """How many there have been, so also where to ask from next."""
    rate: float | None
    lost: str
    """The count in words, which show whether it is a lower bound. Empty if unknown."""
    lock_episodes: str
    measurements: list[ShownValue]
    settings: str | None
    """Those that differ from the defaults; None until they are known."""
    tilt_limit: float
    """In radians; 0 for none."""
    age: float = 0.0
    """Seconds since the last sample came."""
    horizon: float | None = None
    """Live, the time past which the plots must not scroll, since simulated time may have paused."""
    stale: bool = False
    why_stale: str = ""
    """A sentence, where more is known than that no sample came."""
    is_fused: bool = False
    """Without a magnetometer, so its heading is relative."""
    zero: str = "none"
    """As the setting. Live it is not known what was zeroed, and `attitude` stands for anything."""
    overlaid: bool = False
    """A report opens with it drawn."""
    events: list[Event] | None = None
    """Live, only if they were asked for."""
    evidence: dict[str, Rows] = field(default_factory=dict)
    """By the names of `evidence.ROW_TYPES`. Live, only what was asked for."""


@dataclass
class Note:
    """A finding, and whose it is."""

    about: str
    level: Level
    message: str
    age: float = 0.0
    """Seconds since it stopped being reported."""
    at: float | None = None
    """In a report, the moment that it names."""
    code: str = ""
    stream: int | None = None
    """The id of the stream that it is about."""
    commands: tuple[str, ...] = ()
    """The parts of the message that are meant to be copied."""
    plot: str = ""
    """The plot that shows its evidence, as the catalog names it."""

    @staticmethod
    def of(about: str, finding: Finding, stream: int | None = None, age: float = 0.0) -> Note:
        # Backticks mark a command, as in Markdown.
        advised = (text for advice in finding.advice for text in (advice.option, advice.parameter) if text)
        commands = dict.fromkeys((*_QUOTED.findall(finding.message), *advised))
        shown = tuple(command for command in commands if command in finding.message)
        at, plot = finding.numbers.get("at_s"), RULES[finding.code].plot if finding.code in RULES else ""
        return Note(
            about, finding.level, finding.message, age, at, finding.code, stream, shown, finding.plot or plot
        )


@dataclass
class Scene:
    source: str
    """Where the numbers come from."""
    device: str
    streams: list[StreamView]
    """A view opens on the first."""
    notes: list[Note]
    """The worst first."""
    degrees: bool = True
    run: str = ""
    """Differs each time the monitor starts, so that a page knows to forget what it has."""
    result: ResultPanel | None = None
    """A report opens on it. Then it may have no streams."""

    def to_json(self) -> str:
        """Rows are their bytes in base64. There is no "<", so it can stand inside a script element."""
        return json.dumps(self, default=_plain, separators=(",", ":")).replace("<", "\\u003c")


def _plain(value: object) -> object:
    return base64.b64encode(value.tobytes()).decode() if isinstance(value, np.ndarray) else vars(value)
