"""What the logs of autopilots share: the attitude, the IMU and the magnetometer are separate messages.

An IMU's samples that have no attitude are left out, unless `fuse` or `vectors` is set. A cut exactly
between two messages cannot be detected.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Kind, Samples, Source
from quat_gpu_node.column_names import VECTOR_UNITS
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.imu import imu_extras
from quat_gpu_node.readers.source import ALL_TIME, Block, Extras, Reader, ReadOptions, RecordedTopic, Span
from quat_gpu_node.timeline.history import Columns, History

_BLOCK_ROWS = 1 << 16
_MAX_MICROSECONDS = 2**53 - 1
_PERIODS_IN_A_GAP, _SHORTEST_GAP_NS = 5, NS_PER_SECOND // 10


class Companions(NamedTuple):
    """The topics that complete an IMU. Each is empty if the log lacks it."""

    attitude: str = ""
    mag: str = ""


class FlightLog(Reader):
    """A PX4 or ArduPilot log. An IMU's topic has a row per sample, with the attitude and field then.

    With the setting `vectors`, the attitude's topic has the first IMU's vectors at its own times.
    All quaternions are w, x, y, z, in NED and FRD. A format calls `_list` once it is open.
    """

    _is_telemetry = False

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path)
        self._settings = options.settings.with_full_names(lambda name: "/" + name.lstrip("/"))
        self._imus: Mapping[str, Companions] = {}
        self._pauses_ns: tuple[tuple[int, int], ...] = ()

    @abstractmethod
    def _describe(self, topic: str, field: str) -> Source:
        """As `describe`, for a topic that is no IMU."""

    @abstractmethod
    def _decode(self, topic: str, field: str, extras: Mapping[str, str]) -> Samples:
        """All of one topic. The extras include whichever of `gyro`, `accel` and `mag` it has, in SI units."""

    def _list(
        self, topics: Collection[RecordedTopic], imus: Mapping[str, Companions], has_attitude: bool
    ) -> None:
        """Set `topics`. By default the attitudes are read; with `fuse`, or without any, the first IMU."""
        self._imus = imus
        first = next(iter(imus), None) if self._settings.fuse or not has_attitude else None

        def is_optional(name: str) -> bool:
            return name != first if name in imus else first is not None and self._settings.fuse

        self.topics = {topic.name: replace(topic, on_request=is_optional(topic.name)) for topic in topics}

    def describe(self, topic: str, field: str) -> Source:
        if topic in self._imus:
            if field:
                raise InputError("an IMU is read with the vehicle's attitude, so leave field empty")
            source = Source(self.topics[topic].type_name, Kind.IMU, "", order="wxyz", convention="ned_frd")
        else:
            source = self._describe(topic, field)
        if topic in self._imus or (self._settings.vectors and self._imu_of(topic)):
            source = replace(source, kind=Kind.IMU)
        return replace(
            source,
            is_message=False,
            has_own_clock=True,
            is_telemetry=self._is_telemetry,
            pauses_ns=self._pauses_ns,
        )

    def read(
        self,
        sources: Mapping[str, Source],
        span: Span = ALL_TIME,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
    ) -> Iterator[Block]:
        whole = {
            topic: span.clip(self._samples(topic, source, extras(source) if extras else {}))
            for topic, source in sources.items()
            if topic in self.topics
        }
        # Every block covers one stretch of time on all topics, and no topic's order is changed.
        times = {topic: np.maximum.accumulate(samples.log_time_ns) for topic, samples in whole.items()}
        edges = np.sort(np.concatenate([np.empty(0, np.int64), *times.values()]))[_BLOCK_ROWS::_BLOCK_ROWS]
        cuts = {topic: [0, *np.searchsorted(own, edges), len(own)] for topic, own in times.items()}
        for number in range(len(edges) + 1):
            rows = {topic: slice(*own[number : number + 2]) for topic, own in cuts.items()}
            self.progress = (number + 1) / (len(edges) + 1)
            yield Block(self, {t: whole[t].take(own) for t, own in rows.items() if own.stop > own.start})

    def _report_loss(self, offset: int) -> None:
        self.report(f"{self.path}: the log is corrupt or cut short at byte {offset:,}, so messages are lost")

    def _imu_of(self, attitude: str) -> str:
        return next((imu for imu, own in self._imus.items() if own.attitude == attitude), "")

    def _samples(self, topic: str, source: Source, wanted: Mapping[str, str]) -> Samples:
        is_imu = source.kind is Kind.IMU
        samples = self._decode(topic, source.field, {} if is_imu else wanted)
        vectors = {name: samples.extras.pop(name) for name in VECTOR_UNITS if name in samples.extras}
        if not is_imu:
            return samples
        imu = topic if topic in self._imus else self._imu_of(topic)
        attitude, mag = self._imus[imu]
        for other_topic in [name for name in (imu, mag) if wanted and name not in ("", topic)]:
            other = self._decode(other_topic, "", {})
            before, after, fraction = _brackets(other, samples)
            for name, values in other.extras.items():
                vectors.setdefault(name, values[before] + fraction * (values[after] - values[before]))
        samples.extras |= imu_extras(vectors, len(samples), wanted)
        if topic != imu:
            return samples
        if not attitude:
            return replace(samples, no_orientation=np.ones(len(samples), bool))
        _add_attitude(samples, self._decode(attitude, "", {}))
        if self._settings.vectors or self._settings.for_topic(topic).fuse or samples.no_orientation is None:
            return samples
        # The IMU is logged before the estimator starts, and more often. That is no fault of its own.
        return samples if samples.no_orientation.all() else samples.take(~samples.no_orientation)


def microseconds_as_ns(times: Array) -> Array:
    """Microseconds as int64 nanoseconds, clipped so that a garbled time cannot overflow."""
    return np.minimum(times.astype(np.uint64), _MAX_MICROSECONDS).astype(np.int64) * 1000


def without_orientation(stamp_ns: Array, log_time_ns: Array, vectors: dict[str, Array]) -> Samples:
    """Samples that have times and extras, but no quaternion."""
    return Samples(np.broadcast_to(np.nan, (len(stamp_ns), 4)), stamp_ns, log_time_ns, extras=vectors)


def _brackets(other: Samples, samples: Samples) -> tuple[Array, Array, Array]:
    """For N samples: the other topic's rows before and after each, and the (N, 1) fraction of the way.

    That is NaN where there is no pair in the same boot. The other topic must have rows.
    """
    # Only its times are needed. Its labels are the rows, which it may sort.
    history, rows = History(), np.arange(len(other), dtype=np.int32)
    no_pose = np.zeros((len(rows), 4), np.float32), np.empty((len(rows), 0))
    history.extend(Columns(other.stamp_ns, other.log_time_ns, *no_pose, rows))
    # A ground station may change a message's rate, so the period is that of the slower stretches.
    steps = np.sort(np.diff(other.stamp_ns, prepend=other.stamp_ns[0]))
    gap_ns = max(_PERIODS_IN_A_GAP * int(steps[9 * (len(steps) - 1) // 10]), _SHORTEST_GAP_NS)
    before, after, fraction, is_inside = history.brackets(samples.stamp_ns, samples.log_time_ns, gap_ns)
    rows = history.columns.label
    return rows[before], rows[after], np.where(is_inside, fraction, np.nan)[:, None]


def _add_attitude(samples: Samples, attitude: Samples) -> None:
    """Interpolate the attitude at the IMU's times, along the short arc but not across an estimator reset."""
    before, after, fraction = _brackets(attitude, samples)
    first, second = attitude.quat[before], attitude.quat[after]
    if (resets := attitude.extras.get("reset_counter")) is not None:
        samples.extras["reset_counter"] = resets[before]
        second = np.where((resets[before] == resets[after])[:, None], second, first)
    with np.errstate(all="ignore"):
        sign = np.copysign(1, np.einsum("ij,ij->i", first, second))[:, None]
        quat = first + fraction * (sign * second - first)
        samples.quat = quat / np.linalg.norm(quat, axis=1, keepdims=True)
    is_lacking = np.isnan(fraction[:, 0])
    samples.no_orientation = is_lacking if is_lacking.any() else None
