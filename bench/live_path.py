"""The node's work from bytes in to bytes out, which needs no ROS and so runs natively. Prints Markdown.

usage: python bench/live_path.py [--device software]
"""

import argparse
import timeit

import numpy as np
from rosbags.typesys import Stores, get_typestore
from transforms3d.euler import quat2euler

from quat_gpu_node.compute import open_device
from quat_gpu_node.messages import describe
from quat_gpu_node.outputs.topics import RPY, Sender
from quat_gpu_node.pipeline import Delivery, Pipeline
from quat_gpu_node.readers.bags.definitions import definition_of
from quat_gpu_node.settings import Settings

IMU = "sensor_msgs/msg/Imu"
STORE = get_typestore(Stores.ROS2_JAZZY)


def make(name, *fields):
    package = {"Header": "std_msgs", "Time": "builtin_interfaces", "Imu": "sensor_msgs"}.get(
        name, "geometry_msgs"
    )
    return STORE.types[f"{package}/msg/{name}"](*fields)


def imu_messages(count):
    still, unknown = make("Vector3", 0, 0, 0), np.zeros(9)
    # A body that tumbles by a few degrees from one sample to the next.
    quats = np.random.default_rng(0).normal(size=(count, 4))
    quats[1:] *= 0.02
    quats = quats.cumsum(axis=0)
    for number, quat in enumerate(quats / np.linalg.norm(quats, axis=1, keepdims=True)):
        header = make("Header", make("Time", 1_800_000_000, number), "imu_link")
        imu = make("Imu", header, make("Quaternion", *quat), unknown, still, unknown, still, unknown)
        yield bytes(STORE.serialize_cdr(imu, IMU))


class Angles:
    """Encodes `rpy`, as the node's publishers do."""

    def __init__(self):
        self.sent = []
        self.delivery = Delivery.to((Sender(RPY, self.sent.append),))


def our_path(device):
    definition, angles = definition_of(STORE, IMU), Angles()
    pipeline = Pipeline(Settings(), open_device(device, resident=True))
    pipeline.add("/imu", describe(definition), angles, definition)

    def run(messages):
        angles.sent.clear()
        pipeline.receive("/imu", messages, [0] * len(messages))
        return angles.sent

    return run


def one_by_one(messages):
    """rosbags' generated serializers are quicker than rclpy's, so this flatters the textbook way."""
    stamped, vector = STORE.types[RPY.type_name], STORE.types["geometry_msgs/msg/Vector3"]
    answers = []
    for message in messages:
        imu = STORE.deserialize_cdr(message, IMU)
        q = imu.orientation
        answer = stamped(imu.header, vector(*quat2euler((q.w, q.x, q.y, q.z))))
        answers.append(bytes(STORE.serialize_cdr(answer, RPY.type_name)))
    return answers


def microseconds(function, messages):
    number = max(1, 2000 // len(messages))
    return min(timeit.repeat(lambda: function(messages), number=number, repeat=9)) / number * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    ours = our_path(parser.parse_args().device)
    print("| Batch | quat_gpu_node | A message | rosbags with transforms3d |\n|--:|--:|--:|--:|")
    for count in (1, 10, 100, 10_000):
        messages = list(imu_messages(count))
        for mine, theirs in zip(ours(messages), one_by_one(messages), strict=True):
            assert mine[:-24] == theirs[:-24]
            np.testing.assert_allclose(np.frombuffer(mine[-24:]), np.frombuffer(theirs[-24:]), atol=1e-4)
        time, peer = microseconds(ours, messages), microseconds(one_by_one, messages)
        print(f"| {count:,} | {time:,.0f} µs | {time / count:.2f} µs | {peer:,.0f} µs ({peer / time:.1f}x) |")


if __name__ == "__main__":
    main()
