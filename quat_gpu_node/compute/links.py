"""Links: rotations that a dispatch interpolates and multiplies in, as `shaders/links.glsl` reads them.

A link is twelve float32: two quaternions of nearly unit length, the fraction of the way from the first to the
second, 1 if the result is to be inverted, its role, and a 0. Rows have (N, K, 12) links, in the order in
which they are multiplied.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from struct import Struct
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array

LINK_FLOATS, LINK_BYTES = 12, 48
FRACTION, INVERTED, ROLE = 8, 9, 10
MAX_LINKS = 255
"""The most links that one row can have. A recipe has eight bits for their number."""
pack_rule = Struct("<3f4x").pack
"""The bytes that follow a link's quaternions, from its fraction, whether it is inverted, and its role."""


class LinkRole(IntEnum):
    """The result is `REFERENCE ⊗ pre ⊗ q ⊗ MOUNT ⊗ post`, each name being the product of such links."""

    INPUT = 0
    """Their product stands in for the row's quaternion, before the recipe reads it."""
    MOUNT = 1
    REFERENCE = 2


class Blend(NamedTuple):
    """One link for each of N rows, between two rows of (M, 4) contiguous float32 quaternions."""

    quat: Array
    before: Array
    after: Array
    fraction: Array
    is_inverted: bool
    role: LinkRole


def fixed_link(rotation: tuple[float, ...], role: LinkRole) -> bytes:
    return np.array([rotation, rotation], np.float32).tobytes() + pack_rule(0, 0, role)


def make_links(count: int, factors: Sequence[bytes | Blend]) -> Array:
    """(N, K, 12) links. Each factor is a `fixed_link` for all rows, or has rows of its own."""
    links = np.empty((count, len(factors), LINK_FLOATS), np.float32)
    # Moving 16 bytes as one number is several times quicker than moving four floats.
    thirds = links.view(np.complex128)
    for place, factor in enumerate(factors):
        if isinstance(factor, bytes):
            links.view(f"V{LINK_BYTES}")[:, place, 0] = factor
            continue
        quats = factor.quat.view(np.complex128)[:, 0]
        thirds[:, place, 0], thirds[:, place, 1] = quats.take(factor.before), quats.take(factor.after)
        thirds[:, place, 2] = np.frombuffer(pack_rule(0, factor.is_inverted, factor.role), np.complex128)
        links[:, place, FRACTION] = factor.fraction
    return links
