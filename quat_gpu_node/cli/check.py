"""`quat-gpu check`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from quat_gpu_node.cli import fleet, inputs, status
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import aligned, progress_bar, show
from quat_gpu_node.finding import Finding, Level
from quat_gpu_node.health.status import Status
from quat_gpu_node.text import printable

if TYPE_CHECKING:
    from quat_gpu_node.offline.check import Checkup

SUMMARY = "Find faults in the orientation sensors of a recording, and suggest settings that fix them."
_HEADINGS = ("topic", "type", "samples", "Hz", "invalid", "locks", "convention", "heading", "status")
_ALIGNMENTS = "<<>>>><<<"


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument_group("result").add_argument
    add("--json", action="store_true", help="Print the whole result as JSON.")
    add("--all", action="store_true", help="Also print the notes that need no action.")
    add("--strict", action="store_true", help="Exit with status 1 on warnings as well as on errors.")
    fleet.add_check_arguments(parser)
    inputs.add_arguments(parser, witnesses=True)


def run(options: argparse.Namespace) -> int:
    if fleet.is_wanted_by_check(options):
        return fleet.check(options)
    from quat_gpu_node.offline.check import check

    with inputs.stating_remarks() as remarks, progress_bar() as on_progress:
        checkup = check(inputs.request_of(options), remarks, on_progress)
    if options.json:
        text = json.dumps(checkup.as_json(remarks), indent=2)
    else:
        text = "\n".join([*_table(checkup), "", *(list(_findings(checkup, options.all)) or ["No findings."])])
    show(text)
    if remarks.damage:
        return status.DAMAGED
    found_a_fault = checkup.level >= (Level.WARN if options.strict else Level.ERROR)
    return status.FOUND_A_FAULT if found_a_fault else status.DONE


def _table(checkup: Checkup) -> Iterator[str]:
    rows: list[tuple[str, ...]] = [_HEADINGS]
    for topic in checkup.topics:
        rows.append(_row(topic.status.name, topic.subject.source.type_name.rpartition("/")[2], topic.status))
        if topic.subject.follows_a_body:
            pairs = ((pair, stream) for pair, stream in topic.streams.items() if pair)
            rows += [_row(f"  {' → '.join(pair)}", "", stream.status) for pair, stream in pairs]
    return aligned(rows, _ALIGNMENTS)


def _row(name: str, type_name: str, of: Status) -> tuple[str, ...]:
    counts = {key: value for key, value in of.values.items() if isinstance(value, int | float)}
    return (
        printable(name),
        printable(type_name),
        f"{counts['samples']:,}",
        f"{counts['rate_hz']:.1f}" if "rate_hz" in counts else "",
        f"{counts['invalid'] + counts['no_orientation']:,}",
        f"{counts['gimbal_lock_episodes']:,}",
        str(of.values.get("convention", "")),
        str(of.values.get("heading", "")),
        of.state,
    )


def _findings(checkup: Checkup, with_all: bool) -> Iterator[str]:
    """A finding that several streams have in the same words is printed once."""
    alike: dict[tuple[Level, str], tuple[Finding, list[str]]] = {}
    for name, finding in checkup.every_finding:
        if with_all or finding.needs_action:
            alike.setdefault((finding.level, finding.message), (finding, []))[1].append(
                name or "the recording"
            )
    for finding, names in alike.values():
        yield printable(f"{finding.level.label}: {', '.join(names)}: {finding.message} [{finding.code}]")
        for advice in finding.advice:
            if advice.option and advice.option in finding.step:
                yield printable(f"  In a parameter file: {advice.parameter}")
