"""The findings of `check` that need a whole drive: witnesses, the mount and the heading."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.bags import write_mcap
from support.drive_bags import drive_messages, in_ned, odometry_series, write_drive
from support.driving import Drive, resting
from support.recordings import shared_recording

from quat_gpu_node.errors import InputError
from quat_gpu_node.offline.check import check
from quat_gpu_node.offline.request import make_request
from quat_gpu_node.offline.run_summary import Remarks

NOTE, WARNING, ERROR = range(3)
CODES = {"heading_offset", "heading_bent", "mount", "odometry_broken", "odometry_differs", "convention"}


def judged(path, reference=(), topic="/imu/data", **settings):
    request = make_request(path, {"topics": [topic], **settings}, reference=reference)
    (report,) = check(request, Remarks()).topics
    return {each.code: each for each in report.status.findings if each.code in CODES}, report.status.values


def levels(path, **settings):
    return {code: each.level for code, each in judged(path, **settings)[0].items()}


def drive(seed=1, **options):
    return Drive(seed, **{"seconds": 170, "rate": 10, **options})


def test_the_husky_s_mount_and_heading():
    path = shared_recording("husky.bag")
    found, _ = judged(path, mount_rpy_deg=[90, 0, 0])
    assert found["mount"].level == ERROR
    assert found["mount"].numbers["yaw_deg"] == pytest.approx(-90, abs=5)
    found, values = judged(path, mount_rpy_deg=[90, 0, -90])
    assert found.keys() == {"heading_offset", "heading_bent"}
    assert found["heading_offset"].numbers["offset_deg"] == pytest.approx(114, abs=3)
    assert found["heading_bent"].numbers["size_deg"] == pytest.approx(17, abs=3)
    assert (values["heading"], values["rep_145"]) == ("wrong", "unfit")
    found, values = judged(path, mount_rpy_deg=[90, 0, -90], world_rpy_deg=[0, 0, 115], time_offset=-0.1)
    assert (found.keys(), values["rep_145"]) == ({"heading_bent"}, "fit")


@pytest.mark.parametrize(
    "recorded", [{}, {"odometry": False}, {"fix_status": -2}], ids=["both", "gps", "status unknown"]
)
def test_a_constant_offset_is_an_error_with_the_setting_that_removes_it(tmp_path, recorded):
    path = write_drive(tmp_path, drive(heading_error=-90, reversing=0.15, top_speed=3), **recorded)
    (found,) = judged(path)[0].values()
    assert (found.code, found.level) == ("heading_offset", ERROR)
    assert found.numbers["offset_deg"] == pytest.approx(-90, abs=4)
    found, values = judged(path, **found.advice[0].settings)
    assert (found, values["heading"]) == ({}, "consistent")


def test_a_relative_heading_gets_a_note(tmp_path):
    found, values = judged(write_drive(tmp_path, drive(heading_error=50), yaw_variance=1e6))
    assert (found["heading_offset"].level, values["heading"]) == (NOTE, "relative")


@pytest.mark.parametrize(
    ("true", "in_tf", "expected"),
    [
        ((0, 0, 90), None, {"mount": NOTE}),
        ((0, 0, 90), (0, 0, 90), {}),
        ((0, 0, 15), (0, 0, 0), {"mount": WARNING}),
        ((12, 0, 0), (0, 0, 0), {"mount": WARNING}),
        ((0, 20, 0), (0, 0, 0), {"mount": ERROR}),
        ((180, 0, 0), (0, 0, 0), {"mount": ERROR}),
        ((0, 0, 90), (0, 0, 0), {"mount": ERROR}),
    ],
)
def test_the_level_of_a_wrong_mount_follows_its_size(tmp_path, true, in_tf, expected):
    path = write_drive(tmp_path, drive(mount=true), tf_mount=in_tf)
    assert levels(path) == expected
    assert levels(path, mount_rpy_deg=true) == {}


def test_a_heading_that_goes_wrong_during_the_drive_is_an_error(tmp_path):
    before, after = drive().imu, drive(heading_error=90).imu
    imu = np.vstack((before[0][:1100], after[0][1100:])), *before[1:]
    found, _ = judged(write_drive(tmp_path, drive(), imu=imu))
    assert {code: (each.level, each.advice) for code, each in found.items()} == {
        "heading_offset": (ERROR, ())
    }


def test_an_imu_that_lies_still_while_the_robot_turns_is_an_error(tmp_path):
    _, imu = resting(0, 170, 10)
    assert levels(write_drive(tmp_path, drive(one_way=True), imu=imu)) == {"odometry_differs": ERROR}


def test_an_imu_that_is_knocked_during_the_drive_is_an_error(tmp_path):
    before, after = drive().imu, drive(mount=(25, 0, 0)).imu
    imu = [np.vstack((early[:1000], late[1000:])) for early, late in zip(before, after, strict=True)]
    assert levels(write_drive(tmp_path, drive(), imu=imu, tf_mount=(0, 0, 0)))["mount"] == ERROR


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
        "no fix",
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


@pytest.mark.parametrize("size", [0, 8, 12])
def test_a_heading_that_bends_over_two_turns(tmp_path, size):
    rates = np.repeat([0.0, 20, 0], [40, 360, 40])
    yaw = (np.cumsum(rates) - rates / 2) / 10
    noise = np.random.default_rng(0).normal(0, [[[0.002]], [[0.02]]], (2, len(yaw), 3))
    bent = Rotation.from_rotvec(np.outer(yaw + size * np.sin(np.radians(yaw)), [0, 0, 1]), degrees=True)
    imu = bent.as_quat(), np.outer(np.radians(rates), [0, 0, 1]) + noise[0], noise[1] + [0, 0, 9.81]
    found, values = judged(write_drive(tmp_path, drive(seconds=44), imu=imu, odometry=False, gps=False))
    sizes = {code: each.numbers["size_deg"] for code, each in found.items()}
    assert sizes == pytest.approx({"heading_bent": size} if size else {}, abs=1)
    assert values["heading"] == ("wrong" if size else "unchecked")


@pytest.mark.parametrize(
    ("odometry", "expected"),
    [
        ({"velocity": lambda velocity: 0 * velocity}, {"odometry_broken": WARNING}),
        ({"peak_rate": 144}, {"odometry_broken": WARNING}),
        ({"turn_scale": 3.7}, {"odometry_differs": WARNING}),
        ({"turn_scale": -1}, {"odometry_differs": ERROR}),
        ({"velocity": np.negative}, {"odometry_differs": ERROR}),
    ],
    ids=["no twist", "peak", "turns too far", "turns against", "speed negated"],
)
def test_wrong_odometry_is_named_and_blames_no_mount(tmp_path, odometry, expected):
    found, _ = judged(write_drive(tmp_path, drive(), odometry=odometry, tf_mount=(0, 0, 0)))
    assert {code: each.level for code, each in found.items()} == expected
    assert all("/odom" in each.message and not each.advice for each in found.values())


def test_a_raw_imu_s_negated_accelerometer_is_told_from_odometry_and_tf(tmp_path):
    quat, gyro, force = drive().imu
    path = write_drive(tmp_path, drive(), imu=(0 * quat, gyro, -force), tf_mount=(0, 0, 0))
    (found,) = judged(path)[0].values()
    assert [each.settings for each in found.advice] == [{"accel_axes": "-x,-y,-z"}]
    assert levels(path, accel_axes="-x,-y,-z") == {}


@pytest.mark.parametrize("witness", ["odometry", "gps"])
def test_a_witness_tells_ned_from_a_negated_accelerometer(tmp_path, witness):
    path = write_drive(
        tmp_path, drive(), imu=in_ned(drive().imu), **{"odometry": False, "gps": False, witness: True}
    )
    assert [each.settings for each in judged(path)[0]["convention"].advice] == [{"convention": "ned_frd"}]


def test_another_robot_s_odometry_is_a_witness_only_if_it_is_named(tmp_path):
    robots = drive_messages(drive(), namespace="/a") + drive_messages(
        drive(), namespace="/b", odometry={"turn_scale": -1}
    )
    path = write_mcap(tmp_path / "two.mcap", sorted(robots, key=lambda message: message.log_time_ns))
    assert levels(path, topic="/a/imu/data") == {}
    assert levels(path, topic="/b/imu/data") == {"odometry_differs": ERROR}
    assert levels(path, topic="/b/imu/data", reference=["/a/odom", "b/fix"]) == {}
    with pytest.raises(InputError, match="/a/odom"):
        levels(path, topic="/a/imu/data", reference=["/b/imu/data"])


def test_odometry_of_another_drive_is_no_witness(tmp_path):
    both = drive_messages(drive(), odometry=False) + odometry_series(drive(2))
    path = write_mcap(tmp_path / "two.mcap", sorted(both, key=lambda message: message.log_time_ns))
    found, values = judged(path)
    assert (found, values["heading"]) == ({}, "consistent")
