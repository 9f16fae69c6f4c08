"""MCAP files (https://mcap.dev/spec)."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import cached_property
from io import BufferedReader, BytesIO
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Attachment, Channel, Metadata, Schema, Statistics
from zlib_ng.zlib_ng import crc32

from quat_gpu_node.columns import Serialized
from quat_gpu_node.readers.bags.chunked import ChunkedFile
from quat_gpu_node.readers.bags.chunks import read_at
from quat_gpu_node.readers.bags.contents import Contents, Entries, Entry
from quat_gpu_node.readers.bags.enclosures import read_enclosure
from quat_gpu_node.readers.bags.mcap_syntax import HEAD_END, PREFIX, McapSyntax
from quat_gpu_node.readers.bags.records import Chunk, gather
from quat_gpu_node.readers.bags.scan import Scan
from quat_gpu_node.readers.bags.storage import MAX_BYTES, DamageError, Report, ros2_type_name
from quat_gpu_node.readers.sendings import Sent
from quat_gpu_node.readers.source import Topic

MAGIC = b"\x89MCAP0\r\n"
FOOTER = struct.Struct("<BQQQI8s")
DATA_END = struct.Struct("<BQI")
CHUNK_INDEX = struct.Struct("<QQQQI")
PARSE_ERRORS = (McapError, struct.error, ValueError, DamageError)


class McapFile(ChunkedFile):
    """One MCAP file."""

    syntax = McapSyntax()
    magic = MAGIC

    def __init__(self, path: Path, report: Report) -> None:
        self._schemas: dict[int, tuple[str, str, str]] = {}
        """Each one's type name, text and encoding."""
        self._declared: dict[int, Channel] = {}
        self._data_end = 0
        self._stated_span: tuple[int | None, int | None] = None, None
        self._indexed_enclosures: list[int] = []
        self._enclosure_count: int | None = None
        super().__init__(path, report)

    def read_contents(self, file: BufferedReader) -> Entries:
        """The summary's chunk indexes, if it also describes all of their channels."""
        footer_at = self.size - FOOTER.size
        footer = read_at(file, max(footer_at, 0), FOOTER.size)
        if footer_at < 0 or not footer.endswith(MAGIC) or footer[0] != Opcode.FOOTER:
            self.report(
                "it has no footer, so it was cut short or never closed, and any later messages are lost"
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
            entries = Contents(self._read_summary(summary))
        except PARSE_ERRORS:
            self.report("its summary is damaged, so the messages were found without it")
            self.channels, self.counts, self._schemas, self._declared = {}, None, {}, {}
            return []
        self._data_end = summary_at - DATA_END.size
        used = set().union(*entries.channel_sets, self.counts or ())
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
            self.channels[channel.id] = Topic(
                channel.topic,
                type_name,
                encoding=channel.message_encoding,
                schema=text,
                schema_encoding=text_encoding,
                qos=channel.metadata.get("offered_qos_profiles", ""),
                latched=channel.metadata.get("latching") in ("1", "true"),
            )

    def trusts(self, chunk: Chunk) -> bool:
        """Where the CRC of all data fails, only a chunk's own can vouch for it."""
        return self._data_is_sound or bool(chunk.crc)

    def with_sendings(self, messages: Serialized) -> Sent:
        data, starts = messages.data, messages.starts
        heads = gather(data, starts - HEAD_END.itemsize, HEAD_END.itemsize).view(HEAD_END)
        return Sent(
            data, starts, messages.sizes, messages.log_time_ns, heads["publish_time"], heads["sequence"]
        )

    def enclosures(self) -> Iterator[Attachment | Metadata]:
        """Their indexes are optional, so those are used only if the statistics show that none is missing."""
        with self.path.open("rb") as file:
            offsets = self._indexed_enclosures
            if self.scan or len(offsets) != self._enclosure_count:
                offsets = (self.scan or Scan(file, self.syntax, len(MAGIC), self.report)).enclosures
            for offset in sorted(set(offsets)):
                try:
                    yield read_enclosure(file, offset, self._data_is_sound)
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
                self._enclosure_count = statistics.attachment_count + statistics.metadata_count
                if any(statistics.channel_message_counts.values()):
                    self.counts = statistics.channel_message_counts
                    self._stated_span = statistics.message_start_time, statistics.message_end_time
            elif opcode in (Opcode.ATTACHMENT_INDEX, Opcode.METADATA_INDEX):
                self._indexed_enclosures += struct.unpack_from("<Q", summary, body)
            elif opcode == Opcode.CHUNK_INDEX:
                start_ns, end_ns, offset, size, map_size = CHUNK_INDEX.unpack_from(summary, body)
                map_at = body + CHUNK_INDEX.size
                channels = frozenset(dict(struct.iter_unpack("<HQ", summary[map_at : map_at + map_size])))
                chunk_end = offset + size + struct.unpack_from("<Q", summary, map_at + map_size)[0]
                if chunk_end > self.size:
                    raise DamageError
                yield Entry(offset, chunk_end, start_ns, end_ns, channels)
            at = end
