"""A recording as one page: its streams, episodes, findings and settings."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Batch, Frames, Kind, Source, Want
from quat_gpu_node.errors import InputError, OutputError
from quat_gpu_node.finding import Level
from quat_gpu_node.health.thresholds import limits_of
from quat_gpu_node.health.topic import TopicReport
from quat_gpu_node.monitor.digest import Digest, Key, StreamDigest, placed_rows
from quat_gpu_node.monitor.document import document
from quat_gpu_node.monitor.events import unwarned
from quat_gpu_node.monitor.evidence import course_rows
from quat_gpu_node.monitor.measurements import measurements
from quat_gpu_node.monitor.result import ResultPanel
from quat_gpu_node.monitor.rows import stream_name
from quat_gpu_node.monitor.scene import Event, Note, Rows, Scene, StreamView
from quat_gpu_node.offline.check import Checkup, check
from quat_gpu_node.offline.fleet.discovery import is_tree
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run import Progress
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.offline.topic_selection import listed
from quat_gpu_node.timeline.axis import Clock, Placement
from quat_gpu_node.writers.destination import staged

_MOST_NOTES = 500


def write_report(
    request: Request,
    path: Path,
    remarks: Remarks,
    on_progress: Progress | None = None,
    *,
    force: bool = False,
    degrees: bool = True,
) -> None:
    """The file appears whole or not at all. `degrees` is the unit that the page starts in."""
    require_page_name(path)
    for tree in filter(is_tree, request.paths):
        raise InputError(f"{tree} is a folder of recordings, but report takes one: name the one to draw")
    digest = Digest()

    @cache
    def dropout_seconds(topic: str) -> float:
        return request.settings.for_topic(topic).dropout_seconds

    def gather(batch: Batch, source: Source) -> None:
        # Paths, markers and static transforms are no series in time, so they are drawn only on request.
        is_series = not source.many or (
            source.stream_per_frame_pair and not batch.topic.endswith("tf_static")
        )
        if len(batch) and (is_series or request.settings.topics):
            for pair, stream in batch.streams(source):
                digest.add(pair, stream, dropout_seconds(batch.topic))

    with staged(path, folder=False, force=force, inputs=request.inputs) as scratch:
        checkup = check(request, remarks, on_progress, gather, Want.QUAT | Want.RPY | Want.VECTORS)
        if not digest.streams:
            raise InputError(f"there is nothing to draw: {_why_empty(request, checkup)}")
        clocks = {
            (topic.subject.topic, pair): stream.health.placement.clock
            for topic in checkup.topics
            for pair, stream in topic.streams.items()
            if stream.health.placement
        }
        scene = scene_of(request, checkup, digest, remarks, clocks)
        scratch.write_text(document(replace(scene, degrees=degrees)), encoding="utf-8")


def write_result(
    request: Request,
    result: ResultPanel,
    path: Path,
    remarks: Remarks,
    notes: Iterable[Note] = (),
    *,
    force: bool = False,
) -> None:
    """A page with a result, these notes and the remarks, and no streams. It appears whole or not at all."""
    require_page_name(path)
    said = sorted((*remark_notes(request, remarks), *notes), key=lambda note: -note.level)
    with staged(path, folder=False, force=force, inputs=request.inputs) as scratch:
        scratch.write_text(document(Scene(_source(request), "", [], said, result=result)), encoding="utf-8")


def require_page_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"a report is a web page, so {path} must end in .html")


def _why_empty(request: Request, checkup: Checkup) -> str:
    if passed_over := [topic.subject.topic for topic in checkup.topics if topic.status.values["samples"]]:
        return f"paths, markers and static transforms need --topic, which can be {listed(passed_over)}"
    if (request.start, request.end) == (None, None):
        return "no topic has a sample"
    return "no sample lies between --start and --end, which are seconds from the recording's start"


def scene_of(
    request: Request, checkup: Checkup, digest: Digest, remarks: Remarks, clocks: Mapping[Key, Clock]
) -> Scene:
    """A stream without an entry in `clocks` is taken to be stamped by the clock of the log times."""
    placements = digest.finish(checkup.zeros_ns, clocks)
    topics = {topic.subject.topic: topic for topic in checkup.topics}

    def rank(key: Key) -> tuple[bool, bool, bool, int, str]:
        """The page opens on the first: an IMU, else the fullest, and a frame pair only as a last resort."""
        stream, is_imu = digest.streams[key], topics[key[0]].subject.source.kind is Kind.IMU
        return not stream.has_orientation, not is_imu, bool(key[1]), -stream.thinner.total, _name(digest, key)

    keys = sorted(digest.streams, key=rank)
    notes = sorted(_notes(request, checkup, digest, remarks, keys, clocks), key=lambda note: -note.level)
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [Note("", Level.OK, "there are more findings: quat-gpu check lists them all")]
    streams = [
        _view(number, topics[topic], pair, digest.streams[topic, pair], placements[topic, pair])
        for number, (topic, pair) in enumerate(keys)
    ]
    for view, key in zip(streams, keys, strict=True):
        drive = None if view.angles.is_difference else checkup.drives.get(key[0])
        if drive and (course := drive.course):
            log_ns = ((course.times + drive.motion.latency_s) * NS_PER_SECOND).astype(np.int64)
            seconds = placements[key].of_samples(np.zeros_like(log_ns), log_ns)
            rows = course_rows(seconds, course.headings, course.headings + course.differences)
            view.evidence["course"] = Rows(rows, len(rows))
    if remarks.damage and request.end is None:
        end = max(float(stream.rows["time"][-1]) for stream in streams)
        notes[0] = replace(
            notes[0], message=f"{notes[0].message}. The data ends at {end:.1f} s", at=end, stream=0
        )
    device = next((topic.subject.device.name for topic in checkup.topics), "")
    return Scene(_source(request), device, streams, notes)


def _source(request: Request) -> str:
    """Names only: folders would give away more of the user's machine than a shared file should."""
    return ", ".join(path.absolute().name for path in request.paths)


def remark_notes(request: Request, remarks: Remarks) -> Iterator[Note]:
    said = ((Level.ERROR, "damaged", remarks.damage), (Level.OK, "", [*remarks.comparisons, *remarks.notes]))
    for level, about, sentences in said:
        for sentence in dict.fromkeys(sentences):
            for path in (*request.inputs, *request.msg_paths):
                sentence = sentence.replace(str(path), path.absolute().name) if path.name else sentence
            yield Note(about, level, sentence)


def _name(digest: Digest, key: Key) -> str:
    return stream_name(*key, digest.streams[key].angles)


def _view(
    number: int, topic: TopicReport, pair: Frames | None, digest: StreamDigest, placement: Placement
) -> StreamView:
    checked, settings = topic.streams[pair], topic.subject.settings
    warned = {found.code for found in checked.status.findings if found.level}
    values, jumps = checked.status.values, {jump.at_s: jump.size for jump in checked.events.get("jumps", ())}
    # Only the first jumps are kept, and the largest may come after those.
    jumps |= {f.numbers["at_s"]: f.numbers["largest"] for f in checked.status.findings if f.code == "jumps"}
    return StreamView(
        id=number,
        name=stream_name(topic.subject.topic, pair, digest.angles),
        frame=digest.frame,
        angles=digest.angles,
        has_orientation=digest.has_orientation,
        rows=placed_rows(digest.thinner, placement).rows,
        samples=digest.thinner.total,
        rate=cast("float | None", values.get("rate_hz")),
        lost="",
        lock_episodes=f"{values['gimbal_lock_episodes']:,}",
        measurements=measurements(values if pair else topic.status.values, limits_of(settings)),
        settings=settings.summary(),
        tilt_limit=math.radians(settings.max_tilt_deg),
        is_fused=settings.fuse and not settings.mag_topic,
        zero=settings.zero,
        overlaid=digest.has_orientation and not pair,
        events=[
            *digest.placed_events(placement, unwarned(warned)),
            *(Event("jumps", at_s, at_s, at_s, math.radians(degrees)) for at_s, degrees in jumps.items()),
        ],
        evidence={name: placed_rows(thinner, placement) for name, thinner in digest.evidence.items()},
    )


def _notes(
    request: Request,
    checkup: Checkup,
    digest: Digest,
    remarks: Remarks,
    keys: list[Key],
    clocks: Mapping[Key, Clock],
) -> Iterator[Note]:
    yield from remark_notes(request, remarks)
    yield from (Note.of("", finding) for finding in checkup.findings)
    ids = {key: number for number, key in enumerate(keys)}
    for topic in checkup.topics:
        name = topic.subject.topic
        pairs = {checked.status.name: pair for pair, checked in topic.streams.items()}
        for status in topic.details:
            whose = ids.get((name, pairs.get(status.name)))
            yield from (Note.of(status.name, found, whose) for found in status.findings)
    for key in keys:
        stream, name = digest.streams[key], _name(digest, key)
        if stream.timeless:
            yield Note(name, Level.OK, "it has no times, so each row is drawn as one second")
        elif checkup.zeros_ns[key[0]] != checkup.zeros_ns[keys[0][0]]:
            yield Note(
                name, Level.OK, f"it is on another clock than {keys[0][0]}, so both are drawn from 0 s"
            )
        elif key in clocks and clocks[key] is not clocks.get(keys[0], clocks[key]) and not key[1]:
            yield Note(
                name,
                Level.OK,
                f"it is on another clock than {keys[0][0]}, so its log times place it on the plots",
            )
    if digest.overfull:
        yield Note(
            "", Level.WARN, f"only {len(digest.streams)} streams are drawn: choose others with --topic"
        )
