"""A file of chunks of records, as MCAP and ROS 1 bags both are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.readers.bags.chunks import load, lost_chunk, read_at
from quat_gpu_node.readers.bags.damage import MAX_BYTES, OVER_LIMIT, DamageError, Report
from quat_gpu_node.readers.bags.records import Chunk, ChunkRecords, Syntax
from quat_gpu_node.readers.bags.recovery import HEAD_BYTES, Scan
from quat_gpu_node.readers.bags.regroup import BLOCK_BYTES, Query, block_scale
from quat_gpu_node.readers.prefetch import prefetch
from quat_gpu_node.readers.serialized import Messages
from quat_gpu_node.readers.source import ALL_TIME, RecordedTopic

if TYPE_CHECKING:
    from mcap.records import Attachment, Metadata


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
                # A chunk that holds only declarations gives zero for its times.
                self.start_ns = min((e.start_ns for e in self.entries if e.channels or e.end_ns), default=0)
                self.end_ns = max(entry.end_ns for entry in self.entries)
            else:
                self.scan = Scan(file, self.syntax, report)
                if self.start_ns is None:
                    self._read_everything(self.scan)
        if self.counts is not None:
            self.channels = {
                id_: replace(t, count=self.counts.get(id_, 0)) for id_, t in self.channels.items()
            }

    @abstractmethod
    def read_contents(self, file: BufferedReader) -> list[Entry]:
        """Set `channels` and `counts`, and list the chunks in file order; none if the table is unusable.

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
        missing = np.zeros(max(query.topics.values()) + 1, object)  # A damaged count may be of any size.
        for channel, topic in query.topics.items():
            missing[topic] += self.channels[channel].count or 0
        chunks = self.scan.chunks if self.scan else self._listed_chunks(query)
        scale = min(block_scale(len(query.topics)), 2)
        for found, done in self._load(filter(self.trusts, chunks), query.topics, scale):
            messages = query.select(found.messages)
            if query.with_publish_info:
                messages.publish_info = self.publish_info(messages)
            missing -= np.bincount(messages.channels, minlength=len(missing))
            yield messages, done
        for channel, topic in query.topics.items() if query.span == ALL_TIME else ():
            if missing[topic] > 0:
                name = self.channels[channel].name
                self.report(f"{missing[topic]:,} of the messages of {name!r} could not be read")

    def _load(
        self, chunks: Iterable[Chunk], wanted: Collection[int] | None = None, scale: float = 1
    ) -> Iterator[tuple[ChunkRecords, float]]:
        def work(group: list[Chunk]) -> tuple[ChunkRecords, list[str], float]:
            return *load(self.path, self.syntax, group, wanted), group[-1].offset / self.size

        with prefetch(work, self._groups(chunks, scale), weight=_weight) as loaded:
            for found, losses, done in loaded:
                for loss in losses:
                    self.report(loss)
                yield found, done

    def _listed_chunks(self, query: Query) -> Iterator[Chunk]:
        with self.path.open("rb") as file:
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

    def _groups(self, chunks: Iterable[Chunk], scale: float) -> Iterator[list[Chunk]]:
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
        declarations = list(scan.declarations)
        counts: Counter[int] = Counter()
        extremes: list[int] = []
        for found, _ in self._load(scan.chunks):
            declarations += found.declarations
            counts.update(found.messages.channels.tolist())
            if len(times := found.messages.log_time_ns):
                extremes += (int(times.min()), int(times.max()))
        for record in declarations:
            with suppress(DamageError):  # Its messages are then counted as nameless.
                self.declare(record)
        self.start_ns, self.end_ns = min(extremes, default=None), max(extremes, default=None)
        if nameless := sum(count for channel, count in counts.items() if channel not in self.channels):
            self.report(
                f"{nameless:,} messages are left out, because the record that names their topic is lost"
            )
        if self.counts is None:
            self.counts = counts


def _weight(group: list[Chunk]) -> float:
    return sum(chunk.size for chunk in group) / BLOCK_BYTES
