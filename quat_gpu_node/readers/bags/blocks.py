"""Messages into blocks by topic, neither so large that memory grows nor so small that time is lost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from quat_gpu_node.columns import Array, Rows, Serialized
from quat_gpu_node.readers.bags.storage import BLOCK_BYTES, Block, Selection
from quat_gpu_node.readers.sendings import sent_like

ENOUGH_MESSAGES = 8192
"""With this many in a block, the fixed cost of a block no longer matters."""


class Messages(NamedTuple):
    """Like `Serialized`, for messages of any channels."""

    data: Array
    starts: Array
    sizes: Array
    log_time_ns: Array
    channels: Array

    def select(self, selection: Selection) -> Block:
        """The chosen messages by topic."""
        names = list(dict.fromkeys(selection.topics.values()))
        times = self.log_time_ns
        if not len(times) or not names:
            return {}
        in_span = (times >= selection.start_ns) & (times <= selection.end_ns)
        if (self.channels == self.channels[0]).all() and in_span.all():
            name = selection.topics.get(int(self.channels[0]))
            return {} if name is None else {name: self._take(slice(None))}
        ids = np.array(sorted(selection.topics))
        code_of_id = np.array([names.index(selection.topics[id_]) for id_ in ids.tolist()])
        place = np.searchsorted(ids, self.channels).clip(max=len(ids) - 1)
        rows = np.flatnonzero(in_span & (ids[place] == self.channels))
        codes = code_of_id[place[rows]].astype(np.min_scalar_type(len(names)))
        groups = np.split(rows[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes)))
        return {name: self._take(group) for name, group in zip(names, groups, strict=False) if len(group)}

    def _take(self, rows: Rows) -> Serialized:
        return Serialized(self.data, self.starts[rows], self.sizes[rows], self.log_time_ns[rows])


def payloads(messages: Serialized) -> list[memoryview]:
    """Each message's bytes, not copied."""
    view = messages.data.data
    ends = messages.starts + messages.sizes
    return [view[start:end] for start, end in zip(messages.starts.tolist(), ends.tolist(), strict=True)]


def serialized(messages: Array | Sequence[bytes | memoryview], log_time_ns: Array) -> Serialized:
    """Messages, as an array of fixed-size void or as any sequence of bytes, packed into one buffer."""
    if isinstance(messages, np.ndarray) and messages.dtype.kind == "V":
        data = np.ascontiguousarray(messages).view(np.uint8)
        return _packed(data, np.full(len(messages), messages.itemsize), log_time_ns)
    return _packed(b"".join(messages), np.fromiter(map(len, messages), np.int64), log_time_ns)


def rewritten(messages: Serialized, rows: Rows, contents: Sequence[bytes | memoryview]) -> Serialized:
    """Some of the messages, each with new bytes."""
    return sent_like(serialized(contents, messages.log_time_ns[rows]), [messages], rows)


def coalesce(blocks: Iterable[Block]) -> Iterator[Block]:
    """Pass full blocks on as they are, and copy the messages of meagre ones together."""
    held: dict[str, list[Serialized]] = {}
    held_fill = 0.0
    for block in blocks:
        fill = sum(len(m) / ENOUGH_MESSAGES + 2 * int(m.sizes.sum()) / BLOCK_BYTES for m in block.values())
        if fill < 1:
            for topic, m in block.items():
                held.setdefault(topic, []).append(
                    sent_like(_packed(b"".join(payloads(m)), m.sizes, m.log_time_ns), [m])
                )
        # Even the thinnest sliver is passed on now and then, so that progress shows.
        held_fill += max(fill / 4, 1 / 64) if fill < 1 else 1
        if held_fill >= 1:
            if held:
                yield _joined(held)
            held, held_fill = {}, 0.0
        if fill >= 1:
            yield block
    if held:
        yield _joined(held)


def _joined(held: dict[str, list[Serialized]]) -> Block:
    block = {}
    for topic, parts in held.items():
        data, sizes, times = zip(*((part.data, part.sizes, part.log_time_ns) for part in parts), strict=True)
        block[topic] = sent_like(_packed(b"".join(data), np.concatenate(sizes), np.concatenate(times)), parts)
    return block


def _packed(data: bytes | Array, sizes: Array, log_time_ns: Array) -> Serialized:
    """Messages that lie end to end."""
    return Serialized(np.frombuffer(data, np.uint8), np.cumsum(sizes) - sizes, sizes, log_time_ns)
