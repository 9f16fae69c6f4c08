"""One frame in another, as a stream with a sample for each stamp of its chain's fastest link."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from struct import Struct

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Kind, Samples, Source
from quat_gpu_node.compute.device import IDENTITY
from quat_gpu_node.compute.links import LinkRole
from quat_gpu_node.health.counters import TopicCounters
from quat_gpu_node.records import pack
from quat_gpu_node.tf.buffer import Buffer, Chain
from quat_gpu_node.tf.cache import MAX_WAITING_ROWS, Link, Transform
from quat_gpu_node.tf.lookup import TfLookup
from quat_gpu_node.tf.wait_queue import WaitQueue

PAIR_SOURCE = Source("geometry_msgs/msg/TransformStamped", Kind.TRANSFORM, "transform.rotation")
_CLEARLY_FASTER = 0.98
"""Links of about the same rate must not take turns."""
_IDENTITY_ROW = np.array([IDENTITY], np.float32)
_IDENTITY_BYTES = _IDENTITY_ROW.tobytes()
_pack_times = Struct("<qq").pack

Arrival = tuple[Link, int, int]
"""A new transform's link, stamp and log time."""


class TfPair:
    """Makes a pair's rows: stamps with links, whose product is the row's quaternion."""

    def __init__(
        self,
        frames: Frames,
        buffer: Buffer,
        counters: TopicCounters,
        on_rows: Callable[[Samples], None],
        wants_positions: Callable[[], bool],
    ) -> None:
        self.frames, self._buffer, self._counters, self._on_rows = frames, buffer, counters, on_rows
        self.lookup = TfLookup(buffer, LinkRole.INPUT, counters, wants_positions)
        self.lookup.asked[frames] = None
        self.queue = WaitQueue(self.lookup, self._deliver, MAX_WAITING_ROWS)
        self._type = pack(self.rows_at(*np.zeros((2, 1), np.int64)))[0]
        self._revision = -1
        self._fastest: Link | None = None
        self._last_rows: Samples | None = None
        self._last_fixed: Transform | None = None

    @property
    def is_static(self) -> bool:
        chain = self._buffer.chain(self.frames)
        return chain is not None and not _moving(chain)

    def rows_at(self, stamp_ns: Array, log_time_ns: Array) -> Samples:
        return Samples(
            np.broadcast_to(_IDENTITY_ROW, (len(stamp_ns), 4)), stamp_ns, log_time_ns, (self.frames,)
        )

    def explain_silence(self, now_ns: int) -> str:
        """The link that is missing or stale; empty if none is."""
        if (chain := self._buffer.chain(self.frames)) is None:
            return self.lookup.explain_no_chain(self.frames)
        stale = [
            f"the link {link.name} has been silent for {silent_ns / NS_PER_SECOND:.1f} s"
            for link in _moving(chain)
            if (silent_ns := now_ns - link.log_times[-1]) > link.patience_ns(self.lookup.stale_ns)
        ]
        return "; ".join(stale) or ("" if self.lookup.has_delivered else self._counters.why_unmounted)

    def _deliver(self, rows: Samples) -> None:
        self.lookup.has_delivered, self._last_rows = True, rows
        self._on_rows(rows)

    # In the node.

    def follow(self, arrivals: Iterable[Arrival]) -> None:
        """Take the transforms that the buffer has just gained, and deliver the samples that TF now covers."""
        chains_changed = self._revision != self._buffer.revision
        if chains_changed and self._change_link():
            arrivals = ()
        queue = self.queue
        if queue.rows:
            queue.release(chains_changed=chains_changed)
        for link, stamp_ns, log_time_ns in arrivals:
            if link is self._fastest:
                queue.push(self._type, _pack_times(stamp_ns, log_time_ns) + _IDENTITY_BYTES, stamp_ns)
        queue.flush()

    def follow_static(self, now_ns: int, *, repeats: bool) -> None:
        """Give a static pair a sample if it has changed, or `repeats`."""
        fixed, before = self._buffer.fixed.lookup(*self.frames), self._last_fixed
        self._last_fixed = fixed
        if fixed and (repeats or fixed != before):
            self.queue.add(self.rows_at(*np.full((2, 1), now_ns)))

    def _change_link(self) -> bool:
        """Follow the link that is now the fastest, from after the last sample. False if it is the same."""
        self._revision, before = self._buffer.revision, self._fastest
        periods = {link: link.period_ns() for link in _moving(self._buffer.chain(self.frames) or [])}
        link = _fastest(periods)
        if link is before or (
            link and before in periods and periods[link] >= _CLEARLY_FASTER * periods[before]
        ):
            return False
        self._fastest = link
        self.queue.clear()
        if link:
            stamp_ns, log_time_ns = (column[link.latest_run].copy() for column in link.columns[:2])
            last_ns = self._last_rows.stamp_ns[-1] if self._last_rows else None
            is_new = np.full(len(stamp_ns), True) if last_ns is None else stamp_ns > last_ns
            for stamp, logged in zip(stamp_ns[is_new].tolist(), log_time_ns[is_new].tolist(), strict=True):
                self.queue.push(self._type, _pack_times(stamp, logged) + _IDENTITY_BYTES, stamp)
        return True

    # In a recording.

    def change_times(self, start_ns: int, end_ns: int) -> Array:
        """Of a static pair, within a span of log time: when its links were first joined, and each change."""
        links = [link for link in self._buffer.links_above(self.frames) if link.is_static]
        logged = np.concatenate([np.array(link.log_times) for link in links]).clip(start_ns)
        times = np.unique(np.append(logged[logged <= end_ns], min(logged.max(), end_ns)))
        is_change = np.zeros(len(times), bool)
        for rows, chain in self._buffer.chains(self.frames, times, times):
            if own := [np.array(link.log_times) for link, _ in chain or () if link.is_static]:
                joined_ns = min(max(start_ns, *(each[0] for each in own)), end_ns)
                is_change[rows] = np.isin(times[rows], np.concatenate(own).clip(joined_ns))
        return np.asarray(times[is_change])

    def moving_times(self) -> tuple[Array, Array]:
        """Of any other pair: the stamps and the log times of all its samples, in order."""
        links = [link for link in self._buffer.links_above(self.frames) if not link.is_static]
        periods, parts = {link: link.period_ns(slice(None)) for link in links}, [np.empty((2, 0), np.int64)]
        for link in links:
            stamp_ns, log_time_ns = link.columns[:2]
            is_chosen = np.zeros(len(link), bool)
            for rows, chain in self._buffer.chains(self.frames, stamp_ns, log_time_ns):
                is_chosen[rows] = link is _fastest({each: periods[each] for each in _moving(chain or [])})
            is_chosen[1:] &= stamp_ns[1:] != stamp_ns[:-1]
            if is_chosen.any():
                parts.append(np.array((stamp_ns[is_chosen], log_time_ns[is_chosen])))
        if len(parts) <= 2:
            return parts[-1][0], parts[-1][1]
        # A link's own rows stay in the order of their stamps.
        order = np.argsort(np.concatenate([np.maximum.accumulate(part[1]) for part in parts]), kind="stable")
        stamp_ns, log_time_ns = np.concatenate(parts, axis=1)[:, order]
        return stamp_ns, log_time_ns


def _moving(chain: Chain) -> list[Link]:
    return [link for link, _ in chain if not link.is_static]


def _fastest(periods_ns: dict[Link, float]) -> Link | None:
    """The fastest link. Of several that are about as fast, it is the nearest to the source frame."""
    shortest_ns = min(periods_ns.values(), default=0.0)
    return next(
        (link for link in reversed(periods_ns) if periods_ns[link] * _CLEARLY_FASTER <= shortest_ns), None
    )
