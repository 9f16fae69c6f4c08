"""The public array functions, as users call them."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from support.rotations import BOUND, quat_of, random_quats

import quat_gpu_node as qg

pytestmark = pytest.mark.filterwarnings("error")
QUAT = [0.038135, 0.189308, 0.239298, 0.951549]
IDENTITY = (0, 0, 0, 1)
CALLS = [
    (qg.compose, (QUAT, IDENTITY), (4,)),
    (qg.matrix_from_quat, (QUAT,), (3, 3)),
    (qg.rpy_from_quat, (QUAT,), (3,)),
    (qg.rpy_from_matrix, (Rotation.from_quat(QUAT).as_matrix(),), (3,)),
    (qg.rotate, (QUAT, [1, 2, 3]), (3,)),
    (qg.nlerp, (QUAT, IDENTITY, 0.25), (4,)),
    (qg.slerp, (QUAT, IDENTITY, 0.25), (4,)),
]


@pytest.fixture(params=[{}, {"device": "cpu"}], ids=["auto", "cpu"])
def on(request):
    return request.param


def test_known_answers(on):
    assert_allclose(np.degrees(qg.rpy_from_quat(QUAT, **on)), (10, 20, 30), atol=0.01)
    scaled = qg.matrix_from_quat(QUAT, **on) * [2, 0.5, 7]
    assert_allclose(np.degrees(qg.rpy_from_matrix(scaled, **on)), (10, 20, 30), atol=0.01)
    assert_allclose(qg.rotate(quat_of(0, 0, 90), (1, 2, 3), **on), (-2, 1, 3), atol=BOUND)
    assert_allclose(qg.slerp(IDENTITY, quat_of(0, 0, 120), 0.25, **on), quat_of(0, 0, 30), atol=BOUND)
    assert_allclose(qg.nlerp(IDENTITY, -quat_of(0, 0, 120), 0.5, **on), quat_of(0, 0, 60), atol=BOUND)
    counts = qg.process(np.array([1000, -2000, 3000, 15000], np.int16), **on)
    assert_allclose(np.degrees(counts.rpy), (4.4944, -16.0306, 21.9867), atol=0.01)
    assert (counts.quat.shape, counts.matrix.shape, qg.Flag(int(counts.flags))) == (
        (4,),
        (3, 3),
        qg.Flag.NOT_UNIT,
    )


@pytest.mark.parametrize(("function", "arguments", "shape"), CALLS)
@pytest.mark.parametrize("count", [0, 1, 3, 5000])
def test_one_goes_with_many(on, function, arguments, shape, count):
    single = function(*arguments, **on)
    assert (single.shape, single.dtype) == (shape, np.float32)
    for place, value in enumerate(arguments):
        many = function(*arguments[:place], [value] * count, *arguments[place + 1 :], **on)
        assert (many.shape, many.dtype) == ((count, *shape), np.float32)
        assert_allclose(many, np.broadcast_to(single, many.shape), atol=BOUND)


@pytest.mark.parametrize("shapes", range(8))
def test_process_composes_in_order(on, shapes):
    q, pre, post = (random_quats(9, bit)[slice(None) if shapes >> bit & 1 else 0] for bit in range(3))
    truth = Rotation.from_quat(pre) * Rotation.from_quat(q) * Rotation.from_quat(post)
    assert_allclose(qg.process(q, 2 * pre, 1e200 * post, **on).matrix, truth.as_matrix(), atol=BOUND)
    assert_allclose(qg.compose(qg.compose(pre, q, **on), post, **on), truth.as_quat(), atol=BOUND)


def test_an_invalid_fixed_rotation_spoils_every_row(on):
    result = qg.process(random_quats(3), post=[0, 0, np.nan, 1], **on)
    assert result.flags.tolist() == [qg.Flag.INVALID] * 3 and np.isnan(result.rpy).all()


def test_strides_and_untouched_inputs(on):
    quats = random_quats(10_000) * 3
    expected = qg.rpy_from_quat(quats.copy(), **on)
    wide = np.hstack([quats, quats])
    for view in (np.asfortranarray(quats), wide[:, 4:], quats[::-1].copy()[::-1], quats.tolist(), quats):
        assert_array_equal(qg.rpy_from_quat(view, **on), expected)
    assert_array_equal(quats, wide[:, :4])


def test_masked_values_are_invalid():
    quats = np.ma.masked_equal([QUAT, [0, 0, -999, 1]], -999)
    assert qg.process(quats).flags.tolist() == [0, qg.Flag.INVALID]


def test_strict_numpy_error_settings_do_not_matter(on):
    with np.errstate(all="raise"):
        for quats in ([0, 1e-200, 0, 1], [[0, 1e-200, 0, 1], [0, 0, 0, 1e300]]):
            assert_allclose(qg.process(quats, [0, 0, 1e-60, 1], **on).rpy, 0, atol=BOUND)


def test_settings_as_keywords(on):
    near_pole = quat_of(20, 89.9, 50)
    assert_allclose(
        np.degrees(qg.rpy_from_quat(near_pole, snap_at_lock=True, **on)), (-30, 89.9, 0), atol=0.01
    )
    assert qg.process(QUAT, near_lock_deg=15, **on).flags == qg.Flag.NEAR_LOCK
    assert qg.process(near_pole, lock_threshold=1, near_lock_deg=90, **on).flags == 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"snap_at_lok": True}, "did you mean snap_at_lock"),
        ({"snap_at_lock": 1}, "must be true or false"),
        ({"near_lock_deg": [80]}, "a number from 0 to 90"),
        ({"device": "cuda"}, "device must be auto, gpu"),
        ({"order": "wxyz"}, "take device, snap_at_lock, lock_threshold, near_lock_deg, not order"),
    ],
)
def test_bad_keywords(keywords, message):
    qg.rpy_from_quat(QUAT, snap_at_lock=True)
    with pytest.raises(qg.SettingsError, match=message):
        qg.rpy_from_quat(QUAT, **keywords)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (qg.rpy_from_quat, ([1, 2, 3],), "q must have shape (4,) or (N, 4), not (3,)"),
        (qg.rpy_from_quat, (np.ones((4, 9)),), "not (4, 9); transpose it"),
        (qg.rpy_from_quat, (np.ones((2, 5, 4)),), "not (2, 5, 4)"),
        (qg.rpy_from_quat, (None,), "q must hold real numbers, not NoneType"),
        (qg.rpy_from_quat, (np.array(["x", "y", "z", "w"]),), "q must hold real numbers"),
        (qg.rpy_from_quat, (np.ones(4, complex),), "not complex128"),
        (qg.rpy_from_matrix, (np.eye(4),), "m must have shape (3, 3) or (N, 3, 3), not (4, 4)"),
        (qg.process, (np.ones((5, 4)), None, np.ones((3, 4))), "post has 3 rows, which do not go with the 5"),
        (qg.nlerp, (QUAT, QUAT, np.ones((2, 1))), "t must have shape () or (N,), not (2, 1)"),
        (qg.rotate, (QUAT, QUAT), "vectors must have shape (3,) or (N, 3), not (4,)"),
    ],
)
def test_bad_arrays_are_named(function, arguments, message):
    with pytest.raises(qg.InputError) as caught:
        function(*arguments)
    assert message in str(caught.value)


def test_ragged_rows_are_named():
    with pytest.raises(qg.InputError, match="q must"):
        qg.rpy_from_quat([QUAT, QUAT[:3]])


def test_imports_are_lazy():
    script = """
import sys, quat_gpu_node as qg
assert "numpy" not in sys.modules and "process" in dir(qg) and not hasattr(qg, "absent")
qg.process([0, 0, 0, 1])
assert not {"scipy", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
