"""What the launch tests share. They start the installed package, as `ros2 launch` does."""

import unittest
from pathlib import Path

import rclpy
from ament_index_python import get_package_share_directory
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from rclpy.signals import SignalHandlerOptions
from support.ros import Robot

SHARE = Path(get_package_share_directory("quat_gpu_node"))


def include(file, **arguments):
    source = PythonLaunchDescriptionSource(str(SHARE / "launch" / file))
    # The group keeps these arguments from the next file that is included.
    return GroupAction([IncludeLaunchDescription(source, launch_arguments=list(arguments.items()))])


def connect(case: unittest.TestCase):
    """A `Robot` for the length of one test. launch_testing has no fixtures, and owns the signals."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    case.addCleanup(rclpy.shutdown)
    robot = Robot(folder=None)
    case.addCleanup(robot.close)
    return robot
