"""A stream's flags, and its runs of samples in or near gimbal lock, or past the limit of tilt."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quat_gpu_node.batch import LOCKED, NEAR_OR_LOCKED, NS_PER_SECOND, Array, Batch, Flag
from quat_gpu_node.health.measure.tally import Count, Tally, Worst
from quat_gpu_node.health.role import Subject, has_steps
from quat_gpu_node.lock_path import Steps, distance_to_lock
from quat_gpu_node.timeline.axis import Placement, start_text
from quat_gpu_node.timeline.runs import JUMP_BACK_NS

KINDS: dict[str, tuple[int, Count, Count]] = {
    "gimbal_lock": (Flag.GIMBAL_LOCK.value, "gimbal_lock_samples", "gimbal_lock_episodes"),
    "near_lock": (Flag.NEAR_LOCK.value, "near_lock_samples", "near_lock_episodes"),
}
_TILT: tuple[int, Count, Count] = (Flag.TILTED.value, "tilt_samples", "tilt_episodes")
_IN_AN_EPISODE = Flag.GIMBAL_LOCK | Flag.NEAR_LOCK | Flag.THROUGH_LOCK | Flag.TILTED
_IN_NO_EPISODE = bytes(flags for flags in range(256) if not flags & _IN_AN_EPISODE)


@dataclass(frozen=True)
class Episode:
    """A time in or near gimbal lock, or past the tilt limit. A sample without orientation does not end it.

    A pass through the lock between two samples belongs to the second.
    """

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
    """How far the middle angle stayed from its pole, also between samples; or the tilt from 180°."""


class Episodes:
    """One kind of episode of one stream. All are counted, and the latest `most` are kept."""

    def __init__(self, kind: str, most: int) -> None:
        self.kind = kind
        self._flag, self.samples_count, self.episodes_count = KINDS.get(kind, _TILT)
        self._passing = Flag.THROUGH_LOCK.value if kind in KINDS else 0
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
        """Take usable rows, the closest approach on the way to each, and (2, N) stamps and log times."""
        is_inside = flags & self._flag != 0
        was_inside = np.concatenate(([self.open], is_inside[:-1]))
        rows = np.flatnonzero(flags & (self._flag | self._passing))
        continued = self.open and len(rows) > 0 and rows[0] == 0
        if self._passing:
            # The closest approach may lie on the way out.
            if self.open and not continued:
                self._come_closer(math.degrees(margin[0]), tally)
            leaves = np.flatnonzero(is_inside[:-1] & ~is_inside[1:])
            margin = margin.copy()
            margin[leaves] = np.minimum(margin[leaves], margin[leaves + 1])
        self.open = bool(is_inside[-1])
        if not len(rows):
            return
        time_ns, log_time_ns = times_ns[:, rows]
        firsts = np.flatnonzero(~was_inside[rows] | (rows == 0))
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

    def _come_closer(self, closest_deg: float, tally: Tally) -> None:
        if closest_deg < self.latest[-1].closest_deg:
            self.latest[-1] = replace(self.latest[-1], closest_deg=closest_deg)
            tally.keep_worst(self.episodes_count, Worst(-closest_deg))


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
        self.start_afresh()
        self.lacks_orientation = False
        """Whether the last row has the flag `NO_ORIENTATION`."""

    def start_afresh(self) -> None:
        """Forget the earlier orientations, which other settings gave."""
        self.entries, self._steps = MatrixRange(), Steps()

    def add(self, batch: Batch, subject: Subject, tally: Tally) -> None:
        """Take one or more rows of the stream, with their quaternions and matrices."""
        flags = batch.result.flags.tobytes()
        tally.count_flags(flags)
        self.lacks_orientation = bool(flags[-1] & Flag.NO_ORIENTATION)
        self.entries.add(batch.result.matrix)
        is_open = any(kind.open for kind in (*self.episodes.values(), self.tilt))
        if batch.lock_marks and (is_open or flags.translate(None, _IN_NO_EPISODE)):
            self._find_episodes(batch, subject, tally)
        self._steps.remember(batch.samples, batch.result.quat)

    def _find_episodes(self, batch: Batch, subject: Subject, tally: Tally) -> None:
        rows, samples = batch.usable_rows(), batch.samples
        flags = batch.result.flags[rows]
        times_ns = np.array((samples.time_ns[rows], samples.log_time_ns[rows]))
        margin = self._closest_approaches(batch, subject)[rows]
        for episodes in self.episodes.values():
            episodes.add(flags, margin, times_ns, tally)
        tilt = samples.extras["tilt"][rows] if "tilt" in samples.extras else np.zeros(len(flags))
        self.tilt.add(flags, np.pi - tilt.astype(np.float64), times_ns, tally)

    def _closest_approaches(self, batch: Batch, subject: Subject) -> Array:
        """Radians from the pole, of each row and the step to it. Infinite for rows that touch no episode."""
        source, settings, quat = subject.source, subject.settings, batch.result.quat
        is_near = batch.result.flags & (LOCKED | NEAR_OR_LOCKED) != 0
        rows = np.flatnonzero(is_near | np.concatenate(([True], is_near[:-1])))
        margin = np.full(len(batch), np.inf)
        own = distance_to_lock(settings.angle_convention.sequence, quat[rows])
        margin[rows] = np.where(is_near[rows], own, np.inf)
        if has_steps(subject.topic, source, settings):
            margin[rows] = np.fmin(
                margin[rows], self._steps.closest(source, settings, batch.samples, quat, rows)
            )
        return margin


def _joined(first: Episode, rest: Episode) -> Episode:
    return replace(
        first,
        seconds=round(first.seconds + rest.seconds, 9),
        samples=first.samples + rest.samples,
        closest_deg=min(first.closest_deg, rest.closest_deg),
    )
