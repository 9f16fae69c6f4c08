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
    Angles,
    Choice,
    DeviceChoice,
    FramePairs,
    Names,
    Number,
    SequenceName,
    Switch,
    Text,
    TopicOrPair,
    Value,
)

T = TypeVar("T")
NODE_NAME = "quat_gpu_node"
NO_ROTATION = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Declaration:
    """All that the interfaces need to know of one setting."""

    name: str
    default: Any
    value: Value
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


def _setting(default: T, value: Value, help: str, **traits: bool) -> T:
    return dataclasses.field(default=default, metadata={"value": value, "help": help, **traits})


@dataclass(frozen=True)
class Settings:
    """Checked values of every setting. Build one with `from_keywords` or `from_parameters`."""

    topics: tuple[str, ...] = _setting(
        (),
        Names(),
        "The inputs. With no tf_pairs, empty takes every topic whose messages hold one orientation.",
        per_topic=False,
        changes_live=False,
    )
    tf_pairs: tuple[str, ...] = _setting(
        (),
        FramePairs(),
        "Inputs from /tf and /tf_static, such as map:base_link: the second frame's orientation in the first.",
        per_topic=False,
        changes_live=False,
    )
    field: str = _setting(
        "",
        Text(),
        "The dotted path of the quaternion, where a type has several or holds it in a plain array.",
        describes_sensor=True,
        changes_live=False,
    )
    message_type: str = _setting(
        "",
        Text(),
        "A named topic's type, such as sensor_msgs/msg/Imu, to subscribe before it is published.",
        describes_sensor=True,
        offline=False,
        changes_live=False,
    )
    order: str = _setting(
        "auto",
        Choice(("auto", "xyzw", "wxyz")),
        "The order of the four stored numbers. auto is what the message type or file format says.",
        describes_sensor=True,
        rotates_result=True,
    )
    invert: bool = _setting(
        False,
        Switch(),
        "The input is the inverse rotation: the world as seen by the sensor.",
        describes_sensor=True,
        rotates_result=True,
    )
    convention: str = _setting(
        "auto",
        Choice(("auto", "enu_flu", "ned_frd")),
        "The input's axes. auto is ned_frd for PX4, else enu_flu.",
        describes_sensor=True,
        rotates_result=True,
    )
    fuse: bool = _setting(
        False,
        Switch(),
        "Estimate an IMU's orientation from its gyro and accelerometer, and ignore the message's own.",
        describes_sensor=True,
        rotates_result=True,
    )
    mount_rpy_deg: tuple[float, float, float] = _setting(
        NO_ROTATION,
        Angles(),
        "The sensor's orientation in the robot's frame, which is taken out of the result.",
        describes_sensor=True,
        rotates_result=True,
    )
    world_rpy_deg: tuple[float, float, float] = _setting(
        NO_ROTATION,
        Angles(),
        "The orientation of the input's world frame in the output's world frame.",
        rotates_result=True,
    )
    target_frame: str = _setting(
        "",
        Text(),
        "Take the mount from /tf_static and /tf, so that the result is this frame's orientation.",
        rotates_result=True,
    )
    source_frame: str = _setting(
        "",
        Text(),
        "The sensor's frame, where its messages leave that empty or wrong.",
        describes_sensor=True,
        rotates_result=True,
    )
    time_offset: float = _setting(
        0.0,
        Number(-4e9, 4e9),
        "Seconds that are added to the stamps. It is negative for a sensor whose stamps are late.",
        describes_sensor=True,
    )
    output_frame: str = _setting("", Text(), "The name of the rotated body frame. Empty takes target_frame.")
    output_world_frame: str = _setting(
        "", Text(), "The name of the rotated world frame. Empty takes the input's."
    )
    zero: str = _setting(
        "none",
        Choice(("none", "heading", "level", "attitude")),
        "Take the heading, the tilt (level) or the whole attitude of the first valid sample as zero.",
        rotates_result=True,
        reaches_reference=True,
    )
    relative_to: str = _setting(
        "",
        TopicOrPair(),
        "Another topic, or a pair of frames. The result is the rotation from its orientation to this one's.",
        restarts_streams=True,
    )
    max_gap: float = _setting(
        0.5, Number(0.0, 3600.0), "The relative_to topic is never interpolated across more seconds than this."
    )
    output_convention: str = _setting(
        "enu_flu",
        Choice(("enu_flu", "ned_frd")),
        "The results' axes. ned_frd gives a pilot's angles: yaw clockwise from north, and nose up positive.",
        per_topic=False,
        rotates_result=True,
        reaches_reference=True,
    )
    euler: str = _setting(
        "ZYX",
        SequenceName(),
        "The angles' sequence: intrinsic in upper case, extrinsic in lower case, or a name such as sxyz.",
        restarts_streams=True,
        reaches_reference=True,
    )
    unwrap: bool = _setting(
        False, Switch(), "Let the two outer angles count whole revolutions.", restarts_streams=True
    )
    tilt: bool = _setting(
        False,
        Switch(),
        "Add the tilt, which is the angle between the body's Z and the world's, to tables and bags.",
        per_topic=False,
        node=False,
    )
    max_tilt_deg: float = _setting(
        0.0,
        Number(0.0, 180.0),
        "A tilt past this is flagged and is an error, as is a silent or invalid stream. 0 sets no limit.",
    )
    degrees: bool = _setting(
        False,
        Switch(),
        "Give the angles of tables in degrees. A topic never changes its unit.",
        per_topic=False,
        node=False,
    )
    naming: str = _setting(
        "ros",
        Choice(tuple(ANGLE_NAMES)),
        "Labels of the angles about X, Y and Z: roll, pitch, yaw (ros) or pitch, yaw, roll (graphics).",
        per_topic=False,
        reaches_reference=True,
    )
    snap_at_lock: bool = _setting(
        False,
        Switch(),
        "In gimbal lock, set yaw, or the angle about the sequence's world axis, to 0.",
        reaches_reference=True,
    )
    lock_threshold: float = _setting(
        0.99999,
        Number(0.5, 1.0),
        "Gimbal lock is flagged where the cosine of the distance to a pole is past this.",
        reaches_reference=True,
    )
    near_lock_deg: float = _setting(
        80.0,
        Number(0.0, 90.0),
        "Nearness to lock is flagged where the middle angle is this far from midway between its poles.",
        reaches_reference=True,
    )
    gravity_tolerance_deg: float = _setting(
        10.0,
        Number(0.0, 180.0),
        "Health: an IMU's orientation may disagree with gravity by this much.",
        reaches_reference=True,
    )
    jump_deg: float = _setting(
        10.0,
        Number(0.0, 180.0),
        "Health: a step this much larger than the motion explains is a jump.",
        reaches_reference=True,
    )
    drift_deg_per_min: float = _setting(
        3.0,
        Number(0.0, 3600.0),
        "Health: an IMU's heading may drift this fast at rest.",
        reaches_reference=True,
    )
    dropout_seconds: float = _setting(
        0.1,
        Number(0.0, 3600.0),
        "Health: an interval longer than this, and than five usual ones, is a gap.",
        reaches_reference=True,
    )
    stale_seconds: float = _setting(
        2.0,
        Number(0.0, 86400.0),
        "Health: a steady topic that is silent for longer than this has stopped.",
        reaches_reference=True,
    )
    device: str = _setting(
        "auto",
        DeviceChoice(),
        "Where to compute. auto takes a GPU, else Mesa's llvmpipe (software), else SciPy (cpu).",
        per_topic=False,
        changes_live=False,
    )
    reliability: str = _setting(
        "auto",
        Choice(("auto", "reliable", "best_effort")),
        "How to subscribe. auto is reliable while all of a topic's publishers are, else best effort.",
        offline=False,
        reaches_reference=True,
    )
    batch_window: float = _setting(
        0.0,
        Number(0.0, 1.0),
        "Seconds that a sample may wait for others, to save CPU. 0 takes what has arrived.",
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

    @cached_property
    def _topic_sets(self) -> tuple[frozenset[str], frozenset[str]]:
        """The inputs and the references. They are kept, as there may be thousands to look up."""
        references = {self.relative_to, *(own.get("relative_to", "") for own in self.per_topic.values())}
        return frozenset(self.topics), frozenset(references - {""})

    def with_full_names(self, resolve: Callable[[str], str]) -> Settings:
        """These settings with every topic name passed through `resolve`."""
        per_topic: dict[str, dict[str, Any]] = {}
        for topic, own in self.per_topic.items():
            other = {"relative_to": resolve(own["relative_to"])} if own.get("relative_to") else {}
            per_topic.setdefault(resolve(topic), {}).update(own, **other)
        return replace(
            self,
            topics=tuple(dict.fromkeys(map(resolve, self.topics))),
            relative_to=self.relative_to and resolve(self.relative_to),
            per_topic=per_topic,
        ).without_contradictions()

    def without_contradictions(self) -> Settings:
        """These settings, or an error that says why two of them cannot both hold."""
        for topic in (*self.per_topic, *(self.topics or ("",))):
            own, where = self.for_topic(topic) if topic else self, f" for {topic}" if topic else ""
            if own.target_frame and own.mount_rpy_deg != NO_ROTATION:
                raise SettingsError(
                    f"mount_rpy_deg and target_frame both give the mount{where}; set only one"
                )
            if topic and (own.relative_to == topic or self.topics == (topic,) == (self.relative_to,)):
                raise SettingsError(f"{topic} cannot be relative_to itself")
        return self

    def summary(self) -> str:
        """Those that shape a topic's results and are not at their default, as in a parameter file."""
        return ", ".join(
            f"{name}: {list(value) if isinstance(value, tuple) else value}"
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
                    f"{declaration.name} describes one sensor, so it needs topics to say which "
                    "(or set it under per_topic)"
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
