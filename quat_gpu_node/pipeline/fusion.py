"""The setting `fuse`: an IMU's orientation from its gyro and accelerometer, by the vqf library.

vqf takes samples at a fixed period, so lost samples are filled in, and each rate is scaled by the time that
its sample really stands for. The numbers do not depend on where batches are cut.
"""

from __future__ import annotations

import math
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, NS_PER_SECOND, Array, Frames, Kind, Rows, Samples, Source
from quat_gpu_node.compute.rotations import from_rpy_deg
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.health.measure.jumps import FASTEST_GYRO
from quat_gpu_node.messages import motion_extras
from quat_gpu_node.pipeline.calibration import Correction, corrections_of
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.sample_clock import LONGEST_STEP_NS, Event, SampleClock

_EXTRAS = ("gyro", "accel", "gyro_marker", "accel_marker")
_STRONGEST_FORCE = 4000.0
"""m/s². No accelerometer's range is wider."""
_MOST_FRAMES = 64
_PERIOD_TOLERANCE = 0.05
_MOST_PERIODS = 16
"""One sample is filled out to at most this many."""
_LARGEST_DOUBT = math.radians(10)
_REST_GYRO_DEG_S, _REST_FORCE_IN_G = 2.0, 0.5 / 9.81
"""vqf's own thresholds of rest."""
_KEPT_ACROSS_A_GAP = ("gyrQuat", "accQuat", "bias", "biasP")
_LOW_PASS_FILTERS = {
    "accLpState": "accLp",
    "motionBiasEstRLpState": "accLp",
    "motionBiasEstBiasLpState": "accLp",
    "restGyrLpState": "restGyrLp",
    "restAccLpState": "restAccLp",
}
"""The names of vqf's filter states, and of their coefficients."""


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
    form = _Form(
        settings.order == "wxyz", settings.invert, settings.convention == "ned_frd", corrections_of(settings)
    )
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
    corrections: tuple[Correction, ...]
    """What a filter has learnt of the vectors does not hold under others."""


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
        usable = (np.einsum("ij,ij->i", gyro, gyro) < FASTEST_GYRO**2) & (squared_force > 0.0)
        usable &= (squared_force < _STRONGEST_FORCE**2) & (gyro_marker != -1.0) & (accel_marker != -1.0)
        # With the force negated, vqf's world has Z down.
        accel = np.array(-accel if self.form.z_down else accel, np.float64, order="C")
        time_ns, quat = samples.time_ns, np.empty((len(samples), 4))
        for frames, rows in samples.rows_by_frames():
            if 0 in usable.tobytes():
                quat[rows] = np.nan
                rows = np.arange(len(samples))[rows][usable[rows]]
            if frames not in self._filters:
                if len(self._filters) == _MOST_FRAMES:
                    self._filters.popitem()
                self._filters[frames] = _Filter(first_yaw_deg=90.0 if self.form.z_down else 0.0)
            quat[rows] = self._filters[frames].update(time_ns[rows], gyro[rows], accel[rows])
        if self.form.inverse:
            quat[:, 0] *= -1
        return quat.take(self._order, axis=1)


class _Filter:
    """vqf for one sensor, on that sensor's own stamps."""

    def __init__(self, first_yaw_deg: float) -> None:
        from vqf import VQF

        self._new_vqf, self._first_yaw_deg = VQF, first_yaw_deg
        self._clock = SampleClock()
        self._last_gyro: Array = np.zeros(3)
        self._last_accel: Array = np.zeros(3)
        self._since_gap: list[Array] = []
        """(2, N, 3) gyros and forces, kept while they may prove to be a backlog."""

    def update(self, time_ns: Array, gyro: Array, accel: Array) -> Array:
        """(N, 4) as w, x, y, z, from (N, 3) rad/s and (N, 3) contiguous float64 forces in any unit."""
        quat, end = np.empty((len(time_ns), 4)), 0
        for event, steps_ns in self._clock.stretches(time_ns) if len(time_ns) else ():
            rows = slice(end, end := end + len(steps_ns))
            rates, forces = gyro[rows], accel[rows]
            quat[rows] = (
                self._start(forces[0])
                if event is Event.START
                else self._follow(event, steps_ns, rates, forces)
            )
            self._last_gyro, self._last_accel = rates[-1].copy(), forces[-1]
        return quat

    def _start(self, accel: Array) -> Any:
        """At the first sample, and when time has gone back, as in a bag that loops."""
        self._pace, self._bias = self._clock.pace, np.zeros((3, 1))
        self._period_ns, self._short_periods = NS_PER_SECOND / 100, 0.0
        self._vqf = self._new_vqf(self._period_ns / NS_PER_SECOND)
        # Left to itself, vqf gives a sensor that is upside down a heading that depends on the noise.
        x, y, z = accel.tolist()
        roll, pitch = math.degrees(math.atan2(y, z)), math.degrees(math.atan2(-x, math.hypot(y, z)))
        *vector, scalar = from_rpy_deg((roll, pitch, self._first_yaw_deg))
        self._vqf.state = self._vqf.state | {"accQuat": [scalar, *vector]}
        self._vqf.updateAcc(accel)
        return self._vqf.getQuat6D()

    def _follow(self, event: Event, steps_ns: Array, gyro: Array, accel: Array) -> Any:
        if self._clock.pace is not self._pace:
            self._resume(self._vqf.state, self._period_ns)
        if event is Event.GAP:
            self._before_gap, self._since_gap = (self._vqf.state, self._period_ns), []
        if event is Event.BACKLOG:
            self._resume(*self._before_gap)
            held = np.concatenate(self._since_gap, axis=1)
            self._integrate(np.full(held.shape[1], self._pace.period_ns), *held)
        elif self._clock.may_be_backlog:
            self._since_gap.append(np.array((gyro, accel)))
        if event is Event.GAP:
            return self._cross_gap(float(steps_ns[0]), gyro[0], accel[0])
        return np.nan if self._clock.has_stopped else self._integrate(steps_ns, gyro, accel)

    def _resume(self, state: dict[str, Any], period_ns: float) -> None:
        """Go on at the clock's present pace, from a state that vqf reached at `period_ns`."""
        self._pace, self._bias = self._clock.pace, np.array(state["bias"])[:, None]
        if self._pace.period_ns and abs(self._pace.period_ns / self._period_ns - 1) > _PERIOD_TOLERANCE:
            self._period_ns = self._pace.period_ns
            self._vqf = self._new_vqf(self._period_ns / NS_PER_SECOND)
        # With other coefficients, the same state would swing wildly. It is NaN while vqf still averages.
        for name, kind in _LOW_PASS_FILTERS.items() if period_ns != self._period_ns else ():
            if not math.isnan(state[name][0]):
                b, a = (np.array(self._vqf.coeffs[kind + side]) for side in "BA")
                state[name] = np.ravel([self._vqf.filterInitialState(x, b, a) for x in state[name][::2]])
        self._vqf.state = state
        # Only this threshold depends on the accelerometer's unit.
        gravity = math.hypot(*state["lastAccLp"])
        self._vqf.setRestDetectionThresholds(_REST_GYRO_DEG_S, _REST_FORCE_IN_G * gravity)

    def _integrate(self, steps_ns: Array, gyro: Array, accel: Array) -> Any:
        periods = steps_ns / self._period_ns
        ends: Rows = ALL_ROWS
        if 1 in (periods >= 1.5).tobytes():
            # Rates that were scaled up instead would hide a rest from vqf, and so the bias.
            counts = np.clip(periods + 0.5, 1, _MOST_PERIODS).astype(np.intp)
            ends, periods = counts.cumsum() - 1, (periods / counts).repeat(counts)
            gyro, accel = _filled(self._last_gyro, gyro, counts), _filled(self._last_accel, accel, counts)
        if len(short := (periods < 0.5).nonzero()[0]):
            # Short steps give one force for each period that they add up to. vqf skips a force of zero.
            sums = np.concatenate(((self._short_periods,), np.maximum(periods[short], 0))).cumsum()
            accel, whole, self._short_periods = accel.copy(), np.floor(sums), sums[-1]
            accel[short[whole[1:] == whole[:-1]]] = 0
        # vqf takes off one period's bias, however long the step is. NumPy is quicker by axis.
        rates = np.subtract(gyro.T, self._bias, order="C")
        rates *= periods
        rates += self._bias
        return self._vqf.updateBatch(rates.T.copy(), accel)["quat6D"][ends]

    def _cross_gap(self, gap_ns: float, gyro: Array, accel: Array) -> Any:
        """Turn at the mean of the rates on both sides. Keep that tilt unless the force gives a surer one."""
        state, doubt = self._before_gap[0], math.inf
        if gap_ns <= LONGEST_STEP_NS:
            rate = (gyro + self._last_gyro) / 2 - state["bias"]
            self._vqf.updateGyr(state["bias"] + rate * (gap_ns / self._period_ns))
            doubt = math.dist(gyro, self._last_gyro) * gap_ns / NS_PER_SECOND
        # A force that is 1 g off in size is about half a radian off in direction.
        gravity = math.hypot(*state["lastAccLp"])
        if (doubt - _LARGEST_DOUBT) * gravity > abs(math.hypot(*accel) - gravity) / 2:
            state = self._vqf.state
            self._vqf.resetState()
            self._vqf.state = self._vqf.state | {name: state[name] for name in _KEPT_ACROSS_A_GAP}
        self._vqf.updateAcc(accel)
        return self._vqf.getQuat6D()


def _filled(last: Array, vectors: Array, counts: Array) -> Array:
    """(N, 3) vectors, each as `counts` rows that lead up to it on a straight line from the one before."""
    filled, rows = vectors.repeat(counts, axis=0), np.arange(len(counts)).repeat(counts - 1)
    places = rows + np.arange(len(rows))
    to_come = (counts.cumsum()[rows] - 1 - places) / counts[rows]
    before = np.where(rows[:, None] > 0, vectors[rows - 1], last)
    filled[places] += to_come[:, None] * (before - vectors[rows])
    return filled
