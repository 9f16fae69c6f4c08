"""Runs: the stretches of a stream between the jumps back of its clock, as when a bag loops."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array

JUMP_BACK_NS = NS_PER_SECOND // 10
"""A longer step back in time starts a new run. A shorter one is jitter."""
OTHER_RECORDING_NS = 86_400 * NS_PER_SECOND
"""Inputs that start this far apart share no clock."""
_LONGEST_PAUSE_NS = 3600 * NS_PER_SECOND


def intervals(time_ns: Array, last_ns: int) -> Array:
    """(N,) nanoseconds from the time before each of (N,) times. `last_ns` came before the first."""
    found = time_ns - last_ns
    if len(found) > 1:
        np.subtract(time_ns[1:], time_ns[:-1], out=found[1:])
    return found


def is_jump_back(interval_ns: Array) -> Array:
    """True for each interval that starts a new run."""
    return interval_ns < -JUMP_BACK_NS


def longest_run(time_ns: Array) -> Array:
    """The rows of the longest stretch on one clock. A long pause also ends a stretch."""
    steps = np.diff(time_ns)
    edges = np.r_[0, np.flatnonzero(is_jump_back(steps) | (steps > _LONGEST_PAUSE_NS)) + 1, len(time_ns)]
    longest = np.diff(edges).argmax()
    return np.arange(edges[longest], edges[longest + 1])


def in_order(time_ns: Array, rows: Array) -> Array:
    """These rows in order of time, with no time twice."""
    times = time_ns[rows]
    return rows if (np.diff(times) > 0).all() else rows[np.unique(times, return_index=True)[1]]
