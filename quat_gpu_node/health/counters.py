"""Exact counts of a stream's samples. `Counters.add` is all the health work done for each live batch."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.columns import UNUSABLE, Batch, Flag
from quat_gpu_node.health.episodes import KINDS, Episodes
from quat_gpu_node.health.tally import Tally

_COUNTED = {"invalid": Flag.INVALID, "no_orientation": Flag.NO_ORIENTATION, "not_unit": Flag.NOT_UNIT}
_FAR_FROM_LOCK = bytes(flags for flags in range(256) if not flags & sum(KINDS.values()))


class Counters:
    def __init__(self, most_episodes: int) -> None:
        self.episodes = {kind: Episodes(kind, most_episodes) for kind in KINDS}
        self._flags = bytearray()
        self._keeping = False
        self._kept: list[Batch] = []

    def add(self, batch: Batch) -> None:
        """Take one stream's rows, with their angles. No NumPy function is called."""
        flags = batch.result.flags.tobytes()
        self._flags += flags
        if self._keeping or flags.translate(None, _FAR_FROM_LOCK):
            self._keeping = True
            self._kept.append(batch)

    def settle(self, tally: Tally) -> None:
        """Count what has gathered, and free it."""
        gathered, self._flags = self._flags, bytearray()
        tally.sums["samples"] += len(gathered)
        if gathered.count(0) < len(gathered):
            flags = np.frombuffer(gathered, np.uint8)
            for name, flag in _COUNTED.items():
                tally.sums[name] += int(np.count_nonzero(flags & flag.value))
        if self._kept:
            self._find_episodes(tally)

    def _find_episodes(self, tally: Tally) -> None:
        kept, self._kept = self._kept, []
        flags = np.concatenate([batch.result.flags for batch in kept])
        rpy = np.concatenate([batch.result.rpy for batch in kept])
        time_ns = np.concatenate([batch.samples.stamp_ns for batch in kept])
        if not time_ns.all():
            time_ns = np.where(
                time_ns, time_ns, np.concatenate([batch.samples.log_time_ns for batch in kept])
            )
        columns = [flags, rpy[:, 1], time_ns]
        if not (usable := flags & UNUSABLE == 0).all():
            columns = [column[usable] for column in columns]
        if len(columns[0]):
            for episodes in self.episodes.values():
                episodes.add(columns[0], columns[1], columns[2], tally)
        self._keeping = any(episodes.open for episodes in self.episodes.values())
