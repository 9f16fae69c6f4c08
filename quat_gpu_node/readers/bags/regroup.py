"""From messages in file order to blocks by topic.

A block is neither so large that memory grows, nor so small that its fixed costs matter.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import rows_by_code
from quat_gpu_node.readers.serialized import Messages, publish_info, time_order
from quat_gpu_node.readers.source import ALL_TIME, Span

BLOCK_BYTES = 10 << 20
ENOUGH_MESSAGES = 8192
MOST_ROWS = 40_000
"""The most rows in a block. A limit on bytes is not enough, as a small message gives much output."""
TOPICS_PER_BLOCK = 150
_POSE_BYTES = 56


class Query(NamedTuple):
    """The messages to read from one file."""

    topics: Mapping[int, int]
    """For each wanted channel, the number of its topic."""
    span: Span
    with_publish_info: bool = False

    def select(self, messages: Messages) -> Messages:
        """The wanted messages, with their topics' numbers as their `channels`."""
        if len(messages) and (messages.channels == messages.channels[0]).all() and self.span == ALL_TIME:
            number = self.topics.get(int(messages.channels[0]))
            if number is not None:
                return replace(messages, channels=np.full(len(messages), number, np.int32))
        ids = np.array(sorted(self.topics))
        numbers = np.array([self.topics[id_] for id_ in ids.tolist()], np.int32)
        places = np.searchsorted(ids, messages.channels).clip(max=len(ids) - 1)
        wanted = self.span.holds(messages.log_time_ns) & (ids[places] == messages.channels)
        renumbered = replace(messages, channels=numbers[places])
        return renumbered if wanted.all() else renumbered.take(np.flatnonzero(wanted))


def block_scale(topics: int) -> float:
    """The factor on a block's size. Each topic has a fixed cost per block, so more topics need more."""
    return 1 + max(topics - 1, 0) / TOPICS_PER_BLOCK


def regroup(
    runs: Iterable[Messages], names: Sequence[str], lists: Collection[str] = (), decoded: int = 0
) -> Iterator[dict[str, Messages]]:
    """Blocks of selected messages, whose `channels` index `names`. No message is cut.

    The messages of the topics in `lists` give several rows each. `decoded` topics will be decoded.
    """
    scale = block_scale(decoded)
    for messages in _merge_small(runs, scale):
        channels = messages.channels.astype(np.min_scalar_type(len(names)))  # Small ones sort faster.
        if (channels == channels[0]).all():
            block = {names[channels[0]]: messages}
        else:
            block = {names[number]: messages.take(rows) for number, rows in rows_by_code(channels)}
        yield from _split_large(block, lists, int(MOST_ROWS * scale))


def _merge_small(runs: Iterable[Messages], scale: float) -> Iterator[Messages]:
    """Pass full runs on as they are, and copy the messages of small ones together."""
    held: list[Messages] = []
    held_fill = 0.0
    for run in runs:
        fill = (len(run) / ENOUGH_MESSAGES + 2 * int(run.sizes.sum()) / BLOCK_BYTES) / scale
        if 0 < fill < 1:
            is_sparse = 2 * run.sizes.sum() < len(run.data)
            held.append(run.with_payloads(run.payloads()) if is_sparse else run)
        # Even a few messages among gigabytes of others are passed on now and then.
        held_fill += max(fill / 4, 1 / 64) if fill < 1 else 1
        if held_fill >= 1:
            if held:
                yield _join(held)
            held, held_fill = [], 0.0
        if fill >= 1:
            yield run
    if held:
        yield _join(held)


def _join(runs: Sequence[Messages]) -> Messages:
    if len(runs) == 1:
        return runs[0]
    offsets = accumulate((len(run.data) for run in runs), initial=0)
    parts = (
        (r.data, r.starts + at, r.sizes, r.log_time_ns, r.channels)
        for r, at in zip(runs, offsets, strict=False)
    )
    joined = Messages(*map(np.concatenate, zip(*parts, strict=True)))
    if any(run.publish_info is not None for run in runs):
        joined.publish_info = np.concatenate([publish_info(run) for run in runs], axis=1)
    return joined


def _split_large(
    block: dict[str, Messages], lists: Collection[str], most_rows: int
) -> Iterator[dict[str, Messages]]:
    """The block as stretches of time, none with many more rows than the limit."""
    rows = [
        1 + m.sizes // _POSE_BYTES if topic in lists else np.ones(len(m), int) for topic, m in block.items()
    ]
    total = sum(int(column.sum()) for column in rows)
    if total <= most_rows:
        yield block
        return
    order = time_order([messages.log_time_ns for messages in block.values()])
    owners = np.repeat(np.arange(len(block)), [len(column) for column in rows])[order]
    shares = np.linspace(0, total, total // most_rows + 2)[1:-1]
    starts = np.zeros(len(block), int)
    for stretch in np.split(owners, np.searchsorted(np.cumsum(np.concatenate(rows)[order]), shares)):
        ends = starts + np.bincount(stretch, minlength=len(block))
        bounds = zip(block.items(), starts, ends, strict=True)
        yield {topic: m.take(slice(start, end)) for (topic, m), start, end in bounds if end > start}
        starts = ends
