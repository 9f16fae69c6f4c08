"""The logs that ArduPilot writes on board (`.bin`). Each defines its own messages."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from pymavlink.DFReader import FORMAT_TO_STRUCT

from quat_gpu_node.batch import Array, rows_by_code
from quat_gpu_node.readers.ardupilot.framing import chain, find_marks, packed_dtype
from quat_gpu_node.readers.ardupilot.reader import ArduPilotLog, Meaning, MessageSeries
from quat_gpu_node.readers.bags.damage import FILLERS
from quat_gpu_node.readers.bags.records import gather
from quat_gpu_node.readers.flight_log import microseconds_as_ns
from quat_gpu_node.readers.source import ALL_TIME

_HEAD_BYTES = 3
_FMT_TYPE, _FMT = 0x80, struct.Struct("<3xBB4s16s64s")
"""A definition: the type's number, its length, its name, a letter for each field, and their names."""
_DEGREE, _MILLIGAUSS = math.pi / 180, 1e-7
_IMU = {"gyro": ("GyrX GyrY GyrZ", 1.0), "accel": ("AccX AccY AccZ", 1.0)}
_MEANINGS = (
    Meaning("ATT", ("Roll Pitch Yaw", _DEGREE)),
    Meaning("ATT", ("DesRoll DesPitch DesYaw", _DEGREE), is_desired=True),
    *(Meaning(name, vectors=_IMU) for name in ("IMU", "IMU2", "IMU3")),  # Since 4.1, all are IMU.
    Meaning("MAG", vectors={"mag": ("MagX MagY MagZ", _MILLIGAUSS)}),
)
_TEXTS = ("Name", "Message")
_PLACEHOLDERS = {b"ArduPlane V": ["Yaw"], b"Rover V": ["Roll", "Pitch", "Yaw"]}
"""By the firmware's name, the desired angles that it logs as 0 while it has none."""
_IS_ARMED: dict[tuple[str, str], dict[object, bool]] = {
    ("ARM", "ArmState"): {1: True, 0: False},
    ("STAT", "Armed"): {1: True, 0: False},
    ("EV", "Id"): {10: True, 11: False},
    ("MSG", "Message"): {b"Arming motors": True, b"Throttle armed": True},
}


class DataFlashReader(ArduPilotLog):
    """Reads an ArduPilot `.bin` log. Instance 1 of a sensor is the topic `/NAME_1`."""

    def _find_streams(self) -> dict[str, MessageSeries]:
        data = self._data
        marks = find_marks(data, _HEAD_BYTES, lambda heads: (heads[:, 0] == 0xA3) & (heads[:, 1] == 0x95))
        lengths = self._read_formats(marks[(data[marks + 2] == _FMT_TYPE) & (marks + _FMT.size <= len(data))])
        marks = marks[lengths[data[marks + 2]] > 0]
        starts, ends, losses = chain(marks, lengths[data[marks + 2]], data)
        # Flash memory is written in whole pages, and the rest of the last is blank.
        if len(losses) and np.isin(data[losses[-1] :], list(FILLERS)).all():
            losses = losses[:-1]
        for offset in losses:
            self._report_loss(offset)
        # There is no checksum, and the damage may have begun inside the message before it.
        self._starts = starts[np.append(ends[:-1] == starts[1:], True)[: len(starts)]]
        self._types = data[self._starts + 2]
        self._pauses_ns = self._disarmed_spans()
        streams: dict[str, MessageSeries] = {}
        for meaning in _MEANINGS:
            parts = filter(None, (meaning.orientation, *meaning.vectors.values()))
            time_ns, fields = self._messages(meaning.message, " ".join(names for names, _ in parts))
            if meaning.is_desired and len(time_ns) and "/ATT" in streams:
                self._replace_placeholders(fields, streams["/ATT"].fields)
            for instance, rows in rows_by_code(fields.get("I", np.zeros_like(time_ns))):
                topic = f"/{meaning.message}" + ("_desired" if meaning.is_desired else "")
                own = {name: column[rows] for name, column in fields.items()}
                streams[f"{topic}_{instance}" if instance else topic] = MessageSeries(
                    meaning, time_ns[rows], time_ns[rows], own
                )
        return streams

    def _read_formats(self, starts: Array) -> Array:
        """Keep the first sound definition of each type, and give the length of each, or 0."""
        self._formats: dict[str, tuple[int, dict[str, str]]] = {}
        """By name, the type's number and the letter of each field."""
        lengths = np.zeros(256, np.int64)
        lengths[_FMT_TYPE] = _FMT.size
        for start in starts.tolist():
            number, length, *texts = _FMT.unpack_from(self._data.data, start)
            name, letters, names = (text.partition(b"\0")[0].decode("latin-1") for text in texts)
            if lengths[number] or length < _HEAD_BYTES or not re.fullmatch(r"\w+", name, re.ASCII):
                continue
            lengths[number], fields = length, dict(zip(names.split(","), letters, strict=False))
            codes = [FORMAT_TO_STRUCT[letter][0] for letter in fields.values() if letter in FORMAT_TO_STRUCT]
            if len(codes) == len(letters) and struct.calcsize("<" + "".join(codes)) == length - _HEAD_BYTES:
                self._formats.setdefault(name, (number, fields))
        return lengths

    def _messages(self, message: str, names: str) -> tuple[Array, dict[str, Array]]:
        """The times of all messages of a type, these fields, and any instance. Empty if one is lacking."""
        number, letters = self._formats.get(message, (0, {}))
        dtype = packed_dtype(letters, (FORMAT_TO_STRUCT[letter][0] for letter in letters.values()))
        sound = {name for name in letters if (dtype[name].kind == "S") == (name in _TEXTS)}
        if not (sound >= set(names.split()) and sound & {"TimeUS", "TimeMS"}):
            return np.empty(0, np.int64), dict.fromkeys(names.split(), np.empty(0, object))
        rows = gather(self._data, self._starts[self._types == number] + _HEAD_BYTES, dtype.itemsize).view(
            dtype
        )
        fields = {name: rows[name] for name in sound & {*names.split(), "I"}}
        for name in fields:
            if scale := FORMAT_TO_STRUCT[letters[name]][1]:
                fields[name] = fields[name] * scale
        time_us = rows["TimeUS"] if "TimeUS" in sound else rows["TimeMS"].astype(np.uint64) * np.uint64(1000)
        return microseconds_as_ns(time_us), fields

    def _parameter(self, name: bytes) -> float:
        _, fields = self._messages("PARM", "Name Value")
        return float(fields["Value"][fields["Name"] == name].max(initial=0))

    def _replace_placeholders(self, desired: dict[str, Array], actual: Mapping[str, Array]) -> None:
        """Put the actual angle for each that is not commanded. In its VTOL modes, a plane's yaw is."""
        banner = b"\n".join(self._messages("MSG", "Message")[1]["Message"])
        names = next((names for firmware, names in _PLACEHOLDERS.items() if firmware in banner), [])
        for name in names or ([] if desired["DesYaw"].any() else ["Yaw"]):
            desired[f"Des{name}"] = np.where(desired[f"Des{name}"] == 0, actual[name], desired[f"Des{name}"])

    def _disarmed_spans(self) -> tuple[tuple[int, int], ...]:
        """When the vehicle was disarmed. Arming starts the logger, so any one sign of it may be missing."""
        states = []
        for (message, name), is_armed in _IS_ARMED.items():
            time_ns, fields = self._messages(message, name)
            signs = zip(time_ns.tolist(), fields[name].tolist(), strict=True)
            states += [(time, is_armed[value]) for time, value in signs if value in is_armed]
        # Before the first sign, the vehicle was in the other state.
        states = sorted([(0, not min(states)[1]), *states]) if states else []
        spans = pairwise([*states, (ALL_TIME.end_ns, True)])
        return tuple((start, end) for (start, is_armed), (end, _) in spans if not is_armed)
