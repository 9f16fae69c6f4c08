"""`quat-gpu align`, `qg.align` and `time_offset`, from files to settings and back."""

import base64
import json
import re
import shlex

import numpy as np
import pytest
import yaml
from scipy.io import loadmat
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation
from support import messages
from support.aligning import MOUNT, MOUNT_DEG, WORLD, as_sensed, degrees_from, noisy, swaying, write_tum
from support.bags import Message, write_mcap
from support.messages import IMU, ODOMETRY, TF
from support.offline import deserialized
from support.recordings import shared_recording

import quat_gpu_node as qg
from quat_gpu_node.cli.program import main
from quat_gpu_node.cli.status import DAMAGED
from quat_gpu_node.monitor.rows import ROW

pytestmark = pytest.mark.filterwarnings("ignore::quat_gpu_node.offline.RecordingWarning")
START_NS = 1_700_000_000 * 10**9
PAIR = ("--topic", "/imu", "--relative-to", "/odom")


@pytest.fixture
def run(capfd):
    return lambda *arguments: (main(list(map(str, arguments))), *capfd.readouterr())


def write_bag(path, seconds, imu, body, others=(), gyro=None):
    """/imu and /odom, with one message of each at every time."""
    rows = list(others)
    for row, time_ns in enumerate((START_NS + np.round(seconds * 1e9).astype(int)).tolist()):
        raw = {} if gyro is None else {"gyro": tuple(gyro[row]), "marker": -1.0}
        rows.append(Message("/imu", IMU, time_ns, messages.imu(tuple(imu[row]), time_ns, **raw)))
        rows.append(Message("/odom", ODOMETRY, time_ns, messages.odometry(tuple(body[row]), time_ns)))
    return write_mcap(path, rows)


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """The IMU's stamps are 50 ms late, and TF's mount is 3° wrong."""
    seconds, motion, rng = np.arange(0, 20, 0.02), swaying(0), np.random.default_rng(0)
    urdf = (MOUNT * Rotation.from_euler("x", 3, degrees=True)).as_quat()
    static = Message("/tf_static", TF, START_NS, messages.tf([("base_link", "imu", urdf)], START_NS))
    imu = noisy(as_sensed(motion(seconds - 0.05)), 0.2, rng).as_quat()
    path = tmp_path_factory.mktemp("align") / "run.mcap"
    return write_bag(path, seconds, imu, motion(seconds).as_quat(), [static])


def test_the_printed_settings_leave_the_printed_error(bag, run, tmp_path):
    found = qg.align(bag, topics=["/imu"], relative_to="/odom")
    assert degrees_from(found.settings["mount_rpy_deg"], MOUNT) < 0.1
    assert found.tf_difference_deg == pytest.approx(3, abs=0.1)
    assert found.urdf_rpy == pytest.approx(np.radians(MOUNT_DEG), abs=0.002)
    assert found.rms_axes_deg == pytest.approx([0.2] * 3, abs=0.03)

    status, text, _ = run("align", bag, *PAIR)
    assert status == 0
    assert "--frame-id base_link --child-frame-id imu" in text
    options = shlex.split(re.search(r"--mount-rpy-deg.*", text)[0])
    for name, given, rms in (("before", [], found.rms_before_deg), ("after", options, found.rms_deg)):
        _, _, said = run("convert", bag, *PAIR, *given, "-o", tmp_path / f"{name}.csv")
        assert float(re.search(r"RMS ([\d.]+)", said)[1]) == pytest.approx(rms, abs=2e-4)
        assert ("quat-gpu align" in said) == (name == "before")

    again = json.loads(run("align", bag, *PAIR, *options, "--json")[1])
    assert again["settings"] == found.settings
    assert again["rms_before_deg"] == pytest.approx(found.rms_deg)


def test_the_limit_sets_the_exit_status(bag, run):
    statuses = [run("align", bag, *PAIR, "--max-rms-deg", limit)[0] for limit in (1, 0.1, "nan")]
    assert statuses == [0, 1, 2]
    assert "needs a reference" in run("align", bag, "--topic", "/imu")[2]


def test_the_summary_points_to_align_only_where_it_would_help(run, tmp_path):
    seconds = np.arange(1, 30, 0.02)
    reference = write_tum(tmp_path / "reference.txt", seconds, swaying(0)(seconds).as_quat())
    for name, motion in (("late", swaying(0)(seconds - 0.1)), ("unrelated", swaying(1)(seconds))):
        path = write_tum(tmp_path / f"{name}.txt", seconds, motion.as_quat())
        said = run("convert", path, "--relative-input", reference, "-o", tmp_path / f"{name}.csv")[2]
        assert ("quat-gpu align" in said) == (name == "late")


def scene_in(page):
    return json.loads(re.search(r'id="report">(.*?)</script>', page.read_text())[1])


def test_the_mount_is_also_a_quaternion_and_kalibrs_matrix(run, tmp_path):
    seconds, motion = np.arange(1, 20, 0.02), swaying(0)
    cam_from_imu = Rotation.from_euler("xyz", (-28, -89.9, 116), degrees=True)
    camera = write_tum(tmp_path / "camera.txt", seconds, motion(seconds).as_quat())
    # In Kalibr's terms, t_imu = t_cam + 0.03.
    imu = write_tum(tmp_path / "imu.txt", seconds + 0.03, (motion(seconds) * cam_from_imu).as_quat())
    found = qg.align(imu, relative_input=camera)
    assert (Rotation.from_quat(found.mount_xyzw) * cam_from_imu.inv()).magnitude() < 1e-4
    assert np.dot(found.kalibr["T_imu_cam"], found.kalibr["T_cam_imu"]) == pytest.approx(np.eye(4), abs=1e-9)
    text = run("align", imu, "--relative-input", camera)[1]
    printed = yaml.safe_load(re.search(r"  T_cam_imu:.*timeshift_cam_imu: \S+", text, re.DOTALL)[0])
    assert np.array(printed["T_cam_imu"])[:3, :3] == pytest.approx(cam_from_imu.as_matrix(), abs=1e-4)
    assert printed["timeshift_cam_imu"] == pytest.approx(0.03, abs=1e-4)


@pytest.mark.parametrize("fit", ["world", "yaw"])
def test_a_partial_fit_keeps_the_given_settings_and_has_the_least_error(fit, run, tmp_path):
    seconds, motion, rng = np.arange(1, 20, 0.02), swaying(0), np.random.default_rng(0)
    drift = Rotation.from_rotvec(np.outer(seconds**2, [0, 0, 5e-4]))
    truth = motion(seconds)
    sensed = noisy(drift * as_sensed(truth, world=Rotation.from_euler("xyz", (3, 0, 170), True)), 1, rng)
    reference = write_tum(tmp_path / "truth.txt", seconds, truth.as_quat())
    path = write_tum(tmp_path / "estimate.txt", seconds + 0.25, sensed.as_quat())
    given = ("--mount-rpy-deg", *MOUNT_DEG, "--time-offset", -0.25)
    found = json.loads(run("align", path, "--relative-input", reference, *given, "--fit", fit, "--json")[1])

    def residuals(rpy):
        world = Rotation.from_euler("xyz", rpy * [fit == "world", fit == "world", 1])
        return (truth.inv() * world * sensed * MOUNT.inv()).as_rotvec().ravel()

    angles = np.degrees(np.linalg.norm(least_squares(residuals, [0, 0, 3]).fun.reshape(-1, 3), axis=1))
    expected = [np.sqrt(np.mean(angles**2)), angles.mean(), np.median(angles), angles.max()]
    assert [found[f"{x}_deg"] for x in ("rms", "mean", "median", "max")] == pytest.approx(expected, abs=2e-3)
    assert (found["settings"]["mount_rpy_deg"], found["settings"]["time_offset"]) == ([*MOUNT_DEG], -0.25)
    assert (found["settings"]["world_rpy_deg"][:2] == [0, 0]) == (fit == "yaw")
    assert found["uncertainty"]["time_offset"] is None and not found["notes"]
    assert qg.align(path, relative_input=reference, time_offset=-0.25, fit=fit).notes, "the mount is missing"
    with pytest.raises(qg.InputError):
        qg.align(path, relative_input=reference, time_offset=2, fit=fit)
    with pytest.raises(qg.SettingsError):
        qg.align(path, relative_input=reference, fit=fit.upper())


def test_max_gap_applies_to_a_reference_in_another_file(tmp_path):
    seconds, slow = np.arange(1, 60, 0.05), np.arange(0.5, 61)
    path, reference = (
        write_tum(tmp_path / f"{len(time)}.txt", time, swaying(0)(time / 5).as_quat())
        for time in (seconds, slow)
    )
    assert qg.align(path, relative_input=reference, fit="world", max_gap=1.5).samples == len(seconds)


def test_alternatives_are_settings_that_leave_their_stated_error(run, tmp_path):
    seconds = np.arange(0, 20, 0.02)
    body = Rotation.from_rotvec(np.sin(np.outer(seconds, [1, 2, 3])) / 2)
    imu = noisy(as_sensed(body), 0.2, np.random.default_rng(0))
    path = write_bag(tmp_path / "shaker.mcap", seconds, imu.as_quat(), body.as_quat())
    found = qg.align(path, topics=["/imu"], relative_to="/odom")
    other = found.alternatives[0]
    assert degrees_from(other["settings"]["mount_rpy_deg"], MOUNT) > 179
    table = qg.read(path, topics=["/imu"], relative_to="/odom", degrees=True, **other["settings"])
    assert np.sqrt(np.mean(table["angle_deg"].to_numpy() ** 2)) == pytest.approx(other["rms_deg"], abs=1e-3)
    assert other["rms_deg"] < 1.2 * found.rms_deg
    assert run("align", path, *PAIR)[1].count("--mount-rpy-deg") == 1 + len(found.alternatives)


def test_the_report_of_a_cut_bag_shows_the_damage(run, tmp_path):
    seconds = np.arange(0, 20, 0.02)
    quat = swaying(0)(seconds).as_quat()
    path = write_bag(tmp_path / "cut.mcap", seconds, quat, quat)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert run("align", path, *PAIR, "-o", tmp_path / "page.html")[0] == DAMAGED
    assert scene_in(tmp_path / "page.html")["notes"][0]["about"] == "damaged"


def test_the_report_opens_on_the_result_and_has_both_streams(bag, run, tmp_path):
    found = json.loads(run("align", bag, *PAIR, "--json", "-o", tmp_path / "page.html")[1])
    scene = scene_in(tmp_path / "page.html")
    shown = {value["label"]: value for table in scene["result"]["tables"] for value in table["values"]}
    assert shown["time_offset"]["text"] == f"{found['settings']['time_offset']:.6f} s"
    assert f"{found['rms_before_deg']:.3f}" in shown["RMS"]["remark"]
    for series, key in zip(
        scene["result"]["charts"][0]["series"], ("max_deg", "max_before_deg"), strict=True
    ):
        points = np.frombuffer(base64.b64decode(series["points"])).reshape(-1, 2)
        assert points[:, 1].max() == pytest.approx(found[key])
    streams = scene["streams"]
    assert "mount_rpy_deg" in streams[0]["settings"]
    rows = {stream["name"]: np.frombuffer(base64.b64decode(stream["rows"]), ROW) for stream in streams}
    assert rows.keys() == {"/imu (aligned)", "/odom", "/imu (difference)"}
    assert abs(rows["/imu (difference)"]["quat"][:, :3]).max() < 0.01
    own, other = rows["/imu (aligned)"], rows["/odom"]
    assert own["time"][0] - other["time"][0] == pytest.approx(-0.05, abs=0.002)
    between = Rotation.from_quat(own["quat"][3:]).inv() * Rotation.from_quat(other["quat"][:-3])
    assert np.degrees(between.magnitude()).max() < 3


def test_time_offset_shifts_tables_and_bags(bag, run, tmp_path):
    plain, shifted = (qg.read(bag, topics=["/imu"], time_offset=seconds) for seconds in (0, -0.25))
    expected = plain["stamp_ns"].to_numpy() - 250_000_000
    np.testing.assert_array_equal(shifted["stamp_ns"], expected)
    assert shifted["log_time_ns"] == plain["log_time_ns"]
    assert (
        run("convert", bag, "--topic", "/imu", "--time-offset", "-0.25", "-o", tmp_path / "out.mcap")[0] == 0
    )
    (rpy,) = (rows for topic, rows in deserialized(tmp_path / "out.mcap").items() if topic.endswith("/rpy"))
    assert [m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for _, m in rpy] == expected.tolist()


@pytest.mark.parametrize("name", ["tum_fr1_xyz.txt", "euroc_v102.csv"])
def test_planted_offsets_are_recovered_across_unrelated_clocks(name, tmp_path):
    path = shared_recording(name)
    is_tum = name.startswith("tum")
    rows = np.loadtxt(path, delimiter=None if is_tum else ",")
    seconds, quat = (rows[:, 0], rows[:, 4:8]) if is_tum else (rows[:, 0] / 1e9, rows[:, [5, 6, 7, 4]])
    offset = seconds[0] - 12.3456
    sensed = noisy(as_sensed(Rotation.from_quat(quat)), 0.5 / np.sqrt(3), np.random.default_rng(0))
    copy = write_tum(tmp_path / "from_boot.txt", seconds - offset, sensed.as_quat())
    found = qg.align(copy, relative_input=path)
    assert found.settings["time_offset"] == pytest.approx(offset, abs=0.002)
    assert degrees_from(found.settings["mount_rpy_deg"], MOUNT) < 0.15
    assert degrees_from(found.settings["world_rpy_deg"], WORLD) < 0.15
    assert (found.unobservable, found.rms_before_deg) == ([], None)
    angles = qg.read(copy, relative_input=path, degrees=True, **found.settings)["angle_deg"].to_numpy()
    assert np.sqrt(np.mean(angles**2)) == pytest.approx(found.rms_deg, abs=1e-3)


def test_a_raw_gyro_aligns_with_optical_truth(tmp_path):
    trial = loadmat(shared_recording("broad_07_undisturbed_fast_rotation_B.mat"))
    rows, step, late = np.arange(8000, 16000), 1 / trial["sampling_rate"].item(), 70
    gyro, body = MOUNT.inv().apply(trial["imu_gyr"][rows - late]), trial["opt_quat"][rows][:, [1, 2, 3, 0]]
    path = write_bag(tmp_path / "broad.mcap", rows * step, np.zeros((len(rows), 4)), body, gyro=gyro)
    found = qg.align(path, topics=["/imu"], relative_to="/odom")
    assert degrees_from(found.settings["mount_rpy_deg"], MOUNT) < 0.5
    assert found.settings["time_offset"] == pytest.approx(-late * step, abs=0.006)
    assert found.unobservable == ["world_roll", "world_pitch", "world_yaw"]
    assert found.rms_deg < found.rms_before_deg / 20


def test_the_huskys_imu_is_on_its_side_and_late():
    odometry = "/husky_velocity_controller/odom"
    found = qg.align(shared_recording("husky.bag"), topics=["/imu/data"], relative_to=odometry)
    assert found.settings["mount_rpy_deg"] == pytest.approx([90, 0, 0], abs=2)
    assert found.settings["time_offset"] == pytest.approx(-0.1, abs=0.03)
    assert found.unobservable == ["mount_yaw"]


def test_an_angle_that_was_not_measured_is_named_beside_the_urdf(run):
    camera = ("--tf-pair", "odom:oakd_rgb_camera_optical_frame", "--relative-to", "/odom")
    text = run("align", shared_recording("nav2_turtlebot.mcap"), *camera)[1]
    assert "Its yaw and position are not measured" in text
    assert "0.00° from what was measured, not counting its yaw" in text
