"""A stream's past poses, to be interpolated at any stamp, even where its time has jumped back."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from itertools import pairwise
from struct import Struct
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, rows_by_code
from quat_gpu_node.timeline.runs import JUMP_BACK_NS

END_OF_TIME_NS = 2**62
MOST_DISORDER_NS = 10 * NS_PER_SECOND
"""As in tf2, the rows of two publishers are sorted together if their stamps are at most this far apart."""
QUAT_BYTES, POSITION_BYTES = 16, 24
_POSITION = Struct("<3d")
_WORTH_COPYING = 8
_ALTERNATING_NS = NS_PER_SECOND
"""A second publisher shows by a jump back and a jump forward within this much log time."""
LAG_NS = 2 * NS_PER_SECOND
"""Rows with one stamp may be logged this far apart."""

Bracket = tuple[int, int, float]
"""The rows before and after a stamp, and the fraction of the way from one to the other."""
NO_RUN = range(0)
NEVER: Bracket = (-1, -1, 0.0)
"""No row that is still to come can give the stamp a bracket."""


class Columns(NamedTuple):
    """N rows of a `History`."""

    stamp_ns: Array
    log_time_ns: Array
    quat: Array
    """(N, 4) float32."""
    position: Array
    """(N, 3) float64, or (N, 0) if positions are not kept."""
    label: Array
    """int32. Rows with different labels do not describe one motion."""


class History:
    """Rows in runs, sorted by stamp. As in tf2, of two rows with one stamp, the last holds from then on.

    A jump back starts a new run. But if the stamps at once jump forward again, there are two publishers on
    different clocks, and their rows are sorted together from then on. No row is ever dropped.
    """

    def __init__(self, *, with_positions: bool = False, tolerance_ns: int = JUMP_BACK_NS) -> None:
        self.stamps, self.log_times, self.labels = array("q"), array("q"), array("i")
        self.quats, self.positions = bytearray(), bytearray()
        self.conflicts = self.returns = self.return_ns = 0
        """Counts of rows that contradict one of their stamp, and of a second publisher's; and its lag."""
        self._position_bytes = POSITION_BYTES * with_positions
        self._tolerance_ns = tolerance_ns
        self._starts = [0]
        self._previous_end_ns = END_OF_TIME_NS
        """The last stamp before the latest jump back, until the stamps have passed it again."""

    def __len__(self) -> int:
        return len(self.stamps)

    @property
    def columns(self) -> Columns:
        """Views of all rows. No row can be added while one of them is alive."""
        return Columns(
            np.frombuffer(self.stamps, np.int64),
            np.frombuffer(self.log_times, np.int64),
            np.frombuffer(self.quats, np.float32).reshape(-1, 4),
            np.frombuffer(self.positions).reshape(len(self), self._position_bytes // 8),
            np.frombuffer(self.labels, np.int32),
        )

    @property
    def latest_run(self) -> slice:
        return slice(self._starts[-1], None)

    # Adding and forgetting.

    def add(self, stamp_ns: int, log_time_ns: int, quat: bytes, position: bytes, label: int) -> bool:
        """Add one row. False if the same pose was already there at that stamp."""
        stamps = self.stamps
        is_next = not stamps or stamps[-1] < stamp_ns <= self._previous_end_ns
        if not is_next:
            return self._insert(
                self._place_for(stamp_ns, log_time_ns), stamp_ns, log_time_ns, quat, position, label
            )
        stamps.append(stamp_ns)
        self.log_times.append(log_time_ns)
        self.labels.append(label)
        self.quats += quat
        self.positions += position
        return True

    def extend(self, rows: Columns) -> None:
        """As `add` for each row, but stretches that are in order are copied whole."""
        stamps = rows.stamp_ns
        edges = [0, *(np.flatnonzero(stamps[1:] <= stamps[:-1]) + 1).tolist(), len(stamps)]
        for start, end in pairwise(edges):
            while start < end:
                stop = start
                if end - start >= _WORTH_COPYING and self.stamps and self.stamps[-1] < stamps[start]:
                    stop += int(stamps[start:end].searchsorted(self._previous_end_ns, "right"))
                if stop > start:
                    self._append(Columns(*(column[start:stop] for column in rows)))
                else:
                    stamp_ns, log_time_ns, quat, position, label = (column[start] for column in rows)
                    self.add(int(stamp_ns), int(log_time_ns), quat.tobytes(), position.tobytes(), int(label))
                start = max(stop, start + 1)

    def keep(self, is_kept: Array) -> None:
        """Forget the rows that are not marked in (N,) booleans."""
        kept = Columns(*(column[is_kept] for column in self.columns))
        places = np.concatenate(([0], is_kept.cumsum()))[self._starts].tolist()
        self._starts = sorted({place for place in places if place < len(kept.stamp_ns)}) or [0]
        if len(self._starts) == 1:
            self._previous_end_ns = END_OF_TIME_NS
        self._truncate(0)
        self._append(kept)

    def _place_for(self, stamp_ns: int, log_time_ns: int) -> int:
        """Where a row goes that does not simply follow the last. That may start or end a run."""
        stamps, start = self.stamps, self._starts[-1]
        if stamp_ns > self._previous_end_ns:
            jump_ns = self._previous_end_ns - stamps[start]
            self._previous_end_ns = END_OF_TIME_NS
            is_at_once = 0 <= log_time_ns - self.log_times[start - 1] <= _ALTERNATING_NS
            if is_at_once and stamp_ns - stamps[-1] > jump_ns // 2:
                self._undo_jump(jump_ns)
        elif stamp_ns < stamps[-1] - self._tolerance_ns:
            self._starts.append(len(stamps))
            self._previous_end_ns = stamps[-1]
        elif stamp_ns < stamps[-1] - JUMP_BACK_NS:
            self.returns += 1
        return bisect_right(stamps, stamp_ns, self._starts[-1])

    def _undo_jump(self, jump_ns: int) -> None:
        """The latest run is a second publisher's: sort it into the one before, unless it is too old."""
        self.return_ns, start = jump_ns, self._starts[-1]
        if jump_ns > MOST_DISORDER_NS:
            self.returns += len(self) - start
            return
        late = Columns(*(column[start:].copy() for column in self.columns))
        self._truncate(self._starts.pop())
        self._tolerance_ns = max(self._tolerance_ns, 2 * jump_ns)
        self.extend(late)

    def _insert(
        self, row: int, stamp_ns: int, log_time_ns: int, quat: bytes, position: bytes, label: int
    ) -> bool:
        quats, positions = row * QUAT_BYTES, row * self._position_bytes
        if row > self._starts[-1] and self.stamps[row - 1] == stamp_ns:
            is_same = self.labels[row - 1] == label and self.quats.endswith(quat, 0, quats)
            if is_same and self.positions.endswith(position, 0, positions):
                return False
            self.conflicts += not is_same
        self.stamps.insert(row, stamp_ns)
        self.log_times.insert(row, log_time_ns)
        self.labels.insert(row, label)
        self.quats[quats:quats], self.positions[positions:positions] = quat, position
        return True

    def _append(self, rows: Columns) -> None:
        self.stamps.frombytes(rows.stamp_ns.tobytes())
        self.log_times.frombytes(rows.log_time_ns.tobytes())
        self.labels.frombytes(rows.label.tobytes())
        self.quats += rows.quat.tobytes()
        self.positions += rows.position.tobytes()

    def _truncate(self, count: int) -> None:
        del self.stamps[count:], self.log_times[count:], self.labels[count:]
        del self.quats[count * QUAT_BYTES :], self.positions[count * self._position_bytes :]

    # Finding.

    def bracket(self, time_ns: int, old_run: range, max_gap_ns: int) -> Bracket | None:
        """For one stamp, while rows still come. None if it has to wait for more.

        After the asker's time has jumped back, a latest stamp in `old_run` means that this one's has not yet.
        """
        stamps, start = self.stamps, self._starts[-1]
        end = len(stamps)
        if not end or (stamps[-1] in old_run and stamps[-1] > time_ns + self._tolerance_ns):
            return None
        if time_ns > stamps[-1]:
            if old_run or not start:
                return None
            # Unless this one's time has jumped back, and the asker's not yet.
            if time_ns - stamps[-1] <= abs(time_ns - stamps[start - 1]):
                return None
            start, end = self._starts[-2], start
        after = bisect_right(stamps, time_ns, start, end)
        if after > start and stamps[after - 1] == time_ns:
            return after - 1, after - 1, 0.0
        if not start < after < end or (gap_ns := stamps[after] - stamps[after - 1]) > max_gap_ns:
            return NEVER
        return after - 1, after, (time_ns - stamps[after - 1]) / gap_ns

    def quats_of(self, before: int, after: int) -> bytearray:
        """The quaternions of a `Bracket`'s rows, end to end."""
        quats = self.quats[before * QUAT_BYTES : (after + 1) * QUAT_BYTES]
        return quats * 2 if before == after else quats

    def position_of(self, before: int, after: int, fraction: float) -> bytes:
        start, end = (_POSITION.unpack_from(self.positions, row * POSITION_BYTES) for row in (before, after))
        return _POSITION.pack(*[a + fraction * (b - a) for a, b in zip(start, end, strict=True)])

    def brackets(
        self, time_ns: Array, log_time_ns: Array, max_gap_ns: int
    ) -> tuple[Array, Array, Array, Array]:
        """For (N,) stamps: the columns of their `Bracket`s, and whether each has one. There must be rows.

        Of several runs that cover a stamp, the one that was logged nearest to the asker is used.
        """
        stamps = self.columns.stamp_ns
        if len(self._starts) == 1:
            before = stamps[1:].searchsorted(time_ns, "right")
            covered = (time_ns >= stamps[0]) & (time_ns <= stamps[-1])
        else:
            before, covered = self._before_in_nearest_run(time_ns, log_time_ns)
        start_ns = stamps.take(before)
        after = before + (covered & (start_ns != time_ns))
        end_ns = stamps.take(after)
        gap_ns = end_ns - start_ns
        fraction = (time_ns - start_ns) / np.maximum(gap_ns, 1)
        return before, after, fraction, covered & (gap_ns <= max_gap_ns)

    def in_force(self, log_time_ns: Array) -> Array:
        """The rows that hold at these times, if each holds until the next is logged, and the first before."""
        return np.asarray(self.columns.log_time_ns[1:].searchsorted(log_time_ns, "right"))

    def distance_to_an_end_ns(self, time_ns: Array) -> Array:
        """From each stamp to the nearest first or last stamp of a run."""
        starts = np.array(self._starts)
        ends = np.sort(self.columns.stamp_ns[np.concatenate((starts, starts - 1))])
        place = ends[1:-1].searchsorted(time_ns)
        return np.asarray(np.minimum(abs(ends[place] - time_ns), abs(ends[place + 1] - time_ns)))

    def _before_in_nearest_run(self, time_ns: Array, log_time_ns: Array) -> tuple[Array, Array]:
        (stamps, logged, *_), edges = self.columns, [*self._starts, len(self)]
        found = logged[:-1].searchsorted(log_time_ns)
        is_within = ~np.isin(found, self._starts[1:])
        distance_ns = np.full(len(time_ns), END_OF_TIME_NS)
        for run, askers in rows_by_code(np.searchsorted(edges, found, "right") - 1):
            # Streams arrive a little apart, so a stamp near a break may belong to the run beside.
            for start, end in pairwise(edges[max(run - 1, 0) : run + 3]):
                inside = askers[(time_ns[askers] >= stamps[start]) & (time_ns[askers] <= stamps[end - 1])]
                rows = start + stamps[start + 1 : end].searchsorted(time_ns[inside], "right")
                apart_ns = abs(logged[rows] - log_time_ns[inside])
                # An asker that was not logged during a run has to be near it.
                is_during = (start == edges[run]) & is_within[inside]
                limit_ns = np.where(is_during, END_OF_TIME_NS, LAG_NS)
                nearer = apart_ns < np.minimum(distance_ns[inside], limit_ns)
                found[inside[nearer]], distance_ns[inside[nearer]] = rows[nearer], apart_ns[nearer]
        return found, distance_ns < END_OF_TIME_NS
