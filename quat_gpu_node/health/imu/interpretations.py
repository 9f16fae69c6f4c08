"""The ways in which a driver may have meant its four numbers, and the motion that each then shows."""

from __future__ import annotations

from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array, Want
from quat_gpu_node.compute.device import Device, Recipe
from quat_gpu_node.health.imu.windows import lengths

USUAL_ORDERS = ("xyzw", "wxyz", "yzwx")
"""The last is x, y, z, w handed to something that takes w first."""
_AS_THEY_ARE = (Recipe(),)
_CONJUGATE = np.array([-1, -1, -1, 1], np.float32)
_WRONG_ANGLES = {
    "xyz_angles": (-4, -5, -6),
    "roll_yaw_swapped": (3, 2, 1),
    "roll_pitch_swapped": (2, 1, 3),
    "yaw_clockwise": (1, 2, -3),
    "pitch_negated": (1, -2, 3),
    "roll_negated": (-1, 2, 3),
}
"""The true roll, pitch and yaw among the angles of q and of its inverse, counted from 1, with their signs."""
_AXES = np.eye(4, dtype=np.float32)[:, None, :]


class Interpretation(NamedTuple):
    order: str
    invert: bool
    wrong_angles: str = ""


@cache
def interpretations_beside(own: Interpretation) -> tuple[Interpretation, ...]:
    """`own`, the usual orders and their inverses, all other orders, then `own` built from wrong angles."""
    usual = (Interpretation(order, invert) for order in USUAL_ORDERS for invert in (False, True))
    shuffled = (own._replace(order="".join(order)) for order in permutations("xyzw"))
    return (*dict.fromkeys([own, *usual, *shuffled]), *(own._replace(wrong_angles=n) for n in _WRONG_ANGLES))


def read_as(device: Device, windows: Array, interpretations: tuple[Interpretation, ...]) -> Array:
    """The knots of W windows as (2, R, W, SPANS, 4) quaternions. Any with wrong angles come last."""
    places, signs, picks = _tables(interpretations)
    knots = windows["knots"].transpose(1, 0, 2, 3)
    quats: Array = (knots[..., places] * signs).transpose(0, 3, 1, 2, 4)
    if picks.size:
        own = quats[:, 0].reshape(-1, 4)
        both = device.process(np.concatenate((own, own * _CONJUGATE)), _AS_THEY_ARE, Want.RPY).rpy
        angles = np.concatenate(both.reshape(2, -1, 3), axis=1).T
        halves = (angles[np.abs(picks) - 1] * np.sign(picks)[..., None]).reshape(3, -1, 1) / 2
        roll, pitch, yaw = np.sin(halves) * _AXES[:3] + np.cos(halves) * _AXES[3]
        rebuilt = device.process(pitch, _AS_THEY_ARE, Want.QUAT, pre=yaw, post=roll).quat
        quats = np.concatenate((quats, rebuilt.reshape(-1, *knots.shape).swapaxes(0, 1)), axis=1)
    return quats


def turn_rates(device: Device, quats: Array, windows: Array) -> Array:
    """(R, W, 3) rad/s in the sensor's frame: what a gyro would read on average in each window."""
    before, after = quats.reshape(2, -1, 4)
    steps = device.process(after, _AS_THEY_ARE, Want.QUAT, pre=before * _CONJUGATE).quat
    axes, cosines = steps[:, :3], steps[:, 3]
    sines = np.maximum(lengths(axes), 1e-12)
    turns = axes * (np.copysign(2 * np.arctan2(sines, np.abs(cosines)), cosines) / sines)[:, None]
    rates: Array = turns.reshape(*quats.shape[1:-1], 3).sum(axis=2) / windows["seconds"][:, None]
    return rates


def forces_in_world(device: Device, quats: Array, windows: Array, axes: Array) -> Array:
    """(R, W, 3, A): the mean force, if the accelerometer reads the truth times each of (A, 3, 3) `axes`."""
    before, after = quats.reshape(2, -1, 4)
    halfway = before + after * np.copysign(np.float32(1), np.einsum("ij,ij->i", before, after))[:, None]
    matrices = device.process(halfway, _AS_THEY_ARE, Want.MATRIX).matrix.reshape(*quats.shape[1:-1], 9)
    pushes = windows["pushes"] / windows["seconds"].astype(np.float32)[:, None, None]
    moments = matrices.swapaxes(2, 3) @ pushes
    # Not a matrix product, for which BLAS would start threads that then spin.
    forces: Array = np.einsum(
        "rwkn,na->rwka", moments.reshape(*moments.shape[:2], 3, 9), axes.T.reshape(9, -1)
    )
    return forces


@cache
def _tables(interpretations: tuple[Interpretation, ...]) -> tuple[Array, Array, Array]:
    plain = [each for each in interpretations if not each.wrong_angles]
    places = [[each.order.index(part) for part in "xyzw"] for each in plain]
    signs = [_CONJUGATE if each.invert else np.abs(_CONJUGATE) for each in plain]
    picks = [_WRONG_ANGLES[each.wrong_angles] for each in interpretations if each.wrong_angles]
    return np.array(places), np.array(signs), np.array(picks, np.int8).T
