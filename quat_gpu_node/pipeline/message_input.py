"""The decoders of a topic that arrives as serialized messages."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from quat_gpu_node.columns import Samples, Serialized, Source
from quat_gpu_node.messages import Decoder, Definition, joined, motion_extras
from quat_gpu_node.outputs.corrected import corrected_extras
from quat_gpu_node.plan import Plan

_MOST_KEPT_BYTES = 1 << 19


class MessageInput:
    """A batch reads only what its outputs need, in place. What health needs is decoded later, in bulk."""

    def __init__(self, definition: Definition, source: Source) -> None:
        self._definition, self._source = definition, source
        self._decoder = Decoder(definition, field=source.field)
        self._motion_decoder = Decoder(definition, field=source.field, extras=motion_extras(source))
        self.log_time_ns: Sequence[int] = ()
        """Of the present batch's messages."""
        self.last_fault = ""
        self._kept: list[bytes] = []
        self._kept_time_ns: list[int] = []
        self._kept_bytes = 0

    def decode(self, block: Serialized, plan: Plan, *, whole: bool) -> Samples:
        """`whole` adds the rest of each message, for `corrected`."""
        plan.repeat(lambda: block.log_time_ns.__setitem__(..., self.log_time_ns), for_times=True)
        decoder = self._whole_decoder if whole else self._decoder
        samples = decoder.decode(block, plan)
        self.last_fault = decoder.last_fault
        return samples

    def keep_for_health(self, messages: Sequence[bytes], size: int) -> bool:
        """Keep the present batch, of `size` bytes. True once `take_for_health` should not be put off."""
        self._kept += messages
        self._kept_time_ns += self.log_time_ns
        self._kept_bytes += size
        return self._kept_bytes > _MOST_KEPT_BYTES

    def take_for_health(self, is_wanted: bool) -> Samples | None:
        """The rows of the kept messages, with an IMU's gyro and accelerometer."""
        messages, log_time_ns = self._kept, self._kept_time_ns
        self._kept, self._kept_time_ns, self._kept_bytes = [], [], 0
        return self._motion_decoder.decode(joined(messages, log_time_ns)) if messages and is_wanted else None

    @cached_property
    def _whole_decoder(self) -> Decoder:
        return Decoder(self._definition, field=self._source.field, extras=corrected_extras(self._source))
