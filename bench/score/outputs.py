"""How far the product's output is from a simulated drive's truth."""

import numpy as np
from scipy.spatial.transform import Rotation

from bench.score.simulation.bag import EPOCH_NS, nanoseconds
from bench.score.simulation.observations import means, tilt_deg, yaw_of
from bench.score.simulation.sensors import odometry_pose

GROSS_TILT_DEG, GROSS_HEADING_DEG = 15, 45
FIELD_NOISE_DEG = 1.0
NOISE = {"tilt": 0.5, "orientation": 1.0, "gyro": 0.3, "accel": 0.1, "time": 0.01, "odometry": 0.5}
"""A change of each mean error that is no change. They are in °, °/s, m/s² and s."""


def worse(before, after):
    """The errors that grew by more than their noise, and a tenth."""
    return [name for name in NOISE if after.get(name, 0) > 1.1 * before.get(name, np.inf) + NOISE[name]]


def harmed(before, after):
    """A grossly tilted and turned orientation had its heading by chance, so that may get worse."""
    was_chance = before["tilt"] >= GROSS_TILT_DEG and before["orientation"] >= GROSS_HEADING_DEG
    harms = [name for name in worse(before, after) if name != "orientation" or not was_chance]
    # The field is not among `NOISE`, since settings that mend the IMU need not mend its magnetometer.
    if after.get("field", 0) > 1.1 * before.get("field", np.inf) + FIELD_NOISE_DEG:
        harms.append("field")
    return harms


def is_mended(before, after, sound):
    """Whether four fifths of all that a fault added to the errors have gone."""
    faulty = worse(sound, before)
    allowed = {name: sound[name] + 0.2 * (min(before[name], 180) - sound[name]) for name in faulty}
    return bool(faulty) and not worse(sound | allowed, after)


def imu_errors(drive, columns, settings):
    """The mean errors of an IMU's rows, on the body's axes. What is missing is infinitely wrong."""
    if columns is None:
        return dict.fromkeys(NOISE.keys() - {"odometry"}, np.inf)
    imu, motion = drive.streams["imu"], drive.motion
    time = imu["time"][np.searchsorted(nanoseconds(imu["log"]), columns["log_time_ns"])]
    rows = drive.index(time)
    # Whoever uses an output that is still in the sensor's frame turns it by the mount in TF.
    is_of_body = "mount_rpy_deg" in settings or "target_frame" in settings
    mount = Rotation.identity() if is_of_body or drive.stated_mount is None else drive.stated_mount
    errors = {"time": np.abs((columns["stamp_ns"] - EPOCH_NS) / 1e9 - time).mean()}
    for name, true, unit in (("gyro", motion.rate, np.degrees(1)), ("accel", drive.force, 1)):
        vectors = mount.apply(np.column_stack([columns[f"{name}_{axis}"] for axis in "xyz"]).astype(float))
        misses = np.linalg.norm(means(time, vectors - true[rows]), axis=1)
        errors[name] = unit * np.nanmean(misses) if np.isfinite(misses).any() else np.inf

    if "mag" in drive.streams:
        errors["field"] = field_error(drive, settings)

    quat = _quat(columns)
    is_valid = np.isfinite(quat).all(axis=1)
    if not is_valid.any():
        return errors | {"tilt": np.inf, "orientation": np.inf}
    error = Rotation.from_quat(quat[is_valid]) * mount.inv() * motion.attitude[rows[is_valid]].inv()
    if drive.robot.heading != "magnetic":  # Its zero differs in each drive, so nothing can be right or wrong.
        error = Rotation.from_rotvec([0, 0, -np.angle(np.exp(1j * yaw_of(error)).sum())]) * error
    for name, angles in (
        ("tilt", tilt_deg(error.apply([0, 0, 1]))),
        ("orientation", np.degrees(error.magnitude())),
    ):
        errors[name] = (angles.sum() + 180 * np.count_nonzero(~is_valid)) / len(quat)
    return errors


def field_error(drive, settings):
    """The mean error of a compass that knows the true tilt, under the magnetometer's settings."""
    mag = drive.streams["mag"]
    axes = [axis.strip() for axis in settings.get("mag_axes", "x,y,z").split(",")]
    signs = [-1 if axis.startswith("-") else 1 for axis in axes]
    field = mag["field"][:, ["xyz".index(axis[-1]) for axis in axes]] * signs - settings.get("mag_bias", 0)
    field = field @ np.reshape(settings.get("mag_matrix", np.eye(3)), (3, 3)).T
    attitude = drive.motion.attitude[drive.index(mag["time"])] * drive.mount
    east, north, _ = means(mag["time"], attitude.apply(field)).T
    return np.degrees(np.abs(np.arctan2(east, north))).mean()


def odometry_error(drive, columns):
    """The mean angle by which the odometry's orientation was changed."""
    _, attitude = odometry_pose(drive.streams["odom"])
    return np.degrees((Rotation.from_quat(_quat(columns)) * attitude.inv()).magnitude().mean())


def _quat(columns):
    return np.column_stack([columns[f"q{axis}"] for axis in "xyzw"]).astype(float)
