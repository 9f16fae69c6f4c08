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


def add_arguments(parser: Parser) -> None:
    """Add the inputs, how to read them, and the settings."""
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="A ROS 1 or ROS 2 bag, a PX4 ULog, a text table or our Parquet. "
        "Several are read in order, as one recording.",
    )
    add = parser.add_argument_group("reading").add_argument
    add("--start", type=float, metavar="SECONDS", help="Begin this long after the recording's start.")
    add("--end", type=float, metavar="SECONDS", help="Stop this long after the recording's start.")
    add(
        "--msg-path",
        action="append",
        default=[],
        metavar="PATH",
        help="A .msg file, package or workspace, for types that the bag does not define. Repeatable.",
    )
    add("--columns", help="A table's quaternion, as w=a,x=b,y=c,z=d by column name or number from 1.")
    add("--params-file", metavar="FILE", help="The node's parameter file.")
    add("--params-node", metavar="NAME", help="The node's full name, if that file has settings for several.")
    parser.add_settings()
    group = parser.add_argument_group(
        "the reference stream", "The inputs' settings do not apply to the stream of --relative-to. These do."
    )
    group.add_argument(
        "--relative-input",
        action="append",
        default=[],
        metavar="INPUT",
        help="The recording that holds it, if that is another.",
    )
    group.add_argument("--relative-columns", metavar="COLUMNS", help="Its --columns.")
    for name in REFERENCE_SETTINGS:
        text = f"Its --{name.replace('_', '-')}."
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
    request = make_request(
        options.inputs, given_settings(options) | relative, **{name: given[name] for name in names}
    )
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
