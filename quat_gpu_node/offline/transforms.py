"""How a recording's `/tf_static` and `/tf` reach the pipeline."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Samples, Source
from quat_gpu_node.frame_pairs import MOVING_TRANSFORMS, STATIC_TRANSFORMS
from quat_gpu_node.offline.topic_selection import Catalog
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.pipeline.tf_links import CACHE_NS
from quat_gpu_node.pipeline.tf_tree import transform_extras
from quat_gpu_node.readers.source import ALL_TIME, Block, Reader, Span

_DISORDER_NS = NS_PER_SECOND
"""Messages that were recorded together may be stored this far out of order."""
_WORTH_SKIPPING_NS = 6 * CACHE_NS


class RecordedTransforms:
    """`/tf_static` is read first, and whole. With `has_pairs`, `/tf` is read in the same pass as the topics.

    For mounts, a second reader follows the samples' log times, and only if static links are not enough.
    So `/tf` may then lie anywhere in the file, or in another.
    """

    def __init__(
        self,
        catalog: Catalog,
        readers: Sequence[Reader],
        span: Span,
        reopen: Callable[[Path], Reader],
        *,
        has_pairs: bool,
    ) -> None:
        self._readers, self._span, self._reopen = readers, span, reopen
        self._static, self._moving = map(catalog.transforms, (STATIC_TRANSFORMS, MOVING_TRANSFORMS))
        self._has_pairs = has_pairs
        self.in_main_pass = self._moving if has_pairs else {}
        self._second_pass: Generator[Samples, None, None] | None = None
        self._reached_ns = self._last_sample_ns = 0
        """The log times of the latest transform of that pass, and of the latest sample that needed it."""
        self._own_static: dict[Reader, list[Samples]] = {}
        """The rows of `/tf_static` in each input, where several have it."""
        self._margins: deque[tuple[float, Reader, Samples]] = deque()
        """For pairs, the rows of `/tf` just outside the span, each with its place among the inputs."""
        self._pairs_reader: Reader | None = None
        self._current: Reader | None = None
        self._current_ns = ALL_TIME.end_ns
        """The log time that the main pass has reached."""

    def begin(self, pipeline: Pipeline) -> None:
        """Call it before any topic is added, and before the main pass."""
        if self._has_pairs:
            # Pairs follow `/tf` as it is stored, while mounts follow their samples' times.
            pipeline.tf.separate_pairs()
        are_several = sum(bool(self._static.keys() & reader.topics.keys()) for reader in self._readers) > 1
        for reader, transforms in self._read(self._static, ALL_TIME):
            pipeline.tf.learn_static(transforms)
            if are_several and len(transforms):
                self._own_static.setdefault(reader, []).append(transforms)
        spans = {}
        if (start_ns := self._span.start_ns) != ALL_TIME.start_ns:
            spans[-0.25] = Span(start_ns - CACHE_NS, start_ns - 1)
        if (end_ns := self._span.end_ns) < ALL_TIME.end_ns - CACHE_NS:
            spans[0.25] = Span(end_ns + 1, end_ns + CACHE_NS)
        margins = (
            (self._readers.index(reader) + side, reader, transforms)
            for side, span in spans.items()
            for reader, transforms in self._read(self.in_main_pass, span)
        )
        self._margins.extend(sorted(margins, key=lambda margin: margin[0]))

    def finish_earlier_inputs(self, pipeline: Pipeline, reader: Reader) -> None:
        """Call it before `in_step`, for the samples of pairs that wait at the end of the span."""
        if self._margins:
            self._learn_margins(pipeline, before=self._readers.index(reader) - 0.5)

    def in_step(
        self, pipeline: Pipeline, block: Block, topics: dict[str, Samples]
    ) -> Iterator[tuple[str, Samples]]:
        """The block's samples of these topics in parts, each once the pipeline has the transforms so far."""
        if self._own_static:
            self._prefer_own_static(pipeline, block)
        self._learn_margins(pipeline, before=self._readers.index(block.reader) if self._margins else 0)
        for name in self.in_main_pass.keys() & block.samples.keys():
            self._learn_for_pairs(pipeline, block.reader, block.samples[name])
        waiting = {}
        for topic, samples in topics.items():
            if not (self._moving and len(samples)) or pipeline.tf.knows_mounts(topic, samples):
                yield topic, samples
            else:
                waiting[topic] = samples
        while waiting:
            self._move_to(pipeline, min(int(rest.log_time_ns[0]) for rest in waiting.values()), block.reader)
            for topic, samples in list(waiting.items()):
                if count := self._count_reached(samples):
                    yield topic, replace(samples.take(slice(count)), malformed=samples.malformed)
                    self._last_sample_ns = max(self._last_sample_ns, int(samples.log_time_ns[count - 1]))
                    waiting[topic] = samples.take(slice(count, None))
            waiting = {topic: rest for topic, rest in waiting.items() if len(rest)}

    def finish(self, pipeline: Pipeline) -> None:
        """Call it after the main pass, for the samples that still wait."""
        self._learn_margins(pipeline, before=len(self._readers))
        self._end_second_pass(pipeline)
        pipeline.tf.end_transforms()

    @property
    def are_all_static(self) -> bool:
        return not self._moving

    def close(self) -> None:
        if self._second_pass:
            self._second_pass.close()
            self._second_pass = None

    def _end_second_pass(self, pipeline: Pipeline) -> None:
        self._read_until(pipeline, self._last_sample_ns + CACHE_NS)
        self.close()

    def _prefer_own_static(self, pipeline: Pipeline, block: Block) -> None:
        """An input that does not continue the last may be of another robot, or have the same times."""
        if not (times := [rows.log_time_ns for rows in block.samples.values() if len(rows)]):
            return
        if block.reader is not self._current and (own := self._own_static.get(block.reader)):
            pause_ns = min(int(column[0]) for column in times) - self._current_ns
            if afresh := not -_DISORDER_NS <= pause_ns <= CACHE_NS:
                self._end_second_pass(pipeline)
            pipeline.tf.learn_static(Samples.join(own), afresh=afresh)
        self._current, self._current_ns = block.reader, max(int(column[-1]) for column in times)

    def _count_reached(self, samples: Samples) -> int:
        """How many of the first rows are in order, and were logged before the latest transform."""
        times = samples.log_time_ns
        is_beyond = (times > self._reached_ns) | (times < np.maximum.accumulate(times) - _DISORDER_NS)
        return int(is_beyond.argmax()) if is_beyond.any() else len(times)

    def _move_to(self, pipeline: Pipeline, time_ns: int, holder: Reader) -> None:
        is_near = self._last_sample_ns - _DISORDER_NS <= time_ns <= self._reached_ns + _WORTH_SKIPPING_NS
        if not (self._second_pass and is_near):
            self._end_second_pass(pipeline)
            pipeline.tf.restart_moving()
            # Recordings of a simulation may all start at 0, so each has its own transforms if it can.
            first = self._readers.index(holder) if self._moving.keys() & holder.topics.keys() else 0
            self._second_pass = self._read_again(self._readers[first:], Span(time_ns - CACHE_NS))
            self._reached_ns, self._last_sample_ns = ALL_TIME.start_ns, time_ns
        self._read_until(pipeline, time_ns)

    def _read_until(self, pipeline: Pipeline, time_ns: int) -> None:
        while self._second_pass and self._reached_ns < time_ns:
            if (transforms := next(self._second_pass, None)) is None:
                self._reached_ns = ALL_TIME.end_ns
            else:
                self._reached_ns = int(transforms.log_time_ns[-1])
                pipeline.tf.forget_past()
                pipeline.tf.learn_moving(transforms)

    def _read_again(self, readers: Sequence[Reader], span: Span) -> Generator[Samples, None, None]:
        """The rows of `/tf`, up to a recording that starts before the last one ended."""
        for original in (reader for reader in readers if self._moving.keys() & reader.topics.keys()):
            if (original.start_ns or 0) < self._reached_ns - _DISORDER_NS:
                return
            with self._reopen(original.path) as reader:
                try:
                    for block in reader.read(self._moving, span, (), transform_extras):
                        yield from filter(len, block.samples.values())
                finally:
                    original.damage += (loss for loss in reader.damage if loss not in original.damage)

    def _learn_margins(self, pipeline: Pipeline, before: float) -> None:
        while self._margins and self._margins[0][0] < before:
            self._learn_for_pairs(pipeline, *self._margins.popleft()[1:])

    def _learn_for_pairs(self, pipeline: Pipeline, reader: Reader, transforms: Samples) -> None:
        if len(transforms):
            if reader is not self._pairs_reader:
                pipeline.tf.begin_recording(int(transforms.log_time_ns[0]))
            self._pairs_reader = reader
            pipeline.tf.forget_past(for_pairs=True)
            pipeline.tf.learn_moving(transforms, for_pairs=True)

    def _read(self, topics: Mapping[str, Source], span: Span) -> Iterator[tuple[Reader, Samples]]:
        for reader in self._readers if topics else ():
            for block in reader.read(topics, span, (), transform_extras):
                yield from ((reader, transforms) for transforms in block.samples.values())
