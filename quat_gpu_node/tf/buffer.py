"""The tree of frames, from `/tf` and `/tf_static`."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from struct import Struct
from typing import Any

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, NS_PER_SECOND, Array, Frames, Rows, Samples, Source, rows_by_code
from quat_gpu_node.compute.device import Quaternion
from quat_gpu_node.compute.rotations import product
from quat_gpu_node.frame_pairs import plain_name
from quat_gpu_node.health.counters import TfFault
from quat_gpu_node.messages.meaning import sibling
from quat_gpu_node.tf import chain
from quat_gpu_node.tf.cache import CACHE_NS, MAX_TRANSFORMS, Link, Transform
from quat_gpu_node.tf.chain import FixedTree
from quat_gpu_node.timeline.history import Columns

MAX_MOVING_FRAMES = 10_000
"""Trackers name a new frame for each object, so the node forgets the frames that are longest idle."""
_UNIT_TOLERANCE = 0.01
"""As in tf2, of a quaternion's squared length."""
_LATE_NS = 4 * NS_PER_SECOND
"""Whatever was logged this recently is kept, for the samples that are still on their way."""
_FEW_LATE = 2
_pack_quat, _pack_position = Struct("<4f").pack, Struct("<3d").pack

Chain = list[tuple[Link, bool]]
"""The links from a target frame to a source frame. True marks one that is crossed from child to parent."""


def transform_extras(source: Source) -> dict[str, str]:
    """The column that the decoder must add to the rows of `/tf` and `/tf_static`, and its path."""
    return {"position": sibling(source, "translation")} if source.stream_per_frame_pair else {}


class Buffer:
    """Stores the transforms that tf2 would accept. A frame on `/tf_static` is static, whatever `/tf` says.

    A recording's buffer `is_complete` before any lookup. The node's gains and forgets transforms as it runs.
    """

    def __init__(self, *, is_complete: bool = False) -> None:
        self.is_complete = is_complete
        self.with_positions = True
        """Whether `extend` keeps translations. Only `corrected` needs them."""
        self.revision = 0
        """Counts up whenever a chain, or the rate of one of its links, may have changed."""
        self.fixed = FixedTree({}, {})
        self.static: dict[str, Link] = {}
        self.moving: dict[str, Link] = {}
        self.unloaded: dict[str, str] = {}
        """The parent of each further frame on `/tf`, whose transforms a recording did not need."""
        self._faults: deque[Counter[tuple[Any, str, str]]] = deque([Counter()], CACHE_NS // NS_PER_SECOND)
        """Counts by kind, parent and child: one for each call of `forget`."""
        self._apart_ns: dict[str, int] = {}

    # Learning and forgetting.

    def add(
        self, parent: str, child: str, stamp_ns: int, log_time_ns: int, pose: Sequence[float]
    ) -> Link | None:
        """Take one transform of `/tf`, with plain names. Gives its link, if it was accepted and is new.

        `pose` is the translation, then the quaternion.
        """
        tx, ty, tz, x, y, z, w = pose
        if not (
            _is_valid(x * x + y * y + z * z + w * w, tx + ty + tz) and parent and child and parent != child
        ):
            self._refuse(parent, child, 1)
            return None
        if (link := self.moving.get(child)) is None:
            link = self.moving[child] = Link(child, is_static=False, with_positions=True)
        label = 0 if link.parents == [parent] else link.label_of(parent)
        is_new = link.add(stamp_ns, log_time_ns, _pack_quat(x, y, z, w), _pack_position(tx, ty, tz), label)
        count = len(link.stamps)
        if not count & (count - 1) or link.labels[-2] != label:
            self.revision += 1
        return link if is_new else None

    def extend(self, transforms: Samples, children: Container[str]) -> None:
        """Take decoded rows of `/tf`, with their `transform_extras`. Only these children's are kept."""
        names = [(plain_name(parent), plain_name(child)) for parent, child in transforms.frames]
        codes_of: dict[str, list[int]] = {}
        for code, (parent, child) in enumerate(names):
            if child in children:
                codes_of.setdefault(child, []).append(code)
            elif parent and child and parent != child and child not in self.static:
                self.unloaded[child] = parent
        for child, codes in codes_of.items():
            own = transforms
            if transforms.frame_code is not None:
                is_own = reduce(np.logical_or, (transforms.frame_code == code for code in codes))
                own = transforms.take(np.flatnonzero(is_own))
            if len(own := self._accepted(own, names)):
                link = Link(child, is_static=False, with_positions=self.with_positions)
                self._extend(self.moving.setdefault(child, link), own, names)
        self.revision += 1

    def learn_static(self, transforms: Samples) -> None:
        """Take decoded rows of `/tf_static`. In the node, as in tf2, each replaces what its frame had."""
        names = [(plain_name(parent), plain_name(child)) for parent, child in transforms.frames]
        transforms, has_changed = self._accepted(transforms, names), False
        for row in range(len(transforms)):
            parent, child = map(plain_name, transforms.frames_of(row))
            position = tuple(transforms.extras["position"][row].tolist())
            transform, link = (
                Transform(product(transforms.quat[row].tolist()), position),
                self.static.get(child),
            )
            if link and (link.parent, link.latest) == (parent, transform):
                continue
            if not (link and self.is_complete):
                link = self.static[child] = Link(child, is_static=True, with_positions=True)
            link.latest, has_changed, logged_ns = transform, True, int(transforms.log_time_ns[row])
            link.add(
                logged_ns,
                logged_ns,
                _pack_quat(*transform.rotation),
                _pack_position(*position),
                link.label_of(parent),
            )
        if has_changed:
            self.revision += 1
            fixed = {child: link.fixed for child, link in self.static.items() if link.fixed}
            self.fixed = FixedTree({child: self.static[child].parent for child in fixed}, fixed)

    def forget(self, now_ns: int) -> None:
        """Bound what the node keeps of `/tf`. Call it once a second."""
        self.count_contradictions()
        self._faults.append(Counter())
        if (excess := len(self.moving) - MAX_MOVING_FRAMES) > 0:
            for idle in sorted(self.moving.values(), key=lambda link: link.log_times[-1])[:excess]:
                del self.moving[idle.child]
                self._apart_ns.pop(idle.child, None)
        for link in self.moving.values():
            is_long = link.stamps[-1] - link.stamps[0] > 2 * CACHE_NS or len(link) > MAX_TRANSFORMS
            if is_long or link.latest_run.start or len(link.parents) > 1:
                link.forget(now_ns - _LATE_NS)
        self.revision += 1

    def forget_moving(self) -> None:
        self.moving, self.unloaded = {}, {}
        self._faults = deque([Counter()], self._faults.maxlen)

    def _accepted(self, transforms: Samples, names: list[tuple[str, str]]) -> Samples:
        """The rows that tf2 would take. A source that has no translations gives zeros."""
        if "position" not in transforms.extras:
            transforms = replace(transforms, extras={"position": np.zeros((len(transforms), 3))})
        quat, codes = transforms.quat, _codes(transforms)
        with np.errstate(all="ignore"):
            is_taken = _is_valid(
                np.einsum("ij,ij->i", quat, quat), transforms.extras["position"] @ np.ones(3)
            )
        is_taken &= np.array([bool(parent and child) and parent != child for parent, child in names])[codes]
        if is_taken.all():
            return transforms
        for code, count in zip(*np.unique(codes[~is_taken], return_counts=True), strict=True):
            parent, child = names[code]
            self._refuse(parent, child, int(count))
        return transforms.take(is_taken)

    def _extend(self, link: Link, own: Samples, names: list[tuple[str, str]]) -> None:
        codes, labels = _codes(own), np.zeros(len(names), np.int32)
        for code in np.flatnonzero(np.bincount(codes)).tolist():
            labels[code] = link.label_of(names[code][0])
        position = own.extras["position"][:, : 3 * self.with_positions].astype(np.float64, copy=False)
        link.extend(
            Columns(own.stamp_ns, own.log_time_ns, own.quat.astype(np.float32), position, labels[codes])
        )

    def _refuse(self, parent: str, child: str, count: int) -> None:
        if parent and child:
            self._faults[-1]["own_parent" if parent == child else "not_unit", parent, child] += count

    def count_contradictions(self) -> None:
        """Take over the counts of the links, for `faults`."""
        for link in self.moving.values():
            if link.conflicts or link.returns:
                self._faults[-1]["repeated_stamp", link.parent, link.child] += link.conflicts
                self._faults[-1]["second_publisher", link.parent, link.child] += link.returns
                link.conflicts = link.returns = 0
                self._apart_ns[link.child] = link.return_ns

    # Chains.

    def mount(self, base: str, sensor: str) -> Quaternion | None:
        """The transform between two frames, by static links that have never changed."""
        transform = self.fixed.lookup(base, sensor)
        return transform.rotation if transform else None

    def link(self, child: str) -> Link | None:
        return self.static.get(child) or self.moving.get(child)

    def chain(self, ends: Frames, parents: dict[str, str] | None = None) -> Chain | None:
        """The chain from the target frame to the source frame, under the given parents or the latest."""

        def parent_of(child: str) -> str | None:
            return (parents or {}).get(child, link.parent) if (link := self.link(child)) else None

        if (steps := chain.join(*ends, parent_of)) is None:
            return None
        return [(self.static.get(child) or self.moving[child], is_inverted) for child, is_inverted in steps]

    def chains(self, ends: Frames, time_ns: Array, log_time_ns: Array) -> list[tuple[Rows, Chain | None]]:
        """The chains that were in force at these stamps, each with its rows."""
        if not (links := [link for link in self.links_above(ends) if len(link.parents) > 1]):
            return [(ALL_ROWS, self.chain(ends))]
        labels = [link.columns.label[link.brackets_at(time_ns, log_time_ns)[0]] for link in links]
        cases, case = np.unique(np.column_stack(labels), axis=0, return_inverse=True)
        parents = [
            {link.child: link.parents[label] for link, label in zip(links, own, strict=True)} for own in cases
        ]
        return [(rows, self.chain(ends, parents[code])) for code, rows in rows_by_code(case.ravel())]

    def links_above(self, frames: Iterable[str]) -> list[Link]:
        """The links of these frames and of all that have been their ancestors."""
        above = chain.ancestors(frames, lambda frame: link.parents if (link := self.link(frame)) else ())
        return [link for link in map(self.link, sorted(above)) if link]

    @property
    def parents(self) -> dict[str, str]:
        """Every frame's latest parent."""
        return self.unloaded | {child: link.parent for child, link in (self.moving | self.static).items()}

    def faults(self, children: Collection[str]) -> list[TfFault]:
        """What was wrong with these frames' transforms: recently in the node, or in a whole recording."""
        self.count_contradictions()
        return [
            TfFault(kind, parent, child, count, self._apart_ns.get(child, 0) / NS_PER_SECOND)
            for (kind, parent, child), count in sum(self._faults, Counter[Any]()).items()
            # One late transform also jumps back and forth.
            if child in children and (count > _FEW_LATE or kind != "second_publisher")
        ]


def _is_valid(squared_length: Any, sum_of_translation: Any) -> Any:
    """Whether tf2 would accept a transform. It takes numbers or columns."""
    return (abs(squared_length - 1) < _UNIT_TOLERANCE) & (abs(sum_of_translation) < math.inf)


def _codes(transforms: Samples) -> Array:
    return np.zeros(len(transforms), int) if transforms.frame_code is None else transforms.frame_code
