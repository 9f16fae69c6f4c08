"""The live streams and findings: a source adds to them, and the page and the terminal view read them."""

from __future__ import annotations

import itertools
import math
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from quat_gpu_node.batch import NS_PER_SECOND, Batch, Frames
from quat_gpu_node.finding import Finding, Level
from quat_gpu_node.health.measure.tally import MOST_JUMPS
from quat_gpu_node.health.status import Status
from quat_gpu_node.health.thresholds import LIMIT_PREFIX, limits_of
from quat_gpu_node.monitor.events import Events, unwarned
from quat_gpu_node.monitor.evidence import Evidence
from quat_gpu_node.monitor.history import RowRing
from quat_gpu_node.monitor.measurements import ShownValue, measurements
from quat_gpu_node.monitor.rows import Plotter, stream_name
from quat_gpu_node.monitor.scene import Angles, Event, Note, Rows, Scene, StreamView
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.live_axis import LiveAxis

MAX_STREAMS = 64
_STALE_SECONDS = 0.5
_LONGEST_TIMEOUT_SECONDS = 10.0
_SILENT_NODE_SECONDS = 3.0
_SECONDS_TO_READ_A_WARNING = 10.0
_SECONDS_TO_WANT_VECTORS = 5.0
_SECONDS_TO_FORGET_A_NODE = 60.0
_WALL_CLOCK_NS = 60 * NS_PER_SECOND
"""Stamps this near the time of day are of a clock that never pauses."""
_DEVICE = "device"
_DEFAULT_LIMITS = limits_of(Settings())
_CAUSES_OF_SILENCE = ("no_publisher", "unreadable", "no_transform", "unmatched", "malformed")


@dataclass(frozen=True)
class Wanted:
    """What a view asks for, beyond each stream's latest row."""

    rows: Mapping[int, int] = field(default_factory=dict)
    """The first row, by the stream's id."""
    chosen: int | None = None
    """The stream whose vectors are wanted. They are gathered for as long as some view keeps saying so."""
    evidence: Mapping[str, int] = field(default_factory=dict)
    """The first row of each kind of that stream's evidence."""
    events: bool = False


@dataclass
class _LiveStream:
    id: int
    plotter: Plotter
    vector_plotter: Plotter
    """Vectors come on a topic of their own."""
    angles: Angles
    history: RowRing = field(default_factory=RowRing)
    events: Events = field(default_factory=Events)
    evidence: Evidence = field(default_factory=Evidence)
    evidence_rows: dict[str, RowRing] = field(default_factory=dict)
    chosen_at: float = -math.inf
    limits: Mapping[str, float] = field(default_factory=_DEFAULT_LIMITS.copy)
    warned: set[str] = field(default_factory=set)
    """The codes of all warnings and errors that its topic has had."""
    frame: str = ""
    has_orientation: bool = False
    received_at: float = 0.0
    timeout: float = 0.0
    """It is stale after this many seconds of silence."""
    end: float = 0.0
    """The time of its latest row."""
    is_on_wall_clock: bool = False
    is_steady: bool = False
    """It has at some time come steadily, unlike a goal or a resting localiser's pose."""
    jumps: dict[float, float] = field(default_factory=dict)
    """Radians by time, the oldest first."""

    def follow(self, status: Status, pair: Frames | None) -> None:
        """Take its topic's status."""
        values, self.limits = status.values, _limits(status)
        self.plotter.dropouts.dropout_seconds = self.limits["dropout_seconds"]
        self.warned |= {finding.code for finding in status.findings if finding.level}
        if listed := values.get(f"latest_jumps.{pair.label}" if pair else "latest_jumps"):
            self._note_jumps(str(listed))

    def listed_events(self, pair: Frames | None) -> list[Event]:
        """The events within its rows. A pair may be a wheel, so its locks count only with a warning."""
        self.events.forget(start := self.history.start)
        jumps = [Event("jumps", at, at, at, size) for at, size in self.jumps.items() if at >= start]
        return self.events.listed(unwarned(self.warned) if pair else ()) + jumps

    def _note_jumps(self, listed: str) -> None:
        """Add the status's jumps as events. One whose row has not come yet is in the next status too."""
        for stamp_ns, _, degrees in (jump.partition(":") for jump in listed.split()):
            if (seconds := self.history.time_of_jump(int(stamp_ns))) is not None:
                self.jumps[seconds] = math.radians(float(degrees))
        self.jumps = dict(sorted(self.jumps.items())[-MOST_JUMPS:])


@dataclass
class _Node:
    statuses: dict[str, Status] = field(default_factory=dict)
    received_at: float = 0.0
    measurements: dict[str, list[ShownValue]] = field(default_factory=dict)
    findings: dict[tuple[str, str], tuple[Finding, float]] = field(default_factory=dict)
    """By status and code, each with when it was last reported."""
    silence: float = 0.0
    resumed_at: float = -math.inf
    """How long its latest silence was, and when that ended."""


class Board:
    """Holds the live streams in bounded memory, with no state for any viewer. It is thread-safe."""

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
            self._streams: dict[tuple[str, str, Frames | None], _LiveStream] = {}
            self._nodes: dict[str, _Node] = {}
            self._axis: LiveAxis | None = None
            self._overfull = False

    def add(self, node: str, pair: Frames | None, batch: Batch) -> None:
        """One stream's next rows, with their quaternions and angles."""
        key, now, angles = (node, batch.topic, pair), self._clock(), Angles.of(batch)
        with self._lock:
            self._axis = self._axis or LiveAxis(int(batch.samples.log_time_ns[0]))
            known = self._streams.get(key)
            if known and known.angles is not angles and replace(known.angles, labels=angles.labels) != angles:
                del self._streams[key]  # Its past rows mean something else.
            if key not in self._streams:
                if len(self._streams) == MAX_STREAMS and not self._make_room(now):
                    return
                self._streams[key] = _LiveStream(
                    next(self._ids), Plotter(self._axis), Plotter(self._axis), angles
                )
            stream = self._streams[key]
            stream.history.add(rows := stream.plotter.rows(batch), time_ns := batch.samples.time_ns)
            stream.events.add(rows, angles)
            # A node with a long batch_window sends that much at a time.
            held = min(2 * float(rows["time"][-1] - rows["time"][0]), _SILENT_NODE_SECONDS)
            usual = min(
                stream.plotter.dropouts.pace.gap_ns / NS_PER_SECOND or math.inf, _LONGEST_TIMEOUT_SECONDS
            )
            stream.timeout = max(_STALE_SECONDS, held, usual)
            stream.angles, stream.frame = angles, batch.samples.frames_of(-1).frame_id
            stream.has_orientation |= bool(batch.lock_marks)
            stream.is_steady |= stream.plotter.dropouts.steady
            stream.is_on_wall_clock = abs(int(time_ns[-1]) - time.time_ns()) < _WALL_CLOCK_NS
            stream.end, stream.received_at = float(rows["time"][-1]), now

    def wants_vectors(self, node: str, topic: str) -> bool:
        stream = self._streams.get((node, topic, None))
        is_chosen = stream and self._clock() - stream.chosen_at < _SECONDS_TO_WANT_VECTORS
        return bool(stream and is_chosen and not stream.angles.is_difference)

    def add_vectors(self, node: str, batch: Batch) -> None:
        """An IMU's next rows, with their quaternions, their angles and the vectors among their extras."""
        with self._lock:
            if stream := self._streams.get((node, batch.topic, None)):
                rows = stream.vector_plotter.rows(batch)
                for name, new in stream.evidence.rows(
                    rows, batch.samples.extras, ned=stream.angles.ned
                ).items():
                    if name not in stream.evidence_rows:
                        stream.evidence_rows[name] = RowRing(new.dtype)
                    stream.evidence_rows[name].add(new)

    def report(self, node: str, statuses: Sequence[Status]) -> None:
        """What a node says of its device and its inputs."""
        now = self._clock()
        with self._lock:
            # One that came back under another name must not be missed for ever.
            for name, other in list(self._nodes.items()):
                if name != node and now - other.received_at > _SECONDS_TO_FORGET_A_NODE:
                    del self._nodes[name]
                    self._streams = {key: stream for key, stream in self._streams.items() if key[0] != name}
            known = self._nodes.setdefault(node, _Node(received_at=now))
            if (silence := now - known.received_at) > _SILENT_NODE_SECONDS:
                known.silence, known.resumed_at = silence, now
            if now - known.resumed_at < _SILENT_NODE_SECONDS:
                # A node that stood still takes its own silence for that of its inputs.
                statuses = [
                    replace(s, findings=[f for f in s.findings if f.code != "no_data"]) for s in statuses
                ]
            known.statuses, known.received_at = {status.name: status for status in statuses}, now
            known.measurements = {
                status.name: measurements(status.values, _limits(status)) for status in statuses
            }
            for (name, topic, pair), stream in self._streams.items():
                if name == node and topic in known.statuses:
                    stream.follow(known.statuses[topic], pair)
            # A warning that lasts for one report stays long enough to be read.
            known.findings = {
                key: (finding, at)
                for key, (finding, at) in known.findings.items()
                if finding.level and now - at < _SECONDS_TO_READ_A_WARNING
            } | {(s.name, f.code): (f, now) for s in statuses for f in s.findings if f.code != _DEVICE}

    def scene(self, wanted: Wanted | None = None) -> Scene:
        wanted = wanted or Wanted()
        now = self._clock()
        with self._lock:
            # Any other clock may have paused, so it is known to run only as far as some stream shows.
            others = [stream for stream in self._streams.values() if not stream.is_on_wall_clock]
            horizon = max(s.end for s in others) + min(s.timeout for s in others) if others else 0.0
            streams = [
                self._view(*key, stream, wanted, now, horizon) for key, stream in self._streams.items()
            ]
            steady = {stream.id for stream in self._streams.values() if stream.is_steady}
            imus = {s.id for key, s in self._streams.items() if "convention" in self._values(*key[:2])}
            # An IMU comes first. None of these reasons comes and goes, so the order settles.
            streams.sort(key=lambda v: (not v.has_orientation, v.id not in imus, v.id not in steady, v.name))
            devices = (self._values(node, _DEVICE).get(_DEVICE, "") for node in self._nodes)
            return Scene(
                source=", ".join(self._nodes) or self._waiting,
                device=", ".join(dict.fromkeys(map(str, devices))),
                streams=streams,
                notes=sorted(self._notes(now), key=self._rank),
                degrees=self._degrees,
                run=self.run,
            )

    def _make_room(self, now: float) -> bool:
        oldest = min(self._streams, key=lambda key: self._streams[key].received_at)
        self._overfull = now - self._streams[oldest].received_at < _SECONDS_TO_READ_A_WARNING
        if not self._overfull:
            del self._streams[oldest]
        return not self._overfull

    def _values(self, node: str, name: str) -> Mapping[str, object]:
        status = self._nodes[node].statuses.get(name) if node in self._nodes else None
        return status.values if status else {}

    def _whose(self, node: str, name: str) -> str:
        return f"{name} ({node})" if len(self._nodes) > 1 else name

    def _view(
        self,
        node: str,
        topic: str,
        pair: Frames | None,
        stream: _LiveStream,
        wanted: Wanted,
        now: float,
        horizon: float,
    ) -> StreamView:
        values, age = self._values(node, topic), now - stream.received_at
        why_stale = self._why_stale(node, topic, age, stream.timeout, now)
        period_ns = stream.plotter.dropouts.pace.period_ns
        rate = values.get("rate_hz", period_ns and NS_PER_SECOND / period_ns)
        reporter = self._nodes.get(node) or _Node()
        if is_chosen := stream.id == wanted.chosen:
            stream.chosen_at = now
        return StreamView(
            id=stream.id,
            name=self._whose(node, stream_name(topic, pair, stream.angles)),
            frame=stream.frame,
            angles=stream.angles,
            has_orientation=stream.has_orientation,
            rows=stream.history.since(wanted.rows.get(stream.id, stream.history.total - 1)),
            samples=stream.history.total,
            # The node counts what a best-effort subscriber may have missed.
            rate=float(str(rate)) or None,
            lost=_lost(values),
            # The node reports only the sum over a topic's frame pairs.
            lock_episodes="" if pair else str(values.get("gimbal_lock_episodes", "")),
            measurements=reporter.measurements.get(topic, []),
            settings=str(values["settings"]) if "settings" in values else None,
            tilt_limit=math.radians(stream.limits["max_tilt_deg"]),
            age=age,
            horizon=None if stream.is_on_wall_clock else horizon,
            stale=age > stream.timeout or bool(why_stale),
            why_stale=why_stale,
            is_fused=(topic, "fused") in reporter.findings
            and "mag_topic:" not in str(values.get("settings")),
            zero="attitude" if values.get("zeroed") else "none",
            events=stream.listed_events(pair) if wanted.events and stream.id in wanted.rows else None,
            evidence={
                name: Rows(history.since(wanted.evidence[name]), history.total)
                for name, history in stream.evidence_rows.items()
                if is_chosen and name in wanted.evidence
            },
        )

    def _why_stale(self, name: str, topic: str, age: float, timeout: float, now: float) -> str:
        if (node := self._nodes.get(name)) is None:
            return ""
        if (silence := now - node.received_at) > _SILENT_NODE_SECONDS:
            sentence = f"The node {name} has sent nothing for {silence:.0f} s. Is it still running?"
            return sentence if age > min(timeout, _SILENT_NODE_SECONDS) else ""
        if age > timeout and now - node.resumed_at < _SILENT_NODE_SECONDS:
            return f"The node {name} sent nothing for {node.silence:.0f} s, and is catching up."
        found = node.statuses[topic].findings if topic in node.statuses else []
        # Samples that had queued up are not live.
        codes = ("no_data", *_CAUSES_OF_SILENCE * (age > timeout))
        return next((f"{topic}: {finding.message}." for finding in found if finding.code in codes), "")

    def _rank(self, note: Note) -> tuple[bool, int, bool, bool]:
        """Of equal notes, a node's own comes first, as it may be the cause of the others."""
        return bool(note.age), -note.level, note.about not in self._nodes, note.stream is None

    def _notes(self, now: float) -> list[Note]:
        notes = []
        if self._overfull:
            notes.append(Note("", Level.WARN, f"only the first {MAX_STREAMS} streams are shown"))
        for name, node in self._nodes.items():
            if (silence := now - node.received_at) > _SILENT_NODE_SECONDS:
                notes.append(Note(name, Level.ERROR, f"no status for {silence:.0f} s: is it still running?"))
                continue
            if now - node.resumed_at < _SECONDS_TO_READ_A_WARNING:
                message = f"it sent nothing for {node.silence:.0f} s, which may explain gaps and losses"
                notes.append(Note(name, Level.WARN, message))
            for (about, _), (finding, at) in node.findings.items():
                age = now - at if at < node.received_at else 0.0
                note = Note.of(self._whose(name, about), finding, self._id_of(name, about, finding), age)
                # The seconds of a live finding are not those of the plots.
                notes.append(replace(note, at=None))
        return notes

    def _id_of(self, node: str, topic: str, finding: Finding) -> int | None:
        """The stream that a finding is about."""
        label = self._values(node, topic).get(f"worst_pair.{finding.code}")
        for (name, about, pair), stream in self._streams.items():
            if (name, about) == (node, topic) and (not pair or pair.label == label):
                return stream.id
        return None


def _lost(values: Mapping[str, object]) -> str:
    count = str(values.get("lost", ""))
    if not values.get("lost_is_lower_bound"):
        return count
    return "none seen" if count == "0" else f"at least {count}"


def _limits(status: Status) -> dict[str, float]:
    return {
        name: float(str(status.values.get(LIMIT_PREFIX + name, usual)))
        for name, usual in _DEFAULT_LIMITS.items()
    }
