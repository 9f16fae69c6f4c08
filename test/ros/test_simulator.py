import signal

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("rclpy")

from sensor_msgs.msg import Imu
from support.ros import until

from quat_gpu_node.ros.simulator import reading_at

SIMULATOR = "quat_gpu_node.ros.simulator"
TIMES = np.arange(0.0, 30.0, 0.1)


def rotations(times):
    return Rotation.from_quat([reading_at(time).orientation for time in times])


def xyz(vector):
    return [vector.x, vector.y, vector.z]


def test_the_gyro_reads_the_rate_of_turn_in_the_sensors_frame():
    step = 1e-5
    turned = rotations(TIMES - step).inv() * rotations(TIMES + step)
    gyro = [reading_at(time).angular_velocity for time in TIMES]
    np.testing.assert_allclose(gyro, turned.as_rotvec() / (2 * step), atol=1e-7)


def test_the_accelerometer_reads_g_upwards():
    in_world = rotations(TIMES).apply([reading_at(time).linear_acceleration for time in TIMES])
    np.testing.assert_allclose(in_world - [0.0, 0.0, 9.80665], 0.0, atol=1e-12)


def test_even_a_slow_sampler_sees_lock_at_each_pole_in_turn():
    times = np.arange(0.2, 30.0, 0.5)
    sine_of_pitch = -rotations(times).as_matrix()[:, 2, 0]
    locked = np.abs(sine_of_pitch) > 0.99999
    poles = dict(zip(times[locked].round(), sine_of_pitch[locked].round(), strict=True))
    assert poles == {3: 1, 9: -1, 15: 1, 21: -1, 27: 1}


def test_it_publishes_at_its_rate_until_a_signal_and_exits_with_0(robot):
    messages = robot.listen(Imu, "/robot/imu/data")
    process = robot.start("-r", "__ns:=/robot", module=SIMULATOR, fork=False, rate=10, frame_id="mast")
    until(lambda: len(messages) > 20, "IMU messages")
    assert process.stop(signal.SIGTERM) == 0

    first = messages[:20]
    assert {message.header.frame_id for message in first} == {"mast"}
    stamps = [message.header.stamp.sec + message.header.stamp.nanosec / 1e9 for message in first]
    # A busy machine can only delay messages, so this holds at any speed.
    assert np.median(np.diff(stamps)) > 0.05
    attitudes = Rotation.from_quat([[*xyz(message.orientation), message.orientation.w] for message in first])
    up = attitudes.apply([xyz(message.linear_acceleration) for message in first])
    np.testing.assert_allclose(up - [0.0, 0.0, 9.80665], 0.0, atol=1e-12)
    turns = (attitudes[:-1].inv() * attitudes[1:]).as_rotvec() / np.diff(stamps)[:, None]
    gyro = np.array([xyz(message.angular_velocity) for message in first])
    assert np.median(np.abs(turns - (gyro[:-1] + gyro[1:]) / 2)) < 0.02


def test_a_bad_rate_is_refused_in_one_line(robot):
    process = robot.start(module=SIMULATOR, rate=0)
    assert process.wait() == 2
    # Cyclone DDS adds a line of its own on loopback.
    lines = [line for line in process.output.splitlines() if "multicast" not in line]
    assert lines == ["simulated_imu: rate must be a number from 0.1 to 10000, not 0"]
