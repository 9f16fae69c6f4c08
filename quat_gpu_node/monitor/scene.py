"""All that a view shows. The page gets it as JSON, under these names."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.health.status import Level


@dataclass
class Episode:
    """A time spent in gimbal lock, or near it."""

    locked: bool
    start: float
    seconds: float
    margin: float
    """The closest approach to the pole, in radians."""


@dataclass
class StreamView:
    id: int
    name: str
    frame: str
    labels: Sequence[str]
    """Of the angles about X, Y and Z."""
    has_orientation: bool
    rows: Array
    """`ROW`s. Live, only those that were asked for."""
    samples: int
    """How many there have been, so also where to ask from next."""
    rate: float | None
    lost: str
    """Empty if unknown, and with ≥ in front if it is a lower bound."""
    lock_episodes: str
    convention: str
    """What gravity and the gyro say of an IMU's orientation; empty for other streams."""
    settings: str | None
    """Those that differ from the defaults; None until they are known."""
    age: float = 0.0
    """Seconds since the last sample came."""
    stale: bool = False
    overlaid: bool = False
    """A report opens with it drawn."""
    episodes: list[Episode] = field(default_factory=list)


@dataclass
class Note:
    """A finding, and whose it is."""

    about: str
    level: Level
    message: str
    age: float = 0.0
    """Seconds since it stopped being reported."""


@dataclass
class Scene:
    source: str
    """Where the numbers come from."""
    device: str
    streams: list[StreamView]
    """A view opens on the first."""
    notes: list[Note]
    """The worst first."""
    degrees: bool = True
    run: str = ""
    """Differs each time the monitor starts, so that a page knows to forget what it has."""

    def to_json(self) -> str:
        """Rows are their bytes in base64. There is no "<", so it can stand inside a script element."""
        return json.dumps(self, default=_plain, separators=(",", ":")).replace("<", "\\u003c")


def _plain(value: object) -> object:
    return base64.b64encode(value.tobytes()).decode() if isinstance(value, np.ndarray) else vars(value)
