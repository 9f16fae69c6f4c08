"""Following running nodes, through their diagnostics and their `batch` and `vectors` topics."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node, NodeNameNonExistentError
from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import PointCloud2

from quat_gpu_node.angles import AngleConvention
from quat_gpu_node.batch import Batch, Frames
from quat_gpu_node.errors import InputError
from quat_gpu_node.health.status import Status
from quat_gpu_node.outputs.cloud_reader import CloudReader
from quat_gpu_node.outputs.topics import BATCH, VECTORS, output_prefix
from quat_gpu_node.ros import diagnostics
from quat_gpu_node.ros.raw_subscription import RawSubscription

SECONDS_BETWEEN_LOOKS = 0.025
_DEPTH = 2000
_DEPTH_OF_DIAGNOSTICS = 200


class Display(Protocol):
    """What the monitor shows."""

    def start_afresh(self, waiting: str) -> None: ...
    def add(self, node: str, pair: Frames | None, batch: Batch) -> None: ...
    def wants_vectors(self, node: str, topic: str) -> bool: ...
    def add_vectors(self, node: str, batch: Batch) -> None: ...
    def report(self, node: str, statuses: Sequence[Status]) -> None: ...


@dataclass
class _BatchTopic:
    """A subscription to one stream's `batch` or `vectors` topic."""

    node: str
    is_pair: bool
    has_vectors: bool
    subscription: RawSubscription
    reader: CloudReader


class NodeClient:
    """Subscribes best effort, so that a node never waits for it, and drains on a timer, to wake seldom."""

    def __init__(self, node: Node, only: str) -> None:
        """`only` is a node's full name, or empty for every instance."""
        self._node, self._only = node, only
        self._diagnostics = self._subscribe(diagnostics.TOPIC, DiagnosticArray, _DEPTH_OF_DIAGNOSTICS)
        self._batch_topics: dict[str, _BatchTopic] = {}
        self._reports: dict[str, list[Status]] = {}
        self._other = ""
        """An instance that was passed over, since a wrong name should lead to a right one."""

    def has_reports(self) -> bool:
        """Take in the diagnostics, and say whether any of an instance are still to be shown."""
        for message, _ in self._diagnostics.take():
            name, statuses = diagnostics.decode(message)
            if name and self._only in ("", name):
                self._reports[name] = statuses
            else:
                self._other = self._other or name
        return bool(self._reports)

    def run(self, display: Display, stop: threading.Event) -> None:
        self._wait(display, stop)
        while not stop.is_set():
            while self.has_reports():
                name, statuses = self._reports.popitem()
                display.report(name, statuses)
                self._follow(name, statuses[1:], display)
            for batch_topic, followed in self._batch_topics.items():
                try:
                    for batch in followed.reader.read(
                        [message for message, _ in followed.subscription.take()]
                    ):
                        if followed.has_vectors:
                            display.add_vectors(followed.node, batch)
                        else:
                            display.add(followed.node, _pair(batch, batch_topic, followed), batch)
                except InputError:
                    continue  # Someone else's cloud, or the first of a new convention.
            time.sleep(SECONDS_BETWEEN_LOOKS)

    def _wait(self, display: Display, stop: threading.Event) -> None:
        """Clear the display, and say there what is missing until an instance reports."""
        waiting = f"waiting for {self._only or 'the node'} in ROS domain {self._node.context.get_domain_id()}"
        while True:
            display.start_afresh(waiting + (f", where {self._other} runs" if self._other else ""))
            if self.has_reports() or stop.wait(SECONDS_BETWEEN_LOOKS):
                return

    def _follow(self, name: str, inputs: list[Status], display: Display) -> None:
        """Subscribe to the clouds that a node publishes now. It sends vectors only to a subscriber."""
        namespace, _, short_name = name.rpartition("/")
        try:
            published = self._node.get_publisher_names_and_types_by_node(short_name, namespace or "/")
        except NodeNameNonExistentError:
            return
        prefixes = {output_prefix(status.name, None, name): status for status in inputs}
        wanted = {
            prefix + VECTORS.name
            for prefix, status in prefixes.items()
            if display.wants_vectors(name, status.name)
        }
        clouds = [
            topic
            for topic, types in published
            if BATCH.type_name in types and (topic in wanted or not topic.endswith("/" + VECTORS.name))
        ]
        for gone in [
            topic
            for topic, followed in self._batch_topics.items()
            if followed.node == name and topic not in clouds
        ]:
            self._batch_topics.pop(gone).subscription.close()
        for cloud in clouds:
            prefix = max((prefix for prefix in prefixes if cloud.startswith(prefix)), key=len, default="")
            # A cloud under the node's name with no status yet is of a new input. Any other was remapped.
            if cloud not in self._batch_topics and (prefix or not cloud.startswith(name + "/")):
                is_pair = bool(prefix) and cloud != prefix + BATCH.name
                # A latched pose may never come again, and only a reliable subscriber is sure to get it.
                profiles = (info.qos_profile for info in self._node.get_publishers_info_by_topic(cloud))
                latched = {profile.durability for profile in profiles} == {DurabilityPolicy.TRANSIENT_LOCAL}
                subscription = self._subscribe(cloud, PointCloud2, _DEPTH, latched=latched)
                reader = CloudReader(prefixes[prefix].name if prefix else cloud)
                self._batch_topics[cloud] = _BatchTopic(name, is_pair, cloud in wanted, subscription, reader)
            if cloud in self._batch_topics:
                # Nothing says whose a remapped cloud is, so it takes the first convention that is stated.
                whose = [prefixes[prefix]] if prefix else inputs
                stated = next((status.values for status in whose if "euler" in status.values), {})
                self._batch_topics[cloud].reader.convention = AngleConvention.from_settings(stated)

    def _subscribe(
        self, topic: str, message_class: type, depth: int, *, latched: bool = False
    ) -> RawSubscription:
        return RawSubscription(self._node, topic, message_class, depth, reliable=latched, latched=latched)


def _pair(batch: Batch, batch_topic: str, followed: _BatchTopic) -> Frames | None:
    """The frame pair of a cloud. The child frame comes from the end of the topic's name."""
    if not followed.is_pair:
        return None
    parent = batch.samples.frames[0]
    child = batch_topic.removeprefix(output_prefix(batch.topic, parent, followed.node))
    return Frames(parent.frame_id, child.removesuffix("/" + BATCH.name))
