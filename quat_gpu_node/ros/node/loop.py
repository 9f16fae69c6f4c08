"""The node's one working thread: wait, let each input that has messages read them, and report."""

from __future__ import annotations

import ctypes
import gc
import platform
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from rclpy.node import Node

from quat_gpu_node.batch import NS_PER_SECOND
from quat_gpu_node.compute import open_device
from quat_gpu_node.errors import SettingsError
from quat_gpu_node.health.assessment import assess
from quat_gpu_node.health.findings import device_status
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.ros.node.discovery import Discovery
from quat_gpu_node.ros.node.input_topic import InputTopic, Sink
from quat_gpu_node.ros.node.receive_clock import ReceiveClock
from quat_gpu_node.ros.node.scheduler import Scheduler
from quat_gpu_node.ros.node.transforms import Transforms, uses_tf
from quat_gpu_node.ros.rclpy_private import GraphEvents, WaitSet
from quat_gpu_node.ros.session import running_thread
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.history import END_OF_TIME_NS

T = TypeVar("T")
Read = Callable[[int, bool], bool]
"""Takes an input's messages, given the steady clock's time and whether the first has only just come.

True if the input is behind, or has paused.
"""
_LONGEST_WAIT_NS = NS_PER_SECOND // 4
"""Python sees a signal only between two waits."""
_STALL_NS = 2 * _LONGEST_WAIT_NS + NS_PER_SECOND // 20
"""A longer turn of the loop than one wait and one sleep means that the node was held up."""
_IDLE_NS = NS_PER_SECOND // 5000
"""A queue probably holds several messages only if it is ready twice in a row, with a shorter wait between."""
_BATCH_WAIT_NS = NS_PER_SECOND // 10
"""The messages of a topic that nobody waits for are read this often."""
_ALARM_WAIT_NS = NS_PER_SECOND // 20
"""Under `max_tilt_deg`, silence is looked for this often."""
_MATCHING_NS = NS_PER_SECOND
"""By this long after a change of the graph, every new subscriber has been matched."""
_FLUSH_NS = NS_PER_SECOND // 2
_PAUSE_PER_REVIEW, _LONGEST_PAUSE_NS = 9, NS_PER_SECOND // 30
"""A graph that keeps changing gets a tenth of the time, unless that would hold up a new topic."""


class Loop:
    """Runs on the steady clock, so that samples and reports flow whatever `/clock` does.

    Only its thread touches the pipeline. Other threads go through `call`.
    """

    def __init__(self, node: Node, settings: Settings, sink: Sink) -> None:
        self._node, self._sink = node, sink
        self._pipeline = Pipeline(settings, open_device(settings.device, resident=True), Lookback.RECENT)
        self._first_device = self._pipeline.device.name
        self._clock = ReceiveClock(node)
        self._discovery = Discovery(node, self._pipeline, sink, self._clock)
        self._transforms: Transforms | None = None
        self._wait_set: WaitSet[Read] = WaitSet(node)
        self._scheduler = Scheduler(self._report)
        self._calls: deque[Callable[[], None]] = deque()
        self._has_ended, self._ending = False, threading.Lock()
        self._behind: dict[Read, None] = {}
        self._inputs: dict[Read, InputTopic] = {}
        self._paused: dict[Read, InputTopic] = {}
        self._batch_ns = 0
        """When those are next read."""
        self._changed_ns = self._recount_ns = 0
        """When the graph last changed, and when subscribers are next counted."""
        self._watched_ns = 0
        """When silence was last looked for."""
        self._reported_ns = 0
        """The receive clock at the last report."""
        self._woken = self._graph_changed = True
        self._review_ns = 0
        """The graph is not reviewed again before then."""
        self._change(settings)

    def run(self, stop: threading.Event, own_window: float = 0.0) -> None:
        """Work until `stop` is set, then finish what has arrived. `own_window` replaces `batch_window`."""
        try:
            for _ in self._pipeline.device.warm_up():
                if stop.is_set():
                    return
            _release_free_memory()
            # A full collection would walk through all that was imported, and hold up the samples.
            gc.freeze()
            device = self._pipeline.device
            self._node.get_logger().info("; ".join([f"Computing on {device.name}", *device.notes]))
            with self._following_the_graph():
                self._work(stop, own_window)
            self._flush()
        finally:
            with self._ending:
                self._has_ended = True
            self._answer_calls()
            self._wait_set.close()

    def call(self, work: Callable[[Pipeline], T]) -> T:
        """From another thread: do the work between two batches, and give its result or raise its error."""
        future: Future[T] = Future()

        def answer() -> None:
            try:
                if self._has_ended:
                    raise SettingsError("the node is stopping")
                future.set_result(work(self._pipeline))
            except Exception as error:  # The caller raises it.
                future.set_exception(error)

        with self._ending:
            if self._has_ended:
                answer()
            else:
                self._calls.append(answer)
                self._wake()
        return future.result()

    def change(self, settings: Settings) -> None:
        """From another thread: take new settings, or raise `SettingsError`."""
        self.call(lambda _: self._change(settings))

    def stopped_inputs(self) -> list[str]:
        """On the loop's thread: the topics and pairs whose last sample is out of date."""
        now_ns = self._clock.now_ns()
        pairs = [name for name, pair in self._pipeline.tf.pairs.items() if pair.explain_silence(now_ns)]
        return [topic for topic, input in self._discovery.inputs.items() if input.has_stopped] + pairs

    def close(self) -> None:
        """End every subscription and output."""
        self._discovery.close()
        self._clock.close()
        if self._transforms:
            self._transforms.close()

    def _work(self, stop: threading.Event, own_window: float) -> None:
        wait, behind, scheduler = self._wait_set.wait, self._behind, self._scheduler
        due_ns = attend_ns = now_ns = 0
        ready: list[Read] = []
        while True:
            if now_ns >= due_ns or self._woken:
                if stop.is_set():
                    return
                if now_ns >= attend_ns or self._woken:
                    attend_ns = self._attend()
                    window = own_window or self._pipeline.settings.batch_window
                if now_ns >= scheduler.due_ns and (not ready or now_ns >= scheduler.late_ns):
                    scheduler.take_turn()
                due_ns = 0 if self._woken else min(attend_ns, scheduler.due_ns)
            before, waiting_ns = ready, time.monotonic_ns()
            ready = wait(0 if behind or waiting_ns > due_ns else due_ns - waiting_ns)
            now_ns = time.monotonic_ns()
            was_idle = now_ns - waiting_ns > _IDLE_NS
            if behind:
                before = ready = [*{**behind, **dict.fromkeys(ready)}]
                behind.clear()
                was_idle = False
            elif window and ready:
                self._sleep(window, stop)
                before = ready = wait(0)
                now_ns, was_idle = time.monotonic_ns(), False
            if now_ns >= self._recount_ns:
                self._count_subscribers(now_ns)
            for read in ready:
                if read(now_ns, was_idle or read not in before):
                    self._set_aside(read, now_ns)

    def _count_subscribers(self, now_ns: int) -> None:
        """Often at first, and then ever more seldom: the graph shows a subscriber before it is matched."""
        since_ns = now_ns - self._changed_ns
        self._recount_ns = now_ns + min(since_ns // 2, _MATCHING_NS)
        for input in self._discovery.inputs.values():
            input.count_subscribers(may_pause=since_ns > _MATCHING_NS)
        if self._transforms:
            self._transforms.count_subscribers()

    def _set_aside(self, read: Read, now_ns: int) -> None:
        """An input that is behind is read again at once, and one that has paused with the next batches."""
        input = self._inputs[read]
        if input.paused_at is None:
            self._behind[read] = None
            return
        if not self._paused:
            self._batch_ns, self._woken = now_ns + _BATCH_WAIT_NS, True
        self._paused[read] = input
        self._wait_set.leave_out(self._paused)

    def _read_paused(self, *, resumes: bool) -> None:
        """With `resumes`, each one's next message is read as it comes, which also measures its delay."""
        now_ns, count = time.monotonic_ns(), len(self._paused)
        self._batch_ns = now_ns + _BATCH_WAIT_NS
        for read, input in list(self._paused.items()):
            if read(now_ns, False) and input.paused_at is None:
                self._behind[read] = None
            if resumes or input.paused_at is None:
                input.paused_at = None
                del self._paused[read]
        if len(self._paused) < count:
            self._wait_set.leave_out(self._paused)

    def _attend(self) -> int:
        """Run the periodic work, except for the report. Returns its next due time."""
        self._woken = False
        now_ns = time.monotonic_ns()
        if self._paused and (now_ns >= self._batch_ns or self._graph_changed or self._calls):
            self._read_paused(resumes=self._graph_changed or bool(self._calls))
        self._answer_calls()
        self._watch_silence(now_ns)
        if self._graph_changed:
            self._changed_ns = self._recount_ns = now_ns
            if now_ns >= self._review_ns:
                self._graph_changed = False
                self._discovery.review()
                if self._transforms:
                    self._transforms.review()
                self._watch_inputs()
                done_ns = time.monotonic_ns()
                self._review_ns = done_ns + min((done_ns - now_ns) * _PAUSE_PER_REVIEW, _LONGEST_PAUSE_NS)
        latest_ns = self._review_ns if self._graph_changed else now_ns + self._longest_wait_ns
        return min(latest_ns, self._batch_ns) if self._paused else latest_ns

    def _watch_silence(self, now_ns: int) -> None:
        since_ns, self._watched_ns = now_ns - (self._watched_ns or now_ns), now_ns
        stall_ns = since_ns if since_ns > _STALL_NS else 0
        for input in self._discovery.inputs.values():
            input.watch_silence(now_ns, stall_ns)
        if self._transforms:
            self._transforms.watch_silence(now_ns, stall_ns)

    def _sleep(self, seconds: float, stop: threading.Event) -> None:
        """In short parts, since alarms must repeat, and a signal's handler sets `stop` on this thread."""
        longest = _LONGEST_WAIT_NS / NS_PER_SECOND
        while seconds > longest and not stop.is_set():
            time.sleep(longest)
            self._watch_silence(time.monotonic_ns())
            seconds -= longest
        time.sleep(min(seconds, longest))

    def _report(self) -> Iterator[None]:
        self._clock.refresh()
        self._read_paused(resumes=True)
        self._watch_silence(time.monotonic_ns())
        # A row's match may be among the messages that are still to be read.
        read_until_ns, self._reported_ns = 0 if self._behind else self._reported_ns, self._clock.now_ns()
        self._pipeline.expire(self._reported_ns, read_until_ns)
        if self._discovery.needs_review() or (self._transforms and self._transforms.needs_review):
            self._graph_changed = self._woken = True
        yield
        reports = []
        for input in self._discovery.listed():
            if topic := self._pipeline.topics.get(input.topic):
                yield from topic.feed.in_steps()
            if self._discovery.inputs.get(input.topic) is input:
                reports.append(input.report())
                yield
        if self._transforms:
            reports += self._transforms.reports()
        statuses = [report.status for report in assess(reports).topics]
        yield
        self._sink.report(
            [device_status(self._pipeline.device, self._first_device, len(statuses)), *statuses]
        )

    def _flush(self) -> None:
        # A flood never ends, so what has arrived gets only so long.
        deadline_ns = time.monotonic_ns() + _FLUSH_NS
        self._count_subscribers(self._changed_ns)
        self._read_paused(resumes=True)
        waiting = deque({**self._behind, **dict.fromkeys(self._wait_set.wait(0))})
        while waiting and (now_ns := time.monotonic_ns()) < deadline_ns:
            if (read := waiting.popleft())(now_ns, False):
                waiting.append(read)
        self._pipeline.tf.end()
        self._pipeline.expire(END_OF_TIME_NS)
        for input in self._discovery.inputs.values():
            input.drop_waiting()
        for _ in self._report():
            pass

    def _change(self, settings: Settings) -> None:
        if not self._transforms and uses_tf(settings):
            self._transforms = Transforms(self._node, self._pipeline, self._sink, self._clock)
        self._pipeline.change(settings)
        has_limit = any(own.get("max_tilt_deg") for own in (vars(settings), *settings.per_topic.values()))
        self._longest_wait_ns = _ALARM_WAIT_NS if has_limit else _LONGEST_WAIT_NS
        self._graph_changed = True

    def _watch_inputs(self) -> None:
        self._read_paused(resumes=True)
        self._inputs = {input.read: input for input in self._discovery.inputs.values()}
        readers: list[tuple[Any, Read]] = [
            (each, read)
            for read, input in self._inputs.items()
            if input.is_reading
            for subscription in input.subscriptions
            for each in subscription.current
        ]
        # Transforms are read first, so that fewer samples have to wait for them.
        self._wait_set.watch([*(self._transforms.readers() if self._transforms else ()), *readers])

    def _answer_calls(self) -> None:
        while self._calls:
            self._calls.popleft()()

    def _wake(self) -> None:
        self._woken = True
        self._wait_set.wake()

    @contextmanager
    def _following_the_graph(self) -> Iterator[None]:
        events = GraphEvents(self._node)

        def follow() -> None:
            while events.wait():
                self._graph_changed = True
                self._wake()

        with closing(events), running_thread("graph", follow, events.stop):
            yield


def _release_free_memory() -> None:
    """The shader compiler frees tens of megabytes, which glibc would keep for the life of the process."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
