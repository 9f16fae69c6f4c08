"""Which of the likely offsets are real matches, and why none is if so."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quat_gpu_node.alignment.chance import LEAST_INFORMATION, agreement, needed_information
from quat_gpu_node.alignment.misreadings import explain_mirror, mirrored
from quat_gpu_node.alignment.search import (
    FASTEST_DRIFT,
    MOST_TURNS,
    TurnFit,
    fit_turns,
    likely_shifts,
    overlap,
)
from quat_gpu_node.alignment.stream import Stream, lengths, spread
from quat_gpu_node.batch import Array
from quat_gpu_node.errors import InputError

OTHER_MOUNT = np.radians(5)
_BEST_PEAKS = 7
_MORE_PEAKS = 8
_FEW_TURNS = 400
_STEADY_TOLERANCE = 0.03
"""The share by which the rates of two steady spins may differ."""


class Match(NamedTuple):
    fit: TurnFit
    has_offset: bool
    """The motion revealed the shift. If not, it is the expected one."""
    rivals: list[TurnFit]
    """Those at other shifts that fit about as well."""


def find_match(own: Stream, reference: Stream, expected: float, window: float) -> Match:
    """Of the best matches, the one nearest to the `expected` shift. Raises `InputError` if there is none."""
    shifts = likely_shifts(own, reference, window)
    # A motion that repeats has many good peaks, and the likeliest must be among those that are tried.
    likeliest = sorted(shifts, key=lambda shift: needed_information(own, reference, shift, expected, window))
    first = dict.fromkeys([*shifts[:_BEST_PEAKS], *likeliest[:1]])
    fits = _fits(own, reference, first, window)
    require_no_mirror(own, reference, fits or _fits(own, reference, [expected], window), window)
    if equals := _best_matches(own, reference, fits, expected, window):
        if len(equals) > 1:
            more = dict.fromkeys([*shifts[: _BEST_PEAKS + _MORE_PEAKS], *likeliest[:_MORE_PEAKS]])
            fits += _fits(own, reference, (shift for shift in more if shift not in first), window, _FEW_TURNS)
            equals = _best_matches(own, reference, fits, expected, window)
        fit, *rivals = equals
        return Match(fit, True, [rival for rival in rivals if _is_distinct(rival, fit, window)])
    both = f"{own.name} and {reference.name}"
    at_expected = _fits(own, reference, [expected], window)
    for fit in at_expected:
        if _best_matches(own, reference, [fit], expected, window) or _is_one_spin(own, reference, fit):
            return Match(fit, False, [])
        if is_still(own) and is_still(reference):
            return Match(replace(fit, axes=0), False, [])
    if not (fits or at_expected):
        raise InputError(
            f"{both} have too few samples at the same times, and their clocks cannot be matched because the "
            "angular speed never changes in both: record both while the body starts and stops turning. "
            "If one is slow, raise --max-gap"
        )
    if any(not fit.disagrees for fit in fits + at_expected):
        raise InputError(
            f"{both} do not show the same motion more clearly than unrelated streams can by chance. "
            "If they are on one rigid body, record more turns, or give a rough --time-offset"
        )
    raise InputError(f"{both} do not show the same motion at any offset: are they on one rigid body?")


def require_no_mirror(own: Stream, reference: Stream, fits: list[TurnFit], window: float) -> None:
    """Raises `InputError` if the mirror image of `own` fits clearly better at the shift of one of `fits`."""
    limit = min(0.7 * min((fit.misfit for fit in fits), default=0) - 0.01, 0.5)
    if limit <= 0:
        return
    mirror = mirrored(own)
    # A mirror keeps the angular speed, so it is at one of the first shifts.
    for image in _fits(mirror, reference, (fit.shift for fit in fits[:3]), window, _FEW_TURNS):
        is_better = image.axes == 2 and image.misfit < limit
        if is_better and _best_matches(mirror, reference, [image], np.inf, window):
            raise InputError(explain_mirror(own, reference, image.shift, window))


def is_as_good(error_share: float, least: float) -> bool:
    return error_share <= 1.2 * least + 0.02


def is_still(stream: Stream) -> bool:
    """Whether it moves by no more than its noise and a slow, steady drift."""
    drift, wobble = _mean_turn(stream)
    return bool(np.linalg.norm(drift) < FASTEST_DRIFT and wobble < np.radians(1))


def _fits(
    own: Stream, reference: Stream, shifts: Iterable[float], window: float, most: int = MOST_TURNS
) -> list[TurnFit]:
    return [fit for shift in shifts if (fit := fit_turns(own, reference, shift, window, most))]


def _best_matches(
    own: Stream, reference: Stream, fits: list[TurnFit], expected: float, window: float
) -> list[TurnFit]:
    """The fit that beats chance by most, and its equals, the likeliest first. Empty if none beats it."""
    fits = [fit for fit in fits if fit.axes and not fit.disagrees]
    information, shares = np.reshape([agreement(own, reference, fit, window) for fit in fits], (-1, 2)).T
    needed = np.array([needed_information(own, reference, fit.shift, expected, window) for fit in fits])
    if not (information > needed).any():
        return []
    best = (information - needed).argmax()
    # A short overlap can match closely by chance, so it is a rival only if it has much information too.
    seconds = np.array([np.ptp(overlap(own, reference, fit.shift)) for fit in fits])
    is_informative = information >= max(LEAST_INFORMATION, information[best] / 2)
    rows = np.flatnonzero(is_informative | (seconds > 0.8 * seconds[best]))
    least = shares[rows].min()
    equals = [fits[row] for row in sorted(rows, key=needed.__getitem__) if is_as_good(shares[row], least)]
    nearest = min(equals, key=lambda fit: abs(fit.shift - expected))
    has_one_clock = abs(nearest.shift - expected) < max(own.duration, reference.duration)
    return sorted(equals, key=lambda fit: abs(fit.shift - expected)) if has_one_clock else equals


def _is_distinct(rival: TurnFit, fit: TurnFit, window: float) -> bool:
    """Noise can split one broad peak into several."""
    turn = fit.observable(rival.mount * fit.mount.inv()).magnitude()
    return bool(abs(rival.shift - fit.shift) > 2 * window or turn > OTHER_MOUNT)


def _is_one_spin(own: Stream, reference: Stream, fit: TurnFit) -> bool:
    """Whether both turn steadily, at the same rate. That rate is all that such streams can share."""
    (turn, wobble), (other_turn, other_wobble) = _mean_turn(own), _mean_turn(reference)
    speed, other_speed = np.linalg.norm(turn), np.linalg.norm(other_turn)
    is_steady = max(wobble, other_wobble) < speed / 4
    return bool(fit.axes and is_steady and abs(speed - other_speed) < _STEADY_TOLERANCE * speed)


def _mean_turn(stream: Stream) -> tuple[Array, float]:
    """The usual (3,) turn in rad/s, and the rad/s by which the others differ from it, beyond the noise."""
    seconds = min(max(0.5, 2 * stream.period), stream.duration / 2)
    turns = stream.turns(stream.time[spread(len(stream.time), 1000)], seconds)
    turns = turns[np.isfinite(turns[:, 0])]
    if not len(turns):
        return np.zeros(3), 0.0
    usual = np.median(turns, axis=0)
    return usual / seconds, float(np.percentile(lengths(turns - usual), 98) - 3 * stream.noise) / seconds
