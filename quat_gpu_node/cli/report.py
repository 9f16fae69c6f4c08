"""`quat-gpu report`."""

from __future__ import annotations

import argparse
from pathlib import Path

from quat_gpu_node.cli import inputs, live, status
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import progress_bar, say

SUMMARY = "Write the plots and diagnostics of a recording to a single HTML file."


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", default="report.html", metavar="OUT.html", help="Default: %(default)s.")
    add("--force", action="store_true", help="Replace OUT.html if it exists.")
    add("--radians", action="store_true", help="Open the page in radians, not degrees.")
    inputs.add_arguments(parser)


def run(options: argparse.Namespace) -> int:
    from quat_gpu_node.offline.report import write_report

    request, path = inputs.request_of(options), Path(options.output)
    with inputs.stating_remarks() as remarks, progress_bar() as on_progress:
        write_report(
            request, path, remarks, on_progress, force=options.force, degrees=live.in_degrees(options)
        )
    say(f"wrote {path}: {remarks.summary}")
    return status.DAMAGED if remarks.damage else status.DONE
