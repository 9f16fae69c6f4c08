"""Arrow's columns as NumPy's.

They are read from buffers, because Arrow's own conversions import pandas, which outlasts a small table.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from quat_gpu_node.columns import Array
from quat_gpu_node.readers.tables.layout import MISSING
from quat_gpu_node.readers.tables.times import Part

_EXACT_IN_FLOAT_NS = 2.0**50
# The apostrophe that keeps a spreadsheet from taking a name for a formula.
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")


class Names(NamedTuple):
    """Row i holds `values[codes[i]]`; the values are distinct."""

    codes: Array
    values: list[str]


def names(cells: pa.Array) -> Names:
    """A column of text, without the spaces around each cell."""
    encoded = cells.dictionary_encode()
    code_of: dict[str, int] = {}
    cleaned = (_FORMULA_GUARD.sub("", value.strip()) for value in encoded.dictionary.to_pylist())
    codes = np.array([code_of.setdefault(value, len(code_of)) for value in cleaned], np.int64)
    return Names(codes[_values(encoded.indices, np.int32)], list(code_of))


def floats(cells: pa.Array) -> Array:
    """float64, with NaN for a missing value."""
    values = _values(cells, np.float64)
    return np.where(_mask(cells.is_null()), np.nan, values) if cells.null_count else values


def nanoseconds(cells: pa.Array, part: Part, decimal_mark: str = ".") -> Array:
    """Exact int64 from text; 0 for a missing value. Raises `ValueError` for whatever is not a time."""
    if decimal_mark == ",":
        if pc.match_substring(cells, ".").true_count:
            raise ValueError("a point that may separate thousands")
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return _exact(cells, part)
    except ValueError:
        cells = pc.ascii_trim_whitespace(cells)
        present = pc.invert(pc.match_substring_regex(cells, f"^({'|'.join(MISSING)})$", ignore_case=True))
        times = np.zeros(len(cells), np.int64)
        times[_mask(present)] = _exact(cells.filter(present), part)
        return times


def _exact(cells: pa.Array, part: Part) -> Array:
    if part.date is not None:
        return _values(cells.cast(part.date), np.int64)
    if part.digits == 0 and not pc.ascii_is_decimal(cells).false_count:
        return _values(cells.cast(pa.int64()), np.int64)
    rough = floats(cells.cast(pa.float64()))
    largest = float(abs(rough).max(initial=0)) * 10**part.digits
    if largest < _EXACT_IN_FLOAT_NS:
        return np.asarray(np.rint(rough * 10**part.digits), np.int64)
    if not largest < 2.0**63:
        raise ValueError("out of range")
    # A decimal of this scale is the count of nanoseconds, in the low one of its two words.
    exact = cells.cast(pa.decimal128(38, part.digits), safe=False)
    return np.frombuffer(exact.buffers()[1], np.int64, 2 * len(exact))[::2].copy()


def _mask(cells: pa.Array) -> Array:
    return _values(cells.cast(pa.uint8()), np.bool_)


def _values(cells: pa.Array, dtype: type) -> Array:
    return np.frombuffer(cells.buffers()[1] or b"", dtype, cells.offset + len(cells))[cells.offset :]
