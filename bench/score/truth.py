"""What is true of a recording, in physical terms. Labels and the simulation both speak these."""

from dataclasses import dataclass, field

ASPECTS = {
    "timing": {
        "gaps": "an interval of over five periods and 0.2 s",
        "stops": "silent for 2 s at the start or the end, while other streams go on",
        "zero_stamps": "any",
        "repeated_stamps": "any",
        "backward_stamps": "any, restarts too",
    },
    "clock": {"stamps_off": "0.3 s from the receive time, or a delay of 0.05 s against another stream"},
    "quaternion": {
        "no_orientation": "none, or only the identity",
        "invalid": "zero or NaN",
        "not_unit": "by 1%, or by 0.5% on /tf",
        "jumps": "a step of 10° that is no motion",
        "jitters": "white noise of 0.5°, or alternating values",
        "orientation_held": "refreshed less often than it is sent",
        "frozen": "constant while the sensor turns",
        "lock": "a pitch beyond ±80°",
    },
    "gyro": {
        "gyro_dead": "NaN, zero or stuck, on any axis",
        "gyro_clipped": "at the end of its range",
        "gyro_noisy": "2°/s at rest",
        "gyro_offset": "0.5°/s",
        "readings_held": "the gyro and the accelerometer repeat",
    },
    "accel": {
        "accel_dead": "NaN, zero or stuck, on any axis",
        "accel_clipped": "at the end of its range",
        "accel_noisy": "1 m/s² at rest, or 4 m/s² in motion",
        "accel_magnitude": "5% from 9.81 m/s²",
    },
    "header": {"bad_covariance": "NaN or negative, but not the mark -1", "bad_frame_id": "empty or changing"},
    "rotation": {
        "rotation_differs": "the gyro's turn is 10% from the orientation's",
        "rotation_delayed": "they are 0.08 s apart",
        "heading_drifts": "1°/min while the gyro is still",
        "heading_bent": "by 2°, repeating in each turn",
    },
    "gravity": {
        "gravity_differs": "the orientation's up is 4° from the accelerometer's",
        "gyro_differs_from_gravity": "the gyro's tilting is not the accelerometer's",
    },
    "field": {
        "field_dead": "silent or stuck",
        "field_differs": "it does not turn as the gyro does",
        "field_varies": "its strength or dip, by 8%",
        "field_magnitude": "not in tesla",
    },
    "turns": {
        "turns_differ": "an IMU's and odometry's, by 15%",
        "odometry_wrong": "its twist is not the motion of its pose, or of the GPS",
    },
    "mount": {"mount_differs": "4° from the one in /tf_static or, without one, from the identity"},
    "heading": {"heading_off": "the yaw, with the stated mount, is 4° from the GPS course"},
    "transforms": {"tf_broken": "a frame is its own parent, has two, or lacks a link"},
    "decoding": {"damaged": "a cut file, or messages that cannot be decoded"},
}
"""What can be checked of a stream, what can be seen there, and from which size a label lists it."""
ASPECT_OF = {what: aspect for aspect, observations in ASPECTS.items() for what in observations}
CAUSES = {
    *("quaternion_order", "quaternion_inverse", "quaternion_degrees", "quaternion_other"),
    *("world_frame", "body_frame", "mount", "odometry", "gps"),
    *("gyro_axes", "gyro_scale", "gyro_bias", "gyro_other"),
    *("accel_axes", "accel_scale", "accel_bias", "gravity_removed", "accel_other"),
    *("mag_axes", "mag_iron", "mag_disturbance", "mag_other"),
    *("clock", "recorder", "driver", "two_publishers", "motion", "estimator", "by_design"),
}
QUANTITIES = {
    "mount_rpy_deg": "the IMU's real pose in the vehicle",
    "mount_tilt_rpy_deg": "the same, if its yaw is not known",
    "heading_deg": "what must be added to the yaw, with the real mount, to count from east",
    "gyro_bias": "what it reads too much, in rad/s",
    "accel_bias": "the same, in m/s²",
    "gyro_scale": "the reading over the true rate",
    "time_offset": "the seconds to add to its stamps",
}
GROUND_VEHICLES = {"differential", "reversing", "ackermann", "skid_steer", "two_wheeler", "legged"}
PLATFORMS = {
    *GROUND_VEHICLES,
    *("boat", "underwater", "multicopter", "plane", "arm", "handheld", "stationary", "other"),
}


@dataclass(frozen=True)
class Seen:
    """Something that is observably so."""

    what: str
    action: bool
    """A careful user would change something."""
    size: str = ""
    when: list[float] | None = None
    """From and to, in seconds from the recording's start."""
    cause: str | None = None
    gross: bool = False
    """An orientation or a vector is missing, or is wrong by 15° of tilt or 45° of heading."""
    faint: bool = False
    """It may be reported, but need not be."""
    amount: float | None = None
    """The size as a number, in the unit of the simulation's `SCALES`."""


@dataclass(frozen=True)
class Known:
    value: float | list[float]
    within: float | list[float]
    """The half width of about a 95% interval."""


@dataclass
class StreamTruth:
    sound: list[str] = field(default_factory=list)
    """The aspects that were checked, and have nothing but what is in `seen`."""
    seen: list[Seen] = field(default_factory=list)
    truth: dict[str, Known] = field(default_factory=dict)


def covers(key, stream):
    """Whether a label's key is about this stream: a topic, or `topic:parent:child` for a frame pair."""
    key, stream = key.lstrip("/").replace(":/", ":"), stream.lstrip("/").replace(":/", ":")
    return key in ("*", stream) or stream.startswith(f"{key}:")


def truth_of(streams, name):
    """All that is known of one stream. Without a name, all that is known of any."""
    merged = StreamTruth()
    for key, stream in streams.items():
        if not name or covers(key, name):
            merged.sound += stream.sound
            merged.seen += stream.seen
            merged.truth |= stream.truth
    return merged
