"""Runs: the stretches of a stream between the jumps back of its clock, as when a bag loops."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array

JUMP_BACK_NS = NS_PER_SECOND // 10
"""A longer step back in time starts a new run. A shorter one is jitter."""
OTHER_RECORDING_NS = 86_400 * NS_PER_SECOND
"""Inputs that start this far apart share no clock."""


def intervals(time_ns: Array, last_ns: int) -> Array:
    """(N,) nanoseconds from the time before each of (N,) times. `last_ns` came before the first."""
    found = time_ns - last_ns
    if len(found) > 1:
        np.subtract(time_ns[1:], time_ns[:-1], out=found[1:])
    return found


def is_jump_back(interval_ns: Array) -> Array:
    """True for each interval that starts a new run."""
    return interval_ns < -JUMP_BACK_NS


def jumps_back(time_ns: Array, last_ns: int) -> Array:
    """True for each time that starts a new run. `last_ns` came before the first."""
    return np.asarray(time_ns + JUMP_BACK_NS < np.concatenate(((last_ns,), time_ns[:-1])))
