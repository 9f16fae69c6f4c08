"""The setting `fuse`: an IMU's orientation from its gyro and accelerometer, by the vqf library.

vqf takes samples at a fixed period, so each rate is scaled by the time that its sample really stands for.
No decision rests on a later row, so the numbers do not depend on where batches are cut.
"""

from __future__ import annotations

import math
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Kind, Samples, Source
from quat_gpu_node.compute.rotations import from_rpy_deg
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.health.jumps import FASTEST_GYRO
from quat_gpu_node.messages import motion_extras
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.runs import JUMP_BACK_NS

_EXTRAS = ("gyro", "accel", "gyro_marker", "accel_marker")
_STRONGEST_FORCE = 4000.0
"""m/s². No accelerometer's range is wider."""
_MOST_FRAMES = 64
_HISTORY = 1024
"""The clock is measured after 1, 2, 4... intervals, and then after each this many."""
_LONGEST_BURST = 64
"""More rows than this with one stamp show a clock that has stopped."""
_PERIOD_TOLERANCE = 0.05
_LONGEST_BRIDGE_NS = NS_PER_SECOND
_LARGEST_DOUBT = math.radians(10)
_REST_GYRO_DEG_S, _REST_FORCE_IN_G = 2.0, 0.5 / 9.81
"""vqf's own thresholds of rest."""
_KEPT_ACROSS_A_GAP = ("gyrQuat", "accQuat", "bias", "biasP")


def require_vqf(settings: Settings) -> None:
    """Raise `SettingsError` if any topic is to be fused and the library is missing."""
    is_wanted = settings.fuse or any(own.get("fuse") for own in settings.per_topic.values())
    if is_wanted and not find_spec("vqf"):
        raise SettingsError("fuse needs the vqf library: run pip install vqf")


def fusion_extras(source: Source) -> dict[str, str]:
    """The `Decoder` extras that `Fusion` needs."""
    return {name: path for name, path in motion_extras(source).items() if name in _EXTRAS}


def fusion_for(source: Source, settings: Settings, present: Fusion | None = None) -> Fusion | None:
    """What a topic's settings ask for. The `present` one goes on, with its heading, if it still suits."""
    if not settings.fuse:
        return None
    if source.kind is not Kind.IMU or source.many:
        raise InputError(
            f"fuse needs the gyro and accelerometer of one Imu a message, not {source.type_name}"
        )
    form = _Form(settings.order == "wxyz", settings.invert, settings.convention == "ned_frd")
    return present if present and present.form == form else Fusion(form)


def with_estimates(samples: Samples, quat: Array) -> Samples:
    """The rows with `quat` in place of their own orientation, whose covariance becomes "unknown"."""
    extras = dict(samples.extras)
    if "orientation_covariance" in extras:
        extras["orientation_covariance"] = np.zeros((len(samples), 9))
    return replace(samples, quat=quat, no_orientation=None, extras=extras)


class _Form(NamedTuple):
    """How the settings say that the topic stores a quaternion. Later stages read the estimates so."""

    wxyz: bool
    inverse: bool
    z_down: bool


class Fusion:
    """One topic's filters: one for each `frame_id`, since several sensors may share a topic."""

    def __init__(self, form: _Form) -> None:
        self.form = form
        self._order = np.array([0, 1, 2, 3] if form.wxyz else [1, 2, 3, 0])
        self._filters: dict[Frames, _Filter] = {}

    def apply(self, samples: Samples) -> Samples:
        """The next rows, with their estimates."""
        return with_estimates(samples, self.estimate(samples))

    def estimate(self, samples: Samples) -> Array:
        """(N, 4) quaternions of the next rows, which have the `fusion_extras`. NaN where there is none."""
        gyro, accel, gyro_marker, accel_marker = (samples.extras[name] for name in _EXTRAS)
        squared_force = np.einsum("ij,ij->i", accel, accel)
        usable = (np.einsum("ij,ij->i", gyro, gyro) < FASTEST_GYRO**2) & (squared_force > 0)
        usable &= (squared_force < _STRONGEST_FORCE**2) & (gyro_marker != -1) & (accel_marker != -1)
        # With the force negated, vqf's world has Z down.
        accel = np.multiply(accel, -1.0 if self.form.z_down else 1.0, dtype=np.float64, order="C")
        time_ns, quat = samples.time_ns, np.full((len(samples), 4), np.nan)
        for frames, rows in samples.rows_by_frames():
            if 0 in usable.tobytes():
                rows = np.arange(len(samples))[rows][usable[rows]]
            if frames not in self._filters:
                if len(self._filters) == _MOST_FRAMES:
                    self._filters.popitem()
                self._filters[frames] = _Filter(first_yaw_deg=90.0 if self.form.z_down else 0.0)
            quat[rows] = self._filters[frames].update(time_ns[rows], gyro[rows], accel[rows])
        if self.form.inverse:
            quat[:, 0] *= -1
        return quat.take(self._order, axis=1)


class _Clock(NamedTuple):
    """What a sensor's latest intervals say of its stamps."""

    period_ns: float
    """0 while time does not advance, or only in steps too long to follow."""
    gap_ns: float
    """A longer interval is a gap."""
    in_bursts: bool
    """The stamps tell when samples arrived, so the period is a better measure of each one's time."""

    @staticmethod
    def measure(intervals_ns: Array) -> _Clock:
        ordered = np.sort(intervals_ns)
        # The two longest may be gaps. Long intervals that recur are the pauses between bursts.
        usual = ordered[:-2] if len(ordered) > 4 and ordered[-3] > 0 else ordered
        mean_ns, gap_ns = float(usual.mean()), min(3.0 * float(usual[-1]), _LONGEST_BRIDGE_NS)
        if not 0 < mean_ns <= gap_ns:
            return _UNKNOWN_CLOCK
        # Lost messages make intervals longer, but never shorter.
        if usual[len(usual) // 10] > mean_ns / 3:
            return _Clock(float(ordered[(len(ordered) - 1) // 2]), gap_ns, in_bursts=False)
        intervals_ns = intervals_ns[intervals_ns <= gap_ns]
        pauses = np.flatnonzero(intervals_ns > mean_ns)
        whole_bursts = intervals_ns[pauses[0] : pauses[-1]] if len(pauses) > 1 else intervals_ns
        return _Clock(max(float(whole_bursts.mean()), 0.0), gap_ns, in_bursts=True)


_UNKNOWN_CLOCK = _Clock(0.0, _LONGEST_BRIDGE_NS, in_bursts=False)


class _Filter:
    """vqf for one sensor, on that sensor's own stamps."""

    def __init__(self, first_yaw_deg: float) -> None:
        from vqf import VQF

        self._new_vqf, self._first_yaw_deg = VQF, first_yaw_deg
        self._history = np.empty(_HISTORY, np.int64)
        """The latest intervals, as a ring."""
        self._last_ns: int | None = None
        self._last_gyro = np.zeros(3)

    def update(self, time_ns: Array, gyro: Array, accel: Array) -> Array:
        """(N, 4) as w, x, y, z, from (N, 3) rad/s and (N, 3) contiguous float64 forces in any unit."""
        quat = np.empty((len(time_ns), 4))
        if not len(time_ns):
            return quat
        intervals_ns = time_ns.copy()
        intervals_ns[1:] -= time_ns[:-1]
        intervals_ns[0] = -2 * JUMP_BACK_NS if self._last_ns is None else int(time_ns[0]) - self._last_ns
        self._last_ns, row = int(time_ns[-1]), 0
        while row < len(quat):
            interval_ns, end = int(intervals_ns[row]), row + 1
            if interval_ns < -JUMP_BACK_NS:
                quat[row] = self._start(accel[row])
            else:
                self._count_interval(interval_ns)
                if interval_ns > self._clock.gap_ns:
                    quat[row] = self._cross_gap(interval_ns, gyro[row], accel[row])
                else:
                    end += self._count_ordinary(intervals_ns[end:]) if end < len(quat) else 0
                    quat[row:end] = self._integrate(intervals_ns[row:end], gyro[row:end], accel[row:end])
            self._last_gyro[:], row = gyro[end - 1], end
        return quat

    def _start(self, accel: Array) -> Any:
        """At the first sample, and when time has gone back, as in a bag that loops."""
        self._count, self._next_measurement = 0, 1
        self._clock = _UNKNOWN_CLOCK
        self._period_ns = NS_PER_SECOND / 100
        self._vqf = self._new_vqf(self._period_ns / NS_PER_SECOND)
        # Left to itself, vqf gives a sensor that is upside down a heading that depends on the noise.
        x, y, z = accel.tolist()
        roll, pitch = math.degrees(math.atan2(y, z)), math.degrees(math.atan2(-x, math.hypot(y, z)))
        *vector, scalar = from_rpy_deg((roll, pitch, self._first_yaw_deg))
        self._vqf.state = self._vqf.state | {"accQuat": [scalar, *vector]}
        self._vqf.updateAcc(accel)
        return self._vqf.getQuat6D()

    def _count_interval(self, interval_ns: int) -> None:
        """Keep one interval. When that is due, measure the clock and suit the filter to it."""
        self._history[self._count % _HISTORY] = interval_ns
        self._count += 1
        if self._count < self._next_measurement:
            return
        self._next_measurement += min(self._count, _HISTORY)
        self._clock, state = _Clock.measure(self._history[: self._count]), self._vqf.state
        if self._clock.period_ns and abs(self._clock.period_ns / self._period_ns - 1) > _PERIOD_TOLERANCE:
            self._period_ns = self._clock.period_ns
            self._vqf = self._new_vqf(self._period_ns / NS_PER_SECOND)
            self._vqf.state = state
        # Only this threshold depends on the accelerometer's unit.
        gravity = math.hypot(*state["lastAccLp"])
        self._vqf.setRestDetectionThresholds(_REST_GYRO_DEG_S, _REST_FORCE_IN_G * gravity)

    def _count_ordinary(self, intervals_ns: Array) -> int:
        """Keep the intervals before the next gap, restart or measurement. Gives how many those are."""
        intervals_ns = intervals_ns[: self._next_measurement - self._count - 1]
        is_special = (intervals_ns > self._clock.gap_ns) | (intervals_ns < -JUMP_BACK_NS)
        count, place = (is_special.tobytes() + b"\1").index(1), self._count % _HISTORY
        self._history[place : place + count] = intervals_ns[:count]
        self._count += count
        return count

    def _integrate(self, intervals_ns: Array, gyro: Array, accel: Array) -> Any:
        clock = self._clock
        if not clock.period_ns and self._count > _LONGEST_BURST:
            return np.nan
        steps_ns = clock.period_ns if clock.in_bursts else intervals_ns[:, None]
        rates = np.multiply(gyro, steps_ns / self._period_ns, dtype=np.float64, order="C")
        return self._vqf.updateBatch(rates, accel)["quat6D"]

    def _cross_gap(self, interval_ns: int, gyro: Array, accel: Array) -> Any:
        """Turn at the mean of the rates on both sides. Keep that tilt unless the force gives a surer one."""
        state, doubt = self._vqf.state, math.inf
        if interval_ns <= _LONGEST_BRIDGE_NS:
            bias = np.array(state["bias"])
            rate = (gyro + self._last_gyro) / 2 - bias
            self._vqf.updateGyr(bias + rate * (interval_ns / self._period_ns))
            doubt = math.dist(gyro, self._last_gyro) * interval_ns / NS_PER_SECOND
        # A force that is 1 g off in size is about half a radian off in direction.
        gravity = math.hypot(*state["lastAccLp"])
        if (doubt - _LARGEST_DOUBT) * gravity > abs(math.hypot(*accel) - gravity) / 2:
            state = self._vqf.state
            self._vqf.resetState()
            self._vqf.state = self._vqf.state | {name: state[name] for name in _KEPT_ACROSS_A_GAP}
        self._vqf.updateAcc(accel)
        return self._vqf.getQuat6D()
