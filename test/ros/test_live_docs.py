"""The live commands of the README and the guides, in their order, on a robot that is already running."""

import os
import re
import shutil
import time
from importlib.util import find_spec

import pytest

pytest.importorskip("ros2launch")
pytest.importorskip("ros2topic")

import yaml
from rclpy.utilities import get_rmw_implementation_identifier
from support.live_commands import FIRST_YAW, PITCH, ROLL, turning_slowly, type_command
from support.ros import ROOT, Process, until

LIVE = re.compile(r"^(?:\$ )?((?:ros2|quat-gpu (?:watch|monitor))\b.*)", re.MULTILINE)


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def live_commands(page):
    return LIVE.findall("".join(blocks(page, "sh|console")).replace("\\\n", ""))


PAGES = [ROOT / "README.md", *(page for page in sorted(ROOT.glob("docs/guides/*.md")) if live_commands(page))]


@pytest.fixture
def daemon(tmp_path):
    """Otherwise `ros2` starts one that outlives the test."""
    options = ["--rmw-implementation", get_rmw_implementation_identifier()]
    options += ["--ros-domain-id", os.environ["ROS_DOMAIN_ID"]]
    process = Process([shutil.which("_ros2_daemon"), *options], tmp_path / "daemon.log")
    yield
    process.stop()


def launch(robot, line, angles_at):
    # The page's usual port may be in use.
    process = type_command(robot, line + " monitor_port:=0")
    robot.status("device", lambda status: status["inputs"])
    # By now the node has settled on having no subscriber.
    robot.next_report()
    if "monitor:=true" in line and find_spec("aiohttp"):
        until(lambda: "http://127.0.0.1:" in process.output, "the page's address")


def echo(robot, line, angles_at):
    """Twice, with a pause, and then the same angles in `watch`."""
    for _ in range(2):
        process = type_command(robot, line)
        until(lambda each=process: each.output.count("---") >= 10 or each.popen.poll() is not None, line)
        process.stop()
        messages = re.findall(r"^header:.*?(?=^---)", process.output, re.MULTILINE | re.DOTALL)
        assert len(messages) >= 10, process.output
        for message in map(yaml.safe_load, messages):
            stamp = message["header"]["stamp"]
            expected = angles_at(stamp["sec"] * 10**9 + stamp["nanosec"])
            assert [message["vector"][axis] for axis in "xyz"] == pytest.approx(expected, abs=1e-3)
        robot.next_report()
    watch(robot, "quat-gpu watch", angles_at)


def watch(robot, line, angles_at):
    process = type_command(robot, line)
    shown = until(lambda: re.search(r"roll +(\S+)° +pitch +(\S+)° +yaw +(\S+)°", process.output), line)
    roll, pitch, yaw = map(float, shown.groups())
    assert (roll, pitch) == (ROLL, PITCH)
    assert FIRST_YAW <= yaw <= angles_at(time.time_ns())[2] + 0.01
    assert process.stop() == 0


def record(robot, line, angles_at):
    if not find_spec("ros2bag"):
        pytest.skip("needs ros2 bag")
    process = type_command(robot, line)
    until(lambda: "Subscribed to topic '/imu/data'" in process.output, line)
    time.sleep(0.5)
    process.stop()
    (metadata,) = robot.folder.glob("*/metadata.yaml")
    assert yaml.safe_load(metadata.read_text())["rosbag2_bagfile_information"]["message_count"]


STEPS = {"ros2 launch": launch, "ros2 topic echo": echo, "quat-gpu watch": watch, "ros2 bag record": record}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_live_commands_give_the_robot_s_angles(page, robot, daemon):
    lines, rotations = live_commands(page), {}
    assert any(line.startswith("ros2 topic echo") for line in lines)
    for name in re.findall(r"params_file:=(\S+)", " ".join(lines)):
        (text,) = blocks(page, "yaml")
        (robot.folder / name).write_text(text)
        settings = yaml.safe_load(text)["/**"]["ros__parameters"]
        rotations = {name: value for name, value in settings.items() if name.endswith("_rpy_deg")}
    with turning_slowly(robot, **rotations) as angles_at:
        for line in lines:
            steps = [step for start, step in STEPS.items() if line.startswith(start)]
            assert steps, f"STEPS has no check for `{line}`"
            steps[0](robot, line, angles_at)
