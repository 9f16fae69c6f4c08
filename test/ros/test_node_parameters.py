"""Settings as the running node's parameters."""

import pytest

pytest.importorskip("rclpy")

from rcl_interfaces.srv import DescribeParameters, GetParameters
from sensor_msgs.msg import Imu
from support.ros import gathered
from support.ros_messages import imu, xyz

from quat_gpu_node.settings import DECLARATIONS


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-p", "order:=zyxw"], "order must be auto, xyzw or wxyz, not 'zyxw'"),
        (["-p", "max_tilt_dg:=25.0"], "unknown setting 'max_tilt_dg'; did you mean max_tilt_deg?"),
        (["-p", "mount_rpy:=[0,0,90]"], "did you mean mount_rpy_deg?"),
        (["-p", "mount_rpy_deg:=[0,0,90]"], "needs topics"),
        (["-p", "topics:=['/a b']"], "'/a b' is not a valid topic name"),
        (["-p", "device:=99"], "99"),
        (["-p", "mount_rpy_deg:=[0,0,90.5]"], "ROS rejects the arguments"),
    ],
)
def test_a_bad_value_stops_start_up_with_one_line(robot, arguments, words):
    node = robot.start(*arguments)
    assert node.wait() == 2
    (line,) = [line for line in node.output.splitlines() if line.startswith("quat_gpu_node: ")]
    assert words in line


def test_settings_reach_their_topics(robot):
    per_topic = {
        "/b": {"order": "wxyz", "mount_rpy_deg": [0.0, 0.0, 0.0]},
        "/c": {"snap_at_lock": True, "mount_rpy_deg": [0, 0, 0]},
        "/typo": {"invert": True},
    }
    node = robot.start(
        topics=["/a", "/b", "/c"], mount_rpy_deg=[0, 0, 90], per_topic=per_topic, robot_name="another node's"
    )
    for topic, value, expected in (
        ("/a", (15, 0, 90), (0, 15, 0)),
        ("/b", (0.951549, 0.038135, 0.189308, 0.239298), (10, 20, 30)),
        ("/c", (20, 89.9, 50), (-30, 89.9, 0)),
    ):
        publisher, rpy = robot.feed(Imu, topic, "rpy_deg")
        publisher.publish(imu(value))
        assert xyz(gathered(rpy, 1)[0].vector) == pytest.approx(expected, abs=0.01)
    assert "per_topic has settings for /typo, which is not in topics" in node.output


def test_changes_at_run_time_apply_or_are_refused_with_the_reason(robot):
    robot.start(topics=["/imu"])
    publisher, rpy = robot.feed(Imu, "/imu", "rpy_deg")

    def angles_now():
        count = len(rpy)
        publisher.publish(imu((0, 0, 30)))
        return xyz(gathered(rpy, count + 1)[-1].vector)

    assert robot.set("world_rpy_deg", [0, 0, 15]).successful
    assert angles_now() == pytest.approx([0, 0, 45], abs=0.01)
    assert robot.set("per_topic./imu.mount_rpy_deg", [0.0, 0.0, 5.0]).successful
    for name, value, words in (
        ("world_rpy_deg", [1.0], "three angles"),
        ("batch_window", -1.0, "from 0 to 1"),
        ("snap_at_lok", True, "did you mean snap_at_lock?"),
        ("per_topic./imu.naming", "ros", "all topics"),
        ("per_topic./imu.field", "x", "only at start-up"),
        ("per_topic.imu.mount_rpy_deg", [0.0, 0.0, 9.0], "are one setting"),
        ("target_frame", "base_link", "both specify the mount"),
        ("device", "cpu", "read-only"),
    ):
        result = robot.set(name, value)
        assert (result.successful, words in result.reason) == (False, True), result.reason
    assert robot.set("use_sim_time", False).successful
    assert angles_now() == pytest.approx([0, 0, 40], abs=0.01)

    names = [name for name, declaration in DECLARATIONS.items() if declaration.node]
    described = robot.call(DescribeParameters, "/quat_gpu_node/describe_parameters", names=names).descriptors
    assert [item.description for item in described] == [DECLARATIONS[name].help for name in names]


def test_an_unknown_parameter_is_named_in_the_log(robot):
    node = robot.start("-p", "steepest:=25.0", "-p", "use_sim_time:=false", "-p", "unwrap:=true")
    robot.status("device")
    assert "Unknown parameters are ignored: steepest\n" in node.output


def test_no_parameter_is_empty_text_and_none_clears_one(robot):
    robot.start(topics=["/imu"], output_frame="base", relative_to="")
    names = [name for name, declaration in DECLARATIONS.items() if declaration.default == ""]
    values = robot.call(GetParameters, "/quat_gpu_node/get_parameters", names=names).values
    assert {value.string_value for value in values} == {"none", "base"}
    publisher, rpy = robot.feed(Imu, "/imu", "rpy")
    assert robot.set("output_frame", "none").successful
    publisher.publish(imu((0, 0, 0)))
    assert gathered(rpy, 1)[0].header.frame_id == "imu"
