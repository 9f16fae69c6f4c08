"""Which files make up a bag, and of what format each is."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags.compression import ZSTD_MAGIC, first_bytes
from quat_gpu_node.readers.bags.storage import Report

METADATA = "metadata.yaml"
MAX_METADATA_BYTES = 8 << 20
MAX_METADATA_NESTING = 32
MAGICS = {"mcap": b"\x89MCAP0\r\n", "sqlite3": b"SQLite format 3\0", "ros1": b"#ROSBAG V"}
SUFFIX = re.compile(r"\.(mcap|db3|bag(\.active)?)(\.zstd?)?$", re.IGNORECASE)
ZSTD_SUFFIX = re.compile(r"\.zstd?$")
# How the parts of a split recording are named: since Lyrical; and before it, where ROS 1 adds a date.
PARTS = (
    re.compile(r"(?P<number>\d{1,18})_(?P<series>.*)_\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d"),
    re.compile(r"(?P<series>.*?)(?:_?\d{4}(?:-\d\d){5})?_(?P<number>\d{1,18})"),
)


def is_bag(path: str | os.PathLike[str]) -> bool:
    """Whether this is for `open_bag`: a folder, its `metadata.yaml`, or a file that starts as a bag does."""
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


def files_of(path: Path, report: Report) -> list[Path]:
    """The files of the bag at a path, in recorded order."""
    if path.is_file() and path.name != METADATA:
        return [path]
    folder = path.parent if path.is_file() else path
    listed = _listed(folder / METADATA, report)
    # Packing or unpacking may have been interrupted. Of two twins, the listed one is whole, else the plain.
    files = sorted(folder.iterdir(), key=lambda file: (file.name in listed, -len(file.name)))
    present = {_plain(file.name): file for file in files if file.is_file()}
    parts = sorted(
        (name for name in present if SUFFIX.search(name) and name[0] != "."), key=series_and_number
    )
    names = [_plain(name) for name in listed]
    if names:
        for name in names:
            if name not in present:
                report(f"{METADATA} lists {name!r}, which is missing")
        # A recorder that died may have begun parts that it never listed.
        series, last = series_and_number(names[-1])
        later = [name for name in parts if (series, last) < series_and_number(name) < (series, 2**63)]
        names = [name for name in dict.fromkeys(names + (later if last >= 0 else [])) if name in present]
    if not names:
        names = parts
        _check_one_series(folder, names, report)
    if not names:
        raise InputError(f"{folder} holds no .mcap, .db3 or .bag file of a recording")
    return [present[name] for name in names]


def _plain(name: str) -> str:
    return ZSTD_SUFFIX.sub("", name)


def series_and_number(name: str) -> tuple[str, int]:
    stem = SUFFIX.sub("", name)
    part = PARTS[0].fullmatch(stem) or PARTS[1].fullmatch(stem)
    return (part["series"], int(part["number"])) if part else (stem, -1)


def _check_one_series(folder: Path, names: list[str], report: Report) -> None:
    for name, following in pairwise(names):
        (series, number), (next_series, next_number) = series_and_number(name), series_and_number(following)
        if series != next_series or not 0 <= number < next_number:
            raise InputError(
                f"{folder} holds several recordings, such as {name!r} and {following!r}: name one"
            )
        if next_number > number + 1:
            report(f"the recording has no part between {name!r} and {following!r}")


def _listed(metadata: Path, report: Report) -> dict[str, None]:
    """The names that the metadata lists, without their folders, so that none can lead out of the bag's."""
    if not metadata.is_file():
        return {}
    import yaml

    with metadata.open("rb") as file, suppress(yaml.YAMLError):
        # Events, since building the document lets a few aliases take all memory.
        events, depth = yaml.parse(file.read(MAX_METADATA_BYTES), yaml.CBaseLoader), 0
        for event in events:
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_METADATA_NESTING:
                break
            is_key = depth == 2 and getattr(event, "value", "") == "relative_file_paths"
            if is_key and isinstance(next(events), yaml.SequenceStartEvent):
                paths = takewhile(bool, (getattr(event, "value", "") for event in events))
                return {re.split(r"[/\\]", path)[-1]: None for path in paths}
    report(f"{METADATA} cannot be read, so whether a file is missing cannot be told")
    return {}
