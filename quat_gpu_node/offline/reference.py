"""The settings of the reference stream: the one that the inputs are `relative_to`.

To compare two quaternions of one table, name that table again as `--relative-input`.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, Rows, Samples, Source
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.offline.request import Request
from quat_gpu_node.settings import REFERENCE_SETTINGS, Settings

_OPTIONS = (*REFERENCE_SETTINGS, "columns", "topic")
_SAME_ORIENTATION = np.cos(np.radians(1.0) / 2)
"""The dot product of two unit quaternions that are 1° apart."""


def reference_request(request: Request, settings: Settings, topic: str) -> Request:
    """The request that reads only the reference `topic`, from `--relative-input` if that is given."""
    own = replace(settings.for_topic(topic), **request.relative_settings)
    own = replace(own, topics=(topic,) if topic else (), relative_to="", unwrap=False, device=settings.device)
    alone = replace(request, settings=own, relative_paths=(), relative_settings={}, relative_columns=None)
    if not request.relative_paths:
        return alone
    return replace(
        alone, paths=request.relative_paths, columns=request.relative_columns, start=None, end=None
    )


def comparable_rows(topic: str, samples: Samples, notes: list[str]) -> Rows:
    """One stream's rows that can be matched by time. Raises `InputError` if its stamps are too coarse.

    They are too coarse if over 10% of the rows are more than 1° from the first row with their stamp.
    """
    times = samples.time_ns
    rows: Rows = ALL_ROWS
    # Among times that rise, a 0 is an empty cell. Otherwise the clock may have started again.
    known = np.flatnonzero(times)
    if 0 < len(known) < len(times) - known[0] and (np.diff(times[known]) >= 0).all():
        notes.append(f"{topic}: its rows without a time are left out of the comparison")
        rows = np.flatnonzero((times != 0) | (np.arange(len(times)) < known[0]))
    is_new = np.append(True, np.diff(times[rows]) != 0)
    if not is_new.all():
        quat = samples.quat[rows]
        first = quat[is_new][np.cumsum(is_new) - 1]
        lengths = np.linalg.norm(quat, axis=1) * np.linalg.norm(first, axis=1)
        moved = abs((quat * first).sum(axis=1)) < _SAME_ORIENTATION * lengths
        if moved.sum() > max(1, len(quat) / 10):
            raise InputError(
                f"{topic} rotates while its stamp stays the same, so its rows cannot be matched by time: "
                "it needs finer stamps"
            )
    return rows


def with_reference_options(sentence: str, names: Collection[str] = _OPTIONS) -> str:
    """Advice about the reference must name its options: `--relative-order` in place of `--order`."""
    for name in names:
        option = name.replace("_", "-")
        own = "to" if name == "topic" else option
        sentence = re.sub(rf"--{option}(?![\w-])", f"--relative-{own}", sentence)
        sentence = re.sub(rf"\b(set|give|needs) {name}\b", rf"\1 --relative-{own}", sentence)
    return sentence


@contextmanager
def advising_on_reference(names: Collection[str] = _OPTIONS) -> Iterator[None]:
    """Pass any error about the input through `with_reference_options`."""
    try:
        yield
    except (InputError, SettingsError) as error:
        raise type(error)(with_reference_options(str(error), names)) from error


def skipped_settings(
    request: Request, inputs: Collection[Source], name: str, source: Source, stated: Collection[str]
) -> Iterator[str]:
    """A note for each way of reading that the user set for the inputs, and may have meant for both.

    The reference is called `name`, holds `source`, and has the settings `stated`. Where it may well share
    the inputs' convention, a guess could give a wrong result, so that is a `SettingsError`.
    """
    shared = request.settings
    for setting, default in (("convention", source.convention), ("order", source.order), ("invert", False)):
        given, unset = getattr(shared, setting), getattr(Settings, setting)
        if setting in stated or given in (unset, default):
            continue
        skips = f"--{setting} does not apply to the reference {name}"
        is_alike = source.type_name in {"table", *(each.type_name for each in inputs)}
        # A parameter file must give the numbers that it gives in the node.
        if setting == "convention" and is_alike and request.params_file is None:
            raise SettingsError(f"{skips}: give --relative-convention {given} or {default}")
        value = "" if setting == "invert" else f" {given}"
        yield f"{skips}: if it should, add --relative-{setting}{value}"
