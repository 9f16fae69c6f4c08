"""Which files make up a bag, and of what format each is."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, pairwise, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from quat_gpu_node.batch import NS_PER_SECOND
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags.compression import ZSTD_MAGIC, decompress_file, first_bytes
from quat_gpu_node.readers.bags.damage import DamageError, Report
from quat_gpu_node.readers.serialized import rosbag2_record

if TYPE_CHECKING:
    from mcap.records import Metadata

    from quat_gpu_node.readers.bags.chunked_file import ChunkedFile
    from quat_gpu_node.readers.bags.sqlite import SqliteFile

BagFile: TypeAlias = "ChunkedFile | SqliteFile"
METADATA = "metadata.yaml"
MAX_METADATA_BYTES = 8 << 20
MAX_METADATA_NESTING = 32
"""Past this depth or `MAX_METADATA_BYTES`, a bag's files are found by their names instead."""
MAX_SPLIT_GAP_NS = 2 * NS_PER_SECOND
"""The longest pause between two files of one split bag."""
MAGICS = {"mcap": b"\x89MCAP0\r\n", "sqlite3": b"SQLite format 3\0", "ros1": b"#ROSBAG V"}
SUFFIX = re.compile(r"\.(mcap|db3|bag)(?:(?<=bag)\.active)?(?:\.zstd?)?$", re.IGNORECASE)
_ZSTD_SUFFIX = re.compile(r"\.zstd?$")
_DATE = re.compile(r"\d{4}([-_]\d\d){5}")
# How a recorder names the files of a split bag: since Lyrical; and before it, where ROS 1 adds a date.
_SPLIT_NAMES = (
    re.compile(r"(?P<number>\d{1,18})_(?P<series>.*)_\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d"),
    re.compile(r"(?P<series>.*?)(?:_?\d{4}(?:-\d\d){5})?_(?P<number>\d{1,18})"),
)


@dataclass
class BagFiles:
    """The files of one bag."""

    files: list[Path]
    """In recorded order."""
    missing: list[str]
    """A damage message for each file of the bag that is missing."""
    owns_folder: bool = False
    """The folder is this bag: it has the bag's metadata, or has the bag's name and holds no other."""
    is_listed: bool = False
    """The folder's metadata lists its files."""


class _FileName(NamedTuple):
    """The parts of a file's name, in the order in which split files sort."""

    series: str
    suffix: str
    date: str
    number: int
    """-1 if it has none."""
    path: Path


def is_bag(path: str | os.PathLike[str]) -> bool:
    """Whether this is for `BagReader`: a folder, its `metadata.yaml`, or a file that starts as a bag does."""
    path = Path(path)
    try:
        return path.is_dir() or (path.is_file() and (path.name == METADATA or format_of(path)[0] is not None))
    except OSError:
        return False


def format_of(path: Path) -> tuple[str | None, bool]:
    """A file's key in `MAGICS`, if any, and whether the whole file is compressed."""
    with path.open("rb") as file:
        head = file.read(16)
    compressed = head.startswith(ZSTD_MAGIC)
    if compressed:
        head = first_bytes(path, 16)
    return next((name for name, magic in MAGICS.items() if head.startswith(magic)), None), compressed


def open_file(file: Path, report: Report, scratch_file: Callable[[], Path]) -> BagFile:
    """Each reader is imported only when needed, as start-up is most of a small bag's time."""
    kind, compressed = format_of(file)
    if kind is None:
        empty = not file.stat().st_size
        raise DamageError(
            "is empty" if empty else "does not have the header of an MCAP, sqlite3 or ROS 1 bag"
        )
    if compressed:
        source, file = file, scratch_file()
        decompress_file(source, file, report)
    if kind == "mcap":
        from quat_gpu_node.readers.bags.mcap import McapFile

        return McapFile(file, report)
    if kind == "ros1":
        from quat_gpu_node.readers.bags.ros1 import Ros1File

        return Ros1File(file, report)
    from quat_gpu_node.readers.bags.sqlite import SqliteFile

    return SqliteFile(file, report, scratch_file)


def files_of(path: Path, report: Report) -> list[Path]:
    """The files of the bag at a path, in recorded order."""
    if path.is_file() and path.name != METADATA:
        return [path]
    folder = path.parent if path.is_file() else path
    bags = bags_in(folder, [file.name for file in folder.iterdir() if file.is_file()])
    if not any(bag.files for bag in bags):
        raise InputError(f"{folder} contains no .mcap, .db3 or .bag file of a recording")
    if len(bags) > 1 and not bags[0].owns_folder:
        first, second = (bag.files[0].name for bag in bags[:2])
        raise InputError(
            f"{folder} contains several recordings, such as {first!r} and {second!r}: name one of them"
        )
    if not bags[0].is_listed and (folder / METADATA).is_file():
        report(f"{METADATA} cannot be read, so a missing file would not be noticed")
    for sentence in bags[0].missing:
        report(sentence)
    return bags[0].files


def metadata_of(path: Path) -> Iterator[Metadata]:
    """The `metadata.yaml` of the bag at a path, if it has one, as the record that an MCAP file has for it."""
    file = path if path.name == METADATA else path / METADATA
    if file.is_file():
        with file.open("rb") as stream:
            yield rosbag2_record(stream.read(MAX_METADATA_BYTES).decode(errors="replace"))


def bags_in(folder: Path, names: Iterable[str]) -> list[BagFiles]:
    """The bags that a folder's files of these names make up. The one that its metadata lists comes first."""
    listed = _listed(folder / METADATA)
    # Packing or unpacking may have been interrupted. Of two twins, the listed one is whole, else the plain.
    ranked = sorted(names, key=lambda name: (name in listed, -len(name)))
    present = {_ZSTD_SUFFIX.sub("", name): folder / name for name in ranked}
    wanted = dict.fromkeys(_ZSTD_SUFFIX.sub("", name) for name in listed)
    missing = [f"{METADATA} lists {name!r}, which is missing" for name in wanted if name not in present]
    own = [present.pop(name) for name in wanted if name in present]
    others = sorted(_parse(path) for name, path in present.items() if SUFFIX.search(name) and name[0] != ".")
    if own:
        # A recorder that died may have begun files that it never listed.
        last = _parse(own[-1])
        later = [name for name in others if name[:2] == last[:2] and name.number > last.number]
        tail = next(_split_bags([last, *later], last.series))
        taken = set(tail.files)
        strays = (name.path.name for name in later if name.path not in taken)
        tail.missing += (
            f"{name!r} is not listed in {METADATA} and does not continue the recording, so it is left out"
            for name in strays
        )
        rest = _split_bags([name for name in others if name.path not in taken], "")
        return [
            BagFiles(own + tail.files[1:], missing or tail.missing, owns_folder=True, is_listed=True),
            *rest,
        ]
    name = folder.resolve().name
    bags = list(_split_bags(others, name))
    if len(bags) < 2 and (listed or _is_rosbag2_metadata(folder / METADATA)):
        bag = bags[0] if bags else BagFiles([], [])
        return [BagFiles(bag.files, missing + bag.missing, owns_folder=True, is_listed=bool(listed))]
    if len(bags) == 1 and others[0].series == name and others[0].number >= 0:
        bags[0].owns_folder = True
    return bags


def _split_bags(names: list[_FileName], folder_name: str) -> Iterator[BagFiles]:
    """Sorted files, joined where both names and times show that one recorder wrote them in a row."""
    start = 0
    while start < len(names):
        following = (names[index] for index in range(start + 1, len(names)))
        parts = [names[start], *_continuation(names[start], following, folder_name)]
        missing = [
            f"the split bag is missing a file between {one.path.name!r} and {other.path.name!r}"
            for one, other in pairwise(parts)
            if other.number > one.number + 1
        ]
        yield BagFiles([part.path for part in parts], missing)
        start += len(parts)


def _continuation(first: _FileName, following: Iterable[_FileName], folder_name: str) -> Iterator[_FileName]:
    """The files that belong to the same split bag as `first`. An empty file is judged by its name.

    The numbers must start at 0, or the names must have a recorder's date or be those of their folder. Each
    file must start within `MAX_SPLIT_GAP_NS` of the last one's end. Where numbers are missing, the gap may
    be twice as long as those files would have been.
    """
    # People number files too, but from 1 or with a date, and seldom after their folder.
    from_recorder = first.number == 0 or bool(first.date)
    if first.number < 0 or not (from_recorder or first.series == folder_name):
        return
    last = timed = first
    longest_ns = 0
    for name in following:
        if name[:2] != last[:2] or name.number <= last.number:
            return
        if name.number > last.number + 1 and last is first and not from_recorder:
            return
        try:
            before, span = _span(timed.path), _span(name.path)
        except (OSError, InputError):
            return
        if before and span:
            longest_ns = max(longest_ns, before[1] - before[0])
            lost_ns = 2 * longest_ns * (name.number - timed.number - 1)
            gap_ns = span[0] - before[1]
            # Log times may be a little out of order, but two robots' logs overlap for most of their length.
            if not -MAX_SPLIT_GAP_NS <= gap_ns <= MAX_SPLIT_GAP_NS + lost_ns or 2 * span[0] <= sum(before):
                return
        last, timed = name, name if span else timed
        yield name


def _span(path: Path) -> tuple[int, int] | None:
    """A file's first and last log time; None if it has no message that can be read."""
    stat = path.stat()
    return _read_span(path.absolute(), stat.st_size, stat.st_mtime_ns) if path.is_file() else None


@lru_cache(1 << 14)
def _read_span(path: Path, *_version: int) -> tuple[int, int] | None:
    with TemporaryDirectory(prefix="quat-gpu-") as scratch, suppress(DamageError):
        numbers = count()
        file = open_file(path, lambda _: None, lambda: Path(scratch, str(next(numbers))))
        if file.start_ns is not None:
            return file.start_ns, file.end_ns or file.start_ns
    return None


def _parse(path: Path) -> _FileName:
    suffix = SUFFIX.search(path.name)
    stem = path.name[: suffix.start()] if suffix else path.name
    split, date = _SPLIT_NAMES[0].fullmatch(stem) or _SPLIT_NAMES[1].fullmatch(stem), _DATE.search(stem)
    series, number = (split["series"], int(split["number"])) if split else (stem, -1)
    return _FileName(series, suffix[1].lower() if suffix else "", date[0] if date else "", number, path)


def _is_rosbag2_metadata(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"rosbag2_bagfile_information" in file.read(4096)


def _listed(metadata: Path) -> dict[str, None]:
    """The names that the metadata lists, without their folders, so that none can lead out of the bag's."""
    if not metadata.is_file():
        return {}
    import yaml

    with metadata.open("rb") as file, suppress(yaml.YAMLError):
        # Events, since building the document lets a few aliases take all memory.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        events, depth = yaml.parse(file.read(MAX_METADATA_BYTES), loader), 0
        for event in events:
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_METADATA_NESTING:
                break
            is_key = depth == 2 and getattr(event, "value", "") == "relative_file_paths"
            if is_key and isinstance(next(events), yaml.SequenceStartEvent):
                paths = takewhile(bool, (getattr(event, "value", "") for event in events))
                return {re.split(r"[/\\]", path)[-1]: None for path in paths}
    return {}
