"""`quat-gpu watch`."""

from __future__ import annotations

import argparse
import io
import os
import sys

from quat_gpu_node.cli import live, status
from quat_gpu_node.cli.parser import Parser

SUMMARY = "Show live orientations in the terminal, or as plain lines in a pipe."


def add_arguments(parser: Parser) -> None:
    live.add_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A locale may lack the bars and the degree sign.
    if sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        from quat_gpu_node.monitor.terminal import watch
    else:
        from quat_gpu_node.monitor.lines import watch
    try:
        return live.run(options, watch)
    except BrokenPipeError:
        # Or Python would complain as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return status.DONE
