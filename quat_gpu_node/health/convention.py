"""The verdict on an IMU's conventions: they agree, a mistake is named, it is left open, or nothing fits."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from quat_gpu_node.columns import Array
from quat_gpu_node.health.evidence import Evidence
from quat_gpu_node.health.explanations import Explanation, advise, explanations_beside, remedy
from quat_gpu_node.health.status import Finding, Level

_FEWEST_WINDOWS = 2.5
_FEWEST_WINDOWS_TO_DOUBT = 8
"""A brief disagreement that nothing explains is a manoeuvre, or a filter that is settling."""
_LEAST_TURN = math.radians(30)
_GYRO_FITS, _GYRO_IS_WRONG = 0.45, 0.7
"""As shares of the turn, which is the miss of a gyro of zero."""
_GYRO_BIAS = math.radians(3)
_PLAINLY_TILTED = math.radians(45)
_CLEAR_TILT, _CLEAR_SHARE = math.radians(2), 0.05
_HYSTERESIS = 0.8
_TO_TELL = "tilt the sensor by 30° or more about each of its axes, and turn it"
_TURN_LEFT = "No motion tells those apart, but yaw should rise in a left turn: if it falls, use the setting"


@dataclass(frozen=True)
class Verdict:
    state: str = "unchecked"
    """`unchecked`, `consistent`, `wrong`, `undecided` or `unexplained`."""
    finding: Finding | None = None
    numbers: dict[str, float] = field(default_factory=dict)

    @property
    def blames_gyro_unit(self) -> bool:
        return bool(self.finding and any("gyro_in_degrees" in item.mistakes for item in self.finding.advice))


class _Scores:
    """Means in radians, for each of `explanations_beside`. They are NaN without enough evidence."""

    def __init__(self, evidence: Evidence, own: Explanation) -> None:
        self.explanations = explanations_beside(own)
        self.own = self.explanations.index(own)
        gravity_windows = evidence.gravity_windows if evidence.gravity_windows > _FEWEST_WINDOWS else math.nan
        gyro_windows = np.where(evidence.gyro_windows > _FEWEST_WINDOWS, evidence.gyro_windows, np.nan)
        tilt, miss, share, turn = np.empty((4, len(evidence.tilt), 2, 2, 2))
        tilt[:] = evidence.tilt[:, :, :2, None] / gravity_windows
        miss[:] = (evidence.miss / gyro_windows)[:, :, None]
        turn[:] = (evidence.turn / gyro_windows)[:, None, None]
        share[:] = np.where(evidence.turn[:, None, None] > _LEAST_TURN, miss / turn, np.nan)
        self.tilt, self.miss, self.share, self.turn = (each.ravel() for each in (tilt, miss, share, turn))
        # A world that is not level, or has Z down, is in order once world_rpy_deg says so.
        self.tilt[self.own] = min(self.tilt[self.own], evidence.tilt[0, 0, 2] / gravity_windows)
        self.leeway = evidence.leeway / gravity_windows

    def numbers(self, row: int, suffix: str = "") -> dict[str, float]:
        found = {"gravity_error_deg": self.tilt[row], "gyro_error_deg": self.miss[row]}
        return {name + suffix: math.degrees(value) for name, value in found.items() if not math.isnan(value)}

    def beats(self, rows: Array, other: int, allowed_tilt: float) -> Array:
        """Which rows are clearly better by one measure, and no worse by the other."""
        tilt, miss = self.tilt[rows], self.miss[rows]
        better_tilt = self.tilt[other] > 2 * tilt + _CLEAR_TILT
        better_gyro = self.miss[other] > 1.5 * miss + _CLEAR_SHARE * self.turn[rows]
        no_worse = (tilt < 1.2 * self.tilt[other] + _CLEAR_TILT) & ~(miss > 1.2 * self.miss[other])
        far_off = self.tilt[other] > allowed_tilt
        twice_the_miss = self.share[other] > 2 * self.share[rows] + 4 * _CLEAR_SHARE
        beats: Array = no_worse & ((better_tilt & (better_gyro | far_off)) | twice_the_miss)
        return beats


def judge(topic: str, evidence: Evidence, own: Explanation, tolerance_deg: float, before: Verdict) -> Verdict:
    """`own` is what the settings say. A verdict `before` that was an alarm takes more to clear."""
    scores = _Scores(evidence, own)
    row, numbers = scores.own, scores.numbers(scores.own)
    allowed_tilt = math.radians(tolerance_deg) + scores.leeway
    strictness = _HYSTERESIS if before.finding and before.finding.level else 1.0
    tilted = scores.tilt[row] > strictness * allowed_tilt
    astray = scores.miss[row] > strictness * (_GYRO_IS_WRONG * scores.turn[row] + _GYRO_BIAS)

    fitting = np.flatnonzero((scores.tilt < allowed_tilt) & (scores.share < _GYRO_FITS))
    better = fitting if tilted or astray else fitting[scores.beats(fitting, row, allowed_tilt)]
    if len(better := better[better != row]):
        best = [other for other in better.tolist() if not scores.beats(better, other, allowed_tilt).any()]
        clear = scores.beats(better, row, strictness * allowed_tilt).any() or (astray and row not in fitting)
        if best and clear:
            return _explained(topic, scores, _likeliest(scores, best))
    if not (tilted or astray):
        return Verdict("consistent" if row in fitting else "unchecked", None, numbers)

    # Without a turn, or without gravity, a mistake can be suspected but not shown.
    ruled_out = (
        (scores.tilt > allowed_tilt) | (scores.share > _GYRO_FITS) | (scores.miss > _GYRO_BIAS + scores.turn)
    )
    possible = np.flatnonzero(~ruled_out & np.isnan(scores.tilt + scores.share))
    plain = scores.tilt[row] > _PLAINLY_TILTED
    if not plain and max(evidence.gravity_windows, evidence.gyro_windows[0]) < _FEWEST_WINDOWS_TO_DOUBT:
        return Verdict("unchecked", None, numbers)
    if len(possible):
        lacking = (
            "it has no usable accelerometer" if math.isnan(scores.tilt[row]) else f"to find out, {_TO_TELL}"
        )
        message = f"{_disagreement(numbers)}. The cause is open: {lacking}"
        level = Level.ERROR if plain else Level.WARN
        return Verdict("undecided", Finding(level, "convention", message, numbers), numbers)
    message = (
        f"{_disagreement(numbers)}. No usual mistake explains that, so no setting is advised: "
        "look at the sensor's calibration and filter, and at the axes of its vectors"
    )
    return Verdict("unexplained", Finding(Level.WARN, "disagreement", message, numbers), numbers)


def _likeliest(scores: _Scores, rows: list[int]) -> list[int]:
    own = scores.explanations[scores.own]
    odds = {row: scores.explanations[row].unlikeliness(own) for row in rows}
    return sorted((row for row in rows if odds[row] == min(odds.values())), key=lambda row: scores.share[row])


def _explained(topic: str, scores: _Scores, rows: list[int]) -> Verdict:
    own, first = scores.explanations[scores.own], scores.explanations[rows[0]]
    before, after = scores.numbers(scores.own), scores.numbers(rows[0])
    numbers = before | scores.numbers(rows[0], "_after")
    if own.z_down and first == own._replace(other_axes=True):
        message = "its gyro and accelerometer are FLU already, so corrected turns them the wrong way"
        return Verdict("consistent", Finding(Level.OK, "vector_axes", message, numbers), after)
    advice = tuple(item for row in rows for item in advise(topic, own, scores.explanations[row]))
    if len(rows) > 1:
        causes = "; or ".join(item.cause for item in advice)
        message = f"{_disagreement(before)}. This motion leaves the cause open: {causes}. To tell, {_TO_TELL}"
        unmended = tuple(type(item)(item.mistakes, item.cause) for item in advice)
        return Verdict("undecided", Finding(Level.ERROR, "convention", message, numbers, unmended), before)
    gain = f"that would leave {after['gravity_error_deg']:.1f}° and {after['gyro_error_deg']:.1f}°"
    causes = ". Or else ".join(map(remedy, advice)) + (f". {_TURN_LEFT}" if advice[1:] else "")
    message = f"{_disagreement(before)}. It fits if {causes} ({gain})"
    return Verdict("wrong", Finding(Level.ERROR, "convention", message, numbers, advice), before)


def _disagreement(numbers: dict[str, float]) -> str:
    words = {"gravity_error_deg": "gravity by {:.1f}°", "gyro_error_deg": "the gyro by {:.1f}° a second"}
    return "the orientation disagrees with " + " and with ".join(
        words[name].format(value) for name, value in numbers.items()
    )
