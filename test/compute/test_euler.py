"""All 24 conventions on every device, against float64 SciPy and transforms3d."""

import numpy as np
import pytest
import transforms3d
from scipy.spatial.transform import Rotation
from support.rotations import BOUND, EULER_NAMES, from_columns, random_quats

from quat_gpu_node.batch import Flag, Want
from quat_gpu_node.compute import Recipe

COUNT = 2000
pytestmark = pytest.mark.filterwarnings("error")


def sweep(name):
    """Rotations from midway between the poles to exactly on both, their middle angles and their margins."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(-np.pi, np.pi, (COUNT, 3))
    margin = np.concatenate(
        [np.zeros(100), np.geomspace(1e-9, 0.1, 1400), rng.uniform(0.1, np.pi / 2, COUNT - 1500)]
    )
    angles[:, 1] = (np.pi / 2 - margin) * rng.choice([-1, 1], COUNT) + np.pi / 2 * (name[0] == name[2])
    return Rotation.from_euler(name, angles), angles[:, 1], margin


@pytest.mark.parametrize("name", EULER_NAMES)
def test_angles_and_flags_up_to_and_at_the_poles(device, name):
    truth, middle, margin = sweep(name)
    pre, post = map(Rotation.from_quat, random_quats(2, 1))
    recipe = Recipe(tuple(pre.as_quat()), tuple(post.as_quat()), euler=name)
    result = device.process((pre.inv() * truth * post.inv()).as_quat(), (recipe,), Want.RPY)
    got_middle = result.rpy[:, 1 if name[0] == name[2] else "xyz".index(name[1].lower())].astype(float)
    assert (from_columns(name, result.rpy).inv() * truth).magnitude().max() < BOUND
    assert np.abs(got_middle - middle).max() < BOUND
    assert np.abs(result.rpy.astype(float)).max() <= np.pi
    assert np.abs(got_middle - np.pi / 2 * (name[0] == name[2])).max() <= np.pi / 2
    for flag, limit in ((Flag.GIMBAL_LOCK, np.arccos(0.99999)), (Flag.NEAR_LOCK, np.radians(10))):
        assert ((result.flags & flag.value != 0) == (margin < limit))[np.abs(margin - limit) > BOUND].all()


@pytest.mark.parametrize("name", EULER_NAMES)
def test_snapping_zeroes_the_angle_about_the_world_s_axis(device, name):
    truth, _, margin = sweep(name)
    truth = truth[margin < 1e-7]
    angles = device.process(truth.as_quat(), (Recipe(snap_at_lock=True, euler=name),), Want.RPY).rpy
    place = 0 if name.isupper() else 2
    assert not angles[:, place if name[0] == name[2] else "xyz".index(name[place].lower())].any()
    assert (from_columns(name, angles).inv() * truth).magnitude().max() < BOUND


def test_each_row_follows_its_own_recipe_under_transforms3d_s_names(device):
    names = [("r" if name.isupper() else "s") + name.lower() for name in EULER_NAMES]
    quats, index = random_quats(240), np.arange(240) % 24
    angles = device.process(quats, tuple(Recipe(euler=name) for name in names), Want.RPY, index).rpy
    for quat, row, name in zip(quats, angles.astype(float), names * 10, strict=True):
        in_order = row if name[1] == name[3] else row[["xyz".index(axis) for axis in name[1:]]]
        rebuilt = transforms3d.euler.euler2mat(*in_order, axes=name)
        assert np.abs(rebuilt - Rotation.from_quat(quat).as_matrix()).max() < BOUND


def test_from_matrices(device):
    truth, _, _ = sweep("yxy")
    angles = device.process_matrices(truth.as_matrix(), Recipe(euler="yxy"), Want.RPY).rpy
    assert (from_columns("yxy", angles).inv() * truth).magnitude().max() < BOUND
