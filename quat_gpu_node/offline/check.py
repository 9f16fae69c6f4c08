"""The health of a recording, by the rules that the node applies live."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from quat_gpu_node.columns import NS_PER_SECOND, Batch, Frames, Samples, Source, Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.errors import InputError
from quat_gpu_node.health import rules
from quat_gpu_node.health.episodes import Episode
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.health.stream import Subject
from quat_gpu_node.health.topic import TopicHealth, merged
from quat_gpu_node.messages import Decoder, motion_extras
from quat_gpu_node.offline.parts import BagPart, Block, Part, open_parts
from quat_gpu_node.offline.reading import Progress, Reading, Remarks
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.selection import Catalogue
from quat_gpu_node.outputs.columns import ANGLE_NAMES
from quat_gpu_node.outputs.topics import is_output
from quat_gpu_node.settings import Settings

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
) -> Checkup:
    """Judge the named topics, or else every topic that holds quaternions, in one pass.

    `on_batch` is given each batch in order, on the caller's thread, with its angles and what `want` adds.
    """
    with _open_every_topic(request, remarks, on_progress) as reading:
        healths = {topic: TopicHealth(_subject(reading, topic)) for topic in reading.sources}
        motion = _Motion(reading.sources)
        with reading.batches(want | Want.RPY, motion.topics) as blocks:
            for block in blocks:
                for topic in block.samples:
                    healths[topic].watch(motion.samples(block, topic))
                for batch in block.batches:
                    health = healths[batch.topic]
                    for pair, stream in batch.streams(health.subject.source):
                        health.count(pair, stream)
                    health.settle()
                    if on_batch:
                        on_batch(batch, health.subject.source)
        named = {reading.catalogue.full_name(topic) for topic in request.settings.topics}
    ends_ns = [stream.last_log_time_ns for health in healths.values() for stream in health.streams.values()]
    topics = [_checked(health, topic in named, max(ends_ns, default=0)) for topic, health in healths.items()]
    return Checkup(topics, list(_of_recording(list(healths.values()))))


class _Motion:
    """Decodes IMU messages once more, with their vectors."""

    def __init__(self, sources: dict[str, Source]) -> None:
        self.topics = {topic: source for topic, source in sources.items() if motion_extras(source)}
        self._decoders: dict[tuple[Part, str], Decoder] = {}

    def samples(self, block: Block, topic: str) -> Samples:
        part = block.part
        if topic not in self.topics or not isinstance(part, BagPart):
            return block.samples[topic]
        if (part, topic) not in self._decoders:
            source, encoding = self.topics[topic], part.recording.topics[topic].encoding
            self._decoders[part, topic] = Decoder(
                part.definition(topic), field=source.field, encoding=encoding, extras=motion_extras(source)
            )
        return self._decoders[part, topic].decode(block.originals[topic])


@contextmanager
def _open_every_topic(request: Request, remarks: Remarks, on_progress: Progress | None) -> Iterator[Reading]:
    """What `convert` would read, under the same settings, and the other topics in their own frames."""
    with ExitStack() as stack:
        parts = open_parts(request, stack, remarks.notes)
        stack.callback(lambda: remarks.damage.extend(loss for part in parts for loss in part.damage))
        catalogue = Catalogue(parts, request.namespace)
        settings = request.settings.with_full_names(catalogue.full_name)
        others = {} if settings.topics else _beyond_defaults(parts, catalogue, settings, remarks.notes)
        if others and not _defaults(catalogue, settings):
            if len(others) > 1:
                settings.require_named_sensors()
            request, others = replace(request, settings=replace(settings, topics=tuple(others))), {}
        reading = Reading(request, parts, remarks, on_progress)
        own = {topic: {**_IN_ITS_OWN_FRAMES, **settings.per_topic.get(topic, {})} for topic in others}
        reading.settings = replace(reading.settings, per_topic={**reading.settings.per_topic, **own})
        reading.sources |= others
        yield reading


def _defaults(catalogue: Catalogue, settings: Settings) -> dict[str, Source]:
    with suppress(InputError):
        return catalogue.defaults(settings, [])
    return {}


def _beyond_defaults(
    parts: Sequence[Part], catalogue: Catalogue, settings: Settings, notes: list[str]
) -> dict[str, Source]:
    sources, defaults = {}, _defaults(catalogue, settings)
    for topic in dict.fromkeys(name for part in parts for name in part.types if not part.is_empty(name)):
        if topic in defaults or is_output(topic, catalogue):
            continue
        try:
            sources[topic] = catalogue.source(topic, settings.for_topic(topic).field)
        except InputError as error:
            if "several quaternions" in str(error):
                notes.append(f"skipped {topic}: {error}")
    return sources


def _subject(reading: Reading, topic: str) -> Subject:
    settings, device = reading.settings.for_topic(topic), open_device(reading.settings.device)
    return Subject(topic, reading.sources[topic], settings, device, ANGLE_NAMES[settings.naming], live=False)


def _checked(health: TopicHealth, named: bool, end_ns: int) -> CheckedTopic:
    subject, statuses, streams = health.subject, health.statuses(named=named), {}
    for pair, stream in health.streams.items():
        silence = (end_ns - stream.last_log_time_ns) / NS_PER_SECOND
        # Tables that are checked together need not share a clock.
        if (
            stream.timing.steady
            and silence > subject.settings.stale_seconds
            and subject.source.type_name != "table"
        ):
            level = Level.WARN if named or subject.source.by_default else Level.OK
            message = f"it stopped {silence:.1f} s before the other topics did: look at its publisher"
            statuses[pair].findings.append(Finding(level, "no_data", message, {"seconds": silence}))
        streams[pair] = CheckedStream(statuses[pair], stream.episodes)
    status = merged(subject.topic, statuses)
    if named and not streams:
        status.findings.append(Finding(Level.ERROR, "no_data", "it has no sample"))
    return CheckedTopic(subject, status, streams)


def _of_recording(healths: list[TopicHealth]) -> Iterator[Finding]:
    moving = [health for health in healths if not health.subject.is_static] or healths
    if not any(rules.usable(stream.ledger.total) for health in moving for stream in health.streams.values()):
        message = "no topic holds a usable orientation: record the output of an orientation filter"
        yield Finding(Level.ERROR, "no_orientation", message)
