"""Waiting for many subscriptions at once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

T = TypeVar("T")


class Waiter(Generic[T]):
    """The bare wait set under rclpy's executors, which cost several times all the rest of a sample's work."""

    def __init__(self, node: Node, owners: Iterable[tuple[Any, T]]) -> None:
        """`owners` pairs each subscription with what `wait` gives for it."""
        pairs = list(owners)
        self._handles = [subscription.handle for subscription, _ in pairs]
        self._owners = {subscription.handle.pointer: owner for subscription, owner in pairs}
        # The guard is never triggered. It is there because an empty set cannot be waited on.
        self._guard = None if pairs else rclpy_implementation.GuardCondition(node.context.handle)
        self._set = rclpy_implementation.WaitSet(len(pairs), int(not pairs), 0, 0, 0, 0, node.context.handle)

    def wait(self, timeout_ns: int) -> list[T]:
        """The owners that have a message; none if the time ran out."""
        wait_set = self._set
        wait_set.clear_entities()
        for handle in self._handles:
            wait_set.add_subscription(handle)
        if self._guard:
            wait_set.add_guard_condition(self._guard)
        wait_set.wait(timeout_ns)
        return [self._owners[pointer] for pointer in wait_set.get_ready_entities("subscription")]

    def close(self) -> None:
        self._set.destroy_when_not_in_use()
        if self._guard:
            self._guard.destroy_when_not_in_use()
