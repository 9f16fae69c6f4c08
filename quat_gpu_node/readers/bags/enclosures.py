"""What an MCAP file holds beside its messages: attachments and metadata."""

from __future__ import annotations

import struct
from io import BufferedReader, BytesIO

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Attachment, Metadata
from zlib_ng.zlib_ng import crc32

from quat_gpu_node.readers.bags.chunks import read_at
from quat_gpu_node.readers.bags.mcap_syntax import PREFIX
from quat_gpu_node.readers.bags.storage import MAX_BYTES, OVER_LIMIT, DamageError


def read_enclosure(file: BufferedReader, offset: int, data_is_sound: bool) -> Attachment | Metadata:
    """The record at an offset. Unless the file's data is sound, only a CRC of its own can vouch for it."""
    try:
        opcode, length = PREFIX.unpack(read_at(file, offset, PREFIX.size))
        if opcode not in (Opcode.ATTACHMENT, Opcode.METADATA):
            raise DamageError("is bad")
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
