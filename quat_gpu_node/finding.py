"""A finding, and the rule that words it. Each package declares its own rules."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from string import Formatter
from typing import Any, NamedTuple

from quat_gpu_node.text import as_in_yaml, counted, duration


class Level(IntEnum):
    """The values are those of `diagnostic_msgs/DiagnosticStatus`."""

    OK = 0
    WARN = 1
    ERROR = 2

    @staticmethod
    def of(size: float, limits: tuple[float, float]) -> Level:
        """The level of a value, given the `limits` of a warning and of an error."""
        return Level(sum(size > limit for limit in limits))

    @property
    def label(self) -> str:
        return ("note", "warning", "error")[self]


@dataclass(frozen=True)
class Advice:
    """A cause of a finding, and the settings that fix it; those are empty if only the driver can."""

    mistakes: tuple[str, ...]
    """The names of the mistakes, for scripts."""
    cause: str
    settings: dict[str, object] = field(default_factory=dict)
    option: str = ""
    parameter: str = ""

    @staticmethod
    def to_set(topic: str, mistakes: tuple[str, ...], cause: str, settings: dict[str, object]) -> Advice:
        """Advice whose settings are spelt out as options, and as a line of a parameter file."""
        options = ["--topic", shlex.quote(topic)]
        for name, value in settings.items():
            options.append(f"--{'no-' * (value is False)}{name.replace('_', '-')}")
            if not isinstance(value, bool):
                options += map(str, value if isinstance(value, list) else [value])
        pairs = ", ".join(f"{name}: {as_in_yaml(value)}" for name, value in settings.items())
        return Advice(mistakes, cause, settings, " ".join(options), f"per_topic: {{{topic}: {{{pairs}}}}}")

    def how(self, topic: str, node_name: str) -> str:
        """How to apply the settings: to the running node of that name or, without one, to a command."""
        return f"run {param_set(node_name, topic, self.settings)}" if node_name else f"use {self.option}"


@dataclass(frozen=True)
class Finding:
    """One thing worth knowing. At level OK it is a note. `finding` makes them."""

    level: Level
    code: str
    """Names the kind of finding, for scripts."""
    message: str
    """What is wrong, and then the next step."""
    numbers: dict[str, float] = field(default_factory=dict)
    advice: tuple[Advice, ...] = ()
    """The causes and their fixes. Several are alternatives that the data cannot tell apart."""
    step: str = ""
    """The message's last sentence. Empty if there is nothing to do."""
    plot: str = ""
    """The evidence, where that is not its rule's."""

    @property
    def fault(self) -> str:
        """The message without the step."""
        return self.message.removesuffix(f". {self.step}")

    @property
    def needs_action(self) -> bool:
        return bool(self.level or self.step)


def param_set(node_name: str, topic: str, settings: Mapping[str, object]) -> str:
    """In backticks, the shell command that gives a running node's topic these settings."""
    commands = (
        shlex.join(["ros2", "param", "set", node_name, f"per_topic.{topic}.{name}", as_in_yaml(value)])
        for name, value in settings.items()
    )
    return f"`{' && '.join(commands)}`"


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -finding.level)


class Case(NamedTuple):
    """One wording of a rule. Its texts are templates for `fill`."""

    level: Level
    fault: str
    step: str = ""
    """What to do next. A note without a step needs no action, and `check` shows it only on request."""


@dataclass(frozen=True)
class Rule:
    code: str
    meaning: str
    """For the manual: a template in which `t` is the limits of streams, and `imu` those of an IMU."""
    cases: dict[str, Case]
    unfit_from: Level | None
    """From this level on, it makes an IMU unfit by REP 145."""
    blinds_tilt: bool
    """It means that the tilt is, or was, unknown."""
    plot: str
    """The evidence: `angles`, `tilt`, `intervals`, `gyro`, `accel`, `rates` or `gravity`."""


RULES: dict[str, Rule] = {}
SECTIONS: dict[str, list[Rule]] = {}
note, warning, error = (partial(Case, level) for level in Level)


def rule(
    code: str,
    meaning: str,
    usual: Case,
    *,
    unfit_from: Level | None = Level.ERROR,
    blinds_tilt: bool = False,
    plot: str = "",
    **cases: Case,
) -> Rule:
    RULES[code] = Rule(code, meaning, {"": usual, **cases}, unfit_from, blinds_tilt, plot)
    return RULES[code]


class _FactFormatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("#"):
            return counted(value, format_spec[1:])
        if format_spec == "duration":
            return duration(abs(value))
        if format_spec == "deg":
            return f"{math.degrees(value):.3g}"
        text = format(value, format_spec.removesuffix("°"))
        return ("0" if text == "-0" else text) + "°" * format_spec.endswith("°")


fill = _FactFormatter().format
"""As `str.format`, with the further formats `#noun` for a count, `duration`, and `deg` for radians."""


def finding(
    code: str,
    case: str = "",
    /,
    *,
    level: Level | None = None,
    is_harmless: bool = False,
    advice: Iterable[Advice] = (),
    plot: str = "",
    **facts: object,
) -> Finding:
    """A rule's case, filled in. The facts that are numbers are also its `numbers`.

    `level` replaces that of the case. If it `is_harmless` in this stream, it is a note without a step.
    """
    usual, fault, step = RULES[code].cases[case]
    step = "" if is_harmless else fill(step, **facts)
    step = step[:1].upper() + step[1:]
    return Finding(
        Level.OK if is_harmless else usual if level is None else level,
        code,
        ". ".join(filter(None, (fill(fault, **facts), step))),
        {name: value for name, value in facts.items() if isinstance(value, int | float)},
        tuple(advice),
        step,
        plot,
    )


def explained(found: Finding, reason: str) -> Finding:
    """The finding as a note without a step, because something else accounts for it."""
    return replace(found, level=Level.OK, message=f"{found.fault} ({reason})", step="")
