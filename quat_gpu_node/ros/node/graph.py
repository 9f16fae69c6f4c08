"""What the ROS graph says: which topics to take, and who publishes them."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import describe
from quat_gpu_node.outputs.topics import is_default_name, is_our_node
from quat_gpu_node.ros import definitions

_UNKNOWN_NODE = "_NODE_NAME_UNKNOWN_"
_SECONDS_TO_NAME_A_NODE = 2.0


@dataclass(frozen=True)
class TopicPublishers:
    """A topic's publishers at one moment."""

    ids: frozenset[bytes] = frozenset()
    type_names: tuple[str, ...] = ()
    reliable: bool = True
    """Whether all the publishers are reliable."""
    latched: bool = False
    """Whether all the publishers keep their last messages for late subscribers."""
    ours: bool | None = False
    """Whether one is an instance of this node. None until discovery has named each one's node."""


class Graph:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._unnamed_since: dict[str, float] = {}
        self._is_instance = lru_cache(maxsize=1024)(self._ask_if_instance)
        self._types: dict[str, list[str]] = {}

    def list_topics(self) -> None:
        """Read the list that `default_topics` and `only_type` answer from."""
        self._types = dict(self._node.get_topic_names_and_types())

    def only_type(self, topic: str) -> str:
        """The type that all its subscribers and publishers use; empty if there is not just one."""
        type_names = self._types.get(topic, [])
        return type_names[0] if len(type_names) == 1 else ""

    def default_topics(self) -> list[str]:
        """The topics in the node's namespace that hold one orientation a message."""
        namespace = self._node.get_namespace().rstrip("/") + "/"
        return [
            topic
            for topic, type_names in self._types.items()
            if any(map(_is_default_type, type_names))
            and topic.startswith(namespace)
            and "/_" not in topic
            and is_default_name(topic, self._types)
            and self._is_not_remapped(topic)
        ]

    def publishers(self, topic: str) -> TopicPublishers:
        endpoints = self._node.get_publishers_info_by_topic(topic)
        profiles = [endpoint.qos_profile for endpoint in endpoints]
        return TopicPublishers(
            frozenset(bytes(endpoint.endpoint_gid) for endpoint in endpoints),
            tuple(sorted({endpoint.topic_type for endpoint in endpoints})),
            all(profile.reliability == ReliabilityPolicy.RELIABLE for profile in profiles),
            bool(profiles)
            and all(profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for profile in profiles),
            self._any_is_ours(topic, endpoints),
        )

    def _is_not_remapped(self, topic: str) -> bool:
        try:
            return bool(self._node.resolve_topic_name(topic) == topic)
        except RuntimeError:
            # A plain DDS program can publish under a name that ROS cannot subscribe to.
            return False

    def _any_is_ours(self, topic: str, endpoints: list[Any]) -> bool | None:
        named = [endpoint for endpoint in endpoints if endpoint.node_name != _UNKNOWN_NODE]
        if any(self._is_instance(e.node_name, e.node_namespace, bytes(e.endpoint_gid)) for e in named):
            return True
        if len(named) == len(endpoints):
            self._unnamed_since.pop(topic, None)
            return False
        # Bridges and plain DDS programs never get a node's name, so do not wait for ever.
        since = self._unnamed_since.setdefault(topic, time.monotonic())
        return None if time.monotonic() - since < _SECONDS_TO_NAME_A_NODE else False

    def _ask_if_instance(self, name: str, namespace: str, _publisher_id: bytes) -> bool:
        """Whether a node is an instance of ours. Its outputs show that, even if one of them is remapped."""
        try:
            topics = self._node.get_publisher_names_and_types_by_node(name, namespace)
        except RuntimeError:
            # It has gone, or it is a bridge or a plain DDS program whose name ROS would not allow.
            return False
        return is_our_node(topics, f"{namespace.rstrip('/')}/{name}")


@lru_cache(maxsize=1024)
def _is_default_type(type_name: str) -> bool:
    try:
        return describe(definitions.load(type_name)[1]).by_default
    except InputError:
        return False
