"""Gathers an IMU's evidence as its samples come, and measures it.

It works on windows of one second. The node keeps the last 30, and the last 30 in which the sensor rotated.
Of a recording it keeps 400 of each, and also judges up to six parts alone. Outages, saturation and
vibration are counted in all windows. A vector whose covariance starts with −1 is not checked.

In the node, the fits run every 4 s during the first 30 s and the first turns, and then every 30 s. The
audit starts again after a second of silence, as when a driver is restarted.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.estimators.inertial import GRAVITY
from quat_gpu_node.health.imu.convention import ComparableWindows, Verdict, judge
from quat_gpu_node.health.imu.explanations import Explanation
from quat_gpu_node.health.imu.fields import Fields
from quat_gpu_node.health.imu.interpretations import Interpretation
from quat_gpu_node.health.imu.offsets import Offset, delay_s, offset_by_length, offset_by_orientation
from quat_gpu_node.health.imu.outages import Outages, dead_sensors, works
from quat_gpu_node.health.imu.rest import Drift, Stillness, mark_frozen
from quat_gpu_node.health.imu.sensors import Sensors
from quat_gpu_node.health.imu.strapdown import Segments, Strapdown, fit_strapdown
from quat_gpu_node.health.imu.windows import WINDOW, Gatherer, KeptWindows
from quat_gpu_node.health.measure.jumps import FASTEST_GYRO
from quat_gpu_node.health.measure.tally import Tally
from quat_gpu_node.health.role import Subject
from quat_gpu_node.health.thresholds import LIMITS

_MEASURED_EVERY = 28
"""In the node, once the history is full, the fits are made again after this many windows."""
_GYRO_MOVED = math.radians(15)
_OFF_GRAVITY_DEG = 20.0
_SPINNING = math.radians(300)


@dataclass
class Measured:
    """What some windows of an IMU show."""

    sensors: Sensors
    verdict: Verdict
    has_reference: bool
    """The orientation is a source of its own, to compare the sensors with."""
    strapdown: Strapdown = Strapdown()  # noqa: RUF009 - it is a tuple
    races: bool = False
    """The quaternion turns a radian for each degree."""
    delay_s: float = 0.0
    offset: Offset | None = None
    impossible_rate: float | None = None
    upward_axis: int = 0

    @property
    def gyro_scale(self) -> float | None:
        return self.verdict.gyro_scale or self.strapdown.scale

    @property
    def gravity(self) -> float | None:
        """The size of gravity, as the accelerometer reads it."""
        sensors, fitted = self.sensors, self.verdict.vertical_force or self.strapdown.gravity
        # Violent motion misleads a filter and a fit, and always towards too large a force.
        is_doubted = fitted is None or (sensors.is_unsteady and fitted > GRAVITY)
        return sensors.rest_gravity or (sensors.gravity if is_doubted else fitted)


class Audit:
    def __init__(self, subject: Subject) -> None:
        self.subject, settings, lookback = subject, subject.settings, subject.lookback
        self.own = Explanation(Interpretation(subject.order, settings.invert), subject.is_ned)
        """The interpretation of the IMU's numbers that the settings give."""
        self.is_as_published = self.own == Explanation(Interpretation("xyzw", invert=False))
        self.fields = Fields()
        self.drift = Drift(subject.device, self.own.interpretation, lookback.drift_estimates)
        self.measured: Measured | None = None
        self.outages = Tally()
        """The recent outages, each counted since it began."""
        self._up = _up(settings.world_rpy_deg, self.own.z_down)
        self._gatherer, self._stillness = Gatherer(), Stillness()
        self._outage_finder = Outages(is_fused=settings.fuse, has_accel_topic=bool(settings.accel_topic))
        # Apart, so that a long rest does not push out what the gyro showed.
        self._all, self._turning = (
            KeptWindows(lookback.windows, WINDOW, live=lookback.is_live) for _ in range(2)
        )
        self._events = Tally()
        """The events in the windows that are being gathered."""
        self._segments = Segments(lookback)
        self._latest_outages: deque[set[str]] = deque(maxlen=lookback.window_sets or 0)
        self._windows = self._turning_windows = self._measured_windows = 0
        self._is_false_quaternion = False
        self._is_awaited = False
        """Whether to measure at once: the samples have ended, or the first turns have come."""

    @property
    def verdict(self) -> Verdict:
        return self.measured.verdict if self.measured else Verdict()

    @property
    def absent_part(self) -> str:
        """`gyro` or `accel` if that alone has read nothing but zeros, as on a camera's separate topics."""
        zeros = ~self._all.windows["mean"].reshape(-1, 2, 3).any(axis=(0, 2))
        return ("gyro", "accel")[int(zeros.argmax())] if zeros.sum() == 1 else ""

    def add(self, columns: Array) -> None:
        """Take samples that `Jumps` has judged."""
        self._keep(self._gatherer.add(columns, self._events))

    def finish(self) -> None:
        self._keep(self._gatherer.finish(self._events))
        self._is_awaited = True

    def update(self, *, is_false_quaternion: bool) -> None:
        """Measure again if that is due. A false quaternion is a placeholder, or some other vector."""
        if is_false_quaternion != self._is_false_quaternion:
            self._is_false_quaternion, self._measured_windows = is_false_quaternion, 0
        is_filling = self._measured_windows < self.subject.lookback.windows
        is_due = self._is_awaited or is_filling or self._windows >= self._measured_windows + _MEASURED_EVERY
        if is_due and LIMITS.fewest_windows <= self._windows != self._measured_windows:
            self._measured_windows = self._windows
            with np.errstate(all="ignore"):
                self.measured = self._measure()
        self._is_awaited = False

    def parts(self) -> Iterator[tuple[Array, Measured]]:
        """Stretches of a recording, as their first and last second, each measured alone."""
        windows, turning = self._all.windows, self._turning.windows
        # Where the sensor mostly rests, even parts would hold little else.
        for chosen in (windows, turning)[: 1 + (self._turning_windows < self._windows / 3)]:
            count = min(len(chosen) // LIMITS.part_windows, LIMITS.most_parts)
            for part in np.array_split(chosen, count) if count > (chosen is windows) else ():
                span = part["start_s"][[0, -1]] + (0, 1)
                turns = turning[(turning["start_s"] >= span[0]) & (turning["start_s"] < span[1])]
                with np.errstate(all="ignore"):
                    sensors, has_reference = (
                        Sensors(part, set()),
                        bool(self.measured and self.measured.has_reference),
                    )
                    verdict = self._fit(sensors, set(), part, turns) if has_reference else Verdict()
                yield span, Measured(sensors, verdict, has_reference)

    def _keep(self, windows: Array | None) -> None:
        if windows is None:
            return
        events, self._events = self._events, Tally()
        self._take(windows, events)
        if self.subject.lookback.is_live:
            events.mark_seen(float(windows["start_s"][-1]) + 1)
            self._latest_outages.append({name for name, count in events.sums.items() if count})
            for ended in self.outages.sums.keys() - set().union(*self._latest_outages):
                del self.outages.sums[ended]
                self.outages.worst.pop(ended, None)
        self.outages.add(events)

    def _take(self, windows: Array, events: Tally) -> None:
        mark_frozen(windows, events)
        gyro = windows["gyro_rate"]
        moved = (windows["quat_rate"] > LIMITS.moving) | ((gyro > _GYRO_MOVED) & (gyro < FASTEST_GYRO))
        if self.subject.settings.fuse:
            # An estimate follows a dead or biased gyro, so it cannot show how the sensor moved.
            windows["quat_rate"] = 0
        self._stillness.mark(windows)
        self._outage_finder.add(windows, events)
        self.drift.add(windows)
        self._all.add(windows)
        self._segments.add(windows)
        if (turning := (moved & windows["oriented"] & ~windows["frozen"]) | windows["races"]).any():
            self._turning.add(windows[turning])
            self._turning_windows += int(np.count_nonzero(turning))
            self._is_awaited |= not (self.verdict.has_turned or (self.measured and self.measured.races))
        self._windows += len(windows)

    def _measure(self) -> Measured:
        windows, turning, dead = self._all.windows, self._turning.windows, set(dead_sensors(self.outages))
        is_oriented = bool((windows["oriented"] | windows["races"]).any()) and not self._is_false_quaternion
        sensors = Sensors(windows, dead)
        verdict = self._fit(sensors, dead, windows, turning) if is_oriented else Verdict()
        had = bool(self.measured and self.measured.sensors.lacks_gravity)
        if not sensors.lacks_gravity and sensors.has_lost_gravity(verdict, had=had):
            sensors.lacks_gravity = True
            verdict = self._fit(sensors, dead, windows, turning) if is_oriented else verdict
        is_own = is_oriented and not self.subject.settings.fuse
        races = is_own and self._races(sensors, verdict)
        measured = Measured(
            sensors, Verdict(verdict.numbers) if races else verdict, is_own and not races, races=races
        )

        has_gravity = bool(sensors.has_accel.any()) and not sensors.lacks_gravity
        # The orientation is the better reference for the gyro, if the two can be made to agree.
        if measured.gyro_scale is None and has_gravity and sensors.has_gyro.any() and not dead:
            measured.strapdown = fit_strapdown(self._segments.integrals, sensors.rest_bias, sensors.unit)
        if measured.gyro_scale is None:
            measured.impossible_rate = sensors.impossible_rate()
        if measured.has_reference and verdict.numbers.get("gyro_error_deg", 0) > math.degrees(LIMITS.resting):
            measured.delay_s = delay_s(self._segments.integrals)
        if has_gravity:
            if measured.has_reference and verdict.unexplained is not None and not verdict.suspects:
                oriented = windows[sensors.has_accel & windows["oriented"] & ~windows["frozen"]]
                measured.offset = offset_by_orientation(self.subject.device, oriented, self.own)
            if not measured.offset or measured.offset.may_be_tilt:
                measured.offset = offset_by_length(windows, sensors.has_accel) or measured.offset
        if is_oriented and not (verdict.is_alarm or races):
            measured.upward_axis = sensors.upward_axis()
        return measured

    def _fit(self, sensors: Sensors, dead: set[str], windows: Array, turning: Array) -> Verdict:
        oriented, settings = windows["oriented"] & ~windows["frozen"], self.subject.settings
        evidence = ComparableWindows(
            turning[works(turning, "gyro", dead) & turning["oriented"]],
            sensors.rest_bias,
            windows[oriented & sensors.has_accel & (not sensors.lacks_gravity)],
            sensors.unit,
            self._up,
        )
        verdict = judge(self.subject.device, evidence, self.own, settings.gravity_tolerance_deg, self.verdict)
        if settings.fuse:
            # An estimate that disagrees with its own readings shows a fault, but it has no convention.
            level = verdict.level if verdict.suspects else verdict.unexplained
            return Verdict(verdict.numbers, verdict.numbers, unexplained=level)
        return replace(verdict, has_a_level_axis=bool(verdict.suspects) and sensors.has_a_level_axis())

    def _races(self, sensors: Sensors, verdict: Verdict) -> bool:
        windows, turning = self._all.windows, self._turning.windows
        is_tilted = verdict.numbers.get("gravity_error_deg", 0) > _OFF_GRAVITY_DEG
        # A gyro that is 57 times too small looks the same, but then the orientation fits gravity.
        if np.count_nonzero(turning["races"]) > max(LIMITS.fewest_windows, len(turning) / 2) and (
            is_tilted or verdict.gyro_scale is None
        ):
            return True
        # The gyro may be dead, or in degrees too. Then it shows by spinning while gravity says otherwise.
        # Beside a slow gyro, nothing but jumps is more likely to be a second publisher.
        is_slow = sensors.has_gyro & (windows["gyro_rate"] < _SPINNING / 4)
        spins = (windows["quat_rate"] > _SPINNING) & (windows["oriented"] | windows["races"] | ~is_slow)
        spins_often = np.count_nonzero(spins) > max(LIMITS.fewest_windows, len(windows) / 4)
        return bool(is_tilted and verdict.unexplained and spins_often)


def _up(world_rpy_deg: tuple[float, float, float], z_down: bool) -> Array:
    """The output's +Z, in the input's world frame."""
    roll, pitch, _ = map(math.radians, world_rpy_deg)
    east, north, up = -math.sin(pitch), math.cos(pitch) * math.sin(roll), math.cos(pitch) * math.cos(roll)
    return np.array((north, east, -up) if z_down else (east, north, up))
