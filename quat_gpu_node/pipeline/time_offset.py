"""The setting `time_offset`.

The outputs, `relative_to`, `target_frame` and the diagnostics all use the shifted stamps. Log times do not
change.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Samples
from quat_gpu_node.plan import NO_PLAN, Plan


def shifted(samples: Samples, seconds: float, plan: Plan = NO_PLAN) -> Samples:
    """The rows with `seconds` added to their stamps. A stamp of 0 stands for the log time.

    A stamp that is moved before 0 or past January 2038 is negative in the node's messages, which rclcpp
    rejects.
    """
    if not seconds:
        return samples
    whole = round(seconds)  # Apart, so that a Unix time keeps its fraction's digits.
    offset_ns = whole * NS_PER_SECOND + round((seconds - whole) * NS_PER_SECOND)

    def formula(stamp_ns: Any, log_time_ns: Any) -> tuple[Any]:
        return (stamp_ns + (stamp_ns == 0) * log_time_ns + offset_ns,)

    def shift(stamp_ns: Array) -> Array:
        moved_ns = np.empty(len(samples), np.int64)
        plan.each_row(formula, moved_ns, stamp_ns, samples.log_time_ns)
        return moved_ns

    names = samples.extras.keys() & {"message_stamp", "item_stamp"}
    extras = samples.extras | {name: shift(samples.extras[name]) for name in names}
    return replace(samples, stamp_ns=shift(samples.stamp_ns), extras=extras)
