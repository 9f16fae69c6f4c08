"""The decoders of a topic that arrives as serialized messages."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from quat_gpu_node.batch import Array, Samples, Serialized, Source
from quat_gpu_node.messages import Decoder, Definition, block_of, describe, motion_extras
from quat_gpu_node.outputs.corrected import corrected_extras
from quat_gpu_node.pipeline.fusion import Fusion, fusion_extras, with_estimates
from quat_gpu_node.pipeline.tf_tree import transform_extras
from quat_gpu_node.plan import Plan, PlanCache, writer


class MessageInput:
    """A batch reads only what its outputs need, in place. What health needs is decoded later, in bulk."""

    def __init__(self, definition: Definition, source: Source) -> None:
        self._definition, self._source = definition, source
        self._decoders: dict[tuple[bool, bool], Decoder] = {}
        # Health finds the markers in the whole covariances.
        extras = motion_extras(source, markers=False)
        self._motion_decoder = Decoder(definition, field=source.field, extras=extras)
        self.log_time_ns: Sequence[int] = ()
        """Of the present batch's messages."""
        self.last_fault = ""
        self.kept_bytes = bytearray()
        """The messages that health has not seen, end to end. The two lists have an item for each."""
        self.kept_sizes: list[int] = []
        self.kept_time_ns: list[int] = []
        self._kept_estimates: dict[int, Array] = {}
        """Under `fuse`, each batch's quaternions, by the place of its first message among those kept."""

    def decode(self, block: Serialized, plan: Plan, fusion: Fusion | None, *, whole: bool) -> Samples:
        """`whole` adds the rest of each message, for `corrected`."""
        _repeat_log_times(self, block, plan)
        decoder = self._decoder(whole, fusion is not None)
        samples = decoder.decode(block, plan)
        self.last_fault = decoder.last_fault
        if fusion is None or not len(samples):
            return samples
        plan.needs_times = True
        return with_estimates(samples, plan.compute(self._estimate_once, fusion, samples))

    def take_kept(self, is_wanted: bool) -> Samples | None:
        """The rows of the kept messages, with an IMU's gyro and accelerometer."""
        data, sizes, log_time_ns = self.kept_bytes, self.kept_sizes, self.kept_time_ns
        estimates, self._kept_estimates = list(self._kept_estimates.values()), {}
        self.kept_bytes, self.kept_sizes, self.kept_time_ns = bytearray(), [], []
        if not (sizes and is_wanted):
            return None
        samples = self._motion_decoder.decode(block_of(data, sizes, log_time_ns))
        return with_estimates(samples, np.concatenate(estimates)) if estimates else samples

    def _estimate_once(self, fusion: Fusion, samples: Samples) -> Array:
        """A plan may stop at a later check and leave the batch to another, but the filter takes it once."""
        place = len(self.kept_sizes)
        if place not in self._kept_estimates:
            self._kept_estimates[place] = fusion.estimate(samples)
        return self._kept_estimates[place]

    def _decoder(self, whole: bool, fused: bool) -> Decoder:
        if (whole, fused) not in self._decoders:
            source = self._source
            extras = (corrected_extras(source) if whole else {}) | (fusion_extras(source) if fused else {})
            self._decoders[whole, fused] = Decoder(self._definition, field=source.field, extras=extras)
        return self._decoders[whole, fused]


class TransformInput:
    """Decodes `/tf` and `/tf_static` for `TfInput`. Each publisher's messages share a plan."""

    def __init__(self, definition: Definition) -> None:
        self._decoder = Decoder(definition, extras=transform_extras(describe(definition)))
        self._plans = PlanCache()
        self._decoded: list[Samples] = []
        self.log_time_ns: Sequence[int] = ()

    def decode(self, messages: Sequence[bytes], log_time_ns: Sequence[int]) -> Samples:
        def record(plan: Plan) -> None:
            block = block_of(plan.input, map(len, messages), log_time_ns)
            _repeat_log_times(self, block, plan)
            plan.decide_again(self._decoded.append, self._decoder.decode(block, plan))

        self.log_time_ns = log_time_ns
        self._plans.run_or_record(tuple(map(len, messages)), b"".join(messages), record)
        return self._decoded.pop()


def _repeat_log_times(input: MessageInput | TransformInput, block: Serialized, plan: Plan) -> None:
    write = writer(block.log_time_ns)
    plan.repeat(lambda: write(*input.log_time_ns), for_times=True)
