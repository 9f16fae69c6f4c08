"""Recordings to a table or a bag on disk."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from quat_gpu_node.errors import OutputError, SettingsError
from quat_gpu_node.offline.provenance import provenance
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run import OfflineRun, open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.writers.destination import staged

_FORMATS = {".csv": "csv", ".parquet": "parquet", ".mcap": "mcap", "": "folder"}
_STANDARD_OUTPUT = "-"


@dataclass(frozen=True)
class Target:
    """What to write, and where."""

    name: str = _STANDARD_OUTPUT
    force: bool = False
    matrix: bool = False
    outputs: Sequence[str] = ()
    keep: bool = False
    compress: bool = False

    def __post_init__(self) -> None:
        if self.format in ("mcap", "folder"):
            if self.matrix:
                raise SettingsError(
                    "--matrix adds columns to a table; a bag has the matrix topic (see --outputs)"
                )
            return
        for option in ("outputs", "keep", "compress"):
            if getattr(self, option):
                raise SettingsError(f"--{option} is for a bag: give -o a .mcap file or a folder")

    @property
    def format(self) -> str:
        if self.name == _STANDARD_OUTPUT:
            return "csv"
        suffix = "" if self.name.endswith(("/", os.sep)) else Path(self.name).suffix.lower()
        if suffix not in _FORMATS or not self.name:
            raise OutputError(
                f"cannot write {self.name!r}: name a .csv, .parquet or .mcap file, or a bag folder/"
            )
        return _FORMATS[suffix]


def convert(request: Request, target: Target, remarks: Remarks, on_progress: Callable[[float], None]) -> None:
    """Write the target whole or not at all."""
    if target.name == _STANDARD_OUTPUT:
        # A broken pipe means that the reader has had enough.
        with open_run(request, remarks, on_progress) as run, suppress(BrokenPipeError):
            _write_csv(_print, run, target)
        return
    folder = target.format == "folder"
    with (
        staged(Path(target.name), folder=folder, force=target.force, inputs=request.inputs) as path,
        open_run(request, remarks, on_progress) as run,
    ):
        if target.format == "csv":
            with path.open("wb") as stream:
                _write_csv(stream.write, run, target)
        else:
            (_write_parquet if target.format == "parquet" else _write_bag)(path, run, target)


def _print(lines: bytes) -> None:
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(lines)
    else:
        sys.stdout.write(str(lines, "utf-8"))
    sys.stdout.flush()


# Each format imports its own libraries, since start-up is most of a small recording's time.


def _write_csv(write: Callable[[bytes], object], run: OfflineRun, target: Target) -> None:
    from quat_gpu_node.offline.table_output import table_rows
    from quat_gpu_node.writers.csv_file import write_csv

    with table_rows(run, target.matrix) as rows:
        write_csv(write, rows)


def _write_parquet(path: Path, run: OfflineRun, target: Target) -> None:
    from quat_gpu_node.offline.table_output import table_rows
    from quat_gpu_node.writers.parquet_file import write_parquet

    with table_rows(run, target.matrix) as rows:
        write_parquet(path, rows)


def _write_bag(path: Path, run: OfflineRun, target: Target) -> None:
    from quat_gpu_node.offline.bag_output import write_topics
    from quat_gpu_node.writers.rosbag2 import write_bag

    if run.settings.vectors:
        raise SettingsError("--vectors adds columns to a table; a bag has them in --outputs corrected")
    run.require_times("a bag")
    folder = target.format == "folder"
    with write_bag(path, folder=folder, compress=target.compress, about=provenance(run)) as bag:
        write_topics(bag, run, target.outputs, target.keep)
