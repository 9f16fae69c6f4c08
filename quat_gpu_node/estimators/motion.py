"""What the estimators take: an IMU at a few steps a second, a speed, and GPS fixes, on one time axis."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import Array

FIX_EXTRAS = {
    "latitude": "latitude",
    "longitude": "longitude",
    "fix_status": "status.status",
    "fix_variance": "position_covariance[0]",
}
"""The decoder's extras that `Fixes.of` takes."""
_WORST_FIX_M = 15.0
_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669438
_LONGEST_STEP_S = 2.5
_MOST_SIDEWAYS = 0.2
"""The sideways share of the distance, above which a robot does not drive where it points."""


class Motion(NamedTuple):
    """An IMU in ENU and FLU, in SI units. NaN is unknown."""

    time: Array
    """(N,) rising seconds."""
    attitude: Array
    """(N, 3, 3) from the sensor's axes to the world's."""
    gyro: Array
    force: Array
    """(N, 3) each: the means over the step that ends at the row."""

    @property
    def step_s(self) -> Array:
        """(N,) the length of the step that ends at each row. NaN at the start and after a gap."""
        steps = np.diff(self.time, prepend=np.nan)
        return np.where(steps < _LONGEST_STEP_S, steps, np.nan)

    @property
    def up(self) -> Array:
        """(3,) the usual vertical in the sensor's axes: by the orientation, or else by the force."""
        ups = self.attitude[:, 2] if np.isfinite(self.attitude).any() else self.force
        ups = ups[np.isfinite(ups).all(axis=1) & ups.any(axis=1)]
        return unit(np.median(ups, axis=0)) if len(ups) else np.full(3, np.nan)

    def heading(self, forward: Array) -> Array:
        """(N,) radians from east of this axis of the sensor, unwrapped."""
        east, north, _ = np.einsum("nij,j->in", self.attitude, forward)
        heading = np.arctan2(north, east)
        heading[np.isfinite(heading)] = np.unwrap(heading[np.isfinite(heading)])
        return np.asarray(heading)


class Speed(NamedTuple):
    """How fast the robot drives."""

    time: Array
    forward: Array
    """(N,) m/s."""
    is_signed: bool
    """False from GPS, to which reversing looks like driving forwards."""
    averaged_s: float = 0.0
    """Each value is the mean over so long."""

    @staticmethod
    def of_odometry(time: Array, velocity: Array) -> Speed | None:
        """From (N, 3) velocities in the body's frame. None if it never moves."""
        known = np.isfinite(velocity[:, 0])
        return Speed(time[known], velocity[known, 0], True) if velocity[known].any() else None

    def at(self, time: Array) -> Array:
        """Interpolated, and NaN outside the samples or in a gap."""
        return interpolated(self.time, self.forward, time)


class Fixes(NamedTuple):
    """The GPS track."""

    time: Array
    position: Array
    """(N,) complex: metres east + 1j × metres north."""

    @staticmethod
    def of(time: Array, columns: Mapping[str, Array]) -> Fixes | None:
        """From `FIX_EXTRAS`, without bad and repeated fixes. None if few are left."""
        place = np.radians(columns["longitude"]) + 1j * np.radians(columns["latitude"])
        is_good = (columns["fix_status"] >= 0) & ~(columns["fix_variance"] > _WORST_FIX_M**2)
        is_good &= np.isfinite(place) & (place != 0)
        time, place = time[is_good], place[is_good]
        is_new = (np.diff(place, prepend=0) != 0) | (np.diff(np.floor(time / 2), prepend=0) != 0)
        is_new &= time > np.maximum.accumulate(np.append(-np.inf, time))[:-1]
        time, place = time[is_new], place[is_new]
        if len(time) < 10:
            return None
        # Step by step, so that north stays true over any distance.
        flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(place.imag[1:]) ** 2
        east = wrapped(np.diff(place.real)) * np.cos(place.imag[1:])
        north = np.diff(place.imag) * (1 - _ECCENTRICITY_SQUARED) / flattening
        steps = (east + 1j * north) * _EQUATOR_M / np.sqrt(flattening)
        return Fixes(time, np.append(0, steps.cumsum()))

    def speed(self) -> Speed:
        """The speed over ground, from the fixes about a second before and after."""
        reach = max(round(1 / float(np.median(np.diff(self.time)))), 1)
        before, after = slice(None, -2 * reach), slice(2 * reach, None)
        seconds = self.time[after] - self.time[before]
        speeds = np.abs(self.position[after] - self.position[before]) / seconds
        known = seconds < 2 * _LONGEST_STEP_S
        return Speed(
            (self.time[before] + seconds / 2)[known], speeds[known], False, min(float(np.median(seconds)), 4)
        )


def moves_sideways(velocity: Array) -> bool:
    """Whether odometry's (N, 3) velocities are those of a holonomic robot, a boat or an aircraft."""
    forward, left, up = np.nansum(np.abs(velocity), axis=0)
    return bool(max(left, up) > _MOST_SIDEWAYS * forward)


def interpolated(time: Array, values: Array, at: Array) -> Array:
    """The (N,) values at other times. NaN outside the samples or in a gap."""
    if len(time) < 2:
        return np.full(at.shape, np.nan)
    gaps = np.diff(time, prepend=-np.inf, append=np.inf)[np.searchsorted(time, at)]
    return np.where(gaps < _LONGEST_STEP_S, np.interp(at, time, values), np.nan)


def unit(vector: Array) -> Array:
    """The (3,) vector at a length of 1."""
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-300))


def wrapped(radians: Array) -> Array:
    """Within ±π."""
    return np.asarray((radians + np.pi) % (2 * np.pi) - np.pi)


def harmonics(heading: Array) -> Array:
    """(N, 4): the shapes of a heading error from hard iron, and from soft iron."""
    return np.column_stack([wave(turns * heading) for turns in (1, 2) for wave in (np.sin, np.cos)])
