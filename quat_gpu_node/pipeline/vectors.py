"""An IMU's vectors, and a pose's position and twist, in the output frames: `Want.VECTORS` and `Want.POSE`.

They are the columns of `corrected`, so neither a zero nor a comparison changes them.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from quat_gpu_node.batch import UNUSABLE, Array, Batch, Kind, Samples, Source
from quat_gpu_node.column_names import POSE_COLUMNS, VECTOR_UNITS
from quat_gpu_node.compute.device import Device
from quat_gpu_node.messages.meaning import sibling
from quat_gpu_node.outputs.corrected import corrected_extras
from quat_gpu_node.pipeline.corrected import at_target_origin, given_columns, in_output_frames
from quat_gpu_node.pipeline.frame_rotations import FrameRotations
from quat_gpu_node.pipeline.fusion import fusion_extras

_FRD_FROM_FLU = np.array([1.0, -1.0, -1.0])


def vectors_extras(source: Source) -> dict[str, str]:
    """The `Decoder` extras that `output_vectors` and `output_pose` need."""
    if source.kind is Kind.ODOMETRY:
        twist = source.field.removesuffix("pose.pose.orientation") + "twist.twist"
        return {
            "position": sibling(source, "position"),
            "linear_velocity": f"{twist}.linear",
            "angular_velocity": f"{twist}.angular",
        }
    if source.kind is Kind.POSE:
        return {"position": sibling(source, "position")}
    if source.kind is Kind.TRANSFORM:
        return {"position": sibling(source, "translation")}
    if source.kind is Kind.PX4_ODOMETRY:
        return corrected_extras(source)
    return fusion_extras(source)


def output_vectors(
    frames: FrameRotations, device: Device, is_ned: bool, samples: Samples
) -> dict[str, Array]:
    """Those of the (N, 3) extras `gyro`, `accel` and `mag` that the rows have.

    They are FRD if the output `is_ned`, and NaN where a marker says that they are not reported.
    """
    given = {name: samples.extras[name] for name in VECTOR_UNITS if name in samples.extras}
    vectors, _ = in_output_frames(frames, device, samples, given)
    for name in vectors:
        markers = samples.extras.get(f"{name}_marker")
        if markers is not None and (is_missing := markers == -1).any():
            vectors[name] = np.where(is_missing[:, None], np.nan, vectors[name])
    return {name: _as_ned_frd(name, values) for name, values in vectors.items()} if is_ned else vectors


def output_pose(
    frames: FrameRotations, device: Device, is_ned: bool, unzeroed: Callable[[], Batch], samples: Samples
) -> dict[str, Array]:
    """Those of the (N, 3) extras `position`, `linear_velocity` and `angular_velocity` that the rows have.

    What is not known is NaN. `unzeroed` gives the rows' quaternions, which only a lever arm needs.
    """
    if frames.source.kind is Kind.PX4_ODOMETRY and not corrected_extras(frames.source):
        return {}
    given = given_columns(frames.source.kind, device, samples)
    pose, arms = in_output_frames(frames, device, samples, {n: given[n] for n in POSE_COLUMNS if n in given})
    if arms is not None:
        batch = unzeroed()
        pose |= at_target_origin(arms, batch, pose)
        pose["position"][batch.result.flags & UNUSABLE != 0] = np.nan
    return {name: _as_ned_frd(name, values) for name, values in pose.items()} if is_ned else pose


def _as_ned_frd(name: str, values: Array) -> Array:
    if name == "position":
        east, north, up = values.T
        return np.column_stack((north, east, -up))
    return np.asarray(values * _FRD_FROM_FLU)
