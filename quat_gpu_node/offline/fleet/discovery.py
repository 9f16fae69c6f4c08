"""Finding the recordings among the inputs, and naming them."""

from __future__ import annotations

import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from quat_gpu_node.errors import InputError
from quat_gpu_node.offline.fleet.folders import Found, recordings_in
from quat_gpu_node.readers.bags.files import METADATA, files_of


@dataclass(frozen=True)
class Member:
    """One recording of a fleet."""

    name: str
    """Unique in the fleet, and free of the folders above it."""
    paths: tuple[Path, ...]
    """Absolute, and read in order."""
    problem: str = ""
    """Why it cannot be read, where that is plain without opening it."""


def is_tree(path: Path) -> bool:
    """Whether this is a folder of recordings, rather than one bag."""
    if not os.path.isdir(path) or os.path.exists(path / METADATA):  # noqa: PTH110, PTH112 - Path's may raise
        return False
    try:
        own = {path, *files_of(path, lambda _: None)}
    except (InputError, OSError):
        own = {path}
    return any(found.path not in own and not found.problem for found in _walk(path))


def find_members(inputs: Sequence[Path], notes: list[str]) -> list[Member]:
    """Each named file, and each bag at or under a named folder, once, in the order of their names."""
    roots = [path.absolute().parent if path.name == METADATA else path.absolute() for path in inputs]
    roots = list({os.path.realpath(root): root for root in sorted(roots, key=os.path.islink)[::-1]}.values())
    members: dict[str, Member] = {}
    for root, label in sorted(zip(roots, _labels(roots), strict=True)):
        everything = sorted(_named(root), key=lambda found: found.path.is_symlink())
        for found in everything:
            below = found.path.relative_to(root).parts
            name = "/".join(below if below and len(roots) == 1 else (*label, *below))
            name += f"..{found.paths[-1].name}" if len(found.paths) > 1 else ""
            member = Member(os.fsencode(name).decode(errors="backslashreplace"), found.paths, found.problem)
            members.setdefault(os.path.realpath(found.path), member)
        if not everything:
            notes.append(f"{'/'.join(label)} holds no bag")
    if not members:
        raise InputError(f"there is no bag in {', '.join(map(str, inputs))}; a table is read only if named")
    return sorted(_distinct(members.values()), key=lambda member: member.name)


def _named(root: Path) -> Iterable[Found]:
    return _walk(root) if os.path.isdir(root) else [Found((root,))]  # noqa: PTH112


def _walk(root: Path) -> Iterator[Found]:
    """Links come last, so that `latest` never takes the name of the recording that it points to."""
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
            yield from recordings_in(folder, [entry.name for entry in entries if entry.name not in inner])
        except OSError as error:
            yield Found((folder,), f"the folder cannot be read: {error.strerror}")
            continue
        for name, is_link in inner.items():
            if not is_link:
                folders.appendleft(folder / name)
            # A link upwards would bring in all that lies beside the tree.
            elif (folder / name).resolve() not in root.resolve().parents:
                folders.append(folder / name)


def _labels(roots: Sequence[Path]) -> list[tuple[str, ...]]:
    """Each one's own name, after as many of its folders as tell it from its namesakes."""
    parts = [Path(os.path.normpath(root)).parts[1:] for root in roots]
    labels = [each[-1:] for each in parts]
    for depth in range(2, max(map(len, parts)) + 1):
        counts = Counter(labels)
        labels = [each[-depth:] if counts[own] > 1 else own for each, own in zip(parts, labels, strict=True)]
    return labels


def _distinct(members: Iterable[Member]) -> Iterator[Member]:
    """A name can still recur, as when a tree `a` holds `x` and another `a/x` is named."""
    counts: Counter[str] = Counter()
    for member in members:
        counts[member.name] += 1
        count = counts[member.name]
        yield member if count == 1 else replace(member, name=f"{member.name} ({count})")
