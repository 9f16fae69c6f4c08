"""A process that subscribes reliably to the node's angles, for a test to freeze."""

from geometry_msgs.msg import Vector3Stamped

from quat_gpu_node.ros.session import ros_node
from quat_gpu_node.ros.stopping import stop_signals

with stop_signals() as stop, ros_node("subscriber", []) as node:
    node.create_subscription(Vector3Stamped, "/quat_gpu_node/imu/rpy", print, 10)
    while not stop.wait(0.1):
        pass
