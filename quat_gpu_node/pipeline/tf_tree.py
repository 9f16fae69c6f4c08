"""The tree of frames that `/tf` and `/tf_static` have told of, and the chains of links within it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice, pairwise

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, NS_PER_SECOND, Rows, Samples, Source, rows_by_code
from quat_gpu_node.compute.device import Quaternion
from quat_gpu_node.compute.rotations import product
from quat_gpu_node.frame_pairs import plain_name
from quat_gpu_node.messages.meaning import sibling
from quat_gpu_node.pipeline.tf_chain import Chain, fixed_transform
from quat_gpu_node.pipeline.tf_links import CACHE_NS, Link, MovingLink, Query, StaticLink, Transform

MAX_MOVING_FRAMES = 10_000
"""Trackers name a new frame for each object, so the frames that are longest idle are forgotten."""
_MAX_RECENT_ROWS = 200_000
_MOST_LISTED = 60
_LATE_NS = 4 * NS_PER_SECOND
"""Whatever was logged this recently is kept, for the samples that are still on their way."""


def transform_extras(source: Source) -> dict[str, str]:
    """The column that the decoder must add to the rows of `/tf` and `/tf_static`, and its path."""
    return {"position": sibling(source, "translation")} if source.stream_per_frame_pair else {}


class TfTree:
    """A frame that is on `/tf_static` is static, whatever `/tf` says of it.

    The rows of `/tf` are kept as they came. Only the frames that a chain asks for are picked out of them.
    """

    def __init__(self) -> None:
        self.revision = 0
        """Counts up whenever chains may have changed."""
        self.last_log_time_ns = 0
        """Of `/tf`."""
        self.restarts = 0
        """How often all of `/tf` has been forgotten."""
        self._static: dict[str, StaticLink] = {}
        self._changed: set[StaticLink] = set()
        """Those that have several transforms."""
        self._moving: dict[str, MovingLink] = {}
        self._moving_parents: dict[str, str] = {}
        """Of every frame on `/tf`, the longest idle first."""
        self._recent: deque[Samples] = deque()
        self.chain = lru_cache(maxsize=1024)(self._latest_chain)
        """The links from a target frame to a source frame, under their latest parents; None if unjoined."""
        self._reparented = lru_cache(maxsize=1024)(self._find_reparented)

    # Learning and forgetting.

    def learn_static(self, transforms: Samples, *, afresh: bool = False) -> None:
        """Take in decoded rows of `/tf_static`, with their `transform_extras`.

        With `afresh`, they replace all that was known of their frames.
        """
        for _, child in transforms.frames if afresh else ():
            self._static.pop(plain_name(child), None)
        for row_frames, rows in transforms.rows_by_frames():
            parent, child = map(plain_name, row_frames)
            valid = _valid(transforms.take(rows))
            if not (len(valid) and parent and child):
                continue
            link = self._static.setdefault(child, StaticLink(child))
            is_same_tree = link.parents == {parent}
            columns = (valid.log_time_ns, valid.quat, valid.extras["position"])
            for since_ns, quat, position in zip(*(column.tolist() for column in columns), strict=True):
                link.add(since_ns, parent, Transform(product(quat), tuple(position)))
            if not link.fixed:
                self._changed.add(link)
            if not is_same_tree:
                self._revise()

    def learn_moving(self, transforms: Samples) -> None:
        """Likewise of `/tf`. There must be rows."""
        self.follow_clock(int(transforms.log_time_ns[-1]))
        self.last_log_time_ns = int(transforms.log_time_ns[-1])
        self._recent.append(transforms)
        children = set()
        for row_frames in transforms.frames:
            parent, child = plain_name(row_frames[0]), plain_name(row_frames[1])
            if parent and child:
                if self._moving_parents.pop(child, None) != parent:
                    self._revise()
                self._moving_parents[child] = parent
                children.add(child)
        for child in children & self._moving.keys():
            self._extend(self._moving[child], transforms)

    def cut_at_new_parents(self, transforms: Samples, frames: Iterable[str]) -> Iterator[Samples]:
        """Rows of `/tf` in parts, within each of which the tree above these frames stays the same."""
        names = [(plain_name(parent), plain_name(child)) for parent, child in transforms.frames]
        codes, cuts = transforms.frame_code, set()
        if codes is not None and any(self._moving_parents.get(child) != parent for parent, child in names):
            parents: dict[str, dict[int, str]] = {}
            for code, (parent, child) in enumerate(names):
                parents.setdefault(child, {})[code] = parent
            above = _above(frames, lambda frame: [*parents.get(frame, {}).values(), self._parent_of(frame)])
            for child in above & parents.keys():
                rows = np.flatnonzero(np.isin(codes, list(parents[child])))
                cuts.update(rows[np.diff(codes[rows], prepend=-1) != 0].tolist())
        if not cuts:
            yield transforms
        for start, end in pairwise(sorted({0, *cuts, len(transforms)}) if cuts else ()):
            yield _with_own_frames(transforms.take(slice(start, end)))

    def follow_clock(self, now_ns: int) -> None:
        """As tf2 does, forget all of `/tf` if the clock was set back."""
        if now_ns < self.last_log_time_ns - NS_PER_SECOND:
            self.forget_moving()

    def forget_moving(self) -> None:
        self._moving.clear()
        self._moving_parents.clear()
        self._recent.clear()
        self.last_log_time_ns = 0
        self.restarts += 1
        self._revise()

    def forget_static(self, now_ns: int) -> bool:
        """Drop the static transforms that were replaced a while ago. True if any link had several."""
        changed = self._changed
        for link in changed:
            link.keep_only(now_ns - _LATE_NS, now_ns)
        self._changed = {link for link in changed if not link.fixed}
        if changed:
            self._revise()
        return bool(changed)

    def forget_past(self) -> None:
        """Bound what is kept of `/tf`."""
        now_ns, rows = self.last_log_time_ns, sum(map(len, self._recent))
        while len(self._recent) > 1 and (
            rows > _MAX_RECENT_ROWS or self._recent[0].log_time_ns[-1] < now_ns - CACHE_NS
        ):
            rows -= len(self._recent.popleft())
        for idle in list(islice(self._moving_parents, max(len(self._moving_parents) - MAX_MOVING_FRAMES, 0))):
            del self._moving_parents[idle]
            self._moving.pop(idle, None)
            self._revise()
        for link in filter(len, self._moving.values()):
            parents = len(link.parents)
            link.forget(now_ns - _LATE_NS)
            if len(link.parents) != parents:
                self._revise()

    # Chains.

    def fixed(self, target: str, source: str) -> Transform | None:
        """`source` in `target`, if static links join them and none of those has changed."""
        chain = _join(target, source, self._static.get, {})
        return None if chain is None else fixed_transform(chain)

    def mount(self, base: str, sensor: str) -> Quaternion | None:
        """The rotation of `fixed`."""
        transform = self.fixed(base, sensor)
        return transform.rotation if transform else None

    def chains(self, target: str, source: str, query: Query) -> list[tuple[Rows, Chain | None]]:
        """The chains that were in force at these stamps, each with its rows."""
        if not (links := self._reparented(target, source)):
            return [(ALL_ROWS, self.chain(target, source))]
        parents = {link.child: link["parent"][link.rows_in_force(query)] for link in links}
        codes = [np.unique(names, return_inverse=True)[1] for names in parents.values()]
        case = np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()
        return [
            (rows, _join(target, source, self._link, {child: own[rows[0]] for child, own in parents.items()}))
            for _, rows in rows_by_code(case)
        ]

    def has_one_chain(self, target: str, source: str) -> bool:
        """Whether `chain` holds for all stamps."""
        return not self._reparented(target, source)

    def loop_above(self, *frames: str) -> list[str]:
        """Frames that are each other's ancestors, each before its parent. Empty if there are none."""
        return next(filter(None, (_ascent(frame, self._link, {})[2] for frame in frames)), [])

    def explain_no_chain(self, target: str, source: str) -> str:
        """Why nothing joins the two frames, and what the tree is."""
        children: dict[str, list[str]] = {}
        parents = {child: self._parent_of(child) for child in sorted({*self._moving_parents, *self._static})}
        for child, parent in islice(parents.items(), _MOST_LISTED):
            children.setdefault(parent, []).append(child)
        tree = "; ".join(f"{parent} → {', '.join(own)}" for parent, own in sorted(children.items()))
        tree += f"; and {len(parents) - _MOST_LISTED:,} more links" if len(parents) > _MOST_LISTED else ""
        ends, known = (plain_name(source), plain_name(target)), {*parents, *parents.values()}
        if unknown := [frame for frame in ends if frame not in known]:
            why = f"TF has no frame {' or '.join(map(repr, unknown))}"
        elif loop := self.loop_above(*ends):
            why = f"TF has a loop, {' → '.join([loop[0], *reversed(loop)])}"
        else:
            tops = (repr(_ascent(frame, self._link, {})[0][-1]) for frame in ends)
            why = f"no transform connects the trees under {' and '.join(tops)}"
        return f"no transform from {source!r} to {target!r}: {why}" + (tree and f". Its links are {tree}")

    def _latest_chain(self, target: str, source: str) -> Chain | None:
        return _join(target, source, self._link, {})

    def _find_reparented(self, target: str, source: str) -> list[Link]:
        """The links above either frame that have had several parents."""
        above = _above((target, source), lambda frame: link.parents if (link := self._link(frame)) else ())
        return [link for link in map(self._link, sorted(above)) if link and len(link.parents) > 1]

    def _parent_of(self, child: str) -> str:
        link = self._static.get(child) or self._moving.get(child)
        return link.parent if link else self._moving_parents.get(child, "")

    def _link(self, child: str) -> Link | None:
        if child in self._static or child not in self._moving_parents:
            return self._static.get(child)
        if child not in self._moving:
            self._moving[child] = MovingLink(child)
            for transforms in self._recent:
                self._extend(self._moving[child], transforms)
        return self._moving[child] or None

    def _extend(self, link: MovingLink, transforms: Samples) -> None:
        parents = [
            plain_name(parent) if plain_name(child) == link.child else ""
            for parent, child in transforms.frames
        ]
        if not any(parents):
            return
        if transforms.frame_code is not None:
            transforms = transforms.take(np.flatnonzero(np.array(parents, bool)[transforms.frame_code]))
        if not len(own := _valid(transforms)):
            return
        parent = np.array(parents, object)[
            np.zeros(len(own), int) if own.frame_code is None else own.frame_code
        ]
        columns = {"parent": parent, "quat": own.quat, "position": own.extras["position"]}
        link.extend(own.stamp_ns, own.log_time_ns, arrival=np.full(len(own), link.added), **columns)
        named = link.parents | set(filter(None, parents))
        if named != link.parents or len(named) > 1:
            link.parents = named
            self._revise()

    def _revise(self) -> None:
        self.revision += 1
        self.chain.cache_clear()
        self._reparented.cache_clear()


def _valid(transforms: Samples) -> Samples:
    """Without the transforms that tf2 would refuse. A source that has no translations gives zeros."""
    if "position" not in transforms.extras:
        transforms = replace(transforms, extras={"position": np.zeros((len(transforms), 3))})
    largest = abs(transforms.quat).max(axis=1)
    is_valid = (largest > 0) & (largest < np.inf) & np.isfinite(transforms.extras["position"]).all(axis=1)
    return transforms if is_valid.all() else transforms.take(is_valid)


def _with_own_frames(part: Samples) -> Samples:
    """The rows, knowing only the frame names that they use."""
    assert part.frame_code is not None
    used, codes = np.unique(part.frame_code, return_inverse=True)
    return replace(part, frames=tuple(part.frames[code] for code in used), frame_code=codes)


def _above(frames: Iterable[str], parents_of: Callable[[str], Iterable[str]]) -> set[str]:
    """These frames and all their ancestors."""
    found, waiting = set(), set(map(plain_name, frames))
    while waiting:
        found.add(frame := waiting.pop())
        waiting.update(parent for parent in parents_of(frame) if parent not in found)
    return found


def _ascent(
    frame: str, link_of: Callable[[str], Link | None], parents: Mapping[str, str]
) -> tuple[list[str], list[Link], list[str]]:
    """A frame and its ancestors, the link above each, and those among them that form a loop."""
    frames, links = {plain_name(frame): None}, []
    while link := link_of(next(reversed(frames))):
        links.append(link)
        if (parent := parents.get(link.child, link.parent)) in frames:
            return [*frames], links, [*frames][[*frames].index(parent) :]
        frames[parent] = None
    return [*frames], links, []


def _join(
    target: str, source: str, link_of: Callable[[str], Link | None], parents: Mapping[str, str]
) -> Chain | None:
    """`parents` overrides the latest ones. A chain through a loop would have two answers, so it has none."""
    above_target, up, _ = _ascent(target, link_of, parents)
    above_source, down, loop = _ascent(source, link_of, parents)
    heights = {frame: height for height, frame in enumerate(above_target)}
    for depth, frame in enumerate(above_source):
        if frame in heights:
            chain = [(link, True) for link in up[: heights[frame]]]
            chain += [(link, False) for link in reversed(down[:depth])]
            return chain if {link.child for link, _ in chain}.isdisjoint(loop) else None
    return None
