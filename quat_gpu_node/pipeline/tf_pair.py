"""One frame in another, as a stream with a sample for each stamp of its chain's fastest link."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Kind, Samples, Source
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health.counters import TopicCounters
from quat_gpu_node.pipeline.tf_chain import Chain, moving_links
from quat_gpu_node.pipeline.tf_links import MovingLink
from quat_gpu_node.pipeline.tf_queue import ROTATION, TRANSLATION, TfQueue
from quat_gpu_node.pipeline.tf_tree import TfTree

PAIR_SOURCE = Source("geometry_msgs/msg/TransformStamped", Kind.TRANSFORM, "transform.rotation")
_CLEARLY_FASTER = 0.98
"""Links of about the same rate must not take turns."""


class TfPair:
    """It gives samples only for the transforms that were logged within `span_ns`."""

    def __init__(
        self,
        frames: Frames,
        tree: TfTree,
        device: Device,
        counters: TopicCounters,
        *,
        span_ns: tuple[int, int],
    ) -> None:
        self.frames, self._tree, self._counters, self._span_ns = frames, tree, counters, span_ns
        self.queue = TfQueue(tree, device, counters, lambda _: frames, of_pair=True)
        self.is_static = False
        self._fastest: MovingLink | None = None
        self._seen = 0
        """How many of that link's transforms have been queued."""
        self._last: Samples | None = None
        """The latest sample."""
        self._restarts = 0
        """The tree's count at that sample."""

    def advance(
        self, stale_ns: int, with_translation: bool, *, retry: bool = False, now_ns: int | None = None
    ) -> Samples | None:
        """The samples that TF now covers. `retry` looks at the waiting stamps even if nothing has changed.

        A static pair has a sample for each change, and one at `now_ns`.
        """
        chain = self._tree.chain(*self.frames)
        links = moving_links(chain or [])
        self.is_static = chain is not None and not links
        new = self._new_stamps(links) if links else self._changes(chain, now_ns) if chain else None
        waiting = self.queue.take() if retry or self.queue.may_advance else None
        if not (parts := [part for part in (waiting, new) if part]):
            return None
        if not (found := self.queue.add(Samples.join(parts), stale_ns, with_translation)):
            return None
        extras = {"position": found.extras[TRANSLATION]} if with_translation else {}
        samples = Samples(
            found.extras[ROTATION], found.stamp_ns, found.log_time_ns, found.frames, extras=extras
        )
        self._last, self._restarts = samples.take(np.array([-1])), self._tree.restarts
        return samples

    @property
    def has_failed(self) -> bool:
        """Whether it has never had a sample, or a loop in TF has cut it off."""
        is_cut_off = self._tree.chain(*self.frames) is None
        return not self._last or (is_cut_off and bool(self._tree.loop_above(*self.frames)))

    def explain_silence(self, now_ns: int, stale_ns: int) -> str:
        """The link that is missing or stale; empty if none is."""
        if (chain := self._tree.chain(*self.frames)) is None:
            return self._tree.explain_no_chain(*self.frames)
        stale = [
            f"the link {link.parent} → {link.child} has been silent for {silent_ns / NS_PER_SECOND:.1f} s"
            for link in moving_links(chain)
            if (silent_ns := now_ns - int(link["log_time_ns"][-1])) > link.patience_ns(stale_ns)
        ]
        return "; ".join(stale) or ("" if self._last else self._counters.why_unmounted)

    def _new_stamps(self, links: list[MovingLink]) -> Samples | None:
        fastest, before = min(reversed(links), key=lambda link: link.period_ns), self._fastest
        if before in links and before and fastest.period_ns >= _CLEARLY_FASTER * before.period_ns:
            fastest = before
        if fastest is not before:
            self.queue.take()
            new = np.arange(self._first_after_last_sample(fastest), len(fastest))
        elif fastest.added > self._seen:
            new = np.flatnonzero(fastest["arrival"] >= self._seen)
        else:
            return None
        self._fastest, self._seen = fastest, fastest.added
        stamp_ns, log_time_ns = fastest["time_ns"][new], fastest["log_time_ns"][new]
        rows = (log_time_ns >= self._span_ns[0]) & (log_time_ns <= self._span_ns[1])
        return self._stamps(stamp_ns[rows], log_time_ns[rows])

    def _first_after_last_sample(self, link: MovingLink) -> int:
        if not (last := self._last) or self._restarts != self._tree.restarts:
            return 0
        (before,), _, (covered,) = link.around(last.stamp_ns, last.log_time_ns)
        return int(before + 1 if covered else link["log_time_ns"].searchsorted(last.log_time_ns[0], "right"))

    def _changes(self, chain: Chain, now_ns: int | None) -> Samples:
        times = np.concatenate([link["since_ns"] for link, _ in chain])
        joined_ns = max(self._span_ns[0], *(link["since_ns"][0] for link, _ in chain))
        times = np.unique(times.clip(min(joined_ns, self._span_ns[1])))
        times = times[times <= self._span_ns[1]]
        if self._last:
            times = times[times > self._last.log_time_ns[0]]
        if now_ns is not None and not len(times):
            times = np.array([now_ns])
        return self._stamps(times, times)

    def _stamps(self, stamp_ns: Array, log_time_ns: Array) -> Samples:
        return Samples(np.empty((len(stamp_ns), 0)), stamp_ns, log_time_ns, (self.frames,))
