"""What a rerun may skip: keys that tell whether a result is current, and a journal of finished work.

No key depends on where the fleet is mounted.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISREG
from typing import TextIO

from quat_gpu_node.errors import InputError, OutputError
from quat_gpu_node.offline.fleet.discovery import Recording
from quat_gpu_node.offline.fleet.jobs import Outcome
from quat_gpu_node.offline.request import Request
from quat_gpu_node.readers.bags.files import METADATA, SUFFIX
from quat_gpu_node.readers.source import FORMAT_VERSION
from quat_gpu_node.settings import DECLARATIONS
from quat_gpu_node.version import installed_version

DIGITS = 16


def input_key(recording: Recording, request: Request) -> str:
    """A digest of the recording's name, and of the size and time of each file that is read for it."""
    if recording.error:
        raise InputError(recording.error)
    try:
        paths = (*recording.paths, *request.relative_paths)
        stats = [(file.name, file.stat()) for path in paths for file in _files(path)]
    except OSError as error:
        raise InputError(f"cannot read {Path(error.filename).name}: {error.strerror}") from error
    for name, stat in stats:
        if not S_ISREG(stat.st_mode):  # A pipe would be waited on for ever.
            raise InputError(f"{name} is not a plain file")
    return _digest([recording.name, [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]])


def settings_key(request: Request, options: object) -> str:
    """A digest of the settings, definitions and version that decide a result, and of the `options`."""
    for path in (*request.msg_paths, *request.relative_paths):
        if not os.path.exists(path):  # noqa: PTH110 - Path's may raise
            raise InputError(f"{path} does not exist")
    settings = request.settings
    values = {name: getattr(settings, name) for name, declared in DECLARATIONS.items() if declared.offline}
    reading = request.namespace, request.start, request.end, request.columns
    reference = request.relative_columns, request.relative_settings, request.witnesses
    definitions = sorted(_definitions(request.msg_paths))
    versions = FORMAT_VERSION, installed_version()
    return _digest([versions, options, values, settings.per_topic, reading, reference, definitions])


def _files(path: Path) -> list[Path]:
    folder = path.parent if path.name == METADATA else path
    if folder.is_dir():
        files = sorted(file for file in folder.iterdir() if file.name == METADATA or SUFFIX.search(file.name))
        files = [file for file in files if file.is_file()]
    else:
        files = [path]
    # A recorder that was killed leaves its last messages in sqlite3's log.
    logs = (Path(f"{file}-wal") for file in files if file.suffix == ".db3")
    return files + [log for log in logs if log.is_file() and log.stat().st_size]


def _definitions(msg_paths: Iterable[Path]) -> Iterator[tuple[tuple[str, ...], str]]:
    """The `.msg` files by content, since each build changes their times, and by their package's folders."""
    for path in msg_paths:
        for file in [path, *path.rglob("*.msg"), *path.rglob("package.xml")]:
            if os.access(file, os.R_OK) and file.is_file():
                yield file.absolute().parts[-3:], hashlib.sha256(file.read_bytes()).hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=float).encode()).hexdigest()[:DIGITS]


class Journal:
    """The results of runs that were stopped, and of this one, in a hidden folder beside the output."""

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
    """Open and lock the journal. It is removed on leaving, unless an error leaves work to resume."""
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
