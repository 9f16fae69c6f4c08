"""The simulated robots obey the laws of motion, by integration and by rosbags' reading of their bags."""

import re
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from scipy.integrate import cumulative_trapezoid
from scipy.spatial.transform import Rotation
from transforms3d.quaternions import axangle2quat, qmult

from bench.score.simulation import filters
from bench.score.simulation.bag import write_bag
from bench.score.simulation.motion import GRAVITY, VEHICLES, move
from bench.score.simulation.sensors import Robot, publish_imu, sense

MOUNT = Rotation.from_euler("xyz", [100, -20, 40], degrees=True)
TIME = np.arange(9000) / 100


def motion_of(kind):
    return move(kind, TIME, np.random.default_rng(1), np.random.default_rng(2))


def robot(kind):
    return Robot(
        kind, 3, 50, MOUNT, MOUNT, "magnetic", has_odometry=True, has_gps=True, has_magnetometer=True
    )


def integral(values):
    return cumulative_trapezoid(values, dx=0.01, axis=0, initial=0)


@pytest.mark.parametrize("kind", VEHICLES)
def test_dead_reckoning_follows_the_imu_s_own_point(kind):
    motion, lever_arm, rows = motion_of(kind), np.array([0.8, -0.3, 0.5]), slice(1500, 4000)
    rate, quats = motion.rate[rows], [np.roll(motion.attitude[rows][0].as_quat(), 1)]
    for turn in np.diff(integral(rate), axis=0):
        quats.append(qmult(quats[-1], axangle2quat(turn + 1e-30, np.linalg.norm(turn))))
    attitude = Rotation.from_quat(np.roll(quats, -1, axis=1))
    assert np.degrees((attitude.inv() * motion.attitude[rows]).magnitude()).max() < 0.1

    point = motion.position + motion.attitude.as_matrix() @ lever_arm
    first = (point[rows.start + 1] - point[rows.start - 1]) / 0.02
    velocity = first + integral(motion.attitude[rows].apply(motion.specific_force(lever_arm)[rows]) + GRAVITY)
    travelled = point[rows] - point[rows.start]
    assert np.abs(travelled).max() > 2
    assert np.abs(integral(velocity) - travelled).max() < 0.05


@pytest.mark.parametrize("kind", ["differential", "reversing", "two_wheeler"])
def test_wheels_neither_slide_nor_leave_the_ground(kind):
    velocity = motion_of(kind).velocity
    assert np.abs(velocity[:, 1:]).max() < 0.01 * np.abs(velocity[:, 0]).max()


def test_a_reversing_robot_mostly_reverses():
    speed = move("reversing", 10 * TIME, np.random.default_rng(1), np.random.default_rng(2)).velocity[:, 0]
    assert np.mean(speed < -0.1) > 1.5 * np.mean(speed > 0.1)


def test_a_car_cannot_turn_on_the_spot():
    motion = motion_of("ackermann")
    assert np.all(np.abs(motion.rate[:, 2]) < np.abs(motion.velocity[:, 0]) / 5.9 + 1e-3)


def test_a_two_wheeler_leans_until_no_force_is_sideways():
    motion = motion_of("two_wheeler")
    assert np.abs(motion.attitude.as_euler("xyz", degrees=True)[:, 0]).max() > 8
    assert np.abs(motion.specific_force(np.zeros(3))[:, 1]).max() < 0.01


def test_a_multicopter_feels_only_drag_across_its_thrust():
    motion = motion_of("multicopter")
    force = motion.specific_force(np.zeros(3))
    assert np.abs(force[:, :2]).max() > 0.5
    np.testing.assert_allclose(force[5:-5, :2], -0.25 * motion.velocity[5:-5, :2], atol=0.01)


def test_a_boat_at_rest_drifts_with_the_current():
    assert np.linalg.norm(motion_of("boat").position[900, :2]) > 0.5


@pytest.mark.parametrize("estimate", [filters.mahony, filters.vqf])
def test_a_filter_corrects_a_gyro_s_bias(estimate):
    drive = sense(robot("differential"), 1, 90)
    raw = drive.streams["raw"]
    quat = estimate(raw["gyro"] + np.radians(0.2), raw["accel"], raw["field"], 0.01)
    errors = np.degrees((Rotation.from_quat(quat) * (drive.motion.attitude * MOUNT).inv()).magnitude())
    assert 0.05 < errors[500:].mean() < 3  # The gyro alone would end 30° off.


def test_the_bag_s_witnesses_agree_as_rosbags_reads_them(tmp_path):
    write_bag(tmp_path / "drive.mcap", {"": publish_imu(sense(robot("differential"), 1, 90))})
    topics = {}
    with AnyReader([tmp_path / "drive.mcap"]) as reader:
        for connection, _, data in reader.messages():
            topics.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))

    def column(topic, part, axes="xyz"):
        """By second."""
        stamps = np.array([each.header.stamp.sec + each.header.stamp.nanosec / 1e9 for each in topics[topic]])
        values = np.array([[getattr(part(each), axis) for axis in axes] for each in topics[topic]])
        return values[np.abs(stamps - 1_750_000_000 - np.arange(1, 89)[:, None]).argmin(axis=1)]

    (link,) = topics["/tf_static"][0].transforms
    assert (link.header.frame_id, link.child_frame_id) == (
        "base_link",
        topics["/imu/data"][0].header.frame_id,
    )
    mount = Rotation.from_quat([getattr(link.transform.rotation, axis) for axis in "xyzw"])
    sensor = Rotation.from_quat(column("/imu/data", lambda imu: imu.orientation, "xyzw"))
    force = sensor.apply(column("/imu/data", lambda imu: imu.linear_acceleration))
    np.testing.assert_allclose(force.mean(axis=0), [0, 0, 9.81], atol=0.15)
    east, north, up = sensor.apply(column("/imu/mag", lambda mag: mag.magnetic_field)).mean(axis=0)
    assert abs(east) < 1e-6 and north > 15e-6 and up < -15e-6

    turns = mount.apply(column("/imu/data", lambda imu: imu.angular_velocity))[:, 2]
    assert turns.std() > 0.1
    np.testing.assert_allclose(turns, column("/odom", lambda o: o.twist.twist.angular)[:, 2], atol=0.08)

    longitude, latitude = np.radians(column("/fix", lambda fix: fix, ["longitude", "latitude"])).T
    track = 6.378e6 * np.column_stack((longitude * np.cos(latitude[0]), latitude))
    velocity = (sensor * mount.inv()).apply(column("/odom", lambda odom: odom.twist.twist.linear))
    reckoned = cumulative_trapezoid(velocity[:, :2], axis=0, initial=0)
    assert np.abs(track - track[0] - reckoned).max() < 0.15 * np.abs(reckoned).max()


def test_the_simulation_shares_no_code_with_the_product():
    files = list(Path(filters.__file__).parent.glob("*.py"))
    imported = {
        name for file in files for name in re.findall(r"^\s*(?:from|import) (\w+)", file.read_text(), re.M)
    }
    assert "scipy" in imported and not imported & {"quat_gpu_node", "support"}
