"""A subscription that is drained by hand, and that follows its publishers' reliability."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from quat_gpu_node.errors import InputError
from quat_gpu_node.ros.session import reason_of

_HANDOVER_SECONDS = 2.0

Taken = tuple[bytes, dict[str, Any]]
"""A serialized message, and what the middleware knows of it."""


class HiddenFromExecutors(ReentrantCallbackGroup):
    """An executor neither waits on what is in this group, nor keeps it from being destroyed."""

    def can_execute(self, entity: object) -> bool:
        return False


@contextmanager
def creating(what: str) -> Iterator[None]:
    """Round the making of a publisher or subscription, so that one topic's failure is an `InputError`."""
    try:
        yield
    # The middleware's refusals and a type's missing libraries have no narrower class in common.
    except Exception as error:
        raise InputError(f"ROS cannot create {what}: {reason_of(error)}") from error


class Inlet:
    """The middleware's history, `depth` messages deep, is the only queue."""

    def __init__(
        self, node: Node, topic: str, message_class: type, depth: int, *, reliable: bool, latched: bool
    ) -> None:
        self._node, self._topic, self._class, self._depth = node, topic, message_class, depth
        self.reliable, self._latched = reliable, latched
        self.subscriptions = [self._subscribe()]
        """The last is the current one. The others overlap with it for a moment, so that nothing is missed."""
        self._seen: set[tuple[int, bytes]] | None = None
        self._handover_ends = 0.0

    def take(self, most: int | None = None) -> list[Taken]:
        """What has arrived, in order, up to `most` messages or a full queue."""
        taken: list[Taken] = []
        for subscription in self.subscriptions:
            take_message, message_class = subscription.handle.take_message, self._class
            for _ in range((most or self._depth) - len(taken)):
                if (item := take_message(message_class, True)) is None:
                    break
                taken.append(item)
        return taken if self._seen is None else _unseen(taken, self._seen)

    def follow(self, *, reliable: bool, latched: bool) -> bool:
        """Move to a profile that hears all the publishers. True if `subscriptions` changed."""
        now, count = time.monotonic(), len(self.subscriptions)
        if reliable != self.reliable or (self._latched and not latched):
            # Never latched again: that would deliver old messages a second time.
            self.reliable, self._latched = reliable, False
            self.subscriptions.append(self._subscribe())
            self._seen, self._handover_ends = self._seen or set(), now + _HANDOVER_SECONDS
        elif now > self._handover_ends and count > 1:
            self._drop(count - 1)
        elif now > self._handover_ends + _HANDOVER_SECONDS:
            self._seen = None
        return len(self.subscriptions) != count

    def close(self) -> None:
        self._drop(len(self.subscriptions))

    def _drop(self, count: int) -> None:
        for _ in range(count):
            self._node.destroy_subscription(self.subscriptions.pop(0))

    def _subscribe(self) -> Any:
        profile = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if self._latched else DurabilityPolicy.VOLATILE,
        )
        group = HiddenFromExecutors()
        with creating(f"a subscription to {self._topic}"):
            return self._node.create_subscription(
                self._class, self._topic, lambda _: None, profile, callback_group=group, raw=True
            )


def _unseen(taken: list[Taken], seen: set[tuple[int, bytes]]) -> list[Taken]:
    fresh = []
    for message, info in taken:
        if (key := (info["source_timestamp"], message)) not in seen:
            seen.add(key)
            fresh.append((message, info))
    return fresh
