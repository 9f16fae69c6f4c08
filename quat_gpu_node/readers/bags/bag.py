"""A bag as one recording, whatever its format and however many files it has."""

from __future__ import annotations

import errno
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING

from quat_gpu_node.columns import Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import Decoder, describe
from quat_gpu_node.messages.definition import Definition, LimitError, all_fields
from quat_gpu_node.readers.bags.blocks import coalesce
from quat_gpu_node.readers.bags.compression import are_compressed, decompress_messages
from quat_gpu_node.readers.bags.files import files_of, open_file
from quat_gpu_node.readers.bags.pieces import pieces
from quat_gpu_node.readers.bags.storage import Block as ByTopic
from quat_gpu_node.readers.bags.storage import DamageError, Selection, Storage
from quat_gpu_node.readers.source import (
    ALL_TIME,
    Block,
    Extras,
    Reader,
    ReadOptions,
    Span,
    Topic,
    UndecodableError,
)

if TYPE_CHECKING:
    from mcap.records import Attachment, Metadata

MAX_DAMAGE_SENTENCES = 50


class Bag(Reader):
    """A ROS 1 or ROS 2 bag: a folder, its `metadata.yaml`, or a bare file."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path)
        for msg_path in options.msg_paths:
            if not msg_path.exists():
                raise InputError(f"the --msg-path {msg_path} does not exist")
        self._options = options
        self._storages: list[Storage] = []
        self._sizes: list[int] = []
        with ExitStack() as self._scratch, _reading(path):
            self._open_files(files_of(path, self._report))
            self._scratch = self._scratch.pop_all()
        self.topics = self._merged(t for s in self._storages for t in s.channels.values())
        self.start_ns = min((s.start_ns for s in self._storages if s.start_ns is not None), default=None)

    def definition(self, topic: str) -> Definition:
        try:
            return self._options.definitions.of(self.topics[topic])
        except LimitError:
            raise
        except InputError as error:
            raise UndecodableError(str(error)) from error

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
        span: Span = ALL_TIME,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        decoders = {
            topic: self._decoder(topic, source, extras(source) if extras else {})
            for topic, source in sources.items()
            if topic in self.topics and self.topics[topic].count != 0
        }
        malformed: Counter[str] = Counter()
        blocks = self.messages({*decoders, *passthrough}, span, sent=bool(passthrough))
        for messages in (piece for block in blocks for piece in pieces(block, sources)):
            samples = {
                name: decoder.decode(messages[name]) for name, decoder in decoders.items() if name in messages
            }
            malformed.update({name: decoded.malformed for name, decoded in samples.items()})
            yield Block(self, samples, {name: part for name, part in messages.items() if name in passthrough})
        for name, count in (+malformed).items():
            self._report(f"{name}: {count:,} malformed message(s) gave no row ({decoders[name].last_fault})")

    def messages(
        self, topics: Collection[str], span: Span = ALL_TIME, sent: bool = False
    ) -> Iterator[ByTopic]:
        """Blocks of bounded size, in file order, of the serialized messages."""
        self.progress = 0.0
        with _reading(self.path):
            yield from coalesce(self._decompressed(self._stored(topics, *span, sent)))
        self.progress = 1.0

    def attachments(self) -> Iterator[Attachment | Metadata]:
        with _reading(self.path):
            for storage in self._storages:
                yield from storage.enclosures()

    def close(self) -> None:
        self._scratch.close()

    def _decoder(self, topic: str, source: Source, extras: Mapping[str, str]) -> Decoder:
        encoding = self.topics[topic].encoding
        return Decoder(self.definition(topic), field=source.field, encoding=encoding, extras=extras)

    def _report(self, sentence: str, file: str = "") -> None:
        sentence = f"{file}: {sentence}" if file else sentence
        if len(self.damage) >= MAX_DAMAGE_SENTENCES:
            sentence = "there is more damage than is listed here"
        if sentence not in self.damage:
            self.damage.append(sentence)

    def _scratch_file(self) -> Path:
        return Path(self._scratch.enter_context(TemporaryDirectory(prefix="quat-gpu-")), "storage")

    def _open_files(self, files: list[Path]) -> None:
        refusals = []
        for file in files:
            name = file.name if file.name.isprintable() else repr(file.name)
            try:
                self._storages.append(open_file(file, partial(self._report, file=name), self._scratch_file))
                self._sizes.append(file.stat().st_size)
            except DamageError as error:
                refusals.append(f"{name} {error}")
                self._report(f"{name} {error}, so its messages are left out")
        if not self._storages:
            raise InputError(f"cannot read {self.path}: {refusals[0]}")

    def _merged(self, channels: Iterable[Topic]) -> dict[str, Topic]:
        """One topic for all the channels of a name. The first that is most worth reading decides its type."""
        topics: dict[str, Topic] = {}
        for channel in channels:
            known = topics.get(channel.name)
            if known and _same_type(known, channel):
                count = None if known.count is None or channel.count is None else known.count + channel.count
                latched = known.latched or channel.latched
                topics[known.name] = replace(known if known.schema else channel, count=count, latched=latched)
            elif not known or self._worth(channel) > self._worth(known):
                topics[channel.name] = channel
        return topics

    def _worth(self, channel: Topic) -> tuple[bool, bool]:
        """Whether it has messages, and whether they hold a quaternion."""
        with suppress(InputError):
            fields = all_fields(self._options.definitions.of(channel)).values()
            return channel.count != 0, any(field.type_name.endswith("/Quaternion") for field in fields)
        return channel.count != 0, False

    def _stored(self, topics: Collection[str], start_ns: int, end_ns: int, sent: bool) -> Iterator[ByTopic]:
        done, total = 0, sum(self._sizes)
        for storage, size in zip(self._storages, self._sizes, strict=True):
            wanted = {
                id_: t.name for id_, t in storage.channels.items() if t.name in topics and self._fits(t)
            }
            for block, fraction in storage.read(Selection(wanted, start_ns, end_ns, sent)) if wanted else ():
                self.progress = (done + fraction * size) / total
                yield block
            done += size

    def _fits(self, channel: Topic) -> bool:
        """Whether a channel's messages can be decoded as its topic's. Those that cannot are a loss."""
        topic = self.topics[channel.name]
        fits = _same_type(channel, topic)
        if fits and channel.schema not in ("", topic.schema):
            with suppress(InputError):
                fits = self._options.definitions.of(channel) == self._options.definitions.of(topic)
        if not fits and channel.count != 0:
            self._report(
                f"{topic.name!r} has messages of another definition, {channel.type_name!r}, left out"
            )
        return fits

    def _decompressed(self, blocks: Iterable[ByTopic]) -> Iterator[ByTopic]:
        for block in blocks:
            for topic in [
                t for t, m in block.items() if self.topics[t].encoding == "cdr" and are_compressed(m)
            ]:
                for messages in decompress_messages(topic, block.pop(topic), self._report):
                    yield {topic: messages}
            yield block


def _same_type(one: Topic, other: Topic) -> bool:
    return (one.type_name, one.encoding) == (other.type_name, other.encoding)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise InputError(f"no room to unpack {path} in {gettempdir()}: set TMPDIR") from error
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
