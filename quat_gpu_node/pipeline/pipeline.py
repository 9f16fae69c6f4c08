"""Decoded rows of every topic to finished batches. The node and the bag tools both go through here."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping

from quat_gpu_node.columns import NS_PER_SECOND, Batch, Samples, Source, Want
from quat_gpu_node.compute.device import Device
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.pipeline.comparison import MAX_HELD_ROWS, WAIT_NS, Comparison
from quat_gpu_node.pipeline.composition import compose
from quat_gpu_node.pipeline.correction import correct
from quat_gpu_node.pipeline.frame_tree import FrameTree
from quat_gpu_node.pipeline.framing import Framing
from quat_gpu_node.pipeline.track import Track
from quat_gpu_node.pipeline.yardstick import Yardstick
from quat_gpu_node.settings import Settings


class Pipeline:
    """Keeps the state of all streams, so it must be given their rows in order.

    `yardsticks` holds, whole, the streams that others are `relative_to`, as a recording can supply them.
    Without it they are gathered from the inputs as those arrive, and rows wait for them.
    """

    def __init__(
        self, settings: Settings, device: Device, yardsticks: Mapping[str, Yardstick] | None = None
    ) -> None:
        self.settings, self.device = settings, device
        self.tree = FrameTree(live=yardsticks is None)
        self.tracks: dict[str, Track] = {}
        self._gathers = yardsticks is None
        self._yardsticks = dict(yardsticks or {})
        self.comparing: dict[str, Comparison] = {}
        """The topics that are `relative_to` another."""
        self._needs = Want.FLAGS

    def process(
        self, arrived: Mapping[str, Samples], want: int, corrected: Collection[str] = ()
    ) -> list[Batch]:
        """At most one batch a topic, and a further one, marked so, for each topic in `corrected`."""
        want |= self._needs
        tracks, plans = [], []
        for topic, samples in arrived.items():
            track = self.tracks[topic]
            if len(samples) and len(samples := track.admit(samples)):
                if track.zero_at_first != "none":
                    track.zero_on_first(self.device, samples)
                tracks.append(track)
                plans.append(track.framing.plan(samples, track.zeros))

        batches, whole_messages = [], []
        for track, plan, result in zip(tracks, plans, compose(self.device, plans, want), strict=True):
            batches.append(Batch(track.topic, plan.samples, result))
            track.remember(batches[-1])
            if track.topic in corrected:
                whole_messages += correct(self.device, track, plan.samples)
        if self.comparing:
            batches = self._compare(batches, want)
        for batch in batches:
            self.tracks[batch.topic].finish(batch, want)
        return batches + whole_messages

    def add(self, topic: str, source: Source) -> None:
        """Start a topic afresh. Raises `InputError` if the settings cannot hold for its type."""
        settings = self.settings.for_topic(topic)
        self._require_comparable(topic, source, self.settings)
        self.tracks[topic] = Track(topic, source, settings, self.tree)
        self._wire()

    def remove(self, topic: str) -> int:
        """End a topic. Gives how many of its rows were dropped or were still waiting."""
        track = self.tracks.pop(topic)
        track.stop_comparing()
        self._wire()
        return track.dropped + track.waiting_rows

    def change(self, settings: Settings) -> None:
        """Go on under new settings; or raise `SettingsError` and change nothing."""
        changes = []
        for topic, track in self.tracks.items():
            own = settings.for_topic(topic)
            try:
                self._require_comparable(topic, track.source, settings)
                changes.append((track, own, Framing(track.source, own, self.tree)))
            except InputError as error:
                raise SettingsError(f"{topic}: {error}") from None
        self.settings = settings
        turned = [track.topic for track, own, framing in changes if track.change(own, framing)]
        self._wire()
        self.compare_afresh(turned)

    def compare_afresh(self, turned: Collection[str]) -> None:
        """Live, after these topics were zeroed or turned: no row from before may meet one from after."""
        for topic, comparison in self.comparing.items():
            track = self.tracks[topic]
            if topic in turned or track.settings.relative_to in turned:
                track.agreement.unmatched += comparison.abandon()
        for topic in self._yardsticks.keys() & turned:
            self._yardsticks[topic].clear()

    def learn_transforms(self, transforms: Samples) -> None:
        """Take in rows of `/tf_static`. `take_waiting` then gives the rows to try again."""
        self.tree.learn(transforms)
        for track in self.tracks.values():
            track.framing.forget_mounts()

    def take_waiting(self) -> dict[str, Samples]:
        """The rows that have been waiting for TF."""
        return {topic: track.take_waiting() for topic, track in self.tracks.items() if track.waiting}

    def expire(self, now_ns: int, want: int) -> list[Batch]:
        """Live: give up on rows that waited too long for another stream, and forget the distant past."""
        batches = self._release(want | self._needs, now_ns)
        for batch in batches:
            self.tracks[batch.topic].finish(batch, want | self._needs)
        longest_gap_ns = max((comparison.max_gap_ns for comparison in self.comparing.values()), default=0)
        for yardstick in self._yardsticks.values():
            yardstick.forget(now_ns - 2 * (WAIT_NS + longest_gap_ns), MAX_HELD_ROWS)
        if self.tree.changes_ns:
            self.tree.forget_before(now_ns - 2 * WAIT_NS)
            for track in self.tracks.values():
                track.framing.forget_mounts()
        return batches

    def _compare(self, batches: list[Batch], want: int) -> list[Batch]:
        plain = []
        for batch in batches:
            if comparison := self.tracks[batch.topic].comparison:
                comparison.hold(batch)
                if self._gathers:
                    comparison.forget_past_runs(batch.samples)
            else:
                plain.append(batch)
        now_ns = math.inf
        if self._gathers and batches:
            now_ns = max(int(batch.samples.log_time_ns[-1]) for batch in batches)
            for batch in batches:
                if batch.topic in self._yardsticks:
                    self._yardsticks[batch.topic].zero = self.tracks[batch.topic].zero_at_first
                    self._yardsticks[batch.topic].extend(batch)
        return plain + self._release(want, now_ns) if batches else []

    def _release(self, want: int, now_ns: float) -> list[Batch]:
        released = []
        for topic, comparison in self.comparing.items():
            track = self.tracks[topic]
            zero = track.zero_at_first if track.zero_at_first == comparison.yardstick.zero else "none"
            released.append(comparison.release(self.device, track.framing.flagging, zero, want, now_ns))
        return [batch for batch in released if batch is not None]

    def _require_comparable(self, topic: str, source: Source, settings: Settings) -> None:
        if source.many and self._gathers and topic in settings.yardsticks():
            raise InputError("it holds several orientations a message, so nothing can be relative_to it")

    def _wire(self) -> None:
        """Join each track to its yardstick, and work out what the pipeline itself needs computed."""
        if self._gathers:
            self._yardsticks = {
                name: self._yardsticks.get(name, Yardstick()) for name in self.settings.yardsticks()
            }
        self.comparing = {}
        for topic, track in self.tracks.items():
            if other := track.settings.relative_to:
                track.comparison = track.comparison or Comparison(
                    topic, self._yardsticks[other], track.agreement, track.alignment
                )
                track.comparison.max_gap_ns = round(track.settings.max_gap * NS_PER_SECOND)
                self.comparing[topic] = track.comparison
        unwraps = any(track.settings.unwrap for track in self.tracks.values())
        self._needs = (Want.QUAT if self.comparing else 0) | (Want.RPY if unwraps else 0)
