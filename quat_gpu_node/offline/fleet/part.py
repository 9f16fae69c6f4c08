"""One recording's rows, as a part of a data set."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa

from quat_gpu_node.offline.fleet.jobs import Job, Json
from quat_gpu_node.offline.fleet.keys import DIGITS
from quat_gpu_node.offline.fleet.run import writing
from quat_gpu_node.offline.provenance import provenance
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run import open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.offline.table_output import table_rows
from quat_gpu_node.outputs.columns import ANGLE_NAMES
from quat_gpu_node.writers import arrow
from quat_gpu_node.writers.parquet_file import write_parquet

PART_NAME = re.compile(rf"(?P<input>\w+-[0-9a-f]{{{DIGITS}}})-[0-9a-f]{{{DIGITS}}}\.parquet")
_LONGEST_LABEL = 100


def write_part(job: Job, remarks: Remarks, *, folder: Path, matrix: bool) -> Json:
    """Write the part into `folder`, and give its file's name, its size and its count of rows."""
    # Readers take `_` and `.` in front for hidden, `=` for a partition and `*` for a pattern.
    label = re.sub(r"\W+", "_", job.recording, flags=re.ASCII)[-_LONGEST_LABEL:].strip("_") or "recording"
    path, rows = folder / f"{label}-{job.key}.parquet", 0
    # A worker that was given up for dead may still be writing the same part.
    scratch = folder / uuid4().hex

    def counted(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        nonlocal rows
        schema = None
        for batch in batches:
            columns = _columns(batch, job)
            if schema is None:
                fields = [pa.field(name, column.type, nullable=False) for name, column in columns.items()]
                schema = pa.schema(fields, provenance(reading, list(columns)))
            rows += len(batch)
            yield pa.RecordBatch.from_arrays(list(columns.values()), schema=schema)

    try:
        with writing(folder):
            with open_run(job.request, remarks) as reading, table_rows(reading, matrix) as batches:
                write_parquet(scratch, counted(batches))
            size = scratch.stat().st_size
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    return {"file": path.name, "bytes": size, "rows": rows}


def _columns(batch: pa.RecordBatch, job: Job) -> dict[str, pa.Array]:
    """The same for every recording, whichever of the topics with settings of their own it holds."""
    settings, rows = job.request.settings, len(batch)
    unit = "_deg" if settings.degrees else ""
    angles = [name + unit for name in ANGLE_NAMES["ros"]]
    columns = {"recording": arrow.names(np.zeros(rows, np.int32), [job.recording])}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if name == "gimbal_lock" and _compares(job.request):
            columns.setdefault("angle" + unit, arrow.numbers(np.full(rows, np.nan, np.float32)))
        columns[name] = column.cast(pa.float64()) if name in angles and _unwraps(job.request) else column
    return columns


def _compares(request: Request) -> bool:
    return bool(request.settings.yardsticks() or request.relative_paths)


def _unwraps(request: Request) -> bool:
    return request.settings.unwrap or any(own.get("unwrap") for own in request.settings.per_topic.values())
