"""The device that runs the shaders."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import cast

from quat_gpu_node.columns import NOT_WANTED, Array, Result, Want
from quat_gpu_node.compute import kernels, known_answers
from quat_gpu_node.compute.device import IDENTITY, Recipe
from quat_gpu_node.compute.runner import Runner


class GlDevice:
    """A `Device` over one OpenGL context."""

    def __init__(self, runner: Runner) -> None:
        self.name = runner.name
        self.kind = "software" if runner.software else "gpu"
        self.notes: list[str] = []
        self._runner = runner
        self._checked: set[kernels.Kernel] = set()

    def process(
        self,
        quat: Array,
        recipes: tuple[Recipe, ...],
        want: int,
        recipe_index: Array | None = None,
        pre: Array | None = None,
        post: Array | None = None,
    ) -> Result:
        table, first, plain = _packed(recipes)
        indexed = recipe_index is not None and len(recipes) > 1
        sources = [quat, table.take(cast("Array", recipe_index), axis=0) if indexed else first]
        if pre is not None:
            sources.append(pre)
        if post is not None:
            sources.append(post)
        kernel = kernels.process(want, plain, indexed, pre is not None, post is not None, quat.ndim == 3)
        next_output = iter(self._run(kernel, len(quat), sources)).__next__
        return Result(
            next_output() if want & Want.QUAT else NOT_WANTED,
            next_output() if want & Want.MATRIX else NOT_WANTED,
            next_output() if want & Want.RPY else NOT_WANTED,
            next_output(),
        )

    def process_matrices(self, matrix: Array, recipe: Recipe, want: int) -> Result:
        return self.process(matrix, (recipe,), want)

    def rotate(self, quat: Array, vectors: Array) -> Array:
        return self._run(kernels.rotate(len(quat) != len(vectors)), len(vectors), (quat, vectors))[0]

    def nlerp(self, a: Array, b: Array, t: Array) -> Array:
        return self._run(kernels.blend(False), len(t), (a, b, t[:, None]))[0]

    def slerp(self, a: Array, b: Array, t: Array) -> Array:
        return self._run(kernels.blend(True), len(t), (a, b, t[:, None]))[0]

    def _run(self, kernel: kernels.Kernel, count: int, sources: Sequence[Array]) -> list[Array]:
        # Checking a variant at its first use compiles nothing that would not be compiled anyway.
        if kernel not in self._checked:
            known_answers.check_kernel(kernel, self._runner.run)
            self._checked.add(kernel)
        return self._runner.run(kernel, count, sources)


@lru_cache(maxsize=256)
def _packed(recipes: tuple[Recipe, ...]) -> tuple[Array, Array, bool]:
    """The table, its first row, and whether the recipes leave every quaternion as it is."""
    table = kernels.pack(recipes)
    plain = all(r.pre == r.post == IDENTITY and not (r.wxyz or r.invert) for r in recipes)
    return table, table[:1], plain
