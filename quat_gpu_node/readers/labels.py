"""The topics and frames that a table names in each row."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, Array, Frames, Samples, rows_by_code

Labels = tuple[Array, list[str]]
"""A column of text: an int64 code for each row, and the distinct values that the codes index."""


def by_topic(samples: Samples, topic: Labels, parent: Labels, child: Labels) -> dict[str, Samples]:
    """The rows of each topic, with their frames."""
    parts, count = {}, len(child[1])
    for code, rows in rows_by_code(topic[0]) if topic[1][1:] else [(0, ALL_ROWS)]:
        pairs, codes = np.zeros(1, int), None
        if parent[1][1:] or child[1][1:]:
            pairs, codes = np.unique(parent[0][rows] * count + child[0][rows], return_inverse=True)
        frames = tuple(Frames(parent[1][pair // count], child[1][pair % count]) for pair in pairs)
        parts[topic[1][code]] = replace(
            samples.take(rows), frames=frames, frame_code=codes if frames[1:] else None
        )
    return parts
