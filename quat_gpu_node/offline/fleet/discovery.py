"""Finding the recordings among the inputs, and naming them.

Hidden files and folders are skipped. Links are followed, unless they lead to a parent of the input. A name
is the path inside the input folder, so outputs have no absolute paths. Files that are named one by one are
never joined.
"""

from __future__ import annotations

import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.bags.files import METADATA, bags_in
from quat_gpu_node.readers.formats import is_flight_log


@dataclass(frozen=True)
class Recording:
    """A bag folder, a file, or the files of a split bag that has no folder of its own."""

    paths: tuple[Path, ...]
    """Absolute, and read in order."""
    name: str = ""
    """Unique in the fleet, and free of the folders above it."""
    error: str = ""
    """Why it cannot be read, where that is plain without opening it."""
    damage: tuple[str, ...] = ()
    """The files that are missing between its `paths`."""


def is_tree(path: Path) -> bool:
    """Whether this is a folder of recordings, rather than one bag."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path's may raise
        return False
    found = (recording.paths[0] for recording in _walk(path) if not recording.error)
    first = next(found, None)
    if first is None or (first == path and os.path.exists(path / METADATA)):  # noqa: PTH110
        return False
    is_own_bag = first == path or (first.parent == path and first.is_file() and not is_flight_log(first))
    return not is_own_bag or next(found, None) is not None


def find_recordings(inputs: Sequence[Path], notes: list[str]) -> list[Recording]:
    """Each named file, and each bag or flight log at or under a named folder, once, sorted by name."""
    roots = [path.absolute().parent if path.name == METADATA else path.absolute() for path in inputs]
    roots = list({os.path.realpath(root): root for root in sorted(roots, key=os.path.islink)[::-1]}.values())
    recordings: dict[str, Recording] = {}
    for root, label in sorted(zip(roots, _labels(roots), strict=True)):
        found = list(_walk(root)) if os.path.isdir(root) else [Recording((root,))]  # noqa: PTH112
        for recording in sorted(found, key=lambda recording: recording.paths[0].is_symlink()):
            first, *others = recording.paths
            below = first.relative_to(root).parts
            name = "/".join(below if below and len(roots) == 1 else (*label, *below))
            name = os.fsencode(f"{name}..{others[-1].name}" if others else name).decode(
                errors="backslashreplace"
            )
            recordings.setdefault(os.path.realpath(first), replace(recording, name=name))
        if not found:
            notes.append(f"{'/'.join(label)} holds no bag or flight log")
    if not recordings:
        raise InputError(
            f"there is no bag or flight log in {', '.join(map(str, inputs))}; a table is read only if named"
        )
    return sorted(_distinct(recordings.values()), key=lambda recording: recording.name)


def _in_folder(folder: Path, files: list[str]) -> Iterator[Recording]:
    for bag in bags_in(folder, files):
        yield (
            Recording((folder,))
            if bag.owns_folder
            else Recording(tuple(bag.files), damage=tuple(bag.missing))
        )
    yield from (Recording((folder / name,)) for name in files if is_flight_log(folder / name))


def _walk(root: Path) -> Iterator[Recording]:
    """The recordings under a folder. Links come last, so `latest` never names the recording it points to."""
    folders, seen = deque([root]), set()
    while folders:
        folder = folders.popleft()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as scan:
                entries = sorted((e for e in scan if not e.name.startswith(".")), key=lambda e: e.name)
            inner = {entry.name: entry.is_symlink() for entry in entries if os.path.isdir(entry)}  # noqa: PTH112
            yield from _in_folder(folder, [entry.name for entry in entries if entry.name not in inner])
        except OSError as error:
            yield Recording((folder,), error=f"the folder cannot be read: {error.strerror}")
            continue
        for name, is_link in inner.items():
            if not is_link:
                folders.appendleft(folder / name)
            # A link upwards would bring in all that lies beside the tree.
            elif (folder / name).resolve() not in root.resolve().parents:
                folders.append(folder / name)


def _labels(roots: Sequence[Path]) -> list[tuple[str, ...]]:
    """For each root, its name, after as many parent folders as tell it from other roots of that name."""
    parts = [Path(os.path.normpath(root)).parts[1:] for root in roots]
    labels = [each[-1:] for each in parts]
    for depth in range(2, max(map(len, parts)) + 1):
        counts = Counter(labels)
        labels = [each[-depth:] if counts[own] > 1 else own for each, own in zip(parts, labels, strict=True)]
    return labels


def _distinct(recordings: Iterable[Recording]) -> Iterator[Recording]:
    """Number the names that still recur, as when a tree `a` holds `x` and another `a/x` is named."""
    counts: Counter[str] = Counter()
    for recording in recordings:
        counts[recording.name] += 1
        count = counts[recording.name]
        yield recording if count == 1 else replace(recording, name=f"{recording.name} ({count})")
