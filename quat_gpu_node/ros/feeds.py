"""The monitor's input: a running node if there is one, else a pipeline of its own that publishes nothing."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from rclpy.node import Node

from quat_gpu_node.columns import Batch, Frames, Source, Want
from quat_gpu_node.health.status import Status
from quat_gpu_node.outputs.columns import ANGLE_NAMES
from quat_gpu_node.ros.node_feed import SECONDS_BETWEEN_LOOKS, Display, NodeFeed
from quat_gpu_node.ros.parameters import in_full
from quat_gpu_node.ros.session import ros_node
from quat_gpu_node.settings import Settings

OWN_PIPELINE = "own pipeline, publishing nothing"
_SECONDS_TO_LOOK_FOR_A_NODE = 2.0
# What ROS would log comes as findings, and would spoil the terminal view.
_QUIET = ["--ros-args", "--disable-rosout-logs", "--disable-stdout-logs", "--disable-external-lib-logs"]


def run_feed(
    display: Display, stop: threading.Event, *, node_name: str, settings: Settings | None, namespace: str
) -> None:
    """Fill the display until `stop` is set.

    With `settings` it computes by itself, and with `node_name` it waits for that node. With neither it
    computes until some node appears. It never goes back, since the numbers would change their meaning.
    """
    with ros_node(f"quat_gpu_monitor_{os.getpid()}", [*_QUIET, "-r", f"__ns:={namespace or '/'}"]) as node:
        if settings:
            _compute(node, settings, display, stop, lambda: False)
            return
        feed = NodeFeed(node, node_name and "/" + node_name.strip("/"))
        if not node_name and not _finds_a_node(feed, stop):
            _compute(node, Settings(), display, stop, feed.has_news)
        feed.run(display, stop)


def _finds_a_node(feed: NodeFeed, stop: threading.Event) -> bool:
    deadline = time.monotonic() + _SECONDS_TO_LOOK_FOR_A_NODE
    while time.monotonic() < deadline:
        if feed.has_news() or stop.wait(SECONDS_BETWEEN_LOOKS):
            return True
    return False


def _compute(
    node: Node, settings: Settings, display: Display, stop: threading.Event, relieved: Callable[[], bool]
) -> None:
    # Imported here, so that following a node needs no compute device.
    from quat_gpu_node.ros.engine import Engine

    # The monitor keeps its own pace, which is none of the user's settings.
    settings = in_full(node, replace(settings, batch_window=Settings().batch_window))
    display.start_afresh(OWN_PIPELINE)
    before = set(node.subscriptions)
    done = _Either(stop)
    sink = _ToDisplay(display, lambda: done.set() if relieved() else None)
    Engine(node, settings, sink).run(done, SECONDS_BETWEEN_LOOKS)
    for subscription in set(node.subscriptions) - before:
        node.destroy_subscription(subscription)


class _Either(threading.Event):
    """Also counts as set once another event is."""

    def __init__(self, other: threading.Event) -> None:
        super().__init__()
        self._other = other

    def is_set(self) -> bool:
        return super().is_set() or self._other.is_set()


class _ToDisplay:
    """A `Sink`."""

    def __init__(self, display: Display, after_report: Callable[[], None]) -> None:
        self._display, self._after_report = display, after_report

    def configure(self, settings: Settings) -> None:
        self._labels = ANGLE_NAMES[settings.naming]

    def open(self, topic: str, source: Source) -> None:
        """Every input is welcome."""

    def close(self, topic: str) -> None:
        """Its stream goes stale by itself."""

    def wants(self, topic: str) -> tuple[int, bool]:
        return Want.QUAT | Want.RPY, False

    def deliver(self, pair: Frames | None, batch: Batch) -> None:
        if len(batch):
            self._display.add(OWN_PIPELINE, pair, batch, self._labels)

    def report(self, statuses: list[Status]) -> None:
        self._display.report(OWN_PIPELINE, statuses)
        self._after_report()
