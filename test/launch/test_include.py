"""Our files inside someone else's launch, between two other includes. The recipes are read from the docs."""

import re
import tempfile
import unittest
from pathlib import Path

import pytest

pytest.importorskip("launch_testing")

import launch_testing
from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.launch_description_source import LaunchDescriptionSource
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_ros.actions import PushRosNamespace
from launch_testing.actions import ReadyToTest
from support.launching import SHARE, parameters_of

PAGE = Path(__file__).parents[2] / "docs" / "install.md"
HARMLESS = {"map": "depot.yaml"}
CLASHING = {"device": "/dev/ttyUSB0", "name": "arm", "order": "7", "use_sim_time": "true"}
LATER = {"params_file": "nav2.yaml", "name": "nav2", "use_sim_time": "false", "topics": "/scan", "rate": "5"}


def declaring(defaults):
    arguments = [DeclareLaunchArgument(name, default_value=value) for name, value in defaults.items()]
    return IncludeLaunchDescription(LaunchDescriptionSource(LaunchDescription(arguments)))


def between_others(file, earlier, namespace, seen):
    """`seen[namespace]` becomes all the arguments that the parent has after its last include."""

    def note(context):
        seen[namespace] = dict(context.launch_configurations)

    ours = IncludeLaunchDescription(AnyLaunchDescriptionSource(str(file)))
    pushed = [PushRosNamespace(namespace)] if namespace else []
    return GroupAction([*pushed, declaring(earlier), ours, declaring(LATER), OpaqueFunction(function=note)])


@pytest.mark.launch_test
def generate_test_description():
    folder, seen, files = tempfile.TemporaryDirectory(), {}, {}
    for language, suffix in (("python", "py"), ("xml", "xml")):
        [recipe] = re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S)
        files[language] = Path(folder.name, f"recipe.launch.{suffix}")
        files[language].write_text(recipe)
    parents = [
        between_others(files["python"], CLASHING, "python", seen),
        between_others(files["xml"], CLASHING, "xml", seen),
        between_others(files["xml"], HARMLESS, "", seen),
        between_others(SHARE / "launch" / "quat_gpu_node.launch.py", HARMLESS, "plain", seen),
        between_others(SHARE / "launch" / "demo.launch.py", HARMLESS, "demo", seen),
    ]
    return LaunchDescription([*parents, ReadyToTest()]), {"folder": folder, "seen": seen}


class TestRunning(unittest.TestCase):
    def check(self, namespace, earlier, seen, **expected):
        assert parameters_of(self, Path("/", namespace, "quat_gpu_node"), expected) == expected
        assert seen[namespace] == LATER | earlier | ({"ros_namespace": f"/{namespace}"} if namespace else {})

    def test_the_python_recipe_takes_only_what_it_passes(self, seen):
        self.check("python", CLASHING, seen, topics=["imu/data"], use_sim_time=True, device="auto")

    def test_the_xml_recipe_takes_only_what_it_passes(self, seen):
        self.check("xml", CLASHING, seen, topics=["imu/data"], use_sim_time=True, device="auto")

    def test_a_recipe_needs_nothing_of_its_parent(self, seen):
        self.check("", HARMLESS, seen, topics=["imu/data"], use_sim_time=False)

    def test_a_plain_include_leaves_nothing_in_the_parent(self, seen):
        self.check("plain", HARMLESS, seen, use_sim_time=False)

    def test_the_demo_leaves_nothing_in_the_parent(self, seen):
        self.check("demo", HARMLESS, seen, use_sim_time=False)


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_all_exit_with_0(self, proc_info, folder):
        folder.cleanup()
        assert [process.returncode for process in proc_info] == [0] * 6
