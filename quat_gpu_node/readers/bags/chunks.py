"""Loading a group of chunks into one buffer, checked, and finding their messages."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from io import BufferedReader
from pathlib import Path

import numpy as np
from zlib_ng.zlib_ng import crc32
from zstandard import ZstdDecompressor

from quat_gpu_node.batch import Array
from quat_gpu_node.readers.bags.compression import decompress_chunk
from quat_gpu_node.readers.bags.damage import DamageError, is_torn
from quat_gpu_node.readers.bags.records import SLACK, Chunk, ChunkRecords, Syntax, walk

SMALL_CHUNK = 32 << 10
"""In chunks of fewer bytes, searching for the messages is quicker than parsing their index."""
LARGE_MESSAGES = 256
"""With this many bytes of messages to one of index, it pays to seek past the unwanted ones."""


def read_at(file: BufferedReader, offset: int, size: int) -> bytes:
    """Up to `size` bytes of a file."""
    file.seek(offset)
    return file.read(size)


def load(
    path: Path, syntax: Syntax, chunks: Sequence[Chunk], wanted: Collection[int] | None = None
) -> tuple[ChunkRecords, list[str]]:
    """The chunks' records, and a sentence for each loss. Channels that are not `wanted` may be left out."""
    with path.open("rb") as file:
        loader = _Loader(file, syntax, chunks)
        losses = []
        for chunk in chunks:
            try:
                loader.add(chunk, wanted)
            except DamageError as error:
                losses.append(lost_chunk(chunk.offset, error))
    found = walk(syntax, loader.data[: loader.size + SLACK], loader.spans, loader.indexed())
    for chunk, (_, end), reached in zip(loader.owners, loader.spans, found.reached, strict=True):
        if reached < end and not chunk.cut:
            if loader.skipped_some:  # The fault may lie in the index alone.
                return load(path, syntax, chunks)
            losses.append(f"the chunk at byte {chunk.offset:,} has a bad record, so some of it is lost")
    return found, losses


def lost_chunk(offset: int, error: DamageError) -> str:
    """The damage message for a chunk that cannot be read at all."""
    return f"the chunk at byte {offset:,} {str(error) or 'has a bad header'}, so its messages are left out"


class _Loader:
    def __init__(self, file: BufferedReader, syntax: Syntax, chunks: Sequence[Chunk]) -> None:
        self._file = file
        self._syntax = syntax
        self._zstd = ZstdDecompressor()
        capacity = sum(chunk.size for chunk in chunks)
        self._use_index = capacity >= SMALL_CHUNK * len(chunks) and all(c.index_size for c in chunks)
        self._offsets: list[Array] = [np.empty(0, np.int64)]
        self.data: Array = np.empty(capacity + SLACK, np.uint8)
        self.size = 0
        self.spans: list[tuple[int, int]] = []
        self.owners: list[Chunk] = []
        self.skipped_some = False

    def add(self, chunk: Chunk, wanted: Collection[int] | None) -> None:
        index = self._index(chunk) if self._use_index else []
        can_seek = index and not chunk.compression and not chunk.crc
        if wanted is not None and can_seek and chunk.size >= LARGE_MESSAGES * chunk.index_size:
            self._add_wanted(chunk, index, wanted)
            return
        size = self._fill(chunk, self.data[self.size : self.size + chunk.size])
        self._offsets += [offsets + self.size for _, offsets in index]
        self._keep(chunk, size)

    def indexed(self) -> Array | None:
        """Where the indexes put the messages in `data`."""
        return np.sort(np.concatenate(self._offsets), kind="stable") if self._use_index else None

    def _index(self, chunk: Chunk) -> list[tuple[int, Array]]:
        stored = read_at(self._file, chunk.end, chunk.index_size)
        try:
            index = self._syntax.index(memoryview(stored))
        except DamageError:
            return []  # The records themselves say the same, more slowly.
        index = [(channel, offsets.astype(np.int64)) for channel, offsets in index if len(offsets)]
        every = np.concatenate([self._offsets[0], *(offsets for _, offsets in index)])
        return index if (every.view(np.uint64) < chunk.size).all() else []

    def _fill(self, chunk: Chunk, out: Array) -> int:
        self._file.seek(chunk.offset)
        if chunk.compression:
            size = decompress_chunk(out, chunk.compression, self._file.read(chunk.stored_size), self._zstd)
        else:
            size = self._file.readinto(out[: chunk.stored_size].data)
            if not (chunk.crc or chunk.extra_size) and is_torn(read_at(self._file, chunk.end - 1, 2)):
                return size - 1  # Its last record is then found to be cut.
        if not chunk.cut:
            if size != chunk.size:
                raise DamageError("holds less than its stated size")
            if chunk.crc and crc32(out.data) != chunk.crc:
                raise DamageError("fails its CRC")
        return size

    def _add_wanted(self, chunk: Chunk, index: list[tuple[int, Array]], wanted: Collection[int]) -> None:
        """Read only the runs of wanted messages."""
        self.skipped_some = True
        offsets = np.concatenate([offsets for _, offsets in index])
        is_wanted = np.repeat([channel in wanted for channel, _ in index], [len(o) for _, o in index])
        order = np.argsort(offsets, kind="stable")
        bounds = np.append(offsets[order], chunk.size)
        edges = np.flatnonzero(np.diff(is_wanted[order], prepend=False, append=False)).tolist()
        for first, last in zip(edges[::2], edges[1::2], strict=True):
            start, end = int(bounds[first]), int(bounds[last])
            self._offsets.append(bounds[first:last] + (self.size - start))
            self._file.seek(chunk.offset + start)
            self._keep(chunk, self._file.readinto(self.data[self.size : self.size + end - start].data))

    def _keep(self, chunk: Chunk, size: int) -> None:
        self.spans.append((self.size, self.size + size))
        self.owners.append(chunk)
        self.size += size
