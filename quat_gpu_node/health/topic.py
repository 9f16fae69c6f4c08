"""The health of one topic: its streams' findings, and those about the topic as a whole."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from quat_gpu_node.batch import NS_PER_SECOND, Batch, Frames, Samples, Source
from quat_gpu_node.compute.device import Device
from quat_gpu_node.finding import Finding, Level, worst_first
from quat_gpu_node.health import findings
from quat_gpu_node.health.catalog import finding, ignoring, makes_unfit
from quat_gpu_node.health.counters import Connection, FrameState, TopicCounters
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.health.measure.episodes import Episode
from quat_gpu_node.health.measure.tally import Count, Ledger, Tally, Worst
from quat_gpu_node.health.role import Role, Subject
from quat_gpu_node.health.status import Status
from quat_gpu_node.health.stream import COUNTS, StreamHealth
from quat_gpu_node.health.thresholds import LIMIT_PREFIX, LIMITS, limits_of
from quat_gpu_node.settings import Settings
from quat_gpu_node.text import counted
from quat_gpu_node.timeline.axis import Placement, clocks_of

MOST_STREAMS = 1000
"""Further frame pairs are only counted, together, under None."""
_DEFAULTS = Settings()


class StreamReport(NamedTuple):
    status: Status
    health: StreamHealth

    @property
    def episodes(self) -> list[Episode]:
        """The episodes in lock, then those near it, each in recorded order."""
        return [episode for kind in self.health.flags.episodes.values() for episode in kind.latest]

    @property
    def events(self) -> dict[Count, list[Worst]]:
        """The first `gaps` and `jumps` of a recording, on its time axis."""
        return self.health.ledger.total.placed(self.health.placement).listed


@dataclass(frozen=True)
class TopicReport:
    own: Status
    """The findings and values that belong to no single stream."""
    streams: dict[Frames | None, StreamReport]
    """Keyed as `Batch.streams` keys them."""
    _subject: Subject | None

    @cached_property
    def status(self) -> Status:
        """The status of all the topic's streams together."""
        merged = _merged(self.own.name, {pair: each.status for pair, each in self.streams.items()})
        return Status(merged.name, self.own.findings + merged.findings, merged.values | self.own.values)

    @property
    def details(self) -> list[Status]:
        """Every finding once: under each frame pair, or else under the topic."""
        return [*(each.status for each in self.streams.values()), self.own]

    @property
    def has_orientation(self) -> bool:
        return any(each.health.has_orientation for each in self.streams.values())

    def with_findings(self, pair: Frames | None, found: list[Finding], **values: object) -> TopicReport:
        """A copy with other findings, and further values, for one stream."""
        old, health = self.streams[pair]
        if "rep_145" in old.values and any(map(makes_unfit, found)):
            values["rep_145"] = "unfit"
        status = Status(old.name, ignoring(self.subject.settings.ignore, found), old.values | values)
        return replace(self, streams=self.streams | {pair: StreamReport(status, health)})

    @property
    def subject(self) -> Subject:
        """Its name, source and settings. Only a topic that has been added to the pipeline has them."""
        assert self._subject
        return self._subject


class TopicHealth:
    """One topic's health. Give it the results with `count`, and the decoded rows with `watch`.

    Without a `lookback` it only counts, and reports only the samples that gave no orientation.
    """

    def __init__(self, topic: str, lookback: Lookback | None) -> None:
        self.counters = TopicCounters()
        self.last_log_time_ns = 0
        self._topic, self._lookback = topic, lookback
        self._subject: Subject | None = None
        self._streams: dict[Frames | None, StreamHealth] = {}
        self._ledger = Ledger(lookback.reports if lookback else None)
        self._flag_counts = Tally()

    @property
    def watches_motion(self) -> bool:
        return bool(self._lookback and self._subject and self._subject.follows_a_body)

    @property
    def was_steady(self) -> bool:
        """Whether its latest samples came often enough for a silence to be a fault."""
        return any(stream.keeps_a_pace for stream in self._streams.values())

    @property
    def _has_orientation(self) -> bool:
        return any(stream.has_orientation for stream in self._streams.values())

    def start(self, source: Source, settings: Settings, device: Device) -> None:
        """Go on with this subject. If it differs from the last, only the totals are kept."""
        subject = Subject(self._topic, source, settings, device, self._lookback or Lookback.WHOLE)
        changed, self._subject = subject != self._subject, subject
        for stream in self._streams.values() if changed else ():
            stream.start_afresh(subject)

    def forget_orientations(self) -> None:
        """Later results are rotated otherwise, so no step leads to them from the earlier ones."""
        for stream in self._streams.values():
            stream.flags.start_afresh()

    def count(self, batch: Batch) -> None:
        """Take results, which have their matrices if there is a `lookback`."""
        assert self._subject
        if self._lookback:
            for pair, rows in batch.streams(self._subject.source):
                stream = self._stream(pair)
                stream.flags.add(rows, self._subject, stream.ledger.open)
        else:
            self._flag_counts.count_flags(batch.result.flags.tobytes())

    def count_malformed(self, count: int, why: str) -> None:
        if count:
            self.counters.malformed += count
            self.counters.why_malformed = why

    def watch(self, samples: Samples) -> Iterator[None]:
        """Take rows from the decoder, with its `motion_extras`, in short steps."""
        if not (len(samples) and self.watches_motion):
            return
        assert self._subject
        self.last_log_time_ns = int(samples.log_time_ns[-1])
        if not self._subject.source.stream_per_frame_pair:
            yield from self._stream(None).watch(samples)
            return
        for pair, rows in samples.rows_by_frames():
            if (stream := self._stream(pair)) is self._streams.get(pair):
                yield from stream.watch(samples.of_frames(pair, rows))

    def report(
        self, named: bool, frames: FrameState | None, connection: Connection | None, end_ns: int | None
    ) -> TopicReport:
        """See `Pipeline.report`. `frames` is None while the topic is not read."""
        subject, settings, zeroed = self._subject, self._settings, bool(frames and frames.is_zeroed)
        node_name, behind_s = (connection.node_name, connection.behind_seconds) if connection else ("", 0.0)
        streams = {}
        for pair, stream in self._streams.items():
            name = f"{self._topic} {_label(pair)}" if pair else self._topic
            status = stream.status(name, named=named, zeroed=zeroed, node_name=node_name, behind_s=behind_s)
            if silence := self._of_silence(pair, named, connection, end_ns):
                status = replace(status, findings=[silence, *status.findings])
            streams[pair] = status
        # What is still missing is only a warning at first, since its publisher may start after the node.
        is_starting = connection and connection.age_seconds < LIMITS.startup_s and not self._has_orientation
        worst = Level.WARN if is_starting else Level.ERROR
        found = [*self._of_connection(named, frames, connection, worst)] if connection else []
        found += self._of_results(named, connection, worst)
        if subject and subject.tilt_limit_deg(named):
            every = [*found, *(each for status in streams.values() for each in status.findings)]
            is_guarded = self._guards_tilt(named)
            found += findings.of_blind_spots(
                (each for each in every if is_guarded or each.level), settings.stale_seconds, worst
            )

        def shown(status: Status) -> Status:
            return replace(status, findings=ignoring(settings.ignore, status.findings))

        reports = {pair: StreamReport(shown(status), self._streams[pair]) for pair, status in streams.items()}
        return TopicReport(
            shown(Status(self._topic, found, self._values(frames, connection))), reports, subject
        )

    def _of_connection(
        self, named: bool, frames: FrameState | None, connection: Connection, worst: Level
    ) -> Iterator[Finding]:
        """`worst` limits the level of what is missing."""
        type_name = self._subject.source.type_name if self._subject and frames else ""
        absence = Level.ERROR if named else self._silence_level if self.was_steady else Level.OK
        yield from findings.of_connection(connection, type_name, min(absence, worst))
        yield from connection.findings
        if frames and frames.unnamed:
            level = Level.WARN if frames.corrected_was_asked else Level.OK
            yield finding("unnamed_frame", level=level, settings=" and ".join(frames.unnamed))

    def _of_results(self, named: bool, connection: Connection | None, worst: Level) -> Iterator[Finding]:
        """Findings on what became of the topic's messages."""
        settings, counters, counts = self._settings, self.counters, self._flag_counts
        if self._subject and not self._lookback:
            if counts["samples"] and not counts.usable:
                remedy = findings.without_orientation(self._subject, "")
                yield findings.of_no_orientation(counts, remedy, named=False)
            if settings.fuse:
                yield findings.of_fusion(settings)
        if counters.lacks_gyro:
            yield finding("gyro_dead", "fused")
        yield from map(findings.of_tf_fault, counters.tf_faults)

        if connection and connection.behind_seconds > settings.stale_seconds:
            counters = replace(counters, silent_link="")  # Its transforms may still be in the queue.
        skipped = self._skipped(connection)
        if counters.waiting or counters.silent_link or any(skipped.values()):
            for name, total in skipped.items():
                self._ledger.open.sums[name] = total - self._ledger.total[name]
            level, is_exact = (
                worst if named else Level.WARN,
                not (connection and connection.lost_is_lower_bound),
            )
            yield from findings.of_skipping(
                self._ledger.close(), counters, settings.relative_to, level, lost_is_exact=is_exact
            )
        elif not (counts["samples"] or any(each.ledger.total["samples"] for each in self._streams.values())):
            yield from self._of_no_sample(named, connection, worst)

        # In the node, relative_to also gives the angle of a joint, which may be anything.
        rms_deg = math.degrees(counters.agreement.rms)
        if self._lookback is Lookback.WHOLE and (level := Level.of(rms_deg, LIMITS.relative_rms_deg)):
            yield finding("differs", level=level, other=settings.relative_to, rms_deg=rms_deg)

    def _skipped(self, connection: Connection | None) -> dict[Count, int]:
        counters = self.counters
        names: tuple[Count, ...] = ("lost", "malformed", "unmounted", "unmatched", "at_tf_edge")
        skipped = {name: getattr(counters, name) for name in names}
        # A subscription loses what leaves a full queue. Without one, all of TF up to then had been read.
        if connection:
            skipped["lost"] += connection.lost + counters.overflowed
        else:
            skipped["unmounted"] += counters.overflowed
        return skipped

    def _values(self, frames: FrameState | None, connection: Connection | None) -> dict[str, object]:
        subject, settings, counters = self._subject, self._settings, self.counters
        values: dict[str, object] = {} if self._lookback else {"samples": self._flag_counts["samples"]}
        if settings.relative_to:
            values["unmatched"] = counters.unmatched
            if (agreement := counters.agreement).matched:
                values["matched"] = agreement.matched
                values["relative_rms_deg"] = math.degrees(agreement.rms)
                values["relative_worst_deg"] = math.degrees(agreement.worst)
        if not connection:
            return values
        values |= {
            "lost": self._skipped(connection)["lost"],
            "lost_is_lower_bound": connection.lost_is_lower_bound,
            "malformed": counters.malformed,
            "publishers": connection.publishers,
            "behind_s": connection.behind_seconds,
        }
        if frames and subject:
            values |= {
                "type": subject.source.type_name,
                "settings": subject.summary,
                "zeroed": frames.is_zeroed,
            }
            values |= settings.angle_convention.as_settings()
            values |= {LIMIT_PREFIX + name: limit for name, limit in limits_of(settings).items()}
            values["reliability"] = "reliable" if connection.reliable else "best_effort"
        return values

    @property
    def _settings(self) -> Settings:
        return self._subject.settings if self._subject else _DEFAULTS

    @property
    def _silence_level(self) -> Level:
        return Level.ERROR if self._settings.min_rate_hz else Level.WARN

    def _of_silence(
        self, pair: Frames | None, named: bool, connection: Connection | None, end_ns: int | None
    ) -> Finding | None:
        assert self._subject
        stream, subject = self._streams[pair], self._subject
        # A frame pair can also fall silent while the others on its topic go on.
        end_ns = self.last_log_time_ns if end_ns is None else end_ns
        seconds = (end_ns - stream.last_log_time_ns) / NS_PER_SECOND if stream.last_log_time_ns else 0.0
        if subject.is_sensor:  # A driver may go on sending the last message of a dead sensor.
            seconds += stream.timing.repeating_ns / NS_PER_SECOND
        seconds = max(seconds, 0.0) + (connection.unexplained_silence if connection else 0.0)
        if seconds <= subject.settings.stale_seconds or (connection and not _can_hear(connection)):
            return None
        is_wanted = named or bool(subject.settings.min_rate_hz)
        is_expected = self._guards_tilt(named) or (is_wanted and (subject.is_sensor or stream.is_regular))
        is_expected |= subject.is_never_silent and seconds > LIMITS.outage_s
        if not (stream.keeps_a_pace or (is_expected and not pair and stream.role is not Role.LOCALISER)):
            return None
        level = self._silence_level
        if connection and connection.clock_is_paused:
            case = "paused"
        else:
            case, lasts_s = "" if connection else "ended", stream.ledger.total.seconds + seconds
            level = max(level, subject.level_of_absence(seconds, lasts_s, named=named))
        is_harmless = not (is_wanted or (stream.is_vital(named) and not subject.source.is_telemetry))
        return finding("no_data", case, level=level, is_harmless=is_harmless, seconds=seconds)

    def _of_no_sample(self, named: bool, connection: Connection | None, worst: Level) -> Iterator[Finding]:
        if not connection:
            if named:
                yield finding("no_data", "never")
        elif _can_hear(connection) and connection.unexplained_silence > self._settings.stale_seconds:
            is_rated = self._subject and self._subject.is_sensor and self._settings.min_rate_hz
            is_expected = named or is_rated or self._guards_tilt(named)
            yield finding(
                "no_data", "not_yet", level=min(self._silence_level, worst), is_harmless=not is_expected
            )

    def _guards_tilt(self, named: bool) -> bool:
        """Whether the tilt limit applies. A discovered pose may be a goal, until it has kept a pace."""
        subject = self._subject
        if not (subject and subject.tilt_limit_deg(named)) or subject.is_static:
            return False
        is_listed = named or self._topic in subject.settings.topics
        is_paced = any(stream.keeps_a_pace or stream.is_regular for stream in self._streams.values())
        return is_listed or subject.role is not Role.POSE or is_paced

    def _stream(self, pair: Frames | None) -> StreamHealth:
        if pair not in self._streams:
            assert self._subject
            pair = pair if len(self._streams) < MOST_STREAMS else None
            self._streams[pair] = self._streams.get(pair) or StreamHealth(self._subject, pair)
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
    """Whether messages could arrive at all. If not, another finding explains the silence."""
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
    levels = ((each, _label(pair)) for pair, status in statuses.items() for each in status.findings)
    for each, label in sorted(levels, key=lambda item: -item[0].level):
        values.setdefault(f"worst_pair.{each.code}", label)
    found = worst_first(
        replace(each, message=f"{_label(pair)}: {each.message}")
        for pair, status in statuses.items()
        for each in status.findings
    )
    worst: dict[str, Finding] = {}
    alike = Counter(each.code for each in found)
    for each in found:
        others = alike[each.code] - 1
        more = f" (also in {counted(others, 'other frame pair')})" if others else ""
        worst.setdefault(
            each.code, replace(each, message=each.fault + more + f". {each.step}" * bool(each.step))
        )
    return Status(topic, list(worst.values()), values)


def _label(pair: Frames | None) -> str:
    return pair.label if pair else "other frame pairs"
