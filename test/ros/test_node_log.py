import re
import time

import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import Imu
from support.ros import until
from support.ros_messages import imu


def levels(node, name, code):
    return re.findall(rf"^\[(\w+)\].*?\]: {name}: .* \[{code}\]$", node.output, re.MULTILINE)


def test_each_fault_is_logged_when_it_starts_and_when_it_clears(robot):
    per_topic = {"/tilted": {"max_tilt_deg": 20.0}, "/mounted": {"mount_rpy_deg": [90.0, 0.0, 0.0]}}
    node = robot.start(topics=["/late", "/dying", *per_topic], per_topic=per_topic)
    publishers = {name: robot.advertise(Imu, name) for name in ("/dying", *per_topic)}
    robot.listen(Imu, "/quat_gpu_node/mounted/corrected")
    faults = {"/late": "no_publisher", "/dying": "no_data", "/tilted": "tilt", "/mounted": "unnamed_frame"}

    def send(names, roll=0):
        for name in names:
            publishers[name].publish(imu((roll, 0, 0), time.time_ns()))

    def all_last_lines(*wanted):
        return all("".join(levels(node, *fault)[-1:]) in wanted for fault in faults.items())

    reports = robot.statuses["quat_gpu_node: /dying"]
    until(lambda: send(publishers) or (reports and reports[-1]["samples"] > 50), "a steady rate")
    until(lambda: send(["/tilted", "/mounted"], roll=40) or all_last_lines("WARN", "ERROR"), "the starts")
    publishers["/late"] = robot.advertise(Imu, "/late")
    assert robot.set("per_topic./mounted.output_frame", "base_link").successful
    until(lambda: send(publishers) or all_last_lines("INFO"), "the ends")
    logged = {name: levels(node, name, code) for name, code in faults.items()}
    assert logged == {
        "/late": ["WARN", *["ERROR"] * ("ERROR" in logged["/late"]), "INFO"],
        # A busy machine may hold up the sender for long enough to add a silence.
        "/dying": ["WARN", "INFO"] * (len(logged["/dying"]) // 2),
        "/tilted": ["ERROR", "INFO"],
        "/mounted": ["WARN", "INFO"],
    }
