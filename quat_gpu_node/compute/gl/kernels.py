"""The host's side of `shaders/`: its buffers, its variants and their source text."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from quat_gpu_node.angles import SEQUENCES
from quat_gpu_node.batch import Array, Flag, Want
from quat_gpu_node.compute import tolerances
from quat_gpu_node.compute.device import Recipe
from quat_gpu_node.compute.links import LinkRole

ROWS_PER_INVOCATION = 4


@dataclass(frozen=True, eq=False)
class Port:
    """A buffer of `rows.glsl`."""

    name: str
    binding: int
    shape: tuple[int, ...]
    """The shape of one row."""
    dtype: type | None = None
    """None for the floats in which the device computes."""
    direction_axis: int | None = None
    """The axis along which only the direction counts, so that its length may be changed."""


IN_QUAT = Port("IN_QUAT", 0, (4,), direction_axis=1)
IN_PRE = Port("IN_PRE", 1, (4,), direction_axis=1)
IN_POST = Port("IN_POST", 2, (4,), direction_axis=1)
IN_END = Port("IN_END", 3, (4,), direction_axis=1)
IN_RECIPE = Port("IN_RECIPE", 4, (3, 4))
IN_MATRIX = Port("IN_MATRIX", 5, (3, 3), direction_axis=1)
IN_VECTOR = Port("IN_VECTOR", 6, (3,))
IN_FRACTION = Port("IN_FRACTION", 7, (1,))
IN_LINK = Port("IN_LINK", 8, (3, 4))
"""It holds each row's links one after another, so it may have several entries for a row."""
OUT_QUAT = Port("OUT_QUAT", 0, (4,))
OUT_MATRIX = Port("OUT_MATRIX", 1, (3, 3))
OUT_VECTOR = Port("OUT_VECTOR", 2, (3,))
OUT_FLAGS = Port("OUT_FLAGS", 3, (), np.uint8)
OUT_NUMBER = Port("OUT_NUMBER", 4, ())
INPUTS = (IN_QUAT, IN_PRE, IN_POST, IN_END, IN_RECIPE, IN_MATRIX, IN_VECTOR, IN_FRACTION, IN_LINK)
OUTPUTS = (OUT_QUAT, OUT_MATRIX, OUT_VECTOR, OUT_FLAGS, OUT_NUMBER)
MAX_TEXELS_PER_ROW = 3


@dataclass(frozen=True, eq=False)
class Kernel:
    """One variant of an entry point."""

    entry: str
    switches: Mapping[str, int]
    """The variant's constants, most of them true or false."""
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    shared: Port | None = None
    """The input, if any, of which the shader reads only the first row."""

    def source(self, group_size: int, dtype: type, *, software: bool, resident: bool) -> str:
        """The whole GLSL text. `software` is for llvmpipe, and `resident` for that on a node's own thread."""
        suffix = "lf" if dtype is np.float64 else ""
        constants = {
            "FLOAT64": int(dtype is np.float64),
            "GROUP_SIZE": group_size,
            "PAIRED_STORES": int(software and dtype is np.float32),
            "RESIDENT": int(resident),
            "LINKS": int(IN_LINK in self.inputs),
            **{role.name: role.value for role in LinkRole},
            **{name: str(value).lower() for name, value in self.switches.items()},
            **{port.name: port.binding for port in INPUTS + OUTPUTS},
            **{f"width_of_{port.name.lower()}": port.shape[-1] for port in INPUTS},
            **{str(flag.name): f"{flag.value}u" for flag in Flag},
            "UNIT_TOLERANCE": tolerances.UNIT_TOLERANCE,
            "SKEW_TOLERANCE": tolerances.SKEW_TOLERANCE,
            "MAX_OUTER_ANGLE": f"{tolerances.MAX_OUTER_ANGLE[dtype]}{suffix}",
            "MAX_MIDDLE_ANGLE": f"{tolerances.MAX_OUTER_ANGLE[dtype] / 2}{suffix}",
        }
        defines = "".join(f"#define {name} {value}\n" for name, value in constants.items())
        text = "".join(_with_includes(name, set()) for name in ("precision.glsl", self.entry))
        return f"#version 430 core\n{defines}{text}"


@cache
def process(
    want: int, plain: bool, indexed: bool, pre: bool, post: bool, from_matrix: bool, only_zyx: bool = False
) -> Kernel:
    """Inputs: the rows, the recipes, then any `pre` and `post`. A `plain` recipe leaves q as it is."""
    wanted = {OUT_QUAT: want & Want.QUAT, OUT_MATRIX: want & Want.MATRIX, OUT_VECTOR: want & Want.RPY}
    wanted[OUT_FLAGS] = not want & Want.NO_FLAGS
    switches = {
        "WANT_QUAT": bool(wanted[OUT_QUAT]),
        "WANT_MATRIX": bool(wanted[OUT_MATRIX]),
        "WANT_RPY": bool(wanted[OUT_VECTOR]),
        "WANT_FLAGS": bool(wanted[OUT_FLAGS]),
        "PLAIN": plain,
        "RECIPE_PER_ROW": indexed,
        "PRE_PER_ROW": pre,
        "POST_PER_ROW": post,
        "FROM_MATRIX": from_matrix,
        "ONLY_ZYX": only_zyx,
    }
    inputs = (IN_MATRIX if from_matrix else IN_QUAT, IN_RECIPE, *[IN_PRE] * pre, *[IN_POST] * post)
    outputs = tuple(filter(wanted.get, OUTPUTS))
    return Kernel("process.comp", switches, inputs, outputs, None if indexed else IN_RECIPE)


@cache
def process_links(want: int, indexed: bool, only_zyx: bool) -> Kernel:
    """Inputs: the rows, the recipes and the links."""
    kernel = process(want, False, indexed, False, False, False, only_zyx)
    return replace(kernel, inputs=(*kernel.inputs, IN_LINK))


@cache
def rotate(one_quat: bool) -> Kernel:
    shared = IN_QUAT if one_quat else None
    return Kernel("rotate.comp", {"ONE_QUAT": one_quat}, (IN_QUAT, IN_VECTOR), (OUT_VECTOR,), shared)


@cache
def blend(spherical: bool) -> Kernel:
    return Kernel("blend.comp", {"SPHERICAL": spherical}, (IN_QUAT, IN_END, IN_FRACTION), (OUT_QUAT,))


@cache
def from_angles(euler: str) -> Kernel:
    sequence = SEQUENCES[euler]
    switches = {f"AXIS_{factor}": axis for factor, axis in enumerate(sequence.axes)}
    switches |= {f"COLUMN_{factor}": column for factor, column in enumerate(sequence.columns)}
    return Kernel("from_angles.comp", switches, (IN_VECTOR,), (OUT_QUAT,))


ANGLE = Kernel("angle.comp", {}, (IN_QUAT, IN_END), (OUT_NUMBER,))


@lru_cache
def pack(recipes: tuple[Recipe, ...], dtype: type = np.float32, link_count: int = 0) -> Array:
    """(N, 3, 4), as `recipe.glsl` reads it."""
    rows = []
    for recipe in recipes:
        lock, near_lock = (math.tan(math.pi / 2 - angle) for angle in tolerances.lock_angles(recipe))
        snap = max(tolerances.POLE_ROUNDING[dtype], lock if recipe.snap_at_lock else 0.0)
        rows.append((recipe.pre, recipe.post, (lock, near_lock, snap, _bits(recipe) | link_count << 16)))
    table = np.array(rows)
    table[:, :2], _ = tolerances.unit(table[:, :2])
    with np.errstate(under="ignore"):
        return table.astype(dtype)


def _bits(recipe: Recipe) -> int:
    """Four switches, then six numbers of two bits each. A float32 holds them exactly."""
    sequence = SEQUENCES[recipe.euler]
    switches = (recipe.wxyz, recipe.invert, sequence.handedness < 0, sequence.is_repeated)
    axes = (sequence.body_axis, sequence.middle_axis, sequence.third_axis)
    order = map(sequence.columns[::-1].index, range(3))
    bits = sum(switch << place for place, switch in enumerate(switches))
    return bits + sum(number << 4 + 2 * place for place, number in enumerate((*axes, *order)))


def _with_includes(name: str, seen: set[str]) -> str:
    if name in seen:
        return ""
    seen.add(name)
    text = files("quat_gpu_node_shaders").joinpath(name).read_text(encoding="ascii")
    return re.sub(r'^#include "(.+)"$', lambda match: _with_includes(match[1], seen), text, flags=re.M)
