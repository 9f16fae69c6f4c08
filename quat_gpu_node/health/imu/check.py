"""Gathers an IMU's evidence as its samples come, and gives the findings that follow from it."""

from __future__ import annotations

import math

import numpy as np

from quat_gpu_node.batch import Array, Source
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health import findings
from quat_gpu_node.health.counters import Tally
from quat_gpu_node.health.imu.convention import Verdict, judge
from quat_gpu_node.health.imu.evidence import Evidence
from quat_gpu_node.health.imu.explanations import Explanation
from quat_gpu_node.health.imu.interpretations import Interpretation
from quat_gpu_node.health.imu.rest import Drift, frozen_windows
from quat_gpu_node.health.imu.windows import Gatherer, Windows
from quat_gpu_node.health.status import Finding
from quat_gpu_node.settings import Settings

_LIVE_FADING = 1 - 1 / 30
"""Live, the verdict rests on about the last 30 s of evidence, so that it follows a driver that was fixed."""
_DRIFT_ESTIMATES = 10_000


class ImuCheck:
    def __init__(self, topic: str, source: Source, settings: Settings, device: Device, *, live: bool) -> None:
        self._topic, self._settings = topic, settings
        order = source.order if settings.order == "auto" else settings.order
        self._own = Explanation(
            Interpretation(order, settings.invert), z_down=settings.convention == "ned_frd"
        )
        up = _up(settings.world_rpy_deg, self._own.z_down)
        self._evidence = Evidence(device, self._own.interpretation, up, _LIVE_FADING if live else 1.0)
        self._gatherer = Gatherer()
        self._verdict, self._has_news = Verdict(), False
        self._frozen: list[Finding] = []
        self._still_frozen = False
        self._drift = Drift(1 if live else _DRIFT_ESTIMATES)

    def add(self, columns: Array, tally: Tally) -> None:
        """Take samples that `Jumps` has judged."""
        self._score(self._gatherer.add(columns), tally)

    def finish(self, tally: Tally) -> None:
        self._score(self._gatherer.finish(), tally)

    def findings(self, recent: Tally) -> list[Finding]:
        """Those that are not merely the effect of another."""
        verdict = self._judged()
        # In slow playback, the next windows may take longer than a tally stays recent.
        self._frozen = list(findings.of_freezing(recent)) or (self._frozen if self._still_frozen else [])
        found = [] if verdict.names("gyro_in_degrees") else [*self._frozen]
        if verdict.finding and (verdict.state == "wrong" or not found):
            found.append(verdict.finding)
        if not verdict.is_alarm:
            found += findings.of_drift(self._drift.deg_per_min, self._settings.drift_deg_per_min)
        return found

    def values(self) -> dict[str, object]:
        verdict, drift = self._judged(), self._drift.deg_per_min
        return {"convention": verdict.state, **verdict.numbers} | (
            {} if drift is None else {"drift_deg_per_min": drift}
        )

    def _judged(self) -> Verdict:
        if self._has_news:
            tolerance_deg, self._has_news = self._settings.gravity_tolerance_deg, False
            with np.errstate(all="ignore"):
                self._verdict = judge(self._topic, self._evidence, self._own, tolerance_deg, self._verdict)
        return self._verdict

    def _score(self, windows: Windows | None, tally: Tally) -> None:
        if windows:
            frozen = frozen_windows(windows, tally)
            self._drift.add(windows, self._evidence.add(windows, frozen))
            self._has_news, self._still_frozen = True, bool(frozen[-1])


def _up(world_rpy_deg: tuple[float, float, float], z_down: bool) -> Array:
    """The output's +Z, in the input's world frame."""
    roll, pitch, _ = map(math.radians, world_rpy_deg)
    east, north, up = -math.sin(pitch), math.cos(pitch) * math.sin(roll), math.cos(pitch) * math.cos(roll)
    return np.array((north, east, -up) if z_down else (east, north, up))
