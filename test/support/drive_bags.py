"""A `Drive` as the messages that a robot would publish."""

from collections import namedtuple

import numpy as np
from scipy.spatial.transform import Rotation
from support import messages

FIX, MAG = "sensor_msgs/msg/NavSatFix", "sensor_msgs/msg/MagneticField"
START_NS = 1_700_000_000 * 10**9
Message = namedtuple("Message", "topic type_name log_time_ns value")
COVARIANCE = np.eye(3).ravel() * 1e-4


def drive_messages(drive, *, odometry=True, gps=True, field=None, tf_mount=None, imu=None, **faults):
    """In the order of time. `imu` replaces the drive's quaternions, gyro and force.

    `faults` are `fix_status`, `imu_late_s` for the IMU's stamps, and `yaw_variance`.
    """
    times = (START_NS + np.round(drive.time * 1e9).astype(np.int64)).tolist()
    late_ns = round(faults.get("imu_late_s", 0) * 1e9)
    covariances = dict.fromkeys(("angular_velocity_covariance", "linear_acceleration_covariance"), COVARIANCE)
    covariances["orientation_covariance"] = np.append(COVARIANCE[:8], faults.get("yaw_variance", 1e-4))
    found = []
    for time, quat, gyro, accel in zip(times, *(each.tolist() for each in imu or drive.imu), strict=True):
        data = messages.imu(quat, time + late_ns, gyro=gyro, accel=accel, **covariances)
        found.append(Message("/imu/data", messages.IMU, time, data))
    for row, velocity in zip(*drive.odometry, strict=True) if odometry else ():
        quat = Rotation.from_rotvec([0, 0, drive.yaw[row] - drive.yaw[0]]).as_quat().tolist()
        twist = {"twist": (velocity.tolist(), (0, 0, drive.turn_rate[row]))}
        found.append(
            Message("/odom", messages.ODOMETRY, times[row], messages.odometry(quat, times[row], twist=twist))
        )
    for row, latitude, longitude in zip(*drive.gps, strict=True) if gps else ():
        values = messages.header(times[row], "gps"), (faults.get("fix_status", 0), 1), latitude, longitude
        found.append(Message("/fix", FIX, times[row], messages.serialize(FIX, values)))
    for time, vector in zip(times, field.tolist(), strict=True) if field is not None else ():
        found.append(
            Message("/imu/mag", MAG, time, messages.serialize(MAG, (messages.header(time, "imu"), vector)))
        )
    if tf_mount is not None:
        link = "base_link", "imu", Rotation.from_euler("xyz", tf_mount, degrees=True).as_quat()
        found.append(Message("/tf_static", messages.TF, times[0], messages.tf([link])))
    return sorted(found, key=lambda message: message.log_time_ns)


def write_drive(folder, drive, **options):
    from support.bags import write_mcap  # A ROS install may lack mcap.

    return write_mcap(folder / "drive.mcap", drive_messages(drive, **options))
