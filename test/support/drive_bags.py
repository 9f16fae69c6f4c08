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


def in_ned(imu):
    """The same quaternions, gyro and force from a sensor that uses NED and FRD."""
    quat, gyro, force = imu
    world, body = Rotation.from_quat([1, 1, 0, 0]), Rotation.from_quat([1, 0, 0, 0])
    return (world * Rotation.from_quat(quat) * body).as_quat(), body.apply(gyro), body.apply(force)


def odometry_series(
    drive, topic="/odom", velocity=np.positive, turn_scale=1, peak_rate=0, late_s=0, yaw=None
):
    """`velocity` changes the twist, and `yaw` replaces the drive's."""

    def serialize(quat, position, linear, angular):
        return messages.odometry(quat, position=position, twist={"twist": (linear, angular)})

    rows, linear = drive.odometry
    yaw = (drive.yaw if yaw is None else yaw)[rows]
    quat = Rotation.from_rotvec(np.outer(turn_scale * (yaw - yaw[0]), [0, 0, 1])).as_quat()
    position = np.column_stack((drive.track.real, drive.track.imag, 0 * drive.time))[rows]
    angular = np.outer(turn_scale * drive.turn_rate[rows], [0, 0, 1])
    angular[len(rows) // 2, 2] += peak_rate
    columns = quat, position, velocity(linear), angular
    return series(topic, messages.ODOMETRY, serialize, drive.time[rows], *columns, late_s=late_s)


def drive_messages(
    drive, *, odometry=True, gps=True, field=None, tf_mount=None, imu=None, fix_status=0, namespace="", **more
):
    """In the order of time. `imu` replaces the drive's own.

    `odometry` may be keywords for `odometry_series`, and `more` is for `imu_series`.
    """

    def of_gps(place):
        return messages.serialize(FIX, (messages.header(0, "gps"), (fix_status, 1), *place))

    def of_field(vector):
        return messages.serialize(MAG, (messages.header(0, "imu"), vector))

    found = imu_series(drive.time, imu or drive.imu, f"{namespace}/imu/data", **more)
    if odometry:
        found += odometry_series(drive, f"{namespace}/odom", **({} if odometry is True else odometry))
    if gps:
        rows, *place = drive.gps
        found += series(f"{namespace}/fix", FIX, of_gps, drive.time[rows], np.column_stack(place))
    if field is not None:
        found += series("/imu/mag", MAG, of_field, drive.time, field)
    if tf_mount is not None:
        link = "base_link", "imu", Rotation.from_euler("xyz", tf_mount, degrees=True).as_quat()
        found.append(Message("/tf_static", messages.TF, START_NS, messages.tf([link])))
    return sorted(found, key=lambda message: message.log_time_ns)


def write_drive(folder, drive, **options):
    from support.bags import write_mcap  # A ROS install may lack mcap.

    return write_mcap(folder / "drive.mcap", drive_messages(drive, **options))
