"""The faults that can be planted. Each changes a drive in place, with the same draws in each drive."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from scipy.spatial.transform import Rotation

from bench.score.simulation.motion import GRAVITY, G, body_rate
from bench.score.simulation.sensors import FIELD_TESLA, Drive


@dataclass(frozen=True)
class Fault:
    name: str
    witness: str
    cause: str
    plant: Callable[[Drive, np.random.Generator], None]
    is_open: bool
    """It is drawn from a family without end, and not from a list of usual mistakes."""
    has_setting: bool = False
    """A setting undoes it."""
    is_inside: bool = False
    """It comes before the IMU's filter, and so misleads that too."""
    can_start_late: bool = True


FAULTS: list[Fault] = []
_FRD = np.array([1, -1, -1])
_AXES = [
    np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)
]


def _usual(name, witness, cause, plant, **traits):
    FAULTS.append(Fault(name, witness, cause, plant, is_open=False, **traits))


def _open(name, witness, cause, plant, **traits):
    FAULTS.append(Fault(name, witness, cause, plant, is_open=True, **traits))


def _column(stream, name, change):
    def plant(drive, rng):
        columns = drive.streams[stream]
        columns[name] = change(columns[name], rng)

    return plant


def _orientation(change):
    return _column("imu", "quat", lambda quat, rng: change(Rotation.from_quat(quat), rng).as_quat())


def _between(rng, low, high):
    """As likely in each decade."""
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def _signed(rng, low, high):
    return rng.choice([-1, 1]) * _between(rng, low, high)


def _vector(rng, low, high):
    direction = rng.normal(size=3)
    return direction / np.linalg.norm(direction) * _between(rng, low, high)


def _any_rotation(rng):
    return Rotation.from_rotvec(np.radians(_vector(rng, 10, 180)))


def _rotated(vectors, rng):
    return _any_rotation(rng).apply(vectors)


def _any_matrix(vectors, rng):
    return vectors @ (np.eye(3) + _between(rng, 0.15, 0.8) * rng.normal(size=(3, 3)))


def _other_axes(vectors, rng):
    return vectors @ _AXES[rng.integers(1, len(_AXES))]


def _dead(vectors, rng):
    return np.zeros_like(vectors) + [0, np.nan, vectors[len(vectors) // 2]][rng.integers(3)]


def _noisy(low, high):
    return lambda vectors, rng: vectors + rng.normal(0, _between(rng, low, high), vectors.shape)


def _offset(low, high):
    return lambda vectors, rng: vectors + _vector(rng, low, high)


def _scaled(vectors, rng):
    return vectors * _between(rng, 1.25, 2.5) ** rng.choice([-1, 1])


def _delayed(name):
    def plant(drive, rng):
        imu = drive.streams["imu"]
        rows = np.searchsorted(imu["time"], imu["time"] - _between(rng, 0.1, 1.2))
        imu[name] = imu[name][rows]

    return plant


def _held(*names):
    def plant(drive, rng):
        imu = drive.streams["imu"]
        repeats = max(3, round(rng.uniform(0.2, 0.6) * drive.robot.rate_hz))
        for name in names:
            imu[name] = imu[name][np.arange(len(imu[name])) // repeats * repeats]

    return plant


def _stops(stream):
    def plant(drive, rng):
        columns = drive.streams[stream]
        drive.streams[stream] = columns.rows(columns["time"] < rng.uniform(0.3, 0.8) * columns["time"][-1])

    return plant


def _stamps_off(stream):
    def shifted(stamps, rng):
        return stamps + (_signed(rng, 0.1, 3) if rng.random() < 0.6 else _signed(rng, 3, 1e6))

    return _column(stream, "stamp", shifted)


def _exchange_fields(drive, _):
    imu = drive.streams["imu"]
    imu["gyro"], imu["accel"] = imu["accel"], imu["gyro"]


def _remove_gravity(drive, _):
    imu = drive.streams["imu"]
    imu["accel"] += (drive.motion.attitude[drive.index(imu["time"])] * drive.mount).apply(
        GRAVITY, inverse=True
    )


def _disturb_field(drive, rng):
    """It passes steel three times."""
    raw = drive.streams["raw"]
    for passing in rng.uniform(0.15, 0.9, 3) * raw["time"][-1]:
        nearness = np.exp(-(((raw["time"] - passing) / rng.uniform(2, 6)) ** 2))
        raw["field"] += nearness[:, None] * FIELD_TESLA * _vector(rng, 0.3, 1)


def _ned_frd(drive, _):
    imu = drive.streams["imu"]
    to_ned = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
    imu["quat"] = (to_ned * Rotation.from_quat(imu["quat"]) * Rotation.from_matrix(np.diag(_FRD))).as_quat()
    imu["gyro"] *= _FRD
    imu["accel"] *= _FRD
    if "mag" in drive.streams:
        drive.streams["mag"]["field"] *= _FRD


def _from_degrees(orientation, _):
    return Rotation.from_euler("xyz", orientation.as_euler("xyz", degrees=True))


def _any_angles(orientation, rng):
    return Rotation.from_euler("xyz", _other_axes(orientation.as_euler("xyz"), rng))


def _shuffled(quat, rng):
    """Not the identity, nor w first."""
    orders = [order for order in permutations(range(4)) if order not in ((0, 1, 2, 3), (3, 0, 1, 2))]
    return quat[:, rng.choice(orders)] * rng.choice([-1, 1], 4)


def _world_yaw(orientation, rng):
    return Rotation.from_rotvec([0, 0, np.radians(_signed(rng, 15, 180))]) * orientation


def _jitter(orientation, rng):
    return orientation * Rotation.from_rotvec(
        rng.normal(0, np.radians(_between(rng, 1, 8)), (len(orientation), 3))
    )


def _flips(orientation, rng):
    flip, count = _any_rotation(rng).as_rotvec(), len(orientation)
    is_flipped = np.searchsorted(np.sort(rng.uniform(0.1, 1, 8)), np.arange(count) / count) % 2
    return Rotation.from_rotvec(is_flipped[:, None] * flip) * orientation


def _drift(drive, rng):
    imu = drive.streams["imu"]
    turn = np.radians([0, 0, _signed(rng, 0.2, 2)]) * imu["time"][:, None]
    imu["quat"] = (Rotation.from_rotvec(turn) * Rotation.from_quat(imu["quat"])).as_quat()


def _wrong_tf(rotation):
    def plant(drive, rng):
        drive.stated_mount = drive.mount * rotation(rng)

    return plant


def _quarter_turns(rng):
    proper = [axes for axes in _AXES[1:] if np.linalg.det(axes) > 0]
    return Rotation.from_matrix(proper[rng.integers(len(proper))])


def _knock(drive, rng):
    """The IMU turns on its bracket within a second."""
    raw, knock = drive.streams["raw"], _any_rotation(rng)
    done = np.clip(raw["time"] - rng.uniform(0.2, 0.6) * raw["time"][-1], 0, 1)
    turned = Rotation.from_rotvec((1 - np.cos(np.pi * done))[:, None] / 2 * knock.as_rotvec())
    for name in ("gyro", "accel", "field"):
        raw[name] = turned.apply(raw[name], inverse=True)
    raw["gyro"] += body_rate(turned, raw["time"])
    drive.mount = drive.mount * knock


def _odometry_speed(change):
    def plant(drive, rng):
        odom = drive.streams["odom"]
        odom["velocity"] = odom["pose_velocity"] = change(odom["velocity"], rng)

    return plant


def _crab(velocity, rng):
    return Rotation.from_rotvec([0, 0, np.radians(_signed(rng, 8, 90))]).apply(velocity)


def _odometry_turns(drive, rng):
    odom, factor = drive.streams["odom"], rng.choice([-1, 1, 1]) * _scaled(1, rng)
    odom["yaw"] *= factor
    odom["rate"][:, 2] *= factor


def _zero_twist(drive, _):
    drive.streams["odom"]["velocity"] *= 0
    drive.streams["odom"]["rate"] *= 0


def _multipath(position, rng):
    offsets = rng.normal(0, _between(rng, 3, 30), (25, 3))
    return position + offsets[np.arange(len(position)) * len(offsets) // len(position)]


def _gaps(*names):
    def plant(drive, rng):
        starts, seconds = rng.uniform(0.1, 0.9, (3, 1)) * drive.motion.time[-1], _between(rng, 1.5, 8)
        for name in drive.streams.keys() & names:
            time = drive.streams[name]["time"]
            is_lost = ((starts < time) & (time < starts + seconds)).any(axis=0)
            drive.streams[name] = drive.streams[name].rows(~is_lost)

    return plant


def _recorder_clock(drive, rng):
    offset = _signed(rng, 0.3, 1e4)
    for stream in drive.streams.values():
        stream["log"] += offset


def _coarse_stamps(stamps, rng):
    return stamps // 1 if rng.random() < 0.5 else stamps[np.arange(len(stamps)) // 4 * 4]


def _of_vector(part, small, large):
    """The faults that a gyro and an accelerometer have in common. The sizes bound offsets and noise."""

    def change(how):
        return _column("imu", part, how)

    _usual(f"{part} on other axes", part, f"{part}_axes", change(_other_axes), has_setting=True)
    _usual(f"{part} scale", part, f"{part}_scale", change(_scaled), has_setting=True)
    _usual(f"{part} offset", part, f"{part}_bias", change(_offset(small, large)), has_setting=True)
    _usual(f"{part} dead", part, "driver", change(_dead))
    _usual(f"{part} noise", part, f"{part}_other", change(_noisy(2 * small, large)))
    _open(f"{part} by any rotation", part, f"{part}_other", change(_rotated))
    _open(f"{part} by any matrix", part, f"{part}_other", change(_any_matrix))
    inside = _column("raw", part, _offset(small / 2, large / 2))
    _open(f"{part} offset before the filter", part, f"{part}_bias", inside, is_inside=True)


_of_vector("gyro", np.radians(2), np.radians(12))
_usual(
    "gyro in degrees",
    "gyro",
    "gyro_scale",
    _column("imu", "gyro", lambda v, _: np.degrees(v)),
    has_setting=True,
)
_usual("gyro clipped", "gyro", "gyro_other", _column("imu", "gyro", lambda v, _: v.clip(-0.2, 0.2)))
_open("gyro by any delay", "gyro", "gyro_other", _delayed("gyro"))
_open("gyro and accel exchanged", "gyro", "driver", _exchange_fields)

_of_vector("accel", 1.5, 6)
_usual("accel in g", "accel", "accel_scale", _column("imu", "accel", lambda v, _: v / G), has_setting=True)
_usual("accel negated", "accel", "accel_axes", _column("imu", "accel", lambda v, _: -v), has_setting=True)
_usual("gravity removed", "accel", "gravity_removed", _remove_gravity)
_usual("readings held", "accel", "driver", _held("gyro", "accel"))

_usual("field on other axes", "mag", "mag_axes", _column("mag", "field", _other_axes))
_usual("hard iron", "mag", "mag_iron", _column("raw", "field", _offset(8e-6, 3e-5)), is_inside=True)
_usual("field in microtesla", "mag", "mag_other", _column("mag", "field", lambda v, _: v * 1e6))
_usual("field stops", "mag", "driver", _stops("mag"), can_start_late=False)
_open("field by any rotation", "mag", "mag_other", _column("raw", "field", _rotated), is_inside=True)
_open("field by any matrix", "mag", "mag_iron", _column("raw", "field", _any_matrix), is_inside=True)
_open("field disturbed", "mag", "mag_disturbance", _disturb_field, is_inside=True, can_start_late=False)

_w_first = _column("imu", "quat", lambda quat, _: np.roll(quat, 1, axis=1))
_usual("w first", "quaternion", "quaternion_order", _w_first, has_setting=True)
_usual("inverse", "quaternion", "quaternion_inverse", _orientation(lambda q, _: q.inv()), has_setting=True)
_usual("NED and FRD", "quaternion", "world_frame", _ned_frd, has_setting=True)
_usual("yaw from elsewhere", "heading", "world_frame", _orientation(_world_yaw), has_setting=True)
_usual("built from degrees", "quaternion", "quaternion_degrees", _orientation(_from_degrees))
_usual(
    "frozen", "quaternion", "quaternion_other", _column("imu", "quat", lambda q, _: 0 * q + q[len(q) // 2])
)
_usual("orientation held", "quaternion", "quaternion_other", _held("quat"))
_open("any body rotation", "quaternion", "body_frame", _orientation(lambda q, rng: q * _any_rotation(rng)))
_open("any world rotation", "quaternion", "world_frame", _orientation(lambda q, rng: _any_rotation(rng) * q))
_open("any order and signs", "quaternion", "quaternion_order", _column("imu", "quat", _shuffled))
_open("any order of angles", "quaternion", "quaternion_other", _orientation(_any_angles))
_open("orientation by any delay", "quaternion", "quaternion_other", _delayed("quat"))
_open("orientation jitters", "quaternion", "quaternion_other", _orientation(_jitter))
_open("orientation flips", "quaternion", "estimator", _orientation(_flips))
_open("heading drifts", "quaternion", "estimator", _drift, can_start_late=False)

_usual("TF off by quarter turns", "tf", "mount", _wrong_tf(_quarter_turns), can_start_late=False)
_open("TF off by any rotation", "tf", "mount", _wrong_tf(_any_rotation), can_start_late=False)
_open("knocked", "tf", "mount", _knock, is_inside=True, can_start_late=False)

_usual("odometry's speed negated", "odom", "odometry", _odometry_speed(lambda v, _: -v))
_usual("odometry without twist", "odom", "odometry", _zero_twist)
_usual("odometry stops", "odom", "driver", _stops("odom"), can_start_late=False)
_open("odometry by any crab angle", "odom", "odometry", _odometry_speed(_crab))
_open("odometry's turns by any factor", "odom", "odometry", _odometry_turns, can_start_late=False)

_exchanged = _column("fix", "position", lambda position, _: position[:, [1, 0, 2]])
_usual("GPS east and north exchanged", "fix", "gps", _exchanged, can_start_late=False)
_open("GPS multipath", "fix", "gps", _column("fix", "position", _multipath))

_usual("IMU stops", "clock", "driver", _stops("imu"), can_start_late=False)
_usual("IMU gaps", "clock", "driver", _gaps("imu"), can_start_late=False)
_usual("recorder pauses", "clock", "recorder", _gaps("imu", "mag", "odom", "fix"), can_start_late=False)
_usual("coarse stamps", "clock", "clock", _column("imu", "stamp", _coarse_stamps))
_open("IMU clock by any offset", "clock", "clock", _stamps_off("imu"))
_open(
    "IMU clock by any rate",
    "clock",
    "clock",
    _column("imu", "stamp", lambda s, rng: s * (1 + _signed(rng, 0.003, 0.05))),
)
_open("odometry clock by any offset", "odom", "clock", _stamps_off("odom"))
_open("GPS clock by any offset", "fix", "clock", _stamps_off("fix"))
_open("field clock by any offset", "mag", "clock", _stamps_off("mag"))
_open("recorder clock by any offset", "recorder", "clock", _recorder_clock, can_start_late=False)
