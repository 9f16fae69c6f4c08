"""Command lines as a person types them, and a calm robot for them to watch."""

import shlex
import shutil
import threading
import time
from contextlib import contextmanager

from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu
from support.ros import Process
from support.ros_messages import header, imu, quaternion
from tf2_msgs.msg import TFMessage

from quat_gpu_node.ros.session import running_thread

ROLL, PITCH, FIRST_YAW, YAW_RATE = 3.0, -2.0, 40.0, 0.2
"""Of `base_link` in `map`, in degrees and degrees a second."""
_ODOM = Rotation.from_euler("z", 25, degrees=True)


def type_command(robot, line):
    """Start a `ros2` or `quat-gpu` command. The robot stops it at the end of the test."""
    program, *words = shlex.split(line, comments=True)
    start = {"ros2": [shutil.which("ros2")], "quat-gpu": ["-m", "quat_gpu_node"]}[program]
    log = robot.folder / f"command{len(robot.processes)}.log"
    robot.processes.append(Process([*start, *words], log, {"PYTHONUNBUFFERED": "1"}))
    return robot.processes[-1]


@contextmanager
def turning_slowly(robot, namespace="", mount_rpy_deg=(0, 0, 0), world_rpy_deg=(0, 0, 0)):
    """Publish `imu/data`, and `map` → `odom` → `base_link` on `tf`. Gives the angles at a stamp in ns."""
    imus, transforms = (
        robot.advertise(Imu, f"{namespace}/imu/data"),
        robot.advertise(TFMessage, f"{namespace}/tf"),
    )
    mount, start_ns, stop = (
        Rotation.from_euler("xyz", mount_rpy_deg, degrees=True),
        time.time_ns(),
        threading.Event(),
    )

    world = Rotation.from_euler("xyz", world_rpy_deg, degrees=True)

    def angles_at(stamp_ns):
        return [ROLL, PITCH, FIRST_YAW + YAW_RATE * (stamp_ns - start_ns) / 1e9]

    def publish():
        while not stop.wait(0.05):
            now_ns = time.time_ns()
            base = Rotation.from_euler("xyz", angles_at(now_ns), degrees=True)
            imus.publish(imu((world.inv() * base * mount).as_quat(), now_ns))
            links = ("map", "odom", _ODOM), ("odom", "base_link", _ODOM.inv() * base)
            for link in links:
                transforms.publish(TFMessage(transforms=[_transform(*link, now_ns)]))

    with running_thread("robot", publish, stop.set):
        yield angles_at


def _transform(parent, child, rotation, stamp_ns):
    message = TransformStamped(header=header(stamp_ns, parent), child_frame_id=child)
    message.transform.rotation = quaternion(rotation.as_quat())
    return message
