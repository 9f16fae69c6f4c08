"""Which of ArduPilot's messages hold what, in either kind of log."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array, Kind, Samples, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.flight_log import Companions, FlightLog, without_orientation
from quat_gpu_node.readers.source import ReadOptions, RecordedTopic

_TAILSITTER = (
    "in its VTOL modes, a tailsitter logs the attitude of a view that is pitched by 90° from its IMUs, "
    "so they are read without an attitude"
)
_TAILSITTER_FRAME_CLASS = 10


class Meaning(NamedTuple):
    """What a message holds. Fields are separated by spaces, and come with the factor to SI units."""

    message: str
    orientation: tuple[str, float] | None = None
    """Roll, pitch and yaw, or a quaternion."""
    vectors: Mapping[str, tuple[str, float]] = {}
    is_desired: bool = False


class MessageSeries(NamedTuple):
    """The messages of one kind, from one sensor or sender."""

    meaning: Meaning
    stamp_ns: Array
    log_time_ns: Array
    fields: Mapping[str, Array]
    vehicle: str = ""


class ArduPilotLog(FlightLog):
    """An ArduPilot log. Its topics are the names of messages, such as `/ATT`."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._quat_from_angles = options.quat_from_angles
        self._data: Array = np.asarray(np.memmap(path, mode="r"))
        self._streams = streams = self._find_streams()
        if not streams:
            raise InputError("; ".join([f"{path} has no attitude and no IMU", *self.damage]))
        attitudes = {
            s.vehicle: t for t, s in streams.items() if s.meaning.orientation and not s.meaning.is_desired
        }
        compass = "/MAG" if "/MAG" in streams else ""
        # Before Plane 4.2, only its frame class made a tailsitter.
        frame_class = self._parameter(b"Q_FRAME_CLASS")
        is_tailsitter = self._parameter(b"Q_TAILSIT_ENABLE") or frame_class == _TAILSITTER_FRAME_CLASS
        if is_tailsitter:
            self.notes.append(_TAILSITTER)
        imus = {
            topic: Companions("" if is_tailsitter else attitudes.get(own.vehicle, ""), compass)
            for topic, own in streams.items()
            if "accel" in own.meaning.vectors
        }
        topics = [
            RecordedTopic(t, f"ardupilot/{s.meaning.message}", len(s.stamp_ns)) for t, s in streams.items()
        ]
        self._list(topics, imus, bool(attitudes))
        self.start_ns = min(int(own.log_time_ns[0]) for own in streams.values())

    @abstractmethod
    def _find_streams(self) -> dict[str, MessageSeries]:
        """The messages of each topic that has any, preferred topics first. Reports any damage."""

    @abstractmethod
    def _parameter(self, name: bytes) -> float:
        """The largest value that the log has for one of the vehicle's parameters, or 0."""

    def _describe(self, topic: str, field: str) -> Source:
        meaning, type_name = self._streams[topic].meaning, self.topics[topic].type_name
        if not meaning.orientation:
            raise InputError(f"{type_name} holds no orientation")
        if field:
            raise InputError(f"{type_name} has one orientation, so leave field empty")
        kind = Kind.OTHER if meaning.is_desired else Kind.PX4_ATTITUDE
        return Source(
            type_name, kind, "", by_default=not meaning.is_desired, order="wxyz", convention="ned_frd"
        )

    def _decode(self, topic: str, field: str, extras: Mapping[str, str]) -> Samples:
        meaning, stamp_ns, log_time_ns, fields, _ = self._streams[topic]

        def stacked(names: str, factor: float) -> Array:
            with np.errstate(invalid="ignore"):  # A corrupt float may be a signalling NaN.
                return np.column_stack([fields[name] for name in names.split()]).astype(np.float64) * factor

        vectors = {name: stacked(*own) for name, own in meaning.vectors.items()}
        samples = without_orientation(stamp_ns, log_time_ns, vectors)
        if meaning.orientation:
            samples.quat = stacked(*meaning.orientation)
            if samples.quat.shape[1] == 3 and self._quat_from_angles:
                samples.quat = np.roll(self._quat_from_angles(samples.quat, "ZYX"), 1, axis=1)
        return samples
