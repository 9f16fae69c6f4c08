"""The topics' own reports, put together: the one entry point of the node and of `check`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from quat_gpu_node.health.cross_check import Mounts, compare_motions, with_peers
from quat_gpu_node.health.heading import Heading, measure_heading, with_heading
from quat_gpu_node.health.measure.travel import Travel
from quat_gpu_node.health.recording import judge_recording
from quat_gpu_node.health.status import Finding
from quat_gpu_node.health.topic import TopicReport


class Recording(NamedTuple):
    """What a recording holds besides the topics that are checked."""

    mounts: Mounts
    travel: Travel
    dropouts: Sequence[tuple[float, float]] = ()
    """Those that its logger noted, as their starts on the recording's axis and their lengths."""


class Assessment(NamedTuple):
    topics: list[TopicReport]
    findings: list[Finding]
    """Of the recording as a whole."""
    headings: dict[str, Heading]
    """By IMU, where its heading could be measured."""


def assess(topics: list[TopicReport], recording: Recording | None = None) -> Assessment:
    """Without a `recording`, as in the node, no stream's motion is compared with another's."""
    found: list[Finding] = []
    headings: dict[str, Heading] = {}
    topics = with_peers(topics, compare_motions(topics, recording.mounts) if recording else {})
    if recording:
        found = judge_recording(topics, recording.dropouts)
        for topic in topics:
            if heading := measure_heading(topic, recording.travel, recording.mounts):
                headings[topic.own.name] = heading
    topics = [with_heading(topic, headings.get(topic.own.name)) for topic in topics]
    return Assessment(topics, found, headings)
