"""Dispatch, continuity and encoding: the part of a sample's path that a plan repeats.

Everything here is decided by the `Description` and the rows. Any other work is called through the plan's
`compute` or `hand_over`, so it needs to know nothing of plans.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, UNUSABLE, Array, Batch, Flag, Kind, Result, Rows, Samples, Want
from quat_gpu_node.compute import Recipe
from quat_gpu_node.compute.links import LinkRole
from quat_gpu_node.lock_path import Steps
from quat_gpu_node.outputs.topics import publish
from quat_gpu_node.pipeline.comparison import RESETS, reference_rows, total_angle
from quat_gpu_node.pipeline.continuity import Continuity, release_deg
from quat_gpu_node.pipeline.corrected import corrected_columns, rotated_together, rotation_of
from quat_gpu_node.pipeline.description import Description
from quat_gpu_node.pipeline.frame_rotations import FUSION_RUN
from quat_gpu_node.pipeline.px4 import WORLD_FRAME_EXTRAS
from quat_gpu_node.pipeline.vectors import output_pose, output_vectors
from quat_gpu_node.plan import NO_PLAN, Plan
from quat_gpu_node.records import pack
from quat_gpu_node.tf.wait_queue import LINKS

_NO_ORIENTATION = np.uint8(Flag.NO_ORIENTATION)
# Tilt is the middle angle of ZXZ. A level body is on its pole, so lock flags would only split plans.
_AS_TILT = (Recipe(euler="ZXZ", lock_threshold=1.0, near_lock_deg=90.0),)
_RECIPE_EXTRAS = (*WORLD_FRAME_EXTRAS, FUSION_RUN)
_LOGGED_EXTRAS = (*_RECIPE_EXTRAS, LINKS[LinkRole.INPUT], LINKS[LinkRole.MOUNT], "tilt", "angle")


def dispatch(d: Description, samples: Samples) -> None:
    """As `run`, through a plan if the topic has them."""
    if d.source.many or not d.uses_plans:
        run(d, samples)
        return
    record_type, data = pack(samples)
    plans = d.plans.get(key := (record_type, len(data)))
    if not (plans and plans[0].run(data)):
        d.plans.run_or_record(key, data, lambda plan: run(d, record_type.view(plan.input), plan), skip=1)


def run(d: Description, samples: Samples, plan: Plan = NO_PLAN) -> None:
    """Compute and deliver one or more rows, whose mounts are known.

    Under `relative_to`, rows come here once with the reference's links, and before that without them if
    `corrected` or another comparison needs that.
    """
    is_compared = LINKS[LinkRole.REFERENCE] in samples.extras
    is_final = is_compared or not d.settings.relative_to
    is_corrected = d.delivery.corrected and not (is_compared or d.rotations.unnamed_frames)
    has_tilt = is_final and bool(d.delivery.want & Want.TILT or d.settings.max_tilt_deg)
    want = d.delivery.want & Want.ALL | Want.QUAT
    if d.settings.unwrap:
        want |= Want.RPY
    if d.logs_matrices:
        want |= Want.MATRIX

    batch = unzeroed = compute(d, samples, want, plan)
    if len(batch.lock_marks) not in (0, len(batch)) or d.source.many or samples.frame_code is not None:
        plan.discard()
    if is_corrected and (d.zeros or d.settings.angle_convention.is_ned):
        unzeroed = compute(d, samples, Want.QUAT, plan, zeroed=False)
    stretches = _stretches(d, batch, plan) if is_final and d.has_steps else []
    batch = _with_passes(d, batch, stretches, plan)
    if has_tilt:
        batch = _with_tilt(d, batch, plan)

    # From here on, state changes. So the plan may expect nothing more.
    for steps, _, rows, quat in stretches:
        steps.remember(rows, quat, plan)
    if is_final:
        _deliver(d, _finished(d, batch, plan), plan)
    if is_corrected:
        _deliver(d, _corrected(d, unzeroed, plan), plan)
    if d.reference and batch.lock_marks and not is_compared:
        usable = batch.take(batch.usable_rows())
        resets = usable.samples.extras.get(RESETS)
        resets = None if resets is None else plan.compute(resets.astype, np.int32)
        plan.hand_over(d.reference.extend, reference_rows(usable.samples, usable.result.quat, resets))


def compute(
    d: Description, samples: Samples, want: int, plan: Plan = NO_PLAN, *, zeroed: bool = True
) -> Batch:
    """The rows in the output frames, in one dispatch. Unless `zeroed`, they are also in ENU/FLU and ZYX."""
    for name in samples.extras.keys() & _RECIPE_EXTRAS:
        plan.expect(samples.extras[name].tobytes)
    recipes, recipe_index = d.rotations.recipes(samples, zeroed=zeroed)
    quat, unset = samples.quat, samples.no_orientation
    if unset is not None:
        plan.expect(unset.tobytes)
        quat = plan.compute(np.where, unset[:, None], np.nan, quat)
    chains = [samples.extras[name] for name in LINKS.values() if name in samples.extras]
    links = plan.compute(np.concatenate, chains, 1) if len(chains) > 1 else chains[0] if chains else None
    result = d.device.process_planned(quat, recipes, want, recipe_index, links, plan)
    if unset is not None:
        result.flags = np.where(unset, _NO_ORIENTATION, result.flags)
    return Batch(d.topic, samples, result)


class _Stretch(NamedTuple):
    """One stream's rows in a batch."""

    steps: Steps
    place: Rows
    samples: Samples
    quat: Array
    """NaN in gimbal lock, because a lock that a sample shows needs no second flag."""


def _stretches(d: Description, batch: Batch, plan: Plan) -> list[_Stretch]:
    samples, quat = batch.samples, batch.result.quat
    if 1 in batch.lock_marks:
        is_locked = batch.result.flags & Flag.GIMBAL_LOCK.value != 0
        quat = plan.compute(np.where, is_locked[:, None], np.float32(np.nan), quat)
    if not d.source.stream_per_frame_pair:
        return [_Stretch(d.streams[None].steps, ALL_ROWS, samples, quat)]
    times = Samples(quat, samples.stamp_ns, samples.log_time_ns)
    return [
        _Stretch(d.streams[pair].steps, rows, own := times.take(rows), own.quat)
        for pair, rows in samples.rows_by_frames()
        # Only a pair that has had an orientation is ever forgotten.
        if pair in d.streams or not (batch.result.flags[rows] & UNUSABLE).all()
    ]


def _with_passes(d: Description, batch: Batch, stretches: list[_Stretch], plan: Plan) -> Batch:
    """The rows, flagged where the step that leads to one passed through gimbal lock."""
    for steps, place, samples, quat in stretches:
        if passes := steps.through_lock(d.source, d.settings, samples, quat, plan):
            flags = batch.result.flags.copy()
            flags[np.arange(len(batch))[place][passes]] |= Flag.THROUGH_LOCK.value
            batch = replace(batch, result=replace(batch.result, flags=flags))
    return batch


def _with_tilt(d: Description, batch: Batch, plan: Plan) -> Batch:
    """The rows with `tilt` among their extras, and flagged where that is past `max_tilt_deg`."""
    tilt = d.device.process_planned(batch.result.quat, _AS_TILT, Want.RPY, None, None, plan).rpy[:, 1]
    flags = batch.result.flags.copy()
    if limit := d.settings.max_tilt_deg:
        # The poses of a path or an array do not follow one another in time.
        release = limit if d.source.is_list else release_deg(limit)
        for stream, rows in _usable(d, batch):
            flags[rows] |= stream.tilt_alarm.apply(tilt[rows], limit, release, plan) * np.uint8(Flag.TILTED)
    samples = replace(batch.samples, extras={**batch.samples.extras, "tilt": tilt})
    return replace(batch, samples=samples, result=replace(batch.result, flags=flags))


def _finished(d: Description, batch: Batch, plan: Plan) -> Batch:
    """Log the rows. Gives them with continuous signs and angles, under the names of the output frames."""
    samples, result = batch.samples, batch.result
    if d.settings.relative_to and d.delivery.want & Want.QUAT:
        samples = replace(samples, extras={**samples.extras, "angle": plan.compute(total_angle, result.quat)})
    if d.delivery.want & Want.VECTORS:
        rotate = partial(output_vectors, d.rotations, d.device, d.settings.angle_convention.is_ned)
        samples = replace(samples, extras=samples.extras | plan.compute(rotate, samples))
    if d.delivery.want & Want.POSE:
        samples = replace(samples, extras=samples.extras | plan.compute(_pose, d, batch.samples))
    extras = {name: samples.extras[name] for name in _LOGGED_EXTRAS if name in samples.extras}
    extras |= {"matrix": result.matrix} if d.logs_matrices else {}
    logged = replace(samples, extras={**extras, "result": result.quat, "flags": result.flags})
    plan.log(d.log, logged)
    result = _continuous(d, batch, plan)
    return Batch(d.topic, d.rotations.renamed(samples), result, convention=d.settings.angle_convention)


def _pose(d: Description, samples: Samples) -> dict[str, Array]:
    """The position and twist of the rows themselves, whatever they are compared with."""
    extras = {name: values for name, values in samples.extras.items() if name != LINKS[LinkRole.REFERENCE]}
    own = replace(samples, extras=extras)
    unzeroed = partial(compute, d, own, Want.QUAT, zeroed=False)
    return output_pose(d.rotations, d.device, d.settings.angle_convention.is_ned, unzeroed, own)


def _continuous(d: Description, batch: Batch, plan: Plan) -> Result:
    """The results, with each stream's signs and, under `unwrap`, its angles continued from its last."""
    result, samples, with_signs = replace(batch.result), batch.samples, d.delivery.want & Want.QUAT
    streams = _usable(d, batch) if with_signs or d.settings.unwrap else []
    if with_signs:
        quats = [(rows, stream.signs.apply(result.quat[rows], plan)) for stream, rows in streams]
        result.quat = _put(result.quat, quats, np.float32)
    if d.settings.unwrap:
        # Each path or pose array is a sequence of its own.
        message = np.cumsum(samples.index == 0) if d.source.is_list and samples.index is not None else None
        time_ns, angles = np.empty(len(samples), np.int64), []
        plan.each_row(_stamp_or_log_time, time_ns, samples.stamp_ns, samples.log_time_ns)
        for stream, rows in streams:
            first = None if message is None else np.diff(message[rows], prepend=0) > 0
            angles.append((rows, stream.revolutions.apply(result.rpy[rows], time_ns[rows], first, plan)))
        result.rpy = _put(result.rpy, angles, np.float64)
    return result


def _corrected(d: Description, batch: Batch, plan: Plan) -> Batch:
    """A batch that no zero was applied to, as whole messages. An invalid quaternion becomes zero."""
    columns = _corrected_columns(d, batch, plan)
    usable = batch.usable_rows()
    signed = [(usable, d.corrected_signs.apply(batch.result.quat[usable], plan))] if batch.lock_marks else []
    result = replace(batch.result, quat=_put(np.zeros_like(batch.result.quat), signed, np.float32))
    samples = replace(batch.samples, extras=batch.samples.extras | columns)
    return Batch(d.topic, d.rotations.renamed(samples), result, corrected=True)


def _corrected_columns(d: Description, batch: Batch, plan: Plan) -> dict[str, Array]:
    """For valid rows of an IMU on one fixed mount, all that is left to repeat is one product."""
    extras, (recipes, recipe_index) = batch.samples.extras, d.rotations.recipes(batch.samples, zeroed=False)
    is_fixed = recipe_index is None and LINKS[LinkRole.MOUNT] not in extras
    if not (d.source.kind is Kind.IMU and is_fixed and len(batch.lock_marks) == len(batch)):
        return plan.compute(corrected_columns, d.rotations, d.device, batch)
    spans, matrix, markers = rotation_of(recipes[0], tuple(name for name in extras if name != "mag"))
    if not spans:
        return {}
    product = plan.compute(rotated_together, matrix, markers, [extras[name] for name in spans])
    return {name: product[:, span] for name, span in spans.items()}


def _deliver(d: Description, batch: Batch, plan: Plan) -> None:
    for sender in d.delivery.senders:
        publish(sender, batch, plan)
    if on_batch := d.delivery.on_batch:
        plan.do(lambda: on_batch(batch.copy() if plan.reusable else batch))


def _usable(d: Description, batch: Batch) -> list[tuple[Continuity, Rows]]:
    """Each stream with its rows that have an orientation."""
    usable = batch.usable_rows()
    if not batch.lock_marks:
        return []
    if not d.source.stream_per_frame_pair:
        return [(d.streams[None], usable)]
    place = np.arange(len(batch))[usable]
    return [(d.streams[pair], place[rows]) for pair, rows in batch.take(usable).samples.rows_by_frames()]


def _stamp_or_log_time(stamp_ns: Any, log_time_ns: Any) -> tuple[Any]:
    return (stamp_ns + (stamp_ns == 0) * log_time_ns,)


def _put(column: Array, parts: list[tuple[Rows, Array]], dtype: type) -> Array:
    """The column with some rows replaced."""
    if parts and parts[0][0] is ALL_ROWS:
        return parts[0][1]
    column = column.astype(dtype)
    for rows, values in parts:
        column[rows] = values
    return column
