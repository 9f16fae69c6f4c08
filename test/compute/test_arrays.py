"""The public array functions, as users call them."""

import subprocess
import sys

import numpy as np
import pytest
import transforms3d
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation, Slerp
from support.rotations import BOUND, quat_of, random_quats

import quat_gpu_node as qg

pytestmark = pytest.mark.filterwarnings("error")
QUAT = [0.038135, 0.189308, 0.239298, 0.951549]
IDENTITY = (0, 0, 0, 1)
TABLES = ["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"]
BOUNDS = {np.float32: BOUND, np.float64: 1e-14}
CALLS = [
    (qg.compose, (QUAT, IDENTITY), (4,)),
    (qg.matrix_from_quat, (QUAT,), (3, 3)),
    (qg.rpy_from_quat, (QUAT,), (3,)),
    (qg.rpy_from_matrix, (Rotation.from_quat(QUAT).as_matrix(),), (3,)),
    (qg.quat_from_matrix, (Rotation.from_quat(QUAT).as_matrix(),), (4,)),
    (qg.quat_from_rpy, ([0.1, -0.2, 3],), (4,)),
    (qg.inverse, (QUAT,), (4,)),
    (qg.angle_between, (QUAT, IDENTITY), ()),
    (qg.rotate, (QUAT, np.array([1, 2, 3], np.float32)), (3,)),
    (qg.nlerp, (QUAT, IDENTITY, 0.25), (4,)),
    (qg.slerp, (QUAT, IDENTITY, 0.25), (4,)),
]


@pytest.fixture(params=["auto", "cpu"])
def on(request):
    return {"device": request.param}


def assert_same_rotations(quats, truth, bound=BOUND):
    assert np.max((Rotation.from_quat(quats.astype(float)).inv() * truth).magnitude()) < bound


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
@pytest.mark.parametrize("leading", [(0,), (1,), (5000,), (2, 3), (3, 0, 2)], ids=str)
def test_one_goes_with_many(on, function, arguments, shape, leading):
    single = function(*arguments, **on)
    assert (single.shape, single.dtype) == (shape, np.float32)
    for place, value in enumerate(arguments):
        values = np.broadcast_to(value, leading + np.shape(value)).copy()
        many = function(*arguments[:place], values, *arguments[place + 1 :], **on)
        assert (many.shape, many.dtype) == ((*leading, *shape), np.float32)
        assert_allclose(many, np.broadcast_to(single, many.shape), atol=BOUND)


def test_leading_axes_broadcast(on):
    a, b, t = random_quats(6, 1).reshape(2, 1, 3, 4), random_quats(5, 2)[:, None], np.array([0.2, 0.5, 0.9])
    blends, result = qg.slerp(a, b, t, **on), qg.process(a, post=b, **on)
    assert (blends.shape, result.matrix.shape, result.flags.shape) == (
        (2, 5, 3, 4),
        (2, 5, 3, 3, 3),
        (2, 5, 3),
    )
    for i, j, k in np.ndindex(2, 5, 3):
        start, end = Rotation.from_quat(a[i, 0, k]), Rotation.from_quat(b[j, 0])
        assert_allclose(result.matrix[i, j, k], (start * end).as_matrix(), atol=BOUND)
        assert_same_rotations(blends[i, j, k], Slerp([0, 1], Rotation.concatenate([start, end]))(t[k]))
    assert qg.rpy_from_quat([], **on).shape == (0, 3)


@pytest.mark.parametrize("dtype", BOUNDS)
def test_every_function_agrees_with_scipy(on, dtype):
    a, b, t = random_quats(5001, 1), random_quats(5001, 2), np.linspace(-1, 2, 5001)
    b[:100] = a[:100] + np.geomspace(1e-14, 0.1, 100)[:, None]
    b[100:110] = -a[100:110]
    first, second = Rotation.from_quat(a), Rotation.from_quat(b)
    keywords, bound = on | {"dtype": dtype}, BOUNDS[dtype]
    a = a * np.geomspace(1e-300, 1e300, len(a))[:, None]
    turn = Rotation.from_rotvec((first.inv() * second).as_rotvec() * t[:, None])
    assert_same_rotations(qg.slerp(a, b, t, **keywords), first * turn, bound)
    assert_same_rotations(
        qg.nlerp(a, b, 0.5, **keywords), Rotation.from_quat(qg.slerp(a, b, 0.5, dtype=float)), bound
    )
    for ours, right in [
        (qg.compose(a, b, **keywords), (first * second).as_quat()),
        (qg.compose(a, b[0], **keywords), (first * second[0]).as_quat()),
        (qg.inverse(a, **keywords), first.as_quat() * [-1, -1, -1, 1]),
        (qg.matrix_from_quat(a, **keywords), first.as_matrix()),
        (qg.quat_from_matrix(first.as_matrix(), **keywords), first.as_quat() * np.sign(a[:, 3:])),
        (qg.angle_between(a, b, **keywords), (first.inv() * second).magnitude()),
        (qg.rotate(a, b[:, :3], **keywords), first.apply(b[:, :3])),
        (qg.rotate(a[0], b[:, :3], **keywords), first[0].apply(b[:, :3])),
    ]:
        assert ours.dtype == dtype
        assert_allclose(ours, right, rtol=0, atol=bound)
    assert qg.open_device(on["device"], dtype=dtype).notes == qg.open_device(on["device"]).notes


@pytest.mark.parametrize(
    ("axes", "dtype"),
    [(axes, np.float32) for axes in transforms3d.euler._AXES2TUPLE]
    + [(axes, np.float64) for axes in ("sxyz", "ryxz", "rzxz", "szyz")],
)
def test_every_sequence_agrees_with_transforms3d(on, axes, dtype):
    """Its angles are in the sequence's order. Ours are by axis, unless one is repeated."""
    keywords, repeated = on | {"euler": axes, "dtype": dtype}, axes[1] == axes[3]
    columns = [0, 1, 2] if repeated else [axes[1:].index(axis) for axis in "xyz"]
    angles = np.random.default_rng(0).uniform(-3, 3, (80, 3))
    from_pole = np.append(np.geomspace(1e-16, 1.5, 76), [0] * 4)
    angles[:, 1] = (np.pi / 2 - from_pole) * np.resize([1, -1], 80) + np.pi / 2 * repeated
    truth = Rotation.from_quat([np.roll(transforms3d.euler.euler2quat(*row, axes), -1) for row in angles])
    assert_same_rotations(qg.quat_from_rpy(angles[:, columns], **keywords), truth, BOUNDS[dtype])
    for found in (qg.rpy_from_quat(truth, **keywords), qg.rpy_from_matrix(truth, **keywords)):
        assert_allclose(
            found[from_pole > 0.3], angles[from_pole > 0.3][:, columns], rtol=0, atol=BOUNDS[dtype]
        )
        rebuilt = [transforms3d.euler.euler2mat(*row, axes) for row in found[:, np.argsort(columns)].tolist()]
        assert_allclose(rebuilt, truth.as_matrix(), rtol=0, atol=BOUNDS[dtype])


def test_unwrapped_angles_lose_nothing(on):
    angles = np.random.default_rng(0).uniform(-1, 1, (300, 3)) * np.geomspace(1, 1e6, 300)[:, None]
    for given in (angles, angles.astype(np.float32), angles[:10]):
        truth = Rotation.from_euler("xyz", given.astype(float))
        assert_allclose(qg.quat_from_rpy(given, **on), truth.as_quat(), atol=BOUND)


def test_degrees(on):
    keywords = on | {"degrees": True}
    assert_allclose(qg.quat_from_rpy([10, 20, 30], **keywords), QUAT, atol=BOUND)
    assert_allclose(qg.process(QUAT, **keywords).rpy, (10, 20, 30), atol=1e-3)
    assert_allclose(qg.angle_between(quat_of(0, 0, 170), quat_of(0, 0, -170), **keywords), 20, atol=1e-4)
    for dtype in BOUNDS:
        limits = qg.rpy_from_quat([[0, 0, 1, 0], [0, 1, 0, 1]], dtype=dtype, **keywords)
        assert (limits.dtype, np.abs(limits).max(axis=0).tolist()) == (dtype, pytest.approx([0, 90, 180]))
        assert (np.abs(limits) <= [0, 90, 180]).all()


@pytest.mark.parametrize(("function", "arguments", "shape"), [*CALLS, (qg.mean, ([QUAT, IDENTITY],), (4,))])
def test_order_holds_for_arguments_and_results(function, arguments, shape):
    def w_first(value):
        return np.roll(value, 1, axis=-1) if np.shape(value)[-1:] == (4,) else value

    assert_array_equal(function(*map(w_first, arguments), order="wxyz"), w_first(function(*arguments)))


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize(("function", "arguments", "shape"), CALLS)
def test_an_invalid_row_spoils_only_itself(on, function, arguments, shape, dtype):
    for place, value in enumerate(arguments):
        values = np.array([value] * 3, float)
        values.reshape(3, -1)[:2, -1] = np.nan, -np.inf
        result = function(*arguments[:place], values, *arguments[place + 1 :], dtype=dtype, **on)
        assert np.isnan(result[:2]).all()
        assert_allclose(result[2], function(*arguments), atol=BOUND)


def test_rotate_keeps_the_precision_of_its_vectors(on):
    utm = [691_234.567, 5_336_789.012, 519.3]
    truth = Rotation.from_quat(QUAT).apply(utm)
    for given in (utm, np.array([utm] * 5000)):
        assert np.abs(qg.rotate(np.array(QUAT), given, **on) - truth).max() < 1e-8
    kinds = {"f2": "f4", "f4": "f4", "i2": "f4", "i4": "f8", "f8": "f8"}
    assert {kind: qg.rotate(QUAT, np.ones(3, kind), **on).dtype for kind in kinds} == kinds
    assert qg.rotate(QUAT, utm, dtype=np.float32, **on).dtype == np.float32


def test_a_float64_result_may_have_any_bits():
    """A dispatch is known to have run by a word of its result, which no number may look like."""
    value = np.array([0x3FF00000FFFFFFFF], np.uint64).view(float)[0]
    assert qg.rotate(IDENTITY, [value, 0, 0], device="software")[0] == value


def test_mean_agrees_with_scipy():
    rng = np.random.default_rng(0)
    quats, weights = QUAT + rng.normal(0, 0.3, (9000, 4)), rng.random(9000)
    scaled = quats * np.geomspace(1e-300, 1e300, 9000)[:, None] * rng.choice([-1, 1], (9000, 1))
    for given in (quats, scaled):
        assert_same_rotations(qg.mean(given), Rotation.from_quat(quats).mean())
        assert_same_rotations(
            qg.mean(given, weights * 1e307, dtype=float), Rotation.from_quat(quats).mean(weights), 1e-14
        )
    assert_allclose(qg.mean([quat_of(0, 0, 170), quat_of(0, 0, -150)]), quat_of(0, 0, -170), atol=BOUND)
    assert_allclose(qg.mean(-np.array(QUAT)), QUAT, atol=BOUND)


def test_mean_along_axes():
    quats = QUAT + np.random.default_rng(0).normal(0, 0.3, (2, 3, 5, 4))
    weights = np.array([[1], [2], [7]])
    by_second, by_outer = qg.mean(quats, weights, axis=1), qg.mean(quats, axis=(0, -1))
    assert (by_second.shape, by_outer.shape, qg.mean(quats).shape) == ((2, 5, 4), (3, 4), (4,))
    assert_same_rotations(by_second[1, 3], Rotation.from_quat(quats[1, :, 3]).mean(weights[:, 0]))
    assert_same_rotations(by_outer[2], Rotation.from_quat(quats[:, 2].reshape(-1, 4)).mean())
    assert qg.mean(quats[:0], axis=1).shape == (0, 5, 4)


def test_a_mean_that_does_not_exist_is_nan():
    groups = [[QUAT, QUAT], [QUAT, [0, 0, 0, 0]], [QUAT, [np.nan] * 4], [IDENTITY, [0, 0, 1, 0]]]
    assert np.isnan(qg.mean(groups, axis=1)).all(axis=1).tolist() == [False, True, True, True]
    assert_allclose(qg.mean(groups, np.array([True, False]), axis=1), np.array(groups)[:, 0], atol=BOUND)
    for arguments in (([],), ([QUAT], [0]), ([QUAT, QUAT], [1, np.nan])):
        assert np.isnan(qg.mean(*arguments)).all()


def test_scipy_rotations_are_arguments():
    rotations = Rotation.from_quat(random_quats(3))
    assert_allclose(qg.matrix_from_quat(rotations, order="wxyz"), rotations.as_matrix(), atol=BOUND)
    assert_allclose(qg.rotate(rotations[0], [1, 2, 3]), rotations[0].apply([1, 2, 3]))
    assert_allclose(qg.angle_between(list(rotations), IDENTITY), rotations.magnitude(), atol=BOUND)


def table_of(kind, columns):
    if kind == "structured":
        return np.rec.fromarrays(list(columns.values()), names=list(columns))
    module, name = kind.split(".")
    return getattr(pytest.importorskip(module), name)(columns)


@pytest.mark.parametrize("kind", [*TABLES, "pyarrow.record_batch", "structured", "builtins.dict"])
def test_tables_are_read_by_name(kind):
    def of(names, *rows):
        return table_of(kind, dict(zip(names.split(","), np.array(rows, float).T.copy(), strict=True)))

    assert qg.rpy_from_quat(of("qw,qx,qy,qz", [1, 0, 0, 0])).tolist() == [[0, 0, 0]]
    x, y, z, w = QUAT
    pose = of("t,x,y,z,orientation.w,orientation.x,orientation.y,orientation.z", [9, 1, 2, 3, w, x, y, z])
    assert_allclose(qg.rotate(pose, pose), Rotation.from_quat([QUAT]).apply([1, 2, 3]))
    assert_allclose(qg.inverse(of("X,Y,Z,W", QUAT), order="wxyz"), [[w, -x, -y, -z]], atol=BOUND)
    assert_allclose(
        qg.rpy_from_quat(of("x,y,z,s,q0,q1,q2,q3", [6, 7, 8, 9, w, x, y, z]), order="wxyz"),
        [np.radians([10, 20, 30])],
        atol=1e-5,
    )
    assert_allclose(qg.rotate(IDENTITY, of("east,north,up", [1, 2, 3])), [[1, 2, 3]])
    cells = ",".join(f"r{row}{column}" for column in range(3) for row in range(3))
    assert_allclose(
        qg.quat_from_matrix(of(cells, Rotation.from_quat(QUAT).as_matrix().T.ravel())), [QUAT], atol=BOUND
    )
    for angles, keywords in [
        (of("yaw_deg,pitch_deg,roll_deg", [30, 20, 10]), {}),
        (of("Yaw Z (°),Pitch Y (°),Roll X (°)", [30, 20, 10]), {"degrees": True}),
        (of("roll_rad,pitch_rad,yaw_rad", np.radians([10, 20, 30])), {"degrees": True}),
        (of("roll_rate,pitch_rate,yaw_rate,roll,pitch,yaw", [0, 0, 0, 10, 20, 30]), {"degrees": True}),
        (of("euler3,euler1,euler2", Rotation.from_quat(QUAT).as_euler("ZXZ")[[2, 0, 1]]), {"euler": "ZXZ"}),
    ]:
        assert_same_rotations(qg.quat_from_rpy(angles, **keywords), Rotation.from_quat(QUAT), 1e-5)


def test_missing_cells_and_single_rows_of_tables():
    columns = {"name": ["a", "b"], "qw": [1, None], "qx": [0, 0], "qy": [0, 0], "qz": [0, 1]}
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(columns)
    for table in (frame.convert_dtypes(), *(table_of(kind, columns) for kind in TABLES)):
        assert qg.process(table).flags.tolist() == [0, qg.Flag.INVALID]
    unnamed = pd.DataFrame([IDENTITY, (0, 0, None, 1)]).convert_dtypes()
    assert qg.process(unnamed).flags.tolist() == [0, qg.Flag.INVALID]
    rows = frame.iloc[0], frame.to_records()[0], frame.to_dict("records")[0], next(frame.itertuples())
    for row in (*rows, pd.Series(IDENTITY)):
        assert qg.rpy_from_quat(row).tolist() == [0, 0, 0]
        assert qg.rpy_from_quat([row, row]).tolist() == [[0, 0, 0]] * 2
    assert qg.rpy_from_quat(pd.DataFrame([IDENTITY])).tolist() == [[0, 0, 0]]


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
        ({"unwrap": True}, "take order, degrees, euler, dtype, device, .*, not unwrap"),
        ({"order": "zyxw"}, "order must be"),
        ({"euler": "ZZX"}, "euler must be"),
        ({"dtype": np.float16}, "dtype must be np.float32 or np.float64"),
        ({"dtype": "real"}, "dtype must be np.float32 or np.float64, not 'real'"),
    ],
)
def test_bad_keywords(keywords, message):
    qg.rpy_from_quat(QUAT, snap_at_lock=True)
    with pytest.raises(qg.SettingsError, match=message):
        qg.rpy_from_quat(QUAT, **keywords)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (qg.rpy_from_quat, ([1, 2, 3],), "q must have shape (..., 4), not (3,)"),
        (qg.rpy_from_quat, (np.ones((4, 9)),), "not (4, 9); transpose it"),
        (qg.rpy_from_quat, (None,), "q must hold real numbers, not NoneType"),
        (qg.rpy_from_quat, (np.array(["x", "y", "z", "w"]),), "q must hold real numbers"),
        (qg.rpy_from_quat, (np.ones(4, complex),), "not complex128"),
        (
            qg.rpy_from_matrix,
            (np.eye(4),),
            "not (4, 4); the rotation of a homogeneous matrix is m[..., :3, :3]",
        ),
        (qg.process, (np.ones((5, 4)), None, np.ones((3, 4))), "post has the leading shape (3,), which"),
        (qg.mean, ([QUAT], None, 1), "axis 1 is not an axis of the leading shape (1,)"),
        (qg.inverse, ([dict.fromkeys("xyzw", 1), QUAT],), "the rows of q differ in their names"),
        (qg.mean, ([QUAT], [-1]), "weights must not be negative"),
        (qg.quat_from_rpy, (Rotation.identity(),), "rpy must hold real numbers, not a Rotation"),
        (
            qg.inverse,
            ({f"q{n}": 1 for n in range(4)},),
            "which of the columns ['q0', 'q1', 'q2', 'q3'] of q is w",
        ),
        (qg.inverse, ({"qx": 0, "qy": 0, "qz": 0},), "q has no columns for a quaternion"),
        (
            qg.inverse,
            ({"qx": 0, "qy": 0, "qz": 0, "qw": "1"},),
            "the column 'qw' of q must hold real numbers",
        ),
        (qg.inverse, ({"qx": 0, "qy": 0, "qz": 0, "qw": [1, 1]},), "the columns of q differ in shape"),
        (
            qg.quat_from_rpy,
            ({"heading": 0, "pitch": 0, "roll": 0},),
            "no columns for the angles roll, pitch, yaw",
        ),
        (
            qg.rotate,
            (QUAT, {a + b: 0 for a in "ag" for b in "xyz"}),
            "only ['ax', 'ay', 'az'] or ['gx', 'gy', 'gz']",
        ),
        (qg.rotate, (QUAT, QUAT), "vectors must have shape (..., 3), not (4,)"),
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
