"""One IMU's settings on trial: each is kept only if the recording is the better for it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from quat_gpu_node.calibration.allan import measure_allan
from quat_gpu_node.calibration.charts import charts_of
from quat_gpu_node.calibration.ekf import frame_for_the_filter
from quat_gpu_node.calibration.readings import Readings
from quat_gpu_node.calibration.result import ImuCalibration, plain
from quat_gpu_node.finding import Finding, Level, worst_first
from quat_gpu_node.health.status import Status
from quat_gpu_node.imu.settings import Evidence, LeftOut, Measured, propose

TOO_SHORT = "that takes 3 s of an IMU's stamped samples, at 2 Hz or more"
_OF_READINGS = {"order", "invert", "convention", "mag_axes"}
_OF_READINGS |= {f"{part}_{what}" for part in ("gyro", "accel") for what in ("axes", "scale", "bias")}
_SUSPECTS = (
    "world_rpy_deg",
    "mount_rpy_deg",
    "time_offset",
    "mag_bias",
    "accel_bias",
    "gyro_scale",
    "gyro_bias",
)
"""If the output gets worse, settings are dropped in this order."""
_OF_TRUE_ANGLES = {"gimbal_lock", "near_lock", "tilt"}
"""Findings that right angles may bring."""
_OTHER_CAUSES = {"jumps", "orientation_noise", "disagreement", "odometry_differs"}
_OUTPUT_NOISE = math.radians(3)


class Pass(NamedTuple):
    """One IMU in one reading of the recording."""

    status: Status
    evidence: Evidence | None
    """None while its readings do not mean what they should."""
    readings: Readings
    has_samples: bool

    @property
    def alarms(self) -> dict[str, Finding]:
        return {each.code: each for each in self.status.findings if each.level}

    @property
    def output_errors(self) -> tuple[float, float]:
        assert self.evidence
        settings = self.evidence.settings
        is_of_body = bool(settings.target_frame or any(settings.mount_rpy_deg))
        tilt, heading = self.readings.errors(self.evidence.drive, is_of_body)
        return tilt, math.nan if self.evidence.relative_because else heading


class Trial:
    """Give it each pass, which must be under `imu.changed`, until it asks for no more."""

    def __init__(self, imu: ImuCalibration, for_filter: bool) -> None:
        self.imu, self._for_filter = imu, for_filter
        self._best: Pass | None = None
        """The pass under the settings that are kept."""
        self._kept: list[Measured] = []
        self._trying: list[Measured] = []
        self._dropped: dict[str, str] = {}
        self._proof: dict[str, tuple[Measured, Evidence | None]] = {}

    def take(self, latest: Pass, *, is_last: bool) -> bool:
        """True if it needs another pass."""
        if not self._best:
            self._best, self.imu.found = latest, _needing_action(latest)
        elif self._trying and (why := self._objection(self._best, latest)):
            names = [each.name for each in self._trying]
            suspect = next((name for name in _SUSPECTS if name in names), names[0])
            self._dropped[suspect] = f"it was tried, but {why}"
            self._trying = [each for each in self._trying if each.name != suspect]
        elif self._trying:
            # The next pass shows these as already right, so this one has their evidence.
            shown = {"urdf_error", *(name for each in self._trying for name in each.changes)}
            for each in self._measure(self._best):
                if isinstance(each, Measured) and each.name in shown:
                    self._proof[each.name] = each, self._best.evidence
            self._best, self._kept, self._trying = latest, self._kept + self._trying, []
        if not self._trying:
            # A kept setting may be refined, since a second run under the file would do so.
            measured = (each for each in self._measure(self._best) if isinstance(each, Measured))
            self._trying = [each for each in measured if each.changes and each.name not in self._dropped]
        if is_last:
            self._trying = []
        changes = {name: value for each in self._kept + self._trying for name, value in each.changes.items()}
        self.imu.changed = {name: plain(value) for name, value in changes.items()}
        return bool(self._trying)

    def finish(self) -> None:
        imu, best = self.imu, self._best
        assert best
        latest = list(self._measure(best))
        proof = {each.name: (each, best.evidence) for each in latest if isinstance(each, Measured)}
        for measured, evidence in (proof | self._proof).values():
            imu.add(measured)
            if evidence and measured.bound is not None:
                imu.charts += charts_of(measured, evidence)
        left_out = {each.name: each.why for each in latest if isinstance(each, LeftOut)} | self._dropped
        imu.left_out = {name: why for name, why in left_out.items() if name not in imu.changed}
        imu.settings = {name: value for name, value in (imu.settings | imu.changed).items() if value != ""}
        imu.remaining = _needing_action(best)
        values: dict[str, Any] = best.status.values
        imu.heading, imu.rate_hz = values.get("heading", "unchecked"), values.get("rate_hz", 0.0)
        if best.evidence:
            imu.drive = best.evidence.drive
            measure_allan(imu, best.evidence.model, best.readings)

    def _measure(self, of: Pass) -> Iterator[Measured | LeftOut]:
        """First the axes and units, as `check` advises them. All else depends on those."""
        if not of.has_samples:
            yield LeftOut("everything", TOO_SHORT)
            return
        for found in worst_first(of.status.findings):
            changes = found.advice[0].settings if len(found.advice) == 1 else {}
            if found.level and changes and changes.keys() <= _OF_READINGS - self._dropped.keys():
                (first, value), *others = changes.items()
                yield Measured(first, value, remark=found.advice[0].cause, changes=changes)
                yield from (Measured(name, value, remark=found.advice[0].cause) for name, value in others)
                return
        if not of.evidence:
            codes = ", ".join(f"[{each.code}]" for each in worst_first(of.alarms.values()))
            why = f"settle {codes} first" if codes else "the gyro or the accelerometer gives too little"
            yield LeftOut("all that depends on the axes and units", why)
            return
        proposed = [*propose(of.evidence), *_fusion(of.evidence)]
        yield from proposed
        names_a_frame = any(
            isinstance(each, Measured) and "output_frame" in each.changes for each in proposed
        )
        if self._for_filter and not names_a_frame:
            yield from frame_for_the_filter(of.evidence)

    def _objection(self, before: Pass, after: Pass) -> str:
        """Why the settings on trial did not make the output better."""
        for found in before.alarms.values():
            if any(advice.settings == self._trying[0].changes for advice in found.advice):
                # Right readings may uncover other faults. Beside a mere warning, those may be its true cause.
                codes = {found.code} | (_OTHER_CAUSES if found.level < Level.ERROR else set())
                left = [each for each in _needing_action(after) if each.code in codes]
                left = [each for each in left if each.code != found.code or each.level >= found.level]
                return f"check then finds [{left[0].code}]" if left else ""
        if not after.evidence:
            return "the IMU's parts then disagree"
        if any(each.name == "fuse" for each in self._trying):
            return ""  # There was no output before.
        if new := after.alarms.keys() - before.alarms.keys() - _OF_TRUE_ANGLES:
            return f"check then finds [{min(new)}]"
        if (np.subtract(after.output_errors, before.output_errors) > _OUTPUT_NOISE).any():
            return "the output is then further from gravity or from the GPS course"
        return ""


def _fusion(evidence: Evidence) -> Iterator[Measured | LeftOut]:
    settings, magnetometer = evidence.settings, evidence.model.magnetometer
    if evidence.has_orientation or settings.fuse:
        return
    if not find_spec("vqf"):
        yield LeftOut("fuse", "the IMU has no orientation, and estimating one needs vqf: run pip install vqf")
        return
    changes: dict[str, object] = {"fuse": True}
    if settings.accel_topic:
        changes["accel_topic"] = settings.accel_topic
    if magnetometer and magnetometer.iron and not magnetometer.turns_otherwise:
        changes["mag_topic"] = settings.mag_topic or evidence.topic
    yield Measured("fuse", True, remark="the IMU has no orientation of its own", changes=changes)


def _needing_action(of: Pass) -> list[Finding]:
    return worst_first(each for each in of.status.findings if each.needs_action)
