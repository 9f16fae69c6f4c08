"""A raw IMU whose gyro, accelerometer and magnetometer have topics of their own, as a camera's do."""

import numpy as np
from scipy.spatial.transform import Rotation
from support import messages, motion
from support.health import START_NS

GYRO, ACCEL, MAG = "/camera/gyro/sample", "/camera/accel/sample", "/camera/mag"
TYPES = {GYRO: messages.IMU, ACCEL: messages.IMU, MAG: messages.MAGNETIC_FIELD}
OPTICAL_RPY_DEG = (-90.0, 0.0, -90.0)
OPTICAL = Rotation.from_euler("xyz", OPTICAL_RPY_DEG, degrees=True)
EARTH_FIELD = np.array([0.0, 2e-5, -4e-5])
_RAW = {"quat": (0, 0, 0, 0), "marker": -1.0}
ACCEL_COVARIANCE = np.diag([0.01, 0.02, 0.03]).ravel()


def robot(seconds=6.0, rate=1000, yaw_deg=0.0):
    return motion.ideal(lambda t: (20 * np.sin(t), 15 * np.cos(1.3 * t), yaw_deg + 25 * t), seconds, rate)


def mounted(imu, mount):
    quat = (Rotation.from_quat(imu.quat) * mount).as_quat()
    return motion.Imu(imu.seconds, quat, mount.inv().apply(imu.gyro), mount.inv().apply(imu.accel))


def field_of(imu):
    return Rotation.from_quat(imu.quat).inv().apply(EARTH_FIELD)


def sent(imu, gyro=slice(0, None, 5), accel=slice(2, None, 16), mag=slice(0), field=None):
    """(log time, topic, bytes) in the order of arrival. The slices choose each topic's rows of `imu`."""
    stamps, field = (
        START_NS + np.round(imu.seconds * 1e9).astype(int),
        field_of(imu) if field is None else field,
    )
    make = {
        GYRO: lambda row: messages.imu(
            stamp_ns=stamps[row], frame_id="camera_gyro_optical_frame", gyro=tuple(imu.gyro[row]), **_RAW
        ),
        ACCEL: lambda row: messages.imu(
            stamp_ns=stamps[row],
            frame_id="camera_accel_optical_frame",
            accel=tuple(imu.accel[row]),
            linear_acceleration_covariance=ACCEL_COVARIANCE,
            **_RAW,
        ),
        MAG: lambda row: messages.magnetic_field(field[row], stamps[row], "camera_imu_optical_frame"),
    }
    delays_ns = {GYRO: 10**6, ACCEL: 8 * 10**6, MAG: 3 * 10**6}
    return sorted(
        (int(stamps[row]) + delays_ns[topic], topic, make[topic](row))
        for topic, rows in ((GYRO, gyro), (ACCEL, accel), (MAG, mag))
        for row in np.arange(len(stamps))[rows]
    )


def write_bag(path, arrivals, *others):
    from support.bags import Message, write_mcap  # Tests of the node run without mcap.

    write_mcap(path, [*others, *(Message(topic, TYPES[topic], ns, data) for ns, topic, data in arrivals)])
    return path
