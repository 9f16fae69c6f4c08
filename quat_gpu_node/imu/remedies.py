"""A cause of a fault, and the settings that undo it on top of those that are in force."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.settings import Settings
from quat_gpu_node.settings.values import axes_matrix
from quat_gpu_node.text import in_a_list

Axes = tuple[int, ...]
"""The true axis that a sensor's x, y and z each hold, counted from 1, with its sign."""
RIGHT_AXES, FRD, NEGATED = (1, 2, 3), (1, -2, -3), (-1, -2, -3)
_NO_OFFSET = np.zeros(3)


def _changes(axes: Axes) -> int:
    return sum(axis < 0 for axis in axes) + sum(abs(axis) != place for place, axis in enumerate(axes, 1))


def matrix_of(axes: Axes) -> Array:
    """reading = matrix @ truth"""
    return np.asarray(np.eye(3)[np.abs(axes) - 1] * np.sign(axes)[:, None])


_SIGNED = (
    np.multiply(order, signs) for order in permutations(RIGHT_AXES) for signs in product((1, -1), repeat=3)
)
ALL_AXES: list[Axes] = sorted((tuple(axes.tolist()) for axes in _SIGNED), key=_changes)
"""Those with the fewest changes come first."""
MATRICES = np.array([matrix_of(axes) for axes in ALL_AXES])


class Cause(NamedTuple):
    mistakes: tuple[str, ...]
    """Their names, for scripts."""
    words: str
    settings: dict[str, object]
    """Empty if only the driver can mend it."""


def axes_in_words(axes: Axes) -> str:
    wrong = [place for place in range(3) if axes[place] != place + 1]
    names = in_a_list(["xyz"[place] for place in wrong])
    if tuple(map(abs, axes)) == RIGHT_AXES:
        return f"{names} {'is' if len(wrong) == 1 else 'are'} negated"
    if len(wrong) == 2 and min(axes) > 0:
        return f"{names} are swapped"
    return f"x, y, z hold {_spelt(matrix_of(axes)).replace(',', ', ')}"


def correction(before: Settings, after: Settings, vector: str) -> tuple[Array, Array]:
    """The matrix and offset that turn a `gyro` or `accel` under some settings into that under others."""
    old, new = (
        getattr(each, f"{vector}_scale") * np.array(axes_matrix(getattr(each, f"{vector}_axes")))
        for each in (before, after)
    )
    matrix = new @ np.linalg.inv(old)
    return matrix, matrix @ getattr(before, f"{vector}_bias") - getattr(after, f"{vector}_bias")


def undoing(
    settings: Settings, vector: str, axes: Axes = RIGHT_AXES, gain: float = 1.0, offset: Array = _NO_OFFSET
) -> dict[str, object]:
    """For a `gyro` or an `accel` that now reads gain × (the truth on these axes + offset)."""
    back, scale = matrix_of(axes).T, getattr(settings, f"{vector}_scale")
    found = {
        f"{vector}_axes": _spelt(back @ axes_matrix(getattr(settings, f"{vector}_axes"))),
        f"{vector}_scale": float(f"{scale / gain:.6g}"),
        f"{vector}_bias": rounded(back @ (np.divide(getattr(settings, f"{vector}_bias"), gain) + offset)),
    }
    return _changed(settings, found)


def undoing_in_the_field(settings: Settings, matrix: Array, bias: Array) -> dict[str, object]:
    """For a field whose truth is matrix × (what it now reads − bias)."""
    present = np.reshape(settings.mag_matrix, (3, 3))
    bias = settings.mag_bias + np.linalg.lstsq(present, bias, rcond=None)[0]
    return _changed(settings, {"mag_bias": rounded(bias), "mag_matrix": rounded(matrix @ present)})


def turning_the_field(settings: Settings, axes: Axes) -> dict[str, object]:
    """For a field that now holds the truth on these axes."""
    back = matrix_of(axes).T
    found = {
        "mag_axes": _spelt(back @ axes_matrix(settings.mag_axes)),
        "mag_bias": rounded(back @ settings.mag_bias),
        "mag_matrix": rounded(back @ np.reshape(settings.mag_matrix, (3, 3)) @ back.T),
    }
    return _changed(settings, found)


def rounded(values: Array) -> list[float]:
    """To four digits of the largest."""
    digits = 3 - int(np.floor(np.log10(np.abs(values).max() or 1)))
    return [round(value, digits) + 0.0 for value in np.ravel(values).tolist()]


def _changed(settings: Settings, found: Mapping[str, object]) -> dict[str, object]:
    return {
        name: value
        for name, value in found.items()
        if (tuple(value) if isinstance(value, list) else value) != getattr(settings, name)
    }


def _spelt(matrix: Array) -> str:
    return ",".join(("-" if row.sum() < 0 else "") + "xyz"[np.abs(row).argmax()] for row in matrix)
