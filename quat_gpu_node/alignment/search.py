"""The first estimate, from how the body turns. A turn's angle depends on neither the mount nor the world."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg
from scipy.spatial.transform import Rotation

from quat_gpu_node.alignment.stream import Stream, lengths, spread
from quat_gpu_node.batch import Array
from quat_gpu_node.compute.rotations import to_rpy_deg

LEAST_SAMPLES = 12
_WINDOWS = (0.37, 1.1, 3.3)
"""Seconds. They are not round, so that no usual period of a motion is a multiple of one."""
_LEAST_TURN = np.radians(0.02)
MOST_TURNS = 1500
POOR_FIT = 0.6
FASTEST_DRIFT = np.radians(4)
"""Per second."""


@dataclass(frozen=True)
class TurnFit:
    """The mount that takes one stream's turns to the other's."""

    shift: float
    """Seconds from `own.time` to `reference.time`."""
    mount: Rotation
    misfit: float
    """What remains, as a share of the turns: 0 is perfect, and unrelated motions give about 1."""
    disagrees: bool
    """The misfit is poor, and not because the streams mostly show noise or drift."""
    axes: int
    """About how many of the body's axes both streams turn: 0, 1, or 2 for two or more."""
    main_axis: Array
    """(3,), in the reference's body frame."""

    def observable(self, mount: Rotation) -> Rotation:
        """The mount with nothing about the axes that the motion leaves open."""
        if self.axes != 1:
            return mount if self.axes else Rotation.identity()
        axis = self.main_axis * np.sign(self.main_axis[abs(self.main_axis).argmax()])
        quat = mount.as_quat()
        mount = Rotation.from_rotvec(-2 * np.arctan2(quat[:3] @ axis, quat[3]) * axis) * mount
        for _ in range(20 if axis.argmax() == 2 else 0):
            yaw = np.radians(to_rpy_deg(tuple(mount.as_quat()))[2])
            if abs(yaw) < 1e-12:
                break
            mount = Rotation.from_rotvec(-yaw * axis) * mount
        return mount


def choose_window(own: Stream, reference: Stream) -> float:
    """The seconds over which a turn stands out from the noise."""
    longest = min(own.duration, reference.duration) / 8
    noise, time = max(own.noise, reference.noise), own.time[spread(len(own.time), 1000)]
    for window in _WINDOWS:
        angles = lengths(own.turns(time, window))
        if 3 * window > longest or np.mean(angles > 8 * noise) > 0.2:
            break
    return max(min(window, longest), own.period, reference.period)


def likely_shifts(own: Stream, reference: Stream, window: float) -> list[float]:
    """Seconds to add to `own.time` at which the two speeds match, best first. Empty if they never vary."""
    step = float(np.clip(max(own.duration, reference.duration) / 30_000, window / 16, window / 3))
    (a, has_a), (b, has_b) = (_speeds(stream, step, window) for stream in (own, reference))
    size = fft.next_fast_len(len(a) + len(b), real=True)
    of_a, of_b = fft.rfft([has_a, a, a * a], size).conj(), fft.rfft([has_b, b, b * b], size)

    def summed(power_a: int, power_b: int) -> Array:
        return np.asarray(np.roll(fft.irfft(of_a[power_a] * of_b[power_b], size), len(a)))

    # Pearson's coefficient at every lag, over the samples that both have there.
    count, sum_a, sum_b = np.maximum(summed(0, 0), 1), summed(1, 0), summed(0, 1)
    variations = summed(2, 0) - sum_a**2 / count, summed(0, 2) - sum_b**2 / count
    is_usable = (count >= min(has_a.sum(), has_b.sum()) / 5) & (
        np.minimum(*variations) > count * _LEAST_TURN**2
    )
    scale = np.sqrt(np.where(is_usable, variations[0] * variations[1], np.inf))
    correlation = (summed(1, 1) - sum_a * sum_b / count) / scale
    score = np.arctanh(correlation.clip(0, 0.999)) * np.sqrt(count * step / window)
    is_peak = (correlation > np.roll(correlation, 1)) & (correlation >= np.roll(correlation, -1))
    peaks = np.flatnonzero((is_peak & (correlation > 0.4) & (score > 4))[:-1])
    peaks = peaks[np.argsort(-score[peaks])]
    left, top, right = (correlation[peaks + side] for side in (-1, 0, 1))
    return list((peaks - len(a) + (left - right) / (2 * (left - 2 * top + right))) * step)


def _speeds(stream: Stream, step: float, window: float) -> tuple[Array, Array]:
    """The turns' angles on a grid, 0 where unknown; and 1 where they are known."""
    time = np.arange(0, stream.duration, step)
    angles = stream.device.angle_between(stream.at(time - window / 2), stream.at(time + window / 2))
    known = np.isfinite(angles)
    if not known.any():
        return np.zeros(len(time)), np.zeros(len(time))
    highest = max(np.percentile(angles[known], 90) * 2, np.radians(10))  # Bursts of outliers lie above.
    return np.where(known, np.minimum(angles, highest), 0).astype(float), known.astype(float)


def overlap(own: Stream, reference: Stream, shift: float) -> tuple[float, float]:
    """The first and last reference time at which both streams run."""
    return max(shift, 0), min(own.duration + shift, reference.duration)


def shared_times(own: Stream, reference: Stream, shift: float, most: int) -> Array:
    """Reference times at which both run. They are the slower stream's, which suffers more from blending."""
    time = own.time + shift if own.period > reference.period else reference.time
    first, last = np.searchsorted(time, overlap(own, reference, shift))
    return np.asarray(time[first + spread(max(last - first, 0), most)])


def fit_turns(
    own: Stream, reference: Stream, shift: float, window: float, most: int = MOST_TURNS
) -> TurnFit | None:
    """From at most `most` turns. None if the streams hardly overlap."""
    time = shared_times(own, reference, shift, most)
    if len(time) < LEAST_SAMPLES:
        return None
    a, b = own.turns(time - shift, window).astype(float), reference.turns(time, window).astype(float)
    known = np.isfinite(a[:, 0] + b[:, 0])
    if known.sum() < LEAST_SAMPLES:
        return None
    a, b = a[known], b[known]
    residuals = abs(lengths(a) - lengths(b))
    for _ in range(3):  # Wahba's problem, with less weight on outliers each time.
        weights = 1 / (1 + (residuals / (3 * np.median(residuals) + _LEAST_TURN)) ** 2) ** 2
        left, _, right = linalg.svd((b * weights[:, None]).T @ a)
        matrix = left @ np.diag([1, 1, linalg.det(left @ right)]) @ right
        residuals = lengths(b - a @ matrix.T)
    sizes = (lengths(a) + lengths(b)) / 2
    usual = residuals <= np.percentile(residuals, 85)
    misfit = residuals[usual].sum() / (sizes[usual].sum() + len(a) * _LEAST_TURN / 10)
    disagrees = min(misfit, linalg.norm(residuals) / (linalg.norm(sizes) + 1e-9)) > POOR_FIT
    if disagrees:
        fast = max(np.percentile(lengths(turns), 80) for turns in (a, b))
        disagrees = fast > FASTEST_DRIFT * window + 4 * max(own.noise, reference.noise)

    # The two streams' noises are independent, so only real motion is correlated.
    a, b = a @ matrix.T @ left, b @ left
    least = np.clip(3 / np.sqrt(np.ptp(time) / window + 1), 0.4, 0.9)
    axes = 0
    for part in (slice(0, 1), slice(1, 3)):
        shared, of_a, of_b = (
            np.average((x[:, part] * y[:, part]).sum(axis=1), weights=weights)
            for x, y in ((a, b), (a, a), (b, b))
        )
        if shared < max(least * np.sqrt(of_a * of_b), (_LEAST_TURN * (1 if axes else 5)) ** 2):
            break
        axes += 1
    return TurnFit(shift, Rotation.from_matrix(matrix), float(misfit), bool(disagrees), axes, left[:, 0])
