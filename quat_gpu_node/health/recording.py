"""A recording as a whole: the faults that several of its streams share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from quat_gpu_node.batch import Frames
from quat_gpu_node.health.catalog import explained, finding
from quat_gpu_node.health.findings import event_facts
from quat_gpu_node.health.measure.tally import Count, Worst
from quat_gpu_node.health.status import Finding
from quat_gpu_node.health.stream import StreamHealth
from quat_gpu_node.health.topic import TopicReport
from quat_gpu_node.text import in_a_list

_EVENTS: dict[str, Count] = {"gaps": "gaps", "clock_steps": "clock_steps", "restarts": "restarts"}
_MEASURED_BY = {
    "latency": "seconds",
    "no_data": "seconds",
    "zero_stamps": "",
    "jumps": "largest",
    "gimbal_lock": "at_s",
    "near_lock": "at_s",
}
"""Findings that are one if that number is about the same, as on the topics that carry one attitude."""
_MOST_NAMED = 3
_SAME_TIME_S = 0.25
_YEAR_S = 365 * 86_400
_Key = tuple[int, "Frames | None"]
"""A topic's place among the reports, and its frame pair."""


class _Incident(NamedTuple):
    at_s: float
    size: float
    key: _Key | None
    """The stream in which it happened; None for a dropout that the logger recorded."""


def judge_recording(
    topics: list[TopicReport], dropouts: Sequence[tuple[float, float]]
) -> tuple[list[TopicReport], list[Finding]]:
    """The reports without the faults that they share, and the findings of the recording itself."""
    topics, found = topics.copy(), []
    moving = [topic for topic in topics if not topic.subject.is_static] or topics
    # A raw IMU is a sensor to check, although it gives no angles.
    audits = (each.health.audit for topic in moving for each in topic.streams.values())
    is_audited = any(audit and audit.measured and audit.measured.sensors.has_gyro.any() for audit in audits)
    if not (is_audited or any(topic.has_orientation for topic in moving)):
        found.append(
            finding("no_orientation", "recording" if any(topic.streams for topic in moving) else "empty")
        )
    for code in _EVENTS:
        found += _shared_events(topics, code, dropouts if code == "gaps" else ())
    for code in _MEASURED_BY:
        found += _shared_states(topics, code)
    return topics, found


def _having(topics: list[TopicReport], code: str) -> dict[_Key, Finding]:
    return {
        (place, pair): each
        for place, topic in enumerate(topics)
        for pair, stream in topic.streams.items()
        for each in stream.status.findings
        if each.code == code and each.needs_action and code not in topic.subject.settings.ignore
    }


def _shared_events(
    topics: list[TopicReport], code: str, dropouts: Sequence[tuple[float, float]]
) -> Iterator[Finding]:
    """Move the events that several streams have at the same time out of their own findings."""
    having, events = _having(topics, code), [_Incident(*dropout, None) for dropout in dropouts]
    for key in having:
        stream = _stream(topics, key)
        listed = stream.ledger.total.placed(stream.placement).listed[_EVENTS[code]]
        if stream.placement and len(listed) == having[key].numbers["count"]:
            events += (_Incident(each.at_s, each.size, key) for each in listed)
    by_case: defaultdict[str, list[list[_Incident]]] = defaultdict(list)
    own: defaultdict[_Key, list[_Incident]] = defaultdict(list)
    for group in _simultaneous(events):
        keys = {event.key for event in group}
        if len(keys) > 1:
            everywhere = code == "gaps" and keys >= _would_notice(topics, group[0])
            by_case["logger" if None in keys else "everywhere" * everywhere].append(group)
        elif group[0].key:
            own[group[0].key] += group
    for key in {event.key for groups in by_case.values() for group in groups for event in group if event.key}:
        rest = _of_events(code, "", own[key]) if own[key] else None
        _replace(topics, key, having[key], rest)
    for case, groups in by_case.items():
        shared = _of_events(
            code, case, [min((e for e in group if e.key), key=lambda e: e.size) for group in groups]
        )
        yield shared if case else _named(topics, (event.key for group in groups for event in group), shared)


def _simultaneous(events: list[_Incident]) -> list[list[_Incident]]:
    groups: list[list[_Incident]] = []
    for event in sorted(events, key=lambda event: event.at_s):
        for group in reversed(groups[-3:]):
            shorter, longer = sorted((group[0].size, event.size))
            if event.at_s - group[0].at_s < min(max(shorter, 0.1), 1) and longer < 2 * shorter + 0.1:
                group.append(event)
                break
        else:
            groups.append([event])
    # A stall may start or end with a shorter gap in some of its streams.
    for one, other in (*pairwise(groups), *pairwise(reversed(groups))):
        if one and len(other) > 1 and {event.key for event in one} < {event.key for event in other}:
            start, end = other[0].at_s, max(event.at_s + event.size for event in other)
            if one[0].size < other[0].size and start - one[0].size < one[0].at_s < end:
                one.clear()
    return [group for group in groups if group]


def _would_notice(topics: list[TopicReport], gap: _Incident) -> set[_Key | None]:
    """The streams that are fast enough for so long a silence to be a gap."""
    return {
        (place, pair)
        for place, topic in enumerate(topics)
        for pair, stream in topic.streams.items()
        if stream.health.keeps_a_pace and stream.health.ledger.total.pace.get("rate_hz", 0) * gap.size > 6
    }


def _of_events(code: str, case: str, events: list[_Incident]) -> Finding:
    worst = max(events, key=lambda event: event.size)
    return finding(code, case, **event_facts(len(events), Worst(worst.size, worst.at_s)))


def _shared_states(topics: list[TopicReport], code: str) -> Iterator[Finding]:
    """Report only once a finding that several streams have alike."""
    having, name = _having(topics, code), _MEASURED_BY[code]
    while having:
        first_key, first = next(iter(having.items()))
        size = first.numbers.get(name, 0)
        alike = [key for key, each in having.items() if key == first_key or _is_alike(each, first, name)]
        found = {key: having.pop(key) for key in alike}
        if len(alike) > 1 and "at_s" in first.numbers:
            # An event stays with the first stream, whose settings the advice names.
            reason = f"as in {topics[first_key[0]].streams[first_key[1]].status.name}"
            for key in alike[1:]:
                _replace(topics, key, found[key], explained(found[key], reason))
        elif len(alike) > 1:
            for key in alike:
                _replace(topics, key, found[key], None)
            is_simulated = code == "latency" and size > _YEAR_S
            yield _named(topics, alike, explained(first, "as in a simulation") if is_simulated else first)


def _is_alike(one: Finding, other: Finding, name: str) -> bool:
    if one.level != other.level or (name and name not in one.numbers.keys() & other.numbers.keys()):
        return False
    size, other_size = one.numbers.get(name, 0), other.numbers.get(name, 0)
    is_simultaneous = abs(one.numbers.get("at_s", 0) - other.numbers.get("at_s", 0)) < _SAME_TIME_S
    return is_simultaneous and abs(size - other_size) <= abs(size) / 10


def _named(topics: list[TopicReport], keys: Iterable[_Key | None], shared: Finding) -> Finding:
    names = [topics[key[0]].streams[key[1]].status.name for key in dict.fromkeys(keys) if key]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} other streams"]
    return replace(shared, message=f"in each of {in_a_list(names)}, {shared.message}")


def _stream(topics: list[TopicReport], key: _Key) -> StreamHealth:
    return topics[key[0]].streams[key[1]].health


def _replace(topics: list[TopicReport], key: _Key, old: Finding, new: Finding | None) -> None:
    """Replace a stream's finding. Without a `new` one, the old finding stays as a note."""
    place, pair = key
    new = new or explained(old, "see the finding of the recording")
    found = [new if each is old else each for each in topics[place].streams[pair].status.findings]
    topics[place] = topics[place].with_findings(pair, found)
