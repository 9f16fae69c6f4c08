"""The node that a tutorial would have you write: typed callback, transforms3d, typed publish.

usage: textbook_node.py TOPIC...
"""

import sys
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Vector3Stamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import Imu
from transforms3d.euler import quat2euler

# As deep as our own queues, so that neither node loses a burst that the other would keep.
DEPTH = 4000


class Textbook(Node):
    def __init__(self, topics):
        super().__init__("textbook")
        for topic in topics:
            self.convert(topic)

    def convert(self, topic):
        publisher = self.create_publisher(Vector3Stamped, f"~{topic}/rpy", DEPTH)

        def on_imu(imu):
            q, out = imu.orientation, Vector3Stamped(header=imu.header)
            out.vector.x, out.vector.y, out.vector.z = quat2euler((q.w, q.x, q.y, q.z))
            publisher.publish(out)

        self.create_subscription(Imu, topic, on_imu, DEPTH)


def main():
    rclpy.init()
    node = Textbook(sys.argv[1:])
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
