"""Whether two streams agree better than unrelated motions do at the best of many offsets.

A random signal comes within a given distance of another with a probability of about exp(−R), where R is the
information needed to describe that one so precisely (Shannon's rate-distortion function). So one turn that
matches roughly counts for little, and many turns, or a precise match, for much.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import fft, linalg

from quat_gpu_node.alignment.search import MOST_TURNS, TurnFit, overlap
from quat_gpu_node.alignment.stream import Stream, lengths
from quat_gpu_node.batch import Array

# These two were set on unrelated pairs like those of bench/align_chance.py, with other seeds.
LEAST_INFORMATION = 8.0
"""Nats, at an offset that was known beforehand."""
_OVERCOUNT = 2.5
"""No fixed basis is the shortest description of a motion, so R comes out about this many times too high."""
_USUAL_SCALE_ERROR = 0.1
_USUAL_DRIFT = np.radians(1)
"""Per second."""


class Agreement(NamedTuple):
    information: float
    """The nats that describe the streams' turns as precisely as they agree, less what was fitted."""
    error_share: float
    """The RMS of the turns' difference, as a share of that of their sum."""


def needed_information(own: Stream, reference: Stream, shift: float, expected: float, window: float) -> float:
    """The nats that a match at `shift` must have, given the number of offsets that are at least as likely.

    An offset is likely if it is near the `expected` one, or if the streams then start and end together.
    """
    first, last = overlap(own, reference, shift)
    seconds = min(2 * abs(shift - expected), own.duration + reference.duration - 2 * (last - first))
    # Robots repeat their manoeuvres, so a search that may leave most of a stream out soon finds one in both.
    share = max(last - first, window) / min(own.duration, reference.duration)
    return LEAST_INFORMATION + _OVERCOUNT * float(np.log1p(max(seconds, 0) / window) / np.sqrt(share))


def agreement(own: Stream, reference: Stream, fit: TurnFit, window: float) -> Agreement:
    first, last = overlap(own, reference, fit.shift)
    time = np.arange(first + window / 2, last - window / 2, max(window / 2, (last - first) / MOST_TURNS))
    a, b = fit.mount.apply(own.turns(time - fit.shift, window)), reference.turns(time, window).astype(float)
    # A turn far faster than any that both streams made is a burst of outliers. NaN is left out too.
    sizes = lengths(a), lengths(b)
    known = np.maximum(*sizes) <= 3 * np.nan_to_num(np.minimum(*sizes)).max(initial=0)
    if known.sum() < 4:
        return Agreement(0.0, 1.0)
    a, b = a[known], b[known]
    axes = linalg.svd(a.T @ b + b.T @ a)[0]
    a, b = a @ axes, b @ axes
    # Wheel odometry turns too far about the main axis, and not at all about the others.
    (main_a, main_b, scale), (rest_a, rest_b, _) = (_to_same_size(a[:, c], b[:, c]) for c in ([0], [1, 2]))
    a, b = np.hstack([main_a, rest_a]), np.hstack([main_b, rest_b])
    motion, error = a + b, a - b
    motion -= motion.mean(axis=0)
    error -= error.mean(axis=0).clip(-_USUAL_DRIFT * window, _USUAL_DRIFT * window)

    share = min((linalg.norm(error) + 1e-9) / (linalg.norm(motion) + 1e-9), 1)
    fitted = abs(np.log(scale)) / _USUAL_SCALE_ERROR - (2 * np.log(share) if fit.axes == 2 else 0)
    return Agreement(max(_shortest_description(motion, error) - fitted, 0.0), share)


def _to_same_size(a: Array, b: Array) -> tuple[Array, Array, float]:
    """Both scaled to the norm of the smaller, and the ratio of their norms."""
    size_a, size_b = linalg.norm(a) + 1e-12, linalg.norm(b) + 1e-12
    return a * min(size_b / size_a, 1), b * min(size_a / size_b, 1), size_a / size_b


def _shortest_description(motion: Array, error: Array) -> float:
    """The least R among three bases: for smooth motion, for periodic motion, and for straights and turns."""
    both = np.stack([motion, error])
    count = len(motion)
    tapered = both * np.hanning(count + 2)[1:-1, None]
    # A gradual step shows above the noise only in means over several samples.
    steps = (
        np.diff(both[:, : count // size * size].reshape(2, -1, size, 3).mean(axis=2), axis=1)
        for size in (1, 2, 4, 8)
        if count >= 3 * size
    )
    return min(
        _rate(*fft.dct(both, axis=1)),
        _rate(*abs(fft.rfft(tapered, axis=1))),
        max(_rate(*each) for each in steps),
    )


def _rate(signal: Array, error: Array) -> float:
    """R in nats, by reverse water-filling: the error is spread evenly over the largest coefficients."""
    powers = np.sort(signal.ravel() ** 2)
    levels = (np.sum(error**2) - np.cumsum(powers) + powers) / np.arange(len(powers), 0, -1)
    return float(np.log(np.maximum(powers / max(levels.max(), 1e-12), 1)).sum() / 2)
