"""The decoder of a topic that arrives as serialized messages."""

from __future__ import annotations

from collections.abc import Sequence

from quat_gpu_node.batch import Samples, Source
from quat_gpu_node.messages import Decoder, Definition, block_of, motion_extras
from quat_gpu_node.outputs.corrected import corrected_extras
from quat_gpu_node.plan import Plan, writer


class MessageInput:
    """Decodes in place the orientation and an IMU's vectors, or else the whole of each message."""

    def __init__(self, definition: Definition, source: Source) -> None:
        self._definition, self._source = definition, source
        self._decoders: dict[bool, Decoder] = {}
        self.log_time_ns: Sequence[int] = ()
        """Of the present batch's messages."""
        self.last_fault = ""

    def decode(self, messages: Sequence[bytes], plan: Plan, *, whole: bool) -> Samples:
        """The messages are the plan's input."""
        block = block_of(plan.input, map(len, messages), self.log_time_ns)
        write = writer(block.log_time_ns)
        plan.repeat(lambda: write(*self.log_time_ns))
        if whole not in self._decoders:
            extras = (corrected_extras(self._source) if whole else {}) | motion_extras(self._source)
            self._decoders[whole] = Decoder(self._definition, field=self._source.field, extras=extras)
        samples = self._decoders[whole].decode(block, plan)
        self.last_fault = self._decoders[whole].last_fault
        return samples
