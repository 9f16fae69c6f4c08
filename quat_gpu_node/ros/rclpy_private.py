"""Every use of what rclpy does not make public: its handles, its wait set, and rcl's graph events.

An executor costs several times all the rest of a sample's work, and rclpy offers no event for a change of
the graph. So this file is the one to check against a new ROS release.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Container, Iterable
from functools import partial
from typing import Any, Generic, TypeVar

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription

T = TypeVar("T")
Taken = tuple[bytes, dict[str, Any]]
"""A serialized message, and what the middleware knows of it."""
ARGUMENT_ERRORS = (_rclpy.RCLError, _rclpy.RCLInvalidROSArgsError, _rclpy.UnknownROSArgsError)


def parameter_overrides(node: Node) -> dict[str, Any]:
    """The parameters given at start-up, declared or not."""
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def taker(subscription: Subscription) -> Callable[[], Taken | None]:
    """What takes the next serialized message, or gives None if there is none."""
    return partial(subscription.handle.take_message, subscription.msg_type, True)


def sender(publisher: Publisher) -> Callable[[bytes], None]:
    """What publishes a serialized message."""
    send: Callable[[bytes], None] = publisher.handle.publish_raw
    return send


def subscriber_counter(publisher: Publisher) -> Callable[[], int]:
    count: Callable[[], int] = publisher.handle.get_subscription_count
    return count


class WaitSet(Generic[T]):
    """Waits for many subscriptions at once, on one thread. Any thread may `wake` it."""

    def __init__(self, node: Node) -> None:
        self._context = node.context.handle
        self._guard = _rclpy.GuardCondition(self._context)
        self._pairs: list[tuple[Any, T]] = []
        self._handles: list[Any] = []
        self._owners: dict[int, T] = {}
        self._set = _rclpy.WaitSet(0, 1, 0, 0, 0, 0, self._context)

    def watch(self, owners: Iterable[tuple[Subscription, T]]) -> None:
        """Wait for these subscriptions from now on, each paired with what `wait` gives for it."""
        self._pairs = pairs = [(subscription.handle, owner) for subscription, owner in owners]
        self.leave_out(())
        self._owners = {handle.pointer: owner for handle, owner in pairs}
        self._set.destroy_when_not_in_use()
        self._set = _rclpy.WaitSet(len(pairs), 1, 0, 0, 0, 0, self._context)

    def leave_out(self, owners: Container[T]) -> None:
        """Do not wait for these owners' subscriptions, until the next call or `watch`."""
        self._handles = [handle for handle, owner in self._pairs if owner not in owners]

    def wait(self, timeout_ns: int) -> list[T]:
        """The owners that have a message; none if the time ran out or it was woken."""
        wait_set = self._set
        wait_set.clear_entities()
        for handle in self._handles:
            wait_set.add_subscription(handle)
        wait_set.add_guard_condition(self._guard)
        wait_set.wait(timeout_ns)
        return [*map(self._owners.__getitem__, wait_set.get_ready_entities("subscription"))]

    def wake(self) -> None:
        self._guard.trigger_guard_condition()

    def close(self) -> None:
        self._set.destroy_when_not_in_use()
        self._guard.destroy_when_not_in_use()


class GraphEvents:
    """Waits, on one thread, until a node, publisher or subscription comes or goes."""

    def __init__(self, node: Node) -> None:
        # rcl's C interface is public, and rclpy's own library leads to the copy of it that is in use.
        rcl, pointer = ctypes.CDLL(_rclpy.__file__), ctypes.c_void_p
        rcl.rcl_node_get_graph_guard_condition.restype = pointer
        graph_guard = pointer(rcl.rcl_node_get_graph_guard_condition(pointer(node.handle.pointer)))
        self._guard = _rclpy.GuardCondition(node.context.handle)
        self._set = _rclpy.WaitSet(0, 2, 0, 0, 0, 0, node.context.handle)
        self._add_graph_guard = partial(
            rcl.rcl_wait_set_add_guard_condition, pointer(self._set.pointer), graph_guard, None
        )

    def wait(self) -> bool:
        """True after a change; False after `stop`."""
        self._set.clear_entities()
        self._set.add_guard_condition(self._guard)
        self._add_graph_guard()
        self._set.wait(-1)
        return not self._set.is_ready("guard_condition", 0)

    def stop(self) -> None:
        self._guard.trigger_guard_condition()

    def close(self) -> None:
        self._set.destroy_when_not_in_use()
        self._guard.destroy_when_not_in_use()
