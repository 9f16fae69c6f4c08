"""Every device against float64 SciPy and transforms3d."""

import numpy as np
import pytest
import transforms3d
from scipy.spatial.transform import Rotation, Slerp
from support.rotations import BOUND, middle_angle, polar_quats, quat_of, random_quats, rebuilt_error

from quat_gpu_node.batch import Want
from quat_gpu_node.compute import Recipe

COUNT = 20_000
PLAIN = (Recipe(),)
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[random_quats, polar_quats])
def quats(request):
    return request.param(COUNT)


def assert_within_bound(result, truth):
    assert np.abs(result.rpy[:, 1] - middle_angle(truth)).max() < BOUND
    assert np.abs(result.matrix - truth.as_matrix()).max() < BOUND
    assert rebuilt_error(result.rpy, truth) < BOUND
    assert (Rotation.from_quat(result.quat).inv() * truth).magnitude().max() < BOUND
    assert np.abs(np.linalg.norm(result.quat.astype(float), axis=1) - 1).max() < 3e-7


def test_quaternions(device, quats):
    assert_within_bound(device.process(quats, PLAIN, Want.ALL), Rotation.from_quat(quats))


def test_two_fixed_compositions(device, quats):
    pre, post, truth = *map(Rotation.from_quat, random_quats(2, 1)), Rotation.from_quat(quats)
    recipe = Recipe(pre=tuple(pre.as_quat()), post=tuple(post.as_quat()))
    given = (pre.inv() * truth * post.inv()).as_quat()
    assert_within_bound(device.process(given, (recipe,), Want.ALL), truth)


def test_row_by_row_compositions_lie_outside_the_recipe(device, quats):
    inner_pre, inner_post, pre, post = (Rotation.from_quat(random_quats(COUNT, s)) for s in range(1, 5))
    inner_pre, inner_post, truth = inner_pre[0], inner_post[0], Rotation.from_quat(quats)
    recipe = Recipe(pre=tuple(inner_pre.as_quat()), post=tuple(inner_post.as_quat()))
    given = ((pre * inner_pre).inv() * truth * (inner_post * post).inv()).as_quat()
    result = device.process(given, (recipe,), Want.ALL, None, 3 * pre.as_quat(), post.as_quat() / 7)
    assert_within_bound(result, truth)


def test_matrices_with_scaled_columns(device, quats):
    truth = Rotation.from_quat(quats)
    scales = np.random.default_rng(1).uniform(0.1, 10, (COUNT, 1, 3))
    assert_within_bound(device.process_matrices(truth.as_matrix() * scales, Recipe(), Want.ALL), truth)


def test_transforms3d_agrees(device):
    quats, pre = random_quats(500), random_quats(500, 1)
    result = device.process(quats, PLAIN, Want.ALL, None, pre)
    for row, (a, b) in enumerate(zip(np.roll(pre, 1, axis=1), np.roll(quats, 1, axis=1), strict=True)):
        product = transforms3d.quaternions.qmult(a, b)
        rpy = np.array(transforms3d.euler.quat2euler(product))
        assert np.abs(result.quat[row] - np.roll(product, -1)).max() < BOUND
        assert np.abs(result.matrix[row] - transforms3d.quaternions.quat2mat(product)).max() < BOUND
        assert np.abs(result.rpy[row] - rpy).max() < BOUND / np.cos(rpy[1])


def test_angles_stay_in_range_even_by_rounding(device):
    steps = (-180, -179.99999, -90, 0, 90, 179.99999, 180)
    quats = np.array([quat_of(a, b, c) for a in steps for b in steps for c in steps])
    rpy = device.process(np.vstack([quats, -quats, np.eye(4)]), PLAIN, Want.RPY).rpy.astype(float)
    assert (np.abs(rpy) <= [np.pi, np.pi / 2, np.pi]).all()
    assert (np.abs(rpy).max(axis=0) > np.array([np.pi, np.pi / 2, np.pi]) - 3e-7).all()


def test_rotate(device):
    quats, vectors = random_quats(COUNT), random_quats(COUNT, 1)[:, :3]
    assert np.abs(device.rotate(5 * quats, vectors) - Rotation.from_quat(quats).apply(vectors)).max() < BOUND
    by_one = Rotation.from_quat(quats[0]).apply(vectors)
    assert np.abs(device.rotate(quats[:1], vectors) - by_one).max() < BOUND


def test_nlerp_takes_the_short_arc(device):
    a, b, t = random_quats(COUNT), random_quats(COUNT, 1), np.linspace(0, 1, COUNT)
    blend = (1 - t[:, None]) * a + t[:, None] * b * np.sign((a * b).sum(axis=1, keepdims=True))
    expected = blend / np.linalg.norm(blend, axis=1, keepdims=True)
    assert np.abs(device.nlerp(2 * a, b / 3, t) - expected).max() < BOUND


@pytest.mark.parametrize("angle", [0, 1e-8, 1e-6, 1e-3, 1, 3.14])
@pytest.mark.parametrize("sign", [1, -1])
def test_slerp(device, angle, sign):
    t = np.linspace(0, 1, 101)
    for seed in range(10):
        start = Rotation.from_quat(random_quats(1, seed)[0])
        ends = np.array(
            [start.as_quat(), (start * Rotation.from_rotvec([0, angle * 0.6, angle * 0.8])).as_quat()]
        )
        got = device.slerp(np.tile(ends[0], (101, 1)), np.tile(sign * ends[1], (101, 1)), t)
        assert (
            Rotation.from_quat(got).inv() * Slerp([0, 1], Rotation.from_quat(ends))(t)
        ).magnitude().max() < BOUND
        assert np.abs(got[0] - ends[0]).max() < BOUND


def test_slerp_extrapolates(device):
    t = np.array([-3.0, -0.5, 1.5, 7.0])
    got = device.slerp(np.tile(quat_of(0, 0, 0), (4, 1)), np.tile(quat_of(0, 0, 80), (4, 1)), t)
    half = np.radians(40) * t
    assert np.abs(got - np.column_stack([0 * t, 0 * t, np.sin(half), np.cos(half)])).max() < BOUND
