"""A fleet as a Parquet data set: a folder with a part for each recording."""

from __future__ import annotations

import json
import os
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from quat_gpu_node.errors import InputError, OutputError
from quat_gpu_node.offline import provenance
from quat_gpu_node.offline.fleet.jobs import Outcome
from quat_gpu_node.offline.fleet.journal import open_journal
from quat_gpu_node.offline.fleet.part import PART_NAME, write_part
from quat_gpu_node.offline.fleet.run import Run, require_known_format, writing

INDEX = "_recordings.parquet"
"""The outcomes are the metadata of a part without rows, as Polars reads every file in the folder."""
_KEY = b"quat_gpu_node"


def convert_fleet(run: Run, output: Path, *, matrix: bool) -> None:
    """Bring the data set up to date. It does not change until every recording has been tried."""
    folder = Path(os.path.realpath(output))
    aside = Path(f"{folder}.set-aside")
    with writing(output):
        if os.path.ismount(folder):
            raise OutputError(f"{output} is a mount point: name a folder inside it")
        with open_journal(folder) as journal:
            done = [outcome for outcome in _indexed(output) if _is_whole(outcome, folder)]
            done += [o for o in journal.outcomes if _is_whole(o, journal.folder) or _is_whole(o, folder)]
            work = partial(write_part, folder=journal.folder, matrix=matrix)
            run.work_through(work, ("convert", matrix), done, journal, (folder, aside))
            if all(outcome.error for outcome in run.outcomes):
                raise InputError(f"no recording could be converted, so {output} was not written")
            _indexed(output)  # Something else may have appeared there during a long run.
            if moved := _commit(run.outcomes, journal.folder, folder, aside):
                run.notes.append(
                    f"moved {moved:,} old part(s) to {aside}: their recordings have gone, changed or failed"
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
    """Old parts go before new ones come, so that the two never mix. Returns how many were set aside."""
    parts = {}
    for outcome in outcomes:
        if not outcome.error:
            home = next((home for home in (staging, folder) if _is_whole(outcome, home)), None)
            if home is None:
                raise OutputError(f"the part for {outcome.recording} has not arrived in {staging}")
            parts[outcome.result["file"]] = home
    _write_index(staging / INDEX, outcomes, next(home / name for name, home in parts.items()))
    folder.mkdir(exist_ok=True)
    remade = {match["input"] for match in map(PART_NAME.fullmatch, parts) if match}
    moved = 0
    for path in list(folder.iterdir()):
        if path.name not in parts and (old := PART_NAME.fullmatch(path.name)):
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
    index = {"format_version": provenance.FORMAT_VERSION, "recordings": list(map(vars, outcomes))}
    with path.open("wb") as file:
        with pq.ParquetWriter(file, pa.schema(list(schema)), store_schema=False) as writer:
            writer.add_key_value_metadata({_KEY: json.dumps(index)})
        # Without it, the folder would not be known as ours after a power cut.
        file.flush()
        os.fsync(file.fileno())
