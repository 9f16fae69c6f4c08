import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.messages import (
    IMU,
    ODOMETRY,
    POSE_STAMPED,
    PX4_ATTITUDE,
    PX4_ODOMETRY,
    TF,
    imu,
    odometry,
    pose_stamped,
    px4_attitude,
    px4_odometry,
)
from support.piping import Rig, degrees
from support.rotations import ENU_FROM_NED, FRD, quat_of

from quat_gpu_node.batch import Flag, Frames
from quat_gpu_node.errors import InputError
from quat_gpu_node.tf.cache import MAX_WAITING_ROWS


def test_every_setting_combines_in_the_documented_order():
    stored, mount, world = Rotation.random(3, random_state=1)
    rig = Rig(
        {"/imu": IMU},
        order="wxyz",
        invert=True,
        convention="ned_frd",
        mount_rpy_deg=mount.as_euler("xyz", degrees=True),
        world_rpy_deg=world.as_euler("xyz", degrees=True),
    )
    (batch,) = rig.send("/imu", [imu(tuple(np.roll(stored.as_quat(), 1)))])
    expected = world * ENU_FROM_NED * stored.inv() * FRD * mount.inv()
    np.testing.assert_allclose(batch.result.matrix[0], expected.as_matrix(), atol=2e-6)


def test_topics_keep_their_own_settings():
    rig = Rig({"/a": IMU, "/b": IMU, "/c": PX4_ATTITUDE}, per_topic={"/b": {"mount_rpy_deg": [0, 0, 90]}})
    reading = imu(tuple(quat_of(15, 0, 90)))
    sent = {"/a": [reading, imu(marker=-1.0)], "/b": [reading], "/c": [px4_attitude()]}
    batches = [batch for topic, messages in sent.items() for batch in rig.send(topic, messages)]
    np.testing.assert_allclose(
        degrees(batches), [(15, 0, 90), [np.nan] * 3, (0, 15, 0), (0, 0, 90)], atol=1e-4
    )
    assert batches[0].result.flags.tolist() == [0, Flag.NO_ORIENTATION]


def test_px4_odometry_follows_each_row_s_pose_frame():
    heading_30 = tuple(np.roll(quat_of(0, 0, 30), 1))
    batches = Rig({"/o": PX4_ODOMETRY}).send(
        "/o", [px4_odometry(heading_30, pose_frame=f) for f in (1, 2, 1)]
    )
    np.testing.assert_allclose(degrees(batches)[:, 2], [60, -30, 60], atol=1e-4)


def test_a_mount_is_found_over_any_chain_in_either_direction():
    base, mast, sensor, robot = Rotation.random(4, random_state=2)
    reading = tuple((robot * base.inv() * mast * sensor).as_quat())
    rig = Rig({"/odom": ODOMETRY}, target_frame="base_link")
    assert rig.send("/odom", [odometry(reading, child_frame_id="/vio")]) == []
    assert (
        rig.send_static(("hull", "base_link", tuple(base.as_quat())), ("hull", "mast", tuple(mast.as_quat())))
        == []
    )
    assert "'/vio' to 'base_link'" in rig.finding("/odom", "no_transform").message
    (batch,) = rig.send_static(("mast", "vio", tuple(sensor.as_quat())))
    np.testing.assert_allclose(batch.result.matrix[0], robot.as_matrix(), atol=2e-6)
    assert batch.samples.frames == (Frames("odom", "base_link"),)


def test_a_row_of_an_unknown_frame_does_not_hold_up_the_others():
    rig = Rig({"/imu": IMU}, target_frame="base")
    rig.send_static(("base", "left", tuple(quat_of(0, 0, 90))), ("base", "right", tuple(quat_of(0, 0, -90))))
    batches = rig.send("/imu", [imu(frame_id=name) for name in ("left", "typo", "right", "base")])
    np.testing.assert_allclose(degrees(batches)[:, 2], [-90, 90, 0], atol=1e-4)
    assert rig.finding("/imu", "no_transform").numbers == {"count": 1}


def test_as_in_tf2_a_static_transform_is_replaced_whatever_the_clock_does():
    rig = Rig({"/imu": IMU}, target_frame="base", tf_pairs=["base:imu"])
    rig.send_static(("base", "imu", tuple(quat_of(0, 0, 10))), log_time_ns=50 * 10**9)
    changed = rig.send_static(("base", "imu", tuple(quat_of(0, 0, 30))), log_time_ns=50 * 10**9)
    rig.expire(10**9)
    rig.pipeline.tf.follow_static_pairs(10**9, repeats=True)
    batches = changed + rig.send("/imu", [imu()], [10**9])
    np.testing.assert_allclose(degrees(batches)[:, 2], [30, 30, -30], atol=1e-4)


def test_a_loop_in_tf_ends_the_search():
    rig = Rig({"/imu": IMU}, target_frame="base")
    rig.send_static(("a", "imu", (0, 0, 0, 1)), ("imu", "a", (0, 0, 0, 1)), ("base", "b", (0, 0, 0, 0)))
    assert rig.send("/imu", [imu()]) == []


def test_the_queue_for_tf_is_bounded_and_counts_what_it_drops():
    rig = Rig({"/imu": IMU}, target_frame="base")
    for _ in range(12):
        rig.send("/imu", [imu()] * 1000)
    (batch,) = rig.send_static(("base", "imu", (0, 0, 0, 1)))
    assert (len(batch), rig.status("/imu").values["lost"]) == (MAX_WAITING_ROWS, 2000)


def test_without_a_subscription_what_leaves_the_queue_has_no_transform():
    rig = Rig({"/imu": IMU}, target_frame="base")
    rig.send("/imu", [imu()] * (MAX_WAITING_ROWS + 3))
    rig.send_static(("base", "imu", (0, 0, 0, 1)))
    found = {each.code: each.numbers for each in rig.pipeline.report("/imu", named=True).status.findings}
    assert (found["no_transform"], "lost" in found) == ({"count": 3}, False)


def test_a_pose_needs_source_frame():
    rig = Rig({"/pose": POSE_STAMPED}, target_frame="base")
    rig.send("/pose", [pose_stamped()])
    assert "set source_frame" in rig.finding("/pose", "no_transform").message
    rig = Rig({"/pose": POSE_STAMPED}, target_frame="base", source_frame="marker")
    rig.send_static(("base", "marker", tuple(quat_of(0, 0, 90))))
    np.testing.assert_allclose(degrees(rig.send("/pose", [pose_stamped()])), [(0, 0, -90)], atol=1e-4)


def test_frame_names_cannot_hold_for_all_of_tf():
    with pytest.raises(InputError, match="separate bodies"):
        Rig({"/tf": TF}, target_frame="base")


def test_a_queue_that_was_tried_again_drops_only_its_excess():
    rig = Rig({"/imu": IMU}, target_frame="base")
    rig.send("/imu", [imu()] * MAX_WAITING_ROWS)
    rig.send_static(("base", "wheel", (0, 0, 0, 1)))
    rig.send("/imu", [imu()] * 3)
    assert rig.status("/imu").values["lost"] == 3
    rig.pipeline.remove("/imu")
    assert rig.status("/imu").values["lost"] == MAX_WAITING_ROWS + 3


@pytest.mark.parametrize("yaws", [(10, 20), (20, 10)])
def test_of_two_transforms_logged_at_once_the_later_holds(yaws):
    rig = Rig({"/imu": IMU}, target_frame="base")
    for yaw in yaws:
        rig.send_static(("base", "imu", tuple(quat_of(0, 0, yaw))), log_time_ns=50)
    np.testing.assert_allclose(degrees(rig.send("/imu", [imu()], [60]))[:, 2], [-yaws[1]], atol=1e-4)


def test_transforms_follow_a_bag_that_loops():
    rig, seen = Rig({"/imu": IMU}, target_frame="base"), []
    for seconds, yaw in [(100, 10), (150, 20)] * 2:
        rig.send_static(("base", "imu", tuple(quat_of(0, 0, yaw))), log_time_ns=seconds * 10**9)
        rig.pipeline.expire((seconds + 10) * 10**9)
        seen += rig.send("/imu", [imu()], [(seconds + 10) * 10**9])
    np.testing.assert_allclose(degrees(seen)[:, 2], [-10, -20] * 2, atol=1e-4)
