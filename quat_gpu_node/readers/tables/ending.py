"""Where rows end: past a line break inside quotes, or at a last line that a loss of power cut."""

from __future__ import annotations

import csv
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.cells import Parser
from quat_gpu_node.readers.tables.layout import split_lines
from quat_gpu_node.readers.tables.text import Block

_ROWS_COMPARED = 10


def whole_rows(blocks: Iterable[Block], separator: str) -> Iterator[Block]:
    """The blocks, with any row whose quotes are still open at the end of one moved into the next."""
    held = None
    for block in blocks:
        if held:
            block, held = Block(held.text + block.text, held.first_line, block.progress), None
        if block.text.endswith("\n") and _has_odd_quotes(block.text):
            lines = block.text.split("\n")[:-1]
            # The added line starts a row of its own unless a quote is open.
            ((line, _),) = deque(split_lines([*lines, "0"], separator, block.first_line), maxlen=1)
            if rest := "".join(text + "\n" for text in lines[line - block.first_line :]):
                block, held = block._replace(text=block.text[: -len(rest)]), Block(rest, line, block.progress)
        if block.text:
            yield block
    if held:
        raise InputError(f"line {held.first_line} has a quote that is never closed")


def _has_odd_quotes(text: str) -> bool:
    """Among the last lines only, as a cell that began before them is refused for its length."""
    start = text.rfind("\n", 0, max(len(text) - csv.field_size_limit(), 0)) + 1
    data = np.frombuffer(text[start:].encode(), np.uint8)
    return bool((np.flatnonzero(data == ord('"')).searchsorted(np.flatnonzero(data == ord("\n"))) & 1).any())


def is_cut(last: Block, before: str, parser: Parser) -> bool:
    """It is cut if cells are missing, or if its last value is shorter than those above and out of line."""
    layout, end = parser.layout, parser.layout.width - 1
    above = "\n".join(before.rsplit("\n", _ROWS_COMPARED + 1)[-_ROWS_COMPARED - 1 :])
    try:
        rows = [cells for _, cells in split_lines(above.split("\n"), layout.separator) if len(cells) > end]
        row = next((cells for _, cells in split_lines([last.text], layout.separator)), None)
        if row is None:
            return False
        if len(row) <= end:
            return True
        if len(row) > layout.width or not rows or any(_digits(row[end]) >= _digits(r[end]) for r in rows):
            return False
        cells = parser.parse(Block(above + last.text + "\n", 1, 1.0))
    except InputError:
        return True
    if end in parser.numbers:
        error = abs(np.hypot.reduce(cells.numbers, axis=1) - 1)
        return not error[-1] <= 2 * np.nan_to_num(error[:-1]).max(initial=0) + 1e-6
    went_back = (part.column == end and time[-1] <= time[-2:][0] for part, time in cells.times.items())
    return any(went_back) or (end in parser.texts and rows[-1][end].startswith(row[end]))


def _digits(cell: str) -> int:
    return len(cell.lstrip("-"))
