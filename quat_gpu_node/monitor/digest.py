"""A recording's streams, of any length, reduced to what a report can hold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Batch, Frames
from quat_gpu_node.column_names import VECTOR_UNITS
from quat_gpu_node.monitor.events import Events
from quat_gpu_node.monitor.evidence import Evidence
from quat_gpu_node.monitor.rows import DROPOUT_SECONDS, ROW, Plotter
from quat_gpu_node.monitor.scene import Angles, Event, Rows
from quat_gpu_node.monitor.thinning import Thinner
from quat_gpu_node.timeline.axis import LOG_CLOCK, Arrivals, Clock, Placement
from quat_gpu_node.timeline.live_axis import LiveAxis

MOST_ROWS = 140_000
"""Of all streams together: 8.6 MB in the file. Their evidence counts too, by its size."""
_MOST_STREAMS = 1000
_MOST_WITH_FRAME_PAIRS = _MOST_WITH_EVIDENCE = 100

Key = tuple[str, Frames | None]


class StreamDigest:
    def __init__(self, first: Batch, dropout_seconds: float, *, with_evidence: bool) -> None:
        self.first_ns = int(first.samples.log_time_ns[0])
        self._plotter = Plotter(LiveAxis(self.first_ns), dropout_seconds)
        self.thinner, self.arrivals = Thinner(), Arrivals()
        self.angles = Angles.of(first)
        self.frame = first.samples.frames_of(0).frame_id
        self.timeless = not first.samples.time_ns.any()
        """It is a table without times, so each row is drawn as one second."""
        self.has_orientation = False
        self._events = Events(has_steps=not self.timeless)
        self._evidence = Evidence() if with_evidence and not self.angles.is_difference else None
        self.evidence: dict[str, Thinner] = {}

    def add(self, batch: Batch) -> None:
        if self.timeless:
            ticks_ns = (self.thinner.total + np.arange(len(batch))) * NS_PER_SECOND
            batch = replace(batch, samples=replace(batch.samples, stamp_ns=ticks_ns, log_time_ns=ticks_ns))
        rows = self._plotter.rows(batch)
        self.thinner.add(rows)
        self.arrivals.add(rows["time"], batch.samples)
        self._events.add(rows, self.angles)
        self.has_orientation |= bool(batch.lock_marks)
        if self._evidence and batch.samples.extras.keys() & VECTOR_UNITS:
            for name, new in self._evidence.rows(rows, batch.samples.extras, ned=self.angles.ned).items():
                self.evidence.setdefault(name, Thinner(new.dtype)).add(new)

    def placed_events(self, placement: Placement, without: Iterable[str]) -> list[Event]:
        """The events, except for the given kinds, on the plots' time axis."""
        events = self._events.listed(without)
        for event in events:
            times = np.array([event.start, event.end, event.at])
            event.start, event.end, event.at = placement.of_seconds(times).tolist()
        return events


def placed_rows(thinner: Thinner, placement: Placement) -> Rows:
    """The rows that were kept, on the plots' time axis."""
    rows = thinner.rows()
    rows["time"] = placement.of_seconds(rows["time"])
    return Rows(rows, thinner.total)


class Digest:
    """Gathers all streams in bounded memory, by thinning the longest whenever there are too many rows."""

    def __init__(self) -> None:
        self.streams: dict[Key, StreamDigest] = {}
        self.overfull = False

    def add(self, pair: Frames | None, batch: Batch, dropout_seconds: float = DROPOUT_SECONDS) -> None:
        """One stream's next rows, with their quaternions and angles."""
        key = batch.topic, pair
        if key not in self.streams:
            if len(self.streams) >= (_MOST_WITH_FRAME_PAIRS if pair else _MOST_STREAMS):
                self.overfull = True
                return
            self.streams[key] = StreamDigest(
                batch, dropout_seconds, with_evidence=len(self.streams) < _MOST_WITH_EVIDENCE
            )
        self.streams[key].add(batch)
        self._thin_to(2 * MOST_ROWS)

    def finish(self, zeros_ns: Mapping[str, int | None], clocks: Mapping[Key, Clock]) -> dict[Key, Placement]:
        """Thin for the last time, and say where each stream's times lie on the recording's axis."""
        self._thin_to(MOST_ROWS)
        placements = {}
        for key, stream in self.streams.items():
            zero_ns = stream.first_ns if zeros_ns[key[0]] is None else zeros_ns[key[0]]
            placements[key] = Placement(stream.arrivals, clocks.get(key, LOG_CLOCK), zero_ns or 0)
        return placements

    def _thin_to(self, most: int) -> None:
        thinners = [
            each for stream in self.streams.values() for each in (stream.thinner, *stream.evidence.values())
        ]
        while sum(thinner.kept_bytes for thinner in thinners) > most * ROW.itemsize:
            max(thinners, key=lambda thinner: thinner.kept_bytes).coarsen()
