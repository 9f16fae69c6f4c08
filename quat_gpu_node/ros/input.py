"""One input topic of a running node: its subscription, its decoding and its counts."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cached_property

from rclpy.node import Node

from quat_gpu_node.columns import Samples, Source
from quat_gpu_node.health.losses import Losses
from quat_gpu_node.health.topic import TopicHealth
from quat_gpu_node.messages import Decoder, motion_extras
from quat_gpu_node.messages.definition import all_fields
from quat_gpu_node.outputs.corrected import corrected_extras
from quat_gpu_node.ros import definitions
from quat_gpu_node.ros.backlog import Backlog
from quat_gpu_node.ros.clock import ReceiveClock
from quat_gpu_node.ros.graph import Publishers
from quat_gpu_node.ros.inlet import Inlet
from quat_gpu_node.ros.pace import Pace
from quat_gpu_node.settings import Settings

DEPTH = 4000
"""Fast DDS holds 5,000 samples at most. With a deeper history it stalls there, and drops the newest."""
DEPTH_OF_LARGE_MESSAGES = 100


class Reader:
    """Decodes the messages of one type. Raises `InputError` if the type is unusable."""

    def __init__(self, type_name: str, field: str) -> None:
        self.type_name = type_name
        self.message_class, self._definition = definitions.load(type_name)
        self.decoder = Decoder(self._definition, field=field)
        self.source: Source = self.decoder.source
        self.backlog = Backlog(Decoder(self._definition, field=field, extras=motion_extras(self.source)))

    @cached_property
    def whole_decoder(self) -> Decoder:
        """Also gives the rest of the message, for `corrected`."""
        return Decoder(self._definition, field=self.source.field, extras=corrected_extras(self.source))

    @cached_property
    def depth(self) -> int:
        """Fewer are queued of a type that may hold a path or an image. `/tf` is never that large."""
        may_be_large = any(field.sequence for field in all_fields(self._definition).values())
        return DEPTH_OF_LARGE_MESSAGES if may_be_large and not self.source.stream_per_frame_pair else DEPTH


class Input:
    """A topic that is wanted, whether or not it can be read yet."""

    def __init__(self, topic: str, *, named: bool) -> None:
        self.topic, self.named = topic, named
        self.publishers = Publishers()
        self.reader: Reader | None = None
        self.inlet: Inlet | None = None
        self.problem = ""
        """Why it is not being read although it has a publisher."""
        self.health: TopicHealth | None = None
        self.losses = Losses()
        self.malformed = 0
        self.fault = ""
        """Why a malformed message was skipped."""
        self.published_at = time.monotonic()
        """When it was last seen to have a publisher."""

    def open(self, node: Node, settings: Settings, accept: Callable[[Source], None]) -> None:
        """Subscribe, if `accept` raises no `InputError` for the type."""
        reader = Reader(self.publishers.type_names[0], settings.field)
        accept(reader.source)
        self.reader = reader
        self.inlet = Inlet(node, self.topic, reader.message_class, reader.depth, **self._profile(settings))

    def follow(self, settings: Settings) -> bool:
        """Keep hearing all the publishers. True if the subscriptions changed."""
        return bool(self.inlet and self.publishers.ids and self.inlet.follow(**self._profile(settings)))

    def close(self) -> None:
        if self.inlet:
            self.inlet.close()
        self.reader = self.inlet = None

    def take(self, clock: ReceiveClock, pace: Pace, *, whole: bool) -> Samples | None:
        """The rows of all that has arrived, or of as much as `pace` allows."""
        assert self.inlet and self.reader
        taken = self.inlet.take(pace.most)
        pace.took(len(taken))
        if not taken:
            return None
        self.losses.see([info.get("publication_sequence_number") for _, info in taken])
        decoder = self.reader.whole_decoder if whole else self.reader.decoder
        messages, log_time_ns = [message for message, _ in taken], clock.times_ns(taken)
        samples = decoder.decode_each(messages, log_time_ns)
        self.reader.backlog.messages += messages
        self.reader.backlog.log_time_ns += log_time_ns
        if samples.malformed:
            self.malformed += samples.malformed
            self.fault = decoder.last_fault
        return samples

    def _profile(self, settings: Settings) -> dict[str, bool]:
        reliable = (
            self.publishers.reliable if settings.reliability == "auto" else settings.reliability == "reliable"
        )
        return {"reliable": reliable, "latched": self.publishers.latched}
