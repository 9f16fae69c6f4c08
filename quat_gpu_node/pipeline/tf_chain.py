"""A chain of TF links as one transform. The shaders interpolate and compose the rotations.

Translations are float64, like all positions.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import groupby

import numpy as np

from quat_gpu_node.batch import Array, Want
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import IDENTITY, Device, Recipe
from quat_gpu_node.pipeline.tf_links import Coverage, Link, MovingLink, Query, StaticLink, Transform

Chain = list[tuple[Link, bool]]
"""The links from a target frame to a source frame. True marks one that is crossed from child to parent."""
CONJUGATE = np.array([-1, -1, -1, 1], np.float32)
_AS_IT_IS = (Recipe(),)


def moving_links(chain: Chain) -> list[MovingLink]:
    return [link for link, _ in chain if isinstance(link, MovingLink)]


def fixed_transform(chain: Chain) -> Transform | None:
    """The source frame in the target frame, if every link is static and has never changed."""
    steps = [(link.fixed if isinstance(link, StaticLink) else None, inverted) for link, inverted in chain]
    return _composed(*steps) if all(fixed for fixed, _ in steps) else None


@lru_cache(maxsize=1024)
def _composed(*steps: tuple[Transform, bool]) -> Transform:
    rotation, translation = IDENTITY, np.zeros(3)
    for (own, offset), is_inverted in steps:
        after = rotations.product(rotation, rotations.inverse(own) if is_inverted else own)
        if is_inverted:
            translation -= rotations.to_matrix(after) @ offset
        else:
            translation += rotations.to_matrix(rotation) @ offset
        rotation = after
    return Transform(rotation, tuple(translation.tolist()))


class Lookup:
    """A chain at the stamps of a query."""

    def __init__(self, chain: Chain, query: Query) -> None:
        self.chain, self.query = chain, query
        self._blends = {link: link.between(self.query) for link in moving_links(self.chain)}
        self.coverage: Array = np.zeros(len(self.query.time_ns), np.uint8)
        for *_, coverage in self._blends.values():
            np.maximum(self.coverage, coverage, out=self.coverage)

    def worst_link(self, row: int) -> MovingLink:
        """The link that gives a row which is not covered its `coverage`."""
        return max(self._blends, key=lambda link: self._blends[link][-1][row])

    def transforms(self, device: Device, with_translation: bool) -> tuple[Array, Array | None]:
        """The (N, 4) rotations and (N, 3) translations of the rows that are covered. There must be some."""
        rows = (self.coverage == Coverage.COVERED).nonzero()[0]
        factors = self._factors(device, rows, with_translation)
        quats = [quat if len(quat) == len(rows) else quat.repeat(len(rows), axis=0) for quat, _ in factors]
        rotation = quats[0]
        for place in range(1, len(quats), 2):
            post = quats[place + 1] if place + 1 < len(quats) else None
            rotation = device.process(quats[place], _AS_IT_IS, Want.QUAT, None, rotation, post).quat
        if not with_translation:
            return rotation, None
        translation = np.zeros((len(rows), 3))
        for quat, offset in reversed(factors):
            translation = offset + rotate(quat, translation)
        return rotation, translation

    def _factors(self, device: Device, rows: Array, with_translation: bool) -> list[tuple[Array, Array]]:
        """The rotations and translations to compose. Fixed links that follow each other give one row."""
        blended = self._blended(device, rows)
        factors = []
        for _, group in groupby(self.chain, lambda item: isinstance(item[0], StaticLink)):
            if fixed := fixed_transform(links := list(group)):
                factors.append((np.array([fixed.rotation]), np.array([fixed.translation])))
                continue
            for link, is_inverted in links:
                if isinstance(link, StaticLink):
                    in_force = link.rows_in_force(self.query.take(rows))
                    quat, position = link["quat"][in_force], link["position"][in_force]
                else:
                    quat, position = (
                        blended[link],
                        self._position(link, rows) if with_translation else _ORIGIN,
                    )
                if is_inverted:
                    quat = quat * CONJUGATE
                    position = -rotate(quat, position) if with_translation else position
                factors.append((quat, position))
        return factors or [(np.array([IDENTITY]), _ORIGIN)]

    def _blended(self, device: Device, rows: Array) -> dict[MovingLink, Array]:
        """The rotations of all the moving links, from one dispatch."""
        parts = [
            (link["quat"][before[rows]], link["quat"][after[rows]], fraction[rows])
            for link, (before, after, fraction, _) in self._blends.items()
        ]
        if not parts:
            return {}
        quat = device.slerp(*map(np.concatenate, zip(*parts, strict=True)))
        return dict(zip(self._blends, quat.reshape(len(parts), -1, 4), strict=True))

    def _position(self, link: MovingLink, rows: Array) -> Array:
        before, after, fraction, _ = (column[rows] for column in self._blends[link])
        start = link["position"][before]
        position: Array = start + fraction[:, None] * (link["position"][after] - start)
        return position


def cross_matrices(vectors: Array) -> Array:
    """(N, 3) to the (N, 3, 3) matrices that take the cross product with each from the left."""
    return np.asarray(vectors.dot(_CROSS)).reshape(-1, 3, 3)


def matrices(quat: Array) -> Array:
    """(N, 4) unit quaternions to (N, 3, 3), in float64, so that a position keeps its digits."""
    quat = quat.astype(np.float64)
    cross = cross_matrices(quat[:, :3])
    scale = 2 / np.square(quat).sum(axis=1)
    matrix: Array = _EYE + scale[:, None, None] * (quat[:, 3, None, None] * cross + cross @ cross)
    return matrix


def rotate(quat: Array, vectors: Array) -> Array:
    """(N, 3) float64 vectors by (N, 4) quaternions. Either may have one row, which serves for all."""
    return np.asarray(matrices(quat) @ vectors[:, :, None])[:, :, 0]


_ORIGIN, _EYE = np.zeros((1, 3)), np.eye(3)
_CROSS = np.cross(_EYE[:, None], _EYE).transpose(0, 2, 1).reshape(3, 9)
