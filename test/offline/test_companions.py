"""`accel_topic`, `mag_topic`, and the heading and covariances that `fuse` gives."""

import json

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.spatial.transform import Rotation
from support import messages, motion
from support.bags import Message
from support.health import IMU, START_NS, alarms, findings, samples_of
from support.offline import by_python, deserialized, xyzw
from support.recordings import shared_recording
from support.split_imu import (
    ACCEL,
    ACCEL_COVARIANCE,
    GYRO,
    MAG,
    OPTICAL,
    OPTICAL_RPY_DEG,
    TYPES,
    field_of,
    mounted,
    robot,
    sent,
    write_bag,
)

import quat_gpu_node as qg
from quat_gpu_node.batch import Want
from quat_gpu_node.cli import main
from quat_gpu_node.compute import open_device
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.messages import describe
from quat_gpu_node.pipeline import Collector, Pipeline
from quat_gpu_node.pipeline.companion import companion_decoder
from quat_gpu_node.pipeline.fusion import fusion_for
from quat_gpu_node.settings import Settings, from_keywords

vqf = pytest.importorskip("vqf")
ROBOT = robot(3.0)
SPLIT = {"topics": [GYRO], "accel_topic": ACCEL, "fuse": True}
ABSOLUTE = SPLIT | {"mag_topic": MAG}
EVERY_GYRO, TEN_HZ = slice(0, None, 5), slice(0, None, 100)


def errors_deg(quat, truth):
    return np.degrees((Rotation.from_quat(quat) * Rotation.from_quat(truth).inv()).magnitude())


def live(arrivals, **settings):
    """The quaternions, and how long after its message each was given in ms, and the status of each second."""
    pipeline = Pipeline(from_keywords(settings), open_device(), Lookback.RECENT)
    collector, waits, statuses = Collector(Want.QUAT), [], []
    definition = messages.definition(messages.IMU)
    imu = pipeline.add(GYRO, describe(definition), collector, definition)
    vectors = {ACCEL: "accel", MAG: "mag"}
    decoders = {t: companion_decoder(vector, messages.definition(TYPES[t])) for t, vector in vectors.items()}
    for now_ns, topic, data in arrivals:
        if topic == GYRO:
            imu.receive([data], [now_ns])
        else:
            imu.companions[vectors[topic]].receive(decoders[topic], [data], [now_ns])
            imu.unjoined.release()
        waits += [(now_ns - each.samples.log_time_ns[0]) / 1e6 for each in collector.batches[len(waits) :]]
        if now_ns - START_NS > (len(statuses) + 1) * 10**9:
            statuses.append(pipeline.report(GYRO, named=False).status)
    pipeline.expire(2**62)
    assert not (imu.imu.fusion and imu.imu.fusion.new_runs)
    return np.concatenate([each.result.quat for each in collector.batches]), np.array(waits), statuses


def corrected(bag, *options):
    out = bag.with_name("out.mcap")
    assert (
        main(["convert", str(bag), f"--topic={GYRO}", "--outputs=corrected", "-o", str(out), *options]) == 0
    )
    return [message for _, message in next(iter(deserialized(out).values()))]


def test_a_quick_vector_is_interpolated_and_a_slow_one_is_held(tmp_path):
    bag = write_bag(tmp_path / "in.mcap", sent(ROBOT, mag=TEN_HZ))
    read = by_python(bag, vectors=True, **ABSOLUTE)
    seconds, given = ROBOT.seconds[EVERY_GYRO], ROBOT[2::16]
    expected = [np.interp(seconds, given.seconds, column) for column in given.accel.T]
    np.testing.assert_allclose(read.stack("accel_x", "accel_y", "accel_z").T, expected, atol=2e-6)
    held = field_of(ROBOT)[TEN_HZ].repeat(20, axis=0)
    np.testing.assert_allclose(read.stack("mag_x", "mag_y", "mag_z"), held, rtol=1e-6)


@pytest.mark.parametrize(
    ("rows", "usual_wait_ms", "apart_deg"),
    [
        ({"accel": slice(2, None, 16), "mag": TEN_HZ}, 20, 1e-4),
        ({"accel": slice(0, None, 200), "mag": slice(1, None, 500)}, 0, 0.3),
        ({"accel": slice(2, 1000, 4), "mag": slice(0, 500, 5)}, 0, 1e-4),
        ({"accel": slice(500, None, 100), "mag": slice(1500, None, 100)}, 0, 1.0),
    ],
    ids=["usual", "slow", "stopping", "late"],
)
def test_live_never_waits_long_and_equals_offline(tmp_path, rows, usual_wait_ms, apart_deg):
    """Only the first two samples of a slow or late topic are not waited for."""
    arrivals = sent(ROBOT, **rows)
    quats, waits_ms, _ = live(arrivals, **ABSOLUTE)
    assert np.median(waits_ms) <= usual_wait_ms and waits_ms.max() <= 75
    offline = by_python(write_bag(tmp_path / "in.mcap", arrivals), **ABSOLUTE)
    rows = np.flatnonzero(~np.isnan(quats[:, 0]))
    assert len(quats) == 600 and rows[-1] == np.flatnonzero(~np.isnan(offline.quats[:, 0]))[-1]
    assert errors_deg(quats[rows[-200:]], offline.quats[rows[-200:]]).max() < apart_deg


def test_without_its_accelerometer_there_is_no_orientation(tmp_path):
    truth = robot(5.0, 200)
    bag = write_bag(tmp_path / "in.mcap", sent(truth, slice(None), np.r_[0:200, 300:600]))
    got = corrected(bag, "--fuse", f"--accel-topic={ACCEL}")
    assert got[199].linear_acceleration_covariance.tolist() == ACCEL_COVARIANCE.tolist()
    for missing in got[230], got[630], got[-1]:
        assert missing.linear_acceleration_covariance[0] == missing.orientation_covariance[0] == -1
    assert errors_deg(xyzw(got[500].orientation), truth.quat[500]) < 0.5 and len(got) == 1000


@pytest.mark.parametrize(("axis", "seconds"), [(2, 2.0), (2, 0.6), (0, 0.6)])
def test_a_turn_while_the_accelerometer_is_silent_is_not_lost(tmp_path, axis, seconds):
    def angles(t):
        done = np.clip((t - 2.15) / (seconds - 0.2), 0, 1)
        return tuple(20 * (1 - np.cos(np.pi * done)) * (each == axis) for each in range(3))

    truth = motion.ideal(angles, 5.0, 200)
    arrivals = sent(truth, slice(None), (truth.seconds < 2) | (truth.seconds > 2 + seconds))
    offline = by_python(write_bag(tmp_path / "in.mcap", arrivals), **SPLIT).quats
    for quats in offline, live(arrivals, **SPLIT)[0]:
        is_valid = ~np.isnan(quats[:, 0])
        assert is_valid[-50:].all() and not is_valid[430:510].any()
        assert errors_deg(quats[is_valid], truth.quat[is_valid]).max() < 1


RESTING = motion.ideal(lambda t: (0, 0, 0), 40.0, 50)
RESTING.gyro[:, 0] = 0.02
STOPS, RESTARTS = slice(0, 480), np.r_[0:480, 900:2000]


@pytest.mark.parametrize("late_s", [0.04, 0.11, 0.15, 2.0])
@pytest.mark.parametrize("jitter_s", [0.0, 0.1])
def test_live_a_late_accelerometer_gives_a_level_or_an_invalid_sample(late_s, jitter_s):
    arrivals = [
        (
            ns + (topic == ACCEL) * round((late_s + jitter_s * np.sin(ns % 10**12 / 1e9) ** 2) * 1e9),
            topic,
            data,
        )
        for ns, topic, data in sent(RESTING, slice(None), slice(None))
    ]
    quats, _, statuses = live(sorted(arrivals), **SPLIT)
    is_valid = ~np.isnan(quats[:, 0])
    assert (errors_deg(quats[is_valid], [0, 0, 0, 1]) < 3).all() if is_valid.any() else late_s > 0.1
    if is_valid[50:].all():
        assert late_s < 0.15 and "accel_silent" not in alarms(statuses[35])
    else:
        assert alarms(statuses[35]) - {"gyro_bias"} == {"accel_silent"}
        found_s = findings(statuses[35])["accel_silent"].numbers["late_s"]
        assert late_s - 0.06 < found_s < late_s + jitter_s + 0.03


@pytest.mark.parametrize("rows", [STOPS, RESTARTS], ids=["stops", "restarts"])
@pytest.mark.parametrize("fuse", [True, False])
def test_a_silent_accelerometer_is_the_only_fault(tmp_path, rows, fuse):
    arrivals, settings = sent(robot(40.0, 50), slice(None), rows), SPLIT | {"fuse": fuse}
    statuses = live(arrivals, **settings)[2]
    assert set().union(*map(alarms, statuses[11:])) == {"accel_silent"}
    assert bool(alarms(statuses[-1])) == (rows is STOPS)
    (topic,) = qg.check(write_bag(tmp_path / "in.mcap", arrivals), **settings)["topics"]
    raw = [] if fuse else ["no_orientation"]
    assert [each["code"] for each in topic["findings"] if each["level"] != "OK"] == [*raw, "accel_silent"]


@pytest.mark.parametrize("convention", ["enu_flu", "ned_frd"])
@pytest.mark.parametrize("declination_deg", [0.0, 12.0])
def test_the_heading_counts_from_true_east(tmp_path, convention, declination_deg):
    truth = robot(2.0, 200, yaw_deg=130)
    sensor = mounted(truth, Rotation.from_euler("x", 180 * (convention == "ned_frd"), degrees=True))
    north = 2e-5 * np.array([np.sin(np.radians(declination_deg)), np.cos(np.radians(declination_deg)), -2])
    field = Rotation.from_quat(sensor.quat).inv().apply(north)
    bag = write_bag(tmp_path / "in.mcap", sent(sensor, slice(None), slice(None), slice(0, None, 20), field))
    read = by_python(bag, convention=convention, declination_deg=declination_deg, **ABSOLUTE)
    assert errors_deg(read.quats, truth.quat).max() < 0.5


def test_a_disturbance_is_rejected_even_if_the_robot_has_never_turned():
    still = motion.ideal(lambda t: (0, 0, 40), 30.0, 50)
    samples, field = samples_of(still), field_of(still)
    field[still.seconds > 15] += (3e-5, 0, 2e-5)
    samples.extras["mag"] = field
    fusion_for(IMU, Settings(fuse=True, mag_topic=MAG)).estimate(samples)
    assert errors_deg(samples.quat, still.quat).max() < 0.5


@pytest.mark.parametrize("trial", ["07_undisturbed_fast_rotation_B", "16_undisturbed_fast_translation_B"])
def test_the_total_error_on_broad_is_that_of_vqf_alone(trial):
    data = loadmat(shared_recording(f"broad_{trial}.mat"), squeeze_me=True)
    gyro, accel, field = (np.ascontiguousarray(data[f"imu_{name}"], float) for name in ("gyr", "acc", "mag"))
    truth, period = np.roll(data["opt_quat"], -1, axis=1), 1 / data["sampling_rate"]
    rows = (data["movement"] != 0) & ~np.isnan(truth[:, 0])
    samples = samples_of(motion.Imu(np.arange(len(gyro)) * period, truth, gyro, accel))
    samples.extras["mag"] = field * 1e-6
    fusion_for(IMU, Settings(fuse=True, mag_topic=MAG)).estimate(samples)
    ours = samples.quat
    theirs = np.roll(vqf.VQF(period).updateBatch(gyro, accel, field)["quat9D"], -1, axis=1)
    ours, theirs = (np.sqrt(np.mean(errors_deg(each[rows], truth[rows]) ** 2)) for each in (ours, theirs))
    assert ours < 1.05 * theirs


def test_a_table_is_its_own_mag_topic():
    path = shared_recording("xsens.txt")
    own, fused = by_python(path), by_python(path, fuse=True, mag_topic="xsens")
    turned = Rotation.from_euler("z", 90, degrees=True) * Rotation.from_quat(own.quats[0])  # Its X is north.
    assert errors_deg(fused.quats[0], turned.as_quat()) < 0.1


@pytest.mark.parametrize("mount", ["setting", "/tf_static", "/tf"])
def test_a_relative_yaw_starts_at_0_for_the_robot_also_after_a_loop(tmp_path, mount):
    lap = sent(mounted(ROBOT, OPTICAL))
    arrivals = lap + [(ns + 4 * 10**9, topic, data) for ns, topic, data in lap]
    link = [("base_link", "camera_gyro_optical_frame", OPTICAL.as_quat())]
    stamps_ns = (START_NS + np.arange(31) * 10**8).tolist() if mount != "setting" else []
    links = [
        Message(mount, messages.TF, ns + d, messages.tf(link, ns)) for d in (0, 4 * 10**9) for ns in stamps_ns
    ]
    options = ["--output-frame=base_link", "--mount-rpy-deg", *map(str, OPTICAL_RPY_DEG)]
    bag = write_bag(tmp_path / "in.mcap", arrivals, *links)
    got = corrected(
        bag, "--fuse", f"--accel-topic={ACCEL}", *(["--target-frame=base_link"] if links else options)
    )
    truth = np.tile(ROBOT.quat[EVERY_GYRO], (2, 1))
    assert errors_deg([xyzw(each.orientation) for each in got], truth).max() < 0.5


def test_corrected_states_what_is_known(tmp_path):
    bag = write_bag(tmp_path / "in.mcap", sent(ROBOT[:500], mag=slice(200, None, 10)))

    def deviations_deg(*options):
        got = corrected(bag, "--fuse", "--force", f"--accel-topic={ACCEL}", *options)
        return np.degrees(np.sqrt([each.orientation_covariance[::4] for each in (got[0], got[-1])])), got[-1]

    relative, _ = deviations_deg()
    absolute, _ = deviations_deg(f"--mag-topic={MAG}")
    assert np.allclose(relative[:, :2], 1) and (relative[:, 2] > 360).all()
    assert absolute[0, 2] > 360 and absolute[1, 2] == pytest.approx(5)
    stated, last = deviations_deg(
        *[
            "--orientation-stddev",
            "1",
            "2",
            "3",
            "--gyro-stddev",
            "4",
            "5",
            "6",
            "--accel-stddev",
            "7",
            "8",
            "9",
        ]
    )
    np.testing.assert_allclose(np.radians(stated), [[1, 2, 3]] * 2)
    assert last.angular_velocity_covariance.tolist() == np.diag([16, 25, 36]).ravel().tolist()
    assert last.linear_acceleration_covariance.tolist() == np.diag([49, 64, 81]).ravel().tolist()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"topics": [ACCEL], "fuse": True}, "accel_topic"),
        (SPLIT | {"accel_topic": "/typo"}, ACCEL),
        (SPLIT | {"accel_topic": MAG}, "MagneticField"),
        (SPLIT | {"accel_topic": GYRO}, "accel_topic"),
        (SPLIT | {"mag_topic": ACCEL}, "mag_topic"),
    ],
)
def test_a_wrong_topic_is_an_error(tmp_path, settings, named):
    read = by_python(write_bag(tmp_path / "in.mcap", sent(ROBOT, mag=TEN_HZ)), **settings)
    assert read.status == 2 and named in read.said


def test_live_an_accelerometer_alone_gives_no_orientation_once_it_tilts():
    arrivals = [(ns, GYRO, data) for ns, topic, data in sent(ROBOT) if topic == ACCEL]
    assert np.isnan(live(arrivals, topics=[GYRO], fuse=True)[0][-50:]).all()


def test_check_finds_the_companions_by_their_frames(tmp_path, capfd):
    other = Message("/other/mag", TYPES[MAG], START_NS, messages.magnetic_field((1, 2, 3), START_NS, "arm"))
    bag = write_bag(
        tmp_path / "in.mcap",
        sent(motion.tumbling(12.0, 200), slice(None), slice(None), slice(0, None, 8)),
        other,
    )
    main(["check", str(bag), "--json"])
    found = json.loads(capfd.readouterr().out)
    (topic,), notes = found["topics"], " ".join(found["notes"])
    assert ACCEL in notes and MAG in notes and "/other" not in notes
    assert topic["topic"] == GYRO
    assert not [each for each in topic["findings"] if each["level"] != "OK"]
