"""A fleet's health as CSV or Parquet: a row for each recording and sensor, and a column for each value."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from quat_gpu_node.errors import OutputError
from quat_gpu_node.finding import Level
from quat_gpu_node.offline.fleet.jobs import Json, Outcome
from quat_gpu_node.offline.fleet.sensors import Sensor, sensors_of
from quat_gpu_node.readers.source import FORMAT_VERSION
from quat_gpu_node.writers import arrow
from quat_gpu_node.writers.csv_file import write_csv
from quat_gpu_node.writers.parquet_file import write_parquet

_TEXT = ("recording", "verdict", "topic", "frame_id", "child_frame_id", "type", "level", "codes", "message")


def require_replaceable(path: Path) -> None:
    """Raise `OutputError` if there is something at the path that is not such a table."""
    if not path.exists():
        return
    if path.is_file() and path.suffix.lower() == ".csv":
        with path.open("rb") as file:
            if file.read(1000).startswith(",".join(_TEXT).encode()):
                return
    elif path.is_file():
        with suppress(pa.ArrowException), path.open("rb") as file:
            if tuple(pq.read_schema(file).names[: len(_TEXT)]) == _TEXT:
                return
    raise OutputError(f"{path} exists and is not a table written by check, so it is not replaced")


def write_table(path: Path, summary: Json, *, as_csv: bool) -> None:
    """Write the summary's recordings in their order. A value that a sensor lacks is null."""
    rows = [row for recording in summary["recordings"] for row in _rows(recording)]
    names = dict.fromkeys([*_TEXT, "start_ns", *sorted({name for row in rows for name in row})])
    columns = {name: _column(name, [row.get(name) for row in rows]) for name in names}
    about = {"made_by": summary["made_by"], "format_version": FORMAT_VERSION}
    table = pa.RecordBatch.from_pydict(columns, metadata={"quat_gpu_node": json.dumps(about)})
    if as_csv:
        with path.open("wb") as stream:
            write_csv(stream.write, [table])
    else:
        write_parquet(path, [table])


def _rows(recording: Json) -> Iterator[Json]:
    """One recording's rows. An error or a finding of the whole recording has a row without a topic."""
    outcome = Outcome(**{name: recording[name] for name in vars(Outcome(""))})
    shared = {
        "recording": outcome.recording,
        "verdict": recording["verdict"],
        "start_ns": outcome.result.get("start_ns"),
    }
    found = outcome.result.get("findings", [])
    if losses := [sentence for sentence in (outcome.error, *outcome.damage) if sentence]:
        code = "failed" if outcome.error else "damaged"
        found = [{"level": Level.ERROR.name, "code": code, "message": "; ".join(losses)}, *found]
    if found:
        yield shared | {"level": max(Level[each["level"]] for each in found).name} | _told(found)
    for each in recording["patterns"]:
        if each["code"] == "missing_sensor":
            yield shared | {"topic": each["sensor"], "level": Level.WARN.name} | _told([each])
    for sensor in sensors_of(outcome):
        names = {name: getattr(sensor, name) for name in _TEXT if name in Sensor._fields}
        status = sensor.status
        found = status["findings"] + [
            each for each in recording["patterns"] if each["sensor"] == sensor.label
        ]
        yield shared | status["values"] | names | {"level": status["level"]} | _told(found)


def _told(findings: list[Json]) -> Json:
    return {
        "codes": " ".join(dict.fromkeys(finding["code"] for finding in findings)),
        "message": "; ".join(finding["message"] for finding in findings),
    }


def _column(name: str, cells: list[object]) -> pa.Array:
    """One Arrow column. Text becomes a dictionary, which the CSV writer escapes for spreadsheets."""
    if name in _TEXT or not all(cell is None or isinstance(cell, int | float) for cell in cells):
        texts = ["" if cell is None else str(cell) for cell in cells]
        return arrow.names(np.arange(len(cells), dtype=np.int32), texts)
    return pa.array(cells, pa.int64() if name.endswith("_ns") else None)
