"""The findings of a recording as a whole: those that need several of its streams."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND
from quat_gpu_node.finding import Finding
from quat_gpu_node.health.catalog import finding
from quat_gpu_node.health.findings import event_facts
from quat_gpu_node.health.measure.tally import Worst
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.health.topic import StreamReport, TopicReport


def judge_recording(
    topics: list[TopicReport], dropouts: Sequence[tuple[float, float]], start_s: float
) -> list[Finding]:
    """`dropouts` are those that the logger noted: their starts on the recording's axis, and their lengths.

    `start_s` is where the part that was read begins.
    """
    found = []
    moving = [topic for topic in topics if not topic.subject.is_static] or topics
    # A raw IMU is a sensor to check, although it gives no angles.
    audits = (each.health.audit for topic in moving for each in topic.streams.values())
    is_audited = any(audit and audit.model and audit.model.has_gyro.any() for audit in audits)
    if not (is_audited or any(topic.has_orientation for topic in moving)):
        found.append(
            finding("no_orientation", "recording" if any(topic.streams for topic in moving) else "empty")
        )
    steady = [each for topic in topics for each in topic.streams.values() if each.health.keeps_a_pace]
    if dropouts:
        found.append(_of_gaps("logger", [Worst(seconds, at_s) for at_s, seconds in dropouts]))
    elif shared := _shared_gaps(steady):
        found.append(_of_gaps("everywhere", shared))
    return [*found, *_of_late_starts(steady, start_s), *_of_clocks(steady)]


def _of_gaps(case: str, gaps: list[Worst]) -> Finding:
    return finding("gaps", case, **event_facts(len(gaps), max(gaps)))


def _shared_gaps(streams: list[StreamReport]) -> list[Worst]:
    """The gaps of a stream whose middle lies in a gap of each other one. The fewest gaps are tried."""
    if len(streams) < 2:
        return []
    shared, *others = sorted((stream.events.get("gaps", []) for stream in streams), key=len)
    for gaps in others:
        shared = [
            one for one in shared if any(0 < one.at_s + one.size / 2 - gap.at_s < gap.size for gap in gaps)
        ]
    return shared


def _of_late_starts(streams: list[StreamReport], start_s: float) -> Iterator[Finding]:
    """Drivers take a while to start, so only a long absence counts."""
    for status, health in streams:
        subject = health.subject
        if health.placement and subject.is_sensor and subject.source.is_message:
            first_s, last_s = (health.placement.of_seconds(np.array([-np.inf, np.inf])) - start_s).tolist()
            if first_s > max(LIMITS.startup_s, LIMITS.outage_share * last_s, subject.settings.stale_seconds):
                yield finding("no_data", "started", stream=status.name, seconds=first_s)


def _of_clocks(streams: list[StreamReport]) -> Iterator[Finding]:
    """The first stream whose clock is far from that of the stream nearest to the log times."""
    timings = {
        status.name: health.timing
        for status, health in streams
        if health.has_one_clock and (health.subject.is_sensor or health.subject.source.stream_per_frame_pair)
    }
    delays_ns = {name: timing.last_log_ns - timing.last_ns for name, timing in timings.items()}
    names = sorted(delays_ns, key=lambda name: abs(delays_ns[name]))
    for name in names[1:]:
        seconds = (delays_ns[names[0]] - delays_ns[name]) / NS_PER_SECOND
        # A simulator's clock runs at another speed, so the delays of streams that ended apart may differ.
        slack_s = 2 * abs(timings[names[0]].last_log_ns - timings[name].last_log_ns) / NS_PER_SECOND
        if abs(seconds) > LIMITS.other_clock_s + slack_s:
            side = "ahead of" if seconds > 0 else "behind"
            yield finding("other_clock", stream=name, seconds=seconds, side=side, other=names[0])
            return
