"""Where a message type keeps its quaternion, and what it means by it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from quat_gpu_node.batch import Kind, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages.definition import Definition, Field, all_fields, enclosing, join

NO_QUATERNION = "\0"
"""The `field` that reads any type for its stamps, frames and extras alone. `Samples.quat` is then (N, 0)."""
_FLOATS = ("float32", "float64")
_KINDS = {
    "geometry_msgs/msg/Pose": Kind.POSE,
    "geometry_msgs/msg/Transform": Kind.TRANSFORM,
    "geometry_msgs/msg/QuaternionStamped": Kind.QUATERNION,
}
_PX4 = "px4_msgs"
_PX4_ORIENTATIONS = re.compile(rf"{_PX4}\w*/msg/\w*(Attitude|Odometry)")
# Their quaternion places a map or a drawing, or is a command: it does not follow a body.
_NOT_MEASUREMENTS = re.compile(
    rf"(visualization|grid_map|octomap)_msgs/|.*([Mm]ap|Grid)(MetaData|Info)$|{_PX4}.*Set|mavros_msgs/.*Target$"
)
_MOTION = {
    "gyro": "angular_velocity",
    "accel": "linear_acceleration",
    "gyro_marker": "angular_velocity_covariance[0]",
    "accel_marker": "linear_acceleration_covariance[0]",
    "orientation_covariance": "orientation_covariance",
    "gyro_covariance": "angular_velocity_covariance",
    "accel_covariance": "linear_acceleration_covariance",
}
_IMU_FIELDS = {
    "orientation": ("geometry_msgs/msg/Quaternion", 0),
    **dict.fromkeys(("angular_velocity", "linear_acceleration"), ("geometry_msgs/msg/Vector3", 0)),
    **{path: ("float64", 9) for path in _MOTION.values() if path.endswith("covariance")},
}
"""Their types and lengths."""
_MOST_LISTED = 12


class SeveralQuaternionsError(InputError):
    """A type can be read once `field` says which of its quaternions is meant."""


def describe(definition: Definition, field: str = "") -> Source:
    """What the type means by its quaternion, or by the one at the dotted path `field`.

    Raises `InputError`, listing the paths that work, unless that settles on one quaternion.
    """
    if field == NO_QUATERNION:
        return Source(definition.name, Kind.OTHER, field, by_default=False)
    fields = all_fields(definition)
    quaternions = [path for path in fields if _is_quaternion(fields, path)]
    path = _choose(definition.name, fields, quaternions, field)
    parents = enclosing(path)
    types = [fields[parent].type_name for parent in parents]
    in_array = isinstance(fields[path].type, str)
    many = any(fields[level].repeated for level in (parents if in_array else [path, *parents]))
    px4 = in_array and is_px4(fields[parents[0]])
    return Source(
        definition.name,
        _px4_kind(fields, path) if px4 else Kind.IMU if _is_of_an_imu(fields, path) else _kind(types),
        path,
        many=many,
        by_default=not many and set(quaternions) <= {path} and not any(map(_NOT_MEASUREMENTS.match, types)),
        order="wxyz" if px4 else _named_order(fields[path]) or "",
        convention="ned_frd" if px4 else "enu_flu",
        has_own_clock=px4,
        is_old_px4="local_frame" in px4_extras(fields, path),
    )


def motion_extras(source: Source, *, markers: bool = True) -> dict[str, str]:
    """The `Decoder` extras for an IMU's vectors and covariances; a marker of -1 means "not reported"."""
    if source.kind is not Kind.IMU:
        return {}
    return {name: sibling(source, path) for name, path in _MOTION.items() if markers or "[" not in path}


def sibling(source: Source, name: str) -> str:
    """The path of a field that stands beside the quaternion."""
    return join(source.field.rpartition(".")[0], name)


def is_px4(message: Field) -> bool:
    """Whether the message is one of PX4's, which have times in microseconds and no header."""
    return message.type_name.startswith(_PX4)


def px4_extras(fields: Mapping[str, Field], path: str) -> dict[str, str]:
    """The fields beside a PX4 quaternion that say when it jumped, and in which frame it is."""
    parent, _, name = path.rpartition(".")
    beside = {
        "quat_reset_counter": "reset_counter",
        "reset_counter": "reset_counter",
        "pose_frame": "pose_frame",
        "local_frame": "local_frame",
    }
    if name != "q" or not is_px4(fields[parent]):
        return {}
    if "/Gimbal" in fields[parent].type_name:
        beside |= {"device_flags": "gimbal_flags", "flags": "gimbal_flags"}
    return {extra: join(parent, name) for name, extra in beside.items() if join(parent, name) in fields}


def _choose(type_name: str, fields: Mapping[str, Field], quaternions: list[str], field: str) -> str:
    usable = list(dict.fromkeys(quaternions + [path for path in fields if _may_be(fields[path])]))
    if field in usable and field:
        return field
    if len(quaternions) == 1 and not field:
        return quaternions[0]
    if not usable:
        raise InputError(f"{type_name} holds no quaternion")
    if field:
        raise InputError(f"{type_name} has no quaternion at field {field!r}; {_advice(usable)}")
    if quaternions:
        raise SeveralQuaternionsError(f"{type_name} holds several quaternions; {_advice(quaternions)}")
    raise InputError(f"{type_name} holds no quaternion; if one is in a plain array, {_advice(usable)}")


def _advice(paths: list[str]) -> str:
    if paths == [""]:
        return "leave field empty"
    more = ", ..." if len(paths) > _MOST_LISTED else ""
    return f"set field to {'one of ' if paths[1:] else ''}{', '.join(paths[:_MOST_LISTED])}{more}"


def _is_quaternion(fields: Mapping[str, Field], path: str) -> bool:
    """Whether the field is a quaternion by its type, or is PX4's `q` or `q_d`."""
    field = fields[path]
    if isinstance(field.type, Definition):
        return "quat" in field.type_name.rpartition("/")[2].lower() and _may_be(field)
    parent = fields[path.rpartition(".")[0]]
    return field.name in ("q", "q_d") and _may_be(field) and bool(_PX4_ORIENTATIONS.match(parent.type_name))


def _may_be(field: Field) -> bool:
    """Whether the field could hold a quaternion, so that the setting `field` may name it."""
    if isinstance(field.type, Definition):
        return _named_order(field) is not None
    return field.type in _FLOATS and (field.length == 4 or field.sequence)


def _named_order(field: Field) -> str | None:
    members = field.type.fields if isinstance(field.type, Definition) else ()
    order = "".join(member.name for member in members)
    if len(members) != 4 or order not in ("xyzw", "wxyz") or any(member.repeated for member in members):
        return None
    return order if {member.type_name for member in members} in ({name} for name in _FLOATS) else None


def _is_of_an_imu(fields: Mapping[str, Field], path: str) -> bool:
    """Whether the quaternion stands among the fields of `sensor_msgs/Imu`, which drivers copy and extend."""
    parent, _, name = path.rpartition(".")
    beside = (fields.get(join(parent, each)) for each in _IMU_FIELDS)
    shapes = [each and (each.type_name, each.length or 0, each.sequence) for each in beside]
    return name == "orientation" and shapes == [(*shape, False) for shape in _IMU_FIELDS.values()]


def _kind(types: list[str]) -> Kind:
    """The kind of message, from the types that enclose its quaternion, nearest first."""
    if not types:
        return Kind.QUATERNION
    if types[1:3] == ["geometry_msgs/msg/PoseWithCovariance", "nav_msgs/msg/Odometry"]:
        return Kind.ODOMETRY
    return _KINDS.get(types[0], Kind.OTHER)


def _px4_kind(fields: Mapping[str, Field], path: str) -> Kind:
    extras = px4_extras(fields, path)
    if "local_frame" in extras:
        # Before PX4 1.12, odometry did not say in which frame its velocity is.
        has_frame = join(path.rpartition(".")[0], "velocity_frame") in fields
        return Kind.PX4_ODOMETRY if has_frame else Kind.OTHER
    if "reset_counter" not in extras:
        return Kind.OTHER
    return Kind.PX4_ODOMETRY if "pose_frame" in extras else Kind.PX4_ATTITUDE
