"""The decoders of a topic that arrives as serialized messages."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from quat_gpu_node.batch import Samples, Serialized, Source
from quat_gpu_node.messages import Decoder, Definition, block_of, motion_extras
from quat_gpu_node.outputs.corrected import corrected_extras
from quat_gpu_node.plan import Plan, writer


class MessageInput:
    """A batch reads only what its outputs need, in place. What health needs is decoded later, in bulk."""

    def __init__(self, definition: Definition, source: Source) -> None:
        self._definition, self._source = definition, source
        self._decoder = Decoder(definition, field=source.field)
        self._motion_decoder = Decoder(definition, field=source.field, extras=motion_extras(source))
        self.log_time_ns: Sequence[int] = ()
        """Of the present batch's messages."""
        self.last_fault = ""
        self.kept_bytes = bytearray()
        """The messages that health has not seen, end to end. The two lists have an item for each."""
        self.kept_sizes: list[int] = []
        self.kept_time_ns: list[int] = []

    def decode(self, block: Serialized, plan: Plan, *, whole: bool) -> Samples:
        """`whole` adds the rest of each message, for `corrected`."""
        write = writer(block.log_time_ns)
        plan.repeat(lambda: write(*self.log_time_ns), for_times=True)
        decoder = self._whole_decoder if whole else self._decoder
        samples = decoder.decode(block, plan)
        self.last_fault = decoder.last_fault
        return samples

    def take_kept(self, is_wanted: bool) -> Samples | None:
        """The rows of the kept messages, with an IMU's gyro and accelerometer."""
        data, sizes, log_time_ns = self.kept_bytes, self.kept_sizes, self.kept_time_ns
        self.kept_bytes, self.kept_sizes, self.kept_time_ns = bytearray(), [], []
        return (
            self._motion_decoder.decode(block_of(data, sizes, log_time_ns)) if sizes and is_wanted else None
        )

    @cached_property
    def _whole_decoder(self) -> Decoder:
        return Decoder(self._definition, field=self._source.field, extras=corrected_extras(self._source))
