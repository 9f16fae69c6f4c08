"""When and as which number each message was published. Only MCAP records that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quat_gpu_node.columns import Array, Rows, Serialized


@dataclass(slots=True)
class Sent(Serialized):
    """Messages with their publish times and sequence numbers."""

    publish_time_ns: Array
    sequence: Array


def as_sent(messages: Serialized) -> Sent:
    """What is not known gets MCAP's stand-ins: the log time, and a sequence number of 0."""
    if isinstance(messages, Sent):
        return messages
    return _sent(messages, messages.log_time_ns, np.zeros(len(messages), np.uint32))


def sent_like(messages: Serialized, originals: Sequence[Serialized], rows: Rows = slice(None)) -> Serialized:
    """`messages` stand for these rows of the joined `originals`, and so were sent as those were."""
    if not any(isinstance(part, Sent) for part in originals):
        return messages
    parts = [as_sent(part) for part in originals]
    times = np.concatenate([part.publish_time_ns for part in parts])
    return _sent(messages, times[rows], np.concatenate([part.sequence for part in parts])[rows])


def time_order(times: Sequence[Array]) -> Array:
    """Indices into the joined columns that merge them by time, while each keeps its own order."""
    return np.argsort(np.concatenate([np.maximum.accumulate(column) for column in times]), kind="stable")


def taken(messages: Serialized, rows: slice) -> Serialized:
    """Some of the messages, not copied."""
    some = Serialized(messages.data, messages.starts[rows], messages.sizes[rows], messages.log_time_ns[rows])
    return sent_like(some, [messages], rows)


def _sent(messages: Serialized, publish_time_ns: Array, sequence: Array) -> Sent:
    return Sent(
        messages.data, messages.starts, messages.sizes, messages.log_time_ns, publish_time_ns, sequence
    )
