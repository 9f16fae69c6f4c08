"""Where the robot went, by a recording's odometry and GPS, whichever topics are being checked."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Samples
from quat_gpu_node.imu.estimate import lengths
from quat_gpu_node.imu.motion import wrapped
from quat_gpu_node.timeline.runs import in_order, longest_run

TRAVEL_EXTRAS = {
    "sensor_msgs/msg/NavSatFix": {
        "latitude": "latitude",
        "longitude": "longitude",
        "status": "status.status",
        "variance": "position_covariance[0]",
    },
    "nav_msgs/msg/Odometry": {
        "position": "pose.pose.position",
        "velocity": "twist.twist.linear",
        "rate": "twist.twist.angular",
    },
}
"""The types that `Travel` takes, and the extras that they need."""
_STEP_NS = NS_PER_SECOND // 12
_NO_FIX, _WORST_FIX_M, _FEWEST_ROWS = -1, 15.0, 10
_FASTEST = 1000.0
"""M/s. A twist beyond this is no measurement."""
_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669438


class Odometry(NamedTuple):
    """N rows of one topic, in ENU and FLU."""

    topic: str
    time: Array
    """Rising stamps, in seconds."""
    latency_s: float
    """The usual log time less the stamp."""
    base_frame: str
    world_frame: str
    yaw: Array
    """Unwrapped."""
    up: Array
    velocity: Array
    """(N, 3) each, on the body's axes."""
    distance_m: float
    """How far its pose gets from where it usually is."""
    fastest_turn: float
    """The largest rate in its twist, in rad/s."""
    is_stamped: bool
    """False if its stamps are zero, so that `time` is the log time."""


class Track(NamedTuple):
    """The good fixes of one GPS receiver."""

    topic: str
    time: Array
    latency_s: float
    position: Array
    """(N,) complex: metres east + 1j × metres north."""


class Travel:
    """Keeps about twelve rows a second of each topic."""

    def __init__(self, imus: Collection[str] = ()) -> None:
        """A topic is left to the one of the recording's `imus` whose namespace it shares."""
        self._imus = imus
        self._parts: defaultdict[str, list[Samples]] = defaultdict(list)
        self._fastest: defaultdict[str, float] = defaultdict(float)
        self._ned: set[str] = set()

    def add(self, topic: str, samples: Samples, *, is_ned: bool = False) -> None:
        """Take rows with one of the `TRAVEL_EXTRAS`."""
        if not len(samples):
            return
        if "rate" in samples.extras:
            fastest = np.nan_to_num(np.abs(samples.extras["rate"])).max()
            self._fastest[topic] = max(self._fastest[topic], float(fastest))
        if is_ned:
            self._ned.add(topic)
        rows = np.flatnonzero(np.diff(samples.time_ns // _STEP_NS, prepend=-1))
        self._parts[topic].append(samples.take(rows))

    def beside(self, imu: str) -> tuple[list[Odometry], list[Track]]:
        """Those that may be of the same robot as this IMU, the nearest first."""

        def shared(one: str, other: str) -> int:
            pairs = zip(one.strip("/").split("/")[:-1], other.strip("/").split("/")[:-1], strict=False)
            return len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])

        nearness = {topic: shared(topic, imu) for topic in self._parts}
        odometries, tracks = [], []
        for topic in sorted(nearness, key=lambda topic: (-nearness[topic], topic)):
            is_of_another = any(shared(topic, other) > nearness[topic] for other in self._imus)
            if is_of_another and nearness[topic] < max(nearness.values()):
                continue
            samples = Samples.join(self._parts[topic])
            samples = samples.take(in_order(samples.time_ns, longest_run(samples.time_ns)))
            if "velocity" not in samples.extras:
                tracks.append(_track(topic, samples))
            elif len(samples) >= _FEWEST_ROWS:
                odometries.append(_odometry(topic, samples, self._fastest[topic], topic in self._ned))
        return odometries, [track for track in tracks if len(track.time) >= _FEWEST_ROWS]


def _latency_s(samples: Samples) -> float:
    return float(np.median(samples.log_time_ns - samples.time_ns)) / NS_PER_SECOND


def _odometry(topic: str, samples: Samples, fastest_turn: float, is_ned: bool) -> Odometry:
    sign = -1 if is_ned else 1
    x, y, z, w = np.nan_to_num(samples.quat.astype(float)).T
    yaw = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    up = np.column_stack((2 * sign * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)))
    position, frames = np.nan_to_num(samples.extras["position"]), samples.frames_of(-1)
    velocity = samples.extras["velocity"] * (1, sign, sign)
    return Odometry(
        topic,
        samples.time_ns / NS_PER_SECOND,
        _latency_s(samples),
        frames.child_frame_id,
        frames.frame_id,
        sign * np.unwrap(yaw),
        up,
        np.where(np.abs(velocity) < _FASTEST, velocity, np.nan),
        float(np.percentile(lengths(position - np.median(position, axis=0)), 90)),
        fastest_turn,
        bool(samples.stamp_ns.any()),
    )


def _track(topic: str, samples: Samples) -> Track:
    extras = samples.extras
    place = np.radians(extras["longitude"]) + 1j * np.radians(extras["latitude"])
    is_good = (extras["status"] != _NO_FIX) & ~(extras["variance"] > _WORST_FIX_M**2)
    is_good &= (np.abs(place) < 2 * math.tau) & (place != 0)
    time, place = samples.time_ns[is_good] / NS_PER_SECOND, place[is_good]
    # A driver may repeat a fix until the next one, and a parked receiver may hold its fix for good.
    is_new = (np.diff(place, prepend=0) != 0) | (np.diff(np.floor(time / 2), prepend=-math.inf) != 0)
    time, place = time[is_new], place[is_new]
    # Step by step, so that north stays true over any distance.
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(place.imag[1:]) ** 2
    east = wrapped(np.diff(place.real)) * np.cos(place.imag[1:])
    north = np.diff(place.imag) * (1 - _ECCENTRICITY_SQUARED) / flattening
    steps = (east + 1j * north) * _EQUATOR_M / np.sqrt(flattening)
    return Track(topic, time, _latency_s(samples), np.append(0, steps.cumsum()))
