import numpy as np
import pytest
from support import messages
from support.messages import IMU, PX4_ODOMETRY, imu
from support.piping import Rig
from support.rotations import quat_of

from quat_gpu_node.batch import Frames
from quat_gpu_node.messages import Decoder, describe
from quat_gpu_node.outputs.corrected import corrected_extras, corrected_type
from quat_gpu_node.outputs.topics import OUTPUTS, is_default_name, is_our_node, output_prefix
from quat_gpu_node.readers.bags.definitions import definition_of


@pytest.mark.parametrize(
    ("topic", "pair", "node", "prefix"),
    [
        ("/imu/data", None, "/quat_gpu_node", "/quat_gpu_node/imu/data/"),
        ("/r1/imu", None, "/r1/angles", "/r1/angles/imu/"),
        ("/r10/imu", None, "/r1/angles", "/r1/angles/r10/imu/"),
        ("/tf", Frames("/odom", "2d <b>"), "/n", "/n/tf/odom/n2d__b_/"),
    ],
)
def test_output_names(topic, pair, node, prefix):
    assert output_prefix(topic, pair, node) == prefix


def test_outputs_and_commands_are_not_taken_by_default():
    topics = {"/other/imu/quaternion", "/other/imu/gimbal_lock", "/filter/quaternion", "/fmu/in/odometry"}
    names = (
        "/other/imu/quaternion",
        "/quat_gpu_node/imu/corrected",
        "/fmu/in/odometry",
        "/filter/quaternion",
    )
    assert [is_default_name(name, topics) for name in names] == [False, False, False, True]


def test_messages_keep_their_order_and_frames_when_the_frame_changes():
    frames = ["a", "imu_länk", "a", ""]
    sent = [imu(tuple(quat_of(0, 0, place)), place, frame) for place, frame in enumerate(frames)]
    outs = Rig({"/imu": IMU}).published("/imu", "rpy_deg", sent)
    assert [(out.header.stamp.nanosec, out.header.frame_id) for out in outs] == list(enumerate(frames))
    np.testing.assert_allclose([out.vector.z for out in outs], range(4), atol=1e-4)
    clouds = Rig({"/imu": IMU}).published("/imu", "batch", [*sent, sent[-1]])
    assert [(cloud.header.frame_id, cloud.width) for cloud in clouds] == list(
        zip(frames, [1, 1, 1, 2], strict=True)
    )


def test_degrees_stay_in_range():
    (out,) = Rig({"/imu": IMU}).published("/imu", "rpy_deg", [imu((0, 0, 1, 0))])
    assert 179.9999 < abs(out.vector.z) <= 180


def test_gimbal_lock_is_sent_at_first_and_on_each_change():
    sent = [
        imu((0, 0, 0, 0) if pitch is None else tuple(quat_of(0, pitch, 0)))
        for pitch in (None, 90, None, -90, 0, 1, 90)
    ]
    assert [out.data for out in Rig({"/imu": IMU}).published("/imu", "gimbal_lock", sent)] == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["odom/gimbal_lock"], True),
        (["plan/batch"], True),
        (["odom/rpy", "odom/rpy_deg"], True),
        (["rpy", "rpy_deg", "batch"], False),
        (["data/rpy_deg", "data/quaternion"], False),
    ],
)
def test_a_driver_with_a_topic_named_like_ours_is_no_instance(names, expected):
    types = {output.name: output.type_name for output in OUTPUTS}
    published = [(f"/imu/{name}", [types[name.rpartition("/")[2]]]) for name in names]
    assert is_our_node([*published, ("/imu/raw/batch", ["my_msgs/msg/Batch"])], "/imu") == expected


def test_px4_odometry_inside_another_type_has_no_corrected():
    store = messages.new_typestore(texts={"fleet/msg/Report": "px4_msgs/VehicleOdometry odometry"})
    definition = definition_of(store, "fleet/msg/Report")
    source = Decoder(definition, extras=corrected_extras(describe(definition))).source
    assert (source.kind, corrected_type(source)) == (describe(messages.definition(PX4_ODOMETRY)).kind, None)
