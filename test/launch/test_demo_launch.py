import unittest

import pytest

pytest.importorskip("launch_testing")

import launch_testing
from geometry_msgs.msg import Vector3Stamped
from launch import LaunchDescription
from launch_testing.actions import ReadyToTest
from std_msgs.msg import Bool
from support.launching import connect, include
from support.ros import until


@pytest.mark.launch_test
def generate_test_description():
    demo = include("demo.launch.py", namespace="robot", rate="50", frame_id="7")
    return LaunchDescription([demo, ReadyToTest()])


class TestRunning(unittest.TestCase):
    def test_the_simulated_imu_takes_the_node_into_gimbal_lock(self):
        outputs = "/robot/quat_gpu_node/imu/data"
        robot = connect(self)
        locks = robot.listen(Bool, f"{outputs}/gimbal_lock")
        angles = robot.listen(Vector3Stamped, f"{outputs}/rpy_deg")
        until(lambda: any(lock.data for lock in locks), "gimbal lock")
        until(lambda: any(abs(rpy.vector.y) > 89.75 for rpy in angles), "a pitch at the pole")
        assert angles[0].header.frame_id == "7"


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_both_exit_with_0(self, proc_info):
        assert [process.returncode for process in proc_info] == [0, 0]
