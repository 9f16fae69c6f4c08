"""The solver, on motions whose answers are known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import pairs
from support.aligning import MOUNT, WORLD, as_sensed, noisy, swaying
from support.recordings import shared_recording

from quat_gpu_node import InputError, open_device
from quat_gpu_node.alignment.refine import MOUNT as OF_MOUNT
from quat_gpu_node.alignment.refine import SHIFT
from quat_gpu_node.alignment.refine import WORLD as OF_WORLD
from quat_gpu_node.alignment.solve import solve
from quat_gpu_node.alignment.stream import Stream, integrated

pytestmark = pytest.mark.filterwarnings("error")
UPRIGHT = {"mount": Rotation.identity(), "world": Rotation.identity()}


def views(motion, seed=0, *, offset=0.1234, noise=0.5, rates=(100, 60), seconds=60, **rotations):
    """The sensor's times and quaternions, and the reference's."""
    rng = np.random.default_rng(seed)
    own, other = (np.arange(0, seconds, 1 / rate) for rate in rates)
    sensed = noisy(as_sensed(motion(own + offset), **rotations), noise, rng)
    return own, sensed.as_quat(), other, noisy(motion(other), noise, rng).as_quat()


def stream(name, time, quat):
    return Stream(name, open_device("auto"), 0, time, quat.astype(np.float32), 0.5)


def solved(own, quat, other, other_quat):
    return solve(stream("/a", own, quat), stream("/b", other, other_quat))


def degrees(found, truth):
    return np.degrees((found * truth.inv()).magnitude())


def test_the_results_are_accurate_and_their_bounds_cover_the_truth():
    covered, trials = 0, 15
    for seed in range(trials):
        rng = np.random.default_rng(seed + 100)
        mount, world = (Rotation.from_quat(rng.normal(size=4)) for _ in range(2))
        offset, rates = rng.uniform(-5, 5), [(100, 100), (200, 50), (30, 100)][seed % 3]
        result = solved(*views(swaying(seed), seed, offset=offset, rates=rates, mount=mount, world=world))
        found = result.estimate
        assert result.unobservable == []
        assert max(degrees(found.mount, mount), degrees(found.world, world)) < 0.1
        assert found.shift == pytest.approx(offset, abs=0.002)
        assert np.degrees(found.bounds[OF_MOUNT]).max() < 0.2
        covered += (
            (abs((found.mount * mount.inv()).as_rotvec()) < found.bounds[OF_MOUNT]).all()
            and (abs((found.world * world.inv()).as_rotvec()) < found.bounds[OF_WORLD]).all()
            and abs(found.shift - offset) < found.bounds[SHIFT][0]
        )
    assert covered >= 0.9 * trials


@pytest.mark.parametrize("drift_deg_per_s", [0, 0.05, 2])
def test_gaps_outliers_and_heading_drift_spoil_neither_mount_nor_offset(drift_deg_per_s):
    own, quat, other, other_quat = views(swaying(1))
    drift = Rotation.from_rotvec(np.radians(drift_deg_per_s) * own[:, None] * [0, 0, 1])
    quat, rng = (drift * Rotation.from_quat(quat)).as_quat(), np.random.default_rng(0)
    wild = (rng.random(len(own)) < 0.05) | (abs(own - 50) < 0.5)
    quat[wild] = Rotation.from_quat(rng.normal(size=(wild.sum(), 4))).as_quat()
    kept, other_kept = abs(own - 20) > 3, abs(other - 35) > 2
    found = solved(own[kept], quat[kept], other[other_kept], other_quat[other_kept]).estimate
    assert degrees(found.mount, MOUNT) < 0.15
    assert found.shift == pytest.approx(0.1234, abs=0.002)
    assert drift_deg_per_s or degrees(found.world, WORLD) < 0.1


@pytest.mark.parametrize("faulty", [0, 2])
def test_a_tracker_that_gives_the_identity_when_lost_does_not_spoil_the_offset(faulty):
    both = views(swaying(1))
    both[faulty + 1][both[faulty] % 5 < 0.15] = (0, 0, 0, 1)
    found = solved(*both).estimate
    assert abs(found.shift - 0.1234) < found.bounds[SHIFT][0] < 0.002
    assert degrees(found.mount, MOUNT) < 0.1


def test_a_drive_with_few_turns_survives_bursts_of_outliers():
    own, quat, *reference = views(pairs.drive(np.random.default_rng([9, 10])), rates=(20, 20), noise=0.2)
    quat[own % 5 < 0.15] = (0, 0, 0, 1)
    assert solved(own, quat, *reference).estimate.shift == pytest.approx(0.1234, abs=0.05)


def test_a_stuck_sensor_is_not_taken_for_a_body_at_rest():
    one_turn = views(lambda t: Rotation.from_rotvec(np.clip(t - 30, 0, 3)[:, None] * [0, 0, 0.5]))
    with pytest.raises(InputError, match="do not show the same motion"):
        solved(*views(swaying(0, (0, 0, 0)), 1)[:2], *one_turn[2:])


@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_ground_robot_reveals_roll_and_pitch_but_not_yaw(noise):
    result = solved(*views(swaying(2, (0, 0, 0.8)), noise=noise))
    assert result.unobservable == ["mount_yaw"]
    roll, pitch, yaw = result.estimate.mount.as_euler("xyz", degrees=True)
    assert (roll, pitch) == pytest.approx((85, -20), abs=0.1)
    assert yaw == pytest.approx(0, abs=1e-6)
    assert result.estimate.shift == pytest.approx(0.1234, abs=0.002)


@pytest.mark.parametrize("noise", [0, 0.5])
def test_rest_reveals_nothing_and_a_steady_spin_no_offset(noise):
    rest = solved(*views(swaying(0, (0, 0, 0)), noise=noise))
    assert rest.unobservable == ["mount_roll", "mount_pitch", "mount_yaw", "time_offset"]
    assert (rest.estimate.shift, rest.estimate.mount.magnitude()) == (0, 0)
    spin = solved(*views(lambda t: Rotation.from_rotvec(t[:, None] * [0, 0, 0.5]), noise=noise))
    assert spin.unobservable == ["mount_yaw", "time_offset"]
    assert spin.estimate.shift == 0
    assert spin.estimate.mount.as_euler("xyz", degrees=True) == pytest.approx((85, -20, 0), abs=0.1)


@pytest.mark.parametrize("offset", [0.1234, 2.5])
def test_a_motion_that_repeats_gives_each_mount_that_fits(offset):
    # After half a period, this is the same motion turned by 180° about Y.
    streams = views(lambda t: Rotation.from_rotvec(np.sin(np.outer(t, [1, 2, 3])) / 2), offset=offset)
    result = solved(*streams)
    found = [result.estimate, *result.alternatives]
    assert abs(result.estimate.shift) < np.pi / 2
    assert np.degrees(result.estimate.bounds[OF_MOUNT]).max() > 179
    assert min(abs(each.shift - offset) for each in found) < 0.01
    for each in found:
        halves = (each.shift - offset) / np.pi
        assert halves == pytest.approx(round(halves), abs=0.01)
        assert degrees(each.mount, Rotation.from_rotvec([0, round(halves) * np.pi, 0]) * MOUNT) < 0.5
    hinted = solve(stream("/a", *streams[:2]), stream("/b", *streams[2:]), expected_offset=offset + 0.4)
    assert hinted.estimate.shift == pytest.approx(offset, abs=0.002)


@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("spin", [0, 0.4])
def test_steady_coning_leaves_the_offset_and_the_yaw_open(noise, spin):
    def coning(t):
        return Rotation.from_euler("ZXZ", np.column_stack([2 * t, 0.4 + 0 * t, (spin - 2) * t]))

    result = solved(*views(coning, offset=0.35, noise=noise))
    assert result.unobservable == ["mount_yaw", "time_offset"]
    assert result.estimate.mount.as_euler("xyz", degrees=True)[:2] == pytest.approx((85, -20), abs=0.2)


@pytest.mark.parametrize(("ppm", "seconds"), [(0, 120), (500, 120), (-100, 300), (500, 3600)])
def test_a_clock_that_runs_at_another_speed_is_measured(ppm, seconds):
    own, *rest = views(swaying(1), rates=(20, 15), seconds=seconds)
    result = solved(own * (1 + ppm / 1e6), *rest)
    assert result.clock_ppm == (pytest.approx(ppm, abs=30) if ppm else None)
    assert degrees(result.estimate.mount, MOUNT) < 0.1
    to_the_middle = ppm / 1e6 * seconds / 2
    assert result.estimate.shift == pytest.approx(0.1234 - to_the_middle, abs=0.003)
    assert result.estimate.bounds[SHIFT][0] > 0.9 * abs(to_the_middle)


@pytest.mark.parametrize(
    ("which", "fault", "advice"),
    [
        (1, lambda q: q[:, [3, 0, 1, 2]], "/a has .* give --order wxyz"),
        (3, lambda q: q[:, [1, 2, 3, 0]], "/b has .* give --relative-order xyzw"),
        (1, lambda q: q * [1, 1, 1, -1], "/a is the inverse rotation: give --invert"),
        (1, lambda q: q * [1, -1, 1, 1], "/a has the wrong sign on y"),
    ],
)
def test_a_misread_stream_is_named_and_not_fitted(which, fault, advice):
    columns = list(views(swaying(3), **UPRIGHT))
    columns[which] = fault(columns[which])
    with pytest.raises(InputError, match=advice):
        solved(*columns)


@pytest.mark.parametrize(
    ("amplitudes", "signs", "advice"),
    [((0, 0, 0.8), 1, "--order wxyz"), ((0.3, 0.3, 0.6), [-1, 1, 1, 1], "--order wxyz and --invert")],
)
def test_a_misreading_that_a_rotation_could_hide_is_named(amplitudes, signs, advice):
    own, quat, *reference = views(swaying(3, amplitudes), **UPRIGHT)
    assert (
        f"/a has its four numbers in the other order: give {advice}"
        in solved(own, quat[:, [3, 0, 1, 2]] * signs, *reference).notes[0]
    )
    assert not any("real mount" in note for note in solved(*views(swaying(3, amplitudes))).notes)


def test_ned_is_recognised():
    ned = {"mount": Rotation.from_quat([1, 0, 0, 0]), "world": Rotation.from_quat([1, 1, 0, 0])}
    assert "not a real mount" in solved(*views(swaying(3), **ned)).notes[0]


@pytest.mark.parametrize("other", [swaying(5), swaying(6), swaying(0, (0, 0, 0))])
def test_unrelated_motions_are_refused(other):
    with pytest.raises(InputError, match="do not show the same motion"):
        solved(*views(swaying(4))[:2], *views(other, 1)[2:])


def is_measured(pair):
    try:
        return len(solve(pair.own, pair.reference).unobservable) < 4
    except InputError:
        return False


def test_no_unrelated_pair_of_the_trial_is_accepted():
    assert [seed for seed in range(42) if is_measured(pairs.unrelated(seed, longest=180))] == []


def test_pieces_of_different_real_drives_are_refused():
    folder = shared_recording("husky.bag").parent
    assert [seed for seed in range(25) if is_measured(pairs.unrelated_recordings(seed, folder))] == []


def test_two_steady_spins_at_different_rates_are_refused():
    slow, fast = (
        views(lambda t, r=rate: Rotation.from_rotvec(t[:, None] * [0, 0, r])) for rate in (0.5, 0.6)
    )
    with pytest.raises(InputError):
        solved(*slow[:2], *fast[2:])


@pytest.mark.parametrize("seed", [1, 7, 15, 21, 35, 43, 49])
def test_drifting_wheel_odometry_is_not_taken_for_chance(seed):
    pair = pairs.related(seed, longest=180)
    result = solve(pair.own, pair.reference)
    assert pair.kind == "wheel odometry"
    assert pair.offset_error(result.estimate) < 0.1
    assert pair.mount_error_deg(result) < 5


@pytest.mark.parametrize("count", [1, 2, 7, 100])
def test_a_gyro_is_integrated_in_the_body_frame(count):
    time, rates = np.arange(count) * 0.1, np.random.default_rng(0).normal(size=(count, 3))
    truth = Rotation.identity()
    for row, quat in enumerate(integrated(open_device("auto"), time, rates)):
        assert degrees(Rotation.from_quat(quat), truth) < 1e-3
        truth *= Rotation.from_rotvec(rates[row : row + 2].mean(axis=0) * 0.1)
