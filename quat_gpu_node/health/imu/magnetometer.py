"""Whether an IMU's companion topics are heard, and whether its magnetic field can give a heading."""

from __future__ import annotations

import math
from collections import ChainMap, deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Samples
from quat_gpu_node.estimators.iron import fit_iron
from quat_gpu_node.health.catalog import finding
from quat_gpu_node.health.imu.explanations import axes_in_words
from quat_gpu_node.health.imu.fit import ALL_AXES, MATRICES
from quat_gpu_node.health.imu.remedies import turning_the_field, undoing_in_the_field
from quat_gpu_node.health.imu.windows import lengths
from quat_gpu_node.health.role import Subject
from quat_gpu_node.health.status import Advice, Finding
from quat_gpu_node.health.thresholds import LIMITS

_STEP_S = 0.1
"""One reading is kept for each step of this length."""
_FIELD, _FORCE, _TURN, _SECONDS = slice(0, 3), slice(3, 6), slice(6, 9), 9
"""A kept reading's columns. The turn and the seconds are those since the reading before."""
_LIVE_READINGS, _MOST_READINGS, _MOST_FITTED = 1200, 40_000, 1000
_RECENT_READINGS, _FITTED_EVERY = 50, 100
_LARGEST_STEP = 0.7
"""Radians. A larger turn between two readings is not small enough to be linear."""
_AS_GOOD, _CLEARLY_WORSE = 1.3, 2.0
"""Ratios of two fits' misses."""
_LARGEST_MISS = 0.6
"""As a share of how much the field changes."""


class Companions:
    def __init__(self, subject: Subject) -> None:
        self._subject, settings = subject, subject.settings
        topics = {"accel": settings.accel_topic, "mag": settings.mag_topic}
        self._topics = {vector: topic for vector, topic in topics.items() if topic}
        self._silent_s = dict.fromkeys(self._topics, 0.0)
        """In the node, of the present silence. In a recording, of them all."""
        self._late_s = dict.fromkeys(self._topics, 0.0)
        """The age of the samples that came too late to be used, since the last report."""
        self._recent: deque[dict[str, Finding]] = deque(maxlen=(subject.lookback.reports or 0) + 1)
        """The silences of the latest reports. They are shown for as long as the invalid samples are."""
        self._last_ns: int | None = None
        self._totals, self._at_last_reading = np.zeros(4), np.zeros(4)
        """The gyro's integral and the seconds."""
        self._readings = np.empty((0, 10))
        self._unfitted, self._fitted = 0, list[Finding]()

    def add(self, samples: Samples) -> None:
        time_ns, extras = samples.time_ns, samples.extras
        steps = np.diff(time_ns, prepend=self._last_ns or time_ns[0]) / NS_PER_SECOND
        steps, self._last_ns = np.where((steps > 0) & (steps < 1), steps, 0), int(time_ns[-1])
        field = extras.get("mag", np.full((len(samples), 3), np.nan))
        is_heard: dict[str, Any] = {
            "mag": np.isfinite(field).all(axis=1),
            "accel": extras["accel"].any(axis=1),
        }
        if "accel_marker" in extras:
            is_heard["accel"] &= extras["accel_marker"] != -1
        for vector in self._topics:
            if self._subject.lookback.is_live and is_heard[vector].any():
                self._silent_s[vector] = float(steps[np.flatnonzero(is_heard[vector])[-1] + 1 :].sum())
            else:
                self._silent_s[vector] += float(steps[~is_heard[vector]].sum())
            if (age := extras.get(f"{vector}_age")) is not None:
                # In a silence, the latest sample ages by each whole step.
                is_late = ~is_heard[vector][1:] & (age[1:] > 0) & (age[1:] < age[:-1] + steps[1:] / 2)
                self._late_s[vector] = float(age[1:][is_late].max(initial=self._late_s[vector]))
        if "mag" in self._topics:
            self._keep(samples, field, steps, np.flatnonzero(is_heard["mag"]))

    def _keep(self, samples: Samples, field: Array, steps: Array, rows: Array) -> None:
        rates = np.column_stack((np.nan_to_num(samples.extras["gyro"]), np.ones(len(steps))))
        totals = self._totals + (rates * steps[:, None]).cumsum(axis=0)
        self._totals = totals[-1]
        # A held reading belongs to the moment when it was measured.
        then = (totals - rates * np.nan_to_num(samples.extras.get("mag_age", steps * 0))[:, None])[rows]
        slots = np.maximum.accumulate(np.append(self._at_last_reading[3], then[:, 3]) // _STEP_S)
        if len(new := np.flatnonzero(np.diff(slots))):
            since = np.diff(then[new], axis=0, prepend=[self._at_last_reading])
            kept = np.column_stack((field[rows[new]], samples.extras["accel"][rows[new]], since))
            self._at_last_reading, self._unfitted = then[new[-1]], self._unfitted + len(new)
            most = _LIVE_READINGS if self._subject.lookback.is_live else _MOST_READINGS
            self._readings = np.concatenate((self._readings, kept))[-most:]

    def findings(self, node_name: str, *, trusts_gyro: bool) -> Iterator[Finding]:
        subject = self._subject
        self._recent.append(dict(self._of_silence()))
        yield from ChainMap(*reversed(self._recent)).values()
        if self._unfitted >= (_FITTED_EVERY if subject.lookback.is_live else 1):
            with np.errstate(all="ignore"):
                self._unfitted, self._fitted = 0, [*self._of_axes(node_name)] if trusts_gyro else []
                self._fitted = self._fitted or [*self._of_iron(node_name)]
        yield from self._fitted or self._of_disturbance()

    def _of_silence(self) -> Iterator[tuple[str, Finding]]:
        for vector, topic in self._topics.items():
            late_s, self._late_s[vector] = self._late_s[vector], 0.0
            if late_s:
                yield vector, finding(f"{vector}_silent", "late", topic=topic, late_s=late_s)
            elif self._silent_s[vector] > self._subject.settings.stale_seconds:
                yield vector, finding(f"{vector}_silent", topic=topic, seconds=self._silent_s[vector])

    def _of_axes(self, node_name: str) -> Iterator[Finding]:
        """A steady field turns against the gyro: Δm = (m − iron) × turn. Its negative does too."""
        readings, angles = self._readings, lengths(self._readings[:, _TURN])
        rows = np.flatnonzero((angles > LIMITS.turning * _STEP_S) & (angles < _LARGEST_STEP))
        rows = rows[(rows > 0) & (readings[rows, _SECONDS] < 1.5)]
        if angles[rows].sum() < LIMITS.field_turn:
            return
        rows = rows[:: 1 + len(rows) // _MOST_FITTED]
        turns = readings[rows, _TURN]
        before, after = (np.einsum("ni,aij->anj", readings[at, _FIELD], MATRICES) for at in (rows - 1, rows))
        rests = (after - before + np.cross(turns, (before + after) / 2)).reshape(len(MATRICES), -1)
        design = np.cross(turns[:, None], np.eye(3)).transpose(0, 2, 1).reshape(-1, 3)
        irons = np.einsum("in,an->ai", np.linalg.pinv(design, rcond=0.02), rests)
        misses = np.linalg.norm(rests - np.einsum("ni,ai->an", design, irons), axis=1)
        change = np.linalg.norm(after[0] - before[0])
        rivals = np.flatnonzero(misses < _AS_GOOD * misses.min() + 0.05 * change)
        if (
            not (misses.min() < _LARGEST_MISS * change and misses[0] > _CLEARLY_WORSE * misses.min())
            or 0 in rivals
        ):
            return
        if len(rivals) > 2:
            yield finding("mag_axes", "undecided")
            return
        # North of the magnetic equator, the field points down.
        ups = np.einsum("ani,ni->a", after[rivals] - irons[rivals, None], readings[rows, _FORCE])
        north, south = (
            Advice.to_set(
                self._subject.topic,
                ("mag_axes",),
                f"the magnetometer's {axes_in_words(ALL_AXES[place])}",
                turning_the_field(self._subject.settings, ALL_AXES[place]),
            )
            for place in rivals[ups.argsort()]
        )
        remedy, other = north.how(self._subject.topic, node_name), south.settings.get("mag_axes", "")
        yield finding("mag_axes", advice=[north, south], cause=north.cause, remedy=remedy, other=other)

    def _of_iron(self, node_name: str) -> Iterator[Finding]:
        topic, up = self._subject.topic, np.nan_to_num(self._readings[:, _FORCE]).mean(axis=0)
        iron = fit_iron(self._readings[:, _FIELD], up if up.any() else None)
        if (
            iron
            and iron.heading_error > LIMITS.iron_error
            and iron.miss_before > _CLEARLY_WORSE * iron.miss_after
        ):
            settings = undoing_in_the_field(self._subject.settings, iron.matrix, iron.bias)
            advice = Advice.to_set(topic, ("iron",), "the magnetometer is not calibrated", settings)
            error_deg, remedy = math.degrees(iron.heading_error), advice.how(topic, node_name)
            yield finding("mag_uncalibrated", advice=[advice], error_deg=error_deg, remedy=remedy)

    def _of_disturbance(self) -> Iterator[Finding]:
        """By vqf's own limits, of the strength and of the dip. The dip shows only at rest."""
        readings = self._readings
        if not len(readings):
            return
        strengths, forces = lengths(readings[:, _FIELD]), lengths(readings[:, _FORCE])
        with np.errstate(all="ignore"):
            changes = np.abs(strengths / np.median(strengths) - 1)
            dips = np.arcsin((readings[:, _FIELD] * readings[:, _FORCE]).sum(axis=1) / strengths / forces)
            is_calm = lengths(readings[:, _TURN]) < LIMITS.moving * readings[:, _SECONDS]
            is_calm &= np.abs(forces / np.median(forces) - 1) < 0.01
        is_off = changes > LIMITS.field_share
        if is_calm.any():
            is_off |= is_calm & (np.abs(dips - np.median(dips[is_calm])) > LIMITS.field_dip)
        recent = slice(-_RECENT_READINGS if self._subject.lookback.is_live else 0, None)
        seconds = float(np.minimum(readings[recent, _SECONDS], 1)[is_off[recent]].sum())
        if seconds >= LIMITS.disturbed_s:
            yield finding("mag_disturbed", seconds=seconds, share=float(changes[recent].max()))
