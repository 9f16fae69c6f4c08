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
_OF_AXES = {"convention", "axes_mismatch"}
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
    return imu_of(shared_recording(name), topic)


def imu_of(bag, topic=None):
    """That topic, or else the first `Imu`."""
    with AnyReader([bag]) as reader:
        topic = topic or next(each.topic for each in reader.connections if each.msgtype.endswith("/Imu"))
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
    "gravity removed": ("accel", _without_gravity, "gravity_removed"),
    **{f"{part} zero": (part, _of(part, np.zeros_like), f"{part}_dead") for part in ("gyro", "accel")},
    **{f"{part} NaN": (part, _of(part, lambda v: v * np.nan), f"{part}_dead") for part in ("gyro", "accel")},
    **{f"{part} stuck": (part, _of(part, _stuck), f"{part}_dead") for part in ("gyro", "accel")},
    "accel in g": ("accel", _of("accel", lambda v: v / motion.GRAVITY), "accel_scale"),
    "accel times 1.3": ("accel", _of("accel", lambda v: v * 1.3), "accel_scale"),
    "accel noise": ("accel", _of("accel", _noisy(6)), "accel_noise"),
    "accel negated": ("accel", _planted("negated_accelerometer"), "negated_accelerometer"),
    "accel y, z swapped": ("accel", _of("accel", lambda v: v[:, [0, 2, 1]]), "accelerometer_axes"),
    "gyro bias 2": ("gyro", _of("gyro", lambda v: v + np.radians([0, 0, 2])), "gyro_bias"),
    "gyro bias 5": ("gyro", _of("gyro", lambda v: v + np.radians([-5, 0, 0])), "gyro_bias"),
    "gyro half scale": ("gyro", _of("gyro", lambda v: v / 2), "gyro_scale"),
    "gyro in degrees": ("gyro", _planted("gyro_in_degrees"), "gyro_in_degrees"),
    "gyro noise": ("gyro", _of("gyro", _noisy(0.2)), "gyro_noise"),
    "gyro clipped": ("gyro", _of("gyro", _clipped), "gyro_saturated"),
    "gyro x negated": ("gyro", _of("gyro", lambda v: v * [-1, 1, 1]), "gyro_axes"),
    "gyro y negated": ("gyro", _of("gyro", lambda v: v * [1, -1, 1]), "gyro_axes"),
    "gyro z negated": ("gyro", _of("gyro", lambda v: v * [1, 1, -1]), "gyro_axes"),
    "gyro y, z negated": ("gyro", _of("gyro", lambda v: v * [1, -1, -1]), "gyro_axes"),
    "gyro x, y swapped": ("gyro", _of("gyro", lambda v: v[:, [1, 0, 2]]), "gyro_axes"),
    **{name: ("quat", _planted(name), name) for name in ("wxyz", "inverse", "ned_frd", "roll_yaw_swapped")},
    "yaw clockwise": ("quat", _built([1, 1, -1]), "yaw_clockwise"),
    "shuffled": ("quat", _of("quat", lambda quat: quat[:, [2, 0, 1, 3]]), "shuffled"),
    "degrees as radians": ("quat", _built(180 / np.pi), "degrees_as_radians"),
    "angles in x, y, z": (
        "quat",
        _angles(lambda a: np.column_stack((a, np.ones(len(a))))),
        "not_a_quaternion",
    ),
}


def plant(imu, *faults):
    """In the order of `FAULTS`, in which gravity is removed while the quaternion is still right."""
    for name in sorted(faults, key=list(FAULTS).index):
        imu = FAULTS[name][1](imu)
    return imu


def can_show(imu, fault, others=()):
    """Whether this motion, and the parts that the other faults leave usable, hold evidence of the fault.

    It is worked out from the sound sensor with SciPy, and never from what `check` says.
    """
    part = FAULTS[fault][0]
    usable = {"quat", "gyro", "accel"} - {FAULTS[other][0] for other in others if other in _RUINOUS}
    if {fault, *others} >= {"ned_frd", "accel negated"} or (fault, *others) == (
        "ned_frd",
        "accel y, z swapped",
    ):
        return False  # NED/FRD is the same as a negated accelerometer, which cancels it or absorbs it.
    usable -= set() if imu.quat.any() else {"quat"}
    if fault.endswith("stuck"):
        return len(usable) > 1  # A simulator's readings may rightly be constant.
    if fault.endswith(("zero", "NaN", "noise", "clipped", "in g", "times 1.3", "removed", "x, y, z")):
        return True
    if "bias" in fault:
        if "quat" not in usable:
            return _rests(imu)
        # The sensor's own bias may cancel enough of it to bring it under the limit of 1.5°/s.
        return np.abs(np.median(_gyro_errors(plant(imu, fault)), axis=0)).max() > 1.5
    pairs = [pair for pair in _MISFITS if part in pair and usable.issuperset(pair)]
    planted = plant(imu, fault)
    return any(_MISFITS[pair](planted) > 2 * _MISFITS[pair](imu) + _LEAST_MISFIT[pair] for pair in pairs)


def _by_second(imu, steps):
    """The sums of some value of each step from one sample to the next, gaps aside."""
    sums = np.zeros((int(imu.seconds[-1]) + 1, 3))
    np.add.at(sums, imu.seconds[1:].astype(int), steps * (np.diff(imu.seconds) < 0.3)[:, None])
    return sums[:-1]


def _integrals(imu, vectors):
    return (vectors[1:] + vectors[:-1]) / 2 * np.diff(imu.seconds)[:, None]


def _rests(imu):
    steady = np.linalg.norm(np.diff(_by_second(imu, _integrals(imu, imu.gyro)), axis=0), axis=1) < 0.002
    return np.count_nonzero(steady[1:] & steady[:-1]) >= 3


def _gyro_errors(imu):
    rotation = Rotation.from_quat(imu.quat)
    errors = _integrals(imu, imu.gyro) - (rotation[:-1].inv() * rotation[1:]).as_rotvec()
    return np.degrees(_by_second(imu, errors))


def _quat_against_gyro(imu):
    return np.linalg.norm(_gyro_errors(imu), axis=1).mean()


def _quat_against_accel(imu):
    forces = _by_second(imu, _integrals(imu, Rotation.from_quat(imu.quat).apply(imu.accel.copy())))
    return np.degrees(np.arctan2(np.hypot(*forces.T[:2]), forces[:, 2])).mean()


def _gyro_against_accel(imu):
    """How far the force, over 3 s in the frame that the gyro holds fixed, is from that of the next 3 s."""
    attitudes, step = Rotation.from_rotvec(_integrals(imu, imu.gyro)), 1
    while step < len(attitudes):
        attitudes = Rotation.concatenate([attitudes[:step], attitudes[:-step] * attitudes[step:]])
        step *= 2
    forces = _by_second(imu, attitudes.apply(_integrals(imu, imu.accel)))
    means = (forces[2:] + forces[1:-1] + forces[:-2]) / (3 * motion.GRAVITY)
    return np.degrees(np.linalg.norm(means[3:] - means[:-3], axis=1)).mean()


_MISFITS = {
    ("quat", "gyro"): _quat_against_gyro,
    ("quat", "accel"): _quat_against_accel,
    ("gyro", "accel"): _gyro_against_accel,
}
_LEAST_MISFIT = dict(zip(_MISFITS, (1, 10, 3), strict=True))
"""In degrees. A fault shows if it doubles a misfit of the sound sensor, and adds this much."""
_RUINOUS = {
    *(name for name in FAULTS if name.endswith(("zero", "NaN", "stuck"))),
    *("gravity removed", "degrees as radians", "angles in x, y, z"),
}
"""After these, nothing true can be recovered from the part."""


def is_named(fault, status):
    """Without an orientation to compare with, a gyro in degrees is a finding of its own."""
    in_degrees = any(item.code == "gyro_scale" and "in degrees" in item.message for item in status.findings)
    return FAULTS[fault][2] in named(status) or (fault == "gyro in degrees" and in_degrees)


def named(status):
    """The codes of its alarms, and the mistakes that it names or suspects."""
    alarms = [finding for finding in status.findings if finding.level]
    advice = [item for finding in alarms if finding.code in _OF_AXES for item in finding.advice]
    both = {"gyro_dead", "accel_dead"} if any(finding.code == "imu_dead" for finding in alarms) else set()
    return both | {finding.code for finding in alarms} | {name for item in advice for name in item.mistakes}


def outright_settings(status):
    """What is advised with no test for the user to make first."""
    finding = findings(status).get("convention")
    is_outright = finding and " falls, " not in finding.message and len(finding.advice) == 1
    return finding.advice[0].settings if is_outright else {}
