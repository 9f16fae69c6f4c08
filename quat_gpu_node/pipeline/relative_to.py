"""The setting `relative_to`: which topics are compared with which, and when their rows can go on."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from quat_gpu_node.batch import NS_PER_SECOND, Batch, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.pipeline.comparison import MAX_HELD_ROWS, WAIT_NS, Comparison
from quat_gpu_node.pipeline.output_convention import in_sequence
from quat_gpu_node.pipeline.reference_stream import ReferenceStream
from quat_gpu_node.pipeline.topic_state import TopicState
from quat_gpu_node.settings import Settings


class RelativeTo:
    """By topic, `on_compared` gets the rows that have been compared, with the results that it `wants`."""

    def __init__(
        self,
        complete: Mapping[str, ReferenceStream],
        on_compared: Callable[[str, Batch], None],
        wants: Callable[[str], int],
    ) -> None:
        self.references = dict(complete)
        self._on_compared, self._wants = on_compared, wants
        self._compared: dict[str, tuple[TopicState, Comparison]] = {}

    def start(self, settings: Settings) -> None:
        """Keep the references that these settings name. Each topic must then be added again."""
        names = settings.reference_topics()
        self.references = {name: self.references.get(name) or ReferenceStream() for name in names}
        self._compared = {}

    def add(self, state: TopicState) -> None:
        if other := state.settings.relative_to:
            if not state.comparison:
                pairs = state.source.stream_per_frame_pair
                state.comparison = Comparison(state.topic, self.references[other], state.counters, pairs)
            state.comparison.max_gap_ns = round(state.settings.max_gap * NS_PER_SECOND)
            self._compared[state.topic] = state, state.comparison

    def remove(self, name: str) -> None:
        self._compared.pop(name, None)

    def require_comparable(self, name: str, source: Source, settings: Settings) -> None:
        is_complete = name in self.references and self.references[name].is_complete
        if source.many and name in settings.reference_topics() and not is_complete:
            raise InputError(
                "it has several orientations per message, so it cannot be the reference of relative_to"
            )

    def is_gathered(self, name: str) -> bool:
        """Whether it is a reference whose rows are still coming."""
        return name in self.references and not self.references[name].is_complete

    def involves(self, state: TopicState) -> bool:
        return state.comparison is not None or self.is_gathered(state.topic)

    def take(self, state: TopicState, batch: Batch) -> None:
        """Rows, with their quaternions, of a topic that it `involves`."""
        if is_gathered := self.is_gathered(state.topic):
            self.references[state.topic].extend(batch, state.zero_at_first)
        if (state.comparison and state.comparison.hold(batch)) or is_gathered:
            self._release(int(batch.samples.log_time_ns[-1]), state.topic)

    def restart(self, rotated: Collection[str]) -> None:
        """After these topics were zeroed or rotated, no row from before may meet one from after."""
        for name, (state, comparison) in self._compared.items():
            if name in rotated or state.settings.relative_to in rotated:
                state.counters.unmatched += comparison.abandon()
        for name in self.references.keys() & rotated:
            self.references[name].clear()

    def expire(self, now_ns: int) -> None:
        """Give up on rows that waited too long, and forget the distant past."""
        self._release(now_ns)
        longest_gap_ns = max((comparison.max_gap_ns for _, comparison in self._compared.values()), default=0)
        for reference in self.references.values():
            reference.forget(now_ns - 2 * (WAIT_NS + longest_gap_ns), MAX_HELD_ROWS)

    def _release(self, now_ns: int, involving: str | None = None) -> None:
        for name, (state, comparison) in self._compared.items():
            if involving in (None, name, state.settings.relative_to):
                zero = state.zero_at_first if state.zero_at_first == comparison.reference.zero else "none"
                (flagging,) = in_sequence((state.rotations.flagging,), state.settings.euler)
                batch = comparison.release(state.device, flagging, zero, self._wants(name), now_ns)
                if batch is not None:
                    self._on_compared(name, batch)
