"""A stream's flags, and its runs of samples in or near gimbal lock."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from quat_gpu_node.batch import JUMP_BACK_NS, NS_PER_SECOND, UNUSABLE, Array, Batch, Flag
from quat_gpu_node.health.counters import Count, Tally, Worst
from quat_gpu_node.plan import Plan

KINDS: dict[str, tuple[int, Count, Count]] = {
    "gimbal_lock": (Flag.GIMBAL_LOCK.value, "gimbal_lock_samples", "gimbal_lock_episodes"),
    "near_lock": (Flag.NEAR_LOCK.value, "near_lock_samples", "near_lock_episodes"),
}
_FAR_FROM_LOCK = bytes(flags for flags in range(256) if not flags & (Flag.GIMBAL_LOCK | Flag.NEAR_LOCK))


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
        self._flag, self.samples_count, self.episodes_count = KINDS[kind]
        self.latest: deque[Episode] = deque(maxlen=most)
        self.open = False
        """The latest sample is in the latest episode."""
        self._most = most
        self._last_ns = 0

    def add(self, flags: Array, middle: Array, time_ns: Array, tally: Tally) -> None:
        """Take usable rows, with their middle angles in radians."""
        rows = np.flatnonzero(flags & self._flag)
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
        tally.sums[self.episodes_count] += len(firsts) - int(continued)
        tally.sums[self.samples_count] += len(rows)
        tally.keep_worst(self.episodes_count, Worst(-float(columns[-1].min())))


class FlagLog:
    """Gathers a stream's flags, to count them in bulk. `add` is all the health work that a batch does."""

    def __init__(self, most_episodes: int) -> None:
        self.episodes = {kind: Episodes(kind, most_episodes) for kind in KINDS}
        self._flags = bytearray()
        self._near_lock: list[tuple[int, Array, Array]] = []
        """Of each batch with such a row: its place in `_flags`, its middle angles and its times."""

    def add(self, batch: Batch, plan: Plan) -> None:
        """Take one stream's rows, with their angles."""
        flags = batch.result.flags.tobytes()
        if flags.translate(None, _FAR_FROM_LOCK):
            plan.needs_times = True
            plan.do(self._keep_angles, batch)
        plan.do(self._flags.extend, flags)

    def settle(self, tally: Tally) -> None:
        """Count what has gathered, and free it."""
        flags = bytes(self._flags)
        self._flags.clear()
        tally.count_flags(flags)
        if flags and (self._near_lock or any(episodes.open for episodes in self.episodes.values())):
            self._find_episodes(np.frombuffer(flags, np.uint8), tally)

    def _keep_angles(self, batch: Batch) -> None:
        self._near_lock.append((len(self._flags), batch.result.rpy[:, 1].copy(), batch.samples.time_ns))

    def _find_episodes(self, flags: Array, tally: Tally) -> None:
        middle, time_ns = np.zeros(len(flags)), np.zeros(len(flags), np.int64)
        for start, angles, times in self._near_lock:
            middle[start : start + len(angles)], time_ns[start : start + len(angles)] = angles, times
        self._near_lock = []
        if not (usable := flags & UNUSABLE == 0).all():
            flags, middle, time_ns = flags[usable], middle[usable], time_ns[usable]
        for episodes in self.episodes.values() if len(flags) else ():
            episodes.add(flags, middle, time_ns, tally)


def _joined(first: Episode, rest: Episode) -> Episode:
    return replace(
        first,
        seconds=round(first.seconds + rest.seconds, 9),
        samples=first.samples + rest.samples,
        closest_deg=min(first.closest_deg, rest.closest_deg),
    )
