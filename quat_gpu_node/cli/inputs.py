"""The arguments and remarks that every subcommand which reads recordings shares."""

from __future__ import annotations

import argparse
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from quat_gpu_node.cli.parser import Parser, given_settings
from quat_gpu_node.cli.terminal import say
from quat_gpu_node.errors import OutputError
from quat_gpu_node.settings import DECLARATIONS, REFERENCE_SETTINGS

if TYPE_CHECKING:
    from quat_gpu_node.offline.request import Request
    from quat_gpu_node.offline.run_summary import Remarks


def add_arguments(parser: Parser, *, witnesses: bool = False) -> None:
    """Add the inputs, how to read them, and the settings. With `witnesses`, also `--reference`."""
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help=(
            "A ROS 1 or ROS 2 bag, a PX4 or ArduPilot log, a text table such as CSV, "
            "or a Parquet file that convert wrote. Several inputs are read in order, as one recording."
        ),
    )
    add = parser.add_argument_group("reading").add_argument
    add("--start", type=float, metavar="SECONDS", help="Start at this time, counted from the first message.")
    add("--end", type=float, metavar="SECONDS", help="Stop at this time, counted from the first message.")
    msg_path = add(
        "--msg-path",
        action="append",
        default=[],
        metavar="PATH",
        help=(
            "A .msg file, package or workspace that defines message types which the bag does not. "
            "Can be repeated."
        ),
    )
    add(
        "--columns",
        help=(
            "The columns of a text table, by name or by number from 1, and their units. Examples: "
            "w=2,x=3,y=4,z=5,time_ms=1 or roll=2,pitch=3,yaw=4,angle_unit=deg or gyro_unit=deg/s,rate_hz=100."
        ),
    )
    if witnesses:
        add(
            "--reference",
            dest="witnesses",
            nargs="+",
            action="extend",
            default=[],
            metavar="TOPIC",
            help="The Odometry and NavSatFix topics to compare with. Default: those that move with the IMU.",
        )
    add("--params-file", metavar="FILE", help="Read the settings from the node's parameter file.")
    params_node = add(
        "--params-node",
        metavar="NAME",
        help="The node's full name, if the parameter file has settings for several nodes.",
    )
    parser.add_settings()
    group = parser.add_argument_group(
        "the reference stream",
        "The settings above do not apply to the stream that --relative-to names. Use these options for it.",
    )
    group.add_argument(
        "--relative-input",
        action="append",
        default=[],
        metavar="INPUT",
        help="The file that contains the reference, if it is not in INPUT. Can be repeated.",
    )
    relative_columns = group.add_argument(
        "--relative-columns", metavar="COLUMNS", help="Like --columns, for the reference."
    )
    parser.mark_rare(msg_path, params_node, relative_columns)
    for name in REFERENCE_SETTINGS:
        text = f"Like --{name.replace('_', '-')}, for the reference."
        parser.add_setting(group, replace(DECLARATIONS[name], name=f"relative_{name}", help=text))


def request_of(options: argparse.Namespace) -> Request:
    """What the parsed options ask to have read."""
    from quat_gpu_node.offline.request import make_request

    given = vars(options)
    relative = {key: given[key] for name in REFERENCE_SETTINGS if (key := f"relative_{name}") in given}
    names = (
        "params_file",
        "params_node",
        "start",
        "end",
        "msg_path",
        "columns",
        "relative_input",
        "relative_columns",
    )
    reading = {name: given[name] for name in names}
    keywords = given_settings(options) | relative
    request = make_request(options.inputs, keywords, reference=given.get("witnesses", ()), **reading)
    for path in request.inputs:
        with suppress(OSError):
            if stat.S_ISREG((output := os.fstat(1)).st_mode) and os.path.samestat(output, path.stat()):
                raise OutputError(f"standard output goes to the input {path}; write it elsewhere")
    return request


@contextmanager
def stating_remarks() -> Iterator[Remarks]:
    """Remarks that are printed on leaving. They may explain an error, so that does not stop them."""
    from quat_gpu_node.offline.run_summary import Remarks

    remarks = Remarks()
    try:
        yield remarks
    finally:
        for note in dict.fromkeys(remarks.notes):
            say(f"note: {note}")
        for comparison in remarks.comparisons:
            say(comparison)
        for loss in dict.fromkeys(remarks.damage):
            say(f"damaged: {loss}")
