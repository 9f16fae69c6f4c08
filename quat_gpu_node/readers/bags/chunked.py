"""A file of chunks of records, as MCAP and ROS 1 bags both are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import BufferedReader
from pathlib import Path

import numpy as np

from quat_gpu_node.columns import Serialized
from quat_gpu_node.readers.bags.chunks import load, lost_chunk, open_for_chunks, read_at
from quat_gpu_node.readers.bags.contents import Entries
from quat_gpu_node.readers.bags.records import Chunk, Syntax, Walk
from quat_gpu_node.readers.bags.scan import HEAD_BYTES, Scan
from quat_gpu_node.readers.bags.storage import (
    ALL_TIME,
    BLOCK_BYTES,
    MAX_BYTES,
    OVER_LIMIT,
    Block,
    DamageError,
    Report,
    Selection,
    Storage,
)
from quat_gpu_node.readers.prefetch import prefetch
from quat_gpu_node.readers.source import Topic


class ChunkedFile(Storage, ABC):
    """A `Storage` that goes by the file's table of contents or, failing that, by a scan of all of it."""

    syntax: Syntax
    magic: bytes

    def __init__(self, path: Path, report: Report) -> None:
        self.path = path
        self.report = report
        self.size = path.stat().st_size
        self.channels: dict[int, Topic] = {}
        self.counts: dict[int, int] | None = None
        self.start_ns: int | None = None
        self.end_ns: int | None = None
        self.scan: Scan | None = None
        with path.open("rb") as file:
            self.entries = self.read_contents(file)
            if self.entries:
                # A chunk that holds only declarations gives zero for its times.
                self.start_ns = min((e.start_ns for e in self.entries if e.channels or e.end_ns), default=0)
                self.end_ns = max(entry.end_ns for entry in self.entries)
            else:
                self.scan = Scan(file, self.syntax, len(self.magic), report)
                if self.start_ns is None:
                    self._survey(self.scan)
        if self.counts is not None:
            self.channels = {
                id_: replace(t, count=self.counts.get(id_, 0)) for id_, t in self.channels.items()
            }

    @abstractmethod
    def read_contents(self, file: BufferedReader) -> Entries:
        """Set `channels` and `counts`, and list the chunks; none if the table is missing or bad.

        A table that lists no chunks but tells all else sets `start_ns` too, which saves a pass over the file.
        """

    @abstractmethod
    def declare(self, record: bytes) -> None:
        """Take in a record that describes a channel."""

    def trusts(self, chunk: Chunk) -> bool:
        """Whether nothing known of the whole file speaks against this chunk."""
        return True

    def with_sendings(self, messages: Serialized) -> Serialized:
        """Messages that still lie in their records, with what those say of how they were sent."""
        return messages

    def read(self, selection: Selection) -> Iterator[tuple[Block, float]]:
        """Blocks in file order, each with the fraction of the file that is done."""

        def work(group: list[Chunk]) -> tuple[Block, list[str], float]:
            found, losses = load(self.path, self.syntax, group, selection.topics)
            block = found.messages.select(selection)
            if selection.sent:
                block = {topic: self.with_sendings(messages) for topic, messages in block.items()}
            return block, losses, group[-1].offset / self.size

        missing: Counter[str] = Counter()
        for channel, topic in selection.topics.items():
            missing[topic] += self.channels[channel].count or 0
        chunks = self.scan.chunks if self.scan else self._listed_chunks(selection)
        with prefetch(work, self._groups(filter(self.trusts, chunks)), weight=_weight) as loaded:
            for block, losses, done in loaded:
                for loss in losses:
                    self.report(loss)
                missing.subtract({topic: len(messages) for topic, messages in block.items()})
                yield block, done
        if (selection.start_ns, selection.end_ns) == ALL_TIME:
            for topic, count in (+missing).items():
                self.report(f"{count:,} of the messages of {topic!r} could not be read")

    def _listed_chunks(self, selection: Selection) -> Iterator[Chunk]:
        with open_for_chunks(self.path, self.size, len(self.entries)) as file:
            for entry in self.entries:
                if entry.end_ns < selection.start_ns or entry.start_ns > selection.end_ns:
                    continue
                if entry.channels and entry.channels.isdisjoint(selection.topics):
                    continue
                try:
                    chunk = self.syntax.chunk(
                        memoryview(read_at(file, entry.offset, HEAD_BYTES)), entry.offset
                    )
                    chunk.index_size = entry.end - chunk.offset - chunk.stored_size
                    if chunk.index_size < 0 or chunk.cut:
                        raise DamageError
                except DamageError as error:
                    self.report(lost_chunk(entry.offset, error))
                else:
                    yield chunk

    def _groups(self, chunks: Iterable[Chunk]) -> Iterator[list[Chunk]]:
        group: list[Chunk] = []
        size = 0
        for chunk in chunks:
            if max(chunk.size, chunk.stored_size) > MAX_BYTES:
                self.report(lost_chunk(chunk.offset, DamageError(OVER_LIMIT)))
                continue
            if group and size + chunk.size > BLOCK_BYTES:
                yield group
                group, size = [], 0
            group.append(chunk)
            size += chunk.size
        if group:
            yield group

    def _survey(self, scan: Scan) -> None:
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
            self.report(f"{nameless:,} messages are left out, as the record that names their topic is lost")
        if self.counts is None:
            self.counts = counts

    def _declare_all(self, records: list[bytes]) -> None:
        for record in records:
            with suppress(DamageError):  # Its messages are then counted as nameless.
                self.declare(record)

    def _tally(self, found: Walk) -> dict[int, int]:
        if len(found.messages.starts):
            first = int(found.messages.log_time_ns.min())
            self.start_ns = first if self.start_ns is None else min(first, self.start_ns)
            self.end_ns = max(int(found.messages.log_time_ns.max()), self.end_ns or 0)
        channels, counts = np.unique(found.messages.channels, return_counts=True)
        return dict(zip(channels.tolist(), counts.tolist(), strict=True))


def _weight(group: list[Chunk]) -> float:
    return sum(chunk.size for chunk in group) / BLOCK_BYTES
