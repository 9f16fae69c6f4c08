"""How far the node itself is behind an input, so that it never blames a publisher for its own delay."""

from __future__ import annotations

from collections import deque

from quat_gpu_node.batch import NS_PER_SECOND
from quat_gpu_node.health.lookback import Lookback


class Lag:
    """The largest lag of the latest reports. It is kept for as long as the findings that it may explain."""

    def __init__(self) -> None:
        self._largest_ns = deque([0], maxlen=(Lookback.RECENT.reports or 0) + 2)

    def see(self, lag_ns: int) -> None:
        self._largest_ns[-1] = max(self._largest_ns[-1], lag_ns)

    def report(self) -> float:
        """In seconds. Call it once for each report."""
        largest_ns = max(self._largest_ns)
        self._largest_ns.append(0)
        return largest_ns / NS_PER_SECOND
