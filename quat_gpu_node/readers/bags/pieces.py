"""Bounding a block by its rows. Readers bound only its bytes, and a small message grows tenfold as output."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from quat_gpu_node.columns import Serialized, Source
from quat_gpu_node.readers.sendings import taken, time_order

_MOST_ROWS = 40_000
_POSE_BYTES = 56


def pieces(block: dict[str, Serialized], sources: Mapping[str, Source]) -> Iterator[dict[str, Serialized]]:
    """The block as equal stretches of time, none with many more rows than the limit. No message is cut."""
    rows = [
        1 + messages.sizes // _POSE_BYTES
        if topic in sources and sources[topic].many
        else np.ones(len(messages), int)
        for topic, messages in block.items()
    ]
    total = sum(int(column.sum()) for column in rows)
    if total <= _MOST_ROWS:
        yield block
        return
    order = time_order([messages.log_time_ns for messages in block.values()])
    owners = np.repeat(np.arange(len(block)), [len(column) for column in rows])[order]
    shares = np.linspace(0, total, total // _MOST_ROWS + 2)[1:-1]
    starts = np.zeros(len(block), int)
    for stretch in np.split(owners, np.searchsorted(np.cumsum(np.concatenate(rows)[order]), shares)):
        ends = starts + np.bincount(stretch, minlength=len(block))
        bounds = zip(block.items(), starts, ends, strict=True)
        yield {
            topic: taken(messages, slice(start, end))
            for (topic, messages), start, end in bounds
            if end > start
        }
        starts = ends
