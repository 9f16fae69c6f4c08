"""The setting `time_offset`.

The outputs, `relative_to`, `target_frame` and the diagnostics all use the shifted stamps. Log times do not
change.
"""

from __future__ import annotations

from dataclasses import replace
from struct import pack

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Samples
from quat_gpu_node.records import Records, read_times


def shifted(samples: Samples, seconds: float) -> Samples:
    """The rows with `seconds` added to their stamps. A stamp of 0 stands for the log time.

    A stamp that is moved before 0 or past January 2038 is negative in the node's messages, which rclcpp
    rejects.
    """
    if not seconds:
        return samples

    def shift(stamp_ns: Array) -> Array:
        return np.asarray(np.where(stamp_ns, stamp_ns, samples.log_time_ns) + _nanoseconds(seconds))

    names = samples.extras.keys() & {"message_stamp", "item_stamp"}
    extras = samples.extras | {name: shift(samples.extras[name]) for name in names}
    return replace(samples, stamp_ns=shift(samples.stamp_ns), extras=extras)


def shifted_record(row: Records, seconds: float) -> Records:
    """As `shifted`, for one row that is not from a list."""
    stamp_ns, log_time_ns = read_times(row.data)
    stamp = pack("<q", (stamp_ns or log_time_ns) + _nanoseconds(seconds))
    return Records(row.type, stamp + row.data[len(stamp) :])


def _nanoseconds(seconds: float) -> int:
    whole = round(seconds)  # Apart, so that a Unix time keeps its fraction's digits.
    return whole * NS_PER_SECOND + round((seconds - whole) * NS_PER_SECOND)
