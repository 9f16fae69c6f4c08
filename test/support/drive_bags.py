"""A `Drive` as the messages that a robot would publish."""

from collections import namedtuple

import numpy as np
from scipy.spatial.transform import Rotation
from support import messages

FIX, MAG = "sensor_msgs/msg/NavSatFix", "sensor_msgs/msg/MagneticField"
START_NS = 1_700_000_000 * 10**9
COVARIANCE = np.eye(3).ravel() * 1e-4
Message = namedtuple("Message", "topic type_name log_time_ns value")


def series(topic, type_name, serialize, seconds, *columns, late_s=0):
    """A message for each row. `serialize` takes one vector for each (N, k) column, and makes the template."""
    markers = [1234.5 + 10 * place + np.arange(column.shape[1]) for place, column in enumerate(columns)]
    template, times = (
        serialize(*(each.tolist() for each in markers)),
        START_NS + np.round(seconds * 1e9).astype(int),
    )
    rows = np.tile(np.frombuffer(template, np.uint8), (len(times), 1))
    rows[:, 4:12] = (
        np.column_stack(np.divmod(times + round(late_s * 1e9), 10**9)).astype("<u4").view(np.uint8)
    )
    for marker, column in zip(markers, columns, strict=True):
        at = template.index(marker.tobytes())
        rows[:, at : at + marker.nbytes] = np.ascontiguousarray(column, "<f8").view(np.uint8)
    data = rows.view(f"V{len(template)}").ravel().tolist()
    return [Message(topic, type_name, *both) for both in zip(times.tolist(), data, strict=True)]


def imu_series(seconds, imu, topic="/imu/data", yaw_variance=1e-4, imu_late_s=0):
    """`imu` has the quaternions, the gyro and the force."""
    more = dict.fromkeys(("angular_velocity_covariance", "linear_acceleration_covariance"), COVARIANCE)
    more["orientation_covariance"] = np.append(COVARIANCE[:8], yaw_variance)

    def serialize(quat, gyro, accel):
        return messages.imu(quat, gyro=gyro, accel=accel, **more)

    return series(topic, messages.IMU, serialize, seconds, *imu, late_s=imu_late_s)


def drive_messages(
    drive, *, odometry=True, gps=True, field=None, tf_mount=None, imu=None, fix_status=0, **more
):
    """In the order of time. `imu` replaces the drive's own, and `more` is for `imu_series`."""

    def of_wheels(quat, velocity):
        return messages.odometry(quat, twist={"twist": (velocity,)})

    def of_gps(place):
        return messages.serialize(FIX, (messages.header(0, "gps"), (fix_status, 1), *place))

    def of_field(vector):
        return messages.serialize(MAG, (messages.header(0, "imu"), vector))

    found = imu_series(drive.time, imu or drive.imu, **more)
    if odometry:
        rows, velocity = drive.odometry
        quat = Rotation.from_rotvec(np.outer(drive.yaw[rows] - drive.yaw[0], [0, 0, 1])).as_quat()
        found += series("/odom", messages.ODOMETRY, of_wheels, drive.time[rows], quat, velocity)
    if gps:
        rows, *place = drive.gps
        found += series("/fix", FIX, of_gps, drive.time[rows], np.column_stack(place))
    if field is not None:
        found += series("/imu/mag", MAG, of_field, drive.time, field)
    if tf_mount is not None:
        link = "base_link", "imu", Rotation.from_euler("xyz", tf_mount, degrees=True).as_quat()
        found.append(Message("/tf_static", messages.TF, START_NS, messages.tf([link])))
    return sorted(found, key=lambda message: message.log_time_ns)


def write_drive(folder, drive, **options):
    from support.bags import write_mcap  # A ROS install may lack mcap.

    return write_mcap(folder / "drive.mcap", drive_messages(drive, **options))
