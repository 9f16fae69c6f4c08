"""A hidden folder beside an output, where a run keeps its finished work until all of it is there."""

from __future__ import annotations

import fcntl
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from quat_gpu_node.errors import OutputError
from quat_gpu_node.offline.fleet.jobs import Outcome


class Journal:
    """The outcomes of runs that were stopped, and of this one."""

    def __init__(self, folder: Path, file: TextIO) -> None:
        self.folder, self._file = folder, file
        self.outcomes: list[Outcome] = []
        file.seek(0)
        for line in file:
            with suppress(ValueError, TypeError):  # A kill may have cut it short.
                self.outcomes.append(Outcome(**json.loads(line)))

    def add(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        self._file.write("\n" + json.dumps(vars(outcome)))
        self._file.flush()


@contextmanager
def open_journal(output: Path) -> Iterator[Journal]:
    """One run at a time has it. It is removed on leaving, unless an error leaves work worth resuming."""
    folder = output.with_name(f".quat-gpu-{output.name}.partial")
    folder.mkdir(exist_ok=True)
    with (folder / "journal").open("a+", errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OutputError(f"another run is writing {output}") from None
        journal = Journal(folder, file)
        try:
            yield journal
            journal.outcomes.clear()
        finally:
            if not journal.outcomes:
                shutil.rmtree(folder, ignore_errors=True)
