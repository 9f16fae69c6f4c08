"""Faults to plant in a sound IMU, what must be said of each, and real IMUs to plant them in."""

from dataclasses import replace
from functools import cache

import numpy as np
from rosbags.highlevel import AnyReader
from scipy.io import loadmat
from scipy.spatial.transform import Rotation
from support import motion
from support.health import findings
from support.recordings import shared_recording

REAL = {
    "Husky": ("husky.bag", "/imu/data"),
    "quadcopter": ("ardrone_imu.bag", "/ardrone/imu"),
    "BROAD 07": ("broad_07_undisturbed_fast_rotation_B.mat", None),
    "BROAD 16": ("broad_16_undisturbed_fast_translation_B.mat", None),
}
OF_THE_MOTION = {"gimbal_lock", "near_lock"}


@cache
def real_imu(title):
    """BROAD's IMU is raw, so its optical ground truth serves as the orientation."""
    name, topic = REAL[title]
    if topic is None:
        trial = loadmat(shared_recording(name))
        quat = np.roll(trial["opt_quat"], -1, axis=1)
        imu = motion.Imu(
            np.arange(len(quat)) / trial["sampling_rate"].item(), quat, trial["imu_gyr"], trial["imu_acc"]
        )
        return imu[np.isfinite(quat).all(axis=1)]
    return _imu_of(shared_recording(name), topic)


def _imu_of(bag, topic):
    with AnyReader([bag]) as reader:
        chosen = reader.messages([each for each in reader.connections if each.topic == topic])
        imus = [reader.deserialize(data, connection.msgtype) for connection, _, data in chosen]
    seconds = np.array([imu.header.stamp.sec + imu.header.stamp.nanosec / 1e9 for imu in imus])
    parts = {"orientation": "xyzw", "angular_velocity": "xyz", "linear_acceleration": "xyz"}
    columns = (
        [[getattr(getattr(imu, part), axis) for axis in axes] for imu in imus] for part, axes in parts.items()
    )
    return motion.Imu(seconds - seconds[0], *map(np.array, columns))


def _of(part, change):
    return lambda imu: replace(imu, **{part: change(getattr(imu, part))})


def _angles(change):
    return _of("quat", lambda quat: change(Rotation.from_quat(quat).as_euler("xyz")))


def _built(factors):
    return _angles(lambda angles: Rotation.from_euler("xyz", angles * factors).as_quat())


def _stuck(vectors):
    return np.tile(vectors[len(vectors) // 3], (len(vectors), 1))


def _noisy(deviation):
    return lambda vectors: vectors + np.random.default_rng(0).normal(0, deviation, vectors.shape)


def _clipped(vectors):
    limit = 0.6 * np.percentile(np.abs(vectors), 99, axis=0).max()
    return vectors.clip(-limit, limit)


def _without_gravity(imu):
    return replace(imu, accel=imu.accel - Rotation.from_quat(imu.quat).inv().apply([0, 0, motion.GRAVITY]))


def _planted(mistake):
    return lambda imu: motion.plant(imu, mistake)


# Each is the part that it spoils, how to plant it, and the code or the mistake that names it.
FAULTS = {
    "gravity removed": ("accel", _without_gravity, "accel_scale"),
    **{f"{part} zero": (part, _of(part, np.zeros_like), f"{part}_dead") for part in ("gyro", "accel")},
    **{f"{part} NaN": (part, _of(part, lambda v: v * np.nan), f"{part}_dead") for part in ("gyro", "accel")},
    **{f"{part} stuck": (part, _of(part, _stuck), f"{part}_dead") for part in ("gyro", "accel")},
    "accel in g": ("accel", _of("accel", lambda v: v / motion.GRAVITY), "accel_scale"),
    "accel times 1.3": ("accel", _of("accel", lambda v: v * 1.3), "accel_scale"),
    "accel noise": ("accel", _of("accel", _noisy(6)), "noise"),
    "accel negated": ("accel", _planted("negated_accelerometer"), "negated_accelerometer"),
    "accel y, z swapped": ("accel", _of("accel", lambda v: v[:, [0, 2, 1]]), "accelerometer_axes"),
    "gyro bias 2": ("gyro", _of("gyro", lambda v: v + np.radians([0, 0, 2])), "gyro_bias"),
    "gyro bias 5": ("gyro", _of("gyro", lambda v: v + np.radians([-5, 0, 0])), "gyro_bias"),
    "gyro half scale": ("gyro", _of("gyro", lambda v: v / 2), "gyro_scale"),
    "gyro in degrees": ("gyro", _planted("gyro_in_degrees"), "gyro_in_degrees"),
    "gyro noise": ("gyro", _of("gyro", _noisy(0.2)), "noise"),
    "gyro clipped": ("gyro", _of("gyro", _clipped), "saturated"),
    "gyro x negated": ("gyro", _of("gyro", lambda v: v * [-1, 1, 1]), "gyro_axes"),
    "gyro y negated": ("gyro", _of("gyro", lambda v: v * [1, -1, 1]), "gyro_axes"),
    "gyro z negated": ("gyro", _of("gyro", lambda v: v * [1, 1, -1]), "gyro_axes"),
    "gyro y, z negated": ("gyro", _of("gyro", lambda v: v * [1, -1, -1]), "gyro_axes"),
    "gyro x, y swapped": ("gyro", _of("gyro", lambda v: v[:, [1, 0, 2]]), "gyro_axes"),
    **{name: ("quat", _planted(name), name) for name in ("wxyz", "inverse", "ned_frd")},
    "roll_yaw_swapped": ("quat", _planted("roll_yaw_swapped"), "orientation"),
    "yaw clockwise": ("quat", _built([1, 1, -1]), "orientation"),
    "shuffled": ("quat", _of("quat", lambda quat: quat[:, [2, 0, 1, 3]]), "orientation"),
    "degrees as radians": ("quat", _built(180 / np.pi), "disagreement"),
    "angles in x, y, z": (
        "quat",
        _angles(lambda a: np.column_stack((a, np.ones(len(a))))),
        "no_orientation",
    ),
}


def plant(imu, *faults):
    """In the order of `FAULTS`, in which gravity is removed while the quaternion is still right."""
    for name in sorted(faults, key=list(FAULTS).index):
        imu = FAULTS[name][1](imu)
    return imu


def named(status):
    """The codes of its alarms, and the mistakes that it names or suspects."""
    alarms = [finding for finding in status.findings if finding.level]
    codes = {finding.code for finding in alarms}
    # With no cause named, the orientation is among the suspects.
    codes |= {"orientation"} if "disagreement" in codes else set()
    return codes | {name for finding in alarms for item in finding.advice for name in item.mistakes}


def outright_settings(status):
    """What is advised with no test for the user to make first."""
    finding = findings(status).get("convention")
    is_outright = finding and len(finding.advice) == 1
    return finding.advice[0].settings if is_outright else {}
