"""The verdict on an IMU's conventions: they agree, a mistake is named, it is left open, or nothing fits."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from quat_gpu_node.health.imu.evidence import Evidence
from quat_gpu_node.health.imu.explanations import Explanation, advise, remedy
from quat_gpu_node.health.imu.scores import Scores
from quat_gpu_node.health.status import Advice, Finding, Level

_GYRO_FITS, _GYRO_IS_WRONG = 0.45, 0.7
"""As shares of the turn."""
_GYRO_BIAS = math.radians(3)
_PLAINLY_TILTED = math.radians(45)
_FEWEST_WINDOWS_TO_DOUBT = 7
"""A brief disagreement that nothing explains is a manoeuvre, or a filter that is settling."""
_HYSTERESIS = 0.8
_TO_TELL = "To tell, tilt the sensor by 30° or more about each of its axes, and turn it"
_OR_NEGATED = (
    "A negated accelerometer gives the same numbers in any motion, so then turn the sensor to the left: "
    "if yaw falls, change convention back and mend the accelerometer's sign in the driver"
)
_NO_ADVICE = "No usual mistake explains that, so no setting is advised"


@dataclass(frozen=True)
class Verdict:
    state: str = "unchecked"
    """`unchecked`, `consistent`, `wrong`, `undecided` or `unexplained`."""
    numbers: dict[str, float] = field(default_factory=dict)
    finding: Finding | None = None

    @property
    def is_alarm(self) -> bool:
        return bool(self.finding and self.finding.level)

    def names(self, mistake: str) -> bool:
        advice = self.finding.advice if self.finding and self.state == "wrong" else ()
        return any(mistake in item.mistakes for item in advice)


def judge(topic: str, evidence: Evidence, own: Explanation, tolerance_deg: float, before: Verdict) -> Verdict:
    """`own` is what the settings say. After an alarm, the data must agree a little better to clear it."""
    scores = Scores(evidence, own, tolerance_deg)
    row, numbers = scores.own, scores.numbers(scores.own)
    slack = _HYSTERESIS if before.is_alarm else 1.0
    tilted = scores.tilt[row] > slack * scores.allowed_tilt
    astray = scores.miss[row] > slack * (_GYRO_IS_WRONG * scores.turn[row] + _GYRO_BIAS)

    fitting = np.flatnonzero((scores.tilt < scores.allowed_tilt) & (scores.share < _GYRO_FITS))
    others = fitting[fitting != row]
    if len(others) and not astray:
        others = others[scores.beat(others, row)]
    if len(others):
        return _explained(topic, scores, scores.likeliest(others))
    if not (tilted or astray):
        return _agreeing(numbers, tolerance_deg) if row in fitting else Verdict("unchecked", numbers)
    plainly = scores.tilt[row] > _PLAINLY_TILTED
    if not plainly and max(evidence.gravity_windows, evidence.gyro_windows[0]) < _FEWEST_WINDOWS_TO_DOUBT:
        return Verdict("unchecked", numbers)

    # Without a turn, or without one of the two vectors, a mistake can be suspected but not shown.
    ruled_out = scores.tilt > scores.allowed_tilt
    ruled_out |= (scores.share > _GYRO_FITS) | (scores.miss > scores.turn + _GYRO_BIAS)
    ruled_out[row] = True
    if len(possible := np.flatnonzero(~ruled_out & np.isnan(scores.tilt + scores.share))):
        lacking = "gyro" if not evidence.has_gyro else "accelerometer" if math.isnan(scores.tilt[row]) else ""
        next_step = f"Only a usable {lacking} could tell" if lacking else _TO_TELL
        return _open(
            topic, scores, scores.likeliest(possible), Level.ERROR if plainly else Level.WARN, next_step
        )
    message = f"{_disagreement(numbers)}. {_NO_ADVICE}: look at the sensor's calibration, filter and axes"
    return Verdict("unexplained", numbers, Finding(Level.WARN, "disagreement", message, numbers))


def _agreeing(numbers: dict[str, float], tolerance_deg: float) -> Verdict:
    if numbers["gravity_error_deg"] < tolerance_deg / 2:
        return Verdict("consistent", numbers)
    message = (
        f"{_disagreement(numbers)}. {_NO_ADVICE}; acceleration or a poor calibration can cause that much"
    )
    return Verdict("consistent", numbers, Finding(Level.OK, "disagreement", message, numbers))


def _explained(topic: str, scores: Scores, rows: list[int]) -> Verdict:
    own, best = scores.explanations[scores.own], rows[0]
    before, after = scores.numbers(scores.own), scores.numbers(best)
    if own.z_down and own._replace(other_axes=True) in (scores.explanations[row] for row in rows):
        after = scores.numbers(scores.explanations.index(own._replace(other_axes=True)))
        message = "its gyro and accelerometer are FLU already, so corrected turns them the wrong way"
        return Verdict("consistent", after, Finding(Level.OK, "vector_axes", message, after))
    if len(rows) > 1:
        return _open(topic, scores, rows, Level.ERROR, _TO_TELL)
    advice = advise(topic, own, scores.explanations[best])
    gain = f"{after['gravity_error_deg']:.1f}° and {after['gyro_error_deg']:.1f}°"
    message = f"{_disagreement(before)}, against {gain} if {remedy(advice[0])}"
    message += f". {_OR_NEGATED}" * (len(advice) > 1)
    numbers = before | scores.numbers(best, "_after")
    return Verdict("wrong", before, Finding(Level.ERROR, "convention", message, numbers, advice))


def _open(topic: str, scores: Scores, rows: list[int], level: Level, next_step: str) -> Verdict:
    own, numbers = scores.explanations[scores.own], scores.numbers(scores.own)
    every = (item for row in rows for item in advise(topic, own, scores.explanations[row]))
    suspects = tuple(Advice(item.mistakes, item.cause) for item in every)
    causes = ", or ".join(item.cause for item in suspects)
    message = f"{_disagreement(numbers)}. The data leave the cause open: perhaps {causes}. {next_step}"
    return Verdict("undecided", numbers, Finding(level, "convention", message, numbers, suspects))


def _disagreement(numbers: dict[str, float]) -> str:
    words = {"gravity_error_deg": "gravity by {:.1f}°", "gyro_error_deg": "the gyro by {:.1f}° a second"}
    parts = (words[name].format(value) for name, value in numbers.items())
    return f"the orientation disagrees with {' and with '.join(parts)}"
