"""Zeroing a running topic on its latest samples."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from quat_gpu_node.batch import Batch, Frames, Want
from quat_gpu_node.pipeline import planned
from quat_gpu_node.pipeline.continuity import Continuity
from quat_gpu_node.pipeline.description import TopicState
from quat_gpu_node.pipeline.mounting import Mounting
from quat_gpu_node.pipeline.zeroing import LatestRows, Zero

MAX_STREAMS = 10_000
"""Trackers name a new frame for each object, so the frame pairs that are longest idle are forgotten."""


class TopicZero:
    def __init__(self, state: TopicState, mounting: Mounting) -> None:
        self._state, self._mounting = state, mounting
        self.latest = LatestRows()

    def take(self, what: str) -> dict[Frames | None, list[float]]:
        """Take the present `heading`, `level` or `attitude` as zero. Gives each `Zero.as_setting`."""
        d, same = self._state.refreshed(), {}
        zeros = dict(d.zeros)
        for pair, samples in self.latest.items():
            if self._mounting.is_known_for(samples):
                present = planned.compute(d, samples, Want.QUAT, zeroed=False).result.quat[0]
                zeros[pair] = zeros.get(pair, Zero()).taking(what, present, d.settings.angle_convention)
                same[pair] = zeros[pair].as_setting(what, d.settings)
        if same:
            # Or a comparison would align more, or less, than was asked.
            self.start(zeros, "none" if d.zero_at_first == "none" else what)
        return same

    def start(self, zeros: Mapping[Frames | None, Zero], at_first: str) -> None:
        """Start all streams afresh with these zeros. One that has none takes `at_first` at its first row."""
        d = self._state.change(zeros=zeros, zero_at_first=at_first, streams=defaultdict(Continuity))
        if d.reference:
            d.reference.zero = at_first

    def remember(self, batch: Batch) -> None:
        d = self._state.description
        self.latest.remember(batch, d.source, self._mounting.lookup.stale_ns)
        if (excess := len(self.latest) - MAX_STREAMS) > 0:
            idle = {self.latest.popitem(last=False)[0] for _ in range(excess)}
            streams, zeros, alignments = (
                {pair: value for pair, value in each.items() if pair not in idle}
                for each in (d.streams, d.zeros, d.alignments)
            )
            self._state.change(streams=defaultdict(Continuity, streams), zeros=zeros, alignments=alignments)
