"""A bag as one recording, whatever its format and however many files it has."""

from __future__ import annotations

import errno
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING

from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import Definition, all_fields
from quat_gpu_node.readers.bags.blocks import coalesce
from quat_gpu_node.readers.bags.compression import are_compressed, decompress_file, decompress_messages
from quat_gpu_node.readers.bags.files import files_of, format_of
from quat_gpu_node.readers.bags.storage import ALL_TIME, Block, DamageError, Report, Selection, Storage
from quat_gpu_node.readers.recording import Recording, Topic

if TYPE_CHECKING:
    from mcap.records import Attachment, Metadata

    from quat_gpu_node.readers.bags.definitions import Definitions

MAX_DAMAGE_SENTENCES = 50


def open_bag(path: str | os.PathLike[str], msg_paths: Iterable[str | os.PathLike[str]] = ()) -> Recording:
    """Open a ROS 1 or ROS 2 bag: a folder, its `metadata.yaml`, or a bare file.

    `msg_paths` are `.msg` files, packages or workspaces that define the types which the bag does not.
    """
    return Bag(Path(path), [Path(msg_path) for msg_path in msg_paths])


class Bag:
    """A `Recording` over the files of one bag."""

    def __init__(self, path: Path, msg_paths: list[Path]) -> None:
        for msg_path in msg_paths:
            if not msg_path.exists():
                raise InputError(f"the --msg-path {msg_path} does not exist")
        self.damage: list[str] = []
        self.progress = 0.0
        self._path = path
        self._msg_paths = msg_paths
        self._storages: list[Storage] = []
        self._sizes: list[int] = []
        with ExitStack() as self._scratch, _reading(path):
            self._open_files(files_of(path, self._report))
            self._scratch = self._scratch.pop_all()
        self.topics: Mapping[str, Topic] = self._merged(
            t for s in self._storages for t in s.channels.values()
        )
        self.start_ns = min((s.start_ns for s in self._storages if s.start_ns is not None), default=None)

    def definition(self, topic: str) -> Definition:
        """The topic's message definition. Raises `InputError`, saying how to supply a missing one."""
        return self._definitions.of(self.topics[topic])

    def read(
        self,
        topics: Collection[str],
        start_ns: int | None = None,
        end_ns: int | None = None,
        *,
        sent: bool = False,
    ) -> Iterator[Block]:
        """Blocks of bounded size, in file order, of the messages logged in [start_ns, end_ns]."""
        earliest, latest = ALL_TIME
        start_ns = earliest if start_ns is None else min(max(start_ns, earliest), latest)
        end_ns = latest if end_ns is None else min(max(end_ns, earliest), latest)
        self.progress = 0.0
        with _reading(self._path):
            yield from coalesce(self._decompressed(self._stored(topics, start_ns, end_ns, sent)))
        self.progress = 1.0

    def enclosures(self) -> Iterator[Attachment | Metadata]:
        """What the bag holds beside its messages."""
        with _reading(self._path):
            for storage in self._storages:
                yield from storage.enclosures()

    def close(self) -> None:
        """Remove any scratch copies."""
        self._scratch.close()

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _definitions(self) -> Definitions:
        from quat_gpu_node.readers.bags.definitions import Definitions

        return Definitions(self._msg_paths)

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
                self._storages.append(self._open_file(file, partial(self._report, file=name)))
                self._sizes.append(file.stat().st_size)
            except DamageError as error:
                refusals.append(f"{name} {error}")
                self._report(f"{name} {error}, so its messages are left out")
        if not self._storages:
            raise InputError(f"cannot read {self._path}: {refusals[0]}")

    def _open_file(self, file: Path, report: Report) -> Storage:
        """Each reader is imported only when needed, as start-up is most of a small bag's time."""
        kind, compressed = format_of(file)
        if kind is None:
            empty = not file.stat().st_size
            raise DamageError("is empty" if empty else "does not start as an MCAP, sqlite3 or ROS 1 bag does")
        if compressed:
            source, file = file, self._scratch_file()
            decompress_file(source, file, report)
        if kind == "mcap":
            from quat_gpu_node.readers.bags.mcap_file import McapFile

            return McapFile(file, report)
        if kind == "ros1":
            from quat_gpu_node.readers.bags.ros1_file import Ros1File

            return Ros1File(file, report)
        from quat_gpu_node.readers.bags.sqlite_file import SqliteFile

        return SqliteFile(file, report, self._scratch_file)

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
            fields = all_fields(self._definitions.of(channel)).values()
            return channel.count != 0, any(field.type_name.endswith("/Quaternion") for field in fields)
        return channel.count != 0, False

    def _stored(self, topics: Collection[str], start_ns: int, end_ns: int, sent: bool) -> Iterator[Block]:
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
                fits = self._definitions.of(channel) == self._definitions.of(topic)
        if not fits and channel.count != 0:
            self._report(
                f"{topic.name!r} has messages of another definition, {channel.type_name!r}, left out"
            )
        return fits

    def _decompressed(self, blocks: Iterable[Block]) -> Iterator[Block]:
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
