"""A text table as a `Reader`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from quat_gpu_node.batch import Frames, Kind, Samples, Source
from quat_gpu_node.column_names import words
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import motion_extras
from quat_gpu_node.readers.imu import imu_extras
from quat_gpu_node.readers.prefetch import prefetch
from quat_gpu_node.readers.source import ALL_TIME, Block, Extras, Reader, ReadOptions, RecordedTopic, Span
from quat_gpu_node.readers.tables.choice import parse_choice
from quat_gpu_node.readers.tables.columns import find_columns
from quat_gpu_node.readers.tables.head import MISSING, read_head
from quat_gpu_node.readers.tables.layouts import find_layout
from quat_gpu_node.readers.tables.parser import RowParser
from quat_gpu_node.readers.tables.text import Lines, read_lines
from quat_gpu_node.readers.tables.times import TableClock
from quat_gpu_node.readers.tables.vectors import gyro_unit_by_gravity, taken_as
from quat_gpu_node.text import counted

_LISTED_TOPICS = 50
_LONGEST_REMARKS = 1 << 12


class TableReader(Reader):
    """Reads a text table: one topic named after the file, or the topics of its `topic` column."""

    takes_columns = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path)
        self._options = options
        self._settings = settings = options.settings.with_full_names(lambda name: "/" + name.lstrip("/"))
        with self._naming_the_file():
            with closing(read_lines(path)) as text:
                layout, head = find_layout(read_head("".join(lines.text for lines in islice(text, 2))), path)
            names = ["_".join(words(name)) for name in head.names or layout.columns.split()]
            self._names_topics, self._is_named = "topic" in names and bool(head.rows), bool(settings.topics)
            topics = [_topic_from_name(path.stem)]
            if self._names_topics:
                topics = list(settings.topics) or [head.rows[0][names.index("topic")]]
            owns = [settings.for_topic(topic) for topic in topics]
            if not layout.convention and any(own.convention == "auto" for own in owns):
                raise InputError("it says that its world is NED, but not what its body is; give --convention")
            choice = parse_choice(options.columns, head)
            self._table = table = find_columns(head, layout, choice, owns)
            # `invert` only repeats what the layout says.
            self._inverts = layout.is_inverse and not (choice.has_axes or owns[0].invert)
            # `convert` writes only its header if no sample is selected, and that must stay readable.
            count = None if head.first_rows or "topic" in names else 0
            self.topics = {name: RecordedTopic(name, "table", count, standalone=True) for name in topics}
            self._has_bodies: set[str] = set()
            self._imus = set(topics) if table.vectors else set()
            self._look_ahead()
            if not self.has_times and any(own.fuse for own in owns):
                raise InputError("fuse needs times; give --columns time_s=COLUMN, or rate_hz=RATE")
        is_one_clock = table.parser.stamp == table.parser.log_time
        self._source = Source(
            "table",
            Kind.QUATERNION,
            "",
            order=table.order,
            convention=layout.convention,
            is_message=False,
            has_own_clock=self.has_times and (is_one_clock or layout.counts_from_boot),
        )
        is_rotated = any(any(own.mount_rpy_deg + own.world_rpy_deg) for own in owns)
        self._note(table.time_note or ("" if self.has_times else "stamps are 0, as in the file"))
        self._note(
            table.angle_note, "" if choice.has_axes else layout.note, "" if is_rotated else layout.axes
        )

    def describe(self, topic: str, field: str) -> Source:
        if topic in self._has_bodies:
            return replace(self._source, field=field, kind=Kind.TRANSFORM, many=True)
        source = replace(self._source, field=field)
        return replace(source, kind=Kind.IMU) if topic in self._imus else source

    def read(
        self,
        sources: Mapping[str, Source],
        span: Span = ALL_TIME,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        if not self.topics.keys() & sources.keys():
            return
        wanted = {name: self._wanted(sources[name], extras) for name in self._imus & sources.keys()}
        clocks = {name: TableClock(self._table.parser.stamp, self._table.rate_hz) for name in self.topics}
        seen: dict[str, None] = {}
        with self._naming_the_file():
            parser = self._with_vectors() if any(wanted.values()) else self._table.parser
            if self._settings.vectors:
                parser = replace(parser, vectors={**parser.vectors, **self._table.pose})
            with prefetch(partial(self._parse, parser), self._rows()) as parsed:
                for self.progress, parts in parsed:
                    seen |= dict.fromkeys(parts)
                    names = [name for name in parts if name in sources and name in clocks]
                    if names and (self._is_named or len(seen) == 1):
                        timed = {name: span.clip(self._timed(parts[name], clocks[name])) for name in names}
                        yield Block(
                            self, {n: self._finished(n, own, wanted.get(n, {})) for n, own in timed.items()}
                        )
            options = " or ".join(f"--topic {name!r}" for name in islice(seen, _LISTED_TOPICS))
            if len(seen) > 1 and not self._is_named:
                raise InputError(f"it contains several topics; choose one with {options}")
            if seen and (absent := [name for name in self.topics if name not in seen]):
                raise InputError(f"it has no topic {absent[0]!r}; choose one with {options}")
        self.progress = 1.0

    def _wanted(self, source: Source, extras: Extras | None) -> Mapping[str, str]:
        """The extras to read. With an identity they include the vectors, to test for a placeholder."""
        wanted, parser = extras(source) if extras else {}, self._table.parser
        first = parser.head.numbers(parser.orientation)[:1].ravel()
        return {**motion_extras(source), **wanted} if sorted(first.tolist()) == [0, 0, 0, 1] else wanted

    def _with_vectors(self) -> RowParser:
        """The parser that reads the vectors too. An audit goes on without one that cannot be read."""
        table, settings = self._table, self._settings
        owns = [settings.for_topic(topic) for topic in self.topics]
        is_used = settings.vectors or any(own.fuse for own in owns)
        gyro = table.vectors.get("gyro")
        is_open = gyro and gyro.lacks_unit and all(own.gyro_scale == 1 for own in owns)
        if gyro and is_open and ((unit := self._gyro_unit()) or is_used):
            table.vectors["gyro"] = taken_as("gyro", gyro.columns, table.parser.head, unit)
        for name, vector in table.vectors.items():
            if (is_used or not table.has_orientation) and name != "mag" and not vector.factor:
                raise InputError(vector.note)
            self._note(vector.note)
        return replace(table.parser, vectors={n: v.columns for n, v in table.vectors.items() if v.factor})

    def _gyro_unit(self) -> str:
        """What the first block of rows shows of it."""
        parser = replace(self._table.parser, vectors={n: v.columns for n, v in self._table.vectors.items()})
        for lines in islice(self._rows(), "accel" in parser.vectors):
            for rows in map(self._timed, parser.parse(lines).values()):
                return gyro_unit_by_gravity(rows.stamp_ns, rows.extras["gyro"], rows.extras["accel"])
        return ""

    def _note(self, *sentences: str) -> None:
        self.notes = list(
            dict.fromkeys([*self.notes, *(f"{self.path}: {each}" for each in sentences if each)])
        )

    def _look_ahead(self) -> None:
        """Find the start, the IMUs, and the topics whose frame pairs are separate bodies, as on `/tf`."""
        pairs: dict[str, set[Frames]] = {name: set() for name in self.topics}
        undecided, parser = set(self.topics), self._table.parser
        head, has_clock = parser.head, bool(parser.log_time or self._table.rate_hz)
        # The vectors may be those of another topic.
        if self._names_topics or np.isnan(head.numbers(parser.orientation)).any():
            vectors = {name: vector.columns for name, vector in self._table.vectors.items()}
            parser = replace(parser, vectors=vectors | self._table.pose)
        for lines in self._rows():
            known = [pair for found in pairs.values() for pair in found]
            if len(known) == len(pairs) == 1 and _in_every_row(known[0], lines, head.separator):
                continue
            for name, samples in self._parse(parser, lines)[1].items():
                if name in undecided and len(samples):
                    if self.start_ns is None and has_clock:
                        self._find_start(self._timed(samples))
                    if samples.extras and all(np.isnan(own).all() for own in samples.extras.values()):
                        self._imus.discard(name)
                    pairs[name] |= {pair for pair in samples.frames if pair.child_frame_id}
                    if pairs[name] or np.isfinite(samples.extras.get("position", np.nan)).any():
                        self._imus.discard(name)
                    if samples.frames[1:] and not pairs[name]:
                        self._note("the rows of several sensors are mixed; their frame_id tells them apart")
                    if len(pairs[name]) > 1 or (pairs[name] and name.endswith("/tf")):
                        self._has_bodies.add(name)
                    if name in self._has_bodies or not pairs[name]:
                        undecided.remove(name)
            if not undecided:
                return

    def _find_start(self, samples: Samples) -> None:
        """The first time. A zero is none if it stands for an empty cell, or if all times are zero."""
        times, first = samples.log_time_ns, self._table.parser.head.rows[:1]
        if times.any() or len(times) == 1:
            is_gap = any(
                row[t.column].lower() in MISSING for row in first for t in self._table.parser.log_time
            )
            self.start_ns = int(times[(times != 0).argmax() if is_gap else 0])

    def _rows(self) -> Iterator[Lines]:
        """The text below the header, without the lines that are damaged."""
        parser = self._table.parser
        for lines in map(self._without_zero_bytes, read_lines(self.path, len(parser.head.preamble) + 1)):
            if lines.progress == 1:
                lines = self._without_remarks(lines)
            if lines.text[-1:] not in ("", "\n"):
                *_, (line, last) = lines.rows(parser.head.separator)
                if parser.is_cut(Lines(last, line), above := lines.text.removesuffix(last)):
                    self.report(f"{self.path}: the last line, {line}, is cut short and was left out")
                    lines = lines._replace(text=above)
            if lines.text:
                yield lines

    def _without_remarks(self, lines: Lines) -> Lines:
        """The last block without any remarks below an empty row."""
        head, end = self._table.parser.head, len(lines.text)
        start, blank = end, head.separator + " \n"
        for row in reversed(lines.text[-_LONGEST_REMARKS:].splitlines(keepends=True)):
            start -= len(row)
            if not row.strip(blank):
                end = start
            elif not head.is_remark(row):
                break
        if remarks := lines.text[end:].strip(blank):
            self._note(f"the remarks below the table are left out: {remarks[:40]!r}")
        return lines._replace(text=lines.text[:end], line_ends=lines.line_ends - lines.text.count("\n", end))

    def _without_zero_bytes(self, lines: Lines) -> Lines:
        """A lost disk block reads as zeros, which join the start of one row to the end of a later one."""
        if "\0" not in lines.text:
            return lines
        rows = lines.text.split("\n")
        for line, row in enumerate(rows, lines.first_line):
            if zeros := row.count("\0"):
                self.report(
                    f"{self.path}: line {line} has {counted(zeros, 'zero byte')}, so rows are lost there"
                )
        return lines._replace(text="\n".join("" if "\0" in row else row for row in rows))

    def _parse(self, parser: RowParser, lines: Lines) -> tuple[float, dict[str, Samples]]:
        parts = parser.parse(lines)
        names = parts if self._names_topics else self.topics
        return lines.progress, dict(zip(names, parts.values(), strict=False))

    def _timed(self, samples: Samples, clock: TableClock | None = None) -> Samples:
        """The rows with their times. Without the `clock` of a pass, they are its first."""
        parser = self._table.parser
        samples.stamp_ns = (clock or TableClock(parser.stamp, self._table.rate_hz)).times_ns(samples.stamp_ns)
        if parser.log_time == parser.stamp:
            samples.log_time_ns = samples.stamp_ns
        return samples

    def _finished(self, topic: str, samples: Samples, wanted: Mapping[str, str]) -> Samples:
        """Convert parsed rows: the orientation to quaternions, and the extras to SI units."""
        table, options, count = self._table, self._options, len(samples)
        if not table.has_orientation:
            samples.quat, samples.no_orientation = np.full((count, 4), np.nan), np.ones(count, bool)
        elif samples.quat.shape[1] == 9 and options.quat_from_matrix:
            samples.quat = options.quat_from_matrix(samples.quat.reshape(-1, 3, 3))
        elif samples.quat.shape[1] == 3 and options.quat_from_angles:
            samples.quat = options.quat_from_angles(samples.quat * table.angle_factor, table.euler)
        elif self._inverts:
            samples.quat *= [1, -1, -1, -1] if table.order == "wxyz" else [-1, -1, -1, 1]
        pose = {name: samples.extras.pop(name) for name in table.pose if name in samples.extras}
        vectors = {name: values * table.vectors[name].factor for name, values in samples.extras.items()}
        samples.extras = imu_extras(vectors, count, wanted) if topic in self._imus else pose
        samples.index = np.zeros(len(samples), np.int32) if topic in self._has_bodies else None
        return samples

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            raise InputError(f"{self.path}: {getattr(error, 'strerror', None) or error}") from error


def _topic_from_name(stem: str) -> str:
    name = "_".join(re.findall("[A-Za-z0-9]+", stem))
    return f"/{name}" if name[:1].isalpha() else f"/table_{name}".rstrip("_")


def _in_every_row(pair: Frames, lines: Lines, separator: str) -> bool:
    """Whether each row has these frames side by side, which is much faster to count than to parse."""
    names = f'"?[{separator}]"?'.join(map(re.escape, filter(None, pair)))
    cells = re.search(f'[{separator}]"?{names}"?[{separator}\\n]', lines.text[:65536])
    return cells is not None and lines.text.count(cells[0]) == lines.line_ends > 0
