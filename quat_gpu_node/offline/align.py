"""`qg.align`: two recorded streams to the settings that make them agree."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from quat_gpu_node.alignment.refine import MOUNT, SHIFT, WORLD, Estimate
from quat_gpu_node.alignment.search import LEAST_SAMPLES
from quat_gpu_node.alignment.solve import Solution, errors, same_clock_shift, solve, solve_world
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
from quat_gpu_node.timeline.runs import in_order, longest_run

_MOUNT_AND_CLOCK = ("mount_roll", "mount_pitch", "mount_yaw", "time_offset")
_NOT_FITTED = {"all": (), "world": _MOUNT_AND_CLOCK, "yaw": (*_MOUNT_AND_CLOCK, "world_roll", "world_pitch")}
_REPLACED = ("mount_rpy_deg", "world_rpy_deg", "time_offset", "target_frame")
_READING = (
    *("params_file", "params_node", "start", "end", "msg_path", "columns"),
    *("relative_input", "relative_columns"),
)


@dataclass(frozen=True)
class Alignment:
    """What `align` found. The fields are the keys of `quat-gpu align --json`."""

    topic: str
    reference: str
    fit: str
    """`all`, `world` or `yaw`."""
    settings: dict[str, Any]
    """`mount_rpy_deg`, `world_rpy_deg` and `time_offset`, as keywords for `read`."""
    uncertainty: dict[str, Any]
    """Bounds on the errors: `mount_deg` and `world_deg` about X, Y and Z, and `time_offset` in seconds.

    The axes are those of the reference's body and world. The bounds reach to the `alternatives`.
    None stands for what is unobservable, or was not fitted.
    """
    unobservable: list[str]
    alternatives: list[dict[str, Any]]
    """The `settings` and `rms_deg` of each other solution that fits about as well."""
    clock_ppm: float | None
    """How much faster the stream's clock runs than the reference's. None if no difference shows."""
    rms_deg: float
    mean_deg: float
    median_deg: float
    max_deg: float
    rms_axes_deg: list[float]
    """About X, Y and Z of the reference's body."""
    rms_before_deg: float | None
    """Under the settings that were given. None if no sample can be matched under those."""
    mean_before_deg: float | None
    median_before_deg: float | None
    max_before_deg: float | None
    rms_axes_before_deg: list[float] | None
    samples: int
    turn_seconds: float | None
    """For a raw gyro, the errors are those of the turns over this time."""
    body_frame: str
    sensor_frame: str
    urdf_rpy: list[float]
    """Radians: the sensor's own axes in the body's frame."""
    mount_xyzw: list[float]
    """The same rotation as a quaternion."""
    kalibr: dict[str, Any]
    """`T_cam_imu`, its inverse `T_imu_cam` and `timeshift_cam_imu`, with the reference as the camera.

    The matrices are 4×4, with a translation of 0.
    """
    tf_difference_deg: float | None
    """How far the mount in the recording's TF is from that, in what is observable."""
    notes: list[str]


class Errors(NamedTuple):
    """The error of each sample that the reference covers."""

    seconds: Array
    """(N,) since the stream's first sample."""
    degrees: Array
    """(N, 3) rotation vectors from the reference."""

    def figures(self, suffix: str) -> dict[str, Any]:
        """Fields of `Alignment`, whose names end in `suffix`. They are None if there is no sample."""
        names = [name + suffix for name in ("rms", "mean", "median", "max", "rms_axes")]
        if not len(self.seconds):
            return dict.fromkeys(names)
        angles = lengths(self.degrees)
        axes = np.sqrt(np.einsum("ij,ij->j", self.degrees, self.degrees) / len(angles))
        figures = (np.linalg.norm(axes), angles.mean(), np.median(angles), angles.max(), axes)
        return {name: figure.tolist() for name, figure in zip(names, figures, strict=True)}


class AlignRun(NamedTuple):
    found: Alignment
    before: Errors
    after: Errors


class _Recorded(NamedTuple):
    stream: Stream
    frame: str
    """The body's."""
    is_ned: bool
    lead: float = 0.0
    """Seconds by which its orientations are ahead of the sensor's readings."""


def align(inputs: Paths, *, fit: str = "all", **options: Any) -> Alignment:
    """The mount, world rotation and clock offset that make a stream agree with the one it is `relative_to`.

    Keywords are those of `read`: `align("run.bag", topics=["/imu/data"], relative_to="/odom")`.
    `fit="world"` fits only the world rotation, and `fit="yaw"` only its yaw.
    Raises `InputError` if no rotation fits, and names the likely cause.

    With `fuse`, the estimate is aligned. It leads the readings by half a period, and `time_offset` is that
    of the readings. In coning, the unobservable angle is the one that fits the given offset.
    """
    reading = {name: options.pop(name) for name in _READING if name in options}
    with warning_of_remarks() as remarks:
        return find_alignment(make_request(inputs, options, **reading), remarks, fit).found


def find_alignment(
    request: Request, remarks: Remarks, fit: str, on_progress: Progress | None = None
) -> AlignRun:
    if fit not in _NOT_FITTED:
        raise SettingsError(f"fit must be one of {', '.join(_NOT_FITTED)}, not {fit!r}")
    with open_run(request, remarks) as run:
        topic, given = _chosen(run)
        run.require_times("align")
        raw = replace(given, **{name: getattr(Settings, name) for name in _REPLACED})
        if fit != "all":
            raw = replace(raw, target_frame=given.target_frame)
        own = _record(_alone(run, topic, raw, on_progress), topic, remarks)
        other = run.reference_run(given.relative_to)
        name = next(iter(other.sources))
        # As in a comparison, the input's max_gap limits the interpolation of the reference.
        theirs = replace(other.settings.for_topic(name), max_gap=given.max_gap)
        with advising_on_reference():
            reference = _record(_alone(other, name, theirs), given.relative_to, remarks)
        if fit != "all":
            start = _estimate(own, reference, given.mount_rpy_deg, given.world_rpy_deg, given.time_offset)
            solution = solve_world(own.stream, reference.stream, start, only_yaw=fit == "yaw")
            return _described(own, reference, given, fit, solution, [])
        solution = solve(own.stream, reference.stream, given.time_offset)
        in_tf = _mount_in_tf(run, reference.frame, own.frame) or _mount_in_tf(
            other, reference.frame, own.frame
        )
    if given.target_frame:
        remarks.notes.append("target_frame is ignored, because the measured mount replaces it")
    return _described(own, reference, given, fit, solution, in_tf)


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
    rows = longest_run(time_ns)
    if len(rows) < len(time_ns):
        remarks.notes.append(
            f"the clock of {name} jumps, so only its longest continuous part is used: {len(rows):,} rows"
        )
    rows = in_order(time_ns, rows)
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


def _estimate(
    own: _Recorded, reference: _Recorded, mount_rpy_deg: Any, world_rpy_deg: Any, time_offset: float
) -> Estimate:
    mount, world = (Rotation.from_quat(from_rpy_deg(rpy)) for rpy in (mount_rpy_deg, world_rpy_deg))
    return Estimate(mount, world, same_clock_shift(own.stream, reference.stream) + time_offset)


def _described(
    own: _Recorded, reference: _Recorded, given: Settings, fit: str, solution: Solution, in_tf: list[Rotation]
) -> AlignRun:
    found, hidden = solution.estimate, solution.unobservable
    lead = reference.lead - own.lead if fit == "all" else 0.0

    def settings_of(estimate: Estimate) -> dict[str, Any]:
        offset = estimate.shift - same_clock_shift(own.stream, reference.stream) + lead
        return {
            "mount_rpy_deg": _rounded(to_rpy_deg(tuple(estimate.mount.as_quat()))),
            "world_rpy_deg": _rounded(to_rpy_deg(tuple(estimate.world.as_quat()))),
            "time_offset": round(float(offset), 6) + 0.0,
        }

    def errors_with(settings: dict[str, Any]) -> Errors:
        estimate = _estimate(own, reference, **settings)
        seconds, radians = errors(own.stream, reference.stream, estimate, solution.window)
        return Errors(seconds, np.degrees(radians, dtype=float))

    settings = settings_of(found)
    before, after = errors_with({name: getattr(given, name) for name in settings}), errors_with(settings)
    if not len(after.seconds):
        raise InputError(f"{reference.stream.name} has too few samples to compare with: raise --max-gap")
    # TF describes the sensor's own axes, before any turn from FRD to FLU.
    urdf = found.mount * Rotation.from_quat(FLU_FROM_FRD) if own.is_ned else found.mount
    alignment = Alignment(
        topic=own.stream.name,
        reference=reference.stream.name,
        fit=fit,
        settings=settings,
        uncertainty=_uncertainty(found.bounds, [*hidden, *_NOT_FITTED[fit]]),
        unobservable=hidden,
        alternatives=[
            {"settings": other, "rms_deg": errors_with(other).figures("")["rms"]}
            for other in map(settings_of, solution.alternatives)
        ],
        clock_ppm=solution.clock_ppm,
        **after.figures("_deg"),
        **before.figures("_before_deg"),
        samples=len(after.seconds),
        turn_seconds=solution.window,
        body_frame=reference.frame.lstrip("/"),
        sensor_frame=own.frame.lstrip("/"),
        urdf_rpy=_rounded(np.radians(to_rpy_deg(tuple(urdf.as_quat()))).tolist(), 6),
        mount_xyzw=_rounded((urdf.as_quat() * np.copysign(1, urdf.as_quat()[3])).tolist(), 8),
        kalibr={
            "T_cam_imu": _transform(urdf),
            "T_imu_cam": _transform(urdf.inv()),
            # Kalibr defines it by t_imu = t_cam + shift.
            "timeshift_cam_imu": 0.0 - settings["time_offset"],
        },
        tf_difference_deg=_degrees_apart(urdf * in_tf[0].inv(), solution) if in_tf else None,
        notes=solution.notes,
    )
    return AlignRun(alignment, before, after)


def _uncertainty(bounds: Array, unknown: list[str]) -> dict[str, Any]:
    def degrees(name: str, radians: Array) -> list[float | None]:
        pairs = zip(("roll", "pitch", "yaw"), np.degrees(radians).tolist(), strict=True)
        return [None if f"{name}_{angle}" in unknown else bound for angle, bound in pairs]

    return {
        "mount_deg": degrees("mount", bounds[MOUNT]),
        "world_deg": degrees("world", bounds[WORLD]),
        "time_offset": None if "time_offset" in unknown else float(bounds[SHIFT][0]),
    }


def _degrees_apart(difference: Rotation, solution: Solution) -> float | None:
    """The size of a difference between two mounts, without the part that is unobservable."""
    if (axis := solution.hidden_axis) is not None:
        return float(np.degrees(np.arccos(np.clip(difference.apply(axis) @ axis, -1, 1))))
    return None if "mount_yaw" in solution.unobservable else float(np.degrees(difference.magnitude()))


def _transform(rotation: Rotation) -> list[list[float]]:
    """The rows of a 4×4 matrix. Twelve digits keep it orthonormal for programs that check."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation.as_matrix()
    return [_rounded(row, 12) for row in matrix.tolist()]


def _rounded(numbers: list[float], digits: int = 4) -> list[float]:
    return [round(number, digits) + 0.0 for number in numbers]
