"""What an IMU is, as far as its table shows: each quantity with a bound, or with the motion that it needs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu import signals
from quat_gpu_node.imu.agreement import (
    DISAGREES,
    KEEP_STILL,
    Agreement,
    Disagreement,
    Evidence,
    Setup,
    compare_orientation,
    compare_sensors,
)
from quat_gpu_node.imu.causes import Witness
from quat_gpu_node.imu.estimate import (
    FEWEST_BLOCKS,
    Estimate,
    Observation,
    Quantity,
    typical,
)
from quat_gpu_node.imu.gravity import Weight, measure_offset, weigh
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.magnetometer import Magnetometer, fit_magnetometer
from quat_gpu_node.imu.orientation import Motion, Reading
from quat_gpu_node.imu.remedies import Cause, correction
from quat_gpu_node.imu.signals import SENSORS, Signal
from quat_gpu_node.imu.steps import Steps, completed
from quat_gpu_node.imu.table import Table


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
    blocks, motion = table.blocks, Motion(table, Reading(setup.order, setup.settings.invert))
    is_oriented = np.isfinite(motion.rates + motion.world_z).all(axis=1) & setup.has_orientation
    has_orientation = bool(is_oriented.any())
    yield

    # Each part by itself.
    gyro, accel = (signals.read_signal(table, name, has_orientation=has_orientation) for name in SENSORS)
    at_rest = signals.find_rest(blocks, witness.moves, has_orientation=has_orientation)
    yield
    bias = typical(blocks.gyro[at_rest & gyro.works], KEEP_STILL)
    is_frozen, frozen = signals.find_freezing(table, gyro.works & is_oriented & ~at_rest, bias)
    is_oriented &= ~is_frozen
    weight = weigh(table, accel.works, at_rest, np.where(is_oriented, motion.force[:, 2], np.nan))
    evidence = Evidence(
        is_oriented, gyro.works, accel.works & weight.shows_gravity, at_rest, bias, weight.unit
    )
    yield

    # The parts against each other.
    if np.count_nonzero(is_oriented) >= FEWEST_BLOCKS:
        agreement = yield from compare_orientation(motion, setup, witness, evidence)
    else:
        agreement = yield from compare_sensors(table, setup.settings, evidence)
    yield

    # What shows only if they agree.
    scale, offset = yield from _fit_accelerometer(motion, evidence, agreement)
    yield
    magnetometer = yield from _fit_field(table, setup, evidence, agreement, weight)
    bias = bias if isinstance(bias, Estimate) else agreement.gyro_bias
    parts = motion, gyro, accel, at_rest, frozen, weight
    return Model(table, setup, witness, *parts, agreement, bias, scale, offset, magnetometer)


def _fit_accelerometer(
    motion: Motion, evidence: Evidence, agreement: Agreement
) -> Steps[tuple[Quantity, Quantity]]:
    if agreement.disagreement:
        return DISAGREES, DISAGREES
    ups = None
    if evidence.is_oriented.any() and not agreement.delay.exceeds(LIMITS.held_s):
        ups = motion.world_z * np.where(evidence.is_oriented, np.sign(motion.force[:, 2]), np.nan)[:, None]
    return (yield from measure_offset(motion.table.blocks, evidence.has_gravity, evidence.at_rest, ups))


def _fit_field(
    table: Table, setup: Setup, evidence: Evidence, agreement: Agreement, weight: Weight
) -> Steps[Magnetometer | None]:
    trusts_gyro = evidence.has_gyro.all() and not agreement.disagreement
    gyro = table.gyro - evidence.rest_reading if trusts_gyro else None
    shows_dip = evidence.at_rest & (not (agreement.disagreement or weight.wrong))
    return fit_magnetometer(table, gyro, shows_dip, setup.settings)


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
