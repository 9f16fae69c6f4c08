"""Serialized messages as a bag holds them, for the readers and the writers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from quat_gpu_node.batch import Array, Rows, Serialized
from quat_gpu_node.messages.decoder import joined

if TYPE_CHECKING:
    from mcap.records import Metadata

ROSBAG2_RECORD, ROSBAG2_KEY = "rosbag2", "serialized_metadata"


@dataclass(slots=True)
class Messages(Serialized):
    """Recorded messages, of any channels."""

    channels: Array
    publish_info: Array | None = None
    """(2, N) int64: publish times and sequence numbers. None unless asked for; only MCAP records them."""

    def take(self, rows: Rows) -> Messages:
        """The chosen messages. Their bytes are not copied."""
        info = None if self.publish_info is None else self.publish_info[:, rows]
        return Messages(
            self.data, self.starts[rows], self.sizes[rows], self.log_time_ns[rows], self.channels[rows], info
        )

    def payloads(self) -> list[memoryview]:
        """Each message's bytes, not copied."""
        view, ends = self.data.data, self.starts + self.sizes
        return [view[start:end] for start, end in zip(self.starts.tolist(), ends.tolist(), strict=True)]

    def with_payloads(self, payloads: Sequence[bytes | memoryview]) -> Messages:
        """The same messages with these bytes, copied into a buffer of their own."""
        packed = joined(payloads, self.log_time_ns)
        return replace(self, data=packed.data, starts=packed.starts, sizes=packed.sizes)

    @staticmethod
    def end_to_end(data: bytes, sizes: Array, log_time_ns: Array, channels: Array) -> Messages:
        """Messages with no other bytes between them."""
        return Messages(np.frombuffer(data, np.uint8), np.cumsum(sizes) - sizes, sizes, log_time_ns, channels)


def publish_info(messages: Serialized) -> Array:
    """(2, N) publish times and sequence numbers. Unknown ones are the log time and 0, as MCAP asks."""
    if isinstance(messages, Messages) and messages.publish_info is not None:
        return messages.publish_info
    return np.stack([messages.log_time_ns, np.zeros(len(messages), np.int64)])


def rosbag2_record(text: str) -> Metadata:
    """The MCAP record in which rosbag2 keeps a bag's own description, which is YAML."""
    from mcap.records import Metadata

    return Metadata(ROSBAG2_RECORD, {ROSBAG2_KEY: text})


def time_order(times: Sequence[Array]) -> Array:
    """Indices into the joined columns that merge them by time, while each keeps its own order."""
    return np.argsort(np.concatenate([np.maximum.accumulate(column) for column in times]), kind="stable")
