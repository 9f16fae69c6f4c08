import tempfile
import unittest
from pathlib import Path

import pytest

pytest.importorskip("launch_testing")

import launch_testing
from launch import LaunchDescription
from launch_testing.actions import ReadyToTest
from support.launching import SHARE, include, parameters_of

PARAMETER_FILE = """
/robot/from_file:
  ros__parameters:
    topics: [/imu/data]
    order: wxyz
    invert: true
    snap_at_lock: true
    near_lock_deg: 70.0
    use_sim_time: true
"""


@pytest.mark.launch_test
def generate_test_description():
    folder = tempfile.TemporaryDirectory()
    file = Path(folder.name) / "robot.yaml"
    file.write_text(PARAMETER_FILE)
    nodes = [
        include(
            "quat_gpu_node.launch.py",
            params_file=str(SHARE / "config" / "quat_gpu_node.yaml"),
            topics="/a,/b",
            mount_rpy_deg="[0,0,90.5]",
            batch_window="1e-2",
            use_sim_time="True",
        ),
        include(
            "quat_gpu_node.launch.py",
            params_file=str(file),
            namespace="robot",
            name="from_file",
            snap_at_lock="false",
            near_lock_deg="80",
        ),
    ]
    return LaunchDescription([*nodes, ReadyToTest()]), {"folder": folder}


class TestRunning(unittest.TestCase):
    def check(self, name, **expected):
        assert parameters_of(self, name, expected) == expected

    def test_arguments_reach_the_node_with_their_types(self):
        self.check(
            "/quat_gpu_node",
            topics=["/a", "/b"],
            mount_rpy_deg=[0.0, 0.0, 90.5],
            batch_window=0.01,
            use_sim_time=True,
        )

    def test_arguments_that_are_not_given_leave_the_file_alone(self):
        self.check("/robot/from_file", topics=["/imu/data"], order="wxyz", invert=True, use_sim_time=True)

    def test_given_arguments_override_the_file_even_with_a_default(self):
        self.check("/robot/from_file", snap_at_lock=False, near_lock_deg=80.0)


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_both_exit_with_0(self, proc_info, folder):
        folder.cleanup()
        assert [process.returncode for process in proc_info] == [0, 0]
