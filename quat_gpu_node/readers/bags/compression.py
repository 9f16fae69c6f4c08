"""Decompression of chunks, of single messages and of whole files."""

from __future__ import annotations

import bz2
from collections.abc import Iterator, Sequence
from pathlib import Path

import lz4.frame
import numpy as np
import zstandard

from quat_gpu_node.batch import Array
from quat_gpu_node.readers.bags.damage import MAX_BYTES, OVER_LIMIT, DamageError, Report
from quat_gpu_node.readers.bags.regroup import BLOCK_BYTES
from quat_gpu_node.readers.serialized import Messages

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_RATIO = 1000
"""How much a whole file may grow, beyond `MAX_BYTES`, as it is unpacked into scratch space."""
PIECE_BYTES = 8192
"""How many compressed bytes to unpack at once. zstd data grows at most 32,768 times."""


def decompress_chunk(out: Array, compression: str, stored: bytes, zstd: zstandard.ZstdDecompressor) -> int:
    """Fill `out` with as much as `stored` gives, even if it is cut short, and return that size."""
    try:
        if compression == "zstd":
            reader = zstd.stream_reader(stored, read_size=len(stored) + 1, read_across_frames=True)
            size: int = reader.readinto(out.data)
            size += len(reader.read(1))  # Only the frame's end verifies its checksum.
        elif compression in ("lz4", "bz2"):
            stream = lz4.frame.LZ4FrameDecompressor() if compression == "lz4" else bz2.BZ2Decompressor()
            data = np.frombuffer(stream.decompress(stored, len(out) + 1), np.uint8)
            size = len(data)
            out[:size] = data[: len(out)]
        else:
            raise DamageError(f"has the unknown compression {compression[:20]!r}")
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise DamageError(f"is not valid {compression} data") from error
    if size > len(out):
        raise DamageError("holds more than its stated size")
    return size


def decompress_messages(messages: Messages, names: Sequence[str], report: Report) -> Iterator[Messages]:
    """Decompress any CDR messages that were compressed one by one, in runs of bounded size.

    Only `metadata.yaml` would state that compression, so the bytes are asked. `channels` index `names`.
    """
    if not any(messages.data[at : at + 4].tobytes() == ZSTD_MAGIC for at in messages.starts[:4].tolist()):
        yield messages
        return
    zstd = zstandard.ZstdDecompressor()
    unpacked: dict[int, bytes | memoryview] = {}
    held = 0
    for row, stored in enumerate(messages.payloads()):
        try:
            is_plain = bytes(stored[:1]) == b"\0"
            if not is_plain and zstandard.frame_content_size(stored) > MAX_BYTES:
                raise DamageError(OVER_LIMIT)
            unpacked[row] = stored if is_plain else zstd.decompress(stored, max_output_size=MAX_BYTES)
            held += len(unpacked[row])
        except (zstandard.ZstdError, DamageError) as error:
            cause = error if isinstance(error, DamageError) else "is not valid zstd data"
            topic, time = names[messages.channels[row]], messages.log_time_ns[row]
            report(f"the message of {topic!r} logged at {time} ns {cause}, and is left out")
        if unpacked and (held >= BLOCK_BYTES or row == len(messages) - 1):
            yield messages.take(np.array(list(unpacked))).with_payloads(list(unpacked.values()))
            unpacked, held = {}, 0


def first_bytes(path: Path, count: int) -> bytes:
    """The start of what a zstd file holds; nothing if that cannot be read."""
    try:
        with zstandard.open(path) as reader:
            return bytes(reader.read(count))
    except zstandard.ZstdError:
        return b""


def decompress_file(path: Path, target: Path, report: Report) -> None:
    """Write out as much as a zstd file gives. One that is cut short shows as a cut bag."""
    with path.open("rb") as source, target.open("wb") as out:
        checked = zstandard.get_frame_parameters(source.read(18)).has_checksum
        source.seek(0)
        most = MAX_BYTES + MAX_RATIO * path.stat().st_size
        # A stream reader would keep back the last block of a frame that is left open, as rosbag2 may do.
        stream = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
        try:
            while piece := source.read(PIECE_BYTES):
                out.write(stream.decompress(piece))
                if out.tell() > most:
                    raise DamageError(
                        f"decompresses to more than the limit of {MAX_RATIO:,} times its size: "
                        "run zstd -d on it"
                    )
        except zstandard.ZstdError as error:
            if checked:
                raise DamageError("fails its zstd checksum") from error
            report(f"its zstd data is damaged, so everything after the first {out.tell():,} bytes is lost")
