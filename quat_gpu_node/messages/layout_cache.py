"""Finds the layouts of messages, walking only those whose like has not been seen."""

from __future__ import annotations

import struct
from itertools import chain
from operator import sub
from typing import TypeAlias

import numpy as np

from quat_gpu_node.batch import Array, Serialized
from quat_gpu_node.messages.definition import Definition
from quat_gpu_node.messages.layout import Layout, MalformedError, Walk, windows
from quat_gpu_node.messages.layout_compiler import compile_steps
from quat_gpu_node.messages.selection import Selection

_CACHE_BYTES = 4 << 20
_MATCHERS_PER_SIZE = 16
_WORTH_COMPARING = 32
_COMPARISONS_PER_SIZE = 32
_PATIENCE = 256
_RETRY_EVERY = 16

# What picks the spans out of a message, and the layouts by what it picks.
_Matcher: TypeAlias = tuple[struct.Struct, dict[tuple[bytes, ...], Layout]]


class LayoutCache:
    """A bounded memory of one type's layouts. Threads may share it: a race only forgets a layout."""

    def __init__(self, definition: Definition, selection: Selection, ros1: bool) -> None:
        self._selection = selection
        self._ros1 = ros1
        self._whole = compile_steps(definition, selection, ros1)
        self.clear()

    def clear(self) -> None:
        """Forget every message so far."""
        self.last_fault = ""
        self._matchers_by_size: dict[int, tuple[_Matcher, ...]] = {}
        self._cached_bytes = 0
        self._misses = 0

    def of(self, message: bytes | memoryview) -> Layout | None:
        """The message's layout, or None if it is malformed."""
        # Where layouts do not repeat, the memory costs as much as the walk, so it is tried only now and then.
        hopeful = self._misses < _PATIENCE or not self._misses % _RETRY_EVERY
        for matcher, layouts in self._matchers_by_size.get(len(message), ()) if hopeful else ():
            if layout := layouts.get(matcher.unpack_from(message)):
                self._misses //= 2
                return layout
        self._misses += 1
        try:
            layout = Walk(message, self._selection, self._ros1).layout(self._whole)
        except MalformedError as fault:
            self.last_fault = self.last_fault or f"a message of {len(message):,} bytes was skipped: {fault}"
            return None
        if hopeful:
            self._remember(message, layout)
        else:
            layout.spans = None  # They are most of its memory, and no other message is compared with it.
        return layout

    def of_block(self, block: Serialized) -> tuple[list[Layout | None], Array]:
        """The layouts in the block, and each message's index into them."""
        data = block.data.data
        known: dict[Layout | None, int] = {}
        codes = np.empty(len(block), np.intp)
        crowds, stragglers = _by_size(block.sizes)
        for rest in crowds:
            starts, size = block.starts[rest].astype(np.int64, copy=False), int(block.sizes[rest[0]])
            # Each round settles one layout; where layouts are many, looking up each message is cheaper.
            for _ in range(min(_COMPARISONS_PER_SIZE, len(rest) // _WORTH_COMPARING)):
                layout = self.of(data[starts[0] : starts[0] + size])
                codes[rest] = known.setdefault(layout, len(known))
                others = (
                    slice(1, None)
                    if not layout or layout.spans is None
                    else _unlike(block.data, starts, layout.spans)
                )
                rest, starts = rest[others], starts[others]
                if len(rest) < _WORTH_COMPARING:
                    break
            stragglers.append(rest)
        rest = np.concatenate(stragglers)
        places = zip(block.starts[rest].tolist(), block.sizes[rest].tolist(), strict=True)
        codes[rest] = [known.setdefault(self.of(data[at : at + size]), len(known)) for at, size in places]
        return list(known), codes

    def _remember(self, message: bytes | memoryview, layout: Layout) -> None:
        if layout.spans is None:
            return
        edges = [0, *chain.from_iterable(layout.spans)]
        matcher = struct.Struct("%dx%ds" * len(layout.spans) % tuple(map(sub, edges[1:], edges)))
        key = matcher.unpack_from(message)
        weight = 1000 + 100 * (len(key) + layout.rows * len(layout.offsets)) + 2 * sum(map(len, key))
        if weight > _CACHE_BYTES // 4:
            return
        self._cached_bytes += weight
        if self._cached_bytes > _CACHE_BYTES:
            self._matchers_by_size, self._cached_bytes = {}, weight
        matchers = self._matchers_by_size.get(len(message), ())
        for other, layouts in matchers:
            if other.format == matcher.format:
                layouts[key] = layout
                return
        self._matchers_by_size[len(message)] = (*matchers[1 - _MATCHERS_PER_SIZE :], (matcher, {key: layout}))


def _by_size(sizes: Array) -> tuple[list[Array], list[Array]]:
    """The messages of each common size, and the others."""
    if len(sizes) < _WORTH_COMPARING:
        return [], [np.arange(len(sizes))]
    if (sizes == sizes[0]).all():
        return [np.arange(len(sizes))], []
    # A stable sort of 16-bit numbers is a radix sort.
    order = np.argsort(sizes.astype(np.uint16) if sizes.max() < 2**16 else sizes, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(sizes[order])) + 1, len(sizes))
    counts = np.diff(ends, prepend=0)
    common = counts >= _WORTH_COMPARING
    crowds = [order[end - count : end] for end, count in zip(ends[common], counts[common], strict=True)]
    return crowds, [order[np.repeat(~common, counts)]]


def _unlike(data: Array, starts: Array, spans: list[tuple[int, int]]) -> Array:
    """Which of the messages differ from the first somewhere in the spans."""
    differs = np.zeros(len(starts), bool)
    for start, end in spans:
        pieces = windows(data[start:], end - start)[starts]
        if pieces.tobytes() != pieces[:1].tobytes() * len(pieces):
            differs |= pieces != pieces[:1]
    return differs
