import os

import pytest

# Never talk to a real robot: a domain of our own, on loopback.
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.pop("ROS_STATIC_PEERS", None)
os.environ.pop("ROS_DISCOVERY_SERVER", None)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"


@pytest.fixture
def robot(tmp_path, monkeypatch):
    rclpy = pytest.importorskip("rclpy")
    from support.ros import Robot

    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    rclpy.init()
    try:
        robot = Robot(tmp_path)
        yield robot
        robot.close()
    finally:
        rclpy.shutdown()
