"""The world rotation that zeroes a stream, and the one that gives two streams the same moment as zero."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from quat_gpu_node.columns import ALL_ROWS, Array, Frames, Result, Samples, Want
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import IDENTITY, Device, Quaternion, Recipe


def zero_of(result: Result, row: int, what: str) -> Quaternion:
    """The world rotation that takes a row's `heading` or `attitude` to zero."""
    if what == "heading":
        return rotations.from_rpy_deg((0.0, 0.0, -math.degrees(result.rpy[row, 2])))
    return rotations.inverse(tuple(result.quat[row].tolist()))


class Alignment:
    """Turns a topic's streams as if each, and the one it is compared with, were zeroed at their first match.

    Each was zeroed at its own first sample, and any turn of the body between those would be a lasting error.
    """

    def __init__(self, stream_per_frame_pair: bool) -> None:
        self._stream_per_frame_pair = stream_per_frame_pair
        self.turns: dict[Frames | None, Quaternion] = {}

    def plan(
        self, device: Device, flagging: Recipe, what: str, samples: Samples, other: Array
    ) -> tuple[tuple[Recipe, ...], Array | None]:
        """The recipes, and each row's. `other` has a row for each sample, and matches all the valid ones."""
        if what == "none":
            return (flagging,), None
        streams = samples.rows_by_frames() if self._stream_per_frame_pair else [(None, ALL_ROWS)]
        recipes, recipe_index = [], np.zeros(len(samples), np.int32)
        for number, (pair, rows) in enumerate(streams):
            if pair not in self.turns and len(valid := np.flatnonzero(~np.isnan(samples.quat[rows, 0]))):
                firsts = np.stack([quat[rows][valid[0]] for quat in (samples.quat, other)])
                both = device.process(firsts, (flagging,), Want.QUAT | Want.RPY)
                own_zero, other_zero = (zero_of(both, row, what) for row in (0, 1))
                self.turns[pair] = rotations.product(rotations.inverse(other_zero), own_zero)
            recipes.append(replace(flagging, pre=self.turns.get(pair, IDENTITY)))
            recipe_index[rows] = number
        return tuple(recipes), recipe_index if len(recipes) > 1 else None
