"""Which of a recording's topics are read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from quat_gpu_node.columns import Source
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.messages.meaning import SeveralQuaternionsError
from quat_gpu_node.offline.parts import Part, TablePart, UndecodableError
from quat_gpu_node.offline.request import Request
from quat_gpu_node.outputs.topics import is_default_name, is_output
from quat_gpu_node.settings import Settings

_MOST_LISTED = 40


class Survey(Request):
    """A request that takes whatever holds quaternions, such as `/tf`, if no topic is read by default."""


class Catalogue:
    """The topics of all the inputs."""

    def __init__(self, parts: Sequence[Part], namespace: str) -> None:
        self._namespace = namespace
        self._holders: dict[str, list[Part]] = {}
        for part in parts:
            for topic in part.types:
                self._holders.setdefault(topic, []).append(part)
        self._title = str(parts[0].path) if len({part.path for part in parts}) == 1 else "the recording"

    def __contains__(self, topic: object) -> bool:
        return topic in self._holders

    def full_name(self, name: str) -> str:
        """The name as the recording spells it; a relative one is tried in the node's namespace first."""
        bare = name.strip("/")
        spellings = [name if name.startswith("/") else f"{self._namespace}/{name}", f"/{bare}", bare]
        return next((spelling for spelling in spellings if spelling in self), spellings[0])

    def source(self, topic: str, field: str) -> Source:
        """What the topic holds, or an `InputError` that says why it cannot be read."""
        holders = self._holders[topic]
        first, *others = [part for part in holders if not part.is_empty(topic)] or holders[:1]
        source = first.describe(topic, field)
        for part in others:
            if part.describe(topic, field) != source:
                raise UndecodableError(
                    f"{topic} is {source.type_name} in {first.path}, but {part.types[topic]} in {part.path}"
                )
        return source

    def named(self, topic: str, field: str) -> Source:
        """As `source`, for a topic that the user asked for. An error lists those that would work."""
        if topic not in self:
            raise InputError(f"{self._title} has no topic {topic}; {self._alternatives()}")
        try:
            return self.source(topic, field)
        except UndecodableError:
            raise
        except InputError as error:
            raise InputError(f"{topic}: {error}; {self._alternatives()}") from None

    def defaults(self, settings: Settings, notes: list[str]) -> dict[str, Source]:
        """The topics that are read when none is named."""
        sources: dict[str, Source] = {}
        undecodable: dict[str, list[tuple[str, UndecodableError]]] = {}
        for topic, holders in self._holders.items():
            if self._is_empty(topic) or not is_default_name(topic, self):
                continue
            own_field = settings.per_topic.get(topic, {}).get("field")
            try:
                source = self.source(topic, own_field or settings.field)
            except UndecodableError as error:
                undecodable.setdefault(holders[0].types[topic], []).append((topic, error))
            except InputError as error:
                if own_field:
                    raise InputError(f"{topic}: {error}") from None
            else:
                named = topic in settings.per_topic or isinstance(holders[0], TablePart)
                if source.by_default or named or settings.field:
                    sources[topic] = source
        for skipped in undecodable.values():
            notes.append(f"skipped {listed(topic for topic, _ in skipped)}: {skipped[0][1]}")
        return sources

    def with_quaternions(self, settings: Settings, notes: list[str]) -> dict[str, Source]:
        """All the topics that hold quaternions, other than the node's own outputs."""
        sources = {}
        for topic in self._holders:
            try:
                if not (self._is_empty(topic) or is_output(topic, self)):
                    sources[topic] = self.source(topic, settings.for_topic(topic).field)
            except SeveralQuaternionsError as error:
                notes.append(f"skipped {topic}: {error}")
            except InputError as error:
                if settings.per_topic.get(topic, {}).get("field"):
                    raise InputError(f"{topic}: {error}") from None
        return sources

    def nothing_to_read(self, field: str) -> InputError:
        what = f"quaternion at field {field!r}" if field else "default topic"
        advice = self._alternatives()
        return InputError(
            f"{self._title}: {advice}" if advice is _NOTHING else f"{self._title} has no {what}; {advice}"
        )

    def _is_empty(self, topic: str) -> bool:
        return all(part.is_empty(topic) for part in self._holders[topic])

    def _alternatives(self) -> str:
        working = []
        for topic in self._holders:
            try:
                if not self._is_empty(topic):
                    working.append(f"{topic} ({self.source(topic, '').type_name})")
            except SeveralQuaternionsError:
                working.append(f"{topic} (with --field)")
            except InputError:
                continue
        return f"--topic can be {listed(working)}" if working else _NOTHING


_NOTHING = "there is no orientation here, as no message is known to hold a quaternion"


def select(request: Request, catalogue: Catalogue, notes: list[str]) -> tuple[Settings, dict[str, Source]]:
    """The settings, with `topics` as the recording spells them, and what each of those topics holds."""
    settings = request.settings.with_full_names(catalogue.full_name)
    if settings.topics:
        sources = {
            topic: catalogue.named(topic, settings.for_topic(topic).field) for topic in settings.topics
        }
    else:
        sources = catalogue.defaults(settings, notes)
        if not sources and isinstance(request, Survey):
            sources = catalogue.with_quaternions(settings, notes)
        if not sources:
            raise catalogue.nothing_to_read(settings.field)
        if len(sources) > 1:
            sources.pop(settings.relative_to, None)
        # A table is named by being given.
        if len(sources) > 1 and any(source.type_name != "table" for source in sources.values()):
            try:
                settings.require_named_sensors()
            except SettingsError as error:
                raise SettingsError(f"{error}; --topic can be {listed(sources)}") from None
    if absent := [topic for topic in settings.per_topic if topic not in catalogue]:
        notes.append(f"per_topic has settings for {listed(absent)}, which the recording does not hold")
    return replace(settings, topics=tuple(sources)).without_contradictions(), sources


def listed(names: Iterable[str]) -> str:
    """The names, or the first of very many."""
    names = list(names)
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
