"""One link of the TF tree: a frame's transforms in its parent, static or moving."""

from __future__ import annotations

from bisect import bisect_right, insort
from enum import IntEnum
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array
from quat_gpu_node.compute.device import Quaternion
from quat_gpu_node.pipeline.history import History
from quat_gpu_node.timeline.runs import JUMP_BACK_NS

CACHE_NS = 10 * NS_PER_SECOND
"""As in tf2, a moving link is remembered for this long. Nothing is interpolated across a longer gap."""
MAX_TRANSFORMS = 100_000
"""Of one moving link. It bounds the memory even where stamps hardly advance."""
_LATE_PERIODS = 3
_since_ns = attrgetter("since_ns")


class Coverage(IntEnum):
    """Whether TF has a transform for a stamp. A chain has the highest value of its links."""

    COVERED = 0
    AT_EDGE = 1
    """Just outside a link's stamps, as at the ends of every recording."""
    DUE = 2
    """Just past a link's latest stamp."""
    OVERDUE = 3
    MISSED = 4
    """Long before a link's stamps, or in a long gap."""
    NO_CHAIN = 5


class Query(NamedTuple):
    """The times at which transforms are wanted."""

    time_ns: Array
    log_time_ns: Array
    stale_ns: int
    """A link that is further behind than this, and than a few of its periods, is overdue."""
    logged_from_ns: int = -(2**62)
    logged_until_ns: int = 2**62
    """Transforms that were logged outside these are from the other side of a jump back in time."""

    def take(self, rows: Array | slice) -> Query:
        return self._replace(time_ns=self.time_ns[rows], log_time_ns=self.log_time_ns[rows])


class Transform(NamedTuple):
    """A child frame in its parent, in float64."""

    rotation: Quaternion
    translation: tuple[float, ...]


class _Entry(NamedTuple):
    since_ns: int
    parent: str
    transform: Transform


class StaticLink:
    """Its first transform holds from the start of time; a changed one, from when it was logged."""

    def __init__(self, child: str) -> None:
        self.child = child
        self.parents: set[str] = set()
        self._entries: list[_Entry] = []
        self._columns: dict[str, Array] = {}

    @property
    def parent(self) -> str:
        return self._entries[-1].parent

    @property
    def fixed(self) -> Transform | None:
        """Its transform, if it has only one."""
        return self._entries[0].transform if len(self._entries) == 1 else None

    def __getitem__(self, name: str) -> Array:
        """The column `since_ns`, `parent`, `quat` or `position`."""
        if not self._columns:
            since_ns, parents, transforms = zip(*self._entries, strict=True)
            quat, position = map(np.array, zip(*transforms, strict=True))
            self._columns = {"since_ns": np.array(since_ns), "parent": np.array(parents, object)}
            self._columns |= {"quat": quat, "position": position}
        return self._columns[name]

    def add(self, since_ns: int, parent: str, transform: Transform) -> None:
        if not self._entries or self._entries[self._place(since_ns)][1:] != (parent, transform):
            insort(self._entries, _Entry(since_ns, parent, transform), key=_since_ns)
            self.parents.add(parent)
            self._columns = {}

    def keep_only(self, start_ns: int, now_ns: int) -> None:
        """Drop the transforms that were replaced before the start.

        Those from after now go too: the clock was set back, so they say nothing of the times ahead.
        """
        self._entries = self._entries[self._place(start_ns) : self._place(now_ns) + 1]
        self.parents, self._columns = {entry.parent for entry in self._entries}, {}

    def rows_in_force(self, query: Query) -> Array:
        return self["since_ns"][1:].searchsorted(query.log_time_ns, "right")

    def _place(self, time_ns: int) -> int:
        return max(bisect_right(self._entries, time_ns, key=_since_ns) - 1, 0)


class MovingLink(History):
    """The recent transforms of a frame on `/tf`, with the columns `parent`, `quat` and `position`.

    The column `arrival` holds what `added` was before each came, since a late one is not at the end.
    """

    def __init__(self, child: str) -> None:
        super().__init__()
        self.child = child
        self.parents: set[str] = set()
        self._period_ns, self._measure_at = np.inf, 0

    @property
    def parent(self) -> str:
        return str(self["parent"][-1])

    @property
    def period_ns(self) -> float:
        """The mean interval, less the longest twentieth, which may be gaps. Infinite until it is known."""
        if self.added >= self._measure_at:
            self._measure_at = self.added + 1 + len(self) // 4
            steps = np.diff(self["time_ns"])
            steps = np.sort(steps[steps > 0])
            self._period_ns = float(steps[: len(steps) - len(steps) // 20].mean()) if len(steps) else np.inf
        return self._period_ns

    def patience_ns(self, stale_ns: int) -> float:
        """How far it may be behind before it is overdue."""
        return max(stale_ns, _LATE_PERIODS * self.period_ns if self.period_ns <= CACHE_NS else 0)

    def forget(self, logged_before_ns: int) -> None:
        """Drop the transforms that were logged before then and are older than `CACHE_NS` too."""
        times, run = self["time_ns"], self["run"]
        start = int(run.searchsorted(run[-1]))
        start += max(int(times[start:].searchsorted(times[-1] - CACHE_NS)) - 1, 0)
        start = min(start, int(self["log_time_ns"].searchsorted(logged_before_ns)))
        self.keep(slice(max(start, len(self) - MAX_TRANSFORMS), None))
        if len(self.parents) > 1:
            self.parents = set(self["parent"].tolist())

    def rows_in_force(self, query: Query) -> Array:
        return self.around(query.time_ns, query.log_time_ns)[0]

    def between(self, query: Query) -> tuple[Array, Array, Array, Array]:
        """For each stamp, the rows to blend, the fraction of the second, and the `Coverage`."""
        before, after, covered = self.around(query.time_ns, query.log_time_ns)
        start_ns, logged_ns = self["time_ns"][before], self["log_time_ns"][after]
        gap_ns = self["time_ns"][after] - start_ns
        is_this_run = (logged_ns >= query.logged_from_ns) & (logged_ns <= query.logged_until_ns)
        in_gap = gap_ns > CACHE_NS
        covered &= is_this_run & ~in_gap
        coverage = np.zeros(len(covered), np.uint8)
        if not covered.all():
            coverage[~covered] = self._lack(query.take(~covered))
            coverage[in_gap & is_this_run] = Coverage.MISSED
        if len(self.parents) > 1:
            # As in tf2, the old parent holds until the first transform that names the new one.
            after = np.where(self["parent"][before] == self["parent"][after], after, before)
        return before, after, (query.time_ns - start_ns) / np.maximum(gap_ns, 1), coverage

    def _lack(self, query: Query) -> Array:
        times, run = self["time_ns"], self["run"]
        if self["log_time_ns"][-1] < query.logged_from_ns + 2 * JUMP_BACK_NS:
            # The asker's time has just jumped back, and this link's may be about to.
            is_late = query.log_time_ns - self["log_time_ns"][-1] > self.patience_ns(query.stale_ns)
            return np.where(is_late, Coverage.OVERDUE, Coverage.DUE)
        ends = times[[0, -1]]
        if run[0] != run[-1]:
            breaks = np.flatnonzero(np.diff(run))
            ends = np.sort(np.concatenate((ends, times[breaks], times[breaks + 1])))
        place = ends[1:-1].searchsorted(query.time_ns)
        distance_ns = np.minimum(abs(ends[place] - query.time_ns), abs(ends[place + 1] - query.time_ns))
        is_near = distance_ns <= self.patience_ns(query.stale_ns)
        return np.asarray(_LACKS[(query.time_ns > times[-1]).astype(int), is_near.astype(int)])


_LACKS = np.array([[Coverage.MISSED, Coverage.AT_EDGE], [Coverage.OVERDUE, Coverage.DUE]], np.uint8)
"""By whether a stamp is past a link's latest, and then by whether it is near one of its ends."""
Link = StaticLink | MovingLink
