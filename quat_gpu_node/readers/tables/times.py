"""Which columns hold time, and in what unit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from quat_gpu_node.columns import Array
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.layout import MISSING, Layout, number
from quat_gpu_node.readers.tables.names import UNITS, words
from quat_gpu_node.readers.tables.orientation import has_tum_shape
from quat_gpu_node.readers.tables.request import Request

_TIME_WORDS = {"t", "ts", "time", "times", "stamp", "timestamp", "timestamps", "datetime", "elapsed", "epoch"}
_NOT_A_CLOCK = {"delta", "diff", "step", "offset", "duration", "exposure", "interval", "x", "y", "z"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?P<zone>Z|[+-]\d\d:?\d\d)?")
_UNIX_SECONDS = (946_684_800, 4_102_444_800)  # The years 2000 to 2100.
_SPREADSHEET_DAYS = (36_526, 73_051)  # The same years.
_LONGEST_STEP_S = 60
# Steps below this are seconds: as milliseconds they would mean over 2.5 kHz.
_LONGEST_UNSTATED_STEP = 0.4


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
        raise InputError(_why_no_time(layout, request.time))
    if not layout.names:
        return Clocks() if 0 in orientation else _first_column_clock(layout)
    named = [c for c, name in enumerate(layout.names) if _names_time(name) and c not in orientation]
    clocks = {column: clock for column in named if (clock := _clock(layout, column))}
    for _, *rest in list(clocks.values()):
        for nanoseconds in rest:
            clocks.pop(nanoseconds.column, None)
    if not clocks:
        return Clocks(notes=tuple(f"stamps are 0, as {_why_no_time(layout, c)}" for c in named[:1]))
    stamps = [column for column in clocks if "stamp" in words(layout.names[column])]
    # Of the stamps of several topics, the quaternion's own is the nearest before it.
    stamp = max((c for c in stamps if c < min(orientation)), default=(stamps or list(clocks))[0])
    received = (c for c in clocks if layout.names[c].lower() in ("time", "__time", "log_time_ns"))
    return Clocks(clocks[stamp], clocks[next(received, stamp)])


def _first_column_clock(layout: Layout) -> Clocks:
    """Without a header, a rising column might as well be a counter or a position."""
    values = layout.numbers([0])[:, 0]
    digits = _unix_digits(values)
    if digits is None and has_tum_shape(layout) and _has_fractions(values):
        digits = 9
    if digits is None:
        return Clocks(notes=(f"stamps are 0, as {_why_no_time(layout, 0)}",))
    return Clocks((Part(0, digits),))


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
    if _text_in(layout, column):
        return ()
    stated = [UNITS[word] for word in name if word in UNITS]
    if stated:
        return (Part(column, stated[-1]), *(_nanosecond_part(layout, column) if stated == [9] else ()))
    is_rostopic = layout.names[:1] == ["time"] and all(n.startswith("field") for n in layout.names[1:])
    digits = 0 if is_rostopic else _unix_digits(values)
    # A name with further words may state a unit that is not known here, such as minutes.
    if digits is None and set(name) <= _TIME_WORDS | {"header"} | _topic_words(layout, column):
        is_tum = column == 0 and has_tum_shape(layout)
        step = _step(values)
        is_days = step < 9e-4 and ((values > _SPREADSHEET_DAYS[0]) & (values < _SPREADSHEET_DAYS[1])).all()
        if _has_fractions(values) and (is_tum or (step < _LONGEST_UNSTATED_STEP and not is_days)):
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


def _text_in(layout: Layout, column: int) -> str:
    """The first value of a column that holds no number at all."""
    cells = [row[column] for row in layout.rows if row[column].lower() not in MISSING]
    return cells[0] if cells and all(number(cell) is None for cell in cells) else ""


def _why_no_time(layout: Layout, column: int) -> str:
    label = layout.label(column)
    if text := _text_in(layout, column):
        return f"{text[:40]!r} in column {label} is neither a plain number nor an ISO 8601 date"
    return (
        f"the unit of column {label} is not known; "
        f"if it is a time, give --columns time_s={label} (or time_ms, time_us, time_ns)"
    )
