"""What a pipeline knows of TF, and which of its pairs and waiting rows that lets go on."""

from __future__ import annotations

from collections.abc import Callable

from quat_gpu_node.batch import Frames, Samples
from quat_gpu_node.compute.device import Quaternion
from quat_gpu_node.frame_pairs import frames_of_pair
from quat_gpu_node.pipeline.tf_pair import TfPair
from quat_gpu_node.pipeline.tf_queue import TfQueue
from quat_gpu_node.pipeline.tf_tree import TfTree
from quat_gpu_node.pipeline.topic_state import TopicState


class TfInput:
    """The rows of `/tf` and `/tf_static` need their `transform_extras`.

    By topic, `on_pair` gets a pair's new samples, with translations if it `wants_translation`, and
    `on_mounted` gets the rows that waited for a mount.
    """

    def __init__(
        self,
        on_pair: Callable[[str, Samples], None],
        on_mounted: Callable[[str, Samples], None],
        wants_translation: Callable[[str], bool],
    ) -> None:
        self._on_pair, self._on_mounted, self._wants_translation = on_pair, on_mounted, wants_translation
        self._tree = self._pair_tree = TfTree()
        self._now_ns, self._has_all_transforms = 0, False
        self._states: dict[str, TopicState] = {}
        self._pairs: dict[str, TfPair] = {}

    def add(self, state: TopicState) -> None:
        self._states[state.topic] = state

    def add_pair(self, name: str, span_ns: tuple[int, int]) -> None:
        """Give samples to a topic that has been added, and whose name is a pair of frames."""
        state, frames = self._states[name], Frames(*frames_of_pair(name))
        self._pairs[name] = TfPair(frames, self._pair_tree, state.device, state.counters, span_ns=span_ns)

    def remove(self, name: str) -> None:
        del self._states[name]
        self._pairs.pop(name, None)

    def follow_clock(self, now_ns: int) -> None:
        self._tree.follow_clock(now_ns)

    def expire(self, now_ns: int) -> None:
        """Give up on rows that waited too long, and forget the distant past."""
        if self._tree.forget_static(now_ns):
            self._follow_static()
        self._now_ns = self._now_ns if self._has_all_transforms else now_ns
        self.advance(retry=True)
        self.forget_past()
        for queue in self._queues():
            queue.forget_unjoined()

    def explain_silence(self, name: str) -> str:
        """The link of a pair that is missing or stale. Empty if none is, or if it is no pair."""
        pair = self._pairs.get(name)
        return pair.explain_silence(self._now_ns, self._states[name].stale_ns) if pair else ""

    @property
    def needs_moving_transforms(self) -> bool:
        """Whether `/tf_static` alone leaves a pair or a mount unknown."""
        return not all(pair.is_static for pair in self._pairs.values()) or any(
            state.rotations.follows_motion for state in self._states.values()
        )

    def is_static(self, name: str) -> bool:
        """Whether it is a pair that static links alone join."""
        return name in self._pairs and self._pairs[name].is_static

    def mount(self, base: str, sensor: str) -> Quaternion | None:
        """By static links alone."""
        return self._tree.mount(base, sensor)

    def knows_mounts(self, name: str, samples: Samples) -> bool:
        """Whether these rows need nothing more from TF."""
        return self._states[name].rotations.knows_mounts(samples)

    def separate_pairs(self) -> None:
        """Give pairs a tree of their own, so that `/tf` can be read at one pace for them, another for mounts.

        Call it before anything is added or learnt.
        """
        self._pair_tree = TfTree()

    def learn_static(self, transforms: Samples, *, afresh: bool = False) -> None:
        """Take in rows of `/tf_static`, and deliver the rows that were waiting for them.

        With `afresh`, they replace all that was known of their frames.
        """
        for tree in {self._tree, self._pair_tree}:
            tree.learn_static(transforms, afresh=afresh)
        self._follow_static()
        self.advance()

    def learn_moving(self, transforms: Samples, *, for_pairs: bool = False) -> None:
        """Take in rows of `/tf`, and deliver all that they now cover.

        After `separate_pairs`, they are either `for_pairs` or for mounts. Otherwise they serve both.
        """
        tree = self._pair_tree if for_pairs else self._tree
        ends = [frame for pair in self._pairs.values() for frame in pair.frames if tree is self._pair_tree]
        for part in tree.cut_at_new_parents(transforms, ends) if len(transforms) else ():
            tree.learn_moving(part)
            self.advance()

    def forget_past(self, *, for_pairs: bool = False) -> None:
        """Bound what `learn_moving` has kept."""
        (self._pair_tree if for_pairs else self._tree).forget_past()

    def begin_recording(self, log_time_ns: int) -> None:
        """The next rows `for_pairs` are of another input. If it starts earlier, it meets none of the last."""
        self._pair_tree.follow_clock(log_time_ns)

    def repeat_static_pairs(self, now_ns: int) -> None:
        """Give each a sample, since its outputs are not latched."""
        for name in filter(self.is_static, self._pairs):
            self._advance_pair(name, now_ns=now_ns)

    def end_transforms(self) -> None:
        """No further transform will come, so from now on no row waits for one."""
        self._now_ns, self._has_all_transforms = self._pair_tree.last_log_time_ns, True
        for queue in self._queues():
            queue.is_final = True
        self.advance(retry=True)

    def restart_moving(self) -> None:
        """The next rows of `/tf` for mounts are of another time. Rows that still wait are given up."""
        queues = [state.unmounted for name, state in self._states.items() if name not in self._pairs]
        for queue in queues:
            queue.is_final = True
        self.advance(retry=True)
        for queue in queues:
            queue.is_final = False
        self._tree.forget_moving()

    def why_unjoined(self, name: str) -> str:
        """After `end_transforms`: why TF could not give a pair, or a topic's mount. Empty if it could."""
        state, pair = self._states[name], self._pairs.get(name)
        if pair and pair.has_failed:
            return pair.explain_silence(self._now_ns, state.stale_ns)
        return state.unmounted.explain_unjoined()

    def advance(self, *, retry: bool = False) -> None:
        """Hand over the rows that TF now covers. `retry` looks at all, even if nothing has changed."""
        for name in self._pairs:
            self._advance_pair(name, retry=retry)
        for state in self._states.values():
            queue = state.unmounted
            if (retry or queue.may_advance) and (samples := queue.take()):
                self._on_mounted(state.topic, samples)

    def tree_of(self, name: str) -> TfTree:
        return self._pair_tree if frames_of_pair(name) else self._tree

    def _queues(self) -> list[TfQueue]:
        mounts = [state.unmounted for state in self._states.values()]
        return mounts + [pair.queue for pair in self._pairs.values()]

    def _follow_static(self) -> None:
        for state in self._states.values():
            if state.rotations.follow_tree():
                state.plans.clear()

    def _advance_pair(self, name: str, *, retry: bool = False, now_ns: int | None = None) -> None:
        stale_ns, with_translation = self._states[name].stale_ns, self._wants_translation(name)
        if samples := self._pairs[name].advance(stale_ns, with_translation, retry=retry, now_ns=now_ns):
            self._on_pair(name, samples)
