"""Starts the node and a simulated IMU. It also takes the arguments of quat_gpu_node.launch.py."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node


def generate_launch_description():
    node_file = Path(__file__).with_name("quat_gpu_node.launch.py")
    return LaunchDescription(
        [
            DeclareLaunchArgument("rate", default_value="100.0", description="The IMU's messages a second."),
            DeclareLaunchArgument("frame_id", default_value="imu_link", description="The IMU's frame."),
            IncludeLaunchDescription(PythonLaunchDescriptionSource(str(node_file))),
            Node(
                package="quat_gpu_node",
                executable="simulated_imu",
                namespace=LaunchConfiguration("namespace", default=""),
                parameters=[{name: LaunchConfiguration(name) for name in ("rate", "frame_id")}],
                output="screen",
            ),
        ]
    )
