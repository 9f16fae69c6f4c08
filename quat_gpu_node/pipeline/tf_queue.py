"""Rows that need a transform from TF at their stamps, and wait until it has one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Samples
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health.counters import TopicCounters
from quat_gpu_node.pipeline.tf_chain import Lookup, moving_links
from quat_gpu_node.pipeline.tf_links import CACHE_NS, Coverage, MovingLink, Query
from quat_gpu_node.pipeline.tf_tree import TfTree
from quat_gpu_node.timeline.runs import JUMP_BACK_NS, jumps_back

MAX_WAITING_ROWS = 10_000
ROTATION, TRANSLATION = "tf_rotation", "tf_translation"
"""The extras of the rows that have their transform: (N, 4) and, on request, (N, 3)."""
_NEVER_NS = -(2**62)
_LAG_NS = 2 * NS_PER_SECOND
"""After a stream's last row before a jump back in time, its transforms may take this long to come."""


class _Block(NamedTuple):
    """What the first waiting row of some frames waits for. Until that changes, no lookup can help."""

    link: MovingLink | None
    added: int
    coverage: int
    time_ns: int = _NEVER_NS


class TfQueue:
    """`ends` gives, for a row's own frame names, the target frame and the source frame.

    The rows of a pair are only stamps. Those before its first result, or at the edge of a link, are no loss.
    """

    def __init__(
        self,
        tree: TfTree,
        device: Device,
        counters: TopicCounters,
        ends: Callable[[Frames], Frames],
        *,
        of_pair: bool = False,
    ) -> None:
        self._tree, self._device, self._counters, self._ends = tree, device, counters, ends
        self._of_pair = of_pair
        self._stale_ns = 0
        self.is_final = False
        """No further transform will come, so no row waits."""
        self._has_delivered = False
        self._unjoined: dict[Frames, str] = {}
        """By their ends: why rows that could wait no longer had no chain. Empty once there has been one."""
        self._parts: deque[Samples] = deque()
        self._rows, self._revision = 0, tree.revision
        self._blocks: dict[Frames, _Block] = {}
        self._last_ns = self._last_log_ns = self._logged_from_ns = _NEVER_NS

    def __len__(self) -> int:
        return self._rows

    @property
    def may_advance(self) -> bool:
        """Whether TF has learnt something that the waiting rows need."""
        return bool(self._rows) and (
            self._revision != self._tree.revision
            or any(link is not None and link.added != added for link, added, _, _ in self._blocks.values())
        )

    def add(
        self,
        samples: Samples,
        stale_ns: int,
        with_translation: bool,
        follow_clock: Callable[[int], None] | None = None,
    ) -> Samples:
        """The rows that TF covers, with their transforms. The others wait, or are counted as given up.

        Where stamps and log times both jump back, `follow_clock` gets the new log time, before any lookup.
        """
        self._stale_ns = stale_ns
        time_ns, cuts = self._times(samples), []
        if samples.index is None and self._follows_motion(samples):
            cuts = jumps_back(time_ns, self._last_ns).nonzero()[0].tolist()
        found = []
        for number, (start, end) in enumerate(pairwise([0, *cuts, len(samples)])):
            part = samples.take(slice(start, end)) if cuts else samples
            if number:
                if follow_clock and part.log_time_ns[0] < self._last_log_ns:
                    follow_clock(int(part.log_time_ns[0]))
                self._logged_from_ns = int(part.log_time_ns[0]) - JUMP_BACK_NS
            self._last_log_ns = int(part.log_time_ns[-1]) if len(part) else self._last_log_ns
            if number < len(cuts):
                # Time jumps back next, so the transforms that come after this are not for these rows.
                if parts := [each for each in (self.take(), part) if each]:
                    found.append(self._look_up(Samples.join(parts), with_translation, is_last=True))
            elif self._is_blocked(part):
                self._wait(part, len(part) * (self._blocks[part.frames_of(0)].coverage > Coverage.DUE))
            else:
                found.append(self._look_up(part, with_translation, is_last=False))
        self._last_ns = int(time_ns[-1])
        return Samples.join(found) if (found := [*filter(len, found)]) else samples.take(slice(0))

    def take(self) -> Samples | None:
        """Empty the queue, so that its rows can be added again."""
        if not self._parts:
            return None
        samples = Samples.join(list(self._parts))
        self._parts.clear()
        self._blocks.clear()
        self._rows = self._counters.waiting = 0
        self._last_ns = _NEVER_NS
        if samples.log_time_ns[0] < self._logged_from_ns:
            self._logged_from_ns = _NEVER_NS
        return samples

    def explain_unjoined(self) -> str:
        """Once it `is_final`: why no chain ever joined the frames of some rows. Empty if there were none."""
        return next(filter(None, self._unjoined.values()), "")

    def forget_unjoined(self) -> None:
        """Bound what is kept for `explain_unjoined`, since frames may have ever new names."""
        self._unjoined.clear()

    def _times(self, samples: Samples) -> Array:
        return samples.stamp_ns if self._of_pair else samples.time_ns

    def _follows_motion(self, samples: Samples) -> bool:
        return any(moving_links(self._tree.chain(*self._ends(frames)) or []) for frames in samples.frames)

    def _is_blocked(self, samples: Samples) -> bool:
        """Whether the rows lack what earlier ones wait for, so that a lookup can be saved."""
        if self.is_final or self.may_advance or not all(frames in self._blocks for frames in samples.frames):
            return False
        time_ns = self._times(samples)
        earliest_ns = int(time_ns.min())
        return earliest_ns >= time_ns[-1] - CACHE_NS and all(
            earliest_ns >= self._blocks[frames].time_ns and self._tree.has_one_chain(*self._ends(frames))
            for frames in samples.frames
        )

    def _look_up(self, samples: Samples, with_translation: bool, *, is_last: bool) -> Samples:
        query = Query(self._times(samples), samples.log_time_ns, self._stale_ns, self._logged_from_ns)
        if is_last:
            query = query._replace(logged_until_ns=self._last_log_ns + _LAG_NS)
        count, places = len(samples), np.arange(len(samples))
        coverage = np.full(count, Coverage.NO_CHAIN, np.uint8)
        columns = {ROTATION: np.empty((count, 4)), TRANSLATION: np.empty((count, 3))}
        lookups: list[tuple[Frames, Array, Lookup | None]] = []
        for frames, own in samples.rows_by_frames():
            for chosen, chain in self._tree.chains(*self._ends(frames), query.take(own)):
                rows = places[own][chosen]
                lookup = None if chain is None else Lookup(chain, query.take(rows))
                lookups.append((frames, rows, lookup))
                if lookup:
                    self._unjoined[self._ends(frames)] = ""
                    coverage[rows] = lookup.coverage
                    if len(rows := rows[lookup.coverage == Coverage.COVERED]):
                        columns[ROTATION][rows], offsets = lookup.transforms(self._device, with_translation)
                        columns[TRANSLATION][rows] = offsets
        if not with_translation:
            del columns[TRANSLATION]
        found = replace(samples, extras={**samples.extras, **columns})
        if coverage.any():
            waits = self._waits(coverage, query.time_ns, is_last)
            for frames, rows, lookup in lookups:
                self._note_lack(frames, lookup, waits[rows])
            if samples.index is not None:
                # Half a path is of no use.
                starts = np.flatnonzero(np.diff(samples.index, prepend=samples.index[0]) <= 0)
                sizes = np.diff(starts, append=count)
                waits = np.logical_and.reduceat(waits | (coverage == 0), starts).repeat(sizes)
                coverage = np.maximum.reduceat(coverage, starts).repeat(sizes)
                waits &= coverage != 0
            self._give_up(coverage, waits)
            if waits.any():
                self._wait(samples.take(waits), int(np.count_nonzero(coverage[waits] > Coverage.DUE)))
            found = found.take(coverage == Coverage.COVERED)
        self._has_delivered |= len(found) > 0
        return found

    def _waits(self, coverage: Array, time_ns: Array, is_last: bool) -> Array:
        """Which rows may still get their transform."""
        if self.is_final:
            return np.zeros(len(coverage), bool)
        is_ahead = (coverage == Coverage.DUE) | (coverage == Coverage.OVERDUE)
        is_recent = time_ns >= time_ns[-1] - CACHE_NS
        waits: Array = (coverage == Coverage.NO_CHAIN) | (is_ahead & is_recent & (not is_last))
        return waits

    def _note_lack(self, frames: Frames, lookup: Lookup | None, waits: Array) -> None:
        """Remember what holds up the rows of one chain, and why it has failed, if it has."""
        if not self._blocks:
            self._revision = self._tree.revision
        if lookup is None:
            target, source = self._ends(frames)
            self._blocks.setdefault(frames, _Block(None, 0, Coverage.NO_CHAIN))
            self._counters.why_unmounted = (
                self._tree.explain_no_chain(target, source)
                if source
                else "its messages do not name the sensor's frame, which target_frame needs: set source_frame"
            )
            if self.is_final:
                self._unjoined.setdefault(self._ends(frames), self._counters.why_unmounted)
            return
        if len(waiting := np.flatnonzero(waits)):
            link = lookup.worst_link(waiting[0])
            coverage, time_ns = lookup.coverage[waiting].max(), int(lookup.query.time_ns[waiting[0]])
            self._blocks.setdefault(frames, _Block(link, link.added, coverage, time_ns))
        worst = int(lookup.coverage.argmax())
        is_fault = lookup.coverage[worst] > (Coverage.DUE if self._has_delivered else Coverage.COVERED)
        if is_fault:
            link, time_ns = lookup.worst_link(worst), int(lookup.query.time_ns[worst])
            stamp, latest = (f"{ns / NS_PER_SECOND:.3f} s" for ns in (time_ns, link["time_ns"][-1]))
            self._counters.why_unmounted = (
                f"the link {link.parent} → {link.child} has no transform at the stamp {stamp}; "
                f"its latest is at {latest}"
            )

    def _give_up(self, coverage: Array, waits: Array) -> None:
        dropped = coverage[~waits]
        if self._of_pair and not self._has_delivered:
            dropped = dropped[np.logical_or.accumulate(dropped == Coverage.COVERED)]
        missed = int(np.count_nonzero(dropped > Coverage.DUE))
        self._counters.unmounted += missed
        if not self._of_pair:
            self._counters.at_tf_edge += int(np.count_nonzero(dropped)) - missed

    def _wait(self, samples: Samples, overdue: int) -> None:
        parts, counters = self._parts, self._counters
        parts.append(samples.copy())
        self._rows += len(samples)
        while self._rows > MAX_WAITING_ROWS and (len(parts) > 1 or samples.index is None):
            oldest, excess = parts.popleft(), self._rows - MAX_WAITING_ROWS
            count = min(excess, len(oldest)) if oldest.index is None else len(oldest)
            if count < len(oldest):
                parts.appendleft(oldest.take(slice(count, None)))
            self._rows -= count
            counters.overflowed += count
        counters.waiting = min(counters.waiting + overdue, self._rows)
