"""`qg.calibrate`: a recording to the settings of each IMU in it.

Settings that were given are written too, except those that only the node has. Of a long rest, the final
check repeats only ten minutes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from quat_gpu_node.batch import Kind, Want
from quat_gpu_node.calibration.conventions import follow_advice
from quat_gpu_node.calibration.frames import measure_mount, measure_time_offset, measure_world
from quat_gpu_node.calibration.readings import Readings
from quat_gpu_node.calibration.result import Calibration, ImuCalibration
from quat_gpu_node.calibration.sensors import measure_inertial, measure_iron
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.health.status import Finding, Level, worst_first
from quat_gpu_node.health.stream import StreamHealth
from quat_gpu_node.offline.check import Checkup, check
from quat_gpu_node.offline.read import warning_of_remarks
from quat_gpu_node.offline.request import Paths, Request, request_of_keywords
from quat_gpu_node.offline.run import Progress, open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.offline.topic_selection import listed
from quat_gpu_node.settings import DECLARATIONS, from_keywords

_MISREADINGS = {"convention", "axes_mismatch", "gyro_scale", "accel_scale", "degrees_as_radians"}
_MISREADINGS |= {"gyro_dead", "accel_dead", "gravity_removed", "turns_against", "frozen"}
"""While one of these is an error, the readings do not mean what the other measurements assume."""
_MOST_ROUNDS = 4
_TOO_SHORT = "that takes 3 s of an IMU's stamped samples, at 4 Hz or more"
_RECHECKED_S = 600
"""Of a long rest, only so much is checked again. Its other findings stay as the whole gave them."""
_FIXED_AT_REST = {"gyro_bias", "gyro_noise", "accel_noise", "covariance", "no_orientation", "unchecked"}


def calibrate(inputs: Paths, **options: Any) -> Calibration:
    """Measure all that a recording shows of each IMU, or of those in `topics`. Keywords are those of `read`.

    `read(inputs, **calibrate(inputs).settings)` applies the result.
    """
    with warning_of_remarks() as remarks:
        return find_calibration(request_of_keywords(inputs, options), remarks)


def find_calibration(request: Request, remarks: Remarks, on_progress: Progress | None = None) -> Calibration:
    """Fix each IMU's conventions by the audit, measure the rest, and check it again under the result."""
    passes = _Passes(request, remarks, on_progress or (lambda _: None))
    imus = passes.calibration.imus
    for number in range(_MOST_ROUNDS):
        checkup, readings = passes.check(keeps_readings=True)
        if not request.settings.topics:
            # A topic that has another's acceleration is no IMU of its own.
            parts = {report.subject.settings.accel_topic for report in checkup.topics}
            imus[:] = (imu for imu in imus if imu.topic not in parts)
        if number == _MOST_ROUNDS - 1 or not sum(_follow_advice(imu, checkup) for imu in imus):
            break
    if not any(_health_of(imu, checkup) for imu in imus):
        raise InputError(f"there is nothing to measure: {_TOO_SHORT}")
    counts = {imu.topic: len(readings[imu.topic]) for imu in imus}
    odometry = {topic: readings[topic] for topic in passes.odometry}
    newly_fused = [
        imu
        for imu in imus
        if _measure(imu, checkup, readings.pop(imu.topic), odometry, passes.part(0.1 / len(imus)))
    ]
    lasting: dict[str, list[Finding]] = {}
    if all(_only_rests(imu, counts[imu.topic]) for imu in imus):
        passes.shorten()
        lasting = {
            imu.topic: [each for each in _findings_of(imu, checkup) if each.code not in _FIXED_AT_REST]
            for imu in imus
        }
    checkup, _ = passes.check()
    # An IMU that had no orientation has a heading only now.
    for imu in newly_fused:
        if health := _health_of(imu, checkup):
            measure_world(imu, checkup.headings.get(imu.topic), health)
    if any("world_rpy_deg" in imu.measurements for imu in newly_fused):
        checkup, _ = passes.check()
    for imu in imus:
        of_all = lasting.get(imu.topic, [])
        found = [each for each in _findings_of(imu, checkup) if all(each.code != o.code for o in of_all)]
        imu.remaining = worst_first(each for each in of_all + found if each.needs_action)
    remarks.notes += passes.notes
    return passes.calibration


class _Passes:
    """Checks of the recording, each under the settings that have been found so far."""

    def __init__(self, request: Request, remarks: Remarks, on_progress: Progress) -> None:
        self._request, self._remarks, self._on_progress, self._done = request, remarks, on_progress, 0.0
        self.notes: list[str] = []
        """Of the latest pass."""
        if request.settings.relative_to or request.relative_paths:
            raise SettingsError("calibrate takes no reference: to measure against one, use align")
        with open_run(request, Remarks(), any_topic=True) as run:
            run.require_times("calibrate")
            every = run.catalog.with_quaternions(run.settings, [])
            kinds = {topic: source.kind for topic, source in (every | run.sources).items() if not source.many}
            imus = [topic for topic in run.sources if kinds.get(topic) is Kind.IMU]
            others = [topic for topic, kind in kinds.items() if kind is Kind.IMU]
            if not (imus or request.settings.topics):
                imus = others  # A flight log's IMU is not among the topics that are read by default.
            if not imus:
                advice = f"--topic can be {listed(others)}" if others else "the recording has none"
                raise InputError(f"calibrate needs an IMU with its gyro and accelerometer, and {advice}")
            self.odometry = [topic for topic, kind in kinds.items() if kind is Kind.ODOMETRY]
            self.calibration = Calibration(
                [
                    ImuCalibration(topic, settings=_given(run.settings.for_topic(topic), True))
                    for topic in imus
                ],
                _given(run.settings, False),
            )

    def part(self, share: float) -> Progress:
        """The progress of the next piece of work. It slows down if more passes follow than usual."""
        start, share = self._done, min(share, 0.9 * (1 - self._done))
        self._done += share
        return lambda fraction: self._on_progress(start + share * fraction)

    def shorten(self) -> None:
        self._request = replace(self._request, end=(self._request.start or 0) + _RECHECKED_S)

    def check(self, *, keeps_readings: bool = False) -> tuple[Checkup, dict[str, Readings]]:
        keywords = self.calibration.settings
        keywords |= {"topics": [*keywords["topics"], *self.odometry], "output_convention": "enu_flu"}
        request, remarks = replace(self._request, settings=from_keywords(keywords)), Remarks()
        readings: defaultdict[str, Readings] = defaultdict(Readings)
        try:
            if not keeps_readings:
                return check(request, remarks, self.part(0.45)), readings
            want = Want.RPY | Want.QUAT
            return check(
                request, remarks, self.part(0.45), lambda b, _: readings[b.topic].add(b), want
            ), readings
        finally:
            self._remarks.damage += remarks.damage
            self.notes = remarks.notes


def _given(settings: object, per_topic: bool) -> dict[str, Any]:
    """Those of the node's settings that are not at their defaults."""
    values = ((each, getattr(settings, name)) for name, each in DECLARATIONS.items())
    return {
        each.name: list(value) if isinstance(value, tuple) else value
        for each, value in values
        if each.per_topic == per_topic and each.node and value != each.default
        if each.name not in ("topics", "tf_pairs")
    }


def _only_rests(imu: ImuCalibration, samples: int) -> bool:
    seconds = imu.allan.get("seconds", 0)
    return bool(seconds > 2 * _RECHECKED_S and seconds * imu.rate_hz > 0.95 * samples)


def _findings_of(imu: ImuCalibration, checkup: Checkup) -> Iterable[Finding]:
    return next(report for report in checkup.topics if report.subject.topic == imu.topic).status.findings


def _health_of(imu: ImuCalibration, checkup: Checkup) -> StreamHealth | None:
    """One IMU's health in a check, or None if the audit could measure nothing."""
    stream = next(report for report in checkup.topics if report.subject.topic == imu.topic).streams.get(None)
    return stream.health if stream and stream.health.audit and stream.health.audit.measured else None


def _follow_advice(imu: ImuCalibration, checkup: Checkup) -> bool:
    health = _health_of(imu, checkup)
    return bool(
        health and follow_advice(imu, _findings_of(imu, checkup), health, checkup.headings.get(imu.topic))
    )


def _measure(
    imu: ImuCalibration,
    checkup: Checkup,
    readings: Readings,
    odometry: dict[str, Readings],
    on_progress: Progress,
) -> bool:
    """Measure one IMU's settings. Gives True if it set `fuse`."""
    health, heading = _health_of(imu, checkup), checkup.headings.get(imu.topic)
    if not (health and readings.rate_hz and readings.inertial.size):
        imu.left_out["everything"] = _TOO_SHORT
        return False
    imu.rate_hz, settings = readings.rate_hz, health.subject.settings
    if settings.accel_topic:
        imu.settings["accel_topic"] = settings.accel_topic
    has_iron = measure_iron(imu, readings, health)
    for each in _findings_of(imu, checkup):
        if each.code in _MISREADINGS and each.level == Level.ERROR:
            imu.left_out["all that depends on the axes and units"] = f"settle the error [{each.code}] first"
            return False
    measure_inertial(imu, readings, health, heading, on_progress)
    measure_mount(imu, heading, health.subject)
    measure_time_offset(imu, readings, health, odometry)
    if health.has_orientation and not (settings.fuse and has_iron):
        measure_world(imu, heading, health)
        return False
    if not find_spec("vqf"):
        imu.left_out["fuse"] = "the IMU has no orientation, and estimating one needs vqf: run pip install vqf"
        return False
    imu.set("fuse", True, remark="the IMU has no orientation of its own")
    return True
