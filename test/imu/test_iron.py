import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from quat_gpu_node.imu.iron import fit_iron

EARTH = np.array([0, 20e-6, -44e-6])
HARD = np.array([31e-6, -12e-6, 55e-6])
SOFT = np.array([[1.15, 0.08, 0], [0.08, 0.9, 0], [0, 0, 1]])
SOFT /= np.linalg.det(SOFT[:2, :2]) ** np.array([0.5, 0.5, 0])


def readings(attitude, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.4e-6, (len(attitude), 3))
    return attitude.inv().apply(EARTH) @ SOFT + HARD + noise


def driving(degrees, count=1500):
    wobble = 1.5 * np.sin(np.arange(count)[:, None] * [0.31, 0.47])
    return Rotation.from_euler("xyz", np.column_stack((wobble, np.linspace(0, degrees, count))), degrees=True)


def test_tumbling_gives_all_of_the_iron_within_its_bounds():
    covered = []
    for seed in range(20):
        iron = fit_iron(readings(Rotation.random(600, random_state=seed), seed))
        assert not iron.is_planar
        np.testing.assert_allclose(iron.matrix @ SOFT, np.eye(3), atol=0.01)
        assert iron.bias_bound.max() < 0.3e-6
        covered += list(np.abs(iron.bias - HARD) < iron.bias_bound)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("up", [None, np.array([0, 0, 1.0])])
def test_driving_gives_the_level_part_and_so_the_heading(up):
    attitude = driving(720)
    iron = fit_iron(readings(attitude), up)
    assert iron.is_planar
    np.testing.assert_allclose(iron.bias, [*HARD[:2], 0], atol=0.5e-6)
    x, y, _ = iron.corrected(attitude.inv().apply(EARTH) @ SOFT + HARD).T
    true_x, true_y, _ = attitude.inv().apply(EARTH).T
    assert np.degrees(np.abs(np.angle((x + 1j * y) / (true_x + 1j * true_y)))).max() < 1.5


@pytest.mark.parametrize("degrees", [0, 40, 100])
def test_too_little_turning_gives_nothing(degrees):
    assert fit_iron(readings(driving(degrees))) is None


def test_rounded_noise_and_missing_readings_give_nothing():
    assert fit_iron(HARD + np.random.default_rng(0).integers(0, 2, (999, 3)) * 1e-7) is None
    assert fit_iron(np.full((99, 3), np.nan)) is None
    assert fit_iron(np.tile(HARD, (99, 1))) is None
