"""The numbered robots of the score, their drives, and what is true of those."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from bench.score.simulation.bag import TOPICS
from bench.score.simulation.faults import FAULTS, Fault
from bench.score.simulation.motion import VEHICLES
from bench.score.simulation.observations import SCALES, measure
from bench.score.simulation.sensors import RATES_HZ, Robot, publish_imu, sense
from bench.score.truth import ASPECTS, Known, Seen, StreamTruth

ROLES = ("sound", "usual", "open", "uncalibrated", "open", "usual", "open")
"""An uncalibrated robot has a sound IMU with any mount, heading and small delay, none of them stated."""
_USUAL_MOUNTS_DEG = ((0, 0, 0), (0, 0, 0), (0, 0, 90), (0, 0, -90), (0, 0, 180), (180, 0, 0), (90, 0, -90))
_OF_THE_IMU = ("gyro", "accel", "quaternion", "heading", "tf", "clock")


@dataclass
class Scenario:
    number: int
    role: str
    robot: Robot
    fault: Fault | None
    start: float
    """The share of each drive that passes before the fault begins."""
    follower_s: float
    """If not 0, a sound robot follows it by so long, in the same bag."""

    @property
    def namespace(self):
        return "/robot1" if self.follower_s else ""

    @property
    def title(self):
        robot = self.robot
        witnesses = {"odometry": robot.has_odometry, "GPS": robot.has_gps, "a follower": self.follower_s}
        what = self.fault.name if self.fault else self.role
        late = f" from {self.start:.0%} on" if self.start else ""
        return (
            f"robot {self.number}: {what}{late}; {robot.kind}, {robot.rate_hz} Hz, heading {robot.heading}, "
            + ", ".join(name for name, has in witnesses.items() if has)
        )

    @property
    def true_settings(self):
        """Those that its IMU needs apart from its fault."""
        if self.role != "uncalibrated":
            return {}
        return {
            "mount_rpy_deg": self.robot.mount.as_euler("xyz", degrees=True).tolist(),
            "world_rpy_deg": [0.0, 0.0, float(np.degrees(self.robot.world_yaw))],
            "time_offset": -self.robot.late_s,
        }

    def drive(self, number, seconds):
        """That drive as it is recorded, and as it would be without the fault."""
        raw = sense(self.robot, number, seconds)
        sound = publish_imu(raw)
        if not self.fault:
            return sound, sound
        before = raw if self.fault.is_inside else sound
        faulty = before.copy()
        self.fault.plant(faulty, self.robot.draws("fault"))
        for name, stream in before.streams.items():
            faulty.streams[name] = stream.followed_by(faulty.streams[name], self.start * seconds)
        return publish_imu(faulty) if self.fault.is_inside else faulty, sound

    def follower(self, number, seconds):
        robot = self.robot
        same = Robot(**vars(robot) | {"stated_mount": robot.mount, "world_yaw": 0, "late_s": 0})
        return publish_imu(sense(same, number, seconds, self.follower_s))


def scenario(number, seed=0):
    """Roles, faults and kinds take turns, so that a short run has some of each. All else is drawn."""
    rng = np.random.default_rng([seed, number])
    lap, place = divmod(number, len(ROLES))
    role, kind = ROLES[place], list(VEHICLES)[(number + seed) % len(VEHICLES)]
    family = [fault for fault in FAULTS if role == ("open" if fault.is_open else "usual")]
    fault = None
    if family:
        turn = lap * ROLES.count(role) + ROLES[:place].count(role)
        order = np.random.default_rng([seed, turn // len(family)]).permutation(len(family))
        fault = family[order[turn % len(family)]]
    witness = fault.witness if fault else ""

    heading = rng.choice(["magnetic", "relative", "none"], p=[0.6, 0.2, 0.2])
    if witness in ("heading", "mag") or role == "uncalibrated":
        heading = "magnetic"
    elif witness == "quaternion" and heading == "none":
        heading = "relative"
    # Without odometry, nothing could show which way these face.
    needs_odometry = witness == "tf" or (role, kind) == ("uncalibrated", "reversing")
    has_odometry = witness == "odom" or (kind != "boat" and (rng.random() < 0.7 or needs_odometry))
    has_gps = (
        witness in ("fix", "heading") or role == "uncalibrated" or not has_odometry or rng.random() < 0.6
    )
    mount = Rotation.from_euler("xyz", rng.choice(_USUAL_MOUNTS_DEG), degrees=True)
    if role == "uncalibrated" or rng.random() < 0.15:
        mount = Rotation.from_quat(rng.normal(size=4))
    has_tf = witness == "tf" or mount.magnitude() > 0 or rng.random() < 0.5
    robot = Robot(
        kind,
        seed=int(rng.integers(2**32)),
        rate_hz=int(rng.choice(RATES_HZ)),
        mount=mount,
        stated_mount=mount if has_tf else None,
        heading=str(heading),
        has_odometry=has_odometry,
        has_gps=has_gps,
        has_magnetometer=witness == "mag" or rng.random() < 0.4,
    )
    if role == "uncalibrated":
        robot.stated_mount, robot.world_yaw, robot.late_s = (
            None,
            rng.uniform(-np.pi, np.pi),
            rng.uniform(0, 0.1),
        )
    starts_late = fault and fault.can_start_late and rng.random() < 0.2
    start = rng.uniform(0.2, 0.6) if starts_late else 0.0
    # A fault of the recorder would have to be in the follower's topics too.
    has_follower = rng.random() < 0.1 and not (fault and "recorder" in (fault.witness, fault.cause))
    return Scenario(number, role, robot, fault, start, rng.uniform(2, 6) if has_follower else 0.0)


def shows_its_setting(drive, fault):
    """On a level floor, several orders of the axes fit alike."""
    is_of_axes = fault.cause.endswith(("axes", "order", "inverse"))
    return (
        not is_of_axes or np.ptp(drive.motion.attitude.as_euler("xyz", degrees=True)[:, :2], axis=0).min() > 5
    )


def truth_of_drive(namespace, drive, sound, fault=None, start=0.0):
    """The drive's label. What the sound drive shows too is true, but needs no action."""
    robot = drive.robot
    with np.errstate(all="ignore"):
        usual = measure(sound)
        sizes = measure(drive, start) if fault else usual
        before = measure(sound, start) if start else usual
    streams = {namespace + topic: StreamTruth(list(ASPECTS)) for topic in TOPICS.values()}
    for (name, what), size in (usual | sizes).items():
        scale, seen = SCALES[what], streams[namespace + TOPICS[name]].seen
        excess = sizes.get((name, what), 0) - before.get((name, what), 0)
        text = f"{size:.3g} {scale.unit}"
        if size >= scale.true and excess >= scale.true / 2:
            # The course need not be the heading if that is relative, or if the robot flies.
            is_open = what == "heading_off" and (robot.heading == "relative" or robot.kind == "multicopter")
            gross = excess >= scale.gross and name == "imu" and fault.witness in _OF_THE_IMU and not is_open
            faint = excess < scale.clear or is_open or what == "lock" or fault.witness == "recorder"
            # What the sound drive has too may come at any time.
            when = [start, drive.motion.time[-1]] if usual.get((name, what), 0) < scale.true else None
            seen.append(Seen(what, True, text, when, fault.cause, gross, faint, amount=size))
        elif max(size, usual.get((name, what), 0)) >= scale.true:
            causes, action = _without_a_fault(robot, what)
            seen += (Seen(what, action, text, cause=cause, faint=True, amount=size) for cause in causes)
    if not fault:
        streams[namespace + TOPICS["imu"]].truth = _quantities(drive)
    return streams


def _without_a_fault(robot, what):
    """The causes of what a sound IMU shows, and whether it needs action."""
    if what in ("lock", "mount_differs"):
        return ["mount"], True
    if what == "stamps_off":
        return ["clock"], True
    if what == "heading_off" and robot.world_yaw:
        return ["mount", "world_frame"], True
    if what == "heading_off" and robot.heading == "relative":
        return ["world_frame"], True
    return ["motion", "estimator"], False


def _quantities(drive):
    robot = drive.robot
    values = {
        "mount_rpy_deg": robot.mount.as_euler("xyz", degrees=True).tolist(),
        "gyro_bias": drive.gyro_bias.tolist(),
        "gyro_scale": 1.0,
        "time_offset": -robot.late_s,
    }
    if robot.heading == "magnetic":
        values["heading_deg"] = float(np.degrees(robot.world_yaw))
    return {name: Known(value, 0) for name, value in values.items()}
