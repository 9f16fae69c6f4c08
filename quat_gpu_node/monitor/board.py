"""Where a live feed puts what it hears, and the views look."""

from __future__ import annotations

import itertools
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from quat_gpu_node.batch import NS_PER_SECOND, Batch, Frames
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.monitor.history import History
from quat_gpu_node.monitor.rows import Plotter, stream_name
from quat_gpu_node.monitor.scene import Angles, Note, Scene, StreamView
from quat_gpu_node.monitor.time_axis import TimeAxis

MAX_STREAMS = 64
_STALE_SECONDS = 0.5
_LONGEST_PATIENCE_SECONDS = 10.0
_SILENT_NODE_SECONDS = 3.0
_SECONDS_TO_READ_A_WARNING = 10.0
_SECONDS_TO_FORGET_A_NODE = 60.0
_BRISK_HZ = 5.0
_DEVICE = "device"


@dataclass
class _Stream:
    id: int
    plotter: Plotter
    angles: Angles
    history: History = field(default_factory=History)
    frame: str = ""
    has_orientation: bool = False
    heard_at: float = 0.0
    patience: float = 0.0
    """It is stale after this many seconds of silence."""
    rate: float | None = None
    is_brisk: bool = False
    """It has at some time come steadily, unlike a goal or a resting localiser's pose."""


@dataclass
class _Node:
    statuses: dict[str, Status] = field(default_factory=dict)
    heard_at: float = 0.0
    findings: dict[tuple[str, str], tuple[Finding, float]] = field(default_factory=dict)
    """By status and code, each with when it was last reported."""


class Board:
    """Safe to use from several threads. Its memory is bounded, and it keeps nothing for any viewer."""

    def __init__(self, *, degrees: bool = True, clock: Callable[[], float] = time.monotonic) -> None:
        self._degrees, self._clock = degrees, clock
        self._lock = threading.Lock()
        self._ids = itertools.count()
        self.run = secrets.token_hex(4)
        self.start_afresh("looking for a node")

    def start_afresh(self, waiting: str) -> None:
        """Forget everything. `waiting` stands for the source until one reports."""
        with self._lock:
            self._waiting = waiting
            self._streams: dict[tuple[str, str, Frames | None], _Stream] = {}
            self._nodes: dict[str, _Node] = {}
            self._axis: TimeAxis | None = None
            self._overfull = False

    def add(self, node: str, pair: Frames | None, batch: Batch) -> None:
        """One stream's next rows, with their quaternions and angles."""
        key, now, angles = (node, batch.topic, pair), self._clock(), Angles.of(batch)
        with self._lock:
            self._axis = self._axis or TimeAxis(int(batch.samples.log_time_ns[0]))
            known = self._streams.get(key)
            if known and known.angles is not angles and replace(known.angles, labels=angles.labels) != angles:
                del self._streams[key]  # Its past rows mean something else.
            if key not in self._streams:
                if len(self._streams) == MAX_STREAMS and not self._make_room(now):
                    return
                self._streams[key] = _Stream(next(self._ids), Plotter(self._axis), angles)
            stream = self._streams[key]
            stream.history.add(rows := stream.plotter.rows(batch))
            # A node with a long batch_window sends that much at a time.
            held = min(2 * float(rows["time"][-1] - rows["time"][0]), _SILENT_NODE_SECONDS)
            usual = min(stream.plotter.gap_ns / NS_PER_SECOND, _LONGEST_PATIENCE_SECONDS)
            stream.patience = max(_STALE_SECONDS, held, usual)
            stream.angles, stream.frame = angles, batch.samples.frames_of(-1).frame_id
            stream.has_orientation |= bool(batch.lock_marks)
            if int(now * 2) != int(stream.heard_at * 2):
                stream.rate = stream.history.rate()
                stream.is_brisk |= (stream.rate or 0) >= _BRISK_HZ
            stream.heard_at = now

    def report(self, node: str, statuses: Sequence[Status]) -> None:
        """What a node says of its device and its inputs."""
        now = self._clock()
        with self._lock:
            # One that came back under another name must not be missed for ever.
            for name, other in list(self._nodes.items()):
                if name != node and now - other.heard_at > _SECONDS_TO_FORGET_A_NODE:
                    del self._nodes[name]
                    self._streams = {key: stream for key, stream in self._streams.items() if key[0] != name}
            known = self._nodes.setdefault(node, _Node())
            known.statuses, known.heard_at = {status.name: status for status in statuses}, now
            # A warning that lasts for one report stays long enough to be read.
            known.findings = {
                key: (finding, at)
                for key, (finding, at) in known.findings.items()
                if finding.level and now - at < _SECONDS_TO_READ_A_WARNING
            } | {(s.name, f.code): (f, now) for s in statuses for f in s.findings if f.code != _DEVICE}

    def scene(self, rows_from: Mapping[int, int] | None = None) -> Scene:
        """`rows_from` maps stream ids to the first row wanted. Other streams give only their latest."""
        now = self._clock()
        with self._lock:
            streams = [
                self._view(*key, stream, (rows_from or {}).get(stream.id, stream.history.total - 1), now)
                for key, stream in self._streams.items()
            ]
            brisk = {stream.id for stream in self._streams.values() if stream.is_brisk}
            # An IMU leads. None of these reasons comes and goes, so the order settles.
            streams.sort(key=lambda v: (not v.has_orientation, not v.convention, v.id not in brisk, v.name))
            devices = (self._values(node, _DEVICE).get(_DEVICE, "") for node in self._nodes)
            return Scene(
                source=", ".join(self._nodes) or self._waiting,
                device=", ".join(dict.fromkeys(map(str, devices))),
                streams=streams,
                notes=sorted(self._notes(now), key=lambda note: (bool(note.age), -note.level)),
                degrees=self._degrees,
                run=self.run,
            )

    def _make_room(self, now: float) -> bool:
        quietest = min(self._streams, key=lambda key: self._streams[key].heard_at)
        self._overfull = now - self._streams[quietest].heard_at < _SECONDS_TO_READ_A_WARNING
        if not self._overfull:
            del self._streams[quietest]
        return not self._overfull

    def _values(self, node: str, name: str) -> Mapping[str, object]:
        status = self._nodes[node].statuses.get(name) if node in self._nodes else None
        return status.values if status else {}

    def _whose(self, node: str, name: str) -> str:
        return f"{name} ({node})" if len(self._nodes) > 1 else name

    def _view(
        self, node: str, topic: str, pair: Frames | None, stream: _Stream, first_row: int, now: float
    ) -> StreamView:
        values, age = self._values(node, topic), now - stream.heard_at
        why_stale = self._why_stale(node, topic, age > stream.patience, now)
        return StreamView(
            id=stream.id,
            name=self._whose(node, stream_name(topic, pair, stream.angles)),
            frame=stream.frame,
            angles=stream.angles,
            has_orientation=stream.has_orientation,
            rows=stream.history.since(first_row),
            samples=stream.history.total,
            # The node counts what a best-effort subscriber may have missed.
            rate=float(str(values["rate_hz"])) if "rate_hz" in values else stream.rate,
            lost="≥" * bool(values.get("lost_is_lower_bound")) + str(values.get("lost", "")),
            # The node reports only the sum over a topic's frame pairs.
            lock_episodes="" if pair else str(values.get("gimbal_lock_episodes", "")),
            convention=str(values.get("convention", "")),
            settings=str(values["settings"]) if "settings" in values else None,
            age=age,
            stale=age > stream.patience or bool(why_stale),
            why_stale=why_stale,
        )

    def _why_stale(self, name: str, topic: str, is_late: bool, now: float) -> str:
        if (node := self._nodes.get(name)) is None:
            return ""
        if (silence := now - node.heard_at) > _SILENT_NODE_SECONDS:
            return f"The node {name} has been silent for {silence:.0f} s. Is it still running?" * is_late
        found = node.statuses[topic].findings if topic in node.statuses else []
        # A node that continues after a pause first sends what had queued up, which is not live.
        causes = (
            f for f in found if f.message.startswith("no data for") or (is_late and f.code == "no_publisher")
        )
        return next((f"{topic}: {finding.message}." for finding in causes), "")

    def _notes(self, now: float) -> list[Note]:
        notes = []
        if self._overfull:
            notes.append(Note("", Level.WARN, f"only the first {MAX_STREAMS} streams are shown"))
        for name, node in self._nodes.items():
            if (silence := now - node.heard_at) > _SILENT_NODE_SECONDS:
                notes.append(Note(name, Level.ERROR, f"silent for {silence:.0f} s: is it still running?"))
                continue
            for (about, _), (finding, at) in node.findings.items():
                age = now - at if at < node.heard_at else 0.0
                stream = self._streams.get((name, about, None))
                note = Note(self._whose(name, about), finding.level, finding.message, age, code=finding.code)
                notes.append(replace(note, stream=stream.id) if stream else note)
        return notes
