"""Finding the chunks of a file that has no usable table of contents."""

from __future__ import annotations

import os
from contextlib import suppress
from io import BufferedReader

import numpy as np

from quat_gpu_node.readers.bags.chunks import read_at
from quat_gpu_node.readers.bags.damage import FILLERS, MAX_BYTES, OVER_LIMIT, DamageError, Report
from quat_gpu_node.readers.bags.records import SLACK, Chunk, Record, Syntax, walk
from quat_gpu_node.readers.bags.regroup import BLOCK_BYTES

HEAD_BYTES = 1024
"""How many bytes of any record are enough to tell its kind and length."""
FIRST_WINDOW = 1 << 14


class Scan:
    """One pass over a file's outermost records. Messages outside any chunk are listed as plain chunks."""

    def __init__(self, file: BufferedReader, syntax: Syntax, report: Report) -> None:
        self.chunks: list[Chunk] = []
        self.declarations: list[bytes] = []
        self.attachments: list[int] = []
        """The offset of each attachment in the file."""
        self.end_record: int | None = None
        """The offset of the record that ends the messages, if it was reached."""
        self._file = file
        self._syntax = syntax
        self._report = report
        self._size = _written_size(file)
        self._unchunked = False
        self._window = FIRST_WINDOW
        at = len(syntax.magic)
        while at < self._size and self.end_record is None:
            try:
                at = self._take(at)
            except DamageError as error:
                if self._is_another_file(at):
                    return
                resumed = self._next_sound_record(at + 1)
                cause = str(error) or ("is bad" if resumed < self._size else "is cut short or bad")
                report(f"the record at byte {at:,} {cause}, so {resumed - at:,} bytes are left out")
                at = resumed
        if self.end_record is not None:
            self._look_past_the_end(at)

    def _look_past_the_end(self, at: int) -> None:
        """Step over the summary, to where the file's closing magic should be its last bytes."""
        magic = self._syntax.magic
        with suppress(DamageError):
            while at < self._size and (head := self._read(at, HEAD_BYTES))[: len(magic)] != magic:
                at += self._syntax.record(head, 0)[1]
        if at < self._size:
            self._is_another_file(at + len(magic))

    def _is_another_file(self, at: int) -> bool:
        """Whether a second bag starts at this offset. It is reported and left out, as its channels differ."""
        found = read_at(self._file, at, len(self._syntax.magic)) == self._syntax.magic
        if found:
            self._report(
                f"a second bag was appended at byte {at:,}, and is left out: `tail -c +{at + 1}` extracts it"
            )
        return found

    def _read(self, at: int, size: int) -> memoryview:
        return memoryview(read_at(self._file, at, min(size, self._size - at)))

    def _take(self, at: int) -> int:
        """Note the record at an offset, and return where to go on."""
        head = self._read(at, HEAD_BYTES)
        kind, length = self._syntax.record(head, 0)
        if kind is Record.CHUNK:
            return self._take_chunk(self._syntax.chunk(head, at))
        if at + length > self._size:
            if kind is Record.INDEX and self._next_sound_record(at + 1) == self._size:
                return self._size
            raise DamageError
        if kind in (Record.MESSAGE, Record.DECLARATION) and length > MAX_BYTES:
            raise DamageError(OVER_LIMIT)
        if kind is Record.MESSAGE:
            return self._take_messages(at, length)
        if kind is Record.DECLARATION:
            self.declarations.append(bytes(self._read(at, length)))
        elif kind is Record.ATTACHMENT:
            self.attachments.append(at)
        elif kind is Record.END:
            self.end_record = at
        elif kind is Record.INDEX and self.chunks:
            last = self.chunks[-1]
            if last.end + last.index_size == at:
                last.index_size += length
        return at + length

    def _take_chunk(self, chunk: Chunk) -> int:
        self._unchunked = False
        if chunk.extra_size and self._hides_a_record(chunk):
            chunk.extra_size = 0
        left = self._size - chunk.offset
        if chunk.cut or chunk.stored_size > left:
            chunk.cut, chunk.stored_size = True, left
            if not chunk.compression:
                chunk.size = left
            self._report(
                f"the last chunk, at byte {chunk.offset:,}, is cut short, and the rest of it is lost"
            )
        self.chunks.append(chunk)
        return chunk.end

    def _hides_a_record(self, chunk: Chunk) -> bool:
        """Whether the chunk's "unknown fields" are really the next record, which means a damaged length."""
        with suppress(DamageError):
            kind, length = self._syntax.record(self._read(chunk.end - chunk.extra_size, HEAD_BYTES), 0)
            return kind is not Record.OTHER and length <= chunk.extra_size
        return False

    def _take_messages(self, at: int, first_length: int) -> int:
        self._unchunked = True
        data = np.empty(min(max(self._window, first_length), self._size - at) + SLACK, np.uint8)
        self._file.seek(at)
        found = walk(self._syntax, data, [(0, self._file.readinto(data[:-SLACK].data))])
        if not (size := found.reached[0]):
            raise DamageError
        # The window follows what is found, lest short runs each cost a whole block.
        self._window = min(max(4 * size, FIRST_WINDOW), BLOCK_BYTES)
        self.chunks.append(Chunk(at, size, size))
        return at + size

    def _next_sound_record(self, at: int) -> int:
        """Where reading can go on after damage."""
        pattern = self._syntax.message_start if self._unchunked else self._syntax.chunk_start
        for start in range(at, self._size, FIRST_WINDOW):
            for match in pattern.finditer(self._read(start, FIRST_WINDOW + SLACK)):
                if self._is_sound(start + match.start()):
                    return start + match.start()
        return self._size

    def _is_sound(self, at: int) -> bool:
        try:
            if not self._unchunked:
                return self._syntax.chunk(self._read(at, HEAD_BYTES), at).size > 0
            for _ in range(3):  # A payload may look like one record by chance, but not like a chain.
                kind, length = self._syntax.record(self._read(at, HEAD_BYTES), 0)
                at += length
                if at >= self._size or kind is Record.END:
                    break
        except DamageError:
            return False
        return at <= self._size


def _written_size(file: BufferedReader) -> int:
    """The size without any filler at the end, as a power cut leaves it."""
    for end in range(file.seek(0, os.SEEK_END), 0, -FIRST_WINDOW):
        start = max(end - FIRST_WINDOW, 0)
        if written := read_at(file, start, end - start).rstrip(FILLERS):
            return start + len(written)
    return 0
