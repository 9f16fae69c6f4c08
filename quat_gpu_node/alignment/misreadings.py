"""Wrong orders, signs and conventions.

A wrong order, an inverse and one wrong sign all mirror the quaternions, which no rotation undoes. They fit
equally well, so the likeliest is the one that leaves the sensor upright and the two worlds level.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from quat_gpu_node.alignment.refine import Estimate
from quat_gpu_node.alignment.search import POOR_FIT, fit_turns, shared_times
from quat_gpu_node.alignment.stream import CONJUGATE, Stream, integrated, multiply
from quat_gpu_node.batch import Array
from quat_gpu_node.compute.rotations import ENU_FROM_NED, FLU_FROM_FRD

_UPRIGHT = np.radians(15)
_EYE = np.eye(4, dtype=np.float32)


class _Misreading(NamedTuple):
    fault: str
    """With `{name}` for the stream, and `{options}` for the start of its options."""
    matrix: Array
    """(4, 4), from the right of a row of quaternions."""
    prior: float = 0.0
    """Radians that count against a rare fault."""


_ORDER = "{name} has its four numbers in the other order: give {options}order "
_MIRRORS = (
    _Misreading("{name} is the inverse rotation: give {options}invert", _EYE * CONJUGATE),
    _Misreading(_ORDER + "wxyz", _EYE[:, [1, 2, 3, 0]]),
    _Misreading(_ORDER + "xyzw", _EYE[:, [3, 0, 1, 2]]),
    *(
        _Misreading(f"{{name}} has the wrong sign on {axis}: fix its driver", _EYE * (1 - 2 * row), 0.1)
        for axis, row in zip("xyz", _EYE, strict=False)
    ),
)
_MIRRORED_TWICE = tuple(
    _Misreading(fault + " and {options}invert", matrix * CONJUGATE) for fault, matrix, _ in _MIRRORS[1:3]
)


def mirrored(stream: Stream) -> Stream:
    if stream.rates is None:
        return replace(stream, quat=stream.quat * CONJUGATE)
    return replace(stream, quat=integrated(stream.device, stream.time, -stream.rates))


def explain_mirror(own: Stream, reference: Stream, shift: float, window: float) -> str:
    """Which fault makes one stream the mirror image of the other."""
    lead = f"no rotation aligns {own.name} with {reference.name}, but its mirror image fits"
    if own.rates is not None or reference.rates is not None:
        return f"{lead}: a gyro axis has the wrong sign, or the orientation needs another order or invert"
    if likely := _likeliest(_MIRRORS, own, reference, shift, window):
        return f"{lead}. Probably {likely}"
    return (
        f"{lead}. One of the two is inverted, has its numbers in the other order (wxyz or xyzw), or has a "
        "wrong sign: see --invert, --order, --relative-invert and --relative-order"
    )


def suspicion(own: Stream, reference: Stream, estimate: Estimate, window: float, axes: int) -> str:
    """What else would explain rotations that fit. Empty if they look like a real mount and world."""
    mount, world = estimate.mount, estimate.world
    if not axes or _tilt(world) < _UPRIGHT:
        return ""
    ned = "one is NED and the other ENU: give --convention ned_frd or --relative-convention ned_frd"
    is_upside_down = _tilt(world) > np.pi - _UPRIGHT
    if is_upside_down and axes == 1:
        return (
            "one world frame is upside down relative to the other, so yaw has the wrong sign in one, "
            f"or {ned}"
        )
    is_frd = (mount * Rotation.from_quat(FLU_FROM_FRD)).magnitude() < _UPRIGHT
    if is_frd and (world * Rotation.from_quat(ENU_FROM_NED)).magnitude() < _UPRIGHT:
        return f"these rotations are not a real mount. They show that {ned}, and align again"
    # A turn about one axis is its own mirror image, and two mirrors make a rotation.
    fitting = _MIRRORS[1:3] if axes == 1 else _MIRRORED_TWICE
    if likely := _likeliest(fitting, own, reference, estimate.shift, window):
        return f"these rotations are probably not a real mount. The streams agree without them if {likely}"
    return f"one world frame is upside down relative to the other. Perhaps {ned}" if is_upside_down else ""


def _likeliest(
    candidates: Sequence[_Misreading], own: Stream, reference: Stream, shift: float, window: float
) -> str:
    """The faults whose correction leaves hardly any mount or tilt of the world. Empty if none does."""
    time, costs = shared_times(own, reference, shift, 300), {}
    for suspect, options in ((own, "--"), (reference, "--relative-")):
        for fault, matrix, prior in candidates:
            reread = replace(suspect, quat=suspect.quat @ matrix)
            a, b = (reread, reference) if suspect is own else (own, reread)
            if (fit := fit_turns(a, b, shift, window, len(time))) and fit.misfit < POOR_FIT:
                mount = fit.observable(fit.mount)
                worlds = multiply(
                    own.device, b.at(time), a.at(time - shift) * CONJUGATE, tuple(mount.as_quat())
                )
                world = Rotation.from_quat(worlds[np.isfinite(worlds[:, 0])]).mean()
                cost = prior + mount.magnitude() + _tilt(world) + world.magnitude() / 20
                costs[fault.format(name=suspect.name, options=options)] = cost
    limit = min(_UPRIGHT, min(costs.values(), default=0) + 0.03)
    return "; or ".join(fault for fault, cost in costs.items() if cost < limit)


def _tilt(rotation: Rotation) -> float:
    return float(np.arccos(np.clip(rotation.as_matrix()[2, 2], -1, 1)))
