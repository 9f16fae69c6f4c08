"""The setting `publish_tf`: an input's `corrected` messages as transforms, unless they break the tree.

It first listens for 2 s. It stops while another publisher gives the frame a parent, or if it would make a
loop.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from struct import Struct

from rclpy.node import Node

from quat_gpu_node.batch import NS_PER_SECOND, Frames, Kind, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.finding import Finding
from quat_gpu_node.frame_pairs import MOVING_TRANSFORMS, STATIC_TRANSFORMS, plain_name
from quat_gpu_node.health.catalog import finding
from quat_gpu_node.messages import NO_QUATERNION, Decoder, describe
from quat_gpu_node.messages.encoder import Template
from quat_gpu_node.outputs.corrected import corrected_extras, corrected_type
from quat_gpu_node.outputs.topics import CORRECTED, Sender
from quat_gpu_node.pipeline import Consumer, Delivery
from quat_gpu_node.ros import definitions
from quat_gpu_node.ros.qos_overrides import publisher_profile
from quat_gpu_node.ros.raw_subscription import HiddenFromExecutors, RawSubscription, creating
from quat_gpu_node.ros.rclpy_private import sender
from quat_gpu_node.settings import Settings
from quat_gpu_node.tf.cache import CACHE_NS
from quat_gpu_node.tf.chain import ascent

_DEFAULT_WORLD = "odom"
_DEPTH = 1000
_LISTENING_NS = 2 * NS_PER_SECOND
"""Nothing is sent until the other publishers have had this long to be heard."""
_MOST_FRAMES = 10_000
_FOR_EVER_NS = 2**62
_STAMP, _POSE = Struct("<iI"), Struct("<7d")
_STAMP_OFFSET = 8


class Broadcaster:
    """A `Consumer` that adds the broadcast to another. It reads all of TF before each transform it sends."""

    def __init__(
        self, node: Node, source: Source, outputs: Consumer, settings: Callable[[], Settings]
    ) -> None:
        type_name = corrected_type(source)
        if not type_name or source.many or not type_name.endswith(("Imu", "Odometry", "Stamped")):
            raise InputError(f"publish_tf needs an Imu, odometry or one stamped pose, not {source.type_name}")
        self._outputs, self._settings = outputs, settings
        _, definition = definitions.load(type_name)
        own = describe(definition)
        position = {name: path for name, path in corrected_extras(own).items() if name == "position"}
        self._decoder = Decoder(definition, field=NO_QUATERNION, extras={**position, "quat": own.field})
        self._is_imu = own.kind is Kind.IMU
        self._sender = Sender(replace(CORRECTED, type_name=type_name), self._broadcast)
        self._of_outputs: Delivery | None = None

        tf_class, tf_definition = definitions.load("tf2_msgs/msg/TFMessage")
        self._tf_decoder = Decoder(tf_definition)
        self._subscriptions: list[tuple[RawSubscription, int]] = []
        """Each with how long what it hears holds."""
        with ExitStack() as opened:
            for topic, holds_ns in ((STATIC_TRANSFORMS, _FOR_EVER_NS), (MOVING_TRANSFORMS, CACHE_NS)):
                is_static = topic == STATIC_TRANSFORMS
                subscription = RawSubscription(
                    node, topic, tf_class, _DEPTH, reliable=True, latched=is_static
                )
                opened.callback(subscription.close)
                self._subscriptions.append((subscription, holds_ns))
            profile = publisher_profile(node, MOVING_TRANSFORMS, _DEPTH)
            with creating(f"a publisher of {MOVING_TRANSFORMS}"):
                publisher = node.create_publisher(
                    tf_class, MOVING_TRANSFORMS, profile, callback_group=HiddenFromExecutors()
                )
            opened.callback(node.destroy_publisher, publisher)
            self.close = opened.pop_all().close
        self._send = sender(publisher)
        self._sent: deque[bytes] = deque(maxlen=_DEPTH)
        """Those that have not come back on `/tf` yet."""
        self._parents: dict[str, tuple[str, int]] = {}
        """The parent that others give each frame, and until when that holds, on the steady clock."""
        self._starts_ns = time.monotonic_ns() + _LISTENING_NS
        self.refusal: Finding | None = None
        """Why the latest transform was not sent."""

    @property
    def delivery(self) -> Delivery:
        if self._outputs.delivery is not self._of_outputs:
            self._of_outputs = self._outputs.delivery
            self._delivery = Delivery.to((*self._of_outputs.senders, self._sender))
        return self._delivery

    def _broadcast(self, corrected: bytes) -> None:
        ((frames, read),), now_ns = self._decoder.row_readers(corrected), time.monotonic_ns()
        sec, nanosec, *pose = read(corrected)
        parent, child = self._ends(frames)
        self._listen(now_ns)
        self.refusal = self._why_not(parent, child, now_ns)
        if not self.refusal and now_ns >= self._starts_ns and any(pose[-4:]):
            head, numbers = _head(parent, child), _POSE.pack(*[0.0] * (7 - len(pose)), *pose)
            stamp = _STAMP.pack(sec, nanosec)
            self._sent.append(head[:_STAMP_OFFSET] + stamp + head[_STAMP_OFFSET + len(stamp) :] + numbers)
            self._send(self._sent[-1])

    def _ends(self, frames: Frames) -> tuple[str, str]:
        settings = self._settings()
        if self._is_imu:
            return plain_name(settings.output_world_frame or _DEFAULT_WORLD), plain_name(frames.frame_id)
        body = (
            frames.child_frame_id or settings.output_frame or settings.target_frame or settings.source_frame
        )
        return plain_name(frames.frame_id), plain_name(body)

    def _listen(self, now_ns: int) -> None:
        for subscription, holds_ns in self._subscriptions:
            for message, _ in subscription.take():
                if message in self._sent:
                    self._sent.remove(message)
                    continue
                for (parent, child), _ in self._tf_decoder.row_readers(message):
                    known_until_ns = self._parents.get(child := plain_name(child), ("", 0))[1]
                    self._parents[child] = plain_name(parent), max(now_ns + holds_ns, known_until_ns)
        if len(self._parents) > _MOST_FRAMES:
            self._parents = {child: known for child, known in self._parents.items() if known[1] > now_ns}

    def _why_not(self, parent: str, child: str, now_ns: int) -> Finding | None:
        def parent_of(frame: str) -> str | None:
            other, until_ns = self._parents.get(frame, (None, 0))
            return other if until_ns > now_ns else None

        if not (parent and child):
            return finding(
                "tf_refused", "unnamed", setting="output_frame" if parent else "output_world_frame"
            )
        if other := parent_of(child):
            root = ascent(child, parent_of)[0][-1]
            is_taken = parent in ascent(child, parent_of)[0]
            return finding("tf_refused", "taken" * is_taken, child=child, other=other, root=root)
        if child in ascent(parent, parent_of)[0]:
            return finding("tf_refused", "loop", parent=parent, child=child)
        return None


@lru_cache(maxsize=256)
def _head(parent: str, child: str) -> bytes:
    """A `TFMessage` of one transform, up to its numbers."""
    return bytes(Template().constant("I", 1).header(parent).text(child).constant("d"))
