"""The `batch` topic: a table as a `sensor_msgs/PointCloud2`."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise

import numpy as np

from quat_gpu_node.columns import NS_PER_SECOND, Array, Batch
from quat_gpu_node.messages.template import Template
from quat_gpu_node.outputs.columns import result_columns

_POINT_FIELD_TYPES = {"uint8": 2, "bool": 2, "int32": 5, "uint32": 6, "float32": 7, "float64": 8}
_NOT_DENSE = b"\0"


def encode_clouds(batch: Batch, naming: str, span_ns: int | None) -> tuple[Array, Array]:
    """The messages and their log times. A cloud ends where the frame changes, and at each `span_ns`."""
    samples = batch.samples
    columns = result_columns(batch, naming=naming, angle="angle" in samples.extras)
    point = _point_type(tuple((name, column.dtype) for name, column in columns.items()))
    points = np.zeros(len(batch), point)
    if samples.index is not None:
        points["index"] = samples.index
    points["stamp_sec"], points["stamp_nanosec"] = np.divmod(samples.stamp_ns, NS_PER_SECOND)
    points["log_time_sec"], points["log_time_nanosec"] = np.divmod(samples.log_time_ns, NS_PER_SECOND)
    for name, column in columns.items():
        points[name] = column

    cuts: set[int] = set()
    for key in (samples.frame_code, None if span_ns is None else samples.log_time_ns // span_ns):
        if key is not None:
            cuts.update((np.flatnonzero(np.diff(key)) + 1).tolist())
    edges = [0, *sorted(cuts), len(batch)]
    messages = np.empty(len(edges) - 1, object)
    for place, (start, end) in enumerate(pairwise(edges)):
        frames = samples.frames_of(start)
        head = _head(frames.frame_id, point, end - start).fill(1, samples.stamp_ns[start : start + 1], {})
        messages[place] = head.tobytes() + points[start:end].tobytes() + _NOT_DENSE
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
def _head(frame_id: str, point: np.dtype[np.void], width: int) -> Template:
    """All that comes before the points."""
    assert point.fields
    head = Template().header(frame_id).constant("I", 1, width, len(point.fields))
    for name, (dtype, offset, *_) in point.fields.items():
        head.text(name).constant("I", offset).constant("B", _POINT_FIELD_TYPES[dtype.name]).constant("I", 1)
    row_step = point.itemsize * width
    return head.constant("?", False).constant("I", point.itemsize, row_step, row_step)
