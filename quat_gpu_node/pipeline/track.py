"""One topic's state in the pipeline."""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

from quat_gpu_node.columns import ALL_ROWS, Array, Batch, Frames, Rows, Samples, Source, Want
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import Device, Quaternion
from quat_gpu_node.pipeline.comparison import Agreement, Comparison
from quat_gpu_node.pipeline.composition import compose
from quat_gpu_node.pipeline.continuity import SignKeeper, Unwrapper
from quat_gpu_node.pipeline.frame_tree import FrameTree
from quat_gpu_node.pipeline.framing import Framing
from quat_gpu_node.pipeline.zeroing import Alignment, zero_of
from quat_gpu_node.settings import Settings

MAX_WAITING_ROWS = 10_000
MAX_STREAMS = 10_000
"""Trackers name a new frame for each object, so the frame pairs that are longest idle are forgotten."""
_TURN_THE_RESULT = (
    *("order", "invert", "convention", "mount_rpy_deg", "world_rpy_deg"),
    *("target_frame", "source_frame", "zero"),
)


@dataclass
class _Stream:
    signs: SignKeeper = field(default_factory=SignKeeper)
    turns: Unwrapper = field(default_factory=Unwrapper)


class Track:
    """A topic's settings, its zero, its rows that wait for TF, and what each of its streams last gave."""

    def __init__(self, topic: str, source: Source, settings: Settings, tree: FrameTree) -> None:
        self.topic, self.source, self.settings = topic, source, settings
        self.framing = Framing(source, settings, tree)
        self.comparison: Comparison | None = None
        self.agreement = Agreement()
        self.corrected_signs = SignKeeper()
        self.corrected_was_asked = False
        self.zeros: dict[Frames | None, Quaternion] = {}
        self.zero_at_first = settings.zero
        self.alignment = Alignment(source.stream_per_frame_pair)
        self.waiting: deque[Samples] = deque()
        self.waiting_rows = 0
        self.dropped = 0
        """Rows that left the full queue for TF, or were held for a comparison that ended."""
        self._streams: defaultdict[Frames | None, _Stream] = defaultdict(_Stream)
        self._latest: dict[Frames | None, Samples] = {}

    def change(self, settings: Settings, framing: Framing) -> bool:
        """Go on under new settings. True if they turn the result."""
        changed = {name for name in vars(settings) if getattr(settings, name) != getattr(self.settings, name)}
        self.settings, self.framing = settings, framing
        if turned := not changed.isdisjoint(_TURN_THE_RESULT):
            self.clear_zero()
            self.zero_at_first = settings.zero
        if changed & {"unwrap", "relative_to"}:
            self._streams.clear()
        if "relative_to" in changed:
            self.stop_comparing()
        return turned

    def stop_comparing(self) -> None:
        if self.comparison:
            self.dropped += self.comparison.abandon()
            self.comparison = None

    def admit(self, samples: Samples) -> Samples:
        """The rows whose mount is known. The others join the queue."""
        lacking = self.framing.lacks_mount(samples)
        if lacking is None:
            return samples
        self.waiting.append(samples.take(lacking))
        self.waiting_rows += len(self.waiting[-1])
        while self.waiting_rows > MAX_WAITING_ROWS and len(self.waiting) > 1:
            oldest, excess = self.waiting.popleft(), self.waiting_rows - MAX_WAITING_ROWS
            # Half a path is of no use.
            count = len(oldest) if self.source.many else min(excess, len(oldest))
            if count < len(oldest):
                self.waiting.appendleft(oldest.take(slice(count, None)))
            self.waiting_rows -= count
            self.dropped += count
        return samples.take(~lacking)

    def take_waiting(self) -> Samples:
        """Empty the queue, which must hold something."""
        samples = Samples.join(list(self.waiting))
        self.waiting.clear()
        self.waiting_rows = 0
        return samples

    def explain_waiting(self) -> str:
        """Why the latest rows wait for TF; empty if none do."""
        return self.framing.explain_lack(self.waiting[-1]) if self.waiting else ""

    def remember(self, batch: Batch) -> None:
        """Keep each stream's latest rows with an orientation, to zero on."""
        for pair, stream in batch.streams(self.source):
            if stream.lock_marks:
                self._latest.pop(pair, None)
                self._latest[pair] = stream.samples
        while len(self._latest) > MAX_STREAMS:
            idlest = next(iter(self._latest))
            for state in (self._latest, self._streams, self.zeros, self.alignment.turns):
                state.pop(idlest, None)

    def zero_on_first(self, device: Device, samples: Samples) -> None:
        """Give each stream that has no zero yet its first valid row."""
        pairs = samples.frames if self.source.stream_per_frame_pair else (None,)
        if any(pair not in self.zeros for pair in pairs):
            for pair, stream in self._without_zero(device, samples).streams(self.source):
                if pair not in self.zeros and stream.lock_marks:
                    self.zeros[pair] = _zero_of(stream, 0, self.zero_at_first)

    def zero_on_latest(self, device: Device, what: str) -> dict[Frames | None, list[float]]:
        """Take the present `heading` or `attitude` as zero. Gives the `world_rpy_deg` that does the same."""
        world, same = rotations.from_rpy_deg(self.settings.world_rpy_deg), {}
        for pair, samples in self._latest.items():
            if self.framing.lacks_mount(samples) is None:
                self.zeros[pair] = _zero_of(self._without_zero(device, samples), -1, what)
                same[pair] = rotations.to_rpy_deg(rotations.product(self.zeros[pair], world))
        if same and self.zero_at_first != "none":
            self.zero_at_first = what  # Or a comparison would align more, or less, than was asked.
        self._streams.clear()
        return same

    def clear_zero(self) -> None:
        self.zeros.clear()
        self.zero_at_first = "none"
        self._streams.clear()

    def finish(self, batch: Batch, want: int) -> None:
        """Make the batch's signs and angles continuous with the last, and name its frames."""
        result, samples = batch.result, batch.samples
        if want & Want.QUAT:
            quats = [(rows, stream.signs.apply(result.quat[rows])) for stream, rows in self._usable(batch)]
            result.quat = _put(result.quat, quats, np.float32)
        if self.settings.unwrap:
            # Each path or pose array is a sequence of its own.
            restarts = None if self.source.stream_per_frame_pair or samples.index is None else samples.index
            time_ns, angles = samples.time_ns, []
            for stream, rows in self._usable(batch):
                first = None if restarts is None else np.diff(np.cumsum(restarts == 0)[rows], prepend=0) > 0
                angles.append((rows, stream.turns.apply(result.rpy[rows], time_ns[rows], first)))
            result.rpy = _put(result.rpy, angles, np.float64)
        batch.samples = self.framing.renamed(samples)

    def _usable(self, batch: Batch) -> list[tuple[_Stream, Rows]]:
        """Each stream with its rows that have an orientation."""
        usable = batch.usable_rows()
        if not batch.lock_marks:
            return []
        if not self.source.stream_per_frame_pair:
            return [(self._streams[None], usable)]
        place = np.arange(len(batch))[usable]
        return [
            (self._streams[pair], place[rows]) for pair, rows in batch.take(usable).samples.rows_by_frames()
        ]

    def _without_zero(self, device: Device, samples: Samples) -> Batch:
        (result,) = compose(device, [self.framing.plan(samples, {})], Want.QUAT | Want.RPY)
        return Batch(self.topic, samples, result)


def _zero_of(batch: Batch, row: int, what: str) -> Quaternion:
    """The world rotation that takes one of the usable rows to zero."""
    return zero_of(batch.result.take(batch.usable_rows()), row, what)


def _put(column: Array, parts: list[tuple[Rows, Array]], dtype: type) -> Array:
    """The column with some rows replaced."""
    if parts and parts[0][0] is ALL_ROWS:
        return parts[0][1]
    column = column.astype(dtype)
    for rows, values in parts:
        column[rows] = values
    return column
