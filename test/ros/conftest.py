import pytest
from support.dds import isolate_dds

isolate_dds()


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
