"""The health of one topic. The node and `check` both go through here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from quat_gpu_node.columns import ALL_ROWS, Batch, Frames, Samples
from quat_gpu_node.health import rules
from quat_gpu_node.health.status import Finding, Status, worst_first
from quat_gpu_node.health.stream import COUNTS, StreamHealth, Subject

MOST_STREAMS = 1000
"""Further frame pairs are only counted, together, under None."""


class TopicHealth:
    """Give it each stream's results with `count`, and the same rows as they were decoded with `watch`."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.streams: dict[Frames | None, StreamHealth] = {}

    def change(self, subject: Subject) -> None:
        """Go on under other settings or another type, keeping only the totals."""
        changed, self.subject = subject != self.subject, subject
        for stream in self.streams.values() if changed else ():
            stream.start_afresh(subject)

    def count(self, pair: Frames | None, batch: Batch) -> None:
        """Take what `Batch.streams` gives, computed with `Want.RPY`."""
        (self.streams.get(pair) or self._stream(pair)).counters.add(batch)

    def watch(self, samples: Samples) -> None:
        """Take rows from the decoder, with its `motion_extras`."""
        if not (len(samples) and self.subject.follows_a_body):
            return
        if not self.subject.source.stream_per_frame_pair:
            self._stream(None).watch(samples)
            return
        for pair, rows in samples.rows_by_frames():
            if (stream := self._stream(pair)) is self.streams.get(pair):
                own = samples if rows is ALL_ROWS else samples.take(rows)
                stream.watch(replace(own, frames=(pair,), frame_code=None))

    def settle(self) -> None:
        """Free the results that `count` has kept."""
        for stream in self.streams.values():
            stream.counters.settle(stream.ledger.open)

    def statuses(self, *, named: bool) -> dict[Frames | None, Status]:
        """Of each stream. Live, call it once for each report; of a recording, once at the end."""
        topic = self.subject.topic
        return {
            pair: stream.status(f"{topic} {_label(pair)}" if pair else topic, named=named)
            for pair, stream in self.streams.items()
        }

    def _stream(self, pair: Frames | None) -> StreamHealth:
        if pair not in self.streams:
            pair = pair if len(self.streams) < MOST_STREAMS else None
            self.streams[pair] = self.streams.get(pair) or StreamHealth(self.subject)
        return self.streams[pair]


def merged(topic: str, statuses: Mapping[Frames | None, Status]) -> Status:
    """One status for a topic: the sums of its streams' counts, and the worst finding of each kind."""
    if statuses.keys() == {None}:
        return statuses[None]
    values: dict[str, object] = {
        name: sum(status.values[name] for status in statuses.values())  # type: ignore[misc]
        for name in COUNTS
    }
    values["gimbal_lock"] = any(status.values["gimbal_lock"] for status in statuses.values())
    found = worst_first(
        replace(finding, message=f"{_label(pair)}: {finding.message}")
        for pair, status in statuses.items()
        for finding in status.findings
    )
    findings: dict[str, Finding] = {}
    alike = Counter(finding.code for finding in found)
    for finding in found:
        others = alike[finding.code] - 1
        more = f" (likewise {rules.counted(others, 'other frame pair')})" if others else ""
        findings.setdefault(finding.code, replace(finding, message=finding.message + more))
    return Status(topic, list(findings.values()), values)


def _label(pair: Frames | None) -> str:
    return f"{pair.frame_id} → {pair.child_frame_id}" if pair else "further frame pairs"
