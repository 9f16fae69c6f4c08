"""The `batch` and `vectors` topics: a table as a `sensor_msgs/PointCloud2`."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import numpy as np

from quat_gpu_node.batch import Array, Batch
from quat_gpu_node.column_names import VECTOR_COLUMNS
from quat_gpu_node.messages.encoder import LITTLE_ENDIAN_CDR, STAMP, Template, write_stamps
from quat_gpu_node.outputs.table_schema import QUATERNION_NAMES, result_columns
from quat_gpu_node.plan import NO_PLAN, Plan

_POINT_FIELD_TYPES = {"uint8": 2, "bool": 2, "int32": 5, "uint32": 6, "float32": 7, "float64": 8}
_NOT_DENSE = b"\0"
_STAMP = slice(4, 12)
"""The bytes of a point that hold its stamp. Its log time follows."""


def cloud_columns(batch: Batch) -> dict[str, Array]:
    return result_columns(batch, angle="angle" in batch.samples.extras)


def with_vector_columns(batch: Batch) -> dict[str, Array]:
    """The columns of `batch`, and those of the vectors that an IMU has."""
    columns = cloud_columns(batch)
    for vector, names in VECTOR_COLUMNS.items():
        if vector in batch.samples.extras:
            columns.update(zip(names, batch.samples.extras[vector].T, strict=True))
    return columns


def encode_clouds(
    batch: Batch,
    span_ns: int | None,
    plan: Plan = NO_PLAN,
    columns_of: Callable[[Batch], dict[str, Array]] = cloud_columns,
) -> tuple[Array, Array]:
    """The messages and their log times. A cloud ends where the frame changes, and at each `span_ns`."""
    samples = batch.samples
    columns = columns_of(batch)
    point = _point_type(tuple((name, column.dtype) for name, column in columns.items()))
    assert point.fields
    points = np.zeros(len(batch), point)
    if samples.index is not None:
        points["index"] = samples.index
    for offset, time_ns in ((_STAMP.start, samples.stamp_ns), (_STAMP.stop, samples.log_time_ns)):
        write_stamps(points.getfield(STAMP, offset), time_ns, plan)
    for name, column in columns.items():
        points[name] = column
    if plan.reusable:
        # The flags are the same at each repeat, and the quaternion and the angles are quickest to copy whole.
        others = columns.keys() - {"flags", "gimbal_lock"}
        for names, values in (
            (QUATERNION_NAMES, batch.result.quat),
            (batch.convention.labels, batch.result.rpy),
        ):
            plan.copy(
                points.getfield(np.dtype((values.dtype, len(names))), point.fields[names[0]][1]), values
            )
            others -= {*names}

        def fill_others() -> None:
            fresh = columns_of(batch)
            for name in others:
                points[name] = fresh[name]

        if others:
            plan.repeat(fill_others)

    cuts: set[int] = set()
    for key in (samples.frame_code, None if span_ns is None else samples.log_time_ns // span_ns):
        if key is not None:
            cuts.update((np.flatnonzero(np.diff(key)) + 1).tolist())
    edges, pieces = [0, *sorted(cuts), len(batch)], []
    for start, end in pairwise(edges):
        rows = points[start:end].view(np.uint8).data
        head = _head(samples.frames_of(start).frame_id, point, end - start)
        pieces.append((LITTLE_ENDIAN_CDR, rows[_STAMP], head, rows, _NOT_DENSE))
    messages = np.empty(len(pieces), object)

    def join() -> None:
        for place, of_message in enumerate(pieces):
            messages[place] = b"".join(of_message)

    plan.do(join)
    return messages, samples.log_time_ns[[end - 1 for end in edges[1:]]]


@lru_cache(maxsize=16)
def _point_type(results: tuple[tuple[str, np.dtype[np.generic]], ...]) -> np.dtype[np.void]:
    times = [
        (f"{time}_{part}", code)
        for time in ("stamp", "log_time")
        for part, code in (("sec", "<i4"), ("nanosec", "<u4"))
    ]
    return np.dtype([("index", "<u4"), *times, *results], align=True)


@lru_cache(maxsize=256)
def _head(frame_id: str, point: np.dtype[np.void], width: int) -> bytes:
    """All that lies between the cloud's stamp and its points."""
    assert point.fields
    head = Template(STAMP.itemsize).text(frame_id).constant("I", 1, width, len(point.fields))
    for name, (dtype, offset, *_) in point.fields.items():
        head.text(name).constant("I", offset).constant("B", _POINT_FIELD_TYPES[dtype.name]).constant("I", 1)
    row_step = point.itemsize * width
    return bytes(head.constant("?", False).constant("I", point.itemsize, row_step, row_step))
