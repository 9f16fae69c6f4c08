"""How far back findings look: seconds in the node, and everything in a recording."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Lookback:
    """The size of each memory of the checks. None is no limit."""

    RECENT: ClassVar[Lookback]
    WHOLE: ClassVar[Lookback]

    is_live: bool
    """A full memory drops its oldest entries. Otherwise it keeps some that are evenly spread."""
    reports: int | None
    """For how many reports an event is shown, so that nothing flickers."""
    window_sets: int | None
    """For how many sets of an IMU's windows, however slowly those come, an outage is reported."""
    episodes: int
    latencies: int
    windows: int
    """Seconds of an IMU, for the fits."""
    segments: int
    drift_estimates: int


Lookback.RECENT = Lookback(
    is_live=True,
    reports=5,
    window_sets=2,
    episodes=1,
    latencies=5,
    windows=30,
    segments=10,
    drift_estimates=1,
)
Lookback.WHOLE = Lookback(
    is_live=False,
    reports=None,
    window_sets=None,
    episodes=10_000,
    latencies=4096,
    windows=400,
    segments=40,
    drift_estimates=10_000,
)
