"""`quat-gpu devices`."""

from __future__ import annotations

import argparse

from quat_gpu_node.cli import status
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import show
from quat_gpu_node.errors import DeviceError
from quat_gpu_node.text import printable

SUMMARY = "List the compute devices (GPU and CPU), and show which one is used."


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--benchmark",
        action="store_true",
        help="Also check and time each device against SciPy. This takes under a minute.",
    )


def run(options: argparse.Namespace) -> int:
    from quat_gpu_node.compute import list_devices

    listings = list_devices()
    first = next((listing for listing in listings if not listing.problem), None)
    show(f"{'--device':10}{'kind':10}name")
    for listing in listings:
        text = f"cannot be used: {listing.problem}" if listing.problem else listing.name
        show(f"{listing.choice:10}{listing.kind:10}{printable(text)}{'  <- auto' * (listing is first)}")
    if first is None:
        raise DeviceError("no device can be used")
    if options.benchmark:
        from quat_gpu_node.cli import benchmark

        return status.DONE if benchmark.run(listings) else status.FOUND_A_FAULT
    return status.DONE
