"""`reference(t) ≈ world ⊗ q(t − offset) ⊗ mount⁻¹`, with no first guess."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from scipy.spatial.transform import Rotation

from quat_gpu_node.alignment.misreadings import explain_mirror, mirrored, suspicion
from quat_gpu_node.alignment.refine import DRIFT, MOUNT, SHIFT, WORLD, Estimate, Problem
from quat_gpu_node.alignment.search import TurnFit, choose_window, fit_turns, likely_shifts
from quat_gpu_node.alignment.stream import CONJUGATE, Stream, lengths, rotation_vectors, spread
from quat_gpu_node.batch import Array, Want
from quat_gpu_node.compute.device import Recipe
from quat_gpu_node.errors import InputError

_ANGLES = ("roll", "pitch", "yaw")
_PARAMETERS = np.eye(DRIFT.stop)


@dataclass(frozen=True)
class Solution:
    estimate: Estimate
    unobservable: list[str]
    notes: list[str]
    window: float | None
    """With a gyro, the seconds over which turns are compared in place of orientations."""
    hidden_axis: Array | None
    """If the body turned about one axis only: that axis, in the reference's body frame."""


def same_clock_shift(own: Stream, reference: Stream) -> float:
    """The shift that stands for an offset of 0."""
    return (own.origin_ns - reference.origin_ns) / 1e9


def solve(own: Stream, reference: Stream) -> Solution:
    """Raises `InputError` if no rotations and offset can make the two agree."""
    _require_same_unit(own, reference)
    own, reference = own.without_spikes(), reference.without_spikes()
    window, notes = choose_window(own, reference), list[str]()
    shift, has_offset, turns = _first_estimate(own, reference, window, notes)
    has_world = own.rates is None and reference.rates is None

    mount_axes = [np.zeros((3, 0)), linalg.null_space(turns.main_axis[None]), np.eye(3)][turns.axes]
    free = np.hstack([_PARAMETERS[:, MOUNT] @ mount_axes, _PARAMETERS[:, SHIFT][:, : int(has_offset)]])
    problem = Problem(own, reference, window)
    estimate = Estimate(turns.observable(turns.mount), Rotation.identity(), shift, np.zeros(DRIFT.stop))
    if turns.axes:
        # At a constant rate, a drift cannot be told from a mount.
        drifting = np.hstack([free, _PARAMETERS[:, DRIFT]]) if has_offset else free
        estimate = problem.solve(estimate, drifting, by_turns=True)
        estimate = replace(estimate, mount=turns.observable(estimate.mount))
    if has_world:
        estimate = _with_world(problem, estimate, free, notes)
        mount = turns.observable(estimate.mount)
        if (mount * estimate.mount.inv()).magnitude() > 1e-6:
            moved = problem.solve(replace(estimate, mount=mount), _PARAMETERS[:, WORLD], by_turns=False)
            estimate = replace(moved, bounds=estimate.bounds)
        notes += filter(None, [suspicion(own, reference, estimate, window, turns.axes)])
    return Solution(
        estimate,
        _unobservable(turns, has_offset, has_world, notes),
        notes,
        None if has_world else window,
        turns.main_axis if turns.axes == 1 else None,
    )


def errors(own: Stream, reference: Stream, estimate: Estimate, window: float | None) -> Array:
    """(N, 3) rotation vectors from the reference to each sample that it covers, as `relative_to` has them.

    With a `window`, they are between the turns over that time.
    """
    mount, world = (tuple(rotation.as_quat()) for rotation in (estimate.mount.inv(), estimate.world))
    device = own.device
    if window is None:
        quat, other = own.quat, reference.at(own.time + estimate.shift)
    else:
        time, world = own.time[spread(len(own.time), 50_000)], tuple(estimate.mount.as_quat())
        quat, other = own.turn(time, window), reference.turn(time + estimate.shift, window)
    result = device.process(quat, (Recipe(pre=world, post=mount),), Want.QUAT, pre=other * CONJUGATE)
    vectors = rotation_vectors(result.quat)
    return vectors.compress(np.isfinite(vectors[:, 0]), axis=0)


def _first_estimate(
    own: Stream, reference: Stream, window: float, notes: list[str]
) -> tuple[float, bool, TurnFit]:
    """The shift, whether the motion revealed it, and the fit of the turns there."""
    same_clock, mirror = same_clock_shift(own, reference), mirrored(own)
    found = likely_shifts(own, reference, window)

    def fits(stream: Stream, shifts: list[float]) -> dict[float, TurnFit]:
        return {shift: fit for shift in shifts if (fit := fit_turns(stream, reference, shift, window))}

    def best(among: dict[float, TurnFit]) -> float:
        return min((fit.misfit for fit in among.values()), default=np.inf)

    plain = fits(own, found)
    has_offset = any(fit.axes for fit in plain.values())
    images = fits(mirror, found or [same_clock])
    plain = plain if has_offset else fits(own, [same_clock])
    if best(images) + 0.01 < 0.7 * best(plain):
        shift = min(images, key=lambda shift: images[shift].misfit)
        if images[shift].axes == 2 and images[shift].misfit < 0.5:
            raise InputError(explain_mirror(own, reference, shift, window))
    both = f"{own.name} and {reference.name}"
    if not plain:
        raise InputError(
            f"{both} have too few samples at the same times, and their clocks cannot be matched because the "
            "angular speed never changes in both: record both while the body starts and stops turning. "
            "If one is slow, raise --max-gap"
        )
    equals = [shift for shift, fit in plain.items() if fit.misfit <= 1.2 * best(plain) + 0.01]
    shift = min(equals, key=lambda shift: abs(shift - same_clock))
    shift = shift if abs(shift - same_clock) < max(own.duration, reference.duration) else equals[0]
    # Where the streams share no turn at all, even a brief one in either shows that the other missed it.
    fit = plain[shift]
    motion = max(_motion(stream, 80 if fit.axes else 98) for stream in (own, reference))
    if (fit.misfit > 0.6 or not fit.axes) and motion > 1:
        raise InputError(f"{both} do not show the same motion at any offset: are they on one rigid body?")
    if rivals := [other - same_clock for other in equals if abs(other - shift) > 2 * window]:
        notes.append(f"the motion repeats, so a time_offset of {rivals[0]:.2f} s fits about as well")
    return shift, has_offset, fit


def _motion(stream: Stream, percentile: float) -> float:
    """Past 1, the stream clearly moves: by more than its noise, and faster than a drift."""
    angles = np.nan_to_num(lengths(stream.turns(stream.time[spread(len(stream.time), 1000)], 1.0)))
    return float(np.percentile(angles, percentile) / (np.radians(4) + 4 * stream.noise))


def _require_same_unit(*streams: Stream) -> None:
    for stream in streams:
        if stream.rates is not None and np.percentile(lengths(stream.rates), 95) > 40:
            raise InputError(
                f"the gyro of {stream.name} seems to be in degrees per second, but must be in rad/s"
            )


def _with_world(problem: Problem, by_turns: Estimate, free: Array, notes: list[str]) -> Estimate:
    """If the world holds still, all samples are fitted together. A drift would leak into the mount."""
    world = _PARAMETERS[:, WORLD]
    estimate = problem.solve(problem.mean_world(by_turns), world, by_turns=False)
    if not free.size:
        return estimate
    # A turn has the noise of two samples.
    ratio = estimate.scatter / (by_turns.scatter / np.sqrt(2) + 1e-5)
    if ratio < 1.1:
        return problem.solve(estimate, np.hstack([free, world]), by_turns=False)
    if ratio > 2 and estimate.scatter > np.radians(0.5):
        notes.append(
            "the streams drift apart, so the world rotation is an average. The mount and the offset come "
            f"from short turns, which usually agree to {np.degrees(by_turns.scatter):.2f}°"
        )
    bounds = by_turns.bounds.copy()
    bounds[WORLD] = np.hypot(estimate.bounds[WORLD], by_turns.bounds[MOUNT].max())
    return replace(estimate, bounds=bounds)


def _unobservable(turns: TurnFit, has_offset: bool, has_world: bool, notes: list[str]) -> list[str]:
    names, taken_up = [], " The world rotation includes it." if has_world else ""
    if turns.axes == 0:
        names += [f"mount_{angle}" for angle in _ANGLES]
        notes.append(f"the body does not turn, so the mount is left at 0.{taken_up} Turn it about two axes")
    elif turns.axes == 1:
        angle = _ANGLES[abs(turns.main_axis).argmax()]
        names.append(f"mount_{angle}")
        notes.append(
            "the streams rotate together about one axis only, "
            f"so the mount's {angle} is left at 0.{taken_up} "
            "To measure it, both streams must also record a tilt about another axis, for example on a ramp"
        )
    if not has_world:
        names += [f"world_{angle}" for angle in _ANGLES]
        notes.append(
            "a gyro has no world frame, so the world rotation is left at 0. To measure it, "
            "use a stream with an orientation"
        )
    if not has_offset:
        names.append("time_offset")
        notes.append(
            "the angular speed never changes in both streams, so time_offset is left at 0, and the rotations "
            "are valid only if the clocks agree. Start and stop a turn while you record"
        )
    return names
