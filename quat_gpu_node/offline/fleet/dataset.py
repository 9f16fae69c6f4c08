"""A fleet as a Parquet data set: a folder with a part for each recording.

The folder must be new, empty or an earlier output, and no mount point. Other files in it are left alone. An
old part is set aside, not deleted, as it may be the last copy of its data; it is replaced if only the
settings changed. If no recording can be converted, nothing changes.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from quat_gpu_node.angles import ALL_NAMES
from quat_gpu_node.errors import InputError, OutputError
from quat_gpu_node.offline.fleet.cache import DIGITS, open_journal
from quat_gpu_node.offline.fleet.jobs import Job, Json, Outcome
from quat_gpu_node.offline.fleet.run import FleetRun, require_known_format, writing
from quat_gpu_node.offline.provenance import provenance
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run import open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.offline.table_output import table_rows
from quat_gpu_node.readers.source import FORMAT_VERSION
from quat_gpu_node.text import counted
from quat_gpu_node.writers import arrow
from quat_gpu_node.writers.parquet_file import write_parquet

INDEX = "_recordings.parquet"
"""The index: a part without rows, with the outcomes as metadata. Polars reads every file in a folder."""
_KEY = b"quat_gpu_node"
_PART_NAME = re.compile(rf"(?P<input>\w+-[0-9a-f]{{{DIGITS}}})-[0-9a-f]{{{DIGITS}}}\.parquet")
_LONGEST_LABEL = 100


def convert_fleet(run: FleetRun, output: Path, *, matrix: bool) -> None:
    """Bring the data set up to date. It does not change until every recording has been tried."""
    folder = Path(os.path.realpath(output))
    aside = Path(f"{folder}.set-aside")
    with writing(output):
        if os.path.ismount(folder):
            raise OutputError(f"{output} is a mount point: name a folder inside it")
        with open_journal(folder) as journal:
            done = [outcome for outcome in _indexed(output) if _is_whole(outcome, folder)]
            done += [o for o in journal.outcomes if _is_whole(o, journal.folder) or _is_whole(o, folder)]
            work = partial(_write_part, folder=journal.folder, matrix=matrix)
            run.process(work, ("convert", matrix), done, journal, (folder, aside))
            if all(outcome.error for outcome in run.outcomes):
                raise InputError(f"no recording could be converted, so {output} was not written")
            _indexed(output)  # Something else may have appeared there during a long run.
            if moved := _commit(run.outcomes, journal.folder, folder, aside):
                run.notes.append(
                    f"moved {counted(moved, 'old file')} to {aside}, "
                    "for recordings that have gone, changed or failed"
                )


def _indexed(folder: Path) -> list[Outcome]:
    """The outcomes of the last run, or an error if the folder is not for us to write."""
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise OutputError(f"{folder} exists and is not a data set's folder")
    if not any(folder.iterdir()):
        return []
    try:
        with (folder / INDEX).open("rb") as file:
            index = json.loads(pq.read_metadata(file).metadata[_KEY])
        require_known_format(index, folder)
        return [Outcome(**outcome) for outcome in index["recordings"]]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise OutputError(
            f"{folder} is not empty and has no data set's {INDEX}, so it is never written to"
        ) from None


def _is_whole(outcome: Outcome, folder: Path) -> bool:
    path = Path(folder, outcome.result.get("file", ""))
    return path.is_file() and path.stat().st_size == int(outcome.result["bytes"])


def _commit(outcomes: list[Outcome], staging: Path, folder: Path, aside: Path) -> int:
    """Remove the old parts, then move the new ones in. Returns how many were set aside."""
    parts = {}
    for outcome in outcomes:
        if not outcome.error:
            home = next((home for home in (staging, folder) if _is_whole(outcome, home)), None)
            if home is None:
                raise OutputError(f"the part for {outcome.recording} has not arrived in {staging}")
            parts[outcome.result["file"]] = home
    _write_index(staging / INDEX, outcomes, next(home / name for name, home in parts.items()))
    folder.mkdir(exist_ok=True)
    remade = {match["input"] for match in map(_PART_NAME.fullmatch, parts) if match}
    moved = 0
    for path in list(folder.iterdir()):
        if path.name not in parts and (old := _PART_NAME.fullmatch(path.name)):
            if old["input"] in remade:
                path.unlink()
            else:  # It may be all that is left of its recording.
                aside.mkdir(exist_ok=True)
                path.replace(aside / path.name)
                moved += 1
    for name in [INDEX, *(name for name, home in parts.items() if home == staging)]:
        (staging / name).replace(folder / name)
    return moved


def _write_index(path: Path, outcomes: list[Outcome], part: Path) -> None:
    with part.open("rb") as file:
        schema = pq.read_schema(file)
    index = {"format_version": FORMAT_VERSION, "recordings": list(map(vars, outcomes))}
    with path.open("wb") as file:
        with pq.ParquetWriter(file, pa.schema(list(schema)), store_schema=False) as writer:
            writer.add_key_value_metadata({_KEY: json.dumps(index)})
        # Without it, the folder would not be known as ours after a power cut.
        file.flush()
        os.fsync(file.fileno())


def _write_part(job: Job, remarks: Remarks, *, folder: Path, matrix: bool) -> Json:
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
                schema = pa.schema(fields, provenance(run, list(columns)))
            rows += len(batch)
            yield pa.RecordBatch.from_arrays(list(columns.values()), schema=schema)

    try:
        with writing(folder):
            with open_run(job.request, remarks) as run, table_rows(run, matrix) as batches:
                write_parquet(scratch, counted(batches))
            size = scratch.stat().st_size
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    return {"file": path.name, "bytes": size, "rows": rows}


def _columns(batch: pa.RecordBatch, job: Job) -> dict[str, pa.Array]:
    """The columns of the data set. They are the same for every recording, whichever topics it holds."""
    settings, rows = job.request.settings, len(batch)
    unit = "_deg" if settings.degrees else ""
    angles = [name + unit for name in ALL_NAMES]
    columns = {"recording": arrow.names(np.zeros(rows, np.int32), [job.recording])}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if name == "gimbal_lock" and _compares(job.request):
            columns.setdefault("angle" + unit, arrow.numbers(np.full(rows, np.nan, np.float32)))
        columns[name] = column.cast(pa.float64()) if name in angles and _unwraps(job.request) else column
    return columns


def _compares(request: Request) -> bool:
    return bool(request.settings.reference_topics() or request.relative_paths)


def _unwraps(request: Request) -> bool:
    return request.settings.unwrap or any(own.get("unwrap") for own in request.settings.per_topic.values())
