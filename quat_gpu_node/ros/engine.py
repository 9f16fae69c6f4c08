"""The live loop: wait, take all that has arrived, run one batch, deliver."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rclpy.node import Node

from quat_gpu_node.columns import NS_PER_SECOND, Batch, Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.ros.chores import ROUND_NS, Chores
from quat_gpu_node.ros.clock import ReceiveClock
from quat_gpu_node.ros.pace import Pace
from quat_gpu_node.ros.reporter import Reporter
from quat_gpu_node.ros.roster import Roster
from quat_gpu_node.ros.sink import Sink
from quat_gpu_node.ros.static_transforms import StaticTransforms
from quat_gpu_node.ros.waiter import Waiter
from quat_gpu_node.settings import Settings

_FLUSH_NS = 2 * NS_PER_SECOND
_END_OF_TIME_NS = 2**62


class Engine:
    """Runs on the steady clock, so that samples and reports flow whatever `/clock` does."""

    def __init__(self, node: Node, settings: Settings, sink: Sink) -> None:
        self._node, self._sink = node, sink
        self._pipeline = Pipeline(settings, open_device(settings.device, resident=True))
        self._roster = Roster(node, self._pipeline, sink)
        self._reporter = Reporter(self._pipeline)
        self._clock = ReceiveClock(node)
        self._pace = Pace(ROUND_NS)
        self._transforms: StaticTransforms | None = None
        self._waiter: Waiter[str | None] = Waiter(node, ())
        self._lock = threading.Lock()
        self.change(settings)
        node.get_logger().info(f"Computing on {self._pipeline.device.name}")

    def run(self, stop: threading.Event, own_window: float = 0.0) -> None:
        """Work until `stop` is set, then finish what has arrived. `own_window` replaces `batch_window`."""
        chores = Chores(self._review)
        while not stop.is_set():
            now_ns = time.monotonic_ns()
            if now_ns >= chores.due_ns:
                with self._lock:
                    chores.take_turn()
                    self._follow_roster()
                now_ns = time.monotonic_ns()
            ready = self._waiter.wait(max(0, chores.late_ns - now_ns))
            window = own_window or self._pipeline.settings.batch_window
            if ready and window and not self._pace.behind:
                time.sleep(window)
                ready = self._waiter.wait(0)
            if ready:
                with self._lock:
                    self._step(ready)
        with self._lock:
            # A flood never ends, so what has arrived gets only so long.
            deadline_ns = time.monotonic_ns() + _FLUSH_NS
            while (ready := self._waiter.wait(0)) and time.monotonic_ns() < deadline_ns:
                self._step(ready)
                if not self._pace.behind:
                    break
            self._expire(_END_OF_TIME_NS)
            self._roster.settle_losses()
            for _ in self._report():
                pass
            self._waiter.close()

    def change(self, settings: Settings) -> None:
        """Take new settings between two batches, from any thread; or raise `SettingsError`."""
        with self._lock:
            owns = (vars(settings), *settings.per_topic.values())
            if not self._transforms and any(own.get("target_frame") for own in owns):
                self._transforms = StaticTransforms(self._node)
                self._roster.changed = True
            self._pipeline.change(settings)
            for input in self._roster.inputs.values():
                self._reporter.keep_up(input)
            self._sink.configure(settings)
            self._retry_waiting()

    @contextmanager
    def between_batches(self) -> Iterator[Pipeline]:
        """The pipeline, for another thread to work on while no batch runs."""
        with self._lock:
            yield self._pipeline

    def _step(self, ready: list[str | None]) -> None:
        """`ready` holds topics, and None for `/tf_static`."""
        if None in ready and self._transforms:
            self._pipeline.learn_transforms(self._transforms.take(self._clock))
            self._retry_waiting()
        topics = {topic for topic in ready if topic is not None}
        self._pace.start(len(ready))
        want, corrected = self._wants(topics)
        arrived = {}
        for topic in topics:
            # Rows that may wait for TF keep all their columns, in case those are wanted by then.
            whole = topic in corrected or bool(self._pipeline.tracks[topic].settings.target_frame)
            samples = self._roster.inputs[topic].take(self._clock, self._pace, whole=whole)
            if samples is not None:
                arrived[topic] = samples
        self._deliver(self._pipeline.process(arrived, want, corrected))
        self._pace.finish()

    def _wants(self, topics: Iterable[str]) -> tuple[int, list[str]]:
        """What must be computed for these topics, and for those whose held rows may come out with them."""
        want, corrected = Want.RPY, []  # Health measures how near to lock a sample came.
        for topic in (*topics, *self._pipeline.comparing):
            bits, whole = self._sink.wants(topic)
            want |= bits
            if whole:
                corrected.append(topic)
        return want, corrected

    def _deliver(self, batches: list[Batch]) -> None:
        for batch in batches:
            health = self._roster.inputs[batch.topic].health
            for pair, stream in batch.streams(self._pipeline.tracks[batch.topic].source):
                self._sink.deliver(pair, stream)
                if health and not batch.corrected:
                    health.count(pair, stream)

    def _retry_waiting(self) -> None:
        if waiting := self._pipeline.take_waiting():
            self._deliver(self._pipeline.process(waiting, *self._wants(waiting)))

    def _expire(self, now_ns: int) -> None:
        self._deliver(self._pipeline.expire(now_ns, self._wants(())[0]))

    def _review(self, report: bool) -> Iterator[None]:
        self._clock.refresh()
        for input in self._roster.review(thorough=report):
            self._reporter.keep_up(input)
            yield
        self._expire(self._clock.now_ns())
        if report:
            yield from self._report()

    def _report(self) -> Iterator[None]:
        statuses = yield from self._reporter.statuses(self._roster.listed())
        self._sink.report(statuses)

    def _follow_roster(self) -> None:
        if self._roster.changed:
            self._roster.changed = False
            inlets = [(input.inlet, input.topic) for input in self._roster.inputs.values() if input.inlet]
            everything = [*inlets, (self._transforms.inlet, None)] if self._transforms else inlets
            self._waiter.close()
            self._waiter = Waiter(
                self._node, ((s, owner) for inlet, owner in everything for s in inlet.subscriptions)
            )
