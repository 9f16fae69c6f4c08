"""The setting `fuse`: an IMU's orientation from its gyro, accelerometer and magnetometer, by the vqf library.

vqf takes samples at a fixed period, so lost samples are filled in, and each rate is scaled by the time that
its sample really stands for. The numbers do not depend on where batches are cut.

- `order` and `invert` have no effect on an estimate.
- A reading that is NaN, impossibly large or marked −1, or an acceleration of exactly zero, is invalid.
  So is a gyro's sample for which `accel_topic` has none: by itself, a gyro soon loses the tilt.
  Its turn still counts once the accelerometer is back.
- A gyro that has read only zeros while the sensor tilted by 20° is an error. In the node, its samples are
  invalid until it reads a turn.
- Stamps in bursts, or a backlog after a stall of up to 5 s, are integrated over the mean period.
- For stamps of zero, the receive or log time is used. If stamps do not advance for 64 samples, the rest are
  invalid.
- A gap of up to 1 s is crossed at the mean of the rates on both sides. If those differ much, or the gap is
  longer, the tilt is reset.
- Where time goes back by over 0.1 s, and at `--start`, the filter starts again.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from importlib.util import find_spec
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, NS_PER_SECOND, Array, Frames, Kind, Rows, Samples, Source
from quat_gpu_node.compute.rotations import from_rpy_deg
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.health.measure.jumps import FASTEST_GYRO
from quat_gpu_node.messages import motion_extras
from quat_gpu_node.pipeline.calibration import Correction, corrections_of
from quat_gpu_node.pipeline.frame_rotations import FUSION_RUN
from quat_gpu_node.pipeline.px4 import UNKNOWN_VARIANCE
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.sample_clock import LONGEST_STEP_NS, SampleClock, StepKind

_EXTRAS = ("gyro", "accel", "gyro_marker", "accel_marker")
_STRONGEST_FORCE = 4000.0
"""m/s². No accelerometer's range is wider."""
_MOST_TURN_SINCE = math.radians(10)
"""A field is not used once the sensor has turned this far since it was measured."""
_TILT_WITHOUT_GYRO = math.radians(20)
TILT_VARIANCE, HEADING_VARIANCE = math.radians(1) ** 2, math.radians(5) ** 2
"""The tilt's is as measured on BROAD. A robot's own iron makes the heading worse than it is there."""
_COVARIANCES = np.array(
    [np.diag((TILT_VARIANCE, TILT_VARIANCE, yaw)).ravel() for yaw in (UNKNOWN_VARIANCE, HEADING_VARIANCE)]
)
_RELATIVE = _COVARIANCES[:1]
_MOST_FRAMES = 64
_PERIOD_TOLERANCE = 0.05
_MOST_PERIODS = 16
_MOST_RATES_IN_A_GAP = 8192
"""One sample is filled out to at most this many."""
_LARGEST_DOUBT = math.radians(10)
_REST_GYRO_DEG_S, _REST_FORCE_IN_G = 2.0, 0.5 / 9.81
"""vqf's own thresholds of rest."""
_LARGEST_BIAS_DEG_S, _BIAS_SIGMAS = 2.0, 5
"""vqf's own limit, and by how many standard deviations a bias may outgrow the one that was measured."""
_KEPT_ACROSS_A_GAP = ("gyrQuat", "accQuat", "bias", "biasP", "delta", "magRefNorm", "magRefDip")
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
    """The `Fusion` for a topic's settings. It is the `present` one, with its heading, if that suits."""
    if not settings.fuse:
        return None
    if source.kind is not Kind.IMU or source.many:
        raise InputError(
            f"fuse needs the gyro and accelerometer of one Imu a message, not {source.type_name}"
        )
    stored = settings.order == "wxyz", settings.invert, settings.convention == "ned_frd"
    form = _Form(*stored, bool(settings.mag_topic), corrections_of(settings))
    return present if present and present.form == form else Fusion(form)


class _Form(NamedTuple):
    """How the settings say that the topic stores a quaternion. Later stages read the estimates so."""

    wxyz: bool
    inverse: bool
    z_down: bool
    is_absolute: bool
    corrections: tuple[Correction, ...]
    """What a filter has learnt of the vectors does not hold under others."""


class Fusion:
    """One topic's filters: one for each `frame_id`, since several sensors may share a topic."""

    def __init__(self, form: _Form) -> None:
        self.form = form
        self._order = np.array([0, 1, 2, 3] if form.wxyz else [1, 2, 3, 0])
        self._filters: dict[Frames, _Filter] = {}
        self._runs = count()
        self.new_runs: set[int] = set()
        """The runs with a relative heading that have started. Whoever sets that heading removes them."""
        self._has_turned = False
        self._first_force: Array | None = None
        self.lacks_gyro = False
        """The gyro has read nothing but zeros, although the sensor has tilted."""

    def estimate(self, samples: Samples) -> None:
        """Give the next rows, which have the `fusion_extras`, estimates in place of their own orientation.

        An estimate is NaN where there is none. Rows with a relative heading also get the extra `FUSION_RUN`.
        """
        (quat, runs), extras = self._of_one(samples) or self._of_many(samples), samples.extras
        if self.form.inverse:
            quat[:, 0] *= -1
        samples.quat, samples.no_orientation = quat.take(self._order, axis=1), None
        if not self.form.is_absolute:
            extras[FUSION_RUN] = runs
        if "orientation_covariance" in extras and self.form.is_absolute:
            has_north = (runs >= 0) & np.isfinite(_field_of(samples)[:, 0])
            extras["orientation_covariance"] = _COVARIANCES.take(has_north, axis=0)
        elif "orientation_covariance" in extras:
            extras["orientation_covariance"] = _RELATIVE if len(runs) == 1 else _RELATIVE.repeat(len(runs), 0)

    def _of_one(self, samples: Samples) -> tuple[Array, Array] | None:
        """A quicker `_of_many` for one ordinary row: no start, gap or missing reading."""
        extras, known = samples.extras, self._filters.get(samples.frames[0])
        if len(samples.stamp_ns) > 1 or not (known and self._has_turned) or samples.frame_code is not None:
            return None
        (rate,), (force,) = extras["gyro"].tolist(), extras["accel"].tolist()
        speed, markers = math.hypot(*rate), (extras["gyro_marker"].item(), extras["accel_marker"].item())
        if not (speed < FASTEST_GYRO and 0 < math.hypot(*force) < _STRONGEST_FORCE) or -1 in markers:
            return None
        references = [-each for each in force] if self.form.z_down else force
        if self.form.is_absolute:
            age = extras["mag_age"].item() if "mag_age" in extras else 0.0
            field = _turned_since(_field_of(samples).tolist()[0], rate, age)
            references.extend(
                field if math.isfinite(sum(field)) and age * speed < _MOST_TURN_SINCE else [0.0] * 3
            )
        quat = known.update_one(samples.stamp_ns.item() or samples.log_time_ns.item(), rate, references)
        return None if quat is None else (quat[None], np.array((known.run,)))

    def _of_many(self, samples: Samples) -> tuple[Array, Array]:
        """(N, 4) as w, x, y, z, and each row's run, which is -1 until a filter has its heading."""
        gyro, accel, gyro_marker, accel_marker = (samples.extras[name] for name in _EXTRAS)
        squared_rate, squared_force = (np.einsum("ij,ij->i", each, each) for each in (gyro, accel))
        has_force = (squared_force > 0.0) & (squared_force < _STRONGEST_FORCE**2) & (accel_marker != -1.0)
        usable = (squared_rate < FASTEST_GYRO**2) & (gyro_marker != -1.0)
        if "accel_age" not in samples.extras:
            usable &= has_force
        if not self._has_turned:
            usable &= ~self._without_gyro(usable & (squared_rate > 0), has_force, accel)
        # With the force negated, vqf's world has Z down.
        references = np.array(-accel if self.form.z_down else accel, np.float64)
        if self.form.is_absolute:
            age = samples.extras.get("mag_age", np.zeros(1))
            with np.errstate(invalid="ignore"):
                field = np.column_stack(_turned_since(_field_of(samples).T, gyro.T, age))
                is_fresh = np.isfinite(field).all(axis=1) & (age * np.sqrt(squared_rate) < _MOST_TURN_SINCE)
            references = np.hstack((references, np.where(is_fresh[:, None], field, 0.0)))
        time_ns, quat, runs = samples.time_ns, np.full((len(samples), 4), np.nan), np.full(len(samples), -1)
        for frames, rows in samples.rows_by_frames():
            if frames not in self._filters:
                if len(self._filters) == _MOST_FRAMES:
                    self.new_runs.discard(self._filters.popitem()[1].run)
                self._filters[frames] = _Filter(90.0 if self.form.z_down else 0.0, self._start_run)
            own = self._filters[frames]
            for part in _split_by(has_force, rows, usable):
                if has_force[part][0]:
                    quat[part], runs[part] = own.update(time_ns[part], gyro[part], references[part])
                else:
                    own.rates_in_gap.extend(zip(time_ns[part].tolist(), gyro[part].tolist(), strict=True))
        return quat, runs

    def _without_gyro(self, turns: Array, has_force: Array, accel: Array) -> Array:
        """True from where the force has tilted until the gyro first turns. A gyro at rest may read zero."""
        has_turned = np.logical_or.accumulate(turns)
        if self._first_force is None and has_force.any():
            self._first_force = accel[has_force][0].astype(np.float64)
        first = np.zeros(3) if self._first_force is None else self._first_force
        with np.errstate(all="ignore"):
            sizes = np.linalg.norm(accel, axis=1) * np.linalg.norm(first)
            is_tilted = has_force & (accel @ first < math.cos(_TILT_WITHOUT_GYRO) * sizes)
        lacks: Array = (np.logical_or.accumulate(is_tilted) | self.lacks_gyro) & ~has_turned
        self._has_turned, self.lacks_gyro = bool(has_turned.any()), bool(lacks[-1:].any())
        return lacks

    def _start_run(self) -> int:
        run = next(self._runs)
        if not self.form.is_absolute:
            self.new_runs.add(run)
        return run


def _split_by(has_force: Array, rows: Rows, usable: Array) -> list[Rows]:
    """The usable ones of the rows, cut wherever the force comes or goes."""
    if len(usable) and usable.all() and has_force.all():
        return [rows]
    places = np.arange(len(usable))[rows][usable[rows]]
    return [*np.split(places, np.flatnonzero(np.diff(has_force[places])) + 1)] if len(places) else []


def _field_of(samples: Samples) -> Array:
    field = samples.extras.get("mag")
    return np.full((len(samples), 3), np.nan) if field is None else field


def _turned_since(field: Any, rate: Any, seconds: Any) -> tuple[Any, Any, Any]:
    """A field that was measured this long ago, in the sensor's present axes. For numbers or for columns."""
    (x, y, z), (p, q, r) = field, rate
    return x - seconds * (q * z - r * y), y - seconds * (r * x - p * z), z - seconds * (p * y - q * x)


class _Filter:
    """vqf for one sensor, on that sensor's own stamps.

    Its `references` are (N, 3) forces in any unit, or (N, 6) with the fields. vqf skips one that is zero.
    """

    def __init__(self, first_yaw_deg: float, start_run: Callable[[], int]) -> None:
        from vqf import VQF

        self._new_vqf, self._first_yaw_deg, self._start_run = VQF, first_yaw_deg, start_run
        self._clock = SampleClock()
        self.run = -1
        self._last_gyro: Any = np.zeros(3)
        self._last_references: Any = np.zeros(3)
        self._since_gap: list[Array] = []
        """Rows of a gyro and its references, kept while they may prove to be a backlog."""
        self.rates_in_gap: deque[tuple[int, list[float]]] = deque(maxlen=_MOST_RATES_IN_A_GAP)
        """The times and rates that came without a force since the last `update`."""

    def update_one(self, time_ns: int, gyro: list[float], references: list[float]) -> Array | None:
        """The (4,) estimate for one ordinary row, or None if the row must go to `update`."""
        if self.run < 0 or self._clock.pace is not self._pace:
            return None
        if (step_ns := self._clock.ordinary_step(time_ns)) is None:
            return None
        periods, (x, y, z), (u, v, w) = step_ns / self._period_ns, gyro, self._bias
        values = np.array(((x - u) * periods + u, (y - v) * periods + v, (z - w) * periods + w, *references))
        self._last_gyro, self._last_references = gyro, references
        self._vqf.updateGyr(values[:3])
        return self._correct(values[3:])

    def update(self, time_ns: Array, gyro: Array, references: Array) -> tuple[Array, Array]:
        """(N, 4) as w, x, y, z, and the (N,) runs, from (N, 3) rad/s."""
        quat, runs, end = np.empty((len(time_ns), 4)), np.empty(len(time_ns), int), 0
        for event, steps_ns in self._clock.stretches(time_ns):
            if event is StepKind.GAP or (event is StepKind.START and self._clock.may_be_backlog):
                self._before_gap, self._run_before_gap = (self._vqf.state, self._period_ns), self.run
                self._since_gap = [np.hstack((gyro[end : end + 1], references[end : end + 1]))] * (
                    event is StepKind.START
                )
            if event is StepKind.BACKLOG and self._run_before_gap >= 0:
                self.run = self._run_before_gap
            self.run = -1 if event is StepKind.START else self.run
            first = self._first_with_heading(references[end : end + len(steps_ns)]) if self.run < 0 else None
            for part in [steps_ns] if first is None else filter(len, np.split(steps_ns, [first + 1])):
                rows = slice(end, end := end + len(part))
                rates, own = gyro[rows], references[rows]
                if event is StepKind.START:
                    quat[rows] = self._start(own[0])
                else:
                    quat[rows] = self._follow(event, int(time_ns[rows.start]), part, rates, own)
                self._last_gyro, self._last_references, runs[rows] = rates[-1].copy(), own[-1], self.run
                if first is not None and self.run < 0:
                    self.run = runs[end - 1] = self._start_run()
                    # By itself, vqf rejects no disturbance until the sensor has turned quickly for 5 s.
                    self._vqf.setMagRef(*self._vqf.state["magNormDip"])
        self.rates_in_gap.clear()
        return quat, runs

    @staticmethod
    def _first_with_heading(references: Array) -> int | None:
        has_heading = references[:, -3:].any(axis=1)
        return int(has_heading.argmax()) if has_heading.any() else None

    def _start(self, references: Array) -> Array:
        """Start the filter: at the first sample, and when time has gone back, as in a bag that loops."""
        self._pace, self._bias = self._clock.pace, [0.0] * 3
        self._period_ns, self._short_periods = NS_PER_SECOND / 100, 0.0
        self._vqf = self._new_vqf(self._period_ns / NS_PER_SECOND)
        # Left to itself, vqf gives a sensor that is upside down a heading that depends on the noise.
        x, y, z = references[:3].tolist()
        roll, pitch = math.degrees(math.atan2(y, z)), math.degrees(math.atan2(-x, math.hypot(y, z)))
        *vector, scalar = from_rpy_deg((roll, pitch, self._first_yaw_deg))
        self._vqf.state = self._vqf.state | {"accQuat": [scalar, *vector]}
        return self._correct(references.copy())

    def _correct(self, references: Array) -> Array:
        """Take one contiguous row of references, and give the estimate."""
        self._vqf.updateAcc(references[:3])
        if len(references) > 3:
            self._vqf.updateMag(references[3:])
        quat: Array = self._vqf.getQuat9D() if len(references) > 3 else self._vqf.getQuat6D()
        return quat

    def _follow(self, event: StepKind, time_ns: int, steps_ns: Array, gyro: Array, references: Array) -> Any:
        if self._clock.pace is not self._pace:
            self._resume(self._vqf.state, self._period_ns)
        if event is StepKind.BACKLOG:
            self._resume(*self._before_gap)
            held = np.concatenate(self._since_gap)
            self._integrate(np.full(len(held), self._pace.period_ns), held[:, :3], held[:, 3:])
        elif self._clock.may_be_backlog:
            self._since_gap.append(np.hstack((gyro, references)))
        if event is StepKind.GAP:
            return self._cross_gap(time_ns - round(steps_ns[0]), time_ns, gyro[0], references[0])
        return np.nan if self._clock.has_stopped else self._integrate(steps_ns, gyro, references)

    def _resume(self, state: dict[str, Any], period_ns: float) -> None:
        """Go on at the clock's present pace, from a state that vqf reached at `period_ns`."""
        self._pace, self._bias = self._clock.pace, list(state["bias"])
        if self._pace.period_ns and abs(self._pace.period_ns / self._period_ns - 1) > _PERIOD_TOLERANCE:
            self._period_ns = self._pace.period_ns
        self._vqf = self._new_vqf(self._period_ns / NS_PER_SECOND, biasClip=_plausible_bias_deg_s(state))
        # With other coefficients, the same state would swing wildly. It is NaN while vqf still averages.
        for name, kind in _LOW_PASS_FILTERS.items() if period_ns != self._period_ns else ():
            if not math.isnan(state[name][0]):
                b, a = (np.array(self._vqf.coeffs[kind + side]) for side in "BA")
                state[name] = np.ravel([self._vqf.filterInitialState(x, b, a) for x in state[name][::2]])
        if period_ns != self._period_ns:
            state["magNormDipLpState"] = [math.nan] * 4
        self._vqf.state = state
        # Only this threshold depends on the accelerometer's unit.
        gravity = math.hypot(*state["lastAccLp"])
        self._vqf.setRestDetectionThresholds(_REST_GYRO_DEG_S, _REST_FORCE_IN_G * gravity)

    def _integrate(self, steps_ns: Array, gyro: Array, references: Array) -> Any:
        periods = steps_ns / self._period_ns
        ends: Rows = ALL_ROWS
        if 1 in (periods >= 1.5).tobytes():
            # Rates that were scaled up instead would hide a rest from vqf, and so the bias.
            counts = np.clip(periods + 0.5, 1, _MOST_PERIODS).astype(np.intp)
            ends, periods = counts.cumsum() - 1, (periods / counts).repeat(counts)
            gyro = _filled(self._last_gyro, gyro, counts)
            references = _filled(self._last_references, references, counts)
        if len(short := (periods < 0.5).nonzero()[0]):
            # Short steps give one reference for each period that they add up to.
            sums = np.concatenate(((self._short_periods,), np.maximum(periods[short], 0))).cumsum()
            references, whole, self._short_periods = references.copy(), np.floor(sums), sums[-1]
            references[short[whole[1:] == whole[:-1]]] = 0
        # vqf takes off one period's bias, however long the step is. NumPy is quicker by axis.
        bias = np.array(self._bias)[:, None]
        rates = np.subtract(gyro.T, bias, order="C")
        rates *= periods
        rates += bias
        vectors = [
            np.ascontiguousarray(references[:, at : at + 3]) for at in range(0, references.shape[1], 3)
        ]
        return self._vqf.updateBatch(rates.T.copy(), *vectors)["quat9D" if vectors[1:] else "quat6D"][ends]

    def _cross_gap(self, start_ns: int, end_ns: int, gyro: Array, references: Array) -> Array:
        """Turn at the mean of each two known rates. Keep that tilt unless the force gives a surer one."""
        state = self._before_gap[0]
        doubt = 0.0 if end_ns - start_ns <= LONGEST_STEP_NS else math.inf
        between = [(ns, rate) for ns, rate in self.rates_in_gap if start_ns < ns < end_ns]
        known = [(start_ns, self._last_gyro), *between, (end_ns, gyro)]
        for (before_ns, before), (after_ns, after) in pairwise(known):
            if (step_ns := after_ns - before_ns) <= LONGEST_STEP_NS:
                rate = np.add(before, after) / 2 - state["bias"]
                self._vqf.updateGyr(state["bias"] + rate * (step_ns / self._period_ns))
                doubt += math.dist(before, after) * step_ns / NS_PER_SECOND
        # A force that is 1 g off in size is about half a radian off in direction.
        gravity = math.hypot(*state["lastAccLp"])
        if (doubt - _LARGEST_DOUBT) * gravity > abs(math.hypot(*references[:3]) - gravity) / 2:
            state = self._vqf.state
            self._vqf.resetState()
            self._vqf.state = self._vqf.state | {name: state[name] for name in _KEPT_ACROSS_A_GAP}
        return self._correct(references.copy())


def _plausible_bias_deg_s(state: dict[str, Any]) -> float:
    """vqf takes any steady rate below this for a bias. A bias changes slowly, so a faster rate is a turn."""
    sigma_deg_s = math.sqrt(max(np.ravel(state["biasP"])[::4])) / 100  # vqf counts in 0.01°/s.
    measured_deg_s = math.degrees(max(map(abs, state["bias"])))
    return min(measured_deg_s + _BIAS_SIGMAS * sigma_deg_s, _LARGEST_BIAS_DEG_S)


def _filled(last: Array, vectors: Array, counts: Array) -> Array:
    """(N, K) vectors, each as `counts` rows that lead up to it on a straight line from the one before."""
    filled, rows = vectors.repeat(counts, axis=0), np.arange(len(counts)).repeat(counts - 1)
    places = rows + np.arange(len(rows))
    to_come = (counts.cumsum()[rows] - 1 - places) / counts[rows]
    before = np.where(rows[:, None] > 0, vectors[rows - 1], last)
    filled[places] += to_come[:, None] * (before - vectors[rows])
    return filled
