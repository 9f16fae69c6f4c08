"""`qg.align`: two recorded streams to the settings that make them agree."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from quat_gpu_node.alignment.refine import MOUNT, SHIFT, WORLD
from quat_gpu_node.alignment.search import LEAST_SAMPLES
from quat_gpu_node.alignment.solve import Solution, errors, same_clock_shift, solve
from quat_gpu_node.alignment.stream import Stream, integrated, lengths
from quat_gpu_node.batch import NS_PER_SECOND, UNUSABLE, Array, Kind, Source, Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.compute.rotations import FLU_FROM_FRD, from_rpy_deg, to_rpy_deg
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.frame_pairs import MOVING_TRANSFORMS, STATIC_TRANSFORMS
from quat_gpu_node.messages.meaning import sibling
from quat_gpu_node.offline.read import warning_of_remarks
from quat_gpu_node.offline.reference import advising_on_reference, comparable_rows
from quat_gpu_node.offline.request import Paths, Request, make_request
from quat_gpu_node.offline.run import OfflineRun, Progress, open_run
from quat_gpu_node.offline.run_summary import Remarks
from quat_gpu_node.offline.topic_selection import listed
from quat_gpu_node.settings import Settings
from quat_gpu_node.timeline.runs import is_jump_back

_REPLACED = ("mount_rpy_deg", "world_rpy_deg", "time_offset", "target_frame")
_READING = (
    *("params_file", "params_node", "start", "end", "msg_path", "columns"),
    *("relative_input", "relative_columns"),
)
_LONGEST_PAUSE_NS = 3600 * NS_PER_SECOND


@dataclass(frozen=True)
class Alignment:
    """What `align` found. The fields are the keys of `quat-gpu align --json`."""

    topic: str
    reference: str
    settings: dict[str, Any]
    """`mount_rpy_deg`, `world_rpy_deg` and `time_offset`, as keywords for `read`."""
    uncertainty: dict[str, Any]
    """Bounds on the errors: `mount_deg` and `world_deg` about X, Y and Z, and `time_offset` in seconds.

    None stands for what is unobservable.
    """
    unobservable: list[str]
    rms_deg: float
    rms_axes_deg: list[float]
    """About X, Y and Z of the reference's body."""
    rms_before_deg: float | None
    """Under the settings that were given. None if no sample can be matched under those."""
    rms_axes_before_deg: list[float] | None
    samples: int
    turn_seconds: float | None
    """For a raw gyro, the errors are those of the turns over this time."""
    body_frame: str
    sensor_frame: str
    urdf_rpy: list[float]
    """Radians: the sensor's own axes in the body's frame."""
    tf_difference_deg: float | None
    """How far the mount in the recording's TF is from that, in what is observable."""
    notes: list[str]


class _Recorded(NamedTuple):
    stream: Stream
    frame: str
    """The body's."""
    is_ned: bool
    lead: float = 0.0
    """Seconds by which its orientations are ahead of the sensor's readings."""


def align(inputs: Paths, **options: Any) -> Alignment:
    """The mount, world rotation and clock offset that make a stream agree with the one it is `relative_to`.

    Keywords are those of `read`: `align("run.bag", topics=["/imu/data"], relative_to="/odom")`.
    Raises `InputError` if no rotation fits, and names the likely cause.
    """
    reading = {name: options.pop(name) for name in _READING if name in options}
    with warning_of_remarks() as remarks:
        return find_alignment(make_request(inputs, options, **reading), remarks)


def find_alignment(request: Request, remarks: Remarks, on_progress: Progress | None = None) -> Alignment:
    with open_run(request, remarks) as run:
        topic, given = _chosen(run)
        run.require_times("align")
        raw = replace(given, **{name: getattr(Settings, name) for name in _REPLACED})
        own = _record(_alone(run, topic, raw, on_progress), topic, remarks)
        other = run.reference_run(given.relative_to)
        name = next(iter(other.sources))
        with advising_on_reference():
            reference = _record(
                _alone(other, name, other.settings.for_topic(name)), given.relative_to, remarks
            )
        solution = solve(own.stream, reference.stream)
        in_tf = _mount_in_tf(run, reference.frame, own.frame) or _mount_in_tf(
            other, reference.frame, own.frame
        )
    if given.target_frame:
        remarks.notes.append("target_frame is ignored, because the measured mount replaces it")
    return _described(own, reference, given, solution, in_tf)


def _chosen(run: OfflineRun) -> tuple[str, Settings]:
    compared = {topic: own for topic in run.sources if (own := run.settings.for_topic(topic)).relative_to}
    if not compared:
        raise SettingsError("align needs a reference: give --relative-to or --relative-input")
    if len(compared) > 1:
        raise SettingsError(f"align takes one stream: choose one of {listed(compared)} with --topic")
    ((topic, own),) = compared.items()
    if run.sources[topic].many:
        raise InputError(
            f"{topic} has several orientations per message; for a pair of TF frames, give --tf-pair"
        )
    if own.zero != "none":
        raise SettingsError(
            "align cannot be combined with zero, because it measures the rotations that zero removes: "
            "leave zero at none"
        )
    return topic, own


def _alone(run: OfflineRun, topic: str, own: Settings, on_progress: Progress | None = None) -> OfflineRun:
    """The run that reads one stream, in ENU and compared with nothing."""
    own = replace(
        own, topics=(topic,), tf_pairs=(), relative_to="", output_convention="enu_flu", unwrap=False
    )
    request = replace(run.request, settings=replace(own, device=run.settings.device), relative_paths=())
    return OfflineRun(request, run.readers, Remarks(), on_progress)


def _gyro(source: Source) -> dict[str, str]:
    return {"gyro": sibling(source, "angular_velocity")} if source.kind is Kind.IMU else {}


def _record(run: OfflineRun, name: str, remarks: Remarks) -> _Recorded:
    """The run's one stream. Without orientations, it is the integral of the gyro."""
    ((topic, source),) = run.sources.items()
    own, device = run.settings.for_topic(topic), open_device(run.settings.device)
    is_ned = (source.convention if own.convention == "auto" else own.convention) == "ned_frd"
    orientations, gyros, frame = [], [], ""
    with run.batches(Want.QUAT, extras=_gyro) as blocks:
        for batch in (batch for _, batches in blocks for batch in batches if len(batch)):
            batch = batch.take(comparable_rows(name, batch.samples, remarks.notes))
            samples, usable = batch.samples, batch.result.flags & UNUSABLE == 0
            frames = samples.frames_of(0)
            frame = frames.frame_id if source.kind in (Kind.IMU, Kind.PX4_ATTITUDE) else frames.child_frame_id
            if usable.any():
                resets = samples.extras.get("reset_counter", np.zeros(len(batch), np.uint8))
                columns = [samples.time_ns, batch.result.quat, resets]
                orientations.append([column.compress(usable, axis=0) for column in columns])
            if "gyro" in samples.extras:
                known = np.isfinite(lengths(samples.extras["gyro"]))
                gyros.append([c.compress(known, axis=0) for c in (samples.time_ns, samples.extras["gyro"])])
    # Some drivers fill in one fixed orientation.
    is_fixed = all((quat == orientations[0][1][0]).all() for _, quat, _ in orientations)
    is_raw = is_fixed and any(rates.any() for _, rates in gyros)
    parts = gyros if is_raw else orientations
    time_ns, *columns = [np.concatenate(column) for column in zip(*parts, strict=True)] or [np.empty(0, int)]
    rows = _longest_run(time_ns, name, remarks)
    time_ns, columns = time_ns[rows], [column.take(rows, axis=0) for column in columns]
    time = (time_ns - time_ns[0]) / NS_PER_SECOND
    stream = Stream(name, device, int(time_ns[0]), time, columns[0], own.max_gap)
    if is_raw:
        if own.target_frame or any(own.mount_rpy_deg):
            raise SettingsError(
                f"{name} is a raw gyro, so it cannot be the reference: make it the --topic instead"
            )
        rates = columns[0] * ([1.0, -1.0, -1.0] if is_ned else 1.0)
        return _Recorded(replace(stream, quat=integrated(device, time, rates), rates=rates), frame, is_ned)
    remarks.notes += run.remarks.notes
    # fuse applies each rate to the period before its stamp.
    lead = stream.period / 2 if own.fuse else 0.0
    return _Recorded(replace(stream, resets=columns[1] if columns[1].any() else None), frame, is_ned, lead)


def _longest_run(time_ns: Array, name: str, remarks: Remarks) -> Array:
    """The rows of the longest stretch on one clock, in order of time and with no time twice."""
    steps = np.diff(time_ns)
    edges = np.r_[0, np.flatnonzero(is_jump_back(steps) | (steps > _LONGEST_PAUSE_NS)) + 1, len(time_ns)]
    longest = np.diff(edges).argmax()
    rows = np.arange(edges[longest], edges[longest + 1])
    if len(edges) > 2:
        remarks.notes.append(
            f"the clock of {name} jumps, so only its longest continuous part is used: {len(rows):,} rows"
        )
    if (steps <= 0).any():
        rows = rows[np.unique(time_ns[rows], return_index=True)[1]]
    if len(rows) < 2 * LEAST_SAMPLES:
        raise InputError(f"{name} has {len(rows)} usable samples, but align needs {2 * LEAST_SAMPLES}")
    return rows


def _mount_in_tf(run: OfflineRun, body: str, sensor: str) -> list[Rotation]:
    """The sensor's orientation in the body, if the recording's TF holds a fixed one."""
    body, sensor = body.lstrip("/"), sensor.lstrip("/")
    has_tf = run.catalog.transforms(STATIC_TRANSFORMS) or run.catalog.transforms(MOVING_TRANSFORMS)
    if not (has_tf and body and sensor and body != sensor):
        return []
    quats = []
    with suppress(InputError), _alone(run, f"{body}:{sensor}", Settings()).batches(Want.QUAT) as blocks:
        quats = [batch.result.quat[batch.usable_rows()] for _, batches in blocks for batch in batches]
    quat = np.concatenate([np.empty((0, 4)), *quats])
    is_fixed = len(quat) and abs(quat @ quat[0]).min() > np.cos(np.radians(0.25))
    return [Rotation.from_quat(quat[0])] if is_fixed else []


def _described(
    own: _Recorded, reference: _Recorded, given: Settings, solution: Solution, in_tf: list[Rotation]
) -> Alignment:
    found, hidden = solution.estimate, solution.unobservable
    same_clock = same_clock_shift(own.stream, reference.stream)
    settings: dict[str, Any] = {
        "mount_rpy_deg": _rounded(to_rpy_deg(tuple(found.mount.as_quat()))),
        "world_rpy_deg": _rounded(to_rpy_deg(tuple(found.world.as_quat()))),
        "time_offset": round(float(found.shift - same_clock + reference.lead - own.lead), 6) + 0.0,
    }

    def rms(mount_rpy_deg: Any, world_rpy_deg: Any, time_offset: float) -> tuple[list[float] | None, int]:
        mount, world = (Rotation.from_quat(from_rpy_deg(rpy)) for rpy in (mount_rpy_deg, world_rpy_deg))
        estimate = replace(found, mount=mount, world=world, shift=same_clock + time_offset)
        vectors = errors(own.stream, reference.stream, estimate, solution.window).astype(float)
        squares = np.einsum("ij,ij->j", vectors, vectors)
        return np.degrees(np.sqrt(squares / len(vectors))).tolist() if len(vectors) else None, len(vectors)

    def bounds(name: str, radians: Array) -> list[float | None]:
        pairs = zip(("roll", "pitch", "yaw"), np.degrees(radians).tolist(), strict=True)
        return [None if f"{name}_{angle}" in hidden else bound for angle, bound in pairs]

    (after, samples), (before, _) = rms(**settings), rms(*(getattr(given, name) for name in settings))
    if after is None:
        raise InputError(f"{reference.stream.name} has too few samples to compare with: raise --max-gap")
    # TF describes the sensor's own axes, before any turn from FRD to FLU.
    urdf = found.mount * Rotation.from_quat(FLU_FROM_FRD) if own.is_ned else found.mount
    difference = None
    if in_tf and (axis := solution.hidden_axis) is not None:
        difference = float(np.degrees(np.arccos(np.clip((urdf * in_tf[0].inv()).apply(axis) @ axis, -1, 1))))
    elif in_tf and "mount_yaw" not in hidden:
        difference = float(np.degrees((urdf * in_tf[0].inv()).magnitude()))
    return Alignment(
        topic=own.stream.name,
        reference=reference.stream.name,
        settings=settings,
        uncertainty={
            "mount_deg": bounds("mount", found.bounds[MOUNT]),
            "world_deg": bounds("world", found.bounds[WORLD]),
            "time_offset": None if "time_offset" in hidden else float(found.bounds[SHIFT][0]),
        },
        unobservable=hidden,
        rms_deg=float(np.linalg.norm(after)),
        rms_axes_deg=after,
        rms_before_deg=None if before is None else float(np.linalg.norm(before)),
        rms_axes_before_deg=before,
        samples=samples,
        turn_seconds=solution.window,
        body_frame=reference.frame.lstrip("/"),
        sensor_frame=own.frame.lstrip("/"),
        urdf_rpy=_rounded(np.radians(to_rpy_deg(tuple(urdf.as_quat()))).tolist(), 6),
        tf_difference_deg=difference,
        notes=solution.notes,
    )


def _rounded(numbers: list[float], digits: int = 4) -> list[float]:
    return [round(number, digits) + 0.0 for number in numbers]
