"""What the settings make of an IMU's readings, before health or any output sees them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping

import numpy as np

from quat_gpu_node.batch import Kind, Samples, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.pipeline.calibration import calibrated, corrections_of
from quat_gpu_node.pipeline.companion import Companion, companion_topics
from quat_gpu_node.pipeline.corrected import NOT_REPORTED
from quat_gpu_node.pipeline.fusion import Fusion, fusion_for
from quat_gpu_node.settings import Settings

_MOST_WAITING = 256


class ImuStages:
    """Joins the companions, corrects the vectors, fuses them, and states the covariances. In that order.

    Raises `InputError` if the settings cannot hold for the source. The `fusion` goes on if it still suits.
    """

    def __init__(self, topic: str, source: Source, settings: Settings, fusion: Fusion | None) -> None:
        is_imu = source.kind is Kind.IMU and not source.many
        if (settings.accel_topic or settings.mag_topic) and not is_imu:
            raise InputError(f"accel_topic and mag_topic need one Imu a message, not {source.type_name}")
        if source.is_message and topic in (settings.accel_topic, settings.mag_topic):
            raise InputError("accel_topic and mag_topic must name other topics than the IMU's own")
        self.fusion = fusion_for(source, settings, fusion)
        self._corrections = corrections_of(settings) if source.kind is Kind.IMU else ()
        parts = ("orientation", "gyro", "accel") if source.kind is Kind.IMU else ()
        self._covariances = {
            f"{part}_covariance": np.diag(np.square(deviations)).reshape(1, 9)
            for part in parts
            if any(deviations := getattr(settings, f"{part}_stddev"))
        }
        self.is_used = bool(
            self.fusion or self._corrections or self._covariances or companion_topics(topic, settings)
        )

    def apply(self, samples: Samples, companions: Mapping[str, Companion]) -> Samples:
        """Pass the next rows through every stage."""
        extras = dict(samples.extras)
        for companion in companions.values():
            extras |= companion.columns_at(samples)
        if self._corrections:
            extras = calibrated(self._corrections, extras)
        # `replace` takes several times as long.
        own = samples.quat, samples.stamp_ns, samples.log_time_ns, samples.frames, samples.frame_code
        samples = Samples(*own, samples.index, samples.no_orientation, extras)
        if self.fusion:
            self.fusion.estimate(samples)
        for name, stated in self._covariances.items():
            if (given := extras.get(name)) is not None:
                is_plain = len(given) == 1 and given.item(0) != NOT_REPORTED
                extras[name] = stated if is_plain else np.where(given[:, :1] == NOT_REPORTED, given, stated)
        return samples


class CompanionQueue:
    """In the node, holds a gyro's rows while a companion's sample for them is on its way."""

    def __init__(self, companions: Mapping[str, Companion], on_ready: Callable[[Samples], None]) -> None:
        self._companions, self._on_ready = companions, on_ready
        self._waiting: deque[tuple[int, int, Samples]] = deque()
        """The last stamp and log time of each batch, and the batch."""

    def add(self, rows: Samples) -> None:
        stamp_ns, log_time_ns = rows.stamp_ns.item(-1), rows.log_time_ns.item(-1)
        self._waiting.append((stamp_ns or log_time_ns, log_time_ns, rows))
        self.release()

    def release(self, logged_before_ns: int = -1) -> None:
        """Pass on the rows that need not wait, and those that came before that time."""
        waiting = self._waiting
        while waiting:
            (time_ns, log_time_ns, rows), now_ns = waiting[0], waiting[-1][0]
            if log_time_ns >= logged_before_ns and len(waiting) <= _MOST_WAITING:
                for companion in self._companions.values():
                    if companion.is_awaited(time_ns, now_ns):
                        return
            waiting.popleft()
            self._on_ready(rows)
