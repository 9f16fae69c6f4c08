"""The setting `relative_to`: one stream against another, as `other⁻¹ ⊗ q` at each of its stamps.

Nothing is interpolated across a jump back in time. Streams with the same `zero` are zeroed together, at the
first valid sample that has a match. In the node, a row waits for at most `max_gap` plus `WAIT_NS`, and
zeroing or rotating either stream resets the RMS and the maximum.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from struct import Struct

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Samples
from quat_gpu_node.compute.device import IDENTITY
from quat_gpu_node.compute.links import Blend, LinkRole, fixed_link, make_links, pack_rule
from quat_gpu_node.health.counters import RelativeAngles, TopicCounters
from quat_gpu_node.records import FEW_ROWS, pack, read_times
from quat_gpu_node.tf.wait_queue import LINKS, Lookup, WaitQueue
from quat_gpu_node.timeline.history import NEVER, Columns, History

WAIT_NS = 2 * NS_PER_SECOND
"""How long a sample waits for the other stream to pass its stamp, beyond `max_gap`."""
MAX_HELD_ROWS = 100_000
"""Bounds what the node holds of either stream."""
RESETS = "reset_counter"
_REFERENCE_ROW = Struct("<qq16si")
_NOTHING = fixed_link(IDENTITY, LinkRole.REFERENCE)


class Reference:
    """The results of a stream that others are compared with. Nothing is blended across a reset."""

    def __init__(self) -> None:
        self.history = History()
        self.zero = "none"
        """What its stream takes as zero."""
        self.is_complete = False
        self.is_static = False
        """As on `/tf_static`, each row holds until the next one is logged."""
        self.queues: list[WaitQueue] = []
        """Of the streams that wait for it."""

    def extend(self, rows: Samples) -> None:
        """Add rows from `reference_rows`, and release those of other streams that waited for them."""
        if len(rows) <= FEW_ROWS:
            for stamp_ns, log_time_ns, quat, resets in _REFERENCE_ROW.iter_unpack(pack(rows)[1]):
                self.history.add(stamp_ns or log_time_ns, log_time_ns, quat, b"", resets)
        else:
            no_positions = np.empty((len(rows), 0))
            self.history.extend(
                Columns(rows.time_ns, rows.log_time_ns, rows.quat, no_positions, rows.extras[RESETS])
            )
        for queue in self.queues:
            if queue.rows:
                queue.release()

    def forget_past(self) -> None:
        """Drop old reference rows. It goes by count, since a compared stream may lag far in a busy node."""
        if len(self.history) > MAX_HELD_ROWS:
            self.history.keep(np.arange(len(self.history))[::-1] < MAX_HELD_ROWS // 2)


def reference_rows(samples: Samples, quat: Array, resets: Array | None) -> Samples:
    """What a `Reference` needs of usable rows: their float32 results, and any int32 `RESETS`."""
    resets = np.zeros(len(samples), np.int32) if resets is None else resets
    return Samples(quat, samples.stamp_ns, samples.log_time_ns, extras={RESETS: resets})


class Comparison(Lookup):
    """Matches rows with the reference. It counts and drops those that have an orientation but no match."""

    role = LinkRole.REFERENCE

    def __init__(self, reference: Reference, counters: TopicCounters) -> None:
        self.reference, self._counters = reference, counters
        self.max_gap_ns = 0

    @property
    def is_complete(self) -> bool:
        return self.reference.is_complete

    def of_record(self, record: bytes, frames: Frames, time_ns: int, old_run: range) -> bytes | None:
        history = self.reference.history
        if self.reference.is_static and history:
            (row,) = history.in_force(np.array(read_times(record)[1:])).tolist()
            bracket = row, row, 0.0
        elif (found := history.bracket(time_ns, old_run, self.max_gap_ns)) is None:
            return None
        else:
            bracket = found
        before, after, fraction = bracket
        if bracket is NEVER or history.labels[before] != history.labels[after]:
            return b""
        return b"".join((history.quats_of(before, after), pack_rule(fraction, True, LinkRole.REFERENCE)))

    def of_samples(self, samples: Samples) -> Samples:
        if not (history := self.reference.history):
            return self.give_up(samples)
        if self.reference.is_static:
            before = after = history.in_force(samples.log_time_ns)
            fraction, matched = np.zeros(len(samples)), np.ones(len(samples), bool)
        else:
            before, after, fraction, matched = history.brackets(
                samples.time_ns, samples.log_time_ns, self.max_gap_ns
            )
            matched &= history.columns.label.take(before) == history.columns.label.take(after)
        blend = Blend(history.columns.quat, before, after, fraction * matched, True, LinkRole.REFERENCE)
        return self._matched(samples, make_links(len(samples), [blend]), matched)

    def give_up(self, samples: Samples) -> Samples:
        return self._matched(samples, make_links(len(samples), [_NOTHING]), np.zeros(len(samples), bool))

    def _matched(self, samples: Samples, links: Array, matched: Array) -> Samples:
        samples = replace(samples, extras={**samples.extras, LINKS[LinkRole.REFERENCE]: links})
        if matched.all():
            return samples
        quat = samples.quat[unmatched := np.flatnonzero(~matched)]
        matched[unmatched] = ~(np.isfinite(quat).all(axis=1) & quat.any(axis=1))
        if samples.no_orientation is not None:
            matched |= samples.no_orientation
        self._counters.unmatched += int(np.count_nonzero(~matched))
        return samples.take(np.flatnonzero(matched))


class Matching:
    """A topic's rows wait here until its reference has reached their stamps."""

    def __init__(self, counters: TopicCounters, on_matched: Callable[[Samples, Reference], None]) -> None:
        self._counters, self._on_matched = counters, on_matched
        self._comparison = Comparison(Reference(), counters)
        self.queue = WaitQueue(self._comparison, self._pass_on, MAX_HELD_ROWS)

    def follow(self, reference: Reference | None, max_gap: float) -> bool:
        """Compare with this reference from now on. True if that ends the comparison with another."""
        before = self._comparison.reference
        self._comparison.max_gap_ns = round(max_gap * NS_PER_SECOND)
        if reference is before:
            return False
        if has_ended := self.queue in before.queues:
            before.queues.remove(self.queue)
            self._counters.lost += self.queue.clear()
        self._comparison.reference = reference or Reference()
        if reference:
            reference.queues.append(self.queue)
        return has_ended

    def restart(self) -> None:
        self._counters.unmatched += self.queue.clear()
        self._counters.agreement = RelativeAngles()

    def expire(self, now_ns: int, read_until_ns: int) -> None:
        wait_ns = WAIT_NS + self._comparison.max_gap_ns
        self.queue.expire(read_until_ns - wait_ns, now_ns + wait_ns)

    def _pass_on(self, samples: Samples) -> None:
        self._on_matched(samples, self._comparison.reference)


def total_angle(quat: Array) -> Array:
    """The (N,) rotation angles of (N, 4) unit quaternions, in radians."""
    x, y, z, w = quat.T
    return np.asarray(2 * np.arctan2(np.sqrt(x * x + y * y + z * z), np.abs(w)))
