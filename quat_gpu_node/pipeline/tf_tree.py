"""The rotations between frames that `/tf_static` has told of."""

from __future__ import annotations

import math
from bisect import bisect_right, insort
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array, Samples
from quat_gpu_node.compute.device import IDENTITY, Quaternion
from quat_gpu_node.compute.rotations import inverse, product

STATIC_TRANSFORMS = "/tf_static"


class _Link(NamedTuple):
    since_ns: int
    parent: str
    parent_from_child: Quaternion


def plain_name(frame: str) -> str:
    """ROS 1 frames may start with a slash, which tf2 ignores."""
    return frame.lstrip("/")


class TfTree:
    """A frame's first transform holds from the start of time; a changed one, from when it was logged."""

    def __init__(self) -> None:
        self._links: dict[str, list[_Link]] = {}
        self._changed: set[str] = set()
        """The frames that have several transforms."""

    def learn(self, transforms: Samples) -> None:
        """Take in the decoded rows of `/tf_static`."""
        for (parent, child), rows in transforms.rows_by_frames():
            times, quats = transforms.log_time_ns[rows].tolist(), transforms.quat[rows].tolist()
            for since_ns, (x, y, z, w) in zip(times, quats, strict=True):
                if 0 < math.hypot(x, y, z, w) < math.inf:
                    self._add(plain_name(child), _Link(since_ns, plain_name(parent), product((x, y, z, w))))

    def _add(self, child: str, link: _Link) -> None:
        history = self._links.setdefault(child, [])
        if history and history[_place_in_force(history, link.since_ns)][1:] == link[1:]:
            return
        if history:
            self._changed.add(child)
        insort(history, link, key=_since_ns)

    def keep_only(self, start_ns: int, now_ns: int) -> bool:
        """Drop the transforms that were replaced before the start. True if the tree may have changed.

        Those from after now go too: the clock was set back, so they say nothing of the times ahead.
        """
        changed, self._changed = self._changed, set()
        for frame in changed:
            history = self._links[frame]
            history[:] = history[_place_in_force(history, start_ns) : _place_in_force(history, now_ns) + 1]
            if len(history) > 1:
                self._changed.add(frame)
        return bool(changed)

    def changes_ns(self, *frames: str) -> Array:
        """When any transform above one of these frames changed, in order."""
        above, times = set(), []
        waiting = set(map(plain_name, frames))
        while waiting:
            above.add(frame := waiting.pop())
            history = self._links.get(frame, [])
            times += [link.since_ns for link in history[1:]]
            waiting |= {link.parent for link in history} - above
        return np.unique(np.array(times, np.int64))

    def target_from_source(self, target: str, source: str, time_ns: int) -> Quaternion | None:
        """The orientation of `source` in `target`, or None if no chain joins them."""
        above_target, above_source = self._ancestors(target, time_ns), self._ancestors(source, time_ns)
        for frame, frame_from_source in above_source.items():
            if frame in above_target:
                return product(inverse(above_target[frame]), frame_from_source)
        return None

    def frames(self) -> list[str]:
        """Every frame that has been named."""
        return sorted({*self._links, *(history[-1].parent for history in self._links.values())})

    def _ancestors(self, frame: str, time_ns: int) -> dict[str, Quaternion]:
        frame, rotation = plain_name(frame), IDENTITY
        found = {frame: rotation}
        while history := self._links.get(frame):
            _, frame, parent_from_child = history[_place_in_force(history, time_ns)]
            if frame in found:
                break
            rotation = found[frame] = product(parent_from_child, rotation)
        return found


def _since_ns(link: _Link) -> int:
    return link.since_ns


def _place_in_force(history: list[_Link], time_ns: int) -> int:
    return max(bisect_right(history, time_ns, key=_since_ns) - 1, 0)
