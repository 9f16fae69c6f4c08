"""A measured quantity, and the rule by which all of an IMU's evidence is decided.

A number counts only if it passes its limit by more than its bound. A hypothesis falls only if it is clearly
worse than another, block by block.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import Array

FEWEST_BLOCKS = 3
_PARTS = 8
_STRETCH = 12
_CLEARLY_WORSE = 1.4


@dataclass(frozen=True)
class Estimate:
    value: Any
    """A float or an array, in SI units."""
    bound: Any
    """The half width of its 95% interval, of the same shape."""

    def exceeds(self, limit: float, neutral: Any = 0.0) -> bool:
        """Whether any element is further than `limit` from `neutral`, by more than its bound."""
        return bool(np.any(np.abs(self.value - neutral) - self.bound > limit))


@dataclass(frozen=True)
class Unknown:
    needs: str
    """What would show it, as an instruction: "keep it still for 3 s"."""

    def exceeds(self, limit: float, neutral: Any = 0.0) -> bool:
        return False


Quantity = Estimate | Unknown


class Observation(NamedTuple):
    """How large something was, and when. It is true whatever the cause."""

    size: float
    start_s: float
    end_s: float
    seconds: int
    """In how many blocks it was seen."""

    @staticmethod
    def of(times: Array, size: float = 0.0) -> Observation:
        return Observation(size, float(times[0]), float(times[-1]) + 1, len(times))


def typical(values: Array, needs: str) -> Quantity:
    """The median of (N, ...) blocks in the order of time. Its bound is from how far their parts disagree."""
    if len(values) < FEWEST_BLOCKS:
        return Unknown(needs)
    count = min(_PARTS, len(values))
    parts = median(values[: len(values) // count * count].reshape(count, -1, *values.shape[1:]), axis=1)
    return Estimate(median(values), student_95(count - 1) * parts.std(axis=0, ddof=1) / math.sqrt(count))


def is_clearly_worse(misses: Array, others: Array, slack: float) -> Array:
    """Whether (..., N) misses exceed the others, and not by the chance of a block or two.

    `slack` is a miss that is too small to mean anything.
    """
    surplus = misses - _CLEARLY_WORSE * others - slack
    worse: Array = surplus.mean(axis=-1) > surplus.std(axis=-1) / math.sqrt(max(surplus.shape[-1] - 1, 1))
    return worse


def student_95(freedom: int) -> float:
    """The half width of Student's 95% interval. This series is within 3% from three degrees of freedom."""
    return 1.96 + 2.4 / max(freedom, 1) + 3 / max(freedom, 1) ** 2


def median(values: Array, axis: int = 0) -> Array:
    """As NumPy's, at a tenth of its fixed cost. NaN counts as the largest."""
    ordered, count = np.sort(values, axis), values.shape[axis]
    middle: Array = (ordered.take((count - 1) // 2, axis) + ordered.take(count // 2, axis)) / 2
    return middle


def lengths(vectors: Array) -> Array:
    """The lengths of the vectors along the last axis."""
    found: Array = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return found


def lasting(values: Array) -> Array:
    """Of (..., B) blocks, the median of each stretch of about 12: what is no mere manoeuvre or glitch."""
    count = max(values.shape[-1] // _STRETCH, 1)
    size = values.shape[-1] // count
    starts = np.arange(count) * (values.shape[-1] - size) // max(count - 1, 1)
    return median(values[..., starts[:, None] + np.arange(size)], axis=-1)


def excess(times: Array, values: Array, limit: float) -> Observation | None:
    """Where the blocks that start at these times stay above the limit. Its size is the worst stretch's."""
    values = np.nan_to_num(values)
    if len(values) < FEWEST_BLOCKS or (stretches := lasting(values)).max() <= limit:
        return None
    is_above = (stretches > limit)[np.arange(len(values)) * len(stretches) // len(values)]
    # It may begin and end within the neighbouring stretches.
    is_near = np.convolve(is_above, np.ones(_STRETCH + 1))[_STRETCH // 2 :][: len(values)] > 0
    size = float(stretches.max())
    return Observation.of(times[is_near & (values > max(limit, size / 3))], size)


def spread_evenly(rows: Array, most: int) -> Array:
    return rows[:: math.ceil(len(rows) / most) or 1]
