"""Finds the shapes of messages, walking only those whose like has not been seen."""

from __future__ import annotations

import struct
from itertools import chain
from operator import sub
from typing import TypeAlias

import numpy as np

from quat_gpu_node.columns import Array, Serialized
from quat_gpu_node.messages.definition import Definition
from quat_gpu_node.messages.selection import Selection
from quat_gpu_node.messages.steps import compile_steps
from quat_gpu_node.messages.walker import MalformedError, Shape, Walk, windows

_CACHE_BYTES = 4 << 20
_LAYOUTS_PER_SIZE = 16
_WORTH_COMPARING = 32
_COMPARISONS_PER_SIZE = 32
_PATIENCE = 256
_RETRY_EVERY = 16

# What picks the spans out of a message, and the shapes by what it picks.
_Layout: TypeAlias = tuple[struct.Struct, dict[tuple[bytes, ...], Shape]]


class Shapes:
    """A bounded memory of one type's shapes. Threads may share it: a race only forgets a shape."""

    def __init__(self, definition: Definition, selection: Selection, ros1: bool) -> None:
        self.last_fault = ""
        self._selection = selection
        self._ros1 = ros1
        self._whole = compile_steps(definition, selection, ros1)
        self._layouts_by_size: dict[int, tuple[_Layout, ...]] = {}
        self._cached_bytes = 0
        self._misses = 0

    def of(self, message: bytes | memoryview) -> Shape | None:
        """The message's shape, or None if it is malformed."""
        # Where shapes do not repeat, the memory costs as much as the walk, so it is tried only now and then.
        hopeful = self._misses < _PATIENCE or not self._misses % _RETRY_EVERY
        for layout, shapes in self._layouts_by_size.get(len(message), ()) if hopeful else ():
            if shape := shapes.get(layout.unpack_from(message)):
                self._misses //= 2
                return shape
        self._misses += 1
        try:
            shape = Walk(message, self._selection, self._ros1).shape(self._whole)
        except MalformedError as fault:
            self.last_fault = self.last_fault or f"a message of {len(message):,} bytes was skipped: {fault}"
            return None
        if hopeful:
            self._remember(message, shape)
        return shape

    def of_block(self, block: Serialized) -> tuple[list[Shape | None], Array]:
        """The shapes in the block, and each message's index into them."""
        data = block.data.data
        known: dict[Shape | None, int] = {}
        codes = np.empty(len(block), np.intp)
        crowds, stragglers = _by_size(block.sizes)
        for rest in crowds:
            starts, size = block.starts[rest].astype(np.int64, copy=False), int(block.sizes[rest[0]])
            # Each round settles one shape; where shapes are many, looking up each message is cheaper.
            for _ in range(min(_COMPARISONS_PER_SIZE, len(rest) // _WORTH_COMPARING)):
                shape = self.of(data[starts[0] : starts[0] + size])
                codes[rest] = known.setdefault(shape, len(known))
                others = (
                    slice(1, None)
                    if not shape or shape.spans is None
                    else _unlike(block.data, starts, shape.spans)
                )
                rest, starts = rest[others], starts[others]
                if len(rest) < _WORTH_COMPARING:
                    break
            stragglers.append(rest)
        rest = np.concatenate(stragglers)
        places = zip(block.starts[rest].tolist(), block.sizes[rest].tolist(), strict=True)
        codes[rest] = [known.setdefault(self.of(data[at : at + size]), len(known)) for at, size in places]
        return list(known), codes

    def _remember(self, message: bytes | memoryview, shape: Shape) -> None:
        if shape.spans is None:
            return
        edges = [0, *chain.from_iterable(shape.spans)]
        layout = struct.Struct("%dx%ds" * len(shape.spans) % tuple(map(sub, edges[1:], edges)))
        key = layout.unpack_from(message)
        weight = 1000 + 100 * (len(key) + shape.rows * len(shape.offsets)) + 2 * sum(map(len, key))
        if weight > _CACHE_BYTES // 4:
            return
        self._cached_bytes += weight
        if self._cached_bytes > _CACHE_BYTES:
            self._layouts_by_size, self._cached_bytes = {}, weight
        layouts = self._layouts_by_size.get(len(message), ())
        for other, shapes in layouts:
            if other.format == layout.format:
                shapes[key] = shape
                return
        self._layouts_by_size[len(message)] = (*layouts[1 - _LAYOUTS_PER_SIZE :], (layout, {key: shape}))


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
