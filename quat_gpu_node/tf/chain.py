"""Chains: the links that lead from one frame to another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import IDENTITY
from quat_gpu_node.compute.links import MAX_LINKS
from quat_gpu_node.frame_pairs import plain_name
from quat_gpu_node.tf.cache import Transform

ParentOf = Callable[[str], str | None]
_MOST_LISTED = 60
_LONGEST = MAX_LINKS // 2
"""A row may have the links of a pair, of a mount and of a reference.

The most links in a chain. Frames that are further apart count as not connected.
"""


class Step(NamedTuple):
    """A link of a chain, by its child frame."""

    child: str
    is_inverted: bool
    """It is crossed from the child to the parent."""


def join(target: str, source: str, parent_of: ParentOf) -> list[Step] | None:
    """The chain between two frames. None if nothing joins them, or if it would pass through a loop."""
    (above_target, _), (above_source, loop) = (ascent(frame, parent_of) for frame in (target, source))
    heights = {frame: height for height, frame in enumerate(above_target)}
    for depth, frame in enumerate(above_source):
        if frame in heights:
            chain = [Step(child, True) for child in above_target[: heights[frame]]]
            chain += [Step(child, False) for child in reversed(above_source[:depth])]
            return (
                chain if len(chain) <= _LONGEST and {step.child for step in chain}.isdisjoint(loop) else None
            )
    return None


def ascent(frame: str, parent_of: ParentOf) -> tuple[list[str], list[str]]:
    """A frame and its ancestors, and those among them that form a loop."""
    frames = {plain_name(frame): None}
    while (parent := parent_of(next(reversed(frames)))) is not None:
        if parent in frames:
            return [*frames], [*frames][[*frames].index(parent) :]
        frames[parent] = None
    return [*frames], []


def ancestors(frames: Iterable[str], parents_of: Callable[[str], Iterable[str]]) -> set[str]:
    """These frames and all that have ever been above them."""
    found, waiting = set(), set(map(plain_name, frames))
    while waiting:
        found.add(frame := waiting.pop())
        waiting.update(parent for parent in parents_of(frame) if parent not in found)
    return found


def composed(steps: Iterable[tuple[Transform, bool]]) -> Transform:
    """The product of transforms, of which those marked True are inverted."""
    rotation, translation = IDENTITY, np.zeros(3)
    for (own, offset), is_inverted in steps:
        after = rotations.product(rotation, rotations.inverse(own) if is_inverted else own)
        if is_inverted:
            translation -= rotations.to_matrix(after) @ offset
        else:
            translation += rotations.to_matrix(rotation) @ offset
        rotation = after
    return Transform(rotation, tuple(translation.tolist()))


def explain_no_chain(target: str, source: str, parents: Mapping[str, str]) -> str:
    """Why nothing joins the two frames in a tree, which is given as each child's parent."""
    children: dict[str, list[str]] = {}
    for child, parent in islice(sorted(parents.items()), _MOST_LISTED):
        children.setdefault(parent, []).append(child)
    tree = "; ".join(f"{parent} → {', '.join(own)}" for parent, own in sorted(children.items()))
    tree += f"; and {len(parents) - _MOST_LISTED:,} more links" if len(parents) > _MOST_LISTED else ""
    ends, known = (plain_name(source), plain_name(target)), {*parents, *parents.values()}
    ascents = [ascent(frame, parents.get) for frame in ends]
    tops = [frames[-1] for frames, _ in ascents]
    if unknown := [frame for frame in ends if frame not in known]:
        why = f"TF has no frame {' or '.join(map(repr, unknown))}"
    elif loop := ascents[0][1] or ascents[1][1]:
        why = f"TF has a loop, {' → '.join([loop[0], *reversed(loop)])}"
    elif tops[0] == tops[1]:
        why = f"the chain has more than {_LONGEST} links"
    else:
        why = f"no transform connects the trees under {tops[0]!r} and {tops[1]!r}"
    return f"no transform from {source!r} to {target!r}: {why}" + (tree and f". Its links are {tree}")


class FixedTree:
    """The static links that have only one transform, at one moment. It never changes."""

    def __init__(self, parents: Mapping[str, str], transforms: Mapping[str, Transform]) -> None:
        self._parents, self._transforms = parents, transforms
        self.lookup = lru_cache(maxsize=1024)(self._lookup)
        """The source frame in the target frame, or None unless these links join them."""

    def _lookup(self, target: str, source: str) -> Transform | None:
        if (chain := join(target, source, self._parents.get)) is None:
            return None
        return composed((self._transforms[child], is_inverted) for child, is_inverted in chain)
