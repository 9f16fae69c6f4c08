"""`quat-gpu devices --benchmark`: each device's errors and speed, against SciPy.

It needs no library but NumPy, SciPy and moderngl, so that it is quick to set up on any machine with a GPU.
"""

from __future__ import annotations

import math
import os
import platform
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata

import numpy as np
from scipy.spatial.transform import Rotation

from quat_gpu_node.arrays import functions
from quat_gpu_node.arrays.options import Keywords
from quat_gpu_node.batch import Array
from quat_gpu_node.cli.terminal import show
from quat_gpu_node.compute import Listing, open_device
from quat_gpu_node.compute.candidates import candidates
from quat_gpu_node.errors import DeviceError
from quat_gpu_node.text import printable

ROWS = (1, 100, 10_000, 100_000, 1_000_000, 10_000_000)
CHECKED_ROWS = 5000
REPEAT_S = 0.3
"""A call is repeated for this long, and at least twice. The quickest counts."""
LONGEST_CALL_S = 2.5
"""A size is left out if the one before it shows that a call would take longer."""
BOUNDS: dict[type, float] = {np.float32: 2e-6, np.float64: 1e-14}


def run(listings: list[Listing]) -> bool:
    """Print the report. False if a device that opened gave a wrong answer or failed."""
    show(f"\n{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in ("quat_gpu_node", "numpy", "scipy", "moderngl"):
        version = next((each.version for each in metadata.distributions(name=name)), "is not installed")
        show(f"{name} {version}")
    for note in open_device().notes:
        show(f"auto: {printable(note)}")
    show("Times are for rpy_from_quat on float32 rows, and for SciPy's as_euler on the same rows.")

    quats = np.random.default_rng(0).standard_normal((ROWS[-1], 4), np.float32)
    timed_scipy = _timed(lambda rows: Rotation.from_quat(rows).as_euler("xyz"), quats)
    scipy_s = {len(angles): seconds for seconds, angles in timed_scipy}
    all_right = True
    for listing in listings:
        if listing.problem:
            continue
        show(f"\n--device {listing.choice}: {printable(listing.name)}")
        try:
            if driver := candidates(listing.choice)[0].open().driver:
                show(f"  OpenGL {printable(driver)}")
            for dtype in BOUNDS:
                all_right &= _report_errors(listing.choice, dtype)
            all_right &= _report_speed(listing.choice, quats, scipy_s)
        except DeviceError as error:
            show(f"  FAILED: {printable(str(error))}")
            all_right = False
    return all_right


def _report_errors(choice: str, dtype: type) -> bool:
    try:
        open_device(choice, dtype=dtype)
    except DeviceError as error:
        show(f"  {dtype.__name__} is not used: {printable(str(error))}")
        return True
    errors = _errors({"device": choice, "dtype": dtype})
    worst = max(errors, key=errors.__getitem__)
    is_right = errors[worst] <= BOUNDS[dtype]
    verdict = "within" if is_right else "WRONG, the limit is"
    show(f"  {dtype.__name__}: largest error {errors[worst]:.1e}, in {worst} ({verdict} {BOUNDS[dtype]:g})")
    return is_right


def _report_speed(choice: str, quats: Array, scipy_s: dict[int, float]) -> bool:
    show(f"  {'rows':>10}{'time, ms':>12}{'million/s':>11}{'vs SciPy':>10}{'error, rad':>12}")
    all_right = True
    for seconds, angles in _timed(partial(functions.rpy_from_quat, device=choice), quats):
        rows = len(angles)
        sample = slice(0, rows, math.ceil(rows / CHECKED_ROWS))
        error = _angle_error(angles[sample], Rotation.from_quat(quats[sample]))
        is_right = error <= BOUNDS[np.float32]
        speed = f"{scipy_s[rows] / seconds:.2f}x" if rows in scipy_s else "-"
        line = f"  {rows:10,}{seconds * 1e3:12.3f}{rows / seconds / 1e6:11.2f}{speed:>10}{error:12.1e}"
        show(line if is_right else f"{line} WRONG")
        all_right &= is_right
    if rows < ROWS[-1]:
        show(f"  More rows would take over {LONGEST_CALL_S} s.")
    return all_right


def _timed(convert: Callable[[Array], Array], quats: Array) -> Iterator[tuple[float, Array]]:
    """For each size, the seconds that a call takes, and its result."""
    for rows, next_rows in zip(ROWS, (*ROWS[1:], 0), strict=True):
        given, times = quats[:rows], list[float]()
        end = time.perf_counter() + REPEAT_S
        while len(times) < 2 or time.perf_counter() < end:
            start = time.perf_counter()
            result = convert(given)
            times.append(time.perf_counter() - start)
        yield min(times), result
        # A GPU's round trip is most of a small call, and says nothing of a large one.
        if rows >= CHECKED_ROWS and min(times) * next_rows / rows > LONGEST_CALL_S:
            return


def _errors(on: Keywords) -> dict[str, float]:
    """The largest error of a function of each shader. Half of the rotations are at or near a pole."""
    random, half = np.random.default_rng(1), CHECKED_ROWS // 2
    rpy = random.uniform(-np.pi, np.pi, (CHECKED_ROWS, 3))
    rpy[:half, 1] = (np.pi / 2 - np.geomspace(1e-17, 0.1, half)) * random.choice([-1, 1], half)
    a, b = Rotation.from_euler("xyz", rpy), Rotation.from_quat(random.standard_normal((CHECKED_ROWS, 4)))
    qa, qb, vectors = a.as_quat(), b.as_quat(), b.as_matrix()[:, 0].copy()
    turn = a.inv() * b
    partway = a * Rotation.from_rotvec(turn.as_rotvec() * 0.3)
    return {
        "rpy_from_quat": _angle_error(functions.rpy_from_quat(qa, **on), a),
        "rpy_from_matrix": _angle_error(functions.rpy_from_matrix(a.as_matrix(), **on), a),
        "matrix_from_quat": _largest(functions.matrix_from_quat(qa, **on) - a.as_matrix()),
        "quat_from_rpy": _quat_error(functions.quat_from_rpy(rpy, **on), a),
        "compose": _quat_error(functions.compose(qa, qb, **on), a * b),
        "slerp": _quat_error(functions.slerp(qa, qb, 0.3, **on), partway),
        "rotate": _largest(functions.rotate(qa, vectors, **on) - a.apply(vectors)),
        "angle_between": _largest(functions.angle_between(qa, qb, **on) - turn.magnitude()),
    }


def _angle_error(rpy: Array, truth: Rotation) -> float:
    if not np.isfinite(rpy).all():
        return math.inf
    return _quat_error(Rotation.from_euler("xyz", rpy.astype(float)).as_quat(), truth)


def _quat_error(quats: Array, truth: Rotation) -> float:
    """In radians, for a small error. Rotations differ by twice as much as their quaternions do."""
    right = truth.as_quat()
    return 2 * _largest(np.minimum(*(np.linalg.norm(quats - side, axis=1) for side in (right, -right))))


def _largest(differences: Array) -> float:
    return float(np.nan_to_num(np.abs(differences), nan=np.inf, posinf=np.inf).max())
