"""Many topics' rows through the shaders in one dispatch."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from quat_gpu_node.columns import Array, Flag, Result, Samples
from quat_gpu_node.compute.device import Device
from quat_gpu_node.pipeline.framing import Plan

_NO_ORIENTATION = np.uint8(Flag.NO_ORIENTATION)


def compose(device: Device, plans: Sequence[Plan], want: int) -> list[Result]:
    """A result for each plan."""
    if len(plans) == 1:
        samples, recipes, recipe_index = plans[0]
        return [_marked(device.process(_orientations(samples), recipes, want, recipe_index), samples)]
    if not plans:
        return []
    sizes = [len(plan.samples) for plan in plans]
    spans = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
    first_recipes = list(accumulate((len(plan.recipes) for plan in plans[:-1]), initial=0))
    recipe_index = np.array(first_recipes).repeat(sizes)
    for plan, span in zip(plans, spans, strict=True):
        if plan.recipe_index is not None:
            recipe_index[span] += plan.recipe_index
    quat = np.concatenate([_orientations(plan.samples) for plan in plans])
    result = device.process(quat, tuple(r for plan in plans for r in plan.recipes), want, recipe_index)
    return [_marked(result.take(span), plan.samples) for plan, span in zip(plans, spans, strict=True)]


def _orientations(samples: Samples) -> Array:
    """The quaternions, with NaN for the placeholders of an IMU that says it has none."""
    if samples.no_orientation is None:
        return samples.quat
    return np.where(samples.no_orientation[:, None], np.nan, samples.quat)


def _marked(result: Result, samples: Samples) -> Result:
    if samples.no_orientation is not None:
        result.flags = np.where(samples.no_orientation, _NO_ORIENTATION, result.flags)
    return result
