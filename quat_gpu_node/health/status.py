"""What is said of a stream, live or of a recording."""

from __future__ import annotations

from dataclasses import dataclass

from quat_gpu_node.finding import Finding, Level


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
