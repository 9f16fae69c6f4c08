"""What is said of a stream, live or of a recording."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from quat_gpu_node.text import as_in_yaml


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
    """One thing worth knowing. At level OK it is a note. `catalog.finding` makes them."""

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

    @property
    def fault(self) -> str:
        """The message without the step."""
        return self.message.removesuffix(f". {self.step}")

    @property
    def needs_action(self) -> bool:
        return bool(self.level or self.step)


@dataclass(frozen=True)
class Status:
    """The state of an input, or of the device."""

    name: str
    findings: list[Finding]
    values: dict[str, object]

    @property
    def level(self) -> Level:
        return max((finding.level for finding in self.findings), default=Level.OK)

    @property
    def state(self) -> str:
        """`error`, `warning` or `ok`; or `unchecked` for an IMU whose parts could not be compared."""
        if self.level:
            return self.level.label
        is_open = any(finding.code == "unchecked" for finding in self.findings)
        return "unchecked" if is_open and self.values.get("convention") != "consistent" else "ok"

    @property
    def message(self) -> str:
        ordered = sorted(self.findings, key=lambda finding: (-finding.level, finding.code != "unchecked"))
        return "; ".join(finding.message for finding in ordered) or "ok"


def param_set(node_name: str, topic: str, settings: Mapping[str, object]) -> str:
    """In backticks, the shell command that gives a running node's topic these settings."""
    commands = (
        shlex.join(["ros2", "param", "set", node_name, f"per_topic.{topic}.{name}", as_in_yaml(value)])
        for name, value in settings.items()
    )
    return f"`{' && '.join(commands)}`"


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -finding.level)
