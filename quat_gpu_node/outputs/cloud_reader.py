"""The messages of the `batch` and `vectors` topics, read back."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.angles import ALL_NAMES, ANGLE_NAMES, AngleConvention
from quat_gpu_node.batch import NOT_WANTED, NS_PER_SECOND, Array, Batch, Frames, Result, Samples
from quat_gpu_node.column_names import VECTOR_COLUMNS
from quat_gpu_node.errors import InputError
from quat_gpu_node.outputs.table_schema import QUATERNION_NAMES

_PAST_THE_STAMP = 12
_FORMATS = dict(enumerate(("i1", "u1", "<i2", "<u2", "<i4", "<u4", "<f4", "<f8"), 1))
"""By `PointField.datatype`."""
_LENGTHS_REMEMBERED = 256
_NAMINGS: dict[tuple[str, ...], str] = {labels: naming for naming, labels in ANGLE_NAMES.items()}


class _CloudFormat(NamedTuple):
    frame_id: str
    point: np.dtype[np.void]


class CloudReader:
    """Reads one topic. Clouds that begin alike are parsed once, so a cloud of one row costs two slices."""

    def __init__(self, topic: str) -> None:
        """`topic` names the batches that it gives."""
        self._topic = topic
        self.convention = AngleConvention()
        """A cloud has only the labels, so the rest must come from the diagnostics."""
        self._heads: dict[int, tuple[bytes, slice, _CloudFormat]] = {}

    def read(self, messages: Sequence[bytes]) -> Iterator[Batch]:
        """The rows in order. Raises `InputError` at any other cloud, or one of another convention."""
        try:
            for layout, clouds in groupby(map(self._split, messages), lambda cloud: cloud[0]):
                points = np.frombuffer(b"".join(data for _, data in clouds), layout.point)
                if len(points):
                    yield self._batch(layout.frame_id, points)
        except (struct.error, LookupError, ValueError):
            raise InputError("it holds a point cloud that is not a batch of orientations") from None

    def _split(self, message: bytes) -> tuple[_CloudFormat, bytes]:
        known = self._heads.get(len(message))
        if not (known and message.startswith(known[0], _PAST_THE_STAMP)):
            if len(self._heads) == _LENGTHS_REMEMBERED:
                self._heads.clear()
            known = self._heads[len(message)] = _parse(message)
        return known[2], message[known[1]]

    def _batch(self, frame_id: str, points: Array) -> Batch:
        labels = tuple(name for name in points.dtype.names or () if name in ALL_NAMES)
        convention = replace(self.convention, naming=_NAMINGS.get(labels, self.convention.naming))
        if labels != convention.labels:
            raise KeyError(labels)
        quat, rpy = (np.stack([points[name] for name in names], 1) for names in (QUATERNION_NAMES, labels))
        stamp_ns, log_time_ns = (
            points[f"{time}_sec"].astype(np.int64) * NS_PER_SECOND + points[f"{time}_nanosec"]
            for time in ("stamp", "log_time")
        )
        extras = {"angle": points["angle"]} if "angle" in (points.dtype.names or ()) else {}
        for vector, names in VECTOR_COLUMNS.items():
            if names[0] in (points.dtype.names or ()):
                extras[vector] = np.stack([points[name] for name in names], 1)
        samples = Samples(quat, stamp_ns, log_time_ns, (Frames(frame_id),), extras=extras)
        return Batch(self._topic, samples, Result(quat, NOT_WANTED, rpy, points["flags"]), False, convention)


def _parse(message: bytes) -> tuple[bytes, slice, _CloudFormat]:
    """What lies between the stamp and the points, where the points are, and what that says."""
    at = _PAST_THE_STAMP

    def take(code: str) -> Any:
        nonlocal at
        at += -at % 4 if code == "I" else 0
        (value,) = struct.unpack_from("<" + code, message, at)
        at += struct.calcsize("<" + code)
        return value

    def text() -> str:
        return str(take(f"{take('I')}s")[:-1].decode(errors="replace"))

    frame_id, _height, _width = text(), take("I"), take("I")
    fields = tuple((text(), take("I"), _FORMATS[take("B")], take("I"))[:3] for _ in range(take("I")))
    _big_endian, point_step, _row_step, size = take("B"), take("I"), take("I"), take("I")
    return message[_PAST_THE_STAMP:at], slice(at, at + size), _layout(frame_id, fields, point_step)


@lru_cache(maxsize=256)
def _layout(frame_id: str, fields: tuple[tuple[str, int, str], ...], size: int) -> _CloudFormat:
    """Cached, since comparing a layout with itself is quick, and with an equal one is not."""
    names, offsets, formats = zip(*fields, strict=True)
    return _CloudFormat(
        frame_id, np.dtype({"names": names, "offsets": offsets, "formats": formats, "itemsize": size})
    )
