"""The page of `align`: its result, and below it the aligned stream, the reference and their difference."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from quat_gpu_node.alignment.stream import lengths
from quat_gpu_node.batch import Batch, Source, Want
from quat_gpu_node.finding import Level
from quat_gpu_node.monitor.digest import Digest
from quat_gpu_node.monitor.document import document
from quat_gpu_node.monitor.result import Chart, ResultPanel, Series, Table, Value
from quat_gpu_node.monitor.scene import Note
from quat_gpu_node.offline import align_text
from quat_gpu_node.offline.align import Alignment, AlignRun
from quat_gpu_node.offline.check import check
from quat_gpu_node.offline.report import remark_notes, require_page_name, scene_of, write_result
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run import open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.writers.destination import staged


def write_aligned_report(
    request: Request, outcome: AlignRun, remarks: Remarks, path: Path, *, force: bool = False
) -> None:
    """The file appears whole or not at all."""
    found, result = outcome.found, _result(outcome)
    level = Level.WARN if found.alternatives or found.clock_ppm else Level.OK
    notes = [Note(found.topic, level, sentence) for sentence in found.notes]
    if found.turn_seconds:  # A raw gyro has no orientation to draw.
        write_result(request, result, path, remarks, notes, force=force)
        return
    require_page_name(path)
    digest, topics = Digest(), []

    def gather(name: str, batch: Batch, _: Source) -> None:
        # The two recordings' log times may be unrelated, but the stamps now agree.
        if len(batch):
            samples = replace(batch.samples, log_time_ns=batch.samples.time_ns)
            digest.add(None, replace(batch, topic=name, samples=samples))

    with staged(path, folder=False, force=force, inputs=request.inputs) as scratch:
        for name, part in _requests(request, found).items():
            checkup = check(part, Remarks(), None, partial(gather, name), Want.QUAT | Want.RPY)
            topics += [replace(t, _subject=replace(t.subject, topic=name)) for t in checkup.topics]
        start_ns = min(stream.first_ns for stream in digest.streams.values())
        checkup = replace(checkup, topics=topics, zeros_ns={t.subject.topic: start_ns for t in topics})
        scene = scene_of(request, checkup, digest, Remarks(), clocks={})
        # Findings count their times from each recording's own start, so `report` is the place for them.
        views = sorted(scene.streams, key=lambda view: view.name == found.reference)
        for view in views:
            view.events = [event for event in view.events or () if event.kind != "jumps"]
        scene = replace(scene, result=result, notes=[*remark_notes(request, remarks), *notes], streams=views)
        scratch.write_text(document(scene), encoding="utf-8")


def _result(outcome: AlignRun) -> ResultPanel:
    found, before, after = outcome
    settings = [
        Value(name, f"{text} s" if name == "time_offset" else f"{text}°", remark=uncertainty)
        for name, text, uncertainty in align_text.setting_rows(found)
    ]
    settings.append(Value("As options", align_text.options(found.settings)))
    if found.fit == "all":
        settings.append(Value("Mount as x, y, z, w", align_text.numbers(found.mount_xyzw, 6)))
    headings, was, now = align_text.error_rows(found)
    errors = [
        Value(name, figure, remark=f"before: {old or was[1]}")
        for name, old, figure in zip(headings[1:], was[1:], now[1:], strict=True)
    ]
    tables = [Table("Settings", settings), Table("Error", errors)]
    if found.alternatives:
        (_, title), *rows = align_text.alternative_rows(found)
        tables.append(Table(title, [Value(f"RMS {rms}", options) for rms, options in rows]))

    totals = [
        Series(name, each.seconds, lengths(each.degrees))
        for name, each in (("after", after), ("before", before))
        if len(each.seconds)
    ]
    parts = [Series(axis, after.seconds, part) for axis, part in zip("xyz", after.degrees.T, strict=True)]
    charts = [
        Chart("Error before and after", "time (s)", "angle (°)", totals),
        Chart("Error after, about the reference's axes", "time (s)", "angle (°)", parts),
    ]
    return ResultPanel(align_text.headline(found), tables, charts)


def _requests(request: Request, found: Alignment) -> dict[str, Request]:
    """What reads each of the three streams, by its name on the page."""
    with open_run(request, Remarks()) as run:
        own = run.settings.for_topic(found.topic)
        other = run.reference_run(own.relative_to)
    changes: dict[str, Any] = {
        name: tuple(v) if isinstance(v, list) else v for name, v in found.settings.items()
    }
    changes["target_frame"] = "" if found.fit == "all" else own.target_frame
    given = request.settings if request.relative_paths else run.settings
    per_topic = dict(given.per_topic)
    per_topic[found.topic] = {**per_topic.get(found.topic, {}), **changes}
    alone = replace(own, topics=(found.topic,), tf_pairs=(), relative_to="", **changes)
    return {
        f"{found.topic} (aligned)": replace(request, settings=alone, relative_paths=()),
        found.reference: other.request,
        # The page marks a compared stream as a difference.
        found.topic: replace(request, settings=replace(given, topics=(found.topic,), per_topic=per_topic)),
    }
