"""Copying whole columns of messages."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import Array, Serialized


def runs(data: Array, size: int) -> Array:
    """A view whose item i is `data[i : i + size]`."""
    return np.ndarray((len(data) - size + 1,), f"V{size}", data, strides=(1,))


def copy_messages(messages: Serialized, target: Array, places: Array) -> None:
    """Copy message i to `target[places[i]:]`, in one NumPy call for each distinct size."""
    by_size = np.argsort(messages.sizes, kind="stable")
    for rows in np.split(by_size, np.flatnonzero(np.diff(messages.sizes[by_size])) + 1):
        if size := int(messages.sizes[rows[0]]):
            runs(target, size)[places[rows]] = runs(messages.data, size)[messages.starts[rows]]
