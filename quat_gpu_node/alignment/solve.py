"""`reference(t) ≈ world ⊗ q(t − offset) ⊗ mount⁻¹`, with no first guess."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import linalg
from scipy.spatial.transform import Rotation

from quat_gpu_node.alignment.matching import (
    OTHER_MOUNT,
    Match,
    find_match,
    is_as_good,
    is_still,
    require_no_mirror,
)
from quat_gpu_node.alignment.misreadings import suspicion
from quat_gpu_node.alignment.refine import DRIFT, MOUNT, SHIFT, SKEW, WORLD, Estimate, Problem
from quat_gpu_node.alignment.search import TurnFit, choose_window, fit_turns, overlap
from quat_gpu_node.alignment.stream import CONJUGATE, Stream, lengths, rotation_vectors, spread
from quat_gpu_node.batch import Array, Want
from quat_gpu_node.compute.device import Recipe
from quat_gpu_node.errors import InputError

_ANGLES = ("roll", "pitch", "yaw")
_PARAMETERS = np.eye(DRIFT.stop)
_MOST_CLOCK_ROUNDS = 4
_LEAST_SKEW = 0.001
"""Seconds."""


@dataclass(frozen=True)
class Solution:
    estimate: Estimate
    unobservable: list[str]
    notes: list[str]
    window: float | None = None
    """With a gyro, the seconds over which turns are compared in place of orientations."""
    hidden_axis: Array | None = None
    """The axis about which the motion leaves the mount open, in the reference's body frame."""
    alternatives: list[Estimate] = field(default_factory=list)
    """Other solutions that fit about as well. The bounds of `estimate` reach to each."""
    clock_ppm: float | None = None
    """How much faster the clock of `own` runs, if it clearly differs."""


def same_clock_shift(own: Stream, reference: Stream) -> float:
    """The shift that stands for an offset of 0."""
    return (own.origin_ns - reference.origin_ns) / 1e9


def solve(own: Stream, reference: Stream, expected_offset: float = 0.0) -> Solution:
    """The mount, the world rotation and the shift. Of equally good offsets, the expected one is preferred.

    Raises `InputError` if no rotations and offset make the two agree better than chance.
    """
    _require_same_unit(own, reference)
    own, reference = own.without_spikes(), reference.without_spikes()
    window, notes = choose_window(own, reference), list[str]()
    expected, stretch = same_clock_shift(own, reference) + expected_offset, 1.0
    for rounds_left in reversed(range(_MOST_CLOCK_ROUNDS)):
        problem = Problem(replace(own, time=own.time * stretch) if stretch != 1 else own, reference, window)
        match = find_match(problem.own, reference, expected, window)
        estimate, free = _by_turns(problem, match)
        # Clocks that run apart blur the search, so it is repeated once their speeds are equal.
        if not (rounds_left and match.has_offset and (more := _clock_error(problem, estimate, free))):
            break
        stretch *= 1 + more
    own, turns, has_world = problem.own, match.fit, own.rates is None and reference.rates is None
    if has_world:
        estimate = _with_world(problem, estimate, free, notes)
        mount = turns.observable(estimate.mount)
        if (mount * estimate.mount.inv()).magnitude() > 1e-6:
            moved = problem.solve(replace(estimate, mount=mount), _PARAMETERS[:, WORLD], by_turns=False)
            estimate = replace(moved, bounds=estimate.bounds)
        notes += filter(None, [suspicion(own, reference, estimate, window, turns.axes)])

    alternatives = [problem.mean_world(_rough(fit)) if has_world else _rough(fit) for fit in match.rivals]
    if alternatives:
        notes.append(
            "the motion repeats, so the alternatives fit about as well, and the uncertainty includes them. "
            "To decide, record a motion that does not repeat, or give a rough --time-offset"
        )
    hidden_axis = turns.main_axis if turns.axes == 1 else _coning_axis(problem, match)
    solution = Solution(
        _widened(estimate, alternatives),
        _unobservable(match, hidden_axis, has_world, notes),
        notes,
        None if has_world else window,
        hidden_axis,
        alternatives,
    )
    return solution if stretch == 1 else _on_own_clock(problem, solution, stretch)


def solve_world(own: Stream, reference: Stream, given: Estimate, *, only_yaw: bool) -> Solution:
    """The world rotation with the least RMS error, at the `given` mount and shift.

    With `only_yaw`, the `given` world rotation is turned about the reference's vertical only.
    """
    if own.rates is not None or reference.rates is not None:
        raise InputError("a raw gyro has no world frame: add --fuse, or use --fit all")
    window, notes = choose_window(own, reference), list[str]()
    turns = fit_turns(own.without_spikes(), reference.without_spikes(), given.shift, window)
    if turns and not (is_still(own) and is_still(reference)):
        require_no_mirror(own, reference, [turns], window)
        if turns.disagrees:
            raise InputError(
                f"{own.name} and {reference.name} do not show the same motion at the same times: "
                "--fit all searches for a time offset"
            )
        if (apart := turns.observable(turns.mount * given.mount.inv()).magnitude()) > OTHER_MOUNT:
            notes.append(
                f"the mount seems {np.degrees(apart):.0f}° off, and adds to the error: --fit all measures it"
            )
    return Solution(Problem(own, reference, window).least_squares_world(given, only_yaw), [], notes)


def errors(own: Stream, reference: Stream, estimate: Estimate, window: float | None) -> tuple[Array, Array]:
    """The (N,) times of the samples that the reference covers, and (N, 3) rotation vectors from it to each.

    They are those of `relative_to`. With a `window`, they are between the turns over that time.
    """
    mount, world = (tuple(rotation.as_quat()) for rotation in (estimate.mount.inv(), estimate.world))
    device = own.device
    if window is None:
        time, quat, other = own.time, own.quat, reference.at(own.time + estimate.shift)
    else:
        time, world = own.time[spread(len(own.time), 50_000)], tuple(estimate.mount.as_quat())
        quat, other = own.turn(time, window), reference.turn(time + estimate.shift, window)
    result = device.process(quat, (Recipe(pre=world, post=mount),), Want.QUAT, pre=other * CONJUGATE)
    vectors = rotation_vectors(result.quat)
    known = np.isfinite(vectors[:, 0])
    return time.compress(known), vectors.compress(known, axis=0)


def _rough(fit: TurnFit) -> Estimate:
    return Estimate(fit.observable(fit.mount), Rotation.identity(), fit.shift)


def _require_same_unit(*streams: Stream) -> None:
    for stream in streams:
        if stream.rates is not None and np.percentile(lengths(stream.rates), 95) > 40:
            raise InputError(
                f"the gyro of {stream.name} seems to be in degrees per second, but must be in rad/s"
            )


def _by_turns(problem: Problem, match: Match) -> tuple[Estimate, Array]:
    """The mount and the shift from short turns, and the (11, K) directions in which the motion shows them."""
    turns, estimate = match.fit, _rough(match.fit)
    mount_axes = [np.zeros((3, 0)), linalg.null_space(turns.main_axis[None]), np.eye(3)][turns.axes]
    free = np.hstack([_PARAMETERS[:, MOUNT] @ mount_axes, _PARAMETERS[:, SHIFT][:, : int(match.has_offset)]])
    if turns.axes:
        # At a constant rate, a drift cannot be told from a mount.
        drifting = np.hstack([free, _PARAMETERS[:, DRIFT]]) if match.has_offset else free
        estimate = problem.solve(estimate, drifting, by_turns=True)
    return replace(estimate, mount=turns.observable(estimate.mount)), free


def _clock_error(problem: Problem, estimate: Estimate, free: Array) -> float:
    """The share by which the clock of `own` runs slow, or 0 unless that is clear."""
    free = np.hstack([free, _PARAMETERS[:, SKEW], _PARAMETERS[:, DRIFT]])
    skewed = replace(problem, most_samples=1500).solve(estimate, free, by_turns=True)
    if abs(skewed.skew) < max(3 * skewed.bounds[SKEW][0], _LEAST_SKEW):
        return 0.0
    return float(2 * skewed.skew / np.ptp(overlap(problem.own, problem.reference, skewed.shift)))


def _on_own_clock(problem: Problem, solution: Solution, stretch: float) -> Solution:
    """For times that were multiplied by `stretch`: the shifts of the real times, in mid-overlap."""

    def moved(estimate: Estimate) -> Estimate:
        middle = np.mean(overlap(problem.own, problem.reference, estimate.shift)) - estimate.shift
        return replace(estimate, shift=estimate.shift + middle * (1 - 1 / stretch))

    estimate, ppm = solution.estimate, (1 / stretch - 1) * 1e6
    at_ends = abs(ppm) / 1e6 * np.ptp(overlap(problem.own, problem.reference, estimate.shift)) / 2
    note = (
        f"the clock of {problem.own.name} runs {abs(ppm):.0f} ppm {'faster' if ppm > 0 else 'slower'} than "
        f"that of {problem.reference.name}. time_offset is right in the middle, and {at_ends:.3f} s off at "
        "both ends, which adds to the error. Synchronise the clocks"
    )
    return replace(
        solution,
        estimate=replace(moved(estimate), bounds=estimate.bounds + at_ends * _PARAMETERS[SHIFT.start]),
        alternatives=list(map(moved, solution.alternatives)),
        notes=[note, *solution.notes],
        clock_ppm=ppm,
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


def _widened(estimate: Estimate, alternatives: list[Estimate]) -> Estimate:
    """The estimate, with its bounds widened to include each alternative."""
    reach = np.zeros((len(alternatives), DRIFT.stop))
    for row, other in zip(reach, alternatives, strict=True):
        row[MOUNT] = (other.mount * estimate.mount.inv()).as_rotvec()
        row[WORLD] = (other.world * estimate.world.inv()).as_rotvec()
        row[SHIFT] = other.shift - estimate.shift
    return replace(estimate, bounds=estimate.bounds + abs(reach).max(axis=0, initial=0))


def _coning_axis(problem: Problem, match: Match) -> Array | None:
    """In steady coning every shift fits, each with the mount turned about one axis: that axis."""
    fit = match.fit
    if match.has_offset or not fit.axes:
        return None
    later = fit_turns(problem.own, problem.reference, fit.shift + problem.window, problem.window)
    if not (later and is_as_good(later.misfit, fit.misfit)):
        return None
    turn = (later.mount * fit.mount.inv()).as_rotvec()
    return np.asarray(turn / (linalg.norm(turn) + 1e-12))


def _unobservable(match: Match, hidden_axis: Array | None, has_world: bool, notes: list[str]) -> list[str]:
    names, taken_up = [], " The world rotation includes it." if has_world else ""
    if match.fit.axes == 0:
        names += [f"mount_{angle}" for angle in _ANGLES]
        notes.append(f"the body does not turn, so the mount is left at 0.{taken_up} Turn it about two axes")
    elif hidden_axis is not None:
        angle = _ANGLES[abs(hidden_axis).argmax()]
        names.append(f"mount_{angle}")
        notes.append(
            "the streams rotate together about one axis only, "
            f"so the mount's {angle} is left at 0.{taken_up} "
            "To measure it, both streams must also record a tilt about another axis, for example on a ramp"
            if match.fit.axes == 1
            else f"the body cones steadily, so every time_offset fits, each with another {angle} of the mount"
        )
    if not has_world:
        names += [f"world_{angle}" for angle in _ANGLES]
        notes.append(
            "a gyro has no world frame, so the world rotation is left at 0. To measure it, "
            "use a stream with an orientation"
        )
    if not match.has_offset:
        names.append("time_offset")
        notes.append(
            "the angular speed never changes in both streams, so time_offset is left as it was, and the "
            "rotations are valid only if the clocks agree. Start and stop a turn while you record"
        )
    return names
