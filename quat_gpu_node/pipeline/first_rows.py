"""The rotations that a stream's first rows decide. Each function gives the description that has them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import Frames, Samples, Want
from quat_gpu_node.compute.links import LinkRole
from quat_gpu_node.compute.rotations import from_rpy_deg, inverse, product, to_rpy_deg
from quat_gpu_node.pipeline import planned
from quat_gpu_node.pipeline.description import Description
from quat_gpu_node.pipeline.frame_rotations import FUSION_RUN
from quat_gpu_node.pipeline.zeroing import Zero
from quat_gpu_node.tf.wait_queue import LINKS

_MOST_RUNS = 256
_STEEPEST_DEG = 89.0


def with_start_headings(d: Description, samples: Samples, new_runs: set[int]) -> Description:
    """Make each new run of a relative fused heading start at 0 for the robot, whatever the mount is."""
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


def lacks_zero(d: Description, frames: Sequence[Frames]) -> bool:
    return d.zero_at_first != "none" and _lacks_a_stream(d, d.zeros, frames)


def with_zeros(d: Description, samples: Samples) -> Description:
    """Give each stream that has no zero yet its first valid row."""
    new = {
        pair: Zero().taking(
            d.zero_at_first, rows.result.quat[rows.usable_rows()][0], d.settings.angle_convention
        )
        for pair, rows in planned.compute(d, samples, Want.QUAT, zeroed=False).streams(d.source)
        if pair not in d.zeros and rows.lock_marks
    }
    return replace(d, zeros={**d.zeros, **new}) if new else d


def lacks_alignment(d: Description, frames: Sequence[Frames], reference_zero: str) -> bool:
    # A level is a sensor's own mount, which does not depend on when its stream began.
    return reference_zero == d.zero_at_first not in ("none", "level") and _lacks_a_stream(
        d, d.alignments, frames
    )


def with_alignments(d: Description, samples: Samples) -> Description:
    """Rotate each new stream as if both it and the reference were zeroed at their first match.

    Each was zeroed at its own first sample, and any motion between those would be a lasting error.
    """
    extras = {name: column for name, column in samples.extras.items() if name != LINKS[LinkRole.REFERENCE]}
    streams = [
        planned.compute(d, rows, Want.QUAT).streams(d.source)
        for rows in (replace(samples, extras=extras), samples)
    ]
    new = {}
    for (pair, alone), (_, relative) in zip(*streams, strict=True):
        if pair not in d.alignments and alone.lock_marks:
            own, apart = (rows.result.quat[alone.usable_rows()][0].tolist() for rows in (alone, relative))
            other = product(own, inverse(apart))
            own_zero, other_zero = (Zero().taking(d.zero_at_first, np.array(q)).world for q in (own, other))
            new[pair] = product(inverse(other_zero), own_zero)
    return replace(d, alignments={**d.alignments, **new}) if new else d


def _lacks_a_stream(d: Description, known: Mapping[Frames | None, object], frames: Sequence[Frames]) -> bool:
    return not known.keys() >= ({*frames} if d.source.stream_per_frame_pair else {None})
