"""Recordings to blocks of samples, and those to batches: the stage that every command shares."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import pairwise

from quat_gpu_node.columns import NS_PER_SECOND, Array, Batch, Want
from quat_gpu_node.compute import Recipe, open_device
from quat_gpu_node.errors import InputError
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run_summary import Remarks, RunSummary
from quat_gpu_node.offline.topic_selection import Catalog, listed, select
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.pipeline.frame_tree import STATIC_TRANSFORMS
from quat_gpu_node.pipeline.yardstick import Yardstick
from quat_gpu_node.readers.prefetch import in_background
from quat_gpu_node.readers.source import ALL_TIME, Block, Extras, Reader, ReadOptions, Span, open_reader
from quat_gpu_node.settings import Settings

Progress = Callable[[float], None]
"""Told the fraction that has been read."""
Computed = tuple[Block, list[Batch]]
"""A block of samples, and what the pipeline made of them."""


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
        self.settings, self.sources = select(request, self.catalog, remarks.notes, any_topic)
        self.span = _span(request, readers)
        self.others: dict[str, OfflineRun] = {}
        """The streams that are compared with and lie in another recording, by their `relative_to`."""
        self._on_progress = on_progress
        self._current = 0
        self._note_disorder()

    def samples(
        self, passthrough: Collection[str] = (), extras: Extras | None = None
    ) -> Generator[Block, None, None]:
        """Decoded blocks in recorded order, with the bytes of the topics in `passthrough`."""
        for number, reader in enumerate(self.readers):
            self._current = number
            yield from reader.read(self.sources, self.span, passthrough, extras)

    @contextmanager
    def batches(
        self,
        want: int,
        passthrough: Collection[str] = (),
        extras: Extras | None = None,
        corrected: Collection[str] = (),
    ) -> Iterator[Iterator[Computed]]:
        """Blocks with their batches. One thread reads and another computes, while the caller writes."""
        # A recording can serve one reader at a time, so what must be known beforehand is read first.
        pipeline = self.start_pipeline() if self._looks_ahead() else None
        with (
            in_background(self.samples(passthrough, extras)) as decoded,
            in_background(
                self._computed(pipeline, decoded, want, corrected), self._report_progress
            ) as blocks,
        ):
            yield blocks

    def start_pipeline(self) -> Pipeline:
        """A pipeline that knows all the static transforms, and the streams to compare with."""
        owns = [self.settings.for_topic(topic) for topic in self.sources]
        references = {name: self._reference(name) for name in {own.relative_to for own in owns} - {""}}
        pipeline = Pipeline(self.settings, open_device(self.settings.device), references)
        static = self.catalog.full_name(STATIC_TRANSFORMS.lstrip("/"))
        if any(own.target_frame for own in owns) and static in self.catalog:
            source = self.catalog.named(static, "")
            for reader in self.readers:
                for block in reader.read({static: source}, ALL_TIME):
                    for transforms in block.samples.values():
                        pipeline.learn_transforms(transforms)
        for topic, source in self.sources.items():
            try:
                pipeline.add(topic, source)
            except InputError as error:
                raise InputError(f"{topic}: {error}") from None
        return pipeline

    def _looks_ahead(self) -> bool:
        return any(own.target_frame or own.relative_to for own in map(self.settings.for_topic, self.sources))

    def _reference(self, name: str) -> Yardstick:
        other = self.others.get(name)
        if other is None:
            other = OfflineRun(
                replace(self.request, settings=_alone(self.settings, name)), self.readers, self.remarks
            )
        if any(source.many for source in other.sources.values()):
            raise InputError(f"{name} holds several orientations a message, so nothing can be relative_to it")
        (topic,) = other.sources
        reference = Yardstick(other.settings.for_topic(topic).zero)
        with other.batches(Want.QUAT) as blocks:
            for _, batches in blocks:
                for batch in batches:
                    reference.extend(batch)
        return reference

    def _computed(
        self, pipeline: Pipeline | None, blocks: Iterator[Block], want: int, corrected: Collection[str]
    ) -> Generator[Computed, None, None]:
        pipeline = pipeline or self.start_pipeline()
        summary = RunSummary(pipeline, named=bool(self.request.settings.topics))
        for block in blocks:
            batches = pipeline.process(block.samples, want, corrected)
            summary.add(batches)
            yield block, batches
        summary.close(self.remarks, whole=self.span == ALL_TIME)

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
            other = stack.enter_context(open_run(_of_other_recording(request), remarks))
            if len(other.sources) > 1:
                raise InputError(f"--relative-to must choose one of {listed(other.sources)}")
            # Both recordings may well use one topic name, so the other's gets its file's in front.
            name = f"/{request.relative_paths[0].absolute().name}:{next(iter(other.sources))}"
            others, request = (
                {name: other},
                replace(request, settings=replace(request.settings, relative_to=name)),
            )
        readers = _open_readers(request, stack)
        try:
            run = OfflineRun(request, readers, remarks, on_progress, any_topic)
            run.others = others
            yield run
        finally:
            for reader in readers:
                losses = (
                    loss if len(readers) == 1 or reader.path.name in loss else f"{reader.path}: {loss}"
                    for loss in reader.damage
                )
                remarks.damage += losses
                remarks.notes += reader.notes


def _open_readers(request: Request, stack: ExitStack) -> list[Reader]:
    """The inputs in the order given. `stack` closes them."""

    def quat_from_matrix(matrices: Array) -> Array:
        return open_device(request.settings.device).process_matrices(matrices, Recipe(), Want.QUAT).quat

    options = ReadOptions(request.settings, request.msg_paths, request.columns, quat_from_matrix)
    readers = [stack.enter_context(open_reader(path, options)) for path in request.paths]
    if request.columns is not None and not any(reader.takes_columns for reader in readers):
        raise InputError("--columns picks the quaternion among a table's columns; in a bag, --field does")
    return readers


def _alone(settings: Settings, topic: str) -> Settings:
    """The settings for reading only a stream that others are compared with."""
    own = settings.for_topic(topic)
    return replace(
        own, topics=(topic,) if topic else (), relative_to="", unwrap=False, device=settings.device
    )


def _of_other_recording(request: Request) -> Request:
    settings = replace(request.settings, topics=())
    return replace(
        request,
        paths=request.relative_paths,
        relative_paths=(),
        settings=_alone(settings, settings.relative_to),
        start=None,
        end=None,
        columns=None,
    )


def _span(request: Request, readers: Sequence[Reader]) -> Span:
    origin = min((reader.start_ns for reader in readers if reader.start_ns is not None), default=0)
    given = zip((request.start, request.end), ALL_TIME, strict=True)
    return Span(
        *(
            bound
            if seconds is None
            else min(origin + round(min(seconds, 1e11) * NS_PER_SECOND), ALL_TIME.end_ns)
            for seconds, bound in given
        )
    )
