"""NumPy columns as Arrow arrays.

They are built from buffers, because `pyarrow.array` imports pandas, which outlasts a small conversion.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from quat_gpu_node.batch import Array


def numbers(column: Array) -> pa.Array:
    """A one-dimensional column of numbers or booleans."""
    data = np.packbits(column, bitorder="little") if column.dtype == bool else np.ascontiguousarray(column)
    return pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), len(column), [None, pa.py_buffer(data)])


def names(codes: Array, values: Sequence[str]) -> pa.DictionaryArray:
    """The text column `values[codes]`, from int32 codes."""
    distinct = {value: code for code, value in enumerate(dict.fromkeys(values))}
    if len(distinct) < len(values):
        codes = np.array([distinct[value] for value in values], np.int32)[codes]
    return pa.DictionaryArray.from_arrays(numbers(codes), texts(distinct), safe=False)


def texts(values: Iterable[str]) -> pa.Array:
    """A short column of text."""
    encoded = [value.encode(errors="replace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)
