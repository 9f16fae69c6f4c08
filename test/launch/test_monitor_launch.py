import json
import re
import unittest
from http.client import HTTPConnection
from importlib.util import find_spec

import pytest

pytest.importorskip("launch_testing")

import launch_testing
from launch import LaunchDescription
from launch.actions import GroupAction
from launch_ros.actions import PushRosNamespace
from launch_testing.actions import ReadyToTest
from support.launching import include
from support.ros import until


# launch_testing imports this file while it lists the folder, so a skip at import would skip every file.
@pytest.mark.skipif(not find_spec("aiohttp"), reason="needs the extra `monitor`")
@pytest.mark.launch_test
def generate_test_description():
    demo = include("demo.launch.py", namespace="robot", rate="20", monitor="true", monitor_port="0")
    return LaunchDescription([GroupAction([PushRosNamespace("fleet"), demo]), ReadyToTest()])


class TestRunning(unittest.TestCase):
    def test_the_page_follows_the_launched_node(self, proc_output):
        def port():
            return re.search(rb"http://127.0.0.1:(\d+)/", b"".join(event.text for event in proc_output))

        server = HTTPConnection("127.0.0.1", int(until(port, "the address")[1]))
        self.addCleanup(server.close)

        def scene_with_a_stream():
            server.request("GET", "/scene")
            scene = json.load(server.getresponse())
            return scene["streams"] and scene

        scene = until(scene_with_a_stream, "a stream")
        assert scene["source"] == "/fleet/robot/quat_gpu_node"
        assert scene["streams"][0]["name"] == "/fleet/robot/imu/data"


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_all_exit_with_0(self, proc_info):
        assert [process.returncode for process in proc_info] == [0, 0, 0]
