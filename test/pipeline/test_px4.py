"""PX4's messages in each of the frames and forms that its releases send."""

import numpy as np
import pytest
from support import messages
from support.piping import degrees

from quat_gpu_node.batch import Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.messages import describe
from quat_gpu_node.pipeline import Collector, Pipeline
from quat_gpu_node.readers.bags.definitions import definition_of
from quat_gpu_node.settings import Settings

ODOMETRY_1_13 = "px4_msgs_v13/msg/VehicleOdometry"
GIMBAL = "px4_msgs/msg/GimbalDeviceAttitudeStatus"
STORE = messages.new_typestore(
    texts={
        ODOMETRY_1_13: "uint64 timestamp\nuint8 local_frame\nfloat32 x\nfloat32[4] q\nuint8 reset_counter",
        GIMBAL: "uint64 timestamp\nuint8 target_system\nuint16 device_flags\nfloat32[4] q",
    }
)


def yaws(type_name, sent):
    definition, collector = definition_of(STORE, type_name), Collector(Want.RPY)
    pipeline = Pipeline(Settings(), open_device("auto"))
    pipeline.add("/px4", describe(definition), collector, definition)
    pipeline.receive("/px4", sent, [0] * len(sent))
    return degrees(collector.batches)[:, 2].round(3).tolist() if collector.batches else []


@pytest.mark.parametrize(
    ("type_name", "field", "expected"),
    [
        (ODOMETRY_1_13, "local_frame", {0: 90, 1: 0, 3: 0}),
        # Yaw is locked at 16, in the vehicle's frame at 32, and in the earth's at 64.
        (GIMBAL, "device_flags", {0: 0, 12: 0, 16: 90, 32: 0, 48: 0, 64: 90}),
    ],
)
def test_only_a_world_with_a_north_is_turned_to_face_east(type_name, field, expected):
    sent = [
        messages.serialize(type_name, {"q": (1, 0, 0, 0), field: value}, store=STORE) for value in expected
    ]
    assert yaws(type_name, sent) == list(expected.values())


@pytest.mark.parametrize(("count", "expected"), [(31, [90]), (19, [90]), (12, []), (64, [])])
def test_the_bytes_that_trail_over_zenoh_are_ignored_but_another_version_s_fields_are_not(count, expected):
    trailing = np.random.default_rng(0).bytes(count)
    assert yaws(messages.PX4_ATTITUDE, [messages.px4_attitude() + trailing]) == expected
