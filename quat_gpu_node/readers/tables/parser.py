"""Rows of text to arrays, by Arrow's CSV parser.

Arrays are read from Arrow's buffers, because its own conversions import pandas, which takes longer than
reading a small table.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from quat_gpu_node.batch import NS_PER_SECOND, Array, Samples
from quat_gpu_node.column_names import named_quaternions, stated_unit
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.labels import Labels, by_topic
from quat_gpu_node.readers.tables.head import MISSING, Head, Row, comment_names, is_comment, number, split
from quat_gpu_node.readers.tables.text import Lines
from quat_gpu_node.readers.tables.times import TimeTerm, TimeTerms

_LABEL = pa.dictionary(pa.int32(), pa.string())
_BLANKS = [cell for cell in MISSING if "nan" not in cell]
_NULLS = [*_BLANKS, *map(str.upper, _BLANKS), "None"]
_THOUSANDS = {".": re.compile(r"[-−+]?[1-9]\d{0,2},\d{3}"), ",": re.compile(r"[-−+]?[1-9]\d{0,2}\.\d{3}")}
_COMMENT_LINE = re.compile(r"\n[ \t]*(?:#|%|//)")
_EXACT_IN_FLOAT_NS = 2.0**50


@dataclass(frozen=True)
class RowParser:
    """Reads the wanted columns of a table."""

    head: Head
    orientation: Sequence[int]
    """The orientation's columns. For a raw IMU, those of its first vector, which mark its rows."""
    stamp: TimeTerms
    log_time: TimeTerms
    labels: Sequence[int | None]
    """The columns of the topic, the frame and the child frame."""
    covariance: Sequence[int]
    """The column, if any, in which -1 says that an IMU has no orientation."""
    required: Sequence[int]
    """A row is no sample if all of these columns are blank. If there are none, every row is one."""
    vectors: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The columns of each of `Samples.extras`."""

    @cached_property
    def _float_columns(self) -> list[int]:
        return list(chain(self.orientation, self.covariance, self.required, *self.vectors.values()))

    @cached_property
    def _numeric(self) -> set[int]:
        return {*self._float_columns, *(term.column for term in self.stamp + self.log_time)}

    def parse(self, block: Lines) -> dict[str, Samples]:
        """Each topic's rows, with the `orientation` columns as `quat`. An `InputError` gives the line."""
        text, separator = block.text, self.head.separator
        with suppress(ValueError):
            if any(mark in text for mark in "#%/") and _may_hold_comment(text):
                raise ValueError("Arrow might take a comment for a row")
            parts = self._parse(text, block.line_ends)
            has_gaps = any(np.isnan(part.quat[:, 0]).any() for part in parts.values())
            if not (has_gaps and re.search(f"\n[{separator} ]+\n", "\n" + text)):
                return parts
        rows = [(line, cells) for line, row in block.rows(separator) if (cells := self._tidy(row, line))]
        return self._parse_or_explain(rows) if rows else {}

    def is_cut(self, last: Lines, above: str) -> bool:
        """Whether a last line without a line end has lost something. `above` is the text before it."""
        try:
            row = self._tidy(last.text, last.first_line)
            self.parse(last)
        except InputError:
            return True
        rows = (split(line, self.head.separator) for line in above.rsplit("\n", 11)[-11:])
        before, end = list(filter(self.head.fits, rows)), self.head.width - 1
        if not (row and before) or len(row[end]) >= min(len(cells[end]) for cells in before):
            return last.text.endswith("\ufffd")  # Blank flash memory reads as 0xFF, which is no character.
        if end in self.orientation and len(self.orientation) > 3:
            # A shorter value is no proof. The length must be off by more than the row's rounding explains.
            values = [[number(cells[column]) for column in self.orientation] for cells in [*before, row]]
            *norms, norm = np.hypot.reduce(values, 1)
            fractions = (row[column].partition(self.head.decimal_mark)[2] for column in self.orientation)
            rounding = 0.1 ** max(1, *map(len, fractions))
            return not abs(norm - norms[-1]) <= 2 * np.ptp(np.nan_to_num(norms)) + rounding + 1e-6
        if end in self._float_columns:
            # Where all values have as many decimals, one with fewer was cut.
            *usual, own = (len(cells[end].partition(self.head.decimal_mark)[2]) for cells in [*before, row])
            return own < min(usual) == max(usual)
        if end in self._numeric:
            return not number(row[end]) > number(before[-1][end])
        return end in self.labels and before[-1][end].startswith(row[end])

    def _parse(self, text: str, line_ends: int) -> dict[str, Samples]:
        """Raises `ValueError` unless each line is a row like the first."""
        head, terms = self.head, {*self.stamp, *self.log_time}
        width = max(head.width, len(split(text[: text.find("\n") + 1], head.separator)))
        names, data = list(map(str, range(width))), np.frombuffer(text.encode(), np.uint8)
        types = dict.fromkeys(range(head.width, width), pa.null())
        types |= {column: _LABEL for column in self.labels if column is not None}
        types |= {term.column: pa.string() for term in terms}
        types |= dict.fromkeys(self._float_columns, pa.float64())
        table = pyarrow.csv.read_csv(
            pa.py_buffer(_with_single_spaces(data) if head.separator == " " else data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=head.separator, quote_char='"' in text and '"'),
            pyarrow.csv.ConvertOptions(
                column_types={str(column): kind for column, kind in types.items()},
                include_columns=[names[column] for column in types],
                null_values=_NULLS,
                decimal_point=head.decimal_mark,
                check_utf8=False,
            ),
        )
        if not len(table) or ('"' in text and len(table) != line_ends):
            raise ValueError("no row, or a quote that spans rows")
        if self.required and table[str(self.required[0])].null_count:
            table = table.filter(reduce(pc.or_, (table[str(c)].is_valid() for c in self.required)))
            if not len(table):
                return {}
        cells = {column: table[str(column)].chunk(0) for column in types}
        times = {term: _nanoseconds(cells[term.column], term, head.decimal_mark) for term in terms}
        zeros = np.zeros(len(table), np.int64)
        clocks = (sum((times[term] for term in clock), zeros) for clock in (self.stamp, self.log_time))
        samples = Samples(
            np.stack([_floats(cells[c]) for c in self.orientation], 1), next(clocks), next(clocks)
        )
        samples.extras = {
            name: np.stack([_floats(cells[c]) for c in own], 1) for name, own in self.vectors.items()
        }
        for column in self.covariance:
            samples.no_orientation = _floats(cells[column]) == -1
        return by_topic(samples, *((zeros, [""]) if c is None else _distinct(cells[c]) for c in self.labels))

    def _tidy(self, row: str, line: int) -> list[str]:
        """The cells, with numbers as Arrow reads them; none for a blank row, a comment or the header."""
        head, cells = self.head, split(row, self.head.separator)
        if "\n" in row and row.count('"') % 2:
            raise InputError(f"line {line} has a quote that is never closed")
        if not any(cells) or cells[: head.width] == head.names:
            return []
        if is_comment(row, cells):
            # A second header, as in files that were joined, must agree with the first.
            names = comment_names(row, head.separator, ["name"] * head.width)
            if named_quaternions(names) and _meaning(names) != _meaning(head.names):
                raise InputError(f"line {line} is a header that differs from the first; split the file there")
            return []
        if not head.fits(cells):
            raise InputError(
                f"line {line} has {len(cells)} cells where {head.width} are expected: {row[:80]!r}"
            )
        other_mark = "," if head.decimal_mark == "." else "."
        for column in self._numeric:
            if other_mark in (cell := cells[column]) or "−" in cell:
                if _THOUSANDS[head.decimal_mark].fullmatch(cell):
                    raise self._bad_cell(
                        line, cells, column, "a clear number: its comma or point may separate thousands"
                    )
                if not np.isnan(number(cell)):
                    cells[column] = cell.replace(other_mark, head.decimal_mark).replace("−", "-")
            elif cell.lower() in _BLANKS:
                cells[column] = ""
        return cells[: head.width]

    def _parse_or_explain(self, rows: Sequence[Row]) -> dict[str, Samples]:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.head.separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
        writer.writerows(cells for _, cells in rows)
        with suppress(ValueError):
            return self._parse(text.getvalue(), len(rows))
        # Halve the rows until the bad one stands alone.
        for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]) if rows[1:] else ():
            self._parse_or_explain(half)
        line, cells = rows[0]
        for term in self.stamp + self.log_time:
            try:
                _nanoseconds(pa.array([cells[term.column]]), term, self.head.decimal_mark)
            except ValueError:
                part = (
                    "a fraction of a second, as the first rows suggested; "
                    "name the time with --columns time=COLUMN"
                )
                raise self._bad_cell(line, cells, term.column, part if term.below_ns else "a time") from None
        texts = (
            c for c in self._float_columns if cells[c].lower() not in MISSING and np.isnan(number(cells[c]))
        )
        raise self._bad_cell(line, cells, next(texts, self.orientation[0]), "a number")

    def _bad_cell(self, line: int, cells: Sequence[str], column: int, expected: str) -> InputError:
        where = f"line {line}, column {self.head.label(column)}"
        return InputError(f"{where}: {cells[column][:40]!r} is not {expected}")


def _may_hold_comment(text: str) -> bool:
    """Whether any line starts as a comment does. Looking at its first byte is far quicker than a search."""
    data = np.frombuffer(text.encode(), np.uint8)
    firsts = data[np.append(0, np.flatnonzero(data[:-1] == ord("\n")) + 1)]
    return bool(np.isin(firsts, list(b"#%/ \t")).any() and _COMMENT_LINE.search("\n" + text))


def _meaning(names: Sequence[str]) -> tuple[list[tuple[int, ...]], list[int | None]]:
    """Where a header has its quaternions, and its units of time."""
    return [group.columns for group in named_quaternions(names)], list(map(stated_unit, names))


def _with_single_spaces(data: Array) -> Array:
    """Aligned columns without their padding."""
    gap = data <= ord(" ")
    if gap[0] or (gap[1:] & gap[:-1]).any():
        data = data[(data != ord(" ")) | ~np.append(True, gap[:-1])]
        data = data[(data != ord(" ")) | np.append(data[1:] != ord("\n"), False)]
    return data


def _floats(cells: pa.Array) -> Array:
    values = _values(cells, np.float64)
    return np.where(_mask(cells.is_null()), np.nan, values) if cells.null_count else values


def _nanoseconds(cells: pa.Array, term: TimeTerm, decimal_mark: str) -> Array:
    """Exact int64; 0 for a missing value. Raises `ValueError` for whatever is not a time."""
    if decimal_mark == "," and term.date is None:  # A point may separate thousands, so it must fail.
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    try:
        times = _exact(cells, term)
    except ValueError:
        cells, times = pc.ascii_trim_whitespace(cells), np.zeros(len(cells), np.int64)
        present = pc.invert(pc.match_substring_regex(cells, f"(?i)^({'|'.join(MISSING)})$"))
        times[_mask(present)] = _exact(cells.filter(present), term)
    if term.below_ns and (times >= term.below_ns).any():
        raise ValueError("no fraction")
    return times


def _exact(cells: pa.Array, term: TimeTerm) -> Array:
    if term.date is not None:
        for pattern, replacement in term.edits:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        return _values(cells.cast(term.date), np.int64)
    if term.unit_ns == 1 and not pc.ascii_is_decimal(cells).false_count:
        return _values(cells.cast(pa.int64()), np.int64)
    rough = _values(cells.cast(pa.float64()), np.float64) * term.unit_ns
    largest = abs(rough).max(initial=0)
    if not largest < 2.0**63:
        raise ValueError("out of range")
    if largest < _EXACT_IN_FLOAT_NS or term.unit_ns > NS_PER_SECOND:
        return np.asarray(np.rint(rough), np.int64)
    # A decimal of this scale is the count of nanoseconds, in the low one of its two words.
    exact = cells.cast(pa.decimal128(38, len(str(term.unit_ns)) - 1), safe=False)
    return np.frombuffer(exact.buffers()[1], np.int64, 2 * len(exact))[::2].copy()


def _distinct(encoded: pa.DictionaryArray) -> Labels:
    code_of: dict[str, int] = {}
    # A leading apostrophe keeps a spreadsheet from taking a name for a formula.
    names = (re.sub("^'(?=[-=+@])", "", name.strip()) for name in encoded.dictionary.to_pylist())
    codes = [code_of.setdefault(name, len(code_of)) for name in names]
    return np.array(codes, np.int64)[_values(encoded.indices, np.int32)], list(code_of)


def _mask(cells: pa.Array) -> Array:
    return _values(cells.cast(pa.uint8()), np.bool_)


def _values(cells: pa.Array, dtype: type) -> Array:
    return np.frombuffer(cells.buffers()[1] or b"", dtype, cells.offset + len(cells))[cells.offset :]
