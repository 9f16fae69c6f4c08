"""PX4's flight logs (https://docs.px4.io/main/en/dev_log/ulog_file_format), through pyulog.

A ULog message is packed and little-endian, as a ROS 1 message is, and has the fields of its `px4_msgs` type.
So the usual decoder reads it, and gives it the same meaning as in a bag.
"""

from __future__ import annotations

import io
import mmap
import re
import struct
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import redirect_stdout, suppress
from functools import cached_property
from itertools import pairwise, takewhile
from pathlib import Path

import numpy as np
from pyulog import ULog

from quat_gpu_node.batch import Array, Samples, Serialized, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import Decoder, describe
from quat_gpu_node.messages.definition import Definition, Field, all_fields, resolve
from quat_gpu_node.readers.flight_log import Companions, FlightLog, microseconds_as_ns, without_orientation
from quat_gpu_node.readers.source import ReadOptions, RecordedTopic
from quat_gpu_node.text import counted

_ATTITUDE, _IMU, _MAG = "/vehicle_attitude", "/sensor_combined", "/vehicle_magnetometer"
_VECTORS = {"gyro": ("gyro_rad", 1.0), "accel": ("accelerometer_m_s2", 1.0), "mag": ("magnetometer_ga", 1e-4)}
"""For each vector, its uORB field and the factor to SI units."""
_HEADER_BYTES = 16
_MAX_MESSAGE_BYTES = 0xFFFF
_FLAGS = struct.Struct("<18xc8xB7x3Q")
"""The first message's kind and, if it holds the flags, the incompatible ones and the appended offsets."""
_MESSAGE_START = struct.Struct("<HcH")
"""The start of a message: its size, its kind and, for data, its topic's id."""
_SUBSCRIPTION = re.compile(rb".\0A...[!-~]+", re.DOTALL)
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
        self._logged: set[str] = set()
        """The formats that the logger subscribed to."""
        self._formats = self._parse(None).message_formats
        for name, format_ in self._formats.items():
            if any(type_name not in _NUMBERS for type_name, _, _ in format_.fields):
                self._check_size(name)
        # pyulog keeps all that it reads in memory, so it is given only what may hold a quaternion.
        wanted = set()
        for name, format_ in self._formats.items():
            if _may_hold_quaternion(format_):
                with suppress(InputError):  # Old logs define only the nested types that they use.
                    self._definition(name)
                    wanted.add(name)
        log = self._parse(wanted)
        if self.damage and not log.data_list:
            raise InputError(f"{path} is a ULog that is corrupt or cut short, and gives no orientation")
        self._data = {f"/{d.name}_{d.multi_id}" if d.multi_id else f"/{d.name}": d for d in log.data_list}
        self._names = {f"/{name}": name for name in self._formats.keys() - wanted}
        self._names.update({topic: data.name for topic, data in self._data.items()})
        counts = {topic: len(next(iter(data.data.values()))) for topic, data in self._data.items()}
        topics = [
            RecordedTopic(t, _type_name(name), counts.get(t)) for t, name in sorted(self._names.items())
        ]
        attitude = _ATTITUDE if _ATTITUDE in self._data else ""
        has_imu = self._vectors(_IMU).keys() >= {"gyro", "accel"}
        self._list(
            topics, {_IMU: Companions(attitude, _MAG if self._vectors(_MAG) else "")} if has_imu else {}
        )
        # A topic's first message may be far older than the log, which starts with the latest of each.
        firsts = (int(data.data["timestamp"][0]) for data in log.data_list if "timestamp" in data.data)
        self.start_ns = int(microseconds_as_ns(np.array(log.start_timestamp or min(firsts, default=0))))
        self.dropouts = [(int(each.timestamp) * 1000, each.duration / 1000) for each in log.dropouts]
        if lost_ms := sum(dropout.duration for dropout in log.dropouts):
            self.notes.append(f"PX4's logger could not keep up, and skipped {lost_ms:,} ms in total")

    def _describe(self, topic: str, field: str) -> Source:
        source = describe(self._definition(self._names[topic]), field)
        if topic not in self._data or "timestamp" not in self._data[topic].data:
            raise InputError(f"{source.type_name} has no timestamp, or its quaternion is in a nested type")
        return source

    def _vectors(self, topic: str) -> dict[str, tuple[str, float]]:
        """Those of `_VECTORS` that a topic is logged with."""
        fields = self._formats[topic[1:]].fields if topic[1:] in self._logged & self._formats.keys() else []
        is_timed = ("uint64_t", "timestamp") in ((kind, name) for kind, _, name in fields)
        return {name: own for name, own in _VECTORS.items() if is_timed and ("float", 3, own[0]) in fields}

    @cached_property
    def _sensors(self) -> dict[str, Mapping[str, Array]]:
        """The columns of the IMU and the magnetometer. A plain `convert` needs neither."""
        log = self._parse([topic[1:] for topic in (_IMU, _MAG) if self._vectors(topic)])
        sensors = {f"/{d.name}": d.data for d in sorted(log.data_list, key=lambda d: -d.multi_id)}
        for part, sensor in (("accel", "accelerometer"), ("gyro", "gyro")):
            if count := int(np.count_nonzero(sensors.get(_IMU, {}).get(f"{sensor}_clipping", ()))):
                self.clipped[part] = count
                self.notes.append(f"PX4 says that the {sensor} clipped in {counted(count, 'sample')}")
        return sensors

    def _sensor(self, topic: str) -> Samples:
        columns = self._sensors.get(topic) or defaultdict(lambda: np.empty(0))
        vectors = {
            name: np.column_stack([columns[f"{field}[{axis}]"] for axis in range(3)]).astype(np.float64)
            * factor
            for name, (field, factor) in self._vectors(topic).items()
        }
        log_time_ns = microseconds_as_ns(columns["timestamp"])
        stamp_ns = microseconds_as_ns(columns.get("timestamp_sample", columns["timestamp"]))
        return without_orientation(stamp_ns, log_time_ns, vectors)

    def _decode(self, topic: str, field: str, extras: Mapping[str, str]) -> Samples:
        if topic not in self._data:
            return self._sensor(topic)
        columns = self._data[topic].data
        records: Array = columns["timestamp"].base  # pyulog's columns are views of the messages.
        messages = Serialized(
            records.view(np.uint8),
            np.arange(len(records)) * records.itemsize,
            np.full(len(records), records.itemsize),
            microseconds_as_ns(columns["timestamp"]),
        )
        definition = self._definition(self._names[topic])
        decoder = Decoder(definition, field=field, encoding="ros1", extras=extras)
        samples = decoder.decode(messages)
        if samples.malformed:
            raise InputError(f"{self.path}: the messages of {topic} do not match their format")
        if (valid := columns.get(f"{decoder.source.field}_valid")) is not None:  # Old setpoints have this.
            samples.quat = np.where(valid[:, None], samples.quat, np.float32(np.nan))
        return samples

    def _definition(self, name: str) -> Definition:
        def fields(name: str, nested: Callable[[str], Definition]) -> Iterator[Field]:
            if name not in self._formats:
                raise InputError(f"{self.path} does not define {name}")
            for type_name, length, field in self._formats[name].fields:
                # A single value has the length 0 or 1, depending on pyulog's release.
                yield Field(
                    field, _NUMBERS.get(type_name) or nested(type_name), length if length > 1 else None
                )

        logged = list(resolve(name, fields).fields)
        while logged and logged[-1].name.startswith("_padding"):  # It is left out of the log.
            logged.pop()
        return Definition(_type_name(name), tuple(logged))

    def _check_size(self, name: str) -> None:
        """Refuse a format with too many fields. pyulog would expand a damaged one's arrays without end."""
        with suppress(InputError):  # pyulog refuses the same, if the topic is logged at all.
            definition = self._definition(name)
            all_fields(definition)
            if _size(definition) <= _MAX_MESSAGE_BYTES:
                return
        if all(kind in _NUMBERS or kind in self._formats for kind, _, _ in self._formats[name].fields):
            raise InputError(f"{self.path} is damaged: its format {name!r} is larger than a message can be")

    def _parse(self, names: Collection[str] | None) -> ULog:
        """The log with the messages of these formats, or with None only its definitions."""
        try:
            # pyulog prints its warnings, which must not get among the rows on standard output.
            with self.path.open("rb") as file, redirect_stdout(io.StringIO()):
                if file.peek(7).startswith(b"ULogEnc"):
                    raise InputError(f"{self.path} is encrypted: run PX4's decrypt_ulog.py on it first")
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    kept = _definitions_section(data) if names is None else self._filter(data, names)
                log = ULog(io.BytesIO(kept), list(names or ()))
        except InputError:
            raise
        except Exception as error:  # pyulog's types differ from one release to the next.
            raise InputError(f"cannot read {self.path} as a ULog: {error}") from error
        if log.file_corruption and names is not None:
            self.report(f"{self.path}: the ULog is corrupt, so some messages may be lost or wrong")
        return log

    def _filter(self, data: mmap.mmap, names: Collection[str]) -> bytes:
        """The log with only the intact messages of these formats.

        pyulog takes four times as long to pass over a message, and does not notice every loss.
        """
        flags = _FLAGS.unpack(data[: _FLAGS.size].ljust(_FLAGS.size))
        # After a crash, PX4 appends a report, whether or not the last message was whole.
        appended = [offset for offset in flags[2:] if offset] if flags[0] == b"B" and flags[1] & 1 else []
        kept, unpack = [data[:_HEADER_BYTES]], _MESSAGE_START.unpack_from
        sizes: dict[int, range] = {}
        """By a topic's id, the sizes that its messages may have."""
        wanted: set[int] = set()
        for at, limit in pairwise([_HEADER_BYTES, *(min(o, len(data)) for o in appended), len(data)]):
            last = limit - _MESSAGE_START.size
            while at <= last:
                size, kind, id_ = unpack(data, at)
                end = at + 3 + size
                if kind == b"D" and size in sizes.get(id_, ()):
                    if end > limit:
                        break
                    if id_ in wanted:
                        # Some loggers write the final padding, which an old pyulog misreads.
                        size = sizes[id_].start
                        kept += _MESSAGE_START.pack(size, kind, id_), data[at + 5 : at + 3 + size]
                elif not _is_sound(data, at, end, sizes) or (
                    end > limit and _next_data(data, at, sizes) < limit
                ):
                    end = min(_next_data(data, at, sizes), limit)
                    self.report(
                        f"{self.path}: the ULog is corrupt at byte {at:,}, so messages are lost there"
                    )
                elif end > limit:
                    break
                elif kind in b"FAO":
                    kept.append(data[at:end])
                    if kind == b"A":
                        id_, name = _length(data[at + 4 : at + 6]), data[at + 6 : end].decode()
                        sizes[id_] = self._sizes(name)
                        self._logged.add(name)
                        wanted |= {id_} if name in names else set()
                at = end
        if at != len(data):
            self.report(f"{self.path}: the ULog is cut short inside a message, and the rest is lost")
        return b"".join(kept)

    def _sizes(self, name: str) -> range:
        """The sizes that a format's messages may have, with their id: without or with the final padding."""
        try:
            size = 2 + _size(self._definition(name))
        except InputError:  # Old logs define only the nested types that they use.
            return range(2, _MAX_MESSAGE_BYTES + 1)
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
    return not any(_is_data(data, m.start(), sizes) and m.start() + 3 + _length(m[1]) == end for m in inner)


def _next_data(data: mmap.mmap, at: int, sizes: Mapping[int, range]) -> int:
    """Where the next subscription or data message starts, else the end of the file."""
    starts = (match.start() for match in _DATA_OR_SUBSCRIPTION.finditer(data, at + 1))
    return next((s for s in starts if data[s + 2] == ord("A") or _is_data(data, s, sizes)), len(data))


def _is_data(data: mmap.mmap, at: int, sizes: Mapping[int, range]) -> bool:
    size, _, id_ = _MESSAGE_START.unpack_from(data, at)
    return size in sizes.get(id_, ())


def _length(two_bytes: bytes) -> int:
    return int.from_bytes(two_bytes, "little")


def _may_hold_quaternion(format_: ULog.MessageFormat) -> bool:
    return any(kind in ("float", "double") and length == 4 for kind, length, _ in format_.fields)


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
        at += 3 + _length(data[at : at + 2])
    return data[:at]


def _type_name(name: str) -> str:
    return "px4_msgs/msg/" + name.title().replace("_", "")
