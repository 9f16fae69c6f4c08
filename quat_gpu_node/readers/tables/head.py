"""A table's first lines: its separator, its header, and rows that show what the columns hold."""

from __future__ import annotations

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.column_names import (
    UNITS,
    named_angles,
    named_matrices,
    named_quaternions,
    named_vectors,
    numbered_quaternions,
    unit_key,
)
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.text import Lines

HEAD_LINES = 500
"""The header must be among these first lines, and they alone show what the columns hold."""
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none")
"""Cells that hold no value, in lower case."""
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//)+\s*")
"""Matches the start of a comment line, but not a spreadsheet's error such as #DIV/0!."""
_SEPARATORS = "\t;|, "
_NUMBER = re.compile(r"[-−+]?(\d+(\.\d*|,\d+)?|\.\d+)(e[-−+]?\d+)?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-−+]?(0,\d+|\d+,(\d\d?|\d{4,})|\d{4,},\d+)([eE][-+]?\d+)?")
_LISTED_NAMES = 24
_TOLERANCE = 0.04
Row = tuple[int, list[str]]
"""A line's number, from 1, and its cells."""


@dataclass(frozen=True)
class Head:
    """The start of a text table: its header, separator and first rows. Columns count from 0."""

    separator: str
    preamble: Sequence[str]
    """The lines above the first row, with the header."""
    names: Sequence[str]
    """Empty where there is no header."""
    width: int
    """How many columns there are, without those that trailing separators make."""
    first_rows: Sequence[Sequence[str]]

    @cached_property
    def rows(self) -> list[Sequence[str]]:
        """The first rows, without any that lack a cell."""
        return [cells for cells in self.first_rows if self.fits(cells)]

    @cached_property
    def decimal_mark(self) -> str:
        """The decimal mark: a comma if some number has one that cannot separate thousands, else a point."""
        cells = (cell for row in self.rows for cell in row if "," in cell)
        return "," if any(map(_DECIMAL_COMMA.fullmatch, cells)) else "."

    def fits(self, cells: Sequence[str]) -> bool:
        """Whether a row has a cell for each column, and nothing more."""
        return filled(cells) <= self.width <= len(cells)

    def is_remark(self, line: str) -> bool:
        """Whether a line starts with a word, and has text or a number of cells that no row has."""
        cells = split(line, self.separator)
        is_row = self.fits(cells) and any(_texts(cells) <= _texts(row) for row in self.rows[:1])
        return not is_row and "".join(cells)[:1].isalpha()

    @cached_property
    def _column(self) -> Callable[[int], list[float]]:
        return cache(lambda column: [number(row[column]) for row in self.rows])

    def numbers(self, columns: Sequence[int]) -> Array:
        """(rows, columns) floats; NaN for whatever is not a number."""
        return np.array([self._column(column) for column in columns], float).T

    def rotation_error(self, columns: Sequence[int]) -> float:
        """How far most rows are from a unit quaternion or an orthonormal matrix; NaN if none has values."""
        values = self.numbers(columns).clip(-2, 2)
        size = 1 if len(columns) == 4 else 3
        rows = values[abs(values).sum(axis=1) > 0].reshape(-1, size, len(columns) // size)
        errors = np.sort(abs(rows @ rows.transpose(0, 2, 1) - np.eye(size)).max(axis=(1, 2)))
        return float(errors[(3 * len(errors) - 1) // 4]) if len(errors) else math.nan

    def is_rotation(self, columns: Sequence[int], if_no_values: bool = False) -> bool:
        """Whether the first rows hold rotations in these four or nine columns."""
        error = self.rotation_error(columns)
        return if_no_values if math.isnan(error) else error < _TOLERANCE

    def marked_missing(self, names: Sequence[str], columns: Sequence[int]) -> float:
        """The share of rows in which the covariance after these columns of an `Imu` says "not reported"."""
        after = max(columns) + 1
        is_covariance = re.search(r"covariance\W?_?0\W?$", "".join(names[after : after + 1]))
        return float(np.mean(self.numbers([after]) == -1)) if is_covariance and self.rows else 0.0

    def label(self, *columns: int) -> str:
        """What to call columns in `--columns`: their names if those are safe to type, else their numbers."""
        names = [self.names[column] if self.names else "" for column in columns]
        is_plain = all(re.fullmatch(r"[A-Za-z_/][\w./]*", n) and self.names.count(n) == 1 for n in names)
        return ",".join(names if is_plain else (str(column + 1) for column in columns))

    def describe(self) -> str:
        """The columns, for a message."""
        if not self.names:
            return f"it has {self.width} columns and no header"
        listed = ", ".join(f"{at} {name[:60]!r}" for at, name in enumerate(self.names[:_LISTED_NAMES], 1))
        more = self.width - _LISTED_NAMES
        return f"its columns are {listed}" + (f" and {more} more" if more > 0 else "")


def read_head(text: str) -> Head:
    """Find the header, if there is one, among the titles and comments above the first row of numbers."""
    if not text.strip():
        raise InputError("the file is empty")
    lines = text.split("\n", HEAD_LINES)[:HEAD_LINES]
    content = (
        line for line in lines if not is_comment(line, re.split("[\t;|, ]", line.lstrip(" "), maxsplit=20))
    )
    separator = _separator([line for line in content if line.strip()])
    rows = [
        (at, cells)
        for at, row in Lines("\n".join(lines), 1).rows(separator)
        if any(cells := split(row, separator)) and not is_comment(row, cells)
    ]
    first_line, first = _first_numbers(rows) or (len(lines) + 1, [])
    above = [row for row in rows if row[0] < first_line]
    # The first row may lack cells that the next ones have.
    following = [cells for at, cells in rows if at > first_line][:2]
    if following[1:] and len(first) < len(following[0]) == len(following[1]):
        first = following[0]
    comments = [
        (at, comment_names(line, separator, first)) for at, line in enumerate(lines[: first_line - 1], 1)
    ]
    line, names = _header(above[::-1] + comments[::-1], first)
    if names:
        # A name may stand in the row above, and its unit in the row below.
        upper, lower = (next((cells for at, cells in above if at == line + by), []) for by in (-1, 1))
        if len(upper) == len(names):
            names = [name or other for name, other in zip(names, upper, strict=True)]
        if _is_units(lower):
            line += 1
            for column, unit in enumerate(lower[: len(names)]):
                names[column] += f" ({unit.strip('[]()')})" if unit_key(unit) else ""
        # A last column may have no name.
        width = max(filled(names), min(len(names), filled(first)))
    elif first:
        # A row with gaps in it may come before the first full one.
        gappy = (at for at, c in above if len(c) == len(first) and len(_texts(c)) < max(_numbers(c), 1))
        line = next(gappy, first_line) - 1
        width = max(filled(cells) for at, cells in rows if at > line and len(cells) == len(first))
    else:
        raise InputError(
            "it is neither a recording nor a table with a quaternion: no row of four numbers was found, "
            f"and it begins {text.strip()[:40]!r}"
        )
    return Head(separator, lines[:line], names[:width], width, [cells for at, cells in rows if at > line])


def split(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    line = line.strip() if separator == " " else line
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]  # It is then named as a row that does not fit.
    return [cell.strip() for cell in cells]


def is_comment(line: str, cells: Sequence[str]) -> bool:
    """Whether a line is a comment. A row of numbers that starts with #5 or #NV is not."""
    if not COMMENT.match(line):
        return False
    return not (re.fullmatch(r"(#\d{1,8}|#[A-ZÄÖÜ][^\sa-z]*)?", cells[0]) and _numbers(cells) >= 4)


def comment_names(line: str, separator: str, row: Sequence[str]) -> list[str]:
    """A comment's name for each cell of a row, as in `# format: time[s], x, y`, whatever separates them."""
    if mark := COMMENT.match(line):
        text = re.sub(r"^[\w ]+:\s", "", line[mark.end() :])
        for names in (split(text, separator), re.findall(r"[^\s,;]+(?: [(\[][^)\]]*[)\]])?", text)):
            if filled(row) <= filled(names) <= len(row) or (not row and filled(names) >= 4):
                return names
    return []


def number(cell: str) -> float:
    """A cell's value, with a decimal point or comma; NaN if it has none."""
    return float(cell.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(cell) else math.nan


def filled(cells: Sequence[str]) -> int:
    """How many cells there are, without the empty ones at the end."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def _separator(lines: list[str]) -> str:
    """Choose the separator that gives four numbers in the latest line, or else most rows of three cells."""
    unquoted = [re.sub('"[^"]*"', "0", line) for line in lines[:20] + lines[20:][-20:]]

    def score(separator: str) -> tuple[int, int]:
        rows = [[cell.strip() for cell in line.split(separator)] for line in unquoted]
        last = next((at for at in range(len(rows), 0, -1) if _numbers(rows[at - 1]) >= 4), 0)
        return last, 0 if last else sum(len(cells) >= 3 for cells in rows)

    return max(_SEPARATORS, key=score)


def _first_numbers(rows: Sequence[Row]) -> Row | None:
    """The first data row: it has four numbers, and text only in the columns where most rows do."""
    ends = (cells[:64] for _, cells in rows[::-1][:50])
    usual = Counter(_texts(cells) for cells in ends if _numbers(cells) >= (4 if _texts(cells) else 1))
    texts = max(usual, key=usual.__getitem__, default=frozenset())
    numeric = (row for row in rows if _numbers(row[1]) >= 4 and not _is_numbering(row[1]))
    return next((row for row in numeric if _texts(row[1][:64]) <= texts), None)


def _header(candidates: Sequence[Row], first: Sequence[str]) -> Row:
    """The header line: the first that names a quaternion or angles, or else has a word for each column."""
    for line, cells in candidates:
        if named_quaternions(cells) or (not first and named_angles(cells, ("roll", "pitch", "yaw"))):
            return line, cells
    for line, cells in candidates:
        is_words = not _numbers(cells) and not _is_units(cells) and len(_texts(cells)) >= 4
        if (is_words or _is_numbering(cells)) and filled(first) <= len(cells) and filled(cells) <= len(first):
            return line, cells
    return 0, []


def _numbers(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell and _NUMBER.fullmatch(cell))


def _texts(cells: Sequence[str]) -> frozenset[int]:
    """The columns that hold something other than a number."""
    return frozenset(
        at for at, c in enumerate(cells) if c.lower() not in MISSING and not _NUMBER.fullmatch(c)
    )


def _is_numbering(cells: Sequence[str]) -> bool:
    """Whether these are the names 0, 1, 2, … that pandas gives to an array's columns."""
    names = [cell for cell in cells if cell]
    return len(names) >= 4 and names == [str(column) for column in range(len(names))]


def _is_units(cells: Sequence[str]) -> bool:
    has_unit = any(cell.strip("[]()").lower() in UNITS or re.fullmatch(r"-|\[.*\]", cell) for cell in cells)
    # A header may have a name that is also a unit, such as `millis` or `Second`.
    groups = named_quaternions(cells) + numbered_quaternions(cells) + named_matrices(cells)
    groups += named_angles(cells, ("roll", "pitch", "yaw")) + [g for g in named_vectors(cells) if g.stem]
    return has_unit and not _numbers(cells) and not groups
