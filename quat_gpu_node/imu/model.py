"""What an IMU is, as far as its table shows: each quantity with a bound, or with the motion that it needs."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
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
from quat_gpu_node.imu.gravity import Weight, measure_offset, weigh
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.magnetometer import Magnetometer, fit_magnetometer
from quat_gpu_node.imu.orientation import Motion, Reading
from quat_gpu_node.imu.raw import fit_raw
from quat_gpu_node.imu.remedies import Cause, correction
from quat_gpu_node.imu.signals import SENSORS, Signal
from quat_gpu_node.imu.steps import Steps, completed
from quat_gpu_node.imu.table import ACCEL, Table
from quat_gpu_node.settings import Settings

_MOST_SEARCHED = 240
"""Blocks of each relation."""
_REST = "keep it still for 3 s"
_DISAGREES = Unknown("make the IMU's parts agree")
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
    gyro_bias: Quantity = Unknown(_REST)
    delay: Quantity = _NO_ORIENTATION
    drift: Quantity = _NO_ORIENTATION


@dataclass(frozen=True)
class Model:
    """Errors are of the readings under the settings in force: reading = scale × (truth + offset)."""

    table: Table
    setup: Setup
    witness: Witness
    motion: Motion
    gyro: Signal
    accel: Signal
    at_rest: Array
    """(B,) for each of the table's blocks."""
    frozen: Observation | None
    weight: Weight
    agreement: Agreement
    gyro_bias: Quantity
    accel_scale: Quantity
    accel_offset: Quantity
    magnetometer: Magnetometer | None

    @property
    def attitude(self) -> Array:
        """(N, 3, 3) in the middle of each span, under `order` and `invert`."""
        return self.motion.attitude

    @property
    def has_gyro(self) -> Array:
        return self.gyro.works

    @property
    def has_accel(self) -> Array:
        return self.accel.works

    @property
    def disagreement(self) -> Disagreement | None:
        return self.agreement.disagreement

    @property
    def causes(self) -> tuple[Cause, ...]:
        return self.agreement.causes

    @property
    def proven(self) -> Cause | None:
        return self.causes[0] if len(self.causes) == 1 else None

    @property
    def is_sound(self) -> bool:
        """Whether the heading and the gyro mean what they should."""
        return not (self.disagreement or self.frozen)

    @property
    def gravity(self) -> Quantity:
        return self.weight.gravity

    @property
    def gyro_scale(self) -> Quantity:
        return self.agreement.gyro_scale

    @property
    def delay(self) -> Quantity:
        """Seconds by which the orientation follows the gyro."""
        return self.agreement.delay

    @property
    def drift(self) -> Quantity:
        """Rad/s of the heading at rest."""
        return self.agreement.drift


def fit_model(table: Table, setup: Setup, witness: Witness | None = None) -> Model:
    return completed(fitting(table, setup, witness or Witness()))


def fitting(table: Table, setup: Setup, witness: Witness) -> Steps[Model]:
    blocks, settings = table.blocks, setup.settings
    motion = Motion(table, Reading(setup.order, settings.invert))
    is_oriented = np.isfinite(motion.rates + motion.world_z).all(axis=1) & setup.has_orientation
    has_orientation = bool(is_oriented.any())
    yield

    # Each sensor by itself.
    gyro, accel = (signals.read_signal(table, name, has_orientation=has_orientation) for name in SENSORS)
    at_rest = signals.find_rest(blocks, witness.moves, has_orientation=has_orientation)
    yield
    bias = typical(blocks.gyro[at_rest & gyro.works], _REST)
    rest_reading = bias.value if isinstance(bias, Estimate) else np.zeros(3)
    turning = np.where((gyro.works & is_oriented & ~at_rest)[:, None], blocks.gyro - rest_reading, 0)
    is_frozen, frozen = signals.find_freezing(table, turning)
    is_oriented &= ~is_frozen
    weight = weigh(table, accel.works, at_rest, np.where(is_oriented, motion.force[:, 2], np.nan))
    has_gravity = accel.works & weight.shows_gravity
    yield

    # The parts against each other.
    if np.count_nonzero(is_oriented) >= FEWEST_BLOCKS:
        usable = is_oriented & gyro.works, is_oriented & has_gravity
        agreement = yield from _compare(
            motion, setup, witness, *usable, at_rest & is_oriented, bias, weight.unit
        )
    else:
        has_gravity &= lengths(blocks.accel) ** 2 + blocks.variance[:, ACCEL].sum(axis=1) > weight.unit**2 / 4
        raw = yield from fit_raw(
            table, gyro.works & has_gravity, at_rest, rest_reading, weight.unit, settings
        )
        disagreement = Disagreement(raw=raw.miss, spin=raw.spin) if raw.miss or raw.spin else None
        agreement = Agreement(disagreement, raw.causes, raw.is_shown, has_tilted(blocks.accel[has_gravity]))

    # What holds only if they agree.
    yield
    scale: Quantity = _DISAGREES
    offset: Quantity = _DISAGREES
    if not agreement.disagreement:
        is_timely = is_oriented.any() and not agreement.delay.exceeds(LIMITS.held_s)
        ups = motion.world_z * np.where(is_oriented, np.sign(motion.force[:, 2]), np.nan)[:, None]
        scale, offset = yield from measure_offset(blocks, has_gravity, at_rest, ups if is_timely else None)
    yield
    shows_dip = at_rest & (not (agreement.disagreement or weight.wrong))
    is_trusted = gyro.works.all() and not agreement.disagreement
    magnetometer = yield from fit_magnetometer(
        table, table.gyro - rest_reading if is_trusted else None, shows_dip, settings
    )
    bias = bias if isinstance(bias, Estimate) else agreement.gyro_bias
    sensors = gyro, accel, at_rest, frozen, weight
    return Model(table, setup, witness, motion, *sensors, agreement, bias, scale, offset, magnetometer)


def remedied(model: Model, cause: Cause) -> Model:
    """The model of the same samples under the cause's settings."""
    table, before = model.table, model.setup
    changes = {
        name: tuple(value) if isinstance(value, list) else value for name, value in cause.settings.items()
    }
    settings = replace(before.settings, **changes)  # type: ignore[arg-type]
    for name, axes in SENSORS.items():
        table = table.corrected(axes, *correction(before.settings, settings, name))
    order = settings.order if "order" in changes else before.order
    is_ned = settings.convention == "ned_frd" if "convention" in changes else before.is_ned
    setup = Setup(settings, order, is_ned, before.has_orientation)
    return fit_model(table, setup, Witness(moves=model.witness.moves))


def _compare(
    motion: Motion,
    setup: Setup,
    witness: Witness,
    has_gyro: Array,
    has_gravity: Array,
    at_rest: Array,
    bias: Quantity,
    gravity: float,
) -> Steps[Agreement]:
    """The orientation against the gyro and against gravity."""
    table, time = motion.table, motion.table.blocks.time
    refresh_s = signals.refresh_seconds(table)
    delay = orientation.measure_delay(motion, has_gyro, refresh_s)
    found = Agreement(delay=_DISAGREES, gyro_scale=_DISAGREES, drift=_DISAGREES)

    yield
    turn = tilt = None
    share = 0.0
    if turns := orientation.find_turns(
        motion, has_gyro, bias, delay, refresh_s, gravity if has_gravity.any() else math.inf
    ):
        rates = motion.rates[turns.rows]
        shares, misses = turns.shares(rates), turns.misses(rates)
        if turn := excess(time[turns.rows], shares, LIMITS.gyro_miss[0]):
            share, turn = turn.size, turn._replace(size=float(median(misses[shares > LIMITS.gyro_miss[0]])))
        if turns.follows_other_axes(rates):
            share, turn = 1.0, turn or Observation.of(time[turns.rows], float(misses.mean()))
        unturned = "".join(np.array([*"xyz"])[np.abs(rates).sum(axis=0) < LIMITS.least_turn])
        found = found._replace(gyro_error=float(median(misses)), unturned_axes=unturned)

    yield
    late_s = refresh_s + (abs(delay.value) if isinstance(delay, Estimate) else 0)
    leeway = late_s * lengths(np.cross(motion.rates, motion.world_z)) + table.blocks.chance(ACCEL) / gravity
    weighed, tolerance = np.flatnonzero(has_gravity), math.radians(setup.settings.gravity_tolerance_deg)
    if len(weighed) >= FEWEST_BLOCKS:
        forces = motion.force[weighed]
        up = max(_verticals(setup), key=lambda up: float((forces @ up).sum()))
        tilt = excess(time[weighed], orientation.tilts_from(up, forces, gravity, leeway[weighed]), tolerance)
        found = found._replace(has_tilted=has_tilted(table.blocks.accel[weighed]))
        found = found._replace(
            gravity_error=float(median(orientation.angles_from(up, forces))), is_shown=bool(turns)
        )
    else:
        weighed = weighed[:0]

    yield
    if turn or tilt:
        # A remedy must take away an error, and may leave a warning.
        tolerance *= LIMITS.gross_tilt if turn or (tilt and tilt.size > LIMITS.gross_tilt * tolerance) else 1
        some_turns = turns and turns.take(spread_evenly(np.arange(len(turns.rows)), _MOST_SEARCHED))
        compared = Comparison(
            motion,
            setup.is_ned,
            some_turns,
            spread_evenly(weighed, _MOST_SEARCHED),
            gravity,
            leeway,
            tolerance,
        )
        causes = yield from find_causes(compared, setup.settings, witness)
        disagreement = Disagreement(tilt, turn, share=share)
        return found._replace(disagreement=disagreement, causes=causes)
    errors = (orientation.gyro_at(table, delay) - motion.rates)[has_gyro]
    return found._replace(
        delay=delay,
        gyro_scale=orientation.measure_scale(turns, rates) if turns else Unknown("turn it by 30° over 5 s"),
        gyro_bias=typical(errors if len(errors) >= LIMITS.drift_s else errors[:0], _REST),
        drift=orientation.measure_drift(motion, at_rest & has_gyro),
    )


def _verticals(setup: Setup) -> tuple[Array, Array]:
    """Up in the sensor's world, and where `world_rpy_deg` says that it is. Either is in order."""
    roll, pitch, _ = map(math.radians, setup.settings.world_rpy_deg)
    east, north, up = -math.sin(pitch), math.cos(pitch) * math.sin(roll), math.cos(pitch) * math.cos(roll)
    if setup.is_ned:
        return np.array((0, 0, -1)), np.array((north, east, -up))
    return np.array((0, 0, 1)), np.array((east, north, up))
