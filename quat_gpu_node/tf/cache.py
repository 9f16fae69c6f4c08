"""One link of the TF tree: a frame's transforms in its parent, static or moving."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array
from quat_gpu_node.compute.device import Quaternion
from quat_gpu_node.timeline.history import END_OF_TIME_NS, History
from quat_gpu_node.timeline.period import Pace
from quat_gpu_node.timeline.runs import JUMP_BACK_NS

CACHE_NS = 10 * NS_PER_SECOND
"""As in tf2, the node remembers a moving link for this long. Nothing is interpolated across a longer gap."""
MAX_TRANSFORMS = 100_000
"""Of one link in the node. It bounds the memory even where stamps hardly advance."""
MAX_WAITING_ROWS = 10_000
"""Of one topic or pair."""
_LATE_PERIODS = 3
_PACE_ROWS = 256


class Transform(NamedTuple):
    """A child frame in its parent, in float64."""

    rotation: Quaternion
    translation: tuple[float, ...]


class Link(History):
    """One frame's transforms over time. Each row's label is the index of its parent in `parents`.

    A static link's stamps are its log times. Its first transform holds from the start of time, and a later
    one from when it was logged.
    """

    def __init__(self, child: str, *, is_static: bool, with_positions: bool) -> None:
        super().__init__(
            with_positions=with_positions, tolerance_ns=END_OF_TIME_NS if is_static else JUMP_BACK_NS
        )
        self.child, self.is_static = child, is_static
        self.parents: list[str] = []
        self.latest: Transform | None = None
        """Of a static link."""

    @property
    def fixed(self) -> Transform | None:
        """The transform of a static link that has only one."""
        return self.latest if len(self) == 1 else None

    @property
    def parent(self) -> str:
        """The parent frame of the latest transform."""
        return self.parents[self.labels[-1]]

    @property
    def name(self) -> str:
        return f"{self.parent} → {self.child}"

    def label_of(self, parent: str) -> int:
        if parent not in self.parents:
            self.parents.append(parent)
        return self.parents.index(parent)

    def period_ns(self, rows: slice = slice(-_PACE_ROWS, None)) -> float:
        """The period of the given transforms, or else of the latest. Infinite while it is unknown."""
        return Pace.of(np.diff(self.columns.stamp_ns[rows])).period_ns or np.inf

    def patience_ns(self, stale_ns: int) -> float:
        """How far the link may lag before it is overdue."""
        period_ns = self.period_ns()
        return max(stale_ns, _LATE_PERIODS * period_ns if period_ns <= CACHE_NS else 0)

    def brackets_at(self, time_ns: Array, log_time_ns: Array) -> tuple[Array, Array, Array, Array]:
        """As `brackets`. As in tf2, an old parent holds until the first transform that names the new one."""
        if self.is_static:
            rows = self.in_force(log_time_ns)
            return rows, rows, np.zeros(len(rows), np.float32), np.ones(len(rows), bool)
        before, after, fraction, covered = self.brackets(time_ns, log_time_ns, CACHE_NS)
        if len(self.parents) > 1:
            labels = self.columns.label
            after = np.where(labels[before] == labels[after], after, before)
        return before, after, fraction, covered

    def forget(self, logged_before_ns: int) -> None:
        """Drop the transforms that were logged before then, but for the last `CACHE_NS` of stamps."""
        stamps, logged, start = np.array(self.stamps), np.array(self.log_times), self.latest_run.start
        is_kept = (logged >= logged_before_ns) & (logged <= logged[start:].max())
        is_kept[start + max(int(stamps[start:].searchsorted(stamps[-1] - CACHE_NS)) - 1, 0) :] = True
        is_kept[:-MAX_TRANSFORMS] = False
        if not is_kept.all():
            self.keep(is_kept)
        if len(self.parents) > 1:
            labels = self.columns.label
            used, labels[:] = np.unique(labels, return_inverse=True)
            self.parents = [self.parents[label] for label in used]
