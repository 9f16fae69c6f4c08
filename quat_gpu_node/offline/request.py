"""What the user asks to have read."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.settings import REFERENCE_SETTINGS, Settings, from_keywords

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Columns = str | Sequence[str | int] | None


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
    columns: Columns
    params_file: Path | None = None
    relative_paths: tuple[Path, ...] = ()
    """The recording that holds the `relative_to` stream, if that is another."""
    relative_columns: Columns = None
    relative_settings: Mapping[str, Any] = field(default_factory=dict)
    """Of the `relative_to` stream alone."""
    params_node: str | None = None
    witnesses: tuple[str, ...] = ()
    """The odometry and GPS topics that judge an IMU. If there are none, the recording decides."""

    @property
    def inputs(self) -> list[Path]:
        """Every recording and file that is read, so that no output replaces one."""
        files = [path for path in (*self.msg_paths, self.params_file) if path and path.is_file()]
        return [*self.paths, *self.relative_paths, *files]


def make_request(
    inputs: Paths,
    keywords: Mapping[str, object],
    *,
    params_file: PathLike | None = None,
    params_node: str | None = None,
    start: float | None = None,
    end: float | None = None,
    msg_path: Paths = (),
    columns: Columns = None,
    relative_input: Paths = (),
    relative_columns: Columns = None,
    reference: str | Sequence[str] = (),
) -> Request:
    """Check the options, before any recording is opened. `keywords` are settings.

    Those such as `relative_order` are of the reference stream.
    """
    for name, seconds in (("start", start), ("end", end)):
        if seconds is not None and not (isinstance(seconds, Real) and 0 <= seconds < math.inf):
            raise SettingsError(f"{name} must be seconds from the recording's start, not {seconds!r}")
    if start is not None and end is not None and end < start:
        raise SettingsError(f"end ({end:g} s) is before start ({start:g} s)")
    of_reference = {f"relative_{name}": name for name in REFERENCE_SETTINGS}
    relative = {name: _checked(name, keywords[key]) for key, name in of_reference.items() if key in keywords}
    keywords = {key: value for key, value in keywords.items() if key not in of_reference}
    if params_file is not None:
        params_file = Path(params_file)
        from quat_gpu_node.settings.parameter_file import from_parameter_file

        settings, namespace = from_parameter_file(params_file, params_node, keywords)
    elif params_node:
        raise SettingsError("--params-node needs --params-file")
    else:
        settings, namespace = from_keywords(keywords), ""
    paths = _paths(inputs)
    if not paths:
        raise InputError("no recording was given")
    relative_paths = _paths(relative_input)
    if relative_columns is not None and not relative_paths:
        raise SettingsError(
            "--relative-columns is for the table in --relative-input, which may be the input itself"
        )
    if relative and not relative_paths:
        settings = _with_reference_settings(settings, relative)
    return Request(
        paths,
        settings,
        namespace,
        start,
        end,
        _paths(msg_path),
        columns,
        params_file,
        relative_paths,
        relative_columns,
        relative,
        params_node,
        (reference,) if isinstance(reference, str) else tuple(reference),
    )


def request_of_keywords(inputs: Paths, keywords: Mapping[str, Any]) -> Request:
    """From the keywords of `qg.read`: settings, and the options of `make_request`."""
    options = {name: value for name, value in keywords.items() if name in (make_request.__kwdefaults__ or ())}
    return make_request(
        inputs, {name: value for name, value in keywords.items() if name not in options}, **options
    )


def _checked(name: str, value: object) -> object:
    try:
        return getattr(from_keywords({name: value}), name)
    except SettingsError as error:
        raise SettingsError(f"relative_{error}") from None


def _with_reference_settings(settings: Settings, own: Mapping[str, Any]) -> Settings:
    """A reference in the same recording may be written too, so its settings go under `per_topic`."""
    if not (references := settings.reference_topics()):
        option = next(iter(own)).replace("_", "-")
        raise SettingsError(f"--relative-{option} describes the stream of --relative-to, which is not given")
    per_topic = dict(settings.per_topic)
    for topic in sorted(references):
        per_topic[topic] = {**per_topic.pop(topic, {}), **own}
    return replace(settings, per_topic=per_topic)


def _paths(given: Paths) -> tuple[Path, ...]:
    items = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(Path(os.path.expanduser(item)) for item in items)  # noqa: PTH111 - Path's raises on ~unknown
