"""An accelerometer's constant offset, and the offset in time between the gyro and the orientation."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quat_gpu_node.batch import Array, Want
from quat_gpu_node.compute.device import Device, Recipe
from quat_gpu_node.estimators.inertial import GRAVITY
from quat_gpu_node.health.imu.explanations import Explanation
from quat_gpu_node.health.imu.interpretations import read_as
from quat_gpu_node.health.imu.windows import SPANS, lengths, median
from quat_gpu_node.health.thresholds import LIMITS

_FEWEST_WINDOWS = 8
_CALM_RATE = np.pi / 2
"""Rad/s. A faster turn about some other point gives a steady centripetal force."""
_CLEARLY_BETTER, _RESIDUAL_FLOOR = 1.3, 0.05
_LEAST_SPREAD = 0.15
"""Of the force's direction along an axis, for an offset along that axis to show."""
_LONGEST_DELAY = 3 * SPANS // 2


class Offset(NamedTuple):
    vector: Array
    """(3,) m/s², along the accelerometer's axes."""
    may_be_tilt: bool = False
    """A fixed rotation between the accelerometer and the orientation fits as well."""


def offset_by_orientation(device: Device, windows: Array, own: Explanation) -> Offset | None:
    """Fit force = gravity along the orientation's vertical + offset. None unless that explains the force."""
    windows = windows[windows["gyro_rate"] < _CALM_RATE]
    if len(windows) < _FEWEST_WINDOWS:
        return None
    quats = read_as(device, windows, (own.interpretation,)).reshape(-1, 4)
    verticals = (
        device.process(quats, (Recipe(),), Want.MATRIX).matrix[:, 2].reshape(2, -1, SPANS, 3).mean(axis=0)
    )
    seconds = np.nan_to_num(windows["integrals"][..., 6:]) * windows["pushes"].any(axis=2, keepdims=True)
    expected = (verticals * seconds).sum(axis=1) / seconds.sum(axis=1) * (-GRAVITY if own.z_down else GRAVITY)
    forces, rates = windows["mean"][:, 3:], windows["gyro_rate"]
    errors = forces - expected
    offset = errors.mean(axis=0)
    residual = _rms(errors - offset)
    # An offset is the same in the calmer windows, unlike the force of a turn.
    in_calm = errors[rates <= median(rates)].mean(axis=0)
    if not max(residual, 2 * float(lengths(in_calm - offset))) < 0.6 * lengths(offset):
        return None
    left, strengths, right = np.linalg.svd(expected.T @ forces)
    rotated = expected @ left @ right * (strengths.sum() / np.square(expected).sum())
    rival = _rms(forces - rotated)
    # A multicopter's force stays along its Z, however it tilts.
    if min(rival, _rms(forces - forces.mean(axis=0))) > _CLEARLY_BETTER * residual + _RESIDUAL_FLOOR:
        return Offset(offset)
    slow = rates < LIMITS.turning
    is_lasting = slow.any() and lengths(errors[slow].mean(axis=0) - offset) < 0.3 * lengths(offset)
    return (
        Offset(offset, True) if is_lasting and residual < _CLEARLY_BETTER * rival + _RESIDUAL_FLOOR else None
    )


def offset_by_length(windows: Array, usable: Array) -> Offset | None:
    """Fit |force| = gravity + the offset along the force. It needs no orientation, but several attitudes."""
    usable = usable & (windows["gyro_rate"] < _CALM_RATE)
    forces = windows["force"][usable]
    if len(forces) < _FEWEST_WINDOWS or forces.std() < _LEAST_SPREAD * LIMITS.accel_bias[0]:
        return None
    directions = windows["mean"][usable, 3:] / forces[:, None]
    left, spreads, right = np.linalg.svd(directions - directions.mean(axis=0), full_matrices=False)
    shown = spreads > _LEAST_SPREAD * np.sqrt(len(forces))
    offset = (forces @ left[:, shown] / spreads[shown]) @ right[shown]
    rest = forces - directions @ offset
    fits = rest.std() < forces.std() / 4 and abs(rest.mean() / GRAVITY - 1) < LIMITS.gravity_share[0] / 2
    # An axis must be shown wholly or not at all, or the offset would be put on the wrong one.
    shares = np.square(right[shown]).sum(axis=0)
    return Offset(offset) if fits and (np.abs(shares - 0.5) > 0.4).all() else None


def delay_s(segments: Array) -> float:
    """By how much the orientation's turns follow the gyro's, from `Segments.integrals`; 0 unless that shows.

    Only the speeds of turn are compared, so no convention, axis or scale matters.
    """
    if len(segments) < 2:
        return 0.0
    seconds = np.maximum(segments[..., 6], 1e-3)
    gyro = (lengths(segments[..., :3]) / seconds)[:, _LONGEST_DELAY:-_LONGEST_DELAY]
    shifted = sliding_window_view(segments[..., 7] / seconds, gyro.shape[1], axis=1)
    gyro, shifted = gyro - gyro.mean(), shifted - shifted.mean(axis=(0, 2), keepdims=True)
    scales = np.sqrt(np.square(gyro).sum() * np.square(shifted).sum(axis=(0, 2)))
    misfits = 1 - np.einsum("nk,nsk->s", gyro, shifted) / scales
    before, middle, after = misfits[:-2], misfits[1:-1], misfits[2:]
    # The lowest point of a parabola through each minimum. Periodic motion has several: take the nearest.
    places = np.flatnonzero((middle <= before) & (middle < after))
    steps = ((before - after) / (before - 2 * middle + after) / 2)[places]
    lowest = np.maximum(middle[places] - (before - after)[places] * steps / 4, 0)
    lags = (places + 1 + steps - _LONGEST_DELAY)[lowest < min(2 * lowest.min(initial=1) + 0.01, 0.15)]
    if not len(lags) or misfits[_LONGEST_DELAY] < 3 * lowest.min():
        return 0.0
    return float(lags[np.abs(lags).argmin()]) / SPANS


def _rms(vectors: Array) -> float:
    return float(np.sqrt(np.square(vectors).sum(axis=1).mean()))
