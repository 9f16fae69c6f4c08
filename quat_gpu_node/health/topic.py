"""The health of one topic: its streams' findings, and those about the topic as a whole."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from quat_gpu_node.batch import NS_PER_SECOND, Batch, Frames, Samples, Source
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health import findings, tilt
from quat_gpu_node.health.counters import Connection, Count, FrameState, Ledger, Tally, TopicCounters, Worst
from quat_gpu_node.health.episodes import Episode
from quat_gpu_node.health.status import Finding, Level, Status, worst_first
from quat_gpu_node.health.stream import COUNTS, Period, StreamHealth, Subject
from quat_gpu_node.settings import Settings
from quat_gpu_node.text import counted
from quat_gpu_node.timeline.axis import Placement, clocks_of

MOST_STREAMS = 1000
"""Further frame pairs are only counted, together, under None."""
_DEFAULTS = Settings()
_SILENT_BY_NATURE = re.compile("goal|initial_?pose|tf_static")


class StreamReport(NamedTuple):
    status: Status
    episodes: list[Episode]
    """Those in lock, then those near it, each in recorded order."""
    jumps: list[Worst]
    health: StreamHealth


@dataclass(frozen=True)
class TopicReport:
    status: Status
    """Of all its streams together."""
    streams: dict[Frames | None, StreamReport]
    """Keyed as `Batch.streams` keys them."""
    details: list[Status]
    """Every finding once: under each frame pair, or else under the topic."""
    has_orientation: bool
    _subject: Subject | None

    @property
    def subject(self) -> Subject:
        """Its name, source and settings. Only a topic that has been added to the pipeline has them."""
        assert self._subject
        return self._subject


class TopicHealth:
    """Give it the results with `count`, and the same rows as they were decoded with `watch`.

    Without a `period` it only counts, and reports only the samples that gave no orientation.
    """

    def __init__(self, topic: str, period: Period | None) -> None:
        self.counters = TopicCounters()
        self.last_log_time_ns = 0
        self._topic, self._period = topic, period
        self._subject: Subject | None = None
        self._streams: dict[Frames | None, StreamHealth] = {}
        self._ledger = Ledger(live=period is Period.RECENT)
        self._flag_counts = Tally()

    @property
    def watches_motion(self) -> bool:
        return bool(self._period and self._subject and self._subject.follows_a_body)

    @property
    def was_steady(self) -> bool:
        """Whether its latest samples came often enough for a silence to be a fault."""
        return any(stream.keeps_a_pace for stream in self._streams.values())

    def start(self, source: Source, settings: Settings, device: Device) -> None:
        """Go on under these. If they differ from the last, only the totals are kept."""
        subject = Subject(self._topic, source, settings, device, self._period is Period.RECENT)
        changed, self._subject = subject != self._subject, subject
        for stream in self._streams.values() if changed else ():
            stream.start_afresh(subject)

    def count(self, batch: Batch) -> None:
        """Take results, which have their angles and matrices if there is a `period`."""
        assert self._subject
        if self._period:
            for pair, rows in batch.streams(self._subject.source):
                stream = self._stream(pair)
                stream.flags.add(rows, stream.ledger.open)
        else:
            self._flag_counts.count_flags(batch.result.flags.tobytes())

    def count_malformed(self, count: int, why: str) -> None:
        if count:
            self.counters.malformed += count
            self.counters.why_malformed = why

    def watch(self, samples: Samples) -> None:
        """Take rows from the decoder, with its `motion_extras`."""
        if not (len(samples) and self.watches_motion):
            return
        assert self._subject
        self.last_log_time_ns = int(samples.log_time_ns[-1])
        if not self._subject.source.stream_per_frame_pair:
            self._stream(None).watch(samples)
            return
        for pair, rows in samples.rows_by_frames():
            if (stream := self._stream(pair)) is self._streams.get(pair):
                stream.watch(samples.of_frames(pair, rows))

    def report(
        self, named: bool, frames: FrameState | None, connection: Connection | None, end_ns: int | None
    ) -> TopicReport:
        """See `Pipeline.report`. `frames` is None while the topic is not read."""
        zeroed = bool(frames and frames.is_zeroed)
        streams = {
            pair: self._stream_status(pair, named, zeroed, connection, end_ns) for pair in self._streams
        }
        status = _merged(self._topic, streams)
        found, values = list(status.findings), dict(status.values)
        subject, counters = self._subject, self.counters
        settings = subject.settings if subject else _DEFAULTS
        if not self._period:
            counts = self._flag_counts
            remedy = subject.without_orientation("") if subject else ""
            found += findings.of_samples(Tally(), counts, named=False, level=Level.OK, remedy=remedy)
            values["samples"] = counts["samples"]
        if settings.fuse:
            found.append(findings.of_fusion())

        # A subscription loses what leaves a full queue. Without one, all of TF up to then had been read.
        lost = counters.lost + (connection.lost + counters.overflowed if connection else 0)
        unmounted = counters.unmounted + (0 if connection else counters.overflowed)
        skipped: dict[Count, int] = {"lost": lost, "malformed": counters.malformed}
        skipped |= {"unmatched": counters.unmatched, "unmounted": unmounted}
        skipped["at_tf_edge"] = counters.at_tf_edge
        for name, total in skipped.items():
            self._ledger.open.sums[name] = total - self._ledger.total[name]
        is_exact = not (connection and connection.lost_is_lower_bound)
        found += findings.of_skipping(
            self._ledger.close(), counters, settings.relative_to, named=named, lost_is_exact=is_exact
        )
        if not (values["samples"] or counters.waiting or counters.silent_link or any(skipped.values())):
            found[:0] = self._of_no_sample(named, connection, settings.stale_seconds)
        if settings.relative_to:
            values["unmatched"] = counters.unmatched
            if (agreement := counters.agreement).matched:
                values["matched"] = agreement.matched
                values["relative_rms_deg"] = math.degrees(agreement.rms)
                values["relative_worst_deg"] = math.degrees(agreement.worst)
                # Live, relative_to also gives the angle of a joint, which may be anything.
                if self._period is Period.WHOLE:
                    found += findings.of_comparison(math.degrees(agreement.rms), settings.relative_to)
        if connection:
            type_name = subject.source.type_name if subject and frames else ""
            absence = Level.ERROR if named else Level.WARN if self.was_steady else Level.OK
            found[:0] = findings.of_connection(connection, type_name, absence)
            values |= {"lost": lost, "lost_is_lower_bound": not is_exact, "malformed": counters.malformed}
            values["publishers"] = connection.publishers
            if frames and subject:
                found += findings.of_frames(frames)
                values |= {"type": type_name, "settings": subject.summary, "zeroed": frames.is_zeroed}
                values |= settings.angle_convention.as_settings()
                values["reliability"] = "reliable" if connection.reliable else "best_effort"
        if self._guards_tilt(named):
            found += tilt.of_blind_spots(found, settings)
        whole = Status(self._topic, found, values)
        own = replace(whole, findings=[finding for finding in found if finding not in status.findings])
        return TopicReport(
            whole,
            {
                pair: StreamReport(
                    status, self._streams[pair].episodes, self._streams[pair].jumps, self._streams[pair]
                )
                for pair, status in streams.items()
            },
            [*streams.values(), own],
            any(findings.usable(s.ledger.total) and not s.is_placeholder for s in self._streams.values()),
            subject,
        )

    def _stream_status(
        self,
        pair: Frames | None,
        named: bool,
        zeroed: bool,
        connection: Connection | None,
        end_ns: int | None,
    ) -> Status:
        assert self._subject
        stream, subject = self._streams[pair], self._subject
        name = f"{self._topic} {_label(pair)}" if pair else self._topic
        status = stream.status(
            name, named=named, zeroed=zeroed, node_name=connection.node_name if connection else ""
        )
        if connection and not _can_hear(connection):
            return status
        # A frame pair can also fall silent while the others on its topic go on.
        end_ns = self.last_log_time_ns if end_ns is None else end_ns
        seconds = (end_ns - stream.last_log_time_ns) / NS_PER_SECOND if stream.last_log_time_ns else 0.0
        seconds = max(seconds, 0.0) + (connection.silent_seconds if connection else 0.0)
        is_missed = stream.keeps_a_pace or (self._is_expected(named) and not (pair or stream.may_pause))
        if not is_missed or seconds <= subject.settings.stale_seconds:
            return status
        level = Level.WARN if named or subject.source.by_default else Level.OK
        is_paused = connection.clock_is_paused if connection else False
        silence = findings.of_silence(seconds, level, clock_is_paused=is_paused)
        return replace(status, findings=[silence, *status.findings])

    def _of_no_sample(
        self, named: bool, connection: Connection | None, stale_seconds: float
    ) -> list[Finding]:
        if not connection:
            return [findings.of_no_sample(Level.ERROR, may_come=False)] if named else []
        if not _can_hear(connection) or connection.silent_seconds <= stale_seconds:
            return []
        return [findings.of_no_sample(Level.WARN if self._is_expected(named) else Level.OK, may_come=True)]

    def _is_expected(self, named: bool) -> bool:
        return (named or self._guards_tilt(named)) and not _SILENT_BY_NATURE.search(self._topic)

    def _guards_tilt(self, named: bool) -> bool:
        return bool(self._subject and self._subject.tilt_limit_deg(named)) and not _SILENT_BY_NATURE.search(
            self._topic
        )

    def _stream(self, pair: Frames | None) -> StreamHealth:
        if pair not in self._streams:
            assert self._subject
            pair = pair if len(self._streams) < MOST_STREAMS else None
            self._streams[pair] = self._streams.get(pair) or StreamHealth(self._subject)
        return self._streams[pair]


def place_on_one_axis(zeros_ns: Mapping[TopicHealth, int]) -> None:
    """Put the findings of a recording's topics on its time axis. Each counts from the log time given."""
    streams = [
        (stream, stream.arrivals, bool(pair), zero_ns)
        for topic, zero_ns in zeros_ns.items()
        for pair, stream in topic._streams.items()
        if stream.arrivals and stream.arrivals.samples
    ]
    clocks = clocks_of({arrivals: is_pair for _, arrivals, is_pair, _ in streams})
    for stream, arrivals, _, zero_ns in streams:
        stream.placement = Placement(arrivals, clocks[arrivals], zero_ns)


def _can_hear(connection: Connection) -> bool:
    """If not, another finding explains the silence."""
    return bool(connection.publishers and connection.hears_all and not connection.problem)


def _merged(topic: str, statuses: Mapping[Frames | None, Status]) -> Status:
    """One status for a topic: the sums of its streams' counts, and the worst finding of each kind."""
    if statuses.keys() == {None}:
        return statuses[None]
    values: dict[str, object] = {
        name: sum(status.values[name] for status in statuses.values())  # type: ignore[misc]
        for name in COUNTS
    }
    values["gimbal_lock"] = any(status.values["gimbal_lock"] for status in statuses.values())
    for pair, status in statuses.items():
        if "latest_jumps" in status.values:
            values[f"latest_jumps.{_label(pair)}"] = status.values["latest_jumps"]
    found = worst_first(
        replace(finding, message=f"{_label(pair)}: {finding.message}")
        for pair, status in statuses.items()
        for finding in status.findings
    )
    worst: dict[str, Finding] = {}
    alike = Counter(finding.code for finding in found)
    for finding in found:
        others = alike[finding.code] - 1
        more = f" (also in {counted(others, 'other frame pair')})" if others else ""
        worst.setdefault(finding.code, replace(finding, message=finding.message + more))
    return Status(topic, list(worst.values()), values)


def _label(pair: Frames | None) -> str:
    return pair.label if pair else "other frame pairs"
