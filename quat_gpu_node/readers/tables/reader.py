"""A text table as a `Reader`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from quat_gpu_node.batch import Frames, Kind, Samples, Source
from quat_gpu_node.column_names import words
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.prefetch import prefetch
from quat_gpu_node.readers.source import ALL_TIME, Block, Extras, Reader, ReadOptions, Span, Topic
from quat_gpu_node.readers.tables.head import MISSING, read_head
from quat_gpu_node.readers.tables.layouts import find_layout
from quat_gpu_node.readers.tables.orientation import find_orientation, parse_choice
from quat_gpu_node.readers.tables.parser import Parser
from quat_gpu_node.readers.tables.text import Lines, read_lines, whole_rows
from quat_gpu_node.readers.tables.times import find_clocks
from quat_gpu_node.text import counted

_LISTED_TOPICS = 50
_LABELS = ("topic", ".*(?<!child_)frame_id", ".*child_frame_id")


class TableReader(Reader):
    """One topic, named after the file; or, with a `topic` column, those that the settings name."""

    takes_columns = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path)
        self._quat_from_matrix = options.quat_from_matrix
        settings = options.settings.with_full_names(lambda name: "/" + name.lstrip("/"))
        with self._naming_the_file():
            with closing(read_lines(path)) as text:
                layout, head = find_layout(read_head("".join(lines.text for lines in islice(text, 2))), path)
            names = ["_".join(words(name)) for name in head.names or layout.columns.split()]
            self._names_topics, self._is_named = "topic" in names and bool(head.rows), bool(settings.topics)
            topics = [_topic_from_name(path.stem)]
            if self._names_topics:
                topics = list(settings.topics) or [head.rows[0][names.index("topic")]]
            choice = parse_choice(options.columns, head)
            ways = {(own.order, own.field) for own in map(settings.for_topic, topics)}
            (columns, order), *others = {find_orientation(head, layout, choice, *way) for way in ways}
            if others:
                raise InputError("its topics cannot have different orders or fields; read one at a time")
            if choice.times.keys() & columns:
                raise InputError(
                    f"the time cannot be one of its orientation's columns, {head.label(*columns)}"
                )
            stamp, log_time, note = find_clocks(head, layout, choice.times, columns)
            names = ["" if at in (*columns, *choice.times) else name for at, name in enumerate(names)]
            labels = [_nearest(pattern, names, min(columns)) for pattern in _LABELS]
            after = max(columns) + 1
            is_covariance = re.search(
                "orientation_covariance_?0$", "".join(names[: head.width][after : after + 1])
            )
            covariance = [after] if is_covariance and (head.numbers([after]) == -1).any() else []
            self._parser = Parser(head, columns, stamp, log_time, labels, covariance)
            self._is_sparse = layout.sparse
            # `convert` writes only its header if no sample is selected, and that must stay readable.
            count = None if head.first_rows or "topic" in names else 0
            self.topics = {name: Topic(name, "table", count, standalone=True) for name in topics}
            self._source = Source("table", Kind.QUATERNION, "", order=order, convention=layout.convention)
            self._has_bodies: set[str] = set()
            self._look_ahead()
        note = note or ("" if self.has_times else "stamps are 0, as in the file")
        is_rotated = any(
            any(own.mount_rpy_deg + own.world_rpy_deg) for own in map(settings.for_topic, topics)
        )
        notes = (note, layout.note, "" if is_rotated else layout.axes)
        self.notes = [f"{path}: {sentence}" for sentence in notes if sentence]

    def describe(self, topic: str, field: str) -> Source:
        source = replace(self._source, field=field)
        return replace(source, kind=Kind.TRANSFORM, many=True) if topic in self._has_bodies else source

    def read(
        self,
        sources: Mapping[str, Source],
        span: Span = ALL_TIME,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        if not self.topics.keys() & sources.keys():
            return
        seen: dict[str, None] = {}
        with self._naming_the_file(), prefetch(self._parse, self._rows()) as parsed:
            for self.progress, parts in parsed:
                seen |= dict.fromkeys(parts)
                wanted = [name for name in parts if name in sources]
                if wanted and (self._is_named or len(seen) == 1):
                    yield Block(self, {name: self._finished(name, span.clip(parts[name])) for name in wanted})
            options = " or ".join(f"--topic {name!r}" for name in islice(seen, _LISTED_TOPICS))
            if len(seen) > 1 and not self._is_named:
                raise InputError(f"it contains several topics; choose one with {options}")
            if seen and (absent := [name for name in self.topics if name not in seen]):
                raise InputError(f"it has no topic {absent[0]!r}; choose one with {options}")
        self.progress = 1.0

    def _look_ahead(self) -> None:
        """Find the start, and the topics whose frame pairs are separate bodies, as on `/tf`."""
        pairs: dict[str, set[Frames]] = {name: set() for name in self.topics}
        undecided, head, clock = set(self.topics), self._parser.head, self._parser.log_time
        for lines in self._rows():
            known = [pair for found in pairs.values() for pair in found]
            if len(known) == len(pairs) == 1 and _in_every_row(known[0], lines, head.separator):
                continue
            for name, samples in self._parse(lines)[1].items():
                if name in undecided and len(samples):
                    if self.start_ns is None and clock:
                        self._find_start(samples)
                    pairs[name] |= {pair for pair in samples.frames if pair.child_frame_id}
                    if len(pairs[name]) > 1 or (pairs[name] and name.endswith("/tf")):
                        self._has_bodies.add(name)
                    if name in self._has_bodies or not pairs[name]:
                        undecided.remove(name)
            if not undecided:
                return

    def _find_start(self, samples: Samples) -> None:
        """The first time. A zero is none if it stands for an empty cell, or if all times are zero."""
        times, first = samples.log_time_ns, self._parser.head.rows[:1]
        if times.any() or len(times) == 1:
            is_gap = any(row[t.column].lower() in MISSING for row in first for t in self._parser.log_time)
            self.start_ns = int(times[(times != 0).argmax() if is_gap else 0])

    def _rows(self) -> Iterator[Lines]:
        """The text below the header, without the lines that are damaged."""
        head, above = self._parser.head, ""
        blocks = map(self._without_zero_bytes, read_lines(self.path, len(head.preamble) + 1))
        for lines in whole_rows(blocks, head.separator):
            if not lines.text.endswith("\n") and self._parser.is_cut(lines, above):
                self.report(f"{self.path}: the last line, {lines.first_line}, is cut short and was left out")
            else:
                yield lines
            above = lines.text

    def _without_zero_bytes(self, lines: Lines) -> Lines:
        """A lost disk block reads as zeros, which join the start of one row to the end of a later one."""
        if "\0" not in lines.text or not lines.line_ends:
            return lines
        rows = lines.text.split("\n")
        for line, row in enumerate(rows, lines.first_line):
            if zeros := row.count("\0"):
                self.report(
                    f"{self.path}: line {line} has {counted(zeros, 'zero byte')}, so rows are lost there"
                )
        return lines._replace(text="\n".join("" if "\0" in row else row for row in rows))

    def _parse(self, lines: Lines) -> tuple[float, dict[str, Samples]]:
        parts = self._parser.parse(lines)
        if self._is_sparse:
            parts = {name: part.take(np.isnan(part.quat).sum(1) < 4) for name, part in parts.items()}
        names = parts if self._names_topics else self.topics
        return lines.progress, dict(zip(names, parts.values(), strict=False))

    def _finished(self, topic: str, samples: Samples) -> Samples:
        if samples.quat.shape[1] == 9 and self._quat_from_matrix:
            samples.quat = self._quat_from_matrix(samples.quat.reshape(-1, 3, 3))
        samples.index = np.zeros(len(samples), np.int32) if topic in self._has_bodies else None
        return samples

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            raise InputError(f"{self.path}: {getattr(error, 'strerror', None) or error}") from error


def _nearest(pattern: str, names: Sequence[str], orientation: int) -> int | None:
    """Of the columns of that name, the nearest before the orientation, else the first."""
    found = [column for column, name in enumerate(names) if re.fullmatch(pattern, name)]
    return max((column for column in found if column < orientation), default=found[0] if found else None)


def _topic_from_name(stem: str) -> str:
    name = "_".join(re.findall("[A-Za-z0-9]+", stem))
    return f"/{name}" if name[:1].isalpha() else f"/table_{name}".rstrip("_")


def _in_every_row(pair: Frames, lines: Lines, separator: str) -> bool:
    """Whether each row has these frames side by side, which is much faster to count than to parse."""
    names = f'"?[{separator}]"?'.join(map(re.escape, filter(None, pair)))
    cells = re.search(f'[{separator}]"?{names}"?[{separator}\\n]', lines.text[:65536])
    return cells is not None and lines.text.count(cells[0]) == lines.line_ends > 0
