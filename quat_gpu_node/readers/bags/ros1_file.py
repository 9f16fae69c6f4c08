"""ROS 1 bag files."""

from __future__ import annotations

import struct
from collections import Counter
from io import BufferedReader

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags.chunked import ChunkedFile
from quat_gpu_node.readers.bags.chunks import read_at
from quat_gpu_node.readers.bags.contents import Entry
from quat_gpu_node.readers.bags.ros1_syntax import CHUNK_INFO, CONNECTION, Fields, Ros1Syntax, read_header
from quat_gpu_node.readers.bags.scan import HEAD_BYTES
from quat_gpu_node.readers.bags.storage import MAX_BYTES, DamageError, ros2_type_name
from quat_gpu_node.readers.source import Topic


class Ros1File(ChunkedFile):
    """One ROS 1 bag."""

    syntax = Ros1Syntax()
    magic = b"#ROSBAG V2.0\n"

    def read_contents(self, file: BufferedReader) -> list[Entry]:
        """The chunks that the index at the end lists."""
        if read_at(file, 0, len(self.magic)).startswith(b"#ROSBAG V1"):
            raise DamageError("is in ROS 1's old format, which `rosbag fix` converts")
        try:
            bag = read_header(memoryview(read_at(file, len(self.magic), HEAD_BYTES)), 0).fields
            if bag.get(b"encryptor"):
                raise InputError(f"{self.path} is encrypted: run `rosbag decrypt` on it first")
            index_at = bag.number(b"index_pos")
            if not 0 < index_at <= self.size:
                self.report(
                    "it has no index, so it was cut short or never closed, and any later messages are lost"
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
        details = Fields(view[header.start :])
        type_name, schema = ros2_type_name(details.text(b"type")), details.text(b"message_definition")
        name, latched = header.fields.text(b"topic"), details.text(b"latching") == "1"
        topic = Topic(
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
                entries.append(Entry(fields.number(b"chunk_pos"), 0, *times, frozenset(held)))
            at = end
        entries.sort()
        ends = [entry.offset for entry in entries[1:]] + [index_at]
        if not counts.keys() <= self.channels.keys() or (entries and entries[-1].offset >= index_at):
            raise DamageError
        self.counts = counts
        return [entry._replace(end=end) for entry, end in zip(entries, ends, strict=False)]
