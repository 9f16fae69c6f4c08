"""ROS's `qos_overrides.<topic>.<publisher or subscription>.<policy>` parameters.

rclpy's own option would declare parameters for every output while the node runs, and would hold a
subscription to the profile that it had first.

The topic is its full name after remapping, and durations are in nanoseconds. An override wins over the
setting `reliability`.
"""

from __future__ import annotations

import re
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, LivelinessPolicy, QoSProfile, ReliabilityPolicy

from quat_gpu_node.errors import SettingsError
from quat_gpu_node.ros.rclpy_private import parameter_overrides

PREFIX = "qos_overrides."
_CHOICES = {
    "durability": DurabilityPolicy,
    "history": HistoryPolicy,
    "liveliness": LivelinessPolicy,
    "reliability": ReliabilityPolicy,
}
_DURATIONS = ("deadline", "lifespan", "liveliness_lease_duration")
_POLICY = "|".join(["depth", *_CHOICES, *_DURATIONS])
_NAME = re.compile(
    rf"qos_overrides\.(?P<topic>/[^.]+)\.(?P<kind>publisher|subscription)\.(?P<policy>{_POLICY})"
)
_DEEPEST = 2**31 - 1
"""The largest depth, which DDS holds in 32 bits."""


def checked_overrides(node: Node) -> dict[str, object]:
    """The overrides among the node's start-up parameters. Raises `SettingsError` for a wrong value."""
    given = {name: value for name, value in parameter_overrides(node).items() if _NAME.fullmatch(name)}
    for name, value in given.items():
        _parse(name, value)
    return given


def policies_for(node: Node, kind: str, topic: str) -> dict[str, Any]:
    """The overridden policies of a "publisher" or "subscription", as keywords of `QoSProfile`."""
    wanted = str(node.resolve_topic_name(topic)), kind
    return {
        match["policy"]: _parse(name, value)
        for name, value in parameter_overrides(node).items()
        if (match := _NAME.fullmatch(name)) and match.group("topic", "kind") == wanted
    }


def publisher_profile(node: Node, topic: str, depth: int, *, latched: bool = False) -> QoSProfile:
    """A reliable profile, with the topic's overrides laid over it."""
    durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    return QoSProfile(**{"depth": depth, "durability": durability, **policies_for(node, "publisher", topic)})


def _parse(name: str, value: object) -> object:
    policy = name.rpartition(".")[2]
    if policy in _CHOICES:
        choices = {each.name.lower(): each for each in _CHOICES[policy] if each.name != "UNKNOWN"}
        if isinstance(value, str) and value in choices:
            return choices[value]
        expected = f"one of {', '.join(choices)}"
    elif policy in _DURATIONS:
        if type(value) is int and value >= 0:
            return Duration(nanoseconds=value)
        expected = "a whole number of nanoseconds"
    else:
        if type(value) is int and 0 <= value <= _DEEPEST:
            return value
        expected = f"a whole number from 0 to {_DEEPEST}"
    raise SettingsError(f"{name} must be {expected}, not {value!r}")
