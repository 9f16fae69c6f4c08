"""A stream's last seconds, drawn in characters."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import LOCKED, Array, Flag
from quat_gpu_node.monitor.scene import StreamView

SECONDS_SHOWN = 10.0
_BARS = np.array(list(" ▁▂▃▄▅▆▇█"))
_EIGHTHS = len(_BARS) - 1
_SMALLEST_SPAN = 0.01


def sparkline(view: StreamView, axis: int, cells: int, tall: int = 1) -> tuple[list[str], list[float]]:
    """The lines from the top down, and the lowest and highest angle drawn, if any is.

    A cell shows its most unusual sample, so that a spike stays. One with no valid sample is blank.
    """
    cell, values = _cells(view, cells), view.rows["rpy"][:, axis]
    shown = (cell >= 0) & np.isfinite(values)
    cell, values = cell[shown], values[shown]
    heights, extremes = np.zeros(cells, int), []
    if len(values):
        starts = np.flatnonzero(np.diff(cell, prepend=-1))
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        usual = np.median(values)
        values = np.where(high - usual > usual - low, high, low)
        extremes = [float(values.min()), float(values.max())]
        fractions = (values - values.min()) / max(np.ptp(values), _SMALLEST_SPAN)
        heights[cell[starts]] = 1 + np.rint(fractions * (_EIGHTHS * tall - 1))
    floors = range(_EIGHTHS * (tall - 1), -1, -_EIGHTHS)
    return ["".join(_BARS[np.clip(heights - floor, 0, _EIGHTHS)]) for floor in floors], extremes


def lock_strip(view: StreamView, cells: int) -> str:
    """`#` where the stream was in gimbal lock, and `-` where it was near it."""
    cell, strip = _cells(view, cells), np.full(cells, "·")
    for flag, sign in ((Flag.NEAR_LOCK.value, "-"), (LOCKED, "#")):
        strip[cell[(cell >= 0) & (view.rows["marks"] & flag != 0)]] = sign
    return "".join(strip)


def _cells(view: StreamView, cells: int) -> Array:
    """Each row's cell, negative if it has scrolled out. Cells are fixed in time, so bars do not shimmer."""
    times, seconds = view.rows["time"], SECONDS_SHOWN / cells
    now = min(times[-1] + view.age * view.stale, view.horizon or np.inf)
    found: Array = (times // seconds - now // seconds).astype(int) + cells - 1
    return found
