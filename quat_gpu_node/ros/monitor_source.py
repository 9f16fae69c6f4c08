"""The monitor's input: a running node if there is one, else a pipeline of its own that publishes nothing."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from rclpy.node import Node

from quat_gpu_node.batch import Batch, Kind, Source, Want
from quat_gpu_node.column_names import VECTOR_UNITS
from quat_gpu_node.health.status import Status
from quat_gpu_node.pipeline import Delivery
from quat_gpu_node.ros.node.parameters import in_full
from quat_gpu_node.ros.node_client import SECONDS_BETWEEN_LOOKS, Display, NodeClient
from quat_gpu_node.ros.session import ros_node
from quat_gpu_node.settings import Settings

OWN_PIPELINE = "own pipeline (nothing is published)"
_SECONDS_TO_LOOK_FOR_A_NODE = 2.0
# What ROS would log comes as findings, and would spoil the terminal view.
_QUIET = ["--ros-args", "--disable-rosout-logs", "--disable-stdout-logs", "--disable-external-lib-logs"]


def fill_display(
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
        client = NodeClient(node, node_name and "/" + node_name.strip("/"))
        if not node_name and not _finds_a_node(client, stop):
            _compute(node, Settings(), display, stop, client.has_reports)
        client.run(display, stop)


def _finds_a_node(client: NodeClient, stop: threading.Event) -> bool:
    deadline = time.monotonic() + _SECONDS_TO_LOOK_FOR_A_NODE
    while time.monotonic() < deadline:
        if client.has_reports() or stop.wait(SECONDS_BETWEEN_LOOKS):
            return True
    return False


def _compute(
    node: Node, settings: Settings, display: Display, stop: threading.Event, node_found: Callable[[], bool]
) -> None:
    # Imported here, so that following a node needs no compute device.
    from quat_gpu_node.ros.node.loop import Loop

    # The monitor reads at its own rate, whatever batch_window the user has set.
    settings = in_full(node, replace(settings, batch_window=Settings().batch_window))
    display.start_afresh(OWN_PIPELINE)
    done = _Either(stop)
    sink = _ToDisplay(display, lambda: done.set() if node_found() else None)
    with closing(Loop(node, settings, sink)) as loop:
        loop.run(done, SECONDS_BETWEEN_LOOKS)


class _Either(threading.Event):
    """Also counts as set once another event is."""

    def __init__(self, other: threading.Event) -> None:
        super().__init__()
        self._other = other

    def is_set(self) -> bool:
        return super().is_set() or self._other.is_set()


class _ToDisplay:
    """A `Sink` that passes the loop's results to the display."""

    def __init__(self, display: Display, after_report: Callable[[], None]) -> None:
        self._display, self._after_report = display, after_report

    def open(self, topic: str, source: Source, *, latched: bool = False) -> _TopicToDisplay:
        return _TopicToDisplay(self._display, topic, source)

    def report(self, statuses: list[Status]) -> None:
        self._display.report(OWN_PIPELINE, statuses)
        self._after_report()


class _TopicToDisplay:
    """The `Outputs` of one input."""

    has_subscribers = True

    def __init__(self, display: Display, topic: str, source: Source) -> None:
        self._display, self._topic, self._source = display, topic, source

    @property
    def delivery(self) -> Delivery:
        with_vectors = self._source.kind is Kind.IMU and self._display.wants_vectors(
            OWN_PIPELINE, self._topic
        )
        return Delivery(Want.QUAT | Want.RPY | Want.VECTORS * with_vectors, on_batch=self._show)

    def count_subscribers(self) -> None:
        """Do nothing: the display is the only subscriber."""

    def watch_silence(self, now_ns: int, stale_ns: float, lag_ns: int) -> None:
        """Do nothing: the display shows silence from the statuses."""

    def close(self) -> None:
        """Do nothing: the display marks a silent stream as stale."""

    def _show(self, batch: Batch) -> None:
        for pair, rows in batch.streams(self._source):
            self._display.add(OWN_PIPELINE, pair, rows)
        if self.delivery.want & Want.VECTORS and batch.samples.extras.keys() & VECTOR_UNITS:
            self._display.add_vectors(OWN_PIPELINE, batch)
