"""The `corrected` topic: the columns that each type is taken apart into, and putting it back together.

Values that are not rotated are copied exactly. An empty path or pose array gives no message.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, Array, Batch, Frames, Kind, Rows, Source
from quat_gpu_node.messages.encoder import Template, encode_by_frames
from quat_gpu_node.plan import Plan


class _Part(NamedTuple):
    column: str
    path: str
    size: int


class _Shape(NamedTuple):
    """A type as its frame names (none, a header, or a header and a child) followed by float64 parts."""

    names: int
    parts: tuple[_Part, ...]
    listed: bool = False
    """These make one item of a sequence that follows the message's own header."""


_QUAT = _Part("quat", "", 4)


def _pose(path: str) -> tuple[_Part, ...]:
    return _Part("position", path + "position", 3), _QUAT


def _pose_with_covariance(path: str) -> tuple[_Part, ...]:
    return *_pose(path + "pose."), _Part("pose_covariance", path + "covariance", 36)


_IMU, _ODOMETRY = "sensor_msgs/msg/Imu", "nav_msgs/msg/Odometry"
_IMU_PARTS = (
    _Part("orientation_covariance", "orientation_covariance", 9),
    _Part("gyro", "angular_velocity", 3),
    _Part("gyro_covariance", "angular_velocity_covariance", 9),
    _Part("accel", "linear_acceleration", 3),
    _Part("accel_covariance", "linear_acceleration_covariance", 9),
)
_TWIST_PARTS = (
    _Part("linear_velocity", "twist.twist.linear", 3),
    _Part("angular_velocity", "twist.twist.angular", 3),
    _Part("twist_covariance", "twist.covariance", 36),
)
_SHAPES = {
    _IMU: _Shape(1, (_QUAT, *_IMU_PARTS)),
    _ODOMETRY: _Shape(2, (*_pose_with_covariance("pose."), *_TWIST_PARTS)),
    "geometry_msgs/msg/Quaternion": _Shape(0, (_QUAT,)),
    "geometry_msgs/msg/QuaternionStamped": _Shape(1, (_QUAT,)),
    "geometry_msgs/msg/Pose": _Shape(0, _pose("")),
    "geometry_msgs/msg/PoseStamped": _Shape(1, _pose("pose.")),
    "geometry_msgs/msg/PoseWithCovariance": _Shape(0, _pose_with_covariance("")),
    "geometry_msgs/msg/PoseWithCovarianceStamped": _Shape(1, _pose_with_covariance("pose.")),
    "geometry_msgs/msg/Transform": _Shape(0, (_Part("position", "translation", 3), _QUAT)),
    "geometry_msgs/msg/TransformStamped": _Shape(2, (_Part("position", "transform.translation", 3), _QUAT)),
    "geometry_msgs/msg/PoseArray": _Shape(0, _pose("poses."), listed=True),
    "nav_msgs/msg/Path": _Shape(1, _pose("poses.pose."), listed=True),
}
_PX4_TYPES = {Kind.PX4_ATTITUDE: _IMU, Kind.PX4_ODOMETRY: _ODOMETRY}
_PX4_ODOMETRY_FIELDS = (
    *("position", "velocity_frame", "velocity", "angular_velocity"),
    *("position_variance", "orientation_variance", "velocity_variance"),
)
OLD_PX4_VECTORS = (("x", "y", "z"), ("vx", "vy", "vz"), ("rollspeed", "pitchspeed", "yawspeed"))
_OLD_PX4_ODOMETRY_FIELDS = (
    *chain(*OLD_PX4_VECTORS),
    "velocity_frame",
    "pose_covariance",
    "velocity_covariance",
)


def corrected_type(source: Source) -> str | None:
    """The type of `corrected`; None where we cannot know how the rest of the message turns."""
    if source.kind in _PX4_TYPES:
        return None if "." in source.field else _PX4_TYPES[source.kind]
    if source.kind is Kind.IMU and not source.is_message:
        return _IMU
    return source.type_name if source.type_name in _SHAPES else None


def corrected_extras(source: Source) -> dict[str, str]:
    """The columns that the decoder must add for `corrected`, and their paths."""
    if source.kind in _PX4_TYPES:
        fields = _OLD_PX4_ODOMETRY_FIELDS if source.is_old_px4 else _PX4_ODOMETRY_FIELDS
        return {name: name for name in fields} if corrected_type(source) == _ODOMETRY else {}
    shape = _SHAPES.get(corrected_type(source) or "", _Shape(0, ()))
    extras = {part.column: part.path for part in shape.parts if part is not _QUAT}
    if shape.listed:
        extras["message_stamp"] = "header.stamp"
    if shape.listed and shape.names:
        extras["item_stamp"] = "poses.header.stamp"
    return extras


def encode_corrected(batch: Batch, type_name: str, plan: Plan) -> tuple[Array, Array]:
    """The messages and their log times, from a batch that is marked `corrected`."""
    shape, samples = _SHAPES[type_name], batch.samples
    found = {**samples.extras, "quat": batch.result.quat}
    stamp_ns = found.get("item_stamp", samples.stamp_ns)

    def fill(template: Template, rows: Rows) -> Array:
        columns = {part.column: found[part.column][rows] for part in shape.parts}
        stamps = None if not shape.names else stamp_ns if rows is ALL_ROWS else stamp_ns[rows]
        return template.fill(len(columns["quat"]), stamps, columns, plan)

    if not shape.listed:
        messages = encode_by_frames(samples, lambda frames, rows: fill(_template(shape, frames), rows))
        return messages, samples.log_time_ns

    assert samples.index is not None
    items = encode_by_frames(samples, lambda frames, rows: fill(_template(shape, frames, 0), rows))
    starts = np.flatnonzero(samples.index == 0)
    messages = np.empty(len(starts), object)
    for place, (start, end) in enumerate(pairwise([*starts.tolist(), len(batch)])):
        frames = samples.frames_of(start)
        first = slice(start, start + 1)
        head = Template().header(frames.frame_id).constant("I", end - start)
        head_bytes = head.fill(1, found["message_stamp"][first], {}).tobytes()
        # Only the first item can start off a multiple of 8, so only its padding differs.
        first_item = fill(_template(shape, frames, (len(head_bytes) - 4) % 8), first).tobytes()
        messages[place] = b"".join([head_bytes, first_item, *items[start + 1 : end].tolist()])
    return messages, samples.log_time_ns[starts]


@lru_cache(maxsize=256)
def _template(shape: _Shape, frames: Frames, offset: int | None = None) -> Template:
    template = Template(offset)
    if shape.names >= 1:
        template.header(frames.frame_id)
    if shape.names == 2:
        template.text(frames.child_frame_id)
    for part in shape.parts:
        template.slot(part.column, "d", (part.size,))
    return template
