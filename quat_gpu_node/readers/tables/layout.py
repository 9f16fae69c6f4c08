"""Where a table's header and rows are, from its first lines."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quat_gpu_node.columns import Array
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.names import UNITS, named_quaternions

HEAD_LINES = 500
MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none")
"""Cells that hold no value, in lower case."""
# A spreadsheet's error, such as #DIV/0!, is a cell.
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//)+\s*")
# Commas and spaces come last because they also occur inside the cells of the others.
_SEPARATORS = "\t;|, "
_NO_TABLE = "it is neither a ROS bag nor a table with a quaternion: no row of four numbers was found"
_BETWEEN_CELLS = re.compile(f'[{_SEPARATORS}"]+')
_DECIMAL_COMMA = re.compile(r"[-−+]?(0,\d+|\d+,(\d\d?|\d{4,})|\d{4,},\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    """The shape of a table. Columns count from 0 and lines from 1."""

    separator: str
    names: Sequence[str]
    """Empty where there is no header."""
    width: int
    """How many columns there are, without those that trailing separators make."""
    first_line: int
    rows: Sequence[Sequence[str]]
    """The first well-formed rows, as evidence of what the columns hold."""

    @cached_property
    def decimal_mark(self) -> str:
        """A comma if some number has one that cannot be a separator of thousands."""
        cells = (cell for row in self.rows for cell in row if "," in cell)
        return "," if any(map(_DECIMAL_COMMA.fullmatch, cells)) else "."

    def label(self, column: int) -> str:
        """What to call a column in `--columns`: its name if that is safe to type, else its number."""
        name = self.names[column] if self.names else ""
        is_plain = re.fullmatch(r"[A-Za-z_/][\w./]*", name) and self.names.count(name) == 1
        return name if is_plain else str(column + 1)

    def numbers(self, columns: Sequence[int]) -> Array:
        """(rows, columns) floats of the first rows; NaN for whatever is not a number."""
        values = [[number(row[column]) for column in columns] for row in self.rows]
        return np.array(values, float).reshape(-1, len(columns))


def number(cell: str) -> float | None:
    """A cell's value, with a decimal point or comma; None if it has none."""
    try:
        return float(plain_number(cell))
    except ValueError:
        return None


def plain_number(cell: str) -> str:
    """A cell with a decimal point and an ASCII minus sign."""
    return cell.replace(",", ".").replace("−", "-")


def split_lines(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row that is neither blank nor a comment."""
    line = first_line

    def kept() -> Iterator[str]:
        for at, text in enumerate(lines, first_line):
            # A line that goes on inside quotes is no comment, however it starts.
            yield "" if at == line and COMMENT.match(text) else text.strip() if separator == " " else text

    reader = csv.reader(kept(), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line} cannot be split into cells: {error}") from error


def filled(cells: Sequence[str]) -> int:
    """How many cells there are, without the empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1]:
        count -= 1
    return count


def find_layout(text: str) -> Layout:
    """Find the header, if there is one, among the titles and comments above the first row of numbers."""
    lines = text.split("\n", HEAD_LINES)[:HEAD_LINES]
    if not text.strip():
        raise InputError("the file is empty")
    separator = _separator(lines)
    rows = list(split_lines(lines, separator))
    first_line, first = next((row for row in rows if _is_data(row[1])), (len(lines) + 1, []))
    above = [row for row in rows if row[0] < first_line]
    comments = _commented_headers(lines[: first_line - 1], separator, first)
    line, names = _header(above, comments, first)
    if names:
        rows = [row for row in rows if row[0] > line]
        if rows and _is_units(rows[0][1]):
            line, units = rows.pop(0)
            for column, unit in enumerate(units[: len(names)]):
                names[column] += f" ({unit})" if _unit(unit) else ""
        # A last column may have no name.
        width = max(filled(names), min(len(names), filled(first)))
    elif first:
        # A row with gaps in it may come before the first full one.
        starts = (n for n, cells in above if len(cells) == len(first) and _is_values(cells))
        line = next(starts, first_line) - 1
        rows = [row for row in rows if row[0] > line]
        width = max(filled(cells) for _, cells in rows if len(cells) == len(first))
    else:
        raise InputError(_NO_TABLE)
    head = [cells for _, cells in rows if filled(cells) <= width <= len(cells)]
    return Layout(separator, names[:width], width, line + 1, head)


def _separator(lines: list[str]) -> str:
    """Show the sniffer the line with most numbers, since titles and comments would mislead it."""
    content = [line for line in lines[:100] + lines[-10:] if not COMMENT.match(line)]
    line = max(content, key=lambda line: (_numbers_in(_BETWEEN_CELLS.split(line)), len(line)), default="")
    line = re.sub('"[^"]*"|\'', "0", line.strip())
    # Separators may also stand inside text, but not inside a run of numbers.
    run = max(re.findall(rf"\d[-−+\d.eE{_SEPARATORS}]*\d", line), key=_cells_in, default="")
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(run if _cells_in(run) >= 4 else line, _SEPARATORS).delimiter
    except csv.Error as error:
        raise InputError(_NO_TABLE) from error


def _cells_in(text: str) -> int:
    return len(_BETWEEN_CELLS.split(text))


def _header(
    above: list[tuple[int, list[str]]], comments: list[tuple[int, list[str]]], first: Sequence[str]
) -> tuple[int, list[str]]:
    """The nearest line that names a quaternion, else the nearest that has a word for each column."""
    for line, cells in above[::-1] + comments[::-1]:
        if named_quaternions(cells):
            return line, cells
    for line, cells in above[::-1] + comments[::-1]:
        is_words = not _numbers_in(cells) and not _is_units(cells) and sum(map(bool, cells)) >= 4
        if (is_words or _is_numbering(cells)) and filled(first) <= len(cells) and filled(cells) <= len(first):
            return line, cells
    return 0, []


def _commented_headers(
    lines: Sequence[str], separator: str, first: Sequence[str]
) -> list[tuple[int, list[str]]]:
    """Comments with a name for each column, as in `# format: time[s], x, y`, whatever separates them."""
    found = []
    for line, text in enumerate(lines, 1):
        if mark := COMMENT.match(text):
            text = re.sub(r"^[\w ]+:\s", "", text[mark.end() :])
            as_rows = [cells for _, cells in split_lines([text], separator)]
            as_words = re.findall(r"[^\s,;]+(?: [(\[][^)\]]*[)\]])?", text)
            for cells in (*as_rows, as_words):
                if not first or filled(first) <= filled(cells) <= len(first):
                    found.append((line, cells))
    return found


def _numbers_in(cells: Sequence[str]) -> int:
    return sum(number(cell) is not None for cell in cells)


def _is_data(cells: Sequence[str]) -> bool:
    return _numbers_in(cells) >= 4 and not _is_numbering(cells)


def _is_values(cells: Sequence[str]) -> bool:
    words = sum(cell.lower() not in MISSING and number(cell) is None for cell in cells)
    return not words or words < _numbers_in(cells)


def _is_numbering(cells: Sequence[str]) -> bool:
    """Whether these are the names 0, 1, 2, … that pandas gives to an array's columns."""
    names = [cell for cell in cells if cell]
    return len(names) >= 4 and names == [str(column) for column in range(len(names))]


def _unit(cell: str) -> bool:
    return cell.strip("[]()").lower() in UNITS


def _is_units(cells: Sequence[str]) -> bool:
    has_unit = any(_unit(cell) or re.fullmatch(r"-|\[.*\]", cell) for cell in cells)
    return has_unit and not _numbers_in(cells) and not named_quaternions(cells)
