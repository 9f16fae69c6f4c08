"""What ROS lets a user set from outside: remappings, `qos_overrides`, and sections of parameter files."""

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import Vector3Stamped
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import Imu
from support.ros import BEST_EFFORT, ERROR, LATCHED, gathered, until
from support.ros_messages import imu, stamp_ns

RPY = "/quat_gpu_node/imu/rpy"


def remapping(*rules):
    return [word for rule in rules for word in ("-r", rule)]


@pytest.mark.parametrize(
    ("namespace", "settings", "tilde"),
    [("", {"topics": ["imu/data"]}, "~"), ("/r1", {}, "/tmp")],
    ids=["named", "discovered, and ~ expanded by a shell"],
)
def test_a_rule_may_call_a_remapped_input_by_either_name(robot, namespace, settings, tilde):
    rules = remapping(
        f"__ns:={namespace or '/'}",
        "quat_gpu_node:imu/data:=xsens/imu",
        f"{tilde}/imu/data/corrected:=imu/data_in_base",
        "~/imu/data/rpy:=/loses",
        "~/xsens/imu/rpy:=/wins",
    )
    robot.start(*rules, env={"HOME": "/tmp"}, **settings)
    outputs = [
        robot.listen(Imu, f"{namespace}/imu/data_in_base"),
        robot.listen(Vector3Stamped, "/wins"),
        robot.listen(Vector3Stamped, f"{namespace}/quat_gpu_node/xsens/imu/rpy_deg"),
    ]
    (publisher,) = robot.feed(Imu, f"{namespace}/xsens/imu")
    publisher.publish(imu((1, 2, 3), 7))
    assert [stamp_ns(gathered(output, 1)[0]) for output in outputs] == [7, 7, 7]


def test_overrides_reach_publishers_and_subscriptions(robot):
    overrides = {
        "/imu": {"subscription": {"reliability": "best_effort"}},
        "/angles": {"publisher": {"durability": "transient_local", "depth": 2, "deadline": 5 * 10**9}},
        RPY: {"publisher": {"reliability": "best_effort"}},
        "/diagnostics": {"publisher": {"durability": "transient_local"}},
        "/strict": {"subscription": {"durability": "transient_local", "history": "keep_all"}},
    }
    robot.start("-r", "~/imu/rpy_deg:=/angles", topics=["/imu", "/strict"], qos_overrides=overrides)
    rpy, angles = robot.listen(Vector3Stamped, RPY, BEST_EFFORT), robot.listen(Vector3Stamped, "/angles")
    strict = robot.advertise(Imu, "/strict")
    (publisher,) = robot.feed(Imu, "/imu")
    until(lambda: publisher.publish(imu((0, 0, 0), 1)) or (rpy and angles))

    def published(topic):
        return robot.node.get_publishers_info_by_topic(topic)[0].qos_profile

    subscriptions = robot.node.get_subscriptions_info_by_topic("/imu")
    assert [each.qos_profile.reliability for each in subscriptions] == [ReliabilityPolicy.BEST_EFFORT]
    assert robot.status("/imu", lambda status: status["samples"])["reliability"] == "best_effort"
    assert published(RPY).reliability == ReliabilityPolicy.BEST_EFFORT
    assert published("/quat_gpu_node/imu/matrix").reliability == ReliabilityPolicy.RELIABLE
    assert published("/angles").deadline.nanoseconds == 5 * 10**9
    assert published("/diagnostics").durability == DurabilityPolicy.TRANSIENT_LOCAL
    assert stamp_ns(gathered(robot.listen(Vector3Stamped, "/angles", LATCHED), 1)[0]) == 1

    assert robot.status("/strict", lambda status: "qos_overrides" in status.message).level == ERROR
    assert strict.get_subscription_count() == 0
    for topic in ("/imu", "/other"):
        assert not robot.set(f"qos_overrides.{topic}.subscription.reliability", "reliable").successful


@pytest.mark.parametrize(
    ("policy", "value"), [("reliability", "best-effort"), ("depth", -1), ("deadline", 0.5)]
)
def test_a_wrong_override_is_refused(robot, policy, value):
    from rclpy.node import Node
    from rclpy.parameter import Parameter

    from quat_gpu_node.errors import SettingsError
    from quat_gpu_node.ros.node.parameters import Parameters

    name = f"qos_overrides./imu.subscription.{policy}"
    node = Node("overridden", parameter_overrides=[Parameter(name, value=value)])
    with pytest.raises(SettingsError, match=name):
        Parameters(node)
    node.destroy_node()


def test_the_node_does_not_start_without_the_section_that_was_meant_for_it(robot):
    (robot.folder / "robot.yaml").write_text("quat_gpu_node: {ros__parameters: {unwrap: true}}")
    node = robot.start("-r", "__ns:=/r2", "--params-file", "robot.yaml")
    assert node.wait() == 2
    assert "/r2/quat_gpu_node" in node.output
