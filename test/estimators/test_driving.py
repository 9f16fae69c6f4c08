import numpy as np
import pytest
from quat_gpu_node.estimators.course import fit_course
from quat_gpu_node.estimators.heading import Turns, fit_bend
from quat_gpu_node.estimators.mount import fit_mount
from scipy.spatial.transform import Rotation
from support.driving import Drive


def test_five_minutes_give_any_mount_and_heading_within_two_degrees_and_within_the_bounds():
    errors, bounds = [], []
    for seed in range(8):
        angles = Rotation.random(random_state=seed).as_euler("xyz", degrees=True)
        drive = Drive(seed, mount=angles, heading_error=45 * seed - 170, reversing=0.15)
        motion = drive.motion()
        mount = fit_mount(motion, drive.wheels())
        forward, bend = drive.mounted.as_matrix()[0], fit_bend(Turns.of(motion))
        course = fit_course(motion, forward, drive.fixes(), drive.wheels(), bend)
        off = (Rotation.from_matrix(mount.matrix) * drive.mounted.inv()).as_rotvec()
        errors.append([*off, course.offset - np.radians(drive.heading_error)])
        bounds.append([mount.tilt_bound, mount.tilt_bound, mount.yaw_bound, course.offset_bound])
    assert np.degrees(np.abs(errors)).max() < 2
    assert np.degrees(np.median(bounds, axis=0)).max() < 4
    assert (np.abs(errors) < bounds).mean() > 0.9


def test_a_gps_alone_gives_the_mount_of_a_car():
    drive = Drive(1, rate=20, mount=(180, 0, 60), top_speed=8)
    mount = fit_mount(drive.motion(), drive.fixes().speed())
    assert mount.angle_to(drive.mounted.as_matrix()) < mount.yaw_bound < np.radians(5)


def test_another_robot_s_speed_gives_no_mount_and_its_track_no_course():
    drive, other = Drive(1, rate=20), Drive(2, rate=20)
    assert fit_mount(drive.motion(), other.wheels()) is None
    assert fit_course(drive.motion(), np.eye(3)[0], other.fixes(), None) is None


@pytest.mark.parametrize("size", [0, 7, 25])
def test_a_bend_is_told_from_the_gyro_s_scale(size):
    motion = Drive(3, rate=20, heading_error=lambda heading: size * np.sin(heading)).motion()
    bend = fit_bend(Turns.of(motion._replace(gyro=1.1 * motion.gyro)))
    assert np.degrees(bend.size) == pytest.approx(size, abs=1)
    assert bend.gyro_scale == pytest.approx(1.1, abs=0.015)
