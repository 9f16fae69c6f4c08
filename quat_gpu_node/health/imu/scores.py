"""Each explanation's disagreement with gravity and the gyro, and when one clearly beats another."""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import Array
from quat_gpu_node.health.imu.evidence import Evidence
from quat_gpu_node.health.imu.explanations import Explanation, explanations_beside

_FEWEST_WINDOWS = 2.5
_LONG_MANOEUVRE_WINDOWS = 8
_LEAST_TURN = math.radians(30)
_CLEAR_TILT, _CLEAR_SHARE = math.radians(2), 0.05


class Scores:
    """Means in radians, with a row for each of `explanations`. They are NaN without enough evidence."""

    def __init__(self, evidence: Evidence, own: Explanation, tolerance_deg: float) -> None:
        self.explanations = explanations_beside(own)
        self.own = self.explanations.index(own)
        enough = evidence.has_gravity and evidence.gravity_windows > _FEWEST_WINDOWS
        gravity_windows = evidence.gravity_windows if enough else math.nan
        gyro_windows = np.where(evidence.gyro_windows > _FEWEST_WINDOWS, evidence.gyro_windows, np.nan)
        tilt, miss, turn, share = np.empty((4, len(evidence.tilt), 2, 2, 2))
        tilt[:] = evidence.tilt[:, :, :2, None] / gravity_windows
        miss[:] = (evidence.miss / gyro_windows)[:, :, None]
        turn[:] = (evidence.turn / gyro_windows)[:, None, None]
        share[:] = np.where(evidence.turn[:, None, None] > _LEAST_TURN, miss / turn, np.nan)
        self.tilt, self.miss, self.turn = tilt.ravel(), miss.ravel(), turn.ravel()
        self.share = share.ravel()
        """The miss as a share of the turn, so a gyro of zero scores 1."""
        # A world that is not level, or has Z down, is in order once world_rpy_deg says so.
        self.tilt[self.own] = min(self.tilt[self.own], evidence.tilt[0, 0, 2] / gravity_windows)
        # One manoeuvre can fill the first few windows.
        leeway = evidence.leeway / gravity_windows * (1 + _LONG_MANOEUVRE_WINDOWS / gravity_windows)
        self.allowed_tilt = math.radians(tolerance_deg) + leeway

    def numbers(self, row: int, suffix: str = "") -> dict[str, float]:
        found = {"gravity_error_deg": self.tilt[row], "gyro_error_deg": self.miss[row]}
        return {name + suffix: math.degrees(value) for name, value in found.items() if not math.isnan(value)}

    def beat(self, rows: Array, other: int) -> Array:
        """Which rows are better than `other` by both measures, or far better by one and no worse."""
        tilt, miss = self.tilt[rows], self.miss[rows]
        no_worse = (tilt < 1.2 * self.tilt[other] + _CLEAR_TILT) & ~(miss > 1.2 * self.miss[other])
        better_tilt = self.tilt[other] > 2 * tilt + _CLEAR_TILT
        better_gyro = self.miss[other] > 1.5 * miss + _CLEAR_SHARE * self.turn[rows]
        far_better_tilt = better_tilt & (self.tilt[other] > self.allowed_tilt)
        far_better_gyro = self.share[other] > 2 * self.share[rows] + 4 * _CLEAR_SHARE
        beat: Array = no_worse & ((better_tilt & better_gyro) | far_better_tilt | far_better_gyro)
        return beat

    def likeliest(self, rows: Array) -> list[int]:
        """Of those that no other beats, the single mistakes and the likeliest combinations."""
        own = self.explanations[self.own]
        unbeaten = [row for row in rows.tolist() if not self.beat(rows, row).any()] or rows.tolist()
        odds = {row: self.explanations[row].unlikeliness(own) for row in unbeaten}
        single = {row for row in unbeaten if len(self.explanations[row].mistakes(own)) == 1}
        return [row for row in unbeaten if odds[row] == min(odds.values()) or row in single]
