"""PX4's flight logs (https://docs.px4.io/main/en/dev_log/ulog_file_format), through pyulog.

A ULog message is packed and little-endian, as a ROS 1 message is, and has the fields of its `px4_msgs` type.
So the usual decoder reads it, and gives it the same meaning as in a bag.
"""

from __future__ import annotations

import io
import mmap
import struct
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import redirect_stdout, suppress
from pathlib import Path

import numpy as np
from pyulog import ULog

from quat_gpu_node.columns import Array, Samples, Serialized, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import Decoder, describe
from quat_gpu_node.messages.definition import Definition, Field, all_fields, resolve
from quat_gpu_node.readers.source import ALL_TIME, Block, Extras, Reader, Span, Topic

_BLOCK_ROWS = 1 << 16
_HEADER_BYTES = 16
_MAX_MESSAGE_BYTES = 0xFFFF
_MAX_MICROSECONDS = 2**53 - 1  # Keeps even a garbled time within int64 nanoseconds.
_APPENDED_OFFSETS = struct.Struct("<35x3Q")
_NUMBERS = {
    **{f"{name}{bits}_t": f"{name}{bits}" for name in ("int", "uint") for bits in (8, 16, 32, 64)},
    "float": "float32",
    "double": "float64",
    "bool": "bool",
    "char": "uint8",
}


class ULogReader(Reader):
    """Its topics are the uORB names, such as `/vehicle_attitude`. Instance 1 of one is `/NAME_1`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._formats = self._parse(None).message_formats
        for name, format_ in self._formats.items():
            if any(type_name not in _NUMBERS for type_name, _, _ in format_.fields):
                self._check_size(name)
        # pyulog keeps all that it reads in memory, so it is given only what may hold a quaternion.
        wanted = {name for name, format_ in self._formats.items() if _may_hold_quaternion(format_)}
        log = self._parse(wanted)
        self._data = {f"/{d.name}_{d.multi_id}" if d.multi_id else f"/{d.name}": d for d in log.data_list}
        self._names = {f"/{name}": name for name in self._formats.keys() - wanted}
        self._names.update({topic: data.name for topic, data in self._data.items()})
        counts = {topic: len(next(iter(data.data.values()))) for topic, data in self._data.items()}
        self.topics = {
            t: Topic(t, _type_name(name), counts.get(t)) for t, name in sorted(self._names.items())
        }
        # A topic's first message may be far older than the log, which starts with the latest of each.
        firsts = (int(data.data["timestamp"][0]) for data in log.data_list if "timestamp" in data.data)
        self.start_ns = min(log.start_timestamp or min(firsts, default=0), _MAX_MICROSECONDS) * 1000
        if lost_ms := sum(dropout.duration for dropout in log.dropouts):
            self.notes.append(f"PX4's logger could not keep up, and skipped {lost_ms:,} ms in all")

    def describe(self, topic: str, field: str) -> Source:
        source = describe(self._definition(self._names[topic]), field)
        if topic not in self._data or "timestamp" not in self._data[topic].data:
            raise InputError(f"{source.type_name} has no timestamp, or its quaternion is in a nested type")
        return source

    def read(
        self,
        sources: Mapping[str, Source],
        span: Span = ALL_TIME,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        whole = {
            topic: span.clip(self._decode(topic, source, extras(source) if extras else {}))
            for topic, source in sources.items()
            if topic in self._data
        }
        # Every block covers one stretch of time on all topics, and no topic's order is changed.
        times = {topic: np.maximum.accumulate(samples.log_time_ns) for topic, samples in whole.items()}
        edges = np.sort(np.concatenate([np.empty(0, np.int64), *times.values()]))[_BLOCK_ROWS::_BLOCK_ROWS]
        cuts = {topic: [0, *np.searchsorted(own, edges), len(own)] for topic, own in times.items()}
        for number in range(len(edges) + 1):
            rows = {topic: slice(*own[number : number + 2]) for topic, own in cuts.items()}
            self.progress = (number + 1) / (len(edges) + 1)
            yield Block(self, {t: whole[t].take(own) for t, own in rows.items() if own.stop > own.start})

    def _decode(self, topic: str, source: Source, extras: Mapping[str, str]) -> Samples:
        columns = self._data[topic].data
        records: Array = columns["timestamp"].base  # pyulog's columns are views of the messages.
        messages = Serialized(
            records.view(np.uint8),
            np.arange(len(records)) * records.itemsize,
            np.full(len(records), records.itemsize),
            np.minimum(columns["timestamp"].astype(np.uint64), _MAX_MICROSECONDS).astype(np.int64) * 1000,
        )
        definition = self._definition(self._names[topic])
        samples = Decoder(definition, field=source.field, encoding="ros1", extras=extras).decode(messages)
        if samples.malformed:
            raise InputError(f"{self.path}: the messages of {topic} do not match their format")
        if (valid := columns.get(f"{source.field}_valid")) is not None:  # Old setpoints have this.
            samples.quat = np.where(valid[:, None], samples.quat, np.float32(np.nan))
        return samples

    def _definition(self, name: str) -> Definition:
        def fields(name: str, nested: Callable[[str], Definition]) -> Iterator[Field]:
            if name not in self._formats:
                raise InputError(f"{self.path} does not define {name}")
            for type_name, length, field in self._formats[name].fields:
                yield Field(field, _NUMBERS.get(type_name) or nested(type_name), length or None)

        logged = list(resolve(name, fields).fields)
        while logged and logged[-1].name.startswith("_padding"):  # It is left out of the log.
            logged.pop()
        return Definition(_type_name(name), tuple(logged))

    def _check_size(self, name: str) -> None:
        """pyulog writes out every item of nested arrays, which a damaged format can make endless."""
        with suppress(InputError):  # pyulog refuses the same, if the topic is logged at all.
            definition = self._definition(name)
            all_fields(definition)
            if _count_numbers(definition) <= _MAX_MESSAGE_BYTES:
                return
        if all(kind in _NUMBERS or kind in self._formats for kind, _, _ in self._formats[name].fields):
            raise InputError(f"{self.path} is damaged: its format {name!r} is larger than a message can be")

    def _parse(self, names: Collection[str] | None) -> ULog:
        """The log with the messages of these formats, or with None only its definitions."""
        try:
            # pyulog prints its warnings, which must not get among the rows on standard output.
            with _File(io.FileIO(self.path)) as file, redirect_stdout(io.StringIO()):
                if file.peek(7).startswith(b"ULogEnc"):
                    raise InputError(f"{self.path} is encrypted: run PX4's decrypt_ulog.py on it first")
                log = ULog(file, names, parse_header_only=names is None)
            if names is not None:
                self._find_damage(log, file.stopped_at)
        except InputError:
            raise
        except Exception as error:  # pyulog's types differ from one release to the next.
            raise InputError(f"cannot read {self.path} as a ULog: {error}") from error
        return log

    def _find_damage(self, log: ULog, stopped_at: int) -> None:
        if log.file_corruption:
            self.damage.append("some of it is corrupt, so the messages there are lost or may be wrong")
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if stopped_at < len(data):
                self.damage.append(f"it is corrupt at byte {stopped_at:,}, and all later messages are lost")
            elif not log.file_corruption and _is_cut(data, bool(log.has_data_appended)):
                self.damage.append(
                    "it ends inside a message, so it was cut short, and any later ones are lost"
                )


class _File(io.BufferedReader):
    """Remembers how far it was read, as pyulog gives up on some damage in silence."""

    stopped_at = 0

    def close(self) -> None:
        if not self.closed:
            self.stopped_at = self.tell()
        super().close()


def _is_cut(data: mmap.mmap, has_appended: bool) -> bool:
    """Follows the messages' sizes to the end, from the last place where one is known to start."""
    sync = b"\x08\0S" + ULog.SYNC_BYTES
    at = max(_HEADER_BYTES, data.rfind(sync), *(_APPENDED_OFFSETS.unpack_from(data) if has_appended else ()))
    last = len(data) - 3
    while at <= last:
        at += 3 + data[at] + 256 * data[at + 1]
    return at != len(data)


def _may_hold_quaternion(format_: ULog.MessageFormat) -> bool:
    return any(kind in ("float", "double") and length == 4 for kind, length, _ in format_.fields)


def _count_numbers(definition: Definition) -> int:
    sizes = (
        (f.length or 1) * (1 if isinstance(f.type, str) else _count_numbers(f.type))
        for f in definition.fields
    )
    return max(sum(sizes), 1)


def _type_name(name: str) -> str:
    return "px4_msgs/msg/" + name.title().replace("_", "")
