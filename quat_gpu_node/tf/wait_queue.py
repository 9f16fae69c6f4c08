"""Rows that need another stream at their stamps, and wait until it has reached them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import lru_cache
from heapq import heappop, heappush
from itertools import chain, count, groupby, pairwise
from operator import itemgetter

import numpy as np

from quat_gpu_node.batch import Frames, Samples
from quat_gpu_node.compute.device import IDENTITY
from quat_gpu_node.compute.links import LINK_BYTES, LINK_FLOATS, LinkRole, fixed_link
from quat_gpu_node.records import RecordType, pack, read_times
from quat_gpu_node.timeline.history import END_OF_TIME_NS, LAG_NS, NO_RUN, POSITION_BYTES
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
    def of_record(self, record: bytes, frames: Frames, time_ns: int, old_run: range) -> bytes | None:
        """One row's links, then their positions. None if it must wait, and empty if it will never have any.

        `NO_CHAIN` makes it wait without a time limit. For `old_run`, see `History.bracket`.
        """

    @abstractmethod
    def give_up(self, samples: Samples) -> Samples | None:
        """Count rows that have no links. Gives those that go on all the same, with links that do nothing."""


_Entry = tuple[int, int, bytes]
"""The time, a serial number, and a row or a whole message."""
_Stream = tuple[int, RecordType]
"""A run, and the frames within it. A row waits only behind the earlier ones of its own stream."""


class WaitQueue:
    """Passes rows to `on_ready` as soon as they have their links. Those that had to wait go by their stamps.

    With `whole_messages`, the rows of a path or an array stay together, since half of one is of no use.
    """

    def __init__(
        self,
        lookup: Lookup,
        on_ready: Callable[[Samples], None],
        most_rows: int,
        *,
        whole_messages: bool = False,
    ) -> None:
        self.lookup, self._on_ready = lookup, on_ready
        self._most_rows, self._whole_messages = most_rows, whole_messages
        self.rows = self._overflowed = 0
        self._waiting: dict[_Stream, list[_Entry]] = {}
        """A heap for each stream, the oldest stream first."""
        self._unjoined: dict[_Stream, list[_Entry]] = {}
        """Likewise of those that have no chain."""
        self._serial = count()
        self._run, self._last_ns, self._resume_ns = 0, -END_OF_TIME_NS, END_OF_TIME_NS
        self._old_run = NO_RUN
        """After a jump back, until a row has been served: the stamps at which the other stream was before."""
        self._done: list[tuple[RecordType, bool, bytes]] = []
        """Rows that have left the queue, each with whether it has its links."""

    def add(self, samples: Samples) -> None:
        if self.lookup.is_complete:
            if found := self.lookup.of_samples(samples):
                self._on_ready(found)
            return
        is_one_row = len(samples) == len(samples.frames) == 1
        for record_type, item in [pack(samples)] if is_one_row else self._split(samples):
            stamp_ns, log_time_ns = read_times(item, len(item) - record_type.dtype.itemsize)
            self.push(record_type, item, stamp_ns or log_time_ns)
        self.flush()

    def push(self, record_type: RecordType, item: bytes, time_ns: int) -> None:
        """Add a row, or a whole message whose last stamp is `time_ns`. Call `flush` afterwards."""
        if time_ns < self._last_ns - JUMP_BACK_NS and not self._whole_messages:
            self._run += 1
            # A stream that goes on well past the jump is not going to follow it.
            self._old_run = range((time_ns + self._last_ns) // 2, self._last_ns + LAG_NS)
            self._resume_ns = self._last_ns
        elif time_ns >= self._resume_ns:
            self._old_run, self._resume_ns = NO_RUN, END_OF_TIME_NS
        self._last_ns, stream = time_ns, (self._run, record_type)
        self.rows += len(item) // record_type.dtype.itemsize
        heap = self._unjoined.get(stream) or self._waiting.setdefault(stream, [])
        heappush(heap, entry := (time_ns, next(self._serial), item))
        if heap[0] is entry and stream in self._waiting:
            self._serve(stream)
        if self.rows > self._most_rows:
            self._drop_oldest()

    def release(self, *, chains_changed: bool = False) -> None:
        """Pass on the rows that the other stream now covers."""
        if chains_changed and self._unjoined:
            self._waiting, self._unjoined = self._unjoined | self._waiting, {}
        for stream in [*self._waiting]:
            self._serve(stream)
        self.flush()

    def flush(self) -> None:
        """Pass on the rows that have left the queue."""
        done, self._done = self._done, []
        for record_type, has_links, data in done if len(done) < 2 else _joined(done):
            self.rows -= len(data) // record_type.dtype.itemsize
            if has_links:
                self._on_ready(record_type.unpack(data))
            elif passed := self.lookup.give_up(record_type.view(data)):
                self._on_ready(passed)

    def expire(self, start_ns: int, end_ns: int) -> None:
        """Give up on the rows that were logged outside these times. The clock may have been set back."""
        self.release()
        for stream, heap in [*self._waiting.items()]:
            entries, heap[:] = sorted(heap), []
            for entry in entries:
                if start_ns <= read_times(entry[2])[1] <= end_ns:
                    heap.append(entry)
                else:
                    self._done.append((stream[1], False, entry[2]))
        self.release()

    def end(self) -> None:
        """No further row of the other stream will come."""
        self.release(chains_changed=True)
        self._done += self._all_waiting()
        self._waiting, self._unjoined = {}, {}
        self.flush()

    def clear(self) -> int:
        """Drop the rows that wait. Gives how many they were."""
        dropped, self.rows = self.rows, 0
        self._waiting, self._unjoined, self._last_ns = {}, {}, -END_OF_TIME_NS
        return dropped

    def take_overflowed(self) -> int:
        """How many rows have left the full queue since the last call."""
        overflowed, self._overflowed = self._overflowed, 0
        return overflowed

    def waiting(self) -> list[Samples]:
        return [record_type.view(data) for record_type, _, data in _joined(self._all_waiting())]

    def _all_waiting(self) -> list[tuple[RecordType, bool, bytes]]:
        streams = chain(self._unjoined.items(), self._waiting.items())
        return [(record_type, False, item) for (_, record_type), heap in streams for *_, item in sorted(heap)]

    def _serve(self, stream: _Stream) -> None:
        heap, lookup, (run, record_type) = self._waiting[stream], self.lookup, stream
        while heap:
            (time_ns, _, item), old_run = heap[0], self._old_run if run == self._run else NO_RUN
            if self._whole_messages:
                found, linked = self._of_message(record_type, item, old_run)
            elif found := lookup.of_record(item, record_type.frames[0], time_ns, old_run):
                linked = item + found
            if found is None:
                return
            if found is NO_CHAIN:
                self._unjoined[stream] = heap
                break
            heappop(heap)
            if found:
                self._done.append(
                    (
                        _with_links(record_type, lookup.role, len(found), lookup.wants_positions()),
                        True,
                        linked,
                    )
                )
                self._old_run = NO_RUN if old_run else self._old_run
            else:
                self._done.append((record_type, False, item))
        del self._waiting[stream]

    def _drop_oldest(self) -> None:
        while self.rows > self._most_rows and (streams := self._unjoined or self._waiting):
            stream, heap = next(iter(streams.items()))
            if (lost := len(heap[0][2]) // stream[1].dtype.itemsize) == self.rows:
                return
            heappop(heap)
            self.rows, self._overflowed = self.rows - lost, self._overflowed + lost
            if not heap:
                del streams[stream]

    def _of_message(self, record_type: RecordType, item: bytes, old_run: range) -> tuple[bytes | None, bytes]:
        samples, size = record_type.view(item), record_type.dtype.itemsize
        rows = []
        for row, time_ns in enumerate(samples.time_ns.tolist()):
            record = item[row * size : (row + 1) * size]
            found = self.lookup.of_record(record, samples.frames_of(row), time_ns, old_run)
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

    def _split(self, samples: Samples) -> list[tuple[RecordType, bytes]]:
        """Into whole messages, or else into rows that each know only their own frames."""
        starts: Iterable[int] = range(len(samples))
        if self._whole_messages and samples.index is not None:
            starts = np.flatnonzero(np.diff(samples.index, prepend=samples.index[0]) <= 0).tolist()
        elif samples.frame_code is not None:
            return [pack(samples.of_frames(samples.frames_of(row), slice(row, row + 1))) for row in starts]
        record_type, data = pack(samples)
        size = record_type.dtype.itemsize
        return [
            (record_type, data[start * size : end * size]) for start, end in pairwise([*starts, len(samples)])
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
