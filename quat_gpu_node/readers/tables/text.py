"""A file as blocks of whole lines, or the reason why it is not text."""

from __future__ import annotations

import io
import re
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import webencodings

from quat_gpu_node.errors import InputError

BLOCK_BYTES = 1 << 21
LONGEST_LINE = 1 << 20

_EXPORT = "save it as CSV"
_UNPACK = "unpack it first"
_NOT_READ = (
    (rb"ULog\x01", "a PX4 ULog", "export vehicle_attitude with pyulog's ulog2csv"),
    (rb"\xa3\x95\x80|FMT, ?128,", "an ArduPilot log", "export it with mavlogdump.py --format csv"),
    (rb"\x00[\x04-\x07].{6}[\xfd\xfe]", "a MAVLink telemetry log", "export it with mavlogdump.py"),
    (rb"PAR1", "a Parquet file", _EXPORT),
    (rb"ARROW1", "an Arrow file", _EXPORT),
    (rb"PK\x03\x04.*(\[Content_Types\]|xl/|docProps/)", "an Office file (xlsx)", _EXPORT),
    (rb"PK\x03\x04.*opendocument", "an OpenDocument file (ods)", _EXPORT),
    (rb"\xd0\xcf\x11\xe0", "an Office file (xls)", _EXPORT),
    (rb"\x89HDF", "an HDF5 file", _EXPORT),
    (rb"MATLAB \d", "a MATLAB file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy array", "load it and call quat_gpu_node.process"),
    (rb"PK\x03\x04", "a zip archive", _UNPACK),
    (rb"\x1f\x8b", "a gzip file", _UNPACK),
    (rb"BZh\d1AY", "a bzip2 file", _UNPACK),
    (rb"\xfd7zXZ", "an xz file", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a zstd file", _UNPACK),
    (rb"7z\xbc\xaf", "a 7z archive", _UNPACK),
    (rb".{257}ustar", "a tar archive", _UNPACK),
    (rb'\s*(\[\s*)?\{\s*"', "JSON", _EXPORT),
    (rb"\s*<(\?xml|!DOCTYPE|html)", "XML or HTML", _EXPORT),
    (rb"header:\s+(stamp|seq):", "the YAML of `topic echo`", "record the topic in a bag"),
    (rb"version https://git-lfs", "a Git LFS pointer", "fetch the file with git lfs pull"),
)


class Block(NamedTuple):
    """Whole lines, or else the file's last line if it has no line end."""

    text: str
    first_line: int
    """Counted from 1."""
    progress: float


def blocks(path: Path) -> Generator[Block, None, None]:
    """The file's text with `\\n` line ends. A byte-order mark picks the encoding, else it is UTF-8."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError("it is not a regular file")
        with path.open("rb") as file:
            _refuse_other_formats(file.peek(4096)[:4096])
            pieces, _ = webencodings.iter_decode(iter(lambda: file.read(BLOCK_BYTES), b""), "utf-8")
            line_ends = io.IncrementalNewlineDecoder(None, translate=True)
            line, rest = 1, ""
            for piece in pieces:
                # A file system that lost power pads the file with zeros.
                text = rest + line_ends.decode(piece.rstrip("\0"))
                if line == 1 and re.search(r"[\x00-\x08]", text[:256]):
                    raise InputError("it is a binary file, and neither a ROS bag nor a table of text")
                end = text.rfind("\n") + 1
                text, rest = text[:end], text[end:]
                if text:
                    yield Block(text, line, file.tell() / max(size, file.tell()))
                    line += count_lines(text)
                if len(rest) > LONGEST_LINE:
                    raise InputError(f"line {line} is longer than {LONGEST_LINE:,} characters")
            if rest:
                yield Block(rest + line_ends.decode("", final=True), line, 1.0)
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error


def count_lines(text: str) -> int:
    """Several times faster than `str.count`."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def _refuse_other_formats(start: bytes) -> None:
    for signature, name, advice in _NOT_READ:
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"it is {name}, a format that is not read; {advice}")
