"""Recordings to blocks of samples, and those to batches: the stage that every command shares."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import pairwise

from quat_gpu_node.columns import NS_PER_SECOND, Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.errors import InputError
from quat_gpu_node.offline.account import Account, Remarks
from quat_gpu_node.offline.parts import Block, Extras, Part, Span, open_parts
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.selection import Catalogue, listed, select
from quat_gpu_node.offline.threads import ahead
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.pipeline.frame_tree import STATIC_TRANSFORMS
from quat_gpu_node.pipeline.yardstick import Yardstick
from quat_gpu_node.settings import Settings

__all__ = ["Progress", "Reading", "Remarks", "open_reading"]

Progress = Callable[[float], None]
"""Told the fraction that has been read."""
_LATEST_NS = 2**63 - 1


class Reading:
    """The chosen topics of the inputs, as one recording. Get one from `open_reading`."""

    def __init__(
        self, request: Request, parts: Sequence[Part], remarks: Remarks, on_progress: Progress | None = None
    ) -> None:
        self.request, self.parts, self.remarks = request, parts, remarks
        self.catalogue = Catalogue(parts, request.namespace)
        self.settings, self.sources = select(request, self.catalogue, remarks.notes)
        self.span = _span(request, parts)
        self.others: dict[str, Reading] = {}
        """The streams that are compared with and lie in another recording, by their `relative_to`."""
        self._on_progress = on_progress
        self._current = 0
        self._note_disorder()

    def samples(
        self, originals: Collection[str] = (), extras: Extras | None = None
    ) -> Generator[Block, None, None]:
        """Decoded blocks in recorded order, with the bytes of the topics in `originals`."""
        for number, part in enumerate(self.parts):
            self._current = number
            yield from part.read(self.sources, self.span, originals, extras)

    @contextmanager
    def batches(
        self,
        want: int,
        originals: Collection[str] = (),
        extras: Extras | None = None,
        corrected: Collection[str] = (),
    ) -> Iterator[Iterator[Block]]:
        """Blocks with their `batches`. One thread reads and another computes, while the caller writes."""
        # A recording can serve one reader at a time, so what must be known beforehand is read first.
        pipeline = self.start_pipeline() if self._looks_ahead() else None
        with (
            ahead(self.samples(originals, extras)) as decoded,
            ahead(self._computed(pipeline, decoded, want, corrected), self._report_progress) as blocks,
        ):
            yield blocks

    def start_pipeline(self) -> Pipeline:
        """A pipeline that knows all the static transforms, and the streams to compare with."""
        owns = [self.settings.for_topic(topic) for topic in self.sources]
        yardsticks = {name: self._yardstick(name) for name in {own.relative_to for own in owns} - {""}}
        pipeline = Pipeline(self.settings, open_device(self.settings.device), yardsticks)
        static = self.catalogue.full_name(STATIC_TRANSFORMS.lstrip("/"))
        if any(own.target_frame for own in owns) and static in self.catalogue:
            source = self.catalogue.named(static, "")
            for part in self.parts:
                for block in part.read({static: source}, (None, None), ()):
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

    def _yardstick(self, name: str) -> Yardstick:
        other = self.others.get(name)
        if other is None:
            other = Reading(
                replace(self.request, settings=_alone(self.settings, name)), self.parts, self.remarks
            )
        if any(source.many for source in other.sources.values()):
            raise InputError(f"{name} holds several orientations a message, so nothing can be relative_to it")
        (topic,) = other.sources
        yardstick = Yardstick(other.settings.for_topic(topic).zero)
        with other.batches(Want.QUAT) as blocks:
            for block in blocks:
                for batch in block.batches:
                    yardstick.extend(batch)
        return yardstick

    def _computed(
        self, pipeline: Pipeline | None, blocks: Iterator[Block], want: int, corrected: Collection[str]
    ) -> Generator[Block, None, None]:
        pipeline = pipeline or self.start_pipeline()
        account = Account(pipeline, named=bool(self.request.settings.topics))
        for block in blocks:
            block.batches = pipeline.process(block.samples, want, corrected)
            account.add(block.batches)
            yield block
        account.close(self.remarks, whole=self.span == (None, None))

    def _report_progress(self) -> None:
        if self._on_progress:
            number = self._current
            self._on_progress((number + self.parts[number].progress) / len(self.parts))

    def _note_disorder(self) -> None:
        for earlier, later in pairwise(self.parts):
            shared = self.sources.keys() & earlier.types.keys() & later.types.keys()
            if shared and (later.start_ns or _LATEST_NS) < (earlier.start_ns or 0):
                self.remarks.notes.append(
                    f"{later.path} starts before {earlier.path}, but inputs are read in the order given"
                )


@contextmanager
def open_reading(
    request: Request, remarks: Remarks, on_progress: Progress | None = None
) -> Iterator[Reading]:
    """Open the inputs and choose their topics. On leaving, `remarks` has all the damage that was found."""
    with ExitStack() as stack:
        others = {}
        if request.relative_paths:
            other = stack.enter_context(open_reading(_of_other_recording(request), remarks))
            if len(other.sources) > 1:
                raise InputError(f"--relative-to must choose one of {listed(other.sources)}")
            # Both recordings may well use one topic name, so the other's gets its file's in front.
            name = f"/{request.relative_paths[0].absolute().name}:{next(iter(other.sources))}"
            others, request = (
                {name: other},
                replace(request, settings=replace(request.settings, relative_to=name)),
            )
        parts = open_parts(request, stack, remarks.notes)
        try:
            reading = Reading(request, parts, remarks, on_progress)
            reading.others = others
            yield reading
        finally:
            for part in parts:
                losses = (
                    loss if len(parts) == 1 or part.path.name in loss else f"{part.path}: {loss}"
                    for loss in part.damage
                )
                remarks.damage += losses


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


def _span(request: Request, parts: Sequence[Part]) -> Span:
    origin = min((part.start_ns for part in parts if part.start_ns is not None), default=0)
    start_ns, end_ns = (
        None if seconds is None else min(origin + round(min(seconds, 1e11) * NS_PER_SECOND), _LATEST_NS)
        for seconds in (request.start, request.end)
    )
    return start_ns, end_ns
