"""The keywords of the array functions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from quat_gpu_node import settings
from quat_gpu_node.compute import Device, Recipe, float_type, open_device
from quat_gpu_node.errors import SettingsError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class Keywords(TypedDict, total=False):
    """What every array function takes. All but `dtype` are settings."""

    order: str
    degrees: bool
    euler: str
    dtype: DTypeLike | None
    device: str | int
    snap_at_lock: bool
    lock_threshold: float
    near_lock_deg: float


@dataclass(frozen=True, slots=True)
class Options:
    """Checked keywords."""

    order: str
    """`auto` is (x, y, z, w), except that a table must then say which column is w."""
    degrees: bool
    dtype: type | None
    """The float type to compute in; None if the caller gave none."""
    device: str
    recipe: Recipe

    def open_device(self, default_dtype: type = np.float32) -> Device:
        return open_device(self.device, dtype=self.dtype or default_dtype)


def check(keywords: Mapping[str, Any]) -> Options:
    """Raises `SettingsError` for a bad name or value."""
    if not keywords:
        return _DEFAULTS
    hashable = all(isinstance(value, str | int | float | type | np.dtype) for value in keywords.values())
    return (_checked if hashable else _checked.__wrapped__)(**keywords)


@lru_cache(typed=True)
def _checked(dtype: Any = None, **keywords: object) -> Options:
    checked = settings.from_keywords(keywords)
    for name in keywords:
        if name not in Keywords.__annotations__:
            raise SettingsError(f"the array functions take {', '.join(Keywords.__annotations__)}, not {name}")
    recipe = Recipe(
        snap_at_lock=checked.snap_at_lock,
        lock_threshold=checked.lock_threshold,
        near_lock_deg=checked.near_lock_deg,
        euler=checked.euler,
    )
    floats = None if dtype is None else float_type(dtype)
    return Options(checked.order, checked.degrees, floats, checked.device, recipe)


_DEFAULTS = _checked()
