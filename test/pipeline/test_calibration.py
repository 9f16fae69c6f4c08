"""The settings for the axes, scale and bias of each vector."""

from dataclasses import replace

import numpy as np
import pytest
from support import messages, motion
from support.bags import Message, write_mcap
from support.health import Rig, alarms, checked
from support.offline import deserialized

from quat_gpu_node.cli import main
from quat_gpu_node.errors import SettingsError
from quat_gpu_node.pipeline.calibration import calibrated, corrections_of
from quat_gpu_node.settings import from_keywords

SOUND = motion.tumbling()
BIAS = [0.1, -0.2, 0.3]
SPOILT = replace(
    SOUND,
    gyro=np.degrees(SOUND.gyro + BIAS)[:, [1, 2, 0]] * [1, -1, 1],
    accel=-(SOUND.accel + BIAS) / motion.GRAVITY,
)
SETTINGS = {"gyro_axes": "z,x,-y", "gyro_scale": np.pi / 180, "gyro_bias": BIAS}
SETTINGS |= {"accel_axes": "-x,-y,-z", "accel_scale": motion.GRAVITY, "accel_bias": BIAS}


def test_the_audit_sees_the_true_vectors():
    assert alarms(checked(SPOILT)) and not alarms(checked(SPOILT, **SETTINGS))
    assert Rig(live=True, **SETTINGS).reports(SPOILT)[-1].values["convention"] == "consistent"


def test_the_field_loses_its_bias_before_the_matrix():
    matrix, field = np.array([[1, 0.2, 0], [0, 2, 0], [0.1, 0, 3]]), np.array([[1.0, 2, 3]])
    settings = from_keywords({"mag_axes": "y,x,-z", "mag_bias": BIAS, "mag_matrix": matrix.ravel()})
    extras = calibrated(corrections_of(settings), {"mag": field})
    np.testing.assert_allclose(extras["mag"][0], matrix @ np.subtract([2, 1, -3], BIAS))


def test_corrected_has_the_true_vectors_and_their_covariances(tmp_path):
    covariances = {"angular_velocity_covariance": np.diag([1.0, 2, 3]).ravel()}
    covariances["linear_acceleration_covariance"] = [-1.0] + [0.0] * 8
    sent = messages.imu(gyro=tuple(SPOILT.gyro[0]), accel=tuple(SPOILT.accel[0]), **covariances)
    write_mcap(tmp_path / "in.mcap", [Message("/imu", messages.IMU, 10**9, sent)])
    options = f"--gyro-axes z x -y --gyro-scale {np.pi / 180} --gyro-bias 0.1 -0.2 0.3 --accel-axes -x,-y,-z"
    paths = [str(tmp_path / "in.mcap"), "-o", str(tmp_path / "out.mcap")]
    assert main(["convert", *options.split(), *paths, "--outputs=corrected"]) == 0
    (((_, got),),) = deserialized(tmp_path / "out.mcap").values()
    np.testing.assert_allclose([getattr(got.angular_velocity, axis) for axis in "xyz"], SOUND.gyro[0])
    np.testing.assert_allclose(got.linear_acceleration.z, -SPOILT.accel[0, 2])
    np.testing.assert_allclose(
        got.angular_velocity_covariance, np.diag([3, 1, 2]).ravel() * np.radians(1) ** 2
    )
    assert got.linear_acceleration_covariance.tolist() == [-1] + [0] * 8


@pytest.mark.parametrize(
    "wrong",
    [
        {"gyro_axes": "x,x,z"},
        {"gyro_axes": "x,y"},
        {"accel_axes": "--x,y,z"},
        {"gyro_scale": 0},
        {"mag_matrix": [1, 0, 0]},
        {"gyro_stddev": [0.1, 0.1, -0.1]},
    ],
)
def test_impossible_values_are_refused(wrong):
    with pytest.raises(SettingsError, match=next(iter(wrong))):
        from_keywords(wrong)
