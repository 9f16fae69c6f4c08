"""The settings `accel_topic` and `mag_topic`: one vector of an IMU that has a topic of its own.

At a gyro's stamp, the vector is interpolated between two samples that are close together. Otherwise the
earlier one is held, so that the gyro never waits for a slow topic.

Close means 40 Hz or more, and a sample is held for up to three intervals.
The gyro waits only for a sample that is due. A later sample, or one of a topic's first two, can make the
node differ from a recording.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from struct import Struct
from typing import Any

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Samples
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import NO_QUATERNION, Decoder, Definition
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.history import POSITION_BYTES, QUAT_BYTES, Columns, History

IMU_TYPE, FIELD_TYPE = "sensor_msgs/msg/Imu", "sensor_msgs/msg/MagneticField"
VECTOR_TYPE = "geometry_msgs/msg/Vector3Stamped"
_PATHS = {
    "accel": {IMU_TYPE: "linear_acceleration", VECTOR_TYPE: "vector"},
    "mag": {FIELD_TYPE: "magnetic_field", VECTOR_TYPE: "vector"},
}
_MS = NS_PER_SECOND // 1000
_LONGEST_INTERPOLATED_NS = 25 * _MS
LONGEST_WAIT_NS = 50 * _MS
"""For a sample that is due. The first sample also stands for this long before it."""
_JITTER_NS = 5 * _MS
_HELD_INTERVALS, _SHORTEST_HOLD_NS, _LONGEST_HOLD_NS = 3, 100 * _MS, 3 * NS_PER_SECOND
KEPT_SAMPLES = 8192
"""More samples than a subscription's backlog."""
_XYZ, _NO_QUAT = Struct("<3d"), bytes(QUAT_BYTES)


def companion_topics(topic: str, settings: Settings) -> dict[str, str]:
    """By vector, the other topics that the IMU on `topic` needs."""
    named = {"accel": settings.accel_topic, "mag": settings.mag_topic}
    return {vector: name for vector, name in named.items() if name not in ("", topic)}


def companion_extras(vector: str, type_name: str) -> dict[str, str]:
    """The `Decoder` extras for `accel` or `mag`. Raises `InputError` if the type has no such vector."""
    if not (path := _PATHS[vector].get(type_name)):
        raise InputError(f"{vector}_topic must be {' or '.join(_PATHS[vector])}, not {type_name}")
    has_covariance = path == "linear_acceleration"
    return {vector: path} | ({"accel_covariance": f"{path}_covariance"} if has_covariance else {})


def companion_decoder(vector: str, definition: Definition) -> Decoder:
    return Decoder(definition, field=NO_QUATERNION, extras=companion_extras(vector, definition.name))


class Companion:
    """The samples of one vector, `accel` or `mag`. A recording gives all of them before the first gyro."""

    def __init__(self, vector: str) -> None:
        self.vector = vector
        self.covariance: Sequence[float] = (0.0,) * 9
        """Of the latest sample."""
        self.is_complete = False
        """Whether it has a recording's samples."""
        self._history = History(with_positions=True)
        self._due_ns: int | None = None
        """When the next sample is expected."""
        self._needed_from_ns = 0
        """The earliest stamp whose value that sample would change."""

    def receive(self, decoder: Decoder, messages: Sequence[bytes], log_time_ns: Sequence[int]) -> None:
        """Take serialized messages. The decoder is from `companion_decoder`."""
        history, stamps = self._history, self._history.stamps
        for message, logged_ns in zip(messages, log_time_ns, strict=True):
            for _, read in decoder.row_readers(message):
                sec, nanosec, x, y, z, *covariance = read(message)
                if _is_reading(x, y, z, covariance[0] if covariance else 0.0):
                    self.covariance = covariance or self.covariance
                    stamp_ns = sec * NS_PER_SECOND + nanosec or logged_ns
                    history.add(stamp_ns, logged_ns, _NO_QUAT, _XYZ.pack(x, y, z), 0)
        if len(stamps) > 2 * KEPT_SAMPLES:
            history.keep(np.arange(len(stamps)) >= KEPT_SAMPLES)
        if stamps:
            interval_ns = max(stamps[-1] - stamps[-2], 0) if len(stamps) > 1 else 0
            self._due_ns = stamps[-1] + interval_ns
            is_quick = interval_ns <= _LONGEST_INTERPOLATED_NS + _JITTER_NS
            self._needed_from_ns = stamps[-1] + 1 if is_quick else self._due_ns - _JITTER_NS

    def extend(self, samples: Samples) -> None:
        """Take decoded rows, which have the `companion_extras`."""
        vectors = np.asarray(samples.extras[self.vector], np.float64)
        covariances = samples.extras.get(f"{self.vector}_covariance", np.zeros((len(samples), 9)))
        x, y, z = vectors.T
        with np.errstate(all="ignore"):
            rows = np.flatnonzero(_is_reading(x, y, z, covariances[:, 0]))
        if len(rows):
            self.covariance, self.is_complete = covariances[rows[-1]].tolist(), True
            unused = np.zeros((len(rows), 4), np.float32), np.zeros(len(rows), np.int32)
            times = samples.time_ns[rows], samples.log_time_ns[rows]
            self._history.extend(Columns(*times, unused[0], vectors[rows], unused[1]))

    def is_awaited(self, time_ns: int, now_ns: int) -> bool:
        """Whether a sample that is not yet overdue at the stamp `now_ns` would change the value at this."""
        if self._due_ns is None:
            self._due_ns = time_ns
        return time_ns >= self._needed_from_ns and abs(now_ns - self._due_ns) <= LONGEST_WAIT_NS

    def columns_at(self, samples: Samples) -> dict[str, Array]:
        """The rows' extras for this vector, with its age in seconds.

        Where it is too old, a field is NaN, and an acceleration is zero and is marked as not reported.
        """
        if self.is_complete or len(samples.stamp_ns) > 1:
            found = self._at_many(samples.time_ns, samples.log_time_ns)
        else:
            found = np.array((self._at_one(samples.stamp_ns.item() or samples.log_time_ns.item()),))
        if self.vector == "mag":
            return {"mag": found[:, :3], "mag_age": found[:, 3]}
        columns = {"accel": found[:, :3], "accel_age": found[:, 3], "accel_marker": found[:, 4]}
        if "accel_covariance" in samples.extras:
            columns["accel_covariance"] = found[:, 4:]
        return columns

    def _at_one(self, time_ns: int) -> Sequence[float]:
        """The vector, its age, and its covariance."""
        stamps, vectors, start = self._history.stamps, self._history.positions, self._history.latest_run.start
        if not stamps:
            return self._no_value(math.inf)
        before = max(bisect_right(stamps, time_ns, start) - 1, start)
        after = min(before + 1, len(stamps) - 1)
        fraction, age, is_valid = _weights(time_ns, stamps[max(before - 1, 0)], stamps[before], stamps[after])
        if not is_valid:
            return self._no_value(age)
        x, y, z = _XYZ.unpack_from(vectors, before * POSITION_BYTES)
        u, v, w = _XYZ.unpack_from(vectors, after * POSITION_BYTES)
        return x + fraction * (u - x), y + fraction * (v - y), z + fraction * (w - z), age, *self.covariance

    def _at_many(self, time_ns: Array, log_time_ns: Array) -> Array:
        """As `_at_one`, in (N, 13)."""
        found = np.tile(self._no_value(math.inf), (len(time_ns), 1))
        if self._history:
            stamps, _, _, vectors, _ = self._history.columns
            before, after, _, _ = self._history.brackets(time_ns, log_time_ns, 0)
            around = stamps[np.array((np.maximum(before - 1, 0), before, after))]
            fraction, found[:, 3], is_valid = _weights(time_ns, *around)
            start = vectors[before]
            np.copyto(
                found[:, :3], start + fraction[:, None] * (vectors[after] - start), where=is_valid[:, None]
            )
            found[is_valid, 4:] = self.covariance
        return found

    def _no_value(self, age: float) -> Sequence[float]:
        return *[math.nan if self.vector == "mag" else 0.0] * 3, age, -1.0, *[0.0] * 8


def _is_reading(x: Any, y: Any, z: Any, first_variance: Any) -> Any:
    """Whether a vector, or each of a column, is measured. Some drivers send NaN or zeros in between."""
    size = abs(x) + abs(y) + abs(z)
    return (size > 0) & (size < math.inf) & (first_variance != -1)


def _weights(time_ns: Any, earlier_ns: Any, before_ns: Any, after_ns: Any) -> tuple[Any, Any, Any]:
    """The share of the sample after, the age in seconds, and whether it is valid. For numbers or columns."""
    age_ns, gap_ns = time_ns - before_ns, after_ns - before_ns
    is_between = (age_ns > 0) & (age_ns < gap_ns) & (gap_ns <= _LONGEST_INTERPOLATED_NS)
    is_recent = (age_ns <= _SHORTEST_HOLD_NS) | (age_ns <= _HELD_INTERVALS * (before_ns - earlier_ns))
    is_valid = is_recent & (age_ns >= -LONGEST_WAIT_NS) & (age_ns <= _LONGEST_HOLD_NS)
    return is_between * age_ns / (gap_ns + (gap_ns == 0)), (1 - is_between) * age_ns / NS_PER_SECOND, is_valid
