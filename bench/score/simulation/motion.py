"""How each kind of vehicle moves. The world is ENU, and the body is FLU."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

GRAVITY = np.array([0, 0, -9.80665])
G = -GRAVITY[2]
ROTOR_DRAG = 0.25
"""A multicopter's deceleration for each m/s, in 1/s."""


@dataclass(frozen=True)
class Vehicle:
    top_speed: tuple[float, float]
    """The range from which a robot's is drawn, in m/s."""
    response_s: float
    """How slowly it follows a command."""
    turning_radius: float = 0.0
    """0 if it can turn on the spot."""
    reversing: float = 0.0
    sidestepping: float = 0.0
    """The shares of its moves."""


VEHICLES = {
    "differential": Vehicle((0.4, 1.8), 0.4, reversing=0.1),
    "ackermann": Vehicle((3, 20), 1.8, turning_radius=6),
    "skid_steer": Vehicle((0.7, 2), 0.4, reversing=0.1),
    "reversing": Vehicle((0.6, 2), 0.5, reversing=0.7),
    "two_wheeler": Vehicle((3, 9), 1.3, turning_radius=5),
    "boat": Vehicle((1.5, 4), 2.0, turning_radius=6),
    "multicopter": Vehicle((2, 8), 1.0, sidestepping=0.3),
    "legged": Vehicle((0.5, 1.5), 0.4, reversing=0.1, sidestepping=0.15),
}


@dataclass
class Motion:
    time: np.ndarray
    position: np.ndarray
    attitude: Rotation
    effort: np.ndarray
    """From 0 at rest to 1, for what shakes the sensors."""

    def derivative(self, values):
        return np.gradient(values, self.time[1] - self.time[0], axis=0)

    @cached_property
    def rate(self):
        return body_rate(self.attitude, self.time)

    @cached_property
    def velocity(self):
        """In the body frame."""
        return self.attitude.apply(self.derivative(self.position), inverse=True)

    def position_of(self, lever_arm):
        return self.position + self.attitude.apply(lever_arm)

    def specific_force(self, lever_arm):
        """What an accelerometer at that point reads, on the body's axes."""
        acceleration = self.derivative(self.derivative(self.position_of(lever_arm)))
        acceleration[:2], acceleration[-2:] = acceleration[2], acceleration[-3]
        return self.attitude.apply(acceleration - GRAVITY, inverse=True)


def body_rate(attitude, time):
    rates = (attitude[:-2].inv() * attitude[2:]).as_rotvec() / (time[2:] - time[:-2])[:, None]
    return np.pad(rates, ((1, 1), (0, 0)), "edge")


def move(kind, time, build, route):
    """One drive. The generator `build` draws what belongs to the robot, and `route` all else."""
    vehicle = VEHICLES[kind]
    top_speed = build.uniform(*vehicle.top_speed)
    forward, sideways, yaw_rate = _commands(vehicle, top_speed, time, route)
    effort = np.minimum(1, np.hypot(forward, sideways) / top_speed + np.abs(yaw_rate))
    yaw = route.uniform(-np.pi, np.pi) + _integral(yaw_rate, time)
    centripetal = forward * yaw_rate
    roll, pitch, heave, current = 0 * time, 0 * time, 0 * time, np.zeros(2)

    if kind == "skid_steer":  # It turns about a point ahead of or behind its origin.
        sideways = -build.uniform(-0.15, 0.15) * yaw_rate
    elif kind == "ackermann":  # The tyres slip, and the body rolls outwards and dives on its springs.
        sideways = -np.radians(0.3) * centripetal * forward
        roll, pitch = np.radians(0.4) * centripetal, -np.radians(0.25) * np.gradient(forward, time)
    elif kind == "two_wheeler":
        roll = -np.arctan(centripetal / G)
    elif kind == "legged":
        gait = 2 * np.pi * build.uniform(1.2, 2.2) * time
        roll, pitch = effort * np.radians(1.5) * np.sin(gait), effort * np.radians(1) * np.sin(2 * gait + 1)
        heave = effort * 0.004 * np.sin(2 * gait)
    elif kind == "boat":
        sideways = -0.6 * yaw_rate * forward
        current = route.normal(0, 0.25, 2)
        roll = np.radians(2.5) * _waves(time, route) + np.radians(2) * centripetal
        pitch = np.radians(1.2) * _waves(time, route) - np.radians(5) * (forward / top_speed) ** 2
        heave = 0.06 * _waves(time, route)

    east = forward * np.cos(yaw) - sideways * np.sin(yaw)
    north = forward * np.sin(yaw) + sideways * np.cos(yaw)
    track = _integral(np.column_stack((east, north)) + current, time)
    if kind == "multicopter":
        return _flight(time, track, yaw, effort)
    height, up = _ground(track, route, is_flat=kind in ("boat", "two_wheeler"))
    attitude = _standing_on(up, yaw) * Rotation.from_euler("xy", np.column_stack((roll, pitch)))
    return Motion(time, np.column_stack((track, height + heave)), attitude, effort)


def _commands(vehicle, top_speed, time, route):
    """The forward speed, the sideways speed and the yaw rate: a rest, and then moves and stops."""
    commands = np.zeros((len(time), 3))
    start = 10 + 3 * vehicle.response_s
    circles_at = route.uniform(0.2, 0.6) * time[-1]
    while start < time[-1]:
        seconds = route.uniform(3, 8) + 4 * vehicle.response_s
        speed = top_speed * route.uniform(0.5, 1) * (-1 if route.random() < vehicle.reversing else 1)
        turn = route.choice([-1, 1]) * route.uniform(0.2, 0.7)
        action = route.choice(["straight", "turn", "stop"], p=[0.45, 0.37, 0.18])
        if start > circles_at:
            action, circles_at, seconds = "turn", np.inf, 4 * np.pi / 0.5
            speed, turn = np.clip(speed, -4, 4), 0.5 * np.sign(turn)
        if action == "stop":
            command = 0, 0, 0
        elif action == "straight":
            command = (0, speed / 2, 0) if route.random() < vehicle.sidestepping else (speed, 0, 0)
        elif vehicle.turning_radius:
            fastest = min(abs(speed) / vehicle.turning_radius, 2.5 / abs(speed))
            command = speed, 0, np.clip(turn, -fastest, fastest)
        else:
            command = np.clip(speed, -4, 4) * route.choice([0, 0.6]), 0, turn
        commands[time >= start] = command
        start += seconds
    # Three running means are nearly a Gaussian, and far quicker at these widths.
    width = 2 * round(vehicle.response_s / (time[1] - time[0])) + 1
    for _ in range(3):
        commands = uniform_filter1d(commands, width, axis=0, mode="nearest")
    return commands.T


def _integral(values, time):
    return cumulative_trapezoid(values, time, axis=0, initial=0)


def _waves(time, route):
    """A sea with an RMS of 1."""
    phases = route.uniform(1, 3, (6, 1)) * time + route.uniform(0, 2 * np.pi, (6, 1))
    return np.sin(phases).sum(axis=0) / np.sqrt(3)


def _ground(track, route, is_flat):
    """The height and the normal along the track: a floor, or a slope of up to 5° with hills on it."""
    if is_flat or route.random() < 0.3:
        return np.zeros(len(track)), np.tile([0.0, 0, 1], (len(track), 1))
    slope = route.uniform(-0.06, 0.06, 2) * route.choice([0, 1])
    speed = np.linalg.norm(np.diff(track, axis=0), axis=1).sum() / 200
    wavenumbers = route.normal(0, 1, (5, 2)) / (3 + 3 * speed)
    heights = route.uniform(0, 0.03, 5) / np.linalg.norm(wavenumbers, axis=1)
    phases = track @ wavenumbers.T + route.uniform(0, 2 * np.pi, 5)
    gradient = slope + (heights * np.cos(phases)) @ wavenumbers
    return track @ slope + np.sin(phases) @ heights, np.column_stack((-gradient, np.ones(len(track))))


def _flight(time, track, yaw, effort):
    """It takes off after its rest. Its thrust, along its Z axis, balances gravity, drag and inertia."""
    climbed = np.clip((time - 8) / 6, 0, 1)
    position = np.column_stack((track, 5 * (climbed - np.sin(2 * np.pi * climbed) / (2 * np.pi))))
    velocity = np.gradient(position, time, axis=0)
    thrust = np.gradient(velocity, time, axis=0) + ROTOR_DRAG * velocity - GRAVITY
    return Motion(time, position, _standing_on(thrust, yaw), np.maximum(effort, climbed))


def _standing_on(up, yaw):
    """The attitudes whose Z is along `up`, and whose X has that yaw."""
    z = up / np.linalg.norm(up, axis=1, keepdims=True)
    ahead = np.cos(yaw) * z[:, 0] + np.sin(yaw) * z[:, 1]
    left = np.cos(yaw) * z[:, 1] - np.sin(yaw) * z[:, 0]
    angles = -np.arcsin(left), np.arctan2(ahead, z[:, 2]), yaw
    return Rotation.from_euler("xyz", np.column_stack(angles))
