"""The finding on gimbal lock, and the settings that would avoid it.

Every lock is one entry of the rotation matrix reaching ±1, and swapping axes only moves entries about. So the
range of the nine entries over a stream says exactly how near to lock each such setting would have come.

Each suggestion is tested on all samples of a recording, or in the node on all since the first near the
lock. A sequence in which yaw is still the heading is preferred. A mount and a world rotation are suggested
if the robot would then stay within 45° of upright, but not with `target_frame`, `relative_to` or a zero.
They replace the present ones. If several causes fit, each gets a suggestion.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from quat_gpu_node.angles import SEQUENCES, EulerSequence
from quat_gpu_node.batch import Array
from quat_gpu_node.compute.rotations import (
    ENU_FROM_NED,
    FLU_FROM_FRD,
    from_rpy_deg,
    product,
    to_matrix,
    to_rpy_deg,
)
from quat_gpu_node.finding import Advice, Finding, Level
from quat_gpu_node.health.catalog import finding
from quat_gpu_node.health.measure.episodes import FlagLog, MatrixRange
from quat_gpu_node.health.measure.tally import Tally
from quat_gpu_node.health.role import Subject
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.axis import Placement

_Degrees = tuple[float, float, float]
_STEADIER = 2.0
"""An explanation is dropped where another's vertical axis leaned this many times less."""


class _Mounting(NamedTuple):
    """A reason for the lock, with the further rotations that undo it."""

    name: str
    cause: str
    mount: _Degrees
    world: _Degrees = (0, 0, 0)


_MOUNTINGS = (
    _Mounting("on_end", "the sensor is mounted on its end", (0, -90, 0)),
    _Mounting("on_end", "the sensor is mounted on its end", (0, 90, 0)),
    _Mounting("on_side", "the sensor is mounted on its side", (90, 0, 0)),
    _Mounting("on_side", "the sensor is mounted on its side", (-90, 0, 0)),
    _Mounting("y_up", "the sensor and its world have Y up", (90, 0, 0), (90, 0, 0)),
    _Mounting("y_down", "the sensor and its world have a camera's axes", (-90, 0, -90), (-90, 0, -90)),
    _Mounting("y_up_world", "only the world has Y up", (0, 0, 0), (90, 0, 0)),
)


def of_lock(
    subject: Subject,
    flags: FlagLog,
    recent: Tally,
    placement: Placement | None,
    node_name: str,
    *,
    is_harmless: bool,
    zeroed: bool,
) -> Iterator[Finding]:
    """The finding on gimbal lock or, if that is worse, on being near it."""
    kinds, settings, entries = flags.episodes.values(), subject.settings, flags.entries
    episodes = next((kind for kind in kinds if kind.open or recent[kind.samples_count]), None)
    if not episodes:
        return
    sequences: list[Advice] = []
    mountings: list[Advice] = []
    sequence = settings.angle_convention.sequence
    # After a change of the settings, the matrices may not show a lock yet.
    if entries.reach.min() >= 0 and not _is_clear(entries.reach, sequence, settings):
        sequences += _other_sequence(entries, subject.topic, settings)
        if subject.takes_a_mount and not zeroed:
            mountings += _mountings(entries, subject.topic, settings)
    if len(mountings) == 1:
        remedy = f"if {mountings[0].cause}, {mountings[0].how(subject.topic, node_name)}"
    else:
        remedy = sequences[0].how(subject.topic, node_name) if sequences else "use the quaternion instead"
    worst = recent.worst.get(episodes.episodes_count)
    is_brief = episodes.kind == "near_lock" and recent.is_rare(recent[episodes.samples_count])
    yield finding(
        episodes.kind,
        level=Level.OK if is_brief else None,
        is_harmless=is_harmless,
        advice=sequences + mountings,
        what=_what_happened(episodes.kind, settings),
        remedy=remedy,
        closest_deg=-worst.size if worst else episodes.latest[-1].closest_deg,
        **episodes.facts(recent, placement),
    )


def _what_happened(kind: str, settings: Settings) -> str:
    convention, limit = settings.angle_convention, settings.near_lock_deg
    outer = list(convention.labels)
    middle, both = outer.pop(convention.middle_column), " and ".join(outer)
    is_repeated = convention.sequence.is_repeated
    if kind == "gimbal_lock":
        poles = "0° or 180°" if is_repeated else "±90°"
        return f"{middle} reached {poles}, where {both} share an axis"
    passed = f"came within {90 - limit:g}° of 0° or 180°" if is_repeated else f"passed {limit:g}°"
    return f"{middle} {passed}, where {both} are noisy"


def _margin_deg(reach: Array, sequence: EulerSequence) -> float:
    return math.degrees(math.acos(min(reach[sequence.world_axis, sequence.body_axis], 1.0)))


def _is_clear(reach: Array, sequence: EulerSequence, settings: Settings) -> bool:
    zone_deg = max(90 - settings.near_lock_deg, math.degrees(math.acos(settings.lock_threshold)))
    return _margin_deg(reach, sequence) > zone_deg


def _other_sequence(entries: MatrixRange, topic: str, settings: Settings) -> Iterator[Advice]:
    """An Euler sequence that avoids the lock: one whose yaw is a heading, else the one with most room."""
    reach = entries.reach
    clear = [each for name, each in SEQUENCES.items() if name.isupper() and _is_clear(reach, each, settings)]
    if clear:
        best = min(clear, key=lambda s: (s.is_repeated, s.world_axis != 2, -round(_margin_deg(reach, s))))
        cause = f"the motion suits {best.name}, which stays {_margin_deg(reach, best):.0f}° from lock"
        yield Advice.to_set(topic, ("euler",), cause, {"euler": best.name})


def _mountings(entries: MatrixRange, topic: str, settings: Settings) -> Iterator[Advice]:
    """The mounts that would have kept the robot upright, and clear of lock, in every sample."""
    convention, fitting = settings.angle_convention, []
    for mounting in _MOUNTINGS:
        left, right = to_matrix(from_rpy_deg(mounting.world)), to_matrix(from_rpy_deg(mounting.mount)).T
        if convention.is_ned:
            right = to_matrix(FLU_FROM_FRD) @ right @ to_matrix(FLU_FROM_FRD)
            left = to_matrix(ENU_FROM_NED) @ left @ to_matrix(ENU_FROM_NED)
        ends = left @ np.array([entries.low, entries.high]) @ right
        lean_deg = math.degrees(math.acos(np.clip(ends[:, 2, 2].min(), -1, 1)))
        if lean_deg < LIMITS.upright_deg and _is_clear(
            np.abs(ends).max(axis=0), convention.sequence, settings
        ):
            fitting.append((lean_deg, mounting))
    for lean_deg, mounting in fitting:
        if lean_deg <= _STEADIER * min(fitting)[0] + 1:
            further = {"mount_rpy_deg": mounting.mount, "world_rpy_deg": mounting.world}
            values: dict[str, object] = {
                name: _composed(angles, getattr(settings, name))
                for name, angles in further.items()
                if any(angles)
            }
            yield Advice.to_set(topic, (mounting.name,), mounting.cause, values)


def _composed(further: _Degrees, present: _Degrees) -> list[float]:
    angles = to_rpy_deg(product(from_rpy_deg(further), from_rpy_deg(present)))
    return [round(angle, 3) + 0.0 for angle in angles]
