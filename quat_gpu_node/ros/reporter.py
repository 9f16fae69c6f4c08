"""The statuses of a running node: what each input has counted, and why one is silent."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import cast

from quat_gpu_node.health import rules
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.health.stream import Subject
from quat_gpu_node.health.tally import Ledger
from quat_gpu_node.health.topic import TopicHealth, merged
from quat_gpu_node.outputs.columns import ANGLE_NAMES
from quat_gpu_node.outputs.corrected import corrected_type
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.pipeline.track import Track
from quat_gpu_node.ros import backlog
from quat_gpu_node.ros.input import DEPTH, Input

_STEADY_SAMPLES_A_REPORT = 5
_SILENT_BY_NATURE = re.compile("goal|initial_?pose|tf_static")


@dataclass
class _History:
    """An input up to the previous report."""

    ledger: Ledger = field(default_factory=lambda: Ledger(live=True))
    arrived: int = 0
    heard_at: float = field(default_factory=time.monotonic)
    was_steady: bool = False


class Reporter:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._first_device = pipeline.device.name
        self._histories: dict[str, _History] = {}

    def keep_up(self, input: Input) -> None:
        """Follow a new input or new settings, and work off a backlog that is full or may be large."""
        if reader := input.reader:
            track = self._pipeline.tracks[input.topic]
            health = input.health = input.health or TopicHealth(self._subject(track))
            if health.subject.settings is not track.settings or health.subject.source is not track.source:
                health.change(self._subject(track))
            if len(reader.backlog.messages) >= backlog.FULL or reader.depth < DEPTH:
                reader.backlog.hand_to(health)

    def statuses(self, inputs: list[Input]) -> Generator[None, None, list[Status]]:
        """Yields wherever a batch may run in between."""
        self._histories = {input.topic: self._histories.get(input.topic) or _History() for input in inputs}
        statuses = [self._device(inputs)]
        for input in inputs:
            if input.reader and input.health:
                input.reader.backlog.hand_to(input.health)
                yield
            statuses.append(self._input(input))
            yield
        return statuses

    def _subject(self, track: Track) -> Subject:
        names = ANGLE_NAMES[track.settings.naming]
        return Subject(track.topic, track.source, track.settings, self._pipeline.device, names, live=True)

    def _device(self, inputs: list[Input]) -> Status:
        device = self._pipeline.device
        findings = [Finding(Level.OK, "device", f"computing on {device.name}")]
        level = Level.OK if device.name == self._first_device else Level.WARN
        findings += [Finding(level, "device_note", note) for note in device.notes]
        if not inputs:
            findings.append(Finding(Level.WARN, "no_input", "no orientation topic has been found yet"))
        return Status("device", findings, {"device": device.name, "kind": device.kind, "inputs": len(inputs)})

    def _input(self, input: Input) -> Status:
        track, history = self._pipeline.tracks.get(input.topic), self._histories[input.topic]
        status = merged(input.topic, input.health.statuses(named=input.named) if input.health else {})
        skipped = {"lost": input.losses.lost + (track.dropped if track else 0), "malformed": input.malformed}
        if track and track.comparison:
            skipped["unmatched"] = track.agreement.unmatched
        for name, total in skipped.items():
            history.ledger.open.sums[name] = total - history.ledger.total[name]
        arrived = cast(int, status.values["samples"]) + input.malformed + skipped.get("unmatched", 0)
        if arrived != history.arrived or (track and track.waiting):
            history.heard_at = time.monotonic()
            may_pause = input.health and any(stream.may_pause for stream in input.health.streams.values())
            history.was_steady |= arrived - history.arrived >= _STEADY_SAMPLES_A_REPORT and not may_pause
        history.arrived = arrived

        settings = track.settings if track else self._pipeline.settings
        findings = [
            *self._silence(input, history, settings.stale_seconds),
            *status.findings,
            *rules.of_skipping(history.ledger.close(), input.fault, settings.relative_to),
        ]
        values: dict[str, object] = {
            **status.values,
            **skipped,
            "lost_is_lower_bound": input.losses.is_lower_bound,
            "publishers": len(input.publishers.ids),
        }
        if track and input.inlet:
            findings += _frames(track)
            values |= _description(track) | {
                "reliability": "reliable" if input.inlet.reliable else "best_effort"
            }
        return Status(input.topic, findings, values)

    def _silence(self, input: Input, history: _History, stale_seconds: float) -> Iterator[Finding]:
        seconds = time.monotonic() - history.heard_at
        expected = input.named and not _SILENT_BY_NATURE.search(input.topic)
        missed = Level.WARN if expected or history.was_steady else Level.OK
        if not input.publishers.ids:
            yield Finding(Level.ERROR if input.named else missed, "no_publisher", "no publisher")
        elif input.problem:
            yield Finding(Level.ERROR, "unreadable", input.problem)
        elif input.inlet and input.inlet.reliable and not input.publishers.reliable:
            advice = "a best-effort publisher cannot be heard: set reliability to auto or best_effort"
            yield Finding(Level.ERROR, "reliability", advice)
        elif seconds > stale_seconds:
            since = f"for {seconds:.0f} s" if history.arrived else "yet"
            yield Finding(missed, "no_data", f"no data {since}, although it has a publisher")
        if len(input.publishers.type_names) > 1 and input.reader:
            types = f"{' and '.join(input.publishers.type_names)}; only {input.reader.type_name} is read"
            yield Finding(Level.WARN, "several_types", f"it is published as {types}")


def _frames(track: Track) -> Iterator[Finding]:
    if track.waiting:
        yield Finding(
            Level.ERROR, "no_transform", f"{track.waiting_rows} samples wait: {track.explain_waiting()}"
        )
    if corrected_type(track.source) and (unnamed := track.framing.unnamed_frames()):
        message = f"corrected is silent until {' and '.join(unnamed)} is set, as its data is rotated"
        yield Finding(Level.WARN if track.corrected_was_asked else Level.OK, "unnamed_frame", message)


def _description(track: Track) -> dict[str, object]:
    values: dict[str, object] = {
        "type": track.source.type_name,
        "settings": track.settings.summary(),
        "zeroed": bool(track.zeros),
    }
    if track.comparison:
        values["relative_rms_deg"] = math.degrees(track.agreement.rms)
        values["relative_worst_deg"] = math.degrees(track.agreement.worst)
    return values
