"""What is true of a recording, in physical terms. Labels and the simulation both speak these."""

from dataclasses import dataclass, field

ASPECTS = {
    "timing": ("gaps", "stops", "zero_stamps", "repeated_stamps", "backward_stamps"),
    "clock": ("stamps_off",),
    "quaternion": (
        *("no_orientation", "invalid", "not_unit", "jumps"),
        *("jitters", "orientation_held", "frozen", "lock"),
    ),
    "gyro": ("gyro_dead", "gyro_clipped", "gyro_noisy", "gyro_offset", "readings_held"),
    "accel": ("accel_dead", "accel_clipped", "accel_noisy", "accel_magnitude"),
    "header": ("bad_covariance", "bad_frame_id"),
    "rotation": ("rotation_differs", "rotation_delayed", "heading_drifts", "heading_bent"),
    "gravity": ("gravity_differs", "gyro_differs_from_gravity"),
    "field": ("field_dead", "field_differs", "field_varies", "field_magnitude"),
    "turns": ("turns_differ", "odometry_wrong"),
    "mount": ("mount_differs",),
    "heading": ("heading_off",),
    "transforms": ("tf_broken",),
    "decoding": ("damaged",),
}
"""What can be checked of a stream, and what can be seen there."""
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
    *("mount_rpy_deg", "mount_tilt_rpy_deg", "heading_deg"),
    *("gyro_bias", "accel_bias", "gyro_scale", "time_offset"),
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
    cause: str | None = None
    gross: bool = False
    """An orientation or a vector is missing, or is wrong by 15° of tilt or 45° of heading."""
    faint: bool = False
    """It may be reported, but need not be."""


@dataclass(frozen=True)
class Known:
    value: float | list[float]
    within: float | list[float]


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
