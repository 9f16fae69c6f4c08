"""Feeds a node under test with Imu messages, takes its angles, and watches its process."""

import os
import struct
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from geometry_msgs.msg import Quaternion, Vector3Stamped
from rclpy.serialization import serialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu

from quat_gpu_node.ros.inlet import Inlet
from quat_gpu_node.ros.input import DEPTH
from quat_gpu_node.ros.waiter import Waiter

PYTHON = os.environ.get("QUAT_GPU_PYTHON", sys.executable)
NUMBER = struct.Struct("<I")
"""Each message carries its number as the stamp's nanoseconds."""
NUMBER_AT = 8


@dataclass
class Run:
    rate: float
    """What the driver really sent, in messages a second."""
    lost: int
    latency: np.ndarray
    """Seconds from publishing each message to its angles arriving in the driver's middleware."""
    cpu_per_message: float


def motion(count=1000):
    """Serialized messages of a smooth tumble, split round their numbers; and the angles that they hold."""
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    rpy = np.stack([0.4 * np.sin(turn), 0.3 * np.sin(2 * turn), 3 * np.sin(turn)], axis=1)
    rotations = Rotation.from_euler("xyz", rpy)
    parts = []
    for (x, y, z, w), gravity in zip(rotations.as_quat(), rotations.inv().apply([0, 0, 9.81]), strict=True):
        imu = Imu(orientation=Quaternion(x=x, y=y, z=z, w=w))
        imu.header.frame_id, imu.header.stamp.sec = "imu_link", 1_800_000_000
        imu.linear_acceleration.x, imu.linear_acceleration.y, imu.linear_acceleration.z = gravity
        imu.angular_velocity.z = 0.01
        message = serialize_message(imu)
        parts.append((message[:NUMBER_AT], message[NUMBER_AT + NUMBER.size :]))
    return parts, rpy


class Driver:
    """A context manager that starts the node's process and connects to it."""

    def __init__(self, node, name, arguments, topics):
        self._node, self._name, self._topics = node, name, topics
        self._arguments = arguments
        self._parts, self._rpy = motion()

    def __enter__(self):
        node = self._node
        self._process = subprocess.Popen([PYTHON, *self._arguments], stderr=subprocess.DEVNULL)
        self._publishers = [node.create_publisher(Imu, topic, DEPTH) for topic in self._topics]
        self._inlets = [
            Inlet(node, f"/{self._name}{topic}/rpy", Vector3Stamped, DEPTH, reliable=True, latched=False)
            for topic in self._topics
        ]
        self._waiter = Waiter(node, ((inlet.subscriptions[0], inlet) for inlet in self._inlets))
        try:
            self._await_answers()
            time.sleep(2)
            self._take(0)
            self.run(50, 3)
        except BaseException:
            self.__exit__()
            raise
        return self

    def _await_answers(self):
        """A match proves nothing: it may be with the last node, if that had to be killed."""
        deadline, silent = time.monotonic() + 120, set(self._inlets)
        while silent:
            if time.monotonic() > deadline or self._process.poll() is not None:
                raise RuntimeError(f"{self._name} did not start")
            for publisher in self._publishers:
                publisher.handle.publish_raw(NUMBER.pack(0).join(self._parts[0]))
            time.sleep(0.5)
            silent -= set(self._waiter.wait(0))

    def __exit__(self, *_):
        # A node that leaves by itself tells DDS so, and its ghost does not slow the next.
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        self._process.kill()
        self._process.wait()
        self._waiter.close()
        for inlet, publisher in zip(self._inlets, self._publishers, strict=True):
            inlet.close()
            self._node.destroy_publisher(publisher)

    def cpu_seconds(self):
        """Of every thread of the process."""
        tasks = Path(f"/proc/{self._process.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def megabytes(self):
        lines = Path(f"/proc/{self._process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024

    def run(self, rate, seconds):
        """Send at that rate over all the topics, and check every answer."""
        count, sent_ns, taken = round(rate * seconds), [], []
        handles = [publisher.handle for publisher in self._publishers]
        cpu, start_ns = self.cpu_seconds(), time.time_ns()
        for number in range(count):
            if (early_ns := start_ns + number * 1e9 / rate - time.time_ns()) > 0:
                time.sleep(early_ns / 1e9)
            head, tail = self._parts[number % len(self._parts)]
            sent_ns.append(time.time_ns())
            handles[number % len(handles)].publish_raw(head + NUMBER.pack(number) + tail)
            if number % (DEPTH // 2) == DEPTH // 2 - 1:
                taken += self._take(0)
        while len(taken) < count and (more := self._take(2 * 10**9)):
            taken += more
        cpu = self.cpu_seconds() - cpu

        numbers = [NUMBER.unpack_from(message, NUMBER_AT)[0] for message, _ in taken]
        angles = np.frombuffer(b"".join(message[-24:] for message, _ in taken)).reshape(-1, 3)
        np.testing.assert_allclose(angles, self._rpy[np.array(numbers, int) % len(self._rpy)], atol=2e-6)
        arrived_ns = np.array([info["received_timestamp"] for _, info in taken])
        return Run(
            (count - 1) * 1e9 / (sent_ns[-1] - sent_ns[0]),
            count - len(taken),
            (arrived_ns - np.array(sent_ns)[numbers]) / 1e9,
            cpu / count,
        )

    def _take(self, timeout_ns):
        return [item for inlet in self._waiter.wait(timeout_ns) for item in inlet.take()]
