"""`quat-gpu convert`."""

from __future__ import annotations

import argparse
import sys

from quat_gpu_node.cli import inputs, status
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import progress_bar, say

SUMMARY = "Write a recording's orientations as CSV, Parquet or a ROS 2 bag."


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument_group("writing").add_argument
    add(
        "-o",
        "--output",
        default="-",
        metavar="OUT",
        help="A .csv, .parquet or .mcap file, or a bag folder. Without it, CSV goes to standard output.",
    )
    add("--force", action="store_true", help="Replace OUT if it exists.")
    add("--matrix", action="store_true", help="Tables: add the columns r00 to r22.")
    add(
        "--outputs",
        action="extend",
        type=lambda names: names.replace(",", " ").split(),
        default=[],
        metavar="NAME,...",
        help="Bags: write only these of the node's topics, such as rpy_deg,gimbal_lock.",
    )
    add("--keep", action="store_true", help="Bags: copy the original messages too.")
    add("--compress", action="store_true", help="Bags: compress the chunks with zstd.")
    inputs.add_arguments(parser)


def run(options: argparse.Namespace) -> int:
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
