"""Starting and stopping rclpy in an order that lets a node finish its work after Ctrl-C."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from quat_gpu_node.errors import SettingsError
from quat_gpu_node.ros.rclpy_private import ARGUMENT_ERRORS


def reason_of(error: Exception) -> str:
    """An error of ROS as one line, without the places in its source."""
    return re.sub(r", at \S+:\d+", "", " ".join(str(error).split()))


@contextmanager
def ros_node(name: str, arguments: list[str]) -> Iterator[Node]:
    """A node in a context that no signal shuts down under it."""
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except ARGUMENT_ERRORS as error:
        raise SettingsError(f"ROS rejects the arguments: {reason_of(error)}") from None
    try:
        # Undeclared parameters are allowed so that `per_topic` can gain entries at run time.
        node = Node(name, allow_undeclared_parameters=True)
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        rclpy.try_shutdown()


@contextmanager
def running_thread(name: str, work: Callable[[], None], stop: Callable[[], object]) -> Iterator[None]:
    """Run `work` on a thread during the block. `stop` must make it return."""
    thread = threading.Thread(target=work, name=name)
    thread.start()
    try:
        yield
    finally:
        stop()
        thread.join()


@contextmanager
def serving(node: Node) -> Iterator[None]:
    """Answer services and follow `/clock` on a thread, so that samples never pay for an executor."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    done = threading.Event()

    def spin() -> None:
        while not done.is_set():
            executor.spin_once()

    # Humble's executor goes back to waiting after `wake()`. It returns only once a callback has run.
    stopper = node.create_guard_condition(done.set)
    try:
        with running_thread("services", spin, stopper.trigger):
            yield
    finally:
        executor.shutdown()
