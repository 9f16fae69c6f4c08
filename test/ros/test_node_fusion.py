"""`fuse` in the running node."""

import pytest

pytest.importorskip("rclpy")

from importlib.util import find_spec
from itertools import count

import numpy as np
from geometry_msgs.msg import Vector3
from sensor_msgs.msg import Imu
from support import motion
from support.ros import gathered, until
from support.ros_messages import angles, header, xyzw

# A skip of the whole module would make launch_testing skip every test of the run.
pytestmark = pytest.mark.skipif(not find_spec("vqf"), reason="vqf is not installed")


def test_a_raw_imu_in_g_gets_an_orientation(robot):
    robot.start(topics=["/imu"], fuse=True)
    publisher, rpy, corrected = robot.feed(Imu, "/imu", "rpy_deg", "corrected")
    truth = motion.ideal(lambda t: (30, -10, 90 * t), 0.2)
    for row, vectors in enumerate(zip(truth.gyro.tolist(), (truth.accel / 9.81).tolist(), strict=True)):
        gyro, accel = (Vector3(x=x, y=y, z=z) for x, y, z in vectors)
        raw = Imu(header=header((row + 1) * 10**7, "imu"), angular_velocity=gyro, linear_acceleration=accel)
        raw.orientation_covariance[0] = -1.0
        publisher.publish(raw)
        gathered(rpy, row + 1)
    np.testing.assert_allclose(angles(rpy), [(30, -10, 90 * t) for t in truth.seconds], atol=0.01)
    last = gathered(corrected, len(rpy))[-1]
    assert abs(np.dot(xyzw(last.orientation), truth.quat[-1])) == pytest.approx(1, abs=1e-6)
    assert 0 < last.orientation_covariance[0] < 1e-3 and last.orientation_covariance[8] > 1e3
    robot.status("/imu", lambda status: "finding.fused" in status.values)


def test_an_accelerometer_that_is_too_late_gives_no_angles(robot):
    robot.start(topics=["/gyro"], accel_topic="/accel", fuse=True, stale_seconds=1000.0)
    (gyros, rpy), (forces,) = robot.feed(Imu, "/gyro", "rpy_deg"), robot.feed(Imu, "/accel")
    reports, stamps_ns = robot.statuses["quat_gpu_node: /gyro"], count(10**9, 20_000_000)

    def is_reported():
        stamp_ns = next(stamps_ns)
        gyros.publish(Imu(header=header(stamp_ns, "imu"), angular_velocity=Vector3(x=0.02)))
        forces.publish(Imu(header=header(stamp_ns - 10**9 // 2, "imu"), linear_acceleration=Vector3(z=9.81)))
        return "accel_silent" in reports[-1].findings and reports[-1]

    status = until(is_reported, "the finding")
    assert status["invalid"] and "accel_dead" not in status.findings
    assert all(abs(each.vector.x) < 1 for each in rpy)
