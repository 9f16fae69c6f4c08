"""What became of each topic's rows, as sentences for the user."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from quat_gpu_node.columns import Batch, Flag
from quat_gpu_node.errors import InputError
from quat_gpu_node.offline.topic_selection import listed
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.pipeline.track import Track


@dataclass
class Remarks:
    """What the user must be told, a sentence each. It is filled in even if the work fails."""

    notes: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    """What was lost."""
    comparisons: list[str] = field(default_factory=list)
    """How far each topic was from the one that it is `relative_to`."""
    summary: str = ""
    """What was done, once it has been."""


class RunSummary:
    """Follows one pass of a pipeline. Rows without a transform are an error if their topic was `named`."""

    def __init__(self, pipeline: Pipeline, *, named: bool) -> None:
        self._pipeline, self._named = pipeline, named
        self._earlier_notes = len(pipeline.device.notes)
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._unplaced: dict[str, str] = {}

    def add(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            if not batch.corrected:
                marked = int(np.count_nonzero(batch.result.flags & int(Flag.NO_ORIENTATION)))
                self._counts[batch.topic].update(rows=len(batch), usable=len(batch.lock_marks), marked=marked)
        # All the transforms were read first, so these rows have nothing to wait for.
        for topic, samples in self._pipeline.take_waiting().items():
            self._unplaced[topic] = self._pipeline.tracks[topic].framing.explain_lack(samples)
            self._counts[topic]["unplaced"] += len(samples)
            if self._named:
                raise InputError(f"{topic}: {self._unplaced[topic]}")

    def close(self, remarks: Remarks, *, whole: bool) -> None:
        """Say it all. `whole` is false if only a span was read."""
        rows = sum(counts["rows"] for counts in self._counts.values())
        if self._unplaced and not rows:
            raise InputError("; ".join(f"{topic}: {why}" for topic, why in self._unplaced.items()))
        for topic, track in self._pipeline.tracks.items():
            if track.comparison:
                _compare(track, remarks)
            if note := self._what_is_missing(track, whole):
                remarks.notes.append(f"{topic} {note}")
        device = self._pipeline.device
        remarks.notes += device.notes[self._earlier_notes :]
        remarks.summary = f"{rows:,} samples of {listed(self._pipeline.tracks)}, computed on {device.name}"

    def _what_is_missing(self, track: Track, whole: bool) -> str:
        counts = self._counts[track.topic]
        if counts["unplaced"]:
            return f"has {counts['unplaced']:,} samples that are left out: {self._unplaced[track.topic]}"
        if not counts["rows"] and not track.agreement.unmatched:
            return "has no sample" + ("" if whole else " between --start and --end")
        if counts["rows"] and not counts["usable"]:
            reasons = {
                "marked as having none (orientation_covariance[0] = -1)": counts["marked"],
                "zero, NaN or infinite": counts["rows"] - counts["marked"],
            }
            why = " and ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
            return f"has no orientation in any sample: {why}"
        return ""


def _compare(track: Track, remarks: Remarks) -> None:
    agreement, other = track.agreement, track.settings.relative_to
    if agreement.matched:
        rms, worst = math.degrees(agreement.rms), math.degrees(agreement.worst)
        figures = f"RMS {rms:.4f}°, worst {worst:.4f}°, over {agreement.matched:,} samples"
        remarks.comparisons.append(f"{track.topic} against {other}: {figures}")
    if agreement.unmatched:
        remarks.notes.append(
            f"{track.topic} has {agreement.unmatched:,} samples that are left out: their stamps lie outside "
            f"those of {other}, or in a gap longer than --max-gap"
        )
