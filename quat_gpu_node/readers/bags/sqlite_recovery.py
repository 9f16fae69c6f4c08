"""Salvage of messages from a damaged sqlite3 file (https://sqlite.org/fileformat.html).

SQLite reaches a row only through the pages above it, which are often later in the file. So one lost page can
hide every message, though the leaves that hold them are whole. Free pages may still hold deleted rows.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path

import numpy as np

from quat_gpu_node.readers.bags.chunks import read_at
from quat_gpu_node.readers.bags.damage import FILLERS, MAX_BYTES
from quat_gpu_node.readers.bags.regroup import BLOCK_BYTES
from quat_gpu_node.readers.serialized import Messages

HEADER = struct.Struct(">16xH2xB7xIII")
TABLE_INTERIOR, TABLE_LEAF = 5, 13
INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}

Row = tuple[int, int, int, bytes]
"""A message's id, topic id, log time and data."""


def stated_size(path: Path) -> int:
    """The size that the file's header gives it."""
    with path.open("rb") as file:
        pages = _Pages(file)
    return pages.size * pages.stated_count


def salvage(path: Path, root: int, first_id: int) -> Iterator[tuple[Messages, float]]:
    """Every whole message from an id on, in order, with the fraction that is done. `root` is the table's."""
    with path.open("rb") as file:
        pages = _Pages(file)
        leaves = sorted((own[0][0], number) for number in pages.in_use(root) if (own := pages.rows(number)))
        rows: list[Row] = []
        held = 0
        earlier: set[int] = set()
        for place, (_, number) in enumerate(leaves, 1):
            found = pages.rows(number)
            for row in found:
                if row[0] >= first_id and row[0] not in earlier:
                    rows.append(row)
                    held += len(row[3]) + 200  # Python's own share of a row.
            earlier = {row[0] for row in found}  # A page that was being split repeats its neighbour's rows.
            if rows and (held >= BLOCK_BYTES or place == len(leaves)):
                _, channels, times, data = zip(*rows, strict=True)
                sizes = np.array([len(item) for item in data])
                messages = Messages.end_to_end(b"".join(data), sizes, np.array(times), np.array(channels))
                yield messages, place / len(leaves)
                rows, held = [], 0


class _Pages:
    def __init__(self, file: BufferedReader) -> None:
        self._file = file
        header = read_at(file, 0, HEADER.size).ljust(HEADER.size)
        size, reserved, count, self._first_trunk, self._free_count = HEADER.unpack(header)
        self.size: int = 1 << 16 if size == 1 else max(size, 512)
        self.stated_count: int = count
        self._usable: int = self.size - reserved
        self._file_size = file.seek(0, 2)

    def in_use(self, root: int) -> set[int]:
        """All pages but the free ones. If the list of those is lost, the pages that the root leads to."""
        free: set[int] = set()
        trunk = self._first_trunk
        while trunk and trunk not in free and len(page := self._page(trunk)) == self._usable:
            following, count, *listed = struct.unpack_from(f">{len(page) // 4}I", page)
            free.update([trunk], listed[:count])
            trunk = following
        if not trunk and len(free) == self._free_count and free.isdisjoint((0, root)):
            return set(range(2, self._file_size // self.size + 2)) - free
        reached: set[int] = set()
        level = {root}
        while level := level - reached - {0}:
            reached |= level
            interior = [page for page in map(self._page, level) if page[:1] == bytes([TABLE_INTERIOR])]
            links = [page[at : at + 4] for page in interior for at in (8, *_cells(page, 12))]
            level = {int.from_bytes(link, "big") for link in links if len(link) == 4}
        return reached

    def rows(self, number: int) -> list[Row]:
        """The whole messages on a page; none unless it is a leaf of the messages table."""
        page = self._page(number)
        if len(page) < 8 or page[0] != TABLE_LEAF:
            return []
        rows, cells = [], _cells(page, 8)
        for at in cells:
            with suppress(IndexError, KeyError, ValueError):
                rows.append(self._row(page, at))
        if len(rows) == len(cells):
            return rows
        # Filler that has destroyed a row may have begun inside another.
        return [row for row in rows if row[3][-1:] not in FILLERS]

    def _page(self, number: int) -> bytes:
        return read_at(self._file, (number - 1) * self.size, self._usable)

    def _row(self, page: bytes, at: int) -> Row:
        size, at = _varint(page, at)
        row_id, at = _varint(page, at)
        header_size, id_type, topic_type, time_type = page[at : at + 4]
        data_type, body = _varint(page, at + 4)
        time_at = header_size + INTEGER_SIZES[topic_type]
        data_at = time_at + INTEGER_SIZES[time_type]
        is_message = id_type == 0 and body == at + header_size and data_type == 12 + 2 * (size - data_at)
        if not is_message or not data_at <= size <= min(MAX_BYTES, self._file_size):
            raise ValueError
        record = self._record(page, at, size)
        topic, time = (
            _integer(topic_type, record[header_size:time_at]),
            _integer(time_type, record[time_at:data_at]),
        )
        return row_id, topic, time, record[data_at:]

    def _record(self, page: bytes, at: int, size: int) -> bytes:
        """A cell's payload, of which the part that does not fit is on a chain of other pages."""
        local, most, least = size, self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        if size > most:
            local = least + (size - least) % (self._usable - 4)
            local = local if local <= most else least
        record = bytearray(page[at : at + local])
        link = page[at + local : at + local + 4]
        while len(record) < size:
            following = int.from_bytes(link, "big")
            if len(link) < 4 or following < 2:
                raise ValueError
            page = self._page(following)
            link = page[:4] if len(page) == self._usable else b""
            record += page[4:]
        return bytes(record[:size])


def _cells(page: bytes, header_size: int) -> tuple[int, ...]:
    """Where each cell of a page starts."""
    pointers = page[header_size : header_size + 2 * int.from_bytes(page[3:5], "big")]
    return struct.unpack_from(f">{len(pointers) // 2}H", pointers)


def _varint(page: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | page[place] & 0x7F
        if page[place] < 0x80:
            return value, place + 1
    raise ValueError


def _integer(serial_type: int, stored: bytes) -> int:
    return int.from_bytes(stored, "big", signed=True) if stored else serial_type - 8
