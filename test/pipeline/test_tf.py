"""TF as a running node takes it: a message at a time."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import messages
from support.messages import IMU, ODOMETRY, PATH, imu, odometry
from support.piping import MS, Rig, degrees, stamps, turn
from support.rotations import quat_of

from quat_gpu_node.batch import Flag
from quat_gpu_node.health.status import Level

PAIR = "map:base"


def yaw(parent, child, angle=0):
    return parent, child, quat_of(0, 0, angle)


def codes(rig, topic):
    return [finding.code for finding in rig.status(topic).findings if finding.level > Level.OK]


def test_a_sample_comes_as_soon_as_every_link_covers_its_stamp():
    rig = Rig({}, tf_pairs=[PAIR])
    assert rig.send_moving(1000 * MS, yaw("map", "odom", 30)) == []
    assert "TF has no frame 'base'. Its links are map → odom" in rig.finding(PAIR, "no_transform").message
    assert stamps(rig.send_moving(1000 * MS, yaw("odom", "base", 15))) == [1000]
    assert [rig.send_moving(ms * MS, yaw("odom", "base", 15)) for ms in (1020, 1040, 1060)] == [[]] * 3
    assert codes(rig, PAIR) == []
    batches = rig.send_moving(1050 * MS, yaw("map", "odom", 40))
    assert stamps(batches) == [1020, 1040]
    np.testing.assert_allclose(degrees(batches)[:, 2], [49, 53], atol=1e-4)
    assert stamps(rig.send_moving(1200 * MS, yaw("map", "odom"))) == [1060]
    assert stamps(rig.send_moving(1080 * MS, yaw("odom", "base"))) == [1080]


def test_a_late_transform_gives_one_sample_and_one_that_is_sent_again_none():
    rig, sent = Rig({}, tf_pairs=[PAIR]), [1000, 1020, 1060, 1040, 1040, 1060, 1080]
    batches = [batch for ms in sent for batch in rig.send_moving(ms * MS, yaw("map", "base", ms - 1000))]
    assert stamps(batches) == [1000, 1020, 1060, 1040, 1080]
    np.testing.assert_allclose(degrees(batches)[:, 2], [0, 20, 60, 40, 80], atol=1e-4)


@pytest.mark.parametrize(
    ("silent", "running"), [(("map", "odom"), ("odom", "base")), (("odom", "base"), ("map", "odom"))]
)
def test_a_stale_link_is_named_until_it_is_back(silent, running):
    rig = Rig({}, tf_pairs=[PAIR])
    for ms in range(100, 4000, 100):
        rig.send_moving(ms * MS, yaw(*running), *[yaw(*silent)] * (ms <= 1000))
    rig.expire(4000 * MS)
    finding = rig.finding(PAIR, "no_transform")
    assert finding.level == Level.ERROR
    assert finding.message.endswith(f"the link {' → '.join(silent)} has been silent for 3.0 s")
    assert stamps(rig.send_moving(4000 * MS, yaw(*running), yaw(*silent)))[-1] == 4000
    assert codes(rig, PAIR) == []


@pytest.mark.parametrize("simulated", [False, True])
def test_a_loop_of_a_bag_meets_nothing_of_the_last(simulated):
    rig, pairs, mounted = Rig({"/imu": IMU}, tf_pairs=[PAIR], target_frame="map"), [], []
    for lap in range(3):
        for ms in range(1000, 7000, 100):
            logged = (ms + (not simulated) * lap * 6000) * MS
            batches = rig.receive("/imu", [imu(stamp_ns=ms * MS, frame_id="base")], [logged])
            batches += rig.send_moving(ms * MS, yaw("odom", "base", lap), log_time_ns=logged)
            if ms % 500 == 0:
                batches += rig.send_moving(ms * MS, yaw("map", "odom", 10 * lap), log_time_ns=logged)
                batches += rig.expire(logged)
            pairs += [batch for batch in batches if batch.topic == PAIR]
            mounted += [batch for batch in batches if batch.topic != PAIR]
    for batches, sign in ((pairs, 1), (mounted, -1)):
        assert stamps(batches) == [*range(1000, 6501, 100)] * 3
        np.testing.assert_allclose(sign * degrees(batches)[:, 2], np.repeat([0, 11, 22], 56), atol=1e-4)


def test_a_covered_row_does_not_wait_behind_one_that_is_ahead_of_tf():
    rig = Rig({"/imu": IMU}, target_frame="base")
    for ms in (1000, 1100):
        rig.send_moving(ms * MS, yaw("base", "imu"))
    assert rig.send("/imu", [imu(stamp_ns=1110 * MS)], [1110 * MS]) == []
    assert stamps(rig.send("/imu", [imu(stamp_ns=1090 * MS)], [1120 * MS])) == [1090]


def test_history_is_bounded_and_reaches_ten_seconds_back():
    rig = Rig({"/imu": IMU}, target_frame="base")
    for second in range(1, 100):
        rig.send_moving(second * 1000 * MS, yaw("base", "imu", second), yaw("base", f"object_{second}"))
        rig.expire(second * 1000 * MS)
    late = rig.send("/imu", [imu(stamp_ns=ms * MS) for ms in (50_000, 89_500)], [99_000 * MS] * 2)
    np.testing.assert_allclose(degrees(late)[:, 2], [-89.5], atol=1e-4)
    assert "base → imu has no transform at the stamp 50.000 s" in rig.finding("/imu", "no_transform").message


def test_a_frame_that_is_its_own_parent_is_ignored_and_named():
    rig = Rig({}, tf_pairs=["odom:base"])
    batches = [
        batch
        for ms in (10, 20)
        for batch in rig.send_moving(ms * MS, yaw("odom", "base", ms), yaw("base", "base"))
    ]
    np.testing.assert_allclose(degrees(batches)[:, 2], [10, 20], atol=1e-4)
    assert codes(rig, "odom:base") == ["own_parent"]


def test_as_in_tf2_a_quaternion_of_the_wrong_length_is_refused_and_the_last_of_a_stamp_holds():
    rig = Rig({"/imu": IMU}, target_frame="base")
    for ms, quat in (
        (0, quat_of(0, 0, 40)),
        (10, (0, 0, 1.57, 1)),
        (20, quat_of(0, 0, 50)),
        (20, quat_of(0, 0, 70)),
    ):
        rig.send_moving((1000 + ms) * MS, ("base", "imu", quat))
    batches = rig.send("/imu", [imu(stamp_ns=ms * MS) for ms in (1010, 1020)])
    np.testing.assert_allclose(degrees(batches)[:, 2], [-45, -70], atol=1e-4)
    assert {*codes(rig, "/imu")} == {"not_unit", "repeated_stamps"}


def test_two_publishers_whose_clocks_differ_lose_no_sample_and_are_named():
    rig, batches = Rig({}, tf_pairs=[PAIR]), []
    for ms in range(1000, 3000, 20):
        batches += rig.send_moving(ms * MS, yaw("map", "base", 10))
        if ms % 100 == 0:
            batches += rig.send_moving((ms + 205) * MS, yaw("map", "base", 10), log_time_ns=ms * MS)
    assert {*range(1000, 3000, 20)} <= {*stamps(batches)}
    assert "backward_stamps" in codes(rig, PAIR)


@pytest.mark.parametrize("stray_ms", [3_600_000, 0, 500])
@pytest.mark.parametrize("topic", ["/imu", "/compared", PAIR])
def test_one_stray_stamp_holds_up_no_other_sample(topic, stray_ms):
    per_topic = {"/imu": {"target_frame": "base"}, "/compared": {"relative_to": PAIR}}
    rig = Rig({"/imu": IMU, "/compared": IMU}, tf_pairs=[PAIR], per_topic=per_topic)
    for ms in range(1000, 3000, 50):
        own, logged = stray_ms if ms == 2000 else ms, (10**7 + ms) * MS
        batches = rig.send_moving(ms * MS, yaw("map", "odom"), yaw("base", "imu"), log_time_ns=logged)
        batches += rig.send_moving(
            (own if topic == PAIR else ms) * MS, yaw("odom", "base"), log_time_ns=logged
        )
        for name in per_topic:
            batches += rig.receive(name, [imu(stamp_ns=(own if topic == name else ms) * MS)], [logged])
        assert ms in (2000, 2050) or ms in stamps(batch for batch in batches if batch.topic == topic)


def test_a_sensor_whose_link_has_stopped_holds_up_no_other_on_its_topic():
    rig = Rig({"/imu": IMU}, target_frame="base")
    for ms in range(1000, 2000, 50):
        rig.send_moving(ms * MS, yaw("base", "left"), *[yaw("base", "right")] * (ms == 1000))
        batches = rig.send("/imu", [imu(stamp_ns=ms * MS, frame_id=name) for name in ("right", "left")])
        assert stamps(batches) == [ms] * (1 + (ms == 1000))


def test_a_sensor_whose_clock_alone_steps_back_loses_nothing():
    rig, batches = Rig({"/imu": IMU}, target_frame="base"), []
    for ms in range(1000, 10_000, 50):
        batches += rig.send_moving(ms * MS, yaw("base", "imu"))
        batches += rig.send("/imu", [imu(stamp_ns=(ms - 5000 * (ms >= 7000)) * MS)], [ms * MS])
    assert stamps(batches) == [*range(1000, 7000, 50), *range(2000, 5000, 50)]


def test_a_row_whose_static_mount_goes_while_it_waits_never_goes_out_unmounted():
    rig = Rig(
        {"/imu": IMU, "/other": IMU}, per_topic={"/imu": {"target_frame": "base", "relative_to": "/other"}}
    )
    rig.send_static(yaw("base", "imu", 10))
    rig.send("/imu", [imu(stamp_ns=MS)], [MS])
    rig.send_static(yaw("elsewhere", "imu", 10))
    assert [batch.topic for batch in rig.send("/other", [imu(stamp_ns=MS)], [MS])] == ["/other"]
    assert rig.finding("/imu", "no_transform").numbers == {"count": 1}


def test_a_static_pair_is_repeated_and_needs_no_moving_transforms():
    rig = Rig({}, tf_pairs=[PAIR])
    assert rig.pipeline.tf.needs_moving_transforms
    assert stamps(rig.send_static(yaw("base", "map", 10), log_time_ns=MS)) == [1]
    rig.pipeline.tf.follow_static_pairs(1000 * MS, repeats=True)
    np.testing.assert_allclose(degrees(rig.delivered()), [(0, 0, -10)], atol=1e-4)
    assert not rig.pipeline.tf.needs_moving_transforms


def test_a_moving_mount_combines_with_every_setting():
    stored, mount = Rotation.random(2, random_state=3)
    settings = {"order": "wxyz", "invert": True, "convention": "ned_frd", "world_rpy_deg": [10, 20, 30]}
    results = []
    for is_static in (True, False):
        rig, link = Rig({"/imu": IMU}, target_frame="base", **settings), ("base", "imu", mount.as_quat())
        rig.send_static(link) if is_static else rig.send_moving(MS, link)
        (batch,) = rig.send("/imu", [imu(tuple(scale * stored.as_quat()), MS) for scale in (1, 2, 0)])
        assert batch.result.flags.tolist() == [0, Flag.NOT_UNIT, Flag.INVALID]
        results.append(batch.result.matrix)
    np.testing.assert_allclose(*results, atol=2e-6)


def test_a_path_waits_whole():
    rig = Rig({"/plan": PATH}, target_frame="base", source_frame="tool")
    rig.send_moving(MS, yaw("base", "tool", 10))
    assert rig.send("/plan", [messages.path([((0, 0, 0, 1), ms * MS, "map") for ms in (1, 2)], MS)]) == []
    np.testing.assert_allclose(
        degrees(rig.send_moving(3 * MS, yaw("base", "tool", 30)))[:, 2], [-10, -20], atol=1e-4
    )


@pytest.mark.parametrize("is_static", [True, False])
def test_covariances_follow_the_lever_arm_as_random_samples_do(is_static):
    rng, (sensor, mount), arm = (
        np.random.default_rng(1),
        Rotation.random(2, random_state=4),
        np.array([1, -2, 0.5]),
    )
    pose_errors, twists = rng.normal(size=(2, 50, 6)) @ rng.normal(size=(6, 6)) * 1e-4
    rig, link = Rig({"/vio": ODOMETRY}, target_frame="base"), ("base", "camera", mount.as_quat(), arm)
    rig.send_static(link) if is_static else rig.send_moving(MS, link)
    pose = {"pose": ((5e6, 0, 0), tuple(sensor.as_quat())), "covariance": np.cov(pose_errors.T).ravel()}
    twist = {"twist": (tuple(twists[0, :3]), tuple(twists[0, 3:])), "covariance": np.cov(twists.T).ravel()}
    (out,) = rig.published(
        "/vio", "corrected", [odometry(stamp_ns=MS, child_frame_id="camera", pose=pose, twist=twist)]
    )

    bases = Rotation.from_rotvec(pose_errors[:, 3:]) * sensor * mount.inv()
    positions = pose_errors[:, :3] - bases.apply(arm)
    angular = mount.apply(twists[:, 3:])
    linear = mount.apply(twists[:, :3]) - np.cross(angular, arm)
    assert out.pose.pose.position.x == pytest.approx(5e6 - (sensor * mount.inv()).apply(arm)[0], abs=2e-6)
    assert out.twist.twist.linear.y == pytest.approx(linear[0, 1], rel=1e-4)
    np.testing.assert_allclose(
        out.pose.covariance, np.cov(positions.T, pose_errors[:, 3:].T).ravel(), atol=2e-10
    )
    np.testing.assert_allclose(out.twist.covariance, np.cov(linear.T, angular.T).ravel(), atol=1e-12)


def test_without_an_orientation_the_position_is_marked_as_unknown():
    rig = Rig({"/vio": ODOMETRY}, target_frame="base")
    rig.send_static((*yaw("base", "camera"), (1, 0, 0)))
    sent = [
        odometry(quat, child_frame_id="camera", position=(5, 0, 0)) for quat in [(0, 0, 0, 1), (0, 0, 0, 0)]
    ]
    poses = [out.pose for out in rig.published("/vio", "corrected", sent)]
    assert [(pose.pose.position.x, pose.covariance[0]) for pose in poses] == [(4, 0), (5, 1e6)]


def test_an_imu_s_acceleration_is_only_rotated():
    rig = Rig({"/imu": IMU}, target_frame="base")
    rig.send_moving(MS, (*yaw("base", "imu", 90), (1, 0, 0)))
    (out,) = rig.published("/imu", "corrected", [imu(stamp_ns=MS, gyro=(0, 0, 2), accel=(1, 0, 9))])
    acceleration = out.linear_acceleration
    assert (acceleration.x, acceleration.y, acceleration.z) == pytest.approx((0, 1, 9), abs=1e-6)


def test_after_levelling_a_turn_on_flat_ground_changes_only_yaw():
    readings = [imu(tuple((turn(0, 0, heading) * turn(8, -5, 0)).as_quat())) for heading in (40, 130, -100)]
    expected = np.array([(0, 0, 40), (0, 0, 130), (0, 0, -100)])
    np.testing.assert_allclose(
        degrees(Rig({"/imu": IMU}, zero="level").send("/imu", readings)), expected, atol=1e-4
    )

    rig = Rig({"/imu": IMU}, mount_rpy_deg=[20, 0, 0])
    rig.send("/imu", readings)
    lasting = Rig({"/imu": IMU}, mount_rpy_deg=rig.pipeline.zero("level")["/imu"][None])
    levelled = degrees(rig.send("/imu", readings))
    np.testing.assert_allclose(levelled[:, :2], 0, atol=1e-4)
    np.testing.assert_allclose(degrees(lasting.send("/imu", readings)), levelled, atol=1e-4)
    for what in ("heading", "level"):
        rig.pipeline.zero(what)
        np.testing.assert_allclose(
            degrees(rig.send("/imu", readings)), [(0, 0, 140), (0, 0, -130), (0, 0, 0)], atol=1e-4
        )
