"""The result of a measurement, such as an alignment or a calibration, as the page shows it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from quat_gpu_node.batch import Array

MOST_POINTS = 4000
"""Of one series."""


class Value:
    """A row of a table. Numbers are rounded to the second digit of their uncertainty, or else to four."""

    def __init__(
        self,
        label: str,
        value: ArrayLike,
        unit: str = "",
        uncertainty: ArrayLike | None = None,
        remark: str = "",
    ) -> None:
        """`value` is a text, a number, a vector or a matrix. `uncertainty` is a number, or has its shape."""
        self.label, self.remark = label, remark
        if isinstance(value, str):
            self.text = value
            return
        numbers, errors = np.broadcast_arrays(
            np.atleast_2d(value), uncertainty if uncertainty is not None else 0
        )
        lines = (
            ", ".join(map(_rounded, *row)) for row in zip(numbers.tolist(), errors.tolist(), strict=True)
        )
        self.text = "\n".join(lines) + (unit if unit.startswith("°") else f" {unit}".rstrip())


def _rounded(number: float, error: float) -> str:
    if not 0 < error < math.inf:
        return f"{number:,}" if isinstance(number, int) else f"{number + 0.0:.4g}"
    digits = max(1 - math.floor(math.log10(error)), 0)
    return f"{round(number, digits) + 0.0:.{digits}f} ± {error:.{digits}f}"


@dataclass(frozen=True)
class Table:
    title: str
    values: Sequence[Value]
    """A single one without a label is the text of a file."""


class Series:
    """A line or a cloud of points. A NaN breaks a line. A long one is thinned, and a line keeps its peaks."""

    def __init__(
        self, label: str, x: ArrayLike, y: ArrayLike, style: Literal["line", "dashed", "dots"] = "line"
    ) -> None:
        points = np.column_stack((np.asarray(x, float), np.asarray(y, float)))
        self.label, self.style = label, style
        self.points: Array = points[_kept(points[:, 1], keep_peaks=style != "dots")]


def _kept(y: Array, *, keep_peaks: bool) -> Array:
    rows = np.arange(len(y))
    if len(y) <= MOST_POINTS or not keep_peaks:
        return rows[:: max(math.ceil(len(y) / MOST_POINTS), 1)]
    # Of a group with a NaN, these give that NaN, and so keep the break.
    groups = np.array_split(rows, MOST_POINTS // 2)
    return np.unique([group[pick(y[group])] for group in groups for pick in (np.argmin, np.argmax)])


@dataclass(frozen=True)
class Chart:
    """The axes' labels include their units. With the scale `equal`, a circle is round. `log` is log-log."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    scale: Literal["linear", "log", "equal"] = "linear"


@dataclass(frozen=True)
class ResultPanel:
    title: str
    tables: Sequence[Table]
    charts: Sequence[Chart] = ()
