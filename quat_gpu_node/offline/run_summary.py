"""What became of each topic's rows, as sentences for the user."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import cast

from quat_gpu_node.errors import InputError
from quat_gpu_node.health.topic import TopicReport
from quat_gpu_node.offline.topic_selection import listed

_ABOUT_MISSING_RESULTS = ("no_transform", "unmatched", "no_orientation")
_ABOUT_THE_RESULTS = ("fused", "own_parent", "not_unit", "repeated_stamps", "backward_stamps")
_ALIGN = ". Much of that looks like a fixed rotation or a delay: run `quat-gpu align` to measure it"


@dataclass
class Remarks:
    """What the user must be told, a sentence each. It is filled in even if the work fails."""

    notes: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    """What was lost."""
    comparisons: list[str] = field(default_factory=list)
    """How far each topic was from the one that it is `relative_to`."""
    summary: str = ""
    """What was done, once it has been."""


def summarise(
    reports: Mapping[str, TopicReport],
    device_name: str,
    remarks: Remarks,
    misaligned: Collection[str],
    *,
    whole: bool,
) -> None:
    """Say what became of each topic's rows. `whole` is false if only a span was read."""
    rows, unmounted = 0, []
    for topic, report in reports.items():
        values = report.status.values
        rows += (samples := cast(int, values["samples"]))
        if "relative_rms_deg" in values:
            figures = f"RMS {values['relative_rms_deg']:.4f}°, worst {values['relative_worst_deg']:.4f}°"
            other = report.subject.settings.relative_to
            remarks.comparisons.append(
                f"{topic} against {other}: {figures}, over {values['matched']:,} samples"
                + (_ALIGN if topic in misaligned else "")
            )
        missing = [item for item in report.status.findings if item.code in _ABOUT_MISSING_RESULTS]
        unmounted += [f"{topic}: {item.message}" for item in missing if item.code == "no_transform"]
        remarks.notes += (f"{topic}: {item.message}" for item in missing)
        remarks.notes += (
            f"{topic}: {item.message}" for item in report.status.findings if item.code in _ABOUT_THE_RESULTS
        )
        if not (samples or missing):
            remarks.notes.append(f"{topic} has no sample" + ("" if whole else " between --start and --end"))
    if unmounted and not rows:
        remarks.notes[:] = (note for note in remarks.notes if note not in unmounted)
        raise InputError("; ".join(unmounted))
    remarks.summary = f"{rows:,} samples of {listed(reports)}, computed on {device_name}"
