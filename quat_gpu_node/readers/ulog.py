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
from itertools import pairwise
from pathlib import Path

import numpy as np
from pyulog import ULog

from quat_gpu_node.batch import Array, Samples, Serialized, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import Decoder, describe
from quat_gpu_node.messages.definition import Definition, Field, all_fields, resolve
from quat_gpu_node.readers.source import ALL_TIME, Block, Extras, Reader, ReadOptions, Span, Topic

_BLOCK_ROWS = 1 << 16
_HEADER_BYTES = 16
_MAX_MESSAGE_BYTES = 0xFFFF
_MAX_MICROSECONDS = 2**53 - 1  # Keeps even a garbled time within int64 nanoseconds.
_FLAGS = struct.Struct("<18xc8xB7x3Q")
"""The first message's kind and, if it holds the flags, the incompatible ones and the appended offsets."""
_MESSAGE_START = struct.Struct("<HcH")
"""Its size, its kind and, if it is data, its topic's id."""
_NUMBERS = {
    **{f"{name}{bits}_t": f"{name}{bits}" for name in ("int", "uint") for bits in (8, 16, 32, 64)},
    "float": "float32",
    "double": "float64",
    "bool": "bool",
    "char": "uint8",
}


class ULogReader(Reader):
    """Its topics are the uORB names, such as `/vehicle_attitude`. Instance 1 of one is `/NAME_1`."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path)
        self._formats = self._parse(None).message_formats
        for name, format_ in self._formats.items():
            if any(type_name not in _NUMBERS for type_name, _, _ in format_.fields):
                self._check_size(name)
        # pyulog keeps all that it reads in memory, so it is given only what may hold a quaternion.
        wanted: dict[str, int] = {}
        for name, format_ in self._formats.items():
            if _may_hold_quaternion(format_):
                with suppress(InputError):  # Old logs define only the nested types that they use.
                    wanted[name] = _size(self._definition(name))
        log = self._parse(wanted)
        if self.damage and not log.data_list:
            raise InputError(f"{path} is a ULog that is corrupt or cut short, and gives no orientation")
        self._data = {f"/{d.name}_{d.multi_id}" if d.multi_id else f"/{d.name}": d for d in log.data_list}
        self._names = {f"/{name}": name for name in self._formats.keys() - wanted.keys()}
        self._names.update({topic: data.name for topic, data in self._data.items()})
        counts = {topic: len(next(iter(data.data.values()))) for topic, data in self._data.items()}
        self.topics = {
            t: Topic(t, _type_name(name), counts.get(t)) for t, name in sorted(self._names.items())
        }
        # A topic's first message may be far older than the log, which starts with the latest of each.
        firsts = (int(data.data["timestamp"][0]) for data in log.data_list if "timestamp" in data.data)
        self.start_ns = min(log.start_timestamp or min(firsts, default=0), _MAX_MICROSECONDS) * 1000
        if lost_ms := sum(dropout.duration for dropout in log.dropouts):
            self.notes.append(f"PX4's logger could not keep up, and skipped {lost_ms:,} ms in total")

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
                # A single value has the length 0 or 1, depending on pyulog's release.
                yield Field(
                    field, _NUMBERS.get(type_name) or nested(type_name), length if length > 1 else None
                )

        logged = list(resolve(name, fields).fields)
        while logged and logged[-1].name.startswith("_padding"):  # It is left out of the log.
            logged.pop()
        return Definition(_type_name(name), tuple(logged))

    def _check_size(self, name: str) -> None:
        """pyulog writes out every item of nested arrays, which a damaged format can make endless."""
        with suppress(InputError):  # pyulog refuses the same, if the topic is logged at all.
            definition = self._definition(name)
            all_fields(definition)
            if _size(definition) <= _MAX_MESSAGE_BYTES:
                return
        if all(kind in _NUMBERS or kind in self._formats for kind, _, _ in self._formats[name].fields):
            raise InputError(f"{self.path} is damaged: its format {name!r} is larger than a message can be")

    def _parse(self, sizes: Mapping[str, int] | None) -> ULog:
        """The log with the messages of the formats in `sizes`, or with None only its definitions."""
        try:
            # pyulog prints its warnings, which must not get among the rows on standard output.
            with self.path.open("rb") as file, redirect_stdout(io.StringIO()):
                if file.peek(7).startswith(b"ULogEnc"):
                    raise InputError(f"{self.path} is encrypted: run PX4's decrypt_ulog.py on it first")
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    if sizes is None:
                        return ULog(io.BytesIO(_definitions_section(data)), [])
                    kept = self._filter(data, sizes)
                # In a corrupt file, pyulog looks for the places where it can go on.
                log = ULog(file if kept is None else io.BytesIO(kept), sizes)
        except InputError:
            raise
        except Exception as error:  # pyulog's types differ from one release to the next.
            raise InputError(f"cannot read {self.path} as a ULog: {error}") from error
        if kept is None or log.file_corruption:
            self.damage.append(f"{self.path}: the ULog is corrupt, so some messages may be lost or wrong")
        return log

    def _filter(self, data: mmap.mmap, sizes: Mapping[str, int]) -> bytes | None:
        """The log with only the messages of these formats, cut to these sizes; None if it is corrupt.

        pyulog takes four times as long to pass over a message, and does not tell that a log was cut.
        """
        flags = _FLAGS.unpack(data[: _FLAGS.size].ljust(_FLAGS.size))
        # After a crash, PX4 appends a report, whether or not the last message was whole.
        appended = [offset for offset in flags[2:] if offset] if flags[0] == b"B" and flags[1] & 1 else []
        kept, unpack = [data[:_HEADER_BYTES]], _MESSAGE_START.unpack_from
        wanted_size: dict[int, int] = {}
        for at, limit in pairwise([_HEADER_BYTES, *(min(o, len(data)) for o in appended), len(data)]):
            last = limit - _MESSAGE_START.size
            while at <= last:
                size, kind, id_ = unpack(data, at)
                end = at + 3 + size
                if kind == b"D" and id_ in wanted_size:
                    if end > limit:
                        break
                    if wanted := wanted_size[id_]:
                        if size < 2 + wanted:
                            return None
                        # Some loggers write the final padding, which an old pyulog misreads.
                        kept += _MESSAGE_START.pack(2 + wanted, kind, id_), data[at + 5 : at + 5 + wanted]
                elif end > limit and kind.isupper():
                    break
                elif kind == b"D" or not kind.isupper() or size < (4 if kind == b"A" else 2):
                    return None
                elif kind in b"FA" or (kind == b"O" and size == 2):
                    kept.append(data[at:end])
                    if kind == b"A":
                        name = data[at + 6 : end].decode(errors="ignore")
                        wanted_size[int.from_bytes(data[at + 4 : at + 6], "little")] = sizes.get(name, 0)
                at = end
        if at != len(data):
            self.damage.append(f"{self.path}: the ULog is cut short inside a message, and the rest is lost")
        return b"".join(kept)


def _may_hold_quaternion(format_: ULog.MessageFormat) -> bool:
    return any(kind in ("float", "double") and length == 4 for kind, length, _ in format_.fields)


def _size(definition: Definition) -> int:
    """In bytes."""
    items = (
        np.dtype(f.type).itemsize if isinstance(f.type, str) else _size(f.type) for f in definition.fields
    )
    return max(sum(item * (f.length or 1) for item, f in zip(items, definition.fields, strict=True)), 1)


def _definitions_section(data: mmap.mmap) -> bytes:
    """All before the first subscription. The pyulog that suits NumPy 1.21 cannot stop there by itself."""
    at = _HEADER_BYTES
    while at + 3 <= len(data) and data[at + 2] != ord("A"):
        at += 3 + int.from_bytes(data[at : at + 2], "little")
    return data[:at]


def _type_name(name: str) -> str:
    return "px4_msgs/msg/" + name.title().replace("_", "")
