"""What the pipeline and the node tell health of a topic, besides its samples."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.finding import Finding


@dataclass
class RelativeAngles:
    """The total angle between a stream and the one that it is `relative_to`, in radians."""

    matched: int = 0
    sum_of_squares: float = 0.0
    worst: float = 0.0

    @property
    def rms(self) -> float:
        return math.sqrt(self.sum_of_squares / self.matched) if self.matched else math.nan

    def add(self, angles: Array) -> None:
        self.matched += len(angles)
        self.sum_of_squares += float(np.square(angles).sum())
        self.worst = float(angles.max(initial=self.worst))


class TfFault(NamedTuple):
    """Transforms of one link that were refused, or that contradict each other."""

    kind: Literal["own_parent", "not_unit", "repeated_stamp", "second_publisher"]
    parent: str
    child: str
    transforms: int
    seconds: float = 0.0
    """For `second_publisher`, how far apart the stamps of the two are."""


@dataclass
class TopicCounters:
    """Totals of a topic's messages and samples that gave no result."""

    lost: int = 0
    """Samples that were still waiting when their topic or comparison ended."""
    overflowed: int = 0
    """Samples that left a full queue for TF."""
    malformed: int = 0
    why_malformed: str = ""
    unmatched: int = 0
    """Samples for whose stamps the `relative_to` stream has no orientation."""
    waiting: int = 0
    """Samples that wait for a transform that is missing or overdue."""
    unmounted: int = 0
    """Samples whose transform never came."""
    why_unmounted: str = ""
    at_tf_edge: int = 0
    """Samples just before a moving link's first transform, or just after its last."""
    silent_link: str = ""
    """Why a pair of frames gives no samples now."""
    lacks_gyro: bool = False
    """Under `fuse`, the gyro has read only zeros although the sensor has tilted."""
    tf_faults: list[TfFault] = field(default_factory=list)
    """What is wrong with the links that its pair or its mount uses. Live, in the last ten seconds."""
    agreement: RelativeAngles = field(default_factory=RelativeAngles)


class FrameState(NamedTuple):
    """What the pipeline knows of a topic's output frames."""

    is_zeroed: bool
    unnamed: tuple[str, ...]
    """The settings that must name a rotated frame before `corrected` can go out."""
    corrected_was_asked: bool


class Connection(NamedTuple):
    """A subscription's state."""

    publishers: int
    type_names: tuple[str, ...] = ()
    """The types with which the topic is published."""
    problem: str = ""
    """Why the topic is not read; empty if it is."""
    reliable: bool | None = None
    """Whether the subscription is reliable; None if there is no subscription."""
    hears_all: bool = True
    silent_seconds: float = 0.0
    lost: int = 0
    lost_is_lower_bound: bool = True
    node_name: str = ""
    """The name of the node that subscribes, if its settings are parameters."""
    clock_is_paused: bool = False
    clock_speed: float = 1.0
    """Below 1 in a slow simulation."""
    behind_seconds: float = 0.0
    """How far the node itself has lately been behind."""
    age_seconds: float = math.inf
    """How long the node has wanted the topic."""
    is_of_tf: bool = False
    findings: tuple[Finding, ...] = ()
    """What only the node knows, of its companions and of its broadcast."""

    @property
    def unexplained_silence(self) -> float:
        """The seconds of silence that neither the node's own delay nor a slow simulation explains."""
        return max(self.silent_seconds - self.behind_seconds, 0.0) * self.clock_speed
