"""Rows to Parquet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_GROUP_ROWS = 1 << 17


def write_parquet(path: Path, tables: Iterable[pa.RecordBatch]) -> None:
    """Write one or more batches of one schema, with its metadata. Dictionaries read back as plain text."""
    batches = iter(tables)
    first = next(batches)
    schema = first.schema
    text = [field.name for field in schema if pa.types.is_dictionary(field.type)]
    times = [name for name in schema.names if name.endswith("_ns")]
    with (
        path.open("wb") as stream,
        pq.ParquetWriter(
            stream,
            schema,
            # A dictionary of floats is slow and saves nothing; deltas shrink the times threefold.
            use_dictionary=text,
            column_encoding=dict.fromkeys(times, "DELTA_BINARY_PACKED"),
            compression="snappy",
            write_statistics=["topic", "flags", *times],
            write_page_checksum=True,
            store_schema=False,
            write_batch_size=_GROUP_ROWS,
        ) as writer,
    ):
        writer.add_key_value_metadata(schema.metadata)
        for group in _row_groups(chain([first], batches)):
            writer.write_table(pa.Table.from_batches(group))


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    group, rows = [], 0
    for batch in batches:
        group.append(batch)
        rows += len(batch)
        if rows >= _GROUP_ROWS:
            yield group
            group, rows = [], 0
    if rows:
        yield group
