"""Which odometry and GPS can judge an IMU: those that are whole, independent of it, and move with it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.causes import Witness
from quat_gpu_node.imu.estimate import Estimate, lengths
from quat_gpu_node.imu.motion import LONGEST_STEP_S, Motion, interpolated
from quat_gpu_node.imu.regression import fit_linear
from quat_gpu_node.imu.table import Table
from quat_gpu_node.imu.travel import Odometry, Track

SLOWEST = 0.25
"""M/s. Below this, a GPS does not show that the robot moves."""
SAME_CLOCK_S = 0.5
_LAGS_S = np.linspace(-1, 1, 21)
"""Once the log times have tied two clocks, a stream of the same body is no further off than this."""
_WINDOW_S, _MOST_WINDOWS, _WINDOWS_IN_A_PART = 0.5, 1500, 100
_TURNING, _LEAST_TURN = math.radians(2), math.radians(30)
"""Per second, and in total."""
_ALIKE = 0.8
"""The least correlation of two streams of one body."""
_AS_FAR = 0.1
_LEAST_TIME_BOUND_S = 0.003
_DERIVED = math.radians(0.15)
"""Two independent headings part by more than this during a drive."""
_FASTEST_TURN, _LEAST_DISTANCE_M, _LEAST_TWIST_SHARE = 50.0, 1.0, 0.1
_COURSE_WINDOW_S = 30
_MOVING_BY_WHEELS, _MOVING_BY_GPS = 0.05, 1.0


class Speed(NamedTuple):
    """How the robot moves on its own axes, on the IMU's clock."""

    topic: str
    time: Array
    velocity: Array
    """(N, 3) m/s."""
    averaged_s: float = 0.0
    """A GPS gives means over so long. It cannot tell which end is the front, so the usual one leads."""

    @property
    def forward_share(self) -> float:
        forward = np.nan_to_num(self.velocity[:, 0])
        return float(forward[forward > 0].sum() / np.abs(forward).sum())

    def at(self, time: Array, axis: int = 0) -> Array:
        return interpolated(self.time, self.velocity[:, axis], time)


class Turns(NamedTuple):
    """Odometry's turns against those of one part of an IMU."""

    gain: Estimate
    """How far the odometry turns for each turn of the IMU."""
    offset: Estimate
    """The seconds to add to the IMU's stamps, so that they are the odometry's."""
    is_opposed: bool
    """The two turn opposite ways, at least in a part of the drive."""


class Wheels(NamedTuple):
    """One odometry topic, as a witness."""

    odometry: Odometry
    speed: Speed
    fault: str
    """Why it contradicts itself: its twist is `still` or `impossible`."""
    is_derived: bool
    """Its heading is the IMU's own, as a filter's is. Its speed may still be the wheels'."""
    by_gyro: Turns | None
    by_orientation: Turns | None
    is_unrelated: bool
    """Both turn, but not together."""

    @property
    def is_witness(self) -> bool:
        is_opposed = self.by_gyro is not None and self.by_gyro.is_opposed
        return not (self.fault or self.is_unrelated or is_opposed)


class Gps(NamedTuple):
    """One receiver, as a witness."""

    track: Track
    """On the IMU's clock."""
    ground_speed: Speed
    speed: Speed | None
    """None unless the robot goes where the gyro says that it points."""
    turns_alike: bool | None
    """Whether the course turns the same way as the orientation's yaw."""


def testimony(blocks: Table, wheels: list[Wheels], receivers: list[Gps]) -> Witness:
    """What the IMU's model needs to know: when the robot moved, and which way it turned."""
    time, moves, turns = blocks.stamp + blocks.seconds / 2, np.full(len(blocks), np.nan), {}
    for gps in receivers:
        # Between fixes too, since a tunnel is no rest.
        ground = gps.ground_speed
        moves[np.interp(time, ground.time, np.nan_to_num(ground.velocity[:, 0])) > _MOVING_BY_GPS] = 1
        if gps.turns_alike is not None:
            turns[gps.track.topic] = gps.turns_alike
    for each in wheels:
        if each.fault or each.is_unrelated:
            continue
        own_time = each.speed.time
        speed = interpolated(own_time, lengths(each.speed.velocity), time)
        turn = np.diff(interpolated(own_time, each.odometry.yaw, time[:, None] + (-0.5, 0.5)))[:, 0]
        is_moving = (speed > _MOVING_BY_WHEELS) | (np.abs(turn) > _TURNING / 4)
        moves = np.fmax(moves, np.where(np.isfinite(speed + turn), is_moving, np.nan))
        # A copy of the orientation would turn alike whatever the truth is.
        if each.by_orientation and (each.by_orientation.gain.value < 0 or not each.is_derived):
            turns[each.odometry.topic] = each.by_orientation.gain.value > 0
    if len(set(turns.values())) != 1:
        return Witness(moves=moves)
    name, turns_alike = turns.popitem()
    gains = (
        each.by_orientation.gain for each in wheels if each.by_orientation and each.odometry.topic == name
    )
    return Witness(
        name, moves, turns_alike, any(abs(gain.value - 1) + gain.bound < _AS_FAR for gain in gains)
    )


def examine_odometry(motion: Motion, odometry: Odometry) -> Wheels:
    time, fault = odometry.time, ""
    by_twist = np.nansum(lengths(odometry.velocity[1:]) * np.diff(time))
    if odometry.fastest_turn > _FASTEST_TURN:
        fault = "impossible"
    elif odometry.distance_m > max(_LEAST_DISTANCE_M, by_twist / _LEAST_TWIST_SHARE):
        fault = "still"

    start = _clock_difference(motion, odometry.latency_s)
    by_gyro = _compare_turns(motion.time, motion.turned, odometry, start)
    by_orientation = _compare_turns(motion.middle, motion.yaw, odometry, start)
    found = by_gyro or by_orientation
    time = time - (found.offset.value if found else start)
    with_bias = motion.turned + np.sum(motion.gyro_bias * motion.up) * (motion.time - motion.time[0])
    partings = (
        np.nanstd(interpolated(own_time, own, time) - odometry.yaw)
        for own_time, own in ((motion.time, with_bias), (motion.middle, motion.yaw))
        if found and np.isfinite(own).any()
    )
    both_turn = min(np.ptp(motion.turned), np.ptp(odometry.yaw)) > 2 * _LEAST_TURN
    # navsat_transform gives only positions, and that is no fault.
    has_only_positions = fault == "still" and not np.ptp(odometry.yaw)
    return Wheels(
        odometry,
        Speed(odometry.topic, time, odometry.velocity),
        "" if has_only_positions else fault,
        any(parting < _DERIVED for parting in partings),
        by_gyro,
        by_orientation,
        bool(has_only_positions or (both_turn and not found)),
    )


def _clock_difference(motion: Motion, latency_s: float) -> float:
    """Another stream's stamps less the IMU's, if the log times show that they are of two clocks."""
    apart = motion.latency_s - latency_s
    return apart if abs(apart) > SAME_CLOCK_S else 0.0


def _compare_turns(time: Array, turned: Array, odometry: Odometry, start: float) -> Turns | None:
    """Fit odometry's turn = gain × the IMU's turn + bias, in short windows. None unless they turn alike."""
    ends = np.unique(np.floor(odometry.time / _WINDOW_S), return_index=True)[1]
    windows = np.column_stack((ends[:-1], ends[1:]))
    edges, theirs = odometry.time[windows], np.diff(odometry.yaw[windows])[:, 0]
    seconds = np.diff(edges)[:, 0]

    def own(offset: float) -> Array:
        return np.asarray(np.diff(interpolated(time, turned, edges - offset))[:, 0])

    known = np.isfinite(own(start - 1) + own(start) + own(start + 1)) & (seconds < LONGEST_STEP_S)
    rows = np.flatnonzero(known & (np.maximum(np.abs(theirs), np.abs(own(start))) > _TURNING * seconds))
    if len(rows) < 6 or min(np.abs(theirs[rows]).sum(), np.abs(own(start)[rows]).sum()) < _LEAST_TURN:
        return None
    rows = rows[:: 1 + len(rows) // _MOST_WINDOWS]
    edges, theirs, seconds = edges[rows], theirs[rows], seconds[rows]

    offset = start + max(_LAGS_S, key=lambda lag: abs(_correlation(own(start + lag), theirs)))
    parts = np.array_split(np.arange(len(rows)), 1 + len(rows) // _WINDOWS_IN_A_PART)
    likeness = [_correlation(own(offset)[part], theirs[part]) for part in parts]
    if not np.median(np.abs(likeness)) > _ALIKE:
        return None

    for _ in range(3):
        slopes = (own(offset + _WINDOW_S / 4) - own(offset - _WINDOW_S / 4)) / (_WINDOW_S / 2)
        design = np.nan_to_num(np.column_stack((own(offset), slopes, seconds)))
        fit = fit_linear(design, theirs, np.array([math.inf, 1.0, 0.02]), least_noise=math.radians(0.2))
        offset += float(np.clip(fit.value[1] / fit.value[0], -_WINDOW_S, _WINDOW_S))
    gain_bound, offset_bound = fit.bound(lambda value: np.array([value[0], value[1] / fit.value[0]]))
    return Turns(
        Estimate(float(fit.value[0]), float(gain_bound)),
        Estimate(float(offset), math.hypot(offset_bound, _LEAST_TIME_BOUND_S)),
        min(likeness) < -_ALIKE,
    )


def _correlation(one: Array, other: Array) -> float:
    """The roots keep a jump from outweighing the rest."""
    products = np.nan_to_num(one * other)
    sizes = math.sqrt(np.nansum(np.abs(one)) * np.abs(other).sum())
    return float(np.copysign(np.sqrt(np.abs(products)), products).sum() / sizes) if sizes else 0.0


def examine_gps(motion: Motion, track: Track) -> Gps:
    """The velocity between the fixes about a second before and after, along the axis that the gyro turns."""
    track = track._replace(time=track.time - _clock_difference(motion, track.latency_s))
    reach = min(max(round(1 / float(np.median(np.diff(track.time)))), 1), len(track.time) // 4)
    rows = np.arange(0, len(track.time) - 2 * reach, (reach + 1) // 2)[:, None] + (0, 2 * reach)
    edges = track.time[rows]
    seconds, time = np.diff(edges)[:, 0], edges.mean(axis=1)
    velocity = np.where(seconds < 2 * LONGEST_STEP_S, np.diff(track.position[rows])[:, 0] / seconds, np.nan)

    def along(heading: Array) -> tuple[Array, float]:
        """The speed along the line that this heading turns, and how well the course keeps to that line."""
        steps = np.nan_to_num(np.exp(1j * heading) * motion.step_s).cumsum()
        pointed = np.diff(interpolated(motion.time, steps, edges))[:, 0]
        own = velocity * pointed.conj() / np.abs(pointed)
        moves = np.abs(own) > SLOWEST
        size = round(_COURSE_WINDOW_S / float(np.median(np.diff(time))))
        if np.count_nonzero(moves) < max(size / 2, 2):
            return own.real, 0.0
        # Squaring makes reversing look like driving forwards. The window follows a gyro's drift.
        squares = np.convolve(own[moves] ** 2, np.ones(size + 1))[size // 2 :][: np.count_nonzero(moves)]
        line = np.interp(time, time[moves], np.unwrap(np.angle(squares)) / 2)
        own = own * np.exp(-1j * line)
        return own.real, float((own[moves] ** 2).real.sum() / np.square(np.abs(own[moves])).sum())

    def speed_of(forward: Array) -> Speed:
        return Speed(track.topic, time, np.outer(forward, (1, 0, 0)), float(np.median(seconds)))

    # The gyro loses its heading in a gap, and with that which end was leading.
    runs = np.cumsum(np.diff(motion.time, prepend=motion.time[0]) > 2 * _WINDOW_S)
    heading = motion.turned - motion.turn_rate * motion.step_s / 2
    forward, likeness = along(np.where(runs == np.bincount(runs).argmax(), heading, np.nan))
    speed = speed_of(forward if np.nansum(forward) > 0 else -forward) if likeness > _ALIKE**2 else None
    same, mirrored = along(motion.yaw)[1], along(-motion.yaw)[1]
    is_shown = min(same, mirrored) < _ALIKE**2 < _ALIKE < max(same, mirrored)
    return Gps(track, speed_of(np.abs(velocity)), speed, same > mirrored if is_shown else None)
