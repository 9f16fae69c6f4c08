"""PX4's flight logs (https://docs.px4.io/main/en/dev_log/ulog_file_format).

pyulog reads the definitions. It takes four times as long to pass over the messages, and does not notice every
loss, so they are found here. A message is packed and little-endian, as a ROS 1 message is, and has the fields
of its `px4_msgs` type. So the usual decoder reads it, and gives it the same meaning as in a bag.
"""

from __future__ import annotations

import io
import mmap
import re
import struct
from array import array
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import pairwise, takewhile
from pathlib import Path

import numpy as np
from pyulog import ULog

from quat_gpu_node.batch import Samples, Serialized, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import NO_QUATERNION, Decoder, describe
from quat_gpu_node.messages.definition import Definition, Field, all_fields, resolve
from quat_gpu_node.readers.bags.damage import is_torn
from quat_gpu_node.readers.flight_log import (
    Companions,
    FlightLog,
    microseconds_as_ns,
    without_orientation,
)
from quat_gpu_node.readers.source import ReadOptions, RecordedTopic
from quat_gpu_node.text import counted

_ATTITUDE, _IMU, _MAG = "/vehicle_attitude", "/sensor_combined", "/vehicle_magnetometer"
_VECTORS = {"gyro": ("gyro_rad", 1.0), "accel": ("accelerometer_m_s2", 1.0), "mag": ("magnetometer_ga", 1e-4)}
"""For each vector, its uORB field and the factor to SI units."""
_CLIPPING = {"gyro": "gyro_clipping", "accel": "accelerometer_clipping"}
_HEADER_BYTES = 16
_MAX_MESSAGE_BYTES = 0xFFFF
_FLAGS = struct.Struct("<18xc8xB7x3Q")
"""The first message's kind and, if it holds the flags, the incompatible ones and the appended offsets."""
_MESSAGE_START = struct.Struct("<HcH")
"""The start of a message: its size, its kind and, for data, its topic's id."""
_SUBSCRIPTION = re.compile(rb".\0A(.)(..)([!-~]+)", re.DOTALL)
_DATA_START = re.compile(rb"(?=(..)D..)", re.DOTALL)
_DATA_OR_SUBSCRIPTION = re.compile(rb"(?=..D..|.\0A[\0-\x0f].[\0-\3][a-z]{3})", re.DOTALL)
_NUMBERS = {
    **{f"{name}{bits}_t": f"{name}{bits}" for name in ("int", "uint") for bits in (8, 16, 32, 64)},
    "float": "float32",
    "double": "float64",
    "bool": "bool",
    "char": "uint8",
}


class ULogReader(FlightLog):
    """Reads a PX4 log. Topics have uORB names, such as `/vehicle_attitude`; instance 1 is `/NAME_1`."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        with path.open("rb") as file:
            self._data = data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if data[:7] == b"ULogEnc":
            raise InputError(f"{path} is encrypted: run PX4's decrypt_ulog.py on it first")
        try:
            # pyulog prints its warnings, which must not get among the rows on standard output.
            with redirect_stdout(io.StringIO()):
                head = ULog(io.BytesIO(_definitions_section(data)))
        except Exception as error:  # pyulog's types differ from one release to the next.
            raise InputError(f"cannot read {path} as a ULog: {error}") from error
        self._formats = head.message_formats
        self._names: dict[str, str] = {}
        self._starts: dict[str, array[int]] = {}
        """For each topic, its format's name, and where the fields of each message start."""
        self._find_messages()
        counts = {topic: len(starts) for topic, starts in sorted(self._starts.items()) if starts}
        if self.damage and not counts:
            raise InputError(f"{path} is a ULog that is corrupt or cut short, and gives no orientation")
        topics = [RecordedTopic(topic, _type_name(self._names[topic]), n) for topic, n in counts.items()]
        companions = Companions(*(topic if topic in counts else "" for topic in (_ATTITUDE, _MAG)))
        has_imu = _IMU in counts and {"gyro_rad", "accelerometer_m_s2"} <= self._fields(_IMU)
        self._list(topics, {_IMU: companions} if has_imu else {}, bool(companions.attitude))
        # A topic's first message may be far older than the log, which starts with the latest of each.
        firsts = (self._timestamp(self._starts[topic][0]) for topic in counts)
        self.start_ns = int(microseconds_as_ns(np.array(head.start_timestamp or min(firsts, default=0))))
        if lost_ms := round(1000 * sum(seconds for _, seconds in self.dropouts)):
            self.notes.append(f"PX4's logger could not keep up, and skipped {lost_ms:,} ms in total")

    def _describe(self, topic: str, field: str) -> Source:
        source = describe(self._definition(self._names[topic]), field)
        if "timestamp" not in self._fields(topic) or "." in source.field:
            raise InputError(f"{source.type_name} has no timestamp, or its quaternion is in a nested type")
        return source

    def _fields(self, topic: str) -> set[str]:
        format_ = self._formats.get(self._names[topic])
        return {name for _, _, name in format_.fields} if format_ else set()

    def _decode(self, topic: str, field: str, extras: Mapping[str, str]) -> Samples:
        if topic in (_IMU, _MAG):
            return self._sensor(topic)
        # Old setpoints say whether they are valid.
        validity = {"is_valid": f"{field}_valid"} if f"{field}_valid" in self._fields(topic) else {}
        samples = self._columns(topic, field, {**extras, **validity})
        if validity:
            samples.quat = np.where(samples.extras.pop("is_valid")[:, None], samples.quat, np.float32(np.nan))
        return samples

    def _sensor(self, topic: str) -> Samples:
        names = {"timestamp_sample", *_CLIPPING.values(), *(field for field, _ in _VECTORS.values())}
        samples = self._columns(topic, NO_QUATERNION, {name: name for name in names & self._fields(topic)})
        columns = samples.extras
        for part, name in _CLIPPING.items():
            if part not in self.clipped and (count := int(np.count_nonzero(columns.get(name, 0)))):
                self.clipped[part] = count
                self.notes.append(f"PX4 says that the {part} clipped in {counted(count, 'sample')}")
        vectors = {
            name: columns[field].astype(np.float64) * factor
            for name, (field, factor) in _VECTORS.items()
            if field in columns
        }
        stamp_ns = microseconds_as_ns(columns.get("timestamp_sample", samples.log_time_ns // 1000))
        return without_orientation(stamp_ns, samples.log_time_ns, vectors)

    def _columns(self, topic: str, field: str, extras: Mapping[str, str]) -> Samples:
        definition = self._definition(self._names[topic])
        starts = np.frombuffer(self._starts[topic], np.int64)
        sizes, no_times = np.full_like(starts, _size(definition)), np.zeros_like(starts)
        decoder = Decoder(definition, field=field, encoding="ros1", extras={**extras, "time": "timestamp"})
        samples = decoder.decode(Serialized(np.frombuffer(self._data, np.uint8), starts, sizes, no_times))
        return replace(samples, log_time_ns=microseconds_as_ns(samples.extras.pop("time")))

    def _definition(self, name: str) -> Definition:
        def fields(name: str, nested: Callable[[str], Definition]) -> Iterator[Field]:
            if name not in self._formats:
                raise InputError(f"{self.path} does not define {name}")
            for type_name, length, field in self._formats[name].fields:
                # A single value has the length 0 or 1, depending on pyulog's release.
                kind = _NUMBERS.get(type_name) or nested(type_name)
                yield Field(field, kind, length if length > 1 else None)

        logged = list(resolve(name, fields).fields)
        while logged and logged[-1].name.startswith("_padding"):  # It is left out of the log.
            logged.pop()
        return Definition(_type_name(name), tuple(logged))

    def _find_messages(self) -> None:
        """Fill `_starts` with the intact messages, and report any damage and dropouts."""
        data, unpack = self._data, _MESSAGE_START.unpack_from
        flags = _FLAGS.unpack(data[: _FLAGS.size].ljust(_FLAGS.size))
        # After a crash, PX4 appends a report, whether or not the last message was whole.
        appended = [offset for offset in flags[2:] if offset] if flags[0] == b"B" and flags[1] & 1 else []
        sizes: dict[int, range] = {}
        """By a topic's id, the sizes that its messages may have."""
        starts: dict[int, array[int]] = {}
        latest, latest_end = array("q"), 0
        for at, limit in pairwise([_HEADER_BYTES, *(min(o, len(data)) for o in appended), len(data)]):
            while at < limit:
                size, kind, id_ = unpack(data, at) if at + _MESSAGE_START.size <= limit else (2, b"", 0)
                end = at + 3 + size
                if kind == b"D" and size in sizes.get(id_, ()) and end <= limit:
                    latest, latest_end = starts[id_], end
                    latest.append(at + _MESSAGE_START.size)
                elif end > limit or not _is_sound(data, at, end, sizes):
                    if at == latest_end and is_torn(data[at - 1 : at + 1]):
                        latest.pop()
                    is_cut, end = end > limit, min(_next_data(data, at, sizes), limit)
                    if not (is_cut and end == limit < len(data)):
                        self._report_loss(at)
                elif kind == b"A" and (found := _SUBSCRIPTION.fullmatch(data[at:end])):
                    instance, id_, name = ord(found[1]), _number(found[2]), found[3].decode()
                    topic = f"/{name}_{instance}" if instance else f"/{name}"
                    self._names[topic], sizes[id_] = name, self._sizes(name)
                    starts[id_] = self._starts.setdefault(topic, array("q"))
                elif kind == b"O" and latest:
                    # It lasts `id_` milliseconds, and follows the latest message.
                    self.dropouts.append((self._timestamp(latest[-1]) * 1000, id_ / 1000))
                at = end

    def _timestamp(self, start: int) -> int:
        return _number(self._data[start : start + 8])

    def _sizes(self, name: str) -> range:
        """The sizes that a format's messages may have, with their id: without or with the final padding."""
        try:
            definition = self._definition(name)
            all_fields(definition)  # This refuses a type too large to go through.
        except InputError:  # Old logs define only the nested types that they use.
            return range(2, _MAX_MESSAGE_BYTES + 1)
        size = 2 + _size(definition)
        padding = takewhile(lambda field: field[2].startswith("_padding"), self._formats[name].fields[::-1])
        return range(size, size + sum(max(length, 1) for _, length, _ in padding) + 1)


def _is_sound(data: mmap.mmap, at: int, end: int, sizes: Mapping[int, range]) -> bool:
    """Whether a message other than data is well formed, and its size has not grown to take in others."""
    kind, size = data[at + 2 : at + 3], end - at - 3
    if kind == b"A":
        return bool(_SUBSCRIPTION.fullmatch(data[at:end]))
    if kind == b"D" or not kind.isupper() or size < 2 or (kind == b"O" and size != 2):
        return False
    inner = _DATA_START.finditer(data, at + 3, end) if sizes else ()
    return not any(_is_data(data, m.start(), sizes) and m.start() + 3 + _number(m[1]) == end for m in inner)


def _next_data(data: mmap.mmap, at: int, sizes: Mapping[int, range]) -> int:
    """Where the next subscription or data message starts, else the end of the file."""
    starts = (match.start() for match in _DATA_OR_SUBSCRIPTION.finditer(data, at + 1))
    return next((s for s in starts if data[s + 2] == ord("A") or _is_data(data, s, sizes)), len(data))


def _is_data(data: mmap.mmap, at: int, sizes: Mapping[int, range]) -> bool:
    size, _, id_ = _MESSAGE_START.unpack_from(data, at)
    return size in sizes.get(id_, ())


def _number(little_endian: bytes) -> int:
    return int.from_bytes(little_endian, "little")


def _size(definition: Definition) -> int:
    """The size of a type, in bytes."""
    items = (
        np.dtype(f.type).itemsize if isinstance(f.type, str) else _size(f.type) for f in definition.fields
    )
    return max(sum(item * (f.length or 1) for item, f in zip(items, definition.fields, strict=True)), 1)


def _definitions_section(data: mmap.mmap) -> bytes:
    """The bytes before the first subscription. The pyulog that suits NumPy 1.21 would read on."""
    at = _HEADER_BYTES
    while at + 3 <= len(data) and data[at + 2] != ord("A"):
        at += 3 + _number(data[at : at + 2])
    return data[:at]


def _type_name(name: str) -> str:
    return "px4_msgs/msg/" + name.title().replace("_", "")
