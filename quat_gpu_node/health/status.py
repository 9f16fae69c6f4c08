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


@dataclass(frozen=True)
class Advice:
    """A cause of a finding, and the settings that fix it; those are empty if only the driver can."""

    mistakes: tuple[str, ...]
    """Names them, for scripts."""
    cause: str
    settings: dict[str, object] = field(default_factory=dict)
    option: str = ""
    parameter: str = ""


@dataclass(frozen=True)
class Finding:
    """One thing worth knowing. At level OK it is a note."""

    level: Level
    code: str
    """Names the kind of finding, for scripts."""
    message: str
    """A sentence that a person can act on."""
    numbers: dict[str, float] = field(default_factory=dict)
    advice: tuple[Advice, ...] = ()
    """Several are alternatives that the data cannot tell apart."""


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
    def message(self) -> str:
        return "; ".join(finding.message for finding in worst_first(self.findings)) or "ok"


def param_set(node_name: str, topic: str, settings: Mapping[str, object]) -> str:
    """In backticks, the shell command that gives a running node's topic these settings."""
    commands = (
        shlex.join(["ros2", "param", "set", node_name, f"per_topic.{topic}.{name}", as_in_yaml(value)])
        for name, value in settings.items()
    )
    return f"`{' && '.join(commands)}`"


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -finding.level)
