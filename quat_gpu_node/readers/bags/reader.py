"""A bag as one recording, whatever its format and however many files it has."""

from __future__ import annotations

import errno
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from quat_gpu_node.batch import Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import Decoder, describe
from quat_gpu_node.messages.definition import Definition, LimitError, all_fields
from quat_gpu_node.readers.bags.compression import decompress_messages
from quat_gpu_node.readers.bags.damage import DamageError
from quat_gpu_node.readers.bags.definitions import Definitions
from quat_gpu_node.readers.bags.files import BagFile, files_of, metadata_of, open_file
from quat_gpu_node.readers.bags.regroup import Query, regroup
from quat_gpu_node.readers.serialized import Messages
from quat_gpu_node.readers.source import (
    ALL_TIME,
    Block,
    Extras,
    Reader,
    ReadOptions,
    RecordedTopic,
    Span,
    UndecodableError,
)
from quat_gpu_node.text import counted

if TYPE_CHECKING:
    from mcap.records import Attachment, Metadata

_DEFINITIONS: WeakKeyDictionary[ReadOptions, Definitions] = WeakKeyDictionary()
"""Shared by the bags of one run, so that its `msg_paths` are searched once."""


class BagReader(Reader):
    """A ROS 1 or ROS 2 bag: a folder, its `metadata.yaml`, or a bare file."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path)
        for msg_path in options.msg_paths:
            if not msg_path.exists():
                raise InputError(f"the --msg-path {msg_path} does not exist")
        self._definitions = _DEFINITIONS.setdefault(options, Definitions(options.msg_paths))
        self._files: list[BagFile] = []
        with ExitStack() as self._scratch, _reading(path):
            self._open_files(files_of(path, self.report))
            self._scratch = self._scratch.pop_all()
        self.topics = self._merged(t for s in self._files for t in s.channels.values())
        self.start_ns = min((s.start_ns for s in self._files if s.start_ns is not None), default=None)
        self.end_ns = max((s.end_ns for s in self._files if s.end_ns is not None), default=None)

    def definition(self, topic: str) -> Definition:
        try:
            return self._definitions.of(self.topics[topic])
        except LimitError:
            raise
        except InputError as error:
            raise UndecodableError(str(error)) from error

    def describe(self, topic: str, field: str) -> Source:
        return self._decoder(topic, field, {}).source

    def read(
        self,
        sources: Mapping[str, Source],
        span: Span = ALL_TIME,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        decoders = {
            topic: self._decoder(topic, source.field, extras(source) if extras else {}).for_another_topic()
            for topic, source in sources.items()
            if topic in self.topics and self.topics[topic].count != 0
        }
        malformed: Counter[str] = Counter()
        names = [name for name in self.topics if name in decoders or name in passthrough]
        lists = {name for name in decoders if sources[name].many}
        runs = self._read_files(names, span, bool(passthrough))
        for messages in regroup(runs, names, lists, len(decoders)):
            samples = {
                name: decoder.decode(messages[name]) for name, decoder in decoders.items() if name in messages
            }
            malformed.update({name: decoded.malformed for name, decoded in samples.items()})
            yield Block(self, samples, {name: part for name, part in messages.items() if name in passthrough})
        for name, count in (+malformed).items():
            self.report(f"{name}: {counted(count, 'malformed message')} ({decoders[name].last_fault})")

    def attachments(self) -> Iterator[Attachment | Metadata]:
        with _reading(self.path):
            for file in self._files:
                yield from file.attachments()
            yield from metadata_of(self.path)

    def __exit__(self, *_: object) -> None:
        self._scratch.close()

    def _decoder(self, topic: str, field: str, extras: Mapping[str, str]) -> Decoder:
        definition, encoding = self.definition(topic), self.topics[topic].encoding
        source = describe(definition, field)  # A type without an orientation is not undecodable.
        return _shared_decoder(definition, source.field, encoding, *extras.items())

    def _report_of_file(self, name: str, loss: str) -> None:
        self.report(f"{name}: {loss}")

    def _scratch_file(self) -> Path:
        return Path(self._scratch.enter_context(TemporaryDirectory(prefix="quat-gpu-")), "bag")

    def _open_files(self, files: list[Path]) -> None:
        refusals = []
        for file in files:
            name = file.name if file.name.isprintable() else repr(file.name)
            try:
                self._files.append(open_file(file, partial(self._report_of_file, name), self._scratch_file))
            except DamageError as error:
                refusals.append(f"{name} {error}")
                self.report(f"{name} {error}, so its messages are left out")
        if not self._files:
            raise InputError(f"cannot read {self.path}: {refusals[0]}")

    def _merged(self, channels: Iterable[RecordedTopic]) -> dict[str, RecordedTopic]:
        """Merge the channels of each name into one topic. If their types differ, `_worth` chooses."""
        topics: dict[str, RecordedTopic] = {}
        for channel in channels:
            known = topics.get(channel.name)
            if known and _same_type(known, channel):
                count = None if known.count is None or channel.count is None else known.count + channel.count
                latched = known.latched or channel.latched
                topics[known.name] = replace(known if known.schema else channel, count=count, latched=latched)
            elif not known or self._worth(channel) > self._worth(known):
                topics[channel.name] = channel
        return topics

    def _worth(self, channel: RecordedTopic) -> tuple[bool, bool]:
        """A channel's rank: whether it has messages, then whether they hold a quaternion."""
        with suppress(InputError):
            fields = all_fields(self._definitions.of(channel)).values()
            return channel.count != 0, any(field.type_name.endswith("/Quaternion") for field in fields)
        return channel.count != 0, False

    def _read_files(self, names: list[str], span: Span, with_publish_info: bool) -> Iterator[Messages]:
        """Runs of these topics' messages, whose `channels` index `names`."""
        numbers = {name: number for number, name in enumerate(names)}
        self.progress, done, total = 0.0, 0, sum(file.size for file in self._files)
        with _reading(self.path):
            for file in self._files:
                wanted = {id_: t for id_, t in file.channels.items() if t.name in numbers and self._fits(t)}
                query = Query({id_: numbers[t.name] for id_, t in wanted.items()}, span, with_publish_info)
                is_cdr = all(channel.encoding == "cdr" for channel in wanted.values())
                for messages, fraction in file.read(query) if wanted else ():
                    self.progress = (done + fraction * file.size) / total
                    yield from decompress_messages(messages, names, self.report) if is_cdr else [messages]
                done += file.size
        self.progress = 1.0

    def _fits(self, channel: RecordedTopic) -> bool:
        """Whether a channel's messages can be decoded as its topic's. Those that cannot are a loss."""
        topic = self.topics[channel.name]
        fits = _same_type(channel, topic)
        if fits and channel.schema not in ("", topic.schema):
            with suppress(InputError):
                fits = self._definitions.of(channel) == self._definitions.of(topic)
        if not fits and channel.count != 0:
            self.report(
                f"{topic.name!r} also has messages of another definition, {channel.type_name!r}, "
                "which are left out"
            )
        return fits


@lru_cache(maxsize=64)
def _shared_decoder(definition: Definition, field: str, encoding: str, *extras: tuple[str, str]) -> Decoder:
    try:
        return Decoder(definition, field=field, encoding=encoding, extras=dict(extras))
    except InputError as error:
        raise UndecodableError(str(error)) from error


def _same_type(one: RecordedTopic, other: RecordedTopic) -> bool:
    return (one.type_name, one.encoding) == (other.type_name, other.encoding)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise InputError(
                f"not enough space to unpack {path} in {gettempdir()}: set TMPDIR to a larger disk"
            ) from error
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
