"""The decoders of a topic that arrives as serialized messages."""

from __future__ import annotations

from collections.abc import Sequence

from quat_gpu_node.batch import Samples, Source
from quat_gpu_node.messages import Decoder, Definition, block_of, motion_extras
from quat_gpu_node.outputs.corrected import corrected_extras
from quat_gpu_node.plan import Plan, writer


class MessageInput:
    """Decodes in place the fields that the outputs need, and later in bulk those that health needs."""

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

    def decode(self, messages: Sequence[bytes], plan: Plan, *, whole: bool, vectors: bool) -> Samples:
        """The messages are the plan's input. `whole` adds the rest of each, and `vectors` an IMU's."""
        block = block_of(plan.input, map(len, messages), self.log_time_ns)
        write = writer(block.log_time_ns)
        plan.repeat(lambda: write(*self.log_time_ns))
        if (whole, vectors) not in self._decoders:
            source = self._source
            extras = (corrected_extras(source) if whole else {}) | (motion_extras(source) if vectors else {})
            self._decoders[whole, vectors] = Decoder(self._definition, field=source.field, extras=extras)
        samples = self._decoders[whole, vectors].decode(block, plan)
        self.last_fault = self._decoders[whole, vectors].last_fault
        return samples

    def take_kept(self, is_wanted: bool) -> Samples | None:
        """The rows of the kept messages, with an IMU's gyro and accelerometer."""
        data, sizes, log_time_ns = self.kept_bytes, self.kept_sizes, self.kept_time_ns
        self.kept_bytes, self.kept_sizes, self.kept_time_ns = bytearray(), [], []
        return (
            self._motion_decoder.decode(block_of(data, sizes, log_time_ns)) if sizes and is_wanted else None
        )
