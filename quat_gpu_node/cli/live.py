"""The arguments and wiring that `watch` and `monitor` share."""

from __future__ import annotations

import argparse
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from quat_gpu_node.cli import status
from quat_gpu_node.cli.parser import Parser, given_settings
from quat_gpu_node.errors import QuatGpuError, SettingsError
from quat_gpu_node.settings import Settings, from_keywords

if TYPE_CHECKING:
    from quat_gpu_node.monitor.board import Board


def add_arguments(parser: Parser) -> None:
    parser.epilog = (
        "By default, this shows the results of every running quat_gpu_node. If none is running, or if you "
        "give topics or settings, it subscribes to the topics and computes the angles itself. "
        "It publishes nothing."
    )
    add = parser.add_argument
    add(
        "--node",
        default="",
        metavar="NAME",
        help="Show only this node. Wait for it if it is not running yet.",
    )
    add("--radians", action="store_true", help="Show radians, not degrees.")
    add("--params-file", metavar="FILE", help="Read the settings from the node's parameter file.")
    add(
        "--params-node",
        metavar="NAME",
        help="The node's full name, if the parameter file has settings for several nodes.",
    )
    parser.add_settings()


def run(options: argparse.Namespace, view: Callable[[Board, threading.Event], None]) -> int:
    """Show a feed until Ctrl-C, or until the feed or the view fails."""
    settings, namespace = _own_settings(options)
    if not find_spec("rclpy"):
        raise QuatGpuError(
            "this needs ROS 2: source its setup.bash first (to view a recording without ROS, "
            "use quat-gpu report)"
        )
    from concurrent.futures import ThreadPoolExecutor

    from quat_gpu_node.monitor.board import Board
    from quat_gpu_node.ros.monitor_source import fill_display
    from quat_gpu_node.ros.stopping import stop_signals

    board = Board(degrees=in_degrees(options))
    with stop_signals() as stop, ThreadPoolExecutor(1) as thread:
        feed = thread.submit(
            fill_display, board, stop, node_name=options.node, settings=settings, namespace=namespace
        )
        feed.add_done_callback(lambda _: stop.set())
        try:
            view(board, stop)
        finally:
            stop.set()
        feed.result()
    return status.DONE


def in_degrees(options: argparse.Namespace) -> bool:
    """Whether a view starts in degrees. Unlike a table, it does so by default."""
    return getattr(options, "degrees", True) and not options.radians


def _own_settings(options: argparse.Namespace) -> tuple[Settings | None, str]:
    """The settings of a pipeline of its own, if the options ask for one, and its namespace."""
    keywords = {name: value for name, value in given_settings(options).items() if name != "degrees"}
    if options.node and (keywords or options.params_file):
        raise SettingsError("--node shows what that node computes, so it takes no topics or settings")
    if options.params_file:
        from quat_gpu_node.settings.parameter_file import from_parameter_file

        return from_parameter_file(Path(options.params_file).expanduser(), options.params_node, keywords)
    if options.params_node:
        raise SettingsError("--params-node needs --params-file")
    return from_keywords(keywords) if keywords else None, ""
