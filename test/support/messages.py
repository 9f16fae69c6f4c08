"""Serialized messages for tests, made by rosbags. Quaternions are (x, y, z, w) unless a type says otherwise.

Each maker takes `encoding`: `cdr`, `cdr_be` (big-endian) or `ros1`.
"""

from functools import cache

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from quat_gpu_node.batch import NS_PER_SECOND, Serialized
from quat_gpu_node.messages import block_of
from quat_gpu_node.plan import Plan
from quat_gpu_node.readers.bags.definitions import definition_of

IMU = "sensor_msgs/msg/Imu"
POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
ODOMETRY = "nav_msgs/msg/Odometry"
MAGNETIC_FIELD = "sensor_msgs/msg/MagneticField"
PATH = "nav_msgs/msg/Path"
TF = "tf2_msgs/msg/TFMessage"
PX4_ATTITUDE = "px4_msgs/msg/VehicleAttitude"
PX4_ODOMETRY = "px4_msgs/msg/VehicleOdometry"
IDENTITY = (0.0, 0.0, 0.0, 1.0)

MSG_TEXTS = {
    TF: "geometry_msgs/TransformStamped[] transforms",
    PX4_ATTITUDE: """
        uint64 timestamp
        uint64 timestamp_sample
        float32[4] q
        float32[4] delta_q_reset
        uint8 quat_reset_counter
    """,
    PX4_ODOMETRY: """
        uint64 timestamp
        uint64 timestamp_sample
        uint8 pose_frame
        float32[3] position
        float32[4] q
        uint8 velocity_frame
        float32[3] velocity
        float32[3] angular_velocity
        float32[3] position_variance
        float32[3] orientation_variance
        float32[3] velocity_variance
        uint8 reset_counter
        int8 quality
    """,
}


def new_typestore(encoding="cdr", texts=None):
    """The standard types, TF, PX4's, and any more `.msg` texts by type name."""
    store = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_JAZZY)
    for name, text in {**MSG_TEXTS, **(texts or {})}.items():
        if name not in store.fielddefs:
            store.register(get_types_from_msg(text, name))
    return store


@cache
def typestore(encoding="cdr"):
    """A store that all tests share; register nothing in it."""
    return new_typestore(encoding)


def definition(type_name, encoding="cdr"):
    return definition_of(typestore(encoding), type_name)


def build(store, type_name, values=()):
    """A message object from nested dicts, or tuples in field order. What is left out is zero or empty."""
    fields = store.fielddefs[type_name][1]
    if not isinstance(values, dict):
        values = dict(zip((name for name, _ in fields), values, strict=False))
    return store.types[type_name](**{name: _value(store, node, values.get(name)) for name, node in fields})


def _value(store, node, given):
    kind, detail = node
    if kind == Nodetype.NAME:
        return build(store, detail, () if given is None else given)
    if kind == Nodetype.BASE:
        return ("" if detail[0] == "string" else 0) if given is None else given
    item, length = detail
    if given is None:
        given = [None] * length if kind == Nodetype.ARRAY else []
    items = [_value(store, item, value) for value in given]
    if item[0] == Nodetype.NAME or item[1][0] == "string":
        return items
    return np.array(items, {"byte": "uint8", "char": "uint8"}.get(item[1][0], item[1][0]))


def serialize(type_name, values=(), encoding="cdr", store=None):
    """The bytes of `build`'s message."""
    store = store or typestore(encoding)
    message = build(store, type_name, values)
    if encoding == "ros1":
        return bytes(store.serialize_ros1(message, type_name))
    return bytes(store.serialize_cdr(message, type_name, little_endian=encoding == "cdr"))


def block(messages, log_time_ns=None, gap=0):
    """The messages as a bag reader gives them, `gap` bytes apart. Log times default to 0, 1, 2..."""
    sizes = np.array([len(message) for message in messages], np.int64)
    data = np.frombuffer(b"".join(b"\xa5" * gap + message for message in messages), np.uint8)
    log_time_ns = np.array(range(len(messages)) if log_time_ns is None else log_time_ns, np.int64)
    return Serialized(data, np.cumsum(sizes + gap) - sizes, sizes, log_time_ns)


def decoded_live(decoder, messages, log_time_ns):
    """The rows as a running node reads them: in place, where a plan allows that."""
    plan = Plan(b"".join(messages))
    return decoder.decode(block_of(plan.input, map(len, messages), log_time_ns), plan)


def header(stamp_ns=0, frame_id=""):
    return {"stamp": divmod(int(stamp_ns), NS_PER_SECOND), "frame_id": frame_id}


def imu(quat=IDENTITY, stamp_ns=0, frame_id="imu", *, gyro=(), accel=(), marker=0.0, encoding="cdr", **more):
    """`marker` is `orientation_covariance[0]`; `more` sets any other field."""
    values = {
        "header": header(stamp_ns, frame_id),
        "orientation": quat,
        "orientation_covariance": [marker] + [0.0] * 8,
        "angular_velocity": gyro,
        "linear_acceleration": accel,
    }
    return serialize(IMU, values | more, encoding)


def magnetic_field(field, stamp_ns=0, frame_id="imu"):
    return serialize(MAGNETIC_FIELD, (header(stamp_ns, frame_id), tuple(field)))


def pose_stamped(quat=IDENTITY, stamp_ns=0, frame_id="map", *, position=(), encoding="cdr"):
    return serialize(POSE_STAMPED, (header(stamp_ns, frame_id), (position, quat)), encoding)


def odometry(
    quat=IDENTITY,
    stamp_ns=0,
    frame_id="odom",
    child_frame_id="base_link",
    *,
    position=(),
    encoding="cdr",
    **more,
):
    pose = {"pose": (position, quat)}
    values = {"header": header(stamp_ns, frame_id), "child_frame_id": child_frame_id, "pose": pose}
    return serialize(ODOMETRY, values | more, encoding)


def path(poses, stamp_ns=0, frame_id="map", *, encoding="cdr"):
    """`poses` holds (quat, stamp_ns, frame_id)."""
    items = [(header(stamp, frame), ((), quat)) for quat, stamp, frame in poses]
    return serialize(PATH, (header(stamp_ns, frame_id), items), encoding)


def tf(transforms, stamp_ns=0, *, encoding="cdr"):
    """`transforms` holds (frame_id, child_frame_id, quat), and then perhaps a translation."""
    items = [
        (header(stamp_ns, parent), child, (tuple(*offset), tuple(quat)))
        for parent, child, quat, *offset in transforms
    ]
    return serialize(TF, (items,), encoding)


def px4_attitude(wxyz=(1, 0, 0, 0), stamp_us=0, *, reset_counter=0, encoding="cdr", **more):
    values = {
        "timestamp": stamp_us,
        "timestamp_sample": stamp_us,
        "q": wxyz,
        "quat_reset_counter": reset_counter,
    }
    return serialize(PX4_ATTITUDE, values | more, encoding)


def px4_odometry(wxyz=(1, 0, 0, 0), stamp_us=0, *, pose_frame=1, encoding="cdr", **more):
    values = {"timestamp": stamp_us, "timestamp_sample": stamp_us, "q": wxyz, "pose_frame": pose_frame}
    return serialize(PX4_ODOMETRY, values | more, encoding)
