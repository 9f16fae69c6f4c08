"""Robust least squares on `reference(t) ⊗ mount ⊗ q(t − shift)⁻¹`, which should be the world rotation."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from quat_gpu_node.alignment.search import LEAST_SAMPLES, overlap, shared_times
from quat_gpu_node.alignment.stream import CONJUGATE, Stream, lengths, matrices, multiply, rotation_vectors
from quat_gpu_node.batch import Array
from quat_gpu_node.errors import InputError

_MOST_ROUNDS = 12
_BLOCKS = 24
_STANDARD_ERRORS = 3.2
"""Student's t for 99.6% with that many blocks."""
_PRECISION = 2e-6
"""Radians or seconds: what float32 rotations and the printed digits allow."""
MOUNT, SHIFT, WORLD, SKEW, DRIFT = slice(0, 3), slice(3, 4), slice(4, 7), slice(7, 8), slice(8, 11)


@dataclass(frozen=True)
class Estimate:
    mount: Rotation
    world: Rotation
    shift: float
    """Seconds from `own.time` to `reference.time`."""
    bounds: Array = field(default_factory=lambda: np.zeros(DRIFT.stop))
    """(11,) radians and seconds within which the truth lies, at `MOUNT`, `SHIFT`, `WORLD` and `SKEW`."""
    scatter: float = 0.0
    """The median residual, in radians."""
    skew: float = 0.0
    """Seconds by which the shift grows from the middle of the overlap to its end."""


class _Linearised(NamedTuple):
    residuals: Array
    """(N, 3) rotation vectors in the reference's world frame."""
    jacobian: Array
    """(N, 3, 11)."""


@dataclass(frozen=True)
class Problem:
    own: Stream
    reference: Stream
    window: float
    most_samples: int = 6000

    def mean_world(self, estimate: Estimate) -> Estimate:
        _, _, worlds = self._worlds(estimate)
        return replace(estimate, world=Rotation.from_quat(worlds).mean())

    def least_squares_world(self, given: Estimate, only_yaw: bool) -> Estimate:
        """The world with the least RMS error over all samples of `own`, outliers included."""
        other = self.reference.at(self.own.time + given.shift)
        worlds = multiply(self.own.device, other, self.own.quat * CONJUGATE, tuple(given.mount.as_quat()))
        worlds = worlds[self._enough(np.isfinite(worlds[:, 0]))]
        free = np.array([0, 0, 1]) if only_yaw else np.ones(3)
        # The chordal mean, which is a quaternion with only z and w if it is a yaw.
        changes = self._from_world(worlds, given.world).astype(float) * np.append(free, 1)
        world = Rotation.from_quat(linalg.eigh(changes.T @ changes)[1][:, -1]) * given.world
        for _ in range(_MOST_ROUNDS):
            residuals = rotation_vectors(self._from_world(worlds, world)).astype(float) * free
            step = residuals.mean(axis=0)
            world = Rotation.from_rotvec(step) * world
            if linalg.norm(step) < _PRECISION:
                break
        means = [block.mean(axis=0) for block in np.array_split(residuals, min(_BLOCKS, len(residuals)))]
        bounds = np.zeros(DRIFT.stop)
        bounds[WORLD] = _STANDARD_ERRORS * np.std(means, axis=0) / np.sqrt(len(means) - 1) + _PRECISION
        return replace(given, world=world, bounds=bounds)

    def solve(self, estimate: Estimate, free: Array, *, by_turns: bool) -> Estimate:
        """Move along the columns of `free`, (11, K).

        `by_turns` compares only samples that are close in time, so that the world may drift.
        """
        for _ in range(_MOST_ROUNDS):
            residuals, jacobian = self._linearise(estimate, by_turns)
            scatter = float(np.median(lengths(residuals)))
            step, bounds = _robust_step(residuals, jacobian @ free, 2 * scatter + _PRECISION, free)
            estimate = Estimate(
                Rotation.from_rotvec(step[MOUNT]) * estimate.mount,
                Rotation.from_rotvec(step[WORLD]) * estimate.world,
                estimate.shift + float(np.clip(step[SHIFT][0], -self.window, self.window)),
                bounds,
                scatter,
                estimate.skew + float(np.clip(step[SKEW][0], -self.window, self.window)),
            )
            if (abs(step) <= bounds / 5)[: DRIFT.start].all():
                break
        return estimate

    def _from_world(self, worlds: Array, world: Rotation) -> Array:
        """(N, 4) rotations from `world` to each of `worlds`."""
        return multiply(self.own.device, worlds, np.broadcast_to(world.inv().as_quat(), worlds.shape))

    def _progress(self, time: Array, estimate: Estimate) -> Array:
        """From −1 at the start of the overlap to 1 at its end."""
        return np.asarray(np.interp(time, overlap(self.own, self.reference, estimate.shift), (-1, 1)))

    def _shifts(self, time: Array, estimate: Estimate) -> Array:
        return estimate.shift + estimate.skew * self._progress(time, estimate)

    def _worlds(self, estimate: Estimate) -> tuple[Array, Array, Array]:
        """Times, the reference's orientations, and the world rotation that each sample asks for."""
        time = shared_times(self.own, self.reference, estimate.shift, self.most_samples)
        other, own = self.reference.at(time), self.own.at(time - self._shifts(time, estimate))
        worlds = multiply(self.own.device, other, own * CONJUGATE, tuple(estimate.mount.as_quat()))
        known = self._enough(np.isfinite(worlds[:, 0]))
        return time[known], other[known], worlds[known]

    def _linearise(self, estimate: Estimate, by_turns: bool) -> _Linearised:
        device = self.own.device
        time, other, worlds = self._worlds(estimate)
        attitude = matrices(device, other)
        rates = estimate.mount.apply(self._rates(time, self._shifts(time, estimate)))
        jacobian = np.zeros((len(time), 3, DRIFT.stop))
        jacobian[:, :, MOUNT], jacobian[:, :, SHIFT] = attitude, attitude @ rates[:, :, None]
        jacobian[:, :, SKEW] = jacobian[:, :, SHIFT] * self._progress(time, estimate)[:, None, None]
        if not by_turns:
            jacobian[:, :, WORLD] = -np.eye(3)
            residuals = rotation_vectors(self._from_world(worlds, estimate.world))
            return _Linearised(residuals.astype(float), jacobian)

        # The intervals vary, since one length would hide a motion of that period.
        has_gyro = self.own.rates is not None or self.reference.rates is not None
        intervals = self.window * (0.7 + (1 if has_gyro else 3) * (np.arange(len(time)) * 0.618034 % 1))
        later = np.searchsorted(time, time + intervals).clip(max=len(time) - 1)
        seconds = time[later] - time
        longest = 4 * self.window + 2 * np.median(np.diff(time))
        first = np.flatnonzero(self._enough((seconds > 0) & (seconds < longest)))
        later = later[first]
        jacobian = jacobian[later] - jacobian[first]
        # A gyro's bias is constant in the body, and an estimator's drift in the world.
        frame = (attitude[first] + attitude[later]) / 2 if has_gyro else np.eye(3)
        jacobian[:, :, DRIFT] = frame * seconds[first, None, None]
        changes = multiply(device, worlds[later], worlds[first] * CONJUGATE)
        return _Linearised(rotation_vectors(changes).astype(float), jacobian)

    def _rates(self, time: Array, shifts: Array) -> Array:
        """(N, 3) rad/s of `own` at the reference's times, from samples on either side. 0 where unknown.

        The slope between the two nearest samples would share their noise, and pull the shift to midway
        between samples, where blending averages that noise down.
        """
        own = self.own
        turns = np.nan_to_num(own.turns((time - shifts)[:: len(time) // 500 + 1], self.window))
        speed = np.sqrt(np.mean(turns**2) * 3) / self.window + 1e-9
        span = max(min(10 * own.noise / speed, self.window), 4 * own.period)
        turns, expected = own.turns(time - shifts, span), lengths(self.reference.turns(time, span))
        # An outlier gives a huge rate beside a sound residual, which the robust loss would trust above all.
        excess = lengths(turns) - expected
        usual = np.median(abs(excess[self._enough(np.isfinite(excess))]))
        return np.where((excess <= expected + 6 * usual)[:, None], turns.astype(float) / span, 0.0)

    def _enough(self, known: Array) -> Array:
        if known.sum() < LEAST_SAMPLES:
            raise InputError(
                f"{self.own.name} and {self.reference.name} have too few samples at the same times; "
                "if one is slow, raise --max-gap"
            )
        return known


def _robust_step(residuals: Array, jacobian: Array, scale: float, free: Array) -> tuple[Array, Array]:
    """The step and its bounds, each (11,).

    The bounds come from a jackknife over blocks of time, since real errors are correlated in time.
    """
    errors, design = residuals.ravel() / scale, jacobian.reshape(-1, jacobian.shape[2])
    # In whitened parameters, the solver needs only a few iterations.
    whiten = linalg.inv(linalg.cholesky(design.T @ design + 1e-9 * np.eye(design.shape[1])))
    design = design @ whiten
    start = design.T @ (-errors / (1 + errors**2))
    solved = least_squares(
        lambda x: errors + design @ x,
        start + 1e-3,
        lambda _: design.copy(),
        loss="cauchy",
        ftol=1e-4,
        max_nfev=20,
    )
    influence = solved.fun / (1 + solved.fun**2)
    blocks = np.array_split(np.arange(len(errors)), _BLOCKS)
    curvatures = np.array([solved.jac[rows].T @ solved.jac[rows] for rows in blocks])
    gradients = np.array([design[rows].T @ influence[rows] for rows in blocks])
    others = curvatures.sum(axis=0) - curvatures + 1e-9 * np.eye(len(start))
    to_parameters = scale * free @ whiten
    moves = np.linalg.solve(others, gradients[:, :, None])[:, :, 0] @ to_parameters.T
    bounds = _STANDARD_ERRORS * np.sqrt((_BLOCKS - 1) * moves.var(axis=0))
    return to_parameters @ solved.x, bounds + _PRECISION
