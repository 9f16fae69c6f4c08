"""`quat-gpu watch` as a process, over real DDS."""

import os
import shlex
import shutil
import subprocess

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("rich")

from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Imu
from support.monitor import batch
from support.ros import PATIENCE, PYTHON, ROOT, Process, until
from support.ros_messages import imu

from quat_gpu_node.batch import Frames, Kind, Source
from quat_gpu_node.health.status import Status
from quat_gpu_node.ros.node.publishers import Publishers

WATCH = ["-m", "quat_gpu_node", "watch"]


def watch(robot, *options):
    robot.processes.append(process := Process([*WATCH, *options], robot.folder / "watch.log"))
    return process


def test_with_no_node_it_applies_settings_by_itself_and_publishes_nothing(robot):
    publisher = robot.advertise(Imu, "/imu/data")
    robot.advertise(PoseStamped, "/unasked")
    process = watch(robot, "--topic", "imu/data", "--mount-rpy-deg", "0", "0", "90")
    wanted = ("/imu/data  roll 0.00°  pitch 15.00°  yaw 0.00°", "mount_rpy_deg: [0.0, 0.0, 90.0]")
    until(
        lambda: publisher.publish(imu((15, 0, 90))) or all(part in process.output for part in wanted), wanted
    )
    [name] = [name for name in robot.node.get_node_names() if name.startswith("quat_gpu_monitor")]
    published = dict(robot.node.get_publisher_names_and_types_by_node(name, "/"))
    assert published.keys() <= {"/parameter_events"}
    assert process.stop() == 0
    assert not any(part in process.output for part in ("/unasked", "\x1b", "batch_window", "defaults"))


def test_it_follows_only_the_named_node_and_shows_its_findings(robot):
    robot.start("-r", "__node:=wanted", topics=["/imu/data", "/absent"], convention="ned_frd")
    robot.start()
    publisher, process = robot.advertise(Imu, "/imu/data"), watch(robot, "--node", "wanted", "--radians")
    wanted = ("roll 0.175 rad  pitch -0.349 rad  yaw 1.047 rad", "/absent: no publisher")
    until(
        lambda: publisher.publish(imu((10, 20, 30))) or all(part in process.output for part in wanted), wanted
    )
    robot.status("/imu/data")
    robot.next_report()
    _, found, since = process.output.partition("source: /wanted,")
    assert found and "quat_gpu_node" not in since


def test_a_latched_pose_is_shown_however_late_it_starts(robot):
    pose = PoseStamped()
    pose.pose.orientation = imu((0, 0, 40)).orientation
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    robot.advertise(PoseStamped, "/pose", latched).publish(pose)
    robot.start()
    robot.status("/pose")
    robot.next_report()
    process = watch(robot, "--node", "quat_gpu_node")
    until(lambda: "yaw 40.00°" in process.output, "the pose")


def test_a_wrong_node_name_leads_to_the_right_one_in_any_locale(robot, monkeypatch):
    robot.start()
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    process = watch(robot, "--node", "nœud")
    wanted = f"waiting for /n?ud in ROS domain {os.environ['ROS_DOMAIN_ID']}, where /quat_gpu_node runs"
    until(lambda: wanted in process.output, wanted)


def test_each_frame_pair_is_a_stream(robot):
    # The node's own publishers, fed by hand, since not every ROS has tf2_msgs.
    publishing = Publishers(robot.node, {})
    pairs = {Frames("odom", "base"): 10, Frames("base", "arm/tip"): 20}
    outputs = publishing.open("/tf", Source("tf2_msgs/msg/TFMessage", Kind.TRANSFORM, "", many=True))
    process = watch(robot, "--node", "robot")

    def shows_both():
        publishing.report([Status("device", [], {"inputs": 1}), Status("/tf", [], {})])
        outputs.count_subscribers()
        for pair, roll in pairs.items():
            rows = batch([0], (roll, 0, 0), "/tf")
            rows.samples.frames = (pair,)
            outputs.delivery.on_batch(rows)
        return all(
            f"/tf {' → '.join(pair)}  roll {roll}.00°" in process.output for pair, roll in pairs.items()
        )

    until(shows_both, "both pairs")


def test_a_setting_for_an_unnamed_sensor_is_refused(robot):
    process = watch(robot, "--order", "wxyz")
    assert process.wait() == 2
    assert "order describes one sensor, so it needs topics" in process.output


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not on PATH")
def test_a_terminal_gets_the_table_and_is_put_back_after_ctrl_c(robot):
    def tmux(*arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", robot.folder / "tmux", *arguments]
        return subprocess.check_output(command, encoding="utf-8", timeout=PATIENCE)

    def shows(*parts):
        publisher.publish(imu((25, 90, 0), frame_id="a\x1b[2Jb"))
        screen = tmux("capture-pane", "-p")
        return all(part in screen for part in parts) and screen

    publisher = robot.advertise(Imu, "/imu/data")
    script = f"trap : INT; echo before; {shlex.join([PYTHON, *WATCH])}; echo status $?; read _"
    tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", ROOT, "sh", "-c", script)
    try:
        screen = until(lambda: shows("GIMBAL LOCK", r"a\x1b[2Jb", "WARN", "25.00°"), "the table")
        assert screen.startswith("quat-gpu own pipeline")
        tmux("send-keys", "C-c")
        # The middleware may write lines of its own to stderr.
        lines = until(lambda: shows("status"), "the exit").replace("^C", "").strip().splitlines()
        assert (lines[0], lines[-1].strip()) == ("before", "status 0")
        assert not any(part in line for line in lines for part in ("quat-gpu", "°", "Traceback"))
    finally:
        print(tmux("capture-pane", "-p"))
        tmux("kill-server")
