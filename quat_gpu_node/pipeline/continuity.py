"""Keeping one stream's angles and quaternion signs continuous from batch to batch.

Both classes take only usable rows, and give the same answer wherever the batches are cut.
"""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.columns import JUMP_BACK_NS, Array


class SignKeeper:
    """q and −q are one rotation; this picks the one nearer the previous output."""

    def __init__(self) -> None:
        self._last: Array = np.zeros((1, 4), np.float32)
        self._negated = False

    def apply(self, quat: Array) -> Array:
        """(N, 4) in and out."""
        flips = np.einsum("ij,ij->i", quat, np.concatenate((self._last, quat[:-1]))) < 0
        self._last = quat[-1:].copy()
        if not (self._negated or flips.any()):
            return quat
        flips[0] ^= self._negated
        negated = np.logical_xor.accumulate(flips)
        self._negated = bool(negated[-1])
        # Adding zero turns −0.0 back into 0.0.
        signed: Array = quat * (1 - 2 * negated.astype(np.float32))[:, None] + np.float32(0)
        return signed


class Unwrapper:
    """Counts whole turns about X and Z as integers, so that no error builds up."""

    def __init__(self) -> None:
        self._last: Array = np.zeros((2, 1), np.float32)
        self._turns: Array = np.zeros((2, 1), np.int64)
        self._last_time_ns: int | None = None

    def apply(self, rpy: Array, time_ns: Array, restarts: Array | None = None) -> Array:
        """(N, 3) float32 to float64. Counting starts afresh where time jumps back, or at `restarts`."""
        if restarts is None:
            before = time_ns[0] if self._last_time_ns is None else self._last_time_ns
            restarts = np.diff(time_ns, prepend=before) < -JUMP_BACK_NS
        outer = np.concatenate((self._last, rpy[:, ::2].T), axis=1)
        steps = outer[:, 1:] - outer[:, :-1]
        wraps = (steps < -math.pi).view(np.int8) - (steps > math.pi).view(np.int8)
        turns = np.cumsum(wraps, axis=1, dtype=np.int64) + self._turns
        if restarts.any():
            at_restarts = np.concatenate((np.zeros((2, 1), np.int64), turns[:, restarts]), axis=1)
            turns -= at_restarts[:, np.cumsum(restarts)]
        self._last, self._turns = outer[:, -1:].copy(), turns[:, -1:].copy()
        self._last_time_ns = int(time_ns[-1])
        unwrapped = rpy.astype(np.float64)
        unwrapped[:, ::2] += turns.T * math.tau
        return unwrapped
