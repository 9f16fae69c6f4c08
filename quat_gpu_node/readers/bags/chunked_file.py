"""A file of chunks of records, as MCAP and ROS 1 bags both are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.readers.bags.chunks import load, lost_chunk, open_for_chunks, read_at
from quat_gpu_node.readers.bags.damage import MAX_BYTES, OVER_LIMIT, DamageError, Report
from quat_gpu_node.readers.bags.records import Chunk, ChunkRecords, Syntax
from quat_gpu_node.readers.bags.recovery import HEAD_BYTES, Scan
from quat_gpu_node.readers.bags.regroup import BLOCK_BYTES, Query, block_scale
from quat_gpu_node.readers.prefetch import prefetch
from quat_gpu_node.readers.serialized import Messages
from quat_gpu_node.readers.source import ALL_TIME, RecordedTopic

if TYPE_CHECKING:
    from mcap.records import Attachment, Metadata

_NUMBERS = 4


class Entry(NamedTuple):
    """What a file's table of contents says of a chunk."""

    offset: int
    """Where the chunk's record starts in the file."""
    end: int
    """Where the message index that follows the chunk ends."""
    start_ns: int
    end_ns: int
    channels: frozenset[int]
    """Empty if unknown."""


class Contents:
    """Entries in file order. They are kept as bare numbers, as a file may have millions of chunks."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.channel_sets: dict[frozenset[int], frozenset[int]] = {}
        """Each distinct set of channels, stored once for all the chunks that have it."""
        self._channels: list[frozenset[int]] = []
        self._numbers = array("Q")
        for offset, end, start_ns, end_ns, channels in entries:
            self._numbers.extend((offset, end, start_ns, end_ns))
            self._channels.append(self.channel_sets.setdefault(channels, channels))
        self._order = np.argsort(np.frombuffer(self._numbers, np.uint64)[::_NUMBERS], kind="stable")

    def __len__(self) -> int:
        return len(self._channels)

    def span(self) -> tuple[int, int]:
        """The first and last log time. There must be an entry."""
        _, _, starts, ends = np.frombuffer(self._numbers, np.uint64).reshape(-1, _NUMBERS).T
        # A chunk that holds only declarations gives zero for its times.
        starts = starts[np.fromiter(map(bool, self._channels), bool) | (ends > 0)]
        return int(starts.min()) if len(starts) else 0, int(ends.max())

    def __iter__(self) -> Iterator[Entry]:
        for row in self._order.data:
            offset, end, start_ns, end_ns = self._numbers[row * _NUMBERS : (row + 1) * _NUMBERS]
            yield Entry(offset, end, start_ns, end_ns, self._channels[row])


class ChunkedFile(ABC):
    """A file that is read by its table of contents, or else by a scan. It is open only during a read."""

    syntax: Syntax

    def __init__(self, path: Path, report: Report) -> None:
        self.path = path
        self.report = report
        self.size = path.stat().st_size
        self.channels: dict[int, RecordedTopic] = {}
        self.counts: dict[int, int] | None = None
        self.start_ns: int | None = None
        self.end_ns: int | None = None
        """The last log time. None if there is no message, or if damage hides it."""
        self.scan: Scan | None = None
        with path.open("rb") as file:
            self.entries = self.read_contents(file)
            if self.entries:
                self.start_ns, self.end_ns = self.entries.span()
            else:
                self.scan = Scan(file, self.syntax, report)
                if self.start_ns is None:
                    self._read_everything(self.scan)
        if self.counts is not None:
            self.channels = {
                id_: replace(t, count=self.counts.get(id_, 0)) for id_, t in self.channels.items()
            }

    @abstractmethod
    def read_contents(self, file: BufferedReader) -> Contents:
        """Set `channels` and `counts`, and list the chunks; none if the table is missing or bad.

        A table that lists no chunks but tells all else sets `start_ns` too, which saves a pass over the file.
        """

    @abstractmethod
    def declare(self, record: bytes) -> None:
        """Take in a record that describes a channel."""

    def trusts(self, chunk: Chunk) -> bool:
        """False if a checksum of the whole file shows that this chunk may be damaged."""
        return True

    def publish_info(self, messages: Messages) -> Array | None:
        """(2, N) publish times and sequence numbers from the messages' records; None if there are none."""
        return None

    def attachments(self) -> Iterator[Attachment | Metadata]:
        """The file's attachments and metadata records."""
        return iter(())

    def read(self, query: Query) -> Iterator[tuple[Messages, float]]:
        """Runs of the selected messages in file order, each with the fraction of the file that is done."""

        def work(group: list[Chunk]) -> tuple[Messages, list[str], float]:
            found, losses = load(self.path, self.syntax, group, query.topics)
            messages = query.select(found.messages)
            if query.with_publish_info:
                messages.publish_info = self.publish_info(messages)
            return messages, losses, group[-1].offset / self.size

        missing = np.zeros(max(query.topics.values()) + 1, object)  # A damaged count may be of any size.
        for channel, topic in query.topics.items():
            missing[topic] += self.channels[channel].count or 0
        chunks = self.scan.chunks if self.scan else self._listed_chunks(query)
        scale = min(block_scale(len(query.topics)), 2)
        with prefetch(work, self._groups(filter(self.trusts, chunks), scale), weight=_weight) as loaded:
            for messages, losses, done in loaded:
                for loss in losses:
                    self.report(loss)
                missing -= np.bincount(messages.channels, minlength=len(missing))
                yield messages, done
        for channel, topic in query.topics.items() if query.span == ALL_TIME else ():
            if missing[topic] > 0:
                name = self.channels[channel].name
                self.report(f"{missing[topic]:,} of the messages of {name!r} could not be read")

    def _listed_chunks(self, query: Query) -> Iterator[Chunk]:
        with open_for_chunks(self.path, self.size, len(self.entries)) as file:
            for entry in self.entries:
                if entry.end_ns < query.span.start_ns or entry.start_ns > query.span.end_ns:
                    continue
                if entry.channels and query.topics.keys().isdisjoint(entry.channels):
                    continue
                try:
                    chunk = self.syntax.chunk(
                        memoryview(read_at(file, entry.offset, HEAD_BYTES)), entry.offset
                    )
                    chunk.index_size = entry.end - chunk.end
                    if chunk.index_size < 0 or chunk.cut:
                        raise DamageError
                except DamageError as error:
                    self.report(lost_chunk(entry.offset, error))
                else:
                    yield chunk

    def _groups(self, chunks: Iterable[Chunk], scale: float = 1) -> Iterator[list[Chunk]]:
        group: list[Chunk] = []
        size = 0
        for chunk in chunks:
            if max(chunk.size, chunk.stored_size) > MAX_BYTES:
                self.report(lost_chunk(chunk.offset, DamageError(OVER_LIMIT)))
                continue
            if group and size + chunk.size > scale * BLOCK_BYTES:
                yield group
                group, size = [], 0
            group.append(chunk)
            size += chunk.size
        if group:
            yield group

    def _read_everything(self, scan: Scan) -> None:
        """Learn the channels, counts and first time by reading everything."""
        self._declare_all(scan.declarations)
        counts: Counter[int] = Counter()
        groups = self._groups(scan.chunks)
        with prefetch(lambda group: load(self.path, self.syntax, group), groups, weight=_weight) as loaded:
            for found, losses in loaded:
                for loss in losses:
                    self.report(loss)
                self._declare_all(found.declarations)
                counts.update(self._tally(found))
        if nameless := sum(count for channel, count in counts.items() if channel not in self.channels):
            self.report(
                f"{nameless:,} messages are left out, because the record that names their topic is lost"
            )
        if self.counts is None:
            self.counts = counts

    def _declare_all(self, records: list[bytes]) -> None:
        for record in records:
            with suppress(DamageError):  # Its messages are then counted as nameless.
                self.declare(record)

    def _tally(self, found: ChunkRecords) -> dict[int, int]:
        if len(found.messages.starts):
            first = int(found.messages.log_time_ns.min())
            self.start_ns = first if self.start_ns is None else min(first, self.start_ns)
            self.end_ns = max(int(found.messages.log_time_ns.max()), self.end_ns or 0)
        channels, counts = np.unique(found.messages.channels, return_counts=True)
        return dict(zip(channels.tolist(), counts.tolist(), strict=True))


def _weight(group: list[Chunk]) -> float:
    return sum(chunk.size for chunk in group) / BLOCK_BYTES
