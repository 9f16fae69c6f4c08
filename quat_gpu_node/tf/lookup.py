"""The transform between two frames at a row's stamp, as links for the shaders to interpolate and compose."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, NS_PER_SECOND, Array, Frames, Rows, Samples
from quat_gpu_node.compute.device import IDENTITY
from quat_gpu_node.compute.links import Blend, LinkRole, fixed_link, make_links, pack_rule
from quat_gpu_node.frame_pairs import plain_name
from quat_gpu_node.health.counters import TopicCounters
from quat_gpu_node.records import read_times
from quat_gpu_node.tf.buffer import Buffer, Chain
from quat_gpu_node.tf.cache import CACHE_NS, Link, Transform
from quat_gpu_node.tf.chain import composed, explain_no_chain
from quat_gpu_node.tf.wait_queue import LINKS, NO_CHAIN, POSITIONS, Lookup
from quat_gpu_node.timeline.history import NEVER

_NO_TRANSFORM = Transform(IDENTITY, (0.0, 0.0, 0.0))
_Factor = Transform | tuple[Link, bool]
"""Static links that follow each other, as one transform; or another link, and whether it is inverted."""
_Step = tuple[Link | None, bool, bytes, bytes]
"""A moving link and whether it is inverted, or else the packed link and position of a fixed transform."""


class TfLookup(Lookup):
    """Finds each row's links. A mount's lead from sensor to target, since its inverse multiplies the row."""

    def __init__(
        self, buffer: Buffer, role: LinkRole, counters: TopicCounters, wants_positions: Callable[[], bool]
    ) -> None:
        self.role, self.stale_ns = role, 0
        self.ends: Callable[[Frames], Frames] = lambda frames: frames
        """Gives the target frame and the source frame for a row's own frame names."""
        self.wants_positions = wants_positions  # type: ignore[method-assign]
        self.has_delivered = False
        self.joined: set[Frames] = set()
        """The ends that had a chain for some row of a recording."""
        self.asked: dict[Frames, None] = {}
        """The ends that have been looked up."""
        self._buffer, self._counters = buffer, counters
        self._revision = -1
        self._steps: dict[Frames, list[_Step] | None] = {}
        """By a row's frames. None where a frame above them has had several parents."""

    @property
    def is_complete(self) -> bool:
        return self._buffer.is_complete

    def follow(self, ends: Callable[[Frames], Frames], stale_ns: int) -> None:
        """Go on under new settings."""
        self.ends, self.stale_ns, self._revision = ends, stale_ns, -1

    # A row at a time, while transforms still come.

    def of_record(self, record: bytes, frames: Frames, time_ns: int, old_run: range) -> bytes | None:
        if self._revision != self._buffer.revision or frames not in self._steps:
            self._prepare(frames)
        if (steps := self._steps[frames]) is None:
            times = np.array([[time_ns], [read_times(record)[1]]])
            ((_, chain),) = self._buffer.chains(self.ends(frames), *times)
            steps = self._steps_of(chain)
        links, positions, with_positions = b"", b"", self.wants_positions()
        for link, is_inverted, fixed, position in steps:
            if link is not None:
                if (bracket := link.bracket(time_ns, old_run, CACHE_NS)) is None:
                    return None
                if bracket is NEVER:
                    return b""
                before, after, fraction = bracket
                if link.labels[before] != link.labels[after]:
                    after = before
                links += link.quats_of(before, after)
                fixed = pack_rule(fraction, is_inverted, self.role)
                position = link.position_of(before, after, fraction) if with_positions else b""
            links += fixed
            positions += position
        return (links + positions if with_positions else links) or NO_CHAIN

    def _prepare(self, frames: Frames) -> None:
        if self._revision != self._buffer.revision:
            self._revision = self._buffer.revision
            self._steps.clear()
        self.asked[ends := self.ends(frames)] = None
        has_one_chain = all(len(link.parents) == 1 for link in self._buffer.links_above(ends))
        self._steps[frames] = self._steps_of(self._buffer.chain(ends)) if has_one_chain else None

    def _steps_of(self, chain: Chain | None) -> list[_Step]:
        return [
            (None, False, fixed_link(factor.rotation, self.role), np.array(factor.translation).tobytes())
            if isinstance(factor, Transform)
            else (*factor, b"", b"")
            for factor in (() if chain is None else self._factors(chain))
        ]

    def _factors(self, chain: Chain) -> list[_Factor]:
        if self.role is LinkRole.MOUNT:
            chain = [(link, not is_inverted) for link, is_inverted in reversed(chain)]
        factors: list[_Factor] = []
        for is_fixed, group in groupby(chain, lambda step: step[0].fixed is not None):
            steps = list(group)
            factors += [composed((link.fixed, up) for link, up in steps if link.fixed)] if is_fixed else steps
        return factors or [_NO_TRANSFORM]

    # All rows at once, from a recording.

    def of_samples(self, samples: Samples) -> Samples:
        chains = [(rows, ends, chain) for rows, ends, chain in self._chains(samples) if chain is not None]
        self.joined.update(ends for _, ends, _ in chains)
        groups = [(rows, self._factors(chain)) for rows, _, chain in chains]
        count = max((len(factors) for _, factors in groups), default=1)
        covered, columns = np.zeros(len(samples), bool), {}
        for rows, factors in groups:
            factors += [_NO_TRANSFORM] * (count - len(factors))
            own, covered[rows] = self._columns(factors, self._times(samples)[rows], samples.log_time_ns[rows])
            for name, values in own.items():
                if rows is ALL_ROWS:
                    columns[name] = values
                else:
                    columns.setdefault(name, np.zeros((len(samples), *values.shape[1:]), values.dtype))[
                        rows
                    ] = values
        found = replace(samples, extras=samples.extras | columns)
        if covered.all():
            return found
        if samples.index is not None:
            # Half a path is of no use.
            starts = np.flatnonzero(np.diff(samples.index, prepend=samples.index[0]) <= 0)
            covered = np.logical_and.reduceat(covered, starts).repeat(np.diff(starts, append=len(samples)))
        is_early = ~np.logical_or.accumulate(covered)
        self.give_up(samples.take(is_early))
        self.has_delivered |= bool(covered.any())
        self.give_up(samples.take(~covered & ~is_early))
        return found.take(np.flatnonzero(covered))

    def _columns(
        self, factors: list[_Factor], time_ns: Array, log_time_ns: Array
    ) -> tuple[dict[str, Array], Array]:
        """The extras of rows that have one chain, and which of the rows it covers."""
        with_positions = self.wants_positions()
        covered, blends = np.ones(len(time_ns), bool), list[bytes | Blend]()
        positions = np.empty((len(time_ns), len(factors) * with_positions, 3))
        for place, factor in enumerate(factors):
            if isinstance(factor, Transform):
                blends.append(fixed_link(factor.rotation, self.role))
                positions[:, place : place + 1] = factor.translation
                continue
            link, is_inverted = factor
            before, after, fraction, own = link.brackets_at(time_ns, log_time_ns)
            covered &= own
            blends.append(Blend(link.columns.quat, before, after, fraction, is_inverted, self.role))
            if with_positions:
                start, end = link.columns.position[before], link.columns.position[after]
                positions[:, place] = start + fraction[:, None] * (end - start)
        columns = {LINKS[self.role]: make_links(len(time_ns), blends)}
        return columns | ({POSITIONS[self.role]: positions} if with_positions else {}), covered

    def _chains(self, samples: Samples) -> Iterator[tuple[Rows, Frames, Chain | None]]:
        for frames, own in samples.rows_by_frames():
            self.asked[ends := self.ends(frames)] = None
            for rows, chain in self._buffer.chains(ends, self._times(samples)[own], samples.log_time_ns[own]):
                yield own if rows is ALL_ROWS else np.arange(len(samples))[own][rows], ends, chain

    def _times(self, samples: Samples) -> Array:
        """The times at which to look up. A pair's are the stamps of TF, even if they are 0."""
        return samples.stamp_ns if self.role is LinkRole.INPUT else samples.time_ns

    # Rows without a transform.

    def give_up(self, samples: Samples) -> None:
        """Count rows as lost, except a pair's stamps before its first sample or at the edge of a link."""
        missed = self.count_overdue(samples) if len(samples) else 0
        if self.role is LinkRole.MOUNT:
            self._counters.at_tf_edge += len(samples) - missed
        if self.role is LinkRole.MOUNT or self.has_delivered:
            self._counters.unmounted += missed

    def count_overdue(self, samples: Samples) -> int:
        """How many of the rows lack a transform that is more than a little late. It notes the reason."""
        total = 0
        for rows, ends, chain in self._chains(samples):
            time_ns = self._times(samples)[rows]
            overdue = np.full(len(time_ns), chain is None)
            if chain is None:
                self._counters.why_unmounted = self.explain_no_chain(ends)
            for link, _ in chain or ():
                lacking = ~link.brackets_at(time_ns, samples.log_time_ns[rows])[-1]
                is_far = lacking & (link.distance_to_an_end_ns(time_ns) > link.patience_ns(self.stale_ns))
                overdue |= is_far
                if len(named := time_ns[is_far if self.has_delivered or is_far.any() else lacking]):
                    stamp, latest = (f"{ns / NS_PER_SECOND:.3f} s" for ns in (named[0], link.stamps[-1]))
                    self._counters.why_unmounted = (
                        f"the link {link.name} has no transform at the stamp {stamp}; "
                        f"its latest is at {latest}"
                    )
            total += int(overdue.sum())
        return total

    def explain_no_chain(self, ends: Frames) -> str:
        if not ends.child_frame_id:
            return "its messages do not name the sensor's frame, which target_frame needs: set source_frame"
        return explain_no_chain(*ends, self._buffer.parents)

    def children(self) -> set[str]:
        """The frames whose transforms its rows have used or looked for."""
        found = {plain_name(frame) for ends in self.asked for frame in ends[1:]}
        for ends in self.asked:
            chain = self._buffer.chain(ends)
            links = self._buffer.links_above(ends) if chain is None else [link for link, _ in chain]
            found |= {frame for link in links for frame in (link.child, *link.parents * (chain is None))}
        return found
