"""All that decides what becomes of a topic's rows, as one value that never changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from quat_gpu_node.batch import Batch, Frames, Source, Want
from quat_gpu_node.compute import FallbackDevice
from quat_gpu_node.compute.device import Quaternion
from quat_gpu_node.health.role import has_steps
from quat_gpu_node.outputs.topics import CORRECTED, Sender
from quat_gpu_node.pipeline.comparison import Reference
from quat_gpu_node.pipeline.continuity import Continuity, SignKeeper
from quat_gpu_node.pipeline.frame_rotations import FrameRotations
from quat_gpu_node.pipeline.zeroing import Zero
from quat_gpu_node.plan import PlanCache
from quat_gpu_node.records import SampleLog
from quat_gpu_node.settings import Settings
from quat_gpu_node.tf.buffer import Buffer
from quat_gpu_node.tf.chain import FixedTree


class Delivery(NamedTuple):
    """Where a topic's results go."""

    want: int = Want.FLAGS
    """The `Want` bits of the results that are used."""
    corrected: bool = False
    """Whole messages in the output frames are wanted too. They come as a second batch that is marked so."""
    on_batch: Callable[[Batch], None] | None = None
    """It may keep the batches."""
    senders: tuple[Sender, ...] = ()
    """The outputs to encode, each with what publishes one of its messages."""

    @staticmethod
    def to(senders: tuple[Sender, ...]) -> Delivery:
        want = Want.FLAGS
        for output, _ in senders:
            want |= output.want
        return Delivery(want, any(output.name == CORRECTED.name for output, _ in senders), None, senders)


class Consumer(Protocol):
    @property
    def delivery(self) -> Delivery:
        """Where the results go. It is read for every batch, so it may change at any time."""


@dataclass(frozen=True, eq=False)
class Description:
    """A topic's settings, rotations and delivery. It holds the plans, which depend on nothing else.

    To change anything, make another with `replace`. That starts without plans, so none can be out of date.
    """

    topic: str
    source: Source
    settings: Settings
    device: FallbackDevice
    delivery: Delivery
    fixed: FixedTree
    log: SampleLog
    """Gets the rows with their results, for health and zeroing."""
    logs_matrices: bool
    uses_plans: bool
    """Its batches are small and frequent, as in the node."""
    may_be_placeholder: bool = False
    """It is an IMU that has sent no quaternion but the identity so far."""
    reference: Reference | None = None
    """Gets the results, if other streams are `relative_to` this one."""
    zero_at_first: str = "none"
    """What a stream that has no zero yet takes as zero at its first valid row."""
    zeros: Mapping[Frames | None, Zero] = field(default_factory=dict)
    alignments: Mapping[Frames | None, Quaternion] = field(default_factory=dict)
    """Under `relative_to`, what makes each stream's zero fall at the same instant as the reference's."""
    headings: Mapping[int, float] = field(default_factory=dict)
    """Under `fuse`, the degrees that turn each run's world so that the robot's yaw starts at 0."""
    streams: defaultdict[Frames | None, Continuity] = field(default_factory=lambda: defaultdict(Continuity))
    corrected_signs: SignKeeper = field(default_factory=SignKeeper)
    plans: PlanCache = field(default_factory=PlanCache, init=False)

    @cached_property
    def has_steps(self) -> bool:
        return has_steps(self.topic, self.source, self.settings)

    @cached_property
    def rotations(self) -> FrameRotations:
        return FrameRotations(
            self.source, self.settings, self.fixed, self.zeros, self.alignments, self.headings
        )


class TopicState:
    """Holds a topic's description for all the parts of its path."""

    def __init__(self, description: Description, consumer: Consumer, buffer: Buffer) -> None:
        self.description, self._consumer, self._buffer = description, consumer, buffer

    def refreshed(self) -> Description:
        """The description, with the consumer's present delivery and the present static transforms."""
        d, delivery = self.description, self._consumer.delivery
        if d.delivery != delivery or d.fixed is not self._buffer.fixed:
            d = self.change(delivery=delivery, fixed=self._buffer.fixed)
        return d

    def change(self, **changes: Any) -> Description:
        self.description = replace(self.description, **changes)
        return self.description

    def wants_positions(self) -> bool:
        delivery = self._consumer.delivery
        return delivery.corrected or bool(delivery.want & Want.POSE)
