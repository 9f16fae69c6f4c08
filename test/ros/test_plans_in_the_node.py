"""The node's own inputs and publishers, over real DDS, give what a pipeline without plans gives."""

import pytest

pytest.importorskip("rclpy")

import time
from collections import defaultdict
from contextlib import closing

from rclpy.node import Node
from support.borrowed_types import TF_CARRIER, load
from support.ros import LATCHED, PATIENCE, RELIABLE
from support.scenario import COMPANIONS, SOURCES, TYPES, BarePipeline, events, settings_with, without_plans

from quat_gpu_node.outputs.topics import output_prefix, outputs_for
from quat_gpu_node.ros import definitions
from quat_gpu_node.ros.node.loop import Loop
from quat_gpu_node.ros.node.publishers import Publishers
from quat_gpu_node.ros.node.receive_clock import ReceiveClock
from quat_gpu_node.ros.raw_subscription import RawSubscription
from quat_gpu_node.ros.rclpy_private import taker


class RunningNode:
    """The node's loop, turned by hand so that each event is complete before the next."""

    def __init__(self, node, robot, monkeypatch):
        self.now_ns, self.heard, self._robot = 0, defaultdict(lambda: defaultdict(list)), robot
        self._taken, self._counted_ns, take = 0, 0, RawSubscription.take

        def counted_take(*arguments):
            self._taken += len(taken := take(*arguments))
            return taken

        monkeypatch.setattr(RawSubscription, "take", counted_take)
        monkeypatch.setattr(ReceiveClock, "now_ns", lambda _: self.now_ns)
        monkeypatch.setattr(ReceiveClock, "times_ns", lambda _, infos: [self.now_ns] * len(infos))
        self._outputs = Publishers(node, {})
        self.loop = Loop(node, settings_with({}), self._outputs)
        self.loop._scheduler.due_ns = 2**62
        self._inputs = {
            topic: robot.create_publisher(load(name)[0], topic, RELIABLE) for topic, name in TYPES.items()
        }
        for topic, (_, name) in COMPANIONS.items():
            self._inputs[topic] = robot.create_publisher(load(name)[0], topic, RELIABLE)
        self._inputs["/tf"] = robot.create_publisher(TF_CARRIER, "/tf", RELIABLE)
        self._inputs["/tf_static"] = robot.create_publisher(TF_CARRIER, "/tf_static", LATCHED)
        self._subscriptions = {}
        for name in SOURCES:
            self._listen(name, ())

    def send(self, topic, sent):
        count = self._taken + len(sent)
        for message in sent:
            self._inputs[topic].publish(message)
        self.turn_until(lambda: self._taken >= count)

    def subscribe(self, name, outputs):
        self._listen(name, outputs)
        self.settle()

    def zero(self, what):
        self.loop._pipeline.clear_zero() if what == "none" else self.loop._pipeline.zero(what)

    def change(self, settings):
        self.loop._change(settings)
        self.settle()

    def report(self):
        self.loop._reported_ns = self.now_ns
        for _ in self.loop._report():
            pass

    def settle(self):
        """Wait until DDS has matched everything, and the loop has counted its subscribers since."""

        def is_matched():
            topics = self.loop._pipeline.settings.topics
            inputs = {*topics, "/tf", "/tf_static", *(COMPANIONS if "/gyro" in topics else ())}
            return (
                not self.loop._graph_changed
                and self._outputs._inputs.keys() == {*topics}
                and all(
                    each.get_subscription_count() == (name in inputs) for name, each in self._inputs.items()
                )
                and all(
                    topic.count_subscribers() == ((name, topic.output) in self._subscriptions)
                    for name in topics
                    for topic in self._outputs._inputs[name].streams[None].topics
                )
            )

        self.turn_until(is_matched)
        matched_ns = time.monotonic_ns()
        self.turn_until(lambda: self._counted_ns > matched_ns)

    def turn_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            self.loop._attend()
            ready, now_ns = self.loop._wait_set.wait(10**6), time.monotonic_ns()
            if now_ns >= self.loop._recount_ns:
                self.loop._count_subscribers(now_ns)
                self._counted_ns = now_ns
            for read in ready:
                read(now_ns, False)

    def has_caught_up(self, right):
        """A latched topic keeps one message, so only its latest state is sure to arrive."""
        for (name, output), subscription in self._subscriptions.items():
            heard, expected = self.heard[name][output.name], right[name][output.name]
            heard += (message for message, _ in iter(taker(subscription), None))
            if len(heard) < len(expected) and not output.latched:
                return False
            if output.latched and expected and not (heard and heard[-1].startswith(expected[-1])):
                return False
        return True

    def _listen(self, name, wanted):
        for output in outputs_for(SOURCES[name]):
            is_wanted, topic = output.latched or output.name in wanted, output_prefix(name) + output.name
            if is_wanted and (name, output) not in self._subscriptions:
                qos = LATCHED if output.latched else RELIABLE
                subscription = self._robot.create_subscription(load(output.type_name)[0], topic, print, qos)
                self._subscriptions[name, output] = subscription
            elif not is_wanted and (name, output) in self._subscriptions:
                self._robot.destroy_subscription(self._subscriptions.pop((name, output)))


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_events_gives_what_a_pipeline_without_plans_gives(robot, monkeypatch, seed):
    monkeypatch.setattr(definitions, "load", load)
    node, others, right = Node("quat_gpu_node"), Node("others"), BarePipeline()
    running = RunningNode(node, others, monkeypatch)
    try:
        with closing(running.loop), running.loop._following_the_graph():
            running.settle()
            for method, running.now_ns, *arguments in events(seed, 80):
                with without_plans():
                    getattr(right, method)(running.now_ns, *arguments)
                getattr(running, method)(*arguments)
                running.turn_until(lambda: running.has_caught_up(right.heard))
    finally:
        node.destroy_node(), others.destroy_node()
    for name, source in SOURCES.items():
        plain = [output.name for output in outputs_for(source) if not output.latched]
        assert any(right.heard[name][output] for output in plain), name
        for output in plain:
            # DDS may pad a message.
            pairs = zip(running.heard[name][output], right.heard[name][output], strict=True)
            assert all(heard.startswith(expected) for heard, expected in pairs), (name, output)
