"""Driving the real node, as a process, over real DDS."""

import os
import signal
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import QuaternionStamped, Vector3Stamped
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Bool, Float64, Float64MultiArray
from support.forking import PYTHON, Fork

from quat_gpu_node.ros.raw_subscription import HiddenFromExecutors
from quat_gpu_node.ros.session import serving

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 120
RELIABLE = QoSProfile(depth=4000)
BEST_EFFORT = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
OUTPUT_TYPES = {
    "rpy": Vector3Stamped,
    "rpy_deg": Vector3Stamped,
    "quaternion": QuaternionStamped,
    "matrix": Float64MultiArray,
    "tilt_deg": Float64,
    "gimbal_lock": Bool,
    "near_lock": Bool,
    "batch": PointCloud2,
}
OK, WARN, ERROR = b"\0", b"\1", b"\2"
# Waiting reads the same values again and again, which is slow under QEMU.
_parsed = cache(yaml.safe_load)


def until(condition, what="a condition", seconds=PATIENCE):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def gathered(messages, count):
    """The list, once it holds that many."""
    until(lambda: len(messages) >= count, f"{count} messages")
    return messages


class Process:
    """A Python program of ours, with its output in a file. With `fork`, the arguments start with -m."""

    def __init__(self, arguments, log, env=None, fork=False):
        self._log = log
        path = os.pathsep.join([str(ROOT), str(ROOT / "test"), os.environ.get("PYTHONPATH", "")])
        arguments, env = list(map(str, arguments)), {**os.environ, "PYTHONPATH": path, **(env or {})}
        if fork:
            self.popen = Fork(arguments[1], arguments[2:], log, env)
            return
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                [PYTHON, *arguments], stdout=file, stderr=subprocess.STDOUT, cwd=log.parent, env=env
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def megabytes(self):
        lines = Path(f"/proc/{self.popen.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024

    def wait(self):
        return self.popen.wait(PATIENCE)

    def stop(self, number=signal.SIGINT):
        self.popen.send_signal(number)
        try:
            return self.wait()
        finally:
            self.popen.kill()


class Robot:
    """The test's side: it starts nodes, publishes to them, and gathers what they say."""

    def __init__(self, folder):
        self.folder, self.node = folder, Node("robot")
        self.processes, self._reports = [], 0
        self.statuses = defaultdict(list)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnostics, 100)
        self._spinning = ExitStack()
        self._spinning.enter_context(serving(self.node))

    def start(self, *ros_arguments, module="quat_gpu_node.ros", env=None, fork=True, **parameters):
        """The node, or another module of ours, with these parameters in a file. See support/forking.py."""
        stem = self.folder / f"process{len(self.processes)}"
        if parameters:
            stem.with_suffix(".yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
            ros_arguments = (*ros_arguments, "--params-file", stem.with_suffix(".yaml"))
        self.processes.append(
            Process(["-m", module, "--ros-args", *ros_arguments], stem.with_suffix(".log"), env, fork)
        )
        return self.processes[-1]

    def advertise(self, message_class, topic, qos=RELIABLE):
        # Destroying a publisher whose events the executor waits on can end the executor's thread.
        return self.node.create_publisher(message_class, topic, qos, callback_group=HiddenFromExecutors())

    def heard(self, *publishers):
        """Wait until the node has subscribed to each, and has had time to see the match as well."""
        for publisher in publishers:
            until(publisher.get_subscription_count, f"a subscriber on {publisher.topic_name}")
        self.next_report()

    def listen(self, message_class, topic, qos=RELIABLE, raw=False):
        """A list that grows with the topic's messages."""
        messages = []
        self.node.create_subscription(
            message_class, topic, lambda message: messages.append(message), qos, raw=raw
        )
        return messages

    def feed(self, message_class, topic, *outputs, qos=RELIABLE, under="/quat_gpu_node"):
        """A publisher that the node hears, then a list of messages for each named output."""
        lists = [
            self.listen(OUTPUT_TYPES.get(name, message_class), f"{under}{topic}/{name}") for name in outputs
        ]
        publisher = self.advertise(message_class, topic, qos)
        self.heard(publisher)
        return publisher, *lists

    def next_report(self):
        """Wait for two reports, so that the second began after this call did."""
        seen = self._reports
        until(lambda: self._reports > seen + 1, "diagnostics")

    def status(self, topic, condition=lambda status: True, node="quat_gpu_node"):
        """The first report on the topic that meets the condition."""
        reports = self.statuses[f"{node}: {topic}"]
        try:
            return until(lambda: next(filter(condition, reports), None), f"a status of {topic}")
        except AssertionError as error:
            raise AssertionError(f"{error}; the last was {reports[-1:]}") from None

    def finding(self, topic, code, node="quat_gpu_node"):
        """The first report on the topic that has a finding with this code."""
        return self.status(topic, lambda status: code in status.findings, node)

    def call(self, service_class, name, **request):
        client = self.node.create_client(service_class, name)
        assert client.wait_for_service(PATIENCE), f"no service {name}"
        future = client.call_async(service_class.Request(**request))
        until(future.done, f"the reply of {name}")
        return future.result()

    def set(self, name, value, node="/quat_gpu_node"):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]

    def close(self):
        running = [process for process in self.processes if process.popen.poll() is None]
        statuses = [process.stop() for process in running]
        self._spinning.close()
        self.node.destroy_node()
        for process in self.processes:
            print(process.output)
            assert "Traceback" not in process.output
        assert not any(statuses)

    def _diagnostics(self, array):
        self._reports += 1
        for status in array.status:
            self.statuses[status.name].append(Status(status))


class Status:
    def __init__(self, status):
        self.level, self.message, self.hardware_id = status.level, status.message, status.hardware_id
        self.values = {item.key: item.value for item in status.values}
        self.findings = {key[8:]: text for key, text in self.values.items() if key.startswith("finding.")}
        self.at = time.monotonic()

    def __getitem__(self, key):
        return _parsed(self.values[key])

    def __repr__(self):
        return f"{self.level} {self.message!r} {self.values}"
