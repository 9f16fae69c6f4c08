"""From the pipeline's own axes and angles, which are ENU/FLU and ZYX, to those that the user asked for.

The change is folded into each recipe, so it costs no work on the rows.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from quat_gpu_node.angles import AngleConvention
from quat_gpu_node.compute.device import Recipe
from quat_gpu_node.compute.rotations import ENU_FROM_NED, FLU_FROM_FRD, inverse, product


@lru_cache(maxsize=1024)
def in_convention(recipes: tuple[Recipe, ...], convention: AngleConvention) -> tuple[Recipe, ...]:
    if convention.is_ned:
        recipes = tuple(
            replace(r, pre=product(inverse(ENU_FROM_NED), r.pre), post=product(r.post, inverse(FLU_FROM_FRD)))
            for r in recipes
        )
    return in_sequence(recipes, convention.sequence.name)


@lru_cache(maxsize=1024)
def in_sequence(recipes: tuple[Recipe, ...], euler: str) -> tuple[Recipe, ...]:
    return tuple(replace(recipe, euler=euler) for recipe in recipes)
