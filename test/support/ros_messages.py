"""Typed ROS messages for the node's tests, and reading its outputs."""

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu
from std_msgs.msg import Header

_POINT_TYPES = {2: "u1", 5: "<i4", 6: "<u4", 7: "<f4", 8: "<f8"}


def quaternion(value):
    """From (x, y, z, w), or from (roll, pitch, yaw) in degrees."""
    if len(value) == 3:
        value = Rotation.from_euler("xyz", value, degrees=True).as_quat()
    return Quaternion(**dict(zip("xyzw", map(float, value), strict=True)))


def header(stamp_ns=0, frame_id="imu"):
    sec, nanosec = divmod(stamp_ns, 10**9)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id)


def imu(value, stamp_ns=0, frame_id="imu", **more):
    """A vector that is not given is marked as not reported."""
    absent = (name for name in ("angular_velocity", "linear_acceleration") if name not in more)
    markers = {f"{name}_covariance": [-1.0] + [0.0] * 8 for name in absent}
    return Imu(header=header(stamp_ns, frame_id), orientation=quaternion(value), **markers | more)


def stamp_ns(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def xyz(vector):
    return [vector.x, vector.y, vector.z]


def xyzw(quat):
    return [quat.x, quat.y, quat.z, quat.w]


def angles(messages):
    return np.array([xyz(message.vector) for message in messages])


def rows(clouds):
    """The points of `batch` messages, read as any PointCloud2 consumer would."""
    parts = []
    for cloud in list(clouds):
        layout = {
            "names": [field.name for field in cloud.fields],
            "formats": [_POINT_TYPES[field.datatype] for field in cloud.fields],
            "offsets": [field.offset for field in cloud.fields],
            "itemsize": cloud.point_step,
        }
        parts.append(np.frombuffer(bytes(cloud.data), np.dtype(layout), cloud.width))
    return np.concatenate(parts) if parts else np.empty(0)
