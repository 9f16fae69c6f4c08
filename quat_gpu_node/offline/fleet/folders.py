"""Which of one folder's files belong together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags.files import METADATA, SUFFIX, ZSTD_SUFFIX, files_of, series_and_number

# As `ros2 bag record` and `rosbag record` write it.
_DATE = re.compile(r"\d{4}([-_]\d\d){5}")


class Found(NamedTuple):
    """A bag folder, a file, or the files of a split bag that has no folder of its own."""

    paths: tuple[Path, ...]
    problem: str = ""

    @property
    def path(self) -> Path:
        return self.paths[0]


class _File(NamedTuple):
    series: str
    suffix: str
    date: str
    number: int
    """-1 if it has none."""
    name: str


def recordings_in(folder: Path, names: Sequence[str]) -> Iterator[Found]:
    """The recordings that the files of these names make up."""
    twins = {name for name in names if ZSTD_SUFFIX.search(name)}
    twins = {name for name in twins if ZSTD_SUFFIX.sub("", name) in names}
    files = sorted(_parsed(name) for name in names if SUFFIX.search(name) and name not in twins)
    one_series = len({(file.series, file.suffix) for file in files}) == 1
    if METADATA in names and _describes_a_bag(folder / METADATA):
        yield Found((folder,))
        own = {file.name for file in files}
        if not one_series:
            with suppress(InputError):
                own = {path.name for path in files_of(folder, lambda _: None)}
        files = [file for file in files if file.name not in own]
    elif one_series and files[0].series == folder.resolve().name and files[0].number >= 0:
        yield Found((folder,))
        files = []
    groups: list[list[_File]] = []
    for file in files:
        if groups and _continues(groups[-1], file):
            groups[-1].append(file)
        else:
            groups.append([file])
    yield from (Found(tuple(folder / file.name for file in group)) for group in groups)


def _describes_a_bag(metadata: Path) -> bool:
    if not metadata.is_file():
        return False
    with metadata.open("rb") as file:
        return b"rosbag2_bagfile_information" in file.read(4096)


def _parsed(name: str) -> _File:
    suffix = name[len(SUFFIX.sub("", name)) :].split(".")[1].lower()
    (series, number), date = series_and_number(name), _DATE.search(name)
    return _File(series, suffix, date[0] if date else "", number, name)


def _continues(group: Sequence[_File], file: _File) -> bool:
    """Only a recorder's own names are trusted, as `robot_1.mcap` and `robot_2.mcap` are two recordings."""
    first, last = group[0], group[-1]
    follows = (file.series, file.suffix, file.number) == (last.series, last.suffix, last.number + 1)
    # People name MCAP files themselves, and seldom the others.
    from_zero = first.suffix != "mcap" and f"{first.series}_0." in first.name
    return follows and first.number >= 0 and (bool(first.date) or from_zero)
