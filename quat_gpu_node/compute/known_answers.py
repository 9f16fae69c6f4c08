"""The checks that a device, and each variant of a shader on it, pass before they are used."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from quat_gpu_node.angles import SEQUENCES
from quat_gpu_node.batch import Array, Flag, Want
from quat_gpu_node.compute.device import Device, Quaternion, Recipe
from quat_gpu_node.compute.gl import kernels
from quat_gpu_node.compute.gl.kernels import Kernel, Port
from quat_gpu_node.compute.links import LinkRole
from quat_gpu_node.compute.rotations import from_euler, from_rpy_deg, inverse, product, to_matrix
from quat_gpu_node.errors import DeviceError

_TOLERANCE, _FLOAT64_TOLERANCE = 4e-6, 1e-13
# The right results of three valid rows: a general rotation, one in gimbal lock, and another general one.
_ANGLES = [(40.0, -16.0, 85.0), (90.0, 90.0, 0.0), (-130.0, 35.0, -20.0)]
_QUATS = [from_rpy_deg(angles) for angles in _ANGLES]
_LOCK_FLAGS = [0, Flag.GIMBAL_LOCK | Flag.NEAR_LOCK, 0]
_FACTORS = [from_rpy_deg(angles) for angles in [(10, 20, 30), (-70, 5, 110), (25, -50, -65)]]

_Buffers = dict[Port, Array]


def check(device: Device) -> None:
    """Raise `DeviceError` unless the device's angles and flags are right."""
    given, right = _process_case(kernels.process(Want.RPY, True, False, False, False, False, True))
    result = device.process(given[kernels.IN_QUAT], (Recipe(snap_at_lock=True),), Want.RPY)
    if not _agree({kernels.OUT_VECTOR: result.rpy, kernels.OUT_FLAGS: result.flags}, right):
        raise DeviceError(f"{device.name} gives wrong answers to known rotations")


def check_kernel(kernel: Kernel, run: Callable[[Kernel, int, Sequence[Array]], list[Array]]) -> None:
    """Raise `DeviceError` unless the variant reads each of its inputs and writes each output rightly."""
    given, right = _CASES[kernel.entry](kernel)
    outputs = run(kernel, len(right[kernel.outputs[0]]), [given[port] for port in kernel.inputs])
    if not _agree(dict(zip(kernel.outputs, outputs, strict=True)), right):
        raise DeviceError(f"{kernel.entry} gives wrong answers to known rotations")


def _agree(outputs: _Buffers, right: _Buffers) -> bool:
    for port, values in outputs.items():
        if port is kernels.OUT_QUAT:  # q and -q are the same rotation.
            values = values * np.sign(values[:, 3:] * right[port][:, 3:])
        tolerance = _FLOAT64_TOLERANCE if outputs[port].dtype == np.float64 else _TOLERANCE
        if not np.allclose(values, right[port], rtol=0, atol=tolerance, equal_nan=True):
            return False
    return True


def _rows(valid: object, invalid: tuple[float, float] = (np.nan, np.nan)) -> Array:
    """Five rows, which take two invocations: two invalid ones, filled with these values, then the valid."""
    rows = np.array(valid, float)
    return np.concatenate([[np.full_like(rows[0], value) for value in invalid], rows])


def _process_case(kernel: Kernel) -> tuple[_Buffers, _Buffers]:
    """Inputs are found from the right results, by undoing the variant's rotations."""
    on, has_links = kernel.switches, kernels.IN_LINK in kernel.inputs
    euler = "ZYX" if on["ONLY_ZYX"] else "ZXY"
    recipes, flags = [Recipe(snap_at_lock=True, euler=euler)] * 3, list(_LOCK_FLAGS)
    if not on["PLAIN"]:
        recipes = [replace(recipes[0], pre=_FACTORS[1], post=_FACTORS[2], wxyz=True, invert=True)] * 3
    if on["RECIPE_PER_ROW"]:
        recipes[2], flags[2] = Recipe(near_lock_deg=30.0), Flag.NEAR_LOCK
        if not on["ONLY_ZYX"]:
            recipes[2] = replace(recipes[2], euler="yzy")
    angles = np.empty((3, 3))
    for row, recipe in enumerate(recipes):
        angles[row, SEQUENCES[recipe.euler].columns] = np.radians(_ANGLES[row][::-1])
    results = [from_euler(row, SEQUENCES[recipe.euler]) for row, recipe in zip(angles, recipes, strict=True)]
    quats, matrices = [], []
    for quat, recipe, pre, post in zip(results, recipes, _FACTORS, _FACTORS[::-1], strict=True):
        left = product(pre, recipe.pre) if on["PRE_PER_ROW"] or has_links else recipe.pre
        right = product(recipe.post, post) if on["POST_PER_ROW"] else recipe.post
        right = product(post, right) if has_links else right
        quat = product(inverse(left), quat, inverse(right))
        quat = inverse(quat) if recipe.invert else quat
        quats.append(np.roll(quat, int(recipe.wxyz)))
        matrices.append(to_matrix(quat))
    if not on["FROM_MATRIX"]:
        quats[0], flags[0] = quats[0] * 15, Flag.NOT_UNIT
    given = {
        kernels.IN_QUAT: _rows(quats, (0, np.nan)),
        kernels.IN_MATRIX: _rows(matrices, (0, np.nan)),
        kernels.IN_RECIPE: kernels.pack(
            (*recipes[:2], *recipes) if on["RECIPE_PER_ROW"] else (recipes[0],), np.float64, 2 * has_links
        ),
        kernels.IN_PRE: _rows(_FACTORS, (1, 1)),
        kernels.IN_POST: _rows(_FACTORS[::-1], (1, 1)),
    }
    if has_links:
        links = np.array([*map(_links_giving, _FACTORS, _FACTORS[::-1])])
        given[kernels.IN_LINK] = np.concatenate((links[:2], links))
    return given, {
        kernels.OUT_QUAT: _rows(results),
        kernels.OUT_MATRIX: _rows([to_matrix(quat) for quat in results]),
        kernels.OUT_VECTOR: _rows(angles),
        kernels.OUT_FLAGS: _rows(flags, (Flag.INVALID, Flag.INVALID)),
    }


def _links_giving(reference: Quaternion, mount: Quaternion) -> list[tuple[float, ...]]:
    """Two links that each lie a quarter of the way through a turn of 60°. The first is inverted."""
    return [
        (*(n for yaw in (-15, 45) for n in product(quat, from_rpy_deg((0, 0, yaw)))), 0.25, inverted, role, 0)
        for quat, inverted, role in ((inverse(reference), 1, LinkRole.REFERENCE), (mount, 0, LinkRole.MOUNT))
    ]


def _rotate_case(kernel: Kernel) -> tuple[_Buffers, _Buffers]:
    one, vectors = kernel.switches["ONE_QUAT"], np.array(_FACTORS)[:, :3]
    rotated = [to_matrix(_QUATS[0 if one else row]) @ vector for row, vector in enumerate(vectors)]
    given = {
        kernels.IN_QUAT: np.array(_QUATS[:1]) if one else _rows(_QUATS, (1, 1)),
        kernels.IN_VECTOR: _rows(vectors, (np.inf, np.nan)),
    }
    return given, {kernels.OUT_VECTOR: _rows(rotated)}


def _blend_case(kernel: Kernel) -> tuple[_Buffers, _Buffers]:
    # The two kinds of blend agree only at the ends and in the middle.
    fractions = [0.5, 1.0, 0.25 if kernel.switches["SPHERICAL"] else 0.0]
    starts = [product(quat, from_rpy_deg((0, 0, -60 * t))) for quat, t in zip(_QUATS, fractions, strict=True)]
    given = {
        kernels.IN_QUAT: _rows(starts, (0, np.nan)),
        kernels.IN_END: _rows([product(start, from_rpy_deg((0, 0, 60))) for start in starts], (1, 1)),
        kernels.IN_FRACTION: _rows(fractions, (0.5, 0.5))[:, None],
    }
    return given, {kernels.OUT_QUAT: _rows(_QUATS)}


def _angle_case(_: Kernel) -> tuple[_Buffers, _Buffers]:
    ends = [
        product(quat, from_rpy_deg((0, turn, 0))) for quat, turn in zip(_QUATS, (1, -100, 200), strict=True)
    ]
    given = {kernels.IN_QUAT: _rows(_QUATS, (0, 1)), kernels.IN_END: _rows(ends, (1, np.inf))}
    return given, {kernels.OUT_NUMBER: _rows(np.radians([1, 100, 160]))}


def _from_angles_case(kernel: Kernel) -> tuple[_Buffers, _Buffers]:
    sequence = next(
        each for each in SEQUENCES.values() if kernels.from_angles(each.name).switches == kernel.switches
    )
    angles = np.array([_ANGLES[0], (-300.0, 200.0, 10.0), _ANGLES[2]])
    quats = [from_euler(row, sequence) for row in np.radians(angles)]
    return {kernels.IN_VECTOR: _rows(angles / 360, (np.inf, np.nan))}, {kernels.OUT_QUAT: _rows(quats)}


_CASES = {
    "process.comp": _process_case,
    "rotate.comp": _rotate_case,
    "blend.comp": _blend_case,
    "angle.comp": _angle_case,
    "from_angles.comp": _from_angles_case,
}
