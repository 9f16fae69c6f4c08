from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.messages import IMU, PATH, TF, imu, path, tf
from support.piping import MS, Rig, degrees, turn
from support.rotations import quat_of

from quat_gpu_node.pipeline.continuity import Unwrapper
from quat_gpu_node.settings import from_keywords


def yawed(yaw, stamp_ms=1):
    return imu(tuple(quat_of(0, 0, yaw)), stamp_ms * MS)


def test_unwrapping_holds_across_batches_and_invalid_samples():
    rig = Rig({"/imu": IMU}, unwrap=True)
    batches = [
        *rig.send("/imu", [yawed(179.5)]),
        *rig.send("/imu", [imu((0, 0, 0, 0))]),
        *rig.send("/imu", [yawed(-179.5)]),
    ]
    np.testing.assert_allclose(degrees(batches)[:, 2], [179.5, np.nan, 180.5], atol=1e-4)


def test_unwrapping_starts_afresh_when_time_jumps_back_but_not_for_jitter():
    loop = [yawed(170, 1000), yawed(-170, 2000), yawed(-160, 1990)]
    batches = Rig({"/imu": IMU}, unwrap=True).send("/imu", [*loop, yawed(-150, 1000), *loop[:2]])
    np.testing.assert_allclose(degrees(batches)[:, 2], [170, 190, 200, -150, -190, -170], atol=1e-4)


def test_unwrapping_is_exact_after_a_million_turns():
    rpy = np.zeros((300_000, 3), np.float32)
    rpy[:, 2] = np.tile([0.5, 2.5, -1.5], 100_000)
    unwrapper = Unwrapper()
    for _ in range(10):
        last = unwrapper.apply(rpy, np.ones(len(rpy), np.int64))
    assert last[-1, 2] == -1.5 + 1_000_000 * 2 * np.pi


def test_each_frame_pair_and_each_path_is_its_own_sequence():
    pairs = [
        tf([("a", "b", tuple(quat_of(0, 0, yaw))), ("a", "c", tuple(quat_of(0, 0, -yaw)))])
        for yaw in (170, 190)
    ]
    np.testing.assert_allclose(
        degrees(Rig({"/tf": TF}, unwrap=True).send("/tf", pairs))[:, 2], [170, -170, 190, -190], atol=1e-4
    )
    plan = path([(tuple(quat_of(0, 0, yaw)), 0, "map") for yaw in (170, 290, 410)])
    batches = Rig({"/plan": PATH}, unwrap=True).send("/plan", [plan, plan])
    np.testing.assert_allclose(degrees(batches)[:, 2], [170, 290, 410] * 2, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_results_are_continuous_wherever_batches_are_cut(seed):
    rng = np.random.default_rng(seed)
    truth = np.cumsum(rng.normal(0.3, 0.3, (400, 3)), axis=0) * [1, 0, -1]
    quats = Rotation.from_euler("xyz", truth).as_quat() * rng.choice([-1, 1], (400, 1))
    invalid = rng.random(400) < 0.05
    quats[invalid] = 0
    sent = [imu(tuple(quat), (place + 1) * MS) for place, quat in enumerate(quats)]

    def results(edges, **settings):
        rig = Rig({"/imu": IMU}, unwrap=True, **settings)
        batches = [batch for start, end in pairwise(edges) for batch in rig.send("/imu", sent[start:end])]
        return [np.concatenate([getattr(b.result, name) for b in batches]) for name in ("rpy", "quat")]

    rpy, quat = results([0, 400])
    np.testing.assert_allclose(rpy[~invalid], truth[~invalid], atol=2e-6)
    assert (np.einsum("ij,ij->i", quat[~invalid][1:], quat[~invalid][:-1]) > 0).all()
    settings = {"zero": "attitude", "mount_rpy_deg": [10, 20, 30], "convention": "ned_frd"}
    for edges in (range(401), [0, *np.unique(rng.integers(1, 400, 30)), 400]):
        for cut, whole in zip(results(edges, **settings), results([0, 400], **settings), strict=True):
            np.testing.assert_array_equal(cut, whole)


@pytest.mark.parametrize(("what", "first"), [("heading", (10, 20, 0)), ("attitude", (0, 0, 0))])
def test_zero_takes_the_first_valid_sample(what, first):
    start = turn(10, 20, 30)
    sent = [imu(marker=-1.0), imu(tuple(start.as_quat())), imu(tuple((start * turn(5, 0, 0)).as_quat()))]
    batches = Rig({"/imu": IMU}, zero=what).send("/imu", sent)
    np.testing.assert_allclose(degrees(batches)[1:], [first, np.add(first, (5, 0, 0))], atol=1e-4)


@pytest.mark.parametrize("what", ["heading", "attitude"])
def test_the_setting_that_zeroing_gives_does_the_same(what):
    rig, sent = Rig({"/imu": IMU}, world_rpy_deg=[3, 2, 1]), [imu(tuple(quat_of(10, 20, 30))), yawed(77)]
    rig.send("/imu", [yawed(5), sent[0], imu((0, 0, 0, 0))])
    same = rig.pipeline.zero(what)["/imu"][None]
    zeroed = degrees(rig.send("/imu", sent))
    assert zeroed[0, 2] == pytest.approx(0, abs=1e-4)
    rig.pipeline.change(from_keywords({"topics": ["/imu"], "world_rpy_deg": same}))
    np.testing.assert_allclose(degrees(rig.send("/imu", sent)), zeroed, atol=1e-4)


def test_the_longest_idle_frame_pairs_are_forgotten(monkeypatch):
    monkeypatch.setattr("quat_gpu_node.pipeline.topic_zero.MAX_STREAMS", 2)
    rig, yaws = Rig({"/tf": TF}, unwrap=True), []
    for child, yaw in (("a", 170), ("b", 170), ("a", 175), ("c", 0), ("a", 190), ("b", 190)):
        yaws.append(degrees(rig.send("/tf", [tf([("map", child, tuple(quat_of(0, 0, yaw)))])]))[0, 2])
    np.testing.assert_allclose(yaws[-2:], [190, -170], atol=1e-4)
