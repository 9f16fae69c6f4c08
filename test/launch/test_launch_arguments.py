"""Mistakes on the command line stop the launch before any node starts."""

import runpy
from contextlib import nullcontext

import pytest

pytest.importorskip("launch_testing")

from launch import LaunchContext
from support.launching import SHARE

from quat_gpu_node.errors import SettingsError


def start_node(**arguments):
    context = LaunchContext()
    context.launch_configurations.update(name="quat_gpu_node", **arguments)
    return runpy.run_path(str(SHARE / "launch" / "quat_gpu_node.launch.py"))["start_node"](context)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"order": "zyxw"}, "order must be auto, xyzw or wxyz, not 'zyxw'"),
        ({"mount_rpy_deg": "[0,90]"}, "mount_rpy_deg must be three angles"),
        ({"batch_window": "soon"}, "batch_window must be a number from 0 to 1, not 'soon'"),
        ({"use_sim_time": "maybe"}, "use_sim_time must be true or false, not 'maybe'"),
        ({"params_file": "missing.yaml"}, "params_file 'missing.yaml' is not a file"),
        ({"respawn": "1"}, "respawn must be true or false"),
        ({"remappings": "/tf:=tf,/tf_static"}, "remappings must be rules"),
        ({"topic": "/imu/data"}, "did you mean topics"),
    ],
)
def test_a_mistake_is_named(arguments, message, monkeypatch):
    monkeypatch.setattr("sys.argv", ["ros2", "launch", "quat_gpu_node", "quat_gpu_node.launch.py"])
    with pytest.raises(SettingsError, match=message):
        start_node(**arguments)


def test_the_arguments_of_an_including_file_are_not_taken_for_misspellings(monkeypatch):
    monkeypatch.setattr("sys.argv", ["ros2", "launch", "my_robot", "bringup.launch.py"])
    assert len(start_node(topic="/camera")) == 1


@pytest.mark.parametrize(
    ("key", "arguments", "file", "is_refused"),
    [
        ("quat_gpu_node", {"namespace": "r2"}, "quat_gpu_node.launch.py", True),
        ("quat_gpu_node", {"ros_namespace": "/r2"}, "bringup.launch.py", True),
        ("/r2/quat_gpu_node", {"ros_namespace": "/r2"}, "bringup.launch.py", False),
        ("quat_gpu", {}, "quat_gpu_node.launch.py", True),
        ("amcl", {}, "bringup.launch.py", False),
    ],
)
def test_a_params_file_must_apply_unless_it_is_the_including_file_s(
    key, arguments, file, is_refused, tmp_path, monkeypatch
):
    monkeypatch.setattr("sys.argv", ["ros2", "launch", "package", file])
    (tmp_path / "robot.yaml").write_text(f"{key}: {{ros__parameters: {{unwrap: true}}}}")
    with pytest.raises(SettingsError, match="no section") if is_refused else nullcontext():
        assert len(start_node(params_file=str(tmp_path / "robot.yaml"), **arguments)) == 1
