"""The logs that a ground station writes (`.tlog`): MAVLink 1 or 2 frames, each after its receive time."""

from __future__ import annotations

import re

import numpy as np
from pymavlink.dialects.v20 import common as mavlink

from quat_gpu_node.batch import Array, rows_by_code
from quat_gpu_node.readers.ardupilot.framing import chain, find_marks, packed_dtype
from quat_gpu_node.readers.ardupilot.reader import ArduPilotLog, Meaning, MessageSeries
from quat_gpu_node.readers.bags.records import gather
from quat_gpu_node.readers.flight_log import microseconds_as_ns

_TIME_BYTES, _CRC_BYTES, _SIGNATURE_BYTES = 8, 2, 13
_V1, _V2 = 0xFE, 0xFD
_HEAD_BYTES_V1, _HEAD_BYTES_V2 = 6, 10
_RATES = {"gyro": ("rollspeed pitchspeed yawspeed", 1.0)}


def _imu(message: str, gyro: float = 1e-3, accel: float = 9.80665e-3, mag: float = 1e-7) -> Meaning:
    """The meaning of a MAVLink IMU message. The default units are mrad/s, mg and mG."""
    vectors = {
        "gyro": ("xgyro ygyro zgyro", gyro),
        "accel": ("xacc yacc zacc", accel),
        "mag": ("xmag ymag zmag", mag),
    }
    return Meaning(message, vectors=vectors)


_MEANINGS = (
    Meaning("ATTITUDE", ("roll pitch yaw", 1.0), _RATES),
    Meaning("ATTITUDE_TARGET", ("q", 1.0), is_desired=True),
    _imu("HIGHRES_IMU", 1.0, 1.0, 1e-4),
    *map(_imu, ("RAW_IMU", "SCALED_IMU", "SCALED_IMU2", "SCALED_IMU3")),
)
_TYPES = {type_.msgname: type_ for type_ in mavlink.mavlink_map.values()}


class TelemetryReader(ArduPilotLog):
    """Reads a `.tlog`. Senders after the first add their system and component, as in `/ATTITUDE_2_1`."""

    _is_telemetry = True

    def _find_streams(self) -> dict[str, MessageSeries]:
        data = self._data
        marks = find_marks(data, _TIME_BYTES + _HEAD_BYTES_V1 + _CRC_BYTES, _is_mark) + _TIME_BYTES
        is_signed = (data[marks] == _V2) & (data[marks + 2] == mavlink.MAVLINK_IFLAG_SIGNED)
        lengths = _TIME_BYTES + self._payload_ends(marks) - marks + _CRC_BYTES + is_signed * _SIGNATURE_BYTES
        # A length that has grown takes in the next frame, which its receive time shows to be real.
        hours = gather(data, marks - _TIME_BYTES, 4).view("<u4")
        has_grown = (np.diff(marks) < lengths[:-1]) & (hours[:-1] == hours[1:]) & (hours[1:] != 0)
        is_sound = np.append(~has_grown, True)[: len(marks)]
        starts, _, losses = chain(marks[is_sound] - _TIME_BYTES, lengths[is_sound], data)
        for offset in losses:
            self._report_loss(offset)
        self._starts = starts = starts + _TIME_BYTES
        is_v2 = data[starts] == _V2
        self._ids = data[starts + 5].astype(np.int64)
        self._ids[is_v2] = gather(data, starts[is_v2] + 7, 4).view("<u4") & 0xFFFFFF

        found = []
        for meaning in _MEANINGS:
            starts = self._intact(meaning.message)
            senders = gather(data, starts + np.where(data[starts] == _V2, 5, 3), 2).view(">u2")
            found += [(sender, self._series(meaning, starts[own])) for sender, own in rows_by_code(senders)]
        streams, first = {}, min((sender for sender, _ in found), default=0)
        for sender, stream in found:
            # ArduPilot sends a further compass as an IMU whose other vectors are zero.
            if "zacc" not in stream.fields or any(stream.fields[f"{axis}acc"].any() for axis in "xyz"):
                vehicle = "" if sender == first else f"_{sender >> 8}_{sender & 255}"
                streams[f"/{stream.meaning.message}{vehicle}"] = stream._replace(vehicle=vehicle)
        return streams

    def _parameter(self, name: bytes) -> float:
        fields = self._fields("PARAM_VALUE", self._intact("PARAM_VALUE"))
        return float(fields["param_value"][fields["param_id"] == name].max(initial=0))

    def _payloads(self, starts: Array) -> Array:
        return np.asarray(starts + np.where(self._data[starts] == _V2, _HEAD_BYTES_V2, _HEAD_BYTES_V1))

    def _payload_ends(self, starts: Array) -> Array:
        return np.asarray(self._payloads(starts) + self._data[starts + 1])

    def _intact(self, message: str) -> Array:
        """The starts of this message's frames, without those that fail their checksum."""
        starts = self._starts[self._ids == _TYPES[message].id]
        data, ends, extra = self._data.data, self._payload_ends(starts), bytes([_TYPES[message].crc_extra])
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        computed = [mavlink.x25crc(data[start + 1 : end].tobytes() + extra).crc for start, end in spans]
        is_intact: Array = gather(self._data, ends, _CRC_BYTES).view("<u2") == np.array(computed, int)
        for offset in starts[~is_intact]:
            self._report_loss(offset)
        return np.asarray(starts[is_intact])

    def _fields(self, message: str, starts: Array) -> dict[str, Array]:
        type_, data = _TYPES[message], self._data
        codes = re.findall(r"\d*[a-zA-Z]", type_.unpacker.format)
        dtype = packed_dtype(type_.ordered_fieldnames, codes)
        # MAVLink 2 leaves out a payload's final zeros, and MAVLink 1 the later fields.
        payloads = np.zeros((len(starts), dtype.itemsize), np.uint8)
        for size, own in rows_by_code(data[starts + 1].clip(1, dtype.itemsize)):
            present = gather(data, self._payloads(starts[own]), size)
            payloads[own, :size] = present.view(np.uint8).reshape(-1, size)
        return {name: payloads.view(dtype)[name][:, 0] for name in type_.ordered_fieldnames}

    def _series(self, meaning: Meaning, starts: Array) -> MessageSeries:
        fields = self._fields(meaning.message, starts)
        # Until 2026, ArduPilot sent a million times the field. No compass reads 10,000 gauss.
        if meaning.message == "HIGHRES_IMU" and np.median(abs(fields["xmag"]) + abs(fields["zmag"])) > 1e4:
            fields |= {f"{axis}mag": fields[f"{axis}mag"] / 1e6 for axis in "xyz"}
        boot_us = (
            fields["time_usec"] if "time_usec" in fields else fields["time_boot_ms"].astype(np.int64) * 1000
        )
        received_us = gather(self._data, starts - _TIME_BYTES, _TIME_BYTES).view(">u8")
        return MessageSeries(meaning, microseconds_as_ns(boot_us), microseconds_as_ns(received_us), fields)


def _is_mark(heads: Array) -> Array:
    """True where the bytes are a time in microseconds before the year 2112, and then a frame's start."""
    start = heads[:, _TIME_BYTES]
    return np.asarray((heads[:, 0] == 0) & (heads[:, 1] < 16) & ((start == _V1) | (start == _V2)))
