"""An IMU's gyro, accelerometer and magnetometer in the output body frame, for `Want.VECTORS`."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import Array, Samples
from quat_gpu_node.column_names import VECTOR_UNITS
from quat_gpu_node.compute.device import Device
from quat_gpu_node.pipeline.corrected import in_output_frames
from quat_gpu_node.pipeline.frame_rotations import FrameRotations

_FRD_FROM_FLU = np.array([1.0, -1.0, -1.0])


def output_vectors(
    frames: FrameRotations, device: Device, is_ned: bool, samples: Samples
) -> dict[str, Array]:
    """Those of the (N, 3) extras `gyro`, `accel` and `mag` that the rows have, rotated as in `corrected`.

    They are FRD if the output `is_ned`, and NaN where a marker says that they are not reported.
    """
    given = {name: samples.extras[name] for name in VECTOR_UNITS if name in samples.extras}
    vectors, _ = in_output_frames(frames, device, samples, given)
    for name in vectors:
        markers = samples.extras.get(f"{name}_marker")
        if markers is not None and (is_missing := markers == -1).any():
            vectors[name] = np.where(is_missing[:, None], np.nan, vectors[name])
    return {name: values * _FRD_FROM_FLU for name, values in vectors.items()} if is_ned else vectors
