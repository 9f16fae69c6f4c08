"""What all of a table's columns hold, and the parser for them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from quat_gpu_node.column_names import POSE_COLUMNS, words
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables.choice import ColumnChoice
from quat_gpu_node.readers.tables.head import Head
from quat_gpu_node.readers.tables.layouts import KnownTable
from quat_gpu_node.readers.tables.orientation import angle_convention, find_orientation
from quat_gpu_node.readers.tables.parser import RowParser
from quat_gpu_node.readers.tables.times import find_clocks, stated_rate
from quat_gpu_node.readers.tables.vectors import Vector, find_vectors
from quat_gpu_node.settings import Settings


@dataclass(frozen=True)
class TableColumns:
    """What each column of a table means. Its parser skips the vectors, which most commands do not need."""

    parser: RowParser
    has_orientation: bool
    order: str
    vectors: dict[str, Vector]
    rate_hz: float
    """A sample rate, or 0. With a rate, the parser's stamps are a sample counter, or all 0."""
    time_note: str
    angle_factor: float
    euler: str
    angle_note: str
    pose: dict[str, tuple[int, ...]]
    """The columns of a position and a twist, where the layout says which they are."""


def find_columns(
    head: Head, layout: KnownTable, choice: ColumnChoice, settings: Sequence[Settings]
) -> TableColumns:
    """Find a table's orientation, times, labels and vectors. `settings` are those of each topic read."""
    vectors = find_vectors(head, layout, choice, settings[0].field)
    taken = {column for vector in vectors.values() for column in vector.columns}
    ways = {(own.order, own.field) for own in settings}
    (orientation, order), *others = {find_orientation(head, layout, choice, taken, *way) for way in ways}
    if others:
        raise InputError("its topics cannot have different orders or fields; read one at a time")
    columns = orientation or next(iter(vectors.values())).columns
    if shared := choice.times.keys() & {*columns, *taken}:
        raise InputError(
            f"the time cannot be one of its orientation's or vectors' columns, {head.label(*shared)}"
        )

    rate_hz, counter = stated_rate(head, layout)
    stamp, log_time, note = (
        ((), (), "") if choice.rate_hz else find_clocks(head, layout, choice.times, columns)
    )
    rate_hz = 0.0 if stamp else choice.rate_hz or rate_hz
    if rate_hz:
        stamp, log_time, note = counter, counter, ""

    names = ["_".join(words(name)) for name in head.names or layout.columns.split()][: head.width]
    names = ["" if at in (*columns, *choice.times) else name for at, name in enumerate(names)]
    patterns = ("topic", layout.frame, ".*child_frame_id")
    labels = [_nearest(pattern, names, min(columns)) for pattern in patterns]
    covariance = [max(columns) + 1] if orientation and head.marked_missing(names, columns) else []
    # The rows of other sensors are blank here. Ours are all samples, and an untimed row keeps its place.
    needs_gyro = "gyro" in vectors and any(own.fuse or own.vectors for own in settings)
    required = (*columns, *vectors["gyro"].columns) if needs_gyro else columns
    if not stamp or layout.name == "quat-gpu":
        required = ()
    parser = RowParser(head, columns, stamp, log_time, labels, covariance, required)
    angles = angle_convention(head, layout, choice, orientation) if len(orientation) == 3 else (1.0, "", "")
    names = list(head.names) if layout.name == "quat-gpu" else layout.columns.split()
    pose = {name: tuple(map(names.index, own)) for name, own in POSE_COLUMNS.items() if {*own} <= {*names}}
    pose = pose if "position" in pose else {}
    return TableColumns(parser, bool(orientation), order, vectors, rate_hz, note, *angles, pose)


def _nearest(pattern: str, names: Sequence[str], orientation: int) -> int | None:
    """Of the columns of that name, the nearest before the orientation, else the first."""
    found = [column for column, name in enumerate(names) if re.fullmatch(pattern, name)]
    return max((column for column in found if column < orientation), default=found[0] if found else None)
