"""PX4's messages in each of the frames and forms that its releases send."""

from types import SimpleNamespace

import numpy as np
import pytest
from support import messages
from support.piping import degrees

from quat_gpu_node.batch import Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.messages import describe
from quat_gpu_node.outputs.topics import Sender, outputs_for
from quat_gpu_node.pipeline import Collector, Delivery, Pipeline
from quat_gpu_node.readers.bags.definitions import definition_of
from quat_gpu_node.settings import Settings, from_keywords

ODOMETRY_1_13 = "px4_msgs_v13/msg/VehicleOdometry"
ODOMETRY_1_12 = "px4_msgs_v12/msg/VehicleOdometry"
OLD_FIELDS = (
    "uint64 timestamp; uint64 timestamp_sample; uint8 local_frame; float32 x; float32 y; float32 z; "
    "float32[4] q; float32[4] q_offset; float32[21] pose_covariance; uint8 velocity_frame; "
    "float32 vx; float32 vy; float32 vz; float32 rollspeed; float32 pitchspeed; float32 yawspeed; "
    "float32[21] velocity_covariance"
).replace("; ", "\n")
GIMBAL = "px4_msgs/msg/GimbalDeviceAttitudeStatus"
STORE = messages.new_typestore(
    texts={
        ODOMETRY_1_13: OLD_FIELDS + "\nuint8 reset_counter",
        ODOMETRY_1_12: OLD_FIELDS,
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


@pytest.mark.parametrize("type_name", [ODOMETRY_1_12, ODOMETRY_1_13])
def test_odometry_of_older_releases_is_corrected_as_odometry(type_name):
    definition, sent = definition_of(STORE, type_name), []
    output = outputs_for(describe(definition))[-1]
    settings = from_keywords({"topics": ["/px4"], "output_frame": "base", "output_world_frame": "map"})
    pipeline = Pipeline(settings, open_device("auto"))
    consumer = SimpleNamespace(delivery=Delivery.to((Sender(output, sent.append),)))
    pipeline.add("/px4", describe(definition), consumer, definition)
    pose, twist = np.diag([1.0, 2, 3, 4, 5, 6]), np.diag([7.0, 8, 9, np.nan, 0, 0])
    pose[0, 1] = 0.5
    facing_east = {
        "q": (0.5**0.5, 0, 0, 0.5**0.5),
        "x": 10,
        "y": 20,
        "z": -30,
        "vx": 1,
        "vy": 2,
        "yawspeed": 0.5,
    }
    triangles = {
        "pose_covariance": pose[np.triu_indices(6)],
        "velocity_covariance": twist[np.triu_indices(6)],
    }
    pipeline.receive("/px4", [messages.serialize(type_name, facing_east | triangles, store=STORE)], [0])

    assert (output.name, output.type_name) == ("corrected", messages.ODOMETRY)
    out = STORE.deserialize_cdr(sent[0], output.type_name)
    position, linear, angular = out.pose.pose.position, out.twist.twist.linear, out.twist.twist.angular
    assert (position.x, position.y, position.z) == (20, 10, 30)
    assert (linear.x, linear.y, angular.z) == pytest.approx((2, 1, -0.5), abs=1e-5)
    np.testing.assert_allclose([*out.pose.covariance[::7], out.pose.covariance[1]], [2, 1, 3, 5, 4, 6, 0.5])
    np.testing.assert_allclose(out.twist.covariance[::7], [8, 7, 9, 1e6, 1e6, 1e6], rtol=1e-5)
