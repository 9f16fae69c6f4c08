"""A run over a fleet: find the recordings, skip those that are done, and have the rest worked on."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from quat_gpu_node.errors import InputError, OutputError
from quat_gpu_node.offline.fleet.cache import Journal, input_key, settings_key
from quat_gpu_node.offline.fleet.discovery import find_recordings
from quat_gpu_node.offline.fleet.jobs import Job, Json, Outcome
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run import Progress
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.readers.source import FORMAT_VERSION

Executor = Callable[[Sequence[Job]], Generator[Outcome, None, None]]
"""Gives an outcome for each job, in any order."""


@dataclass
class FleetRun:
    """One run over many recordings. Its outcomes are filled in as it goes, so they survive an error."""

    request: Request
    execute: Executor
    on_progress: Progress = lambda _: None
    force: bool = False
    """Also process the recordings whose results are up to date."""
    outcomes: list[Outcome] = field(default_factory=list)
    """One for each recording, sorted by the recording's name."""
    skipped: int = 0
    notes: list[str] = field(default_factory=list)

    def process(
        self,
        work: Callable[[Job, Remarks], Json],
        options: object,
        done: Iterable[Outcome] = (),
        journal: Journal | None = None,
        own_folders: Sequence[Path] = (),
    ) -> None:
        """Fill `outcomes`. A recording that failed before is tried again, as the cause may have passed."""
        request = replace(
            self.request,
            msg_paths=tuple(map(Path.absolute, self.request.msg_paths)),
            relative_paths=tuple(map(Path.absolute, self.request.relative_paths)),
        )
        settings = settings_key(request, options)
        known = {} if self.force else {outcome.key: outcome for outcome in done if not outcome.error}
        # A shell's `logs/*` takes in the last run's output too.
        inputs = [path for path in request.paths if Path(os.path.realpath(path)) not in own_folders]
        outcomes, jobs = [], []
        for recording in find_recordings(inputs or request.paths, self.notes):
            try:
                key = f"{input_key(recording, request)}-{settings}"
            except InputError as error:
                outcomes.append(Outcome(recording.name, error=str(error)))
                continue
            if key in known:
                outcomes.append(known[key])
                self.skipped += 1
            else:
                jobs.append(
                    Job(recording.name, key, replace(request, paths=recording.paths), work, recording.damage)
                )
        if jobs:
            with closing(self.execute(jobs)) as finished:
                for count, outcome in enumerate(finished, 1):
                    outcomes.append(outcome)
                    if journal and not outcome.error:
                        journal.add(outcome)
                    self.on_progress(count / len(jobs))
        self.outcomes = sorted(outcomes, key=lambda outcome: outcome.recording)


def require_known_format(stored: Json, path: Path) -> None:
    if stored["format_version"] > FORMAT_VERSION:
        raise OutputError(f"{path} was written by a later release, so it is left as it is")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OutputError(f"cannot write {path}: {reason}") from error
