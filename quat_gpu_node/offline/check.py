"""The health of a recording, by the rules that the node applies live."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from quat_gpu_node.columns import NS_PER_SECOND, Batch, Frames, Source, Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.health import rules
from quat_gpu_node.health.episodes import Episode
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.health.stream import Subject
from quat_gpu_node.health.topic import TopicHealth, merged
from quat_gpu_node.messages import motion_extras
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run import OfflineRun, Progress, open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.outputs.columns import ANGLE_NAMES

_IN_ITS_OWN_FRAMES = dict.fromkeys(("target_frame", "output_frame", "output_world_frame", "relative_to"), "")


@dataclass(frozen=True)
class CheckedStream:
    status: Status
    episodes: list[Episode]
    """Those in lock, then those near it, each in recorded order."""


@dataclass(frozen=True)
class CheckedTopic:
    subject: Subject
    """Its name, source and settings."""
    status: Status
    """Of all its streams together."""
    streams: dict[Frames | None, CheckedStream]
    """Keyed as `Batch.streams` keys them."""


@dataclass(frozen=True)
class Checkup:
    topics: list[CheckedTopic]
    findings: list[Finding]
    """Of the recording as a whole."""

    @property
    def level(self) -> Level:
        levels = [item.level for item in self.findings] + [topic.status.level for topic in self.topics]
        return max(levels, default=Level.OK)


def check(
    request: Request,
    remarks: Remarks,
    on_progress: Progress | None = None,
    on_batch: Callable[[Batch, Source], None] | None = None,
    want: int = Want.RPY,
    times_for: str = "",
) -> Checkup:
    """Judge the named topics, or else every topic that holds quaternions, in one pass.

    `on_batch` is given each batch in order, on the caller's thread, with its angles and what `want` adds.
    `times_for` names a use of the batches that a table without times is refused for.
    """
    with open_run(request, remarks, on_progress, any_topic=True) as run:
        if not request.settings.topics:
            _add_other_topics(run)
        if times_for:
            run.require_times(times_for)
        _skip_timing_without_times(run)
        healths = {topic: TopicHealth(_subject(run, topic)) for topic in run.sources}
        decoded: Counter[str] = Counter()
        with run.batches(want | Want.RPY, extras=motion_extras) as blocks:
            for block, batches in blocks:
                for topic, samples in block.samples.items():
                    healths[topic].watch(samples)
                    decoded[topic] += len(samples)
                for batch in batches:
                    health = healths[batch.topic]
                    for pair, stream in batch.streams(health.subject.source):
                        health.count(pair, stream)
                    health.settle()
                    if on_batch:
                        on_batch(batch, health.subject.source)
        named = {run.catalog.full_name(topic) for topic in request.settings.topics}
    streams = (stream for health in healths.values() for stream in health.streams.values())
    end_ns = max((stream.last_log_time_ns for stream in streams), default=0)
    topics = [
        _checked(health, topic in named, decoded[topic], None if run.catalog.is_standalone(topic) else end_ns)
        for topic, health in healths.items()
    ]
    return Checkup(topics, list(_of_recording(list(healths.values()))))


def _add_other_topics(run: OfflineRun) -> None:
    """Those that `convert` would pass over are read in their own frames."""
    settings = run.settings
    holders = run.catalog.with_quaternions(settings, run.remarks.notes)
    others = {topic: source for topic, source in holders.items() if topic not in run.sources}
    own = {topic: {**_IN_ITS_OWN_FRAMES, **settings.per_topic.get(topic, {})} for topic in others}
    run.settings = replace(settings, per_topic={**settings.per_topic, **own})
    run.sources |= others


def _skip_timing_without_times(run: OfflineRun) -> None:
    """Without times, no step can be called too fast. The other timing rules pass over stamps of zero."""
    per_topic = dict(run.settings.per_topic)
    for reader in run.without_times():
        run.remarks.notes.append(f"{reader.path}: without times, its rate, gaps and jumps are not checked")
        per_topic |= {topic: {**per_topic.get(topic, {}), "jump_deg": 180.0} for topic in reader.topics}
    run.settings = replace(run.settings, per_topic=per_topic)


def _subject(run: OfflineRun, topic: str) -> Subject:
    settings, device = run.settings.for_topic(topic), open_device(run.settings.device)
    return Subject(topic, run.sources[topic], settings, device, ANGLE_NAMES[settings.naming], live=False)


def _checked(health: TopicHealth, named: bool, decoded: int, end_ns: int | None) -> CheckedTopic:
    """`end_ns` is None for a table, since those that are checked together need not share a clock."""
    subject, statuses = health.subject, health.statuses(named=named)
    for pair, stream in health.streams.items():
        silence = 0 if end_ns is None else (end_ns - stream.last_log_time_ns) / NS_PER_SECOND
        if stream.keeps_a_pace and silence > subject.settings.stale_seconds:
            level = Level.WARN if named or subject.source.by_default else Level.OK
            message = f"it stopped {silence:.1f} s before the other topics did: look at its publisher"
            statuses[pair].findings.append(Finding(level, "no_data", message, {"seconds": silence}))
    status = merged(subject.topic, statuses)
    if left_out := decoded - sum(stream.ledger.total["samples"] for stream in health.streams.values()):
        message = f"{rules.counted(left_out, 'sample')} gave no result under target_frame or relative_to"
        status.findings.append(Finding(Level.WARN, "left_out", message, {"samples": left_out}))
    elif named and not decoded:
        status.findings.append(Finding(Level.ERROR, "no_data", "it has no sample"))
    streams = {
        pair: CheckedStream(statuses[pair], stream.episodes) for pair, stream in health.streams.items()
    }
    return CheckedTopic(subject, status, streams)


def _of_recording(healths: list[TopicHealth]) -> Iterator[Finding]:
    moving = [health for health in healths if not health.subject.is_static] or healths
    streams = [stream for health in moving for stream in health.streams.values()]
    if not streams:
        yield Finding(Level.ERROR, "no_orientation", "there is no sample to judge")
    elif not any(rules.usable(stream.ledger.total) and not stream.is_placeholder for stream in streams):
        message = "no topic holds a usable orientation: record the output of an orientation filter"
        yield Finding(Level.ERROR, "no_orientation", message)
