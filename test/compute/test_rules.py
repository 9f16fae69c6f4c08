"""Known answers, flags and recipes, on every device."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from support.rotations import BOUND, quat_of, random_quats

from quat_gpu_node.batch import NOT_WANTED, Flag, Want
from quat_gpu_node.compute import Recipe

pytestmark = pytest.mark.filterwarnings("error")
PLAIN = (Recipe(),)
LOCKED = Flag.GIMBAL_LOCK | Flag.NEAR_LOCK
QUAT = np.array([0.038135, 0.189308, 0.239298, 0.951549])
MATRIX = np.array(
    [[0.813798, -0.440970, 0.378522], [0.469846, 0.882564, 0.018028], [-0.342020, 0.163176, 0.925417]]
)
INVALID_QUATS = [
    (0, 0, 0, 0),
    (-0.0, 0, 0, 0),
    (np.nan, 0, 0, 1),
    (0, 0, 1, np.nan),
    (0, np.inf, 0, 1),
    (-np.inf,) * 4,
]


def run(device, quats, **recipe):
    return device.process(np.array(quats, float, ndmin=2), (Recipe(**recipe),), Want.ALL)


@pytest.mark.parametrize(
    ("quat", "degrees", "flags"),
    [
        (QUAT, (10, 20, 30), 0),
        (-QUAT, (10, 20, 30), 0),
        ((-0.153046, 0.153046, 0.690346, 0.690346), (0, 25, 90), 0),
        ((0.153046, 0.690346, -0.153046, 0.690346), (25, 90, 0), LOCKED),
        ((0.326506, -0.627211, 0.326506, 0.627211), (55, -90, 0), LOCKED),
        (quat_of(20, 89.9, 50), (20, 89.9, 50), LOCKED),
        (quat_of(20, 90, 50), (-30, 90, 0), LOCKED),
        ((1000, -2000, 3000, 15000), (4.4944, -16.0306, 21.9867), Flag.NOT_UNIT),
    ],
)
def test_known_angles(device, quat, degrees, flags):
    result = run(device, quat)
    assert_allclose(np.degrees(result.rpy[0]), degrees, atol=0.01)
    assert result.flags.tolist() == [flags]


def test_known_matrix_and_vector(device):
    assert_allclose(run(device, QUAT).matrix[0], MATRIX, atol=BOUND, rtol=0)
    scaled = device.process_matrices((MATRIX * [2, 0.5, 7])[None], Recipe(), Want.RPY)
    assert_allclose(np.degrees(scaled.rpy[0]), (10, 20, 30), atol=0.01)
    assert_allclose(device.rotate(quat_of(0, 0, 90)[None], np.array([[1.0, 2, 3]])), [[-2, 1, 3]], atol=BOUND)


def test_the_step_between_opposite_signs_is_zero(device):
    step = device.process(QUAT[None], (Recipe(invert=True),), Want.RPY, None, None, -QUAT[None])
    assert_allclose(step.rpy, 0, atol=BOUND)


@pytest.mark.parametrize("pitch", [89.9, -89.8])
def test_snap_at_lock_is_the_classic_rule(device, pitch):
    quats = [quat_of(20, pitch, 50), quat_of(20, 89.7, 50)]
    matrix = Rotation.from_quat(quats[0]).as_matrix()
    rpy = run(device, quats, snap_at_lock=True).rpy
    assert_allclose(rpy[0], [np.arctan2(-matrix[1, 2], matrix[1, 1]), np.radians(pitch), 0], atol=BOUND)
    assert_allclose(np.degrees(rpy[1]), [20, 89.7, 50], atol=0.01)


def test_a_pole_reached_by_composition_has_no_yaw(device):
    pre, post = map(Rotation.from_quat, random_quats(2))
    rpy = np.random.default_rng(0).uniform(-3, 3, (5000, 3))
    rpy[:, 1] = np.copysign(np.pi / 2, rpy[:, 1])
    given = (pre.inv() * Rotation.from_euler("xyz", rpy) * post.inv()).as_quat()
    assert not run(device, given, pre=tuple(pre.as_quat()), post=tuple(post.as_quat())).rpy[:, 2].any()


@pytest.mark.parametrize("sign", [1, -1])
def test_thresholds_are_sharp(device, sign):
    edges = np.degrees([np.arcsin(0.99999) + 1e-6, np.arcsin(0.99999) - 1e-6]).tolist()
    quats = [quat_of(30, sign * pitch, -70) for pitch in [*edges, 80.0001, 79.9999]]
    assert run(device, quats).flags.tolist() == [LOCKED, Flag.NEAR_LOCK, Flag.NEAR_LOCK, 0]
    assert run(device, quats, lock_threshold=0.9, near_lock_deg=85).flags.tolist() == [LOCKED, LOCKED, 1, 1]
    assert run(device, quat_of(0, sign * 90, 0), lock_threshold=1, near_lock_deg=90).flags.tolist() == [0]


def test_not_unit_is_past_one_percent(device):
    assert run(device, np.outer([0.989, 0.991, 1.009, 1.011], QUAT)).flags.tolist() == [4, 0, 0, 4]


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [("f4", 2.0**-149), ("f4", 2.0**-128), ("f4", 1e-30), ("f4", 1e30), ("f4", 2e37)]
    + [("f8", scale) for scale in (5e-324, 1e-200, 1e-44, 1e-30, 1e30, 1e39, 1e200, 1e307)],
)
@pytest.mark.parametrize("count", [1, 3])
def test_any_magnitude(device, dtype, scale, count):
    direction = np.array([1.0, -2, 3, 15])
    quats = np.array([direction * scale, direction / np.linalg.norm(direction), (0, 0, 0, 0)], dtype)[:count]
    result = device.process(quats, PLAIN, Want.QUAT)
    assert_allclose(result.quat[0], direction / np.linalg.norm(direction), atol=BOUND)
    assert result.flags.tolist() == [Flag.NOT_UNIT, 0, Flag.INVALID][:count]


@pytest.mark.parametrize("bad", INVALID_QUATS)
def test_an_invalid_row_is_nan_and_leaves_its_neighbours(device, bad):
    good, mixed, half = np.tile(QUAT, (3, 1)), np.array([QUAT, bad, QUAT]), np.full(3, 0.5)
    for quat, pre, post in ((mixed, good, good), (good, mixed, good), (good, good, mixed)):
        result, clean = (
            device.process(q, PLAIN, Want.ALL, None, *rest) for q, *rest in ((quat, pre, post), [good] * 3)
        )
        assert result.flags.tolist() == [0, Flag.INVALID, 0]
        for name in ("quat", "matrix", "rpy"):
            assert np.isnan(getattr(result, name)[1]).all()
            assert_array_equal(getattr(result, name)[::2], getattr(clean, name)[::2])
    blends = [
        blend(*ends, half)
        for blend in (device.nlerp, device.slerp)
        for ends in ((good, mixed), (mixed, good))
    ]
    for rows in (*blends, device.rotate(mixed, np.ones((3, 3)))):
        assert np.isnan(rows[1]).all() and np.isfinite(rows[::2]).all()
    assert run(device, good, post=bad).flags.tolist() == [Flag.INVALID] * 3


def test_fractions_and_vectors_that_are_not_finite_give_nan(device):
    a, b, bad = random_quats(3), random_quats(3, 1), np.array([np.nan, np.inf, -1e200])
    assert np.isnan(device.nlerp(a, b, bad)).all() and np.isnan(device.slerp(a, b, bad)).all()
    assert np.isnan(device.rotate(a, np.diag(bad))).all()


def test_identity_has_no_negative_zero(device):
    result = run(device, [(0, 0, 0, 1), (-0.0, -0.0, -0.0, 1)], invert=True)
    assert_array_equal(result.matrix, [np.eye(3)] * 2)
    assert not result.rpy.any()
    assert not any(np.signbit(column).any() for column in (result.quat, result.matrix, result.rpy))


@pytest.mark.parametrize(
    "bad",
    [
        MATRIX * [1, 1, -1],
        -MATRIX,
        MATRIX * [1, 0, 1],
        MATRIX @ [[1, 0.01, 0], [0, 1, 0], [0, 0, 1]],
        MATRIX * [[2], [1], [1]],
        MATRIX + np.diag([0, np.nan, 0]),
        MATRIX + np.diag([np.inf, 0, 0]),
        np.zeros((3, 3)),
    ],
)
def test_invalid_matrices(device, bad):
    result = device.process_matrices(np.array([MATRIX, bad, MATRIX * [1e-200, 1, 1e200]]), Recipe(), Want.RPY)
    assert result.flags.tolist() == [0, Flag.INVALID, 0]
    assert_allclose(np.degrees(result.rpy), [(10, 20, 30), (np.nan,) * 3, (10, 20, 30)], atol=0.01)


@pytest.mark.parametrize("decimals", [3, 4, 7])
def test_rounded_matrices_are_valid(device, decimals):
    truth = Rotation.from_quat(random_quats(5000))
    result = device.process_matrices(truth.as_matrix().round(decimals), Recipe(), Want.QUAT)
    assert (Rotation.from_quat(result.quat).inv() * truth).magnitude().max() < 2 * 10.0**-decimals + BOUND
    assert (result.quat[:, 3] >= 0).all()


def test_each_row_follows_its_own_recipe(device):
    quats, (pre, post) = random_quats(5001), random_quats(2, 1)
    recipes = (Recipe(), Recipe(wxyz=True, near_lock_deg=0), Recipe(tuple(pre), tuple(post), True, True))
    index = np.random.default_rng(0).integers(3, size=len(quats)).astype(np.uint8)
    reordered = Rotation.from_quat(np.roll(quats, -1, axis=1))
    truths = (
        Rotation.from_quat(quats),
        reordered,
        Rotation.from_quat(pre) * reordered.inv() * Rotation.from_quat(post),
    )
    result = device.process(quats, recipes, Want.MATRIX, index)
    for number, truth in enumerate(truths):
        assert_allclose(result.matrix[index == number], truth.as_matrix()[index == number], atol=BOUND)
    assert (result.flags[index == 1] & Flag.NEAR_LOCK).all()
    assert_allclose(device.process(quats, recipes, Want.MATRIX).matrix, truths[0].as_matrix(), atol=BOUND)


@pytest.mark.parametrize("want", range(8))
@pytest.mark.parametrize("count", [0, 1, 5])
def test_only_what_is_wanted_is_given(device, want, count):
    quats = 2 * random_quats(count)
    result, whole = device.process(quats, PLAIN, want), device.process(quats, PLAIN, Want.ALL)
    assert result.flags.dtype == np.uint8 and result.flags.tolist() == whole.flags.tolist()
    for bit, name, shape in ((1, "quat", (4,)), (2, "matrix", (3, 3)), (4, "rpy", (3,))):
        column = getattr(result, name)
        if want & bit:
            assert (column.shape, column.dtype, column.flags.c_contiguous) == (
                (count, *shape),
                np.float32,
                True,
            )
            assert_allclose(column, getattr(whole, name), atol=BOUND)
        else:
            assert column is NOT_WANTED


@pytest.mark.parametrize("count", [1, 7])
@pytest.mark.parametrize("dtype", ["<f8", ">f8", ">f4", "f2", np.longdouble])
def test_unaligned_read_only_views(device, dtype, count):
    records = np.zeros(count, [("before", "u1"), ("quat", dtype, 4), ("after", "u2")])
    records["quat"] = random_quats(count)
    records.flags.writeable = False
    expected = Rotation.from_quat(records["quat"].astype(float)).as_matrix()
    assert_allclose(device.process(records["quat"], PLAIN, Want.MATRIX).matrix, expected, atol=BOUND)


def test_threads_keep_their_own_results(device):
    batches = [random_quats(count, count) for count in (1, 2, 333, 334, 5000, 70_000)] * 4
    with ThreadPoolExecutor(6) as pool:
        results = list(
            pool.map(lambda quats: device.process(quats, PLAIN, 1 + 2 * (len(quats) % 2)), batches)
        )
    for quats, result in zip(batches, results, strict=True):
        assert np.abs(result.quat - quats).max() < BOUND
