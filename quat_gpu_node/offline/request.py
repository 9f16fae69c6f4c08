"""What the user asks to have read."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.settings import Settings, from_keywords

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class Request:
    """Checked options that every command which reads recordings shares. Build one with `make_request`."""

    paths: tuple[Path, ...]
    settings: Settings
    namespace: str
    """The node's, under which relative topic names are looked for first."""
    start: float | None
    end: float | None
    """Seconds from the recording's start."""
    msg_paths: tuple[Path, ...]
    columns: str | Sequence[str | int] | None
    relative_paths: tuple[Path, ...] = ()
    """The recording that holds the `relative_to` stream, if that is another."""


def make_request(
    inputs: Paths,
    keywords: Mapping[str, object],
    *,
    params_file: PathLike | None = None,
    params_node: str | None = None,
    start: float | None = None,
    end: float | None = None,
    msg_path: Paths = (),
    columns: str | Sequence[str | int] | None = None,
    relative_input: Paths = (),
) -> Request:
    """Check the options, before any recording is opened. `keywords` are settings."""
    for name, seconds in (("start", start), ("end", end)):
        if seconds is not None and not (isinstance(seconds, Real) and 0 <= seconds < math.inf):
            raise SettingsError(f"{name} must be seconds from the recording's start, not {seconds!r}")
    if start is not None and end is not None and end < start:
        raise SettingsError(f"end ({end:g} s) is before start ({start:g} s)")
    if params_file is not None:
        from quat_gpu_node.settings.parameter_file import from_parameter_file

        settings, namespace = from_parameter_file(Path(params_file), params_node, keywords)
    elif params_node:
        raise SettingsError("--params-node chooses a section of --params-file, which is not given")
    else:
        settings, namespace = from_keywords(keywords), ""
    paths = _paths(inputs)
    if not paths:
        raise InputError("no recording was given")
    return Request(paths, settings, namespace, start, end, _paths(msg_path), columns, _paths(relative_input))


def _paths(given: Paths) -> tuple[Path, ...]:
    items = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(Path(os.path.expanduser(item)) for item in items)  # noqa: PTH111 - Path's raises on ~unknown
