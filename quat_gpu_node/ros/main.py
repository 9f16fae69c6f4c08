"""The node's process: start, run until a signal, flush."""

from __future__ import annotations

import sys
import threading

from quat_gpu_node.errors import QuatGpuError
from quat_gpu_node.ros.stopping import stop_signals
from quat_gpu_node.settings import NODE_NAME


def main() -> int:
    """Exit status 0 after Ctrl-C or SIGTERM; 2, with one line that says why, if it cannot start."""
    try:
        with stop_signals() as stop:
            _run(stop)
    except QuatGpuError as error:
        print(f"{NODE_NAME}: {error}", file=sys.stderr)
        return 2
    return 0


def _run(stop: threading.Event) -> None:
    # Imported here so that a Ctrl-C while they load is as clean as a later one.
    from quat_gpu_node.ros.engine import Engine
    from quat_gpu_node.ros.parameters import Parameters
    from quat_gpu_node.ros.publishing import Publishing
    from quat_gpu_node.ros.session import ros_node, serving
    from quat_gpu_node.ros.zeroing import offer_zeroing

    with ros_node(NODE_NAME, sys.argv) as node:
        parameters = Parameters(node)
        publishing = Publishing(node)
        engine = Engine(node, parameters.settings, publishing)
        parameters.on_change(engine.change)
        offer_zeroing(node, engine)
        with serving(node):
            engine.run(stop)
        publishing.flush()
