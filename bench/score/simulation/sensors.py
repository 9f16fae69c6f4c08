"""A robot, and what its sensors publish during a drive."""

import copy
import math
from dataclasses import dataclass, field

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from bench.score.simulation import filters
from bench.score.simulation.motion import Motion, move

RATES_HZ = (4, 10, 25, 30, 50, 50, 100, 100, 200, 400)
FIELD_TESLA = 48e-6
STEERED_BY_WHEELS = ("differential", "ackermann", "skid_steer", "reversing", "two_wheeler")


class Stream(dict):
    """Columns of equal length. `time` is when a row was really measured; `stamp` and `log` are recorded."""

    def rows(self, which):
        return Stream({name: column[which].copy() for name, column in self.items()})

    def followed_by(self, other, start):
        """These rows until `start`, and the other's from then on."""
        early, late = self.rows(self["time"] < start), other.rows(other["time"] >= start)
        return Stream({name: np.concatenate((early[name], late[name])) for name in self})


@dataclass
class Robot:
    kind: str
    seed: int
    rate_hz: int
    mount: Rotation
    """The IMU's real pose in the body."""
    stated_mount: Rotation | None
    """The one in `/tf_static`."""
    heading: str
    """`magnetic`, `relative`, or `none` for a raw IMU."""
    has_odometry: bool
    has_gps: bool
    has_magnetometer: bool
    """Whether it publishes one."""
    world_yaw: float = 0.0
    """What must be added to its yaw to count from east, in radians."""
    late_s: float = 0.0
    """By how much its driver stamps it late."""

    def draws(self, part):
        """The same random numbers in each drive."""
        return np.random.default_rng([self.seed, *part.encode()])


@dataclass
class Drive:
    robot: Robot
    motion: Motion
    mount: Rotation
    """At the drive's end."""
    stated_mount: Rotation | None
    gyro_bias: np.ndarray
    force: np.ndarray
    """The true specific force at the IMU, on the body's axes."""
    streams: dict[str, Stream] = field(default_factory=dict)
    """`raw` is inside the IMU. `imu`, `mag`, `odom` and `fix` are published."""

    def copy(self):
        other = copy.copy(self)
        other.streams = copy.deepcopy(self.streams)
        return other

    def index(self, time):
        """The rows of the motion at these times."""
        return np.rint(time / self.motion.time[1]).astype(int)


def sense(robot, number, seconds, delay_s=0.0):
    """The robot's drive of that number, up to its IMU's raw readings. With a delay it follows that drive."""
    rate = robot.rate_hz * math.ceil(100 / robot.rate_hz)
    time = np.arange(round(seconds * rate)) / rate
    motion = move(robot.kind, time, robot.draws("vehicle"), robot.draws(f"route {number}"))
    if delay_s:
        rows = np.maximum(0, np.arange(len(time)) - round(delay_s * rate))
        motion = Motion(time, motion.position[rows], motion.attitude[rows], motion.effort[rows])
    build, noise = robot.draws(f"imu {delay_s}"), robot.draws(f"imu noise {number} {delay_s}")
    lever_arm = build.uniform([-0.3, -0.15, 0.05], [0.3, 0.15, 0.5])
    lever_arm *= {"ackermann": 3, "two_wheeler": [2, 0, 2], "boat": 3, "multicopter": 0.2}.get(robot.kind, 1)
    bias = np.radians(build.normal(0, 0.05, 3) + noise.normal(0, 0.005, 3))
    dip, shaking = np.radians(build.uniform(20, 65)), build.uniform(0.3, 1.5) * motion.effort[:, None]
    earth = FIELD_TESLA * np.array([0, np.cos(dip), -np.sin(dip)])

    def reading(vectors, density, vibration=0.0):
        deviation = np.hypot(density, vibration * shaking) * np.sqrt(rate)
        return robot.mount.apply(vectors, inverse=True) + deviation * noise.normal(size=vectors.shape)

    force = motion.specific_force(lever_arm)
    raw = Stream(
        time=time,
        gyro=reading(motion.rate, 1.5e-4, 8e-4) + bias,
        accel=reading(force, 2e-3, 0.03) + build.normal(0, 0.02, 3),
        field=reading(motion.attitude.apply(earth, inverse=True), 3e-8),
    )
    drive = Drive(robot, motion, robot.mount, robot.stated_mount, bias, force, {"raw": raw})
    if robot.has_odometry:
        drive.streams["odom"] = _odometry(drive, robot.draws("odometry"), noise)
    if robot.has_gps:
        drive.streams["fix"] = _gps(drive, robot.draws("gps"), noise)
    return drive


def publish_imu(drive):
    """The drive with its raw readings filtered and published."""
    drive, robot = drive.copy(), drive.robot
    raw, build = drive.streams.pop("raw"), robot.draws("filter")
    step = raw["time"][1]
    every = round(1 / (robot.rate_hz * step))
    imu = _stamped(raw["time"][::every], build)
    imu["stamp"] += robot.late_s
    imu["log"] += robot.late_s
    # A centred mean stands for a low-pass filter whose delay the driver takes out of the stamps.
    for name in ("gyro", "accel"):
        imu[name] = uniform_filter1d(raw[name], every | 1, axis=0, mode="nearest")[::every]

    estimate, lag = build.choice([filters.mahony, filters.vqf]), round(build.uniform(0, 0.03) / step)
    if robot.heading == "none":
        imu["quat"] = np.zeros((len(imu["time"]), 4))
    else:
        quat = estimate(
            raw["gyro"], raw["accel"], raw["field"] if robot.heading == "magnetic" else None, step
        )
        orientation = Rotation.from_quat(quat[np.maximum(0, np.arange(0, len(quat), every) - lag)])
        first = orientation[0].apply([1, 0, 0])
        zero = math.atan2(first[1], first[0]) if robot.heading == "relative" else robot.world_yaw
        imu["quat"] = (Rotation.from_rotvec([0, 0, -zero]) * orientation).as_quat()
    drive.streams["imu"] = imu
    if robot.has_magnetometer:
        rows = slice(None, None, math.ceil(robot.rate_hz / 25))
        stamps = {name: imu[name][rows].copy() for name in ("time", "stamp", "log")}
        drive.streams["mag"] = Stream(stamps, field=raw["field"][::every][rows].copy())
    return drive


def _stamped(time, build):
    """Stamps with a little jitter, which reach the recorder a few milliseconds later."""
    jitter = np.random.default_rng(len(time)).uniform(0, 1, (2, len(time)))
    log = time + build.uniform(0.002, 0.01) + 0.001 * jitter[1]
    return Stream(time=time.copy(), stamp=time + 0.0004 * (jitter[0] - 0.5), log=log)


def _sampled(drive, rate_hz, build):
    step = drive.motion.time[1]
    rows = np.arange(3, len(drive.motion.time), round(1 / (rate_hz * step)))
    return rows, _stamped(drive.motion.time[rows], build)


def _odometry(drive, build, noise):
    """Wheels measure only the forward speed and the turn. Legs and cameras measure in three dimensions."""
    motion = drive.motion
    rows, odom = _sampled(drive, build.choice([10, 20, 25]), build)
    slip = 0.01 * motion.effort[rows, None] * noise.normal(size=(len(rows), 6))
    odom["velocity"] = motion.velocity[rows] * build.normal(1, 0.01) + slip[:, :3]
    turn_scale = build.uniform(1, 1.1) if drive.robot.kind == "skid_steer" else build.normal(1, 0.01)
    odom["rate"] = motion.rate[rows] * turn_scale + slip[:, 3:]
    angles = motion.attitude[rows].as_euler("xyz")
    yaw = np.unwrap(angles[:, 2])
    odom["tilt"] = angles[:, :2]
    odom["yaw"] = (yaw - yaw[0]) * turn_scale + cumulative_trapezoid(slip[:, 5], odom["time"], initial=0)
    if drive.robot.kind in STEERED_BY_WHEELS:
        odom["rate"][:, 2] = np.gradient(odom["yaw"], odom["time"])
        odom["velocity"][:, 1:], odom["rate"][:, :2], odom["tilt"][:] = 0, 0, 0
    odom["pose_velocity"] = odom["velocity"].copy()
    return odom


def odometry_pose(odom):
    attitude = Rotation.from_euler("xyz", np.column_stack((odom["tilt"], odom["yaw"])))
    velocity = attitude.apply(odom["pose_velocity"])
    return cumulative_trapezoid(velocity, odom["time"], axis=0, initial=0), attitude


def _gps(drive, build, noise):
    """The antenna's track, and apart from it an error that wanders over a minute."""
    rate_hz = build.choice([1, 5, 10])
    rows, fix = _sampled(drive, rate_hz, build)
    fix["position"] = drive.motion.position_of(build.uniform([-0.3, -0.1, 0.2], [0.3, 0.1, 0.8]))[rows]
    deviation, memory = build.choice([0.02, 0.5, 1.5]), np.exp(-1 / (60 * rate_hz))
    steps = deviation * np.sqrt(1 - memory**2) * noise.normal(size=(len(rows), 3))
    fix["error"] = lfilter([1], [1, -memory], steps, axis=0)
    fix["variance"] = np.full(len(rows), deviation**2)
    return fix
