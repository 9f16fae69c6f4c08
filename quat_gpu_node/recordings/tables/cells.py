"""Blocks of lines to arrays."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from quat_gpu_node.columns import Array
from quat_gpu_node.errors import InputError
from quat_gpu_node.recordings.tables.layout import (
    COMMENT,
    MISSING,
    Layout,
    filled,
    number,
    plain_number,
    split_lines,
)
from quat_gpu_node.recordings.tables.text import Block
from quat_gpu_node.recordings.tables.times import Part, nanoseconds

_NULLS = [*MISSING, *(cell.upper() for cell in MISSING), "NaN", "-nan", "None"]
_COMMENT_LINE = re.compile("\n" + COMMENT.pattern)


class Cells(NamedTuple):
    """The wanted columns of some rows."""

    numbers: Array
    """(N, columns) float64, NaN where a cell is empty."""
    times: dict[Part, Array]
    texts: dict[int, pa.Array]


@dataclass(frozen=True)
class Parser:
    """Reads the wanted columns of a table."""

    layout: Layout
    numbers: Sequence[int]
    times: Sequence[Part]
    texts: Sequence[int]

    def parse(self, block: Block) -> Cells:
        """The block's rows. Raises `InputError` with the line of one that cannot be read."""
        try:
            return self._parse_regular(block.text)
        except ValueError:
            return self._parse_by_line(block)

    def _parse_regular(self, text: str) -> Cells:
        """Arrow's way, which raises `ValueError` unless each line is a plain row like the first."""
        if any(mark in text for mark in ("#", "%", "//")) and _COMMENT_LINE.search("\n" + text):
            raise ValueError("a comment")
        separator = self.layout.separator
        has_comma = separator != "," and any(
            "," in row[c] for row in self.layout.rows[:9] for c in self.numbers
        )
        as_text = (*(part.column for part in self.times), *self.texts)
        types = {f"f{c}": pa.float64() for c in self.numbers} | {f"f{c}": pa.string() for c in as_text}
        _, first = next(split_lines([text[: text.find("\n") + 1]], separator), (0, []))
        width = self.layout.width
        if not filled(first) <= width <= len(first) or (separator == " " and "  " in text):
            raise ValueError("an irregular row")
        spare = [f"f{c}" for c in range(width, len(first))]
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data := text.encode()),
            pyarrow.csv.ReadOptions(
                autogenerate_column_names=True, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=types | dict.fromkeys(spare, pa.null()),
                include_columns=[*types, *spare],
                null_values=_NULLS,
                decimal_point="," if has_comma else ".",
                check_utf8=False,
            ),
        )
        if separator == " " and (text.startswith(" ") or "\n " in text):
            raise ValueError("an indented row")
        if '"' in text and table.num_rows != text.count("\n"):
            raise ValueError("a quote that spans lines")
        if table[0].null_count and re.search(f"^[{separator}]+$", text, re.MULTILINE):
            raise ValueError("a blank row")
        columns = {c: table[f"f{c}"].combine_chunks() for c in (*self.numbers, *as_text)}
        return Cells(
            np.stack([columns[c].to_numpy(zero_copy_only=False) for c in self.numbers], axis=1),
            {part: _times(columns[part.column], part, has_comma) for part in self.times},
            {c: pc.utf8_trim_whitespace(columns[c]) for c in self.texts},
        )

    def _parse_by_line(self, block: Block) -> Cells:
        """The slower way, for comments between rows, aligned columns, and saying where a fault is."""
        rows = list(self._rows(block))
        numbers = [[self._number(line, cells, column) for column in self.numbers] for line, cells in rows]
        return Cells(
            np.array(numbers, float).reshape(-1, len(self.numbers)),
            {part: self._checked_times(rows, part) for part in self.times},
            {c: pa.array([cells[c] for _, cells in rows], pa.string()) for c in self.texts},
        )

    def _rows(self, block: Block) -> Iterator[tuple[int, list[str]]]:
        width, names = self.layout.width, list(self.layout.names)
        lines = (line + "\n" for line in block.text.removesuffix("\n").split("\n"))
        for line, cells in split_lines(lines, self.layout.separator, block.first_line):
            if not filled(cells) <= width <= len(cells):
                raise InputError(
                    f"line {line} has {len(cells)} cells where {width} are expected: "
                    f"{self.layout.separator.join(cells)[:80]!r}"
                )
            # Files that were joined together repeat their header.
            if cells[:width] != names:
                yield line, cells

    def _number(self, line: int, cells: Sequence[str], column: int) -> float:
        value = number(cells[column])
        if value is None and cells[column].lower() not in MISSING:
            raise self._bad_cell(line, cells, column, "a number")
        return math.nan if value is None else value

    def _checked_times(self, rows: Sequence[tuple[int, list[str]]], part: Part) -> Array:
        try:
            cells = pa.array([plain_number(cells[part.column]) for _, cells in rows], pa.string())
            return _times(cells, part, has_comma=False)
        except ValueError:
            if len(rows) == 1:
                raise self._bad_cell(*rows[0], part.column, "a time, or is out of range") from None
        # Halve the rows until the bad one stands alone.
        half = len(rows) // 2
        return np.concatenate([self._checked_times(some, part) for some in (rows[:half], rows[half:])])

    def _bad_cell(self, line: int, cells: Sequence[str], column: int, expected: str) -> InputError:
        where = f"line {line}, column {self.layout.label(column)}"
        return InputError(f"{where}: {cells[column][:40]!r} is not {expected}")


def _times(cells: pa.Array, part: Part, has_comma: bool) -> Array:
    cells = pc.ascii_trim_whitespace(pc.replace_substring(cells, ",", ".") if has_comma else cells)
    missing = pc.is_in(cells, pa.array(_NULLS))
    return nanoseconds(pc.if_else(missing, None, cells) if missing.true_count else cells, part)
