"""A stream's flags, and its runs of samples in or near gimbal lock, or past the limit of tilt."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Batch, Flag
from quat_gpu_node.health.measure.tally import Count, Tally, Worst
from quat_gpu_node.timeline.axis import Placement, start_text
from quat_gpu_node.timeline.runs import JUMP_BACK_NS

KINDS: dict[str, tuple[int, Count, Count]] = {
    "gimbal_lock": (Flag.GIMBAL_LOCK.value, "gimbal_lock_samples", "gimbal_lock_episodes"),
    "near_lock": (Flag.NEAR_LOCK.value, "near_lock_samples", "near_lock_episodes"),
}
_TILT: tuple[int, Count, Count] = (Flag.TILTED.value, "tilt_samples", "tilt_episodes")
_IN_AN_EPISODE = Flag.GIMBAL_LOCK | Flag.NEAR_LOCK | Flag.TILTED
_IN_NO_EPISODE = bytes(flags for flags in range(256) if not flags & _IN_AN_EPISODE)


@dataclass(frozen=True)
class Episode:
    """A time in or near gimbal lock, or past the tilt limit. A sample without orientation does not end it."""

    kind: str
    """`gimbal_lock`, `near_lock` or `tilt`. An episode near lock includes the time in it."""
    start_ns: int
    """The first sample's stamp, or its log time if that is zero."""
    log_time_ns: int
    """The log time of the first sample."""
    seconds: float
    """The duration, from the first sample to the last."""
    samples: int
    closest_deg: float
    """How far the middle angle stayed from its pole, or the tilt from 180°."""


class Episodes:
    """One kind of episode of one stream. All are counted, and the latest `most` are kept."""

    def __init__(self, kind: str, most: int) -> None:
        self.kind = kind
        self._flag, self.samples_count, self.episodes_count = KINDS.get(kind, _TILT)
        self.latest: deque[Episode] = deque(maxlen=most)
        self.open = False
        """Whether the latest episode is still going on."""
        self._most = most
        self._last_ns = 0

    def facts(self, recent: Tally, placement: Placement | None) -> dict[str, Any]:
        """For a finding: the counts, and `when` the closest episode was. With a `placement`, also `at_s`."""
        count = max(recent[self.episodes_count], 1)
        facts, which = {"episodes": count, "samples": recent[self.samples_count]}, "the worst " * (count > 1)
        if placement:
            worst = min(self.latest, key=lambda episode: episode.closest_deg)
            at_s = float(placement.of_samples(*np.array([[worst.start_ns], [worst.log_time_ns]]))[0])
            return {**facts, "when": f"{',' * bool(which)} {which}from {start_text(at_s)}", "at_s": at_s}
        seen = recent.worst.get(self.episodes_count)
        return {**facts, "when": f", {which}{seen.when}" if seen and seen.seen_at else ""}

    def add(self, flags: Array, margin: Array, times_ns: Array, tally: Tally) -> None:
        """Take usable rows, their distances from the pole in radians, and (2, N) stamps and log times."""
        rows = np.flatnonzero(flags & self._flag)
        continued = self.open and len(rows) > 0 and rows[0] == 0
        self.open = len(rows) > 0 and int(rows[-1]) == len(flags) - 1
        if not len(rows):
            return
        time_ns, log_time_ns = times_ns[:, rows]
        firsts = np.flatnonzero(np.diff(rows, prepend=-2) > 1)
        steps_ns = np.diff(time_ns, prepend=self._last_ns)
        steps_ns[steps_ns < -JUMP_BACK_NS] = 0
        steps_ns[firsts[int(continued) :]] = 0
        self._last_ns = int(time_ns[-1])
        columns = (
            time_ns[firsts],
            log_time_ns[firsts],
            np.add.reduceat(steps_ns, firsts) / NS_PER_SECOND,
            np.diff(firsts, append=len(rows)),
            np.degrees(np.minimum.reduceat(margin[rows], firsts)),
        )
        kept = zip(*(column[-self._most :].tolist() for column in columns), strict=True)
        found = [Episode(self.kind, *values) for values in kept]
        if continued and len(found) == len(firsts):
            found[0] = _joined(self.latest.pop(), found[0])
        self.latest += found
        tally.sums[self.episodes_count] += len(firsts) - int(continued)
        tally.sums[self.samples_count] += len(rows)
        tally.keep_worst(self.episodes_count, Worst(-float(columns[-1].min())))


class MatrixRange:
    """The lowest and the highest value that each entry of a stream's rotation matrix has had."""

    def __init__(self) -> None:
        self.low, self.high = np.full((3, 3), np.inf), np.full((3, 3), -np.inf)

    @property
    def reach(self) -> Array:
        """(3, 3): the largest magnitudes; −∞ until a valid row has come."""
        return np.asarray(np.maximum(-self.low, self.high))

    def add(self, matrices: Array) -> None:
        """Take (N, 3, 3) matrices, of which the invalid are NaN."""
        # NumPy reduces long rows many times faster than rows of nine.
        entries = np.ascontiguousarray(matrices.reshape(-1, 9).T)
        np.fmin(self.low, np.fmin.reduce(entries, axis=1).reshape(3, 3), out=self.low)
        np.fmax(self.high, np.fmax.reduce(entries, axis=1).reshape(3, 3), out=self.high)


class FlagLog:
    """A stream's counts of flags, its episodes, and the range of its matrices."""

    def __init__(self, most_episodes: int) -> None:
        self.episodes = {kind: Episodes(kind, most_episodes) for kind in KINDS}
        self.tilt = Episodes("tilt", most_episodes)
        self.entries = MatrixRange()
        self.lacks_orientation = False
        """Whether the last row has the flag `NO_ORIENTATION`."""

    def add(self, batch: Batch, tally: Tally) -> None:
        """Take one or more rows of the stream, with their angles and matrices."""
        flags = batch.result.flags.tobytes()
        tally.count_flags(flags)
        self.lacks_orientation = bool(flags[-1] & Flag.NO_ORIENTATION)
        self.entries.add(batch.result.matrix)
        is_open = any(kind.open for kind in (*self.episodes.values(), self.tilt))
        if batch.lock_marks and (is_open or flags.translate(None, _IN_NO_EPISODE)):
            self._find_episodes(batch, tally)

    def _find_episodes(self, batch: Batch, tally: Tally) -> None:
        rows, samples = batch.usable_rows(), batch.samples
        flags, times_ns = (
            batch.result.flags[rows],
            np.array((samples.time_ns[rows], samples.log_time_ns[rows])),
        )
        margin = batch.convention.margin(batch.result.rpy[rows].astype(np.float64))
        for episodes in self.episodes.values():
            episodes.add(flags, margin, times_ns, tally)
        tilt = samples.extras["tilt"][rows] if "tilt" in samples.extras else np.zeros(len(flags))
        self.tilt.add(flags, np.pi - tilt.astype(np.float64), times_ns, tally)


def _joined(first: Episode, rest: Episode) -> Episode:
    return replace(
        first,
        seconds=round(first.seconds + rest.seconds, 9),
        samples=first.samples + rest.samples,
        closest_deg=min(first.closest_deg, rest.closest_deg),
    )
