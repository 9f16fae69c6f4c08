"""`quat-gpu monitor`."""

from __future__ import annotations

import argparse
from functools import partial
from importlib.util import find_spec

from quat_gpu_node.cli import live
from quat_gpu_node.cli.parser import Parser
from quat_gpu_node.cli.terminal import say
from quat_gpu_node.errors import QuatGpuError

SUMMARY = "Show live orientations, plots and diagnostics in a web browser."


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument_group("web server").add_argument
    add(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help=(
            "The address to listen on. By default, only this computer can open the page. With 0.0.0.0, "
            "anyone on the network can."
        ),
    )
    add("--port", type=int, default=8390, help="Default: %(default)s. Use 0 for any free port.")
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="Another host name under which browsers may open the page. Can be repeated.",
    )
    add("--open", action="store_true", help="Open the page in a browser.")
    live.add_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if not find_spec("aiohttp"):
        raise QuatGpuError(
            'this needs an extra: run pip install ".[monitor]" in the checkout, or pip install aiohttp'
        )
    from quat_gpu_node.monitor.server import serve

    def announce(url: str) -> None:
        say(f"the page is at {url} (Ctrl-C stops)")
        if options.open:
            import threading
            import webbrowser

            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    where = {name: getattr(options, name) for name in ("host", "port")}
    return live.run(options, partial(serve, **where, names=options.allow_host, announce=announce))
