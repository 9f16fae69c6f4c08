"""The ways in which a driver may have meant its four numbers."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array, Want
from quat_gpu_node.compute.device import Device, Recipe

AS_THEY_ARE = (Recipe(),)
CONJUGATE = np.array([-1, -1, -1, 1], np.float32)
_ORDERS = ("xyzw", "wxyz", "yzwx")
"""The last is x, y, z, w handed to something that takes w first."""
_WRONG_ANGLES = {"xyz_angles": (3, 4, 5), "roll_yaw_swapped": (2, 1, 0), "roll_pitch_swapped": (1, 0, 2)}
"""Where the true roll, pitch and yaw are, among the angles of q and the negated angles of its inverse."""
_PICK_ANGLES = np.array(list(_WRONG_ANGLES.values())).T
_AXES = np.eye(4, dtype=np.float32)[:, None, :]


class Interpretation(NamedTuple):
    order: str
    invert: bool
    wrong_angles: str = ""


@cache
def interpretations_beside(own: Interpretation) -> tuple[Interpretation, ...]:
    """`own`, every other order and inverse, then `own` built from misplaced angles."""
    plain = dict.fromkeys(
        [own, *(Interpretation(order, invert) for order in _ORDERS for invert in (False, True))]
    )
    return (*plain, *(own._replace(wrong_angles=name) for name in _WRONG_ANGLES))


def read_every_way(device: Device, stored: Array, own: Interpretation) -> Array:
    """(N, 4) stored numbers to (R, N, 4) quaternions, in the order of `interpretations_beside`."""
    places, signs = _shuffles(own)
    plain = stored.astype(np.float32)[:, places].transpose(1, 0, 2) * signs
    both = np.concatenate((plain[0], plain[0] * CONJUGATE))
    forward, backward = device.process(both, AS_THEY_ARE, Want.RPY).rpy.reshape(2, -1, 3)
    halves = np.concatenate((forward.T, -backward.T))[_PICK_ANGLES].reshape(3, -1, 1) / 2
    roll, pitch, yaw = np.sin(halves) * _AXES[:3] + np.cos(halves) * _AXES[3]
    rebuilt = device.process(pitch, AS_THEY_ARE, Want.QUAT, pre=yaw, post=roll).quat
    return np.concatenate((plain, rebuilt.reshape(len(_WRONG_ANGLES), -1, 4)))


@cache
def _shuffles(own: Interpretation) -> tuple[Array, Array]:
    plain = [
        interpretation for interpretation in interpretations_beside(own) if not interpretation.wrong_angles
    ]
    places = [[interpretation.order.index(part) for part in "xyzw"] for interpretation in plain]
    signs = [CONJUGATE if interpretation.invert else np.abs(CONJUGATE) for interpretation in plain]
    return np.array(places), np.array(signs)[:, None]
