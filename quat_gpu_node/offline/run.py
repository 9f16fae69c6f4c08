"""Recordings to blocks of samples, and those to batches: the stage that every command shares."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from quat_gpu_node.alignment.evidence import ComparisonSample
from quat_gpu_node.batch import NS_PER_SECOND, Array, Batch, Frames, Samples, Source, Want
from quat_gpu_node.compute import Recipe, open_device
from quat_gpu_node.errors import InputError
from quat_gpu_node.frame_pairs import frames_of_pair
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.health.topic import TopicReport
from quat_gpu_node.messages import NO_QUATERNION
from quat_gpu_node.offline.companions import companion_sources, load_companions, vector_extras
from quat_gpu_node.offline.read_ahead import ReadAhead
from quat_gpu_node.offline.reference import (
    advising_on_reference,
    comparable_rows,
    reference_request,
    skipped_settings,
    with_reference_options,
)
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run_summary import Remarks, summarise
from quat_gpu_node.offline.topic_selection import Catalog, listed, select
from quat_gpu_node.offline.transforms import RecordedTransforms
from quat_gpu_node.pipeline import Collector, Pipeline
from quat_gpu_node.pipeline.companion import Companion, companion_topics
from quat_gpu_node.pipeline.comparison import RESETS, Reference, reference_rows
from quat_gpu_node.pipeline.frame_rotations import FrameRotations
from quat_gpu_node.pipeline.fusion import fusion_extras
from quat_gpu_node.pipeline.time_offset import shifted
from quat_gpu_node.readers.formats import open_reader
from quat_gpu_node.readers.prefetch import in_background
from quat_gpu_node.readers.source import ALL_TIME, Block, Extras, Reader, ReadOptions, Span
from quat_gpu_node.settings import REFERENCE_SETTINGS, Settings
from quat_gpu_node.tf.buffer import transform_extras
from quat_gpu_node.timeline.axis import USUALLY_LATE_NS, selection_times
from quat_gpu_node.timeline.runs import OTHER_RECORDING_NS

Progress = Callable[[float], None]
"""Told the fraction that has been read."""
Computed = tuple[Block, list[Batch]]
"""A block of samples, and what the pipeline made of them."""
_ONLY_OF_AN_ORIENTATION = {"world_rpy_deg", "orientation_stddev"}
_LONGEST_LEAD_NS = 60 * NS_PER_SECOND
"""A log time of 0 is the start of the recording if other messages follow within this.

Otherwise, unless that gap is within ten average intervals, it means that the time was unknown, as before
the first `/clock`.
"""


class OfflineRun:
    """The chosen topics of the inputs, as one recording. Get one from `open_run`."""

    def __init__(
        self,
        request: Request,
        readers: Sequence[Reader],
        remarks: Remarks,
        on_progress: Progress | None = None,
        any_topic: bool = False,
    ) -> None:
        self.request, self.readers, self.remarks = request, readers, remarks
        self.catalog = Catalog(readers, request.namespace)
        try:
            self.settings, self.sources = select(request, self.catalog, remarks.notes, any_topic)
        finally:
            remarks.damage += (f"skipped {topic}: {why}" for topic, why in self.catalog.past_limits.items())
        self._static_pairs: list[str] = []
        self.span = self._span()
        self._memory = ReadAhead()
        self.others: dict[str, OfflineRun] = {}
        """The streams that are compared with and lie in another recording, by their `relative_to`."""
        self.reports: dict[str, TopicReport] = {}
        self.zeros_ns: dict[str, int | None] = {}
        """With the `reports` over a lookback: the log time that each topic's seconds count from."""
        self._on_progress = on_progress
        self._current = 0
        self._note_disorder()

    def without_times(self) -> list[Reader]:
        """The inputs that hold a chosen topic and have no times."""
        return [r for r in self.readers if not r.has_times and self.sources.keys() & r.topics.keys()]

    def require_times(self, purpose: str) -> None:
        """Raise `InputError` if an input has no times."""
        for reader in self.without_times():
            raise InputError(
                f"{reader.path} has no times, which {purpose} needs; "
                "if a column holds them, name it, as in --columns time_s=COLUMN"
            )

    def _blocks(self, passthrough: Collection[str], extras: Extras) -> Generator[Block, None, None]:
        """Decoded blocks in recorded order, with the bytes of the topics in `passthrough`."""
        with_late_rows = Span(self.span.start_ns, min(self.span.end_ns + USUALLY_LATE_NS, ALL_TIME.end_ns))
        for number, reader in enumerate(self.readers):
            self._current = number
            if passthrough or self.sources.keys() & reader.topics.keys():
                blocks = self._memory.read(reader, self.sources, with_late_rows, passthrough, extras)
                yield from blocks if self.span == ALL_TIME else map(self._within_span, blocks)
            if self._transforms:
                yield Block(reader, {})

    def _within_span(self, block: Block) -> Block:
        """The rows that the recording's axis has in the span. Bytes go by their log times."""

        def within(topic: str, samples: Samples) -> Samples:
            stamp_ns = shifted(samples, self.settings.for_topic(topic).time_offset).stamp_ns
            time_ns = selection_times(stamp_ns, samples.log_time_ns, self._origin_ns)
            return replace(samples.take(self.span.holds(time_ns)), malformed=samples.malformed)

        return Block(
            block.reader,
            {topic: within(topic, samples) for topic, samples in block.samples.items()},
            {topic: rows.take(self.span.holds(rows.log_time_ns)) for topic, rows in block.messages.items()},
        )

    @contextmanager
    def batches(
        self,
        want: int,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
        corrected: Collection[str] = (),
        lookback: Lookback | None = None,
    ) -> Iterator[Iterator[Computed]]:
        """Blocks with their batches. One thread reads and another computes, while the caller writes.

        After the last block, `reports` has each topic's findings, over the `lookback` if there is one.
        """
        batches: list[Batch] = []
        collectors = {topic: Collector(want, topic in corrected, batches) for topic in self.sources}
        owns = [self.settings.for_topic(topic) for topic in self.sources]
        others = {name: self.reference_run(name) for name in {own.relative_to for own in owns} - {""}}
        inner = [other for other in others.values() if other.readers is self.readers]
        every = [run.settings.for_topic(topic) for run in (self, *inner) for topic in run.sources]
        needs_vectors = any(own.fuse or own.accel_topic or own.mag_topic for own in every)
        wanted = [each for each in (extras, needs_vectors and fusion_extras) if each]
        of_companions = companion_sources(self.catalog, self.settings, self.sources)

        def all_extras(source: Source) -> dict[str, str]:
            if source.field == NO_QUATERNION:
                return vector_extras(source)
            return {name: path for each in wanted for name, path in each(source).items()}

        if not passthrough and self.span == ALL_TIME:
            self._read_ahead(inner, of_companions, all_extras)
        if self._transforms:
            self._transforms.buffer.with_positions = bool(corrected or want & Want.POSE)
        # A recording can serve one reader at a time, so the references are read first.
        references = {name: self._reference(name, other) for name, other in others.items()}
        vectors = {
            each
            for topic, own in zip(self.sources, owns, strict=True)
            for each in companion_topics(topic, own).items()
        }
        companions = load_companions(self.readers, self._memory, of_companions, vectors)
        start = partial(self._start_pipeline, collectors, lookback, references, companions)
        with (
            in_background(self._blocks(passthrough, all_extras)) as decoded,
            in_background(self._computed(start, decoded, batches, lookback), self._report_progress) as blocks,
        ):
            yield blocks

    def _read_ahead(
        self, references: Sequence[OfflineRun], companions: dict[str, Source], extras: Extras
    ) -> None:
        """Read in one pass what would take several: the topics, their references, companions and `/tf`."""
        for run in references:
            run._memory = self._memory
        passes = [
            {topic: source for topic, source in run.sources.items() if not frames_of_pair(topic)}
            for run in (self, *references)
        ]
        passes.insert(0, companions)
        passes += [
            run._transforms.moving
            for run in (self, *references)
            if run._transforms and run._needs_moving_transforms()
        ]
        sources = {topic: source for each in passes for topic, source in each.items()}
        if sum(map(bool, passes)) > 1 and not all(
            self._memory.has(reader, sources) for reader in self.readers
        ):
            loading = self._memory.load(
                self.readers, sources, lambda source: {**extras(source), **transform_extras(source)}
            )
            with in_background(loading, self._report_progress) as readers:
                for reader in readers:
                    self._current = self.readers.index(reader)

    def _needs_moving_transforms(self) -> bool:
        """Whether `/tf` is needed, as far as the pairs and the first samples show."""
        assert self._transforms
        ends = [Frames(*frames) for frames in map(frames_of_pair, self.sources) if frames]
        owns = {topic: self.settings.for_topic(topic) for topic in self.sources}
        mounted = {topic: source for topic, source in self.sources.items() if owns[topic].target_frame}
        if mounted and self._transforms.moving and self._transforms.are_static(ends):
            first = next((block for reader in self.readers for block in reader.read(mounted)), None)
            for topic, samples in first.samples.items() if first else ():
                ends += map(FrameRotations(mounted[topic], owns[topic]).mount_ends, samples.frames)
        return not self._transforms.are_static(ends)

    def _start_pipeline(
        self,
        collectors: Mapping[str, Collector],
        lookback: Lookback | None,
        references: Mapping[str, Reference],
        companions: Mapping[tuple[str, str], Companion],
    ) -> Pipeline:
        buffer = self._transforms.buffer if self._transforms else None
        pipeline = Pipeline(self.settings, open_device(self.settings.device), lookback, references, buffer)
        for topic, source in self.sources.items():
            try:
                if frames_of_pair(topic):
                    pipeline.add_pair(topic, collectors[topic])
                else:
                    added = pipeline.add(topic, source, collectors[topic])
                    for vector, name in companion_topics(topic, added.settings).items():
                        added.companions[vector] = companions[vector, name]
            except InputError as error:
                raise InputError(f"{topic}: {error}") from None
        return pipeline

    @cached_property
    def _transforms(self) -> RecordedTransforms | None:
        if not any(
            frames_of_pair(topic) or self.settings.for_topic(topic).target_frame for topic in self.sources
        ):
            return None
        reopen = partial(open_reader, options=ReadOptions(self.request.settings, self.request.msg_paths))
        origin_ns = 0 if self.span == ALL_TIME else self._origin_ns
        return RecordedTransforms(self.catalog, self.readers, self.span, origin_ns, self._memory, reopen)

    def reference_run(self, name: str) -> OfflineRun:
        """The run that reads only the stream which others are `relative_to`."""
        self.require_times("--relative-to")
        other = self.others.get(name)
        if other is None and name not in self.catalog and all(r.takes_columns for r in self.readers):
            raise InputError(
                f"the reference {name} is not among the topics that are read ({listed(self.sources)}); "
                "if a table holds it, give that table as --relative-input, even if it is the input"
            )
        with advising_on_reference():
            other = other or OfflineRun(
                reference_request(self.request, self.settings, name), self.readers, self.remarks
            )
            other.require_times("a reference")
        if any(source.many for source in other.sources.values()):
            raise InputError(
                f"{name} has several orientations per message, so it cannot be the reference of relative_to"
            )
        (source,) = other.sources.values()
        if name not in self.sources:
            stated = {*self.request.relative_settings, *self.settings.per_topic.get(name, ())}
            self.remarks.notes += skipped_settings(self.request, self.sources.values(), name, source, stated)
        return other

    def _reference(self, name: str, other: OfflineRun) -> Reference:
        (topic,), reference = other.sources, Reference()
        with advising_on_reference(), other.batches(Want.QUAT) as blocks:
            for batch in (batch for _, batches in blocks for batch in batches):
                batch = batch.take(comparable_rows(name, batch.samples, self.remarks.notes))
                batch = batch.take(batch.usable_rows())
                resets = batch.samples.extras.get(RESETS)
                reference.extend(
                    reference_rows(
                        batch.samples, batch.result.quat, None if resets is None else resets.astype(np.int32)
                    )
                )
        reference.zero, reference.is_complete = other.settings.for_topic(topic).zero, True
        reference.is_static = topic in other._static_pairs
        return reference

    def _computed(
        self,
        start: Callable[[], Pipeline],
        blocks: Iterator[Block],
        batches: list[Batch],
        lookback: Lookback | None,
    ) -> Generator[Computed, None, None]:
        pipeline = start()
        earlier_notes = len(pipeline.device.notes)
        named = {self.catalog.full_name(topic) for topic in self.request.settings.topics}
        compared = {
            t for t, own in self.sources.items() if self.settings.for_topic(t).relative_to and not own.many
        }
        transforms = self._transforms

        evidence = {topic: ComparisonSample() for topic in compared}

        def taken() -> list[Batch]:
            for batch in batches:
                if batch.topic in evidence:
                    evidence[batch.topic].add(batch)
            done, batches[:] = batches.copy(), []
            return done

        def require_transforms(topics: Collection[str]) -> None:
            for topic in topics if named else ():
                if why := pipeline.tf.why_unjoined(topic):
                    raise InputError(f"{topic}: {why}")

        for block in blocks:
            for _ in transforms.follow(pipeline, block) if transforms else ():
                yield Block(block.reader, {}), taken()
            for topic, samples in block.samples.items():
                if topic in compared:
                    rows = comparable_rows(topic, samples, self.remarks.notes)
                    samples = replace(samples.take(rows), malformed=samples.malformed)
                if pipeline.topics[topic].settings.mag_topic == topic and "mag" not in samples.extras:
                    raise InputError(f"{topic} has no magnetic field, so it cannot be its own mag_topic")
                pipeline.process(topic, samples)
            if transforms and not transforms.moving:
                require_transforms(block.samples)
            yield block, taken()
        if transforms:
            require_transforms(self.sources)
            self._static_pairs = [*filter(pipeline.tf.is_static, self.sources)]
        for topic, each in pipeline.topics.items():
            if not lookback and each.health.counters.lacks_gyro:
                raise InputError(
                    f"{topic} tilts while its gyro reads only zeros, so it cannot be fused. "
                    f"If the gyro has a topic of its own, read that, and set accel_topic to {topic}"
                )
        self.zeros_ns = self._zeros_ns() if lookback else {}
        # Each clock has its own zero, and so its own end.
        by_end = sorted(self.sources, key=pipeline.last_log_time_ns)
        ends_ns = {self.zeros_ns.get(topic): pipeline.last_log_time_ns(topic) for topic in by_end}
        pipeline.count_from(self.zeros_ns)
        for topic in self.sources:
            # Tables that are read together need not share a clock.
            end_ns = max(ends_ns[self.zeros_ns.get(topic)], self._end_of_bags(topic))
            own_end_ns = None if self.catalog.is_standalone(topic) else end_ns
            # Without these, a calibrated IMU whose filter has failed would pass for a raw one.
            is_oriented = self.settings.per_topic.get(topic, {}).keys() & _ONLY_OF_AN_ORIENTATION
            is_named = topic in named or bool(lookback and is_oriented)
            self.reports[topic] = pipeline.report(topic, named=is_named, end_ns=own_end_ns)
        misaligned = [topic for topic, seen in evidence.items() if seen.favours_alignment(pipeline.device)]
        summarise(self.reports, pipeline.device.name, self.remarks, misaligned, whole=self.span == ALL_TIME)
        self.remarks.notes += pipeline.device.notes[earlier_notes:]
        pipeline.close()
        del self._transforms
        self._memory = ReadAhead()

    def _end_of_bags(self, topic: str) -> int:
        """The last log time in the span, on any topic of the bags that this one comes from; else 0."""
        holders = (reader for reader in self.readers if topic in reader.topics or frames_of_pair(topic))
        return min(max((reader.end_ns or 0 for reader in holders), default=0), self.span.end_ns)

    def _span(self) -> Span:
        start, end = self.request.start, self.request.end
        if start is None and end is None:
            return ALL_TIME
        self.require_times("--end" if start is None else "--start")
        if (origin_ns := self._origin_ns) and 0 in (reader.start_ns for reader in self.readers):
            self.remarks.notes.append("--start and --end count from the first log time that is not 0")

        def log_time(seconds: float) -> int:
            return min(origin_ns + round(min(seconds, 1e11) * NS_PER_SECOND), ALL_TIME.end_ns)

        return Span(
            ALL_TIME.start_ns if start is None else log_time(start),
            ALL_TIME.end_ns if end is None else log_time(end),
        )

    @cached_property
    def _origin_ns(self) -> int:
        """The log time of the recording's first message."""
        first_ns = min((r.start_ns for r in self.readers if r.start_ns is not None), default=0)
        return first_ns or self._start_despite_zero()

    def _zeros_ns(self) -> dict[str, int | None]:
        """The origin, but an input on another clock counts from its own start. None without times."""
        timed = [(reader.start_ns, reader.topics) for reader in self.readers if reader.start_ns is not None]
        zeros: dict[str, int | None] = dict.fromkeys(self.sources)
        origin_ns = self._origin_ns if timed else 0
        for topic in self.sources if timed else ():
            if not any(topic in reader.topics for reader in self.without_times()):
                own_ns = min((start_ns for start_ns, topics in timed if topic in topics), default=origin_ns)
                zeros[topic] = own_ns if own_ns - origin_ns > OTHER_RECORDING_NS else origin_ns
        return zeros

    def _start_despite_zero(self) -> int:
        """The start, where the first log time is 0. Far before all others, that means "not known"."""
        first_ns, last_ns, count = ALL_TIME.end_ns, 0, 0
        for reader in self.readers:
            known_losses = len(reader.damage)
            for block in reader.read(self.sources, Span(start_ns=1), reader.topics):
                columns = [rows.log_time_ns for rows in block.samples.values()]
                for times in columns + [rows.log_time_ns for rows in block.messages.values()]:
                    first_ns, last_ns = int(times.min(initial=first_ns)), int(times.max(initial=last_ns))
                    count += len(times)
                if first_ns <= _LONGEST_LEAD_NS:
                    break
            del reader.damage[known_losses:]  # Those that concern this run are found again.
        # A slow sensor's samples may all lie that far apart.
        if not count or first_ns <= max(_LONGEST_LEAD_NS, 10 * (last_ns - first_ns) // count):
            return 0
        return first_ns

    def _report_progress(self) -> None:
        if self._on_progress:
            number = self._current
            self._on_progress((number + self.readers[number].progress) / len(self.readers))

    def _note_disorder(self) -> None:
        for earlier, later in pairwise(self.readers):
            shared = self.sources.keys() & earlier.topics.keys() & later.topics.keys()
            if shared and (later.start_ns or ALL_TIME.end_ns) < (earlier.start_ns or 0):
                self.remarks.notes.append(
                    f"{later.path} starts before {earlier.path}, but inputs are read in the order given"
                )


@contextmanager
def open_run(
    request: Request, remarks: Remarks, on_progress: Progress | None = None, *, any_topic: bool = False
) -> Iterator[OfflineRun]:
    """Open the inputs and choose their topics. On leaving, `remarks` has all the damage that was found."""
    with ExitStack() as stack:
        others = {}
        if request.relative_paths:
            other = stack.enter_context(_open_reference(request, remarks))
            if len(other.sources) > 1:
                raise InputError(f"--relative-to must be one of {listed(other.sources)}")
            # Both recordings may well use one topic name, so the other's gets its file's in front.
            name = f"/{request.relative_paths[0].absolute().name}:{next(iter(other.sources))}"
            others = {name: other}
            own = request.settings.per_topic.get(request.settings.relative_to, {})
            settings = replace(request.settings, relative_to=name)
            request = replace(
                request, settings=settings, relative_settings={**own, **request.relative_settings}
            )
        readers = _open_readers(request, stack)
        try:
            run = OfflineRun(request, readers, remarks, on_progress, any_topic)
            run.others = others
            yield run
        finally:
            for reader in readers:
                several = len(readers) > 1 or bool(request.relative_paths)
                remarks.damage += (_located(loss, reader.path, several) for loss in reader.damage)
                remarks.notes += reader.notes
                if not (reader.has_times or reader.notes):
                    remarks.notes.append(f"{reader.path} has no times, so its stamps are 0")


@contextmanager
def _open_reference(request: Request, remarks: Remarks) -> Iterator[OfflineRun]:
    """The run over `--relative-input`."""
    own, topic = Remarks(), request.settings.relative_to
    alone = reference_request(request, replace(request.settings, topics=()), topic)
    try:
        with ExitStack() as stack:
            with advising_on_reference():
                run = stack.enter_context(open_run(alone, own))
            yield run
    finally:
        remarks.notes += map(with_reference_options, own.notes)
        remarks.damage += (_located(loss, alone.paths[0], len(alone.paths) == 1) for loss in own.damage)


def _located(loss: str, path: Path, needs_path: bool) -> str:
    """Add the folder to a reader's message, since it may be all that tells two inputs apart."""
    if loss.startswith((f"{path}:", f"{path} ")):
        return loss
    if loss.startswith((f"{path.name}:", f"{path.name} ")):
        return f"{path}{loss.removeprefix(path.name)}"
    return f"{path}: {loss}" if needs_path else loss


def _open_readers(request: Request, stack: ExitStack) -> list[Reader]:
    """The inputs in the order given. `stack` closes them."""

    def quat_from_matrix(matrices: Array) -> Array:
        return open_device(request.settings.device).process_matrices(matrices, Recipe(), Want.QUAT).quat

    def quat_from_angles(radians: Array, euler: str) -> Array:
        revolutions = (radians / math.tau + 0.5) % 1 - 0.5
        return open_device(request.settings.device).quat_from_angles(revolutions, euler)

    options = ReadOptions(
        request.settings, request.msg_paths, request.columns, quat_from_matrix, quat_from_angles
    )
    # Where one of several tables is the reference, only it can lack a setting that was given.
    given = [n for n in REFERENCE_SETTINGS if getattr(request.settings, n) != getattr(Settings, n)]
    with advising_on_reference(given if request.settings.relative_to and len(request.paths) > 1 else ()):
        readers = [stack.enter_context(open_reader(path, options)) for path in request.paths]
    if request.columns is not None and not any(reader.takes_columns for reader in readers):
        raise InputError("--columns is for text tables; to choose the quaternion in a bag, use --field")
    return readers
