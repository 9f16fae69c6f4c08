import numpy as np
import pytest
from support.messages import IMU, imu
from support.piping import Rig
from support.rotations import quat_of

from quat_gpu_node.columns import Frames
from quat_gpu_node.outputs.topics import is_default_name, output_prefix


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
