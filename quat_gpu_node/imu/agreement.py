"""Whether an IMU's parts agree, and if not, by how much and why."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu import orientation, signals
from quat_gpu_node.imu.causes import Comparison, Witness, find_causes, has_tilted
from quat_gpu_node.imu.estimate import (
    FEWEST_BLOCKS,
    Estimate,
    Observation,
    Quantity,
    Unknown,
    excess,
    lengths,
    median,
    spread_evenly,
    typical,
)
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.orientation import Motion, Turns
from quat_gpu_node.imu.raw import fit_raw
from quat_gpu_node.imu.remedies import Cause
from quat_gpu_node.imu.steps import Steps
from quat_gpu_node.imu.table import ACCEL, Table
from quat_gpu_node.settings import Settings

_MOST_SEARCHED = 240
"""Blocks of each relation."""
KEEP_STILL = "keep it still for 3 s"
TURN_IT = "turn it by 30° over 5 s"
DISAGREES = Unknown("make the IMU's parts agree")
_NO_ORIENTATION = Unknown("record it with an orientation of its own")


class Setup(NamedTuple):
    """How the table is to be read."""

    settings: Settings
    order: str
    is_ned: bool
    has_orientation: bool
    """The quaternion is a source of its own: no placeholder, and not estimated by `fuse`."""


class Disagreement(NamedTuple):
    """Between the parts of an IMU. The sizes are in radians, and for the turn and a raw spin in rad/s."""

    tilt: Observation | None = None
    turn: Observation | None = None
    raw: Observation | None = None
    spin: Observation | None = None
    share: float = 0.0
    """Of the turn, by which the gyro misses it."""


class Agreement(NamedTuple):
    """What comparing the parts has shown."""

    disagreement: Disagreement | None = None
    causes: tuple[Cause, ...] = ()
    is_shown: bool = False
    """The motion was enough to compare all the parts."""
    has_tilted: bool = False
    unturned_axes: str = "xyz"
    gravity_error: float | None = None
    gyro_error: float | None = None
    """The usual angle from gravity, and the usual miss of the gyro in rad/s."""
    gyro_scale: Quantity = _NO_ORIENTATION
    gyro_bias: Quantity = Unknown(KEEP_STILL)
    delay: Quantity = _NO_ORIENTATION
    drift: Quantity = _NO_ORIENTATION


class Evidence(NamedTuple):
    """What each sensor has shown by itself. The masks are of the blocks."""

    is_oriented: Array
    has_gyro: Array
    has_gravity: Array
    at_rest: Array
    bias: Quantity
    gravity: float
    """In the accelerometer's units."""

    @property
    def rest_reading(self) -> Array:
        return np.asarray(self.bias.value) if isinstance(self.bias, Estimate) else np.zeros(3)


def compare_sensors(table: Table, settings: Settings, evidence: Evidence) -> Steps[Agreement]:
    """The gyro against gravity, where there is no orientation."""
    blocks = table.blocks
    squared_force = lengths(blocks.accel) ** 2 + blocks.variance[:, ACCEL].sum(axis=1)
    has_gravity = evidence.has_gravity & (squared_force > evidence.gravity**2 / 4)
    usable = evidence.has_gyro & has_gravity
    raw = yield from fit_raw(
        table, usable, evidence.at_rest, evidence.rest_reading, evidence.gravity, settings
    )
    disagreement = Disagreement(raw=raw.miss, spin=raw.spin) if raw.miss or raw.spin else None
    return Agreement(disagreement, raw.causes, raw.is_shown, has_tilted(blocks.accel[has_gravity]))


def compare_orientation(
    motion: Motion, setup: Setup, witness: Witness, evidence: Evidence
) -> Steps[Agreement]:
    """The orientation against the gyro and against gravity."""
    table, has_gyro = motion.table, evidence.has_gyro & evidence.is_oriented
    refresh_s = signals.refresh_seconds(table)
    delay = orientation.measure_delay(motion, has_gyro, refresh_s)
    yield
    gravity = evidence.gravity if evidence.has_gravity.any() else math.inf
    turns = orientation.find_turns(motion, has_gyro, evidence.bias, delay, refresh_s, gravity)
    turn, share, gyro_error = _against_the_gyro(motion, turns) if turns else (None, 0.0, None)
    yield
    late_s = refresh_s + (abs(delay.value) if isinstance(delay, Estimate) else 0)
    compared = _comparison(motion, setup, turns, evidence, late_s)
    tilt, gravity_error = _against_gravity(compared, setup) if len(compared.weighed) else (None, None)
    found = Agreement(
        is_shown=bool(turns and len(compared.weighed)),
        has_tilted=has_tilted(table.blocks.accel[compared.weighed]),
        unturned_axes=_unturned_axes(motion.rates[turns.rows]) if turns else "xyz",
        gravity_error=gravity_error,
        gyro_error=gyro_error,
    )
    yield
    if turn or tilt:
        is_gross = bool(turn or (tilt and tilt.size > LIMITS.gross_tilt * compared.tolerance))
        causes = yield from find_causes(_to_search(compared, is_gross=is_gross), setup.settings, witness)
        found = found._replace(disagreement=Disagreement(tilt, turn, share=share), causes=causes)
        return found._replace(delay=DISAGREES, gyro_scale=DISAGREES, drift=DISAGREES)
    errors = (orientation.gyro_at(table, delay) - motion.rates)[has_gyro]
    return found._replace(
        delay=delay,
        gyro_scale=orientation.measure_scale(turns, motion.rates[turns.rows]) if turns else Unknown(TURN_IT),
        gyro_bias=typical(errors, KEEP_STILL) if len(errors) >= LIMITS.drift_s else Unknown(KEEP_STILL),
        drift=orientation.measure_drift(motion, evidence.at_rest & has_gyro),
    )


def _against_the_gyro(motion: Motion, turns: Turns) -> tuple[Observation | None, float, float]:
    """Where the gyro misses the turn, by what share of it, and its usual miss."""
    time, rates = motion.table.blocks.time[turns.rows], motion.rates[turns.rows]
    shares, misses, share = turns.shares(rates), turns.misses(rates), 0.0
    if seen := excess(time, shares, LIMITS.gyro_miss[0]):
        share, seen = seen.size, seen._replace(size=float(median(misses[shares > LIMITS.gyro_miss[0]])))
    if turns.follows_other_axes(rates):
        share, seen = 1.0, seen or Observation.of(time, float(misses.mean()))
    return seen, share, float(median(misses))


def _unturned_axes(rates: Array) -> str:
    return "".join(compress("xyz", np.abs(rates).sum(axis=0) < LIMITS.least_turn))


def _comparison(
    motion: Motion, setup: Setup, turns: Turns | None, evidence: Evidence, late_s: float
) -> Comparison:
    weighed = np.flatnonzero(evidence.has_gravity & evidence.is_oriented)
    if len(weighed) < FEWEST_BLOCKS:
        weighed = weighed[:0]
    leeway = late_s * lengths(np.cross(motion.rates, motion.world_z))
    leeway += motion.table.blocks.chance(ACCEL) / evidence.gravity
    tolerance = math.radians(setup.settings.gravity_tolerance_deg)
    return Comparison(motion, setup.is_ned, turns, weighed, evidence.gravity, leeway, tolerance)


def _against_gravity(compared: Comparison, setup: Setup) -> tuple[Observation | None, float]:
    """Where the orientation is off gravity, and its usual angle from it."""
    rows, motion = compared.weighed, compared.motion
    forces = motion.force[rows]
    up = max(_verticals(setup), key=lambda up: float((forces @ up).sum()))
    tilts = orientation.tilts_from(up, forces, compared.gravity, compared.leeway[rows])
    seen = excess(motion.table.blocks.time[rows], tilts, compared.tolerance)
    return seen, float(median(orientation.angles_from(up, forces)))


def _to_search(compared: Comparison, *, is_gross: bool) -> Comparison:
    """An even choice of the blocks. A remedy that takes away an error may leave a warning."""
    turns = compared.turns
    return replace(
        compared,
        turns=turns.take(spread_evenly(np.arange(len(turns.rows)), _MOST_SEARCHED)) if turns else None,
        weighed=spread_evenly(compared.weighed, _MOST_SEARCHED),
        tolerance=compared.tolerance * (LIMITS.gross_tilt if is_gross else 1),
    )


def _verticals(setup: Setup) -> tuple[Array, Array]:
    """Up in the sensor's world, and where `world_rpy_deg` says that it is. Either is in order."""
    roll, pitch, _ = map(math.radians, setup.settings.world_rpy_deg)
    east, north, up = -math.sin(pitch), math.cos(pitch) * math.sin(roll), math.cos(pitch) * math.cos(roll)
    if setup.is_ned:
        return np.array((0, 0, -1)), np.array((north, east, -up))
    return np.array((0, 0, 1)), np.array((east, north, up))
