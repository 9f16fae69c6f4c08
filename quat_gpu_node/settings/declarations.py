"""The settings themselves."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

from quat_gpu_node.angles import ANGLE_NAMES, SEQUENCES, AngleConvention
from quat_gpu_node.errors import SettingsError
from quat_gpu_node.frame_pairs import frames_of_pair
from quat_gpu_node.settings.values import (
    Axes,
    Choice,
    DeviceChoice,
    FramePairs,
    Names,
    Number,
    Numbers,
    SequenceName,
    Switch,
    Text,
    TopicOrPair,
    ValueType,
)
from quat_gpu_node.text import as_in_yaml

T = TypeVar("T")
NODE_NAME = "quat_gpu_node"
NO_ROTATION = _ZEROS = (0.0, 0.0, 0.0)
_ANGLES = Numbers("three angles in degrees, such as [0.0, 0.0, 90.0]")
_VECTOR = Numbers("three numbers, such as [0.0, 0.01, -0.02]")
_DEVIATIONS = Numbers("three numbers that are not negative, such as [0.01, 0.01, 0.05]", low=0.0)
_SCALE = Number(1e-6, 1e6)
_NAME_A_TOPIC = ("relative_to", "accel_topic", "mag_topic")


@dataclass(frozen=True)
class Declaration:
    """All that the interfaces need to know of one setting."""

    name: str
    default: Any
    value: ValueType
    help: str
    per_topic: bool = True
    """It can be set for one topic."""
    describes_sensor: bool = False
    """It never applies to a topic that was merely discovered."""
    rotates_result: bool = False
    """Changing it clears the zero, and starts signs, unwrapping and comparisons afresh."""
    restarts_streams: bool = False
    """Changing it starts signs and unwrapping afresh."""
    reaches_reference: bool = False
    """Its shared value also applies to a topic that is read only because others are `relative_to` it."""
    node: bool = True
    offline: bool = True
    changes_live: bool = True
    """`ros2 param set` may change it."""


def _setting(default: T, value: ValueType, help: str, **traits: bool) -> T:
    return dataclasses.field(default=default, metadata={"value": value, "help": help, **traits})


@dataclass(frozen=True)
class Settings:
    """Checked values of every setting. Build one with `from_keywords` or `from_parameters`."""

    topics: tuple[str, ...] = _setting(
        (),
        Names(),
        "The input topics. If this and tf_pairs are empty, "
        "every topic with one orientation per message is read.",
        per_topic=False,
        changes_live=False,
    )
    tf_pairs: tuple[str, ...] = _setting(
        (),
        FramePairs(),
        "Pairs of TF frames to use as inputs. map:base_link gives the orientation of base_link in map.",
        per_topic=False,
        changes_live=False,
    )
    field: str = _setting(
        "",
        Text(),
        "The field that contains the quaternion, such as pose.orientation. "
        "It is needed if a message has several quaternions, or stores one in a plain array.",
        describes_sensor=True,
        changes_live=False,
    )
    message_type: str = _setting(
        "",
        Text(),
        "The topic's type, such as sensor_msgs/msg/Imu. "
        "It lets the node subscribe before there is a publisher.",
        describes_sensor=True,
        offline=False,
        changes_live=False,
    )
    order: str = _setting(
        "auto",
        Choice(("auto", "xyzw", "wxyz")),
        "The order of the quaternion's four numbers. With auto, the message type or file format decides.",
        describes_sensor=True,
        rotates_result=True,
    )
    invert: bool = _setting(
        False,
        Switch(),
        "Invert the quaternion. "
        "Use this if the sensor reports the orientation of the world in its own frame.",
        describes_sensor=True,
        rotates_result=True,
    )
    convention: str = _setting(
        "auto",
        Choice(("auto", "enu_flu", "ned_frd")),
        "The axis convention of the input. auto means ned_frd for PX4, and otherwise enu_flu, as in ROS.",
        describes_sensor=True,
        rotates_result=True,
    )
    fuse: bool = _setting(
        False,
        Switch(),
        "Estimate an IMU's orientation from its gyro and accelerometer, "
        "and ignore the quaternion in the message.",
        describes_sensor=True,
        rotates_result=True,
    )
    accel_topic: str = _setting(
        "",
        Text(),
        "The Imu topic that has this IMU's acceleration, if the driver publishes it separately.",
        describes_sensor=True,
        changes_live=False,
    )
    mag_topic: str = _setting(
        "",
        Text(),
        "The topic that has this IMU's magnetic field. With fuse, it makes the heading absolute. "
        "For a table or a flight log, give the IMU's own topic.",
        describes_sensor=True,
        changes_live=False,
    )
    gyro_axes: str = _setting(
        "x,y,z",
        Axes(),
        "The gyro's published axes that are the true X, Y and Z, such as y,x,-z.",
        describes_sensor=True,
    )
    gyro_scale: float = _setting(
        1.0,
        _SCALE,
        "The factor that turns the gyro's values into rad/s. For degrees per second, it is 0.0174533.",
        describes_sensor=True,
    )
    gyro_bias: tuple[float, float, float] = _setting(
        _ZEROS, _VECTOR, "Subtracted from the gyro after its axes and scale, in rad/s.", describes_sensor=True
    )
    accel_axes: str = _setting(
        "x,y,z", Axes(), "Like gyro_axes, for the accelerometer.", describes_sensor=True
    )
    accel_scale: float = _setting(
        1.0,
        _SCALE,
        "The factor that turns the accelerometer's values into m/s². For g, it is 9.80665.",
        describes_sensor=True,
    )
    accel_bias: tuple[float, float, float] = _setting(
        _ZEROS,
        _VECTOR,
        "Subtracted from the accelerometer after its axes and scale, in m/s².",
        describes_sensor=True,
    )
    mag_axes: str = _setting("x,y,z", Axes(), "Like gyro_axes, for the magnetometer.", describes_sensor=True)
    mag_bias: tuple[float, float, float] = _setting(
        _ZEROS,
        _VECTOR,
        "Hard iron: subtracted from the magnetic field after its axes, in tesla.",
        describes_sensor=True,
    )
    mag_matrix: tuple[float, ...] = _setting(
        (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0),
        Numbers("nine numbers: a 3 by 3 matrix, row by row", 9),
        "Soft iron: the matrix that multiplies the magnetic field after its bias, row by row.",
        describes_sensor=True,
    )
    declination_deg: float = _setting(
        0.0,
        Number(-180.0, 180.0),
        "The magnetic declination, positive to the east. "
        "With fuse and mag_topic, yaw then counts from true east.",
        describes_sensor=True,
        rotates_result=True,
    )
    orientation_stddev: tuple[float, float, float] = _setting(
        _ZEROS,
        _DEVIATIONS,
        "Standard deviations about the world's X, Y and Z, in radians. "
        "Unless all are 0, they replace the covariance of an IMU's orientation in corrected.",
        describes_sensor=True,
    )
    gyro_stddev: tuple[float, float, float] = _setting(
        _ZEROS,
        _DEVIATIONS,
        "Like orientation_stddev, for the gyro: in rad/s, on the sensor's true axes.",
        describes_sensor=True,
    )
    accel_stddev: tuple[float, float, float] = _setting(
        _ZEROS,
        _DEVIATIONS,
        "Like orientation_stddev, for the accelerometer: in m/s², on the sensor's true axes.",
        describes_sensor=True,
    )
    mount_rpy_deg: tuple[float, float, float] = _setting(
        NO_ROTATION,
        _ANGLES,
        "How the sensor is mounted: its roll, pitch and yaw in the robot's frame. "
        "The result is then the orientation of the robot.",
        describes_sensor=True,
        rotates_result=True,
    )
    world_rpy_deg: tuple[float, float, float] = _setting(
        NO_ROTATION,
        _ANGLES,
        "The roll, pitch and yaw of the input's world frame in the output's world frame.",
        rotates_result=True,
    )
    target_frame: str = _setting(
        "",
        Text(),
        "Give the orientation of this frame, such as base_link. The sensor's mount is looked up in TF.",
        rotates_result=True,
    )
    source_frame: str = _setting(
        "",
        Text(),
        "The sensor's TF frame. Set it if the frame in the messages is missing or wrong.",
        describes_sensor=True,
        rotates_result=True,
    )
    time_offset: float = _setting(
        0.0,
        Number(-4e9, 4e9),
        "Seconds to add to the timestamps. Use a negative value if they are late.",
        describes_sensor=True,
    )
    output_frame: str = _setting(
        "", Text(), "The name of the body frame in the outputs. If empty, target_frame is used."
    )
    output_world_frame: str = _setting(
        "", Text(), "The name of the world frame in the outputs. If empty, the input's name is used."
    )
    publish_tf: bool = _setting(
        False,
        Switch(),
        "Broadcast the orientation on /tf, from output_world_frame (odom for an IMU) to the body frame.",
        describes_sensor=True,
        changes_live=False,
        offline=False,
    )
    zero: str = _setting(
        "none",
        Choice(("none", "heading", "level", "attitude")),
        "Use the first valid sample as zero: its yaw (heading), its roll and pitch (level), "
        "or all three (attitude).",
        rotates_result=True,
        reaches_reference=True,
    )
    relative_to: str = _setting(
        "",
        TopicOrPair(),
        "A reference topic or TF pair to compare with. "
        "The result is the rotation from the reference to the input.",
        restarts_streams=True,
    )
    max_gap: float = _setting(
        0.5,
        Number(0.0, 3600.0),
        "The longest gap, in seconds, across which the relative_to stream is interpolated.",
    )
    output_convention: str = _setting(
        "enu_flu",
        Choice(("enu_flu", "ned_frd")),
        "The axis convention of the results. ned_frd gives aviation angles: yaw is clockwise from north, "
        "and pitch is positive with the nose up.",
        per_topic=False,
        rotates_result=True,
        reaches_reference=True,
    )
    euler: str = _setting(
        "ZYX",
        SequenceName(),
        "The Euler sequence. Upper case is intrinsic and lower case is extrinsic, as in SciPy.",
        restarts_streams=True,
        reaches_reference=True,
    )
    unwrap: bool = _setting(
        False,
        Switch(),
        "Let roll and yaw (the first and last Euler angle) continue past 180 degrees instead of wrapping.",
        restarts_streams=True,
    )
    tilt: bool = _setting(
        False,
        Switch(),
        "Add the tilt to tables and bags. It is the angle between the Z axes of the body and the world.",
        per_topic=False,
        node=False,
    )
    vectors: bool = _setting(
        False,
        Switch(),
        "Add an IMU's vectors, and a pose's position and twist, to tables, in the output frames.",
        per_topic=False,
        node=False,
    )
    max_tilt_deg: float = _setting(
        0.0,
        Number(0.0, 180.0),
        "Report an error if the tilt exceeds this, or if it is unknown because data is missing or invalid. "
        "0 turns the check off.",
    )
    degrees: bool = _setting(
        False,
        Switch(),
        "Write the angles in tables in degrees instead of radians. Topics are not affected.",
        per_topic=False,
        node=False,
    )
    naming: str = _setting(
        "ros",
        Choice(tuple(ANGLE_NAMES)),
        "The names of the angles about X, Y and Z: roll, pitch, yaw (ros) or pitch, yaw, roll (graphics).",
        per_topic=False,
        reaches_reference=True,
    )
    snap_at_lock: bool = _setting(
        False,
        Switch(),
        "In gimbal lock, set yaw to 0. For another Euler sequence, this is the angle about its world axis.",
        reaches_reference=True,
    )
    lock_threshold: float = _setting(
        0.99999,
        Number(0.5, 1.0),
        "Flag gimbal lock when |sin(pitch)| exceeds this. For another Euler sequence, "
        "the cosine of the distance to gimbal lock is used.",
        reaches_reference=True,
    )
    near_lock_deg: float = _setting(
        80.0,
        Number(0.0, 90.0),
        "Flag a sample as near gimbal lock when |pitch| exceeds this. For any Euler sequence, "
        "80 means within 10 degrees of gimbal lock.",
        reaches_reference=True,
    )
    gravity_tolerance_deg: float = _setting(
        10.0,
        Number(0.0, 180.0),
        "Diagnostics: how far an IMU's orientation may differ from the measured direction of gravity.",
        reaches_reference=True,
    )
    jump_deg: float = _setting(
        10.0,
        Number(0.0, 180.0),
        "Diagnostics: report a jump when the orientation changes by this much more than the motion explains.",
        reaches_reference=True,
    )
    drift_deg_per_min: float = _setting(
        3.0,
        Number(0.0, 3600.0),
        "Diagnostics: how fast an IMU's heading may drift at rest.",
        reaches_reference=True,
    )
    dropout_seconds: float = _setting(
        0.1,
        Number(0.0, 3600.0),
        "Diagnostics: "
        "report a gap when the time between two samples exceeds both this and five normal intervals.",
        reaches_reference=True,
    )
    stale_seconds: float = _setting(
        2.0,
        Number(0.0, 86400.0),
        "Diagnostics: report a regularly published topic as stopped after this long without a message.",
        reaches_reference=True,
    )
    min_rate_hz: float = _setting(
        0.0,
        Number(0.0, 1e6),
        "Diagnostics: report an error if a stream's rate is below this. 0 turns the check off.",
    )
    ignore: tuple[str, ...] = _setting(
        (),
        Names(),
        "Diagnostics: the codes of findings that become notes, such as gaps.",
        reaches_reference=True,
    )
    device: str = _setting(
        "auto",
        DeviceChoice(),
        "The compute device. auto tries a GPU first, then Mesa's llvmpipe (software), then SciPy (cpu).",
        per_topic=False,
        changes_live=False,
    )
    reliability: str = _setting(
        "auto",
        Choice(("auto", "reliable", "best_effort")),
        "The QoS reliability of the subscription. "
        "auto is reliable if all publishers of the topic are reliable, and otherwise best effort.",
        offline=False,
        reaches_reference=True,
    )
    batch_window: float = _setting(
        0.0,
        Number(0.0, 1.0),
        "Collect samples for this many seconds and process them together. This saves CPU but adds latency.",
        per_topic=False,
        offline=False,
    )
    per_topic: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)

    @cached_property
    def angle_convention(self) -> AngleConvention:
        return AngleConvention(SEQUENCES[self.euler], self.naming, self.output_convention)

    def for_topic(self, topic: str) -> Settings:
        """The settings that hold for one topic: the shared ones that reach it, under its own."""
        shared = self
        inputs, references = self._topic_sets
        if topic not in inputs and (topic == self.relative_to or (inputs and topic in references)):
            # What rotates the inputs must not rotate the stream that they are compared with.
            reaching = (name for name, declared in DECLARATIONS.items() if declared.reaches_reference)
            shared = Settings(**{name: getattr(self, name) for name in reaching})
        elif topic not in inputs and inputs:
            shared = replace(self, **{d.name: d.default for d in DECLARATIONS.values() if d.describes_sensor})
        elif frames_of_pair(topic) and not all(map(frames_of_pair, self.topics)):
            # What corrects the topics must not rotate or rename a pair that is read beside them.
            own = (*REFERENCE_SETTINGS, "output_frame", "output_world_frame")
            shared = replace(self, **{name: DECLARATIONS[name].default for name in own})
        if topic == self.relative_to:
            shared = replace(shared, relative_to="")
        return replace(shared, per_topic={}, **self.per_topic.get(topic, {})) if self.per_topic else shared

    def reference_topics(self) -> frozenset[str]:
        """The topics that some input is `relative_to`."""
        return self._topic_sets[1]

    def ignored_codes(self) -> set[str]:
        """All that is in `ignore`, for any topic."""
        return set(self.ignore).union(*(own.get("ignore", ()) for own in self.per_topic.values()))

    @cached_property
    def _topic_sets(self) -> tuple[frozenset[str], frozenset[str]]:
        """The inputs and the references. They are kept, as there may be thousands to look up."""
        references = {self.relative_to, *(own.get("relative_to", "") for own in self.per_topic.values())}
        return frozenset(self.topics), frozenset(references - {""})

    def with_full_names(self, resolve: Callable[[str], str]) -> Settings:
        """These settings with every topic name passed through `resolve`."""
        per_topic: dict[str, dict[str, Any]] = {}
        for topic, own in self.per_topic.items():
            other = {name: resolve(own[name]) for name in _NAME_A_TOPIC if own.get(name)}
            per_topic.setdefault(resolve(topic), {}).update(own, **other)
        shared: dict[str, Any] = {name: resolve(t) for name in _NAME_A_TOPIC if (t := getattr(self, name))}
        return replace(
            self,
            topics=tuple(dict.fromkeys(map(resolve, self.topics))),
            per_topic=per_topic,
            **shared,
        ).without_contradictions()

    def without_contradictions(self) -> Settings:
        """These settings, or an error that says why two of them cannot both hold."""
        for topic in (*self.per_topic, *(self.topics or ("",))):
            own, where = self.for_topic(topic) if topic else self, f" for {topic}" if topic else ""
            if own.target_frame and own.mount_rpy_deg != NO_ROTATION:
                raise SettingsError(
                    f"mount_rpy_deg and target_frame both specify the mount{where}; set only one"
                )
            if topic and (own.relative_to == topic or self.topics == (topic,) == (self.relative_to,)):
                raise SettingsError(f"{topic} cannot be relative_to itself")
        return self

    def summary(self) -> str:
        """Those that shape a topic's results and are not at their default, as in a parameter file."""
        return ", ".join(
            f"{name}: {as_in_yaml(value)}"
            for name, declared in DECLARATIONS.items()
            if (value := getattr(self, name)) != declared.default
            and name not in ("topics", "tf_pairs", "degrees")
        )

    def require_named_sensors(self) -> None:
        """Refuse a description of one sensor that would apply to every discovered topic."""
        for declaration in DECLARATIONS.values():
            is_set = getattr(self, declaration.name) != declaration.default
            if declaration.describes_sensor and is_set and not self.topics:
                raise SettingsError(
                    f"{declaration.name} describes one sensor, "
                    "so it needs topics to name that sensor (or set it under per_topic)"
                )


DECLARATIONS = {
    item.name: Declaration(item.name, item.default, **item.metadata)
    for item in fields(Settings)
    if item.metadata
}
REFERENCE_SETTINGS = tuple(
    name
    for name, declared in DECLARATIONS.items()
    if declared.offline
    and (declared.describes_sensor or (declared.rotates_result and not declared.reaches_reference))
)
"""Offline, the `relative_to` stream takes each of these under its own name, such as `relative_order`."""
