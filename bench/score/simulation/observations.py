"""What can be seen in a simulated drive, measured from its messages and its true motion."""

from typing import NamedTuple

import numpy as np
from scipy.signal import correlate
from scipy.spatial.transform import Rotation

from bench.score.simulation.motion import G
from bench.score.simulation.sensors import FIELD_TESLA


class Scale(NamedTuple):
    """The sizes from which an observation is true, must be reported, and is gross."""

    true: float
    clear: float
    unit: str
    gross: float = np.inf


SCALES = {
    "gaps": Scale(0.1, 1, "s"),
    "stops": Scale(2, 10, "s", 10),
    "repeated_stamps": Scale(1, 20, "stamps"),
    "backward_stamps": Scale(0.001, 0.2, "s"),
    "stamps_off": Scale(0.05, 0.5, "s"),
    "no_orientation": Scale(1, np.inf, ""),
    "jumps": Scale(7, 20, "°"),
    "jitters": Scale(0.5, 3, "°"),
    "orientation_held": Scale(0.3, 0.5, "of the samples"),
    "frozen": Scale(8, 30, "°", 45),
    "lock": Scale(79.5, np.inf, "°"),
    "gyro_dead": Scale(1, 5, "s", 5),
    "gyro_clipped": Scale(0.2, 3, "s"),
    "gyro_noisy": Scale(2, 6, "°/s"),
    "gyro_offset": Scale(0.5, 2, "°/s"),
    "readings_held": Scale(0.3, 0.5, "of the samples"),
    "accel_dead": Scale(1, 5, "s", 5),
    "accel_noisy": Scale(1, 4, "m/s²"),
    "accel_magnitude": Scale(0.05, 0.15, "of g", 0.5),
    "rotation_differs": Scale(0.1, 0.25, "of the turn", 0.7),
    "rotation_delayed": Scale(0.08, 0.2, "s"),
    "heading_drifts": Scale(1, 20, "°/min"),
    "heading_bent": Scale(2, 8, "°"),
    "gravity_differs": Scale(4, 10, "°", 15),
    "gyro_differs_from_gravity": Scale(3, 6, "°/s", 15),
    "field_dead": Scale(2, 10, "s"),
    "field_differs": Scale(5, 15, "°"),
    "field_varies": Scale(0.08, 0.2, "of its strength"),
    "field_magnitude": Scale(1, 2, "decades"),
    "turns_differ": Scale(0.15, 0.35, "of the turn"),
    "odometry_wrong": Scale(0.15, 0.5, "of the speed"),
    "mount_differs": Scale(4, 15, "° of yaw, or thirds of a degree of tilt", 45),
    "heading_off": Scale(4, 12, "°", 45),
}


def measure(drive, start=0.0):
    """The size of each observation, by stream and name. Relations are measured from `start` on."""
    sizes = {}
    for name, stream in drive.streams.items():
        sizes |= {(name, what): size for what, size in _timing(stream, drive.motion.time[-1])}
    whole = drive.streams["imu"]
    imu = whole.rows(whole["time"] >= start)
    found = [*_vectors(drive, imu), ("mount_differs", _mount_error(drive))]
    if imu["quat"].any():
        found += [*_steps(drive, whole), *_orientation(drive, imu), *_heading(drive, imu)]
    else:
        found.append(("no_orientation", 1))
    if mag := drive.streams.get("mag"):
        found += _field(drive, mag, start)
    if odom := drive.streams.get("odom"):
        odom = odom.rows(odom["time"] >= start)
        found.append(("turns_differ", _turns_differ(imu, odom)))
        sizes["odom", "odometry_wrong"] = _odometry_error(drive, odom)
    sizes |= {("imu", what): size for what, size in found}
    return {key: float(np.nan_to_num(size)) for key, size in sizes.items()}


def means(time, values, seconds=1.0):
    """The mean of each span that has samples."""
    starts = np.flatnonzero(np.diff(time // seconds, prepend=-np.inf))
    return (np.add.reduceat(values, starts).T / np.diff(starts, append=len(time))).T


def tilt_deg(vectors):
    """The angle from straight up."""
    return np.degrees(np.arctan2(np.hypot(vectors[..., 0], vectors[..., 1]), vectors[..., 2]))


def yaw_of(rotation):
    """The part of a rotation that is about Z."""
    quat = rotation.as_quat()
    return 2 * np.arctan2(quat[..., 2], quat[..., 3])


def _norm(vectors):
    return np.linalg.norm(vectors, axis=-1)


def _rms(values):
    """Of numbers, or of the lengths of vectors."""
    return np.sqrt(np.sum(np.square(values)) / len(values))


def _miss(one, other):
    return _rms(one - other) / max(min(_rms(one), _rms(other)), 0.02)


def _longest(is_so, amounts):
    """The largest sum of amounts over a run of true values."""
    return np.bincount(np.cumsum(~is_so), amounts * is_so).max()


def _timing(stream, end):
    steps = np.diff(stream["stamp"])
    yield "gaps", steps.max() if steps.max() > 4.5 * np.median(np.diff(stream["time"])) else 0
    yield "stops", end - stream["time"][-1]
    yield "repeated_stamps", np.count_nonzero(steps == 0)
    yield "backward_stamps", -steps.min()
    yield "stamps_off", max(np.abs(stream["stamp"] - stream[clock]).max() for clock in ("time", "log"))


def _vectors(drive, imu):
    time, steps = imu["time"], np.diff(imu["time"])
    repeats = {}
    for name, unit in (("gyro", np.degrees(1)), ("accel", 1)):
        changes = np.diff(np.nan_to_num(imu[name]), axis=0)
        repeats[name] = ~changes.any(axis=1)
        yield f"{name}_dead", _longest(repeats[name], steps)
        yield f"{name}_noisy", unit * np.diff(changes, axis=0).std(axis=0).max() / np.sqrt(6)
    yield "readings_held", np.mean(repeats["gyro"] & repeats["accel"])
    at_limit = (np.abs(imu["gyro"]) == np.abs(imu["gyro"]).max()).any(axis=1)
    yield "gyro_clipped", (np.count_nonzero(at_limit) - 1) * np.median(steps)

    gyro, accel = means(time, imu["gyro"]), means(time, imu["accel"])
    rate = means(time, drive.motion.rate[drive.index(time)])
    if np.isfinite(gyro).all():
        fit, *_ = np.linalg.lstsq(np.column_stack((np.ones(len(rate)), rate)), gyro, rcond=1e-2)
        yield "gyro_offset", np.degrees(np.abs(fit[0]).max())
    yield "accel_magnitude", abs(np.median(_norm(accel)) / G - 1)
    up = accel / _norm(accel)[:, None]
    expected = np.cross(up[1:] + up[:-1], gyro[1:] + gyro[:-1]) / 4
    yield "gyro_differs_from_gravity", np.degrees(_rms(np.diff(up, axis=0) - expected))


def _turns(orientation):
    return (orientation[:-1].inv() * orientation[1:]).as_rotvec()


def _steps(drive, imu):
    true = _norm(_turns(drive.motion.attitude[drive.index(imu["time"])]))
    excess = np.degrees(_norm(_turns(Rotation.from_quat(imu["quat"]))) - true)
    is_repeated = ~np.diff(imu["quat"], axis=0).any(axis=1)
    yield "jumps", excess.max()
    yield "jitters", np.percentile(excess, 80)
    yield "orientation_held", is_repeated[-len(true) // 4 :].mean()
    yield "frozen", np.degrees(_longest(is_repeated, true))
    yield "lock", np.abs(90 - tilt_deg(Rotation.from_quat(imu["quat"]).apply([1, 0, 0]))).max()


def _orientation(drive, imu):
    time, orientation = imu["time"], Rotation.from_quat(imu["quat"])
    tilts = tilt_deg(means(time, orientation.apply(imu["accel"])))
    yield "gravity_differs", means(np.arange(len(tilts)), tilts, 15).max()

    steps = np.diff(time)
    is_whole = steps < 2 * np.median(steps)
    rate, gyro = (
        (_turns(orientation) / steps[:, None])[is_whole],
        (imu["gyro"][1:] + imu["gyro"][:-1])[is_whole] / 2,
    )
    time = time[1:][is_whole]
    yield "rotation_differs", _miss(means(time, rate), means(time, gyro))

    one, other = (_norm(each) - _norm(each).mean() for each in (rate, np.nan_to_num(gyro)))
    # Each lag gets as many samples, and its own scale. Else a broad peak moves towards no lag.
    reach = round(2 / np.median(steps))
    middle = one[reach:-reach]
    lengths = np.sqrt(correlate(other**2, np.ones(len(middle)), "valid"))
    likeness = correlate(other, middle, "valid") / (lengths * _norm(middle))
    if likeness.max() > 0.6:
        yield "rotation_delayed", abs(likeness.argmax() - reach) * np.median(steps)


def _heading(drive, imu):
    imu = imu.rows(slice(None, None, max(1, drive.robot.rate_hz // 10)))
    time, orientation = imu["time"], Rotation.from_quat(imu["quat"])
    rows = drive.index(time)
    attitude = drive.motion.attitude[rows]
    error = np.unwrap(yaw_of(orientation * (attitude * drive.mount).inv()))

    is_still = means(time, np.abs(drive.motion.rate[rows, 2]), 2) < np.radians(1)
    changes = np.diff(means(time, error, 2))[is_still[1:] & is_still[:-1]]
    yield "heading_drifts", 30 * np.degrees(abs(changes.mean())) if len(changes) else 0

    yaw = yaw_of(attitude)
    terms = [np.cos(yaw), np.sin(yaw), np.cos(2 * yaw), np.sin(2 * yaw), time / time[-1], np.ones(len(time))]
    fit, *_ = np.linalg.lstsq(np.transpose(terms), error, rcond=0.05)
    yield "heading_bent", np.degrees(np.abs(fit[:4] @ terms[:4]).max())

    if "fix" in drive.streams:
        # Where no mount is stated, the yaw may be meant with the real one or with none.
        mounts = [drive.mount, Rotation.identity()] if drive.stated_mount is None else [drive.stated_mount]
        yield "heading_off", max(_course_error(drive, time, orientation * mount.inv()) for mount in mounts)


def _course_error(drive, time, attitude):
    rows, velocity = drive.index(time), _gps_velocity(drive.streams["fix"], time)
    speed = drive.motion.velocity[rows, 0]
    ahead = attitude.apply([1, 0, 0]) * np.sign(speed)[:, None]
    angles = np.angle((velocity[:, 0] + 1j * velocity[:, 1]) * (ahead[:, 0] - 1j * ahead[:, 1]), deg=True)
    is_straight = (np.abs(speed) > 0.2) & (np.abs(drive.motion.rate[rows, 2]) < 0.1)
    return np.percentile(np.abs(angles[is_straight]), 85) if is_straight.any() else 0


def _gps_velocity(fix, time):
    velocity = np.gradient(fix["position"], fix["time"], axis=0)
    return np.column_stack([np.interp(time, fix["time"], axis) for axis in velocity.T])


def _mount_error(drive):
    error = drive.mount if drive.stated_mount is None else drive.mount * drive.stated_mount.inv()
    return max(np.degrees(error.magnitude()), 3 * tilt_deg(error.apply([0, 0, 1])))


def _field(drive, mag, start):
    yield "field_dead", drive.motion.time[-1] - mag["time"][-1]
    time, strength = mag["time"], _norm(means(mag["time"], mag["field"]))
    yield "field_magnitude", np.abs(np.log10(strength / FIELD_TESLA)).max()
    # A knock turns the field and the gyro alike.
    if (drive.mount * drive.robot.mount.inv()).magnitude() > 1e-9:
        return
    world = means(time, (drive.motion.attitude[drive.index(time)] * drive.mount).apply(mag["field"]))
    dip = np.radians(tilt_deg(world))
    yield "field_varies", max(np.ptp(strength) / np.median(strength), np.ptp(dip) / 2)
    directions = world[int(start) :] / _norm(world[int(start) :])[:, None]
    yield "field_differs", np.degrees(_norm(directions - directions.mean(axis=0)).max())


def _turns_differ(imu, odom):
    """By the gyro about gravity, or by the orientation."""
    time = imu["time"]
    up = imu["accel"].mean(axis=0)
    rates = [imu["gyro"] @ up / _norm(up)]
    if imu["quat"].any():
        orientation = Rotation.from_quat(imu["quat"])
        turns = (orientation[1:] * orientation[:-1].inv()).as_rotvec()[:, 2]
        rates.append(np.append(turns / np.diff(time), 0))
    is_known = time <= odom["time"][-1]
    theirs = np.interp(time, odom["time"], np.gradient(odom["yaw"], odom["time"]))[is_known]
    theirs = means(time[is_known], theirs)
    return max(np.nan_to_num(_miss(means(time[is_known], rate[is_known]), theirs)) for rate in rates)


def _odometry_error(drive, odom):
    time = odom["time"]
    velocity = means(time, odom["velocity"])
    error = _miss(velocity, means(time, drive.motion.velocity[drive.index(time)]))
    if fix := drive.streams.get("fix"):
        error = max(error, _miss(_norm(velocity), means(time, _norm(_gps_velocity(fix, time)))))
    return error
