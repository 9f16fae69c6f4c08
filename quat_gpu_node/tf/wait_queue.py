"""Rows that need another stream at their stamps, and wait until it has reached them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from functools import lru_cache
from heapq import heapify, heappop, heappush
from itertools import count, groupby, pairwise
from operator import itemgetter

import numpy as np

from quat_gpu_node.batch import Frames, Samples
from quat_gpu_node.compute.device import IDENTITY
from quat_gpu_node.compute.links import LINK_BYTES, LINK_FLOATS, LinkRole, fixed_link
from quat_gpu_node.records import Records, RecordType, as_records, as_samples, read_times
from quat_gpu_node.timeline.history import END_OF_TIME_NS, POSITION_BYTES
from quat_gpu_node.timeline.runs import JUMP_BACK_NS

LINKS = {role: f"{role.name.lower()}_links" for role in LinkRole}
POSITIONS = {role: f"{role.name.lower()}_positions" for role in LinkRole}
"""The extras of rows that were looked up: (N, K, 12) links and, if wanted, their (N, K, 3) positions."""
NO_CHAIN = b"no chain"


class Lookup(ABC):
    """Finds the links of rows in another stream."""

    role: LinkRole

    def wants_positions(self) -> bool:
        return False

    @property
    @abstractmethod
    def is_complete(self) -> bool:
        """Whether the other stream has ended, so that no row need wait."""

    @abstractmethod
    def of_samples(self, samples: Samples) -> Samples:
        """Once it `is_complete`: the rows that have links, with those. It gives up the others."""

    @abstractmethod
    def of_record(self, record: bytes, frames: Frames, time_ns: int, restarted_by_ns: int) -> bytes | None:
        """One row's links, then their positions. None if it must wait, and empty if it will never have any.

        `NO_CHAIN` makes it wait without a time limit. For `restarted_by_ns`, see `History.bracket`.
        """

    @abstractmethod
    def give_up(self, samples: Samples) -> Samples | None:
        """Count rows that have no links. Gives those that go on all the same, with links that do nothing."""


_Entry = tuple[int, int, int, RecordType, bytes]
"""The run, the time, a serial number, and a row or a whole message."""


class WaitQueue:
    """Passes rows to `on_ready` as soon as they have their links. Those that had to wait go by their stamps.

    With `whole_messages`, the rows of a path or an array stay together, since half of one is of no use.
    """

    def __init__(
        self,
        lookup: Lookup,
        on_ready: Callable[[Samples | Records], None],
        most_rows: int,
        *,
        whole_messages: bool = False,
    ) -> None:
        self.lookup, self._on_ready = lookup, on_ready
        self._most_rows, self._whole_messages = most_rows, whole_messages
        self.rows = self._overflowed = 0
        self._waiting: list[_Entry] = []
        """A heap."""
        self._unjoined: deque[_Entry] = deque()
        self._probes: dict[RecordType, _Entry] = {}
        """One of those for each set of frames, which shows whether the others are worth trying again."""
        self._serial = count()
        self._run, self._last_ns = 0, -END_OF_TIME_NS
        self._restarted_by_ns = self._resume_ns = END_OF_TIME_NS
        """After a jump back, until a row has been served: midway between its ends, and where it started."""
        self._done: list[tuple[RecordType, bool, bytes]] = []
        """Rows that have left the queue, each with whether it has its links."""

    def add(self, rows: Samples | Records) -> None:
        if self.lookup.is_complete:
            if found := self.lookup.of_samples(as_samples(rows)):
                self._on_ready(found)
            return
        record_type, data = records = as_records(rows)
        size = record_type.dtype.itemsize
        for item in [data] if len(data) == size else self._split(records):
            stamp_ns, log_time_ns = read_times(item, len(item) - size)
            self.push(record_type, item, stamp_ns or log_time_ns)
        self.flush()

    def push(self, record_type: RecordType, item: bytes, time_ns: int) -> None:
        """Add a row, or a whole message whose last stamp is `time_ns`. Call `flush` afterwards."""
        if time_ns < self._last_ns - JUMP_BACK_NS and not self._whole_messages:
            self._run += 1
            self._restarted_by_ns, self._resume_ns = (time_ns + self._last_ns) // 2, self._last_ns
        elif time_ns >= self._resume_ns:
            self._restarted_by_ns = self._resume_ns = END_OF_TIME_NS
        self._last_ns = time_ns
        self.rows += len(item) // record_type.dtype.itemsize
        heappush(self._waiting, entry := (self._run, time_ns, next(self._serial), record_type, item))
        if self._waiting[0] is entry:
            self._serve()
        while self.rows > self._most_rows and len(self._waiting) + len(self._unjoined) > 1:
            *_, oldest_type, oldest = first = (
                self._unjoined.popleft() if self._unjoined else heappop(self._waiting)
            )
            if self._probes.get(oldest_type) is first:
                del self._probes[oldest_type]
            self.rows -= (lost := len(oldest) // oldest_type.dtype.itemsize)
            self._overflowed += lost

    def release(self, *, chains_changed: bool = False) -> None:
        """Pass on the rows that the other stream now covers."""
        if chains_changed and any(self._find(entry)[0] is not NO_CHAIN for entry in self._probes.values()):
            self._waiting += self._unjoined
            self._unjoined.clear()
            self._probes.clear()
            heapify(self._waiting)
        self._serve()
        self.flush()

    def flush(self) -> None:
        """Pass on the rows that have left the queue."""
        done, self._done = self._done, []
        for record_type, has_links, data in done if len(done) < 2 else _joined(done):
            self.rows -= len(data) // record_type.dtype.itemsize
            if has_links:
                self._on_ready(Records(record_type, data))
            elif passed := self.lookup.give_up(record_type.view(data)):
                self._on_ready(passed)

    def expire(self, start_ns: int, end_ns: int) -> None:
        """Give up on the rows that were logged outside these times. The clock may have been set back."""
        self._serve()
        entries, self._waiting = sorted(self._waiting), []
        for entry in entries:
            if not start_ns <= read_times(entry[4])[1] <= end_ns:
                self._done.append((entry[3], False, entry[4]))
            else:
                self._waiting.append(entry)
        self.release()

    def end(self) -> None:
        """No further row of the other stream will come."""
        self.release(chains_changed=True)
        self._done += ((entry[3], False, entry[4]) for entry in sorted([*self._waiting, *self._unjoined]))
        self._waiting, self._unjoined, self._probes = [], deque(), {}
        self.flush()

    def clear(self) -> int:
        """Drop the rows that wait. Gives how many they were."""
        dropped, self.rows = self.rows, 0
        self._waiting, self._unjoined, self._probes = [], deque(), {}
        self._last_ns = -END_OF_TIME_NS
        return dropped

    def take_overflowed(self) -> int:
        """How many rows have left the full queue since the last call."""
        overflowed, self._overflowed = self._overflowed, 0
        return overflowed

    def waiting(self) -> list[Samples]:
        entries = ((entry[3], False, entry[4]) for entry in (*self._unjoined, *self._waiting))
        return [record_type.view(data) for record_type, _, data in _joined(entries)]

    def _serve(self) -> None:
        waiting = self._waiting
        while waiting:
            found, linked = self._find(waiting[0])
            if found is None:
                return
            run, _, _, record_type, item = entry = heappop(waiting)
            if found is NO_CHAIN:
                self._unjoined.append(entry)
                self._probes[record_type] = entry
            elif not found:
                self._done.append((record_type, False, item))
            else:
                linked_type = _with_links(
                    record_type, self.lookup.role, len(found), self.lookup.wants_positions()
                )
                self._done.append((linked_type, True, linked))
                if run == self._run:
                    self._restarted_by_ns = END_OF_TIME_NS

    def _find(self, entry: _Entry) -> tuple[bytes | None, bytes]:
        """What `of_record` gives for the entry's worst row, and its rows with their links."""
        run, time_ns, _, record_type, item = entry
        restarted_by_ns = self._restarted_by_ns if run == self._run else END_OF_TIME_NS
        if self._whole_messages or len(record_type.frames) > 1:
            return self._of_message(record_type, item, restarted_by_ns)
        found = self.lookup.of_record(item, record_type.frames[0], time_ns, restarted_by_ns)
        return found, item + found if found else b""

    def _of_message(
        self, record_type: RecordType, item: bytes, restarted_by_ns: int
    ) -> tuple[bytes | None, bytes]:
        samples, size = record_type.view(item), record_type.dtype.itemsize
        rows = []
        for row, time_ns in enumerate(samples.time_ns.tolist()):
            record = item[row * size : (row + 1) * size]
            found = self.lookup.of_record(record, samples.frames_of(row), time_ns, restarted_by_ns)
            if not found or found is NO_CHAIN:
                return found, b""
            rows.append((record, found))
        longest = max((found for _, found in rows), key=len)
        return longest, b"".join(record + self._padded(found, len(longest)) for record, found in rows)

    def _padded(self, found: bytes, size: int) -> bytes:
        """With further links that do nothing, since a frame's parent may change within a message."""
        position = bytes(POSITION_BYTES * self.lookup.wants_positions())
        count, more = (length // (LINK_BYTES + len(position)) for length in (len(found), size - len(found)))
        links, positions = found[: count * LINK_BYTES], found[count * LINK_BYTES :]
        return links + fixed_link(IDENTITY, self.lookup.role) * more + positions + position * more

    def _split(self, records: Records) -> list[bytes]:
        size, index = records.type.dtype.itemsize, as_samples(records).index
        starts: Iterable[int] = range(records.row_count)
        if self._whole_messages and index is not None:
            starts = np.flatnonzero(np.diff(index, prepend=index[0]) <= 0).tolist()
        return [
            records.data[start * size : end * size] for start, end in pairwise([*starts, records.row_count])
        ]


def _joined(items: Iterable[tuple[RecordType, bool, bytes]]) -> list[tuple[RecordType, bool, bytes]]:
    groups = groupby(items, itemgetter(0, 1))
    return [(key[0], key[1], b"".join([item[2] for item in group])) for key, group in groups]


@lru_cache(maxsize=1024)
def _with_links(record_type: RecordType, role: LinkRole, size: int, with_positions: bool) -> RecordType:
    count = size // (LINK_BYTES + POSITION_BYTES * with_positions)
    links = LINKS[role], np.dtype(np.float32), (count, LINK_FLOATS)
    positions = POSITIONS[role], np.dtype(np.float64), (count, 3)
    return RecordType.of(record_type.frames, (*record_type.fields, links, *[positions] * with_positions))
