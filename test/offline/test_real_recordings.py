"""Real recordings against rosbags with SciPy, or against their vendor's angles."""

import re
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.offline import by_python, deserialized, xyzw
from support.recordings import shared_recording
from support.rotations import rebuilt_error

BAGS = {
    "husky.bag": ["/imu/data", "/husky_velocity_controller/odom"],
    "ardrone_imu.bag": ["/ardrone/imu"],
    "nav2_turtlebot.mcap": ["/odom", "/amcl_pose"],
    "metadata_v2": ["/imu", "/pose"],
}
by_rosbags = cache(deserialized)


def rows_of(message):
    """(header, quaternion) of each orientation in a standard message."""
    if hasattr(message, "transforms"):
        return [(each.header, each.transform.rotation) for each in message.transforms]
    inner = message
    while not hasattr(inner, "orientation"):
        inner = inner.pose
    return [(message.header, inner.orientation)]


def assert_matches(result, path, topics):
    assert (result.status, set(result.columns["topic"])) == (0, set(topics))
    for topic in topics:
        expected = [(time, *row) for time, message in by_rosbags(path)[topic] for row in rows_of(message)]
        rows = np.array(result.columns["topic"]) == topic
        times = [[header.stamp.sec * 10**9 + header.stamp.nanosec, time] for time, header, _ in expected]
        assert result.stack("stamp_ns", "log_time_ns")[rows].tolist() == times
        assert result.stack("frame_id")[rows, 0].tolist() == [header.frame_id for _, header, _ in expected]
        truth = Rotation.from_quat([xyzw(quaternion) for *_, quaternion in expected])
        assert rebuilt_error(result.stack("roll", "pitch", "yaw")[rows], truth) < 2e-6


@pytest.mark.parametrize("name", BAGS)
def test_default_topics(convert, name):
    assert_matches(convert(shared_recording(name)), shared_recording(name), BAGS[name])


@pytest.mark.parametrize("name", ["tf_example", "turtlesim_bz2.bag", "nav2_turtlebot.mcap"])
def test_tf(name):
    path, topics = shared_recording(name), ["/tf", "/tf_static"]
    assert_matches(by_python(path, topics=topics), path, topics)


def test_a_bag_of_only_tf_says_what_would_work(convert):
    result = convert(shared_recording("tf_example"))
    assert result.status == 2
    assert "/tf (tf2_msgs/msg/TFMessage)" in result.said


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("empty_definition.bag", 2),
        ("file_compression", 2),
        ("message_compression", 2),
        ("phidgets_imu_upside_down.bag", 0),
    ],
)
def test_no_orientation_here(convert, name, status):
    result = convert(shared_recording(name))
    assert result.status == status
    assert re.search("no (valid )?orientation", result.said)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("tum_fr1_xyz.txt", {"usecols": (4, 5, 6, 7)}),
        ("euroc_v102.csv", {"usecols": (5, 6, 7, 4), "delimiter": ","}),
        ("xsens.txt", {"usecols": (11, 12, 13, 10), "comments": ("//", "Counter")}),
        ("kitti_00.txt", {"usecols": (0, 1, 2, 4, 5, 6, 8, 9, 10)}),
    ],
)
def test_tables(convert, name, options):
    numbers = np.loadtxt(shared_recording(name), **options)
    truth = (
        Rotation.from_quat(numbers)
        if numbers.shape[1] == 4
        else Rotation.from_matrix(numbers.reshape(-1, 3, 3))
    )
    assert rebuilt_error(convert(shared_recording(name)).stack("roll", "pitch", "yaw"), truth) < 2e-6


def test_the_vendors_own_angles(convert):
    vendor = np.loadtxt(shared_recording("ximu_euler.csv"), delimiter=",", skiprows=1, usecols=(1, 2, 3))
    ours = convert(shared_recording("ximu_quaternion.csv"), order="wxyz", invert=True, degrees=True).degrees
    assert np.abs((ours - vendor + 180) % 360 - 180).max() < 0.01
