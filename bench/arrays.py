"""Time the array functions beside their peers, from float64 NumPy in to NumPy out, and print Markdown.

    python bench/arrays.py [--device gpu] [--dtype float64] [--rows 1 1000000] [--functions mean process]

Needs scipy, transforms3d, numpy-quaternion and numba. Every peer's answers are checked against ours.
"""

import argparse
import math
import os
import platform
import sys
import time
from functools import partial

import numpy as np
from array_peers import with_numba, with_numpy_quaternion, with_scipy, with_transforms3d
from scipy.spatial.transform import Rotation

import quat_gpu_node as qg

PEERS = (with_scipy, with_transforms3d, with_numpy_quaternion, with_numba)
ARGUMENTS = {
    "rpy_from_quat": ("a",),
    "process": ("a", "pre", "post"),
    "matrix_from_quat": ("a",),
    "rpy_from_matrix": ("m",),
    "compose": ("a", "b"),
    "rotate": ("a", "vectors"),
    "nlerp": ("a", "b", "t"),
    "slerp": ("a", "b", "t"),
    "quat_from_rpy": ("rpy",),
    "quat_from_matrix": ("m",),
    "inverse": ("a",),
    "angle_between": ("a", "b"),
    "mean": ("a",),
}
CHECKED_ROWS = 2000
TOLERANCE = 2e-6
ROUNDS, SECONDS_PER_CONTENDER = 15, 2.0


def make_argument(name, rows):
    rng = np.random.default_rng(list(name.encode()))
    if name == "t":
        return rng.random(rows)
    if name in ("vectors", "rpy"):
        return rng.uniform(-1, 1, (rows, 3)) * (math.pi if name == "rpy" else 1)
    quats = rng.normal(size=4 if name in ("pre", "post") else (rows, 4))
    quats /= np.linalg.norm(quats, axis=-1, keepdims=True)
    return Rotation.from_quat(quats).as_matrix() if name == "m" else quats


def sample(function, answer, wxyz=False):
    """Rows from all over each of an answer's arrays, in a form that is the same for the same rotation."""
    if isinstance(answer, qg.Result):
        answer = answer.quat, answer.matrix, answer.rpy
    elif function == "mean":
        answer = [answer]
    for part in answer if isinstance(answer, tuple) else (answer,):
        rows = np.array(part[:: max(1, len(part) // CHECKED_ROWS)], float)
        if rows.shape[1:] == (4,):
            rows = np.roll(rows, -1, axis=1) if wxyz else rows
            rows = rows[:, :, None] * rows[:, None, :]
        yield rows


def require_agreement(function, peer, ours, theirs):
    for own, other in zip(ours, theirs, strict=True):
        if own.ndim == 2 and function != "rotate":
            own, other = (Rotation.from_euler("xyz", rpy).as_matrix() for rpy in (own, other))
        error = np.abs(own - other).max()
        if not error < TOLERANCE:
            sys.exit(f"{peer.NAME} disagrees on {function} by {error:.2g}")


def best_times(calls):
    """Seconds a call. The contenders take turns, so that the machine's noise falls on all alike."""
    best, spent = dict.fromkeys(calls, math.inf), dict.fromkeys(calls, 0.0)
    for _ in range(ROUNDS):
        for name, call in calls.items():
            if spent[name] < SECONDS_PER_CONTENDER:
                repeats = max(1, int(0.005 / best[name]))
                start = time.perf_counter()
                for _ in range(repeats):
                    call()
                elapsed = time.perf_counter() - start
                best[name], spent[name] = min(best[name], elapsed / repeats), spent[name] + elapsed
    return best


def measure(function, rows, options):
    arguments = [make_argument(name, rows) for name in ARGUMENTS[function]]
    calls = {"ours": partial(getattr(qg, function), *arguments, **options)}
    ours = list(sample(function, calls["ours"]()))
    for peer in PEERS:
        if hasattr(peer, function) and rows <= getattr(peer, "MAX_ROWS", rows):
            # A peer gets its quaternions in its own order, at no cost.
            wxyz = getattr(peer, "WXYZ", False)
            own = [
                np.roll(array, 1, axis=-1) if wxyz and name in ("a", "b", "pre", "post") else array
                for name, array in zip(ARGUMENTS[function], arguments, strict=True)
            ]
            calls[peer.NAME] = partial(getattr(peer, function), *own)
            require_agreement(function, peer, ours, sample(function, calls[peer.NAME](), wxyz))
    return best_times(calls)


def duration(seconds):
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}"


def print_table(functions, sizes, options):
    print("| Function | Rows | quat_gpu_node |", " | ".join(peer.NAME for peer in PEERS), "|")
    print("|---|" + "--:|" * (len(PEERS) + 2))
    for function in functions:
        for rows in sizes:
            times = measure(function, rows, options)
            ours = times.pop("ours")
            peers = {
                name: f"{duration(own)} ({float(f'{own / ours:.2g}'):g}x)" for name, own in times.items()
            }
            cells = " | ".join(peers.get(peer.NAME, "") for peer in PEERS)
            print(f"| `{function}` | {rows:,} | {duration(ours)} | {cells} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="auto")
    parser.add_argument(
        "--dtype", choices=["float32", "float64"], help="by default, only `rotate` is float64"
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 100, 10**4, 10**6, 10**7])
    parser.add_argument("--functions", nargs="+", choices=ARGUMENTS, default=list(ARGUMENTS))
    chosen = parser.parse_args()
    options = {} if chosen.device == "auto" else {"device": chosen.device}
    options |= {"dtype": chosen.dtype} if chosen.dtype else {}
    try:
        device = qg.open_device(chosen.device)
    except qg.QuatGpuError as error:
        sys.exit(str(error))

    print(f"{device.name}, {os.cpu_count()} {platform.machine()} cores, NumPy {np.__version__}.")
    print("In brackets is a peer's time over ours. `process` is two compositions, matrix and angles.\n")
    print_table(chosen.functions, chosen.rows, options)
    quats = make_argument("a", 10**6).astype(np.float32)
    seconds = best_times({"ours": partial(qg.rpy_from_quat, quats, **options)})["ours"]
    print(f"\nAngles from float32, at a million rows: {1 / seconds:.0f} million a second.")


if __name__ == "__main__":
    main()
