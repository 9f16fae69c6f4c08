"""One input, bag or table, as blocks of samples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Protocol

from quat_gpu_node.columns import Array, Batch, Samples, Serialized, Source, Want
from quat_gpu_node.compute import Recipe, open_device
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import Decoder, Definition, describe
from quat_gpu_node.offline.pieces import pieces
from quat_gpu_node.offline.request import Request
from quat_gpu_node.readers.bags import is_bag, open_bag
from quat_gpu_node.readers.recording import Recording

Span = tuple[int | None, int | None]
"""The first and last log time to read."""
Extras = Callable[[Source], Mapping[str, str]]
"""The further columns to decode of each kind of message."""


@dataclass(slots=True)
class Block:
    """A stretch of a recording, on its way through the stages."""

    part: Part
    samples: dict[str, Samples]
    originals: dict[str, Serialized] = field(default_factory=dict)
    batches: list[Batch] = field(default_factory=list)


class Part(Protocol):
    """One of the inputs that together make the recording."""

    path: Path
    start_ns: int | None
    types: Mapping[str, str]
    """Each topic's type name."""

    @property
    def progress(self) -> float: ...

    @property
    def damage(self) -> list[str]: ...

    def is_empty(self, topic: str) -> bool:
        """Whether the topic is known to have no message."""

    def describe(self, topic: str, field: str) -> Source:
        """What the topic holds, or an `InputError` that says why it cannot be read."""

    def read(
        self,
        sources: Mapping[str, Source],
        span: Span,
        originals: Collection[str],
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        """The samples of those `sources` that it has, and the bytes of the `originals`."""


class UndecodableError(InputError):
    """A topic may hold an orientation, but its messages cannot be decoded."""


class BagPart:
    """A `Part` for a bag. `definitions` is shared, as parsing them outlasts reading a small bag."""

    def __init__(
        self, path: Path, recording: Recording, definitions: dict[tuple[str, ...], Definition]
    ) -> None:
        self.path, self.recording, self.start_ns = path, recording, recording.start_ns
        self.types: Mapping[str, str] = {name: topic.type_name for name, topic in recording.topics.items()}
        self._definitions = definitions
        self._malformed: dict[str, str] = {}

    @property
    def progress(self) -> float:
        return self.recording.progress

    @property
    def damage(self) -> list[str]:
        return [*self.recording.damage, *self._malformed.values()]

    def is_empty(self, topic: str) -> bool:
        return self.recording.topics[topic].count == 0

    def definition(self, topic: str) -> Definition:
        key = self.recording.topics[topic].definition_key
        if key not in self._definitions:
            try:
                self._definitions[key] = self.recording.definition(topic)
            except InputError as error:
                raise UndecodableError(str(error)) from error
        return self._definitions[key]

    def describe(self, topic: str, field: str) -> Source:
        source = describe(self.definition(topic), field)
        try:
            self._decoder(topic, source, {})
        except InputError as error:
            raise UndecodableError(str(error)) from error
        return source

    def read(
        self,
        sources: Mapping[str, Source],
        span: Span,
        originals: Collection[str],
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        decoders = {
            topic: self._decoder(topic, source, extras(source) if extras else {})
            for topic, source in sources.items()
            if topic in self.types and not self.is_empty(topic)
        }
        malformed: Counter[str] = Counter()
        blocks = self.recording.read({*decoders, *originals}, *span, sent=bool(originals))
        for messages in (piece for block in blocks for piece in pieces(block, sources)):
            samples = {
                name: decoder.decode(messages[name]) for name, decoder in decoders.items() if name in messages
            }
            for name, decoded in samples.items():
                if decoded.malformed:
                    malformed[name] += decoded.malformed
                    count, fault = malformed[name], decoders[name].last_fault
                    self._malformed[name] = f"{name}: {count:,} malformed message(s) gave no row ({fault})"
            yield Block(self, samples, {name: part for name, part in messages.items() if name in originals})

    def _decoder(self, topic: str, source: Source, extras: Mapping[str, str]) -> Decoder:
        return Decoder(
            self.definition(topic),
            field=source.field,
            encoding=self.recording.topics[topic].encoding,
            extras=extras,
        )


class TablePart:
    """A `Part` for one topic of a text table."""

    def __init__(self, path: Path, request: Request, topic: str | None, notes: list[str]) -> None:
        from quat_gpu_node.readers.tables import Table, open_table

        def quat_from_matrix(matrices: Array) -> Array:
            return open_device(request.settings.device).process_matrices(matrices, Recipe(), Want.QUAT).quat

        settings = request.settings.with_full_names(lambda name: "/" + name.lstrip("/"))

        @cache
        def opened(order: str, field: str) -> Table:
            return open_table(
                path,
                request.columns,
                order=order,
                field=field,
                topic=topic,
                quat_from_matrix=quat_from_matrix,
            )

        # The settings help to find the columns, but only the table knows its topic, and so its own settings.
        own = settings.for_topic(topic) if topic else settings
        self._table = opened(own.order, own.field)
        if self._table.topic in settings.topics or not settings.topics:
            own = settings.for_topic(self._table.topic)
            self._table = opened(own.order, own.field)
        self.path, self.start_ns = path, self._table.start_ns
        self.types: Mapping[str, str] = {self._table.topic: self._table.source.type_name}
        notes += self._table.notes

    @property
    def progress(self) -> float:
        return self._table.progress

    @property
    def damage(self) -> list[str]:
        return self._table.damage

    def is_empty(self, topic: str) -> bool:
        return False

    def describe(self, topic: str, field: str) -> Source:
        return self._table.source

    def read(
        self,
        sources: Mapping[str, Source],
        span: Span,
        originals: Collection[str],
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        start_ns, end_ns = span
        for samples in self._table.read() if self._table.topic in sources else ():
            if start_ns is not None:
                samples = samples.take(samples.log_time_ns >= start_ns)
            if end_ns is not None:
                samples = samples.take(samples.log_time_ns <= end_ns)
            yield Block(self, {self._table.topic: samples})


def open_parts(request: Request, stack: ExitStack, notes: list[str]) -> list[Part]:
    """The inputs in the order given. `stack` closes them."""
    parts: list[Part] = []
    definitions: dict[tuple[str, ...], Definition] = {}
    for path in request.paths:
        if is_bag(path):
            parts.append(BagPart(path, stack.enter_context(open_bag(path, request.msg_paths)), definitions))
        else:
            topics: list[str | None] = ["/" + name.lstrip("/") for name in request.settings.topics]
            tables = (TablePart(path, request, topic, notes) for topic in topics or [None])
            parts += {tuple(table.types): table for table in tables}.values()
    if request.columns is not None and not any(isinstance(part, TablePart) for part in parts):
        raise InputError("--columns picks the quaternion among a table's columns; in a bag, --field does")
    return parts
