"""Tilt: the angle between the body's Z and the world's, and the flag for too much of it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from quat_gpu_node.batch import Array, Want
from quat_gpu_node.compute import FallbackDevice, Recipe
from quat_gpu_node.plan import Plan

# Tilt is the middle angle of ZXZ. A level body is on its pole, so lock flags would only split plans.
_AS_TILT = (Recipe(euler="ZXZ", lock_threshold=1.0, near_lock_deg=90.0),)
_HYSTERESIS_DEG, _HYSTERESIS_SHARE = 2.0, 0.1
_OVER, _UNDER = 1, 2


def tilt_of(device: FallbackDevice, quat: Array, plan: Plan) -> Array:
    """(N,) float32 radians, of (N, 4) quaternions."""
    return device.process_planned(quat, _AS_TILT, Want.RPY, None, plan).rpy[:, 1]


def release_deg(limit_deg: float) -> float:
    """The tilt at which the flag clears again."""
    return limit_deg - min(_HYSTERESIS_DEG, _HYSTERESIS_SHARE * limit_deg)


class TiltAlarm:
    """One stream's state. It takes only usable rows, and is the same wherever the batches are cut."""

    def __init__(self) -> None:
        self._is_raised = False

    def apply(self, tilt: Array, limit_deg: float, release_deg: float, plan: Plan) -> Array:
        """(N,) booleans: True from a row past the limit until one is back at the release angle."""
        # As float32, so that a column and a single number compare alike.
        limit, release = (float(np.float32(math.radians(angle))) for angle in (limit_deg, release_deg))

        def zone(angle: Any) -> tuple[Any]:
            return ((angle > limit) * _OVER + (angle <= release) * _UNDER,)

        zones = np.empty(len(tilt), np.uint8)
        plan.each_row(zone, zones, tilt)
        plan.expect(lambda: (zones.tobytes(), self._is_raised))
        last_decided = np.maximum.accumulate(np.where(zones, np.arange(len(zones)), -1))
        raised: Array = np.where(last_decided < 0, self._is_raised, zones[last_decided] == _OVER)
        if raised[-1] != self._is_raised:
            plan.do(setattr, self, "_is_raised", bool(raised[-1]))
        return raised
