"""The limits by which measurements are judged."""

from __future__ import annotations

from dataclasses import dataclass
from math import radians

from quat_gpu_node.settings import Settings


@dataclass(frozen=True)
class Thresholds:
    """SI units, unless a name says otherwise. A pair holds the limits of a warning and of an error."""

    # Time.
    late_s: float = 0.5
    """The longest time between a sensor's stamp and its arrival."""
    other_clock_s: float = 60.0
    """Times that are further apart are of different clocks."""
    rare_share: float = 0.05
    """A flaw in less than this share of the samples, or of the time, needs no action."""
    outage_s: float = 10.0
    outage_share: float = 0.25
    """A sensor without an orientation for so long, or for so much of a recording, has failed."""
    startup_s: float = 30.0
    """A robot may take so long to start."""
    restart_s: float = 1.0
    """After a longer silence, an IMU's driver may have been restarted, so the node audits it afresh."""
    frame_names: int = 8
    """A topic with more names in its `frame_id` uses that field for something else."""

    # The orientation alone.
    tf_squared_length: float = 0.01
    """tf2 refuses a quaternion whose squared length is this far from 1."""
    return_step: float = radians(2)
    """A step of this size that the next one undoes is noise."""
    returns: int = 10
    returns_period_s: float = 0.11
    """The fewest such steps that count, and the longest period at which motion does not look like them."""
    gross_deg: float = 45.0
    held_steps: int = 8
    """So many changes of the quaternion, each after the same wait, show that its value is held."""
    held_s: float = 0.09
    """A quaternion that is held for less than this is harmless."""
    relative_rms_deg: tuple[float, float] = (20.0, 45.0)
    few_unmatched: int = 4
    few_unmatched_share: float = 0.005
    """The share of unmatched samples that is only a note, as two streams never start and end together."""
    upright_deg: float = 45.0
    """An axis that never leaned further than this may be the vertical one."""

    # Against a fleet.
    fleet_others: int = 2
    fleet_share_without: float = 0.34
    fleet_steady_hz: float = 4.0
    """A stream is expected if so many recordings have it, at this rate, and at most that share does not."""
    fleet_slow_share: float = 0.6


LIMITS = Thresholds()
LIMIT_PREFIX = "limit."
"""Of the values on `/diagnostics` that are `limits_of` a topic's settings."""


def limits_of(settings: Settings) -> dict[str, float]:
    """The limits that are settings, and that the monitor shows."""
    names = ("dropout_seconds", "max_tilt_deg", "gravity_tolerance_deg", "drift_deg_per_min")
    return {name: getattr(settings, name) for name in names}
