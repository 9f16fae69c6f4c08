"""Which columns hold time, in what unit, and their exact value in nanoseconds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from quat_gpu_node.columns import Array
from quat_gpu_node.errors import InputError
from quat_gpu_node.recordings.tables.layout import Layout
from quat_gpu_node.recordings.tables.names import UNITS, words
from quat_gpu_node.recordings.tables.orientation import has_tum_shape
from quat_gpu_node.recordings.tables.request import Request

_TIME_WORDS = {"t", "ts", "time", "times", "stamp", "timestamp", "timestamps", "datetime", "elapsed", "epoch"}
_NOT_A_CLOCK = {"delta", "diff", "step", "offset", "duration", "exposure", "interval", "since", "x", "y", "z"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?P<zone>Z|[+-]\d\d:?\d\d)?")
_UNIX_SECONDS = (946_684_800, 4_102_444_800)  # The years 2000 to 2100.
_LONGEST_STEP_S = 60
_EXACT_IN_FLOAT_NS = 2.0**50


class Part(NamedTuple):
    """A column that holds a time, or its whole seconds, or the nanoseconds past them."""

    column: int
    digits: int = 0
    """The unit is 10 ** digits nanoseconds."""
    date: pa.DataType | None = None
    """The type of an ISO 8601 date."""


class Clocks(NamedTuple):
    """The parts to add up for each time; none where the table has no usable one."""

    stamp: tuple[Part, ...] = ()
    log_time: tuple[Part, ...] = ()
    notes: tuple[str, ...] = ()


def find_clocks(layout: Layout, request: Request, orientation: Sequence[int]) -> Clocks:
    """The stamp is the message's own where the table has that, and else its first time."""
    if request.time is not None:
        if request.time_digits is not None:
            return Clocks((Part(request.time, request.time_digits),))
        if clock := _clock(layout, request.time):
            return Clocks(clock)
        raise InputError(_ask_for_unit(layout, request.time))
    if not layout.names:
        # A rising first column might as well be a counter or a position.
        digits = 9 if has_tum_shape(layout) and _has_fractions(layout.numbers([0])) else None
        unix = _unix_digits(layout.numbers([0])[:, 0])
        digits = digits if unix is None else unix
        if 0 in orientation:
            return Clocks()
        if digits is None:
            return Clocks(notes=(f"stamps are 0, as {_ask_for_unit(layout, 0)} if it is a time",))
        return Clocks((Part(0, digits),))
    named = [c for c, name in enumerate(layout.names) if _names_time(name) and c not in orientation]
    clocks = {column: clock for column in named if (clock := _clock(layout, column))}
    if not clocks:
        return Clocks(notes=tuple(f"stamps are 0, as {_ask_for_unit(layout, c)}" for c in named[:1]))
    stamps = [column for column in clocks if "stamp" in words(layout.names[column])]
    # Of the stamps of several topics, the quaternion's own is the nearest before it.
    stamp = max((c for c in stamps if c < min(orientation)), default=(stamps or list(clocks))[0])
    received = (c for c in clocks if layout.names[c].lower() in ("time", "__time", "log_time_ns"))
    return Clocks(clocks[stamp], clocks[next(received, stamp)])


def nanoseconds(cells: pa.Array, part: Part) -> Array:
    """int64 from text; 0 for a missing value. Raises `ValueError` for whatever is not a time."""
    if part.date is not None:
        return np.asarray(cells.cast(part.date).cast(pa.int64()).fill_null(0))
    cells = cells.fill_null("0")
    rough = np.asarray(cells.cast(pa.float64()))
    largest = float(abs(rough).max(initial=0)) * 10**part.digits
    if largest < _EXACT_IN_FLOAT_NS:
        return np.asarray(np.rint(rough * 10**part.digits), np.int64)
    if not largest < 2.0**63:
        raise ValueError("out of range")
    exact = pc.cast(cells, pa.decimal128(38, part.digits), safe=False)
    return np.frombuffer(exact.buffers()[1], np.int64)[: 2 * len(exact) : 2].copy()


def _names_time(name: str) -> bool:
    said = set(words(name))
    if said & _NOT_A_CLOCK or re.fullmatch(r"T\W*[(\[]\W*[CFK]\W*", name):
        return False
    return bool(said & _TIME_WORDS or (len(said) == 1 and said <= UNITS.keys() - {"s"}))


def _clock(layout: Layout, column: int) -> tuple[Part, ...]:
    name = words(layout.names[column]) if layout.names else []
    if date := next(filter(None, (_DATE.fullmatch(row[column]) for row in layout.rows)), None):
        return (Part(column, date=pa.timestamp("ns", "UTC" if date["zone"] else None)),)
    values = layout.numbers([column])[:, 0]
    if layout.rows and np.isnan(values).all() and any(row[column] for row in layout.rows):
        return ()
    stated = [UNITS[word] for word in name if word in UNITS]
    if stated:
        return (Part(column, stated[-1]), *(_nanosecond_part(layout, column) if stated == [9] else ()))
    is_rostopic = layout.names[:1] == ["time"] and all(n.startswith("field") for n in layout.names[1:])
    digits = 0 if is_rostopic else _unix_digits(values)
    # A name with further words may state a unit that is not known here, such as minutes.
    if digits is None and set(name) <= _TIME_WORDS | {"header"} | _topic_words(layout, column):
        is_tum = column == 0 and has_tum_shape(layout)
        if _has_fractions(values) and (is_tum or _step(values) < 1):
            digits = 9
    return () if digits is None else (Part(column, digits),)


def _topic_words(layout: Layout, column: int) -> set[str]:
    name = layout.names[column] if layout.names else ""
    return set(words(name.rpartition("/")[0]))


def _nanosecond_part(layout: Layout, seconds: int) -> tuple[Part, ...]:
    """The `nanosec` column beside a `sec` column."""
    stem = words(layout.names[seconds])[:-1]
    for column in (seconds + 1, seconds - 1):
        name = words(layout.names[column]) if 0 <= column < layout.width else []
        if name and name[:-1] == stem and UNITS.get(name[-1]) in (0, 3):
            whole, rest = layout.numbers([seconds, column]).T
            if not _has_fractions(whole) and not (rest * 10 ** UNITS[name[-1]] >= 1e9).any():
                return (Part(column, UNITS[name[-1]]),)
    return ()


def _unix_digits(values: Array) -> int | None:
    """The unit in which these are dates of this century, if their steps then suit a sensor."""
    values = values[np.isfinite(values) & (values > 0)]
    for digits in (9, 6, 3, 0):
        seconds = values * 10.0 ** (digits - 9)
        is_date = seconds.size and _UNIX_SECONDS[0] < np.median(seconds) < _UNIX_SECONDS[1]
        if is_date and _step(seconds) <= _LONGEST_STEP_S:
            return digits
    return None


def _step(values: Array) -> float:
    steps = np.diff(np.unique(values[np.isfinite(values)]))
    return float(np.median(steps)) if steps.size else 0.0


def _has_fractions(values: Array) -> bool:
    return bool((values[np.isfinite(values)] % 1).any())


def _ask_for_unit(layout: Layout, column: int) -> str:
    label = layout.label(column)
    return f"the unit of column {label} is not known; give --columns time_s={label} (or time_ms, time_us, time_ns)"
