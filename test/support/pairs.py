"""Seeded pairs of streams: two views of one motion, and views of two unrelated motions."""

import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from support.aligning import as_sensed, noisy, swaying
from support.motion import _flying, _ground, _hand_held

import quat_gpu_node as qg
from quat_gpu_node.alignment.stream import Stream

SECONDS = (5, 10, 20, 60, 60, 180, 180, 600)
RECORDINGS = {
    "husky.bag": {"topics": ["/imu/data"]},
    "nav2_turtlebot.mcap": {"topics": ["/odom"]},
    "kitti_00.txt": {"columns": "rate_hz=10"},
    "euroc_v102.csv": {},
    "tum_fr1_xyz.txt": {},
    "ardrone_imu.bag": {"topics": ["/ardrone/imu"]},
}


class Pair(NamedTuple):
    kind: str
    own: Stream
    reference: Stream
    offset: float = 0.0
    mount: Rotation = Rotation.identity()

    def offset_error(self, estimate):
        same_clock = (self.own.origin_ns - self.reference.origin_ns) / 1e9
        return abs(estimate.shift - same_clock - self.offset)

    def mount_error_deg(self, solution):
        """Without the angle that is unobservable."""
        error, axis = solution.estimate.mount * self.mount.inv(), solution.hidden_axis
        return np.degrees(error.magnitude() if axis is None else np.arccos(min(error.apply(axis) @ axis, 1)))


def drive(rng, slopes_deg=0):
    """Random straights and turns, for up to 700 s. The first turn starts within 3 s."""
    grid, rates = np.arange(-20, 700, 0.02), np.zeros(36_000)
    start, longest = rng.uniform(0, 3), rng.choice([5, 15, 40])
    while start < grid[-1]:
        end = start + rng.uniform(1, 6)
        rates[(grid >= start) & (grid < end)] = rng.choice([-1, 1]) * rng.uniform(0.15, 0.8)
        start = end + rng.uniform(1, longest)
    yaw = np.cumsum(gaussian_filter1d(rates, rng.choice([1, 10, 25]))) * 0.02
    tilt = swaying(rng.integers(2**32), np.radians([slopes_deg / 2, slopes_deg / 2, 0]))
    return lambda t: Rotation.from_rotvec(np.interp(t, grid, yaw)[:, None] * [0, 0, 1]) * tilt(t / 2)


def corners(rng):
    """Straights, and right angles that are all alike, as a warehouse robot drives them."""
    grid, rates = np.arange(-20, 700, 0.02), np.zeros(36_000)
    for start in -20 + np.cumsum(rng.uniform(2, 15, 150) + np.pi):
        rates[(grid >= start) & (grid < start + np.pi)] = rng.choice([-0.5, 0.5])
    yaw = np.cumsum(rates) * 0.02
    return lambda t: Rotation.from_rotvec(np.interp(t, grid, yaw)[:, None] * [0, 0, 1])


def swinging(rng):
    """One frequency, about one axis."""
    rate, phase, size = rng.uniform(0.5, 6), rng.uniform(0, 7), rng.uniform(0.2, 1)
    return lambda t: Rotation.from_rotvec(size * np.sin(rate * t + phase)[:, None] * [0, 0, 1])


MOTIONS = {
    "level drive": drive,
    "drive on slopes": lambda rng: drive(rng, 3),
    "winding drive": lambda rng: _ground(rng)[0],
    "flight": lambda rng: _flying(rng)[0],
    "hand-held": lambda rng: _hand_held(rng)[0],
    "swaying": lambda rng: swaying(rng.integers(2**32)),
    "swinging": swinging,
}


def stream(name, time, quat, origin_s=0.0):
    origin_ns = round((origin_s + time[0]) * 1e9)
    return Stream(name, qg.open_device("auto"), origin_ns, time - time[0], quat.astype(np.float32), 0.5)


def _sensed(name, time, body, rng, origin_s=0.0):
    return stream(name, time, noisy(body, rng.choice([0.01, 0.1, 0.5]), rng).as_quat(), origin_s)


def _times(rng, seconds):
    return np.arange(0, seconds, 1 / rng.choice([10, 20, 50]))


def _any_rotation(rng):
    return Rotation.from_quat(rng.normal(size=4))


def unrelated(seed, longest=600, motions=MOTIONS):
    """Two motions of one kind. Most start at the same stamp, and a third differ in length."""
    rng, kind = np.random.default_rng([0, seed]), list(motions)[seed % len(motions)]
    lengths = np.minimum(SECONDS, longest)
    seconds = rng.choice(lengths)
    own, other = _times(rng, seconds), _times(rng, rng.choice([seconds, seconds, rng.choice(lengths)]))
    body = as_sensed(motions[kind](rng)(own), _any_rotation(rng), _any_rotation(rng))
    origin_s = rng.choice([0, 0, 1e5])
    return Pair(
        kind, _sensed("/a", own, body, rng, origin_s), _sensed("/b", other, motions[kind](rng)(other), rng)
    )


def related(seed, longest=600):
    """One motion. The reference of every other drive is wheel odometry: level, mis-scaled and drifting."""
    rng, kind = np.random.default_rng([1, seed]), list(MOTIONS)[seed % len(MOTIONS)]
    seconds, motion, mount = min(rng.choice(SECONDS), longest), MOTIONS[kind](rng), _any_rotation(rng)
    own, other, delay = _times(rng, seconds), _times(rng, seconds), rng.uniform(-0.3, 0.3)
    origin_s, reference = rng.choice([0, 0, 1e5]), motion(other)
    if "drive" in kind and seed % 2:
        steps = np.diff(np.unwrap(reference.as_euler("xyz")[:, 2]), prepend=0)
        slip = 1 + rng.normal(0, 0.1) + np.interp(other, np.arange(600), rng.normal(0, 0.05, 600))
        yaw = np.cumsum(steps * slip) + rng.normal(0, np.radians(0.3)) * other
        kind, reference = "wheel odometry", Rotation.from_rotvec(yaw[:, None] * [0, 0, 1])
    body = as_sensed(motion(own + delay), mount, _any_rotation(rng))
    streams = _sensed("/a", own, body, rng, origin_s), _sensed("/b", other, reference, rng)
    return Pair(kind, *streams, delay - origin_s, mount)


@cache
def _recorded(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        table = qg.read(path, **RECORDINGS[path.name])
    time, first = np.unique(table["stamp_ns"].to_numpy(), return_index=True)
    quat = np.column_stack([table[name].to_numpy() for name in ("qx", "qy", "qz", "qw")])
    return (time - time[0]) / 1e9, quat[first]


def unrelated_recordings(seed, folder):
    """Pieces of two real recordings, or of the two halves of one, with the same first stamp."""
    rng = np.random.default_rng([2, seed])
    names, seconds = rng.choice(list(RECORDINGS), 2, p=[0.3, 0.15, 0.3, 0.1, 0.05, 0.1]), rng.choice(SECONDS)
    pieces = []
    for half, name in enumerate(names):
        time, quat = _recorded(folder / name)
        first, last = np.array([half, half + 1]) * time[-1] / 2 if names[0] == names[1] else (0, time[-1])
        start = rng.uniform(first, max(first, last - seconds))
        rows = (time >= start) & (time < min(start + seconds, last))
        pieces.append(stream(f"/{'ab'[half]}", time[rows] - time[rows][0], quat[rows]))
    return Pair("real recordings", *pieces)
