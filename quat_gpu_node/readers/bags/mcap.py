"""MCAP files (https://mcap.dev/spec)."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from io import BufferedReader, BytesIO
from pathlib import Path

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Attachment, Channel, Metadata, Schema, Statistics
from zlib_ng.zlib_ng import crc32

from quat_gpu_node.batch import Array
from quat_gpu_node.readers.bags.chunked_file import ChunkedFile, Entry
from quat_gpu_node.readers.bags.chunks import read_at
from quat_gpu_node.readers.bags.damage import MAX_BYTES, OVER_LIMIT, DamageError, Report
from quat_gpu_node.readers.bags.definitions import ros2_type_name
from quat_gpu_node.readers.bags.records import Chunk, Heads, Record, gather
from quat_gpu_node.readers.bags.recovery import Scan
from quat_gpu_node.readers.serialized import Messages
from quat_gpu_node.readers.source import RecordedTopic

MAGIC = b"\x89MCAP0\r\n"
FOOTER = struct.Struct("<BQQQI8s")
DATA_END = struct.Struct("<BQI")
CHUNK_INDEX = struct.Struct("<QQQQI")
PARSE_ERRORS = (McapError, struct.error, ValueError, DamageError)
PREFIX = struct.Struct("<BQ")
CHUNK_HEAD = struct.Struct("<xQ16xQII")
INDEX_HEAD = struct.Struct("<BQHI")
MESSAGE_HEAD = np.dtype(
    {
        "names": ["opcode", "length", "channel", "sequence", "logged", "sent"],
        "formats": ["u1", "<i8", "<u2", "<u4", "<i8", "<i8"],
    }
)
MAX_EXTRA_BYTES = 1 << 16
"""The most bytes of unknown fields at the end of a chunk. More means that its length is damaged."""
NOT_YET_KNOWN = 2**64 - 1
"""What the Rust writer puts for a chunk's sizes until it closes the chunk."""
# The specification has readers skip the records that they do not know.
KINDS: dict[int, Record] = dict.fromkeys(range(1, 256), Record.OTHER) | {
    Opcode.MESSAGE: Record.MESSAGE,
    Opcode.SCHEMA: Record.DECLARATION,
    Opcode.CHANNEL: Record.DECLARATION,
    Opcode.CHUNK: Record.CHUNK,
    Opcode.MESSAGE_INDEX: Record.INDEX,
    Opcode.ATTACHMENT: Record.ATTACHMENT,
    Opcode.METADATA: Record.ATTACHMENT,
    Opcode.DATA_END: Record.END,
    Opcode.FOOTER: Record.END,
}


class McapSyntax:
    """MCAP's `Syntax`: a record is an opcode, a 64-bit length and a body."""

    magic = MAGIC
    head_size = MESSAGE_HEAD.itemsize
    mark = (int(Opcode.MESSAGE), 8)
    chunk_start = re.compile(rb"\x06(?=.{4}\0{4}.{20}\0{4}.{4}[\0\3\4]\0\0\0)", re.DOTALL)
    message_start = re.compile(rb"\x05(?=.{4}\0{4})", re.DOTALL)

    def record(self, view: memoryview, at: int) -> tuple[Record, int]:
        try:
            opcode, length = PREFIX.unpack_from(view, at)
            kind = KINDS[opcode]
        except (struct.error, KeyError) as error:
            raise DamageError from error
        if kind is Record.MESSAGE:
            if PREFIX.size + length < self.head_size:
                raise DamageError
        else:
            with suppress(DamageError):  # No CRC covers a chunk's opcode, but its two lengths vouch for it.
                kind = kind if self.chunk(view[at:], 0).extra_size else Record.CHUNK
        return kind, at + PREFIX.size + length

    def heads(self, data: Array, offsets: Array) -> Heads:
        heads = gather(data, offsets, self.head_size).view(MESSAGE_HEAD)
        lengths = heads["length"] + PREFIX.size
        valid = (heads["opcode"] == int(Opcode.MESSAGE)) & (lengths >= self.head_size) & (lengths < len(data))
        return Heads(valid, lengths, heads["channel"].copy(), heads["logged"].copy())

    def chunk(self, head: memoryview, offset: int) -> Chunk:
        try:
            length, size, crc, name_size = CHUNK_HEAD.unpack_from(head)
            name, stored_size = struct.unpack_from(f"<{name_size}sQ", head, CHUNK_HEAD.size)
        except struct.error as error:
            raise DamageError from error
        head_size = CHUNK_HEAD.size + name_size + 8
        if length == stored_size == NOT_YET_KNOWN:
            return Chunk(offset + head_size, 0, MAX_BYTES, name.decode("latin-1"), cut=True)
        extra_size = PREFIX.size + length - head_size - stored_size
        if not 0 <= extra_size <= MAX_EXTRA_BYTES or (extra_size and not name and size != stored_size):
            raise DamageError
        size = size if name else stored_size
        return Chunk(
            offset + head_size, stored_size, size, name.decode("latin-1"), crc, extra_size=extra_size
        )

    def index(self, view: memoryview) -> list[tuple[int, Array]]:
        index, at = [], 0
        while at < len(view):
            try:
                opcode, length, channel, size = INDEX_HEAD.unpack_from(view, at)
                times_and_offsets = np.frombuffer(view, "<i8", size // 8, at + INDEX_HEAD.size)
            except (struct.error, ValueError) as error:
                raise DamageError from error
            at += PREFIX.size + length
            if (
                opcode != Opcode.MESSAGE_INDEX
                or PREFIX.size + length < INDEX_HEAD.size + size
                or at > len(view)
            ):
                raise DamageError
            index.append((channel, times_and_offsets[1::2]))
        return index


class McapFile(ChunkedFile):
    """One MCAP file."""

    syntax = McapSyntax()

    def __init__(self, path: Path, report: Report) -> None:
        self._schemas: dict[int, tuple[str, str, str]] = {}
        """By schema id: the type's name, the definition's text and its encoding."""
        self._declared: dict[int, Channel] = {}
        self._data_end = 0
        self._stated_span: tuple[int | None, int | None] = None, None
        super().__init__(path, report)

    def read_contents(self, file: BufferedReader) -> list[Entry]:
        """The summary's chunk indexes, if it also describes all of their channels."""
        footer_at = self.size - FOOTER.size
        footer = read_at(file, max(footer_at, 0), FOOTER.size)
        if footer_at < 0 or not footer.endswith(MAGIC) or footer[0] != Opcode.FOOTER:
            self.report(
                "the file has no footer, so it was cut short or never closed, and any later messages are lost"
            )
            return []
        _, _, summary_at, _, crc, _ = FOOTER.unpack(footer)
        summary_at = summary_at or footer_at
        try:
            if not 0 <= footer_at - summary_at <= MAX_BYTES:
                raise DamageError
            summary = read_at(file, summary_at, footer_at - summary_at)
            if crc and crc32(footer[: -4 - len(MAGIC)], crc32(summary)) != crc:
                raise DamageError
            entries = sorted(self._read_summary(summary))
        except PARSE_ERRORS:
            self.report("its summary is damaged, so the messages were found without it")
            self.channels, self.counts, self._schemas, self._declared = {}, None, {}, {}
            return []
        self._data_end = summary_at - DATA_END.size
        used = set().union(*{entry.channels for entry in entries}, self.counts or ())
        described = {
            id_ for id_, c in self._declared.items() if not c.schema_id or c.schema_id in self._schemas
        }
        if not used or not used <= described:
            return []
        self.start_ns, self.end_ns = self._stated_span
        return entries

    def declare(self, record: bytes) -> None:
        """Take in a schema or a channel."""
        stream = ReadDataStream(BytesIO(record[PREFIX.size :]))
        try:
            if record[0] == Opcode.SCHEMA:
                schema = Schema.read(stream)
                if schema.id in self._schemas or not schema.id:
                    return
                text = schema.data.decode(errors="replace")
                self._schemas[schema.id] = ros2_type_name(schema.name), text, schema.encoding
                affected = [channel for channel in self._declared.values() if channel.schema_id == schema.id]
            else:
                channel = Channel.read(stream)
                affected = [self._declared.setdefault(channel.id, channel)]
        except PARSE_ERRORS as error:
            raise DamageError from error
        for channel in affected:
            type_name, text, text_encoding = self._schemas.get(channel.schema_id, ("", "", ""))
            self.channels[channel.id] = RecordedTopic(
                channel.topic,
                type_name,
                encoding=channel.message_encoding,
                schema=text,
                schema_encoding=text_encoding,
                qos=channel.metadata.get("offered_qos_profiles", ""),
                type_hash=channel.metadata.get("topic_type_hash", ""),
                latched=channel.metadata.get("latching") in ("1", "true"),
            )

    def trusts(self, chunk: Chunk) -> bool:
        """If the CRC of the whole data section fails, only chunks with their own CRC are read."""
        return self._data_is_sound or bool(chunk.crc)

    def publish_info(self, messages: Messages) -> Array:
        heads = gather(messages.data, messages.starts - MESSAGE_HEAD.itemsize, MESSAGE_HEAD.itemsize)
        return np.stack([heads.view(MESSAGE_HEAD)[name] for name in ("sent", "sequence")])

    def attachments(self) -> Iterator[Attachment | Metadata]:
        """The attachments and metadata. Their indexes are optional, so a scan finds them."""
        with self.path.open("rb") as file:
            for offset in (self.scan or Scan(file, self.syntax, self.report)).attachments:
                try:
                    yield _read_attachment(file, offset, self._data_is_sound)
                except DamageError as error:
                    self.report(f"the attachment or metadata at byte {offset:,} {error}, and is left out")

    @cached_property
    def _data_is_sound(self) -> bool:
        end = (self.scan and self.scan.end_record) or max(self._data_end, 0)
        with self.path.open("rb") as file:
            opcode, length, stated = DATA_END.unpack(read_at(file, end, DATA_END.size).ljust(DATA_END.size))
            if (opcode, length) != (Opcode.DATA_END, 4) or not stated:
                return True
            crc, step = 0, 1 << 20
            for start in range(0, end, step):
                crc = crc32(read_at(file, start, min(step, end - start)), crc)
        if crc != stated:
            self.report("its data fails its CRC, so only chunks that pass a CRC of their own are read")
        return bool(crc == stated)

    def _read_summary(self, summary: bytes) -> Iterator[Entry]:
        shared: dict[frozenset[int], frozenset[int]] = {}  # A set is larger than the rest of an entry.
        at = 0
        while at < len(summary):
            opcode, length = PREFIX.unpack_from(summary, at)
            body, end = at + PREFIX.size, at + PREFIX.size + length
            if end > len(summary):
                raise DamageError
            if opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                self.declare(summary[at:end])
            elif opcode == Opcode.STATISTICS:
                statistics = Statistics.read(ReadDataStream(BytesIO(summary[body:end])))
                if any(statistics.channel_message_counts.values()):
                    self.counts = statistics.channel_message_counts
                    self._stated_span = statistics.message_start_time, statistics.message_end_time
            elif opcode == Opcode.CHUNK_INDEX:
                start_ns, end_ns, offset, size, map_size = CHUNK_INDEX.unpack_from(summary, body)
                map_at = body + CHUNK_INDEX.size
                channels = frozenset(dict(struct.iter_unpack("<HQ", summary[map_at : map_at + map_size])))
                chunk_end = offset + size + struct.unpack_from("<Q", summary, map_at + map_size)[0]
                if chunk_end > self.size:
                    raise DamageError
                yield Entry(offset, chunk_end, start_ns, end_ns, shared.setdefault(channels, channels))
            at = end


def _read_attachment(file: BufferedReader, offset: int, data_is_sound: bool) -> Attachment | Metadata:
    """The attachment or metadata at an offset. In a damaged file, it must have a CRC of its own."""
    try:
        opcode, length = PREFIX.unpack(read_at(file, offset, PREFIX.size))
        if length > MAX_BYTES:
            raise DamageError(OVER_LIMIT)
        body = file.read(length)
        stream = ReadDataStream(BytesIO(body))
        record: Attachment | Metadata = (Attachment if opcode == Opcode.ATTACHMENT else Metadata).read(stream)
    except (McapError, struct.error, ValueError, OverflowError) as error:
        raise DamageError("is bad") from error
    crc_at = stream.count - 4
    crc = int.from_bytes(body[crc_at : stream.count], "little") if isinstance(record, Attachment) else 0
    if crc and crc32(memoryview(body)[:crc_at]) != crc:
        raise DamageError("fails its CRC")
    if not (crc or data_is_sound):
        raise DamageError("has no CRC of its own")
    return record
