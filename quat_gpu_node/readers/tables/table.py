"""A table of orientations, read as the samples of one topic."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

import numpy as np

from quat_gpu_node.columns import Array, Frames, Kind, Samples, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.cells import Cells, Parser
from quat_gpu_node.readers.tables.conversion import Names
from quat_gpu_node.readers.tables.ending import is_cut, whole_rows
from quat_gpu_node.readers.tables.layout import find_layout
from quat_gpu_node.readers.tables.names import words
from quat_gpu_node.readers.tables.orientation import KITTI_ROTATION, find_orientation
from quat_gpu_node.readers.tables.request import Columns, parse_request
from quat_gpu_node.readers.tables.text import Block, blocks
from quat_gpu_node.readers.tables.times import Part, find_clocks

_LISTED_TOPICS = 50
_THREADS = min(4, os.cpu_count() or 1)


class Table:
    """A table whose columns have been found. It holds no file open between reads."""

    source: Source
    topic: str
    """The one in the `topic` column, else made from the file's name."""
    start_ns: int | None
    """The first row's log time; None if there is no row."""
    notes: list[str]
    """A sentence for each thing that the user should know, such as why the stamps are 0."""
    damage: list[str]
    """A sentence for each loss. It is complete once `read` has ended."""
    progress: float

    def __init__(
        self,
        path: str | os.PathLike[str],
        columns: Columns = None,
        *,
        order: str = "auto",
        field: str = "",
        topic: str | None = None,
        quat_from_matrix: Callable[[Array], Array] | None = None,
    ) -> None:
        """Find the columns, or raise `InputError` saying what to give.

        `order` and `field` are the settings of those names. `source.order` then equals any `order` that was
        given, so it is applied once. `topic` picks the rows of a table that has a `topic` column.
        `quat_from_matrix` turns KITTI's (N, 3, 3) into (N, 4) as x, y, z, w, with NaN for invalid ones.
        """
        self._path, self._quat_from_matrix = Path(path), quat_from_matrix
        self.damage, self.progress = [], 0.0
        with self._naming_the_file():
            with closing(blocks(self._path)) as text:
                layout = find_layout("".join(block.text for block in islice(text, 2)))
            request = parse_request(columns, layout)
            numbers, stored_order = find_orientation(layout, request, order, field, self._path.name)
            if numbers == KITTI_ROTATION and quat_from_matrix is None:
                raise InputError("it holds KITTI's matrices, which need quat_from_matrix")
            self._clocks = find_clocks(layout, request, numbers)
        self.notes = [f"{self._path}: {note}" for note in self._clocks.notes]
        self._labels = _label_columns(list(layout.names), min(numbers))
        times = list(dict.fromkeys(self._clocks.stamp + self._clocks.log_time))
        self._parser = Parser(layout, numbers, times, list(self._labels.values()))

        self._topic_column = self._labels.get("topic") if layout.rows else None
        self._topic_was_chosen = topic is not None
        if self._topic_column is None:
            self.topic = _topic_from_name(self._path.stem)
        else:
            self.topic = topic or layout.rows[0][self._topic_column]
        self.source = Source("table", Kind.QUATERNION, field, order=stored_order)
        first = next(self._samples(ahead=0), None)
        self.start_ns = None if first is None else int(first.log_time_ns[0])
        pairs = [frames for frames in (first.frames if first else ()) if frames.child_frame_id]
        if len(pairs) > 1 or (pairs and self.topic.endswith("/tf")):
            self.source = Source("table", Kind.TRANSFORM, field, many=True, order=stored_order)
        self.progress = 0.0

    def read(self) -> Iterator[Samples]:
        """The rows in file order, in blocks of bounded size. It may be called again."""
        return self._samples(_THREADS)

    def _samples(self, ahead: int) -> Iterator[Samples]:
        with self._naming_the_file():
            all_cells = self._cells(ahead)
            column = self._topic_column
            for cells in all_cells if column is None else self._of_topic(all_cells, column):
                if len(cells.numbers):
                    yield self._to_samples(cells)

    def _of_topic(self, all_cells: Iterator[Cells], column: int) -> Iterator[Cells]:
        """The topic's rows. Those of other topics are passed over only if the user chose this one."""
        topics: dict[str, None] = {}
        found = False
        for cells in all_cells:
            codes, values = cells.texts[column]
            topics |= dict.fromkeys(values[:_LISTED_TOPICS])
            if self.topic in values and (self._topic_was_chosen or len(topics) == 1):
                found = True
                yield cells if len(values) == 1 else cells.take(codes == values.index(self.topic))
        options = " or ".join(f"--topic {topic!r}" for topic in islice(topics, _LISTED_TOPICS))
        if len(topics) > 1 and not self._topic_was_chosen:
            raise InputError(f"it holds several topics; choose one with {options}")
        if not found:
            raise InputError(f"it has no topic {self.topic!r}; choose one with {options}")

    def _cells(self, ahead: int) -> Iterator[Cells]:
        """Parse the next few blocks on threads while the caller works on this one."""
        pending: deque[tuple[Future[Cells], float]] = deque()
        with ThreadPoolExecutor(_THREADS) as pool:
            for block in self._row_blocks():
                pending.append((pool.submit(self._parser.parse, block), block.progress))
                if len(pending) > ahead:
                    cells, self.progress = pending.popleft()
                    yield cells.result()
            for cells, self.progress in pending:
                yield cells.result()
        self.progress = 1.0

    def _row_blocks(self) -> Iterator[Block]:
        """The lines below the header, without a last one that was cut."""
        before = ""
        for block in whole_rows(self._below_header(), self._parser.layout.separator):
            if not block.text.endswith("\n") and is_cut(block, before, self._parser):
                self.damage[:] = [
                    f"{self._path}: the last line, {block.first_line}, is cut short and was left out"
                ]
            else:
                yield block
            before = block.text

    def _below_header(self) -> Iterator[Block]:
        for block in blocks(self._path):
            if (above := self._parser.layout.first_line - block.first_line) > 0:
                text = "".join(block.text.split("\n", above)[above:])
                block = Block(text, self._parser.layout.first_line, block.progress)
            yield block

    def _to_samples(self, cells: Cells) -> Samples:
        quat = cells.numbers
        if quat.shape[1] == len(KITTI_ROTATION) and self._quat_from_matrix:
            quat = self._quat_from_matrix(quat.reshape(-1, 3, 3))
        stamp = _total(cells, self._clocks.stamp)
        samples = Samples(quat, stamp, _total(cells, self._clocks.log_time or self._clocks.stamp))
        if self._labels.keys() & Frames._fields:
            empty = Names(np.zeros(len(quat), np.int64), [""])
            names = (cells.texts.get(self._labels.get(role, -1), empty) for role in Frames._fields)
            samples.frames, samples.frame_code = _encode_frames(*names)
        if self.source.many:
            samples.index = np.zeros(len(quat), np.int32)
        return samples

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self._path}: {error}") from error


open_table = Table


def _label_columns(names: list[str], quaternion: int) -> dict[str, int]:
    """The columns of the topic and frame names; of several, the nearest before the quaternion."""
    found: dict[str, int] = {}
    for column, name in enumerate(names):
        match = re.search(r"^topic$|(child_)?frame_id$", "_".join(words(name)))
        if match and (match[0] not in found or column < quaternion):
            found[match[0]] = column
    return found


def _topic_from_name(stem: str) -> str:
    name = "_".join(re.findall("[A-Za-z0-9]+", stem))
    return f"/{name}" if name[:1].isalpha() else f"/table_{name}".rstrip("_")


def _total(cells: Cells, parts: tuple[Part, ...]) -> Array:
    return sum((cells.times[part] for part in parts), np.zeros(len(cells.numbers), np.int64))


def _encode_frames(parents: Names, children: Names) -> tuple[tuple[Frames, ...], Array | None]:
    count = len(children.values)
    pairs, codes = np.unique(parents.codes * count + children.codes, return_inverse=True)
    frames = tuple(Frames(parents.values[pair // count], children.values[pair % count]) for pair in pairs)
    return frames, codes if len(frames) > 1 else None
