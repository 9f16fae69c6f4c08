"""A file as blocks of text, each with whole rows."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import webencodings

from quat_gpu_node.errors import InputError

BLOCK_BYTES = 1 << 21
LONGEST_LINE = 1 << 20
_LONGEST_CELL = csv.field_size_limit()
_MAY_OPEN_CELL = re.compile('(?! *(# |%|//))[^\0"]*"[^\0]*$')
"""A line with a quote, unless it is a comment or damaged."""


class Lines(NamedTuple):
    """Whole rows. Only the last of a file may lack its line end."""

    text: str
    first_line: int
    """Counted from 1."""
    line_ends: int = 0
    progress: float = 0.0

    def rows(self, separator: str) -> Iterator[tuple[int, str]]:
        """Each row with its line number. A quoted cell may have several lines."""
        lines, start = self.text.split("\n"), 0
        fed = (line if at > start or _MAY_OPEN_CELL.match(line) else "" for at, line in enumerate(lines))
        reader = csv.reader(fed, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # The cell is too long, so the rest is one bad row.
            for _ in reader:
                yield self.first_line + start, "\n".join(lines[start : reader.line_num])
                start = reader.line_num
        if lines[start:]:
            yield self.first_line + start, "\n".join(lines[start:])


def read_lines(path: Path, first_line: int = 1) -> Generator[Lines, None, None]:
    """The text from a line on, with `\\n` line ends. A byte-order mark picks the encoding, else UTF-8."""
    size = path.stat().st_size
    if not path.is_file():
        raise InputError("it is not a regular file")
    with path.open("rb") as file:
        pieces, _ = webencodings.iter_decode(iter(lambda: file.read(BLOCK_BYTES), b""), "utf-8")
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        line, rest = 1, ""
        for piece in pieces:
            is_last = not file.peek(1)
            text = rest + newlines.decode(piece + "".join(pieces) if is_last else piece, final=is_last)
            end = len(text) if is_last else _end_of_rows(text)
            if line == 1 and re.search(r"[\x00-\x08]", "".join(text[:256].split("\n")[:2])):
                raise InputError(
                    "it is a binary file, but not a supported recording; unpack it, or save it as CSV"
                )
            text, rest = text[:end], text[end:]
            start = max(line, first_line)
            below = "".join(text.split("\n", start - line)[start - line :])
            # This is several times faster than `str.count`.
            line += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
            if below:
                yield Lines(below, start, line - start, file.tell() / max(size, file.tell()))
            if len(rest) > LONGEST_LINE:
                raise InputError(f"line {line} is longer than {LONGEST_LINE:,} characters")


def _end_of_rows(text: str) -> int:
    """The end of the last line outside quotes. A quote that stays open for long is a plain character."""
    end = even = text.rfind("\n") + 1
    quotes = text.count('"', 0, end) if '"' in text else 0
    while quotes % 2 and end - even < _LONGEST_CELL:
        start = text.rfind("\n", 0, even - 1) + 1
        quotes, even = quotes - text.count('"', start, even), start
    return end if quotes % 2 else even
