"""Whether the topics that complete an IMU, `accel_topic` and `mag_topic`, are heard in time."""

from __future__ import annotations

from collections import ChainMap, deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Samples
from quat_gpu_node.finding import Finding, finding
from quat_gpu_node.settings import Settings


class Companions:
    def __init__(self, settings: Settings, reports: int | None) -> None:
        """`reports` is for how many an event is shown in the node, and None for a recording."""
        self._stale_seconds, self._is_live = settings.stale_seconds, bool(reports)
        topics = {"accel": settings.accel_topic, "mag": settings.mag_topic}
        self._topics = {vector: topic for vector, topic in topics.items() if topic}
        self._silent_s = dict.fromkeys(self._topics, 0.0)
        """In the node, of the present silence. In a recording, of them all."""
        self._late_s = dict.fromkeys(self._topics, 0.0)
        """The age of the samples that came too late to be used, since the last report."""
        self._recent: deque[dict[str, Finding]] = deque(maxlen=(reports or 0) + 1)
        """The silences of the latest reports. They are shown for as long as the invalid samples are."""
        self._last_ns: int | None = None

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
            if self._is_live and is_heard[vector].any():
                self._silent_s[vector] = float(steps[np.flatnonzero(is_heard[vector])[-1] + 1 :].sum())
            else:
                self._silent_s[vector] += float(steps[~is_heard[vector]].sum())
            if (age := extras.get(f"{vector}_age")) is not None:
                # In a silence, the latest sample ages by each whole step.
                is_late = ~is_heard[vector][1:] & (age[1:] > 0) & (age[1:] < age[:-1] + steps[1:] / 2)
                self._late_s[vector] = float(age[1:][is_late].max(initial=self._late_s[vector]))

    def findings(self) -> Iterable[Finding]:
        """Call it once for each report."""
        self._recent.append(dict(self._of_silence()))
        return ChainMap(*reversed(self._recent)).values()

    def _of_silence(self) -> Iterator[tuple[str, Finding]]:
        for vector, topic in self._topics.items():
            late_s, self._late_s[vector] = self._late_s[vector], 0.0
            if late_s:
                yield vector, finding(f"{vector}_silent", "late", topic=topic, late_s=late_s)
            elif self._silent_s[vector] > self._stale_seconds:
                yield vector, finding(f"{vector}_silent", topic=topic, seconds=self._silent_s[vector])
