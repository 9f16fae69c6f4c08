"""The launch arguments that are not settings, through `ros2 launch`."""

import os
import re
import signal

import pytest

pytest.importorskip("ros2launch")

from geometry_msgs.msg import Vector3Stamped
from sensor_msgs.msg import Imu
from support.live_commands import turning_slowly, type_command
from support.ros import gathered, until
from support.ros_messages import stamp_ns, xyz

LAUNCH = "ros2 launch quat_gpu_node quat_gpu_node.launch.py"


def test_a_node_among_nav2_s_is_remapped_quiet_and_respawned(robot):
    launch = type_command(
        robot,
        f"{LAUNCH} namespace:=r1 namespaced_tf:=true tf_pairs:=map:base_link topics:=imu,misspelt "
        "remappings:=imu:=imu/data,~/imu/corrected:=/imu/base respawn:=true log_level:=warn",
    )
    headings = robot.listen(Vector3Stamped, "/r1/quat_gpu_node/tf/map/base_link/rpy_deg")
    corrected = robot.listen(Imu, "/imu/base")
    with turning_slowly(robot, "/r1") as angles_at:
        gathered(headings, 1)
        gathered(corrected, 1)
        assert [robot.node.count_subscribers(topic) for topic in ("/tf_static", "/r1/tf_static")] == [0, 1]
        until(lambda: "[no_publisher]" in launch.output, "the error in the log")
        assert "[quat_gpu_node-1] [INFO]" not in launch.output

        def pids():
            return re.findall(r"process started with pid \[(\d+)\]", launch.output)

        os.kill(int(pids()[0]), signal.SIGKILL)
        until(lambda: len(pids()) == 2, "the second start")
        heading = gathered(headings, len(headings) + 1)[-1]
        assert xyz(heading.vector) == pytest.approx(angles_at(stamp_ns(heading)), abs=1e-3)
