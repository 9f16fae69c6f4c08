"""The device that runs the shaders."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import cast

import numpy as np

from quat_gpu_node.angles import SEQUENCES, ZYX
from quat_gpu_node.batch import NOT_WANTED, Array, Flag, Result, Want
from quat_gpu_node.compute import known_answers
from quat_gpu_node.compute.device import IDENTITY, Recipe
from quat_gpu_node.compute.gl import kernels
from quat_gpu_node.compute.gl.runner import Runner
from quat_gpu_node.plan import Plan

_WANTS = (Want.QUAT, Want.MATRIX, Want.RPY, Want.FLAGS)
_IDENTITY_ROW = np.array([IDENTITY], np.float32)
_GENERAL = kernels.process(Want.ALL, False, False, False, False, False)
_GENERAL_PER_ROW = kernels.process(Want.ALL, False, True, True, True, False)
_GENERAL_LINKS = kernels.process_links(Want.ALL, True, False)


class GlDevice:
    """A `Device` over one OpenGL context.

    It compiles the quickest variant of a shader for each kind of call. With `few_variants`, a few general
    ones serve every call of a node, so that `warm_up` can compile them all before any sample waits.
    """

    def __init__(self, runner: Runner, *, few_variants: bool = False) -> None:
        self.name, self.driver = runner.name, runner.version
        self.kind = "software" if runner.software else "gpu"
        self.notes: list[str] = []
        self._runner, self._few_variants = runner, few_variants
        self._checked: set[kernels.Kernel] = set()

    def warm_up(self) -> Iterator[None]:
        """Compile and check the few variants, yielding after each."""
        for kernel in (_GENERAL, _GENERAL_PER_ROW, _GENERAL_LINKS, kernels.rotate(False)):
            self._check(kernel)
            yield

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
        link_count = 0 if links is None else links.shape[1]
        table, first, plain, only_zyx = _packed(recipes, self._runner.dtype, link_count)
        indexed = recipe_index is not None and len(recipes) > 1
        sources = [quat, table.take(cast("Array", recipe_index), axis=0) if indexed else first]
        if self._few_variants and quat.ndim == 2:
            kernel = _GENERAL
            if links is not None:
                kernel = _GENERAL_LINKS
                sources.append(links)
            elif indexed or pre is not None or post is not None:
                kernel = _GENERAL_PER_ROW
                sources += [_IDENTITY_ROW if factor is None else factor for factor in (pre, post)]
            columns = self._run(kernel, len(quat), sources)
            outputs = [column for column, bit in zip(columns, _WANTS, strict=True) if want & bit == bit]
        elif links is not None:
            outputs = self._run(kernels.process_links(want, indexed, only_zyx), len(quat), [*sources, links])
        else:
            if pre is not None:
                sources.append(pre)
            if post is not None:
                sources.append(post)
            kernel = kernels.process(
                want, plain, indexed, pre is not None, post is not None, quat.ndim == 3, only_zyx
            )
            outputs = self._run(kernel, len(quat), sources)
        next_output = iter(outputs).__next__
        return Result(
            next_output() if want & Want.QUAT else NOT_WANTED,
            next_output() if want & Want.MATRIX else NOT_WANTED,
            next_output() if want & Want.RPY else NOT_WANTED,
            NOT_WANTED if want & Want.NO_FLAGS else next_output(),
        )

    def record(
        self, plan: Plan, quat: Array, recipes: tuple[Recipe, ...], links: Array | None, result: Result
    ) -> bool:
        link_count = 0 if links is None else links.shape[1]
        if not (self._few_variants and self._runner.can_record(len(quat) * (link_count or 1))):
            return False
        is_unit = not (result.flags & (Flag.NOT_UNIT | Flag.INVALID).value).any()
        recipe = _packed(recipes, self._runner.dtype, link_count)[1]
        kernel, sources = _GENERAL, [quat, recipe]
        if links is not None:
            kernel, sources = _GENERAL_LINKS, [quat, recipe.repeat(len(quat), axis=0), links]
        *outputs, flags = self._runner.record(plan, kernel, sources, is_unit=is_unit)
        plan.expect(flags.data.tobytes)
        for column, output in zip((result.quat, result.matrix, result.rpy), outputs, strict=True):
            if column is not NOT_WANTED:
                plan.copy(column, output)
        return True

    def process_matrices(self, matrix: Array, recipe: Recipe, want: int) -> Result:
        return self.process(matrix, (recipe,), want)

    def rotate(self, quat: Array, vectors: Array) -> Array:
        one_quat = len(quat) != len(vectors) and not self._few_variants
        return self._run(kernels.rotate(one_quat), len(vectors), (quat, vectors))[0]

    def nlerp(self, a: Array, b: Array, t: Array) -> Array:
        return self._run(kernels.blend(False), len(t), (a, b, t[:, None]))[0]

    def slerp(self, a: Array, b: Array, t: Array) -> Array:
        return self._run(kernels.blend(True), len(t), (a, b, t[:, None]))[0]

    def angle_between(self, a: Array, b: Array) -> Array:
        return self._run(kernels.ANGLE, len(a), (a, b))[0]

    def quat_from_angles(self, revolutions: Array, euler: str) -> Array:
        return self._run(kernels.from_angles(euler), len(revolutions), (revolutions,))[0]

    def _run(self, kernel: kernels.Kernel, count: int, sources: Sequence[Array]) -> list[Array]:
        # Checking a variant at its first use compiles nothing that would not be compiled anyway.
        self._check(kernel)
        return self._runner.run(kernel, count, sources)

    def _check(self, kernel: kernels.Kernel) -> None:
        if kernel not in self._checked:
            known_answers.check_kernel(kernel, self._runner.run)
            self._checked.add(kernel)


@lru_cache(maxsize=256)
def _packed(recipes: tuple[Recipe, ...], dtype: type, link_count: int) -> tuple[Array, Array, bool, bool]:
    """The table, its first row, whether the recipes leave every quaternion as it is, and if all are ZYX."""
    table = kernels.pack(recipes, dtype, link_count)
    plain = all(r.pre == r.post == IDENTITY and not (r.wxyz or r.invert) for r in recipes)
    return table, table[:1], plain, all(SEQUENCES[r.euler].axes == ZYX.axes for r in recipes)
