"""A recording's TF: the links that its pairs and mounts need are loaded whole, and then looked up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Samples
from quat_gpu_node.frame_pairs import MOVING_TRANSFORMS, STATIC_TRANSFORMS, plain_name
from quat_gpu_node.offline.read_ahead import ReadAhead
from quat_gpu_node.offline.topic_selection import Catalog
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.readers.source import ALL_TIME, Block, Reader, Span
from quat_gpu_node.tf.buffer import Buffer, transform_extras
from quat_gpu_node.tf.cache import CACHE_NS, Link
from quat_gpu_node.tf.chain import ancestors
from quat_gpu_node.tf.pair import TfPair
from quat_gpu_node.timeline.axis import selection_times

_DISORDER_NS = NS_PER_SECOND
"""Messages that were recorded together may be stored this far out of order."""
_PAIR_ROWS = 1 << 16


@dataclass
class _PairTimes:
    """The samples of a pair that are still to be given."""

    stamp_ns: Array
    log_time_ns: Array
    reached_ns: Array
    """The latest log time up to each."""

    def take(self, until_ns: int) -> tuple[Array, Array]:
        count = min(int(self.reached_ns.searchsorted(until_ns, "right")), _PAIR_ROWS)
        taken = self.stamp_ns[:count], self.log_time_ns[:count]
        self.stamp_ns, self.log_time_ns = self.stamp_ns[count:], self.log_time_ns[count:]
        self.reached_ns = self.reached_ns[count:]
        return taken


class RecordedTransforms:
    """`/tf_static` is read first. `/tf` is read only once static links prove not to be enough.

    Inputs whose `/tf` overlaps in time are separate runs, each with its own links. An input without `/tf`
    uses that of the input nearest in time.
    """

    def __init__(
        self,
        catalog: Catalog,
        readers: Sequence[Reader],
        span: Span,
        origin_ns: int,
        memory: ReadAhead,
        reopen: Callable[[Path], Reader],
    ) -> None:
        self.buffer = Buffer(is_complete=True)
        self.moving = catalog.transforms(MOVING_TRANSFORMS)
        self._readers, self._span, self._memory, self._reopen = readers, span, memory, reopen
        self._origin_ns = origin_ns
        self._own_static: dict[Reader, list[Samples]] = {}
        self._ends_ns: defaultdict[Reader, int] = defaultdict(int)
        """The latest log time that has been seen in each input."""
        self._parents: defaultdict[str, set[str]] = defaultdict(set)
        """Every parent that each frame has had."""
        static = catalog.transforms(STATIC_TRANSFORMS)
        for reader in readers if static else ():
            for block in reader.read(static, ALL_TIME, (), transform_extras):
                for transforms in filter(len, block.samples.values()):
                    self.buffer.learn_static(self._noted(reader, transforms))
                    self._own_static.setdefault(reader, []).append(transforms)
        self._wanted: set[str] = set()
        """The frames whose ancestors have been loaded from `/tf`."""
        self._loads = 0
        self._links: dict[Reader, dict[str, Link]] = {}
        self._tf_spans: dict[Reader, Span] = {}
        self._current: Reader | None = None
        self._pair_times: dict[TfPair, _PairTimes] = {}

    def are_static(self, ends: Iterable[Frames]) -> bool:
        """Whether `/tf` is of no use for these target and source frames."""
        return not self.moving or all(
            self.buffer.chain(each) is not None and self._is_static(each) for each in ends
        )

    def follow(self, pipeline: Pipeline, block: Block) -> Iterator[None]:
        """Before a block's samples: load what they need, and give the pairs their samples up to its end.

        A block without topics ends its input. It yields between parts of the pairs' samples.
        """
        ends = {pair.frames for pair in pipeline.tf.pairs.values()}
        frames_of = {name: rows.frames for name, rows in block.samples.items() if len(rows)}
        for name, frames in (
            frames_of | {name: (pair.frames,) for name, pair in pipeline.tf.pairs.items()}
        ).items():
            if (topic := pipeline.topics[name]).settings.target_frame:
                ends.update(map(topic.mounting.lookup.ends, frames))
        if not self.are_static(ends):
            self._load({plain_name(frame) for each in ends for frame in each})
        if block.reader is not self._current:
            self._enter(block.reader, pipeline.tf.pairs.values())
        self._use_links_of(block.reader)
        pipeline.tf.now_ns = max(
            (
                self._tf_spans[each].end_ns
                for each, links in self._links.items()
                if links is self.buffer.moving
            ),
            default=0,
        )

        columns = [rows.log_time_ns for rows in block.samples.values()]
        columns += [rows.log_time_ns for rows in block.messages.values()]
        reached_ns = max((int(column.max(initial=0)) for column in columns), default=None)
        self._ends_ns[block.reader] = max(self._ends_ns[block.reader], reached_ns or 0)
        until_ns = self._ends_ns[block.reader] if reached_ns is None else reached_ns
        if reached_ns is None and block.reader is self._readers[-1]:
            until_ns = ALL_TIME.end_ns
        while True:
            parts = [(pair, times.take(until_ns)) for pair, times in self._pair_times.items()]
            for pair, (stamp_ns, log_time_ns) in parts:
                if len(stamp_ns):
                    pair.queue.add(pair.rows_at(stamp_ns, log_time_ns))
            if all(len(stamp_ns) < _PAIR_ROWS for _, (stamp_ns, _) in parts):
                return
            yield

    def _is_static(self, ends: Frames) -> bool:
        return all(link.is_static for link, _ in self.buffer.chain(ends) or ())

    def _enter(self, reader: Reader, pairs: Iterable[TfPair]) -> None:
        """An input that does not continue the last may be of another robot, or have the same times.

        An input's own `/tf_static` replaces that of the others, unless it starts within 10 s of the last
        one's end, as in a split bag.
        """
        before, self._current = self._current, reader
        last_ns = self._ends_ns[before] if before else ALL_TIME.start_ns
        continues = -_DISORDER_NS <= (reader.start_ns or 0) - last_ns <= CACHE_NS
        if (own := self._own_static.get(reader)) and len(self._own_static) > 1:
            for _, child in () if continues else Samples.join(own).frames:
                self.buffer.static.pop(plain_name(child), None)
            self.buffer.learn_static(Samples.join(own))
        links = self._links.get(reader)
        has_new_links = links is not None and all(
            self._links.get(each) is not links for each in self._before(reader)
        )
        self._use_links_of(reader)
        for pair in pairs:
            if pair.is_static and own:
                times_ns = pair.change_times(*self._span)
                is_known = continues and pair in self._pair_times
                stamp_ns = log_time_ns = times_ns[times_ns > last_ns] if is_known else times_ns
            elif has_new_links and not pair.is_static:
                stamp_ns, log_time_ns = pair.moving_times()
                if self._span != ALL_TIME:
                    rows = self._span.holds(selection_times(stamp_ns, log_time_ns, self._origin_ns))
                    stamp_ns, log_time_ns = stamp_ns[rows], log_time_ns[rows]
            else:
                continue
            self._pair_times[pair] = _PairTimes(stamp_ns, log_time_ns, np.maximum.accumulate(log_time_ns))

    def _before(self, reader: Reader) -> Sequence[Reader]:
        return self._readers[: self._readers.index(reader)]

    def _use_links_of(self, reader: Reader) -> None:
        def distance_ns(other: Reader) -> int:
            (first_ns, last_ns), start_ns = self._tf_spans[other], reader.start_ns or 0
            return max(first_ns - start_ns, start_ns - last_ns)

        if self._links:
            self.buffer.moving = self._links[
                reader if reader in self._links else min(self._links, key=distance_ns)
            ]

    def _load(self, frames: set[str]) -> None:
        """Read `/tf` for the links above these frames, unless they are loaded."""
        self._wanted |= frames
        while not self._loads or not self._needed().isdisjoint(self.buffer.unloaded):
            # A frame may prove to be an ancestor only after its first transforms have been passed over.
            self._loads += 1
            self.buffer.forget_moving()
            self._links, last_ns = {}, ALL_TIME.start_ns
            for reader, transforms in self._read_moving():
                log_time_ns = self._noted(reader, transforms).log_time_ns
                if reader not in self._links:
                    if log_time_ns[0] < last_ns - _DISORDER_NS:
                        self.buffer.count_contradictions()
                        self.buffer.moving = {}
                    self._links[reader], first_ns = self.buffer.moving, int(log_time_ns[0])
                self._tf_spans[reader] = Span(first_ns, last_ns := int(log_time_ns[-1]))
                self.buffer.extend(transforms, self._needed())
            self.buffer.count_contradictions()

    def _needed(self) -> set[str]:
        # Where new frames keep coming, as from a tracker, loading them all bounds the number of passes.
        frames: Collection[str] = self._parents.keys() if self._loads > 2 else self._wanted
        return ancestors(frames, lambda frame: self._parents.get(frame, ())) - self.buffer.static.keys()

    def _read_moving(self) -> Iterator[tuple[Reader, Samples]]:
        span = self._span
        span = Span(
            max(span.start_ns - CACHE_NS, ALL_TIME.start_ns), min(span.end_ns + CACHE_NS, ALL_TIME.end_ns)
        )
        span = ALL_TIME if self._span == ALL_TIME else span
        for original in (each for each in self._readers if self.moving.keys() & each.topics.keys()):
            # The original is busy with the samples.
            is_loaded = self._memory.has(original, self.moving)
            with nullcontext(original) if is_loaded else self._reopen(original.path) as reader:
                try:
                    for block in self._memory.read(reader, self.moving, span, (), transform_extras):
                        original.progress = reader.progress
                        yield from ((original, rows) for rows in block.samples.values() if len(rows))
                finally:
                    original.damage += [loss for loss in reader.damage if loss not in original.damage]

    def _noted(self, reader: Reader, transforms: Samples) -> Samples:
        for parent, child in transforms.frames:
            self._parents[plain_name(child)].add(plain_name(parent))
        self._ends_ns[reader] = max(self._ends_ns[reader], int(transforms.log_time_ns.max()))
        return transforms
