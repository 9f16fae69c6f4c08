"""A file as blocks of text, each with whole rows."""

from __future__ import annotations

import io
import re
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import webencodings

from quat_gpu_node.errors import InputError

BLOCK_BYTES = 1 << 21
LONGEST_LINE = 1 << 20
LONGEST_CELL = 1 << 17
"""The most characters in a quoted cell that has several lines."""


class Lines(NamedTuple):
    """Whole lines, or else the file's last line if it has no line end."""

    text: str
    first_line: int
    """Counted from 1."""
    line_ends: int = 0
    progress: float = 0.0

    def rows(self, separator: str) -> Iterator[tuple[int, str]]:
        """Each row with its line number, and with `\\r` for a line break inside quotes."""
        line = self.first_line
        for row in (_join_quoted(self.text, separator)[0] if '"' in self.text else self.text).split("\n"):
            if "\r" in row and len(row) > LONGEST_CELL:
                raise InputError(f"line {line} has a quote that is never closed")
            yield line, row
            line += 1 + row.count("\r")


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
            text = rest + newlines.decode(piece)
            end = text.rfind("\n") + 1
            if line == 1 and re.search(r"[\x00-\x08]", "".join(text[:256].split("\n")[:2])):
                raise InputError(
                    "it is a binary file, but not a supported recording; unpack it, or save it as CSV"
                )
            text, rest = text[:end], text[end:]
            start = max(line, first_line)
            below = text.split("\n", start - line)[-1]
            # This is several times faster than `str.count`.
            line += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
            if below:
                yield Lines(below, start, line - start, file.tell() / max(size, file.tell()))
            if len(rest) > LONGEST_LINE:
                raise InputError(f"line {line} is longer than {LONGEST_LINE:,} characters")
        if rest and line >= first_line:
            yield Lines(rest + newlines.decode("", final=True), line, 0, 1.0)


def _join_quoted(text: str, separator: str) -> tuple[str, int]:
    """The text with `\\r` for each line break inside quotes, and where a row with an open quote starts."""
    comment_or_quote = rf'(?m)^ *(?:# |%|//).*|(?<![^{separator}\n]) *"[^"]*(?:""[^"]*)*(?:"|(\Z))'
    is_open = any(match[1] is not None for match in re.finditer(comment_or_quote, text))
    text = re.sub(comment_or_quote, lambda match: match[0].replace("\n", "\r"), text)
    return text, text.rfind("\n") + 1 if is_open else len(text)


def whole_rows(blocks: Iterable[Lines], separator: str) -> Iterator[Lines]:
    """The same text, with a row whose quotes are still open at the end of a block moved into the next."""
    held = Lines("", 1)
    for block in blocks:
        if held.text:
            block = Lines(
                held.text + block.text, held.first_line, held.line_ends + block.line_ends, block.progress
            )
            held = Lines("", 1)
        if '"' in block.text and _has_odd_quotes(block.text):
            _, end = _join_quoted(block.text, separator)
            above = block.text.count("\n", 0, end)
            held = Lines(block.text[end:], block.first_line + above, block.line_ends - above)
            block = block._replace(text=block.text[:end], line_ends=above)
        if block.text:
            yield block
        if len(held.text) > LONGEST_CELL:
            break
    if held.text:
        raise InputError(f"line {held.first_line} has a quote that is never closed")


def _has_odd_quotes(text: str) -> bool:
    """Whether a line ends inside quotes. Only the last lines count, as a longer cell is refused anyway."""
    data = np.frombuffer(text[text.rfind("\n", 0, -LONGEST_CELL) + 1 :].encode(), np.uint8)
    return bool((np.flatnonzero(data == ord('"')).searchsorted(np.flatnonzero(data == ord("\n"))) & 1).any())
