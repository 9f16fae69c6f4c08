"""Gathers an IMU's evidence as its samples come, and gives the findings that follow from it."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from quat_gpu_node.batch import Array, Source
from quat_gpu_node.compute.device import Device
from quat_gpu_node.health import findings
from quat_gpu_node.health.counters import Tally
from quat_gpu_node.health.imu.convention import Evidence, Verdict, judge, of_verdict
from quat_gpu_node.health.imu.explanations import Explanation, listed
from quat_gpu_node.health.imu.fields import Fields
from quat_gpu_node.health.imu.fit import FEWEST_WINDOWS
from quat_gpu_node.health.imu.interpretations import Interpretation
from quat_gpu_node.health.imu.rest import Drift, Stillness, mark_frozen
from quat_gpu_node.health.imu.sensors import NAMES, Outages, Sensors, dead_sensors, of_outages, works
from quat_gpu_node.health.imu.strapdown import TO_CHECK, Segments, Strapdown, fit_strapdown, of_strapdown
from quat_gpu_node.health.imu.windows import WINDOW, Gatherer, History
from quat_gpu_node.health.jumps import FASTEST_GYRO
from quat_gpu_node.health.status import Finding, Level
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.axis import Placement

_KEPT_LIVE, _KEPT_OF_A_RECORDING = 30, 400
"""Windows. Live they are few, so that the verdict follows a driver that was fixed."""
_JUDGED_EVERY = 28
"""Live, once the history is full, the fits are made again after this many windows."""
_SHORTEST_PART, _MOST_PARTS = 25, 6
"""Of a recording's windows, which are also judged in parts."""
_DRIFT_ESTIMATES = 10_000
_ORIENTATION_MOVED, _GYRO_MOVED = math.radians(3), math.radians(15)
_OFF_GRAVITY_DEG = 20.0
_SPINNING = math.radians(300)


class ImuCheck:
    def __init__(self, topic: str, source: Source, settings: Settings, device: Device, *, live: bool) -> None:
        self._topic, self._settings, self._device, self._live = topic, settings, device, live
        order = source.order if settings.order == "auto" else settings.order
        self.own = Explanation(Interpretation(order, settings.invert), settings.convention == "ned_frd")
        self.is_as_published = self.own == Explanation(Interpretation("xyzw", invert=False))
        self.fields, self._is_message = Fields(), source.is_message
        self.verdict = Verdict()
        self._up = _up(settings.world_rpy_deg, self.own.z_down)
        self._gatherer, self._stillness = Gatherer(), Stillness()
        self._outages = Outages(is_fused=settings.fuse)
        size = _KEPT_LIVE if live else _KEPT_OF_A_RECORDING
        # Apart, so that a long rest does not push out what the gyro showed.
        self._all, self._turning = (History(size, WINDOW, live=live) for _ in range(2))
        self._segments, self._strapdown = Segments(live=live), Strapdown()
        self._drift = Drift(device, self.own.interpretation, 1 if live else _DRIFT_ESTIMATES)
        self._events = [Tally(), Tally()]
        """Live, those of the last two sets of windows, however slowly those come."""
        self._lasting = Tally()
        """Live, each of those since it began."""
        self._windows = self._judged_windows = 0
        self._has_news = True
        self._of_windows: list[Finding] = []
        self._of_sensors: list[Finding] = []
        self._values: dict[str, float] = {}
        self._races = self._is_false_quaternion = False
        self._is_awaited = False
        """Whether to judge at once: the samples have ended, or the first turns have come."""
        self._unchecked = "nothing was checked yet: that takes 3 s of samples at 4 Hz or more"

    def add(self, columns: Array) -> None:
        """Take samples that `Jumps` has judged."""
        self._keep(self._gatherer.add(columns, self._events[-1]))

    def finish(self) -> None:
        self._keep(self._gatherer.finish(self._events[-1]))
        self._is_awaited = self._has_news = True

    def findings(
        self, recent: Tally, node_name: str, placement: Placement | None, *, is_false_quaternion: bool
    ) -> list[Finding]:
        """Those that are not merely the effect of another. A false quaternion is a placeholder, or angles."""
        if is_false_quaternion != self._is_false_quaternion:
            self._is_false_quaternion, self._judged_windows, self._has_news = is_false_quaternion, 0, True
        if self._has_news or any(events.worst for events in self._events):
            is_due = (
                self._judged_windows < _KEPT_LIVE or self._windows >= self._judged_windows + _JUDGED_EVERY
            )
            if is_due or self._is_awaited:
                self._judge()
            self._is_awaited = False
            self._has_news, self._of_windows = False, list(self._findings(node_name, placement))
            if not (self._live or any(item.level == Level.ERROR for item in self._of_windows)):
                self._of_windows += self._of_parts(placement)
        return [*self._of_windows, *(self.fields.findings(recent) if self._is_message else ())]

    def values(self) -> dict[str, object]:
        """Call `findings` first."""
        drift = {} if self._drift.deg_per_min is None else {"drift_deg_per_min": self._drift.deg_per_min}
        state = "wrong" if self._races else self.verdict.state(self.own)
        return {"convention": state, **self.verdict.numbers, **drift, **self._values}

    def suspects_if(self, *, heading_is_right: bool) -> tuple[Explanation, ...]:
        """Those of the verdict's that remain once another stream has shown which way the body turned."""
        return tuple(
            suspect
            for suspect in self.verdict.suspects
            if suspect.reverses_yaw(self.own) in (None, not heading_is_right)
        )

    def _keep(self, windows: Array | None) -> None:
        if windows is None:
            return
        mark_frozen(windows, self._events[-1])
        gyro = windows["gyro_rate"]
        moved = (windows["quat_rate"] > _ORIENTATION_MOVED) | ((gyro > _GYRO_MOVED) & (gyro < FASTEST_GYRO))
        if self._settings.fuse:
            # An estimate follows a dead or biased gyro, so it cannot show how the sensor moved.
            windows["quat_rate"] = 0
        self._stillness.mark(windows)
        self._outages.add(windows, self._events[-1])
        self._drift.add(windows)
        self._all.add(windows)
        self._segments.add(windows)
        if (turning := (moved & windows["oriented"] & ~windows["frozen"]) | windows["races"]).any():
            self._turning.add(windows[turning])
            self._is_awaited |= not (self.verdict.has_turned or self._races)
        self._windows += len(windows)
        self._has_news = True
        if self._live:
            self._events[-1].mark_seen(float(windows["start_s"][-1]) + 1)
            self._lasting.add(self._events[-1])
            self._events = [*self._events[-2:], Tally()]
            for ended in self._lasting.worst.keys() - self._recent_events().worst.keys():
                del self._lasting.sums[ended], self._lasting.worst[ended]

    def _recent_events(self) -> Tally:
        events = Tally()
        for each in self._events:
            events.add(each)
        return events

    def _judge(self) -> None:
        if self._windows == self._judged_windows or self._windows < FEWEST_WINDOWS:
            return
        self._judged_windows, self._has_news = self._windows, True
        windows, dead = self._all.windows, set(dead_sensors(self._recent_events()))
        is_oriented = bool((windows["oriented"] | windows["races"]).any()) and not self._is_false_quaternion
        with np.errstate(all="ignore"):
            sensors = Sensors(windows, dead, is_fused=self._settings.fuse)
            self.verdict = self._verdict(sensors, dead) if is_oriented else Verdict()
            had = any(item.code == "gravity_removed" for item in self._of_sensors)
            if sensors.has_lost_gravity(self.verdict, had=had):
                sensors.lacks_gravity = True
                self.verdict = self._verdict(sensors, dead)
            lacking = [not sensors.has_gyro.any(), not sensors.has_accel.any() or sensors.lacks_gravity]
            # The orientation is the better reference for the gyro, if the two can be made to agree.
            needs_gravity = self.verdict.gyro_scale is None and not (any(lacking) or dead)
            self._strapdown = (
                fit_strapdown(self._segments.integrals, sensors.rest_bias) if needs_gravity else Strapdown()
            )
            self._of_sensors, self._values = sensors.judge(
                self.verdict, self._strapdown, self.fields.deviations
            )
        is_reference = is_oriented and not (self._races or self._settings.fuse)
        self._unchecked = self._why_unchecked(lacking, has_reference=is_reference)

    def _fit(self, sensors: Sensors, dead: set[str], windows: Array, turning: Array) -> Verdict:
        oriented = windows["oriented"] & ~windows["frozen"]
        evidence = Evidence(
            turning[works(turning, "gyro", dead) & turning["oriented"]],
            sensors.rest_bias,
            windows[oriented & sensors.has_accel & (not sensors.lacks_gravity)],
            sensors.gravity,
            self._up,
        )
        verdict = judge(self._device, evidence, self.own, self._settings.gravity_tolerance_deg, self.verdict)
        if self._settings.fuse:
            # An estimate that disagrees with its own readings shows a fault, but it has no convention.
            level = verdict.level if verdict.suspects else verdict.unexplained
            return Verdict(verdict.numbers, verdict.numbers, unexplained=level)
        return verdict

    def _verdict(self, sensors: Sensors, dead: set[str]) -> Verdict:
        windows, turning = self._all.windows, self._turning.windows
        verdict = self._fit(sensors, dead, windows, turning)
        if self._settings.fuse:
            return verdict
        # A gyro that is 57 times too small looks the same, but then the orientation fits gravity.
        self._races = int(np.count_nonzero(turning["races"])) > max(FEWEST_WINDOWS, len(turning) / 2)
        is_tilted = verdict.numbers.get("gravity_error_deg", 0) > _OFF_GRAVITY_DEG
        self._races &= is_tilted or verdict.gyro_scale is None
        # The gyro may be dead, or in degrees too. Then it shows by spinning while gravity says otherwise.
        # Beside a slow gyro, nothing but jumps is more likely to be a second publisher.
        is_slow = sensors.has_gyro & (windows["gyro_rate"] < _SPINNING / 4)
        spins = (windows["quat_rate"] > _SPINNING) & (windows["oriented"] | windows["races"] | ~is_slow)
        if is_tilted and verdict.unexplained:
            self._races |= int(np.count_nonzero(spins)) > max(FEWEST_WINDOWS, len(windows) / 4)
        return Verdict(verdict.numbers) if self._races else verdict

    def _of_parts(self, placement: Placement | None) -> Iterator[Finding]:
        """Medians over a whole recording miss a fault that starts late, or that comes and goes."""
        windows, turning = self._all.windows, self._turning.windows
        count = min(len(windows) // _SHORTEST_PART, _MOST_PARTS)
        for part in np.array_split(windows, count) if count > 1 else ():
            span = part["start_s"][[0, -1]] + (0, 1)
            turns = turning[(turning["start_s"] >= span[0]) & (turning["start_s"] < span[1])]
            with np.errstate(all="ignore"):
                sensors = Sensors(part, set(), is_fused=self._settings.fuse)
                verdict = Verdict() if self._is_false_quaternion else self._fit(sensors, set(), part, turns)
                found, _ = sensors.judge(verdict, Strapdown(), self.fields.deviations)
            found += of_verdict(verdict, self.own, self._topic, "")
            if codes := [item.code for item in found if item.level == Level.ERROR]:
                start, end = (placement.of_seconds(span) if placement else span).tolist()
                message = (
                    f"from {start:.0f} s to {end:.0f} s the audit finds {listed(codes)}, although the "
                    f"whole recording does not show it: check with --start {start:.0f} --end {end:.0f}"
                )
                yield Finding(Level.ERROR, "intermittent", message, {"at_s": start, "seconds": end - start})
                return

    def _why_unchecked(self, lacking: list[bool], *, has_reference: bool) -> str:
        verdict, strapdown, reasons = self.verdict, self._strapdown, []
        if names := [name for name, lacks in zip(NAMES.values(), lacking, strict=True) if lacks]:
            which = "the orientation" if has_reference else "the axes"
            reasons.append(f"{which} against the {' and the '.join(names)}, as there are no usable readings")
        if not has_reference:
            parts = [*strapdown.open_axes, *["scale"] * (strapdown.scale is None)]
            if parts and not (names or strapdown.is_alarm):
                reasons.append(f"the gyro's {listed(parts)} against gravity ({TO_CHECK})")
        elif not lacking[0]:
            if not verdict.has_turned:
                reasons.append(
                    "the gyro's axes and scale, and the direction of yaw (turn it by 30° over 3 s)"
                )
            elif verdict.unturned_axes and not verdict.is_alarm:
                axes = " and ".join(verdict.unturned_axes)
                reasons.append(
                    f"the {axes} of the gyro and of the orientation (rotate it by 30° about {axes})"
                )
        unknown = {"gyro_bias_deg_s": "the gyro's bias", "gravity_m_s2": "the accelerometer's scale"}
        for (value, words), lacks in zip(unknown.items(), lacking, strict=True):
            if not (lacks or value in self._values):
                reasons.append(f"{words} (keep it still for 3 s)")
        return f"not checked: {'; '.join(reasons)}" if reasons else ""

    def _findings(self, node_name: str, placement: Placement | None) -> Iterator[Finding]:
        verdict, events = self.verdict, self._recent_events().placed(placement)
        is_named = verdict.state(self.own) == "wrong"
        # Noise in degrees looks like a turn, and so does a gyro that is stuck.
        is_misread = (verdict.gyro_scale or self._strapdown.scale or 1) > 2 or "gyro" in dead_sensors(events)
        frozen = [] if is_misread else list(findings.of_freezing(events))
        yield from frozen
        has_wrong_gyro = self._strapdown.is_alarm or any(
            item.code == "gyro_scale" for item in self._of_sensors
        )
        misleads_fusion = self._settings.fuse and has_wrong_gyro
        if self._races:
            message = (
                "the orientation turns far faster than the sensor does: "
                "the driver builds the quaternion from degrees, where it must use radians"
            )
            yield Finding(Level.ERROR, "degrees_as_radians", message)
        elif is_named or not (frozen or misleads_fusion):
            yield from of_verdict(verdict, self.own, self._topic, node_name)
        yield from of_strapdown(self._strapdown)
        yield from of_outages(
            events, self._lasting if self._live else events, self._topic, self.fields.unreported
        )
        yield from self._of_sensors
        if not (verdict.is_alarm or self._races):
            yield from findings.of_drift(self._drift.deg_per_min, self._settings.drift_deg_per_min)
        if self._unchecked:
            yield Finding(Level.OK, "unchecked", self._unchecked)


def _up(world_rpy_deg: tuple[float, float, float], z_down: bool) -> Array:
    """The output's +Z, in the input's world frame."""
    roll, pitch, _ = map(math.radians, world_rpy_deg)
    east, north, up = -math.sin(pitch), math.cos(pitch) * math.sin(roll), math.cos(pitch) * math.cos(roll)
    return np.array((north, east, -up) if z_down else (east, north, up))
