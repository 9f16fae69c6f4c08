"""`fuse`, against SciPy's true attitudes and against vqf run by itself."""

import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.spatial.transform import Rotation
from support import messages, motion
from support.aligning import write_tum
from support.bags import Message, write_mcap
from support.health import IMU, POSE, START_NS, TOPIC, Rig, alarms, findings, samples_of
from support.offline import by_python, deserialized, xyzw
from support.recordings import shared_recording

import quat_gpu_node as qg
from quat_gpu_node.batch import Flag, Frames, Want
from quat_gpu_node.compute import open_device
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.messages import describe
from quat_gpu_node.offline import RecordingWarning
from quat_gpu_node.pipeline import Collector, Pipeline
from quat_gpu_node.pipeline.fusion import fusion_for
from quat_gpu_node.settings import Settings, from_keywords

needs_vqf = pytest.mark.skipif(not find_spec("vqf"), reason="vqf is not installed")
TUMBLING = motion.tumbling()
NO_QUATERNION = (0.0, 0.0, 0.0, 0.0)


def fused(imu, cuts=(), **changes):
    """(N, 4) as x, y, z, w."""
    samples, fusion = samples_of(imu, **changes), fusion_for(IMU, Settings(fuse=True))
    parts = np.split(np.arange(len(samples)), cuts)
    parts = [samples.take(rows) for rows in parts]
    for part in parts:
        fusion.estimate(part)
    return np.concatenate([part.quat for part in parts])


def errors_deg(quat, truth):
    return np.degrees((Rotation.from_quat(quat) * Rotation.from_quat(truth).inv()).magnitude())


def tilt_errors_deg(quat, truth):
    ups = [Rotation.from_quat(each).inv().apply([0, 0, 1]) for each in (quat, truth)]
    return np.degrees(np.arccos(np.minimum(np.sum(ups[0] * ups[1], axis=1), 1)))


def rms(values):
    return np.sqrt(np.mean(values**2))


def serialized(imu, marker=-1.0, quat=NO_QUATERNION):
    """A raw IMU's messages, and their stamps."""
    stamps = samples_of(imu).stamp_ns.tolist()
    return [
        messages.imu(quat, stamp, gyro=tuple(gyro), accel=tuple(accel), marker=marker)
        for stamp, gyro, accel in zip(stamps, imu.gyro, imu.accel, strict=True)
    ], stamps


def write_bag(path, imu, **options):
    rows = zip(*serialized(imu, **options), strict=True)
    write_mcap(path, [Message(TOPIC, messages.IMU, stamp, data) for data, stamp in rows])
    return path


def troubled():
    """Every special event: gaps, a backlog, a restart, bursts, bad rows and a new rate."""
    imu = motion.tumbling(40)[np.r_[0:300, 320:700, 900:1500, 0:1300, 1300:4000:3]]
    seconds, gyro = imu.seconds.copy(), imu.gyro.copy()
    seconds[1280:2000] = np.ceil(seconds[1280:2000] * 25) / 25
    seconds[100:200] = seconds[199]
    gyro[[0, 1, 64, 500, 501]] = np.nan
    return replace(imu, seconds=seconds, gyro=gyro)


@needs_vqf
@pytest.mark.parametrize("trial", ["07_undisturbed_fast_rotation_B", "16_undisturbed_fast_translation_B"])
@pytest.mark.parametrize("unit", [1, 9.81])
def test_the_inclination_error_on_broad_is_that_of_vqf_alone(trial, unit):
    from vqf import VQF

    data = loadmat(shared_recording(f"broad_{trial}.mat"), squeeze_me=True)
    gyro, accel = (np.ascontiguousarray(data[name], float) for name in ("imu_gyr", "imu_acc"))
    truth, period = np.roll(data["opt_quat"], -1, axis=1), 1 / data["sampling_rate"]
    rows = (data["movement"] != 0) & ~np.isnan(truth[:, 0])
    ours = fused(motion.Imu(np.arange(len(gyro)) * period, truth, gyro, accel / unit))
    theirs = np.roll(VQF(period).updateBatch(gyro, accel)["quat6D"], -1, axis=1)
    ours, theirs = (rms(tilt_errors_deg(each[rows], truth[rows])) for each in (ours, theirs))
    assert ours == pytest.approx(theirs, rel=0.01) and ours < 1.1


@needs_vqf
def test_cuts_change_no_bit():
    imu = troubled()
    whole, count = fused(imu), len(imu.seconds)
    for cuts in (np.arange(count), np.sort(np.random.default_rng(0).integers(0, count, 40))):
        np.testing.assert_array_equal(fused(imu, cuts), whole)


@needs_vqf
def test_live_equals_offline_in_numbers_and_findings(tmp_path):
    imu, definition, rng = troubled()[:1500], messages.definition(messages.IMU), np.random.default_rng(1)
    offline = by_python(write_bag(tmp_path / "raw.mcap", imu), fuse=True)
    settings = from_keywords({"topics": [TOPIC], "fuse": True})
    pipeline, collector = Pipeline(settings, open_device("auto"), Lookback.WHOLE), Collector(Want.QUAT)
    pipeline.add(TOPIC, describe(definition), collector, definition)
    (data, stamps), at = serialized(imu), 0
    while at < len(data):
        end = at + rng.integers(1, 30)
        pipeline.receive(TOPIC, data[at:end], stamps[at:end])
        at = end
    np.testing.assert_array_equal(np.concatenate([b.result.quat for b in collector.batches]), offline.quats)
    live, whole = pipeline.report(TOPIC, named=False).status, Rig(fuse=True).feed(imu).status()
    assert findings(live).keys() - {"covariance"} == findings(whole).keys() and live.values["invalid"] == 5


@needs_vqf
@pytest.mark.parametrize(
    "stamp",
    [
        lambda t: t,
        lambda t: t + np.random.default_rng(0).uniform(0, 0.004, len(t)),
        lambda t: np.ceil(t * 20) / 20 + t * 1e-3,
        lambda t: np.floor(t * 10 + 1e-6) / 10,
    ],
    ids=["even", "jitter", "bursts", "coarse"],
)
def test_uneven_stamps_still_give_the_attitude_and_the_gyro_s_bias(stamp):
    quat = fused(replace(TUMBLING, seconds=stamp(TUMBLING.seconds)))
    assert tilt_errors_deg(quat, TUMBLING.quat)[500:].max() < 2
    assert np.ptp(errors_deg(quat, TUMBLING.quat)[500:]) < 2

    resting = motion.ideal(lambda t: (10, 20, 0), 30)
    quat = fused(replace(resting, seconds=stamp(resting.seconds), gyro=resting.gyro + np.radians(1)))
    assert errors_deg(quat[-1], quat[1500]) < 0.3


def in_bursts(seconds, size=4):
    rows = np.arange(len(seconds))
    return seconds[np.minimum(rows // size * size + size - 1, rows[-1])] + rows % size * 2e-5


def stalled(seconds, start, length):
    """The samples of a stall are stamped as they arrive after it."""
    is_late = (seconds > start) & (seconds < start + length)
    return np.where(is_late, start + length + (seconds - start) * 1e-3, seconds)


@needs_vqf
@pytest.mark.parametrize("stamp", [lambda t: t, in_bursts], ids=["even", "bursts"])
@pytest.mark.parametrize(("rate", "length"), [(100, 0.8), (400, 3)])
def test_a_turn_in_a_stall_is_taken_from_the_backlog(stamp, rate, length):
    imu = motion.ideal(lambda t: (0, 0, 18 - 18 * np.cos(np.pi * np.clip((t - 5) / length, 0, 1))), 12, rate)
    quat = fused(replace(imu, seconds=stalled(stamp(imu.seconds), 5, length)))
    assert errors_deg(quat, imu.quat).max() < 1.5 and errors_deg(quat, imu.quat)[-1] < 0.1


@needs_vqf
@pytest.mark.parametrize("off_seconds", [0.4, 3600, -0.4, -3])
def test_one_stray_stamp_costs_no_heading(off_seconds):
    imu = motion.ideal(lambda t: (0, 0, 40 * t), 10, 100)
    quat = fused(replace(imu, seconds=imu.seconds + off_seconds * (np.arange(len(imu.seconds)) == 500)))
    assert np.delete(errors_deg(quat, imu.quat), 500).max() < 0.5


ROWS = np.arange(8000)


@needs_vqf
@pytest.mark.parametrize("stamp", [lambda t: t, in_bursts], ids=["even", "bursts"])
@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(np.r_[0:4000:8, 4000:8000:2], id="50 to 200 Hz"),
        pytest.param(np.r_[0:4000:8, 4000:8000], id="50 to 400 Hz"),
        pytest.param(np.r_[0:4000:2, 4000:8000:8], id="200 to 50 Hz"),
        pytest.param(np.r_[0:2000:4, ROWS[2000:6000:4].repeat(2), 6000:8000:4], id="doubled for 10 s"),
        pytest.param(np.r_[0:4000:4, 4120:8000:4], id="a gap"),
    ],
)
def test_a_change_of_pace_costs_neither_heading_nor_tilt(rows, stamp):
    imu = motion.tumbling(20, 400)[rows]
    quat = fused(replace(imu, seconds=stamp(imu.seconds)))
    assert np.ptp(errors_deg(quat, imu.quat)[100:]) < 3 and tilt_errors_deg(quat, imu.quat)[100:].max() < 3


@needs_vqf
def test_a_higher_rate_does_not_make_it_follow_a_push():
    imu = motion.ideal(lambda t: (0, 0, 0), 20, 400)
    imu.accel[:, 0] += 3 * np.sin(3 * imu.seconds)
    imu = imu[np.r_[0:6000:8, 6000:8000]]
    assert tilt_errors_deg(fused(imu), imu.quat)[700:].max() < 3


@needs_vqf
def test_losses_do_not_hide_the_bias():
    imu = motion.ideal(lambda t: (10, 20, 0), 120)[np.random.default_rng(0).random(12_000) > 0.3]
    assert errors_deg(fused(replace(imu, gyro=imu.gyro + np.radians([0, 0, 1.5]))), imu.quat).max() < 3


@needs_vqf
@pytest.mark.parametrize("rate", [20, 100, 400])
@pytest.mark.parametrize("deg_s", [1.5, -1.5])
@pytest.mark.parametrize("bias_deg_s", [(0, 0, 0), (0.2, -0.3, 0.25)])
def test_a_slow_steady_turn_after_a_rest_is_no_bias(rate, deg_s, bias_deg_s):
    imu = motion.ideal(lambda t: (0, 0, deg_s * np.maximum(t - 10, 0)), 120, rate)
    noise = np.random.default_rng(0).normal(0, 0.002, imu.gyro.shape)
    assert errors_deg(fused(replace(imu, gyro=imu.gyro + np.radians(bias_deg_s) + noise)), imu.quat)[-1] < 5


@needs_vqf
@pytest.mark.parametrize(
    "bias_deg_s", [lambda t: 1.5 * (t < 30), lambda t: t / 240], ids=["zeroed by its driver", "warming up"]
)
def test_a_bias_that_changes_at_rest_is_followed(bias_deg_s):
    imu = motion.ideal(lambda t: (0, 0, 0), 120)
    imu.gyro[:, 2] = np.radians(bias_deg_s(imu.seconds))
    quat = fused(imu)
    assert errors_deg(quat[-1], quat[-1001]) < 0.5


@needs_vqf
@pytest.mark.parametrize("option", ["fuse", "relative_fuse"])
def test_align_gives_the_offset_of_the_readings(tmp_path, option):
    imu, table = motion.tumbling(20, 200), tmp_path / "truth.txt"
    write_tum(table, START_NS / 1e9 + imu.seconds - 0.023, imu.quat)
    inputs = [write_bag(tmp_path / "raw.mcap", imu), table][:: 1 if option == "fuse" else -1]
    with pytest.warns(RecordingWarning):
        found = qg.align(inputs[0], relative_input=inputs[1], **{option: True})
    assert found.settings["time_offset"] == pytest.approx(-0.023 if option == "fuse" else 0.023, abs=3e-4)


@needs_vqf
@pytest.mark.parametrize("unit", [1, 9.81])
def test_rest_is_judged_alike_in_either_unit(unit):
    """A slow turn on rough ground is no bias, although its shaking is below 0.5 g."""
    imu = motion.ideal(lambda t: (0, 0, 1.5 * t), 30)
    shaken = imu.accel + np.random.default_rng(0).normal(0, 0.6, imu.accel.shape)
    assert errors_deg(fused(replace(imu, accel=shaken / unit)), imu.quat)[-1] < 3


@needs_vqf
@pytest.mark.parametrize(
    "rows",
    [np.random.default_rng(0).random(2000) > 0.3, np.r_[0:800, 830:2000], np.r_[0:600, 600:2000:5]],
    ids=["losses", "a short gap", "a lower rate"],
)
def test_missing_samples_cost_no_heading(rows):
    imu = TUMBLING[rows]
    quat = fused(imu)
    assert np.ptp(errors_deg(quat, imu.quat)) < 3 and tilt_errors_deg(quat, imu.quat).max() < 3


@needs_vqf
def test_after_a_long_gap_the_tilt_is_found_at_once_and_the_heading_is_kept():
    imu = motion.ideal(lambda t: (np.interp(t, [9, 11], [0, 40]), 0, np.interp(t, [1, 4], [0, 70])))
    imu = imu[np.r_[0:800, 1200:2000]]
    assert errors_deg(fused(imu), imu.quat).max() < 0.5


@needs_vqf
@pytest.mark.parametrize("push", [0, 30])
def test_after_a_doubtful_gap_the_surer_of_gyro_and_accelerometer_gives_the_tilt(push):
    """The sensor rolls at 60°/s from the gap's start, or, under the push, from its middle."""
    imu = motion.ideal(lambda t: (60 * np.maximum(t - (5.2 if push else 5), 0), 0, 0), 5.5)
    imu.accel[540:, 0] += push
    imu = imu[np.r_[0:500, 540:550]]
    assert errors_deg(fused(imu), imu.quat).max() < 1


@needs_vqf
def test_a_looping_bag_gives_the_same_numbers_each_time():
    first, second = np.split(fused(TUMBLING[np.r_[0:700, 0:700]]), 2)
    np.testing.assert_array_equal(first, second)


@needs_vqf
def test_sensors_that_share_a_topic_have_a_filter_each():
    other = motion.ideal(lambda t: (180, 10, -20 * t))
    both = motion.Imu(
        *(np.concatenate(pair) for pair in zip(*(vars(i).values() for i in (TUMBLING, other)), strict=True))
    )
    order = np.argsort(both.seconds, kind="stable")
    quat = fused(both[order], frames=(Frames("a"), Frames("b")), frame_code=order // 2000)
    np.testing.assert_array_equal(quat[::2], fused(TUMBLING))
    np.testing.assert_array_equal(quat[1::2], fused(other))


@needs_vqf
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("gyro", np.nan),
        ("gyro", 1e200),
        ("accel", np.inf),
        ("accel", 0),
        ("gyro_marker", -1),
        ("accel_marker", -1),
    ],
)
def test_a_bad_reading_gives_no_orientation_and_spoils_no_other(name, value):
    extras = {key: column.copy() for key, column in samples_of(TUMBLING).extras.items()}
    extras[name][[0, 700]] = value
    quat = fused(TUMBLING, extras=extras)
    good = ~np.isnan(quat[:, 0])
    assert np.flatnonzero(~good).tolist() == [0, 700]
    assert tilt_errors_deg(quat[good], TUMBLING.quat[good]).max() < 1


@needs_vqf
def test_stamps_that_stand_still_give_no_orientation_and_those_of_zero_are_replaced():
    assert np.isnan(fused(TUMBLING, stamp_ns=np.full(2000, START_NS))[70:]).all()
    np.testing.assert_array_equal(fused(TUMBLING, stamp_ns=np.zeros(2000, np.int64)), fused(TUMBLING))


@needs_vqf
@pytest.mark.parametrize(
    ("mount", "settings"),
    [
        ((0, 0, 0), {}),
        ((0, 0, 0), {"order": "wxyz", "invert": True}),
        ((180, 0, 0), {"convention": "ned_frd"}),
        ((180, 0, 0), {"mount_rpy_deg": (180, 0, 0)}),
        ((-90, 0, -90), {"mount_rpy_deg": (-90, 0, -90), "zero": "heading"}),
    ],
)
def test_the_robot_s_angles_come_out_with_a_first_heading_of_zero(convert, tmp_path, mount, settings):
    robot, mount = motion.ideal(lambda t: (10, -20, 30 * t), 2), Rotation.from_euler("xyz", mount, True)
    sensor = replace(robot, gyro=mount.inv().apply(robot.gyro), accel=mount.inv().apply(robot.accel))
    out = convert(write_bag(tmp_path / "raw.mcap", sensor), fuse=True, degrees=True, **settings)
    np.testing.assert_allclose(out.degrees, [(10, -20, 30 * t) for t in robot.seconds], atol=0.01)
    assert out.status == 0 and not any(out.columns["flags"]) and "heading is relative" in out.said


@needs_vqf
@pytest.mark.parametrize(
    ("marker", "quat"), [(-1.0, NO_QUATERNION), (0.0, (0, 0, 0, 1)), (0.1, (1, 0, 0, 0))]
)
def test_corrected_is_a_whole_imu_message_with_the_estimate(command, tmp_path, marker, quat):
    imu = motion.ideal(lambda t: (30, 0, 30 * t), 1)
    bag = write_bag(tmp_path / "raw.mcap", imu, marker=marker, quat=quat)
    assert command(bag, "--fuse", "--outputs", "corrected", "-o", tmp_path / "out.mcap").status == 0
    (written,) = deserialized(tmp_path / "out.mcap").values()
    assert errors_deg([xyzw(each.orientation) for _, each in written], imu.quat).max() < 0.01
    last = written[-1][1]
    assert last.header.frame_id == "imu" and last.orientation_covariance[0] > 0
    assert (last.angular_velocity.y, last.linear_acceleration.z) == (imu.gyro[-1, 1], imu.accel[-1, 2])


@needs_vqf
def test_another_setting_leaves_the_filter_running_and_fuse_can_be_switched():
    imu = motion.ideal(lambda t: (0, 0, 20 * t + 100), 3)
    pipeline, collector = Pipeline(Settings(), open_device("auto")), Collector(Want.RPY)
    pipeline.add(TOPIC, IMU, collector)
    for at, own in enumerate([{"fuse": True}, {"fuse": True, "unwrap": True}, {}]):
        pipeline.change(from_keywords({"topics": [TOPIC], **own}))
        pipeline.process(TOPIC, samples_of(imu[100 * at : 100 * at + 100]))
    yaws = np.degrees([batch.result.rpy[0, 2] for batch in collector.batches])
    np.testing.assert_allclose(yaws, [0, 20, 140], atol=0.01)


@needs_vqf
@pytest.mark.parametrize("settings", [{}, {"convention": "ned_frd"}])
def test_health_says_that_the_heading_is_relative_and_raises_no_alarm(settings):
    status = Rig(named=True, fuse=True, **settings).feed(replace(TUMBLING, quat=TUMBLING.quat * 0)).status()
    assert not alarms(status) and "heading is relative" in findings(status)["fused"].message


@needs_vqf
def test_health_never_vouches_for_an_estimate_but_sees_one_that_fails():
    shaking = motion.simulate("ground", 1)[0]
    for imu in shaking, replace(shaking, gyro=shaking.gyro / 2):
        status = Rig(fuse=True).feed(imu).status()
        assert not alarms(status) and "gyro_scale" not in status.values
        assert status.values["convention"] == status.values["rep_145"] == "unchecked"
    status = Rig(fuse=True).feed(replace(TUMBLING, gyro=TUMBLING.gyro[:, [1, 0, 2]])).status()
    assert "x and y are swapped" in findings(status)["convention"].message


@needs_vqf
def test_a_real_raw_imu_is_upside_down():
    bag = shared_recording("phidgets_imu_upside_down.bag")
    out = by_python(bag, topics=["/imu/data_raw"], fuse=True, degrees=True)
    assert not np.any(np.array(out.columns["flags"]) & Flag.INVALID)
    accel = [message.linear_acceleration for _, message in deserialized(bag)["/imu/data_raw"]]
    up = Rotation.from_quat(out.quats).apply([(each.x, each.y, each.z) for each in accel]).mean(axis=0)
    assert abs(out.degrees[0, 0]) > 170 and np.degrees(np.arctan2(np.hypot(*up[:2]), up[2])) < 0.5


@needs_vqf
def test_only_an_imu_can_be_fused():
    with pytest.raises(InputError, match=r"fuse needs the gyro.*PoseStamped"):
        Rig(POSE, fuse=True)
    with pytest.raises(SettingsError, match="fuse needs the gyro"):
        Rig(POSE).change(fuse=True)


def test_a_raw_imu_is_told_of_the_setting(command, tmp_path):
    assert "--fuse" in command(write_bag(tmp_path / "raw.mcap", TUMBLING[:20])).said


def test_without_vqf_one_line_says_what_to_install(command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "vqf", None)
    out = command(write_bag(tmp_path / "raw.mcap", TUMBLING[:20]), "--fuse")
    assert out.status == 2 and out.said.count("\n") == 1 and "pip install vqf" in out.said
