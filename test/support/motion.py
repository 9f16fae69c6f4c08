"""Simulated IMUs, the mistakes that drivers make with them, and whether a motion can show a mistake.

Everything here is SciPy's, so it is independent of the code that it tests.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

GRAVITY = 9.80665
KINDS = ("hand-held", "flying", "ground")
_FRD = Rotation.from_euler("x", 180, degrees=True)
_NED = Rotation.from_quat([1, 1, 0, 0])
_MOUNTS = [(0, 0, 0)] * 4 + [(0, 0, 90), (180, 0, 0), (90, 0, 0), (0, 30, 180)]


@dataclass(frozen=True)
class Imu:
    seconds: np.ndarray
    quat: np.ndarray
    gyro: np.ndarray
    accel: np.ndarray

    def __getitem__(self, rows):
        return Imu(*(column[rows] for column in vars(self).values()))


def ideal(rpy_deg, seconds=20.0, rate=100):
    """A flawless IMU that turns about its own origin; `rpy_deg` gives three angles from an array of times."""

    def attitude(time):
        return Rotation.from_euler(
            "xyz", np.column_stack(np.broadcast_arrays(time, *rpy_deg(time))[1:]), True
        )

    return _sense(np.arange(round(seconds * rate)) / rate, attitude, lambda time: np.zeros(3))


def tumbling(seconds=20.0, rate=100):
    return ideal(lambda t: (50 * np.sin(1.1 * t), 40 * np.sin(0.7 * t + 1), 35 * t), seconds, rate)


def simulate(kind, seed):
    """A correct sensor with a real one's faults, and a flawless one in its place that feels only gravity."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    body, push, shaking = {"hand-held": _hand_held, "flying": _flying, "ground": _ground}[kind](rng)
    mount = Rotation.from_euler("xyz", _MOUNTS[rng.integers(len(_MOUNTS))], degrees=True)
    rate = rng.choice([25, 50, 100, 200, 400])
    time = np.arange(int(rng.uniform(20, 60) * rate)) / rate

    def attitude(at):
        return body(at) * mount

    def noise(deviation):
        return rng.normal(0, deviation, (len(time), 3))

    felt = _sense(time, attitude, push)
    wander = _waves(rng, np.radians(rng.uniform(0.2, 2)), 0.01, 0.3)(time) + noise(np.radians(0.05))
    quat = (Rotation.from_rotvec(wander) * attitude(time - rng.uniform(0, 0.03))).as_quat()
    gyro = felt.gyro * rng.uniform(0.98, 1.02, 3) + np.radians(rng.uniform(-1, 1, 3))
    accel = felt.accel * rng.uniform(0.98, 1.02, 3) + rng.uniform(-0.2, 0.2, 3)
    sensor = Imu(
        time + rng.uniform(0, 0.2 / rate, len(time)),
        quat * rng.choice([-1, 1], (len(time), 1)),
        gyro + noise(0.005 + 0.02 * shaking),
        accel + noise(0.03 + shaking),
    )
    return sensor, _sense(time[:: rate // 25], attitude, lambda at: np.zeros(3))


def _sense(time, attitude, push):
    gyro = (attitude(time - 1e-4).inv() * attitude(time + 1e-4)).as_rotvec() / 2e-4
    rotation = attitude(time)
    return Imu(time, rotation.as_quat(), gyro, rotation.inv().apply(push(time) + np.array([0, 0, GRAVITY])))


def _waves(rng, size, slowest_hz, fastest_hz):
    """Three smooth random signals of about this size."""
    hz = np.exp(rng.uniform(np.log(slowest_hz), np.log(fastest_hz), (5, 3)))
    phase, weight = rng.uniform(0, 2 * np.pi, (5, 3)), hz**-0.5
    weight *= size / np.sqrt((weight**2).sum(axis=0))
    return lambda time: (weight * np.sin(2 * np.pi * hz * time[:, None, None] + phase)).sum(axis=1)


def _hand_held(rng):
    angles = _waves(rng, np.radians(rng.uniform(15, 70)), 0.05, 1.5)
    heading, start = _waves(rng, 2, 0.02, 0.15), rng.uniform(0, 2 * np.pi)

    def body(time):
        return Rotation.from_rotvec((heading(time) + start) * [0, 0, 1]) * Rotation.from_rotvec(angles(time))

    return body, _waves(rng, rng.uniform(0.5, 3), 0.3, 3), rng.uniform(0, 0.3)


def _flying(rng):
    """The force stays along the body's Z, so the accelerometer shows no tilt. Half circle all the time."""
    gusts = _waves(rng, rng.uniform(1, 4), 0.03, 0.6)
    heading, start = _waves(rng, 1, 0.01, 0.1), rng.uniform(0, 2 * np.pi)
    circling = rng.choice([0, 1]) * rng.uniform(-0.45, 0.45)

    def push(time):
        yaw = start + circling * time
        inward = 15 * circling * np.column_stack((-np.sin(yaw), np.cos(yaw), 0 * yaw))
        return inward + gusts(time) * [1, 1, 0.4]

    def body(time):
        force = push(time) + np.array([0, 0, GRAVITY])
        lean = Rotation.from_quat(
            np.column_stack(
                (-force[:, 1], force[:, 0], 0 * time, np.linalg.norm(force, axis=1) + force[:, 2])
            )
        )
        return lean * Rotation.from_rotvec((heading(time) + start + circling * time[:, None]) * [0, 0, 1])

    return body, push, rng.uniform(0.5, 3)


def _ground(rng):
    """A third of them are on a level floor."""
    slopes = _waves(rng, np.radians(rng.choice([0.1, 3, 10])), 0.02, 0.5)
    heading, start = _waves(rng, rng.uniform(0.7, 2.5), 0.01, 0.12), rng.uniform(0, 2 * np.pi)
    speed, throttle = rng.uniform(0.3, 4), _waves(rng, 0.7, 0.05, 0.5)

    def body(time):
        return Rotation.from_euler("xyz", np.column_stack((slopes(time)[:, :2], heading(time)[:, 2] + start)))

    def push(time):
        turning = (heading(time + 1e-3) - heading(time))[:, 2] / 1e-3
        return body(time).apply(np.column_stack((throttle(time)[:, 0], speed * turning, 0 * time)))

    return body, push, rng.uniform(0.1, 1.5)


def _turned(change):
    return lambda imu: replace(imu, quat=change(Rotation.from_quat(imu.quat)).as_quat())


def _rebuilt(read, write, order=(0, 1, 2)):
    return _turned(lambda rotation: Rotation.from_euler(write, rotation.as_euler(read)[:, order]))


def _rolled(shift):
    return lambda imu: replace(imu, quat=np.roll(imu.quat, shift, axis=1))


_inverse = _turned(Rotation.inv)
_ned_orientation = _turned(lambda rotation: _NED * rotation * _FRD)


def _frd_vectors(imu):
    return replace(imu, gyro=imu.gyro * [1, -1, -1], accel=imu.accel * [1, -1, -1])


# Each is how to make the mistake, and how to undo it.
_MISTAKES = {
    "wxyz": (_rolled(1), _rolled(-1)),
    "yzwx": (_rolled(-1), _rolled(1)),
    "inverse": (_inverse,) * 2,
    "ned_frd": (lambda imu: _frd_vectors(_ned_orientation(imu)),) * 2,
    "ned_orientation": (_ned_orientation,) * 2,
    "frd_vectors": (_frd_vectors,) * 2,
    "xyz_angles": (_rebuilt("xyz", "XYZ"), _rebuilt("XYZ", "xyz")),
    "roll_yaw_swapped": (_rebuilt("xyz", "xyz", (2, 1, 0)),) * 2,
    "roll_pitch_swapped": (_rebuilt("xyz", "xyz", (1, 0, 2)),) * 2,
    "negated_accelerometer": (lambda imu: replace(imu, accel=-imu.accel),) * 2,
    "gyro_in_degrees": (
        lambda imu: replace(imu, gyro=np.degrees(imu.gyro)),
        lambda imu: replace(imu, gyro=np.radians(imu.gyro)),
    ),
}
MISTAKES = tuple(_MISTAKES)
TWINS = {"ned_frd", "negated_accelerometer"}
"""No motion tells these apart."""


def plant(imu, *mistakes):
    for mistake in mistakes:
        imu = _MISTAKES[mistake][0](imu)
    return imu


def can_be_told(flawless, mistake):
    """Whether undoing the mistake fits the flawless sensor, and undoing none or another is far off.

    Far off is 15° from gravity, or a miss of the gyro of 75% of the turn. The body must turn 10° a second
    for at least five seconds. The others include NED/FRD together with wxyz, and with the inverse.
    """
    planted = plant(flawless, mistake)
    rivals = [[name] for name in MISTAKES if name != mistake and {name, mistake} != TWINS]
    rivals += [[], ["wxyz", "ned_frd"], ["inverse", "ned_frd"]]
    others = [_misfit(_undo(planted, rival)) for rival in rivals]
    tilt, share = _misfit(_undo(planted, [mistake]))
    turning = np.linalg.norm(flawless.gyro, axis=1) > np.radians(10)
    moves = turning.mean() * flawless.seconds[-1] >= 5
    return moves and tilt < 1 and share < 0.1 and all(tilt > 15 or share > 0.75 for tilt, share in others)


def _undo(imu, mistakes):
    for mistake in mistakes:
        imu = _MISTAKES[mistake][1](imu)
    return imu


def _misfit(imu):
    rotation = Rotation.from_quat(imu.quat)
    tilt = np.degrees(np.arccos(np.clip(rotation.apply(imu.accel)[:, 2] / GRAVITY, -1, 1))).mean()
    rates = (rotation[:-1].inv() * rotation[1:]).as_rotvec() / np.diff(imu.seconds)[:, None]
    miss = np.linalg.norm(rates - (imu.gyro[1:] + imu.gyro[:-1]) / 2, axis=1)
    return tilt, miss.sum() / np.linalg.norm(rates, axis=1).sum()
