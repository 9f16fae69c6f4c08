"""What the launch tests share. They start the installed package, as `ros2 launch` does."""

import unittest
from pathlib import Path

import rclpy
from ament_index_python import get_package_share_directory
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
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


def parameters_of(case: unittest.TestCase, node, names):
    values = connect(case).call(GetParameters, f"{node}/get_parameters", names=list(names)).values
    return dict(zip(names, map(parameter_value_to_python, values), strict=True))
