"""Starts the node and a simulated IMU. It also takes the arguments of quat_gpu_node.launch.py."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue


def generate_launch_description():
    node_file = Path(__file__).with_name("quat_gpu_node.launch.py")
    frame_id = ParameterValue(LaunchConfiguration("frame_id"), value_type=str)
    # The group keeps these arguments from a file that includes this one.
    group = GroupAction(
        [
            DeclareLaunchArgument("rate", default_value="100.0", description="The rate of the IMU, in Hz."),
            DeclareLaunchArgument("frame_id", default_value="imu_link", description="The IMU's frame."),
            IncludeLaunchDescription(PythonLaunchDescriptionSource(str(node_file))),
            Node(
                package="quat_gpu_node",
                executable="simulated_imu",
                namespace=LaunchConfiguration("namespace", default=""),
                parameters=[{"rate": LaunchConfiguration("rate"), "frame_id": frame_id}],
                output="screen",
            ),
        ]
    )
    return LaunchDescription([group])
