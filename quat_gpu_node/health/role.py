"""What a stream is for. That follows from its type, its frames and the settings, never from its name."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from quat_gpu_node.batch import Kind, Source
from quat_gpu_node.compute.device import Device
from quat_gpu_node.finding import Level
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.health.thresholds import LIMITS
from quat_gpu_node.settings import Settings

_FRAMES_THAT_JUMP = ("map", "earth")
"""The frames in which a pose may jump, by REP 105."""


class Role(Enum):
    IMU = auto()
    ESTIMATOR = auto()
    """Odometry or an autopilot. Like an IMU, it publishes all the time."""
    LOCALISER = auto()
    """A pose with a covariance in a frame that may jump. AMCL publishes only while the robot moves."""
    LINK = auto()
    """A frame pair of `/tf`."""
    POSE = auto()
    """A pose. Only its pace tells whether it is a measurement or a goal."""
    STATIC_LINK = auto()
    SHAPE = auto()
    """A path, an array or a marker."""

    @property
    def follows_a_body(self) -> bool:
        """Whether one sample follows another in time."""
        return self not in (Role.STATIC_LINK, Role.SHAPE)


def role_of(topic: str, source: Source, settings: Settings) -> Role:
    if source.stream_per_frame_pair:
        # tf2 itself knows a static transform only by its topic.
        return Role.STATIC_LINK if topic.endswith("tf_static") else Role.LINK
    if source.many or not (source.by_default or settings.field):
        return Role.SHAPE
    if source.kind in (Kind.ODOMETRY, Kind.PX4_ATTITUDE, Kind.PX4_ODOMETRY):
        return Role.ESTIMATOR
    return Role.IMU if source.kind is Kind.IMU else Role.POSE


def has_steps(topic: str, source: Source, settings: Settings) -> bool:
    """Whether a body turns from each sample to the next, and may pass through gimbal lock on the way."""
    return source.is_path or role_of(topic, source, settings).follows_a_body


@dataclass(frozen=True)
class Subject:
    """A topic, and all that its health depends on besides its data."""

    topic: str
    source: Source
    settings: Settings
    """The settings that hold for this topic."""
    device: Device
    lookback: Lookback

    @cached_property
    def summary(self) -> str:
        return self.settings.summary()

    @cached_property
    def role(self) -> Role:
        """The topic's role, as far as it is known without its frames."""
        return role_of(self.topic, self.source, self.settings)

    def role_in(self, frame_id: str) -> Role:
        is_localised = self.source.type_name == "geometry_msgs/msg/PoseWithCovarianceStamped"
        return Role.LOCALISER if is_localised and may_jump(frame_id) else self.role

    @property
    def is_static(self) -> bool:
        return self.role is Role.STATIC_LINK

    @property
    def follows_a_body(self) -> bool:
        return self.role.follows_a_body

    @property
    def is_sensor(self) -> bool:
        return self.role in (Role.IMU, Role.ESTIMATOR)

    @property
    def is_never_silent(self) -> bool:
        """A sensor's topic, however slow. A table or telemetry may have lost what the sensor gave."""
        return self.is_sensor and self.source.is_message

    @property
    def order(self) -> str:
        return self.source.order if self.settings.order == "auto" else self.settings.order

    @property
    def is_ned(self) -> bool:
        stated = self.settings.convention
        return (self.source.convention if stated == "auto" else stated) == "ned_frd"

    @property
    def takes_a_mount(self) -> bool:
        """Whether `mount_rpy_deg` would change its angles in the obvious way."""
        settings = self.settings
        return not (self.source.many or settings.target_frame or settings.relative_to)

    def level_of_absence(self, seconds: float, of_seconds: float, *, named: bool) -> Level:
        """The level of so long a time without an orientation, in a stream that lasts `of_seconds`."""
        limit_s = LIMITS.outage_s
        if not self.lookback.is_live:
            limit_s = min(limit_s, LIMITS.outage_share * of_seconds)
        is_needed = named or self.is_never_silent
        return (
            Level.ERROR if is_needed and seconds > max(limit_s, self.settings.stale_seconds) else Level.WARN
        )

    def tilt_limit_deg(self, named: bool) -> float:
        """The tilt limit, or 0 for none. A mount or a marker that was merely discovered has none."""
        return self.settings.max_tilt_deg if named or self.follows_a_body else 0.0


def may_jump(frame_id: str) -> bool:
    return frame_id.endswith(_FRAMES_THAT_JUMP)
