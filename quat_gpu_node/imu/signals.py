"""What each sensor shows by itself: whether it works, when it rests, and how noisy it is."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.estimate import (
    FEWEST_BLOCKS,
    Estimate,
    Observation,
    Quantity,
    excess,
    lengths,
    median,
    typical,
)
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.table import ACCEL, GRAVITY, GYRO, Table

SENSORS = {"gyro": GYRO, "accel": ACCEL}
ABSURD = 1e6
_SAME_QUATERNION = 1e-5
_SLOWEST_FOR_NOISE_HZ = 18
_STEADY = np.array([math.radians(0.2), 0.005])
"""At rest, the change from one block to the next: in rad/s, and as a share of the force."""
_VIBRATION = np.array([math.radians(0.3), 0.01])
_LOWEST_RANGE = {"gyro": math.radians(10), "accel": 1.5 * GRAVITY}
"""No sensor clips below this."""


class Outage(NamedTuple):
    how: str
    seen: Observation


class Signal(NamedTuple):
    """A gyro or an accelerometer."""

    works: Array
    """(B,) True for the blocks that hold evidence from it."""
    outage: Outage | None
    clipping: Observation | None


class Noise(NamedTuple):
    """Standard deviations of the noisiest axis, in the sensor's units."""

    calmest: float | None
    is_of_rest: bool
    in_motion: Observation | None


def read_signal(table: Table, sensor: str, travels: Array | None, *, has_orientation: bool) -> Signal:
    """`travels` is 1 for the blocks in which odometry or GPS shows motion."""
    blocks, axes = table.blocks, SENSORS[sensor]
    lowest, highest = blocks.lowest[:, axes], blocks.highest[:, axes]
    peaks = np.maximum(highest, -lowest).max(axis=1)
    dead = {"NaN or impossibly large": ~(peaks < ABSURD)}
    if (lowest == highest).any():
        dead |= _stuck(blocks, sensor, has_orientation)
    # Even a simulator's readings change at some time during a drive.
    has_driven = travels is not None and np.nansum(travels) >= LIMITS.stuck_axis_s
    if has_driven and np.ptp(table.mean, axis=0).max() < 1e-9:
        dead = {"stuck at one value": np.ones(len(blocks), bool)}
    how = max(dead, key=lambda how: np.count_nonzero(dead[how]))
    outage = Outage(how, Observation.of(blocks.time[dead[how]])) if dead[how].any() else None
    works = ~np.any(list(dead.values()), axis=0)
    # The mean and the noise also take in the first samples of the next block.
    works &= lengths(blocks.mean[:, axes]) + lengths(blocks.white[:, axes]) < ABSURD
    if sensor == "accel":
        works &= lengths(blocks.accel) > 0
    if not peaks[works].any():
        works[:] = False
    return Signal(works, outage, _clipping(table, sensor, works))


def _stuck(blocks: Table, sensor: str, has_orientation: bool) -> dict[str, Array]:
    """A simulator's readings, and a gyro's dead band, are constant too. So other parts must show motion."""
    lowest, ranges = blocks.lowest[:, SENSORS[sensor]], (blocks.highest - blocks.lowest)[:, SENSORS[sensor]]
    is_flat, is_zero = ranges == 0, ~lowest.any(axis=1)
    is_as_before = np.diff(lowest, axis=0, prepend=np.nan) == 0
    up, is_noisy = blocks.accel / lengths(blocks.accel)[:, None], _is_noisy(blocks)
    if sensor == "gyro":
        moves = np.abs(blocks.turn - lengths(blocks.gyro)) > 2 * LIMITS.moving
        if not has_orientation:
            tips = lengths(np.diff(up, axis=0, prepend=np.nan))
            moves = tips > np.where(is_noisy[:, ACCEL].all(axis=1), LIMITS.resting, 3 * LIMITS.moving)
        moves |= is_zero & ~blocks.accel.any(axis=1)
    else:
        is_tipped = lengths(np.cross(blocks.gyro, up)) > LIMITS.moving
        is_shaken = blocks.variance[:, GYRO].sum(axis=1) > LIMITS.resting**2
        moves = is_zero | (is_shaken & (is_tipped | is_noisy[:, GYRO].all(axis=1)))
    had_noise = np.cumsum(is_noisy.sum(axis=1) >= 4) >= FEWEST_BLOCKS
    has_stopped = (
        (is_noisy.all(axis=1).cumsum() >= FEWEST_BLOCKS)
        & (blocks.lowest == blocks.highest).all(axis=1)
        & blocks.gyro.any(axis=1)
    )
    is_dead = _runs_with(is_flat.all(axis=1), is_as_before.all(axis=1), moves | has_stopped, FEWEST_BLOCKS)
    found = {"all zero": is_dead & is_zero, "stuck at one value": is_dead & ~is_zero}

    unit = lengths(blocks.accel)[:, None] if sensor == "accel" else 1
    others_move = ((ranges > 2 * LIMITS.resting * unit).sum(axis=1) == 2) & had_noise
    for axis, name in enumerate("xyz"):
        stays = _runs_with(is_flat[:, axis], is_as_before[:, axis], others_move, LIMITS.stuck_axis_s)
        # An axis that rests at its largest value, and moves below it, is clipped.
        sizes = np.abs(lowest[:, axis])
        is_clipped = (sizes > 0) & (sizes == sizes.max()) & ~is_flat[:, axis].all()
        found[f"stuck in its {name} axis"] = stays & ~is_dead & ~is_clipped
    return found


def _is_noisy(blocks: Table) -> Array:
    """(B, 6) False where smooth motion explains the readings."""
    return np.asarray((np.square(4 * blocks.white) > blocks.variance) & (blocks.white > 0))


def _runs_with(is_constant: Array, is_as_before: Array, is_proof: Array, fewest: int) -> Array:
    """The runs of one value in which enough blocks prove a fault. It lasts while the robot rests."""
    runs = np.cumsum(~(is_constant & is_as_before))
    return np.asarray(is_constant & (np.bincount(runs, is_constant & is_proof) >= fewest)[runs])


def _clipping(table: Table, sensor: str, works: Array) -> Observation | None:
    """Far more spans reach an axis's extreme than share any other value, as coarse digits make them do."""
    peaks = np.maximum(table.highest[:, SENSORS[sensor]], -table.lowest[:, SENSORS[sensor]])
    peaks[~works[table.block]] = 0
    ranges = (table.highest - table.lowest)[:, SENSORS[sensor]]
    limits, is_clipped = peaks.max(axis=0), np.zeros(len(table), bool)
    is_extreme = (peaks == limits) & (limits > _LOWEST_RANGE[sensor])
    for axis in np.flatnonzero(is_extreme.sum(axis=0) > FEWEST_BLOCKS):
        values, counts = np.unique(peaks[peaks[:, axis] > 0.8 * limits[axis], axis], return_counts=True)
        has_noise = _is_noisy(table.blocks)[:, SENSORS[sensor]][:, axis].sum() >= FEWEST_BLOCKS
        is_piled_up = counts[-1] > 3 * counts[:-1].max(initial=0) + counts[-4:-1].sum()
        if len(values) == 1:
            is_piled_up = median(ranges[is_extreme[:, axis], axis]) > limits[axis] / 2
        is_clipped |= is_extreme[:, axis] & (has_noise and is_piled_up)
    if not is_clipped.any():
        return None
    return Observation.of(
        table.blocks.time[np.unique(table.block[is_clipped])], float(peaks[is_clipped].max())
    )


def holding(blocks: Table) -> tuple[float, float] | None:
    """The rates of new readings and of samples, where most samples only repeat both vectors."""
    # Coarse digits repeat too, but by chance, and not at a steady pace.
    is_held = (blocks.readings > 0) & (blocks.readings < blocks.sent / 2) & (blocks.variance > 0).all(axis=1)
    if np.count_nonzero(is_held) < max(FEWEST_BLOCKS, len(blocks) / 5):
        return None
    readings, sent, seconds = (each[is_held].sum() for each in (blocks.readings, blocks.sent, blocks.seconds))
    is_regular = median(np.abs(blocks.readings - blocks.seconds * readings / seconds)[is_held]) <= 1
    return (float(readings / seconds), float(sent / seconds)) if is_regular else None


def find_rest(blocks: Table, moves: Array | None, *, has_orientation: bool) -> Array:
    """(B,) True where both sensors are steady and calm, and nothing shows a turn or a drive.

    `moves` is 1 where odometry or GPS shows motion, 0 where it shows none, and else NaN.
    """
    means = np.nan_to_num(blocks.mean).reshape(-1, 2, 3)
    white, deviation = (
        np.nan_to_num(each).reshape(-1, 2, 3).max(axis=2) for each in (blocks.white, np.sqrt(blocks.variance))
    )
    rate, force = lengths(means).T
    units = np.column_stack((np.ones(len(blocks)), force))
    chance = 4 * white / np.sqrt(blocks.count)[:, None]
    is_steady = (lengths(np.diff(means, axis=0)) <= (units * _STEADY + chance)[1:]).all(axis=1)
    is_calm = (deviation <= 3 * white + 5 * units * _STEADY).all(axis=1)
    rests = is_calm & np.append(is_steady, True) & np.append(True, is_steady) & (rate < LIMITS.largest_bias)

    # Driving shakes both sensors, whereas a fault makes only one noisy.
    vibrates = (white > units * _VIBRATION).all(axis=1) & (white[:, 0] > rate / 5)
    is_moving = vibrates | _banks(means[:, 0], means[:, 1])
    if has_orientation:
        is_moving |= np.minimum(blocks.turn, rate) > LIMITS.resting
    if moves is not None:
        is_moving = np.where(np.isnan(moves), is_moving, moves > 0)
    steady_rates, rests = np.sort(rate[rests]), rests & ~is_moving
    if np.count_nonzero(rests) < FEWEST_BLOCKS:
        return np.zeros(len(blocks), bool)
    # A bias does not go away, so a steady reading above the slowest ones is a turn.
    is_slow = rate < steady_rates[FEWEST_BLOCKS - 1] + LIMITS.resting + chance[:, 0]
    if has_orientation:
        is_slow |= blocks.turn < LIMITS.resting
    return np.asarray(rests & is_slow)


def measure_bias(readings: Array, needs: str) -> Quantity:
    """From the gyro's (R, 3) readings at rest. If those change, the smallest are the sound ones."""
    sizes = lengths(readings)
    if len(sizes) >= FEWEST_BLOCKS and np.ptp(sizes) > LIMITS.moving:
        readings = readings[sizes < np.sort(sizes)[FEWEST_BLOCKS - 1] + LIMITS.moving]
    return typical(readings, needs)


def _banks(gyro: Array, force: Array) -> Array:
    """In a steady turn the force is more than gravity, and its part along the turn's axis is gravity."""
    along = np.abs(np.einsum("ij,ij->i", gyro, force)) / lengths(gyro)
    is_vertical = np.abs(along / GRAVITY - 1) < LIMITS.gravity_share[0] / 2
    return np.asarray(is_vertical & (lengths(force) > 1.04 * GRAVITY) & (lengths(gyro) > LIMITS.resting))


def find_freezing(table: Table, usable: Array, bias: Quantity) -> tuple[Array, Observation | None]:
    """The blocks in which the quaternion stays the same while the gyro turns, and by how far."""
    blocks = table.blocks
    rates = np.where(usable, lengths(blocks.gyro - (bias.value if isinstance(bias, Estimate) else 0)), 0)
    stays = table.block_means(table.turn[:, None])[:, 0] < _SAME_QUATERNION
    turns = rates > 2 * LIMITS.moving
    is_frozen = _runs_with(stays, np.append(False, stays[:-1]), turns, 2)
    turn = float((rates * blocks.seconds)[is_frozen & turns].sum())
    return is_frozen, Observation.of(blocks.time[is_frozen], turn) if is_frozen.any() else None


def refresh_seconds(table: Table) -> float:
    """For how long the quaternion or the readings usually stay the same while the sensor turns."""
    turns = (np.fmax(table.blocks.turn, 0) > LIMITS.moving)[table.block]
    changes = min(np.count_nonzero(turns & (table.turn > _SAME_QUATERNION)), table.readings[turns].sum())
    seconds = table.seconds[turns].sum()
    is_held = 0 < changes < 0.9 * np.count_nonzero(turns)
    return float(seconds / changes if is_held else table.seconds.sum() / table.count.sum())


def measure_noise(table: Table, sensor: str, works: Array, at_rest: Array, limit: float) -> Noise:
    """`limit` is that of white noise in motion. A force may vibrate smoothly by three times as much."""
    blocks, axes = table.blocks, SENSORS[sensor]
    white, deviation = blocks.white[:, axes].max(axis=1), np.sqrt(blocks.variance[:, axes].max(axis=1))
    fast = np.sqrt(table.block_means(table.variance[:, axes]).max(axis=1))
    # Quick motion is neither, and changes the readings from span to span too.
    rough = np.where(white > deviation / 2, white, 0)
    if sensor == "accel":
        rough = np.maximum(rough, np.where(fast > 0.85 * deviation, fast / 3, 0))
    # Sampled slowly, any motion looks like noise.
    rough[blocks.count < _SLOWEST_FOR_NOISE_HZ * blocks.seconds] = 0
    is_of_rest = int(np.count_nonzero(works & at_rest)) >= FEWEST_BLOCKS
    noises = np.sort(deviation[works & at_rest] if is_of_rest else white[works])
    calmest = float(noises[len(noises) // 4]) if len(noises) >= FEWEST_BLOCKS else None
    if seen := excess(blocks.time[works], rough[works], limit):
        seen = seen._replace(size=float(median(deviation[works & (rough > limit)])))
    return Noise(calmest, is_of_rest, seen)
