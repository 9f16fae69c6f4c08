"""`qg.calibrate`: a recording to the settings of each IMU in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from quat_gpu_node.batch import Kind, Want
from quat_gpu_node.calibration.files import parameter_file
from quat_gpu_node.calibration.readings import Readings
from quat_gpu_node.calibration.result import Calibration, ImuCalibration
from quat_gpu_node.calibration.trial import TOO_SHORT, Pass, Trial
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.imu.settings import Evidence
from quat_gpu_node.offline.check import check
from quat_gpu_node.offline.companions import with_found_companions
from quat_gpu_node.offline.read import warning_of_remarks
from quat_gpu_node.offline.request import Paths, Request, request_of_keywords
from quat_gpu_node.offline.run import OfflineRun, Progress, open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.offline.topic_selection import listed
from quat_gpu_node.settings import DECLARATIONS, NODE_NAME, Settings
from quat_gpu_node.settings.parameter_file import from_parameter_file, sections_of

_MOST_PASSES = 7


def calibrate(inputs: Paths, **options: Any) -> Calibration:
    """Measure all that a recording shows of each IMU, or of those in `topics`. Keywords are those of `read`.

    `read(inputs, **calibrate(inputs).settings)` applies the result.
    """
    with warning_of_remarks() as remarks:
        return find_calibration(request_of_keywords(inputs, options), remarks)


@np.errstate(all="ignore")
def find_calibration(
    request: Request, remarks: Remarks, on_progress: Progress | None = None, *, for_filter: bool = False
) -> Calibration:
    """Fit, write the file, and read the recording under it, until the file needs no more changes."""
    calibration = _as_given(request)
    trials = [Trial(imu, for_filter) for imu in calibration.imus]
    for number in range(_MOST_PASSES):

        def of_this_pass(fraction: float, left: float = 0.5**number) -> None:
            if on_progress:
                on_progress(1 - left + fraction * left / 2)

        own = Remarks()
        try:
            passes = _read_under(calibration, request, own, of_this_pass)
        finally:
            remarks.damage += own.damage
        if not any(each.has_samples for each in passes.values()):
            raise InputError(f"there is nothing to measure: {TOO_SHORT}")
        if not sum(
            trial.take(passes[trial.imu.topic], is_last=number == _MOST_PASSES - 1) for trial in trials
        ):
            break
    for trial in trials:
        trial.finish()
    remarks.notes += own.notes
    return calibration


def _read_under(
    calibration: Calibration, request: Request, remarks: Remarks, on_progress: Progress
) -> dict[str, Pass]:
    """Check the IMUs under the file as it would be written now."""
    topics = [imu.topic for imu in calibration.imus]
    overrides = {"topics": topics, "tf_pairs": [], "output_convention": "enu_flu"}
    with TemporaryDirectory() as folder:
        path = Path(folder, "robot.yaml")
        path.write_text(parameter_file(calibration, ""), encoding="utf-8")
        settings, _ = from_parameter_file(path, calibration.node, overrides)
    readings: defaultdict[str, Readings] = defaultdict(Readings)
    checkup = check(
        replace(request, settings=settings),
        remarks,
        on_progress,
        lambda batch, _: readings[batch.topic].add(batch),
        Want.MATRIX,
    )
    passes = {}
    for report in checkup.topics:
        topic, whole, evidence = report.subject.topic, report.streams.get(None), None
        audit = whole.health.audit if whole else None
        model = audit.model if audit else None
        if audit and model and (drive := checkup.drives.get(topic)):
            evidence = Evidence(topic, model, drive, audit.fields, report.subject.source.is_message)
        passes[topic] = Pass(report.status, evidence, readings[topic], model is not None)
    return passes


def _as_given(request: Request) -> Calibration:
    """The recording's IMUs, with the settings that the user gave."""
    if request.settings.relative_to or request.relative_paths:
        raise SettingsError("calibrate takes no relative_to: to measure against another stream, use align")
    named = [topic for topic in request.settings.topics if topic not in request.settings.tf_pairs]
    settings = replace(request.settings, topics=tuple(named), tf_pairs=())
    with open_run(replace(request, settings=settings), Remarks(), any_topic=True) as run:
        run.require_times("calibrate")
        topics, full_name = _imu_topics(run), run.catalog.full_name
        keys = {full_name(name): name for name in (*named, *settings.per_topic)}
        node = "/" + (request.params_node or f"{request.namespace}/{NODE_NAME}").strip("/")
        of_file = from_parameter_file(request.params_file, node, {})[0] if request.params_file else Settings()
        given, of_file = (
            replace(each, topics=topics).with_full_names(full_name) for each in (settings, of_file)
        )
    imus = [
        ImuCalibration(
            topic,
            settings=_differing(given.for_topic(topic), Settings(), per_topic=True),
            options=_differing(given.for_topic(topic), of_file.for_topic(topic), per_topic=True),
            key=keys.get(topic, topic),
        )
        for topic in topics
    ]
    sections = sections_of(request.params_file) if request.params_file else []
    return Calibration(imus, _differing(settings, Settings(), per_topic=False), sections, node)


def _imu_topics(run: OfflineRun) -> tuple[str, ...]:
    def imus_among(sources: Mapping[str, Any]) -> list[str]:
        return [topic for topic, source in sources.items() if source.kind is Kind.IMU and not source.many]

    topics, others = imus_among(run.sources), imus_among(run.catalog.with_quaternions(run.settings, []))
    if not run.request.settings.topics:
        # A flight log's IMU is not read by default, and a topic with another's acceleration is no IMU.
        settings, _ = with_found_companions(run.readers, run.catalog, run.settings, run.sources)
        parts = {settings.for_topic(topic).accel_topic for topic in topics}
        topics = [topic for topic in topics or others if topic not in parts]
    if not topics:
        advice = f"--topic can be {listed(others)}" if others else "the recording has none"
        raise InputError(f"calibrate needs an IMU with its gyro and accelerometer, and {advice}")
    return tuple(topics)


def _differing(settings: Settings, others: Settings, *, per_topic: bool) -> dict[str, Any]:
    """Those of the node's settings that the others do not share."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, each in DECLARATIONS.items()
        if each.per_topic == per_topic and each.node and name not in ("topics", "tf_pairs")
        if (value := getattr(settings, name)) != getattr(others, name)
    }
