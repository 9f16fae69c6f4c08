"""The rotations that take a stream's heading, tilt or whole attitude as zero."""

from __future__ import annotations

from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from quat_gpu_node.angles import DEFAULT_CONVENTION, AngleConvention
from quat_gpu_node.batch import Array, Batch, Frames, Samples, Source
from quat_gpu_node.compute.device import IDENTITY, Quaternion
from quat_gpu_node.compute.rotations import from_rpy_deg, inverse, product, to_rpy_deg
from quat_gpu_node.settings import Settings


class Zero(NamedTuple):
    """The result is `world ⊗ q ⊗ mount⁻¹`, where q is what the settings alone give."""

    world: Quaternion = IDENTITY
    mount: Quaternion = IDENTITY

    def taking(self, what: str, quat: Array, output: AngleConvention = DEFAULT_CONVENTION) -> Zero:
        """A new zero from the `heading`, `level` or `attitude` of q. Heading and level keep each other."""
        present = product(tuple(quat.tolist()))
        # q is in ENU, where the north that NED counts from is a yaw of 90°.
        zero_yaw = 90.0 if output.is_ned else 0.0
        if what == "heading":
            yaw = to_rpy_deg(product(present, inverse(self.mount)))[2]
            return Zero(from_rpy_deg((0.0, 0.0, zero_yaw - yaw)), self.mount)
        if what == "level":
            roll, pitch, _ = to_rpy_deg(present)
            return Zero(IDENTITY if any(self.world[:2]) else self.world, from_rpy_deg((roll, pitch, 0.0)))
        return Zero(product(from_rpy_deg((0.0, 0.0, zero_yaw)), inverse(present)))

    def as_setting(self, what: str, settings: Settings) -> list[float]:
        """The `world_rpy_deg` that does the same or, for `level`, the `mount_rpy_deg`: none if TF has it."""
        if what != "level":
            return to_rpy_deg(product(self.world, from_rpy_deg(settings.world_rpy_deg)))
        return (
            []
            if settings.target_frame
            else to_rpy_deg(product(self.mount, from_rpy_deg(settings.mount_rpy_deg)))
        )


class LatestRows(OrderedDict[Frames | None, Samples]):
    """Each stream's latest row with an orientation, to zero on. The longest idle comes first."""

    def remember(self, batch: Batch, source: Source, stale_ns: int) -> None:
        if source.stream_per_frame_pair and (codes := batch.samples.frame_code) is not None:
            rows, lasts = np.arange(len(batch))[batch.usable_rows()], np.full(len(batch.samples.frames), -1)
            lasts[codes[rows]] = rows
            batch = batch.take(lasts[lasts >= 0])
        for pair, stream in batch.streams(source):
            if stream.lock_marks:
                usable = stream.usable_rows()
                self[pair] = stream.samples.take(np.array([-1]) if isinstance(usable, slice) else usable[-1:])
                self.move_to_end(pair)
            # A sensor that has long sent only invalid samples has no present orientation.
            if pair in self and stream.samples.log_time_ns[-1] - self[pair].log_time_ns[0] > stale_ns:
                del self[pair]
