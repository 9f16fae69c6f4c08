"""`quat-gpu convert`."""

from __future__ import annotations

import argparse
import sys

from quat_gpu_node.cli import fleet, inputs, status
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import progress_bar, say
from quat_gpu_node.errors import OutputError, SettingsError
from quat_gpu_node.text import counted

SUMMARY = "Write the angles of a recording to CSV, Parquet or a ROS 2 bag."


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument_group("output").add_argument
    add(
        "-o",
        "--output",
        default="-",
        metavar="OUT",
        help=(
            "A .csv, .parquet or .mcap file, or a bag folder. For many recordings, "
            "the folder of a Parquet data set. Default: CSV on standard output."
        ),
    )
    add(
        "--force",
        action="store_true",
        help="Replace OUT if it exists. For many recordings, also convert the unchanged ones again.",
    )
    add("--matrix", action="store_true", help="Add the rotation matrix to a table, as columns r00 to r22.")
    add(
        "--outputs",
        action="extend",
        type=lambda names: names.replace(",", " ").split(),
        default=[],
        metavar="NAME,...",
        help="Write only these output topics to a bag, for example rpy_deg,gimbal_lock.",
    )
    add("--keep", action="store_true", help="Also copy the original messages to the output bag.")
    add("--compress", action="store_true", help="Compress the output bag with zstd.")
    fleet.add_arguments(parser)
    inputs.add_arguments(parser)


def run(options: argparse.Namespace) -> int:
    return _convert_each(options) if fleet.is_wanted(options) else _convert_as_one(options)


def _convert_as_one(options: argparse.Namespace) -> int:
    from quat_gpu_node.offline.convert import Target, convert

    target = Target(
        options.output, options.force, options.matrix, options.outputs, options.keep, options.compress
    )
    rows_on_screen = options.output == "-" and sys.stdout.isatty()
    with inputs.stating_remarks() as remarks, progress_bar(not rows_on_screen) as on_progress:
        convert(inputs.request_of(options), target, remarks, on_progress)
    if remarks.summary and sys.stderr.isatty():
        say(remarks.summary)
    return status.DAMAGED if remarks.damage else status.DONE


def _convert_each(options: argparse.Namespace) -> int:
    from quat_gpu_node.offline.fleet.dataset import convert_fleet

    output = fleet.path_of(options.output)
    if options.output in ("-", "") or output.suffix.lower() in (".csv", ".mcap", ".db3", ".bag"):
        raise SettingsError("many recordings are written as a Parquet data set: give -o a folder for it")
    for option in ("outputs", "keep", "compress"):
        if getattr(options, option):
            raise SettingsError(f"--{option} is for a bag, but many recordings make a Parquet data set")
    with fleet.running(options) as run:
        for path in run.request.relative_paths:
            if output.resolve() in (path.resolve(), *path.resolve().parents):
                raise OutputError(f"writing {output} could destroy the input {path}")
        try:
            convert_fleet(run, output, matrix=options.matrix)
        finally:
            for outcome in run.outcomes:
                for loss in outcome.damage:
                    say(f"damaged: {outcome.recording}: {loss}")
                if outcome.error:
                    say(f"failed: {outcome.recording}: {outcome.error}")
    rows = [outcome.result["rows"] for outcome in run.outcomes if not outcome.error]
    say(
        f"{output} holds {sum(rows):,} samples of {counted(len(rows), 'recording')}: "
        f"{len(rows) - run.skipped:,} converted, {run.skipped:,} already done; "
        f"{len(run.outcomes) - len(rows):,} failed"
    )
    return fleet.exit_status(run)
