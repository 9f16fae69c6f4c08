"""Where an output goes: it appears whole or not at all, and destroys nothing that it should not.

Even `force` replaces neither an input nor a folder that holds anything but a bag. Only SIGKILL leaves the
scratch folder `.quat-gpu-*.partial` behind, which can be deleted.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from quat_gpu_node.errors import OutputError

_METADATA = "metadata.yaml"
_BAG_FILES = (".mcap", ".db3", ".db3-shm", ".db3-wal", ".mcap.zstd", ".db3.zstd")


@contextmanager
def staged(path: Path, *, folder: bool, force: bool, inputs: Sequence[Path] = ()) -> Iterator[Path]:
    """A scratch path to write a file or bag folder to. It becomes `path` if the block ends without error."""
    try:
        target = Path(os.path.realpath(path))
        _protect_inputs(path, target, inputs)
        _check_replaceable(path, folder, force)
        with TemporaryDirectory(".partial", ".quat-gpu-", target.parent) as scratch:
            new = Path(scratch, "new", target.name)
            new.parent.mkdir()
            yield new
            _check_replaceable(path, folder, force)  # It may have appeared during a long run.
            _move_into_place(new, target, Path(scratch, "old"))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OutputError(f"cannot write {path}: {reason}") from error


def _protect_inputs(path: Path, target: Path, inputs: Sequence[Path]) -> None:
    for source in inputs:
        bag = source.parent if source.name == _METADATA else source
        files = [bag]
        if bag.is_dir():
            # A bag folder may hold a table of its angles, but a second .mcap would pass for part of it.
            if target.suffix.lower() == ".mcap" and target.parent == bag.resolve():
                raise OutputError(f"{path} is inside the input {bag}; write it elsewhere")
            files += [file for file in bag.iterdir() if file.name.endswith(_BAG_FILES)]
        real = [file.resolve() for file in files if file.exists()]
        if target.exists() and any(file.samefile(target) or target in file.parents for file in real):
            raise OutputError(f"writing {path} would destroy the input {source}")


def _check_replaceable(path: Path, folder: bool, force: bool) -> None:
    if not path.exists():
        return
    if not (path.is_dir() if folder else path.is_file()):
        raise OutputError(f"{path} exists and is not a {'bag folder' if folder else 'plain file'}")
    if folder:
        names = sorted(entry.name + "/" * entry.is_dir() for entry in path.iterdir())
        others = [name for name in names if name != _METADATA and not name.endswith(_BAG_FILES)]
        if others:
            raise OutputError(
                f"{path} holds {others[0]}, which is not part of a bag, so it is never replaced: "
                "choose another output"
            )
        if names and (_METADATA not in names or len(names) == 1):
            raise OutputError(
                f"{path} is not a complete bag with a metadata.yaml, so it is never replaced: "
                "choose another output"
            )
    if not force:
        raise OutputError(f"{path} exists; add --force to replace it")


def _move_into_place(new: Path, target: Path, old: Path) -> None:
    if target.exists():
        # Or a power cut could take both the old output and the new.
        for file in new.iterdir() if new.is_dir() else [new]:
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
    try:
        if target.is_dir():
            target.rename(old)
        new.replace(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
