"""The findings of `check` on the heading and the mount's yaw."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation
from support.drive_bags import write_drive
from support.driving import Drive
from support.recordings import shared_recording

from quat_gpu_node.offline.check import check
from quat_gpu_node.offline.request import make_request
from quat_gpu_node.offline.run_summary import Remarks

CODES = {"heading_offset", "heading_bent", "heading_moves", "mount_yaw", "gyro_scale"}


def judged(path, **settings):
    (topic,) = check(make_request(path, {"topics": ["/imu/data"], **settings}), Remarks()).topics
    return {each.code: each for each in topic.status.findings if each.code in CODES}, topic.status.values


def drive(seed=1, **options):
    return Drive(seed, **{"seconds": 170, "rate": 10, **options})


def test_the_husky_s_mount_and_heading():
    path = shared_recording("husky.bag")
    found, values = judged(path, mount_rpy_deg=[90, 0, 0])
    assert found["mount_yaw"].level
    assert found["mount_yaw"].advice[0].settings["mount_rpy_deg"] == pytest.approx([90, 0, -90], abs=5)
    found, values = judged(path, mount_rpy_deg=[90, 0, -90])
    assert found.keys() == {"heading_offset"}
    assert found["heading_offset"].numbers["offset_deg"] == pytest.approx(114, abs=3)
    assert (
        found["heading_offset"].numbers["lowest_deg"]
        < 105
        < 125
        < found["heading_offset"].numbers["highest_deg"]
    )
    assert (values["heading"], values["rep_145"]) == ("wrong", "unfit")
    found, values = judged(path, mount_rpy_deg=[90, 0, -90], world_rpy_deg=[0, 0, 115], time_offset=-0.1)
    assert (found.keys(), values["rep_145"]) == ({"heading_offset"}, "fit")


@pytest.mark.parametrize("odometry", [True, False])
def test_a_constant_offset_is_named_with_the_setting_that_removes_it(tmp_path, odometry):
    path = write_drive(tmp_path, drive(heading_error=-90, reversing=0.15, top_speed=3), odometry=odometry)
    found, _ = judged(path)
    assert found["heading_offset"].numbers["offset_deg"] == pytest.approx(-90, abs=4)
    found, values = judged(path, world_rpy_deg=[0, 0, -90])
    assert (found, values["heading"]) == ({}, "consistent")


def test_a_relative_heading_gets_a_note(tmp_path):
    path = write_drive(tmp_path, drive(heading_error=50), yaw_variance=1e6)
    found, values = judged(path)
    assert (found["heading_offset"].level, values["heading"]) == (0, "relative")


def test_a_sensor_that_is_mounted_turned_has_a_right_heading_but_may_contradict_tf(tmp_path):
    found, values = judged(write_drive(tmp_path, drive(mount=(0, 0, 90))))
    assert ([(code, each.level) for code, each in found.items()], values["heading"]) == (
        [("mount_yaw", 0)],
        "consistent",
    )
    assert (
        judged(
            write_drive(tmp_path, drive(mount=(0, 0, 90)), tf_mount=(0, 0, 90)),
            topics=["/imu/data"],
            target_frame="base_link",
        )[0]
        == {}
    )
    found, _ = judged(write_drive(tmp_path, drive(mount=(0, 0, 90)), tf_mount=(0, 0, 0)))
    assert found["mount_yaw"].level
    assert found["mount_yaw"].numbers["off_deg"] == pytest.approx(90, abs=6)


@pytest.mark.parametrize(
    ("motion", "recorded"),
    [
        ({"heading_error": 90}, {"fix_status": -1}),
        ({"reversing": 0.5}, {}),
        ({"reversing": 0.5}, {"odometry": False}),
        ({"reversing": 1}, {"odometry": False}),
        ({"leans": True, "top_speed": 5, "sideways": lambda time: 70 + 0 * time}, {"odometry": False}),
        ({"sideways": lambda time: 60 + 0 * time}, {}),
        ({"sideways": lambda time: 120 * np.sin(time / 9)}, {"odometry": False}),
        ({"current": 0.4j}, {"odometry": False}),
        ({"top_speed": 0, "gps_wander": 20}, {"odometry": False}),
    ],
    ids=[
        "bad fixes",
        "reversing",
        "gps only",
        "backwards",
        "multicopter",
        "crab",
        "holonomic",
        "boat",
        "parked",
    ],
)
def test_motion_that_cannot_show_the_heading_raises_no_alarm(tmp_path, motion, recorded):
    found, values = judged(write_drive(tmp_path, drive(**motion), **recorded))
    assert not any(each.level for each in found.values())
    assert values["heading"] in ("unchecked", "consistent")


def turning(tmp_path, rates_deg_s, published_yaw):
    """On the spot at 10 Hz, with a right gyro. `published_yaw` is a function of the true one, in degrees."""
    still = drive(seconds=len(rates_deg_s) / 10, top_speed=0)
    yaw = (np.cumsum(rates_deg_s) - rates_deg_s / 2) / 10
    noise = np.random.default_rng(0).normal(0, [[[0.002]], [[0.02]]], (2, len(yaw), 3))
    quat = Rotation.from_rotvec(np.outer(published_yaw(yaw), [0, 0, 1]), degrees=True).as_quat()
    imu = quat, np.outer(np.radians(rates_deg_s), [0, 0, 1]) + noise[0], noise[1] + [0, 0, 9.81]
    return judged(write_drive(tmp_path, still, imu=imu, odometry=False, gps=False))


@pytest.mark.parametrize("size", [0, 7, 25])
def test_a_heading_that_bends_over_two_turns(tmp_path, size):
    rates = np.repeat([0.0, 20, 0], [40, 360, 40])
    found, values = turning(tmp_path, rates, lambda yaw: yaw + size * np.sin(np.radians(yaw)))
    sizes = {code: each.numbers["size_deg"] for code, each in found.items()}
    assert sizes == pytest.approx({"heading_bent": size} if size else {}, abs=1)
    assert values["heading"] == ("wrong" if size else "unchecked")


@pytest.mark.parametrize("pull", [-1, 0.5], ids=["returns", "runs on"])
def test_a_heading_that_moves_after_each_turn(tmp_path, pull):
    rates = np.tile(np.repeat([0.0, 45, 0], [40, 20, 60]), 4)
    found, _ = turning(tmp_path, rates, lambda yaw: yaw + pull * lfilter([0.04], [1, -0.96], yaw))
    assert found.keys() == {"heading_moves"}
    assert found["heading_moves"].numbers["count"] >= 3


def test_over_half_a_circle_the_heading_may_be_wrong_as_well_as_the_gyro(tmp_path):
    found, _ = turning(tmp_path, np.repeat([0.0, 16.6, 0], [40, 100, 40]), lambda yaw: yaw * 138 / 166)
    assert "heading" in found["gyro_scale"].fault
    assert found["gyro_scale"].numbers["scale"] == pytest.approx(166 / 138, abs=0.02)
