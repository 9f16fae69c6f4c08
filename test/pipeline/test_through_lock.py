"""Passes through gimbal lock between samples, against dense interpolation with SciPy."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp
from support import messages
from support.messages import IMU, PATH, TF, imu
from support.piping import MS, Rig, degrees, turn

from quat_gpu_node import Flag
from quat_gpu_node.angles import SEQUENCES
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.lock_path import closest_approach
from quat_gpu_node.monitor.events import Events
from quat_gpu_node.monitor.rows import Plotter
from quat_gpu_node.monitor.scene import Angles
from quat_gpu_node.settings import from_keywords
from quat_gpu_node.timeline.live_axis import LiveAxis

NAMES = sorted({sequence.name for sequence in SEQUENCES.values()})
LOCK_DEG = 3.0
BEFORE, AFTER = tuple(turn(0, 88, 0).as_quat()), tuple(turn(0, 92, 0).as_quat())


def margins_deg(rotations, name):
    """From the angle between the two axes that lock, as SciPy turns them."""
    first, last = (np.eye(3)["xyz".index(axis)] for axis in name.lower()[::2])
    world, body = (first, last) if name.isupper() else (last, first)
    return np.degrees(np.arccos(np.minimum(np.abs(rotations.apply(body) @ world), 1)))


def dense_margins_deg(rotations, name, points=400):
    """(N − 1, points + 1): along each step."""
    steps = np.arange(len(rotations) - 1)[:, None] + np.linspace(0, 1, points + 1)
    path = Slerp(np.arange(len(rotations)), rotations)(steps.ravel())
    return margins_deg(path, name).reshape(steps.shape)


def about_the_poles(name, rng, count=150):
    """Steps of all sizes, which start and end near either pole."""
    pole = np.resize([-90, 90], count // 30).repeat(30)
    pole[::30] = 0  # One step from pole to pole has no shortest way.
    pole += 90 if name[0] == name[2] else 0
    angles = np.column_stack((np.cumsum(rng.normal(0, 15, count)), pole, np.cumsum(rng.normal(0, 15, count))))
    wobble = rng.normal(0, 1, (count, 3)) * rng.choice([2, 8, 25], (count, 1))
    return Rotation.from_euler(name, angles, degrees=True) * Rotation.from_rotvec(np.radians(wobble))


def flags_of(batches):
    return np.concatenate([batch.result.flags for batch in batches])


def passes(batches):
    return np.flatnonzero(flags_of(batches) & Flag.THROUGH_LOCK).tolist()


@pytest.mark.parametrize("name", NAMES)
def test_the_closest_approach_is_that_of_dense_interpolation(name):
    rng = np.random.default_rng(NAMES.index(name))
    rotations = Rotation.random(60, random_state=rng)
    quats = rotations.as_quat() * rng.choice([-1, 1], (60, 1))
    found = np.degrees(closest_approach(SEQUENCES[name], quats[:-1], quats[1:]))
    dense = dense_margins_deg(rotations, name, 2000).min(axis=1)
    assert (found <= dense + 1e-6).all()
    np.testing.assert_allclose(found, dense, atol=0.02)


@pytest.mark.parametrize("name", NAMES)
def test_flags_episodes_and_events_follow_the_path_wherever_batches_are_cut(name):
    rng = np.random.default_rng(NAMES.index(name))
    rotations = about_the_poles(name, rng)
    quats = rotations.as_quat() * rng.choice([-1, 1], (len(rotations), 1))
    sent = [imu(tuple(quat), (1000 + 10 * row) * MS) for row, quat in enumerate(quats)]
    dense = dense_margins_deg(rotations, name, 2000)
    is_between = (dense.min(axis=1) < LOCK_DEG) & (dense[:, [0, -1]] > LOCK_DEG).all(axis=1)
    path = dense.ravel()
    edges = np.flatnonzero(np.diff(np.r_[False, path < LOCK_DEG, False])).reshape(-1, 2)
    closest = [path[start:end].min() for start, end in edges]
    assert is_between.sum() > 3

    for cuts in ([], range(1, len(sent)), np.unique(rng.integers(1, len(sent), 30))):
        rig = Rig({"/imu": IMU}, Lookback.WHOLE, euler=name, lock_threshold=np.cos(np.radians(LOCK_DEG)))
        plotter, events, batches = Plotter(LiveAxis(0)), Events(), []
        for start, end in pairwise([0, *cuts, len(sent)]):
            batches += rig.receive(
                "/imu", sent[start:end], [(1000 + 10 * row) * MS for row in range(start, end)]
            )
            rig.pipeline.catch_up("/imu")
            events.add(plotter.rows(batches[-1]), Angles.of(batches[-1]))
        assert passes(batches) == (np.flatnonzero(is_between) + 1).tolist()
        episodes = rig.pipeline.report("/imu", named=True).streams[None].episodes
        np.testing.assert_allclose(
            [each.closest_deg for each in episodes if each.kind == "gimbal_lock"], closest, atol=0.02
        )
        for kind in ("gimbal_lock", "near_lock"):
            np.testing.assert_allclose(
                [np.degrees(event.size) for event in events.listed() if event.kind == kind],
                [each.closest_deg for each in episodes if each.kind == kind],
                atol=1e-3,
            )


@pytest.mark.parametrize("rate_hz", [1, 7, 50, 1000])
def test_a_looping_pitch_passes_the_pole_as_often_at_any_rate(rate_hz):
    seconds = np.arange(20 * rate_hz + 1) / rate_hz
    quats = Rotation.from_rotvec(np.radians(91 * seconds)[:, None] * (0, 1, 0)).as_quat()
    rig = Rig({"/imu": IMU}, Lookback.WHOLE)
    rig.send("/imu", [imu(tuple(quat), round((1 + s) * 1e9)) for quat, s in zip(quats, seconds, strict=True)])
    values = rig.status("/imu").values
    assert values["gimbal_lock_episodes"] == values["near_lock_episodes"] == 10
    assert rig.finding("/imu", "gimbal_lock").numbers["closest_deg"] < 1e-3


@pytest.mark.parametrize(
    ("between", "step_ms", "is_pass"),
    [
        ([], 10, True),
        ([], 90, True),
        ([], -20, True),
        ([], 300, False),
        ([], -500, False),
        ([(0, 0, 0, 0)], 10, False),
    ],
    ids=["plain", "late", "jitter", "gap", "restart", "invalid"],
)
@pytest.mark.parametrize("one_by_one", [False, True])
def test_a_gap_a_restart_or_an_invalid_sample_is_no_pass(between, step_ms, is_pass, one_by_one):
    quats = [BEFORE] * 1000 + between
    sent = [imu(quat, (1000 + 10 * row) * MS) for row, quat in enumerate(quats)]
    sent.append(imu(AFTER, (990 + 10 * len(quats) + step_ms) * MS))
    rig = Rig({"/imu": IMU})
    parts = [[message] for message in sent] if one_by_one else [sent]
    batches = [batch for part in parts for batch in rig.receive("/imu", part, [1] * len(part))]
    assert passes(batches) == ([len(quats)] if is_pass else [])


def test_a_slow_stream_has_no_step_across_its_silence():
    sent = [imu(BEFORE, 1000 * MS), imu(AFTER, 2000 * MS), imu(BEFORE, 5000 * MS)]
    assert passes(Rig({"/imu": IMU}).send("/imu", sent)) == [1]


def test_the_pass_is_that_of_the_result():
    on_end = [imu(BEFORE, MS), imu(AFTER, 2 * MS)]
    level = [imu(tuple(turn(0, pitch, 0).as_quat()), stamp * MS) for stamp, pitch in ((1, -2), (2, 2))]
    assert passes(Rig({"/imu": IMU}, mount_rpy_deg=[0, 90, 0]).send("/imu", on_end)) == []
    assert passes(Rig({"/imu": IMU}, mount_rpy_deg=[0, 90, 0]).send("/imu", level)) == [1]


def test_each_frame_pair_has_its_own_steps():
    links = [[("a", "b", BEFORE), ("a", "c", AFTER)], [("a", "b", AFTER), ("a", "c", AFTER)]]
    sent = [messages.tf(each, stamp * MS) for stamp, each in enumerate(links, 1)]
    assert passes(Rig({"/tf": TF}).send("/tf", sent)) == [2]
    assert passes(Rig({"/tf_static": TF}).send("/tf_static", sent)) == []


def test_a_pair_of_frames_passes_too():
    rig = Rig({}, tf_pairs=["a:b"])
    quats = [BEFORE] * 4 + [AFTER]
    batches = [b for row, quat in enumerate(quats, 1) for b in rig.send_moving(row * MS, ("a", "b", quat))]
    assert passes(batches) == [len(flags_of(batches)) - 1]


def test_a_path_has_steps_within_each_message_and_a_pose_array_has_none():
    plan = messages.path([(BEFORE, 0, "map"), (AFTER, 10**11, "map")])
    assert passes(Rig({"/plan": PATH}).send("/plan", [plan, plan])) == [1, 3]
    array = "geometry_msgs/msg/PoseArray"
    poses = messages.serialize(array, (messages.header(), [((), BEFORE), ((), AFTER)]))
    assert passes(Rig({"/poses": array}).send("/poses", [poses])) == []


def test_no_step_leads_across_a_change_of_the_reference():
    rig = Rig({"/imu": IMU, "/base": IMU}, per_topic={"/imu": {"relative_to": "/base"}})

    def compared(stamp_ns):
        rig.receive("/base", [imu(tuple(turn(0, 0, 1).as_quat()), stamp_ns)], [stamp_ns])
        return rig.receive("/imu", [imu(tuple(turn(0, 80, 1).as_quat()), stamp_ns)], [stamp_ns])

    batches = compared(10 * MS)
    per_topic = {"/imu": {"relative_to": "/base"}, "/base": {"mount_rpy_deg": [0, 20, 0]}}
    rig.pipeline.change(from_keywords({"topics": ["/imu", "/base"], "per_topic": per_topic}))
    batches += compared(20 * MS)
    np.testing.assert_allclose(np.abs(degrees(batches)), [(0, 80, 0), (180, 80, 180)], atol=1e-3)
    assert passes(batches) == []


@pytest.mark.parametrize(("step_ms", "closest_deg"), [(10, 0.0), (0, 2.0)], ids=["timed", "untimed"])
def test_rows_without_times_have_no_steps(step_ms, closest_deg):
    rig = Rig({"/imu": IMU}, Lookback.WHOLE)
    (batch,) = rig.receive("/imu", [imu(BEFORE, 0), imu(AFTER, step_ms * MS)], [0, 0])
    assert passes([batch]) == ([1] if step_ms else [])
    episode = rig.pipeline.report("/imu", named=True).streams[None].episodes[-1]
    events = Events(has_steps=bool(step_ms))
    events.add(Plotter(LiveAxis(0)).rows(batch), Angles.of(batch))
    event = events.listed()[-1]
    np.testing.assert_allclose([episode.closest_deg, np.degrees(event.size)], closest_deg, atol=1e-3)
