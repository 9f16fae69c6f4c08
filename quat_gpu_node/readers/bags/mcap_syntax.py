"""The records of an MCAP file's data section."""

from __future__ import annotations

import re
import struct
from contextlib import suppress

import numpy as np
from mcap.opcode import Opcode

from quat_gpu_node.columns import Array
from quat_gpu_node.readers.bags.records import Chunk, Heads, Record, gather
from quat_gpu_node.readers.bags.storage import MAX_BYTES, DamageError

PREFIX = struct.Struct("<BQ")
CHUNK_HEAD = struct.Struct("<xQ16xQII")
INDEX_HEAD = struct.Struct("<BQHI")
MESSAGE_HEAD = np.dtype(
    [("opcode", "u1"), ("length", "<i8"), ("channel", "<u2"), ("sequence", "<u4"), ("log_time", "<i8")]
)
HEAD_END = np.dtype([("sequence", "<u4"), ("log_time", "<i8"), ("publish_time", "<i8")])
"""What comes just before a message's payload."""
FIRST_PRIVATE_OPCODE = 0x80
NOT_YET_KNOWN = 2**64 - 1
"""What the Rust writer puts for a chunk's sizes until it closes the chunk."""
KINDS: dict[int, Record] = dict.fromkeys([*Opcode, *range(FIRST_PRIVATE_OPCODE, 256)], Record.OTHER) | {
    Opcode.MESSAGE: Record.MESSAGE,
    Opcode.SCHEMA: Record.DECLARATION,
    Opcode.CHANNEL: Record.DECLARATION,
    Opcode.CHUNK: Record.CHUNK,
    Opcode.MESSAGE_INDEX: Record.INDEX,
    Opcode.ATTACHMENT: Record.ENCLOSURE,
    Opcode.METADATA: Record.ENCLOSURE,
    Opcode.DATA_END: Record.END,
    Opcode.FOOTER: Record.END,
}


class McapSyntax:
    """MCAP's `Syntax`: a record is an opcode, a 64-bit length and a body."""

    head_size = MESSAGE_HEAD.itemsize + 8  # The publish time follows.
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
                self.chunk(view[at:], 0)
                kind = Record.CHUNK
        return kind, at + PREFIX.size + length

    def heads(self, data: Array, offsets: Array) -> Heads:
        heads = gather(data, offsets, MESSAGE_HEAD.itemsize).view(MESSAGE_HEAD)
        lengths = heads["length"] + PREFIX.size
        valid = (heads["opcode"] == int(Opcode.MESSAGE)) & (lengths >= self.head_size) & (lengths < len(data))
        return Heads(valid, lengths, heads["channel"].copy(), heads["log_time"].copy())

    def chunk(self, head: memoryview, offset: int) -> Chunk:
        try:
            length, size, crc, name_size = CHUNK_HEAD.unpack_from(head)
            name, stored_size = struct.unpack_from(f"<{name_size}sQ", head, CHUNK_HEAD.size)
        except struct.error as error:
            raise DamageError from error
        head_size = CHUNK_HEAD.size + name_size + 8
        if length == stored_size == NOT_YET_KNOWN:
            return Chunk(offset + head_size, 0, MAX_BYTES, name.decode("latin-1"), cut=True)
        if PREFIX.size + length != head_size + stored_size:
            raise DamageError
        return Chunk(
            offset + head_size, stored_size, size if name else stored_size, name.decode("latin-1"), crc
        )

    def index(self, view: memoryview) -> list[tuple[int, Array]]:
        index, at = [], 0
        while at < len(view):
            try:
                opcode, length, channel, size = INDEX_HEAD.unpack_from(view, at)
                times_and_offsets = np.frombuffer(view, "<i8", size // 8, at + INDEX_HEAD.size)
            except (struct.error, ValueError) as error:
                raise DamageError from error
            at += INDEX_HEAD.size + size
            if opcode != Opcode.MESSAGE_INDEX or PREFIX.size + length != INDEX_HEAD.size + size:
                raise DamageError
            index.append((channel, times_and_offsets[1::2]))
        return index
