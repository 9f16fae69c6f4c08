"""ROS 1 bag files (https://wiki.ros.org/Bags/Format/2.0)."""

from __future__ import annotations

import re
import struct
from collections import Counter
from io import BufferedReader
from itertools import permutations
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags.chunked_file import ChunkedFile, Entry
from quat_gpu_node.readers.bags.chunks import read_at
from quat_gpu_node.readers.bags.damage import MAX_BYTES, DamageError
from quat_gpu_node.readers.bags.definitions import ros2_type_name
from quat_gpu_node.readers.bags.records import Chunk, Heads, Record, gather
from quat_gpu_node.readers.bags.recovery import HEAD_BYTES
from quat_gpu_node.readers.source import RecordedTopic

MESSAGE, BAG_HEADER, INDEX, CHUNK, CHUNK_INFO, CONNECTION = range(2, 8)
KINDS = {
    MESSAGE: Record.MESSAGE,
    BAG_HEADER: Record.OTHER,
    INDEX: Record.INDEX,
    CHUNK: Record.CHUNK,
    CHUNK_INFO: Record.OTHER,
    CONNECTION: Record.DECLARATION,
}

# A message's header has three fields, whose order depends on the writer. Eight bytes tell each apart.
TAGS = {"conn": b"\x09\0\0\0conn", "op": b"\x04\0\0\0op=\x02", "time": b"\x0d\0\0\0time"}
FIELDS = {
    "conn": [("conn", "<u8"), ("conn=", "u1"), ("channel", "<u4")],
    "op": [("op", "<u8")],
    "time": [("time", "<u8"), ("time=", "u1"), ("sec", "<u4"), ("nsec", "<u4")],
}
MESSAGE_HEADS = [
    np.dtype([("header_size", "<u4"), *FIELDS[a], *FIELDS[b], *FIELDS[c], ("size", "<u4")])
    for a, b, c in permutations(FIELDS)
]
MESSAGE_HEADER_SIZE = MESSAGE_HEADS[0].itemsize - 8


class HeaderFields(dict[bytes, bytes]):
    """A run of `name=value` fields, each after its length."""

    def __init__(self, view: memoryview) -> None:
        at = 0
        while at < len(view):
            value, at = _sized(view, at)
            name, _, self[name] = bytes(value).partition(b"=")

    def __missing__(self, name: bytes) -> bytes:
        raise DamageError

    def number(self, name: bytes) -> int:
        """An unsigned integer field."""
        return int.from_bytes(self[name], "little")

    def time_ns(self, name: bytes) -> int:
        """A time field."""
        nanoseconds, seconds = divmod(self.number(name), 1 << 32)
        return seconds * NS_PER_SECOND + nanoseconds

    def text(self, name: bytes) -> str:
        """A text field; empty if absent."""
        return self.get(name, b"").decode(errors="replace")


class Header(NamedTuple):
    """A record's header, and where its data lies."""

    op: int
    fields: HeaderFields
    start: int
    end: int


def read_header(view: memoryview, at: int) -> Header:
    """The header of the record at an offset. The data need not be in the view."""
    header, at = _sized(view, at)
    if at + 4 > len(view):
        raise DamageError
    fields = HeaderFields(header)
    return Header(fields.number(b"op"), fields, at + 4, at + 4 + int.from_bytes(view[at : at + 4], "little"))


def _sized(view: memoryview, at: int) -> tuple[memoryview, int]:
    end = at + 4 + int.from_bytes(view[at : at + 4], "little")
    if not at + 4 < end <= len(view):
        raise DamageError
    return view[at + 4 : end], end


class Ros1Syntax:
    """ROS 1's `Syntax`: a record is a header of fields and then data, each after its length."""

    magic = b"#ROSBAG V2.0\n"
    head_size = MESSAGE_HEADS[0].itemsize
    mark = (MESSAGE_HEADER_SIZE, 1)
    chunk_start = re.compile(rb"[\x28\x29](?=\0\0\0.\0\0\0(?:op=\x05|compression=|size=))", re.DOTALL)
    message_start = re.compile(rb"\x26(?=\0\0\0.\0\0\0(?:op=\x02|conn=|time=))", re.DOTALL)

    def record(self, view: memoryview, at: int) -> tuple[Record, int]:
        header = read_header(view, at)
        is_usual_message = header.start - at == self.head_size and all(
            tag in bytes(view[at : at + self.head_size]) for tag in TAGS.values()
        )
        if header.op not in KINDS or (header.op == MESSAGE and not is_usual_message):
            raise DamageError
        return KINDS[header.op], header.end

    def heads(self, data: Array, offsets: Array) -> Heads:
        stored = gather(data, offsets, self.head_size)
        lengths = stored.view(MESSAGE_HEADS[0])["size"].astype(np.int64) + self.head_size
        possible = stored.view(MESSAGE_HEADS[0])["header_size"] == MESSAGE_HEADER_SIZE
        count = len(offsets)
        valid, channels, times = np.zeros(count, bool), np.zeros(count, np.uint32), np.zeros(count, np.int64)
        for layout in MESSAGE_HEADS:
            heads = stored.view(layout)
            fits = possible.copy()
            for name, tag in TAGS.items():
                if fits.any():
                    fits &= heads[name] == np.frombuffer(tag, "<u8")[0]
            if fits.any():
                np.copyto(channels, heads["channel"], where=fits)
                np.copyto(times, heads["sec"].astype(np.int64) * NS_PER_SECOND + heads["nsec"], where=fits)
                valid |= fits
                possible &= ~fits
        return Heads(valid, lengths, channels, times)

    def chunk(self, head: memoryview, offset: int) -> Chunk:
        op, fields, start, end = read_header(head, 0)
        if op != CHUNK:
            raise DamageError
        compression, size = fields[b"compression"].decode("latin-1"), fields.number(b"size")
        # The recorder fills in both sizes only when it closes the chunk.
        if compression != "none":
            return Chunk(offset + start, end - start, size or MAX_BYTES, compression, cut=end == start)
        return Chunk(offset + start, end - start, end - start)

    def index(self, view: memoryview) -> list[tuple[int, Array]]:
        index, at = [], 0
        while at < len(view):
            op, fields, start, at = read_header(view, at)
            if op != INDEX or at > len(view) or at - start != 12 * fields.number(b"count"):
                raise DamageError
            index.append((fields.number(b"conn"), np.frombuffer(view[start:at], "<u4")[2::3]))
        return index


class Ros1File(ChunkedFile):
    """One ROS 1 bag."""

    syntax = Ros1Syntax()

    def read_contents(self, file: BufferedReader) -> list[Entry]:
        """The chunks that the index at the end lists."""
        if read_at(file, 0, len(self.syntax.magic)).startswith(b"#ROSBAG V1"):
            raise DamageError("is in ROS 1's old format, which `rosbag fix` converts")
        try:
            bag = read_header(memoryview(read_at(file, len(self.syntax.magic), HEAD_BYTES)), 0).fields
            if bag.get(b"encryptor"):
                raise InputError(f"{self.path} is encrypted: run `rosbag decrypt` on it first")
            index_at = bag.number(b"index_pos")
            if not 0 < index_at <= self.size:
                self.report(
                    "the file has no index, so it was cut short or never closed, "
                    "and any later messages are lost"
                )
                return []
            entries = self._read_index(
                read_at(file, index_at, min(self.size - index_at, MAX_BYTES)), index_at
            )
            if (len(entries), len(self.channels)) != (bag.number(b"chunk_count"), bag.number(b"conn_count")):
                raise DamageError
        except (DamageError, struct.error):
            self.report("its index is damaged, so the messages were found without it")
            self.channels, self.counts = {}, None
            return []
        return entries

    def declare(self, record: bytes) -> None:
        """Take in a connection."""
        view = memoryview(record)
        header = read_header(view, 0)
        details = HeaderFields(view[header.start :])
        type_name, schema = ros2_type_name(details.text(b"type")), details.text(b"message_definition")
        name, latched = header.fields.text(b"topic"), details.text(b"latching") == "1"
        topic = RecordedTopic(
            name, type_name, encoding="ros1", schema=schema, schema_encoding="ros1msg", latched=latched
        )
        if len(header.fields[b"conn"]) != 4:
            raise DamageError
        self.channels.setdefault(header.fields.number(b"conn"), topic)

    def _read_index(self, index: bytes, index_at: int) -> list[Entry]:
        entries = []
        counts: Counter[int] = Counter()
        at = 0
        while at < len(index):
            op, fields, start, end = read_header(memoryview(index), at)
            if end > len(index):
                raise DamageError
            if op == CONNECTION:
                self.declare(index[at:end])
            elif op == CHUNK_INFO:
                held = dict(struct.iter_unpack("<II", index[start:end]))
                counts.update(held)
                times = fields.time_ns(b"start_time"), fields.time_ns(b"end_time")
                if max(times) >= 2**64:
                    raise DamageError
                entries.append(Entry(fields.number(b"chunk_pos"), 0, *times, frozenset(held)))
            at = end
        entries.sort()
        ends = [entry.offset for entry in entries[1:]] + [index_at]
        if not counts.keys() <= self.channels.keys() or (entries and entries[-1].offset >= index_at):
            raise DamageError
        self.counts = counts
        return [entry._replace(end=end) for entry, end in zip(entries, ends, strict=False)]
