"""A fused heading that is relative starts at 0 for the robot, however the sensor is mounted."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import Samples, Want
from quat_gpu_node.compute.rotations import from_rpy_deg, inverse, product, to_rpy_deg
from quat_gpu_node.pipeline import planned
from quat_gpu_node.pipeline.description import Description
from quat_gpu_node.pipeline.frame_rotations import FUSION_RUN

_MOST_RUNS = 256
_STEEPEST_DEG = 89.0


def with_start_headings(d: Description, samples: Samples, new_runs: set[int]) -> Description:
    """With a heading for each new run that starts in these rows, whose mounts are known."""
    runs, firsts = np.unique(samples.extras.get(FUSION_RUN, np.empty(0, int)), return_index=True)
    starts = {run: row for run, row in zip(runs.tolist(), firsts.tolist(), strict=True) if run in new_runs}
    new_runs.difference_update(starts)
    if not (starts and (d.settings.target_frame or any(d.settings.mount_rpy_deg))):
        return d
    quats = planned.compute(
        d, samples.take(np.array([*starts.values()])), Want.QUAT, zeroed=False
    ).result.quat
    to_input_world = inverse(from_rpy_deg(d.settings.world_rpy_deg))
    _, pitches, yaws = np.transpose([to_rpy_deg(product(to_input_world, quat)) for quat in quats.tolist()])
    # A robot that points straight up has no yaw.
    yaws = np.where(np.abs(pitches) < _STEEPEST_DEG, -yaws, 0.0)
    earlier = dict([*d.headings.items()][-_MOST_RUNS:])
    return replace(d, headings=earlier | dict(zip(starts, yaws.tolist(), strict=True)))
