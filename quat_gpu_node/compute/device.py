"""What every compute device does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from quat_gpu_node.batch import Array, Result
from quat_gpu_node.plan import Plan
from quat_gpu_node.settings import Settings

Quaternion = tuple[float, float, float, float]
IDENTITY: Quaternion = (0.0, 0.0, 0.0, 1.0)


# Compared by identity, so that looking up a batch's recipes takes no time.
@dataclass(frozen=True, slots=True, eq=False)
class Recipe:
    """How to treat a row: read it by `wxyz` and `invert`, take `pre ⊗ q ⊗ post`, then flag it."""

    pre: Quaternion = IDENTITY
    post: Quaternion = IDENTITY
    wxyz: bool = False
    invert: bool = False
    snap_at_lock: bool = Settings.snap_at_lock
    lock_threshold: float = Settings.lock_threshold
    near_lock_deg: float = Settings.near_lock_deg
    euler: str = "ZYX"
    """A key of `angles.SEQUENCES`. It gives the angles their meaning and order, and the flags their poles."""


class Device(Protocol):
    """Arrays in, new arrays of the device's float type out, from any thread.

    Inputs are floats of any type and stride, whose shapes the caller has checked. Every quaternion is
    normalised before use; a zero, NaN or infinite one gives NaN.
    """

    name: str
    kind: str
    """`gpu`, `software` or `cpu`."""
    notes: list[str]
    """Why better devices were passed over or dropped."""

    def process(
        self,
        quat: Array,
        recipes: tuple[Recipe, ...],
        want: int,
        recipe_index: Array | None = None,
        pre: Array | None = None,
        post: Array | None = None,
        links: Array | None = None,
    ) -> Result:
        """Take (N, 4) rows through their recipes in one dispatch.

        `recipe_index` picks each row's recipe; without it all use the first. Passing the same recipes
        again saves packing them. `pre` and `post`, (N, 4), multiply outside the recipe's own. Rows may
        have (N, K, 12) `links` instead of those two: see `links.py`.
        """

    def record(
        self, plan: Plan, quat: Array, recipes: tuple[Recipe, ...], links: Array | None, result: Result
    ) -> bool:
        """Add the last `process` call, which gave `result`, to a plan. False if it has no quicker way."""
        return False

    def warm_up(self) -> Iterator[None]:
        """Prepare all that a node will ask for, yielding between the slow parts."""
        return iter(())

    def process_matrices(self, matrix: Array, recipe: Recipe, want: int) -> Result:
        """As `process`, from (N, 3, 3) matrices whose columns are normalised first."""

    def rotate(self, quat: Array, vectors: Array) -> Array:
        """Turn (N, 3) vectors by (N, 4) quaternions, or all by one of shape (1, 4)."""

    def nlerp(self, a: Array, b: Array, t: Array) -> Array:
        """Blend (N, 4) quaternions by (N,) fractions along the short arc, and normalise."""

    def slerp(self, a: Array, b: Array, t: Array) -> Array:
        """As `nlerp`, at a constant angular speed."""

    def angle_between(self, a: Array, b: Array) -> Array:
        """(N,) radians from 0 to π, of the rotations that take (N, 4) quaternions to others."""

    def quat_from_angles(self, revolutions: Array, euler: str) -> Array:
        """(N, 4) quaternions from (N, 3) angles in a sequence's columns. Each is within ±1 revolution."""
