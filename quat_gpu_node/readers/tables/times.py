"""Which columns hold time, and in what unit.

A column can be the time if its name is a word for time, is a unit, or ends in one. Without a header, only
the first column is tried. Among several, a plain name wins, then the time of the orientation's own message,
then the finest resolution. The first of these that applies gives the unit:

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
from quat_gpu_node.column_names import UNITS, stated_unit, words
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.head import MISSING, Head, number
from quat_gpu_node.readers.tables.layouts import KnownTable

_TIME_WORDS = {"t", "ts", "time", "times", "stamp", "timestamp", "timestamps", "datetime", "elapsed", "epoch"}
_NOT_A_CLOCK = re.compile("dt|delta|diff|step|offset|duration|exposure|interval|latency|delay|period|[xyz]")
_NO_TIME = (
    "stamps are 0, because no column has the name of a time; if a column is the time, "
    "give --columns time_s=COLUMN, or for evenly spaced rows rate_hz=RATE"
)
_LOG_TIMES = ("time", "__time", "log_time_ns")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(?P<zone>Z|[+-]\d\d:?\d\d)?")
_TIME_OF_DAY = r"^(\d\d:\d\d:\d\d)", r"1970-01-01 \1"
_FORMATTED_NUMBER = re.compile(r"[-−+]?\d[\d,.' ]*[^\W\d]*")
_UNIX_SECONDS = (946_684_800, 4_102_444_800)  # The years 2000 to 2100.
_SPREADSHEET_DAYS = (36_526, 73_051)  # The same years.
_LONGEST_STEP_S = 60
_COUNTER_RANGE = 1 << 16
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


class _TimeColumn(NamedTuple):
    clock: TimeTerms
    fit: tuple[int, ...]
    """A score: the larger it is, the likelier this column is the orientation's stamp."""
    distinct: int
    """How many different times the first rows have."""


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
    found: dict[int, _TimeColumn] = {}
    taken = set(orientation)
    for column, name in enumerate(names):
        is_sure = bool(layout.time and re.fullmatch(layout.time, name, re.IGNORECASE))
        if column not in taken and (is_sure or _may_be_time(name)):
            try:
                clock = _clock(head, layout, names, column)
                found[column] = _candidate(head, clock, name, names[orientation[0]], is_sure)
                taken.update(term.column for term in clock)
            except InputError as reason:
                reasons.append(reason)
    if not found:
        for error in (reason for reason in reasons if isinstance(reason, _BadTimeError)):
            raise error
        return (), (), f"stamps are 0, because {reasons[0]}" if reasons else _NO_TIME
    finest = max(candidate.distinct for candidate in found.values())

    def rank(column: int) -> tuple[int, ...]:
        """A column's rank as the stamp. Of equal ones, the nearest before the orientation wins."""
        clock, fit, distinct = found[column]
        is_stamp = bool({"stamp", "sample"} & set(words(names[column])))
        place = column if is_stamp and column < min(orientation) else -column
        return *fit, 2 * distinct > finest, is_stamp, len(clock), place

    stamp = max(found, key=rank)
    received = [c for c in found if names[c].lower() in _LOG_TIMES + ("timestamp",) * bool(layout.time)]
    is_doubtful = len(found) > 1 and not _is_plain(names[stamp])
    note = f"the time is column {head.label(stamp)}; for another, give --columns time=COLUMN" * is_doubtful
    note = "; ".join(filter(None, (note, _note_on_unit(head, layout, names[stamp], found[stamp].clock[0]))))
    return found[stamp].clock, found[(received or [stamp])[0]].clock, note


class CountedTimes:
    """Times from a sample rate, for the blocks of one pass over a table in order."""

    def __init__(self, rate_hz: float, has_counter: bool) -> None:
        self._period_ns, self._has_counter = NS_PER_SECOND / rate_hz, has_counter
        self._last = 0

    def times_ns(self, counts: Array) -> Array:
        """(N,) times from the values of a counter that wraps around. Without one, the rows count from 1."""
        steps = (
            np.diff(counts, prepend=self._last) % _COUNTER_RANGE
            if self._has_counter
            else np.ones_like(counts)
        )
        numbers = self._last + np.cumsum(steps)
        self._last += int(steps.sum())
        return np.asarray(np.rint(numbers * self._period_ns), np.int64)


def stated_rate(head: Head, layout: KnownTable) -> tuple[float, TimeTerms]:
    """The sample rate that the lines above the header state, else 0, and the column that counts samples."""
    found = layout.rate and re.search(layout.rate, "\n".join(head.preamble), re.IGNORECASE)
    counters = [
        TimeTerm(at) for at, name in enumerate(head.names) if name and re.fullmatch(layout.counter, name)
    ]
    return number(found[1]) if found and number(found[1]) > 1e-3 else 0.0, tuple(counters[:1])


def _note_on_unit(head: Head, layout: KnownTable, name: str, term: TimeTerm) -> str:
    """A note for the user if the unit was guessed as seconds, but could be milliseconds."""
    if term.unit_ns != NS_PER_SECOND or layout.unit_ns or stated_unit(name):
        return ""
    step, middle = _step_and_middle(head.numbers([term.column])[:, 0])
    if step < _SHORTEST_STEP_MS or middle > _UNIX_SECONDS[0]:
        return ""
    label = head.label(term.column)
    return f"column {label} is taken as seconds; if it is milliseconds, give --columns time_ms={label}"


def _may_be_time(name: str) -> bool:
    said = set(words(name))
    if any(map(_NOT_A_CLOCK.fullmatch, said)) or re.fullmatch(r"T\W*[(\[]\W*[CFK]\W*", name):
        return False
    in_brackets = re.search(r"[(\[](\w+)[)\]]$", name.lower())
    is_unit = len(said) == 1 and said <= UNITS.keys() - {"s", "min"}
    return bool(said & _TIME_WORDS or is_unit or (in_brackets and in_brackets[1] in UNITS))


def _is_plain(name: str) -> bool:
    """Whether the name says time and nothing else. `loop_time_us` may be a duration."""
    said = set(words(name))
    return bool(said & {"stamp", "timestamp"}) or said <= _TIME_WORDS | UNITS.keys()


def _clock(head: Head, layout: KnownTable, names: Sequence[str], column: int) -> TimeTerms:
    """The column, with the parts beside it: `sec` and `nanosec`, or `Hour`, `Minute` and `Second`."""
    terms = [_term(head, layout, names, column)]
    stem = words(names[column])[:-1]
    while (said := words(names[at := column + len(terms)])) and said[:-1] == stem and said[-1] in UNITS:
        terms.append(TimeTerm(at, UNITS[said[-1]]))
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
        return TimeTerm(column, layout.unit_ns or 1)
    if unit_ns := stated_unit(names[column]) or _unstated_unit(head, layout, names[column], values):
        return TimeTerm(column, unit_ns)
    raise InputError(
        f"the unit of column {label} is not known; "
        f"if it is a time, give --columns time_s={label} (or time_ms, time_us, time_ns)"
    )


def _unstated_unit(head: Head, layout: KnownTable, name: str, values: Array) -> int | None:
    """The unit in which the values are dates of this century, else the layout's, else seconds if likely."""
    values = values[np.isfinite(values)]
    step, middle = _step_and_middle(values)
    for unit_ns in (10**9, 10**6, 10**3, 1):
        scale = unit_ns / NS_PER_SECOND
        if _UNIX_SECONDS[0] < middle * scale < _UNIX_SECONDS[1] and step * scale <= _LONGEST_STEP_S:
            # Without a header, whole seconds that repeat may have their fraction in the next column.
            lacks_fraction = scale == 1 and not head.names and len(np.unique(values)) < len(values)
            return None if lacks_fraction and not _has_fractions(values) else unit_ns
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


def _candidate(head: Head, clock: TimeTerms, name: str, orientation: str, is_sure: bool) -> _TimeColumn:
    """Judge a column as a time. Raises `InputError` if its first rows cannot be a clock's values."""
    label, is_plain = head.label(clock[0].column), is_sure or _is_plain(name)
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
    path, own_path = (re.split("[/.]", each)[:-1] for each in (name, orientation))
    shared_levels = sum(path[:n] == own_path[:n] for n in range(1, len(path) + 1))
    fit = (is_plain, is_sure or not is_constant, shared_levels, "header" in words(name))
    return _TimeColumn(clock, fit, len(head.rows) if is_sure else len(cells))


def _step_and_middle(values: Array) -> tuple[float, float]:
    """The median step between different times, and the median of those above zero. 0 for lack of any."""
    values = values[np.isfinite(values)]
    steps = np.diff(np.unique(values))
    step, middle = (float(np.median(some)) if some.size else 0.0 for some in (steps, values[values > 0]))
    return step, middle


def _has_fractions(values: Array) -> bool:
    return bool((values[np.isfinite(values)] % 1).any())
