"""Exact counts of a topic's samples. This is all the health work that is done for each live batch."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from quat_gpu_node.columns import Batch, Flag, Frames

_ENTERING_LOCK = b"\0\1"


@dataclass
class Counts:
    samples: int = 0
    invalid: int = 0
    no_orientation: int = 0
    not_unit: int = 0
    near_lock_samples: int = 0
    gimbal_lock_samples: int = 0
    gimbal_lock_episodes: int = 0

    @property
    def usable(self) -> int:
        return self.samples - self.invalid - self.no_orientation


class Counters:
    """An episode is a run of locked samples of one stream; samples with no orientation do not end it."""

    def __init__(self) -> None:
        self._counts = Counts()
        self._flags = bytearray()
        self._last_marks: dict[Frames | None, bytes] = {}

    @property
    def locked(self) -> bool:
        """Whether the latest usable sample, of any of the topic's streams, is in gimbal lock."""
        return b"\1" in self._last_marks.values()

    def add(self, pair: Frames | None, batch: Batch) -> None:
        """Count one stream's rows, as `Batch.streams` gives them."""
        self._flags += batch.result.flags.tobytes()
        if marks := batch.lock_marks:
            self._counts.gimbal_lock_episodes += (self._last_marks.get(pair, b"\0") + marks).count(
                _ENTERING_LOCK
            )
            self._last_marks[pair] = marks[-1:]

    def counts(self) -> Counts:
        """The totals so far. Call it now and then, as it also frees the flags that have gathered."""
        flags, self._flags = np.frombuffer(self._flags, np.uint8), bytearray()
        with_flag = Counter(
            {flag: np.count_nonzero(flags & flag.value) for flag in Flag} if flags.any() else {}
        )
        counts = self._counts
        counts.samples += len(flags)
        counts.invalid += int(with_flag[Flag.INVALID])
        counts.no_orientation += int(with_flag[Flag.NO_ORIENTATION])
        counts.not_unit += int(with_flag[Flag.NOT_UNIT])
        counts.near_lock_samples += int(with_flag[Flag.NEAR_LOCK])
        counts.gimbal_lock_samples += int(with_flag[Flag.GIMBAL_LOCK])
        return replace(counts)
