"""The setting `target_frame`: a topic's rows wait here until TF has their mount."""

from __future__ import annotations

from collections.abc import Callable

from quat_gpu_node.batch import NS_PER_SECOND, Samples
from quat_gpu_node.compute.links import LinkRole
from quat_gpu_node.health.counters import TopicCounters
from quat_gpu_node.pipeline.description import TopicState
from quat_gpu_node.tf.buffer import Buffer
from quat_gpu_node.tf.cache import MAX_WAITING_ROWS
from quat_gpu_node.tf.lookup import TfLookup
from quat_gpu_node.tf.wait_queue import LINKS, WaitQueue


class Mounting:
    """A mount of static links is part of the recipe. Any other is looked up for each row."""

    def __init__(
        self,
        state: TopicState,
        buffer: Buffer,
        counters: TopicCounters,
        on_mounted: Callable[[Samples], None],
    ) -> None:
        self._state, self._on_mounted = state, on_mounted
        self.lookup = TfLookup(buffer, LinkRole.MOUNT, counters, state.wants_positions)
        is_list = state.description.source.is_list
        self.queue = WaitQueue(self.lookup, on_mounted, MAX_WAITING_ROWS, whole_messages=is_list)

    def add(self, samples: Samples) -> None:
        if self.is_known_for(samples):
            self._on_mounted(samples)
        else:
            self.queue.add(samples)

    def is_known_for(self, samples: Samples) -> bool:
        if not self._state.description.settings.target_frame or LINKS[LinkRole.MOUNT] in samples.extras:
            return True
        ends, are_fixed = self._state.refreshed().rotations.mounts_of(samples.frames)
        self.lookup.asked.update(ends)
        return are_fixed

    def follow_settings(self) -> None:
        d = self._state.description
        self.lookup.follow(d.rotations.mount_ends, round(d.settings.stale_seconds * NS_PER_SECOND))

    def add_again(self) -> None:
        """Give the rows that wait to new settings."""
        waiting = self.queue.waiting()
        self.queue.clear()
        for samples in waiting:
            self.add(samples)
