"""Drives as an MCAP file. Messages are laid out by columns, as one at a time would take most of a run."""

import struct
from functools import cache

import numpy as np
from mcap.writer import CompressionType, Writer
from rosbags.typesys import Stores, get_typestore

from bench.score.simulation.sensors import odometry_pose

EPOCH_NS = 1_750_000_000 * 10**9
TOPICS = {"imu": "/imu/data", "mag": "/imu/mag", "odom": "/odom", "fix": "/fix"}
LATITUDE, LONGITUDE = 47.0, 8.0
METRES_PER_DEGREE = np.array([76_056.0, 111_170.8])
"""East and north, on WGS 84 at that latitude."""


def nanoseconds(seconds):
    return EPOCH_NS + np.rint(seconds * 1e9).astype(np.int64)


def write_bag(path, drives):
    """`drives` has a drive for each namespace, such as "" or "/robot1"."""
    topics = [topic for namespace, drive in drives.items() for topic in _topics(namespace, drive)]
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType.NONE)
        writer.start("ros2")
        channels, messages = {}, []
        for topic, type_name, log, data in topics:
            if topic not in channels:
                schema = writer.register_schema(type_name, "ros2msg", _definition(type_name))
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            messages += zip(nanoseconds(log).tolist(), [channels[topic]] * len(log), data, strict=True)
        for log_ns, channel, data in sorted(messages):
            writer.add_message(channel, log_ns, data, log_ns)
        writer.finish()


@cache
def _definition(type_name):
    return get_typestore(Stores.ROS2_HUMBLE).generate_msgdef(type_name, ros_version=2)[0].encode()


def _topics(namespace, drive):
    base, sensor, world, antenna = (
        f"{namespace}/{frame}".lstrip("/") for frame in ("base_link", "imu_link", "odom", "gps_link")
    )
    for name, stream in drive.streams.items():
        if name == "imu":
            stated = _diagonal(3e-4, 3e-4, 3e-3) if stream["quat"].any() else _diagonal(-1, 0, 0)
            vectors = stream["gyro"], _diagonal(*[1e-4] * 3), stream["accel"], _diagonal(*[0.05] * 3)
            type_name, fields = "sensor_msgs/msg/Imu", (sensor, stream["quat"], stated, *vectors)
        elif name == "mag":
            type_name, fields = "sensor_msgs/msg/MagneticField", (sensor, stream["field"], _diagonal(0, 0, 0))
        elif name == "odom":
            (position, attitude), stated = odometry_pose(stream), _diagonal(*[1e-3] * 6)
            pose, twist = (position, attitude.as_quat(), stated), (stream["velocity"], stream["rate"], stated)
            type_name, fields = "nav_msgs/msg/Odometry", (world, base, *pose, *twist)
        else:
            position = stream["position"] + stream["error"]
            degrees = position[:, 1::-1] / METRES_PER_DEGREE[::-1] + [LATITUDE, LONGITUDE]
            status, stated = (
                (np.int8([[0]]), np.uint16([[1]])),
                stream["variance"][:, None] * _diagonal(1, 1, 1),
            )
            type_name = "sensor_msgs/msg/NavSatFix"
            fields = antenna, *status, degrees, position[:, 2:], stated, np.uint8([[2]])
        yield namespace + TOPICS[name], type_name, stream["log"], _cdr(*_stamp(stream["stamp"]), *fields)
    if drive.stated_mount is not None:
        start, pose = np.zeros(1), (np.zeros((1, 3)), drive.stated_mount.as_quat()[None])
        data = _cdr(np.uint32([[1]]), *_stamp(start), base, sensor, *pose)
        yield "/tf_static", "tf2_msgs/msg/TFMessage", drive.streams["imu"]["log"][:1], data


def _diagonal(*variances):
    return np.diag(np.float64(variances)).reshape(1, -1)


def _stamp(seconds):
    return (part.astype(np.int32)[:, None] for part in np.divmod(nanoseconds(seconds), 10**9))


def _cdr(*fields):
    """Little-endian messages. A field is a text, or an array with one row for each message or for all."""
    parts, size = [np.uint8([[0, 1, 0, 0]])], 0
    for field in fields:
        if isinstance(field, str):
            text = struct.pack("<I", len(field) + 1) + field.encode() + b"\0"
            alignment, data = 4, np.frombuffer(text, np.uint8)[None]
        else:
            alignment, data = field.itemsize, np.ascontiguousarray(field).view(np.uint8)
        padding = -size % alignment
        parts += [np.zeros((1, padding), np.uint8), data]
        size += padding + data.shape[1]
    count = max(map(len, parts))
    return [row.tobytes() for row in np.hstack([np.broadcast_to(p, (count, p.shape[1])) for p in parts])]
