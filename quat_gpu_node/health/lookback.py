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
    reports: int | None
    """For how many reports an event is shown, so that nothing flickers."""
    episodes: int
    latencies: int


Lookback.RECENT = Lookback(is_live=True, reports=5, episodes=1, latencies=5)
Lookback.WHOLE = Lookback(is_live=False, reports=None, episodes=10_000, latencies=4096)
