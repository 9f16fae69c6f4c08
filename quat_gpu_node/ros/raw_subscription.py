"""A subscription that is drained by hand, and that follows its publishers' reliability."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import (
    DurabilityPolicy,
    HistoryPolicy,
    QoSCompatibility,
    QoSProfile,
    ReliabilityPolicy,
    qos_check_compatible,
)

from quat_gpu_node.errors import InputError
from quat_gpu_node.ros.qos_overrides import policies_for
from quat_gpu_node.ros.rclpy_private import Taken, taker
from quat_gpu_node.ros.session import reason_of

_HANDOVER_SECONDS = 2.0


class HiddenFromExecutors(ReentrantCallbackGroup):
    """An executor neither waits on what is in this group, nor keeps it from being destroyed."""

    def can_execute(self, entity: object) -> bool:
        return False


@contextmanager
def creating(what: str) -> Iterator[None]:
    """Turn a failure to create a publisher or subscription into an `InputError` for that topic."""
    try:
        yield
    # The middleware's refusals and a type's missing libraries have no narrower class in common.
    except Exception as error:
        raise InputError(f"ROS cannot create {what}: {reason_of(error)}") from error


class RawSubscription:
    """Serialized messages, of which the middleware keeps the latest `depth`.

    The topic's `qos_overrides` win over every policy that is asked for here.
    """

    def __init__(
        self, node: Node, topic: str, message_class: type, depth: int, *, reliable: bool, latched: bool
    ) -> None:
        self._node, self._topic, self._class, self._depth = node, topic, message_class, depth
        self._overrides = policies_for(node, "subscription", topic)
        self.reliable, self._latched = self._is_reliable(reliable), latched
        self.current = [self._subscribe(reliable=reliable, latched=latched)]
        """rclpy's subscriptions. After a change they overlap for a moment, so that nothing is missed."""
        self._takers = [taker(self.current[0])]
        self._seen: set[tuple[int, bytes]] | None = None
        self._handover_ends = 0.0
        self._is_early = False
        self._best_effort: Any = None

    def await_publisher(self, *, of_either_kind: bool) -> None:
        """Prepare for a first publisher that may be latched or best effort. `follow` it once it is known."""
        self._is_early, self._seen = True, set()
        if of_either_kind and "reliability" not in self._overrides:
            # It only queues until then. Reading it beside the reliable one could change the messages' order.
            self._best_effort = self._subscribe(reliable=False, latched=False)

    @property
    def is_changing_over(self) -> bool:
        """Whether old and new subscriptions overlap. Meanwhile, `follow` must be called now and then."""
        return self._seen is not None and not self._is_early

    @property
    def overridden_depth(self) -> int | None:
        """How many messages the user lets wait, if `qos_overrides` says."""
        keeps_all = self._overrides.get("history") == HistoryPolicy.KEEP_ALL
        return sys.maxsize if keeps_all else self._overrides.get("depth")

    def mismatch(self) -> str:
        """Why `qos_overrides` keeps a publisher from being heard; empty if it does not."""
        for publisher in self._node.get_publishers_info_by_topic(self._topic) if self._overrides else ():
            verdict, reason = qos_check_compatible(publisher.qos_profile, self.current[-1].qos_profile)
            if verdict == QoSCompatibility.ERROR:
                reason = reason.replace("ERROR: ", "").rstrip("; ")
                return f"its qos_overrides do not fit the publisher {publisher.node_name}: {reason}"
        return ""

    def take(self, only_first: bool = False) -> list[Taken]:
        """What has arrived, in order, up to a full queue. `only_first` may save asking an empty queue."""
        if self._seen is None:
            if only_first:
                return [first] if (first := self._takers[0]()) else []
            return [*islice(iter(self._takers[0], None), self._depth)]
        taken = (item for take in self._takers for item in islice(iter(take, None), self._depth))
        return _unseen(taken, self._seen)

    def follow(self, *, reliable: bool, latched: bool) -> None:
        """Move to a profile that hears all the publishers. That may change `current`."""
        now, reliable = time.monotonic(), self._is_reliable(reliable)
        # Never latched a second time: that would deliver old messages again.
        latched = latched and (self._latched or self._is_early)
        if is_new := (reliable, latched) != (self.reliable, self._latched):
            self.reliable, self._latched = reliable, latched and not self._latched
            if self._best_effort and not (reliable or latched):
                subscription, self._best_effort = self._best_effort, None
            else:
                subscription = self._subscribe(reliable=reliable, latched=self._latched)
            self.current.append(subscription)
            self._takers.append(taker(subscription))
        self._drop_best_effort()
        if is_new or self._is_early:
            self._seen, self._handover_ends = self._seen or set(), now + _HANDOVER_SECONDS
        elif now > self._handover_ends and len(self.current) > 1:
            self._drop(len(self.current) - 1)
        elif now > self._handover_ends + _HANDOVER_SECONDS:
            self._seen = None
        self._is_early = False

    def close(self) -> None:
        self._drop(len(self.current))
        self._drop_best_effort()

    def _is_reliable(self, wanted: bool) -> bool:
        policy = self._overrides.get("reliability")
        return wanted if policy is None else bool(policy == ReliabilityPolicy.RELIABLE)

    def _drop_best_effort(self) -> None:
        if self._best_effort:
            self._node.destroy_subscription(self._best_effort)
            self._best_effort = None

    def _drop(self, count: int) -> None:
        for _ in range(count):
            del self._takers[0]
            self._node.destroy_subscription(self.current.pop(0))

    def _subscribe(self, *, reliable: bool, latched: bool) -> Any:
        policies = {
            "depth": self._depth,
            "reliability": ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            "durability": DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        }
        profile = QoSProfile(**policies | self._overrides)
        group = HiddenFromExecutors()
        with creating(f"a subscription to {self._topic}"):
            return self._node.create_subscription(
                self._class, self._topic, lambda _: None, profile, callback_group=group, raw=True
            )


def _unseen(taken: Iterable[Taken], seen: set[tuple[int, bytes]]) -> list[Taken]:
    fresh = []
    for message, info in taken:
        if (key := (info["source_timestamp"], message)) not in seen:
            seen.add(key)
            fresh.append((message, info))
    return fresh
