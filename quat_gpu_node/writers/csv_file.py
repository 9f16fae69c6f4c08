"""Rows to CSV."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.csv

from quat_gpu_node.text import printable
from quat_gpu_node.writers import arrow

_FORMULA_STARTS = ("=", "+", "-", "@")
_OPTIONS = pyarrow.csv.WriteOptions(include_header=False, batch_size=8192)


def write_csv(write: Callable[[bytes], object], tables: Iterable[pa.RecordBatch]) -> None:
    """Write the header, then every row, in runs of whole lines. Text columns must be dictionaries."""
    for number, rows in enumerate(tables):
        if number == 0:
            write(",".join(rows.schema.names).encode() + b"\n")
        harmless = pa.RecordBatch.from_arrays([_harmless(c) for c in rows.columns], rows.schema.names)
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(harmless, text, _OPTIONS)
        write(text.getvalue())


def _harmless(column: pa.Array) -> pa.Array:
    if not isinstance(column, pa.DictionaryArray):
        return column
    names = arrow.texts(map(_as_text, column.dictionary.to_pylist()))
    return pa.DictionaryArray.from_arrays(column.indices, names, safe=False)


def _as_text(name: str) -> str:
    """Escape a name, so that neither a terminal nor a spreadsheet takes it for a command."""
    name = printable(name)
    return "'" + name if name.lstrip().startswith(_FORMULA_STARTS) else name
