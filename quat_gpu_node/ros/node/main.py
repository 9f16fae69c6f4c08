"""The node's process: start, run until a signal, flush.

The first start takes a few seconds, to compile the shaders. After a signal, queued messages are processed
for up to half a second.
"""

from __future__ import annotations

import os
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
    from rclpy.utilities import get_rmw_implementation_identifier

    from quat_gpu_node.ros.node.arguments import names_before_remapping, parameter_files, with_tildes_restored
    from quat_gpu_node.ros.node.loop import Loop
    from quat_gpu_node.ros.node.parameters import Parameters
    from quat_gpu_node.ros.node.publishers import Publishers
    from quat_gpu_node.ros.node.services import offer_zeroing
    from quat_gpu_node.ros.session import ros_node, serving
    from quat_gpu_node.settings.parameter_file import check_sections

    arguments = with_tildes_restored(sys.argv)
    with ros_node(NODE_NAME, arguments) as node:
        if warning := check_sections(parameter_files(arguments), node.get_fully_qualified_name()):
            node.get_logger().warning(warning)
        parameters = Parameters(node)
        publishers = Publishers(node, names_before_remapping(node, arguments))
        loop = Loop(node, parameters.settings, publishers)
        parameters.on_change(loop.change)
        offer_zeroing(node, loop)
        try:
            with serving(node):
                loop.run(stop)
        finally:
            is_acknowledged = publishers.finish()
        if not is_acknowledged and "cyclone" in get_rmw_implementation_identifier():
            # Cyclone DDS would wait a further second for each output whose subscriber has died.
            sys.stdout.flush()
            os._exit(0)
