"""An indexed MCAP file, from whole columns of messages. The mcap library writes every other record."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Callable, Sequence
from typing import BinaryIO

import numpy as np
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC
from zlib_ng.zlib_ng import crc32

from quat_gpu_node.batch import Array, Serialized, rows_by_code
from quat_gpu_node.errors import OutputError
from quat_gpu_node.messages.layout import windows
from quat_gpu_node.readers.bags.mcap import INDEX_HEAD, MESSAGE_HEAD, PREFIX
from quat_gpu_node.readers.serialized import publish_info, time_order

_CHUNK_BYTES = 1 << 20
_MAX_CHANNELS = 0xFFFF


class McapWriter:
    """Writes one MCAP file. Add channels and messages in any order, then call `finish`."""

    def __init__(self, stream: BinaryIO, zstd: Callable[[memoryview], bytes] | None = None) -> None:
        self.counts: Counter[int] = Counter()
        """The number of messages of each channel."""
        self.span_ns: tuple[int, int] | None = None
        self._stream = stream
        self._zstd = zstd
        self._schemas: dict[tuple[str, str, str], int] = {}
        self._channels = 0
        self._chunks = self._attachments = self._metadata = 0
        self._summary = {
            opcode: RecordBuilder()
            for opcode in (
                Opcode.SCHEMA,
                Opcode.CHANNEL,
                Opcode.STATISTICS,
                Opcode.CHUNK_INDEX,
                Opcode.ATTACHMENT_INDEX,
                Opcode.METADATA_INDEX,
            )
        }
        stream.write(MCAP0_MAGIC + _serialize(records.Header("ros2", "quat_gpu_node")))

    def add_channel(
        self, topic: str, encoding: str, schema: tuple[str, str, str], metadata: dict[str, str]
    ) -> int:
        """The id of a new channel, whose schema is (type name, encoding, text)."""
        if self._channels == _MAX_CHANNELS:
            raise OutputError(f"a bag holds at most {_MAX_CHANNELS} topics")
        if schema not in self._schemas:
            self._schemas[schema] = len(self._schemas) + 1
            name, schema_encoding, text = schema
            self._declare(
                Opcode.SCHEMA, records.Schema(len(self._schemas), text.encode(), schema_encoding, name)
            )
        self._channels += 1
        self._declare(
            Opcode.CHANNEL, records.Channel(self._channels, topic, encoding, metadata, self._schemas[schema])
        )
        return self._channels

    def write(self, messages: Sequence[tuple[int, Serialized]]) -> None:
        """Write (channel, messages) pairs merged by log time, each in its own order."""
        messages = [(channel, part) for channel, part in messages if len(part)]
        if not messages:
            return
        lengths = [len(part) for _, part in messages]
        order = time_order([part.log_time_ns for _, part in messages])
        times = np.concatenate([part.log_time_ns for _, part in messages])[order]
        if times.min() < 0:
            raise OutputError(f"a bag cannot hold the negative time {times.min() / 1e9:g} s")
        sizes = (
            np.concatenate([part.sizes for _, part in messages])[order].astype(np.int64)
            + MESSAGE_HEAD.itemsize
        )
        channels = np.repeat(np.array([channel for channel, _ in messages], np.uint16), lengths)[order]
        ends = np.cumsum(sizes)
        starts = ends - sizes

        heads = np.zeros(len(order), MESSAGE_HEAD)
        heads["opcode"], heads["length"], heads["channel"] = Opcode.MESSAGE, sizes - PREFIX.size, channels
        info = np.concatenate([publish_info(part) for _, part in messages], axis=1)
        heads["logged"], heads["sent"], heads["sequence"] = times, info[0][order], info[1][order]
        data = np.empty(ends[-1], np.uint8)
        windows(data, MESSAGE_HEAD.itemsize)[starts] = heads.view(f"S{MESSAGE_HEAD.itemsize}")
        places = np.empty_like(starts)
        places[order] = starts + MESSAGE_HEAD.itemsize
        for (channel, part), own in zip(messages, np.split(places, np.cumsum(lengths)[:-1]), strict=True):
            for size, alike in rows_by_code(part.sizes):
                if size:
                    windows(data, size)[own[alike]] = windows(part.data, size)[part.starts[alike]]
            self.counts[channel] += len(part)

        first = 0
        while first < len(order):
            last = int(np.searchsorted(starts, starts[first] + _CHUNK_BYTES))
            rows, base = slice(first, last), starts[first]
            self._write_chunk(
                data[base : ends[last - 1]].data, channels[rows], times[rows], starts[rows] - base
            )
            first = last

    def attach(self, record: records.Attachment | records.Metadata) -> None:
        """Write an attachment or a metadata record."""
        offset, length = self._stream.tell(), self._stream.write(_serialize(record))
        if isinstance(record, records.Metadata):
            self._metadata += 1
            records.MetadataIndex(offset, length, record.name).write(self._summary[Opcode.METADATA_INDEX])
        else:
            self._attachments += 1
            records.AttachmentIndex(
                offset,
                length,
                record.log_time,
                record.create_time,
                len(record.data),
                record.name,
                record.media_type,
            ).write(self._summary[Opcode.ATTACHMENT_INDEX])

    def finish(self) -> None:
        """End the file with its summary."""
        self._stream.write(_serialize(records.DataEnd(0)))
        start, end = self.span_ns or (0, 0)
        records.Statistics(
            attachment_count=self._attachments,
            channel_count=self._channels,
            channel_message_counts=self.counts,
            chunk_count=self._chunks,
            message_count=self.counts.total(),
            message_end_time=end,
            message_start_time=start,
            metadata_count=self._metadata,
            schema_count=len(self._schemas),
        ).write(self._summary[Opcode.STATISTICS])

        summary_start = self._stream.tell()
        summary, offsets = bytearray(), bytearray()
        for opcode, builder in self._summary.items():
            if group := builder.end():
                offsets += _serialize(records.SummaryOffset(opcode, summary_start + len(summary), len(group)))
                summary += group
        summary += offsets + _serialize(records.Footer(summary_start, summary_start + len(summary), 0))[:-4]
        self._stream.write(summary + struct.pack("<I", crc32(summary)) + MCAP0_MAGIC)

    def _declare(self, opcode: Opcode, record: records.McapRecord) -> None:
        self._stream.write(_serialize(record))
        record.write(self._summary[opcode])

    def _write_chunk(self, data: memoryview, channels: Array, times: Array, offsets: Array) -> None:
        start, end = int(times.min()), int(times.max())
        known = self.span_ns or (start, end)
        self.span_ns = (min(start, known[0]), max(end, known[1]))
        compression, stored = ("zstd", self._zstd(data)) if self._zstd else ("", data)
        chunk = _serialize(records.Chunk(compression, stored, end, start, crc32(data), len(data)))  # type: ignore[arg-type]
        position = self._stream.tell()
        self._stream.write(chunk)

        entries = np.stack([times, offsets], axis=1).astype("<i8", copy=False)
        index, index_offsets = bytearray(), {}
        for channel, rows in rows_by_code(channels):
            index_offsets[channel] = position + len(chunk) + len(index)
            own = entries.take(rows, axis=0).tobytes()
            index += INDEX_HEAD.pack(Opcode.MESSAGE_INDEX, len(own) + 6, channel, len(own)) + own
        self._stream.write(index)
        self._chunks += 1
        records.ChunkIndex(
            chunk_length=len(chunk),
            chunk_start_offset=position,
            compression=compression,
            compressed_size=len(stored),
            message_end_time=end,
            message_index_length=len(index),
            message_index_offsets=index_offsets,
            message_start_time=start,
            uncompressed_size=len(data),
        ).write(self._summary[Opcode.CHUNK_INDEX])


def _serialize(record: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    record.write(builder)
    return builder.end()  # type: ignore[return-value]
