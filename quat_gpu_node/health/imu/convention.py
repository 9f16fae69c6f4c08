"""The verdict on an IMU's conventions: they agree, a mistake is named, it is left open, or nothing fits.

For each way to read the quaternion, the gyro's axes, scale and bias and the accelerometer's axes are
fitted. The tolerances grow while the force stays above 1 g, as in a banked turn. Advice holds every value
of `order`, `invert` and `convention` that the topic needs.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health.imu.explanations import FRD, Explanation, rarities
from quat_gpu_node.health.imu.fit import (
    ALL_AXES,
    RIGHT_AXES,
    GravityFit,
    GyroFit,
    is_in_degrees,
)
from quat_gpu_node.health.imu.interpretations import Interpretation, interpretations_beside
from quat_gpu_node.health.status import Level
from quat_gpu_node.health.thresholds import LIMITS

_GYRO_FITS, _GYRO_IS_WRONG = LIMITS.gyro_miss
_GYRO_SLACK = math.radians(3)
_CLOSE_TILT = math.radians(2)
_FEWEST_WINDOWS_TO_DOUBT = 7
"""A brief disagreement that nothing explains is a manoeuvre, or a filter that is settling."""
_HYSTERESIS = 0.8
_PER_MISTAKE, _TO_CONVICT, _AS_GOOD = 0.5, 0.4, 0.5
"""In the logarithm of the errors: the price of a mistake, the further gain that shows one, and a tie."""
_RAREST_SINGLE = 1.95
_RARER_ORDER = 1.7
_MOST_SUSPECTS = 6
_FEWEST_WINDOWS_TO_WEIGH = 8
"""Over fewer, a climb or a dive looks like a change of gravity."""


class ComparableWindows(NamedTuple):
    """The windows in which the orientation can be compared with each of the two sensors."""

    turning: Array
    rest_bias: Array | None
    with_gravity: Array
    gravity: float
    up: Array


@dataclass(frozen=True)
class Verdict:
    numbers: dict[str, float] = field(default_factory=dict)
    """The disagreement under the present settings."""
    after: dict[str, float] = field(default_factory=dict)
    """What is left under the first suspect."""
    suspects: tuple[Explanation, ...] = ()
    """The explanations that fit best, the likeliest first. Empty if none beats the settings."""
    level: Level = Level.OK
    """The level at which the suspects are reported."""
    unexplained: Level | None = None
    """The level of a disagreement that is left."""
    has_gravity: bool = False
    has_turned: bool = False
    has_a_level_axis: bool = False
    unturned_axes: str = ""
    gyro_scale: float | None = None
    gyro_bias: Array | None = None
    vertical_force: float | None = None

    @property
    def is_alarm(self) -> bool:
        return bool(self.suspects or self.unexplained)

    def state(self, own: Explanation) -> str:
        if self.suspects:
            first, *others = sorted(self.suspects, key=lambda each: each.z_down == own.z_down)
            is_shown = self.has_gravity and self.has_turned and all(o.is_twin_of(first, own) for o in others)
            # The sign of an axis shows only once gravity has had a part along it.
            is_swapped = tuple(map(abs, first.accel_axes)) != RIGHT_AXES
            is_shown &= not (self.has_a_level_axis and is_swapped and first.accel_axes != first.gyro_axes)
            return "wrong" if is_shown else "undecided"
        if self.unexplained:
            return "unexplained"
        return "consistent" if self.has_gravity and self.has_turned else "unchecked"


class _FitIndex(NamedTuple):
    """The index of one explanation in the gyro's fit and the gravity fit."""

    reading: int
    scaled: int
    z_down: int
    gyro_axes: int
    accel_axes: int


class _Fits:
    """Both fits of some interpretations. One is None where there is too little evidence."""

    def __init__(
        self,
        device: Device,
        evidence: ComparableWindows,
        own: Explanation,
        readings: tuple[Interpretation, ...],
        tolerance: float,
    ) -> None:
        self.own, self.readings, self.allowed_tilt = own, readings, tolerance
        self.gyro = self.gravity = None
        if len(evidence.turning) >= LIMITS.fewest_windows:
            self.gyro = GyroFit(device, evidence.turning, readings, evidence.rest_bias)
        if len(evidence.with_gravity) >= LIMITS.fewest_windows:
            self.gravity = GravityFit(device, evidence.with_gravity, readings, evidence.up, evidence.gravity)
            self.allowed_tilt += self.gravity.leeway
            # A world that is not level, or has Z down, is in order once world_rpy_deg says so.
            tilts = self.gravity.tilt[0, int(own.z_down)]
            tilts[0] = min(tilts[0], self.gravity.stated_tilt)
        self.has_turned = bool(self.gyro and self.gyro.has_turned)
        self.as_set = _FitIndex(0, 0, int(own.z_down), 0, 0)

    def tilt(self, of: _FitIndex) -> float:
        return float(self.gravity.tilt[of.reading, of.z_down, of.accel_axes]) if self.gravity else math.nan

    def miss(self, of: _FitIndex) -> tuple[float, float]:
        """The gyro's mean miss, and the orientation's mean turn, in rad/s."""
        if not self.gyro:
            return math.nan, math.nan
        return float(self.gyro.miss[of.reading, of.scaled, of.gyro_axes]), float(self.gyro.turn[of.reading])

    def is_beyond_doubt(self) -> bool:
        """Whether the settings fit so well that no search could beat them."""
        tilt, (miss, turn) = self.tilt(self.as_set), self.miss(self.as_set)
        if not (self.gyro and self.has_turned):
            return not tilt > _HYSTERESIS * self.allowed_tilt
        is_best = self.gyro.misfit[0, 0, 0] < self.gyro.misfit.min() + _PER_MISTAKE
        tilt -= self.gravity.tilt_of_turns if self.gravity else 0.0
        return bool(is_best and miss < 0.2 * turn and not tilt > _CLOSE_TILT)

    def search(self, slack: float) -> list[_FitIndex]:
        """The likeliest choice, then those that fit as well and are about as simple."""
        count, axes = len(self.readings), len(ALL_AXES)
        gyro, gravity = np.zeros((count, 2, axes), np.float32), np.zeros((count, 2, axes), np.float32)
        gyro[:, 1], windows = np.inf, []
        if self.gyro and self.has_turned:
            fits = self.gyro.miss < _GYRO_FITS * self.gyro.turn[:, None, None]
            fits[:, 1] &= self.gyro.may_scale[:, None]
            gyro = np.where(fits, self.gyro.misfit, np.inf)
            # One sensor that nothing explains must not hide a mistake in the other.
            gyro[0, 0, 0] = self.gyro.misfit[0, 0, 0] + 2 * _PER_MISTAKE * (not fits[0, 0, 0])
            windows.append(self.gyro.windows)
        if self.gravity:
            fits, misfit = self.gravity.tilt < slack * self.allowed_tilt, self.gravity.misfit
            gravity = np.where(fits, misfit, np.inf)
            own = 0, self.as_set.z_down, 0
            gravity[own] = misfit[own] + 2 * _PER_MISTAKE * (not fits[own])
            windows.append(self.gravity.windows)

        of_readings, of_axes = rarities(self.own, self.readings)
        rows, scaled = np.nonzero(np.isfinite(gyro.min(axis=2) + gravity.min(axis=(1, 2))[:, None]))
        misfits = gyro[rows, scaled][:, None, :, None] + gravity[rows][:, :, None, :]
        rarity = (of_readings[rows] + scaled.astype(np.float32))[:, None, None, None] + of_axes
        # Among so many explanations, one fits a few windows by chance.
        caution = slack * (1 + LIMITS.fewest_windows / min(windows))
        costs = misfits + caution * (_PER_MISTAKE * rarity + np.float32(_TO_CONVICT) * (rarity > 0))
        best = int(costs.argmin())
        # Any other single mistake is a rival. Most combinations equal some rarer one in every motion.
        rarest = max(rarity.flat[best] + 0.3, _RAREST_SINGLE if rarity.flat[best] else 0)
        gyro_axes = ALL_AXES[np.unravel_index(best, costs.shape)[2]]
        if gyro_axes not in (RIGHT_AXES, FRD) or (rarity.flat[best] and not self.has_turned):
            # Wrong axes of the gyro, or no gyro, leave it open how the quaternion's own axes are ordered.
            rarest = rarity.flat[best] + _RARER_ORDER
        tied = np.flatnonzero((misfits < misfits.flat[best] + _AS_GOOD) & (rarity < rarest))
        tied = tied[np.argsort(costs.ravel()[tied], kind="stable")]
        row, *rest = np.unravel_index(tied, costs.shape)
        return [_FitIndex(*each) for each in np.stack((rows[row], scaled[row], *rest), axis=1).tolist()]

    def explanation(self, of: _FitIndex) -> Explanation:
        scale = self.gyro.scale[of.reading, of.scaled] if self.gyro else 1.0
        axes = ALL_AXES[of.gyro_axes], ALL_AXES[of.accel_axes]
        return Explanation(self.readings[of.reading], bool(of.z_down), *axes, is_in_degrees(scale))


def judge(
    device: Device, evidence: ComparableWindows, own: Explanation, tolerance_deg: float, before: Verdict
) -> Verdict:
    """Judge the convention against `own`, which the settings give. Clearing an alarm takes a better fit."""
    tolerance, slack = math.radians(tolerance_deg), _HYSTERESIS if before.is_alarm else 1.0
    fits = _Fits(device, evidence, own, (own.interpretation,), tolerance)
    choices = [fits.as_set]
    if not fits.is_beyond_doubt():
        fits = _Fits(device, evidence, own, interpretations_beside(own.interpretation), tolerance)
        choices = fits.search(slack)
    flu_vectors = own._replace(gyro_axes=FRD, accel_axes=FRD)
    with_flu = [c for c in choices if own.z_down and fits.explanation(c) == flu_vectors and fits.has_turned]
    choices = with_flu or choices
    best = choices[0]
    tilt, (miss, turn) = fits.tilt(best), fits.miss(best)
    as_set = _numbers(fits.tilt(fits.as_set), fits.gyro.own_miss if fits.gyro else math.nan)
    suspects = _simplest(map(fits.explanation, choices), own)
    is_plain = fits.tilt(fits.as_set) > max(LIMITS.plain_tilt, fits.allowed_tilt)
    is_shown = bool(fits.gravity and fits.has_turned)
    may_doubt = is_plain or max(len(evidence.turning), len(evidence.with_gravity)) >= _FEWEST_WINDOWS_TO_DOUBT
    unexplained = _level_of_the_rest(fits, best, tolerance, slack) if may_doubt else None
    if unexplained is None and is_shown and not suspects and tilt > tolerance / 2:
        unexplained = Level.OK
    verdict = Verdict(
        as_set,
        _numbers(tilt, miss),
        suspects if is_shown or may_doubt else (),
        Level.ERROR if is_plain or fits.has_turned else Level.WARN,
        unexplained,
        has_gravity=bool(fits.gravity),
        has_turned=fits.has_turned,
    )
    if fits.gravity and fits.gravity.windows >= _FEWEST_WINDOWS_TO_WEIGH and tilt < fits.allowed_tilt:
        verdict = replace(verdict, vertical_force=fits.gravity.vertical_force(best.reading, best.accel_axes))
    if (gyro := fits.gyro) and gyro.has_turned and miss < _GYRO_FITS * turn:
        verdict = replace(
            verdict,
            unturned_axes="".join(compress("xyz", ~gyro.turned_about)),
            gyro_scale=float(gyro.scale[best.reading, best.scaled]),
            gyro_bias=gyro.bias(best.reading, best.scaled, best.gyro_axes),
        )
    return verdict


def _simplest(fitting: Iterable[Explanation], own: Explanation) -> tuple[Explanation, ...]:
    """The explanations with no more mistakes than the first. Empty if the settings are among them."""
    by_mistakes: dict[tuple[str, ...], Explanation] = {}
    for explanation in fitting:
        mistakes = explanation.mistakes(own)
        if len(mistakes) <= len(next(iter(by_mistakes), mistakes)):
            by_mistakes.setdefault(mistakes, explanation)
    return () if () in by_mistakes else tuple(by_mistakes.values())[:_MOST_SUSPECTS]


def _level_of_the_rest(fits: _Fits, best: _FitIndex, tolerance: float, slack: float) -> Level | None:
    """The level of the disagreement that the best explanation leaves; None if that is allowed."""
    tilt, (miss, turn) = fits.tilt(best), fits.miss(best)
    allowed_miss = _GYRO_FITS * turn + _GYRO_SLACK
    if tilt > fits.allowed_tilt + tolerance or miss > max(_GYRO_IS_WRONG * turn, allowed_miss):
        return Level.ERROR
    return Level.WARN if tilt > slack * fits.allowed_tilt or miss > slack * allowed_miss else None


def _numbers(tilt: float, miss: float) -> dict[str, float]:
    found = {"gravity_error_deg": tilt, "gyro_error_deg": miss}
    return {name: math.degrees(value) for name, value in found.items() if math.isfinite(value)}
