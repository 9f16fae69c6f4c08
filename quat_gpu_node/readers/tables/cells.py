"""Blocks of lines to arrays."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from quat_gpu_node.columns import Array
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.conversion import Names, floats, names, nanoseconds
from quat_gpu_node.readers.tables.layout import (
    COMMENT,
    MISSING,
    Layout,
    filled,
    number,
    plain_number,
    split_lines,
)
from quat_gpu_node.readers.tables.text import Block, count_lines
from quat_gpu_node.readers.tables.times import Part

_NULLS = [*MISSING, *(cell.upper() for cell in MISSING), "NaN", "-nan", "None"]
_THOUSANDS = {".": re.compile(r"[-−+]?[1-9]\d{0,2},\d{3}"), ",": re.compile(r"[-−+]?[1-9]\d{0,2}\.\d{3}")}
_COMMENT_LINE = re.compile("\n(?=[ \t]*[#%/])" + COMMENT.pattern)


class Cells(NamedTuple):
    """The wanted columns of some rows."""

    numbers: Array
    """(N, columns) float64, NaN where a cell is empty."""
    times: dict[Part, Array]
    texts: dict[int, Names]

    def take(self, rows: Array) -> Cells:
        """The chosen rows."""
        times = {part: time[rows] for part, time in self.times.items()}
        texts = {column: Names(codes[rows], values) for column, (codes, values) in self.texts.items()}
        return Cells(self.numbers[rows], times, texts)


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
        separator, width, mark = self.layout.separator, self.layout.width, self.layout.decimal_mark
        _, first = next(split_lines([text[: text.find("\n") + 1]], separator), (0, []))
        if not filled(first) <= width <= len(first) or _has_comment(text):
            raise ValueError("an irregular row")
        data = np.frombuffer(text.encode(), np.uint8)
        if separator == " ":
            data, first = _with_single_spaces(data), first[:width]
        as_text = (*(part.column for part in self.times), *self.texts)
        types = {f"f{c}": pa.float64() for c in self.numbers} | {f"f{c}": pa.string() for c in as_text}
        types |= {f"f{c}": pa.null() for c in range(width, len(first))}
        has_quotes = '"' in text
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=[f"f{c}" for c in range(len(first))], use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, quote_char=has_quotes and '"'),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=_NULLS,
                decimal_point=mark,
                check_utf8=False,
            ),
        )
        if has_quotes and table.num_rows != count_lines(text):
            raise ValueError("a quote that spans lines")
        if table[0].null_count and re.search(f"\n[{separator}]+\n", text):
            raise ValueError("a blank row")
        columns = {c: table[f"f{c}"].chunk(0) for c in (*self.numbers, *as_text)}
        return Cells(
            np.stack([floats(columns[c]) for c in self.numbers], axis=1),
            {part: nanoseconds(columns[part.column], part, mark) for part in self.times},
            {c: names(columns[c]) for c in self.texts},
        )

    def _parse_by_line(self, block: Block) -> Cells:
        """The slower way, for comments and blank rows among the others, and for saying where a fault is."""
        rows = list(self._rows(block))
        numbers = [[self._number(line, cells, column) for column in self.numbers] for line, cells in rows]
        return Cells(
            np.array(numbers, float).reshape(-1, len(self.numbers)),
            {part: self._checked_times(rows, part) for part in self.times},
            {c: names(pa.array([cells[c] for _, cells in rows], pa.string())) for c in self.texts},
        )

    def _rows(self, block: Block) -> Iterator[tuple[int, list[str]]]:
        width, header = self.layout.width, list(self.layout.names)
        thousands = _THOUSANDS[self.layout.decimal_mark]
        lines = (line + "\n" for line in block.text.removesuffix("\n").split("\n"))
        for line, cells in split_lines(lines, self.layout.separator, block.first_line):
            if not filled(cells) <= width <= len(cells):
                raise InputError(
                    f"line {line} has {len(cells)} cells where {width} are expected: "
                    f"{self.layout.separator.join(cells)[:80]!r}"
                )
            for column in (*self.numbers, *(part.column for part in self.times)):
                if thousands.fullmatch(cells[column]):
                    raise self._bad_cell(line, cells, column, "clear: its mark may separate thousands")
            # Files that were joined together repeat their header.
            if cells[:width] != header:
                yield line, cells

    def _number(self, line: int, cells: Sequence[str], column: int) -> float:
        value = number(cells[column])
        if value is None and cells[column].lower() not in MISSING:
            raise self._bad_cell(line, cells, column, "a number")
        return math.nan if value is None else value

    def _checked_times(self, rows: Sequence[tuple[int, list[str]]], part: Part) -> Array:
        try:
            cells = pa.array([plain_number(cells[part.column]) for _, cells in rows], pa.string())
            return nanoseconds(cells, part)
        except ValueError:
            if len(rows) == 1:
                raise self._bad_cell(*rows[0], part.column, "a time, or is out of range") from None
        # Halve the rows until the bad one stands alone.
        half = len(rows) // 2
        return np.concatenate([self._checked_times(some, part) for some in (rows[:half], rows[half:])])

    def _bad_cell(self, line: int, cells: Sequence[str], column: int, expected: str) -> InputError:
        where = f"line {line}, column {self.layout.label(column)}"
        return InputError(f"{where}: {cells[column][:40]!r} is not {expected}")


def _has_comment(text: str) -> bool:
    return ("#" in text or "%" in text or "/" in text) and bool(_COMMENT_LINE.search(text))


def _with_single_spaces(data: Array) -> Array:
    """Aligned columns without their padding."""
    gap = data <= ord(" ")
    if gap[0] or (gap[1:] & gap[:-1]).any():
        data = data[(data != ord(" ")) | ~np.append(True, gap[:-1])]
        data = data[(data != ord(" ")) | np.append(data[1:] != ord("\n"), False)]
    return data
