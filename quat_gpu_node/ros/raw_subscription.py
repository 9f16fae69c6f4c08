"""A subscription that is drained by hand, and that follows its publishers' reliability."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from quat_gpu_node.errors import InputError
from quat_gpu_node.ros.rclpy_private import Taken, taker
from quat_gpu_node.ros.session import reason_of

_HANDOVER_SECONDS = 2.0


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


class RawSubscription:
    """Serialized messages, of which the middleware keeps the latest `depth`.

    `reliable` is None to hear a publisher that has not come yet, whichever kind it turns out to be.
    Unless it `follows`, it keeps its first profile, and `follow` is never called.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        message_class: type,
        depth: int,
        *,
        reliable: bool | None,
        latched: bool,
        follows: bool = True,
    ) -> None:
        self._node, self._topic, self._class, self._depth = node, topic, message_class, depth
        self.current: list[Any] = []
        """rclpy's subscriptions. After a change they overlap for a moment, so that nothing is missed."""
        self._takers: list[Callable[[], Taken | None]] = []
        self._is_early = follows and not (latched or node.count_publishers(topic))
        """No publisher has been seen, and the first may turn out to have kept messages for it."""
        self._seen: set[tuple[int, bytes]] | None = set() if self._is_early or reliable is None else None
        self._handover_ends = 0.0
        for each in (False, True) if reliable is None else (reliable,):
            self._subscribe(reliable=each, latched=latched)

    @property
    def is_changing_over(self) -> bool:
        """While it is, `follow` must be called now and then."""
        return self._seen is not None and not self._is_early

    def take(self) -> list[Taken]:
        """What has arrived, in order, up to a full queue."""
        if self._seen is None:
            return [*islice(iter(self._takers[0], None), self._depth)]
        taken = (item for take in self._takers for item in islice(iter(take, None), self._depth))
        return _unseen(taken, self._seen)

    def follow(self, *, reliable: bool, latched: bool) -> None:
        """Move to a profile that hears all the publishers. That may change `current`."""
        now = time.monotonic()
        # Never latched a second time: that would deliver old messages again.
        latched = latched and (self._latched or self._is_early)
        if is_new := (reliable, latched) != (self.reliable, self._latched):
            self._subscribe(reliable=reliable, latched=latched and not self._latched)
        if is_new or self._is_early:
            self._seen, self._handover_ends = self._seen or set(), now + _HANDOVER_SECONDS
        elif now > self._handover_ends and len(self.current) > 1:
            self._drop(len(self.current) - 1)
        elif now > self._handover_ends + _HANDOVER_SECONDS:
            self._seen = None
        self._is_early = False

    def close(self) -> None:
        self._drop(len(self.current))

    def _drop(self, count: int) -> None:
        for _ in range(count):
            del self._takers[0]
            self._node.destroy_subscription(self.current.pop(0))

    def _subscribe(self, *, reliable: bool, latched: bool) -> None:
        profile = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        group = HiddenFromExecutors()
        with creating(f"a subscription to {self._topic}"):
            subscription = self._node.create_subscription(
                self._class, self._topic, lambda _: None, profile, callback_group=group, raw=True
            )
        self.current.append(subscription)
        self._takers.append(taker(subscription))
        self.reliable: bool = reliable
        self._latched: bool = latched


def _unseen(taken: Iterable[Taken], seen: set[tuple[int, bytes]]) -> list[Taken]:
    fresh = []
    for message, info in taken:
        if (key := (info["source_timestamp"], message)) not in seen:
            seen.add(key)
            fresh.append((message, info))
    return fresh
