"""The node's use of TF: its subscriptions to `/tf` and `/tf_static`, and the pairs of frames it gives."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node

from quat_gpu_node.batch import NS_PER_SECOND
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.frame_pairs import MOVING_TRANSFORMS, STATIC_TRANSFORMS, frames_of_pair
from quat_gpu_node.health.counters import Connection
from quat_gpu_node.health.topic import TopicReport
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.pipeline.tf_input import transform_decoder
from quat_gpu_node.ros import definitions
from quat_gpu_node.ros.node.input_topic import DEPTH, Outputs, Sink
from quat_gpu_node.ros.node.lag import Lag
from quat_gpu_node.ros.node.receive_clock import ReceiveClock
from quat_gpu_node.ros.raw_subscription import RawSubscription
from quat_gpu_node.settings import Settings
from quat_gpu_node.tf.pair import PAIR_SOURCE


def pairs_in(settings: Settings) -> list[str]:
    return sorted(filter(frames_of_pair, {*settings.topics, *settings.reference_topics()}))


def uses_tf(settings: Settings) -> bool:
    owns = (vars(settings), *settings.per_topic.values())
    return bool(pairs_in(settings)) or any(own.get("target_frame") for own in owns)


class Transforms:
    """The node's TF input. It subscribes reliably, and to `/tf` only while static links are not enough."""

    def __init__(self, node: Node, pipeline: Pipeline, sink: Sink, clock: ReceiveClock) -> None:
        self._node, self._pipeline, self._sink, self._clock = node, pipeline, sink, clock
        try:
            self._class, definition = definitions.load("tf2_msgs/msg/TFMessage")
            self._static = self._subscribe(STATIC_TRANSFORMS, latched=True)
        except InputError as error:
            raise SettingsError(f"target_frame and tf_pairs need TF, but {error}") from None
        self._decoder = transform_decoder(definition)
        self._moving: RawSubscription | None = None
        self._outputs: dict[str, Outputs] = {}
        self._problems: dict[str, str] = {}
        """For each pair, why it cannot be published; empty if it is."""
        self._heard_ns = self._added_ns = self._watched_ns = time.monotonic_ns()
        self._lag = Lag()

    @property
    def needs_review(self) -> bool:
        return self._pipeline.tf.needs_moving_transforms != bool(self._moving)

    def review(self) -> None:
        """Follow the settings. That may change `readers`."""
        wanted = pairs_in(self._pipeline.settings)
        for name in self._problems.keys() - wanted:
            self._close_pair(name)
        for name in wanted:
            if name not in self._problems:
                self._open_pair(name)
        if self.needs_review and self._moving:
            self._moving.close()
            self._moving = None
        elif self.needs_review:
            self._moving = self._subscribe(MOVING_TRANSFORMS, latched=False)

    def readers(self) -> Iterator[tuple[Any, Callable[[int, bool], bool]]]:
        """rclpy's subscriptions, each with what reads it."""
        # Each one slows every wait. While no setting needs TF, `reports` reads it soon enough.
        if uses_tf(self._pipeline.settings):
            yield from ((each, self._read_static) for each in self._static.current)
        yield from ((each, self._read_moving) for each in (self._moving.current if self._moving else ()))

    def reports(self) -> list[TopicReport]:
        """The reports of the TF pairs. Call it once for each report."""
        self._read_static(0, False)
        behind_seconds = self._lag.report()
        if not self._problems:
            return []
        self._pipeline.tf.follow_static_pairs(self._clock.now_ns(), repeats=True)
        mismatch = next(filter(None, (each.mismatch() for each in (self._static, self._moving) if each)), "")
        topics = map(self._node.resolve_topic_name, (MOVING_TRANSFORMS, STATIC_TRANSFORMS))
        publishers = sum(map(self._node.count_publishers, topics))
        shared = Connection(
            publishers,
            reliable=True,
            silent_seconds=(self._watched_ns - self._heard_ns) / NS_PER_SECOND,
            clock_is_paused=self._clock.is_paused,
            clock_speed=self._clock.speed,
            behind_seconds=behind_seconds,
            age_seconds=(self._watched_ns - self._added_ns) / NS_PER_SECOND,
            is_of_tf=True,
        )
        reports = []
        for name, problem in self._problems.items():
            connection = shared._replace(problem=problem or mismatch)
            if self._pipeline.tf.is_static(name):
                # A static transform holds even after its publisher has gone.
                connection = connection._replace(publishers=publishers or 1, silent_seconds=0.0)
            reports.append(self._pipeline.report(name, named=True, connection=connection))
        return reports

    def count_subscribers(self) -> None:
        for outputs in self._outputs.values():
            outputs.count_subscribers()

    def watch_silence(self, now_ns: int, stall_ns: int) -> None:
        self._watched_ns = now_ns
        self._lag.see(stall_ns)
        for name, outputs in self._outputs.items():
            pair = self._pipeline.tf.pairs[name]
            is_static = self._pipeline.tf.buffer.fixed.lookup(*pair.frames)
            stale_ns = math.inf if is_static else self._clock.steady_ns(pair.lookup.stale_ns)
            outputs.watch_silence(now_ns, stale_ns, stall_ns)

    def close(self) -> None:
        for name in list(self._problems):
            self._close_pair(name)
        for subscription in filter(None, (self._static, self._moving)):
            subscription.close()

    def _read_static(self, now_ns: int, has_just_come: bool) -> bool:
        if taken := self._static.take():
            messages, infos = zip(*taken, strict=True)
            self._pipeline.tf.receive_static(self._decoder, messages, self._clock.times_ns(infos))
        return False

    def _read_moving(self, now_ns: int, has_just_come: bool) -> bool:
        if self._moving and (taken := self._moving.take(has_just_come)):
            self._heard_ns = now_ns
            messages, infos = zip(*taken)  # noqa: B905 (pairs cannot differ in length)
            self._pipeline.tf.receive_moving(self._decoder, messages, self._clock.times_ns(infos))
        return False

    def _subscribe(self, topic: str, *, latched: bool) -> RawSubscription:
        return RawSubscription(self._node, topic, self._class, DEPTH, reliable=True, latched=latched)

    def _open_pair(self, name: str) -> None:
        self._problems[name] = ""
        try:
            self._outputs[name] = self._sink.open(name, PAIR_SOURCE)
            self._pipeline.add_pair(name, self._outputs[name])
            self._node.get_logger().info(f"Reading {name} from TF")
        except InputError as error:
            self._problems[name] = str(error)
            if name in self._outputs:
                self._outputs.pop(name).close()

    def _close_pair(self, name: str) -> None:
        del self._problems[name]
        if name in self._outputs:
            self._pipeline.remove(name)
            self._outputs.pop(name).close()
        self._pipeline.forget(name)
