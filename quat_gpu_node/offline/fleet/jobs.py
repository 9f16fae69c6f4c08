"""The work on one recording, and what came of it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from quat_gpu_node.errors import DeviceError, OutputError, QuatGpuError
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run_summary import Remarks

Json = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """What became of one recording. Its fields are stored, so they are part of the outputs' format."""

    recording: str
    key: str = ""
    """The digests of its input and settings."""
    error: str = ""
    """Why there is no result."""
    damage: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    comparisons: list[str] = field(default_factory=list)
    result: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """The work on one recording, as it is sent to another process. `work` must be importable there."""

    recording: str
    key: str
    request: Request
    work: Callable[[Job, Remarks], Json]
    damage: tuple[str, ...] = ()
    """What was known to be lost before it began."""

    def run(self) -> Outcome:
        """Do the work. An error goes into the outcome, unless it is of the output or the device."""
        remarks, result, error = Remarks(damage=list(self.damage)), {}, ""
        try:
            result = self.work(self, remarks)
        except (OutputError, DeviceError):
            raise
        except QuatGpuError as refusal:
            error = str(refusal)
        except Exception as fault:
            error = f"{type(fault).__name__}: {fault}"
        damage, notes, comparisons = (
            list(dict.fromkeys(map(self._without_folders, sentences)))
            for sentences in (remarks.damage, remarks.notes, remarks.comparisons)
        )
        error = self._without_folders(error)
        return Outcome(self.recording, self.key, error, damage, notes, comparisons, result)

    def failed(self, error: str) -> Outcome:
        return Outcome(self.recording, self.key, error)

    def _without_folders(self, sentence: str) -> str:
        """Outcomes get shared, and the folders of the user's machine should not."""
        request = self.request
        paths = (*request.paths, *request.msg_paths, *request.relative_paths)
        for folder in sorted({path.parent for path in paths}, reverse=True) if sentence else ():
            if folder.name:
                sentence = re.sub(rf"(?<![\w/]){re.escape(str(folder))}[/\\]", "", sentence)
        # It is always shown beside the recording's name.
        return sentence.removeprefix(f"{request.paths[0].name}: ") if len(request.paths) == 1 else sentence
