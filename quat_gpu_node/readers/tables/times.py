"""Which columns hold time, and in what unit.

A column can be the time if its name is a word for time, is a unit, or ends in one. Without a header, only
the first column is tried. Among several, a plain name wins, then the time of the orientation's own message,
then one that changes in most rows. The first of these that applies gives the unit:

- ISO 8601 dates, or times of day.
- The format, the name or a row of units.
- Unix times between the years 2000 and 2100, with steps of at most a minute.
- Seconds, if the values have decimals and steps below 0.4, other than 0.25 or 0.125.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from quat_gpu_node.batch import NS_PER_SECOND, Array
from quat_gpu_node.column_names import UNITS, bracketed_unit, stated_unit, words
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.head import MISSING, Head, number
from quat_gpu_node.readers.tables.layouts import KnownTable

_TIME_WORDS = {"t", "ts", "time", "times", "stamp", "timestamp", "timestamps", "datetime", "elapsed", "epoch"}
_NOT_A_CLOCK = re.compile("dt|delta|diff|step|offset|duration|exposure|interval|latency|delay|period|[xyz]")
_NO_TIME = "no column has the name of a time; if a column is the time, give --columns time_s=COLUMN"
_LOG_TIMES = ("time", "__time", "log_time_ns")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?P<zone>Z|[+-]\d\d:?\d\d)?")
_TIME_OF_DAY = r"^(\d\d:\d\d:\d\d)", r"1970-01-01 \1"
_FORMATTED_NUMBER = re.compile(r"[-−+]?\d[\d,.'\s]*[^\W\d]*")
_UNIX_SECONDS = (946_684_800, 4_102_444_800)  # The years 2000 to 2100.
_SPREADSHEET_DAYS = (36_526, 73_051)  # The same years.
_LONGEST_STEP_S = 60
# Smaller steps are seconds, but for those of a gyro at 4 or 8 kHz in milliseconds.
_LONGEST_UNSTATED_STEP, _AMBIGUOUS_STEPS = 0.4, (0.25, 0.125)
_SHORTEST_STEP_MS = 0.03  # No IMU is faster than 32 kHz.


class _BadTimeError(InputError):
    """A column is plainly the time, but its numbers cannot be read."""


class TimeTerm(NamedTuple):
    """A column that holds a time, or a part of one, such as the nanoseconds past the second."""

    column: int
    unit_ns: int = 1
    date: pa.DataType | None = None
    """The type of an ISO 8601 date."""
    below_ns: int | None = None
    """The unit of the next larger part, which this one must stay below."""
    edits: tuple[tuple[str, str], ...] = ()
    """Patterns and replacements that make a date ISO 8601."""


TimeTerms = tuple[TimeTerm, ...]
"""The columns to add up; none where the table has no usable time."""


def find_clocks(
    head: Head, layout: KnownTable, chosen: dict[int, int | None], orientation: Sequence[int]
) -> tuple[TimeTerms, TimeTerms, str]:
    """The stamp, the log time, and a note for the user. `chosen` is what `--columns` says of the time."""
    names = [*(head.names or layout.columns.split() or ["time"]), *[""] * head.width]
    if chosen:
        clock = tuple(
            TimeTerm(c, unit) if unit else _term(head, layout, names, c) for c, unit in chosen.items()
        )
        return clock, clock, ""
    # The rows of other topics say nothing about this one's times.
    own = [row for row in head.rows if row[orientation[0]].lower() not in MISSING]
    head, reasons = replace(head, first_rows=own or head.rows), []
    found: dict[int, TimeTerms] = {}
    ranks: dict[int, tuple[int, ...]] = {}
    taken = set(orientation)
    for column, name in enumerate(names):
        is_sure = bool(layout.time and re.fullmatch(layout.time, name, re.IGNORECASE))
        if column not in taken and (is_sure or _may_be_time(name)):
            try:
                clock = _clock(head, layout, names, column)
                ranks[column] = _rank(head, clock, names, min(orientation), is_sure)
                found[column] = clock
                taken.update(term.column for term in clock)
            except InputError as reason:
                reasons.append(reason)
    if not found:
        for error in (reason for reason in reasons if isinstance(reason, _BadTimeError)):
            raise error
        why = reasons[0] if reasons else _NO_TIME
        return (), (), f"stamps are 0, because {why}; for evenly spaced rows, give --columns rate_hz=RATE"
    stamp = max(ranks, key=ranks.__getitem__)
    _require_whole_time(head, names, stamp, found)
    received = [c for c in found if names[c].lower() in _LOG_TIMES + ("timestamp",) * bool(layout.time)]
    label, note = head.label(stamp), ""
    times = head.numbers([stamp])[:, 0]
    if found[stamp] == (TimeTerm(stamp, NS_PER_SECOND),) and _lacks_fraction(times):
        note = f"column {label} has whole seconds; to add their fraction, give --columns time_s=A,time_ns=B"
    elif len(found) > 1 and not any(ranks[stamp][:2]):
        note = f"the time is column {label}; for another, give --columns time=COLUMN"
    elif found[stamp][0].unit_ns == NS_PER_SECOND and not (layout.unit_ns or stated_unit(names[stamp])):
        step, middle = _step_and_middle(times)
        if step >= _SHORTEST_STEP_MS and middle < _UNIX_SECONDS[0]:
            note = f"column {label} is taken as seconds; for milliseconds, give --columns time_ms={label}"
    return found[stamp], found[(received or [stamp])[0]], note


def _require_whole_time(head: Head, names: Sequence[str], stamp: int, clocks: dict[int, TimeTerms]) -> None:
    """Refuse a stamp that is only the seconds, or only their fraction, as far as the first rows show."""
    seconds, fractions = [], []
    for column, (term, *parts) in clocks.items():
        if not (parts or term.date) and _is_plain(names[column]):
            values = head.numbers([column])[:, 0] * (term.unit_ns / NS_PER_SECOND)
            if term.unit_ns == NS_PER_SECOND and not _has_fractions(values):
                seconds.append(column)
            elif term.unit_ns < NS_PER_SECOND and not (values >= 1).any():
                fractions.append(column)
                seconds += [column] if (np.diff(values) < -0.5).any() else []
    if seconds and fractions and stamp in seconds + fractions:
        raise InputError(
            f"column {head.label(stamp)} is only a part of the time; name all of its parts, "
            "as in --columns time_s=A,time_ns=B"
        )


class TableClock:
    """Turns what the parser reads into times, for the blocks of one pass over a table in order.

    With a sample rate, that is a counter of 16 bits, or nothing. A time in microseconds may have 32 bits.
    """

    def __init__(self, stamp: TimeTerms, rate_hz: float) -> None:
        self._rate_hz, self._modulus = rate_hz, 0
        if len(stamp) == 1 and (rate_hz or 1 < stamp[0].unit_ns < 10**6):
            self._modulus = 1 << 16 if rate_hz else stamp[0].unit_ns << 32
        self._last: Array | None = None
        self._offset = 0

    def times_ns(self, counts: Array) -> Array:
        """(N,) int64 times. Without a counter, the rows count from 1."""
        if not (len(counts) and (self._modulus or self._rate_hz)):
            return counts
        steps = np.diff(counts, prepend=counts[0] if self._last is None else self._last)
        # Any other step back is a restart. Rows that are a little out of order cross a wrap both ways.
        is_wrap = (abs(abs(steps) - self._modulus) < self._modulus // 100) & (counts < self._modulus)
        added = -np.sign(steps) * is_wrap * self._modulus if self._modulus else np.ones_like(counts)
        offsets = self._offset + np.cumsum(added)
        self._last, self._offset = counts[-1], int(offsets[-1])
        if self._rate_hz:
            return np.asarray(np.rint((counts + offsets) * (NS_PER_SECOND / self._rate_hz)), np.int64)
        return np.asarray(counts + offsets)


def stated_rate(head: Head, layout: KnownTable) -> tuple[float, TimeTerms]:
    """The sample rate that the lines above the header state, else 0, and the column that counts samples."""
    found = layout.rate and re.search(layout.rate, "\n".join(head.preamble), re.IGNORECASE)
    counters = [TimeTerm(at) for at, name in enumerate(head.names) if name in layout.counters]
    return number(found[1]) if found and number(found[1]) > 1e-3 else 0.0, tuple(counters[:1])


def _may_be_time(name: str) -> bool:
    said = set(words(name))
    if any(map(_NOT_A_CLOCK.fullmatch, said)) or re.fullmatch(r"T\W*[(\[]\W*[CFK]\W*", name):
        return False
    is_unit = len(said) == 1 and said <= UNITS.keys() - {"s", "min"}
    return bool(said & _TIME_WORDS or is_unit or bracketed_unit(name).lower() in UNITS)


def _is_plain(name: str) -> bool:
    """Whether the name says time and nothing else. `loop_time_us` may be a duration."""
    said = set(words(name))
    return bool(said & {"stamp", "timestamp"}) or said <= _TIME_WORDS | UNITS.keys()


def _clock(head: Head, layout: KnownTable, names: Sequence[str], column: int) -> TimeTerms:
    """The column, with the parts beside it: `sec` and `nanosec`, or `Hour`, `Minute` and `Second`."""
    terms = [_term(head, layout, names, column)]
    stem = [word for word in words(names[column]) if word not in UNITS]
    while unit_ns := stated_unit(names[at := column + len(terms)]):
        is_alike = [word for word in words(names[at]) if word not in UNITS] == stem
        if not is_alike or unit_ns in (term.unit_ns for term in terms):
            break
        terms.append(TimeTerm(at, unit_ns))
    clock, *smaller = (term for term in sorted(terms, key=lambda term: -term.unit_ns))
    parts = [clock]
    for term in smaller:
        whole, rest = head.numbers([parts[-1].column, term.column]).T
        # Otherwise the two are one time, in two units.
        if _has_fractions(whole) or (rest * term.unit_ns >= parts[-1].unit_ns).any():
            return (terms[0],)
        parts.append(term._replace(below_ns=parts[-1].unit_ns))
    return tuple(parts)


def _term(head: Head, layout: KnownTable, names: Sequence[str], column: int) -> TimeTerm:
    cells = [row[column] for row in head.rows if row[column].lower() not in MISSING]
    label, values = head.label(column), head.numbers([column])[:, 0]
    edits = layout.time_edits + (_TIME_OF_DAY,) * any(re.match(r"\d\d?:", cell) for cell in cells[:1])
    dates = (reduce(lambda text, edit: re.sub(edit[0], edit[1], text), edits, cell) for cell in cells)
    if date := next(filter(None, map(_DATE.fullmatch, dates)), None):
        return TimeTerm(column, date=pa.timestamp("ns", "UTC" if date["zone"] else None), edits=edits)
    if cells and np.isnan(values).all():
        problem = f"{cells[0][:40]!r} in column {label} is neither a plain number nor an ISO 8601 date"
        if _is_plain(names[column]) and _FORMATTED_NUMBER.fullmatch(cells[0]):
            raise _BadTimeError(f"{problem}; save it without units and thousands separators")
        raise InputError(problem)
    if layout.time and re.fullmatch(layout.time, names[column], re.IGNORECASE):
        return TimeTerm(column, layout.unit_ns or stated_unit(names[column]) or 1)
    if unit_ns := stated_unit(names[column]) or _unstated_unit(head, layout, names[column], values):
        return TimeTerm(column, unit_ns)
    advice = f"if it is a time, give --columns time_s={label} (or time_ms, time_us, time_ns)"
    if cells and (unit := bracketed_unit(names[column])):
        raise _BadTimeError(f"the unit {unit!r} of column {label} is not known; {advice}")
    raise InputError(f"the unit of column {label} is not known; {advice}")


def _unstated_unit(head: Head, layout: KnownTable, name: str, values: Array) -> int | None:
    """The unit in which the values are dates of this century, else the layout's, else seconds if likely."""
    values = values[np.isfinite(values)]
    step, middle = _step_and_middle(values)
    for unit_ns in (10**9, 10**6, 10**3, 1):
        scale = unit_ns / NS_PER_SECOND
        if _UNIX_SECONDS[0] < middle * scale < _UNIX_SECONDS[1] and step * scale <= _LONGEST_STEP_S:
            # Without a header, whole seconds that repeat may have their fraction in the next column.
            return None if scale == 1 and not head.names and _lacks_fraction(values) else unit_ns
    if not _has_fractions(values):
        return 1 if layout.unit_ns == 1 else None
    # Further words in a name may state another unit.
    if not set(words(name.rpartition("/")[2])) <= _TIME_WORDS | {"header"}:
        return None
    if layout.unit_ns == NS_PER_SECOND and (head.names or (np.diff(values) > 0).mean() >= 0.75):
        return NS_PER_SECOND
    is_days = step < 9e-4 and _SPREADSHEET_DAYS[0] < middle < _SPREADSHEET_DAYS[1]
    is_clear = step < _LONGEST_UNSTATED_STEP and not np.isclose(step, _AMBIGUOUS_STEPS, 0.02).any()
    return NS_PER_SECOND if head.names and is_clear and not is_days else None


def _rank(
    head: Head, clock: TimeTerms, names: Sequence[str], orientation: int, is_sure: bool
) -> tuple[int, ...]:
    """How likely a column is the stamp. Raises `InputError` if its first rows cannot be a clock's values."""
    column, name = clock[0].column, names[clock[0].column]
    label, is_plain = head.label(column), is_sure or _is_plain(name)
    cells = {tuple(row[term.column].lower() for term in clock) for row in head.rows}
    cells = {parts for parts in cells if parts[0] not in MISSING}
    times = head.numbers([term.column for term in clock]) @ [float(term.unit_ns) for term in clock]
    times = times[np.isfinite(times)]
    is_constant = len(cells) == 1 < len(times)
    # A driver may leave its stamps at zero, and a spreadsheet rounds them to 1.7E+18.
    is_void = is_constant and not is_sure and (not times[0] or "e" in min(cells)[0] or not is_plain)
    is_void |= is_constant and clock[-1].unit_ns > NS_PER_SECOND
    if is_void or (head.rows and not cells):
        raise InputError(f"column {label} is empty or does not change")
    # The rows of several sensors may be out of order, but not by half of the whole span.
    if not is_plain and len(times) and (np.maximum.accumulate(times) - times).max() > np.ptp(times) / 2:
        raise InputError(f"column {label} does not increase; if it is the time, give --columns time={label}")
    path, own_path = (re.split("[/.]", each)[:-1] for each in (name, names[orientation]))
    shared_levels = sum(path[:n] == own_path[:n] for n in range(1, len(path) + 1))
    is_fine, is_stamp = is_sure or 2 * len(cells) > len(times), bool({"stamp", "sample"} & set(words(name)))
    # Of equal ones, the nearest before the orientation wins.
    place = column if is_stamp and column < orientation else -column
    fit = is_sure, is_plain, is_sure or not is_constant, shared_levels, "header" in words(name)
    return *fit, is_fine, is_stamp, len(clock), place


def _step_and_middle(values: Array) -> tuple[float, float]:
    """The median step between different times, and the median of those above zero. 0 for lack of any."""
    values = values[np.isfinite(values)]
    steps = np.diff(np.unique(values))
    step, middle = (float(np.median(some)) if some.size else 0.0 for some in (steps, values[values > 0]))
    return step, middle


def _lacks_fraction(values: Array) -> bool:
    """Whether these are whole numbers that repeat."""
    values = values[values > 0]
    return len(np.unique(values)) < len(values) and not _has_fractions(values)


def _has_fractions(values: Array) -> bool:
    return bool((values[np.isfinite(values)] % 1).any())
