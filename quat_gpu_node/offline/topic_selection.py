"""Which of a recording's topics are read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from quat_gpu_node.batch import Kind, Source
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.frame_pairs import MOVING_TRANSFORMS, STATIC_TRANSFORMS, frames_of_pair
from quat_gpu_node.messages.definition import LimitError
from quat_gpu_node.messages.meaning import SeveralQuaternionsError
from quat_gpu_node.offline.request import Request
from quat_gpu_node.outputs.topics import is_default_name, is_output
from quat_gpu_node.pipeline.companion import companion_topics
from quat_gpu_node.readers.source import Reader, UndecodableError
from quat_gpu_node.settings import Settings
from quat_gpu_node.tf.pair import PAIR_SOURCE

_MOST_LISTED = 40


class Catalog:
    """The topics of all the inputs."""

    def __init__(self, readers: Sequence[Reader], namespace: str) -> None:
        self._namespace = namespace
        self.past_limits: dict[str, str] = {}
        """The topics that were passed over for the size of their definitions, and why."""
        self._holders: dict[str, list[Reader]] = {}
        for reader in readers:
            for topic in reader.topics:
                self._holders.setdefault(topic, []).append(reader)
        self._title = (
            str(readers[0].path) if len({reader.path for reader in readers}) == 1 else "the recording"
        )

    def __contains__(self, topic: object) -> bool:
        return topic in self._holders

    @cached_property
    def types(self) -> dict[str, str]:
        """Each topic's type name."""
        return {topic: holders[0].topics[topic].type_name for topic, holders in self._holders.items()}

    def is_standalone(self, topic: str) -> bool:
        """Whether the topic is a table's; see `RecordedTopic.standalone`."""
        return topic in self and self._holders[topic][0].topics[topic].standalone

    def full_name(self, name: str) -> str:
        """The name as the recording spells it; a relative one is tried in the node's namespace first."""
        bare = name.strip("/")
        spellings = [name if name.startswith("/") else f"{self._namespace}/{name}", f"/{bare}", bare]
        unknown = name if frames_of_pair(name) else spellings[0]
        return next((spelling for spelling in spellings if spelling in self), unknown)

    def transforms(self, topic: str) -> dict[str, Source]:
        """`/tf` or `/tf_static` as the recording spells it, and what it holds. Empty if it has none."""
        name = self.full_name(topic.lstrip("/"))
        if name not in self or self.is_empty(name):
            return {}
        source = self.named(name, "")
        return {name: source} if source.kind is Kind.TRANSFORM else {}

    def source(self, topic: str, field: str) -> Source:
        """What the topic holds, or an `InputError` that says why it cannot be read."""
        holders = self._holders[topic]
        first, *others = [reader for reader in holders if reader.topics[topic].count != 0] or holders[:1]
        source = first.describe(topic, field)
        for reader in others:
            if reader.describe(topic, field) != source:
                raise UndecodableError(
                    f"{topic} is {source.type_name} in {first.path}, "
                    f"but {reader.topics[topic].type_name} in {reader.path}"
                )
        return source

    def named(self, topic: str, field: str) -> Source:
        """As `source`, for a topic that the user asked for. An error lists those that would work."""
        if frames_of_pair(topic):
            if self.transforms(MOVING_TRANSFORMS) or self.transforms(STATIC_TRANSFORMS):
                return PAIR_SOURCE
            lack = f"no transform on {MOVING_TRANSFORMS} or {STATIC_TRANSFORMS}, which {topic} needs"
            raise InputError(f"{self._title} has {lack}; {self._alternatives()}")
        if topic not in self:
            raise InputError(f"{self._title} has no topic {topic}; {self._alternatives()}")
        try:
            return self.source(topic, field)
        except UndecodableError:
            raise
        except LimitError as error:
            raise LimitError(f"{topic}: {error}") from None
        except InputError as error:
            raise InputError(f"{topic}: {error}; {self._alternatives()}") from None

    def defaults(self, settings: Settings, notes: list[str], *, outputs: bool = False) -> dict[str, Source]:
        """The topics that are read when none is named, or those among the node's own `outputs`."""
        sources: dict[str, Source] = {}
        undecodable: dict[str, list[tuple[str, UndecodableError]]] = {}
        for topic, holders in self._holders.items():
            is_candidate = is_output(topic, self) if outputs else is_default_name(topic, self)
            if self.is_empty(topic) or not is_candidate:
                continue
            own_field = settings.per_topic.get(topic, {}).get("field")
            try:
                source = self.source(topic, own_field or settings.field)
            except LimitError as error:
                self.past_limits[topic] = str(error)
            except UndecodableError as error:
                undecodable.setdefault(holders[0].topics[topic].type_name, []).append((topic, error))
            except InputError as error:
                if own_field:
                    raise InputError(f"{topic}: {error}") from None
            else:
                named = topic in settings.per_topic or self.is_standalone(topic)
                if (source.by_default and not holders[0].topics[topic].on_request) or named or settings.field:
                    sources[topic] = source
        for skipped in undecodable.values():
            notes.append(f"skipped {listed(topic for topic, _ in skipped)}: {skipped[0][1]}")
        return sources

    def with_quaternions(self, settings: Settings, notes: list[str]) -> dict[str, Source]:
        """All the topics that hold quaternions, other than the node's own outputs."""
        sources = {}
        for topic in self._holders:
            try:
                if not (self.is_empty(topic) or is_output(topic, self)):
                    sources[topic] = self.source(topic, settings.for_topic(topic).field)
            except SeveralQuaternionsError as error:
                notes.append(f"skipped {topic}: {error}")
            except InputError as error:
                if settings.per_topic.get(topic, {}).get("field"):
                    raise InputError(f"{topic}: {error}") from None
        return sources

    def nothing_to_read(self, field: str) -> InputError:
        if all(map(self.is_empty, self._holders)):
            return InputError(
                f"{self._title}: there is no orientation here, because it has no messages or rows"
            )
        what = f"quaternion at field {field!r}" if field else "topic that is read by default"
        advice = self._alternatives()
        has_others = advice.startswith("--topic")
        return InputError(
            f"{self._title} has no {what}; {advice}" if has_others else f"{self._title}: {advice}"
        )

    def is_empty(self, topic: str) -> bool:
        return all(reader.topics[topic].count == 0 for reader in self._holders[topic])

    def _alternatives(self) -> str:
        working, undecodable = [], None
        for topic in self._holders:
            try:
                if not self.is_empty(topic):
                    working.append(f"{topic} ({self.source(topic, '').type_name})")
            except SeveralQuaternionsError:
                working.append(f"{topic} (with --field)")
            except UndecodableError as error:
                undecodable = undecodable or error
            except InputError:
                continue
        if working:
            return f"--topic can be {listed(working)}"
        return f"no orientation can be read, because {undecodable}" if undecodable else _NOTHING


_NOTHING = "there is no orientation here, because no topic has a known message type with a quaternion"


def select(
    request: Request, catalog: Catalog, notes: list[str], any_topic: bool
) -> tuple[Settings, dict[str, Source]]:
    """The settings, with `topics` as the recording spells them, and what each of those topics holds.

    With `any_topic`, whatever holds quaternions, such as `/tf`, is taken if no topic is read by default.
    """
    settings = request.settings.with_full_names(catalog.full_name)
    if settings.topics:
        sources = {topic: catalog.named(topic, settings.for_topic(topic).field) for topic in settings.topics}
    else:
        # Our outputs are passed over only because they would repeat their inputs.
        sources = catalog.defaults(settings, notes) or catalog.defaults(settings, notes, outputs=True)
        if not sources and any_topic:
            sources = catalog.with_quaternions(settings, notes)
        if not sources:
            raise catalog.nothing_to_read(settings.field)
        if len(sources) > 1:
            sources.pop(settings.relative_to, None)
        for topic in [*sources]:
            for name in companion_topics(topic, settings.for_topic(topic)).values():
                sources.pop(name, None)
        if len(sources) > 1 and not all(map(catalog.is_standalone, sources)):
            try:
                settings.require_named_sensors()
            except SettingsError as error:
                raise SettingsError(f"{error}; --topic can be {listed(sources)}") from None
    if absent := [topic for topic in settings.per_topic if not (topic in catalog or frames_of_pair(topic))]:
        notes.append(f"per_topic has settings for {listed(absent)}, which the recording does not contain")
    settings = with_stored_forms(replace(settings, topics=tuple(sources)), sources)
    return settings.without_contradictions(), sources


def with_stored_forms(settings: Settings, sources: Mapping[str, Source]) -> Settings:
    """The settings with `auto` resolved for each IMU that is not stored as ROS has it.

    Fusion and the audit take an IMU's order and convention from its settings.
    """
    per_topic = dict(settings.per_topic)
    for topic, source in sources.items():
        own = settings.for_topic(topic)
        for name, unusual in (("order", "wxyz"), ("convention", "ned_frd")):
            if source.kind is Kind.IMU and (getattr(own, name), getattr(source, name)) == ("auto", unusual):
                per_topic[topic] = {**per_topic.get(topic, {}), name: unusual}
    return replace(settings, per_topic=per_topic)


def listed(names: Iterable[str]) -> str:
    """The names, or the first of very many."""
    names = list(names)
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
