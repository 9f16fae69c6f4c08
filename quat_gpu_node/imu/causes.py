"""Which mistakes explain that the orientation disagrees with the gyro or with gravity.

A cause passes if both disagreements are gone under its remedy, and neither another remedy nor a free matrix
fits clearly better. Of those, the ones with the fewest mistakes are named.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.imu.estimate import is_clearly_worse, lasting, lengths, median
from quat_gpu_node.imu.limits import LIMITS
from quat_gpu_node.imu.orientation import SAME_MISS, Motion, Reading, Turns, tilts_from
from quat_gpu_node.imu.remedies import (
    ALL_AXES,
    FRD,
    MATRICES,
    NEGATED,
    RIGHT_AXES,
    Axes,
    Cause,
    axes_in_words,
    undoing,
)
from quat_gpu_node.imu.steps import Steps
from quat_gpu_node.imu.table import GRAVITY
from quat_gpu_node.settings import Settings

DEGREES = math.degrees(1)
_MOST_CAUSES = 4
_SAME_TILT = math.radians(2)
_SAME_SHARE = 0.05
"""Of the turn. The axes of a sound gyro differ in scale and direction by less."""
_WORDS = {
    "wxyz": "the quaternion is stored as w, x, y, z",
    "xyzw": "the quaternion is stored as x, y, z, w",
    "inverse": "the quaternion is the inverse rotation",
    "not_inverse": "the quaternion is not the inverse rotation",
    "ned_frd": "the sensor is NED/FRD",
    "enu_flu": "the sensor is ENU/FLU",
    "ned_orientation": "only the orientation is NED/FRD",
    "frd_vectors": "the gyro and accelerometer are FRD",
    "sensor_axes": "in both the gyro and the accelerometer, {gyro}",
    "gyro_axes": "the gyro's {gyro}",
    "accelerometer_axes": "the accelerometer's {accel}",
    "negated_accelerometer": "the accelerometer is negated",
    "gyro_in_degrees": "the gyro is in degrees per second",
    "gyro_scale": "the gyro reads {scale:.3g} times the turn",
    "accel_bias": "the accelerometer has an offset of {offset:.1f} m/s²",
}
_OF_THE_QUATERNION = {"wxyz", "xyzw", "inverse", "not_inverse", "ned_frd", "enu_flu", "ned_orientation"}
_WRONG_ORIENTATION = Cause(("orientation",), "the orientation is built wrongly", {})


class Witness(NamedTuple):
    """What odometry or GPS says of the same body."""

    name: str = ""
    moves: Array | None = None
    """For each block: 1 in motion, 0 while it stands, and NaN where that is unknown."""
    turns_alike: bool | None = None
    """Whether it turns the same way as the orientation's yaw."""
    turns_as_far: bool = False


@dataclass(frozen=True)
class Comparison:
    """An IMU's orientation, and what it is compared with."""

    motion: Motion
    z_down: bool
    turns: Turns | None
    weighed: Array
    """The blocks in which gravity shows."""
    gravity: float
    leeway: Array
    """(B,) the tilt that a delay explains."""
    tolerance: float
    """The tilt that a remedy may leave."""

    def tilts(self, forces: Array, z_down: bool) -> Array:
        up = np.array([0, 0, -1 if z_down else 1])
        return tilts_from(up, forces[..., self.weighed, :], self.gravity, self.leeway[self.weighed])


class _Fit(NamedTuple):
    """A correction of one sensor, and the misses that it leaves, by axis and block."""

    misses: Array
    axes: Axes = RIGHT_AXES
    scale: float = 1.0
    offset: Array = np.zeros(3)


class _Explanation(NamedTuple):
    motion: Motion
    z_down: bool
    gyro: _Fit
    accel: _Fit


def find_causes(compared: Comparison, settings: Settings, witness: Witness) -> Steps[tuple[Cause, ...]]:
    own, table = compared.motion.reading, compared.motion.table
    readings = dict.fromkeys([own, *map(Reading._make, product(("xyzw", "wxyz"), (False, True)))])
    motions = [Motion(table, reading) for reading in readings]
    free = _misses_of_a_free_matrix(compared.turns, motions)
    passing: list[_Explanation] = []
    for motion in motions:
        yield
        passing += _explanations(compared, motion, free)
    passing = [each for each in passing if _suits(each, compared, witness.turns_alike)]
    passing = [each for each in passing if not any(_is_worse(each, other) for other in passing)]
    causes = [_cause(each, compared, settings) for each in passing]
    # Beside another mistake, other axes in both sensors would explain any order of the four numbers.
    causes = [cause for cause in causes if len(cause.mistakes) < 2 or not _moves_both_sensors(cause)]
    fewest = min((len(cause.mistakes) for cause in causes), default=0)
    # Some pair of mistakes fits any single relation.
    if not fewest or (fewest > 1 and not (compared.turns and len(compared.weighed))):
        return ()
    causes = [cause for cause in causes if len(cause.mistakes) == fewest]
    causes.sort(key=lambda cause: len(set(cause.mistakes) - _OF_THE_QUATERNION))
    if _may_be_the_orientation(causes, compared, witness):
        return (*causes[: _MOST_CAUSES - 1], _WRONG_ORIENTATION)
    return tuple(causes[:_MOST_CAUSES])


def _moves_both_sensors(cause: Cause) -> bool:
    return "sensor_axes" in cause.mistakes or {"gyro_axes", "accelerometer_axes"} <= set(cause.mistakes)


def _explanations(compared: Comparison, motion: Motion, free: Array) -> Iterator[_Explanation]:
    """Under one reading the two sensors are fitted apart, so that a fault of one hides none of the other."""
    if not (of_gyro := _gyro_fits(compared.turns, motion, free)):
        return
    forces = motion.forces(MATRICES)
    for z_down in (compared.z_down, not compared.z_down) if len(compared.weighed) else (compared.z_down,):
        of_accel = _accel_fits(compared, motion, forces, z_down)
        pairs = [*product(_simplest(of_gyro), _simplest(of_accel))]
        alike = [
            (gyro, accel)
            for gyro, accel in product(of_gyro, of_accel)
            if gyro.axes == accel.axes != RIGHT_AXES
        ]
        alike.sort(key=lambda pair: pair[0].axes != FRD)
        pairs += [pair for pair in alike[:1] if not any(pair[0] is g and pair[1] is a for g, a in pairs)]
        yield from (_Explanation(motion, z_down, gyro, accel) for gyro, accel in pairs)


def _simplest(fits: list[_Fit]) -> list[_Fit]:
    """A second one shows that the motion leaves the axes open."""
    return fits[:1] if fits and fits[0].axes == RIGHT_AXES and not fits[0].offset.any() else fits[:2]


def _gyro_fits(turns: Turns | None, motion: Motion, free: Array) -> list[_Fit]:
    if not turns:
        return [_Fit(np.zeros((1, 1)))]
    rates = motion.rates[turns.rows]
    scale = float(median(lengths(turns.gyro) / np.maximum(lengths(rates), 1e-9)))
    if abs(scale / DEGREES - 1) < LIMITS.gyro_miss[0]:
        scale = DEGREES
    elif abs(math.log(scale or 1)) < LIMITS.gyro_miss[0] / 2:
        scale = 1.0
    on_axes = np.einsum("aij,tj->ati", MATRICES, rates)
    misses = np.maximum(turns.errors(on_axes, scale) - turns.pull, 0)
    passes = lasting(turns.shares(on_axes, scale)).max(axis=1) <= LIMITS.gyro_miss[0]
    passes &= ~is_clearly_worse(misses - _SAME_SHARE * lengths(rates), free / scale, SAME_MISS).any(axis=1)
    return [_Fit(misses[each], ALL_AXES[each], scale) for each in _not_worse(misses, passes, SAME_MISS)]


def _misses_of_a_free_matrix(turns: Turns | None, motions: list[Motion]) -> Array:
    """(3, T) in the gyro's units, under the reading that then fits best."""
    if not turns or len(turns.rows) < 12:
        return np.full(1, 1e9)
    designs = [np.column_stack((each.rates[turns.rows], np.ones(len(turns.rows)))) for each in motions]
    fits = (design @ np.linalg.lstsq(design, turns.gyro, rcond=None)[0] for design in designs)
    return np.asarray(min((np.abs(fit - turns.gyro).T for fit in fits), key=np.sum))


def _accel_fits(compared: Comparison, motion: Motion, forces: Array, z_down: bool) -> list[_Fit]:
    if not len(compared.weighed):
        return [_Fit(np.zeros((1, 1)))]
    tilts = compared.tilts(forces, z_down)
    worst = lasting(tilts).max(axis=1)
    # Among so many axes, some take a little off any other fault.
    passes = (worst <= compared.tolerance) & ((worst < worst[0] / 3) | (worst[0] <= compared.tolerance))
    tilts = tilts[:, None]
    fits = [_Fit(tilts[each], ALL_AXES[each]) for each in _not_worse(tilts, passes, _SAME_TILT)]
    fits.sort(key=lambda fit: (fit.axes != RIGHT_AXES, fit.axes != NEGATED))
    if passes[0] or (motion.reading, z_down) != (compared.motion.reading, compared.z_down):
        return fits
    errors = motion.table.blocks.accel - motion.world_z * (-GRAVITY if z_down else GRAVITY)
    offset = median(errors[compared.weighed])
    left = compared.tilts(motion.force - motion.table.block_means(motion.attitude @ offset), z_down)
    if lengths(offset) < LIMITS.largest_offset and lasting(left).max() <= compared.tolerance / 3:
        fits.append(_Fit(left[None], offset=offset))
    return fits


def _not_worse(misses: Array, passes: Array, slack: float) -> list[int]:
    best = misses[np.where(passes, misses.mean(axis=(1, 2)), np.inf).argmin()]
    return [int(each) for each in np.flatnonzero(passes & ~is_clearly_worse(misses, best, slack).any(axis=1))]


def _is_worse(one: _Explanation, other: _Explanation) -> bool:
    """In one relation, and no better in the other."""
    worse, better = (
        is_clearly_worse(a.gyro.misses, b.gyro.misses, SAME_MISS).any()
        or is_clearly_worse(a.accel.misses, b.accel.misses, _SAME_TILT).any()
        for a, b in ((one, other), (other, one))
    )
    return bool(worse and not better)


def _suits(explanation: _Explanation, compared: Comparison, turns_alike: bool | None) -> bool:
    """Whether the yaw then turns the same way as the witness does."""
    if turns_alike is None or not compared.turns:
        return True
    now, then = (
        np.einsum("ij,ij->i", each.motion.rates, each.motion.world_z)[compared.turns.rows]
        * (-1 if each.z_down else 1)
        for each in (compared, explanation)
    )
    likeness = now @ then / (lengths(now) * lengths(then))
    return not likeness * (1 if turns_alike else -1) < -0.9


def _cause(explanation: _Explanation, compared: Comparison, settings: Settings) -> Cause:
    motion, z_down, gyro, accel = explanation
    own, (order, invert) = compared.motion.reading, motion.reading
    mistakes: list[str] = []
    if order != own.order:
        mistakes.append(order)
    if invert != own.invert:
        mistakes.append("inverse" if invert else "not_inverse")
    # The advice is whole by itself, so it repeats what is rightly set.
    convention = "ned_frd" if z_down else "enu_flu"
    is_needed = {
        "order": "wxyz" in (order, own.order),
        "invert": invert or own.invert,
        "convention": z_down or compared.z_down,
    }
    needed = zip(is_needed, (order, invert, convention), strict=True)
    changes: dict[str, object] = {name: value for name, value in needed if is_needed[name]}
    if gyro.axes == accel.axes == FRD:
        mistakes.append("ned_orientation" if z_down else "frd_vectors")
    else:
        mistakes += [convention] if z_down != compared.z_down else []
        mistakes += _of_the_axes(gyro.axes, accel.axes)
    mistakes += of_the_scale(gyro.scale)
    mistakes += ["accel_bias"] if accel.offset.any() else []
    changes |= undoing(settings, "gyro", gyro.axes, gyro.scale)
    changes |= undoing(settings, "accel", accel.axes, offset=accel.offset)
    return worded(mistakes, changes, gyro.axes, accel.axes, gyro.scale, float(lengths(accel.offset)))


def _of_the_axes(gyro: Axes, accel: Axes) -> Iterator[str]:
    if gyro != RIGHT_AXES:
        yield "sensor_axes" if gyro == accel else "gyro_axes"
    if accel not in (RIGHT_AXES, gyro):
        yield "negated_accelerometer" if accel == NEGATED else "accelerometer_axes"


def of_the_scale(scale: float) -> list[str]:
    return [] if scale == 1 else ["gyro_in_degrees" if scale == DEGREES else "gyro_scale"]


def worded(
    mistakes: list[str],
    changes: dict[str, object],
    gyro: Axes,
    accel: Axes,
    scale: float,
    offset: float = 0.0,
) -> Cause:
    facts = {"gyro": axes_in_words(gyro), "accel": axes_in_words(accel), "scale": scale, "offset": offset}
    return Cause(tuple(mistakes), " and ".join(_WORDS[name].format(**facts) for name in mistakes), changes)


def _may_be_the_orientation(causes: list[Cause], compared: Comparison, witness: Witness) -> bool:
    """An orientation can be wrong in endless ways. Only the other two parts can rule that out."""
    mistakes = {name for cause in causes for name in cause.mistakes} - {"gyro_in_degrees"}
    if not mistakes:
        return False
    is_compound = len({"wxyz", "inverse", "ned_frd", "ned_orientation"}.intersection(causes[0].mistakes)) > 1
    if (
        is_compound
        or mistakes & {"frd_vectors", "sensor_axes"}
        or not (compared.turns and len(compared.weighed))
    ):
        return True
    is_vouched_for = witness.turns_as_far if "gyro_scale" in mistakes else witness.turns_alike
    if mistakes <= _OF_THE_QUATERNION or (is_vouched_for and "accel_bias" not in mistakes):
        return False
    return not has_tilted(compared.motion.table.blocks.accel[compared.weighed])


def has_tilted(forces: Array) -> bool:
    """Whether the direction of (B, 3) forces varies enough for gravity to show turns about every axis."""
    ups = forces / lengths(forces)[:, None]
    return bool(len(ups) and median(lengths(ups - median(ups))) > LIMITS.tilted)
