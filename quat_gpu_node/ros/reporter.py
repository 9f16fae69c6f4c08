"""The statuses of a running node: what each input has counted, and why one is silent."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from quat_gpu_node.health.counters import Counts
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.outputs.columns import ANGLE_NAMES
from quat_gpu_node.outputs.corrected import corrected_type
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.pipeline.track import Track
from quat_gpu_node.ros.input import Input
from quat_gpu_node.settings import DECLARATIONS

_SILENT_SECONDS = 2.0
_STEADY_SAMPLES_A_REPORT = 5


@dataclass
class _Before:
    """An input at the previous report."""

    counts: Counts = field(default_factory=Counts)
    totals: dict[str, int] = field(default_factory=dict)
    heard_at: float = field(default_factory=time.monotonic)
    was_steady: bool = False


class Reporter:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._before: dict[str, _Before] = {}

    def statuses(self, inputs: list[Input]) -> list[Status]:
        self._before = {input.topic: self._before.get(input.topic, _Before()) for input in inputs}
        return [self._device(inputs), *map(self._input, inputs)]

    def _device(self, inputs: list[Input]) -> Status:
        device = self._pipeline.device
        findings = [Finding(Level.OK, "device", f"computing on {device.name}")]
        findings += [Finding(Level.OK, "device_note", note) for note in getattr(device, "notes", ())]
        if not inputs:
            findings.append(Finding(Level.WARN, "no_input", "no orientation topic has been found yet"))
        return Status("device", findings, {"device": device.name, "kind": device.kind, "inputs": len(inputs)})

    def _input(self, input: Input) -> Status:
        track, before = self._pipeline.tracks.get(input.topic), self._before[input.topic]
        counts = input.counters.counts()
        totals = {"lost": input.losses.lost + (track.dropped if track else 0), "malformed": input.malformed}
        if track and track.comparison:
            totals["unmatched"] = track.agreement.unmatched
        new = {name: total - before.totals.get(name, 0) for name, total in totals.items()}
        arrived = counts.samples - before.counts.samples + new["malformed"] + new.get("unmatched", 0)
        if arrived or (track and track.waiting):
            before.heard_at = time.monotonic()
            before.was_steady |= arrived >= _STEADY_SAMPLES_A_REPORT

        findings = [*self._silence(input, counts, before), *self._samples(input, counts, before.counts)]
        findings += _skipped(input, track, new)
        values: dict[str, object] = {
            **vars(counts),
            **totals,
            "lost_is_lower_bound": input.losses.is_lower_bound,
            "gimbal_lock": input.counters.locked,
            "publishers": len(input.publishers.ids),
        }
        if track and input.inlet:
            findings += _frames(track)
            values |= _description(track) | {
                "reliability": "reliable" if input.inlet.reliable else "best_effort"
            }
        before.counts, before.totals = counts, totals
        return Status(input.topic, findings, values)

    def _silence(self, input: Input, counts: Counts, before: _Before) -> Iterator[Finding]:
        seconds = time.monotonic() - before.heard_at
        # Goals and initial poses are silent by nature, so only a named or once steady topic is missed.
        missed = Level.WARN if input.named or before.was_steady else Level.OK
        if not input.publishers.ids:
            yield Finding(Level.ERROR if input.named else missed, "no_publisher", "no publisher")
        elif input.problem:
            yield Finding(Level.ERROR, "unreadable", input.problem)
        elif input.inlet and input.inlet.reliable and not input.publishers.reliable:
            advice = "a best-effort publisher cannot be heard: set reliability to auto or best_effort"
            yield Finding(Level.ERROR, "reliability", advice)
        elif seconds > _SILENT_SECONDS:
            since = f"for {seconds:.0f} s" if counts.samples else "yet"
            yield Finding(missed, "no_data", f"no data {since}, although it has a publisher")
        if len(input.publishers.type_names) > 1 and input.reader:
            types = f"{' and '.join(input.publishers.type_names)}; only {input.reader.type_name} is read"
            yield Finding(Level.WARN, "several_types", f"it is published as {types}")

    def _samples(self, input: Input, counts: Counts, before: Counts) -> Iterator[Finding]:
        new = Counts(
            *(now - then for now, then in zip(vars(counts).values(), vars(before).values(), strict=True))
        )
        settings = self._pipeline.settings.for_topic(input.topic)
        first, middle, last = ANGLE_NAMES[settings.naming]
        if counts.samples and not counts.usable:
            why = "zero or NaN quaternions" if counts.invalid else "orientation_covariance[0] is -1"
            level = Level.ERROR if input.named else Level.OK
            yield Finding(
                level, "no_orientation", f"no valid orientation in {counts.samples} samples ({why})"
            )
        elif new.samples > new.usable:
            yield Finding(
                Level.WARN, "invalid", f"{new.samples - new.usable} samples had no valid orientation"
            )
        if new.gimbal_lock_samples or input.counters.locked:
            message = f"gimbal lock: {middle} is at ±90°, where {first} and {last} cannot be told apart"
            yield Finding(Level.WARN, "gimbal_lock", message)
        elif new.near_lock_samples:
            message = f"near gimbal lock: {middle} is past {settings.near_lock_deg:g}°"
            yield Finding(Level.WARN, "near_lock", f"{message}, where {first} and {last} are noisy")
        if new.not_unit:
            yield Finding(Level.WARN, "not_unit", f"{new.not_unit} quaternions were not of unit length")


def _skipped(input: Input, track: Track | None, new: dict[str, int]) -> Iterator[Finding]:
    if new["lost"] > 0:
        yield Finding(Level.WARN, "lost", f"{new['lost']} messages were lost")
    if new["malformed"]:
        yield Finding(
            Level.WARN, "malformed", f"{new['malformed']} malformed messages were skipped: {input.fault}"
        )
    if track and new.get("unmatched", 0) > 0:
        message = f"{new['unmatched']} samples had no match in {track.settings.relative_to} at their stamps"
        yield Finding(Level.WARN, "unmatched", message)


def _frames(track: Track) -> Iterator[Finding]:
    if track.waiting:
        yield Finding(
            Level.ERROR, "no_transform", f"{track.waiting_rows} samples wait: {track.explain_waiting()}"
        )
    if corrected_type(track.source) and (unnamed := track.framing.unnamed_frames()):
        message = f"corrected is silent until {' and '.join(unnamed)} is set, as its data is rotated"
        yield Finding(Level.WARN if track.corrected_was_asked else Level.OK, "unnamed_frame", message)


def _description(track: Track) -> dict[str, object]:
    changed = {name: value for name, value in vars(track.settings).items() if name in DECLARATIONS}
    values: dict[str, object] = {
        "type": track.source.type_name,
        "settings": ", ".join(
            f"{name}: {list(value) if isinstance(value, tuple) else value}"
            for name, value in changed.items()
            if value != DECLARATIONS[name].default and name != "topics"
        ),
        "zeroed": bool(track.zeros),
    }
    if track.comparison:
        values["relative_rms_deg"] = math.degrees(track.agreement.rms)
        values["relative_worst_deg"] = math.degrees(track.agreement.worst)
    return values
