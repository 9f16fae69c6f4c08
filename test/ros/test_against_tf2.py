"""Random trees, with the faults that real robots have, against tf2's own buffer."""

import pytest

pytest.importorskip("tf2_py")

import numpy as np
import tf2_py as tf2
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from support import messages
from support.piping import MS, Rig
from support.ros_messages import xyz, xyzw
from tf2_msgs.msg import TFMessage

START_MS, FRAMES = 5000, [f"frame{number}" for number in range(8)]


def random_transforms(rng):
    """Whether each is static, its stamp, and the link. Some come late, twice, or are invalid."""
    sent = []
    for number, child in enumerate(FRAMES[1:], 1):
        parent, is_static, period = FRAMES[rng.integers(number)], rng.random() < 0.3, rng.integers(10, 200)
        for ms in [0] if is_static else range(START_MS - rng.integers(100), START_MS + 2000, period):
            fault, quat = (
                rng.random() * (not is_static),
                Rotation.random(random_state=rng.integers(1 << 30)).as_quat(),
            )
            link = parent, child, quat, rng.normal(size=3)
            sent.append((ms + 50 * (fault > 0.9), is_static, ms, link))
            faulty = {
                0: (child, *link[1:]),
                1: (parent, child, quat * 1.1, link[3]),
                2: (parent, child, quat[::-1], link[3]),
                3: (parent, child, quat, (np.nan, 0, 0)),
            }.get(int(fault * 20) - 1)
            sent += [(ms + 1, False, ms, faulty)] if faulty else []
    return [each[1:] for each in sorted(sent, key=lambda each: each[0])]


@pytest.mark.parametrize("seed", range(20))
def test_a_mount_is_found_where_tf2_finds_it_and_is_the_same(seed):
    rng, theirs = np.random.default_rng(seed), tf2.BufferCore()
    target, source = map(str, rng.choice(FRAMES, 2, replace=False))
    rig = Rig({"/pose": messages.POSE_STAMPED}, target_frame=source, source_frame=target)
    for is_static, ms, link in random_transforms(rng):
        rig.send_static(link) if is_static else rig.send_moving(ms * MS, link)
        (transform,) = deserialize_message(messages.tf([link], ms * MS), TFMessage).transforms
        (theirs.set_transform_static if is_static else theirs.set_transform)(transform, "")

    expected = {}
    for ms in (asked := range(START_MS - 150, START_MS + 2100, 7)):
        try:
            expected[ms] = theirs.lookup_transform_core(target, source, Time(nanoseconds=ms * MS)).transform
        except tf2.ExtrapolationException:
            continue
    # A sensor at the origin of the world has the pose of the target frame in its own.
    ours = rig.published("/pose", "corrected", [messages.pose_stamped(stamp_ns=ms * MS) for ms in asked])
    assert [out.header.stamp.sec * 1000 + out.header.stamp.nanosec // MS for out in ours] == [*expected]
    assert len(expected) > 200
    for out, right in zip(ours, expected.values(), strict=True):
        error = (
            Rotation.from_quat(xyzw(out.pose.orientation)) * Rotation.from_quat(xyzw(right.rotation)).inv()
        )
        assert error.magnitude() < 3e-6
        assert xyz(out.pose.position) == pytest.approx(xyz(right.translation), abs=2e-5)
