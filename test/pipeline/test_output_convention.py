"""`output_convention` and `euler`, together with all else that the pipeline does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.messages import IMU, PX4_ATTITUDE, imu, px4_attitude
from support.piping import MS, Rig, degrees, turn

NED = {"output_convention": "ned_frd"}


def imus(*angles):
    return [imu(tuple(turn(*each).as_quat()), (row + 1) * 10 * MS) for row, each in enumerate(angles)]


def test_px4_gives_the_angles_that_its_pilot_sees():
    sent = [px4_attitude(tuple(np.roll(turn(0, 5, 250).as_quat(), 1)), 1)]
    assert_allclose(degrees(Rig({"/px4": PX4_ATTITUDE}, **NED).send("/px4", sent)), [(0, 5, -110)], atol=1e-4)


def test_the_mount_and_corrected_stay_in_ros_s_axes():
    settings = {"mount_rpy_deg": [0, 0, 90], "output_frame": "base"}
    sent = [imu(tuple((turn(10, 20, 30) * turn(0, 0, 90)).as_quat()), gyro=(1, 2, 3))]
    assert_allclose(degrees(Rig({"/a": IMU}, **settings, **NED).send("/a", sent)), [(10, -20, 60)], atol=1e-4)
    ned, enu = (
        Rig({"/a": IMU}, **settings, **own).published("/a", "corrected", sent)[0] for own in (NED, {})
    )
    assert (ned.orientation, ned.angular_velocity) == (enu.orientation, enu.angular_velocity)


@pytest.mark.parametrize(
    ("zero", "first"), [("heading", (10, -20, 0)), ("attitude", (0, 0, 0)), ("level", (0, 0, 60))]
)
def test_zero_is_a_yaw_of_zero_for_a_pilot_too(zero, first):
    rig = Rig({"/a": IMU}, zero=zero, **NED)
    assert_allclose(degrees(rig.send("/a", imus((10, 20, 30)))), [first], atol=1e-4)
    asked = Rig({"/a": IMU}, **NED)
    asked.send("/a", imus((10, 20, 30)))
    asked.pipeline.zero(zero)
    assert_allclose(degrees(asked.send("/a", imus((10, 20, 30)))), [first], atol=1e-4)


def test_zero_takes_the_same_heading_in_any_sequence():
    rig = Rig({"/a": IMU}, zero="heading", euler="ZXZ")
    assert_allclose(degrees(rig.send("/a", imus((0, 0, 30), (20, 0, 70))))[1], (40, 20, 0), atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "right"),
    [
        (NED, (0, 0, -10)),
        ({"euler": "XYX"}, (90, 10, -90)),
        ({"euler": "XYX", "zero": "heading"}, (90, 6, -90)),
    ],
)
def test_a_difference_is_in_the_convention(settings, right):
    rig = Rig({"/a": IMU, "/b": IMU}, per_topic={"/a": {"relative_to": "/b"}}, **settings)
    rig.send("/b", imus((0, 0, 30), (0, 0, 30)))
    assert_allclose(degrees(rig.send("/a", imus((0, 0, 34), (0, 0, 40))))[1], right, atol=1e-3)
