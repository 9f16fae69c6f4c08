"""`quat-gpu check` on many recordings."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from quat_gpu_node.cli import fleet, status
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import aligned, say, show
from quat_gpu_node.text import printable

if TYPE_CHECKING:
    from quat_gpu_node.offline.fleet.jobs import Json
    from quat_gpu_node.offline.fleet.summary import AsJson

_COUNTS = ("errors", "warnings", "samples")


def add_arguments(parser: Parser) -> None:
    add = fleet.add_arguments(parser).add_argument
    add(
        "-o",
        "--output",
        metavar="OUT.json",
        help="Keep the summary here, so that a rerun skips what is done.",
    )
    add("--force", action="store_true", help="Redo what is done.")


def is_wanted(options: argparse.Namespace) -> bool:
    return options.output is not None or options.force or fleet.is_wanted(options)


def run(options: argparse.Namespace, as_json: AsJson) -> int:
    from quat_gpu_node.offline.fleet.summary import check_fleet

    with fleet.running(options) as done:
        summary = check_fleet(
            done, None if options.output is None else fleet.path_of(options.output), as_json
        )
    show(json.dumps(summary, indent=2) if options.json else _as_text(summary))
    if done.skipped:
        say(f"{done.skipped:,} of {len(done.outcomes):,} recording(s) were already done")
    verdicts = summary["verdicts"]
    found_a_fault = verdicts["error"] or (options.strict and verdicts["warning"])
    return fleet.exit_status(done) or (status.FOUND_A_FAULT if found_a_fault else status.DONE)


def _as_text(summary: Json) -> str:
    rows: list[tuple[str, ...]] = [("recording", "status", *_COUNTS, "worst finding")]
    for row in summary["recordings"]:
        counts = ("" if row["error"] else f"{row[name]:,}" for name in _COUNTS)
        rows.append((printable(row["recording"]), row["verdict"], *counts, printable(row["worst"])))
    verdicts = ", ".join(f"{count:,} {name}" for name, count in summary["verdicts"].items() if count)
    return "\n".join([*aligned(rows, "<<>>><"), "", f"{len(rows) - 1:,} recording(s): {verdicts}"])
