"""The logs that ArduPilot writes on board (`.bin`). Each defines its own messages."""

from __future__ import annotations

import math
import re
import struct
from typing import Any, NamedTuple

import numpy as np
from pymavlink.DFReader import FORMAT_TO_STRUCT

from quat_gpu_node.batch import Array
from quat_gpu_node.readers.ardupilot.framing import chain, find_marks
from quat_gpu_node.readers.ardupilot.reader import ArduPilotLog, Meaning, MessageColumns, MessageSeries
from quat_gpu_node.readers.bags.records import gather
from quat_gpu_node.readers.flight_log import microseconds_as_ns

_HEAD_BYTES = 3
_FMT_TYPE, _FMT = 0x80, struct.Struct("<3xBB4s16s64s")
"""A definition: the type's number, its length, its name, a letter for each field, and their names."""
_DEGREE, _MILLIGAUSS = math.pi / 180, 1e-7
_IMU = {"gyro": ("GyrX GyrY GyrZ", 1.0), "accel": ("AccX AccY AccZ", 1.0)}
_MEANINGS = (
    Meaning("ATT", ("Roll Pitch Yaw", _DEGREE)),
    Meaning("ATT", ("DesRoll DesPitch DesYaw", _DEGREE), is_desired=True, suffix="_desired"),
    *(Meaning(name, vectors=_IMU) for name in ("IMU", "IMU2", "IMU3")),  # Since 4.1, all are IMU.
    Meaning("MAG", vectors={"mag": ("MagX MagY MagZ", _MILLIGAUSS)}),
)
_MICROSECONDS = {"TimeUS": 1, "TimeMS": 1000}
_INSTANCE = "I"


class _MessageFormat(NamedTuple):
    type_number: int
    dtype: np.dtype[Any]
    factors: dict[str, float]
    """The scale factor of each field that is stored as a scaled integer."""


class DataFlashReader(ArduPilotLog):
    """Reads an ArduPilot `.bin` log. Instance 1 of a sensor is the topic `/NAME_1`."""

    def _find_streams(self) -> dict[str, MessageSeries]:
        data = self._data
        marks = find_marks(data, _HEAD_BYTES, lambda heads: (heads[:, 0] == 0xA3) & (heads[:, 1] == 0x95))
        lengths = self._read_formats(marks[(data[marks + 2] == _FMT_TYPE) & (marks + _FMT.size <= len(data))])
        marks = marks[lengths[data[marks + 2]] > 0]
        records = chain(marks, lengths[data[marks + 2]], len(data))
        for loss in records.losses(data):
            self.report(f"{self.path}: {loss}")
        # There is no checksum, and the damage may have begun inside the message before it.
        starts = records.starts[
            np.append(records.ends[:-1] == records.starts[1:], True)[: len(records.starts)]
        ]
        types, streams = data[starts + 2], {}
        for meaning in filter(self._is_logged, _MEANINGS):
            format_ = self._formats[meaning.message]
            own, offsets = starts[types == format_.type_number], dict(format_.dtype.fields or ())
            instances = data[own + _HEAD_BYTES + offsets[_INSTANCE][1]] if _INSTANCE in offsets else own * 0
            for instance in np.flatnonzero(np.bincount(instances)):
                topic = f"/{meaning.message}{meaning.suffix}" + f"_{instance}" * bool(instance)
                streams[topic] = MessageSeries(meaning, own[instances == instance])
        return streams

    def _read_formats(self, starts: Array) -> Array:
        """Keep the first sound definition of each type, and give the length of each, or 0."""
        self._formats: dict[str, _MessageFormat] = {}
        lengths = np.zeros(256, np.int64)
        lengths[_FMT_TYPE] = _FMT.size
        for start in starts.tolist():
            number, length, *texts = _FMT.unpack_from(self._data.data, start)
            name, letters, names = (text.partition(b"\0")[0].decode("latin-1") for text in texts)
            if lengths[number] or length < _HEAD_BYTES or not re.fullmatch(r"\w+", name, re.ASCII):
                continue
            lengths[number], fields = length, names.split(",")
            if set(letters) <= FORMAT_TO_STRUCT.keys() and len(letters) == len(set(fields)) == len(fields):
                kinds = {
                    field: FORMAT_TO_STRUCT[letter] for field, letter in zip(fields, letters, strict=True)
                }
                dtype = np.dtype([(field, _dtype(kind[0])) for field, kind in kinds.items()])
                if dtype.itemsize == length - _HEAD_BYTES:
                    factors = {field: kind[1] for field, kind in kinds.items() if kind[1]}
                    self._formats.setdefault(name, _MessageFormat(number, dtype, factors))
        return lengths

    def _is_logged(self, meaning: Meaning) -> bool:
        if meaning.message not in self._formats:
            return False
        dtype = self._formats[meaning.message].dtype
        numbers = {name for name in dtype.names or () if dtype[name].kind in "iuf"}
        parts = filter(None, (meaning.orientation, *meaning.vectors.values()))
        return bool(numbers & _MICROSECONDS.keys()) and all(
            numbers >= set(names.split()) for names, _ in parts
        )

    def _columns(self, stream: MessageSeries) -> MessageColumns:
        _, dtype, factors = self._formats[stream.meaning.message]
        rows = gather(self._data, stream.starts + _HEAD_BYTES, dtype.itemsize).view(dtype)
        fields = {
            name: rows[name] * factors[name] if name in factors else rows[name] for name in dtype.names or ()
        }
        time = next(name for name in _MICROSECONDS if name in fields)
        time_ns = microseconds_as_ns(fields[time].astype(np.uint64) * np.uint64(_MICROSECONDS[time]))
        return MessageColumns(time_ns, time_ns, fields)


def _dtype(code: str) -> str:
    """NumPy's name for one of `struct`'s types."""
    return f"S{code[:-1]}" if code.endswith("s") else f"<{code}"
