"""Runs of samples in or near gimbal lock."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from quat_gpu_node.columns import JUMP_BACK_NS, NS_PER_SECOND, Array, Flag
from quat_gpu_node.health.tally import Tally, Worst

KINDS = {"gimbal_lock": int(Flag.GIMBAL_LOCK), "near_lock": int(Flag.NEAR_LOCK)}


@dataclass(frozen=True)
class Episode:
    """Samples with no orientation do not end an episode."""

    kind: str
    """`gimbal_lock` or `near_lock`. An episode near lock includes the time in it."""
    start_ns: int
    """The first sample's stamp, or its log time if that is zero."""
    seconds: float
    """From the first sample to the last."""
    samples: int
    closest_deg: float
    """How far from ±90° the middle angle stayed."""


class Episodes:
    """One kind of episode of one stream. All are counted, and the latest `most` are kept."""

    def __init__(self, kind: str, most: int) -> None:
        self.kind = kind
        self.latest: deque[Episode] = deque(maxlen=most)
        self.open = False
        """The latest sample is in the latest episode."""
        self._most = most
        self._last_ns = 0

    def add(self, flags: Array, middle: Array, time_ns: Array, tally: Tally) -> None:
        """Take usable rows, with their middle angles in radians."""
        rows = np.flatnonzero(flags & KINDS[self.kind])
        continued = self.open and len(rows) > 0 and rows[0] == 0
        self.open = len(rows) > 0 and int(rows[-1]) == len(flags) - 1
        if not len(rows):
            return
        time_ns = time_ns[rows]
        firsts = np.flatnonzero(np.diff(rows, prepend=-2) > 1)
        steps_ns = np.diff(time_ns, prepend=self._last_ns)
        steps_ns[steps_ns < -JUMP_BACK_NS] = 0
        steps_ns[firsts[int(continued) :]] = 0
        self._last_ns = int(time_ns[-1])
        columns = (
            time_ns[firsts],
            np.add.reduceat(steps_ns, firsts) / NS_PER_SECOND,
            np.diff(firsts, append=len(rows)),
            90 - np.degrees(np.maximum.reduceat(np.abs(middle[rows]), firsts), dtype=np.float64),
        )
        kept = zip(*(column[-self._most :].tolist() for column in columns), strict=True)
        found = [Episode(self.kind, *values) for values in kept]
        if continued and len(found) == len(firsts):
            found[0] = _joined(self.latest.pop(), found[0])
        self.latest += found
        tally.sums[f"{self.kind}_episodes"] += len(firsts) - int(continued)
        tally.sums[f"{self.kind}_samples"] += len(rows)
        tally.keep_worst(self.kind, Worst(-float(columns[-1].min())))


def _joined(first: Episode, rest: Episode) -> Episode:
    return replace(
        first,
        seconds=round(first.seconds + rest.seconds, 9),
        samples=first.samples + rest.samples,
        closest_deg=min(first.closest_deg, rest.closest_deg),
    )
