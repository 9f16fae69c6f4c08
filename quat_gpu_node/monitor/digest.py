"""A recording's streams, of any length, reduced to what a report can hold."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Batch, Frames
from quat_gpu_node.health.measure import episodes
from quat_gpu_node.monitor.rows import DROPOUT_SECONDS, Plotter
from quat_gpu_node.monitor.scene import Angles, Episode
from quat_gpu_node.monitor.thinning import Thinner
from quat_gpu_node.timeline.axis import LOG_CLOCK, Arrivals, Clock, Placement
from quat_gpu_node.timeline.live_axis import LiveAxis

MOST_ROWS = 140_000
"""Of all streams together: 7 MB in the file."""
MOST_EPISODES = 100
"""The latest of each kind that are listed for a stream."""
_MOST_STREAMS = 1000
_MOST_WITH_FRAME_PAIRS = 100

Key = tuple[str, Frames | None]


class StreamDigest:
    def __init__(self, first: Batch, dropout_seconds: float) -> None:
        self.first_ns = int(first.samples.log_time_ns[0])
        self._plotter = Plotter(LiveAxis(self.first_ns), dropout_seconds)
        self.thinner, self.arrivals = Thinner(), Arrivals()
        self.angles = Angles.of(first)
        self.frame = first.samples.frames_of(0).frame_id
        self.timeless = not first.samples.time_ns.any()
        """It is a table without times, so each row is drawn as one second."""
        self.has_orientation = False
        self._last_flags = np.uint8(0)
        self._starts: dict[str, deque[float]] = {kind: deque(maxlen=MOST_EPISODES) for kind in episodes.KINDS}

    def add(self, batch: Batch) -> None:
        if self.timeless:
            ticks_ns = (self.thinner.total + np.arange(len(batch))) * NS_PER_SECOND
            batch = replace(batch, samples=replace(batch.samples, stamp_ns=ticks_ns, log_time_ns=ticks_ns))
        rows = self._plotter.rows(batch)
        self.thinner.add(rows)
        self.arrivals.add(rows["time"], batch.samples)
        if batch.lock_marks:
            self.has_orientation = True
            self._note_starts(rows["time"][batch.usable_rows()], batch.result.flags[batch.usable_rows()])

    def placed(self, found: Sequence[episodes.Episode], placement: Placement) -> list[Episode]:
        """The latest episodes, on the plots' time axis. A stamp would not place one, as stamps can repeat."""
        placed = []
        for kind, starts in self._starts.items():
            of_kind = (episode for episode in reversed(found) if episode.kind == kind)
            for own_start, episode in zip(reversed(starts), of_kind, strict=False):
                seconds = episode.samples - 1 if self.timeless else episode.seconds
                start, end = placement.of_seconds(np.array([own_start, own_start + seconds])).tolist()
                placed.append(
                    Episode(kind == "gimbal_lock", start, end - start, np.radians(episode.closest_deg))
                )
        return placed

    def _note_starts(self, times: Array, flags: Array) -> None:
        raised = flags & ~np.append(self._last_flags, flags[:-1])
        for kind, (bit, *_) in episodes.KINDS.items():
            self._starts[kind] += times[raised & bit != 0][-MOST_EPISODES:].tolist()
        self._last_flags = flags[-1]


class Digest:
    """Memory stays bounded, as the stream that holds the most rows is thinned whenever there are too many."""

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
            self.streams[key] = StreamDigest(batch, dropout_seconds)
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
        thinners = [stream.thinner for stream in self.streams.values()]
        while sum(thinner.kept for thinner in thinners) > most:
            max(thinners, key=lambda thinner: thinner.kept).coarsen()
