"""The node's publishers: each stream's output topics, and `/diagnostics`."""

from __future__ import annotations

import socket
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile

from quat_gpu_node.columns import Batch, Frames, Source, Want
from quat_gpu_node.errors import InputError
from quat_gpu_node.health.status import Status
from quat_gpu_node.outputs.topics import CORRECTED, Output, StreamEncoder, output_prefix, outputs_for
from quat_gpu_node.ros import definitions
from quat_gpu_node.ros.inlet import HiddenFromExecutors, creating
from quat_gpu_node.ros.input import DEPTH
from quat_gpu_node.settings import Settings

MAX_FRAME_PAIRS = 256
_DEPTH_OF_LISTS = 10
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_FLUSH = Duration(seconds=1)


@dataclass
class _Stream:
    encoder: StreamEncoder
    publishers: list[tuple[Output, Publisher]]
    heard: list[tuple[Output, Publisher]] = field(default_factory=list)

    def listen(self) -> None:
        """See which outputs have a subscriber. Asked for each batch, so that a new one misses nothing."""
        self.heard = [
            item for item in self.publishers if item[0].latched or item[1].handle.get_subscription_count()
        ]


class Publishing:
    """A `Sink`. Outputs are reliable, which reaches reliable and best-effort subscribers alike."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._name = node.get_fully_qualified_name()
        self._settings = Settings()
        self._sources: dict[str, Source] = {}
        self._streams: dict[str, dict[Frames | None, _Stream]] = {}
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        for stream in self._all_streams():
            stream.encoder.naming = settings.naming

    def open(self, topic: str, source: Source) -> None:
        self._streams[topic] = (
            {} if source.stream_per_frame_pair else {None: self._advertise(topic, source, None)}
        )
        self._sources[topic] = source

    def close(self, topic: str) -> None:
        del self._sources[topic]
        for stream in self._streams.pop(topic).values():
            for _, publisher in stream.publishers:
                self._node.destroy_publisher(publisher)

    def wants(self, topic: str) -> tuple[int, bool]:
        stream = self._streams[topic].get(None)
        if stream is None:
            # Which frame pairs have come is known only after decoding.
            return Want.ALL, False
        stream.listen()
        want = Want.FLAGS
        for output, _ in stream.heard:
            want |= output.want
        return want, bool(stream.heard) and stream.heard[-1][0].name == CORRECTED.name

    def deliver(self, pair: Frames | None, batch: Batch) -> None:
        streams = self._streams[batch.topic]
        if pair is not None:
            if pair not in streams and not self._add_pair(batch.topic, pair):
                return
            streams[pair].listen()
        stream = streams[pair]
        for output, publisher in stream.heard:
            for message in stream.encoder.encode(output, batch)[0].tolist():
                publisher.handle.publish_raw(message)

    def report(self, statuses: list[Status]) -> None:
        in_root = self._name.count("/") == 1
        node_name = self._name[1:] if in_root else self._name
        array = DiagnosticArray(status=[_diagnostic(node_name, status) for status in statuses])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    def flush(self) -> None:
        """Give reliable subscribers a moment to acknowledge what was sent last."""
        publishers = [publisher for stream in self._all_streams() for _, publisher in stream.heard]
        # Stop at the first that times out: a stalled subscriber must not hold up the exit.
        all(publisher.wait_for_all_acked(_FLUSH) for publisher in (*publishers, self._diagnostics))

    def _all_streams(self) -> list[_Stream]:
        return [stream for streams in self._streams.values() for stream in streams.values()]

    def _add_pair(self, topic: str, pair: Frames) -> bool:
        streams, logger = self._streams[topic], self._node.get_logger()
        if len(streams) >= MAX_FRAME_PAIRS:
            logger.error(
                f"{topic}: only its first {MAX_FRAME_PAIRS} frame pairs are published",
                throttle_duration_sec=10,
            )
            return False
        try:
            streams[pair] = self._advertise(topic, self._sources[topic], pair)
        except InputError as error:
            logger.error(f"{topic}: {tuple(pair)} is not published: {error}")
            # With no outputs, so that it is not tried again for every batch.
            streams[pair] = _Stream(StreamEncoder(self._settings.naming), [])
        return True

    def _advertise(self, topic: str, source: Source, pair: Frames | None) -> _Stream:
        prefix, outputs = output_prefix(topic, pair, self._name), outputs_for(source)
        taken = {publisher.topic_name for stream in self._all_streams() for _, publisher in stream.publishers}
        for output in outputs:
            self._require_free(prefix + output.name, {topic, *self._sources}, taken)
        depth = _DEPTH_OF_LISTS if source.many and pair is None else DEPTH
        publishers = []
        with ExitStack() as undo:
            for output in outputs:
                publishers.append((output, self._create(output, prefix + output.name, depth)))
                undo.callback(self._node.destroy_publisher, publishers[-1][1])
            undo.pop_all()
        return _Stream(StreamEncoder(self._settings.naming), publishers)

    def _create(self, output: Output, name: str, depth: int) -> Publisher:
        message_class, _ = definitions.load(output.type_name)
        profile = _LATCHED if output.latched else depth
        with creating(f"its output {name}"):
            return self._node.create_publisher(
                message_class, name, profile, callback_group=HiddenFromExecutors()
            )

    def _require_free(self, name: str, inputs: set[str], outputs: set[str]) -> None:
        try:
            full_name = self._node.resolve_topic_name(name)
        except RuntimeError:
            raise InputError(f"its output {name!r} would not be a valid topic name") from None
        if full_name in inputs:
            raise InputError(f"its output {name} is remapped onto the input {full_name}, which would loop")
        if full_name in outputs:
            raise InputError(f"its output {full_name} is already another stream's")


def _diagnostic(node_name: str, status: Status) -> DiagnosticStatus:
    findings = {f"finding.{item.code}": f"{item.level.name}: {item.message}" for item in status.findings}
    return DiagnosticStatus(
        level=bytes([status.level]),
        name=f"{node_name}: {status.name}",
        message=status.message,
        hardware_id=socket.gethostname(),
        values=[_key_value(key, _text(value)) for key, value in (status.values | findings).items()],
    )


@lru_cache(maxsize=4096)
def _key_value(key: str, value: str) -> KeyValue:
    """Most are the same in every report, and rclpy's messages are slow to make."""
    return KeyValue(key=key, value=value)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)
