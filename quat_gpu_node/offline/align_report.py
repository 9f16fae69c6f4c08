"""One page with an aligned stream, its reference and their difference, all on the reference's clock."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from quat_gpu_node.batch import Batch, Source, Want
from quat_gpu_node.errors import InputError
from quat_gpu_node.health.status import Level
from quat_gpu_node.monitor.digest import Digest
from quat_gpu_node.monitor.document import document
from quat_gpu_node.monitor.scene import Note
from quat_gpu_node.offline.align import Alignment
from quat_gpu_node.offline.check import check
from quat_gpu_node.offline.report import require_page_name, scene_of
from quat_gpu_node.offline.request import Request
from quat_gpu_node.offline.run import open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.writers.destination import staged


def write_aligned_report(request: Request, found: Alignment, path: Path, *, force: bool = False) -> None:
    """The file appears whole or not at all."""
    require_page_name(path)
    if found.turn_seconds:
        raise InputError("a raw gyro has no orientation to draw: add --fuse, or leave out -o")
    digest, topics = Digest(), []

    def gather(name: str, batch: Batch, _: Source) -> None:
        # The two recordings' log times may be unrelated, but the stamps now agree.
        if len(batch):
            samples = replace(batch.samples, log_time_ns=batch.samples.time_ns)
            digest.add(None, replace(batch, topic=name, samples=samples))

    with staged(path, folder=False, force=force, inputs=request.inputs) as scratch:
        for name, part in _requests(request, found).items():
            checkup = check(part, Remarks(), None, partial(gather, name), Want.QUAT)
            topics += [replace(t, _subject=replace(t.subject, topic=name)) for t in checkup.topics]
        start_ns = min(stream.first_ns for stream in digest.streams.values())
        checkup = replace(checkup, topics=topics, zeros_ns={t.subject.topic: start_ns for t in topics})
        scene = scene_of(request, checkup, digest, Remarks(), clocks={})
        outcome = f"aligned with {found.reference} to an RMS of {found.rms_deg:.3f}°"
        notes = [Note(found.topic, Level.OK, sentence) for sentence in (outcome, *found.notes)]
        # Findings count their times from each recording's own start, so `report` is the place for them.
        scene = replace(scene, notes=notes, streams=[replace(view, jumps=[]) for view in scene.streams])
        scratch.write_text(document(scene), encoding="utf-8")


def _requests(request: Request, found: Alignment) -> dict[str, Request]:
    """What reads each of the three streams, by its name on the page."""
    with open_run(request, Remarks()) as run:
        own = run.settings.for_topic(found.topic)
        other = run.reference_run(own.relative_to)
    changes: dict[str, Any] = {
        name: tuple(v) if isinstance(v, list) else v for name, v in found.settings.items()
    }
    changes["target_frame"] = ""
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
