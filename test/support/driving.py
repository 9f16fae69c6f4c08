"""A seeded ground robot with an IMU, wheel odometry and a GPS whose error wanders."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

GRAVITY = 9.80665
EARTH_FIELD = np.array([0, 20e-6, -44e-6])


def wander(rng, count, size, steps):
    """(count,) first-order Gauss-Markov noise with this standard deviation and correlation length."""
    keep = np.exp(-1 / steps)
    noise = rng.normal(0, size * np.sqrt(1 - keep**2), count)
    return lfilter([1], [1, -keep], noise, zi=[rng.normal(0, size)])[0]


@dataclass
class Drive:
    """It rests for 10 s, and then takes random straights, turns and stops. Angles are in degrees."""

    seed: int = 0
    seconds: float = 300
    rate: float = 50
    mount: tuple = (0, 0, 0)
    heading_error: object = 0
    """What the published yaw lacks: a number, or a function of the true heading in radians."""
    top_speed: float = 1.5
    reversing: float = 0.0
    """The share of the legs."""
    sideways: object = None
    """A function of the time that gives the angle between the velocity and the nose."""
    current: complex = 0
    leans: bool = False
    one_way: bool = False
    """It turns only to the left."""
    steady: tuple = ()
    """A speed and a rate of turn that it keeps throughout."""
    slope_deg: float = 0
    gps_wander: float = 1.5
    gps_jitter: float = 0.1

    def __post_init__(self):
        self.rng = rng = np.random.default_rng(self.seed)
        self.time = time = np.arange(int(self.seconds * self.rate)) / self.rate
        starts = np.append(0, 10 + np.append(0, rng.uniform(4, 12, int(self.seconds / 4)).cumsum()))
        count, legs = len(starts), np.searchsorted(starts, time, "right") - 1
        speeds = rng.uniform(0.4, 1, count) * self.top_speed * (rng.random(count) > 0.12)
        speeds *= np.where(rng.random(count) < self.reversing, -1, 1)
        rates = rng.uniform(0.1, 0.45, count) * rng.choice([-1, 0, 0, 1], count) * (speeds != 0)
        speeds[0] = rates[0] = 0
        rates = np.abs(rates) if self.one_way else rates
        if self.steady:
            speeds[:], rates[:] = self.steady
        self.speed, self.turn_rate = (gaussian_filter1d(x[legs], 0.6 * self.rate) for x in (speeds, rates))
        self.yaw = rng.uniform(-3, 3) + self._integral(self.turn_rate)
        self.body_velocity = self.speed * np.exp(1j * np.radians(self.sideways(time) if self.sideways else 0))
        velocity = self.body_velocity * np.exp(1j * self.yaw) + self.current
        self.track = self._integral(velocity)

        # The ground has a slope, and bumps that pass with the distance driven.
        distance = self._integral(np.abs(self.speed))
        bumps = [
            np.sin(distance[:, None] * rng.uniform(0.3, 3, 4) + rng.uniform(0, 7, 4)).sum(1) for _ in "xy"
        ]
        tilt = np.radians(0.7) * np.column_stack((*bumps, 0 * time))
        self.slope = Rotation.from_rotvec([*np.radians(rng.normal((self.slope_deg, 0), 1)), 0])
        self.body = (
            self.slope * Rotation.from_rotvec(np.outer(self.yaw, [0, 0, 1])) * Rotation.from_rotvec(tilt)
        )
        if self.leans:
            push = np.gradient(velocity, time) / GRAVITY
            lean = Rotation.from_rotvec(np.column_stack((-push.imag, push.real, 0 * time)))
            self.body = lean * Rotation.from_rotvec(np.outer(self.yaw, [0, 0, 1]))
        if self.leans or self.current or self.sideways:
            self.velocity = np.column_stack((velocity.real, velocity.imag, 0 * time))
        else:
            self.velocity = self.body.apply(np.outer(self.speed, [1, 0, 0]))
        self.mounted = Rotation.from_euler("xyz", self.mount, degrees=True)
        self.sensor = self.body * self.mounted

    def _integral(self, values):
        return (values.cumsum(axis=0) - values / 2) / self.rate

    def _derivative(self, values):
        return np.gradient(values, self.time, axis=0)

    @cached_property
    def imu(self):
        """The published (N, 4) quaternions, gyro and force, with biases, scale errors and vibration."""
        rng, count = np.random.default_rng([self.seed, 1]), len(self.time)
        steps = (self.sensor[:-2].inv() * self.sensor[2:]).as_rotvec() * self.rate / 2
        lever = self.body.apply(rng.normal(0, 0.2, 3) * (not self.leans))
        force = self._derivative(self.velocity + self._derivative(lever)) + np.array([0, 0, GRAVITY])
        shaking = 1 + 6 * np.abs(self.speed[:, None]) / (self.top_speed or 1)
        self.gyro_bias = rng.normal(0, 0.003, 3)
        gyro = np.pad(steps, ((1, 1), (0, 0)), "edge") * rng.normal(1, 0.004, 3) + self.gyro_bias
        gyro += rng.normal(0, 0.002, (count, 3)) * shaking
        force = self.sensor.inv().apply(force) * rng.normal(1, 0.004, 3) + rng.normal(0, 0.06, 3)
        force += rng.normal(0, 0.03, (count, 3)) * shaking
        errors = np.radians([wander(rng, count, size, 20 * self.rate) for size in (0.2, 0.2, 0.5)]).T
        lacking = self.heading_error(self.yaw) if callable(self.heading_error) else self.heading_error
        turned = Rotation.from_rotvec(np.outer(-np.radians(lacking + 0 * self.time), [0, 0, 1]))
        return (turned * Rotation.from_rotvec(errors) * self.sensor).as_quat(), gyro, force

    @cached_property
    def gps(self):
        """The rows of the fixes at 5 Hz, and their latitudes and longitudes. They are 0.1 s late."""
        rng = np.random.default_rng([self.seed, 2])
        rows = np.arange(int(self.rate), len(self.time), int(self.rate / 5))
        place = (self._integral(self.velocity) + self.body.apply([0.3, 0.1, 0.5]))[rows - int(self.rate / 10)]
        east, north = (
            place[:, axis]
            + wander(rng, len(rows), self.gps_wander, 5 * 300)
            + rng.normal(0, self.gps_jitter, len(rows))
            for axis in (0, 1)
        )
        # Metres in a degree at 45° north.
        return rows, 45 + north / 111_131.8, 7 + east / 78_846.8

    @cached_property
    def odometry(self):
        """The rows of the messages at 10 Hz, and their (N, 3) velocities in the body."""
        rng, rows = np.random.default_rng([self.seed, 3]), np.arange(0, len(self.time), int(self.rate / 10))
        velocity = self.body_velocity[rows] * (rng.normal(1, 0.02) + rng.normal(0, 0.02, len(rows)))
        return rows, np.column_stack((velocity.real, velocity.imag, 0 * rows))

    def field(self, hard=(0, 0, 0), soft=None):
        """(N, 3) tesla, as a magnetometer in the sensor's axes reads it."""
        noise = np.random.default_rng([self.seed, 4]).normal(0, 0.3e-6, (len(self.time), 3))
        return self.sensor.inv().apply(EARTH_FIELD) @ (np.eye(3) if soft is None else soft) + hard + noise


def resting(seed, seconds, rate, densities=(2e-4, 2e-3), walks=(1e-5, 1e-4)):
    """The times, and a level IMU's quaternions, gyro and force, with white noise and a random walk."""
    rng, count = np.random.default_rng(seed), int(seconds * rate)
    gyro, force = (
        rng.normal(mean, density * rate**0.5, (count, 3))
        + rng.normal(0, walk / rate**0.5, (count, 3)).cumsum(0)
        for mean, density, walk in zip(
            ([0.004, -0.002, 0.001], [0, 0, GRAVITY]), densities, walks, strict=True
        )
    )
    quat = np.column_stack((rng.normal(0, 1e-4, (count, 3)), np.ones(count)))
    return np.arange(count) / rate, (quat, gyro, force)
