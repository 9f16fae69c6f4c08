"""The health of a recording, by the rules that the node applies live."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from quat_gpu_node.batch import NS_PER_SECOND, Batch, Kind, Source, Want
from quat_gpu_node.errors import InputError
from quat_gpu_node.finding import Advice, Finding, Level, worst_first
from quat_gpu_node.frame_pairs import frames_of_pair
from quat_gpu_node.health.assessment import Recording, assess
from quat_gpu_node.health.catalog import finding, ignoring, of_unknown_codes
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.health.status import Status
from quat_gpu_node.health.topic import StreamReport, TopicReport
from quat_gpu_node.imu.drive import Drive
from quat_gpu_node.imu.travel import TRAVEL_EXTRAS, Travel
from quat_gpu_node.messages import NO_QUATERNION, Decoder, motion_extras
from quat_gpu_node.offline.companions import with_found_companions
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run import OfflineRun, Progress, open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.offline.topic_selection import listed, with_stored_forms
from quat_gpu_node.outputs.topics import is_output
from quat_gpu_node.pipeline.companion import IMU_TYPE, companion_topics
from quat_gpu_node.pipeline.time_offset import shifted
from quat_gpu_node.tf.buffer import Buffer, transform_extras

_EVENT_SIZES = {"gaps": "seconds", "jumps": "degrees"}
_IN_ITS_OWN_FRAMES = dict.fromkeys(("target_frame", "output_frame", "output_world_frame", "relative_to"), "")


@dataclass(frozen=True)
class Checkup:
    topics: list[TopicReport]
    findings: list[Finding]
    """Of the recording as a whole."""
    zeros_ns: dict[str, int | None]
    """By topic, the log time that its seconds count from."""
    drives: dict[str, Drive]
    """By IMU, where its readings can be trusted."""

    @property
    def level(self) -> Level:
        levels = [item.level for item in self.findings] + [topic.status.level for topic in self.topics]
        return max(levels, default=Level.OK)

    @property
    def every_finding(self) -> list[tuple[str, Finding]]:
        """All findings, the worst first, each with its stream's name, which is empty for the recording."""
        statuses = [Status("", self.findings, {}), *(each for topic in self.topics for each in topic.details)]
        found = ((status.name, each) for status in statuses for each in status.findings)
        return sorted(found, key=lambda item: -item[1].level)

    def as_json(self, remarks: Remarks) -> dict[str, Any]:
        return {
            "level": self.level.name,
            "findings": findings_as_json(self.findings),
            "topics": [_topic_as_json(topic) for topic in self.topics],
            "notes": list(dict.fromkeys(remarks.notes)),
            "damage": list(dict.fromkeys(remarks.damage)),
        }


def check(
    request: Request,
    remarks: Remarks,
    on_progress: Progress | None = None,
    on_batch: Callable[[Batch, Source], None] = lambda *_: None,
    want: int = Want.RPY,
) -> Checkup:
    """Judge the named topics, or else every topic that holds quaternions, in one pass.

    `on_batch` is given each batch in order, on the caller's thread, with its angles and what `want` adds.
    """
    with open_run(request, remarks, on_progress, any_topic=True) as run:
        if not request.settings.topics:
            _add_other_topics(run)
        _add_companions(run)
        _skip_timing_without_times(run)
        tree, has_imu = (
            Buffer(is_complete=True),
            any(source.kind is Kind.IMU for source in run.sources.values()),
        )
        witnesses = _witnesses(run)
        imus = [name for name, kind in run.catalog.types.items() if kind == IMU_TYPE]
        travel, decoders = (
            Travel(() if request.witnesses else imus),
            _decoders_beside(run, witnesses) if has_imu else {},
        )
        with run.batches(
            want, decoders, extras=_audit_extras if has_imu else None, lookback=Lookback.WHOLE
        ) as blocks:
            for block, batches in blocks:
                beside = {topic: decoders[topic].decode(each) for topic, each in block.messages.items()}
                for topic, samples in (*block.samples.items(), *beside.items()):
                    if topic.endswith("tf_static") and "position" in samples.extras:
                        tree.learn_static(samples)
                for topic in beside.keys() & witnesses:
                    own = run.settings.for_topic(topic)
                    travel.add(
                        topic, shifted(beside[topic], own.time_offset), is_ned=own.convention == "ned_frd"
                    )
                for batch in batches:
                    on_batch(batch, run.sources[batch.topic])

    # The run's notes repeat some findings, for the commands that print no others.
    repeated = {
        f"{topic.status.name}: {item.message}"
        for topic in run.reports.values()
        for item in topic.status.findings
    }
    remarks.notes[:] = (note for note in remarks.notes if note not in repeated)
    remarks.notes += of_unknown_codes(request.settings.ignored_codes())
    recording = Recording(tree.mount, travel, _dropouts(run), request.start or 0.0)
    topics, found, drives = assess(list(run.reports.values()), recording)
    found += (*_of_clipping(run, topics), *_of_absent_topics(run))
    return Checkup(topics, ignoring(run.settings.ignore, found), run.zeros_ns, drives)


def _dropouts(run: OfflineRun) -> list[tuple[float, float]]:
    """The dropouts that the loggers noted: their starts on the recording's axis, and their lengths."""
    return [
        ((time_ns - zero_ns) / NS_PER_SECOND, seconds)
        for reader in run.readers
        for zero_ns in {run.zeros_ns.get(topic) for topic in reader.topics}
        for time_ns, seconds in reader.dropouts
        if zero_ns is not None
    ]


def _of_absent_topics(run: OfflineRun) -> Iterator[Finding]:
    """Unless `topics` says what is needed, each topic with settings of its own is, as a calibrated IMU."""
    given = run.request.settings
    if given.topics:
        return
    for topic in map(run.catalog.full_name, given.per_topic):
        if topic in run.reports:
            is_absent = not run.reports[topic].streams
        elif topic in run.catalog:
            is_absent = run.catalog.is_empty(topic)
        else:
            is_absent = not frames_of_pair(topic)
        if is_absent:
            yield finding("no_data", "absent", stream=topic)


def _of_clipping(run: OfflineRun, topics: list[TopicReport]) -> list[Finding]:
    """A flight log holds means of its readings, in which the audit may not see what the logger marked."""
    known = {each.code for topic in topics for each in topic.status.findings}
    counts = sum((Counter(reader.clipped) for reader in run.readers), Counter[str]())
    marked = (
        finding("saturated", "logged", sensor="gyro" if part == "gyro" else "accelerometer", samples=count)
        for part, count in counts.items()
    )
    return [each for each in marked if each.code not in known]


def _audit_extras(source: Source) -> dict[str, str]:
    return motion_extras(source, markers=False) | transform_extras(source)


def _witnesses(run: OfflineRun) -> list[str]:
    """The odometry and GPS that an IMU may be compared with, whichever topics are checked."""
    catalog = run.catalog
    every = [name for name, kind in catalog.types.items() if kind in TRAVEL_EXTRAS]
    named = [*map(catalog.full_name, run.request.witnesses)]
    if unknown := [name for name in named if name not in every]:
        advice = f"it can be {listed(every)}" if every else "the recording has none"
        raise InputError(f"--reference {unknown[0]} is no Odometry or NavSatFix topic; {advice}")
    return named or [name for name in every if not is_output(name, catalog)]


def _decoders_beside(run: OfflineRun, witnesses: list[str]) -> dict[str, Decoder]:
    """For the witnesses and `/tf_static`."""
    decoders = {}
    for reader in run.readers:
        for name, topic in reader.topics.items():
            # Without one of them, the drive merely stays unchecked.
            with suppress(InputError):
                if name in witnesses:
                    extras = TRAVEL_EXTRAS[topic.type_name]
                    field = "" if "velocity" in extras else NO_QUATERNION
                elif name.endswith("tf_static") and name not in run.sources:
                    field, extras = "", transform_extras(reader.describe(name, ""))
                else:
                    continue
                definition = reader.definition(name)
                decoders[name] = Decoder(definition, field=field, encoding=topic.encoding, extras=extras)
    return decoders


def _add_other_topics(run: OfflineRun) -> None:
    """Add the topics that `convert` would skip. They are read in their own frames."""
    settings = run.settings
    holders = run.catalog.with_quaternions(settings, run.remarks.notes)
    others = {topic: source for topic, source in holders.items() if topic not in run.sources}
    own = {topic: {**_IN_ITS_OWN_FRAMES, **settings.per_topic.get(topic, {})} for topic in others}
    run.settings = with_stored_forms(replace(settings, per_topic={**settings.per_topic, **own}), others)
    run.sources |= others


def _add_companions(run: OfflineRun) -> None:
    """A topic that has another's acceleration is no IMU of its own, unless it is named."""
    run.settings, notes = with_found_companions(run.readers, run.catalog, run.settings, run.sources)
    run.remarks.notes += notes
    for topic in () if run.request.settings.topics else [*run.sources]:
        for name in companion_topics(topic, run.settings.for_topic(topic)).values():
            run.sources.pop(name, None)


def _skip_timing_without_times(run: OfflineRun) -> None:
    """Without times, no step can be called too fast. The other timing rules pass over stamps of zero."""
    per_topic = dict(run.settings.per_topic)
    for reader in run.without_times():
        run.remarks.notes.append(
            f"{reader.path}: without times, its rate, gaps and jumps are not checked, nor locks between rows"
        )
        per_topic |= {topic: {**per_topic.get(topic, {}), "jump_deg": 180.0} for topic in reader.topics}
    run.settings = replace(run.settings, per_topic=per_topic)


def _topic_as_json(topic: TopicReport) -> dict[str, object]:
    whole = topic.streams.get(None)
    return {
        "topic": topic.status.name,
        "type": topic.subject.source.type_name,
        **_status_as_json(topic.status),
        **_events_as_json(whole),
        "frame_pairs": [
            {**pair._asdict(), **_status_as_json(stream.status), **_events_as_json(stream)}
            for pair, stream in topic.streams.items()
            if pair
        ],
    }


def _events_as_json(stream: StreamReport | None) -> dict[str, object]:
    if not stream:
        return {"episodes": [], "events": []}
    events = sorted((each.at_s, kind, each.size) for kind, listed in stream.events.items() for each in listed)
    return {
        "episodes": list(map(vars, stream.episodes)),
        "events": [{"kind": kind, "at_s": at_s, _EVENT_SIZES[kind]: size} for at_s, kind, size in events],
    }


def _status_as_json(of: Status) -> dict[str, object]:
    return {
        "level": of.level.name,
        "state": of.state,
        "values": of.values,
        "findings": findings_as_json(of.findings),
    }


def findings_as_json(findings: list[Finding]) -> list[dict[str, object]]:
    return [
        {**vars(each), "level": each.level.name, "advice": [*map(_advice_as_json, each.advice)]}
        for each in worst_first(findings)
    ]


def _advice_as_json(advice: Advice) -> dict[str, object]:
    return {**vars(advice), "mistakes": list(advice.mistakes)}
