"""Recordings to blocks of samples, and those to batches: the stage that every command shares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from quat_gpu_node.columns import NS_PER_SECOND, Batch, Flag
from quat_gpu_node.compute import open_device
from quat_gpu_node.errors import InputError
from quat_gpu_node.offline.parts import Block, Part, Span, open_parts
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.selection import Catalogue, listed, select
from quat_gpu_node.offline.threads import ahead
from quat_gpu_node.pipeline import Pipeline

Progress = Callable[[float], None]
"""Told the fraction that has been read."""
_LATEST_NS = 2**63 - 1


@dataclass
class Remarks:
    """What the user must be told, a sentence each. It is filled in even if the work fails."""

    notes: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    """What was lost."""
    summary: str = ""
    """What was done, once it has been."""


class Reading:
    """The chosen topics of the inputs, as one recording. Get one from `open_reading`."""

    def __init__(
        self, request: Request, parts: Sequence[Part], remarks: Remarks, on_progress: Progress | None
    ) -> None:
        self.request, self.parts, self.remarks = request, parts, remarks
        self.catalogue = Catalogue(parts, request.namespace)
        self.settings, self.sources = select(request, self.catalogue, remarks.notes)
        self.span = _span(request, parts)
        self._on_progress = on_progress
        self._current = 0
        self._note_disorder()

    def samples(self, originals: Collection[str] = ()) -> Generator[Block, None, None]:
        """Decoded blocks in recorded order, with the bytes of the topics in `originals`."""
        for number, part in enumerate(self.parts):
            self._current = number
            yield from part.read(self.sources, self.span, originals)

    @contextmanager
    def batches(self, want: int, originals: Collection[str] = ()) -> Iterator[Iterator[Block]]:
        """Blocks with their `batches`. One thread reads and another computes, while the caller writes."""
        with (
            ahead(self.samples(originals)) as decoded,
            ahead(self._computed(decoded, want), self._report_progress) as blocks,
        ):
            yield blocks

    def _computed(self, blocks: Iterator[Block], want: int) -> Generator[Block, None, None]:
        device = open_device(self.settings.device)
        pipeline, earlier_notes = Pipeline(self.settings, device), len(device.notes)
        for topic, source in self.sources.items():
            try:
                pipeline.add(topic, source)
            except InputError as error:
                raise InputError(f"{topic}: {error}") from None
        tallies: dict[str, Counter[str]] = {topic: Counter() for topic in self.sources}
        for block in blocks:
            block.batches = pipeline.process(block.samples, want)
            for batch in block.batches:
                tallies[batch.topic].update(_tally(batch))
            yield block
        self._note_what_is_missing(tallies)
        self.remarks.notes += device.notes[earlier_notes:]
        rows = sum(tally["rows"] for tally in tallies.values())
        self.remarks.summary = f"{rows:,} samples of {listed(self.sources)}, computed on {device.name}"

    def _report_progress(self) -> None:
        if self._on_progress:
            number = self._current
            self._on_progress((number + self.parts[number].progress) / len(self.parts))

    def _note_disorder(self) -> None:
        for earlier, later in pairwise(self.parts):
            shared = self.sources.keys() & earlier.types.keys() & later.types.keys()
            if shared and (later.start_ns or _LATEST_NS) < (earlier.start_ns or 0):
                self.remarks.notes.append(
                    f"{later.path} starts before {earlier.path}, but inputs are read in the order given"
                )

    def _note_what_is_missing(self, tallies: dict[str, Counter[str]]) -> None:
        for topic, tally in tallies.items():
            if not tally["rows"]:
                where = "" if self.span == (None, None) else " between --start and --end"
                self.remarks.notes.append(f"{topic} has no sample{where}")
            elif not tally["usable"]:
                reasons = {
                    "marked as having none (orientation_covariance[0] = -1)": tally["marked"],
                    "zero, NaN or infinite": tally["rows"] - tally["marked"],
                }
                why = " and ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
                self.remarks.notes.append(f"{topic} has no orientation in any sample: {why}")


@contextmanager
def open_reading(
    request: Request, remarks: Remarks, on_progress: Progress | None = None
) -> Iterator[Reading]:
    """Open the inputs and choose their topics. On leaving, `remarks` has all the damage that was found."""
    with ExitStack() as stack:
        parts = open_parts(request, stack, remarks.notes)
        try:
            yield Reading(request, parts, remarks, on_progress)
        finally:
            for part in parts:
                losses = (
                    loss if len(parts) == 1 or part.path.name in loss else f"{part.path}: {loss}"
                    for loss in part.damage
                )
                remarks.damage += losses


def _span(request: Request, parts: Sequence[Part]) -> Span:
    origin = min((part.start_ns for part in parts if part.start_ns is not None), default=0)
    start_ns, end_ns = (
        None if seconds is None else min(origin + round(min(seconds, 1e11) * NS_PER_SECOND), _LATEST_NS)
        for seconds in (request.start, request.end)
    )
    return start_ns, end_ns


def _tally(batch: Batch) -> dict[str, int]:
    marked = int(np.count_nonzero(batch.result.flags & int(Flag.NO_ORIENTATION)))
    return {"rows": len(batch), "usable": len(batch.lock_marks), "marked": marked}
